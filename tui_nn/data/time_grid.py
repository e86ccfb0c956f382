"""Inference of a series' regular time step, and of the times that lie on it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array

_DAY, _MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
_WEEKDAY_NAMES = ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")  # Day 0 of numpy is a Thursday.
_IS_WORKDAY = np.array([name not in ("Sat", "Sun") for name in _WEEKDAY_NAMES])
_MIN_ON_GRID_FRACTION = 0.9
_MIN_SINGLE_STEP_FRACTION = 0.3  # Of the intervals between consecutive times
_MAX_JITTER = 0.15  # As a fraction of the step. It admits a weekly date that is one day off.
_MAX_OUTLIER_COUNT = 3  # At each end
_MIN_OUTLIER_STEPS = 10


@dataclass(frozen=True)
class _DayRule:
    """Selects one day in each month."""

    day_offset: int  # From the first of the month, clipped to the month's length
    roll: Literal["forward", "backward"] | None = None  # Direction in which to find `weekmask`
    weekmask: str = "Mon Tue Wed Thu Fri"

    def get_days(self, months: Array) -> Array:
        month_ends = (months + _MONTH).astype("M8[D]") - _DAY
        days: Array = np.minimum(months + self.day_offset * _DAY, month_ends)
        return np.busday_offset(days, 0, self.roll, self.weekmask) if self.roll else days


@dataclass(frozen=True, eq=False)
class TimeGrid:
    """Equally spaced slots, of which a repeating subset is in use, such as Monday to Friday.

    A tick is a time as a number: of months if `day_rule` is set, and else of the unit of `dtype`.
    """

    is_on_grid: Array  # For each time that the grid was inferred from
    slots: Array  # For each of those times that is on the grid
    ticks: Array  # Of those slots
    step: float  # In ticks
    is_slot_used: Array  # One cycle, starting at slot 0
    dtype: np.dtype
    day_rule: _DayRule | None = None
    time_of_day: np.timedelta64 | None = None  # Added to ticks that count days or months

    @property
    def positions(self) -> Array:
        """The grid index of each on-grid time. Slots outside the schedule are not counted."""
        cycles, offsets = np.divmod(self.slots, len(self.is_slot_used))
        used_counts = np.cumsum(self.is_slot_used)
        positions: Array = cycles * used_counts[-1] + used_counts[offsets] - 1
        return positions

    @property
    def schedule(self) -> str:
        """A description of the slots in use, such as "weekdays". Empty if all are in use."""
        if self.is_slot_used.all():
            return ""
        by_day = self.is_slot_used.reshape(7, -1)
        is_day_used = by_day.any(axis=1)
        names = [_WEEKDAY_NAMES[day % 7] for day in range(4, 11) if is_day_used[day % 7]]
        days = "weekdays" if (is_day_used == _IS_WORKDAY).all() else " ".join(names)
        hours = "" if by_day[is_day_used].all() else "part of each day"
        return ", ".join(filter(None, ["" if is_day_used.all() else days, hours]))

    def get_times(self, positions: Array) -> Array:
        """Return the time at each of `positions`, which may lie beyond either end."""
        used_offsets = np.flatnonzero(self.is_slot_used)
        cycles, ranks = np.divmod(positions, len(used_offsets))
        slots = cycles * len(self.is_slot_used) + used_offsets[ranks]
        previous = np.maximum(np.searchsorted(self.slots, slots, "right") - 1, 0)
        ticks: Array = self.ticks[previous] + (slots - self.slots[previous]) * self.step
        if self.time_of_day is None:
            return ticks.astype(self.dtype)
        days = self.day_rule.get_days(ticks.astype("M8[M]")) if self.day_rule else ticks
        times: Array = (days.astype("M8[D]") + self.time_of_day).astype(self.dtype)
        return times

    def get_next_times(self, count: int) -> Array:
        return self.get_times(self.positions[-1] + np.arange(1, count + 1))


def infer_grid(times: Array) -> TimeGrid | None:
    """Return the grid of strictly increasing dates or numbers, or None if they have none."""
    if len(times) < 2:
        return None
    start, stop = _find_inlier_range(times)
    inliers = times[start:stop]
    grid = _fit_dates(inliers) if times.dtype.kind == "M" else _fit_ticks(inliers.astype(float))
    if grid is None:
        return None
    return replace(grid, is_on_grid=np.pad(grid.is_on_grid, (start, len(times) - stop)))


def _find_inlier_range(times: Array) -> tuple[int, int]:
    """Return the slice bounds without isolated times at either end, as a mistyped year gives."""
    margin = min(_MAX_OUTLIER_COUNT, len(times) // 4)
    if not margin:
        return 0, len(times)
    is_dated = times.dtype.kind == "M"
    if is_dated and np.datetime_data(times.dtype)[0] in "YM":
        times = times.astype("M8[D]")
    intervals = np.diff(times) / _DAY if is_dated else np.diff(times)
    inner_intervals = intervals[margin:-margin]
    step = np.median(inner_intervals)
    # Most of a year, or else longer than the series itself
    min_distance = min(300 if is_dated else np.inf, inner_intervals.sum() + 2 * margin * step)
    threshold = max(0.99 * _MIN_OUTLIER_STEPS * step, 3 * inner_intervals.max(), min_distance)

    def count_outliers(from_end: Array) -> int:
        for count in range(margin, 0, -1):
            is_run = count > 1 and from_end[: count - 1].max() < 1.5 * step
            if from_end[count - 1] >= threshold and not is_run:
                return count
        return 0

    return count_outliers(intervals), len(times) - count_outliers(intervals[::-1])


def _fit_dates(dates: Array) -> TimeGrid | None:
    if np.datetime_data(dates.dtype)[0] in "YMW":
        grid = _fit_ticks(dates.astype(np.int64))
        return grid and replace(grid, dtype=dates.dtype)
    days = dates.astype("M8[D]")
    day_intervals = np.diff(days).astype(np.int64)
    if np.median(day_intervals) >= 27:
        grid = _fit_months(days)
    else:
        ticks_per_day = int(_DAY.astype(np.diff(dates[:2]).dtype).astype(np.int64))
        if grid := _fit_ticks(dates.astype(np.int64), ticks_per_day):
            return replace(grid, dtype=dates.dtype)
        # One value a day, taken at any hour
        grid = _fit_ticks(days.astype(np.int64), 1) if day_intervals.all() else None
    time_of_day = np.sort(dates - days)[len(dates) // 2]
    return grid and replace(grid, dtype=dates.dtype, time_of_day=time_of_day)


def _fit_months(days: Array) -> TimeGrid | None:
    """Fit a step of whole months, or a constant long step such as 28 days."""
    months = days.astype("M8[M]")
    day_offsets = (days - months).astype(np.int64)
    common_offset = int(_find_mode(day_offsets))
    weekday = _WEEKDAY_NAMES[days[-1].astype(int) % 7]
    rules = [
        _DayRule(30),
        _DayRule(common_offset),
        _DayRule(int(day_offsets.max())),
        _DayRule(30, "backward"),
        _DayRule(common_offset, "forward"),
        _DayRule(common_offset, "backward"),
        _DayRule(int(day_offsets.min()), "forward"),
        _DayRule(common_offset // 7 * 7, "forward", weekday),
        _DayRule(30, "backward", weekday),
    ]
    match_fractions = [np.mean(rule.get_days(months) == days) for rule in rules]
    rule = rules[int(np.argmax(match_fractions))]
    intervals = np.diff(days).astype(np.int64)
    common_interval = _find_mode(intervals)
    is_constant = common_interval > 1 and np.mean(intervals % common_interval == 0) >= 0.9
    if is_constant and max(match_fractions) < 1:
        return _fit_ticks(days.astype(np.int64))
    # A date near the end of a month may belong to the next one, and the reverse.
    neighbours = months[:, None] + np.arange(-1, 2) * _MONTH
    distances = np.abs(rule.get_days(neighbours) - days[:, None]).astype(np.int64)
    if np.mean(distances.min(axis=1) <= 5) >= _MIN_ON_GRID_FRACTION:
        months = neighbours[np.arange(len(days)), distances.argmin(axis=1)]
    elif np.mean(np.diff(months) == _MONTH) < _MIN_ON_GRID_FRACTION:
        return None
    # Of several dates in one month, only the nearest to the rule is on the grid.
    indices = _select_nearest(months.astype(np.int64), distances.min(axis=1))
    if len(indices) < 2 or not (grid := _fit_ticks(months[indices].astype(np.int64))):
        return None
    is_on_grid = np.zeros(len(days), bool)
    is_on_grid[indices] = grid.is_on_grid
    is_regular = is_on_grid.mean() >= _MIN_ON_GRID_FRACTION
    return replace(grid, is_on_grid=is_on_grid, day_rule=rule) if is_regular else None


def _fit_ticks(ticks: Array, ticks_per_day: int = 0) -> TimeGrid | None:
    """Return the grid of the first candidate step that fits `ticks`, or None.

    `ticks_per_day` is 0 if a tick is neither a day nor a fraction of one.
    """
    intervals = np.diff(ticks)
    if (intervals == intervals[0]).all():
        is_on_grid, slots = np.ones(len(ticks), bool), np.arange(len(ticks))
        return TimeGrid(is_on_grid, slots, ticks, intervals[0], np.ones(1, bool), ticks.dtype)
    lengths, counts = np.unique(intervals, return_counts=True)
    frequent_indices = [
        index for index in np.argsort(-counts, kind="stable")[:3] if counts[index] > len(ticks) / 7
    ]
    median = np.sort(intervals)[(len(intervals) - 1) // 2]
    steps = [*lengths[frequent_indices], median]
    for unit in (ticks_per_day // 1440, ticks_per_day // 24, ticks_per_day):
        # Clocks jitter around whole minutes, hours or days.
        if unit > 1 and abs((rounded := round(median / unit) * unit) - median) < median / 20:
            steps.insert(0, rounded)
    if ticks_per_day <= median < 7 * ticks_per_day:
        steps.append(ticks_per_day)
    for allows_drift in (False, True):
        for step in dict.fromkeys(steps):
            if grid := _fit_step(ticks, step, ticks_per_day, allows_drift):
                return grid
    return None


def _fit_step(ticks: Array, step: float, ticks_per_day: int, allows_drift: bool) -> TimeGrid | None:
    """Return the grid with this `step`, or None if too few `ticks` lie on it.

    With `allows_drift`, each tick is measured from the previous one, not from a fixed phase.
    """
    if allows_drift:
        step_counts = np.diff(ticks) / step
        if np.mean(np.abs(step_counts - step_counts.round()) < 0.1) < _MIN_ON_GRID_FRACTION:
            return None
        slots = np.r_[0, step_counts.round().cumsum()].astype(np.int64)
        slot_ticks = ticks
    else:
        phase = _find_mode(ticks % step)
        slots = np.round((ticks - phase) / step).astype(np.int64)
        slot_ticks = phase + slots * step
    jitter = np.abs(ticks - slot_ticks) / step
    indices = _select_nearest(slots, jitter)
    if np.sum(jitter[indices] <= _MAX_JITTER) < _MIN_ON_GRID_FRACTION * len(ticks):
        return None
    is_slot_used = np.ones(1, bool)
    if not allows_drift and step <= ticks_per_day <= 1440 * step and not ticks_per_day % step:
        is_slot_used = _find_used_slots(slots[indices], int(ticks_per_day // step))
        indices = indices[is_slot_used[slots[indices] % len(is_slot_used)]]
    is_on_grid = np.zeros(len(ticks), bool)
    is_on_grid[indices] = True
    grid = TimeGrid(
        is_on_grid, slots[indices], slot_ticks[indices], step, is_slot_used, ticks.dtype
    )
    return grid if is_on_grid.mean() >= _MIN_ON_GRID_FRACTION and _is_dense(grid) else None


def _is_dense(grid: TimeGrid) -> bool:
    """Return whether the skipped steps are few enough to be filled with missing values."""
    skipped_counts = np.diff(grid.positions) - 1
    time_count, total = len(grid.is_on_grid), skipped_counts.sum()
    single_step_count = np.sum(skipped_counts == 0)
    return bool(
        single_step_count >= _MIN_SINGLE_STEP_FRACTION * len(skipped_counts)
        and single_step_count >= (2 if total > 2 else 1)
        and total - skipped_counts.max() <= 2 * time_count  # One long outage is allowed.
        and total <= min(10 * time_count, limits.MAX_SERIES_VALUES - time_count)
    )


def _find_used_slots(slots: Array, slots_per_day: int) -> Array:
    """Return a mask of one week's slots, without days and hours that are regularly skipped."""
    days = np.unique(slots // slots_per_day)
    is_day_used = _find_used_offsets(days, 7)
    if is_day_used.all() and _IS_WORKDAY[days % 7].all() and np.ptp(days) >= len(days) + 1:
        weekend_count = np.count_nonzero(np.diff((days + 3) // 7))
        is_day_used = _IS_WORKDAY if weekend_count else is_day_used
    day_indices = np.searchsorted(days, slots // slots_per_day)
    slots_in_used_days = day_indices * slots_per_day + slots % slots_per_day
    return np.outer(is_day_used, _find_used_offsets(slots_in_used_days, slots_per_day)).ravel()


def _find_used_offsets(slots: Array, cycle_length: int) -> Array:
    """Return a mask of a cycle's offsets, without those that are empty too often for chance."""
    offsets = np.arange(cycle_length)
    possible_counts = (slots[-1] - offsets) // cycle_length - (
        slots[0] - 1 - offsets
    ) // cycle_length
    observed_counts = np.bincount(slots % cycle_length, minlength=cycle_length)
    rates = observed_counts / np.maximum(possible_counts, 1)
    is_used: Array = (rates > 0.25 * rates.max()) | (possible_counts < 2)
    skip_rate = ((possible_counts - observed_counts)[is_used].sum() + 1) / (
        possible_counts[is_used].sum() + 2
    )
    probability = skip_rate ** (possible_counts - 2 * observed_counts)[~is_used].sum()
    return is_used if probability < 0.002 else np.ones(cycle_length, bool)


def _select_nearest(slots: Array, distances: Array) -> Array:
    """Return, for each distinct value of the sorted `slots`, the index with the least distance."""
    if np.diff(slots).all():
        return np.arange(len(slots))
    order = np.lexsort((distances, slots))
    indices: Array = order[np.r_[True, np.diff(slots[order]) != 0]]
    return indices


def _find_mode(values: Array) -> float:
    """Return the most frequent of `values`, or their median if none is repeated."""
    distinct_values, counts = np.unique(values, return_counts=True)
    mode: float = distinct_values[counts.argmax() if counts.max() > 1 else len(counts) // 2]
    return mode
