"""The weights and bias of the selected unit, as numbers."""

from itertools import zip_longest
from typing import override

from tui_nn.data.arrays import Array
from tui_nn.explain.inspection import ModelInspector
from tui_nn.text import network_diagram
from tui_nn.text.layout import align_left, clip_text
from tui_nn.text.numbers import format_signed
from tui_nn.ui.views.network import heat_colours
from tui_nn.ui.views.network.unit_selection import UnitSelectionPane
from tui_nn.ui.widgets.lines import Line, measure_line_width

_NUMBER_WIDTH = 6
_MIN_ENTRY_WIDTH = 17  # A name and its weight
_TITLE_MARGIN = 4  # The cells of the border that a title cannot use
_NamedWeight = tuple[str, float]


class UnitWeights(UnitSelectionPane):
    placeholder = "A unit's weights show here as numbers."
    _scroll_position = (0, 0)  # The first visible column and row

    def action_move(self, dx: int, dy: int) -> None:
        self._scroll_position = self._scroll_position[0] + dx, self._scroll_position[1] + dy
        self.redraw()

    @override
    def draw_model(self, inspector: ModelInspector, width: int, height: int) -> list[Line]:
        layer, unit = self.unit_selection.layer, self.unit_selection.unit
        weights = inspector.layers[layer].weights[unit]
        output_text = format_signed(self.unit_selection.activations[layer][0, unit]).lstrip("+")
        title_suffix = f" outputs {output_text}"
        name_width = width - _TITLE_MARGIN - len(title_suffix)
        self.set_titles(clip_text(inspector.unit_names[layer][unit], name_width) + title_suffix)
        extra_entries = self._list_bias_and_outgoing_weights(inspector)
        x, is_clipped = 0, False
        if inspector.model.grid and not layer:
            column_count = inspector.model.grid[0]
            visible_count = max(1, min(column_count, width // _NUMBER_WIDTH))
            x = max(0, min(self._scroll_position[0], column_count - visible_count))
            is_clipped = visible_count < column_count
            rows = self._render_grid(
                weights.reshape(-1, column_count), range(x, x + visible_count), extra_entries, width
            )
        else:
            incoming_entries = zip(inspector.unit_names[layer - 1], weights.tolist(), strict=True)
            rows = self._render_columns([*incoming_entries, *extra_entries], width, height)
        y = max(0, min(self._scroll_position[1], len(rows) - height))
        self._scroll_position = x, y
        self.set_titles(subtitle="arrows show more" if is_clipped or len(rows) > height else "")
        return rows[y : y + height]

    def _list_bias_and_outgoing_weights(self, inspector: ModelInspector) -> list[_NamedWeight]:
        layer, unit = self.unit_selection.layer, self.unit_selection.unit
        biases = inspector.layers[layer].biases
        entries = [] if biases is None else [("bias", biases[unit])]
        if layer < inspector.output_layer:
            names, weights = (
                inspector.unit_names[layer + 1],
                inspector.layers[layer + 1].weights[:, unit],
            )
            entries += [(f"→ {name}", weight) for name, weight in zip(names, weights, strict=True)]
        return entries

    def _render_grid(
        self, weights: Array, visible_columns: range, extra_entries: list[_NamedWeight], width: int
    ) -> list[Line]:
        """Render `weights`, with shape (rows, columns), and `extra_entries` beside or below."""
        levels = network_diagram.quantize_weights(weights.ravel()).reshape(weights.shape)
        grid_lines = [
            [
                (
                    format_signed(weight_row[x]).rjust(_NUMBER_WIDTH),
                    heat_colours.get_text_role(level_row[x]),
                )
                for x in visible_columns
            ]
            for weight_row, level_row in zip(weights.tolist(), levels.tolist(), strict=True)
        ]
        grid_width = len(visible_columns) * _NUMBER_WIDTH + 1
        if width - grid_width < _MIN_ENTRY_WIDTH:
            return [*grid_lines, *self._render_columns(extra_entries, width, 1)]
        entry_lines = [
            self._render_entry(*entry, min(22, width - grid_width)) for entry in extra_entries
        ]
        empty_line: Line = []
        return [
            [*grid_line, (" " * (grid_width - measure_line_width(grid_line)), ""), *entry_line]
            for grid_line, entry_line in zip_longest(grid_lines, entry_lines, fillvalue=empty_line)
        ]

    def _render_columns(self, entries: list[_NamedWeight], width: int, height: int) -> list[Line]:
        """Render `entries` in column-major order, in as few columns as `height` allows."""
        column_count = max(1, min(width // _MIN_ENTRY_WIDTH, -(-len(entries) // height)))
        row_count = -(-len(entries) // column_count)
        entry_width = min(30, width // column_count)
        return [
            [
                span
                for entry in entries[y::row_count]
                for span in self._render_entry(*entry, entry_width)
            ]
            for y in range(row_count)
        ]

    def _render_entry(self, name: str, weight: float, width: int) -> Line:
        return [
            (align_left(f" {name}", width - _NUMBER_WIDTH - 1), "muted"),
            (
                format_signed(weight).rjust(_NUMBER_WIDTH) + " ",
                heat_colours.get_text_role(4 if weight > 0 else -4 if weight else 0),
            ),
        ]
