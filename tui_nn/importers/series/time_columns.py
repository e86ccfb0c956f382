"""Detection of the columns that give each row's time, and of their direction."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.data.dates import parse_dates
from tui_nn.data.time_grid import infer_grid
from tui_nn.importers.delimited.cell_types import TIME_PATTERN
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.series import dates, month_names, week_numbers

TIME_HEADING = re.compile(
    r"(?!.*per[ _.])(.*[ _.])?(date|time(stamp)?|year|month|week|day|quarter|period|step)s?"
    r"([ _.(].*)?|t|yr|yyyy|mo|mon|mnth|mm|dd",
    re.I,
)
_HOUR_HEADING = re.compile(r"hours?|hr|hh", re.I)
_DATE_PART_HEADING = re.compile(r"month|mo|mon|mnth|mm|quarter|day|dd|hour|hr|hh", re.I)
_CYCLIC_HEADING = re.compile(r"mo|mnth|mm|week|day|dd|quarter|period|time", re.I)
_YEAR = re.compile(r"(?<!\d)(1[89]|20)\d\d(?!\d)")
_FINER_UNITS = {
    "Y": ("M", 1, 12),
    "M": ("D", 1, 31),
    "D": ("m", 0, 24),
}  # Hours are kept as minutes.


@dataclass
class TimeColumns:
    """The columns that form a table's time axis, and each row's timestamp."""

    columns: list[Column]
    timestamps: Array  # Dates, or else numbers that order the rows
    ambiguity_warning: str = ""  # Set if another date order is equally plausible
    is_index: bool = True  # Whether `timestamps` measure time, so that rows can be aligned by them

    @property
    def dates(self) -> Array | None:
        return self.timestamps if self.timestamps.dtype.kind == "M" else None

    @cached_property
    def steps(self) -> Array:
        return np.array(np.diff(self.timestamps[self.timestamps == self.timestamps]), float)

    @property
    def is_descending(self) -> bool:
        return bool((self.steps < 0).sum() > (self.steps > 0).sum())

    @cached_property
    def is_ordered(self) -> bool:
        """Whether the timestamps are nearly monotonic and nearly unique."""
        is_forward_step = self.steps < 0 if self.is_descending else self.steps > 0
        if is_forward_step.all() or self.dates is None:
            return True
        return bool(
            is_forward_step.mean() >= 0.9 and len(np.unique(self.dates)) > 0.9 * len(self.dates)
        )


def find_time_columns(table: ParsedTable) -> TimeColumns | None:
    """Return the first ordered time axis of `table`, or else an unordered one, or None."""
    columns = table.selected_columns if len(table.selected_columns) > 1 and len(table) else []
    unordered_axes = []
    for column in sorted(columns, key=lambda column: not column.is_date_shaped):
        dates_by_order = _parse_date_column(column, table.options.likely_kind == "series")
        axes_by_order = {
            order: _add_date_parts(TimeColumns([column], dates_by_order[order]), table)
            for order in dates_by_order
        }
        if axes_by_order and (
            (time_axis := _select_date_order(axes_by_order, table)).is_ordered or column.role
        ):
            return time_axis
        unordered_axes += (
            [time_axis] if axes_by_order and _is_unordered_time_axis(time_axis, table) else []
        )
    step_axes = filter(None, map(_parse_step_column, [] if unordered_axes else columns))
    return next(step_axes, unordered_axes[0] if unordered_axes else None)


def _is_unordered_time_axis(time_axis: TimeColumns, table: ParsedTable) -> bool:
    """Return whether unordered dates index the rows. Years may also be an input of a table."""
    if not time_axis.columns[0].is_numeric or table.options.likely_kind == "series":
        return True
    distinct_times = np.unique(time_axis.timestamps)
    is_distinct = len(distinct_times) > 0.75 * len(time_axis.timestamps)
    return is_distinct and infer_grid(distinct_times) is not None


def has_dates(column: Column) -> bool:
    """Return whether `column` holds dates or times, and not only ranges such as 10-14."""
    samples = column.sample_values if column.is_date_shaped else []
    return bool(samples) and (
        all(map(TIME_PATTERN.fullmatch, samples)) or bool(dates.parse_dates(samples))
    )


def _parse_date_column(column: Column, expects_series: bool) -> dict[str, Array]:
    """Return the dates of `column` for each valid date order; empty if it holds no dates."""
    if column.role == "date":
        with suppress(ValueError):
            return {"": parse_dates(column.factorized[0])[column.factorized[1]]}
    if column.is_date_shaped or (
        not column.is_numeric and dates.may_contain_month_names(column.sample_values)
    ):
        return {
            order: parsed_dates[column.factorized[1]]
            for order, parsed_dates in dates.parse_dates(column.factorized[0]).items()
        }
    if not column.is_numeric or column.role or len(column.non_missing) < len(column):
        return {}
    values, is_named = column.values, TIME_HEADING.fullmatch(column.name)
    if "date" in column.name.lower() and 2e4 < values.min() < 6e4 and column.is_integer:
        return {"": np.datetime64("1899-12-30") + values.astype("m8[D]")}  # Excel serial dates
    if (numeric_dates := dates.parse_numeric_dates(values)) is None or is_named:
        return {} if numeric_dates is None else {"": numeric_dates}
    # Without a time heading, numbers are dates only if they are evenly spaced.
    steps = np.abs(np.diff(numeric_dates).astype(int))
    max_step = 12 if numeric_dates.dtype == "M8[M]" else 10
    is_evenly_spaced = len(steps) > 1 and steps.max() <= (1 if np.ptp(steps) else max_step)
    if len(steps) > 5 and not is_evenly_spaced:  # A few rows may be late, repeated or skipped.
        step = np.median(steps)
        is_evenly_spaced = 0 < step <= max_step and np.mean(steps == step) >= 0.7
    if not is_evenly_spaced and expects_series and column.index == 0:  # Years in a long-form file
        is_evenly_spaced = column.distinct_count > 3 and bool(
            (np.diff(np.unique(numeric_dates)).astype(int) == 1).all()
        )
    is_timestamp = (
        column.index == 0 and len(steps) > 1 and values[0] > 1e5 and not column.is_id(True)
    )
    return {"": numeric_dates} if is_evenly_spaced or is_timestamp else {}


def _select_date_order(axes_by_order: dict[str, TimeColumns], table: ParsedTable) -> TimeColumns:
    """Return the axis of --date-order, or else the one whose dates are most evenly spaced."""

    def compute_irregularity(order: str) -> tuple[float, ...]:
        time_axis = axes_by_order[order]
        is_missing = np.isnat(time_axis.timestamps)
        steps = np.diff(np.unique(time_axis.timestamps[~is_missing])).astype(float)
        relative_range = np.ptp(steps) / steps.min() if len(steps) else 0
        return int(is_missing.sum()), not time_axis.is_ordered, round(np.log1p(relative_range))

    def compute_implausibility(order: str) -> tuple[float, ...]:
        """Return a sort key that prefers month starts, and then the shortest total time span."""
        days = axes_by_order[order].timestamps
        are_month_starts = (days == days.astype("M8[M]")).all()
        return order == "year-first", not are_month_starts, np.abs(axes_by_order[order].steps).sum()

    if len(axes_by_order) == 1:
        return next(iter(axes_by_order.values()))
    if table.options.date_order in axes_by_order:
        return axes_by_order[table.options.date_order]
    best_order, *other_orders = sorted(
        axes_by_order,
        key=lambda order: (compute_irregularity(order), compute_implausibility(order)),
    )
    time_axis = axes_by_order[best_order]
    for order in other_orders:
        is_tied = compute_irregularity(order) == compute_irregularity(best_order)
        other_dates = axes_by_order[order].timestamps
        differing_rows = np.flatnonzero(time_axis.timestamps != other_dates)
        if order != "year-first" and is_tied and len(differing_rows):
            row = int(differing_rows[0])
            time_axis.ambiguity_warning = (
                f"Read {time_axis.columns[0].get_text(row)} as {time_axis.timestamps[row]}. "
                f"If it is {other_dates[row]}, give --date-order {order}."
            )
    return time_axis


def _add_date_parts(time_axis: TimeColumns, table: ParsedTable) -> TimeColumns:
    """Extend `time_axis` with month, week, day or time columns for as long as its dates repeat."""
    if time_axis.columns[0].role or (time_axis.steps > 0).all():
        return time_axis
    distinct_count = len(np.unique(time_axis.timestamps))
    if (len(time_axis.timestamps) - distinct_count) * 3 <= len(time_axis.steps):
        return time_axis
    years = time_axis.timestamps
    is_yearly = years.dtype == "M8[Y]" and not np.isnat(years).any()
    if is_yearly and (week_column := week_numbers.find_week_column(table.selected_columns)):
        timestamps = week_numbers.compute_week_timestamps(years, week_column.values)
        return TimeColumns([*time_axis.columns, week_column], timestamps)
    for column in table.selected_columns:
        if (
            column not in time_axis.columns
            and (offsets := _parse_date_part(column, time_axis.timestamps, table)) is not None
        ):
            finer_axis = TimeColumns([*time_axis.columns, column], time_axis.timestamps + offsets)
            reversal_fraction = min(np.mean(finer_axis.steps < 0), np.mean(finer_axis.steps > 0))
            # Unnamed numbers are a part of the date only if they put the rows in order.
            is_explicit_date_part = not column.is_numeric or _DATE_PART_HEADING.fullmatch(
                column.name
            )
            if (reversal_fraction < 0.05 or is_explicit_date_part) and len(
                np.unique(finer_axis.timestamps)
            ) > distinct_count:
                return _add_date_parts(finer_axis, table)
    return time_axis


def _parse_date_part(column: Column, coarse_dates: Array, table: ParsedTable) -> Array | None:
    """Return each row's offset from `coarse_dates`, if `column` can be the next smaller unit."""
    unit = np.datetime_data(coarse_dates.dtype)[0]
    if unit not in _FINER_UNITS or len(column.non_missing) < len(column):
        return None
    finer_unit, min_value, max_value = _FINER_UNITS[unit]
    is_named = bool(TIME_HEADING.fullmatch(column.name) or _HOUR_HEADING.fullmatch(column.name))
    if column.is_numeric:
        values = column.values if column.is_integer else None
    elif unit == "D" and all(map(TIME_PATTERN.fullmatch, column.sample_values)):
        return dates.parse_times_of_day(column.factorized[0]).take(column.factorized[1])
    else:
        values, is_named = _parse_month_column(column) if unit == "Y" else None, True
    if values is None or not min_value <= values.min() <= values.max() <= max_value:
        return None
    if (
        unit == "Y"
        and values.max() == 4
        and column.is_numeric
        and column.name[:1] not in ("m", "M")
    ):
        values, is_named = 3 * values - 2, True  # Quarters
    if not (is_named or not table.has_header or np.ptp(values) >= max_value - min_value - 1):
        return None
    return np.array((values - min_value) * (60 if finer_unit == "m" else 1), int).astype(
        f"m8[{finer_unit}]"
    )


