"""Detection and replacement of isolated outliers in a series, such as typing mistakes."""

import numpy as np

from tui_nn.data.arrays import Array

# Minimum distance from both neighbours, as a multiple of the typical step and of their difference
OUTLIER_FACTOR = 8


def get_neighbour_indices(length: int) -> tuple[Array, Array]:
    """Return the indices of the two neighbours of each of `length` values.

    The first value uses the next two. The last may be a real level change, so it is its own
    neighbour and is never an outlier.
    """
    indices = np.arange(length)
    left_indices, right_indices = indices.copy(), indices.copy()
    if length > 2:
        left_indices[:-1], right_indices[:-1] = np.r_[1, indices[:-2]], np.r_[2, indices[2:]]
    return left_indices, right_indices


def detect_outliers(values: Array, left: Array, right: Array, typical_step: float) -> Array:
    """Return a mask of the `values` that are far from both `left` and `right`."""
    distance = np.minimum(np.abs(values - left), np.abs(values - right))
    is_outlier: Array = distance / OUTLIER_FACTOR > np.maximum(typical_step, np.abs(left - right))
    return is_outlier


def replace_outliers(values: Array, typical_step: float) -> Array:
    """Return `values` with each isolated outlier replaced by the mean of its neighbours.

    `values` has shape (length,) or (window_count, length). `typical_step` is the largest absolute
    first difference that counts as normal.
    """
    if not values.size or np.ptp(values) / OUTLIER_FACTOR <= typical_step:
        return values
    left_indices, right_indices = get_neighbour_indices(values.shape[-1])
    left, right = values[..., left_indices], values[..., right_indices]
    is_outlier = detect_outliers(values, left, right, typical_step)
    # Halve before adding, so that the sum cannot overflow.
    return np.where(is_outlier, left / 2 + right / 2, values)
