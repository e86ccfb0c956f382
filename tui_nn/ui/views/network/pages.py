"""The Network view's pages: groups of panes, of which one is visible at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import override

from textual.widget import Widget

from tui_nn.ui.widgets.canvas import Canvas
from tui_nn.ui.widgets.lines import Line, Link


@dataclass(frozen=True)
class Page:
    title: str
    container: Widget
    focus_pane: Canvas  # Gets the focus when the page opens


class PageBar(Canvas):
    """A line of clickable page titles. It displays the selected page and hides the others."""

    def __init__(self, pages: Sequence[Page], on_select: Callable[[Page], None]) -> None:
        super().__init__()
        self.styles.height = 1
        self._pages, self._on_select, self._page_index = pages, on_select, 0
        for page in pages[1:]:
            page.container.display = False

    def select_page(self, index: int) -> None:
        self._pages[self._page_index].container.display = False
        self._page_index = index
        self._pages[index].container.display = True
        self._on_select(self._pages[index])
        self.redraw()

    def select_next_page(self) -> None:
        self.select_page((self._page_index + 1) % len(self._pages))

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        line: Line = [(" ", "")]
        for index, page in enumerate(self._pages):
            is_selected = index == self._page_index
            text = f"[{page.title}]" if is_selected else f" {page.title} "
            role = "bold accent" if is_selected else ""
            line.append(Link(text, role, partial(self.select_page, index)))
        line += [
            Link("  v", "bold accent", self.select_next_page),
            Link(" next page", "muted", self.select_next_page),
        ]
        return [line]
