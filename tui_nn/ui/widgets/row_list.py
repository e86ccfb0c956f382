"""Scrolling panes that draw only the visible rows, so the cost is independent of row count.

Textual's DataTable and OptionList take seconds to open 100,000 rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, override

from textual import events
from textual.binding import BindingType
from textual.message import Message

from tui_nn.ui.keys import bind_key
from tui_nn.ui.widgets.canvas import Canvas
from tui_nn.ui.widgets.lines import Line, Link, Span, measure_line_width, render_placeholder


class RowList(Canvas, can_focus=True):
    """A list with a cursor."""

    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("up,k", "move(-1)", "Move; also PgUp, PgDn, Home, End", "↑ ↓"),
        bind_key("down,j", "move(1)"),
        bind_key("pageup", "page(-1)"),
        bind_key("pagedown", "page(1)"),
        bind_key("home", "move(-10000000)"),
        bind_key("end", "move(10000000)"),
    ]

    @dataclass
    class Selected(Message):
        index: int

    row_count = 0
    cursor = 0
    row_height = 1
    placeholder = ""
    _first_visible_row = 0
    _heading_height = 0

    @property
    def is_active(self) -> bool:
        """Return whether the arrow keys move this list's cursor."""
        return self.has_focus

    def draw_heading(self, width: int) -> list[Line]:
        return []

    def draw_row(self, index: int, width: int) -> list[Line]:
        raise NotImplementedError

    def set_row_count(self, row_count: int) -> None:
        self.row_count = row_count
        self.move_cursor(self.cursor)

    def move_cursor(self, index: int) -> None:
        self.cursor = max(0, min(index, self.row_count - 1))
        self.set_titles(
            subtitle=f"{self.cursor + 1:,} of {self.row_count:,}" if self.row_count else ""
        )
        self.redraw()

    def get_visible_rows(self, heading_height: int) -> range:
        """Scroll to the cursor, and return the indices of the rows below `heading_height` lines."""
        self._heading_height = heading_height
        page_size = self._get_page_size()
        first_row = min(self._first_visible_row, self.cursor, max(0, self.row_count - page_size))
        first_row = self._first_visible_row = max(first_row, self.cursor - page_size + 1)
        return range(first_row, min(self.row_count, first_row + page_size + 1))

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        if not self.row_count:
            return render_placeholder(self.placeholder, width, height)
        lines = [[(" ", ""), *line] for line in self.draw_heading(width - 1)]
        for index in self.get_visible_rows(len(lines)):
            for line in self.draw_row(index, width - 1):
                if index == self.cursor and self.is_active:
                    line = [*line, (" " * (width - 1 - measure_line_width(line)), "")]
                    lines.append([("▌", "accent"), *map(_highlight_span, line)])
                else:
                    lines.append([("▏" if index == self.cursor else " ", "muted"), *line])
        return lines

    def action_move(self, delta: int) -> None:
        self.move_cursor(self.cursor + delta)

    def action_page(self, delta: int) -> None:
        self.action_move(delta * self._get_page_size())

    def action_choose(self) -> None:
        if self.row_count:
            self.post_message(self.Selected(self.cursor))

    @override
    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y >= self._heading_height:
            index = self._first_visible_row + (offset.y - self._heading_height) // self.row_height
            if index < self.row_count:
                self.move_cursor(index)
                if event.chain == 2:
                    self.action_choose()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def _get_page_size(self) -> int:
        return max(1, (self.size.height - self._heading_height) // self.row_height)


class ScrollingText(Canvas, can_focus=True):
    """A scrollable pane whose lines come from the callback `render_text(width)`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("up,k", "slide(-1)", "Scroll", "↑ ↓"),
        bind_key("down,j", "slide(1)"),
        bind_key("pageup", "slide(-10)"),
        bind_key("pagedown", "slide(10)"),
    ]
    top_line = 0

    def __init__(
        self, render_text: Callable[[int], list[Line]], title: str = "", id: str | None = None
    ) -> None:
        super().__init__(title, id)
        self._render_text = render_text

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        lines = self._render_text(width)
        self.top_line = max(0, min(self.top_line, len(lines) - height))
        overflow_count = len(lines) - self.top_line - height
        overflow_hint: list[Line] = (
            [[(f"↓ {overflow_count + 1} more lines (PgDn)", "muted")]] if overflow_count > 0 else []
        )
        return lines[self.top_line : self.top_line + height - len(overflow_hint)] + overflow_hint

    def action_slide(self, delta: int) -> None:
        self.top_line += delta
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.action_slide(2)

    def on_mouse_scroll_up(self) -> None:
        self.action_slide(-2)


def _highlight_span(span: Span) -> Span:
    text, role = span[0], f"{span[1]} selected"
    return Link(text, role, span.on_click) if isinstance(span, Link) else (text, role)
