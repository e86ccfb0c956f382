"""A list of samples as thumbnails."""

from collections.abc import Callable
from typing import ClassVar, override

import numpy as np
from textual.binding import BindingType

from tui_nn.data import Patterns
from tui_nn.data.patterns import Label
from tui_nn.text.bitmaps import render_thumbnail
from tui_nn.text.layout import clip_text
from tui_nn.ui.keys import bind_key
from tui_nn.ui.widgets.lines import Line, Span
from tui_nn.ui.widgets.row_list import RowList


def format_class_title(label: Label) -> str:
    """Return the class name, prefixed with the digit key that selects it, if any."""
    _, name, class_index = label
    return name if name == str(class_index) or class_index > 9 else f"{class_index} {name}"


def _fit_text(text: str, width: int) -> str:
    """Clip `text` to `width` cells. "✓ right" loses its word whole, since the symbol suffices."""
    return "✓" if text == "✓ right" and len(text) > width else clip_text(text, width)


class SampleList(RowList):
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("enter", "choose", "Put the sample on the grid", hint="draw it")
    ]

    def __init__(self, title: str, placeholder: str) -> None:
        super().__init__(title)
        self.placeholder = placeholder

    def set_content(self, data: Patterns, get_annotations: Callable[[int], list[Span]]) -> None:
        self._data, self._get_annotations = data, get_annotations
        thumbnail_height = len(render_thumbnail(np.zeros(data.cells.shape[1:])))
        # An odd grid height leaves half a row empty, which is enough to separate thumbnails.
        self.row_height = max(2, thumbnail_height + (data.height != 2 * thumbnail_height - 1))
        self.set_row_count(len(data))

    @override
    def draw_row(self, index: int, width: int) -> list[Line]:
        thumbnail = render_thumbnail(self._data.cells[index])
        title = ("no label", "warning")
        text_width = width - len(thumbnail[0]) - 1
        if label := self._data.get_label(int(self._data.class_indices[index])):
            numbered_title, name = format_class_title(label), label.name
            title = (
                numbered_title if clip_text(numbered_title, text_width) == numbered_title else name,
                "",
            )
        texts = [title, *self._get_annotations(index), *[("", "")] * self.row_height]
        thumbnail += [" " * len(thumbnail[0])] * (self.row_height - len(thumbnail))
        return [
            [(row + " ", "primary"), (_fit_text(text, text_width), role)]
            for row, (text, role) in zip(thumbnail, texts, strict=False)
        ]
