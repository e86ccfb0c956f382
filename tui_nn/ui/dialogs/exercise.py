"""The form for entering an exercise. Accepting it writes a step file."""

from pathlib import Path
from typing import Any, ClassVar, override

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from tui_nn.errors import UserError
from tui_nn.formats.step_toml import serialize_step
from tui_nn.nn.activations import ACTIVATIONS
from tui_nn.nn.recipe import RECIPES
from tui_nn.text.numbers import format_round_trip
from tui_nn.text.strings import format_count
from tui_nn.ui.dialogs.browsing import expand_user_path
from tui_nn.ui.dialogs.dialog import Dialog, Field
from tui_nn.ui.dialogs.recipe import ChoiceSelector
from tui_nn.ui.keys import bind_key
from tui_nn.ui.widgets.canvas import CallbackPane
from tui_nn.ui.widgets.lines import Line, pad_lines, wrap_lines
from tui_nn.workspace import exercises
from tui_nn.workspace.exercises import StepKeys

_RECIPE_DEFAULT = "recipe's"
_HIDDEN_ACTIVATIONS = {
    name: name for name, activation in ACTIVATIONS.items() if activation.is_hidden_option
}
_OUTPUT_ACTIVATIONS = {
    name: name for name, activation in ACTIVATIONS.items() if activation.is_output_option
}
# Field label: (step file key, value of each choice). The first choice is the default.
_CHOICE_FIELDS: dict[str, tuple[str, dict[str, Any]]] = {
    "Recipe": ("recipe", {name: name for name in ("textbook", *RECIPES)}),
    "Activation": ("activation", {_RECIPE_DEFAULT: None} | _HIDDEN_ACTIVATIONS),
    "Output": ("output", {_RECIPE_DEFAULT: None} | _OUTPUT_ACTIVATIONS),
    "Sign": (
        "sign",
        {"output − target": "output-minus-target", "target − output": "target-minus-output"},
    ),
    "Error": ("half", {"½ Σ e²": True, "Σ e²": False}),
    "Biases": ("train_biases", {"trained": True, "frozen": False}),
}
_NUMBER_FIELDS = {"Learning rate": "rate", "Momentum": "momentum"}
_FIELD_HELP = {
    "Inputs": "A sample's inputs, like 0.6 0.9, or several samples, like 1 0; 0 1",
    "Targets": "One for each output unit, with ; between samples, like 1; 0",
    "Hidden weights": "The weights into h1, then ; and those into h2, like 0.2 -0.4; 0.7 0.1 "
    "(| starts another layer). Leave it empty for no hidden layer.",
    "Hidden biases": "One for each hidden unit, like 0.1 -0.2, or empty for none.",
    "Output weights": "The weights into y1, like 0.5 -0.3, then ; and those into y2.",
    "Output biases": "One for each output unit, or empty for none.",
    "Learning rate": "The learning rate, often written η or α.",
    "Momentum": "The fraction of a weight's last change that is added to its next.",
    "Recipe": "The rule. textbook is plain backpropagation with sigmoid units.",
    "Activation": "Of the hidden units.",
    "Output": "The activation of the output units.",
    "Sign": "Of the errors and the deltas. The new weights are the same either way.",
    "Error": "Without the ½, the gradient doubles.",
    "Biases": "Some books leave the biases as they are.",
    "Title": "Shown above the step.",
    "Save as": "A new file. Left empty, it goes among your own, which o lists.",
}


