"""A data set of labelled bitmaps."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self, override

import numpy as np
from numpy.typing import ArrayLike

from tui_nn import limits
from tui_nn.data.arrays import (
    NO_LABEL,
    Array,
    compute_digests,
    compute_fingerprint,
    compute_text_digests,
    insert_rows,
    make_readonly,
    order_classes,
    to_class_name,
    to_readonly_array,
)
from tui_nn.data.base import Data, DataKind, Signature
from tui_nn.data.batches import LazyRows
from tui_nn.data.normalization import should_crop_images
from tui_nn.errors import UserError
from tui_nn.text.strings import format_list


class Label(NamedTuple):
    """A class. Renaming does not change `id`, so models and other processes can identify it."""

    id: str
    name: str
    class_index: int  # The index in `classes`, which is also the digit key that selects it


class Patterns(Data):
    """Bitmaps with values from 0 to 1, shaped (sample_count, height, width), and their labels."""

    kind = DataKind.PATTERNS
    row_noun = "sample"
    sample_noun = "sample"
    suffix = ".pkl"
    # Where images were cropped by default: their cells without cropping, for a model that does not
    # crop. Edits and saving discard them.
    uncropped_cells: Array | None = None

    def __init__(
        self,
        cells: ArrayLike,
        labels: Iterable[object] | None = None,
        classes: Iterable[object] | None = None,
    ) -> None:
        self.cells = to_readonly_array(cells, "cells", np.float32)
        if self.cells.ndim != 3:
            raise UserError(
                f"The cells have the shape {self.cells.shape}.",
                "Give an array of (samples, height, width).",
            )
        if self.cells.size and not 0 <= self.cells.min() <= self.cells.max() <= 1:
            raise UserError(
                f"The cell values range from {self.cells.min():g} to {self.cells.max():g}.",
                "Scale them to lie between 0 and 1.",
            )
        raw_labels = [None] * len(self.cells) if labels is None else labels
        names = [to_class_name(label) for label in raw_labels]
        if classes is None:
            class_names = order_classes(name for name in names if name is not None)
        else:
            class_names = tuple(to_class_name(name) or "" for name in classes)
        index_by_name = {None: NO_LABEL} | {name: index for index, name in enumerate(class_names)}
        if unknown_labels := set(names) - index_by_name.keys():
            raise UserError(
                f"The label {unknown_labels.pop()!r} is not among the classes.",
                "Add it to classes.",
            )
        self._initialize([index_by_name[name] for name in names], class_names, class_names)

    @classmethod
    def from_indices(
        cls, cells: Array, indices: ArrayLike, classes: Sequence[str], ids: Sequence[str] = ()
    ) -> Self:
        """Create a data set from `cells` and class `indices`, without checking the cell range."""
        patterns = cls.__new__(cls)
        patterns.cells = make_readonly(np.ascontiguousarray(cells, np.float32))
        patterns._initialize(indices, classes, ids or classes)
        return patterns

    @classmethod
    @override
    def create_empty(cls, grid: tuple[int, int] | None = None, targets: int | None = None) -> Self:
        """Return an empty set with `grid` (width, height), 5×5 by default. Ignore `targets`."""
        width, height = grid or (5, 5)
        limits.check_grid(width, height)
        return cls(np.zeros((0, height, width)))

    @staticmethod
    def make_default_name(index: int | str, existing_names: Sequence[str]) -> str:
        """Return `index` as a class name, adding apostrophes while it is in `existing_names`."""
        name = str(index)
        while name in existing_names:
            name += "'"
        return name

    def _initialize(self, indices: ArrayLike, classes: Sequence[str], ids: Sequence[str]) -> None:
        self._class_indices = make_readonly(np.array(indices, dtype=np.intp))
        self.classes = tuple(classes)
        self._class_ids = tuple(ids)  # A class that was loaded without an id uses its name.
        limits.check_grid(*self.grid)
        limits.check_count(len(self), limits.MAX_SAMPLES, "samples")
        limits.check_count(len(self.classes), limits.MAX_CLASSES, "classes")
        if len(self.class_indices) != len(self):
            raise UserError(
                f"There are {len(self)} samples but {len(self.class_indices)} labels.",
                "Give one label, or None, for each sample.",
            )
        if len(set(self.classes)) != len(self.classes) or "" in self.classes:
            raise UserError(
                f"A class name is empty or used twice in "
                f"{format_list([*map(repr, self.classes)])}.",
                "Give each class a unique, non-empty name.",
            )

    def __len__(self) -> int:
        return len(self.cells)

    def __repr__(self) -> str:
        return f"<Patterns: {len(self)} of {self.width}×{self.height}, classes {self.classes}>"

    @property
    @override
    def class_ids(self) -> tuple[str, ...]:
        return self._class_ids

    @property
    @override
    def class_indices(self) -> Array:
        return self._class_indices

    @property
    @override
    def signature(self) -> Signature:
        return Signature(self.kind, self.width * self.height, self.grid)

    @property
    def width(self) -> int:
        return int(self.cells.shape[2])

    @property
    def height(self) -> int:
        return int(self.cells.shape[1])

    @property
    def grid(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def rows(self) -> Array:
        """The cells flattened in row-major order, with shape (sample_count, height × width)."""
        return self.cells.reshape(len(self), self.width * self.height)

    @cached_property
    def class_counts(self) -> Array:
        """The number of samples in each class."""
        return np.bincount(
            self.class_indices[self.class_indices != NO_LABEL], minlength=len(self.classes)
        )

    @cached_property
    @override
    def fingerprint(self) -> str:
        """A checksum of the labelled samples. Renaming a class does not change it."""
        selection = slice(None) if self.has_target.all() else self.has_target
        return compute_fingerprint(self.grid, self.cells[selection], self.class_indices[selection])

    @override
    def take(self, indices: ArrayLike) -> Self:
        row_indices = np.asarray(indices, dtype=np.intp)
        subset = self.from_indices(
            self.cells[row_indices], self.class_indices[row_indices], self.classes, self.class_ids
        )
        if self.uncropped_cells is not None:
            subset.uncropped_cells = self.uncropped_cells[row_indices]
        return subset

    @override
    def drop_unlabelled(self) -> Self:
        """Return the labelled samples, without the classes that have no samples."""
        has_label = self.class_indices != NO_LABEL
        is_class_used = self.class_counts > 0
        if has_label.all() and is_class_used.all():
            return self
        classes, ids = (
            list(compress(names, is_class_used)) for names in (self.classes, self.class_ids)
        )
        indices = (np.cumsum(is_class_used) - 1)[self.class_indices[has_label]]
        return self.from_indices(self.cells[has_label], indices, classes, ids)

    @override
    def insert_rows(self, rows: Self, at: int) -> Self:
        """Return a copy with `rows` inserted at index `at`. Their classes must already exist."""
        labels = map(rows.get_label, range(len(rows.classes)))
        indices = np.array([*(self.find_class(label) for label in labels if label), NO_LABEL])
        return self.from_indices(
            insert_rows(self.cells, rows.cells, at),
            insert_rows(self.class_indices, indices[rows.class_indices], at),
            self.classes,
            self.class_ids,
        )

    @override
    def to_json(self) -> dict[str, Any]:
        def serialize_samples(batch: slice) -> list[dict[str, Any]]:
            # Rounding removes the spurious digits of the float32 to float64 conversion.
            pairs = zip(self.labels[batch], self.rows[batch].astype(float).round(7), strict=True)
            return [{"label": label, "cells": cells} for label, cells in pairs]

        return {
            "width": self.width,
            "height": self.height,
            "classes": self.classes,
            "samples": LazyRows(len(self), self.width * self.height, serialize_samples),
        }

    @override
    def _describe_schema(self, other: Data) -> str:
        return f"a set of {self.width}×{self.height} patterns"

    @override
    def _select_inputs(self, signature: Signature) -> Array:
        if self.uncropped_cells is not None and not signature.crops_images:
            return signature.reshape_inputs(self.uncropped_cells)
        return signature.reshape_inputs(self.cells)

    @override
    def compute_row_digests(self) -> Array:
        """Return a checksum of each sample's cells and class id, independent of the class name."""
        class_digests = compute_digests(
            np.append(compute_text_digests(self.class_ids), -1)[:, None]
        )
        row_digests: Array = compute_digests(self.rows) + class_digests[self.class_indices]
        return row_digests

    def get_label(self, index: int) -> Label | None:
        if not 0 <= index < len(self.classes):
            return None
        return Label(self.class_ids[index], self.classes[index], index)

    def get_label_by_name(self, name: str, index: int | None = None) -> Label:
        """Return the class `name`, or else a new Label, at `index` if that index is free."""
        if name in self.classes:
            index = self.classes.index(name)
            return Label(self.class_ids[index], name, index)
        return Label(_generate_class_id(), name, self.find_free_index(index))

    def find_class(self, label: Label) -> int:
        """Return the index of `label`, matched by id and then by name, or NO_LABEL."""
        if label.id in self.class_ids:
            return self.class_ids.index(label.id)
        return self.classes.index(label.name) if label.name in self.classes else NO_LABEL

    def is_index_free(self, index: int) -> bool:
        """Return whether the class at `index` is absent, or is empty and has a default name."""
        if index >= len(self.classes):
            return True
        return self.classes[index].rstrip("'") == str(index) and not self.class_counts[index]

    def find_free_index(self, preferred_index: int | None = None) -> int:
        """Return `preferred_index` if it is free, and otherwise the lowest free class index."""
        indices = ([] if preferred_index is None else [preferred_index]) + list(
            range(len(self.classes) + 1)
        )
        return next(filter(self.is_index_free, indices))

    def with_indices(self, indices: Array) -> Self:
        return self.from_indices(self.cells, indices, self.classes, self.class_ids)

    def with_class_ids(self, ids: Sequence[str]) -> Self:
        return self.from_indices(self.cells, self.class_indices, self.classes, ids)

    def with_class(self, label: Label) -> Self:
        """Return a copy with `label` at its index. Default classes fill any skipped indices."""
        names, ids = list(self.classes), list(self.class_ids)
        while len(names) <= label.class_index:
            names.append(self.make_default_name(len(names), [*names, label.name]))
            ids.append(_generate_class_id())
        names[label.class_index], ids[label.class_index] = label.name, label.id
        return self.from_indices(self.cells, self.class_indices, names, ids)

    def remove_class(self, index: int, min_class_count: int, previous_label: Label | None) -> Self:
        """Reset the empty class at `index` to its default name, with the id of `previous_label`.

        If it is the last class, drop trailing free classes down to `min_class_count`.
        """
        name = self.make_default_name(index, self.classes[:index] + self.classes[index + 1 :])
        restores_id = (
            previous_label
            and previous_label.class_index == index
            and previous_label.id not in self.class_ids
        )
        updated = self.with_class(
            Label(
                previous_label.id if previous_label and restores_id else _generate_class_id(),
                name,
                index,
            )
        )
        class_count = len(self.classes)
        while (
            index == len(self.classes) - 1
            and class_count > min_class_count
            and updated.is_index_free(class_count - 1)
        ):
            class_count -= 1
        return self.from_indices(
            self.cells,
            self.class_indices,
            updated.classes[:class_count],
            updated.class_ids[:class_count],
        )

    @cached_property
    def label_conflicts(self) -> Array:
        """A mask of the labelled samples whose cells also occur with another label."""
        first_class_by_drawing: dict[bytes, int] = {}
        drawings = self.rows.view(f"V{self.rows.shape[1] * 4}").ravel().tolist()
        indices = self.class_indices.tolist()
        conflicting_drawings = {
            drawing
            for drawing, index in zip(drawings, indices, strict=True)
            if index != NO_LABEL and first_class_by_drawing.setdefault(drawing, index) != index
        }
        is_conflicting = np.array(
            [drawing in conflicting_drawings for drawing in drawings], dtype=bool
        )
        return make_readonly(is_conflicting & (self.class_indices != NO_LABEL))


def infer_read_signature(data: Data) -> Signature:
    """Return the signature for reading a file beside `data`, including whether to crop images."""
    if not isinstance(data, Patterns):
        return data.signature
    return replace(data.signature, crops_images=should_crop_images(data.cells, data.class_indices))


def _generate_class_id() -> str:
    return os.urandom(6).hex()
