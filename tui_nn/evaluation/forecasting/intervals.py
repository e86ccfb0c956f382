"""Recursive multi-step forecasts, with prediction intervals estimated by backtesting."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tui_nn.data import Series
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.model import Model, outliers
from tui_nn.text.numbers import format_number
from tui_nn.text.strings import format_count, format_list

MAX_HORIZON = 100_000
# Half-widths in standard errors. 95% uses 2.1, not 1.96, because real errors have heavier tails.
INTERVAL_Z_SCORES = {80: 1.28, 95: 2.1}
_HOLDOUT_VARIANCE_WEIGHT = 0.2  # Holdout errors are unbiased, but few
_PARAMETER_UNCERTAINTY_RATE = 5  # Widens long horizons. Tuned on a quarter of M3.
# Limits on the backtest, which trade the precision of the intervals for speed
_MAX_BACKTEST_LENGTH = 5000
_MAX_BACKTEST_ORIGINS = 400
_MAX_BACKTEST_HORIZON = 200


@dataclass(frozen=True, eq=False)
class HorizonForecast:
    """Predicted future values of a series, with their prediction intervals."""

    ahead: Array
    intervals: dict[int, Array]  # By coverage in percent: bounds of shape (horizon, 2)
    set_aside: list[int]  # One-based positions of the outliers
    notes: list[str]  # Warnings about the data and the forecast
    dates: list[str | None] | None  # ISO date of each future value; None for an undated series

    def to_json(self) -> dict[str, Any]:
        """Return the attributes under their documented JSON keys."""
        return {
            "ahead": self.ahead,
            "intervals": self.intervals,
            "set_aside": self.set_aside,
            "notes": self.notes,
            "dates": self.dates,
        }


def forecast_horizon(model: Model, series: Series, count: int) -> HorizonForecast:
    """Forecast `count` values after `series`, clipped at 0 if it is never negative."""
    notes, series = _describe_time_index(series), series.regular
    unclipped = predict_future_values(model, series, count)
    lower_bound = 0 if series.forward_filled.min() >= 0 else -np.inf
    ahead = np.maximum(unclipped, lower_bound)
    intervals = {
        level: np.maximum(bounds, lower_bound)
        for level, bounds in _compute_intervals(model, series, ahead).items()
    }
    notes += [*describe_outliers(model, series), *_describe_clipping(series, unclipped)]
    outlier_positions = (
        _find_outlier_indices(model, series.forward_filled, series.has_target) + 1
    ).tolist()
    return HorizonForecast(
        ahead, intervals, outlier_positions, notes, series.get_future_dates(count)
    )


def _describe_time_index(series: Series) -> list[str]:
    alignment = series.alignment
    return [*alignment.describe_changes(), *alignment.describe_limitations()] if alignment else []


def predict_future_values(model: Model, series: Series, count: int) -> Array:
    """Return the `count` values that follow `series`, without clipping."""
    window, series = model.layers[0], series.regular
    if not 0 <= count <= MAX_HORIZON:
        raise UserError(
            f"The forecast horizon (ahead) cannot be {count:,}.", f"Give 0 to {MAX_HORIZON:,}."
        )
    if len(series) < window:
        raise UserError(
            f"The series length, {len(series):,}, is less than the window of {window}.",
            f"Give at least {format_count(window, 'value')}.",
        )
    last_window = _replace_non_positive_outliers(model, series.forward_filled)[None, -window:]
    if count:
        model.compute_outputs(last_window)  # Validates the window.
    ahead: Array = forecast_recursively(model, last_window, count)[0]
    if not (is_finite := np.isfinite(ahead)).all():
        raise UserError(
            "The forecast grows past the largest number after "
            f"{format_count(int(is_finite.argmin()), 'value')}.",
            f"Give a horizon (ahead) of less than {count:,}.",
        )
    return ahead


def forecast_recursively(model: Model, windows: Array, steps: int) -> Array:
    """Forecast `steps` values after each row of `windows`, feeding predictions back as inputs.

    The result has shape (window_count, steps). An overflow gives inf or NaN.
    """
    window_size, encoding = windows.shape[1], model.encoding
    values = np.hstack([windows, np.empty((len(windows), steps))])
    lower_bound = np.finfo(float).tiny if encoding.log else -np.inf  # A long decay underflows to 0
    with np.errstate(all="ignore"):
        for step in range(steps):
            rows = values[:, step : step + window_size]
            predictions = encoding.decode_outputs(
                rows, model.network.forward(encoding.encode_inputs(rows))
            )
            values[:, window_size + step] = np.maximum(lower_bound, predictions[:, 0])
    return values[:, window_size:]


def get_windows_before(values: Array, origins: Array, window: int) -> Array:
    """Return the `window` values before each index in `origins`, one window per row."""
    rows: Array = values[origins[:, None] + np.arange(-window, 0)]
    return rows


def subsample_indices(indices: Array, max_count: int) -> Array:
    """Return at most `max_count` of `indices`, drawn at random with a fixed seed.

    A regular stride could alias with the seasonal period.
    """
    return (
        np.random.default_rng(0).permutation(indices)[:max_count]
        if len(indices) > max_count
        else indices
    )


def predict_one_step(model: Model, values: Array) -> Array:
    """Predict each of `values` after the first window from the values before it."""
    rows = Series(_replace_non_positive_outliers(model, values)).make_windows(model.layers[0])[0]
    return model.predict_raw(rows)[:, 0]


def _replace_non_positive_outliers(model: Model, values: Array) -> Array:
    """Replace outliers that are not positive, even at a window's end, if `model` takes logs."""
    return (
        np.where(values > 0, values, _replace_outliers(model, values))
        if model.encoding.log
        else values
    )


