"""Negative samples: drawings of no class, from which a network learns "none of these".

Most are made from copies of the training samples, so that they have the same pen and position and
differ only in shape.
"""

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.training.patterns.copies import CopyGenerator, compute_squared_distances

# A negative sample must be further from the copies than this fraction of other copies is. A higher
# value rejects fewer correct answers, and fewer unknown symbols.
_MIN_DISTANCE_QUANTILE = 0.5
_REFERENCE_FRACTION = 0.08  # Of the copies, to measure those distances to
# A basic shape resembles a class if this fraction of the class's copies are near it,
_MAX_NEAR_FRACTION = 0.05
_SHAPE_RADIUS = 0.5  # which means that at most this fraction of a side's cells differ.
_BLANK_INTERVAL = 32
_ROWS_PER_BATCH = 256  # Keeps a distance matrix in the processor's cache


def make_negative_inputs(
    copies: Array,
    sample_inputs: Array,
    generator: CopyGenerator,
    noise_fraction: float,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return random negative samples, and the basic shapes that resemble no class, as inputs.

    `copies` (n, height, width) are in random order, and give up to n negative samples, of
    which `noise_fraction` are random noise. None is near a copy, or near a row of `sample_inputs`.
    """
    noise_count = round(noise_fraction * len(copies))
    _, height, width = copies.shape
    candidates = [
        _splice_drawings(copies[noise_count:], rng),
        _make_noise_drawings(noise_count, height, width, rng),
    ]
    candidate_inputs = generator.encode_cells(np.concatenate(candidates))
    reference_count = max(1, round(_REFERENCE_FRACTION * len(copies)))
    reference_inputs = generator.encode_cells(copies[:reference_count])
    probe_inputs = generator.encode_cells(copies[-reference_count:][:_ROWS_PER_BATCH])
    typical_distances = _compute_nearest_distances(probe_inputs, reference_inputs)
    min_distance = np.quantile(typical_distances, _MIN_DISTANCE_QUANTILE) + 1e-3
    avoided_inputs = np.vstack([reference_inputs, sample_inputs])
    is_distant = _compute_nearest_distances(candidate_inputs, avoided_inputs) > min_distance
    shape_inputs = generator.encode_cells(_make_basic_shapes(height, width))
    radius = max(_SHAPE_RADIUS * max(height, width), float(np.median(typical_distances)))
    is_near = compute_squared_distances(shape_inputs, avoided_inputs) <= radius
    resembles_class = is_near[:, reference_count:].any(axis=1) | (
        is_near[:, :reference_count].mean(axis=1) * generator.class_count >= _MAX_NEAR_FRACTION
    )
    return candidate_inputs[is_distant], shape_inputs[~resembles_class]


def _compute_nearest_distances(rows: Array, reference_rows: Array) -> Array:
    """Return the squared distance from each of `rows` to the nearest of `reference_rows`."""
    batches = np.array_split(rows, 1 + len(rows) // _ROWS_PER_BATCH)
    return np.concatenate(
        [compute_squared_distances(reference_rows, batch).min(axis=0) for batch in batches]
    )


def _make_basic_shapes(height: int, width: int) -> Array:
    """Return each row alone, each column alone and the full grid."""
    rows, columns = np.indices((height, width))
    lines = [*(rows == row for row in range(height)), *(columns == n for n in range(width))]
    return np.array([*lines, rows >= 0], np.float32)


def _make_noise_drawings(count: int, height: int, width: int, rng: np.random.Generator) -> Array:
    """Return drawings inked at random: about half, or on a large grid nearly any fraction.

    Some are blank.
    """
    density_range = 0.4 * max(0, 1 - 5 / (height * width) ** 0.5)
    densities = rng.uniform(0.5 - density_range, 0.5 + density_range, (count, 1, 1))
    densities[::_BLANK_INTERVAL] = 0
    return (rng.random((count, height, width), np.float32) < densities).astype(np.float32)


def _reflect_drawings(cells: Array, rng: np.random.Generator) -> Array:
    """Return `cells` mirrored, upside down or, on a square grid, transposed, in a new order."""
    reflected = np.concatenate([cells[::3, ::-1], cells[1::3, :, ::-1], cells[2::3, ::-1, ::-1]])
    if cells.shape[1] == cells.shape[2]:
        reflected[::2] = reflected[::2].transpose(0, 2, 1)
    return reflected[rng.permutation(len(reflected))]


def _splice_drawings(cells: Array, rng: np.random.Generator) -> Array:
    """Return about half of each drawing, joined to the rest of another, often reflected."""
    count, height, width = cells.shape
    row_fractions, column_fractions = (np.indices((height, width)) + 0.5) / [[[height]], [[width]]]
    is_vertical_cut, keeps_start, is_reflected = rng.random((3, count, 1, 1)) < [
        [[[0.4]]],
        [[[0.5]]],
        [[[0.6]]],
    ]
    fractions = np.where(is_vertical_cut, column_fractions, row_fractions)
    is_kept = (fractions < rng.uniform(0.35, 0.65, (count, 1, 1))) == keeps_start
    other_cells = np.where(is_reflected, _reflect_drawings(cells, rng), cells[::-1])
    return np.where(is_kept, cells, other_cells)
