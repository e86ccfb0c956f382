"""Encoding of an autoregression's residuals, and a test for nonlinearity that remains in them."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from tui_nn.data import Series
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.model.encoding import Encoding
from tui_nn.training.scaling import get_negligible_scale, standardize_columns
from tui_nn.training.series.autoregression import Autoregression

RECENT_LAG_COUNT = 4  # The number of latest window values that are tested for nonlinearity
# Above either limit, an epoch is a random sample of the windows, which bounds its time.
_MAX_EPOCH_WINDOWS = 20_000
_MAX_EPOCH_ELEMENTS = 2_000_000
_MAX_NONLINEARITY_ROWS = 5000
_NONLINEARITY_THRESHOLD = 25  # Twice the log likelihood ratio; lower values admit more noise


@dataclass(frozen=True)
class ResidualAnalysis:
    """How to encode the windows for one autoregression, and what a network could gain."""

    encoding: Encoding
    window: int
    nonlinearity: float  # The fraction of the residual variance that a network could learn
    expected_mae: float  # After learning that fraction, in the series' units


def analyze_residuals(data: Series, autoregression: Autoregression) -> ResidualAnalysis:
    """Return the analysis for the input encoding that reveals the most nonlinearity."""
    window = len(autoregression.coefficients)
    rows, targets = data.make_windows(window)
    latest_indices = get_observed_indices(targets)[-get_max_epoch_size(window) :]
    rows, targets = rows[latest_indices], targets[latest_indices]
    linear_encoding = autoregression.encoding
    residuals = linear_encoding.encode_targets(rows, targets)
    resolution = get_negligible_scale(np.abs(linear_encoding.encode_inputs(targets)).max(axis=0))
    residual_rms = np.hypot.reduce(np.abs(residuals) / len(residuals) ** 0.5)
    output_scale = np.maximum(residual_rms, resolution)
    is_exact_fit = (output_scale < 1e3 * resolution).all()
    # On the log scale, a residual is a fraction of the target.
    unit_factors = targets if autoregression.is_log_scale else 1
    mae = float(np.abs(residuals / len(residuals) * unit_factors).sum())

    lags = np.arange(window, 0, -1)
    analyses = []
    for anchor in _list_anchors(data, lags, autoregression.is_log_scale):
        anchored_encoding = replace(linear_encoding, anchor=anchor)
        inputs, shift, scale = standardize_columns(anchored_encoding.encode_inputs(rows))
        # Older values are attenuated, so that a wide window does not overfit noise.
        scale = np.maximum(scale, 1e4 * resolution) * np.maximum(1, lags / RECENT_LAG_COUNT)
        encoding = replace(
            anchored_encoding, input_shift=shift, input_scale=scale, output_scale=output_scale
        )
        nonlinearity = 0.0
        if not is_exact_fit:
            nonlinearity = _estimate_nonlinearity(inputs, (residuals / output_scale)[:, 0])
        expected_mae = mae * (1 - nonlinearity) ** 0.5
        analyses.append(ResidualAnalysis(encoding, window, nonlinearity, expected_mae))
    return max(analyses, key=lambda analysis: analysis.nonlinearity)


def _list_anchors(data: Series, lags: Array, is_log_scale: bool) -> list[Array | None]:
    """Return the values of `Encoding.anchor` to try."""
    mean_change = float(np.abs(np.diff(data.forward_filled)).mean())
    if exceeds_float32(float(np.abs(data.forward_filled).max()), mean_change, is_log_scale):
        return [None]  # Then `input_shift` records the level, which float32 exports check.
    # Subtracting the mean of the latest values makes a window independent of a trend's level.
    return [(lags <= RECENT_LAG_COUNT) / min(len(lags), RECENT_LAG_COUNT), None]


def exceeds_float32(level: float, change: float, is_log: bool) -> bool:
    """Return whether float32 rounds values near `level` by over 1% of a typical `change`."""
    magnitude = level * max(1, abs(np.log(level))) if is_log else level
    return bool(0 < 0.01 * change < float(np.finfo(np.float32).eps) * magnitude)


def _estimate_nonlinearity(inputs: Array, residuals: Array) -> float:
    """Return the fraction of the variance of `residuals` that a cubic in the recent lags explains.

    The fraction is measured by leave-one-out, and is 0 unless it is statistically significant.
    """
    recent_inputs = np.tanh(inputs[-_MAX_NONLINEARITY_ROWS:, : -RECENT_LAG_COUNT - 1 : -1] / 2)
    residuals = residuals[-_MAX_NONLINEARITY_ROWS:]
    unexplained_fraction = 1.0
    for lag_count in range(1, recent_inputs.shape[1] + 1):
        monomials = [
            list(factors)
            for degree in range(4)
            for factors in combinations_with_replacement(range(lag_count), degree)
        ]
        if len(residuals) < 3 * len(monomials) or not residuals.any():
            break
        features = [recent_inputs[:, factors].prod(axis=1) for factors in monomials]
        basis = np.linalg.qr(np.column_stack(features))[0]
        leverages = (basis**2).sum(axis=1)
        loo_errors = (residuals - basis @ (basis.T @ residuals)) / np.maximum(1 - leverages, 1e-9)
        error_ratio = float(loo_errors @ loo_errors / (residuals @ residuals))
        unexplained_fraction = min(unexplained_fraction, error_ratio)
    is_significant = unexplained_fraction < np.exp(-_NONLINEARITY_THRESHOLD / len(residuals))
    return 1 - unexplained_fraction if is_significant else 0.0


def get_observed_indices(targets: Array) -> Array:
    """Return the indices of the windows whose target is not missing."""
    indices = np.flatnonzero(~np.isnan(targets))
    if not len(indices):
        raise UserError(
            f"Only missing values ({len(targets):,}) follow the first window.",
            "Fill in at least one, or lower holdout.",
        )
    return indices


def get_max_epoch_size(window: int) -> int:
    """Return the maximum number of windows of size `window` in one epoch."""
    return min(_MAX_EPOCH_WINDOWS, _MAX_EPOCH_ELEMENTS // window)
