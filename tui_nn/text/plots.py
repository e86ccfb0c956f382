"""Text plots. This is the only module that imports plotext."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, cycle, pairwise
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tui_nn.text import ticks
from tui_nn.text.numbers import format_number
from tui_nn.text.strings import escape_control_characters

# Lines are drawn in these ANSI colours, in order; the app swaps them for its theme's.
COLOURS = (6, 5, 2, 1, 4, 3)
COLOUR_CODES = tuple(f"38;5;{code}" for code in COLOURS)
MARKERS = ("braille", *"ox+*#@%")
_SHADES = "░▒"
# Modules of plotext that take most of its import time, and the names that it imports from each:
# its interactive manual, its self-test, and its imports of image and video libraries.
_PLOTEXT_STUBS: dict[str, dict[str, str | None]] = {
    "plotext._doc.doc": {"docs": None},
    "plotext._tests.run": {"test": None},
    "plotext._settings.system": {"platform": "unix", "version": "6.1", "__version__": "6.1"}
    | dict.fromkeys(("Image", "ImageOps", "ImageSequence", "MediaPlayer", "yt_dlp")),
}
TickFormatter = Callable[[Sequence[int]], list[str]]  # Formats integer tick values


@dataclass(frozen=True, eq=False)
class Curve:
    """A labelled sequence of (x, y) points. NaN in `y` breaks the line."""

    label: str
    x: ArrayLike
    y: ArrayLike
    marker: str = "braille"  # Or one character, which distinguishes curves without colour
    y_error: ArrayLike | None = None  # Half the height of each point's error bar

    @property
    def is_ordered(self) -> bool:
        return bool((np.diff(self.x) >= 0).all())

    @property
    def error_bars(self) -> list[Curve]:
        """A vertical segment for each point that has a positive `y_error`."""
        if self.y_error is None:
            return []
        return [
            Curve("", [x, x], [y - error, y + error])
            for x, y, error in np.c_[self.x, self.y, self.y_error]
            if error > 0 and np.isfinite([x, y, error]).all()
        ]

    @classmethod
    def from_epochs(cls, label: str, errors: Sequence[float], marker: str = "braille") -> Curve:
        return cls(label, np.arange(1, len(errors) + 1), np.array(errors), marker)


@dataclass(frozen=True, eq=False)
class Band:
    """A shaded interval behind the curves. In a list of bands, the widest is first."""

    label: str
    x: NDArray[Any]
    bounds: NDArray[Any]  # Shape (len(x), 2): the lower and the upper bound


def compute_y_range(curves: Sequence[Curve], bands: Sequence[Band]) -> tuple[float, float]:
    """Return a y range that covers `curves`, and `bands` up to twice the curves' range beyond."""
    low, high = _compute_range(
        np.concatenate([_get_finite_points(curve, False)[1] for curve in curves])
    )
    bounds = np.concatenate([band.bounds.ravel() for band in bands])
    max_margin, max_float = 2 * (high - low), np.finfo(float).max
    return _compute_range(
        np.r_[low, high, bounds].clip(
            max(low - max_margin, -max_float), min(high + max_margin, max_float)
        )
    )


def make_error_curves(
    errors: Sequence[float], test_errors: Sequence[float], marker: str = "braille"
) -> list[Curve]:
    """Return the training loss curve, and the test loss curve if there are `test_errors`."""
    curves = [Curve.from_epochs("training", errors), Curve.from_epochs("test", test_errors, marker)]
    return curves if len(test_errors) else curves[:1]


def format_legend(
    curves: Sequence[Curve], colour: bool = True, bands: Sequence[Band] = ()
) -> list[str]:
    """Return a legend entry for each of `curves` and `bands`."""
    entries = []
    for curve, code in zip(curves, cycle(COLOUR_CODES), strict=False):
        symbol = "⠒" if curve.marker == "braille" else curve.marker
        entries.append(
            (f"\x1b[{code}m{symbol}\x1b[0m " if colour else f"{symbol} ")
            + escape_control_characters(curve.label)
        )
    return (
        entries
        + [f"{shade} {band.label}" for band, shade in zip(bands, _SHADES, strict=False)][::-1]
    )


