"""The Forecast view: a series, the fitted values, the holdout period and the forecast."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, override

import numpy as np
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical

from tui_nn.data import Series
from tui_nn.data.alignment import DuplicateTimeError
from tui_nn.data.arrays import Array
from tui_nn.data.series_edits import find_changed_range, merge_values
from tui_nn.errors import UserError
from tui_nn.evaluation.forecasting.forecast import (
    DEFAULT_HORIZON,
    Forecast,
    make_forecast,
)
from tui_nn.evaluation.forecasting.intervals import INTERVAL_Z_SCORES
from tui_nn.formats.load_result import LoadResult
from tui_nn.model import Model
from tui_nn.report.sections.series import SeriesSections
from tui_nn.text import plots
from tui_nn.text.numbers import format_round_trip
from tui_nn.text.strings import format_count
from tui_nn.ui.keys import HintPriority, bind_key
from tui_nn.ui.views.forecast.value_list import ValueList
from tui_nn.ui.views.row_editor import RowEditorView
from tui_nn.ui.widgets.canvas import CallbackPane
from tui_nn.ui.widgets.lines import (
    Line,
    format_paragraph,
    parse_plot_text,
    render_legend,
    render_placeholder,
)
from tui_nn.ui.widgets.metric_lines import render_metric_lines
from tui_nn.workspace import edits

_MAX_HORIZON = 500


class ForecastView(RowEditorView):
    HELP_TEXT = (
        "Type or paste numbers, then press t. The network is scored on an end of the series that "
        "it has not seen (o), then trained on all of it to forecast the values ahead (+). "
        "Low and high are the bounds of each forecast's interval."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key(
            "z",
            "toggle_zoom",
            "Switch between the whole series and its end",
            hint="zoom",
            hint_priority=HintPriority.EXTRA,
        ),
        bind_key(
            "greater_than_sign", "change_horizon(5)", "Forecast further, or less far, ahead", "> <"
        ),
        bind_key("less_than_sign", "change_horizon(-5)"),
        bind_key(
            "percent_sign", "toggle_confidence_level", "List the 80% or the 95% interval", "%"
        ),
    ]
    row_list: ValueList

    @override
    def create_panes(self) -> ValueList:
        self.row_list = ValueList("Values")
        self.plot_pane = CallbackPane(self._draw_plot, "Series", id="series")
        self.metrics_pane = CallbackPane(self._draw_metrics, "Mean absolute error", id="errors")
        self.forecast: Forecast | None = None
        self._horizon, self._is_zoomed = DEFAULT_HORIZON, False
        self._forecast_key: object = None
        return self.row_list

    @override
    def compose(self) -> ComposeResult:
        yield Vertical(self.plot_pane, self.loss_plot, id="plots")
        yield Vertical(self.row_list, self.metrics_pane, id="values")

    @property
    def data(self) -> Series:
        return self.session.get_data_as(Series)

    @override
    def update_from_session(self) -> None:
        session = self.session
        self.update_progress()
        # A model in training has no held-out score yet, so show the previous one, labelled.
        model = session.model if session.live_model else session.displayed_model
        model_status = "old model" if session.live_model and model else session.model_status
        self.metrics_pane.set_titles(subtitle=model_status)
        if self._forecast_key != (session.data, model, self._horizon):
            self._update_forecast(model)
        bands = SeriesSections(self.data).make_bands(self.forecast) if self.forecast else ()
        self.plot_pane.set_titles(
            subtitle=model_status or "  ".join(plots.format_legend([], bands=bands))
        )

    def _update_forecast(self, model: Model | None) -> None:
        session = self.session
        had_forecast, self.forecast = self.forecast is not None, None
        self._forecast_key = session.data, model, self._horizon
        # A changed series would move trained values into the held-out end, so it gets no scores.
        if model and not session.is_stale:
            try:
                self.forecast = make_forecast(model, self.data, self._horizon)
            except UserError as error:
                self.controller.show_error(error)
        self.row_list.set_content(self.data, self.forecast)
        if self.forecast and not had_forecast:
            self.row_list.move_cursor(self.row_list.row_count)
        self._update_list_title()
        self.plot_pane.redraw()
        self.metrics_pane.redraw()

    @override
    def format_row(self, index: int) -> str:
        return format_round_trip(self.data.values[index]) if self.data.has_target[index] else "?"

    @override
    def action_delete_row(self) -> None:
        """Between two dates of a regular series, leave a missing value in place of the row."""
        series, index = self.data, self.row_list.cursor
        if 0 < index < len(series) - 1 and self._is_on_grid(index):
            assert series.dates is not None
            if not series.has_target[index]:
                self.controller.notify_user(f"{series.dates[index]} is a missing value already.")
                return
            missing_value = Series([np.nan], dates=series.dates[index : index + 1])
            edit = edits.make_change_edit(self.session.document.get_row_ids([index]), missing_value)
            self.controller.apply_edit(edit, f"Deleted value {index + 1}; u brings it back.")
        else:
            super().action_delete_row()

    def _is_on_grid(self, index: int) -> bool:
        series = self.data
        try:
            has_grid = series.alignment is not None and series.alignment.grid is not None
        except DuplicateTimeError:
            return False
        is_dated = series.dates is not None and not np.isnat(series.dates[index])
        return has_grid and is_dated and index in series.regular_source_rows

    @override
    def _apply_rows(
        self, load_result: LoadResult, row_id: Array | None, is_replacement: bool = False
    ) -> None:
        """Merge values into a dated series by their dates."""
        series, new_values, document = self.data, load_result.data, self.session.document
        assert isinstance(new_values, Series)
        if not len(new_values) or (series if len(series) else new_values).dates is None:
            super()._apply_rows(load_result, row_id, is_replacement)
            return
        index = len(series) if row_id is None else int(document.revision.find_indices(row_id)[0])
        merged = merge_values(series, new_values, index, index + is_replacement)
        start, old_stop, new_stop = find_changed_range(series, merged)
        if start == old_stop == new_stop:
            self.controller.notify_user("The series already has these values.")
            return
        next_row_id = document.get_row_ids([start]) if start < len(series) else None
        edit = edits.make_add_edit(merged.take(np.arange(start, new_stop)), series, next_row_id)
        edit += (edits.RemoveRows(document.get_row_ids(list(range(start, old_stop)))),)
        added_count = int(merged.has_target.sum() - series.has_target.sum()) or len(new_values)
        messages = [
            f"Changed value {index + 1}."
            if is_replacement
            else f"Added {format_count(added_count, 'value')}."
        ]
        if (skipped_count := len(merged) - len(series) - len(new_values) + is_replacement) > 0:
            messages.append(
                f"Left a missing value for {format_count(skipped_count, 'skipped date')}."
            )
        messages += merged.alignment.describe_limitations() if merged.alignment else []
        self.controller.apply_edit(edit, " ".join([*messages, *load_result.warnings]))
        self.row_list.move_cursor(start if row_id is not None else new_stop - 1)

    @override
    def get_input_prompt(self) -> str:
        return "Numbers, with spaces between them, and ? for a missing value:"

    def action_toggle_zoom(self) -> None:
        self._is_zoomed = not self._is_zoomed
        self.plot_pane.set_titles("End of the series" if self._is_zoomed else "Series")
        self.plot_pane.redraw()

    def action_toggle_confidence_level(self) -> None:
        self.row_list.confidence_level = next(
            level for level in INTERVAL_Z_SCORES if level != self.row_list.confidence_level
        )
        self._update_list_title()
        self.row_list.redraw()

    def _update_list_title(self) -> None:
        legend = f"o held out · + ahead ({self.row_list.confidence_level}%)"
        self.row_list.set_titles(legend if self.forecast else "Values")

    def action_change_horizon(self, delta: int) -> None:
        self._horizon = min(max(self._horizon + delta, DEFAULT_HORIZON), _MAX_HORIZON)
        self.update_from_session()

    def _draw_plot(self, width: int, height: int) -> list[Line]:
        series = self.data.regular if self.forecast else self.data
        if not series.has_target.any():
            return render_placeholder("Type or paste numbers to see them here.", width, height)
        visible_count = min(len(series) // 2 + 1, width - 10) if self._is_zoomed else len(series)
        curves: Sequence[plots.Curve] = [
            plots.Curve(
                "series",
                np.arange(len(series))[-visible_count:] + 1,
                series.values[-visible_count:],
            )
        ]
        dividers = []
        bands: Sequence[plots.Band] = ()
        warning_lines: list[Line] = []
        if self.forecast:
            chart = SeriesSections(series).make_chart(self.forecast, visible_count)
            curves, bands = chart.curves, chart.bands
            warning_lines = (
                format_paragraph(" ".join(self.forecast.notes), width, "warning")
                if self.forecast.notes
                else []
            )
            if len(warning_lines) > height // 2:
                warning_lines[height // 2 - 1 :] = format_paragraph(
                    "… The report has the full text.", width, "warning"
                )
            if visible_count > width:  # Markers would overlap, so a divider marks the holdout.
                curves = [replace(curve, marker="braille") for curve in curves]
                dividers = [len(series) - self.forecast.holdout + 0.5]
        plot_text = plots.render_plot(
            curves,
            width - 1,
            height - 1 - len(warning_lines),
            x_formatter=series.format_axis_labels,
            dividers=dividers,
            bands=bands,
        )
        return [render_legend(curves), *parse_plot_text(plot_text), *warning_lines]

    def _draw_metrics(self, width: int, height: int) -> list[Line]:
        forecast = self.forecast
        if not forecast:
            stale_note = "The series has changed.\n" if self.session.model else ""
            return render_placeholder(f"{stale_note}Press t to train and forecast.", width, height)
        holdout_metrics = [metric for metric in forecast.metrics if metric.role != "detail"]
        return [
            *render_metric_lines(holdout_metrics or forecast.metrics, width),
            *format_paragraph(forecast.verdict, width, "accent"),
        ]
