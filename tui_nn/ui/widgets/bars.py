"""The top bar and the key bar.

Textual's Footer would increase the start-up time by a third, and cannot omit the hints that do not
fit.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import override

from tui_nn.text.layout import clip_text, fit_items
from tui_nn.ui.keys import HintPriority, KeyBinding
from tui_nn.ui.widgets.canvas import Canvas
from tui_nn.ui.widgets.lines import Line, Link, Span, format_paragraph, measure_line_width

_NOTICE_PREFIXES = {"error": "✗ ", "warning": "! ", "success": "✓ ", "": ""}
_MAX_NOTICE_LINES = 6
TabEntry = tuple[str, bool, Callable[[], object]]  # Title, is active, click callback


class _Bar(Canvas):
    _hints: Sequence[KeyBinding] = ()

    def set_hints(self, hints: Sequence[KeyBinding]) -> None:
        self._hints = hints
        self.redraw()

    def _render_hints(self, bindings: Sequence[KeyBinding], available_width: int) -> Line:
        """Render `bindings` as clickable hints, dropping optional ones until they fit."""
        optional_indices = [
            index
            for index, binding in enumerate(bindings)
            if binding.hint_priority != HintPriority.ALWAYS
        ]
        hints = fit_items(
            [self._render_hint(binding) for binding in bindings],
            available_width + 1,  # The last hint's trailing space may overflow.
            lambda kept: sum(map(measure_line_width, kept)),
            reversed(optional_indices),
        )
        return [span for hint in hints for span in hint]

    def _render_hint(self, binding: KeyBinding) -> Line:
        press_key = partial(self.app.simulate_key, binding.first_key)
        return [
            Link(f" {binding.key_display}", "bold accent", press_key),
            Link(f" {binding.hint} ", "muted", press_key),
        ]


class TopBar(_Bar):
    _header_state: tuple[Sequence[TabEntry], str, Span] = ((), "", ("", ""))

    def set_state(self, tabs: Sequence[TabEntry], file_name: str, state: Span) -> None:
        self._header_state = tabs, file_name, state
        self.redraw()

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        tabs, file_name, (state, role) = self._header_state
        line: Line = [(" tui-nn ", "bold")]
        line += [
            Link(f" {title} ", "bold primary reverse" if is_active else "", select_tab)
            for title, is_active, select_tab in tabs
        ]
        hints = self._hints if len(tabs) > 1 else self._hints[1:]
        available_width = width - measure_line_width(line)
        file_status: Line = [
            (clip_text(file_name, available_width - len(state) - 13), ""),
            (f" · {state} ", role),
        ]
        line += self._render_hints(hints, available_width - measure_line_width(file_status) - 1)
        return [
            [
                *line,
                (" " * (width - measure_line_width(line) - measure_line_width(file_status)), ""),
                *file_status,
            ]
        ]


class KeyBar(_Bar):
    """Key hints, or a notice. A notice has no timeout: it stays until the next key press."""

    _notice: Span | None = None

    def show_notice(self, notice: Span | None) -> None:
        self._notice = notice
        height = len(self._render_notice(self.app.size.width)) or 1
        if height != self.size.height:
            self.styles.height = height
        self.redraw()

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        return self._render_notice(width) or [self._render_hints(self._hints, width)]

    def _render_notice(self, width: int) -> list[Line]:
        if not self._notice:
            return []
        text, role = self._notice
        return format_paragraph(_NOTICE_PREFIXES[role] + text, width, role, indent=2)[
            :_MAX_NOTICE_LINES
        ]
