"""The stored sample that is most similar to the drawing."""

import numpy as np

from tui_nn.data import Patterns
from tui_nn.data.arrays import Array

_MAX_INCREMENTAL_CELLS = 8  # Copying more columns is slower than multiplying all of them.


class SampleMatcher:
    """Squared distances from a drawing to the samples in `data`, updated for the changed cells."""

    def __init__(self, data: Patterns) -> None:
        self.data = data
        self._row = np.zeros(data.rows.shape[1], np.float32)
        # Without the squared norm of the drawing, which is the same for every sample
        self._distances = np.einsum("ij,ij->i", data.rows, data.rows).astype(np.float64)

    def find_most_similar(self, cells: Array, class_name: str) -> int | None:
        """Return the index of the sample of `class_name` nearest to `cells`, if there is one."""
        data, row = self.data, cells.astype(np.float32).ravel()
        change, self._row = row - self._row, row
        columns = np.flatnonzero(change)
        if len(columns) <= _MAX_INCREMENTAL_CELLS:
            self._distances -= 2 * (data.rows[:, columns] @ change[columns])
        else:
            self._distances -= 2 * (data.rows @ change)
        if class_name not in data.classes:
            return None
        indices = np.flatnonzero(data.class_indices == data.classes.index(class_name))
        return int(indices[self._distances[indices].argmin()]) if len(indices) else None
