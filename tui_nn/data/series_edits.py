"""Edits that keep a dated series on its regular time index."""

import numpy as np

from tui_nn.data.alignment import DuplicateTimeError, align_values
from tui_nn.data.dates import NO_DATE
from tui_nn.data.series import Series
from tui_nn.errors import UserError


def merge_values(series: Series, new_rows: Series, start: int, stop: int) -> Series:
    """Return the dated `series`, aligned, with `new_rows` replacing the rows `start` to `stop`.

    Dated values are inserted in date order, and may fill missing values. Undated values continue
    the dates at either end, or keep the dates of the rows that they replace.
    """
    old_dates = series.dates if len(series) else new_rows.dates
    assert old_dates is not None
    old_dates = old_dates[: len(series)]
    new_dates = (
        _assign_dates(series, len(new_rows), start, stop)
        if new_rows.dates is None
        else new_rows.dates
    )
    dates = np.r_[old_dates[:start], new_dates, old_dates[stop:]]
    values = np.r_[series.values[:start], new_rows.values, series.values[stop:]]
    try:
        alignment = align_values(dates, values)
    except DuplicateTimeError as error:
        raise UserError(error.message, "To change a date's value, press enter on it.") from None
    return Series(alignment.values, series.name, alignment.times)


def find_changed_range(old: Series, new: Series) -> tuple[int, int, int]:
    """Return the first row that differs, and the stop index of the change in `old` and `new`."""
    old_rows, new_rows = old.compute_row_digests(), new.compute_row_digests()
    length = min(len(old), len(new))
    start = int(np.append(old_rows[:length] != new_rows[:length], True).argmax())
    is_different = old_rows[::-1][: length - start] != new_rows[::-1][: length - start]
    suffix_length = int(np.append(is_different, True).argmax())
    return start, len(old) - suffix_length, len(new) - suffix_length


def _assign_dates(series: Series, count: int, start: int, stop: int) -> np.ndarray:
    assert series.dates is not None and series.alignment
    grid = series.alignment.grid
    if stop - start == count:
        return series.dates[start:stop]
    if grid is None or np.isnat(series.dates[min(start, len(series) - 1)]):
        return np.full(count, NO_DATE)
    if start == len(series):
        return grid.get_next_times(count)
    if start == 0:
        return grid.get_times(grid.positions[0] - np.arange(count, 0, -1))
    raise UserError(
        f"The step allows no date between {series.dates[start - 1]} and {series.dates[start]}.",
        "Type the date before the value, or change a value with enter.",
    )
