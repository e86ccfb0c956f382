"""Estimation of a table's noise level before training.

Noise is measured as a normalized MSE: the leave-one-out mean squared error divided by the targets'
variance. 0 is a perfect prediction, and 1 is no better than a constant one.
"""

import math
from typing import NamedTuple

import numpy as np

from tui_nn.data.arrays import Array, is_binary_array
from tui_nn.training.scaling import standardize_columns

MIN_NOISY_ROWS = 20  # A smaller table is treated as noise-free, and is fitted exactly.
_MAX_TRUTH_TABLE_ROWS = 64  # Up to this size, a table of binary inputs is noise-free too.
_MAX_NONLINEAR_INPUTS = 4  # Nonlinear boundaries are detected only up to this dimension.
# More rows give a more precise estimate. Kernel regression takes cubic time in the probe rows.
_MAX_PROBE_ROWS = 200
_MAX_SEARCH_ROWS = 5000
_NEIGHBOUR_COUNT = 3
_KERNEL_BANDWIDTHS = (0.1, 1, 10, 100)
_RIDGE_PENALTIES = (1e-4, 1e-2, 1)


class ClassNoise(NamedTuple):
    """The noise estimate for a classification table."""

    normalized_mse: float
    # Neighbours predict the class, but no smooth boundary does: spirals or a checkerboard
    has_nonlinear_boundary: bool


def is_noise_free(rows: Array, category_counts: tuple[int, ...], raw_targets: Array) -> bool:
    """Return whether `rows` enumerate the cases of a rule, as a truth table does.

    Leave-one-out cannot detect this: for parity, it reports pure noise. `rows` is one-hot encoded,
    and `category_counts` has the number of categories of each original column.
    """
    if len(rows) < MIN_NOISY_ROWS:
        return True
    case_count = _count_distinct_rows(rows)
    if (
        _count_distinct_rows(np.column_stack([rows, raw_targets])) > case_count
    ):  # Equal inputs have different targets.
        return False
    column_category_counts = category_counts or (0,) * rows.shape[1]
    last_column_indices = np.cumsum(np.maximum(column_category_counts, 1)) - 1
    possible_case_count = math.prod(
        category_count or len(np.unique(rows[:, column]))
        for category_count, column in zip(column_category_counts, last_column_indices, strict=True)
    )
    # A single continuous column also covers all of its values, but repeats few of them.
    is_grid = 2 * case_count >= possible_case_count and all(
        2 * len(np.unique(column)) <= case_count for column in rows.T
    )
    is_lookup = _count_distinct_rows(raw_targets) == case_count or (
        is_binary_array(rows) and rows.sum(axis=1).max() == 1
    )
    is_truth_table = (
        len(rows) <= _MAX_TRUTH_TABLE_ROWS
        and 8 * case_count >= possible_case_count
        and is_binary_array(rows)
        and not category_counts
    )
    return bool(is_grid or is_lookup or is_truth_table)


def estimate_regression_noise(rows: Array, raw_targets: Array) -> float:
    """Return an upper bound for the noise in numeric targets: the lowest normalized MSE."""
    indices = _subsample_indices(len(rows), _MAX_PROBE_ROWS)
    inputs, targets = (
        standardize_columns(rows[indices])[0],
        standardize_columns(raw_targets[indices])[0],
    )
    return min(_compute_kernel_errors(inputs, targets).values())


def estimate_class_noise(encoded_inputs: Array, raw_targets: Array) -> ClassNoise:
    """Return the noise estimate for `encoded_inputs` and binary `raw_targets`."""
    indices = _subsample_indices(len(encoded_inputs), _MAX_SEARCH_ROWS)
    inputs, targets = (
        encoded_inputs[indices].astype(float),
        raw_targets[indices] - raw_targets.mean(axis=0),
    )
    targets /= targets.std() or 1
    kernel_errors, neighbour_error = (
        _compute_kernel_errors(inputs, targets),
        _compute_neighbour_error(inputs, targets),
    )
    local_error, smooth_error = (
        min(kernel_errors[0.1], neighbour_error),
        min(kernel_errors[10], kernel_errors[100]),
    )
    has_nonlinear_boundary = (
        encoded_inputs.shape[1] <= _MAX_NONLINEAR_INPUTS
        and local_error < 0.6 * smooth_error
        and smooth_error > 0.5
    )
    return ClassNoise(min(neighbour_error, *kernel_errors.values()), has_nonlinear_boundary)


def _compute_kernel_errors(inputs: Array, targets: Array) -> dict[float, float]:
    """Return, by bandwidth, the lowest leave-one-out MSE of kernel ridge regression."""
    inputs, targets = inputs[:_MAX_PROBE_ROWS], targets[:_MAX_PROBE_ROWS]
    distances = _compute_squared_distances(inputs, inputs) / inputs.shape[1]
    errors = {}
    for bandwidth in _KERNEL_BANDWIDTHS:
        eigenvalues, eigenvectors = np.linalg.eigh(np.exp(-distances / bandwidth))
        errors[bandwidth] = 1.0
        for ridge in _RIDGE_PENALTIES:
            scaled_eigenvectors = eigenvectors / (eigenvalues + ridge)
            loo_residuals = (
                scaled_eigenvectors
                @ (eigenvectors.T @ targets)
                / (scaled_eigenvectors * eigenvectors).sum(axis=1)[:, None]
            )
            errors[bandwidth] = min(errors[bandwidth], float(np.mean(loo_residuals**2)))
    return errors


def _compute_neighbour_error(inputs: Array, targets: Array) -> float:
    """Return the leave-one-out MSE of k-nearest neighbours, which can search more rows."""
    distances = _compute_squared_distances(inputs[:_MAX_PROBE_ROWS], inputs)
    np.fill_diagonal(distances, np.inf)
    neighbour_indices = distances.argpartition(_NEIGHBOUR_COUNT, axis=1)[:, :_NEIGHBOUR_COUNT]
    return float(
        np.mean((targets[neighbour_indices].mean(axis=1) - targets[:_MAX_PROBE_ROWS]) ** 2)
    )


def _subsample_indices(row_count: int, max_count: int) -> Array:
    """Return up to `max_count` random row indices, from a fixed seed."""
    return np.random.default_rng(0).permutation(row_count)[:max_count]


def _compute_squared_distances(queries: Array, references: Array) -> Array:
    distances: Array = (queries**2).sum(axis=1)[:, None] + (references**2).sum(axis=1)
    distances -= 2 * queries @ references.T
    return distances


def _count_distinct_rows(rows: Array) -> int:
    # Adding 0 converts −0 to 0, so that both have the same bytes.
    return len({row.tobytes() for row in rows + 0.0})
