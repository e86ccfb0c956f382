"""Alignment of timed values to a regular index: sorted, one for each time, none skipped."""

from dataclasses import dataclass

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.data.time_grid import TimeGrid, infer_grid
from tui_nn.errors import UserError
from tui_nn.text.numbers import format_round_trip
from tui_nn.text.strings import format_count, format_list

INSERTED = -1  # In `source_rows`, for a skipped step
NO_REGULAR_STEP = (
    "The dates have no regular step. The values are taken in date order as if evenly spaced, "
    "and forecasts have no dates."
)
_HOUR = np.timedelta64(1, "h")


class DuplicateTimeError(UserError):
    """One time has different values. `rows` are the indices of the first such time's rows."""

    def __init__(self, message: str, hint: str, rows: Array, time_count: int) -> None:
        super().__init__(message, hint)
        self.args = (message, hint, rows, time_count)
        self.rows, self.time_count = rows, time_count


@dataclass(frozen=True, eq=False)
class Alignment:
    """The result of `align_values`. All arrays except `duplicate_rows` have equal length."""

    times: Array  # Dates or numbers, ascending. NaT or NaN where a row has none.
    values: Array
    source_rows: Array  # The input row of each value, or INSERTED
    is_off_grid: Array  # Mask of values that are stored, but excluded from training and forecasts
    duplicate_rows: Array  # Input rows that were merged into another row with their time
    grid: TimeGrid | None  # None if there is no regular step

    @property
    def is_unchanged(self) -> bool:
        is_same_order = np.array_equal(self.source_rows, np.arange(len(self.source_rows)))
        return is_same_order and not len(self.duplicate_rows)

    @property
    def is_reordered(self) -> bool:
        return bool((np.diff(self.source_rows[self.source_rows != INSERTED]) < 0).any())

    @property
    def is_irregular(self) -> bool:
        return self.grid is None and int(np.sum(~np.isnan(self.times))) > 1

    def describe_changes(self) -> list[str]:
        """Return a message for each kind of change that alignment made to the rows."""
        messages = ["The values were sorted by their dates."] if self.is_reordered else []
        if len(self.duplicate_rows):
            messages.append(f"Dropped {format_count(len(self.duplicate_rows), 'repeated value')}.")
        if len(skipped := self.times[self.source_rows == INSERTED]):
            messages.append(f"Skipped dates count as missing values: {format_times(skipped)}.")
        return messages

    def describe_limitations(self) -> list[str]:
        """Return a message for each irregularity that remains after alignment."""
        if self.is_off_grid.any():
            return [
                "Forecasts leave out what does not fit the step of the other dates: "
                f"{format_times(self.times[self.is_off_grid])}."
            ]
        return [NO_REGULAR_STEP] if self.is_irregular else []


def format_times(times: Array) -> str:
    sample = times if len(times) <= 6 else np.r_[times[:5], times[-1:]]
    texts = [str(time) if times.dtype.kind == "M" else f"{time:.10g}" for time in sample]
    return format_list(texts) + (f" ({len(times):,} in all)" if len(times) > 5 else "")


def align_values(
    times: Array, values: Array, aggregation: str | None = None, fills_steps: bool = True
) -> Alignment:
    """Sort `values` by `times`, merge those that share a time, and insert NaN for skipped steps.

    `aggregation` is first, last, mean or sum. Without it, different values for one time raise
    DuplicateTimeError. A row without a time stays behind the row that precedes it in time.
    """
    grid = None
    if (times[1:] > times[:-1]).all() and len(times) > 1:  # The usual case, without any sorting
        grid, rows = infer_grid(times), np.arange(len(times))
        if grid and grid.is_on_grid.all() and np.ptp(grid.positions) == len(times) - 1:
            return Alignment(times, values, rows, ~grid.is_on_grid, rows[:0], grid)
    has_time = ~np.isnan(times)
    timed_rows = np.flatnonzero(has_time)
    sorted_rows = timed_rows[np.argsort(times[timed_rows], kind="stable")]
    rows, merged_values, clock_change_rows = _merge_rows(times, values, sorted_rows, aggregation)
    is_duplicate = has_time.copy()
    is_duplicate[rows] = is_duplicate[clock_change_rows] = False
    untimed_rows, anchors = _anchor_untimed_rows(times)
    grid = grid or infer_grid(times[rows])
    skipped = _find_skipped_times(grid, times[rows], anchors) if grid and fills_steps else times[:0]

    # The sort is stable, so each untimed row follows its anchor.
    order = np.argsort(np.r_[times[rows], times[clock_change_rows], skipped, anchors], stable=True)
    leading_count = int(np.isnan(anchors).sum())
    order = np.roll(order, leading_count)  # NaT sorts last.
    source_rows = np.r_[rows, clock_change_rows, np.full(len(skipped), INSERTED), untimed_rows]
    is_off_grid = np.zeros(len(order), bool)
    is_off_grid[: len(rows)] = ~grid.is_on_grid if grid else False
    is_off_grid[len(rows) : len(rows) + len(clock_change_rows)] = True
    missing = np.full(len(skipped), np.nan)
    return Alignment(
        np.r_[times[rows], times[clock_change_rows], skipped, times[untimed_rows]][order],
        np.r_[merged_values, values[clock_change_rows], missing, values[untimed_rows]][order],
        source_rows[order],
        is_off_grid[order],
        np.flatnonzero(is_duplicate),
        grid,
    )


