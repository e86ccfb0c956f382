"""Conversion, formatting and extrapolation of a series' dates."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tui_nn.data.arrays import Array, make_readonly
from tui_nn.data.time_grid import infer_grid
from tui_nn.errors import UserError

NO_DATE = np.datetime64("NaT", "Y")  # The coarsest unit, so that it never changes an array's unit


def parse_dates(dates: ArrayLike) -> Array:
    """Convert `dates` to a read-only datetime64 array, in the coarsest unit that holds them."""
    if isinstance(dates, list | tuple) or np.asarray(dates).dtype.kind in "OU":
        raw_dates: list[Any] = np.array(dates, object, ndmin=1).tolist()
        dates = [date if date not in (None, "", "NaT") else NO_DATE for date in raw_dates]
    try:
        return make_readonly(np.array(dates, dtype="datetime64"))
    except (TypeError, ValueError) as error:
        raise UserError(
            f"Cannot parse dates: {error}.", "Use ISO 8601, such as 2024-01-31."
        ) from error


def format_dates(dates: Array) -> list[str | None]:
    """Format `dates` as ISO 8601 strings, with None for NaT."""
    return [None if text == "NaT" else text for text in np.datetime_as_string(dates).tolist()]


def extend_dates(dates: Array, count: int) -> Array:
    """Return the `count` dates after `dates`, or NaT for each if they have no regular step."""
    grid = infer_grid(np.unique(dates[~np.isnat(dates)]))
    if grid is None or np.isnat(dates[-1]):
        return np.full(count, "NaT", dates.dtype)
    return grid.get_next_times(count)
