"""Base dialogs. Each returns a value, or None if it is cancelled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, override

from rich.cells import cell_len
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static

from tui_nn.errors import UserError
from tui_nn.text.layout import align_left, clip_text
from tui_nn.text.strings import escape_control_characters
from tui_nn.ui.keys import bind_key
from tui_nn.ui.widgets.lines import Line
from tui_nn.ui.widgets.row_list import RowList


class Dialog[Value](ModalScreen[Value | None]):
    """A modal box with a title, key hints, an optional message and an error line."""

    AUTO_FOCUS = ""
    CSS_PATH = "dialogs.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [bind_key("escape", "cancel")]

    def __init__(self, title: str, hints: str, message: str = "", classes: str = "") -> None:
        super().__init__(classes=classes)
        self._texts = title, hints, message
        self._error_label = Static(classes="error-message")

    def compose_body(self) -> ComposeResult:
        """Yield the widgets between the message and the error line."""
        raise NotImplementedError

    @override
    def compose(self) -> ComposeResult:
        title, hints, message = self._texts
        message_widgets = (
            [Static(Content(escape_control_characters(message)), classes="message")]
            if message
            else []
        )
        box = Vertical(*message_widgets, *self.compose_body(), self._error_label, classes="box")
        box.border_title, box.border_subtitle = (
            Content(escape_control_characters(title)),
            Content(hints),
        )
        yield box

    def on_mount(self) -> None:
        self.set_focus(next((widget for widget in self.query(Widget) if widget.focusable), None))

    def show_error(self, error: UserError | None) -> None:
        """Display `error` below the body. None hides the error line."""
        self._error_label.update(Content(f"✗ {escape_control_characters(error)}"))
        self._error_label.display = error is not None

    def action_cancel(self) -> None:
        self.close_with_result(None)

    def close_with_result(self, value: Value | None) -> None:
        if self.is_active:
            self.dismiss(value)

    async def wait_for_result(self) -> Value | None:
        return await self.app.push_screen_wait(self)


class Field(Input):
    """A single-line input that escapes control characters in pasted text."""

    accepts_multiline = False

    def __init__(self, value: str = "", placeholder: str = "", id: str | None = None) -> None:
        super().__init__(value, placeholder, id=id, compact=True, select_on_focus=False)
        self.cursor_blink = False  # Blinking causes terminal traffic.
        self.cursor_position = len(value)

    def on_paste(self, event: events.Paste) -> None:
        if self.accepts_multiline and len(event.text.splitlines()) > 1:
            # A field holds one line, so multi-line text is submitted directly.
            text_before, text_after = (
                self.value[: self.cursor_position],
                self.value[self.cursor_position :],
            )
            self.post_message(self.Submitted(self, text_before + event.text + text_after))
            event.text = ""
        event.text = escape_control_characters(" ".join(event.text.split()))


class PromptDialog[Value](Dialog[Value]):
    """A text prompt that stays open, showing the error, until `parse` accepts the text."""

    def __init__(
        self,
        title: str,
        message: str,
        parse: Callable[[str], Value],
        text: str = "",
        accepts_multiline: bool = False,
    ) -> None:
        super().__init__(title, "enter accept · esc cancel", message)
        self._parse_text = parse
        self._field = Field(text)
        self._field.accepts_multiline = accepts_multiline
        self._field.select_on_focus = (
            not accepts_multiline
        )  # Typing replaces a suggestion, but not data.

    @override
    def compose_body(self) -> ComposeResult:
        yield self._field

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self.close_with_result(self._parse_text(event.value.strip()))
        except UserError as error:
            self.show_error(error)


@dataclass(frozen=True)
class Choice[Value]:
    title: str
    description: str
    value: Value


def filter_choices[Value](choices: Sequence[Choice[Value]], text: str) -> list[Choice[Value]]:
    """Return the `choices` whose title or description contains `text`, ignoring case."""
    query = text.strip().casefold()
    return [
        choice for choice in choices if query in f"{choice.title} {choice.description}".casefold()
    ]


class ChoiceList(RowList):
    choices: Sequence[Choice[Any]] = ()
    placeholder = "Nothing matches."
    cursor_callback: Callable[[], object] | None = None

    def set_choices(self, choices: Sequence[Choice[Any]]) -> None:
        self.choices, self.cursor = choices, 0
        self._title_width = max(
            (
                cell_len(escape_control_characters(choice.title))
                for choice in choices
                if choice.description
            ),
            default=0,
        )
        self.set_row_count(len(choices))

    @property
    def is_active(self) -> bool:
        return True

    @override
    def move_cursor(self, index: int) -> None:
        super().move_cursor(index)
        if self.cursor_callback:
            self.cursor_callback()

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        lines, page_size = super().draw_lines(width, height), self._get_page_size()
        hidden_row_count = self.row_count - self._first_visible_row - page_size
        return (
            [*lines[:page_size], [(f" ↓ {hidden_row_count} more", "muted")]]
            if hidden_row_count > 0
            else lines
        )

    @override
    def _get_page_size(self) -> int:
        return max(1, self.size.height - (self.row_count > self.size.height))

    @override
    def draw_row(self, index: int, width: int) -> list[Line]:
        choice = self.choices[index]
        title_width = min(self._title_width, width * 2 // 3) if choice.description else width - 2
        return [
            [
                (align_left(choice.title, title_width) + "  ", ""),
                (clip_text(choice.description, width - title_width - 2), "muted"),
            ]
        ]


class PickerDialog[Value](Dialog[Value]):
    """A dialog that selects one of `choices`.

    If `choices` is a function of the search text, the dialog also has a search field.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("up", "forward_to_list('move(-1)')"),
        bind_key("down", "forward_to_list('move(1)')"),
        bind_key("pageup", "forward_to_list('page(-1)')"),
        bind_key("pagedown", "forward_to_list('page(1)')"),
        bind_key("enter", "forward_to_list('choose')"),
    ]

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice[Value]] | Callable[[str], Sequence[Choice[Value]]],
        message: str = "",
        text: str = "",
        classes: str = "",
    ) -> None:
        super().__init__(title, "↑↓ move · enter choose · esc cancel", message, classes)
        self._choice_source = choices
        self._field = Field(text)
        self.choice_list = ChoiceList()
        self.choice_list.set_choices(choices(text) if callable(choices) else choices)
        self.choice_list.can_focus = not callable(choices)
        self.choice_list.styles.height = (
            13 if callable(choices) else min(self.choice_list.row_count, 12)
        )

    @override
    def compose_body(self) -> ComposeResult:
        if callable(self._choice_source):
            yield self._field
        yield self.choice_list

    def on_input_changed(self, event: Input.Changed) -> None:
        if callable(self._choice_source):
            self.choice_list.set_choices(self._choice_source(event.value))

    def on_row_list_selected(self, message: RowList.Selected) -> None:
        self.close_with_result(self.choice_list.choices[message.index].value)

    async def action_forward_to_list(self, action: str) -> None:
        await self.choice_list.run_action(action)


async def confirm_action(
    title: str, message: str, confirm_label: str, cancel_label: str = "Cancel"
) -> bool:
    """Return whether the user selects `confirm_label`. The default is `cancel_label`."""
    return bool(
        await PickerDialog(
            title, [Choice(cancel_label, "", False), Choice(confirm_label, "", True)], message
        ).wait_for_result()
    )
