"""The form for the recipe and its settings, generated from TRAINING_OPTIONS."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, override

from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from tui_nn.errors import UserError
from tui_nn.nn.recipe import (
    RECIPE_DESCRIPTIONS,
    RECIPES,
    TRAINING_OPTIONS,
    check_options_applicable,
)
from tui_nn.options import Option, parse_options
from tui_nn.ui.dialogs.dialog import Dialog, Field
from tui_nn.ui.keys import bind_key
from tui_nn.ui.widgets.canvas import CallbackPane, Canvas
from tui_nn.ui.widgets.lines import Line, Link, wrap_lines

_RECIPE_DEFAULT = "recipe's"
_RESERVED_HEIGHT = 5  # Lines of the border, the padding and a two-line error message


class ChoiceSelector(Canvas, can_focus=True):
    """A single-line choice between a few values. Textual's RadioSet needs a line for each."""

    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("left,h", "cycle_choice(-1)"),
        bind_key("right,l,space", "cycle_choice(1)"),
    ]

    def __init__(
        self, choices: Sequence[str], value: str, change_callback: Callable[[], object]
    ) -> None:
        super().__init__()
        self._choices, self._change_callback = list(choices), change_callback
        self.value = value if value in choices else choices[0]

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        selected_role = "bold accent reverse" if self.has_focus else "bold"

        def make_link(choice: str) -> Link:
            span = (
                (f"[{choice}]", selected_role) if choice == self.value else (f" {choice} ", "muted")
            )
            return Link(*span, lambda: self._set_value(choice))

        return [[make_link(choice) for choice in self._choices]]

    def action_cycle_choice(self, offset: int) -> None:
        self._set_value(
            self._choices[(self._choices.index(self.value) + offset) % len(self._choices)]
        )

    def _set_value(self, value: str) -> None:
        self.value = value
        self.redraw()
        self._change_callback()


class RecipeDialog(Dialog[dict[str, Any]]):
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("up", "app.focus_previous"),
        bind_key("down", "app.focus_next"),
        bind_key("plus", "toggle_advanced"),
        bind_key("enter", "accept"),
    ]

    def __init__(self, data_kind: str, values: dict[str, Any]) -> None:
        super().__init__(
            "Recipe and settings",
            "↑↓ move · ←→ choose · + more · enter accept · esc",
            classes="recipe",
        )
        self._data_kind = data_kind
        self._description_panel = CallbackPane(self._draw_description, id="about")
        applicable_options = (
            option for option in TRAINING_OPTIONS.values() if option.is_applicable(data_kind)
        )
        values = parse_options(values, TRAINING_OPTIONS)
        self._fields = {
            option.name: self._create_field(option, values.get(option.name))
            for option in sorted(applicable_options, key=lambda option: option.is_advanced)
        }
        self._shows_advanced = any(TRAINING_OPTIONS[name].is_advanced for name in values)

    def _create_field(self, option: Option, value: Any) -> Field | ChoiceSelector:
        text = "" if value is None else option.value_type.format_value(value)
        if not (choices := option.value_type.choices):
            return Field(text)
        # The Python API accepts values that are not among the choices.
        choices = list(dict.fromkeys([*choices, text or choices[0]]))
        return ChoiceSelector(
            choices if option.name == "recipe" else [_RECIPE_DEFAULT, *choices],
            text,
            self.validate_fields,
        )

    @override
    def compose_body(self) -> ComposeResult:
        yield Vertical(*self._compose_rows(), id="settings")
        yield self._description_panel

    def _compose_rows(self) -> ComposeResult:
        for name, field in self._fields.items():
            option = TRAINING_OPTIONS[name]
            description_widgets = (
                [Static(option.description, classes="remark")] if isinstance(field, Field) else []
            )
            classes = "setting advanced" if option.is_advanced else "setting"
            yield Horizontal(
                Static(option.label, classes="label"), field, *description_widgets, classes=classes
            )

    def on_resize(self, event: events.Resize) -> None:
        self.query_one("#settings").styles.max_height = max(1, event.size.height - _RESERVED_HEIGHT)

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _update_label_style(self, event: events.DescendantFocus | events.DescendantBlur) -> None:
        """Restyle the field's row: Textual does not apply `:focus-within` to its label."""
        if row := event.widget.parent:
            self.app.update_styles(row)

    def on_mount(self) -> None:
        self._update_visibility()
        self.validate_fields()

    def action_toggle_advanced(self) -> None:
        self._shows_advanced ^= True
        self._update_visibility()
        section_names = (
            name
            for name in self._fields
            if TRAINING_OPTIONS[name].is_advanced == self._shows_advanced
        )
        self._fields[next(section_names)].focus()

    def _update_visibility(self) -> None:
        self.query(".advanced").set(display=self._shows_advanced)
        self._description_panel.display = not self._shows_advanced

    def on_input_changed(self) -> None:
        self.validate_fields()

    def validate_fields(self) -> dict[str, Any] | None:
        """Return the parsed options, or show the first error and return None."""
        recipe = RECIPES[self._fields["recipe"].value]
        self._description_panel.redraw()
        for name, field in self._fields.items():
            if isinstance(field, Field):
                default_value = getattr(recipe, name)
                field.placeholder = (
                    TRAINING_OPTIONS[name].unset_label
                    if default_value is None
                    else TRAINING_OPTIONS[name].value_type.format_value(default_value)
                )
        field_texts = {name: field.value.strip() for name, field in self._fields.items()}
        field_texts = {
            name: text for name, text in field_texts.items() if text not in ("", _RECIPE_DEFAULT)
        }
        try:
            check_options_applicable(field_texts, self._data_kind)
        except UserError as error:
            self.show_error(error)
            return None
        self.show_error(None)
        return parse_options(field_texts, TRAINING_OPTIONS)

    def action_accept(self) -> None:
        if options := self.validate_fields():
            self.close_with_result(options)

    def _draw_description(self, width: int, height: int) -> list[Line]:
        name = self._fields["recipe"].value
        return [
            [],
            *wrap_lines(RECIPE_DESCRIPTIONS[name], width, "primary"),
            *wrap_lines(RECIPES[name].gradient_deviation, width, "muted"),
        ]
