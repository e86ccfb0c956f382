"""A series and its forecast as blocks."""

from collections.abc import Iterator
from typing import override

import numpy as np

from tui_nn.data import Series
from tui_nn.data.arrays import Array
from tui_nn.data.batches import LazyRows
from tui_nn.evaluation.forecasting.forecast import Forecast, compute_residuals, make_forecast
from tui_nn.evaluation.forecasting.intervals import (
    HorizonForecast,
    forecast_horizon,
    predict_one_step,
)
from tui_nn.model import Model
from tui_nn.report import scores
from tui_nn.report.blocks import Block, Chart, TableBlock
from tui_nn.report.sections.base import Json, Sections, make_labelled_rows
from tui_nn.text.numbers import Cell
from tui_nn.text.plots import Band, Curve
from tui_nn.text.strings import format_count


class SeriesSections(Sections[Series]):
    SCORES_HEADING = "Forecast"
    TABLES, FIGURES = ("trained",), ("forecast",)

    @override
    def _build_data_blocks(self) -> Iterator[Block]:
        data = self.data
        curve = Curve(data.name, np.arange(1, len(data) + 1), data.values)
        yield Chart(
            "series",
            format_count(len(data), "value"),
            self.data.position_name,
            data.name,
            [curve],
            x_formatter=self.data.format_axis_labels,
        )
        yield TableBlock(
            "series",
            "Values",
            [self.data.position_name, data.name],
            make_labelled_rows(
                data.values[:, None], names=lambda rows: data.get_position_labels(list(rows))
            ),
        )

    @override
    def summarize_fit(self, model: Model) -> tuple[Json, list[Block]]:
        result = make_forecast(model, self.data, 0)
        metrics = {"mae": result.mae, "baselines": result.baselines, "set_aside": result.set_aside}
        return metrics, [*_build_score_blocks(result), *result.notes]

    @override
    def build_output_blocks(self, model: Model) -> Iterator[Block]:
        yield from ()

    @override
    def serialize_predictions(self, model: Model, ahead: int) -> Json:
        fitted = self._predict_observed_values(model)[:, None]
        entries = LazyRows(
            len(fitted), 1, lambda batch: [{"outputs": row} for row in fitted[batch].tolist()]
        )
        return {
            "predictions": entries,
            **forecast_horizon(model, self.data, ahead).to_json(),
        }

    @override
    def build_prediction_blocks(self, model: Model, ahead: int) -> Iterator[Block]:
        yield self._build_one_step_table(
            self._predict_observed_values(model), len(self.data.regular), "", "One step ahead"
        )
        yield from self._build_horizon_blocks(
            forecast_horizon(model, self.data, ahead), "Values ahead"
        )

    def make_chart(self, result: Forecast, last_count: int) -> Chart:
        """Build a chart of `result` that shows the last `last_count` values of the series."""
        value_count, holdout = len(self.data.regular), result.holdout
        start_index = max(0, value_count - last_count)

        def make_curve(label: str, values: Array, end: int, marker: str) -> Curve:
            x = np.arange(end - len(values), end) + 1
            return Curve(label, x[x > start_index], values[x > start_index], marker)

        curves = [
            make_curve("series", self.data.regular.values, value_count, "braille"),
            make_curve(
                "fit", result.fitted[: len(result.fitted) - holdout], value_count - holdout, "·"
            ),
            make_curve("held out", result.predictions, value_count, "o"),
            make_curve("ahead", result.ahead, value_count + len(result.ahead), "+"),
        ]
        title = f"Forecast from a window of {result.window}"
        title += f", last {last_count} values" if start_index else ""
        return Chart(
            "forecast",
            title,
            self.data.position_name,
            self.data.name,
            [curve for curve in curves if np.size(curve.x)],
            x_formatter=self.data.regular.format_axis_labels,
            bands=self.make_bands(result),
        )

    def make_bands(self, result: Forecast) -> list[Band]:
        x = len(self.data.regular) + 1 + np.arange(len(result.ahead))
        widest_first = reversed(result.intervals.items()) if len(x) else ()
        return [Band(f"{level}%", x, bounds) for level, bounds in widest_first]

    def build_forecast_blocks(self, result: Forecast, last_count: int = 120) -> Iterator[Block]:
        """Yield the chart, one-step tables, scores and future values of `result`."""
        value_count, holdout = len(self.data.regular), result.holdout
        yield self.make_chart(result, last_count)
        training_predictions = result.fitted[: len(result.fitted) - holdout]
        yield self._build_one_step_table(
            training_predictions, value_count - holdout, "trained", "Trained values, one step ahead"
        )
        if holdout:
            yield self._build_one_step_table(
                result.predictions, value_count, "held-out", "Held-out values, one step ahead"
            )
        yield from _build_score_blocks(result)
        yield from self._build_horizon_blocks(result, "Values ahead, after training on all")

    def _label_rows(self, table: Array, start_index: int) -> LazyRows[list[Cell]]:
        """Label the rows of `table` with the series' positions from `start_index`."""
        return make_labelled_rows(
            table,
            names=lambda rows: self.data.regular.get_position_labels(
                [start_index + index for index in rows]
            ),
        )

    def _predict_observed_values(self, model: Model) -> Array:
        # A file of just one window has nothing to compare with, but can still be continued.
        is_one_window = len(self.data.regular) == model.layers[0] and model.kind == self.data.kind
        if is_one_window:
            return np.zeros(0)
        model.prepare_inputs(self.data.regular)  # Raises UserError for another kind of model.
        return predict_one_step(model, self.data.regular.forward_filled)

    def _build_one_step_table(
        self, predicted: Array, end: int, name: str, title: str
    ) -> TableBlock:
        start_index = end - len(predicted)
        expected = self.data.regular.values[start_index:end]
        table = np.column_stack([expected, predicted, compute_residuals(predicted, expected)])
        columns = [self.data.position_name, "expected", "predicted", "difference"]
        return TableBlock(name, title, columns, self._label_rows(table, start_index))

    def _build_horizon_blocks(
        self, horizon_forecast: HorizonForecast, title: str
    ) -> Iterator[Block]:
        if len(horizon_forecast.ahead):
            table = np.column_stack([horizon_forecast.ahead, *horizon_forecast.intervals.values()])
            bound_headings = [
                f"{level}% {bound}"
                for level in horizon_forecast.intervals
                for bound in ("low", "high")
            ]
            columns = [self.data.position_name, "forecast", *bound_headings]
            yield TableBlock(
                "ahead",
                title,
                columns,
                self._label_rows(table, len(self.data.regular)),
                never_truncate=True,
            )
        yield from horizon_forecast.notes


def _build_score_blocks(result: Forecast) -> Iterator[Block]:
    qualifier = " unless stated" if result.horizon > 1 else ""
    yield scores.build_metric_table(
        f"Mean absolute error, one step ahead{qualifier}", result.metrics
    )
    yield result.verdict
