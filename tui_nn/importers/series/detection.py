"""Detection and loading of a series: one value column, or twelve month columns for each year."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from tui_nn.data import Series
from tui_nn.data.alignment import INSERTED
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult, format_skipped_lines, make_series_result
from tui_nn.formats.read_options import make_ambiguity_error
from tui_nn.importers.candidates import Candidate, score_rules
from tui_nn.importers.delimited import missing_values
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.series import month_names, time_columns
from tui_nn.importers.series.date_validation import check_unused_date_columns
from tui_nn.importers.series.long_form import require_single_series
from tui_nn.importers.series.time_columns import TimeColumns
from tui_nn.importers.series.time_index import align_rows


def propose_candidate(table: ParsedTable, time_axis: TimeColumns | None) -> Candidate:
    """Return the candidate that reads `table` as one series, indexed by `time_axis` if present."""
    value_columns, signature = (
        _list_value_columns(table, time_axis),
        table.options.expected_signature,
    )
    other_columns = [
        column
        for column in table.selected_columns
        if not (time_axis and column in time_axis.columns)
    ]
    text_columns = [column for column in other_columns if not column.is_numeric]
    has_classes = any(
        column.is_categorical or (column is other_columns[-1] and len(table) < 4)
        for column in text_columns
    )
    is_dated, has_one_value_column = time_axis and time_axis.is_ordered, len(value_columns) == 1
    is_bare_column = has_one_value_column and not (is_dated or has_classes)
    has_label_values = is_bare_column and value_columns[0].distinct_count <= 5 < len(table) / 2
    has_bit_strings = any(
        all(re.fullmatch("[01]{3,}", text) for text in column.sample_values or "-")
        for column in other_columns
    )
    # The first of two columns may be a step index, or an input.
    is_pair = len(value_columns) == len(other_columns) == 2 < len(table) and not time_axis
    has_row_counter = (
        is_pair and value_columns[0].is_row_counter and value_columns[0].name.lower() != "x"
    )
    has_time_heading = is_pair and time_columns.TIME_HEADING.fullmatch(value_columns[0].name)
    rules = {
        "its heading says so": (30, any(column.role == "series" for column in table.columns)),
        "a row for each date": (5, is_dated and value_columns),
        "one column of numbers": (5, is_bare_column),
        "dates that repeat or are out of order": (
            3,
            time_axis and not is_dated and has_one_value_column,
        ),
        "steps first": (
            3,
            has_row_counter or (has_time_heading and (np.diff(value_columns[0].values) > 0).all()),
        ),
        "row numbers with no header": (2, has_row_counter and not table.has_header),
        "a series was expected": (3, signature and signature.kind == "series"),
        "no numbers": (-30, not value_columns),
        "strings of bits": (-3, has_bit_strings),
        "texts and their classes": (
            -20,
            has_label_values and any(column.is_free_text for column in text_columns),
        ),
    }
    return Candidate(
        partial(load_series, table, time_axis), score_rules(rules), {"kind": "series"}, "one series"
    )


def _list_value_columns(table: ParsedTable, time_axis: TimeColumns | None) -> list[Column]:
    """Return the numeric columns of `table` that may hold the values of the series."""
    numeric_columns = [
        column
        for column in table.selected_columns
        if column.is_numeric and not column.is_id(table.has_header)
    ]
    if not time_axis:
        return numeric_columns or [column for column in table.selected_columns if column.is_numeric]
    numeric_columns = [column for column in numeric_columns if column not in time_axis.columns]
    # A column named T may be a temperature: a time column is integer or monotonic.
    return [column for column in numeric_columns if not _is_time_column(column)] or numeric_columns


def _is_time_column(column: Column) -> bool:
    steps = np.diff(column.non_missing)
    is_monotonic = (steps >= 0).all() or (steps <= 0).all()
    return bool(
        time_columns.TIME_HEADING.fullmatch(column.name) and (column.is_integer or is_monotonic)
    )


def load_series(
    table: ParsedTable, time_axis: TimeColumns | None, retains_missing_ends: bool = False
) -> LoadResult:
    """Load the series in `table`, in time order.

    `retains_missing_ends` is for rows that will be added to another series: leading and trailing
    missing values stay, and no skipped steps are inserted.
    """
    if not table.columns:
        raise UserError("Every value of the series is missing.", "Give at least one number.")
    value_columns = table.find_columns([table.options.column]) if table.options.column else []
    value_columns = value_columns or _find_month_columns(table, time_axis)
    if time_axis and time_axis.is_index and not table.options.duplicate_dates:
        other_columns = [
            column
            for column in table.selected_columns
            if column not in (*time_axis.columns, *value_columns)
        ]
        require_single_series(
            table, time_axis.timestamps, other_columns, includes_value_column=not value_columns
        )
    value_columns = value_columns or [
        _select_value_column(table, _list_value_columns(table, time_axis))
    ]
    for column in value_columns:
        _reject_non_numeric_cells(table, column)
    check_unused_date_columns(table, time_axis, value_columns)
    values, dates = _order_values(
        table,
        time_axis,
        value_columns,
        retains_missing_ends or bool(value_columns[0].role),
        fills_steps=not retains_missing_ends,
    )
    name = (
        value_columns[0].name
        if len(value_columns) == 1 and (value_columns[0].name or value_columns[0].role)
        else "value"
    )
    if len(table.columns) == 1 and re.fullmatch(r"[-\d.,]+\D\d*", name):
        table.warnings.append(f"Read {name!r} as a heading, not a value.")
    data = Series(values, name, dates)
    source = f"from {value_columns[0]}" if len(table.columns) > 1 else ""
    load_result = make_series_result(
        data, source if len(value_columns) == 1 else "with a year on each row"
    )
    index_columns = time_axis.columns if time_axis else []
    columns = tuple(
        load_result.columns[-1]._replace(name=column.name or name)
        if column in value_columns
        else column.describe_as_ignored(
            "the dates" if column in index_columns else "not the series"
        )
        for column in table.columns
    )
    return replace(load_result, warnings=table.collect_warnings(value_columns), columns=columns)


def _find_month_columns(table: ParsedTable, time_axis: TimeColumns | None) -> list[Column]:
    """Return the twelve columns after the year column, if they are named January to December."""
    columns = table.columns[time_axis.columns[0].index + 1 if time_axis else 0 :][:12]
    names = [column.name for column in columns if month_names.may_be_month_name(column.name)]
    is_yearly = not time_axis or time_axis.timestamps.dtype == "M8[Y]"
    month_by_name = month_names.parse_month_names(names) if len(names) == 12 and is_yearly else None
    return (
        columns
        if month_by_name and list(map(month_by_name.get, names)) == list(range(1, 13))
        else []
    )


def _select_value_column(table: ParsedTable, candidates: list[Column]) -> Column:
    """Return the value column among `candidates`.

    Counters, constant columns and columns that start with missing values are avoided.
    """
    if len(candidates) > 1 and len(table) > 2:
        candidates = [
            column
            for column in candidates
            if not column.is_row_counter and column.distinct_count > 1
        ] or candidates
    if len(candidates) == 2:
        candidates = [column for column in candidates if not _is_time_column(column)] or candidates
        candidates = [
            column for column in candidates if not np.isnan(column.values[:3]).all()
        ] or candidates
    if len(candidates) > 1:
        message = f"Several columns could be the series: {len(candidates)} hold numbers that vary."
        raise make_ambiguity_error(message, "column", _describe_columns(candidates), "--as table")
    return (candidates or table.selected_columns or table.columns)[-1]


def _describe_columns(columns: list[Column]) -> dict[str, str]:
    """Return a distinct description of each of `columns`, by its number."""
    names = Counter(column.name[:40] for column in columns)
    descriptions = {}
    for column in columns:
        name, samples = column.name[:40], ", ".join(column.sample_values[:3])
        is_unique = name and names[name] == 1
        detailed_description = f"{name} in column {column.index + 1}, such as {samples}".lstrip()
        descriptions[str(column.index + 1)] = name if is_unique else detailed_description
    return descriptions


def _reject_non_numeric_cells(table: ParsedTable, column: Column) -> None:
    """Raise an error for the first cell of `column` that is neither a number nor missing."""
    if rows := missing_values.find_invalid_rows(table, column):
        message, invalid_texts = (
            table.format_invalid_number(column, rows[0]),
            set(map(column.get_text, rows)),
        )
        if len(invalid_texts) == 1 and column.is_numeric and not table.options.missing:
            raise make_ambiguity_error(
                message, "missing", {invalid_texts.pop(): "it is a missing value"}, "correct it"
            )
        hint = "Put a number there, or leave it empty for a missing value."
        raise UserError(message, hint if column.is_numeric else "For classes, add --as table.")


def _order_values(
    table: ParsedTable,
    time_axis: TimeColumns | None,
    value_columns: list[Column],
    retains_missing_ends: bool,
    fills_steps: bool,
) -> tuple[Array, Array | None]:
    """Return the values of `value_columns` from oldest to newest, and their dates or None."""
    values = missing_values.parse_numeric_columns(table, value_columns)[0].T
    line_numbers = np.asarray(table.line_numbers, np.int64).repeat(len(value_columns))
    if time_axis and time_axis.is_index:
        table.warnings += [time_axis.ambiguity_warning] if time_axis.ambiguity_warning else []
        times = time_axis.timestamps
        if len(value_columns) > 1:
            times = (times[:, None] + np.arange(12).astype("m8[M]")).ravel()
        alignment = align_rows(table, times, values.ravel(), line_numbers, fills_steps)
        values, is_inserted = alignment.values, alignment.source_rows == INSERTED
        line_numbers = np.where(is_inserted, 0, line_numbers[alignment.source_rows])
        dates = None if time_axis.dates is None else alignment.times
    else:
        if table.options.duplicate_dates:
            raise UserError(
                f"--duplicate-dates {table.options.duplicate_dates} needs a column of dates, "
                "but none was detected.",
                "Remove --duplicate-dates.",
            )
        if time_axis and time_axis.is_descending:
            table.warnings.append("The rows run from newest to oldest, so they were reversed.")
            values, line_numbers = values[::-1], line_numbers[::-1]
        values, dates = values.ravel(), None
    span = _find_value_span(
        table, values, line_numbers if len(value_columns) == 1 else None, retains_missing_ends
    )
    return values[span], None if dates is None else dates[span]


def _find_value_span(
    table: ParsedTable, values: Array, line_numbers: Array | None, retains_missing_ends: bool
) -> slice:
    """Return the slice from the first non-missing value to the last.

    `line_numbers` has the source line of each value, or 0 for an inserted time step.
    """
    non_missing_indices = np.flatnonzero(~np.isnan(values))
    if retains_missing_ends or not len(non_missing_indices):
        return slice(None)
    start, end = int(non_missing_indices[0]), non_missing_indices[-1] + 1
    if line_numbers is not None:
        lines = {*line_numbers[:start].tolist(), *line_numbers[end:].tolist()} - {0}
        table.warnings += format_skipped_lines(list(lines), "no value")
    if not table.has_header and len(table.columns) == 1 and len(non_missing_indices) > 4:
        first_value, later_values = values[start], values[non_missing_indices[1:]]
        if first_value == len(later_values) and np.mean(later_values % 1 > 0) > 0.6:
            table.warnings += format_skipped_lines(
                [table.line_numbers[start]], "it counts the values"
            )
            start += 1
        elif first_value == 0 and later_values.min() > np.ptp(later_values):
            message = f"Read the 0 on line {table.line_numbers[start]} as a value."
            table.warnings.append(f"{message} Remove it if it is a heading.")
    return slice(start, end)
