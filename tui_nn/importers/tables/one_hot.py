"""Targets that have a column for each class."""

import re
from collections.abc import Sequence

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.importers.delimited.column import Column


def is_one_hot(columns: Sequence[Column]) -> bool:
    """Return whether each row that has targets has a single 1, and 0 or -1 elsewhere."""
    if not 1 < len(columns) <= limits.MAX_CLASSES or not all(
        column.is_numeric for column in columns
    ):
        return False
    rows = np.array([column.values for column in columns]).T
    rows = rows[~np.isnan(rows).all(axis=1)]
    has_two_levels = np.isin(rows, (0, 1)).all() or np.isin(rows, (-1, 1)).all()
    return bool(len(rows) and has_two_levels and ((rows == 1).sum(axis=1) == 1).all())


def get_class_names(columns: Sequence[Column]) -> list[str]:
    """Return the headings without their common prefix, or indices if they only count."""
    names = [column.name for column in columns]
    if len({name.partition("_")[0] for name in names}) == 1 and all(
        "_" in name[:-1] for name in names
    ):
        names = [name.partition("_")[2] for name in names]
    if (
        not all(names)
        or len(set(names)) < len(names)
        or len({re.sub(r"\d+", "", name) for name in names} - {""}) == 1
    ):
        return [str(index) for index in range(len(columns))]
    return names


def decode_labels(columns: Sequence[Column]) -> Array:
    """Return each row's class name, or None where no column is 1."""
    is_one = np.array([column.values == 1 for column in columns])
    names: Array = np.array([*get_class_names(columns), None], dtype=object)
    return names.take(np.where(is_one.any(axis=0), is_one.argmax(axis=0), -1))
