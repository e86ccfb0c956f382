"""Rendering of a drawing at each scale. Every cell state has a distinct glyph and colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.text.bitmaps import SHADES, get_shade_index
from tui_nn.ui.themes import Palette
from tui_nn.ui.widgets.lines import Line, Span

FLIP_MARKER = "◆"
_MAX_SCALE = 6
_FLIP_LEVEL = 3  # The mark level of a cell to flip. Saliency has the levels from −2 to 2.


@dataclass(frozen=True)
class GridGeometry:
    """The scale of a drawing, and its offset in terminal cells within a pane."""

    scale: int  # Terminal rows per cell (and twice as many columns); 0 is two cells per character
    left: int
    top: int

    @classmethod
    def fit_to_area(cls, cells: Array, width: int, height: int) -> GridGeometry:
        """Centre `cells` in `width` by `height` at the largest scale that fits."""
        row_count, column_count = cells.shape
        scale = min(height // row_count, width // (2 * column_count), _MAX_SCALE)
        grid_width, grid_height = (
            (2 * scale * column_count, scale * row_count)
            if scale
            else (column_count, -(-row_count // 2))
        )
        return cls(
            scale,
            max(0, (width - grid_width + (scale > 1)) // 2),
            max(0, height - grid_height + 1) // 2,
        )

    def get_cell_at(self, x: int, y: int) -> tuple[int, int]:
        """Convert a position in the pane to the (column, row) of a drawing cell."""
        x, y = x - self.left, y - self.top
        return (x // (2 * self.scale), y // self.scale) if self.scale else (x, 2 * y)


def draw_cells(
    cells: Array,
    geometry: GridGeometry,
    cursor: tuple[int, int] | None,
    saliency: Array | None,
    flips: Sequence[tuple[int, int]],
    palette: Palette,
) -> list[Line]:
    """Render `cells`, with shape (rows, columns), coloured by `saliency` of the same shape.

    The cells at `flips`, each a (row, column), get FLIP_MARKER.
    """
    mark_levels: Array = np.zeros(cells.shape, int)  # From −2 (against the class) to 2
    if saliency is not None:
        mark_levels = np.clip(3 * saliency / max(np.abs(saliency).max(), 1e-9), -2, 2).astype(int)
    for position in flips:
        mark_levels[position] = _FLIP_LEVEL
    rows = [
        [
            (get_shade_index(cell), int(mark_levels[y, x]), (x, y) == cursor)
            for x, cell in enumerate(row)
        ]
        for y, row in enumerate(cells.tolist())
    ]
    lines: list[Line] = []
    if geometry.scale:
        for row in rows:
            blocks = [_render_cell(*cell, geometry.scale, palette.has_shades) for cell in row]
            lines += [
                [span for block in blocks for span in block[line_index]]
                for line_index in range(geometry.scale)
            ]
    else:
        if len(rows) % 2:
            rows.append([(0, 0, False)] * cells.shape[1])
        for upper, lower in zip(rows[::2], rows[1::2], strict=True):
            lines.append(
                [
                    _render_cell_pair(*cell_pair, palette.has_shades)
                    for cell_pair in zip(upper, lower, strict=True)
                ]
            )
    top_padding: list[Line] = [[] for _ in range(geometry.top)]
    return top_padding + [[(" " * geometry.left, ""), *line] for line in lines]


def _get_cell_colour(mark_level: int, is_cursor: bool) -> str:
    if is_cursor:
        return "accent"
    if mark_level == _FLIP_LEVEL:
        return "secondary"
    if mark_level:
        return "success" if mark_level > 0 else "error"
    return "primary"


@cache
def _render_cell(
    shade_index: int, mark_level: int, is_cursor: bool, scale: int, has_shades: bool
) -> list[Line]:
    """Render one grid cell as `scale` lines.

    `shade_index` indexes SHADES, with 0 for an empty cell. `mark_level` is _FLIP_LEVEL, or from -2
    to 2 and positive if the cell supports the prediction. `has_shades` is whether the palette has
    background shades. If `scale` > 1, the lines include a margin of one column and half a row.
    """
    colour = _get_cell_colour(mark_level, is_cursor)
    background = f"soft-{colour}" if mark_level or is_cursor else "faint"
    role = f"{colour} on-{background}"
    width, height = max(2, 2 * scale - 1), max(1, scale - 1)
    fill_glyph = SHADES[shade_index] if shade_index else " " if has_shades or scale == 1 else "░"
    lines: list[Line] = [
        [(fill_glyph * width, role if shade_index or has_shades else "faint")]
    ] * height
    marker = ("+" if mark_level > 0 else "−") * min(abs(mark_level), 1 + (width != 3))
    if mark_level == _FLIP_LEVEL:
        marker = FLIP_MARKER
    if is_cursor:
        marker = f"[{marker[:1] or ' '}]" if width > 2 else f"[{marker[:1] or ']'}"
    if marker or (not shade_index and fill_glyph == " "):
        marker_role = f"bold {colour} reverse" if shade_index > 2 else f"bold {role}"
        marker_role = marker_role if marker else "muted on-faint"
        lines[height // 2] = [((marker or "·").center(width), marker_role)]
    if scale == 1:
        return lines
    bottom_edge = ("▀" * width, colour if shade_index > 2 else background)
    lines.append([bottom_edge if has_shades or shade_index > 2 else (" " * width, "")])
    return [[*line, (" ", "")] for line in lines]


def _render_cell_pair(
    upper: tuple[int, int, bool], lower: tuple[int, int, bool], has_shades: bool
) -> Span:
    """Render two cells as one character. Each is (shade index, mark level, is cursor)."""
    for (shade_index, _, is_cursor), arrow in ((upper, "↑"), (lower, "↓")):
        if is_cursor:
            return arrow, "bold accent reverse" if shade_index > 1 else "bold accent on-faint"
    mark_level = max(upper[1], lower[1], key=abs)
    if mark_level:
        reverse_style = " reverse" if max(upper[0], lower[0]) > 1 else ""
        if mark_level == _FLIP_LEVEL:
            marker = FLIP_MARKER if upper[1] == lower[1] else "▲" if upper[1] > lower[1] else "▼"
            return marker, f"secondary on-faint{reverse_style}"
        return (
            "+" if mark_level > 0 else "−",
            f"{_get_cell_colour(mark_level, False)} on-faint{reverse_style}",
        )
    glyph = " ▀▄█"[(upper[0] > 1) + 2 * (lower[0] > 1)]
    return ("·", "faint") if glyph == " " and not has_shades else (glyph, "primary on-faint")