def _parse_month_column(column: Column) -> Array | None:
    """Return each row's month, or None. Slow non-English names are tried only if likely."""
    texts, codes = column.factorized
    if all(re.fullmatch(r"[MQ]\d\d?", text) for text in texts):  # Statistical period codes
        first_months = [
            int(text[1:]) if text[0] == "M" else 3 * int(text[1:]) - 2 for text in texts
        ]
        return np.array(first_months).take(codes)
    if len(texts) > 24 or not all(map(month_names.may_be_month_name, texts)):
        return None
    is_cyclic = len(texts) == 12 < len(codes) and np.mean(codes[12:] == codes[:-12]) > 0.9
    is_likely = (
        is_cyclic
        or TIME_HEADING.fullmatch(column.name)
        or month_names.parse_english_month(texts[0])
    )
    month_by_name = month_names.parse_month_names(texts) if is_likely else None
    return np.array([month_by_name[text] for text in texts])[codes] if month_by_name else None


def _extract_years(column: Column) -> Array | None:
    """Return the years in texts such as "4. Quartal 2023" or "2022-23", if they are monotonic."""
    if not all(map(_YEAR.search, column.sample_values)):
        return None
    matches = [_YEAR.search(text) for text in column.factorized[0]]
    years = np.array([float(year[0]) if year else np.nan for year in matches])[column.factorized[1]]
    steps = np.diff(years)
    return (
        years
        if steps.any() and any(np.isin(steps, (0, direction)).all() for direction in (1, -1))
        else None
    )