def ensure_log_domain(model: Model, values: Array, train_size: int) -> Array:
    """Make `values` positive if `model` takes logarithms.

    A non-positive holdout value becomes the smallest positive one of the first `train_size`.
    """
    if not model.encoding.log:
        return values
    values = _replace_non_positive_outliers(model, values)
    return np.where(
        values > 0, values, values[:train_size].min(where=values[:train_size] > 0, initial=1e308)
    )


def _find_outlier_indices(model: Model, values: Array, is_observed: Array) -> Array:
    """Return the indices of the observed `values` that `model` treats as outliers."""
    is_outlier, typical_step = (
        _replace_outliers(model, values) != values,
        model.encoding.typical_step,
    )
    if typical_step is not None and model.layers[0] > 2:
        # Each value of the last window later becomes the oldest input, with different neighbours.
        last_window = values[-model.layers[0] :]
        is_outlier[-len(last_window) : -2] |= outliers.detect_outliers(
            last_window[:-2], last_window[1:-1], last_window[2:], typical_step[0]
        )
    return np.flatnonzero(is_outlier & is_observed)


def describe_outliers(model: Model, series: Series) -> list[str]:
    """Return warnings about the outliers and level shifts that `model` detects in `series`."""
    series = series.regular

    def format_note(indices: Array, qualifier: str) -> list[str]:
        position_prefix = "value " if series.dates is None else ""
        descriptions = [
            f"{position_prefix}{position} ({format_number(series.values[index], 6)})"
            for index, position in zip(
                indices, series.get_position_labels(indices.tolist()), strict=True
            )
        ]
        noun_phrase = "an outlier" if len(indices) == 1 else format_count(len(indices), "outlier")
        return (
            [f"Set aside as {noun_phrase}{qualifier}: {format_list(descriptions, 10)}."]
            if descriptions
            else []
        )

    indices = _find_outlier_indices(model, series.forward_filled, series.has_target)
    validation_model = model.validation_model or model
    validation_indices = np.setdiff1d(
        _find_outlier_indices(validation_model, series.forward_filled, series.has_target), indices
    )
    is_isolated = (_replace_outliers(model, series.forward_filled) != series.forward_filled)[
        indices
    ]
    notes = format_note(indices[is_isolated], "") + format_note(
        validation_indices, ", for the scores only"
    )
    for index in series.get_position_labels(indices[~is_isolated].tolist()):
        notes.append(f"The series jumps after {index}. The oldest input skips that value.")
    return notes + _describe_final_jump(model, series.forward_filled)


def _describe_final_jump(model: Model, values: Array) -> list[str]:
    """Return a warning if the last of `values` is far from the two before it."""
    typical_step = model.encoding.typical_step
    if typical_step is None or len(values) < 3:
        return []
    if not outliers.detect_outliers(values[-1], values[-2], values[-3], typical_step[0]):
        return []
    return [
        f"The last value ({format_number(values[-1], 6)}) is far from those before it, "
        "and the forecast rests on it. If it is a mistake, change or delete it."
    ]


def _replace_outliers(model: Model, values: Array) -> Array:
    typical_step = model.encoding.typical_step
    return values if typical_step is None else outliers.replace_outliers(values, typical_step[0])


def _describe_clipping(series: Series, ahead: Array) -> list[str]:
    is_negative = ahead < -1e-9 * series.forward_filled.max()  # Ignores rounding error
    if series.forward_filled.min() < 0 or not is_negative.any():
        return []
    position_prefix = "value " if series.dates is None else ""
    first_label = series.get_position_labels([len(series) + int(is_negative.argmax())])[0]
    return [
        f"The forecast stops at 0 at {position_prefix}{first_label}, "
        "as the series was never below zero."
    ]


