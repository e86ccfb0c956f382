"""Values of --grid that are added to a question or an error about a matrix of bits."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.errors import AmbiguousFormatError, UserError
from tui_nn.formats.read_options import AmbiguousGridError, ReadOptions, format_choice
from tui_nn.importers.patterns import grid_inference
from tui_nn.importers.patterns.text_art.segmentation import detect_periodic_height
from tui_nn.text.strings import format_count

_MAX_STACKED_GRIDS = 4
_SAMPLE_ROW_COUNT = 400
# Leading rows, and the total row count
MatrixSample = tuple[Array, int]


@contextmanager
def suggest_grids(
    options: ReadOptions, get_sample: Callable[[], MatrixSample | None]
) -> Iterator[None]:
    """Add plausible grids to a UserError raised in the block, if the matrix holds only bits."""
    try:
        yield
    except UserError as error:
        if (
            options.grid
            or options.likely_kind in ("series", "table")
            or not (sample := get_sample())
        ):
            raise
        choices = {
            grid: description
            for grid, description in _list_grid_choices(*sample).items()
            if not re.search(rf"\b{grid}\b", error.hint)
        }
        if not choices:
            raise
        choice_list = " or ".join(
            f"{format_choice('grid', grid)} ({description})"
            for grid, description in choices.items()
        )
        hint = f"{error.hint} For pictures without labels, give {choice_list}.".strip()
        if isinstance(error, AmbiguousFormatError):
            question = AmbiguousGridError(
                error.message, hint, error.option, error.choices, error.alternative
            )
            question.grid_choices = choices
            raise question from error
        raise UserError(error.message, hint) from error


def sample_text_matrix(lines: list[str]) -> MatrixSample | None:
    """Parse the leading `lines` as rows of numbers. Return None if they are not a matrix."""
    rows = [row for line in lines if (row := line.strip(" \t,;"))]
    fields = [
        list(row) if row.isdecimal() else re.split(r"[\s,;]+", row)
        for row in rows[:_SAMPLE_ROW_COUNT]
        if len(row) <= 30 * limits.MAX_GRID_SIDE**2
    ]
    try:
        return (np.array(fields, float), len(rows)) if fields else None
    except ValueError:
        return None


def sample_array(array: Array) -> MatrixSample | None:
    """Return the leading rows of `array`, or None if it is not a numeric matrix."""
    is_matrix = array.ndim == 2 and array.dtype.kind in "biuf"
    return (array[:_SAMPLE_ROW_COUNT], len(array)) if is_matrix else None


def _list_grid_choices(rows: Array, row_count: int) -> dict[str, str]:
    """Return a description of each plausible grid by its option value, the likeliest first."""
    width = rows.shape[1]
    if not np.isin(rows, (-1, 0, 1)).all():
        return {}
    heights = [
        height
        for height in range(3, limits.MAX_GRID_SIDE + 1)
        if row_count % height == 0
        and (width, height) in grid_inference.list_grid_shapes(width * height)
    ]
    periodic_height = detect_periodic_height((rows == 1).astype(float), heights)
    heights.sort(key=lambda height: (height != periodic_height, abs(height - width)))
    stacked_choices = {
        f"{width}x{height}": f"{format_count(row_count // height, 'picture')} of {height} rows"
        for height in heights[:_MAX_STACKED_GRIDS]
    }
    return stacked_choices | {
        f"{grid_width}x{grid_height}": f"{format_count(row_count, 'picture')}, one on each row"
        for grid_width, grid_height in grid_inference.list_grid_shapes(width)
    }
