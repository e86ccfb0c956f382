"""The list of series values, with their fitted values and the forecast intervals."""

from collections.abc import Sequence
from typing import override

import numpy as np

from tui_nn.data import Series
from tui_nn.data.alignment import INSERTED
from tui_nn.evaluation.forecasting.forecast import (
    Forecast,
    compute_residuals,
)
from tui_nn.evaluation.forecasting.intervals import INTERVAL_Z_SCORES
from tui_nn.text.layout import align_right, align_row
from tui_nn.text.numbers import count_shared_digits, format_cell, format_to_width
from tui_nn.ui.widgets.lines import (
    Line,
)
from tui_nn.ui.widgets.row_list import RowList

_MARKER_WIDTH = 2
_MAX_COLUMN_WIDTH = 16
_MIN_MIDDLE_COLUMN_WIDTH = len(" predicted")


class ValueList(RowList):
    """The rows of the series, then a heading row that the cursor skips, then the forecast."""

    placeholder = "No values yet.\n\nType or paste numbers, or press o to open a file."
    confidence_level = min(INTERVAL_Z_SCORES)  # Of the prediction intervals, in percent

    def set_content(self, series: Series, forecast: Forecast | None) -> None:
        self._series, self._forecast = series, forecast
        # Each row's index in the regular series that the model uses, or -1 if it is excluded
        self._model_indices = np.full(len(series), -1)
        if forecast:
            source_rows = series.regular_source_rows
            is_original = source_rows != INSERTED
            self._model_indices[source_rows[is_original]] = np.flatnonzero(is_original)
        non_missing_values = series.values[series.has_target]
        self._significant_digits = 3 + (
            count_shared_digits(float(non_missing_values.min()), float(non_missing_values.max()))
            if len(non_missing_values)
            else 0
        )
        extremes = (non_missing_values.min(initial=0), non_missing_values.max(initial=0))
        digit_count = self._get_digit_count(5)
        self._value_width = 1 + max(len(format_cell(value, digit_count)) for value in extremes)
        self.set_row_count(len(series) + (1 + len(forecast.ahead) if forecast else 0))

    @override
    def move_cursor(self, index: int) -> None:
        heading_index = len(self._series)
        if index == heading_index:
            index += 1 if index > self.cursor else -1
        super().move_cursor(index)
        if self.cursor > heading_index:
            step_count = self.row_count - heading_index - 1
            self.set_titles(subtitle=f"{self.cursor - heading_index:,} of {step_count:,} ahead")
        elif heading_index:
            self.set_titles(subtitle=f"{self.cursor + 1:,} of {heading_index:,}")

    @override
    def draw_heading(self, width: int) -> list[Line]:
        last_index = self.row_count - (2 if self._forecast else 1)
        self._label_width = len(self._format_position(last_index))
        if self.get_visible_rows(heading_height=1).start > len(self._series):
            return [self._draw_forecast_heading(width)]
        headings = ("actual", "predicted", "diff.") if self._forecast else ("value",)
        return [self._draw_headings(headings, self._get_history_widths(width))]

    @override
    def draw_row(self, index: int, width: int) -> list[Line]:
        if not self._forecast or index < len(self._series):
            return [self._draw_history_row(index, width)]
        if index == len(self._series):
            return [self._draw_forecast_heading(width)]
        return [self._draw_forecast_row(self._forecast, index - 1, width)]

    def _draw_headings(self, headings: Sequence[str], widths: Sequence[int]) -> Line:
        title = align_right("#" if self._series.dates is None else "date", self._label_width)
        return [(title + "".join(align_row(headings[: len(widths)], widths)), "muted")]

    def _draw_forecast_heading(self, width: int) -> Line:
        return self._draw_headings(("low", "forecast", "high"), self._get_column_widths(width))

    def _draw_history_row(self, index: int, width: int) -> Line:
        value, forecast = self._series.values[index], self._forecast
        numbers, marker, role = [value, None, None], "", ""
        if forecast and (model_index := self._model_indices[index]) >= forecast.window:
            predicted = forecast.fitted[model_index - forecast.window]
            numbers = [value, predicted, float(compute_residuals(predicted, value))]
            if model_index >= len(self._series.regular) - forecast.holdout:
                marker, role = " o", "success"
        digit_counts = (self._get_digit_count(5 if forecast else 8), self._get_digit_count(4), 2)
        widths = self._get_history_widths(width)
        cells = [
            self._format_column(number, digit_count, column_width)
            for number, digit_count, column_width in zip(
                numbers, digit_counts, widths, strict=False
            )
        ]
        if np.isnan(value):
            cells[0] = align_right("missing" if widths[0] > 7 else "?", widths[0])
            role = "warning"
        label = align_right(self._format_position(index), self._label_width)
        return [(label + "".join(cells) + marker, role)]

    def _draw_forecast_row(self, forecast: Forecast, index: int, width: int) -> Line:
        step = index - len(self._series)
        low, high = forecast.intervals[self.confidence_level][step]
        digit_count = self._get_digit_count(4)
        low_width, middle_width, high_width = self._get_column_widths(width)
        return [
            (align_right(self._format_position(index), self._label_width), "error"),
            (self._format_column(low, digit_count, low_width), "muted"),
            (self._format_column(forecast.ahead[step], digit_count, middle_width), "error"),
            (self._format_column(high, digit_count, high_width), "muted"),
            (" +", "error"),
        ]

    def _get_column_widths(self, width: int) -> tuple[int, int, int]:
        """Return the widths of three number columns. The middle one has the longest heading."""
        available_width = width - self._label_width - _MARKER_WIDTH
        middle_width = min(max(available_width // 3, _MIN_MIDDLE_COLUMN_WIDTH), _MAX_COLUMN_WIDTH)
        side_width = min((available_width - middle_width) // 2, _MAX_COLUMN_WIDTH)
        return side_width, middle_width, side_width

    def _get_history_widths(self, width: int) -> tuple[int, ...]:
        """Return the column widths of the series' rows, without the difference if it is narrow."""
        if not self._forecast:
            return (min(_MAX_COLUMN_WIDTH, width - self._label_width),)
        widths = self._get_column_widths(width)
        if widths[0] >= max(self._value_width, len(" actual")):
            return widths
        return (sum(widths) // 2,) * 2

    def _get_digit_count(self, min_count: int) -> int:
        """Return at least `min_count` significant digits, and enough to distinguish the values."""
        return max(min_count, self._significant_digits)

    def _format_column(self, value: float | None, digit_count: int, width: int) -> str:
        """Right-align `value` in `width` cells after a space, rounding it further if necessary."""
        text = format_cell(value, digit_count)
        if value is not None and len(text) >= width:
            text = format_to_width(value, width - 1)
        return align_right(text, width)

    def _format_position(self, index: int) -> str:
        text = str(self._series.get_position_labels([index])[0])
        return text[5:16].replace("T", " ") if len(text) > 10 else text  # The year does not fit.
