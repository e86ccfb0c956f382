"""Forecast evaluation: holdout errors and baselines, with the predicted future values."""

from dataclasses import dataclass, replace
from typing import Any, override

import numpy as np

from tui_nn.data import Series
from tui_nn.data.arrays import Array
from tui_nn.evaluation.forecasting.intervals import (
    HorizonForecast,
    ensure_log_domain,
    forecast_horizon,
    forecast_recursively,
    get_windows_before,
    predict_one_step,
    subsample_indices,
)
from tui_nn.evaluation.metrics import Metric, compute_mean
from tui_nn.model import Model
from tui_nn.nn.network import Network
from tui_nn.training.series.autoregression import fit_autoregression
from tui_nn.training.series.defaults import get_holdout_count
from tui_nn.training.series.seasonality import find_period

DEFAULT_HORIZON = 5
_MAX_BACKTEST_INPUTS = 5_000_000  # Above this, forecast origins are subsampled for speed
_RELATIVE_TOLERANCE = 0.05  # Errors that differ by less than this fraction count as equal


@dataclass(frozen=True, eq=False)
class Forecast(HorizonForecast):
    """A forecast with its validation errors.

    The inherited future values come from the model that was trained on the whole series.
    """

    window: int
    holdout: int
    expected: Array  # Every value after the first window; NaN if missing
    fitted: Array  # One-step prediction of each, by the model trained without the holdout
    horizon: int  # The smaller of the requested step count and `holdout`
    horizon_errors: Array  # Absolute holdout errors at `horizon` steps
    period: int | None  # Seasonal period, detected without the holdout; None if there is none
    baselines: dict[str, float]  # "last_value", "seasonal", "linear": held-out mean errors
    has_autoregression: bool  # Whether the model includes a linear autoregression

    @property
    def predictions(self) -> Array:
        return self.fitted[len(self.fitted) - self.holdout :]

    @property
    def absolute_errors(self) -> Array:
        errors: Array = np.abs(self.fitted - self.expected)
        return errors

    @property
    def mae(self) -> float | None:
        """The mean absolute one-step error on the holdout, or None if it has no values."""
        holdout_errors = self.absolute_errors[len(self.absolute_errors) - self.holdout :]
        return None if np.isnan(holdout_errors).all() else compute_mean(holdout_errors)

    @property
    def mae_ahead(self) -> float | None:
        return compute_mean(self.horizon_errors) if len(self.horizon_errors) else None

    @property
    def mae_trained(self) -> float:
        return compute_mean(self.absolute_errors[: len(self.absolute_errors) - self.holdout])

    @property
    def mae_all(self) -> float:
        return compute_mean(self.absolute_errors)

    @property
    def main_metric(self) -> Metric | None:
        if self.mae is None:
            return None
        value_count = self._count_non_missing(self.expected[-self.holdout :])
        return Metric(f"held-out values ({value_count:,})", self.mae, "main")

    @property
    def metrics(self) -> list[Metric]:
        """Mean absolute errors, one step ahead unless the label states a horizon."""
        training_count = self._count_non_missing(self.expected[: len(self.fitted) - self.holdout])
        training_metric = Metric(f"trained values ({training_count:,})", self.mae_trained, "detail")
        if not self.main_metric:
            return [training_metric]
        baseline_labels = {
            "last_value": "last value",
            "seasonal": f"season of {self.period}",
            "linear": "autoregression",
        }
        baselines = [
            Metric(baseline_labels[name], mae, "baseline") for name, mae in self.baselines.items()
        ]
        horizon_metrics = []
        if self.horizon > 1 and self.mae_ahead is not None:
            label = f"{self.horizon:,} steps ahead ({len(self.horizon_errors):,})"
            horizon_metrics = [Metric(label, self.mae_ahead, "main")]
        return [
            self.main_metric,
            *baselines,
            *horizon_metrics,
            training_metric,
            Metric("all values", self.mae_all, "detail"),
        ]

    @staticmethod
    def _count_non_missing(values: Array) -> int:
        return int((~np.isnan(values)).sum())

    @override
    def to_json(self) -> dict[str, Any]:
        return {
            "window": self.window,
            "holdout": self.holdout,
            "predictions": self.predictions,
            "mae": self.mae,
            "mae_trained": self.mae_trained,
            "mae_all": self.mae_all,
            "mae_ahead": self.mae_ahead,
            "horizon": self.horizon,
            "baselines": self.baselines,
            "period": self.period,
            "verdict": self.verdict,
        } | super().to_json()

    @property
    def verdict(self) -> str:
        """A summary of how the forecast compares with the naive and linear baselines."""
        if self.mae is None:
            return "Nothing was held out, so there is no telling how good the forecast is."
        rounding_error = 1e-14 * np.nanmax(np.abs(self.expected[-self.holdout :]))
        baseline_labels = {"last_value": "the last value", "seasonal": "the last season"}
        baseline_labels = {
            name: baseline_labels[name] for name in baseline_labels if name in self.baselines
        }
        max_unbeaten_mae = self.mae / (1 - _RELATIVE_TOLERANCE) + rounding_error
        better_baselines = [
            baseline_labels[name]
            for name in baseline_labels
            if self.baselines[name] <= max_unbeaten_mae
        ]
        if better_baselines:
            outcome = f"does not beat repeating {' or '.join(better_baselines)}"
        else:
            outcome = f"beats repeating {' and '.join(baseline_labels.values())}"
            outcome += ", on one value only" if self.holdout == 1 else ""
        linear_mae = self.baselines["linear"]
        if abs(linear_mae - self.mae) <= _RELATIVE_TOLERANCE * linear_mae + 1e5 * rounding_error:
            linear_comparison = (
                "does the work; the network adds nothing"
                if self.has_autoregression
                else "does as well"
            )
        elif linear_mae < self.mae:
            linear_comparison = (
                "does better without the network" if self.has_autoregression else "does better"
            )
        else:
            linear_comparison = (
                f"errs more: the network cuts that by {min(0.99, 1 - self.mae / linear_mae):.0%}"
            )
        article = "The" if self.has_autoregression else "An"
        return f"The forecast {outcome}. {article} autoregression {linear_comparison}."


