"""Long-form files, in which key columns such as shop and item distinguish several series."""

import re
from collections.abc import Sequence

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.formats.read_options import READ_OPTIONS, make_ambiguity_error
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.series.time_columns import TIME_HEADING
from tui_nn.text.strings import format_count

_MAX_COMBINATIONS = 40  # With more series than this, one key column is asked about at a time.
_MAX_CHOICES = 300
_MIN_INTERLEAVED_LENGTH = 4  # Shorter groups are evenly spaced by chance too often.
_MIN_REGULAR_FRACTION = 0.8  # Of a series' intervals; the rest allows for skipped dates.
_STEP_TOLERANCE = 0.15  # As a fraction of the step. It admits months of 28 to 31 days.
_CALENDAR_CYCLE_DAYS = (1, 7, 365)


def require_single_series(
    table: ParsedTable, times: Array, columns: Sequence[Column], includes_value_column: bool
) -> None:
    """Raise AmbiguousFormatError for `where` if some of `columns` separate several series.

    `includes_value_column` means that the value column is among `columns`.
    """
    if includes_value_column and (
        numeric_columns := [column for column in columns if column.is_numeric]
    ):
        value_column = max(numeric_columns[::-1], key=lambda column: column.distinct_count)
        columns = [column for column in columns if column is not value_column]
    repeat_keys = _find_key_columns(times, columns)
    keys = repeat_keys or _find_interleaved_key(times, columns)
    if not keys:
        return
    groups = _group_rows([key.factorized[1] for key in keys])
    names = " and ".join(key.title for key in keys)
    prefix = "Dates repeat because the" if repeat_keys else "The"
    message = f"{prefix} file holds {groups.max() + 1:,} series, by {names}."
    if groups.max() >= _MAX_COMBINATIONS:
        keys, groups = keys[:1], _group_rows([keys[0].factorized[1]])
    _, first_rows, row_counts = np.unique(groups, return_index=True, return_counts=True)
    choices = {}
    for group in np.argsort(first_rows)[:_MAX_CHOICES]:
        row, row_count = int(first_rows[group]), int(row_counts[group])
        conditions = [f"{_get_column_specifier(table, key)}={key.get_text(row)}" for key in keys]
        choice = READ_OPTIONS["where"].value_type.format_value(conditions)
        choices[choice] = f"{format_count(row_count, 'row')} from line {table.line_numbers[row]}"
    raise make_ambiguity_error(
        message, "where", choices, "combine them with --duplicate-dates mean or sum"
    )


def _find_key_columns(times: Array, columns: Sequence[Column]) -> list[Column]:
    """Return the fewest of `columns`, chosen greedily, within which `times` are nearly unique."""
    if (times[1:] > times[:-1]).all():
        return []
    groups = _group_rows([times])
    initial_count = duplicate_count = _count_duplicates(groups)
    if initial_count < 2:
        return []
    max_key_values = 2 * int(np.bincount(groups).max())
    candidates = [
        column
        for column in columns
        if (not column.is_numeric or column.is_integer)
        and 1 < column.distinct_count <= min(max_key_values, len(times) / 2)
    ]
    keys: list[Column] = []
    while candidates and duplicate_count > initial_count / 10:
        groups_by_column = {
            column: _group_rows([groups, column.factorized[1]]) for column in candidates
        }
        best_column = min(
            candidates,
            key=lambda column: (_count_duplicates(groups_by_column[column]), column.is_numeric),
        )
        if _count_duplicates(groups_by_column[best_column]) == duplicate_count:
            break
        groups, duplicate_count = (
            groups_by_column[best_column],
            _count_duplicates(groups_by_column[best_column]),
        )
        keys.append(best_column)
        candidates.remove(best_column)
    resolves_duplicates = duplicate_count <= initial_count / 10
    return sorted(keys, key=lambda column: column.index) if resolves_duplicates else []


def _find_interleaved_key(times: Array, columns: Sequence[Column]) -> list[Column]:
    """Return the first of `columns` whose groups are regular series on alternating dates."""
    if times.dtype.kind != "M":
        return []
    for column in columns:
        can_be_key = (
            (not column.is_numeric or column.is_integer)
            and 1 < column.distinct_count <= min(len(times) / _MIN_INTERLEAVED_LENGTH, _MAX_CHOICES)
            and not TIME_HEADING.fullmatch(column.name)
            and not re.search("weekday|hour|season", column.name, re.I)
        )
        if can_be_key and _are_interleaved_series(times, column.factorized[1]):
            return [column]
    return []


def _are_interleaved_series(times: Array, codes: Array) -> bool:
    """Return whether the groups of rows with equal `codes` are separate regular series.

    Each group must have a constant time step that is longer than the step of the whole file.

    Groups that divide a day, a week or a year evenly, such as weekday names, are phases of one
    series.
    """
    has_time = ~np.isnat(times)
    days, codes = times[has_time].astype("M8[s]").astype(float) / 86_400, codes[has_time]
    group_steps = []
    for code in np.unique(codes):
        group_days = np.unique(days[codes == code])
        if len(group_days) < _MIN_INTERLEAVED_LENGTH or not _is_evenly_spaced(group_days):
            return False
        group_steps.append(np.median(np.diff(group_days)))
    all_days = np.unique(days)
    if len(group_steps) < 2 or min(group_steps) < 1.5 * np.median(np.diff(all_days)):
        return False
    is_calendar_cycle = np.isclose(np.median(group_steps), _CALENDAR_CYCLE_DAYS, rtol=0.01).any()
    # Five groups are enough for the workdays, whose intervals include the weekend.
    return not (is_calendar_cycle and (len(group_steps) >= 5 or _is_evenly_spaced(all_days)))


def _is_evenly_spaced(sorted_days: Array) -> bool:
    intervals = np.diff(sorted_days)
    is_regular = np.abs(intervals / np.median(intervals) - 1) <= _STEP_TOLERANCE
    return bool(is_regular.mean() >= _MIN_REGULAR_FRACTION)


def _group_rows(keys: Sequence[Array]) -> Array:
    """Return each row's index among the distinct combinations of `keys`."""
    groups = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        distinct_values, codes = np.unique(key, return_inverse=True, equal_nan=False)
        groups = np.unique(groups * len(distinct_values) + codes, return_inverse=True)[1]
    return groups


def _count_duplicates(groups: Array) -> int:
    return len(groups) - int(groups.max(initial=-1)) - 1


def _get_column_specifier(table: ParsedTable, column: Column) -> str:
    """Return the specifier of `column` for --where: its name if unambiguous, else its number."""
    is_usable = (
        column.name and "=" not in column.name and table.find_columns([column.name]) == [column]
    )
    return column.name if is_usable else str(column.index + 1)
