"""Predictions over a table's input range: a fitted curve (1 input) or a decision map (2)."""

from typing import override

import numpy as np
from rich.cells import cell_len

from tui_nn.data import Table
from tui_nn.errors import UserError
from tui_nn.evaluation.decision_regions import compute_decision_regions, compute_fitted_curves
from tui_nn.model import Model
from tui_nn.report import decision_map
from tui_nn.text import plots, ticks
from tui_nn.text.layout import align_right, clip_text
from tui_nn.text.strings import escape_control_characters
from tui_nn.ui.widgets.heat_palette import HeatCanvas
from tui_nn.ui.widgets.lines import (
    Line,
    Span,
    measure_line_width,
    parse_plot_text,
    render_legend,
    render_placeholder,
)

_COLOURS = ("accent", "primary", "success", "secondary", "error", "warning")
_FULL_COLOUR_STRENGTH = 0.5  # A region cell up to this strength is drawn in a softer colour


def can_plot_predictions(table: Table) -> bool:
    """Return whether `table` has one or two inputs, all numeric."""
    return table.categories in (((),), ((), ()))


class PredictionPlot(HeatCanvas):
    _cache_key: object = None

    def __init__(self, table: Table) -> None:
        self._is_map = len(table.categories) == 2
        super().__init__("Decision map" if self._is_map else "Fitted curve", "response")

    def set_content(self, table: Table, model: Model | None, model_status: str = "") -> None:
        self.set_titles(subtitle=model_status)
        if self._cache_key != (table, model):
            self._cache_key = self._table, self._model = table, model
            self.redraw()

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        table, model = self._table, self._model
        is_complete_row = table.has_target & ~np.isnan(table.numeric_inputs).any(axis=1)
        try:
            if is_complete_row.any() and can_plot_predictions(table) and not self._is_map:
                curves = compute_fitted_curves(model, table)
                return [
                    render_legend(curves),
                    *parse_plot_text(plots.render_plot(curves, width - 1, height - 1)),
                ]
            if is_complete_row.any() and can_plot_predictions(table) and model and height > 4:
                return self._draw_map(model, width, height)
        except UserError as error:
            return render_placeholder(error.message, width, height)
        return render_placeholder(
            "Press t to train, and see the answer for every point.", width, height
        )

    def _draw_map(self, model: Model, width: int, height: int) -> list[Line]:
        """Draw the decision regions, with a row for the x axis and a row for the legend."""
        x_ticks, y_ticks = (
            ticks.compute_linear_ticks(np.nanmin(column), np.nanmax(column), 2 + (width > 60))
            for column in self._table.numeric_inputs.T
        )
        x_labels, y_labels = ticks.format_tick_labels(x_ticks), ticks.format_tick_labels(y_ticks)
        x_name, y_name = model.input_names
        gutter_width = min(9, width // 5, max(map(len, [*y_labels, y_name])))
        map_height = height - 2
        regions = compute_decision_regions(model, self._table, width - gutter_width - 2, map_height)
        x_axis, y_axis = regions.axes
        tick_columns = [gutter_width + 1 + int(np.abs(x_axis - tick).argmin()) for tick in x_ticks]
        tick_rows = [int(np.abs(y_axis - tick).argmin()) for tick in y_ticks]
        # The axis name goes on the row nearest the middle that has no tick.
        name_row = min(
            (y for y in range(map_height) if y not in tick_rows),
            key=lambda y: abs(2 * y - map_height + 1),
        )
        row_labels = {name_row: y_name} | dict(zip(tick_rows, y_labels, strict=True))
        lines: list[Line] = []
        for y, row in enumerate(decision_map.get_map_cells(regions)):
            row_label = align_right(row_labels.get(map_height - 1 - y, ""), gutter_width)
            lines.append([(f"{row_label} ", "muted"), *(_style_map_cell(*cell) for cell in row)])
        legend_entries = decision_map.format_map_legend(regions)[: len(_COLOURS)]
        legend = _render_map_legend(legend_entries, width, bool(model.classes))
        return [*lines, [(_format_x_axis(tick_columns, x_labels, x_name, width), "muted")], legend]


def _render_map_legend(entries: list[str], width: int, are_class_names: bool) -> Line:
    """Fit `entries` to `width`. Class names are clipped; value ranges are dropped whole."""
    if are_class_names and sum(cell_len(entry) + 1 for entry in entries) > width:
        entries = [clip_text(entry, width // len(entries) - 1) for entry in entries]
    legend = [
        (f" {escape_control_characters(entry)}", colour)
        for entry, colour in zip(entries, _COLOURS, strict=False)
    ]
    while measure_line_width(legend) > width:
        legend.pop()
    return legend


def _format_x_axis(columns: list[int], labels: list[str], axis_name: str, width: int) -> str:
    """Centre each of `labels` on its column, and put `axis_name` before the last if it fits."""
    axis_text = ""
    for column, label in zip(columns, labels, strict=True):
        start = min(column - len(label) // 2, width - len(label))
        gap_width = start - len(axis_text)
        if label is labels[-1] and gap_width > 4 and axis_text:
            axis_text += clip_text(axis_name, gap_width - 2).center(gap_width)
        else:
            axis_text += " " * max(1, gap_width)
        axis_text += label
    return axis_text


def _style_map_cell(glyph: str, region_index: int, strength: float | None) -> Span:
    """Colour a map cell by its region. `strength` is None where the cell is a sample."""
    colour = _COLOURS[region_index % len(_COLOURS)]
    if strength is None:
        return glyph, f"bold reverse {colour}"
    return (
        glyph,
        f"{colour} on-soft-{colour}" if strength > _FULL_COLOUR_STRENGTH else f"soft-{colour}",
    )