@cache
def load_plotext() -> Any:
    """Import plotext, which would delay the app's first frame. Any thread may call this."""
    for name, attributes in _PLOTEXT_STUBS.items():
        vars(stub := ModuleType(name)).update(attributes)
        sys.modules.setdefault(name, stub)
    import plotext

    return plotext


def render_plot(
    lines: Sequence[Curve],
    width: int,
    height: int,
    *,
    log: bool = False,
    x_range: tuple[float, float] | None = None,
    y_range: tuple[float, float] | None = None,
    x_formatter: TickFormatter | None = None,
    dividers: Sequence[float] = (),
    bands: Sequence[Band] = (),
    colour: bool = True,
) -> str:
    """Render the curves `lines` in `width`×`height` cells, or return "" if they do not fit.

    `log` selects a logarithmic y axis, and `dividers` are x positions of vertical lines. plotext's
    figure is global, so call this from one thread only.
    """
    points = [
        _downsample_points(*_get_finite_points(curve, log), (2 if curve.is_ordered else 20) * width)
        for curve in lines
    ]
    if width < 16 or height < 3 or not any(len(x) for x, _ in points):
        return ""
    left, right = x_range or _compute_range(np.concatenate([x for x, _ in points]))
    y_range = y_range or (compute_y_range(lines, bands) if bands else None)
    error_bars = [[_get_finite_points(bar, log) for bar in curve.error_bars] for curve in lines]
    low, high = y_range or _compute_range(
        np.concatenate([y for _, y in chain(points, *error_bars)])
    )
    has_integer_x = all((x % 1 == 0).all() for x, _ in points) and right < 1e15
    right = max(right, left + 1) if has_integer_x else right
    y_axis = ticks.make_vertical_axis(low, high, height - 1, log)
    plotext = load_plotext()
    plotext.terminal.limit(False, False)
    figure = plotext.figure.clear().theme("colorless").canvas("default")
    figure.plot_size(width, y_axis.row_count).ruler("x").lim(0, 1).frequency(0)
    figure.axes(False).axes(True, axis="y", side="left")

    def draw_points(x: ArrayLike, rows: ArrayLike, marker: Any, is_connected: bool) -> None:
        """Draw points. `x` is a fraction of the range, as plotext fails or is slow on extremes."""
        positions = np.c_[x, rows]
        positions = positions[np.isfinite(positions).all(axis=1)]  # A NaN would abort the process.
        # plotext's time grows with the points, so omit each that repeats the last braille dot.
        dots = np.floor(positions * (2 * width, 4))
        is_new_dot = np.diff(dots, axis=0, prepend=-1).any(axis=1)
        if len(positions):
            signal = figure.signal(*positions[is_new_dot].T.tolist(), marker=marker)
            figure.draw(signal.lines(is_connected))

    for divider in dividers:
        if left <= divider < right:
            rows = np.arange(y_axis.row_count) + 0.5
            divider_x = _to_fractions(np.full(len(rows), divider), left, right)
            draw_points(divider_x, rows, plotext.marker("│", plotext.pixel()), False)
    for band, shade in zip(bands, _SHADES, strict=False):
        band_x, band_y = _sample_band_points(band, (left, right), (low, high), width, height)
        draw_points(band_x, y_axis.to_rows(band_y), plotext.marker(shade, plotext.pixel()), False)
    layers = zip(lines, points, error_bars, cycle(COLOURS), strict=False)
    for curve, (x, y), bars, code in layers:
        for bar_x, bar_y in bars:
            rows = y_axis.to_rows(_to_fractions(bar_y, low, high))
            marker = plotext.marker("braille", plotext.pixel(code))
            draw_points(_to_fractions(bar_x, left, right), rows, marker, True)
        marker = plotext.marker(curve.marker, plotext.pixel(code))
        for segment in (
            _split_at_missing_values(curve, x, (right - left) / (2 * width)) if len(x) else ()
        ):
            rows = y_axis.to_rows(_to_fractions(y[segment], low, high))
            draw_points(
                _to_fractions(x[segment], left, right), rows, marker, curve.marker == "braille"
            )
    y_ruler = figure.ruler("y").alignment("edge").lim(0, y_axis.row_count)
    y_labels = ticks.format_tick_labels(y_axis.tick_values)
    y_ruler.ticks([row + 0.5 for row in y_axis.tick_rows], y_labels)
    x_ticks, x_labels = _select_x_ticks(left, right, width, has_integer_x, x_formatter)
    margin = max(map(len, y_labels), default=0) + 1
    x_axis = ticks.format_label_row(
        _to_fractions(np.array(x_ticks), left, right), x_labels, margin, width
    )
    return str(figure.build().string(colorless=not colour)).rstrip("\n") + "\n" + x_axis


