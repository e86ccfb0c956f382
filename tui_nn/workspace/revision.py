"""Data with an id for each row that is stable across the edits of other windows."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import count
from typing import Self

import numpy as np

from tui_nn.data import Data
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError

# A diff takes quadratic time at worst. Above this row count, only unique rows are matched.
_MAX_DIFF_ROWS = 1000
_batch_counter = count()


class EditConflictError(UserError):
    """The row or class that an edit refers to was deleted or changed."""

    def __init__(self, message: str, hint: str = "Nothing was changed.") -> None:
        super().__init__(message, hint)


@dataclass(frozen=True, eq=False)
class Revision:
    """One version of the data, with its row ids."""

    data: Data
    ids: Array  # Shape (row_count,); valid only within this process

    @classmethod
    def from_data(cls, data: Data) -> Self:
        """Create a revision of `data` with previously unused row ids."""
        return cls(data, (next(_batch_counter) << 32) + np.arange(len(data), dtype=np.int64))

    def take(self, indices: Array) -> Revision:
        return Revision(self.data.take(indices), self.ids[indices])

    def find_indices(self, ids: Array) -> Array:
        """Return the row indices of `ids`. Raise EditConflictError if any is missing."""
        indices = np.flatnonzero(np.isin(self.ids, ids))
        if len(indices) < len(ids):
            determiner = "that" if len(ids) == 1 else "such a"
            raise EditConflictError(
                f"Another window has changed or deleted {determiner} {self.data.row_noun}."
            )
        return indices

    def match_row_ids(self, data: Data) -> Revision:
        """Return a revision of `data` in which rows unchanged from this one keep their ids."""
        old_digests, new_digests = self.data.compute_row_digests(), data.compute_row_digests()
        ids = Revision.from_data(data).ids
        prefix_length = _count_common_prefix(old_digests, new_digests)
        suffix_length = _count_common_prefix(
            old_digests[prefix_length:][::-1], new_digests[prefix_length:][::-1]
        )
        blocks = [
            (0, 0, prefix_length),
            (len(old_digests) - suffix_length, len(new_digests) - suffix_length, suffix_length),
        ]
        blocks += [
            (prefix_length + old_start, prefix_length + new_start, size)
            for old_start, new_start, size in _find_matching_blocks(
                old_digests[prefix_length : len(old_digests) - suffix_length],
                new_digests[prefix_length : len(new_digests) - suffix_length],
            )
        ]
        for old_start, new_start, size in blocks:
            ids[new_start : new_start + size] = self.ids[old_start : old_start + size]
        return Revision(data, ids)

    def select_missing_rows(self, other: Data) -> Data:
        """Return the rows of `other` that are not in this revision."""
        return other.take(
            np.flatnonzero(~np.isin(other.compute_row_digests(), self.data.compute_row_digests()))
        )


def _count_common_prefix(old_digests: Array, new_digests: Array) -> int:
    size = min(len(old_digests), len(new_digests))
    return int(np.append(old_digests[:size] != new_digests[:size], True).argmax())


def _find_matching_blocks(old_digests: Array, new_digests: Array) -> list[tuple[int, int, int]]:
    """Return the blocks of equal rows as (old start index, new start index, length)."""
    if max(len(old_digests), len(new_digests)) <= _MAX_DIFF_ROWS:
        matcher = SequenceMatcher(None, old_digests.tolist(), new_digests.tolist(), autojunk=False)
        return [(block.a, block.b, block.size) for block in matcher.get_matching_blocks()]
    old_unique, old_indices = _select_unique_digests(old_digests)
    new_unique, new_indices = _select_unique_digests(new_digests)
    _, old_matches, new_matches = np.intersect1d(
        old_unique, new_unique, assume_unique=True, return_indices=True
    )
    pairs = zip(old_indices[old_matches].tolist(), new_indices[new_matches].tolist(), strict=True)
    return [(old_start, new_start, 1) for old_start, new_start in pairs]


def _select_unique_digests(digests: Array) -> tuple[Array, Array]:
    """Return the `digests` that occur exactly once, and their indices."""
    values, indices, counts = np.unique(digests, return_index=True, return_counts=True)
    return values[counts == 1], indices[counts == 1]
