"""Normalization of the position and size of drawings, by the moments of their ink."""

from enum import StrEnum

import numpy as np

from tui_nn.data.arrays import Array


class Normalization(StrEnum):
    """What is removed from a drawing before a network sees it."""

    NONE = "none"
    POSITION = "position"
    POSITION_AND_SIZE = "position-and-size"


MIN_NORMALIZED_SIDE = 10  # On a smaller grid, resampling loses more than it gains
# The standard deviation of the ink after scaling, as a fraction of the side. With a larger value,
# more of a drawing falls outside the grid.
TARGET_STD = 0.23
MIN_ASPECT_RATIO = 0.8  # Limits stretching, so that a narrow 1 does not become a block
BLUR_WIDTH = 0.1  # As a fraction of the side. It hides differences in stroke width, and detail.
MIN_INK = 1e-6  # Added to divisors, so that a blank grid stays blank

# Two classes differ only in size if their normalized shapes are this similar (cosine).
_MIN_SIMILARITY_FOR_SIZE = 0.92
_MIN_SIZE_RATIO = 1.45
_MIN_SINGLE_SAMPLE_SIZE_RATIO = 1.75  # One sample does not show how much its class varies.
# From this ratio, the smaller drawing has too few cells to show its shape, so less is required.
_LARGE_SIZE_RATIO = 2.5
_MIN_SIMILARITY_FOR_LARGE_RATIO = 0.65
# Two classes differ only in position if they are this similar and this far apart,
_MIN_SIMILARITY_FOR_POSITION = 0.8
_MIN_OFFSET, _MIN_SINGLE_SAMPLE_OFFSET = 0.15, 0.22  # as a fraction of the side,
_MIN_OFFSET_STDS, _MIN_SINGLE_SAMPLE_OFFSET_STDS = 2, 3  # and in standard deviations of their ink.
# Classes this similar would be merged by normalization, so any difference in position or in grey
# level of this size counts, and so does four times that in the logarithm of the size.
_MIN_IDENTICAL_SIMILARITY = 0.985
_MIN_IDENTICAL_DIFFERENCE = 0.03
_MIN_EFFECT_SIZE = 3  # Either difference must be this many standard deviations within the classes.
_MAX_COMPARED_PER_CLASS = 20
_MIN_CROPPED_SPAN = 0.75  # Of the side


def compute_moments(cells: Array) -> tuple[Array, Array]:
    """Return the centroid and the standard deviation of the ink in `cells` (n, height, width).

    Both have shape (2, n), rows first, as fractions of the side. The centroid is measured from the
    centre of the grid.
    """
    centroids, stds = [], []
    for profile in (cells.sum(axis=2), cells.sum(axis=1)):
        side = profile.shape[1]
        centres = get_cell_centres(side).astype(profile.dtype)
        weights = profile / (profile.sum(axis=1, keepdims=True) + MIN_INK)
        centroid = weights @ centres
        variance = (weights * (centres - centroid[:, None]) ** 2).sum(axis=1)
        centroids.append(centroid)
        stds.append(np.sqrt(variance + 1 / (12 * side**2)))  # Plus the variance within a cell
    return np.array(centroids), np.array(stds)


def get_cell_centres(side: int) -> Array:
    """Return the centres of `side` cells, from −0.5 to 0.5."""
    return (np.arange(side) + 0.5) / side - 0.5


def normalize_cells(cells: Array, normalization: str, blur_width: float = BLUR_WIDTH) -> Array:
    """Return `cells` (n, height, width) centred, scaled if requested, blurred, with a peak of 1.

    The exports repeat this arithmetic.
    """
    if normalization == Normalization.NONE:
        return cells
    centroids, stds = compute_moments(cells)
    scales = np.maximum(stds, MIN_ASPECT_RATIO * stds.max(axis=0)) / TARGET_STD
    if normalization == Normalization.POSITION:
        scales = np.ones_like(scales)
    kernels = []
    for centroid, scale, side in zip(centroids, scales, cells.shape[1:], strict=True):
        centres = get_cell_centres(side).astype(cells.dtype)
        width = np.maximum(1 / side, scale * max(blur_width, 1 / side))[:, None]
        sources = (centroid[:, None] + scale[:, None] * centres) / width
        kernel = sources[:, :, None] - (centres / width)[:, None, :]
        np.subtract(1, np.abs(kernel, out=kernel), out=kernel)
        kernels.append(np.maximum(kernel, 0, out=kernel))
    resampled: Array = kernels[0] @ cells @ kernels[1].mT
    resampled /= resampled.max(axis=(1, 2), keepdims=True, initial=0) + MIN_INK
    return resampled


