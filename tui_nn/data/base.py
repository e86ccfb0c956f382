"""The interface that all data classes implement, so that callers need not branch on the kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, ClassVar, Self, override

import numpy as np
from numpy.typing import ArrayLike

from tui_nn.data.arrays import NO_LABEL, Array, compute_digests, make_readonly
from tui_nn.errors import UserError
from tui_nn.text.strings import format_count


class DataKind(StrEnum):
    """The kind of a data set. The values are stored in model files and printed by `--json`."""

    PATTERNS = "patterns"
    SERIES = "series"
    TABLE = "table"

    @override
    def __repr__(self) -> str:
        """Return a string literal, because the Python export embeds this representation."""
        return repr(self.value)


@dataclass(frozen=True)
class Signature:
    """The input and output schema of a model or a data set."""

    kind: str
    input_count: int | None = None  # None for a series that has no window yet
    grid: tuple[int, int] | None = None  # Width, height
    input_names: tuple[str, ...] = ()
    target_names: tuple[str, ...] = ()
    categories: tuple[tuple[str, ...], ...] = ()  # Tables only: per input, () if it is numeric
    target_type: str | None = None  # Tables only: "classes" or "numbers"
    missing_codes: tuple[float, ...] = ()  # Tables only: the file's missing-value codes
    crops_images: bool = False  # Patterns only: whether images are cropped to their ink when read

    @property
    def encoded_input_names(self) -> list[str]:
        """A table's input names after one-hot encoding, with one name per category."""
        encoded_names = []
        for name, categories in zip(self.input_names, self.categories, strict=True):
            encoded_names += [f"{name}={category}" for category in categories] or [name]
        return encoded_names

    def reshape_inputs(self, array: Array) -> Array:
        """Reshape `array`, which holds one sample or many, to (sample_count, input_count)."""
        input_count = self.input_count or 0
        if self.grid and array.shape[-2:] == self.grid[::-1] and array.ndim <= 3:
            return array.reshape(-1, input_count)
        if (
            array.ndim in (1, 2) and array.shape[-1] == input_count
        ) or array.ndim == input_count == 1:
            return array.reshape(-1, input_count)
        if self.grid and array.ndim > 1:
            raise UserError(
                f"The model is for a {self.grid[0]}×{self.grid[1]} grid, "
                f"but these drawings are {array.shape[-1]}×{array.shape[-2]}.",
                "Use drawings of its size, or train a model on this size.",
            )
        raise UserError(
            f"The model takes {format_count(input_count, 'input')}, but the data has "
            f"the shape {array.shape}.",
            f"Give rows of {format_count(input_count, 'number')}.",
        )


class Data(ABC):
    """An immutable data set. A sample is one network input: a drawing, a row or a window."""

    kind: ClassVar[DataKind]
    row_noun: ClassVar[str]  # The noun for the items that `len` counts
    sample_noun: ClassVar[str]
    suffix: ClassVar[str] = ".csv"  # The file suffix of the native format
    is_ordered: ClassVar[bool] = False  # Whether row order matters, which rules out random splits

    classes: tuple[str, ...] = ()  # Empty where the targets are numbers

    @classmethod
    @abstractmethod
    def create_empty(cls, grid: tuple[int, int] | None = None, targets: int | None = None) -> Self:
        """Return the data set of a new file, with this `grid` size or number of `targets`."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def signature(self) -> Signature: ...

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A checksum of the inputs and targets that training uses."""

    @abstractmethod
    def compute_row_digests(self) -> Array:
        """Return a checksum of each row, which identifies it in another version of the file."""

    @abstractmethod
    def take(self, indices: ArrayLike) -> Self: ...

    @abstractmethod
    def insert_rows(self, rows: Self, at: int) -> Self:
        """Return a copy with `rows` inserted at index `at`. They must pass `check_compatible`."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @abstractmethod
    def _describe_schema(self, other: Data) -> str:
        """Describe the properties that must equal those of `other` for concatenation."""

    @abstractmethod
    def _select_inputs(self, signature: Signature) -> Array:
        """Implement `get_inputs` for a `signature` of the same kind."""

    @property
    def class_ids(self) -> tuple[str, ...]:
        """An identifier for each class that renaming does not change. Empty if unsupported."""
        return ()

    @property
    def class_indices(self) -> Array:
        """Each row's index in `classes`, or NO_LABEL."""
        return np.full(len(self), NO_LABEL)

    def get_class_indices_in(self, classes: Sequence[str]) -> Array:
        """Return each row's index in `classes`, or NO_LABEL if its class is not in `classes`."""
        index_by_name = {name: index for index, name in enumerate(classes)}
        indices = [index_by_name.get(name, NO_LABEL) for name in self.classes]
        return np.array([*indices, NO_LABEL])[self.class_indices]

    @cached_property
    def labels(self) -> list[str | None]:
        names = [*self.classes, None]
        return [names[index] for index in self.class_indices.tolist()]

    @property
    def has_target(self) -> Array:
        """A boolean mask of the rows that have a target."""
        return make_readonly(self.class_indices != NO_LABEL)

    @property
    def is_binary(self) -> bool:
        """Whether the targets are numbers that are all 0 or 1."""
        return False

    @property
    def input_ranges(self) -> Array | None:
        """A table's minimum and maximum of each input, with shape (2, input_count), else None."""
        return None

    def drop_unlabelled(self) -> Self:
        """Return the data set without the rows that have no target."""
        return self if self.has_target.all() else self.take(np.flatnonzero(self.has_target))

    def as_classes(self) -> Self:
        """Convert a single binary target to two classes. Return other data unchanged."""
        return self

    def find_unseen_categories(self, signature: Signature) -> dict[tuple[int, str], str]:
        """Return the categories that `signature` lacks, by (row index, column name).

        A model treats them as missing values.
        """
        return {}

    def check_compatible(self, rows: Data) -> None:
        """Raise UserError if `rows` cannot be concatenated with this data set."""
        if mismatch := self.describe_schema_mismatch(rows):
            raise UserError(
                f"That is {mismatch[0]}, but the open file is {mismatch[1]}.",
                "Save it to a separate file.",
            )

    def describe_schema_mismatch(self, rows: Data) -> tuple[str, str] | None:
        """Describe `rows` and this data set if they cannot be concatenated, or return None."""
        actual, expected = rows._describe_schema(self), self._describe_schema(rows)
        return None if actual == expected else (actual, expected)

    def get_inputs(self, signature: Signature) -> Array:
        """Return the inputs, ordered as in `signature`, with shape (sample_count, input_count)."""
        if signature.kind != self.kind:
            raise UserError(
                f"The model is for {signature.kind} data, but this is {self.kind} data.",
                f"Use a model that was trained on {self.kind} data.",
            )
        return self._select_inputs(signature)

    def get_targets(self, signature: Signature) -> Array:
        """Return the numeric targets, with columns in the order of `signature.target_names`."""
        raise UserError(
            f"The model predicts numbers, but this {self.kind} data has classes.",
            "Use a classification model.",
        )

    def get_scorable_indices(self, signature: Signature) -> Array:
        """Return the indices of the rows on which a model with `signature` can be scored."""
        return np.flatnonzero(self.has_target)

    def compute_sample_digests(self, signature: Signature) -> Array:
        """Return a checksum of each sample's inputs, to detect overlap with a training set."""
        return compute_digests(self.get_inputs(signature))

    def predict_baselines(
        self, signature: Signature, training_set: Data | None
    ) -> dict[str, Array]:
        """Return each baseline model's predictions of the numeric targets, by baseline name."""
        return {}
