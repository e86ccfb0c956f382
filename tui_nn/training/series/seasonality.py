"""Estimation of the seasonal period of a series, and of its typical step between values."""

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.model import outliers
from tui_nn.training.scaling import standardize_columns

_MAX_PERIOD = 500
_MAX_HISTORY_LENGTH = (
    5000  # Only the latest values are searched for a period, which bounds the time.
)
_MIN_LENGTH_FOR_OUTLIERS = 20
_VALUES_PER_OUTLIER = 200  # More frequent spikes are treated as part of the series.
_MIN_PERIOD_SCORE = 3  # A log likelihood ratio; lower values report more periods by chance


def estimate_typical_step(values: Array) -> float | None:
    """Return the step size that outliers are measured against, or None if `values` is too short."""
    if len(values) < _MIN_LENGTH_FOR_OUTLIERS:
        return None
    max_outlier_count = max(1, len(values) // _VALUES_PER_OUTLIER)
    # Each outlier causes two large steps.
    typical_step = float(np.sort(np.abs(np.diff(values)))[-1 - 2 * max_outlier_count])
    heights = values - outliers.replace_outliers(values, typical_step)
    indices = np.flatnonzero(heights)
    heights = heights[indices]
    while len(indices):
        max_height = heights[np.abs(heights).argmax()]
        is_similar = heights / max_height > 1 / 3
        if _are_peaks_periodic(indices[is_similar], len(values)):
            # Periodic peaks are not outliers. The factor 2 allows for a higher next peak.
            return max(typical_step, 2 * abs(float(max_height)) / outliers.OUTLIER_FACTOR)
        indices, heights = indices[~is_similar], heights[~is_similar]
    return typical_step


def _are_peaks_periodic(indices: Array, length: int) -> bool:
    """Return whether peaks at `indices` are about evenly spaced in a series of `length` values.

    Two peaks count only if the series has no room for a third.
    """
    if len(indices) < 2:
        return False
    intervals = np.diff(indices)
    median_interval = np.median(intervals)
    if len(indices) == 2:
        return bool(
            max(indices[0], length - 1 - indices[1]) <= 1.1 * median_interval <= 1.1 * _MAX_PERIOD
        )
    return bool((np.abs(intervals - median_interval) <= 0.1 * median_interval).mean() > 0.5)


def _remove_outliers(values: Array) -> Array:
    typical_step = estimate_typical_step(values)
    return values if typical_step is None else outliers.replace_outliers(values, typical_step)


def find_period(values: Array) -> int | None:
    """Return the seasonal period of `values`, or None if no period is significant."""
    if len(values) < 6:
        return None
    residuals = _prewhiten_series(
        standardize_columns(_remove_outliers(values[-_MAX_HISTORY_LENGTH:]))[0]
    )
    max_period = min(_MAX_PERIOD, (len(residuals) - 1) // 2)
    if residuals.std() < 1e-9 or max_period < 2:
        return None
    residuals /= np.linalg.norm(residuals)
    return _find_period_by_phase_means(residuals, max_period) or _find_period_by_periodogram(
        residuals, max_period
    )


def _prewhiten_series(values: Array) -> Array:
    """Return `values` without the trend and lag-1 autocorrelation, which resemble long seasons."""
    time = np.linspace(-1, 1, len(values))
    values = values - time * (time @ values) / (time @ time)
    autocorrelation = np.clip(
        values[1:] @ values[:-1] / max(values[:-1] @ values[:-1], 1e-30), 0, 1
    )
    residuals: Array = values[1:] - autocorrelation * values[:-1]
    residuals -= np.polyval(np.polyfit(time[1:], residuals, 1), time[1:])
    return residuals


def _find_period_by_phase_means(residuals: Array, max_period: int) -> int | None:
    """Return the period whose per-phase means best explain `residuals`, if it is significant."""
    length = len(residuals)
    padded = np.concatenate([residuals, np.zeros(max_period)])
    periods, explained_fractions = np.arange(2, max_period + 1), []
    for period in periods.tolist():
        cycle_count, remainder = divmod(length, period)
        squared_sums = padded[: (cycle_count + 1) * period].reshape(-1, period).sum(axis=0) ** 2
        explained_fractions.append(
            squared_sums[:remainder].sum() / (cycle_count + 1)
            + squared_sums[remainder:].sum() / cycle_count
        )
    scores = _compute_log_likelihood_ratio(
        np.array(explained_fractions), periods - 1, length
    ) - np.log(periods)
    return int(periods[scores.argmax()]) if scores.max() > _MIN_PERIOD_SCORE else None


def _find_period_by_periodogram(residuals: Array, max_period: int) -> int | None:
    """Return the period of the periodogram peak, if it is significant.

    This detects long, smooth seasons that are too weak for per-phase means.
    """
    length = len(residuals)
    fft_size = 1 << (32 * length).bit_length()
    explained_fractions = 2 / length * np.abs(np.fft.rfft(residuals, fft_size)) ** 2
    peak_index = max(1, int(explained_fractions.argmax()))
    period = round(fft_size / peak_index)
    is_significant = (
        _compute_log_likelihood_ratio(explained_fractions[peak_index], 2, length)
        > np.log(length) + 2
    )
    return period if is_significant and period <= min(max_period, length / 3) else None


def _compute_log_likelihood_ratio(
    explained_fraction: Array, term_count: Array | int, length: int
) -> Array:
    """Return about −log P(`term_count` terms explain `explained_fraction` of white noise)."""
    null_fraction = term_count / (length - 1)
    explained_fraction = np.clip(explained_fraction, null_fraction, 1 - 1e-12)
    divergence = null_fraction * np.log(null_fraction / explained_fraction) + (
        1 - null_fraction
    ) * np.log((1 - null_fraction) / (1 - explained_fraction))
    ratio: Array = divergence * (length - 1) / 2
    return ratio