def select_normalization(
    cells: Array, class_indices: Array, cropped_cells: Array | None = None
) -> Normalization:
    """Return the strongest normalization that keeps the classes of `cells` (n, h, w) apart.

    A negative class index means no label. `cropped_cells` are the same drawings cropped to their
    ink, which tells small shapes apart in more detail.
    """
    groups = [
        np.flatnonzero(class_indices == class_index)[:_MAX_COMPARED_PER_CLASS]
        for class_index in np.unique(class_indices[class_indices >= 0])
    ]
    if len(groups) < 2:
        return Normalization.POSITION_AND_SIZE
    similarities = _compute_similarities([cells[group] for group in groups])
    moments = [compute_moments(cells[group]) for group in groups]
    log_sizes = [np.log(stds.max(axis=0, keepdims=True)) for _, stds in moments]
    is_single_sample = np.array([[len(group) == 1] for group in groups])
    min_ratios = np.where(is_single_sample, _MIN_SINGLE_SAMPLE_SIZE_RATIO, _MIN_SIZE_RATIO)
    min_offsets = np.where(is_single_sample, _MIN_SINGLE_SAMPLE_OFFSET, _MIN_OFFSET)
    min_offset_stds = np.where(is_single_sample, _MIN_SINGLE_SAMPLE_OFFSET_STDS, _MIN_OFFSET_STDS)
    differs_in_size = _find_separated_pairs(log_sizes, np.log(min_ratios))
    min_size_similarities = np.where(
        _find_separated_pairs(log_sizes, np.log(np.full_like(min_ratios, _LARGE_SIZE_RATIO))),
        _MIN_SIMILARITY_FOR_LARGE_RATIO,
        _MIN_SIMILARITY_FOR_SIZE,
    )
    ink_stds = np.array([stds.mean(axis=1) for _, stds in moments])
    differs_in_position = _find_separated_pairs(
        [centroids for centroids, _ in moments],
        np.maximum(min_offsets, min_offset_stds * ink_stds),
    )
    is_identical = similarities >= _MIN_IDENTICAL_SIMILARITY
    cropped_similarities = None
    if cropped_cells is not None:
        cropped_similarities = _compute_similarities([cropped_cells[group] for group in groups])
        is_identical &= cropped_similarities >= _MIN_IDENTICAL_SIMILARITY
    peaks = [cells[group].max(axis=(1, 2))[None] for group in groups]
    small_differences = np.full((len(groups), 1), _MIN_IDENTICAL_DIFFERENCE)
    differs_in_size |= is_identical & _find_separated_pairs(log_sizes, 4 * small_differences)
    for features in ([centroids for centroids, _ in moments], peaks):
        differs_in_position |= is_identical & _find_separated_pairs(features, small_differences)
    if (differs_in_position & ~differs_in_size)[similarities >= _MIN_SIMILARITY_FOR_POSITION].any():
        return Normalization.NONE
    has_same_shape = similarities >= min_size_similarities
    if cropped_similarities is not None:  # Both must agree, since training sees only `cells`.
        has_same_shape &= cropped_similarities >= _MIN_SIMILARITY_FOR_SIZE
    if differs_in_size[has_same_shape].any():
        return Normalization.POSITION
    return Normalization.POSITION_AND_SIZE


def should_crop_images(
    cells: Array, class_indices: Array, normalization: str | None = None
) -> bool:
    """Return whether to crop the images that are compared with the samples `cells` (n, h, w).

    Cropping suits a model that ignores position and size, or whose samples fill the grid.
    `normalization` is the model's; None stands for the default one.
    """
    if normalization == Normalization.POSITION_AND_SIZE:
        return True
    if select_normalization(cells, class_indices) != Normalization.POSITION_AND_SIZE:
        return False
    is_normalized = normalization is None and min(cells.shape[1:]) >= MIN_NORMALIZED_SIDE
    return is_normalized or not len(cells) or are_cropped(cells)


def are_cropped(cells: Array) -> bool:
    """Return whether the ink in `cells` (n, height, width) typically spans the grid on one axis."""
    is_inked = cells[:: 1 + len(cells) // 200] > 0.2
    spans = []
    for is_line_inked in (is_inked.any(axis=2), is_inked.any(axis=1)):
        margins = is_line_inked.argmax(axis=1) + is_line_inked[:, ::-1].argmax(axis=1)
        spans.append(1 - margins / is_line_inked.shape[1])
    return bool(np.median(np.max(spans, axis=0)) >= _MIN_CROPPED_SPAN)


def _compute_similarities(cells_by_class: list[Array]) -> Array:
    """Return the (classes, classes) cosine similarities of the mean normalized drawings."""
    mean_shapes = np.array(
        [
            normalize_cells(cells, Normalization.POSITION_AND_SIZE, 1.5 * BLUR_WIDTH).mean(axis=0)
            for cells in cells_by_class
        ]
    ).reshape(len(cells_by_class), -1)
    mean_shapes /= np.linalg.norm(mean_shapes, axis=1, keepdims=True) + MIN_INK
    similarities: Array = mean_shapes @ mean_shapes.T
    return similarities


def _find_separated_pairs(features_by_class: list[Array], min_differences: Array) -> Array:
    """Return a (classes, classes) mask of the pairs that one feature clearly separates.

    Each array has shape (features, samples of the class). `min_differences` has shape
    (classes, features), and the larger value of a pair applies.
    """
    means = np.array([features.mean(axis=1) for features in features_by_class])
    variances = np.array([features.var(axis=1) for features in features_by_class])
    pooled_stds = np.sqrt((variances[:, None] + variances) / 2)
    pair_minimums = np.maximum(min_differences[:, None], min_differences)
    thresholds = np.maximum(pair_minimums, _MIN_EFFECT_SIZE * pooled_stds)
    is_separated: Array = (np.abs(means[:, None] - means) >= thresholds).any(axis=2)
    return is_separated
