"""Data frames, such as pandas', recognized by their attributes so that pandas is not required."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tui_nn.data.arrays import Array, to_class_name
from tui_nn.data.categories import match_columns


def _format_labels(labels: Iterable[Any]) -> tuple[str, ...]:
    """Return `labels` as strings, or nothing if they are blank or pandas' default 0, 1, 2…"""
    labels = list(labels)
    is_default = labels == list(range(len(labels))) or all(label in (None, "") for label in labels)
    return () if is_default else tuple(map(str, labels))


def get_frame_names(frame: Any) -> tuple[str, ...]:
    """Return the column names of a data frame or of one named column, as strings.

    The result is empty for any other object, and for pandas' default labels 0, 1, 2… in order.
    """
    return _format_labels(getattr(frame, "columns", [getattr(frame, "name", None)]))


def as_named_frame(inputs: Any, input_names: Sequence[str]) -> Any:
    """Return `inputs` as a data frame to match by name, or None if position decides.

    A pandas Series is one row if its index holds column names, and otherwise one column.
    """
    if not hasattr(inputs, "to_frame"):
        return inputs if get_frame_names(inputs) else None
    labels = list(getattr(inputs, "index", ()))
    has_input_labels = not set(input_names).isdisjoint(_format_labels(labels))
    if has_input_labels or (labels and all(isinstance(label, str) for label in labels)):
        return inputs.to_frame().T
    # The name of an unlabelled row is its row number, which is not a column name.
    is_column = isinstance(inputs.name, str) or len(input_names) == 1 < len(labels)
    return inputs.to_frame() if is_column and get_frame_names(inputs) else None


def select_frame_columns(frame: Any, names: Sequence[str]) -> Any:
    """Return the columns `names` of `frame` in that order, or all of it if position decides."""
    indices = match_columns(names, get_frame_names(frame))
    if indices is None or not hasattr(frame, "columns"):
        return frame
    return frame[[frame.columns[index] for index in indices]]


def convert_frame(frame: Any) -> Any:
    """Return a data frame or one of its columns as an array, and any other object unchanged."""
    if not hasattr(frame, "to_numpy"):
        return frame
    array: Array = frame.to_numpy()
    return array if array.dtype.kind in "biuf" else np.array(frame, dtype=object)


def convert_target_frame(frame: Any) -> Any:
    """Return `convert_frame(frame)`, with a column of categorical type as class names."""
    if str(getattr(frame, "dtype", "")) == "category":
        return np.array([to_class_name(value) for value in frame], dtype=object)
    return convert_frame(frame)
