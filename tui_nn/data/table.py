"""A tabular data set of input and target columns."""

import reprlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, Self, override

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
    is_binary_array,
    make_readonly,
    order_classes,
    to_class_name,
    to_readonly_array,
)
from tui_nn.data.base import Data, DataKind, Signature
from tui_nn.data.categories import (
    Categories,
    decode_category_columns,
    encode_categories,
    find_used_categories,
    match_columns,
    remap_categories,
    resolve_column_names,
)
from tui_nn.data.frames import convert_frame, convert_target_frame, get_frame_names
from tui_nn.errors import UserError
from tui_nn.text.strings import format_count


class Table(Data):
    """Numeric or categorical inputs (n, k), with numeric targets (n, m) or one class column.

    A missing value is NaN or None. A table that is used only for prediction has no target columns.
    """

    kind = DataKind.TABLE
    row_noun = "row"
    sample_noun = "row"

    numeric_inputs: Array  # The inputs, with each category replaced by its index in `categories`
    categories: tuple[
        Categories, ...
    ]  # The sorted categories of each input; () for a numeric column
    missing_codes: tuple[float, ...] = ()  # The missing-value codes of the source file

    def __init__(
        self,
        inputs: ArrayLike,
        targets: ArrayLike | None = None,
        input_names: Sequence[str] = (),
        target_names: Sequence[str] = (),
    ) -> None:
        self._initialize(
            *encode_categories(convert_frame(inputs)),
            convert_target_frame(targets),
            input_names if len(input_names) else get_frame_names(inputs),
            target_names if len(target_names) else get_frame_names(targets),
        )

    @classmethod
    def from_codes(
        cls,
        numeric_inputs: Array,
        categories: Sequence[Categories],
        targets: ArrayLike | None = None,
        input_names: Sequence[str] = (),
        target_names: Sequence[str] = (),
    ) -> Self:
        """Create a table from ordinal-encoded `numeric_inputs` (n, k) and unsorted `categories`."""
        table = cls.__new__(cls)
        table._initialize(numeric_inputs, categories, targets, input_names, target_names)
        return table

    def _initialize(
        self,
        numeric_inputs: Array,
        categories: Sequence[Categories],
        targets: ArrayLike | None,
        input_names: Sequence[str],
        target_names: Sequence[str],
    ) -> None:
        self.categories = tuple(
            map(find_used_categories, numeric_inputs.T, categories, strict=False)
        )
        self.numeric_inputs = to_readonly_array(
            remap_categories(numeric_inputs, categories, self.categories),
            "inputs",
            allow_missing=True,
        )
        self.targets = _convert_targets(np.zeros((len(self), 0)) if targets is None else targets)
        if self.targets.dtype == object:
            self.classes = order_classes(filter(None, self.targets.flat))
        self.input_names = resolve_column_names(input_names, "x", self.numeric_inputs.shape[1])
        self.target_names = resolve_column_names(target_names, "y", self.targets.shape[1])
        limits.check_count(len(self), limits.MAX_SAMPLES, "rows")
        limits.check_count(len(self.classes), limits.MAX_CLASSES, "classes")
        for name, column_categories in zip(self.input_names, self.categories, strict=True):
            limits.check_count(
                len(column_categories),
                limits.MAX_CLASSES,
                f"categories in {name}",
                "Ignore that column.",
            )
        if len(self.targets) != len(self):
            raise UserError(
                f"There are {len(self)} rows of inputs but {len(self.targets)} of targets.",
                "Give a target for each row.",
            )
        if self.classes and self.targets.shape[1] != 1:
            raise UserError(
                f"Class names need one target column, but targets has {self.targets.shape[1]}.",
                "Give one class name for each row.",
            )

    @classmethod
    @override
    def create_empty(cls, grid: tuple[int, int] | None = None, targets: int | None = None) -> Self:
        """Return an empty table with 2 inputs and `targets` (default 1) targets. Ignore `grid`."""
        return cls(np.zeros((0, 2)), np.zeros((0, targets or 1)))

    def __len__(self) -> int:
        return len(self.numeric_inputs)

    def __repr__(self) -> str:
        return f"<Table: {len(self)} rows, {self.input_names} to {self.target_names}>"

    @cached_property
    def inputs(self) -> Array:
        """The decoded inputs: a float array, or an object array if any column is categorical."""
        return make_readonly(decode_category_columns(self.numeric_inputs, self.categories))

    @property
    @override
    def signature(self) -> Signature:
        target_type = "classes" if self.classes else "numbers" if self.has_target.any() else None
        return Signature(
            self.kind,
            self.numeric_inputs.shape[1],
            None,
            self.input_names,
            self.target_names,
            self.categories,
            target_type,
            self.missing_codes,
        )

    @cached_property
    @override
    def class_indices(self) -> Array:
        if not self.classes:
            return super().class_indices
        index_by_name = {None: NO_LABEL} | {name: index for index, name in enumerate(self.classes)}
        return np.array([index_by_name[name] for name in self.targets.flat], dtype=np.intp)

    @cached_property
    @override
    def has_target(self) -> Array:
        if self.classes:
            return super().has_target
        return make_readonly(
            (np.isnan(self.targets).sum(axis=1) == 0) & bool(self.targets.shape[1])
        )

    @cached_property
    @override
    def is_binary(self) -> bool:
        present_targets = self.targets[self.has_target]
        return not self.classes and present_targets.size > 0 and is_binary_array(present_targets)

    @property
    @override
    def input_ranges(self) -> Array:
        bounds: Array = np.array(
            [np.fmin.reduce(self.numeric_inputs), np.fmax.reduce(self.numeric_inputs)]
        )
        return make_readonly(np.nan_to_num(bounds))

    @cached_property
    @override
    def fingerprint(self) -> str:
        labelled = self.drop_unlabelled()
        targets = labelled.class_indices if labelled.classes else labelled.targets
        category_parts = [labelled.categories] if any(labelled.categories) else []
        return compute_fingerprint(
            labelled.numeric_inputs.shape,
            labelled.numeric_inputs,
            targets,
            labelled.classes,
            *category_parts,
        )

    @override
    def as_classes(self) -> Self:
        if not (self.is_binary and self.targets.shape[1] == 1):
            return self
        names = np.array(["0", "1", None])[np.nan_to_num(self.targets, nan=2).astype(int)]
        return self._replace_rows(self.numeric_inputs, self.categories, names)

    @override
    def compute_row_digests(self) -> Array:
        columns = [
            *self.numeric_inputs.T,
            *(self.class_indices[None] if self.classes else self.targets.T),
        ]
        for index, categories in enumerate([*self.categories, self.classes]):
            if categories:
                codes = np.nan_to_num(columns[index], nan=NO_LABEL).astype(int)
                columns[index] = np.append(compute_text_digests(categories), np.nan)[codes]
        return compute_digests(np.column_stack(columns))

    @override
    def take(self, indices: ArrayLike) -> Self:
        row_indices = np.asarray(indices, dtype=np.intp)
        return self._replace_rows(
            self.numeric_inputs[row_indices], self.categories, self.targets[row_indices]
        )

    def _replace_rows(
        self, numeric_inputs: Array, categories: Sequence[Categories], targets: Array
    ) -> Self:
        """Return a table with these rows, and this one's column names and missing-value codes."""
        table = self.from_codes(
            numeric_inputs, categories, targets, self.input_names, self.target_names
        )
        table.missing_codes = self.missing_codes
        return table

    @override
    def insert_rows(self, rows: Self, at: int) -> Self:
        categories = [self._merge_categories(rows, index) for index in range(len(self.categories))]
        old_inputs = remap_categories(self.numeric_inputs, self.categories, categories)
        new_inputs = remap_categories(rows.numeric_inputs, rows.categories, categories)
        targets = insert_rows(self.targets, rows.targets, at)
        return self._replace_rows(insert_rows(old_inputs, new_inputs, at), categories, targets)

    def _merge_categories(self, rows: Self, column_index: int) -> Categories:
        """Return the union of one column's categories in this table and in `rows`."""
        old_categories, new_categories = (
            self.categories[column_index],
            rows.categories[column_index],
        )
        if old_categories and not new_categories:
            # Numbers that are inserted into a categorical column become categories.
            new_categories = find_used_categories(rows.numeric_inputs[:, column_index], None)
        elif new_categories and not old_categories:
            is_empty = np.isnan(self.numeric_inputs[:, column_index]).all()
            if not is_empty:
                name = self.input_names[column_index]
                raise UserError(
                    f"{new_categories[0]!r} is not a number, but the column {name} is numeric.",
                    "Give a number.",
                )
        return tuple({*old_categories, *new_categories})

    @override
    def to_json(self) -> dict[str, Any]:
        return {
            "inputs": self.inputs,
            "targets": self.targets,
            "classes": self.classes,
            "input_names": self.input_names,
            "target_names": self.target_names,
        }

    def get_input_cells(self, signature: Signature) -> Array:
        """Return the decoded inputs, with columns in the order of `signature.input_names`."""
        return self.inputs[:, self._get_column_order(signature)]

    @override
    def find_unseen_categories(self, signature: Signature) -> dict[tuple[int, str], str]:
        if not any(signature.categories):
            return {}
        column_order, codes = self._get_column_order(signature), self.get_inputs(signature)
        unseen_positions = np.argwhere(
            np.isnan(codes) & ~np.isnan(self.numeric_inputs[:, column_order])
        ).tolist()
        return {
            (row, signature.input_names[column]): str(
                self.inputs[row, column_order[column]]
            ).removesuffix(".0")
            for row, column in unseen_positions
        }

    @override
    def get_targets(self, signature: Signature) -> Array:
        target_count = len(signature.target_names)
        if self.classes or not self.has_target.any() or self.targets.shape[1] != target_count:
            raise UserError(
                f"The model needs rows with {format_count(target_count, 'numeric target')}: "
                f"{', '.join(signature.target_names)}.",
                "Add the target columns, or use predict to see the outputs.",
            )
        column_order = (
            None if target_count == 1 else match_columns(signature.target_names, self.target_names)
        )
        return self.targets if column_order is None else self.targets[:, column_order]

    @override
    def predict_baselines(
        self, signature: Signature, training_set: Data | None
    ) -> dict[str, Array]:
        if training_set is None:
            return {}
        mean = training_set.get_targets(signature).mean(axis=0)
        return {"mean_target": np.broadcast_to(mean, self.targets.shape)}

    @override
    def _describe_schema(self, other: Data) -> str:
        has_other_target_type = self.classes and not other.classes and other.has_target.any()
        targets = f"{self.targets.shape[1]} {'class' if has_other_target_type else 'target'}"
        return f"a table of {self.numeric_inputs.shape[1]} input and {targets} columns"

    def _get_column_order(self, signature: Signature) -> list[int]:
        """Return the column index of each of `signature.input_names`."""
        column_order = match_columns(signature.input_names, self.input_names)
        return list(range(len(self.categories))) if column_order is None else column_order

    @override
    def _select_inputs(self, signature: Signature) -> Array:
        column_order = self._get_column_order(signature)
        inputs = self.numeric_inputs
        if column_order != list(range(len(self.categories))):
            inputs = inputs[:, column_order]
        inputs = signature.reshape_inputs(inputs)
        categories = [self.categories[index] for index in column_order]
        columns = zip(signature.input_names, categories, signature.categories, strict=True)
        for name, actual_categories, expected_categories in columns:
            if actual_categories and not expected_categories:
                raise UserError(
                    f"{name} has the category {actual_categories[0]!r}, where the model "
                    f"takes numbers.",
                    "Give a number.",
                )
        return remap_categories(inputs, categories, signature.categories)


def _convert_targets(targets: ArrayLike) -> Array:
    """Return `targets` as a read-only 2D array of class names if any is a string, else floats."""
    array = targets if isinstance(targets, np.ndarray) else np.array(targets, dtype=object)
    if array.ndim not in (1, 2):
        raise UserError(f"The targets have the shape {array.shape}.", "Give a 1D or 2D array.")
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind in "OU":
        get_class_name = lru_cache(None, typed=True)(
            to_class_name
        )  # There are few classes, and many rows.
        try:
            names = np.array(list(map(get_class_name, array.ravel().tolist())), dtype=object)
        except TypeError:
            raise UserError(
                f"The targets are not rows of equal length: {reprlib.repr(targets)}.",
                "Give each row the same number of targets.",
            ) from None
        names = names.reshape(array.shape)
        if any(isinstance(value, str) and value for value in array.flat):
            return make_readonly(names)
        array = np.where(names.astype(bool), array.astype(object), np.nan)
    return to_readonly_array(array, "targets", allow_missing=True)
