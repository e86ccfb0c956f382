"""The bounding box of the ink in an image, ignoring specks."""

from collections.abc import Iterator

import numpy as np

from tui_nn.data.arrays import Array

_INK_THRESHOLD = 0.35
_MAX_BLOCK_COUNT = 48  # On the longer side. Connected components are found among blocks of pixels.
_MIN_BLOCK_FRACTION = 0.15  # Of the ink in a typical block of a stroke. A block with less is dust.
# A component with this fraction of the largest one's ink belongs to the drawing wherever it lies.
_MIN_STROKE_FRACTION = 0.12
# A smaller one, such as the dot of an i, belongs to it if it is also near the strokes.
_MIN_DOT_FRACTION = 0.015
_MAX_DOT_DISTANCE = 0.5  # As a fraction of the longer side of the strokes' bounding box


def find_ink_bounds(ink: Array) -> tuple[Array, Array] | None:
    """Return the start and the exclusive stop (row, column) of the drawing in `ink`.

    `ink` has values from 0 to 1. Return None if it is blank.
    """
    mask = ink > _INK_THRESHOLD
    if not mask.any():
        return None
    start, stop = _find_mask_bounds(mask)
    # A second pass has smaller blocks, which separate the specks that lie close to a stroke.
    inner_start, inner_stop = _find_mask_bounds(mask[start[0] : stop[0], start[1] : stop[1]])
    return start + inner_start, start + inner_stop


def _find_mask_bounds(mask: Array) -> tuple[Array, Array]:
    """Return the start and the exclusive stop of the strokes and dots in the non-empty `mask`."""
    block_side = -(-max(mask.shape) // _MAX_BLOCK_COUNT)
    row_starts, column_starts = (np.arange(0, side, block_side) for side in mask.shape)
    pixel_counts = np.add.reduceat(
        np.add.reduceat(mask, column_starts, axis=1, dtype=np.intp), row_starts
    )
    is_drawing = _select_drawing_blocks(pixel_counts).repeat(block_side, 0).repeat(block_side, 1)
    mask = mask & is_drawing[: mask.shape[0], : mask.shape[1]]
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return np.array([rows[0], columns[0]]), np.array([rows[-1], columns[-1]]) + 1


def _select_drawing_blocks(pixel_counts: Array) -> Array:
    """Return a mask of the blocks that hold strokes and dots, given their inked `pixel_counts`."""
    typical_count = np.square(pixel_counts).sum() / pixel_counts.sum()
    components = list(_find_components(pixel_counts >= _MIN_BLOCK_FRACTION * typical_count))
    masses = np.array([pixel_counts[*blocks.T].sum() for blocks in components])
    fractions = masses / masses.max()
    stroke_blocks = np.concatenate(
        [components[index] for index in np.flatnonzero(fractions >= _MIN_STROKE_FRACTION)]
    )
    first, last = stroke_blocks.min(axis=0), stroke_blocks.max(axis=0)
    max_distance = _MAX_DOT_DISTANCE * (last - first + 1).max()
    is_drawing = np.zeros(pixel_counts.shape, bool)
    for blocks, fraction in zip(components, fractions, strict=True):
        distance = np.maximum(first - blocks, blocks - last).max(axis=1).min()
        is_drawing[*blocks.T] = fraction >= _MIN_DOT_FRACTION and distance <= max_distance
    return is_drawing


def _find_components(mask: Array) -> Iterator[Array]:
    """Yield the (row, column) indices of each 8-connected component of `mask`."""
    unvisited = {(row, column) for row, column in np.argwhere(mask).tolist()}
    while unvisited:
        component = [unvisited.pop()]
        for row, column in component:  # A breadth-first search: the list grows during the loop.
            neighbours = unvisited.intersection(
                [(row + down, column + right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
            )
            unvisited -= neighbours
            component += neighbours
        yield np.array(component)
