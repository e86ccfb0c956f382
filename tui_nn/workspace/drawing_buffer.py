"""The drawing on the grid, shared by several views."""

from collections.abc import Sequence

import numpy as np

from tui_nn.data import Patterns
from tui_nn.data.arrays import Array
from tui_nn.data.patterns import Label

_NOISE_FRACTION = 0.08  # Fraction of the cells that one call of add_noise inverts


class DrawingBuffer:
    """Editable cells of shape (height, width), with a cursor and a selected class."""

    def __init__(self, width: int, height: int) -> None:
        self.cells = np.zeros((height, width), np.float32)
        self.cursor = (0, 0)
        self._noise_history: list[tuple[Array, Array]] = []  # Cells before and after flip_cells
        # The class for the next stored sample. It is added to the data only with that sample.
        self.selected_label: Label | None = None

    def load_sample(self, data: Patterns, index: int) -> None:
        """Copy the cells of sample `index`, and select its class if it has one."""
        self.cells = data.cells[index].copy()
        self.clear_noise_history()
        self.selected_label = data.get_label(int(data.class_indices[index])) or self.selected_label

    def add_noise(self) -> None:
        """Invert a random `_NOISE_FRACTION` of the cells, at least one."""
        flat_indices = np.random.default_rng().choice(
            self.cells.size, max(1, round(_NOISE_FRACTION * self.cells.size)), False
        )
        self.flip_cells([divmod(index, self.cells.shape[1]) for index in flat_indices.tolist()])

    def flip_cells(self, positions: Sequence[tuple[int, int]]) -> None:
        """Invert the cells at `positions`, each a (row, column), as one step for `undo_noise`."""
        previous_cells = self.cells.copy()
        for position in positions:
            self.cells[position] = 1 - previous_cells[position]
        self._noise_history.append((previous_cells, self.cells.copy()))

    def undo_noise(self) -> bool:
        """Revert the last `flip_cells`, keeping later edits. Return False if there is none."""
        if not self._noise_history:
            return False
        previous_cells, flipped_cells = self._noise_history.pop()
        self.cells = np.where(flipped_cells != previous_cells, previous_cells, self.cells)
        return True

    def clear_noise_history(self) -> None:
        self._noise_history.clear()

    def sync_selected_label(self, data: Patterns) -> None:
        """Update `selected_label` after its class was renamed or removed in `data`."""
        if selected_label := self.selected_label:
            existing_label = data.get_label(data.find_class(selected_label))
            self.selected_label = existing_label or selected_label._replace(
                class_index=data.find_free_index(selected_label.class_index)
            )
