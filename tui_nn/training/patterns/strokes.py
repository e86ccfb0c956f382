"""Augmentation for binary drawings on a small grid, which treats them as strokes.

Inked cells are the nodes of a graph, and neighbours are joined by edges. A copy moves the nodes and
rasterizes the edges again, so strokes stay connected. Inside this module the drawings are the last
axis, which keeps numpy's inner loops long.
"""

from functools import cache

import numpy as np

from tui_nn.data.arrays import Array

# Larger values cover more styles of writing, and blur the differences between similar classes.
# Distances are standard deviations, in cells of a 5×5 grid.
_AFFINE_STD = 0.2  # Of each entry of a 2×2 matrix
_FIELD_STD = 0.11  # Of each wave of a smooth displacement field
_MIDDLE_STD = 0.3  # Of a shift of the middle, with the border fixed
_END_STD = 0.38  # Of the length of a free stroke end
_SMOOTHING_RANGE = -0.25, 0.55  # Of a node's move towards its neighbours' mean; rounds corners
_LOG_SIZE_STD = 0.8  # Of the width and height of a resized bounding box
_SLIDE_STD = 0.26  # Of a resized box's position, as a fraction of the free space
_MAX_OVERSHOOT = 0.75  # How far a stroke may pass the centre of its box's outer cells
_MIN_EXTENT = 2  # A loop needs three cells, whose centres are 2 apart
_EDGE_FRACTIONS = 1 / 3, 2 / 3  # The points at which an edge is rasterized
_DIRECTIONS = (0, 1), (1, 0), (1, -1), (1, 1)
_FAR = 1e3  # A coordinate outside any grid


def redraw_strokes(cells: Array, rng: np.random.Generator, resize_probability: float) -> Array:
    """Return each drawing in `cells` (n, height, width) as another person might have drawn it.

    `resize_probability` applies separately to the width and the height of the bounding box.
    """
    count, height, width = cells.shape
    is_inked = np.ascontiguousarray(cells.reshape(count, -1).T > 0.5)
    edges = _find_edges(is_inked.reshape(height, width, count))
    coordinates, displacement_basis = _get_coordinates_and_basis(height, width)
    positions = coordinates + _compute_stroke_moves(edges, width, rng)
    noise = rng.standard_normal((2, displacement_basis.shape[1], count), np.float32)
    positions += displacement_basis @ noise
    last_indices = coordinates.max(axis=1, keepdims=True)
    original_box = _get_bounds(coordinates, is_inked)
    low, extent = _draw_bounding_boxes(*original_box, last_indices, resize_probability, rng)
    moved_low, moved_extent = _get_bounds(positions, is_inked)
    positions -= moved_low
    positions *= extent / np.maximum(moved_extent, 1e-3)
    positions += low
    middle_shifts = _MIDDLE_STD / 4 * last_indices * rng.standard_normal(low.shape, np.float32)
    fractions = (positions / np.maximum(last_indices, 1)).clip(0, 1)
    positions += 4 * middle_shifts * fractions * (1 - fractions)
    np.clip(positions, 0, last_indices, out=positions)
    return _rasterize_edges(positions, is_inked, edges, width).reshape(cells.shape)


def _find_edges(is_inked: Array) -> Array:
    """Return a mask (directions, cells, n) of the cells at which an edge starts.

    Diagonal neighbours are joined only where no path of two straight edges joins them.
    """
    padded = np.pad(is_inked, ((0, 1), (1, 1), (0, 0)))
    left, right, below = padded[:-1, :-2], padded[:-1, 2:], padded[1:, 1:-1]
    below_left, below_right = padded[1:, :-2], padded[1:, 2:]
    neighbours = [right, below, below_left & ~(below | left), below_right & ~(below | right)]
    edges: Array = np.array(neighbours) & is_inked
    return edges.reshape(len(_DIRECTIONS), -1, is_inked.shape[2])


def _compute_stroke_moves(edges: Array, width: int, rng: np.random.Generator) -> Array:
    """Return moves (2, cells, n) that smooth or sharpen corners, and change free ends' lengths."""
    _, cell_count, count = edges.shape
    degrees = np.zeros((cell_count, count), np.int8)
    neighbour_offsets = np.zeros((2, cell_count, count), np.int8)
    for direction, starts in zip(_DIRECTIONS, edges.view(np.int8), strict=True):
        ends = np.roll(starts, direction[0] * width + direction[1], axis=0)
        degrees += starts + ends
        neighbour_offsets += np.array(direction, np.int8)[:, None, None] * (starts - ends)
    smoothing = rng.uniform(*_SMOOTHING_RANGE, size=(count,)).astype(np.float32)
    end_range = np.float32(_END_STD * (12 * cell_count / 25) ** 0.5)
    end_factors = end_range * (rng.random(degrees.shape, np.float32) - 0.5)
    factors = np.where(degrees > 1, smoothing / np.maximum(degrees, 1), end_factors)
    moves: Array = neighbour_offsets * factors
    return moves


