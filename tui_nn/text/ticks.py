"""Selection of axis tick values, and their positions on the screen."""

import math
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tui_nn.text.numbers import format_number

_MIN_FILL = 0.75  # The fraction of the rows that the data must still span after ticks are aligned


@dataclass(frozen=True)
class VerticalAxis:
    """Maps fractions of the data's range to rows, counted up from the bottom edge of the plot."""

    row_count: int
    offset: float  # The position of the lowest value
    scale: float  # The rows that the range spans
    tick_values: list[float]
    tick_rows: list[int]

    def to_rows(self, fractions: ArrayLike) -> NDArray[Any]:
        rows: NDArray[Any] = self.offset + self.scale * np.asarray(fractions, dtype=float)
        return rows.clip(0.01, self.row_count - 0.01)


def make_vertical_axis(low: float, high: float, row_count: int, log: bool) -> VerticalAxis:
    """Return an axis from `low` to `high` whose ticks are a constant number of rows apart.

    With `log`, the limits are logarithms, and ticks within one decade keep their uneven spacing.
    """
    max_tick_count = max(2, min(6, (row_count + 1) // 2))
    get_ticks = compute_log_ticks if log else compute_linear_ticks
    candidates = [get_ticks(low, high, limit) for limit in range(max_tick_count, 1, -1)]
    dense = get_ticks(low, high, 10)
    candidates.append(dense[:1] + dense[1:][-1:])  # Fallback: only the first and the last tick
    for values in candidates:
        positions = np.log10(values) if log else np.array(values)
        fractions = np.clip((positions / 2 - low / 2) / (high / 2 - low / 2), 0, 1)
        steps = np.diff(fractions)
        if len(values) > 2 and np.allclose(steps, steps[0], rtol=0.01):
            if axis := _align_ticks(values, fractions[0], steps.mean(), row_count):
                return axis
            continue
        rows = (0.499999 + fractions * (row_count - 1)).astype(int)  # plotext rounds a tie down.
        if (np.diff(rows) >= 2).all():
            break
    return VerticalAxis(row_count, 0.5, row_count - 1, values, rows.tolist())


def _align_ticks(
    values: list[float], first: float, step: float, row_count: int
) -> VerticalAxis | None:
    """Return the tallest axis with a tick in the middle of every nth row, or None if it is short.

    `first` is the position of the first of `values`, and `step` is the distance between two, both
    as fractions of the range.
    """
    for rows_per_step in range(int(step * row_count), 1, -1):
        scale = rows_per_step / step
        if scale < _MIN_FILL * (row_count - 1):
            break
        below, above = (math.ceil(part * scale - 0.5) for part in (first, 1 - first))
        if (spare_row_count := row_count - 1 - below - above) >= 0:
            first_row = below + spare_row_count // 2
            rows = [first_row + index * rows_per_step for index in range(len(values))]
            return VerticalAxis(row_count, first_row + 0.5 - first * scale, scale, values, rows)
    return None


def format_label_row(fractions: list[float], texts: list[str], margin: int, width: int) -> str:
    """Return `texts` centred at `fractions` of the columns from `margin` to `width`.

    The first may extend into the margin, where plotext would move it towards the second. A label
    that would touch the previous one is omitted.
    """
    row = ""
    for fraction, text in zip(fractions, texts, strict=True):
        column = margin + int(0.5 + fraction * (width - margin - 1))
        start = max(0, min(column - len(text) // 2, width - len(text)))
        if start > len(row) or not row:
            row = row.ljust(start) + text
    return row.ljust(width)[:width]


def compute_linear_ticks(
    low: float, high: float, max_count: int, is_integer: bool = False
) -> list[float]:
    """Return at most `max_count` ticks from `low` to `high`, and at least two if possible.

    The step is 1, 2 or 5 times a power of ten. With `is_integer`, it is at least 1.
    """
    half_range = high / 2 - low / 2
    if not half_range > 1e-14 * max(abs(low), abs(high), 1e-280):
        return [low]
    best_ticks: list[float] = []
    for power in count(min(307, math.ceil(math.log10(half_range)) + 1), -1):
        for step in (mantissa * 10.0**power for mantissa in (5, 2, 1)):
            index_range = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
            ticks = [float(f"{n * step:.15g}") for n in range(index_range[0], index_range[1] + 1)]
            if (len(ticks) > max_count and len(best_ticks) > 1) or (is_integer and step < 1):
                return best_ticks
            best_ticks = ticks if len(ticks) <= max_count else [ticks[0], ticks[-1]]
            if len(ticks) > max_count:
                return best_ticks
    raise AssertionError("unreachable: count() is infinite")


def compute_log_ticks(low: float, high: float, max_count: int) -> list[float]:
    """Return ticks between the base-10 logarithms `low` and `high`.

    The ticks are powers of ten, or other round values if the range has fewer than two powers.
    """
    powers = [
        10.0**power
        for power in compute_linear_ticks(low, high, max_count, is_integer=True)
        if power % 1 == 0
    ]
    if len(powers) > 1:
        return powers
    decades = range(math.floor(low), math.floor(high) + 1)
    ticks = [mantissa * 10.0**power for power in decades for mantissa in (1, 2, 5)]
    ticks = [tick for tick in ticks if low <= math.log10(tick) <= high]
    if len(ticks) > 1:
        return ticks[:: -(-len(ticks) // max_count)]
    return [tick for tick in compute_linear_ticks(10**low, 10**high, max_count) if tick > 0]


def format_tick_labels(ticks: list[float]) -> list[str]:
    """Format `ticks` with the fewest significant digits that represent all of them exactly."""
    for digits in range(4, 16):
        labels = [format_number(tick, digits) for tick in ticks]
        if all(
            math.isclose(float(label), value, rel_tol=1e-13)
            for label, value in zip(labels, ticks, strict=True)
        ):
            break
    return [text.replace("e-0", "e-").replace("e+", "e").replace("e0", "e") for text in labels]
