"""Merging of several loaded files into one data set."""

from collections.abc import Sequence

import numpy as np

from tui_nn import limits
from tui_nn.data import Data, Patterns, Table
from tui_nn.errors import UserError

NamedData = tuple[str, Data]  # A file's name and its data


def merge_data(named_data: Sequence[NamedData]) -> Data:
    """Concatenate the data sets in order, matching classes by name.

    Tables must have been read with the first one's signature, which aligns their columns.
    """
    named_data = [entry for entry in named_data if len(entry[1])] or named_data[:1]
    first_name, first = named_data[0]
    for name, data in named_data[1:]:
        if mismatch := first.describe_schema_mismatch(data):
            raise UserError(
                f"{name} is {mismatch[0]}, but {first_name} is {mismatch[1]}.",
                "Merge only files of one kind and size.",
            )
    if len(named_data) == 1:
        return first
    if isinstance(first, Patterns):
        return _merge_patterns([data for _, data in named_data if isinstance(data, Patterns)])
    if isinstance(first, Table):
        return _merge_tables(first, named_data[1:])
    raise UserError(
        f"{first_name} is a series, and only patterns and tables can be merged.",
        "Convert each series by itself.",
    )


def _merge_patterns(sets: Sequence[Patterns]) -> Patterns:
    """Concatenate `sets`, without the empty default classes that a new file starts with."""
    limits.check_count(sum(map(len, sets)), limits.MAX_SAMPLES, "samples")
    classes = list(
        dict.fromkeys(
            name
            for patterns in sets
            for index, name in enumerate(patterns.classes)
            if not patterns.is_index_free(index)
        )
    )
    return Patterns.from_indices(
        np.concatenate([patterns.cells for patterns in sets]),
        np.concatenate([patterns.get_class_indices_in(classes) for patterns in sets]),
        classes,
    )


def _merge_tables(merged: Table, named_tables: Sequence[NamedData]) -> Table:
    for name, table in named_tables:
        assert isinstance(table, Table)
        try:
            merged = merged.insert_rows(table, len(merged))
        except UserError as error:
            raise UserError(f"{name} cannot be merged: {error.message}", error.hint) from error
    return merged
