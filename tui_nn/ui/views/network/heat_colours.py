"""Heat map colours for signed levels: blue above 0, and orange below.

If the palette has no intermediate shades, the glyphs alone show the sign.
"""

from functools import cache

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.text.bitmaps import render_bar
from tui_nn.ui.widgets.lines import Line, Span


def get_text_role(level: int) -> str:
    """Return the `HeatPalette` role for text or a line at `level`."""
    if not level:
        return "muted"
    return f"{'strong' if abs(level) > 2 else 'weak'}-{'positive' if level > 0 else 'negative'}"


@cache
def render_cell(level: int, width: int = 1) -> Span:
    sign = "·" if not level else "+" if level > 0 else "−"
    text = (sign * (1 + (abs(level) > 2)))[:width].center(width)
    return text, f"ink{level} on-heat{level}"


def render_cells(levels: Array, width: int = 2) -> list[Line]:
    return [[render_cell(level, width) for level in row] for row in levels.tolist()]


def render_half_cells(levels: Array, has_shades: bool) -> list[Line]:
    """Render `levels`, with shape (rows, columns), as two cells per character."""
    rows = levels.tolist()
    return [
        [
            _render_cell_pair(upper, lower, has_shades)
            for upper, lower in zip(*row_pair, strict=True)
        ]
        for row_pair in zip(rows[::2], [*rows[1::2], [None] * len(rows[0])], strict=False)
    ]


@cache
def _render_cell_pair(upper: int, lower: int | None, has_shades: bool) -> Span:
    if not has_shades:
        return " ▀▄█"[(upper > 0) + 2 * ((lower or 0) > 0)], "primary"
    if lower is None:
        return "▀", f"heat{upper}"
    # The larger level is the foreground, so that the shape survives copying without colour.
    if upper >= lower:
        return "▀", f"heat{upper} on-heat{lower}"
    return "▄", f"heat{lower} on-heat{upper}"


def render_activation_bar(fraction: float, width: int) -> Span:
    """Render a bar of `width` cells for an activation `fraction` from −1 to 1."""
    if fraction < 0:
        return ("░" * round(min(1, -fraction) * width)).ljust(width), "accent"
    return render_bar(fraction, width), "success"


def downsample_images(images: Array, height: int, width: int) -> Array:
    """Average-pool `images`, with shape (count, rows, columns), to fit `height` by `width`."""
    _, row_count, column_count = images.shape
    factor = max(-(-row_count // max(1, height)), -(-column_count // width))
    if factor == 1:
        return images
    padded = np.pad(
        images, ((0, 0), (0, -row_count % factor), (0, -column_count % factor)), mode="edge"
    )
    means: Array = padded.reshape(len(images), -1, factor, padded.shape[2] // factor, factor).mean(
        axis=(2, 4)
    )
    return means
