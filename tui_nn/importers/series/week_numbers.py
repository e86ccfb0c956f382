"""Timestamps from a year column and a column of week numbers."""

import re
from collections.abc import Sequence

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.importers.delimited.column import Column

_WEEK_HEADING = re.compile(
    r"(iso|epi|calendar)?[ _.]?week([ _.]?(no\.?|nr\.?|num(ber)?|of[ _.]?year))?"
    r"|wk|kw|(kalender)?woche|semaine|semana|settimana",
    re.I,
)
_FINER_HEADING = re.compile(r"(week)?day|dd|hour|hr|hh", re.I)
_COARSER_HEADING = re.compile(r"month|mo|mon|mnth|mm|quarter", re.I)
_MAX_WEEKS_IN_QUARTER = 14
_ONE_WEEK = np.timedelta64(7, "D")


def find_week_column(columns: Sequence[Column]) -> Column | None:
    """Return the one of `columns` that holds the week of the year, if no column is finer."""
    if any(_FINER_HEADING.fullmatch(column.name) for column in columns):
        return None
    # Beside a month or a quarter, low numbers count the weeks within that.
    has_coarser_column = any(_COARSER_HEADING.fullmatch(column.name) for column in columns)
    for column in columns:
        if _WEEK_HEADING.fullmatch(column.name) and column.is_integer:
            weeks = column.values  # A missing value fails the comparisons.
            is_within_year = not has_coarser_column or weeks.max() > _MAX_WEEKS_IN_QUARTER
            if 0 <= weeks.min() < weeks.max() <= 53 and is_within_year:
                return column
    return None


def compute_week_timestamps(years: Array, weeks: Array) -> Array:
    """Return the Monday of each ISO week, or consecutive step numbers if `weeks` are not ISO.

    `years` has the dtype datetime64[Y]. Other calendars have a week 0, or a week 53 in other years
    or never, so ISO dates would repeat or skip a week.
    """
    all_years = np.arange(years.min(), years.max() + np.timedelta64(2, "Y"))
    year_indices, weeks = (years - years.min()).astype(int), weeks.astype(int)
    january_fourths = all_years.astype("M8[D]") + np.timedelta64(3, "D")
    first_mondays = np.busday_offset(january_fourths, 0, "backward", "Mon")
    iso_week_counts = np.diff(first_mondays) // _ONE_WEEK
    first_week = min(int(weeks.min()), 1)
    last_weeks = np.full(len(iso_week_counts), 51 + first_week)
    np.maximum.at(last_weeks, year_indices, weeks)
    is_iso = (
        first_week == 1
        and (last_weeks[:-1] == iso_week_counts[:-1]).all()
        and last_weeks[-1] <= iso_week_counts[-1]  # The last year may be incomplete.
    )
    if is_iso:
        mondays: Array = first_mondays[year_indices] + (weeks - 1) * _ONE_WEEK
        return mondays
    year_starts = np.r_[0, np.cumsum(last_weeks - first_week + 1)]
    return np.array(year_starts[year_indices] + weeks, float)