def _select_x_ticks(
    left: float, right: float, width: int, is_integer: bool, formatter: TickFormatter | None
) -> tuple[list[float], list[str]]:
    """Return the tick values from `left` to `right`, and their labels, that fit `width` cells."""
    last_label = formatter([int(right)])[0] if formatter else format_number(right)
    max_count = max(2, width // max(8, len(last_label) + 6))
    values = ticks.compute_linear_ticks(left, right, max_count, is_integer)
    if is_integer and (not values or values[0] - left > (right - left) / (len(values) + 3)):
        values.insert(0, math.ceil(left))
    labels = formatter([*map(int, values)]) if formatter else ticks.format_tick_labels(values)
    return values, labels


def _sample_band_points(
    band: Band, x_range: tuple[float, float], y_range: tuple[float, float], width: int, height: int
) -> tuple[list[float], list[float]]:
    """Return x and y fractions of points that are dense enough to cover every cell of `band`."""
    x_fractions = _to_fractions(band.x, *x_range)
    x = np.linspace(
        x_fractions[0], x_fractions[-1], 2 + int(2 * width * (x_fractions[-1] - x_fractions[0]))
    )
    low, high = (
        np.interp(x, x_fractions, _to_fractions(bound.clip(*y_range), *y_range))
        for bound in band.bounds.T
    )
    return np.tile(x, height).tolist(), np.linspace(low, high, height).ravel().tolist()


def _to_fractions(values: NDArray[Any], low: float, high: float) -> list[float]:
    """Scale `values` from `low`..`high` to 0..1. Halving first prevents overflow."""
    return np.clip((values / 2 - low / 2) / (high / 2 - low / 2), 0, 1).tolist()  # type: ignore[no-any-return]


def _get_finite_points(curve: Curve, log: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the finite x and y values of `curve`. With `log`, y is its base-10 logarithm."""
    x, y = np.asarray(curve.x, dtype=float), np.asarray(curve.y, dtype=float)
    is_finite = np.isfinite(y) & np.isfinite(x)
    x, y = x[is_finite], y[is_finite]
    if log:
        y = np.log10(np.maximum(y, y[y > 0].min(initial=1.0)))
    return x, y


def _split_at_missing_values(curve: Curve, x: NDArray[Any], dot_width: float) -> list[slice]:
    """Return slices of `x`, split where a run of missing values spans at least `dot_width`."""
    missing_x = np.asarray(curve.x, dtype=float)[np.isnan(np.asarray(curve.y, dtype=float))]
    boundaries = [
        0,
        *(np.flatnonzero(np.diff(np.searchsorted(missing_x, x)) >= max(1, dot_width)) + 1),
        len(x),
    ]
    return [slice(start, end) for start, end in pairwise(boundaries)]


def _downsample_points(
    x: NDArray[Any], y: NDArray[Any], column_count: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Downsample to the minimum and maximum `y` in each of `column_count` groups."""
    if len(x) <= 2 * column_count:
        return x, y
    group_size = -(-len(x) // column_count)
    groups = np.pad(y, (0, -len(y) % group_size), mode="edge").reshape(-1, group_size)
    starts = np.arange(len(groups)) * group_size
    indices = {0, len(x) - 1, *(starts + groups.argmin(axis=1)), *(starts + groups.argmax(axis=1))}
    return x[sorted(indices)], y[sorted(indices)]


def _compute_range(values: NDArray[Any]) -> tuple[float, float]:
    """Return the minimum and maximum of `values`, with a margin if they are equal."""
    low, high = float(values.min()), float(values.max())
    margin = 0.0 if high / 2 > low / 2 else abs(low) / 10 or 1.0
    return low - margin, high + margin