def make_forecast(model: Model, series: Series, ahead: int = DEFAULT_HORIZON) -> Forecast:
    """Forecast `ahead` values of `series`, and score `model`, trained on it, on the holdout."""
    horizon_forecast, series = forecast_horizon(model, series, ahead), series.regular
    window, holdout = model.layers[0], get_holdout_count(series, model.config)
    values, expected = series.forward_filled, series.make_windows(window)[1][:, 0]
    train_size, validation_model = len(values) - holdout, model.validation_model or model
    period = find_period(values[:train_size])
    baselines = {}
    if series.has_target[train_size:].any():
        linear_model = _make_linear_baseline(validation_model, series.values[:train_size], period)
        baseline_predictions = {
            "last_value": values[train_size - 1 : -1],
            "seasonal": values[train_size - period : -period] if period else None,
            "linear": predict_one_step(
                linear_model,
                ensure_log_domain(linear_model, values, train_size)[train_size - window :],
            ),
        }
        baselines = {
            name: compute_mean(np.abs(series.values[train_size:] - predictions))
            for name, predictions in baseline_predictions.items()
            if predictions is not None
        }
    model_values, horizon = (
        ensure_log_domain(validation_model, values, train_size),
        min(ahead, holdout),
    )
    return Forecast(
        **vars(horizon_forecast),
        window=window,
        holdout=holdout,
        expected=expected,
        fitted=predict_one_step(validation_model, model_values),
        horizon=horizon,
        horizon_errors=_compute_horizon_errors(
            validation_model, series, model_values, train_size, horizon
        ),
        period=period,
        baselines=baselines,
        has_autoregression=model.encoding.linear is not None,
    )


def compute_residuals(predicted: Array, expected: Array) -> Array:
    """Return `predicted - expected`, with differences at rounding level set to 0."""
    return np.where(
        np.abs(predicted - expected) < 1e-13 * np.abs(expected), 0, predicted - expected
    )


def _make_linear_baseline(model: Model, training_values: Array, period: int | None) -> Model:
    """Return `model` with a zero network, so that only its autoregression predicts.

    If it has no autoregression, fit one to `training_values` with the same window.
    """
    window, encoding = model.layers[0], model.encoding
    if encoding.linear is None:
        encoding = fit_autoregression(training_values, period, window).encoding
    return replace(model, network=Network([window, 1], ["linear"], [False]), encoding=encoding)


def _compute_horizon_errors(
    model: Model, series: Series, model_values: Array, train_size: int, horizon: int
) -> Array:
    """Return the absolute errors of `horizon`-step forecasts that lie wholly in the holdout."""
    if not horizon:
        return np.zeros(0)
    window = model.layers[0]
    origins = train_size + np.flatnonzero(series.has_target[train_size + horizon - 1 :])
    origins = subsample_indices(origins, max(20, _MAX_BACKTEST_INPUTS // (horizon * window)))
    forecasts = forecast_recursively(
        model, get_windows_before(model_values, origins, window), horizon
    )[:, -1]
    errors: Array = np.abs(forecasts - series.values[origins + horizon - 1])
    errors[np.isnan(errors)] = np.inf  # NaN here is an overflow, not a missing value.
    return errors
