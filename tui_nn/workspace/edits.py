"""Edit operations that refer to rows and classes by id.

They therefore still apply, and can be undone, after another window has changed the file. An
operation whose row or class was deleted or changed raises EditConflictError. Operations are pure
functions, so a conflict leaves the revision unchanged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tui_nn.data import NO_LABEL, Data, Patterns
from tui_nn.data.arrays import Array, insert_rows, order_classes
from tui_nn.data.patterns import Label
from tui_nn.workspace.revision import EditConflictError, Revision

EditResult = tuple[Revision, "Edit"]  # The new revision, and the inverse edit
# Ids of preceding rows stored with a removal. More restore its position after larger deletions by
# other windows, and cost memory.
_MAX_ANCHOR_ROWS = 100


@dataclass(frozen=True, eq=False)
class InsertRows:
    """Insertion of `rows` before the row `before_id`, or at the end."""

    rows: Revision
    before_id: Array | None = None  # Shape (1,). None appends.

    def apply(self, revision: Revision) -> EditResult:
        insert_index = (
            len(revision.ids)
            if self.before_id is None
            else int(revision.find_indices(self.before_id)[0])
        )
        return _insert_revision(revision, self.rows, insert_index)


@dataclass(frozen=True, eq=False)
class RemoveRows:
    """Removal of the rows with `ids`."""

    ids: Array

    def apply(self, revision: Revision) -> EditResult:
        row_indices = revision.find_indices(self.ids)
        if not len(row_indices):
            return revision, ()
        remaining = revision.take(np.delete(np.arange(len(revision.ids)), row_indices))
        return remaining, (
            _RestoreRows(
                revision.take(row_indices), revision.ids[: row_indices[0]][-_MAX_ANCHOR_ROWS:]
            ),
        )


@dataclass(frozen=True, eq=False)
class _RestoreRows:
    """Reinsertion of removed `rows` after the last of `preceding_ids` that still exists."""

    rows: Revision
    preceding_ids: Array

    def apply(self, revision: Revision) -> EditResult:
        row_indices = np.flatnonzero(np.isin(revision.ids, self.preceding_ids))
        return _insert_revision(revision, self.rows, int(row_indices.max(initial=-1)) + 1)


@dataclass(frozen=True, eq=False)
class RelabelRows:
    """Assignment of `label` to the samples `ids`, which have one class. None unlabels them."""

    ids: Array
    label: Label | None

    def apply(self, revision: Revision) -> EditResult:
        row_indices = revision.find_indices(self.ids)
        if not len(row_indices):
            return revision, ()
        previous_label = _get_patterns(revision).get_label(
            int(_get_patterns(revision).class_indices[row_indices[0]])
        )
        revision, undo_definition_edit = (
            DefineClass(self.label).apply(revision) if self.label else (revision, ())
        )
        data = _get_patterns(revision)
        class_indices = data.class_indices.copy()
        class_indices[row_indices] = data.find_class(self.label) if self.label else NO_LABEL
        inverse = RelabelRows(self.ids, previous_label), *undo_definition_edit
        return replace(revision, data=data.with_indices(class_indices)), inverse


@dataclass(frozen=True)
class DefineClass:
    """Creation of the class `label` unless it exists, at its own index if that is free."""

    label: Label

    def apply(self, revision: Revision) -> EditResult:
        data = _get_patterns(revision)
        existing_label = data.get_label(data.find_class(self.label))
        if existing_label and (
            existing_label.id == self.label.id or not data.is_index_free(existing_label.class_index)
        ):
            return revision, ()
        label = self.label._replace(
            class_index=data.find_free_index((existing_label or self.label).class_index)
        )
        previous_label = data.get_label(label.class_index)
        inverse = _UndefineClass(label, previous_label, len(data.classes))
        return replace(revision, data=data.with_class(label)), (inverse,)


@dataclass(frozen=True)
class _UndefineClass:
    """Removal of the class `label`, unless another window has renamed it or added samples."""

    label: Label
    previous_label: Label | None  # The unnamed class that had this index before
    min_class_count: int  # The class list is not shortened below this length

    def apply(self, revision: Revision) -> EditResult:
        data = _get_patterns(revision)
        current_label = data.get_label(data.find_class(self.label))
        if (
            not current_label
            or current_label[:2] != self.label[:2]
            or data.class_counts[current_label.class_index]
        ):
            return revision, ()
        data = data.remove_class(
            current_label.class_index, self.min_class_count, self.previous_label
        )
        return replace(revision, data=data), (DefineClass(current_label),)


@dataclass(frozen=True)
class RenameClass:
    """Renaming of the class `label` to `name`."""

    label: Label
    name: str

    def apply(self, revision: Revision) -> EditResult:
        data = _get_patterns(revision)
        current_label = _get_unchanged_label(data, self.label)
        if self.name in data.classes:
            raise EditConflictError(f"A class named {self.name} already exists.")
        renamed_label = current_label._replace(name=self.name)
        return replace(revision, data=data.with_class(renamed_label)), (
            RenameClass(renamed_label, current_label.name),
        )


@dataclass(frozen=True)
class RemoveClass:
    """Removal of a class. Its samples become unlabelled; other classes keep their indices."""

    label: Label

    def apply(self, revision: Revision) -> EditResult:
        data = _get_patterns(revision)
        current_label = _get_unchanged_label(data, self.label)
        member_ids = revision.ids[data.class_indices == current_label.class_index]
        return apply_edit(
            (RelabelRows(member_ids, None), _UndefineClass(current_label, None, 0)), revision
        )


Edit = tuple[
    InsertRows
    | RemoveRows
    | _RestoreRows
    | RelabelRows
    | DefineClass
    | _UndefineClass
    | RenameClass
    | RemoveClass,
    ...,
]


def apply_edit(edit: Edit, revision: Revision) -> EditResult:
    """Apply the operations of `edit` in order, and return the new revision and the inverse."""
    inverse: Edit = ()
    for operation in edit:
        revision, step_inverse = operation.apply(revision)
        inverse = step_inverse + inverse
    return revision, inverse


def make_add_edit(rows: Data, destination: Data, before_id: Array | None = None) -> Edit:
    """Return an edit that inserts `rows`, matching classes to `destination` by name."""
    if isinstance(rows, Patterns) and isinstance(destination, Patterns):
        rows = rows.with_class_ids(
            [destination.get_label_by_name(name).id for name in rows.classes]
        )
    return (InsertRows(Revision.from_data(rows), before_id),)


def make_store_edit(cells: Array, label: Label) -> Edit:
    """Return an edit that appends `cells`, of shape (height, width), as a sample of `label`."""
    sample = Patterns(cells[None], [label.name]).with_class_ids([label.id])
    return DefineClass(label), InsertRows(Revision.from_data(sample))


def make_label_edit(revision: Revision, labels: Sequence[str]) -> Edit:
    """Return an edit that assigns `labels` to the unlabelled samples of `revision`, in order."""
    data = _get_patterns(revision)
    unlabelled_ids, label_array = revision.ids[~data.has_target], np.array(labels, object)
    return tuple(
        RelabelRows(unlabelled_ids[label_array == name], data.get_label_by_name(name))
        for name in order_classes(dict.fromkeys(labels))
    )


def make_change_edit(ids: Array, rows: Data) -> Edit:
    """Return an edit that replaces the row `ids` with `rows`."""
    return InsertRows(Revision.from_data(rows), ids), RemoveRows(ids)


def _get_patterns(revision: Revision) -> Patterns:
    assert isinstance(revision.data, Patterns)
    return revision.data


def _get_unchanged_label(data: Patterns, label: Label) -> Label:
    """Return the current `label` in `data`, or raise if it was renamed or removed."""
    current_label = data.get_label(data.find_class(label))
    if not current_label or current_label.name != label.name:
        raise EditConflictError(f"Another window has renamed or removed the class {label.name}.")
    return current_label


def _insert_revision(revision: Revision, rows: Revision, insert_index: int) -> EditResult:
    revision.data.check_compatible(rows.data)
    undo_definition_edit: Edit = ()
    if isinstance(rows.data, Patterns):
        used_labels = map(rows.data.get_label, np.flatnonzero(rows.data.class_counts).tolist())
        revision, undo_definition_edit = apply_edit(
            tuple(DefineClass(label) for label in used_labels if label), revision
        )
    data = revision.data.insert_rows(rows.data, insert_index)
    return Revision(data, insert_rows(revision.ids, rows.ids, insert_index)), (
        RemoveRows(rows.ids),
        *undo_definition_edit,
    )