def _compute_intervals(model: Model, series: Series, ahead: Array) -> dict[int, Array]:
    """Return intervals around `ahead`, or {} if `series` has no value to backtest on."""
    window = model.layers[0]
    if not series.has_target[window:].any():
        return {}
    with np.errstate(all="ignore"):
        standard_errors = (
            _estimate_standard_errors(model, series, len(ahead)) if len(ahead) else ahead
        )
        offsets_by_level = {
            level: np.outer(standard_errors, [-z_score, z_score])
            for level, z_score in INTERVAL_Z_SCORES.items()
        }
        return {
            level: ahead[:, None] * np.exp(offsets)
            if model.encoding.log
            else ahead[:, None] + offsets
            for level, offsets in offsets_by_level.items()
        }


def _estimate_standard_errors(model: Model, series: Series, count: int) -> Array:
    """Estimate the RMSE at each of `count` steps ahead, in log units if `model` takes logs."""
    window_size = model.layers[0]
    origins = np.flatnonzero(series.has_target[window_size:]) + window_size
    values = _replace_outliers(model, series.forward_filled)
    values = ensure_log_domain(model, values, len(values))

    def backtest_model(forecaster: Model, origins: Array, step_count: int) -> Array:
        """Return residuals of shape (origin_count, step_count), with NaN where no value exists."""
        origins = subsample_indices(origins[-_MAX_BACKTEST_LENGTH:], _MAX_BACKTEST_ORIGINS)
        model_values = ensure_log_domain(forecaster, values, len(values))
        windows = get_windows_before(model_values, origins, window_size)
        forecasts = forecast_recursively(forecaster, windows, step_count)
        observed = np.r_[np.where(series.has_target, values, np.nan), np.full(step_count, np.nan)]
        actual = observed[origins[:, None] + np.arange(step_count)]
        residuals: Array = np.log(actual / forecasts) if model.encoding.log else actual - forecasts
        return np.where(np.isfinite(residuals), residuals, np.nan)

    residuals = backtest_model(model, origins, min(count, _MAX_BACKTEST_HORIZON))
    one_step_rmse = _compute_rmse(residuals[:, 0])
    variance_growth = (
        _estimate_variance_growth(residuals, count) if one_step_rmse else np.ones(count)
    )

    holdout_origins = origins[origins >= len(series) - int(model.config.holdout or 0)]
    if model.validation_model and len(holdout_origins):
        holdout_rmse = _compute_rmse(backtest_model(model.validation_model, holdout_origins, 1))
        one_step_rmse = np.hypot(
            one_step_rmse * (1 - _HOLDOUT_VARIANCE_WEIGHT) ** 0.5,
            holdout_rmse * _HOLDOUT_VARIANCE_WEIGHT**0.5,
        )

    # In-sample residuals are optimistic, because the trend was fitted to these values. Add
    # parameter uncertainty, to the extent that errors accumulate over the steps.
    steps = np.arange(1, count + 1)
    effective_steps = np.minimum(steps, variance_growth**2 + np.log(steps))
    inflation = 1 + _PARAMETER_UNCERTAINTY_RATE * effective_steps / len(origins)
    standard_errors: Array = one_step_rmse * np.sqrt(variance_growth * inflation)
    if model.encoding.log:
        # A backtest forecast near 0 has a huge log residual, which would inflate the upper bound.
        standard_errors = np.minimum(standard_errors, max(1, one_step_rmse, np.log(values).std()))
    return standard_errors


def _estimate_variance_growth(residuals: Array, count: int) -> Array:
    """Return the error variance at each of `count` steps, relative to the first step.

    `residuals` has shape (origin_count, step_count). Steps with too few residuals are extrapolated.
    """
    residual_counts = (~np.isnan(residuals)).sum(axis=0)
    is_reliable = residual_counts >= min(3, residual_counts[0])
    step_count = len(is_reliable) if is_reliable.all() else int(is_reliable.argmin())
    one_step_rmse = _compute_rmse(residuals[:, 0])
    ratios = [_compute_rmse(column) / one_step_rmse for column in residuals.T[:step_count]]
    return _extrapolate_variance_growth(np.maximum.accumulate(ratios) ** 2, count)


def _compute_rmse(residuals: Array) -> float:
    residuals = np.abs(residuals[~np.isnan(residuals)])
    return float(np.hypot.reduce(residuals / len(residuals) ** 0.5)) if len(residuals) else 0.0


def _extrapolate_variance_growth(variance_growth: Array, count: int) -> Array:
    """Extend `variance_growth` to `count` steps by a power law, at most linear (a random walk)."""
    backtest_horizon = len(variance_growth)
    power = (
        min(1, np.log(variance_growth[-1]) / np.log(backtest_horizon))
        if backtest_horizon > 1
        else 1
    )
    extended: Array = np.r_[
        variance_growth,
        variance_growth[-1]
        * (np.arange(backtest_horizon + 1, count + 1) / backtest_horizon) ** power,
    ]
    return extended