def _parse_step_column(column: Column) -> TimeColumns | None:
    """Return an axis without dates: evenly spaced numbers, month names, or times of day."""
    if column.role or not (TIME_HEADING.fullmatch(column.name) or column.index == 0):
        return None
    if column.is_numeric:
        return _build_numeric_time_axis(column) if TIME_HEADING.fullmatch(column.name) else None
    if np.count_nonzero(np.diff(column.factorized[1])) < 0.9 * (len(column) - 1):
        return None
    if (months := _parse_month_column(column)) is not None:
        return _unwrap_cycle(column, months, 12)
    if (years := _extract_years(column)) is not None:
        return TimeColumns([column], years, is_index=False)
    if has_dates(column):
        times = dates.parse_times_of_day(column.factorized[0])[column.factorized[1]]
        minutes = times / np.timedelta64(1, "m")
        return _unwrap_cycle(column, minutes, 1440) or TimeColumns(
            [column], minutes, is_index=False
        )
    is_time = TIME_HEADING.fullmatch(column.name) and (column.is_free_text or column.index == 0)
    return TimeColumns([column], np.arange(len(column)), is_index=False) if is_time else None


def _build_numeric_time_axis(column: Column) -> TimeColumns | None:
    """Return the time axis of a column of mostly evenly spaced numbers."""
    values = column.values
    steps = np.diff(values)
    median_step = np.median(steps) if len(steps) else 0
    if not median_step or np.mean(np.abs(steps / median_step - 1) < 0.25) <= 0.7:
        return None
    low, high = column.non_missing.min(), column.non_missing.max()
    if high > 366 and column.distinct_count < len(column) / 2:
        return None  # A panel of several series
    # Months, weeks and days of a calendar start again, at 0 or 1.
    restarts = (values[1:] if median_step > 0 else values[:-1])[steps * median_step < 0]
    if not (_CYCLIC_HEADING.search(column.name) and high <= 366 and (restarts <= 1).any()):
        return TimeColumns([column], values)
    time_axis = _unwrap_cycle(column, values, 12) if (low, high) == (1, 12) else None
    return time_axis or TimeColumns([column], values, is_index=False)


def _unwrap_cycle(column: Column, values: Array, period: int) -> TimeColumns | None:
    """Return an axis of `values` unwrapped modulo `period`, or None if it is not monotonic."""
    steps = (np.diff(values) + period / 2) % period - period / 2
    if not ((steps >= 0).all() or (steps <= 0).all()):
        return None
    return TimeColumns([column], values[0] + np.r_[0, steps.cumsum()], is_index=bool(steps.all()))
