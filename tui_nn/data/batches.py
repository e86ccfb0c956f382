"""Batched iteration over rows, with memory use that is independent of the row count."""

from collections.abc import Callable, Iterator, Sequence
from typing import overload

VALUES_PER_BATCH = 1 << 16  # Larger batches have less call overhead, but need more memory.


def iter_batch_slices(
    row_count: int, column_count: int, values_per_batch: int = VALUES_PER_BATCH
) -> Iterator[slice]:
    """Return slices that cover `row_count` rows, each with about `values_per_batch` values."""
    batch_size = max(1, values_per_batch // max(1, column_count))
    return (
        slice(start, min(start + batch_size, row_count))
        for start in range(0, row_count, batch_size)
    )


class LazyRows[Row](Sequence[Row]):
    """A sequence whose rows are created on access. `make_rows` returns the rows of a slice."""

    def __init__(
        self, row_count: int, column_count: int, make_rows: Callable[[slice], list[Row]]
    ) -> None:
        self._row_count, self._column_count, self._make_rows = row_count, column_count, make_rows

    def __len__(self) -> int:
        return self._row_count

    def __iter__(self) -> Iterator[Row]:
        for batch in self.iter_batches():
            yield from batch

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return self._make_rows(index)
        row_index = range(self._row_count)[index]
        return self._make_rows(slice(row_index, row_index + 1))[0]

    def iter_batches(self) -> Iterator[list[Row]]:
        return map(self._make_rows, iter_batch_slices(self._row_count, self._column_count))