@cache
def _get_coordinates_and_basis(height: int, width: int) -> tuple[Array, Array]:
    """Return each cell's row and column (2, cells, 1), and smooth displacements (cells, waves)."""
    coordinates = np.indices((height, width), np.float32).reshape(2, -1)
    row_angles, column_angles = np.pi * (coordinates + 0.5) / [[height], [width]]
    amplitude = _FIELD_STD * (height * width / 25) ** 0.5
    waves = [
        amplitude * np.cos(row_frequency * row_angles) * np.cos(column_frequency * column_angles)
        for row_frequency, column_frequency in np.ndindex(3, 3)
        if row_frequency + column_frequency > 1
    ]
    basis = np.array([*waves, *(_AFFINE_STD * coordinates)], np.float32).T
    return coordinates[:, :, None], basis


def _get_bounds(positions: Array, is_inked: Array) -> tuple[Array, Array]:
    """Return the lowest inked position and the extent of each drawing, shaped (2, 1, n)."""
    penalties = np.float32(_FAR) * ~is_inked
    low = (positions + penalties).min(axis=1, keepdims=True)
    high = (positions - penalties).max(axis=1, keepdims=True)
    return low, np.maximum(high - low, 0)


def _draw_bounding_boxes(
    low: Array,
    extent: Array,
    last_indices: Array,
    resize_probability: float,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return the low corner and the extent of a random box near each given one."""
    is_resized = rng.random(extent.shape) < resize_probability
    factors = np.exp(is_resized * _LOG_SIZE_STD * rng.standard_normal(extent.shape))
    new_extent = np.clip(extent * factors, np.minimum(extent, _MIN_EXTENT), last_indices)
    free_space = last_indices - new_extent
    slides = is_resized * _SLIDE_STD * (free_space + 1) * rng.standard_normal(extent.shape)
    new_low = np.clip(low + (extent - new_extent) / 2 + slides, 0, free_space)
    overshoot = _MAX_OVERSHOOT * rng.random(extent.shape) * (extent > 0)
    return (new_low - overshoot).astype(np.float32), (new_extent + 2 * overshoot).astype(np.float32)


def _rasterize_edges(positions: Array, is_inked: Array, edges: Array, width: int) -> Array:
    """Return drawings (n, cells) with ink in each cell that a node or an edge touches."""
    cell_count, count = is_inked.shape
    rows, columns = positions.reshape(2, -1)
    drawings = np.zeros(count * cell_count, np.float32)

    def draw_points(offsets: Array, point_rows: Array, point_columns: Array) -> None:
        cell_indices = np.rint(point_rows) * width + np.rint(point_columns)
        drawings[offsets + cell_indices.astype(np.intp)] = 1

    drawing_offsets = np.tile(np.arange(count) * cell_count, cell_count)
    nodes = np.flatnonzero(is_inked)
    draw_points(drawing_offsets[nodes], rows[nodes], columns[nodes])
    for (row_step, column_step), is_start in zip(_DIRECTIONS, edges, strict=True):
        starts = np.flatnonzero(is_start)
        ends = starts + (row_step * width + column_step) * count
        offsets, start_rows, start_columns = drawing_offsets[starts], rows[starts], columns[starts]
        row_spans, column_spans = rows[ends] - start_rows, columns[ends] - start_columns
        for fraction in _EDGE_FRACTIONS:
            draw_points(
                offsets, start_rows + fraction * row_spans, start_columns + fraction * column_spans
            )
    return drawings.reshape(count, cell_count)


def perturb_corners(cells: Array, rng: np.random.Generator) -> Array:
    """Return `cells` (n, height, width) with some corners rounded, or some round ones squared."""
    padded = np.pad((cells > 0.5).transpose(1, 2, 0), ((1, 1), (1, 1), (0, 0)))
    is_inked = padded[1:-1, 1:-1]
    up, down, left, right = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    is_solid = up & (left & padded[:-2, :-2] | right & padded[:-2, 2:])
    is_solid |= down & (left & padded[2:, :-2] | right & padded[2:, 2:])
    is_corner = (up | down) & (left | right) & ~is_solid & ~(up & down & left & right)
    is_junction = is_inked & (up & down | left & right)
    is_rounding = rng.random(len(cells)) < 0.5
    # A corner changes with probability 1/2, and a junction with 1/4.
    is_selected = rng.integers(4, size=is_inked.shape, dtype=np.uint8) > 1 + is_junction
    is_changed = is_corner & (is_inked == is_rounding) & is_selected
    return np.where(is_changed.transpose(2, 0, 1), 1 - cells, cells)
