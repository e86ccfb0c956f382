"""The editable drawing grid, with its key and mouse handlers."""

from collections.abc import Callable, Sequence
from typing import ClassVar, override

import numpy as np
from textual import events
from textual.binding import BindingType

from tui_nn.data.arrays import Array
from tui_nn.ui.keys import HintPriority, bind_arrows, bind_key
from tui_nn.ui.widgets.canvas import Canvas
from tui_nn.ui.widgets.cells import GridGeometry, draw_cells
from tui_nn.ui.widgets.lines import Line
from tui_nn.workspace.drawing_buffer import DrawingBuffer

_LEFT_BUTTON, _RIGHT_BUTTON = 1, 3


class DrawingGrid(Canvas, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        *bind_arrows("move_cursor", "Move the cursor"),
        bind_key(
            "space",
            "toggle_cell",
            "Toggle the cell; or click, drag, right-drag to erase",
            hint="draw",
        ),
        *bind_arrows("shift_drawing", "Slide the drawing", "shift+"),
        bind_key(
            "x",
            "add_noise",
            "Flip a few cells at random; u undoes it",
            hint="noise",
            hint_priority=HintPriority.SPARE,
        ),
    ]

    def __init__(self, drawing: DrawingBuffer, on_change: Callable[[], None]) -> None:
        super().__init__()
        self._drawing = drawing
        self.saliency: Array | None = None
        self.flips: Sequence[tuple[int, int]] = ()  # The (row, column) of each cell to mark
        # A callback, not a message, so that the bars are painted in the same frame as the cell.
        self._on_change = on_change
        self._stroke: tuple[float, tuple[int, int]] | None = None  # Cell value, last cell

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        cursor = self._drawing.cursor if self.has_focus else None
        return draw_cells(
            self._drawing.cells,
            self._get_geometry(),
            cursor,
            self.saliency,
            self.flips,
            self.palette,
        )

    def set_cells(self, cells: Array) -> None:
        self._drawing.clear_noise_history()
        self._drawing.cells = cells.astype(np.float32)
        self._on_change()

    def action_move_cursor(self, dx: int, dy: int) -> None:
        self._drawing.cursor = self._clamp_to_grid(
            self._drawing.cursor[0] + dx, self._drawing.cursor[1] + dy
        )
        self.redraw()

    def action_toggle_cell(self) -> None:
        x, y = self._drawing.cursor
        self._drawing.cells[y, x] = self._drawing.cells[y, x] < 0.5
        self._on_change()

    def action_add_noise(self) -> None:
        self._drawing.add_noise()
        self._on_change()

    def undo_noise(self) -> bool:
        if is_undone := self._drawing.undo_noise():
            self._on_change()
        return is_undone

    def action_shift_drawing(self, dx: int, dy: int) -> None:
        """Shift the cells by (`dx`, `dy`) with wrap-around, so that it is reversible."""
        self.set_cells(np.roll(self._drawing.cells, (dy, dx), axis=(0, 1)))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        x, y = cell = self._get_cell_under_mouse(event)
        if cell == self._clamp_to_grid(x, y) and event.button in (_LEFT_BUTTON, _RIGHT_BUTTON):
            is_painting = event.button == _LEFT_BUTTON and self._drawing.cells[y, x] < 0.5
            self._stroke = float(is_painting), cell
            self.capture_mouse()
            self._extend_stroke(cell)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._stroke and not event.button:  # Over SSH the release can be lost.
            self.on_mouse_up()
        elif self._stroke and (cell := self._get_cell_under_mouse(event)) != self._stroke[1]:
            self._extend_stroke(cell)

    def on_mouse_up(self) -> None:
        self._stroke = None
        self.release_mouse()

    def _extend_stroke(self, cell: tuple[int, int]) -> None:
        """Paint the line from the stroke's last cell to `cell`: a fast drag skips cells."""
        assert self._stroke
        value, previous_cell = self._stroke
        step_count = max(abs(cell[0] - previous_cell[0]), abs(cell[1] - previous_cell[1]))
        # Where two cells share a character the mouse cannot tell them apart, and paints both.
        brush_height = 1 if self._get_geometry().scale else 2
        for x, y in np.linspace(previous_cell, cell, step_count + 1).round().astype(int).tolist():
            if (x, y) == self._clamp_to_grid(x, y):
                top_row = y - y % brush_height
                self._drawing.cells[top_row : top_row + brush_height, x] = value
                self._drawing.cursor = x, y
        self._stroke = value, cell
        self._on_change()

    def _get_geometry(self) -> GridGeometry:
        return GridGeometry.fit_to_area(self._drawing.cells, *self.size)

    def _get_cell_under_mouse(self, event: events.MouseEvent) -> tuple[int, int]:
        return self._get_geometry().get_cell_at(*(event.screen_offset - self.content_region.offset))

    def _clamp_to_grid(self, x: int, y: int) -> tuple[int, int]:
        height, width = self._drawing.cells.shape
        return min(max(x, 0), width - 1), min(max(y, 0), height - 1)
