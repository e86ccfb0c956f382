"""The linear autoregression whose residuals a series network learns.

A candidate model subtracts an exponentially weighted mean of earlier seasons, then one of earlier
values, and regresses the remainder on its own lags by least squares. Either mean may be omitted.
With a decay of 0, a mean reduces to differencing, so the family covers autoregression, exponential
smoothing and much of seasonal ARIMA. Every candidate reduces to one coefficient per window value,
and so does their average, which is weighted by AICc.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.data.series import forward_fill
from tui_nn.model.encoding import Encoding
from tui_nn.training.scaling import standardize_columns

# The ratio of consecutive weights in an exponentially weighted mean. None omits the mean.
_LEVEL_DECAYS = (None, 0.0, 0.2, 0.4, 0.6, 0.75, 0.9)
_SEASON_DECAYS = (None, 0.0, 0.3, 0.5, 0.7, 0.85, 1.0)
_MIN_RELATIVE_WEIGHT = 0.03  # Smaller weights of such a mean are dropped, to shorten the window.
_MAX_HISTORY_LENGTH = 5000  # Only the latest values are fitted, which bounds the time.
_MAX_WINDOW_SIZE = 1000
_MIN_WINDOW_SIZE = 4  # Gives the network some inputs even if the autoregression needs fewer
_MAX_SEASON_COUNT = 8
_MAX_ORDER = 40
_MAX_ORDER_WITH_LEVEL = 4
_MAX_AVERAGED_CANDIDATES = 40
_MIN_AKAIKE_WEIGHT = 0.01  # Relative to the best candidate's
_ROUNDING_MSE = 1e-20  # On the standardized series, a smaller MSE is rounding error.
_MAX_STABLE_ROOT = 1.0001
_LOG_PENALTY = 3  # Added to the AICc of a log-scale fit, which cannot accept a later zero


@dataclass(frozen=True, eq=False)
class Autoregression:
    """A linear predictor of the next value from a window."""

    is_log_scale: bool
    coefficients: Array  # (window,), oldest value first
    intercept: float

    @property
    def encoding(self) -> Encoding:
        """The encoding that adds this prediction to a network's output."""
        return Encoding(
            log=self.is_log_scale,
            output_shift=np.array([self.intercept]),
            linear=self.coefficients[:, None],
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _Candidate:
    aicc: float
    window: int
    difference_filter: Array  # Weights, newest value first, that subtract the means
    r_factor: Array  # From the QR decomposition of [intercept if any, lags, filtered series]
    has_intercept: bool
    order: int  # The number of lags used
    penalty: float  # The complexity term of `aicc`


# A candidate with its final AICc, and its coefficients: the intercept, then newest value first
type _Solution = tuple[_Candidate, Array]


def fit_autoregression(values: Array, period: int | None, window: int | None) -> Autoregression:
    """Fit `values` on the linear or the log scale, whichever has the lower AICc.

    `values` has NaN for missing values. If `window` is None, the window size is selected too.
    """
    is_observed = ~np.isnan(values[-_MAX_HISTORY_LENGTH:])
    values = forward_fill(values)[-_MAX_HISTORY_LENGTH:]
    can_use_log = values.min() > 0 and values.max() > 1.01 * values.min()
    scored_fits = [
        _fit_on_scale(values, is_observed, is_log_scale, period, window)
        for is_log_scale in ([False, True] if can_use_log else [False])
    ]
    return min(scored_fits, key=lambda scored_fit: scored_fit[0])[1]


def _fit_on_scale(
    values: Array, is_observed: Array, is_log_scale: bool, period: int | None, window: int | None
) -> tuple[float, Autoregression]:
    """Return an AICc that is comparable between scales, and the averaged autoregression."""
    series, mean, std = standardize_columns(np.log(values) if is_log_scale else values)
    length = len(series)
    max_window = window or min(_MAX_WINDOW_SIZE, max(1, round(length * 0.6)))
    if period and period > min(max_window, length - 4):
        period = None
    first_index = _get_first_target_index(length, max_window, period)
    target_mask = is_observed[first_index:]
    if not target_mask.any():
        target_mask = np.ones(length - first_index, bool)
    row_count = int(target_mask.sum())

    candidates = list(_generate_candidates(series, period, max_window, target_mask))
    solutions = list(islice(_solve_best_first(candidates, row_count), _MAX_AVERAGED_CANDIDATES))
    best_candidate = solutions[0][0]
    rounding_deviance = _compute_deviance(2 * _ROUNDING_MSE * row_count, row_count)
    if best_candidate.aicc - best_candidate.penalty < rounding_deviance:
        solutions = solutions[:1]  # An exact fit is not averaged.
    average = _average_solutions(solutions, length, window)

    coefficients = average[1:][::-1]
    intercept = average[0] * std + mean * (1 - coefficients.sum())
    log_jacobian = row_count * math.log(std)
    if is_log_scale:
        log_jacobian += np.log(values[first_index:][target_mask]).sum()
    aicc = best_candidate.aicc + 2 * log_jacobian + _LOG_PENALTY * is_log_scale
    return aicc, Autoregression(is_log_scale, coefficients.copy(), float(intercept))


def _get_first_target_index(length: int, max_window: int, period: int | None) -> int:
    """Return the index from which all candidates are scored, so that their AICcs are comparable."""
    first_index = min(max_window, max(1, min(length // 5, round(10 * math.log10(length)))))
    if period:
        return max(first_index, period + 1 + min(2, (length - period) // 8))
    return first_index


def _average_solutions(solutions: list[_Solution], length: int, window: int | None) -> Array:
    """Return the Akaike-weighted mean coefficients (1 + window,) of `solutions`, best first."""
    aiccs = np.array([candidate.aicc for candidate, _ in solutions])
    windows = [candidate.window for candidate, _ in solutions]
    # No candidate is the true model, so a long series gets flatter weights than Akaike's.
    akaike_weights = np.exp((aiccs[0] - aiccs) / max(2, math.log(length)))
    if not window:
        window = int(np.quantile(windows, 0.75, weights=akaike_weights, method="inverted_cdf"))
        window = max(window, windows[0], min(_MIN_WINDOW_SIZE, length // 3))
    akaike_weights *= (akaike_weights > _MIN_AKAIKE_WEIGHT) & (np.array(windows) <= window)
    akaike_weights /= akaike_weights.sum()
    average = np.zeros(1 + window)
    for (_, coefficients), weight in zip(solutions, akaike_weights, strict=True):
        if weight:
            average[: len(coefficients)] += weight * coefficients
    return average


def _generate_candidates(
    series: Array, period: int | None, max_window: int, target_mask: Array
) -> Iterator[_Candidate]:
    """Yield every candidate that fits in `max_window`, with a lower bound for its AICc.

    `target_mask` covers the end of `series`, and is False where a value is missing.
    """
    season_lag, row_count = period or 1, int(target_mask.sum())
    for season_decay, level_decay in product(_SEASON_DECAYS if period else [None], _LEVEL_DECAYS):
        level_reserve = 0 if level_decay is None else _MIN_WINDOW_SIZE
        max_seasons = min(_MAX_SEASON_COUNT, (max_window - level_reserve) // season_lag)
        season_weights = _make_exponential_weights(season_decay, max_seasons)
        season_span = len(season_weights) * season_lag
        level_weights = _make_exponential_weights(level_decay, max_window - season_span - 2)
        if (season_decay and len(season_weights) < 2) or (level_decay and len(level_weights) < 2):
            continue  # A single weight would duplicate the candidate with a decay of 0.

        deseasonalized, season_filter = _subtract_lagged_mean(series, season_weights, season_lag)
        filtered_series, level_filter = _subtract_lagged_mean(deseasonalized, level_weights, 1)
        difference_filter = np.convolve(season_filter, level_filter)
        filter_span = len(difference_filter) - 1
        max_order = min(
            max_window - filter_span,
            len(filtered_series) - len(target_mask),
            _MAX_ORDER_WITH_LEVEL if level_decay else _MAX_ORDER,
        )
        if max_order < 0:
            continue

        r_factors = _factorize_lag_matrix(filtered_series, max_order, target_mask)
        # From row k down, the last column of R holds the residual of the first k terms.
        residual_sums = [np.cumsum(r[::-1, -1] ** 2)[::-1].tolist() for r in r_factors]
        # A decay counts as a parameter, except for the last value alone and the seasonal mean.
        decay_count = (season_decay not in (None, 1)) + (
            level_decay is not None and bool(level_decay or season_span)
        )
        # Includes the reserve, so that a later fit with this window finds the same means.
        min_window = max(1, season_span + level_reserve * bool(season_decay))
        for has_intercept, order in product((False, True), range(max_order + 1)):
            term_count = has_intercept + order
            if 2 * term_count <= row_count and (has_intercept or filter_span):
                penalty = _compute_penalty(term_count + decay_count, row_count)
                deviance = _compute_deviance(residual_sums[has_intercept][term_count], row_count)
                yield _Candidate(
                    aicc=deviance + penalty,
                    window=max(min_window, filter_span + max(order, 2 * bool(level_decay))),
                    difference_filter=difference_filter,
                    r_factor=r_factors[has_intercept],
                    has_intercept=has_intercept,
                    order=order,
                    penalty=penalty,
                )


def _factorize_lag_matrix(series: Array, max_order: int, target_mask: Array) -> list[Array]:
    """Return the R factors of [lags, target], without and with a leading intercept column."""
    windows = np.lib.stride_tricks.sliding_window_view(series, max_order + 1)
    windows = windows[-len(target_mask) :][target_mask]
    columns = np.column_stack([np.ones(len(windows)), windows[:, -2::-1], windows[:, -1]])
    return [np.asarray(np.linalg.qr(matrix, mode="r")) for matrix in (columns[:, 1:], columns)]


def _compute_deviance(residual_sum_of_squares: float, row_count: int) -> float:
    return row_count * math.log(max(residual_sum_of_squares / row_count, _ROUNDING_MSE))


def _compute_penalty(term_count: int, row_count: int) -> float:
    """Return the AICc penalty, increased for few rows, where a candidate could fit by chance."""
    return term_count * (2 + 30 / row_count) * row_count / max(1, row_count - term_count - 2)


def _solve_best_first(candidates: list[_Candidate], row_count: int) -> Iterator[_Solution]:
    """Yield the solutions of `candidates` in order of increasing AICc.

    Solving is slow and can only increase an AICc, so candidates are solved lazily.
    """
    heap = [(candidate.aicc, index) for index, candidate in enumerate(candidates)]
    heapq.heapify(heap)
    solutions: dict[int, _Solution] = {}
    while heap:
        _, index = heapq.heappop(heap)
        if index in solutions:
            yield solutions[index]
        else:
            solutions[index] = _solve_candidate(candidates[index], row_count)
            heapq.heappush(heap, (solutions[index][0].aicc, index))


def _make_exponential_weights(decay: float | None, max_count: int) -> Array:
    """Return up to `max_count` normalized weights, newest first; none if `decay` is None."""
    if decay is None:
        return np.zeros(0)
    if decay == 1:
        weight_count = max_count
    else:
        weight_count = math.ceil(math.log(_MIN_RELATIVE_WEIGHT, decay)) if decay else 1
    weights = decay ** np.arange(max(1, min(weight_count, max_count)))
    return weights / float(weights.sum())


def _subtract_lagged_mean(series: Array, weights: Array, lag: int) -> tuple[Array, Array]:
    """Return `series` minus its weighted mean at multiples of `lag`, and the equivalent filter.

    The first values use a truncated mean, so that only `lag` values are lost.
    """
    difference_filter = np.zeros(len(weights) * lag + 1)
    difference_filter[0] = 1
    if not len(weights):
        return series, difference_filter
    difference_filter[lag::lag] = -weights
    weighted_sums, weight_totals = np.zeros((2, len(series)))
    for multiple, weight in enumerate(weights.tolist(), 1):
        weighted_sums[multiple * lag :] += weight * series[: -multiple * lag]
        weight_totals[multiple * lag :] += weight
    return series[lag:] - weighted_sums[lag:] / weight_totals[lag:], difference_filter


def _solve_candidate(candidate: _Candidate, row_count: int) -> _Solution:
    """Solve the least squares problem of `candidate`, and damp the solution if it is unstable."""
    first_lag, targets = int(candidate.has_intercept), candidate.r_factor[:, -1]
    columns = candidate.r_factor[:, : first_lag + candidate.order]
    lag_coefficients = np.linalg.lstsq(columns, targets, rcond=1e-10)[0][first_lag:]
    max_root = np.abs(np.roots([1, *-lag_coefficients])).max(initial=1)
    if max_root > _MAX_STABLE_ROOT:  # Recursive forecasts would diverge.
        lag_coefficients = lag_coefficients / max_root ** np.arange(1, len(lag_coefficients) + 1)
    residuals = targets - columns[:, first_lag:] @ lag_coefficients
    intercept = residuals[0] / columns[0, 0] if candidate.has_intercept else 0.0
    deviance = _compute_deviance(float(residuals[first_lag:] @ residuals[first_lag:]), row_count)
    combined_filter = np.convolve(candidate.difference_filter, [1, *-lag_coefficients])
    coefficients = np.concatenate([[intercept], -combined_filter[1:]])
    return replace(candidate, aicc=deviance + candidate.penalty), coefficients
