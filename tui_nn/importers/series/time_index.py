"""Alignment of a file's rows to a regular time index, with messages that name its lines."""

import numpy as np

from tui_nn.data.alignment import (
    INSERTED,
    Alignment,
    DuplicateTimeError,
    align_values,
    format_times,
)
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats.load_result import format_line_numbers, format_skipped_lines
from tui_nn.formats.read_options import make_ambiguity_error
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.text.strings import format_count

_AGGREGATIONS = {
    "last": "use the value that is last in the file",
    "first": "use the value that is first in the file",
    "mean": "average all rows of a date",
    "sum": "add up all rows of a date",
}


def align_rows(
    table: ParsedTable, times: Array, values: Array, line_numbers: Array, fills_steps: bool
) -> Alignment:
    """Sort `values` by `times`, merge duplicate times, and append warnings to `table.warnings`.

    `times`, `values` and the 1-based `line_numbers` have shape (row_count,). `times` holds
    datetime64 dates or step numbers. If `fills_steps` is true, NaN is inserted for each skipped
    time step. Raises AmbiguousFormatError if one time has different values and --duplicate-dates is
    not set.
    """
    _reject_mistyped_year(times, line_numbers)
    aggregation = table.options.duplicate_dates
    try:
        alignment = align_values(times, values, aggregation, fills_steps)
    except DuplicateTimeError as error:
        message = f"On {_format_lines(line_numbers[error.rows])}, {error.message}"
        if error.time_count > 1:
            message += f" In all, {format_count(error.time_count, 'date')} have several values."
        raise make_ambiguity_error(
            message, "duplicate_dates", _AGGREGATIONS, "correct the file"
        ) from None
    table.warnings += _describe_alignment(alignment, line_numbers, aggregation)
    if fills_steps:
        off_grid_lines = line_numbers[alignment.source_rows[alignment.is_off_grid]]
        suffix = f" See {_format_lines(off_grid_lines)}." if len(off_grid_lines) else ""
        table.warnings += [message + suffix for message in alignment.describe_limitations()]
    return alignment


def _describe_alignment(
    alignment: Alignment, line_numbers: Array, aggregation: str | None
) -> list[str]:
    """Return warnings about inserted, reordered, duplicate and undated rows of `alignment`."""
    messages = []
    is_inserted = alignment.source_rows == INSERTED
    source_lines = line_numbers[alignment.source_rows]
    line_steps = np.diff(source_lines[~is_inserted])
    is_reversed = (line_steps < 0).any() and (line_steps <= 0).all()
    if is_inserted.any():
        # Of the two rows around each run of skipped steps, the one that is later in the file
        edges = np.flatnonzero(np.diff(is_inserted))
        next_lines = np.maximum(source_lines[edges[::2]], source_lines[edges[1::2] + 1])
        messages.append(
            f"Dates are missing before {_format_lines(next_lines)}, and count as missing values: "
            f"{format_times(alignment.times[is_inserted])}."
        )
    if is_reversed:
        messages.append("The rows run from newest to oldest, so they were reversed.")
    elif (line_steps < 0).any():
        messages.append("The rows were sorted by their dates.")
    duplicate_lines = np.unique(line_numbers[alignment.duplicate_rows])
    if aggregation and len(duplicate_lines):
        lines = _format_lines(duplicate_lines)
        messages.append(f"Took the {aggregation} of each repeated date's values ({lines}).")
    else:
        messages += format_skipped_lines(duplicate_lines.tolist(), "a repeat of another row")
    if len(untimed_lines := source_lines[np.isnan(alignment.times)]):
        lines = _format_lines(untimed_lines)
        messages.append(f"There is no valid date on {lines}, so the file's order holds there.")
    return messages


def _reject_mistyped_year(times: Array, line_numbers: Array) -> None:
    """Raise UserError for a date whose year is probably mistyped.

    Such a date is outside the range of all others, but would lie between the dates of the adjacent
    rows if it had their year.
    """
    has_time = ~np.isnan(times)
    dates, line_numbers = times[has_time], line_numbers[has_time]
    if times.dtype.kind != "M" or len(dates) < 5:
        return
    ticks = dates.astype(np.int64)
    intervals = np.diff(ticks)
    if max(np.mean(intervals > 0), np.mean(intervals < 0)) < 0.75:
        return
    step = np.median(np.abs(intervals))
    for row in {int(ticks.argmin()), int(ticks.argmax())} - {0, len(dates) - 1}:
        if np.abs(np.delete(ticks, row) - ticks[row]).min() <= 1.5 * step:
            continue
        date, neighbours = dates[row], np.sort(dates[[row - 1, row + 1]])
        month = date.astype("M8[M]")
        first_year, last_year = neighbours.astype("M8[Y]")
        years = np.arange(first_year, last_year + np.timedelta64(1, "Y"))
        candidates = (years + (month - date.astype("M8[Y]")) + (date - month)).astype(dates.dtype)
        candidates = candidates[(neighbours[0] < candidates) & (candidates < neighbours[1])]
        if len(candidates) == 1:
            raise UserError(
                f"Line {line_numbers[row]} has the date {date}, between {dates[row - 1]} and "
                f"{dates[row + 1]}.",
                f"Correct it if it is {candidates[0]}, or else move the row into date order.",
            )


def _format_lines(line_numbers: Array) -> str:
    return format_line_numbers(np.unique(line_numbers).tolist())
