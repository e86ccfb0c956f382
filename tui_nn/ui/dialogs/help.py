"""The help page, generated from the key bindings."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tui_nn.ui.dialogs.dialog import Dialog
from tui_nn.ui.keys import KeyBinding, bind_key


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [bind_key("question_mark,q,enter,f1", "cancel")]

    def __init__(
        self, view_name: str, help_text: str, binding_groups: Mapping[str, Sequence[KeyBinding]]
    ) -> None:
        super().__init__(f"Help: the {view_name} view", "↑↓ scroll · esc close", classes="tall")
        self._help_text, self._binding_groups = help_text, binding_groups

    @override
    def compose_body(self) -> ComposeResult:
        parts: list[str | tuple[str, str]] = [self._help_text]
        for heading, bindings in self._binding_groups.items():
            parts.append((f"\n\n{heading}", "bold $primary"))
            for binding in bindings:
                parts += [(f"\n{binding.key_display:<14}", "$accent"), binding.description]
        yield VerticalScroll(Static(Content.assemble(*parts)))
