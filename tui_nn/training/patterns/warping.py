"""Augmentation for grey drawings and large grids: smooth random warps of the image."""

from functools import cache

import numpy as np

from tui_nn.data.arrays import Array

_DRAWINGS_PER_WARP = 16  # Sharing a warp makes it cheaper, and the copies less varied
# Standard deviations of a warp's components, as fractions of the grid's side. Larger values cover
# more styles of writing, and blur the differences between similar classes.
_SHIFT_STD = 0.065
_SCALE_STD = 0.1
_ROTATION_STD = 0.12
_SLANT_STD = 0.15
_BEND_STD = 0.02
# Interpolation blurs, so the contrast is raised again. This also varies the width of the pen.
_GAIN_RANGE = 1.0, 2.0
_MAX_INK_THRESHOLD = 0.3


def warp_drawings(cells: Array, rng: np.random.Generator, strength: float) -> Array:
    """Return `cells` (n, height, width) shifted, scaled, rotated, slanted and bent.

    `strength` multiplies the standard deviation of each component.
    """
    count, height, width = cells.shape
    warp_count = -(-count // _DRAWINGS_PER_WARP)
    coordinates, basis = _get_coordinates_and_basis(height, width)
    coefficients = strength * rng.standard_normal((warp_count, basis.shape[1]), np.float32)
    rows, columns = coefficients @ basis + coordinates
    # The drawings get a blank border, from which every position outside the grid is read.
    rows, columns = rows.clip(0, height + 0.999), columns.clip(0, width + 0.999)
    groups = np.resize(cells, (warp_count, _DRAWINGS_PER_WARP, height, width))
    padded = np.zeros((warp_count, height + 2, width + 2, _DRAWINGS_PER_WARP), np.float32)
    padded[:, 1:-1, 1:-1] = groups.transpose(0, 2, 3, 1)
    gains = rng.uniform(*_GAIN_RANGE, (warp_count, 1)).astype(np.float32)
    thresholds = _MAX_INK_THRESHOLD * rng.random((warp_count, 1), np.float32)
    warped = _interpolate_bilinear(padded, rows, columns, gains)
    warped -= (thresholds * gains)[:, None]
    return warped.clip(0, 1, warped).transpose(0, 2, 1).reshape(-1, height, width)[:count]


def _interpolate_bilinear(images: Array, rows: Array, columns: Array, gains: Array) -> Array:
    """Return `gains` × `images` (warps, h, w, n) at `rows` and `columns` (warps, cells)."""
    warp_count, height, width, group_size = images.shape
    top, left = np.floor(rows), np.floor(columns)
    lower_weights, right_weights = (rows - top) * gains, columns - left
    upper_weights, left_weights = gains - lower_weights, 1 - right_weights
    weights = np.array([upper_weights, lower_weights])[:, None] * [left_weights, right_weights]
    indices = (top * width + left).astype(np.intp) + height * width * np.arange(warp_count)[:, None]
    corner_offsets = np.array([0, 1, width, width + 1])[:, None, None]
    corners = images.reshape(-1, group_size).take(indices + corner_offsets, axis=0)
    values: Array = np.einsum("twc,twcs->wcs", weights.reshape(4, *rows.shape), corners)
    return values


@cache
def _get_coordinates_and_basis(height: int, width: int) -> tuple[Array, Array]:
    """Return the padded coordinates (2, 1, cells), and a warp's components (2, n, cells)."""
    sides = np.array([height, width])[:, None, None]
    coordinates = np.indices((height, width)).reshape(2, 1, -1)
    y, x = ((coordinates + 0.5) / sides - 0.5)[:, 0]
    zeros = np.zeros_like(x)
    components = [
        (-_ROTATION_STD * x, _ROTATION_STD * y),
        (zeros, _SLANT_STD * y),
        (_SCALE_STD * y, zeros),
        (zeros, _SCALE_STD * x),
    ]
    waves = [
        np.cos(np.pi * x_frequency * (x + 0.5)) * np.cos(np.pi * y_frequency * (y + 0.5))
        for x_frequency, y_frequency in np.ndindex(4, 4)
        if x_frequency + y_frequency > 1
    ]
    for displacement in (zeros + _SHIFT_STD, *(_BEND_STD * wave for wave in waves)):
        components += [(displacement, zeros), (zeros, displacement)]
    basis = np.stack(components, axis=1) * sides
    return (coordinates + 1).astype(np.float32), basis.astype(np.float32)
