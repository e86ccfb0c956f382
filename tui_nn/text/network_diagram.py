"""Text diagram of a small network: a column of units per layer, and a line per weight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tui_nn.text.bitmaps import render_braille
from tui_nn.text.layout import align_left, align_right, measure_columns

STRENGTH_LEVELS = 4  # Quantization levels of a weight's magnitude, for each sign
_MIN_LAYER_GAP = 5  # In terminal cells. Lines in a narrower gap cannot be distinguished.
_MAX_LAYER_GAP = 36
_SATURATION_QUANTILE = 0.97  # Below 1, so that a few large weights do not dim all the others
Row = list[tuple[str, int]]  # (text, weight level) segments. The level of a label is 0.


def quantize_weights(weights: NDArray[Any], saturation_weight: float | None = None) -> NDArray[Any]:
    """Map `weights` to integers from −STRENGTH_LEVELS to STRENGTH_LEVELS.

    Magnitudes from `saturation_weight` upwards get the highest level. It defaults to
    `compute_saturation_weight(weights)`.
    """
    saturation_weight = saturation_weight or compute_saturation_weight(weights)
    return np.asarray(
        np.rint(np.clip(np.nan_to_num(weights) / saturation_weight, -1, 1) * STRENGTH_LEVELS), int
    )


def compute_saturation_weight(weights: NDArray[Any]) -> float:
    """Return the magnitude of `weights` at _SATURATION_QUANTILE, or a positive fallback."""
    magnitudes = np.abs(weights).ravel()
    rank = int(_SATURATION_QUANTILE * len(magnitudes))
    return float(np.partition(magnitudes, rank)[rank]) or float(magnitudes.max()) or 1.0


def render_sparkline(values: NDArray[Any], height: int) -> list[str]:
    """Plot `values` from −1 to 1 in `height` lines of braille, with two values per character."""
    rows = np.rint((1 - np.clip(np.nan_to_num(values), -1, 1)) / 2 * (4 * height - 1))
    previous_rows, dot_rows = np.append(rows[0], rows[:-1]), np.arange(4 * height)[:, None]
    return render_braille((dot_rows == rows) | ((dot_rows - previous_rows) * (dot_rows - rows) < 0))


def get_unit_rows(unit_count: int, height: int) -> list[int]:
    """Return the row index of each of `unit_count` units, centred in `height` rows."""
    pitch = max(1, min(4, (height - 1) // max(1, unit_count - 1)))
    top = (height - 1 - pitch * (unit_count - 1)) // 2
    return [top + pitch * unit_index for unit_index in range(unit_count)]


def compute_layer_gap(labels: Sequence[Sequence[str]], width: int, height: int) -> int:
    """Return the width between two layers, or 0 if the network does not fit `width`×`height`."""
    total_label_width = sum(measure_columns([label] for label in layer)[0] for layer in labels)
    gap = (width - total_label_width) // (len(labels) - 1)
    return (
        min(gap, _MAX_LAYER_GAP) if gap >= _MIN_LAYER_GAP and max(map(len, labels)) <= height else 0
    )


def render_diagram(
    labels: Sequence[Sequence[str]], strengths: Sequence[NDArray[Any]], gap: int, height: int
) -> list[list[Row]]:
    """Return, for each of `height` lines, alternating segments for unit labels and connections.

    `strengths` holds the quantized weights of each layer, with shape (unit_count, input_count).
    A negative weight is drawn as a dotted line.
    """
    columns: list[list[Row]] = []
    for index, layer_labels in enumerate(labels):
        label_width = measure_columns([label] for label in layer_labels)[0]
        unit_rows = get_unit_rows(len(layer_labels), height)
        if index:
            source_rows = get_unit_rows(len(labels[index - 1]), height)
            levels = strengths[index - 1]
            columns.append(_render_connections(source_rows, unit_rows, levels, gap, height))
        label_by_row = dict(zip(unit_rows, layer_labels, strict=True))
        align = align_left if index else align_right
        columns.append([[(align(label_by_row.get(y, ""), label_width), 0)] for y in range(height)])
    return [list(segments) for segments in zip(*columns, strict=True)]


def _render_connections(
    source_rows: list[int], unit_rows: list[int], levels: NDArray[Any], width: int, height: int
) -> list[Row]:
    """Draw a braille line for each nonzero weight level, from its source row to its unit row."""
    dots = np.zeros((4 * height, 2 * width), bool)
    cell_levels = np.zeros((height, width), int)
    left, right = 1, 2 * width - 2
    # A character has one colour, so the strongest line is drawn last.
    for flat_index in np.argsort(np.abs(levels), axis=None, kind="stable").tolist():
        unit_index, source_index = divmod(flat_index, len(source_rows))
        if level := int(levels[unit_index, source_index]):
            start, end = 4 * source_rows[source_index] + 1, 4 * unit_rows[unit_index] + 1
            fractions = np.linspace(0, 1, max(right, abs(end - start)))
            if level < 0:
                fractions = fractions[::2]
            x = np.rint(left + fractions * (right - left)).astype(int)
            y = np.rint(start + fractions * (end - start)).astype(int)
            dots[y, x] = True
            cell_levels[y // 4, x // 2] = level
    rows = zip(render_braille(dots), cell_levels.tolist(), strict=True)
    return [list(zip(text, row_levels, strict=True)) for text, row_levels in rows]
