"""A list of the samples, each with the activations of the selected layer."""

from collections.abc import Callable
from typing import ClassVar, override

import numpy as np
from textual.binding import BindingType

from tui_nn.data.arrays import Array
from tui_nn.text import network_diagram
from tui_nn.text.layout import align_left, align_right, measure_column
from tui_nn.text.numbers import format_to_width
from tui_nn.ui.keys import bind_key
from tui_nn.ui.views.network import heat_colours
from tui_nn.ui.views.network.unit_selection import UnitSelection
from tui_nn.ui.widgets.heat_palette import HeatCanvas
from tui_nn.ui.widgets.lines import Line
from tui_nn.ui.widgets.row_list import RowList

_NUMBER_WIDTH = 5
_MAX_UNIT_NAME_WIDTH = 14


class ActivationList(RowList, HeatCanvas):
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("left,h", "move_unit(-1)", "Pick a unit, or see more units", "← →"),
        bind_key("right,l", "move_unit(1)"),
    ]
    placeholder = "Each row's activations show here."

    def __init__(self, unit_selection: UnitSelection, on_cursor_move: Callable[[], None]) -> None:
        super().__init__("Rows", "activations")
        self._unit_selection, self._on_cursor_move = unit_selection, on_cursor_move

    def set_content(self, rows: Array, get_row_name: Callable[[int], str]) -> None:
        """Set the input `rows`, and the callback that maps a row index to its name."""
        self._rows, self._get_row_name = rows, get_row_name
        self.row_count = len(rows) if self._unit_selection.inspector else 0
        self.cursor = max(0, min(self.cursor, self.row_count - 1))
        if not self.row_count:
            self.set_titles(subtitle="")
        self.redraw()

    @override
    def move_cursor(self, index: int) -> None:
        self.cursor = max(0, min(index, self.row_count - 1))
        self._on_cursor_move()

    def action_move_unit(self, delta: int) -> None:
        self._unit_selection.move_selection(delta)

    @override
    def draw_heading(self, width: int) -> list[Line]:
        """Lay out the page of unit columns that contains the selected unit, and draw its names."""
        selection = self._unit_selection
        assert selection.inspector
        names = selection.inspector.unit_names[selection.layer]
        sampled_rows = (0, self.row_count // 2, self.row_count - 1)
        self._name_width = min(
            width // 2, measure_column([self._get_row_name(index) for index in sampled_rows])
        )
        self._column_width = 1 + max(
            _NUMBER_WIDTH, min(_MAX_UNIT_NAME_WIDTH, measure_column(names))
        )
        page_size = max(1, (width - self._name_width) // self._column_width)
        first_unit = selection.unit // page_size * page_size
        units = self._visible_units = range(first_unit, min(len(names), first_unit + page_size))
        subtitle = f"{self.cursor + 1:,} of {self.row_count:,}"
        if len(units) < len(names):
            subtitle = f"← → units {first_unit + 1}–{units.stop} of {len(names)} · {subtitle}"
        self.set_titles(subtitle=subtitle)
        heading: Line = [(" " * self._name_width, "")]
        for unit in units:
            role = "bold underline" if unit == selection.unit else "muted"
            heading += [(" ", ""), (align_right(names[unit], self._column_width - 1), role)]
        return [heading]

    @override
    def draw_row(self, index: int, width: int) -> list[Line]:
        inspector, layer = self._unit_selection.inspector, self._unit_selection.layer
        assert inspector
        outputs = inspector.compute_activations(self._rows[index : index + 1])[layer][0]
        levels = network_diagram.quantize_weights(outputs, max(1, float(np.abs(outputs).max())))
        line: Line = [(align_left(self._get_row_name(index), self._name_width), "")]
        for unit in self._visible_units:
            text = f"{outputs[unit]:z.2f}"
            if len(text) > _NUMBER_WIDTH:
                text = format_to_width(outputs[unit], _NUMBER_WIDTH)
            # The ramp's colours have too little contrast on the cursor's background.
            role = "" if index == self.cursor else heat_colours.get_text_role(int(levels[unit]))
            line.append((align_right(text, self._column_width), role))
        return [line]