def _merge_rows(
    times: Array, values: Array, rows: Array, aggregation: str | None
) -> tuple[Array, Array, Array]:
    """Return one row and one value for each time, and the rows that a clock change repeats."""
    is_first = np.r_[True, times[rows[1:]] != times[rows[:-1]]][: len(rows)]
    if is_first.all():
        return rows, values[rows], rows[:0]
    # Drop a missing value if another row with the same time has a number.
    is_number = ~np.isnan(values[rows])
    has_number = np.logical_or.reduceat(is_number, np.flatnonzero(is_first))
    rows = rows[is_number | (is_first & ~has_number[np.cumsum(is_first) - 1])]
    starts = np.flatnonzero(np.r_[True, times[rows[1:]] != times[rows[:-1]]])
    counts, sorted_values = np.diff(starts, append=len(rows)), values[rows]
    if aggregation in ("mean", "sum"):
        weights = 1 / counts.repeat(counts) if aggregation == "mean" else 1
        return rows[starts], np.add.reduceat(sorted_values * weights, starts), rows[:0]
    selected = rows[starts + counts - 1 if aggregation == "last" else starts]
    lows, highs = (bound.reduceat(sorted_values, starts) for bound in (np.minimum, np.maximum))
    conflicts = np.flatnonzero(lows < highs)
    if aggregation or not len(conflicts):
        return selected, values[selected], rows[:0]
    is_repeated_hour = _is_clock_change(times[selected])[conflicts] & (counts[conflicts] == 2)
    if is_repeated_hour.all():
        return selected, values[selected], rows[starts[conflicts] + 1]
    first = conflicts[is_repeated_hour.argmin()]
    conflict_rows = rows[starts[first] : starts[first] + counts[first]]
    distinct_values = dict.fromkeys(values[conflict_rows].tolist())
    raise DuplicateTimeError(
        f"{format_times(times[conflict_rows[:1]])} has different values: "
        f"{format_list([format_round_trip(value) for value in distinct_values])}.",
        "Give one value for each date.",
        conflict_rows,
        len(conflicts),
    )


def _is_clock_change(times: Array) -> Array:
    """Return a mask of the local times that the end of daylight saving time may repeat."""
    is_hourly = times.dtype.kind == "M" and np.datetime_data(times.dtype)[0] not in "YMWD"
    if not is_hourly or len(times) < 3 or np.median(np.diff(times) / _HOUR) > 1:
        return np.zeros(len(times), bool)
    days, years = times.astype("M8[D]"), times.astype("M8[Y]")
    # The Sundays on either side of 1 November, and the first in April for the southern hemisphere
    november, april = ((years + np.timedelta64(n, "M")).astype("M8[D]") for n in (10, 3))
    sundays = [
        np.busday_offset(start, offset, "forward", "Sun")
        for start, offset in ((november, -1), (november, 0), (april, 0))
    ]
    hours = (times - days) / _HOUR
    mask: Array = (days == sundays).any(axis=0) & (hours >= 1) & (hours < 4)
    return mask


def _anchor_untimed_rows(times: Array) -> tuple[Array, Array]:
    """Return the rows without a time, oldest first, and the time of the row before each."""
    has_time = ~np.isnan(times)
    rows = np.arange(len(times))
    if has_time.all():
        return rows[:0], times[:0]
    valid_times = times[has_time]
    if np.sum(valid_times[1:] < valid_times[:-1]) > np.sum(valid_times[1:] > valid_times[:-1]):
        rows, times, has_time = rows[::-1], times[::-1], has_time[::-1]
    previous = np.maximum.accumulate(np.where(has_time, np.arange(len(times)), 0))
    return rows[~has_time], times[previous][~has_time]


def _find_skipped_times(grid: TimeGrid, times: Array, anchors: Array) -> Array:
    """Return the skipped times. Each untimed row occupies one step after its anchor."""
    positions = grid.positions
    intervals = np.searchsorted(times[grid.is_on_grid], anchors[~np.isnan(anchors)], "right")
    untimed_counts = np.bincount(intervals, minlength=len(positions) + 1)[1:-1]
    counts = np.maximum(np.diff(positions) - 1 - untimed_counts, 0)
    ends = positions[1:].repeat(counts)
    return grid.get_times(ends - (counts.cumsum().repeat(counts) - np.arange(counts.sum())))
