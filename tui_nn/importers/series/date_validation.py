"""Errors and warnings for a date column that did not become the time index of a series."""

from collections.abc import Sequence

import numpy as np

from tui_nn.errors import UserError
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.series import dates
from tui_nn.importers.series.time_columns import TIME_HEADING, TimeColumns

# With fewer valid dates, a column may hold codes or ranges that look like dates by chance.
_MIN_VALID_FRACTION = 0.5


def check_unused_date_columns(
    table: ParsedTable, time_axis: TimeColumns | None, value_columns: Sequence[Column]
) -> None:
    """Report a date column of `table` that could not be parsed, unless `time_axis` is an index.

    Raises UserError at the first invalid cell of a column that is mostly dates. For any other
    column that looks like dates, adds a warning that the row order is used instead.
    """
    if time_axis and time_axis.is_index:
        return
    columns = [
        column
        for column in table.selected_columns
        if column not in value_columns and _resembles_dates(column)
    ]
    for column in columns:
        if not column.is_numeric:
            _reject_invalid_date(table, column)
    if columns:
        table.warnings.append(
            f"Cannot read {columns[0]} as dates, such as {columns[0].sample_values[0][:40]!r}, "
            "so the rows are neither sorted by date nor checked for skipped dates."
        )


def _resembles_dates(column: Column) -> bool:
    if not column.sample_values:
        return False
    has_time_heading = bool(TIME_HEADING.fullmatch(column.name))
    if column.is_numeric:  # Numeric time columns may be cyclic steps, and T a temperature.
        return has_time_heading and "date" in column.name.lower()
    return has_time_heading or column.is_date_shaped


def _reject_invalid_date(table: ParsedTable, column: Column) -> None:
    """Raise UserError for the first cell of `column` that is no date, if most of them are."""
    texts, codes = column.factorized
    dates_by_order = dates.parse_dates(texts, max_invalid_fraction=1)
    invalid_rows = min(
        (np.flatnonzero(np.isnat(parsed_dates[codes])) for parsed_dates in dates_by_order.values()),
        key=len,
        default=np.zeros(0, int),
    )
    if 0 < len(invalid_rows) <= (1 - _MIN_VALID_FRACTION) * len(column):
        row = int(invalid_rows[0])
        raise UserError(
            f"Line {table.line_numbers[row]} has {column.get_text(row)[:40]!r} in {column}, "
            "which is not a date in the format of the other rows.",
            "Write every date in one format, such as 2024-01-31.",
        )
