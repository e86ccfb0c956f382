"""The base class of every pane. It draws lines, and repaints only the spans that changed.

A Static would send the whole pane to the terminal: about 20 times as many bytes for one toggled
cell.
"""

from collections.abc import Callable
from typing import override

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from tui_nn.text.layout import fit_text, fit_title
from tui_nn.ui.themes import Palette, get_palette
from tui_nn.ui.widgets.lines import Line, Link, measure_line_width, pad_lines

_TITLE_MARGIN = 4  # Cells of the content width that Textual reserves around a border text


class Canvas(Widget):
    ALLOW_SELECT = False
    _border_text_width: int | None = None  # None until the first layout

    def __init__(self, title: str = "", id: str | None = None) -> None:
        super().__init__(id=id, classes="pane" if title else "")
        self.lines: list[Line] = []
        self._base_style = Style.null()
        self._cache_key: object = None
        self._full_title = self._full_subtitle = ""
        self._fitted_titles = {"border_title": "", "border_subtitle": ""}
        self.set_titles(title)

    @property
    def palette(self) -> Palette:
        return get_palette(self.app.current_theme)

    def draw_lines(self, width: int, height: int) -> list[Line]:
        """Return the content for an area of `width` by `height` cells."""
        raise NotImplementedError

    def set_titles(self, title: str | None = None, subtitle: str | None = None) -> None:
        """Set the border texts; None keeps the current one. Only a change causes a repaint.

        List items that are separated by " · " most important first: a narrow pane drops the last.
        """
        self._full_title = self._full_title if title is None else title
        self._full_subtitle = self._full_subtitle if subtitle is None else subtitle
        texts = self._full_title, self._full_subtitle
        if (width := self._border_text_width) is not None:
            texts = fit_title(self._full_title, width), fit_text(self._full_subtitle, width)
        for name, text in zip(self._fitted_titles, texts, strict=True):
            if text != self._fitted_titles[name]:
                self._fitted_titles[name] = text
                setattr(self, name, self.render_str("").append(text))

    def on_resize(self, event: events.Resize) -> None:
        self._border_text_width = max(1, self.size.width - _TITLE_MARGIN)
        self.set_titles()

    def redraw(self) -> None:
        """Draw the lines again, and refresh the regions that differ from the previous ones."""
        if self._cache_key != self._get_cache_key():
            self._cache_key = None  # A hidden pane may return at its old size.
            self.refresh()
            return
        old_lines, self.lines = self.lines, self._draw_padded_lines()
        changed_regions = [
            _find_changed_region(old_line, new_line, y)
            for y, (old_line, new_line) in enumerate(zip(old_lines, self.lines, strict=True))
            if old_line != new_line
        ]
        if changed_regions:
            self.refresh(*changed_regions)

    @override
    def render_lines(self, crop: Region) -> list[Strip]:
        if self._cache_key != (cache_key := self._get_cache_key()):
            self.lines, self._cache_key = self._draw_padded_lines(), cache_key
        self._base_style = self.rich_style  # Too slow to compute for every line
        return super().render_lines(crop)

    @override
    def render_line(self, y: int) -> Strip:
        base_style, get_style = self._base_style, self.palette.style
        line = self.lines[y] if y < len(self.lines) else []
        strip = Strip([Segment(text, get_style(role, base_style)) for text, role in line])
        return strip.adjust_cell_length(self.size.width, base_style).simplify()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if not offset or offset.y >= len(self.lines):
            return
        span_end = 0
        for span in self.lines[offset.y]:
            span_end += measure_line_width([span])
            if span_end > offset.x:
                if isinstance(span, Link):
                    span.on_click()
                return

    @override
    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def _get_cache_key(self) -> object:
        return self.size, self.app.theme

    def _draw_padded_lines(self) -> list[Line]:
        width, height = self.size
        return pad_lines(self.draw_lines(width, height) if width and height else [], height)


class CallbackPane(Canvas):
    """A pane whose content comes from the callback `draw(width, height)`."""

    def __init__(
        self, draw: Callable[[int, int], list[Line]], title: str = "", id: str | None = None
    ) -> None:
        super().__init__(title, id)
        self._draw_callback = draw

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        return self._draw_callback(width, height)


def _find_changed_region(old_line: Line, new_line: Line, y: int) -> Region:
    """Return the region of row `y` between the common prefix and suffix of the two lines."""
    old_width, new_width = measure_line_width(old_line), measure_line_width(new_line)
    start, end = _measure_common_prefix(old_line, new_line), max(old_width, new_width)
    if old_width == new_width:
        end -= _measure_common_prefix(old_line[::-1], new_line[::-1])
    return Region(start, y, max(1, end - start), 1)


def _measure_common_prefix(old_line: Line, new_line: Line) -> int:
    """Return the width in cells of the leading spans that are equal in both lines."""
    for index, (old_span, new_span) in enumerate(zip(old_line, new_line, strict=False)):
        if old_span != new_span:
            return measure_line_width(old_line[:index])
    return measure_line_width(old_line[: len(new_line)])
