"""The Prediction pane: the verdict, the most similar stored sample and the bars."""

from collections.abc import Callable
from functools import partial
from typing import override

import numpy as np
from rich.cells import cell_len

from tui_nn.data import Patterns
from tui_nn.data.arrays import Array
from tui_nn.model import Model
from tui_nn.text.bitmaps import render_thumbnail
from tui_nn.text.layout import clip_text
from tui_nn.ui.views.draw.similarity import SampleMatcher
from tui_nn.ui.widgets.confidence_bars import (
    BarChart,
    ConfidenceBars,
    get_verdict,
    render_headline,
)
from tui_nn.ui.widgets.lines import Line, Link, format_paragraph, measure_line_width, pad_lines
from tui_nn.workspace.session import Session

_MIN_HEADER_HEIGHT = 3
_MIN_SPACED_HEIGHT = 18  # From this pane height on, blank lines surround the header.


class PredictionPane(ConfidenceBars):
    def __init__(self, session: Session, on_select: Callable[[int], object]) -> None:
        super().__init__("Prediction")
        self.chart = BarChart(on_select)
        self.shows_flips_hint = True
        self._session = session
        # This depends only on the grid, so that the bars stay in their rows.
        self._header_height = max(_MIN_HEADER_HEIGHT, len(render_thumbnail(session.drawing.cells)))
        self._matcher: SampleMatcher | None = None

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        model, cells = self._model, self._session.drawing.cells
        if not model:
            return super().draw_lines(width, height)
        outputs = self._outputs if cells.any() else None
        if outputs is None:
            header = [
                [(" Draw something", "bold")],
                *format_paragraph("Click a cell, or use the arrows and Space.", width, "muted"),
            ]
        else:
            header = self._draw_verdict(model, outputs, cells, width)
        spacer: list[Line] = [[]] if height >= _MIN_SPACED_HEIGHT else []
        lines = [*spacer, *pad_lines(header, self._header_height), *spacer]
        lines += self.chart.render(model, outputs, width, height - len(lines))
        if outputs is None or not self.shows_flips_hint or len(lines) >= height:
            return lines
        hint: Line = [(" f", "bold accent"), (" what would change it?", "muted")]
        toggle_flips = partial(self.app.simulate_key, "f")
        return [*pad_lines(lines, height - 1), [Link(*span, toggle_flips) for span in hint]]

    def _draw_verdict(self, model: Model, outputs: Array, cells: Array, width: int) -> list[Line]:
        """Draw the verdict beside the most similar sample of the likeliest class."""
        data = self._session.get_data_as(Patterns)
        if not self._matcher or self._matcher.data is not data:
            self._matcher = SampleMatcher(data)
        class_name = model.classes[int(outputs.argmax())]
        index = self._matcher.find_most_similar(cells, class_name)
        thumbnail = render_thumbnail(np.zeros_like(cells) if index is None else data.cells[index])
        text_width = width - len(thumbnail[0]) - 2
        texts = [render_headline(model, outputs, text_width)]
        if not get_verdict(model, outputs)[1]:
            prefix, name = ("closest: ", "muted"), (clip_text(class_name, text_width), "bold")
            fits_one_line = measure_line_width([prefix, name]) <= text_width
            texts += [[prefix, name]] if fits_one_line else [[prefix], [name]]
        if index is not None:
            difference_count = int((np.abs(data.cells[index] - cells) >= 0.5).sum())
            captions = [
                _select_fitting(
                    text_width, f"← nearest sample {index + 1:,}", f"← sample {index + 1:,}"
                ),
                _select_fitting(text_width, *_describe_difference(difference_count)),
            ]
            texts += [[(caption, "muted")] for caption in captions]
        row_count = max(len(thumbnail), len(texts))
        thumbnail += [" " * len(thumbnail[0])] * (row_count - len(thumbnail))
        return [
            [(f" {row} ", "accent"), *text]
            for row, text in zip(thumbnail, pad_lines(texts, row_count), strict=True)
        ]


def _describe_difference(cell_count: int) -> list[str]:
    """Return descriptions of `cell_count` differing cells, from the longest to the shortest."""
    if not cell_count:
        return ["  the same cells", "  identical"]
    if cell_count == 1:
        return ["  1 cell differs", "  1 differs"]
    return [f"  {cell_count} cells differ", f"  {cell_count} differ"]


def _select_fitting(width: int, *texts: str) -> str:
    """Return the first of `texts` that fits in `width` cells, or ""."""
    return next((text for text in texts if cell_len(text) <= width), "")
