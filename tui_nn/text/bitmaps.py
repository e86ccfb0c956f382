"""Text rendering of bitmaps and horizontal bars."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SHADES = "·░▒▓█"
_INK_THRESHOLD = 0.4  # Lower values keep faint strokes in a thumbnail, but thicken the others.
_HALF_BLOCKS = np.array(list(" ▀▄█"))
_BRAILLE_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])


def get_shade_index(cell: float) -> int:
    """Return the index in SHADES for a `cell` value from 0 to 1. Only a blank cell gives 0."""
    return max(int(cell > 0), round(float(cell) * (len(SHADES) - 1)))


def render_bitmap(cells: NDArray[Any]) -> list[str]:
    """Render `cells` (height, width) with two shade characters per cell."""
    return [
        "".join((SHADES[get_shade_index(cell)] * 2 if cell else "· ") for cell in row)
        for row in cells.tolist()
    ]


def render_thumbnail(cells: NDArray[Any]) -> list[str]:
    """Render `cells` in half blocks, or in at most 16×16 braille dots if larger than 10×10."""
    if max(cells.shape) <= 10:
        is_ink = _split_into_blocks(cells, 2, 1) >= _INK_THRESHOLD
        return ["".join(row) for row in _HALF_BLOCKS[is_ink[:, 0, :, 0] + 2 * is_ink[:, 1, :, 0]]]
    if max(cells.shape) > 16:
        cells = 2 * _split_into_blocks(cells, 2, 2).mean(axis=(1, 3))
    return render_braille(cells >= _INK_THRESHOLD)


def render_braille(dots: NDArray[Any]) -> list[str]:
    """Render the 2D array `dots` as lines of braille characters, each with 4×2 dots."""
    codes = np.einsum("rycx,yx->rc", _split_into_blocks(dots, 4, 2) > 0, _BRAILLE_BITS)
    return ["".join(chr(0x2800 + code) if code else " " for code in row) for row in codes.tolist()]


def render_bar(fraction: float, width: int) -> str:
    """Return a bar of `width` characters, filled to `fraction` in eighths of a character."""
    full_block_count, eighths = divmod(round(min(max(fraction, 0), 1) * width * 8), 8)
    return ("█" * full_block_count + " ▏▎▍▌▋▊▉"[eighths]).ljust(width)[:width]


def _split_into_blocks(cells: NDArray[Any], block_height: int, block_width: int) -> NDArray[Any]:
    """Zero-pad `cells`, and reshape to (row_count, block_height, column_count, block_width)."""
    row_count, column_count = -(-cells.shape[0] // block_height), -(-cells.shape[1] // block_width)
    padded = np.zeros((row_count * block_height, column_count * block_width))
    padded[: cells.shape[0], : cells.shape[1]] = cells
    return padded.reshape(row_count, block_height, column_count, block_width)