class ExerciseDialog(Dialog[Path]):
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("up", "app.focus_previous"),
        bind_key("down", "app.focus_next"),
        bind_key("enter", "accept"),
    ]

    def __init__(self, keys: StepKeys) -> None:
        hints = "↑↓ move · ←→ choose · enter save and practise · esc cancel"
        super().__init__("Type in an exercise", hints, classes="wide exercise")
        keys = {"output" if name == "output_activation" else name: keys[name] for name in keys}
        self._fields: dict[str, Field | ChoiceSelector] = {
            label: Field(text) for label, text in exercises.format_field_texts(keys).items()
        }
        for label, name in _NUMBER_FIELDS.items():
            self._fields[label] = Field(str(keys[name]) if name in keys else "")
        self._choice_values: dict[str, dict[str, Any]] = {}
        for label, (name, values_by_text) in _CHOICE_FIELDS.items():
            if name in keys and keys[name] not in values_by_text.values():
                values_by_text = values_by_text | {str(keys[name]): keys[name]}
            selected_text = next(
                (
                    choice_text
                    for choice_text, value in values_by_text.items()
                    if value == keys.get(name)
                ),
                "",
            )
            self._choice_values[label] = values_by_text
            self._fields[label] = ChoiceSelector(
                list(values_by_text), selected_text, self.validate_fields
            )
        self._fields["Title"] = Field(str(keys.get("title", "")))
        self._fields["Save as"] = Field(placeholder=exercises.find_unused_path().name)
        # "answers" and "hidden" describe the previous weights, so they are not preserved.
        replaced_keys = {"answers", "hidden", "biases", "title", *_NUMBER_FIELDS.values()}
        replaced_keys |= {name for name, _ in _CHOICE_FIELDS.values()}
        self._preserved_keys = {
            name: value for name, value in keys.items() if name not in replaced_keys
        }
        self._discardable_texts = self._get_field_texts()
        self._status = "", ""
        self._help_panel = CallbackPane(self._draw_help, id="about")

    @override
    def compose_body(self) -> ComposeResult:
        for label, field in self._fields.items():
            yield Horizontal(Static(label, classes="label"), field, classes="setting")
        yield self._help_panel

    def on_mount(self) -> None:
        self.validate_fields()

    def on_input_changed(self) -> None:
        self.validate_fields()

    def on_descendant_focus(self) -> None:
        self._help_panel.redraw()

    def validate_fields(self, should_save: bool = False) -> None:
        """Show the first error or the network's size. With `should_save`, also save and close."""
        field_texts = self._get_field_texts()
        recipe = RECIPES[field_texts["Recipe"]]
        for label, name in _NUMBER_FIELDS.items():
            if isinstance(field := self._fields[label], Field):
                default_value = getattr(recipe, name)
                field.placeholder = (
                    _RECIPE_DEFAULT if default_value is None else format_round_trip(default_value)
                )
        try:
            keys = self._build_step_keys(field_texts)
            serialize_step(keys)
            path = (
                exercises.validate_exercise_path(expand_user_path(field_texts["Save as"]))
                if field_texts["Save as"]
                else None
            )
            if should_save:
                self.close_with_result(exercises.save_exercise(keys, path))
            self._set_status(f"✓ {_describe_network(keys)}", "success")
        except UserError as error:
            self._set_status(f"✗ {error}", "error")

    def action_accept(self) -> None:
        self.validate_fields(should_save=True)

    @override
    def action_cancel(self) -> None:
        if self._get_field_texts() == self._discardable_texts:
            self.close_with_result(None)
        self._discardable_texts = self._get_field_texts()
        self._set_status("! This is not saved. Esc again discards it.", "warning")

    def _get_field_texts(self) -> dict[str, str]:
        return {label: field.value.strip() for label, field in self._fields.items()}

    def _build_step_keys(self, field_texts: dict[str, str]) -> StepKeys:
        keys: StepKeys = {"title": field_texts["Title"]} if field_texts["Title"] else {}
        keys |= self._preserved_keys | exercises.parse_field_texts(field_texts)
        for label, name in _NUMBER_FIELDS.items():
            if field_texts[label]:
                keys[name] = exercises.parse_number(field_texts[label], label)
        for label, (name, _) in _CHOICE_FIELDS.items():
            if field_texts[label] != next(iter(self._choice_values[label])):
                keys[name] = self._choice_values[label][field_texts[label]]
        return keys

    def _set_status(self, text: str, role: str) -> None:
        self._status = text, role
        self._help_panel.redraw()

    def _draw_help(self, width: int, height: int) -> list[Line]:
        help_text = next(
            (_FIELD_HELP[label] for label, field in self._fields.items() if field.has_focus), ""
        )
        text, role = self._status
        return [
            *pad_lines(wrap_lines(help_text, width, "primary"), 2),
            *wrap_lines(text, width, role, 2),
        ]


def _describe_network(keys: StepKeys) -> str:
    weights, inputs = keys["weights"], keys["inputs"]
    architecture = "-".join(map(str, [len(weights[0][0]), *map(len, weights)]))
    sample_count = len(inputs) if isinstance(inputs[0], list) else 1
    return f"A {architecture} network and {format_count(sample_count, 'sample')}."
