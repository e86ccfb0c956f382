"""All weights of the network: a diagram if it is small, otherwise a heat map."""

from functools import partial
from typing import override

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.explain.inspection import ModelInspector
from tui_nn.text import network_diagram
from tui_nn.text.layout import align_left, align_right, clip_text
from tui_nn.text.numbers import format_signed, format_to_width
from tui_nn.ui.views.network import heat_colours
from tui_nn.ui.views.network.unit_selection import UnitSelectionPane
from tui_nn.ui.widgets.lines import Line, Link

_MAX_DIAGRAM_WEIGHTS = 100  # With more weights, the lines of a diagram are indistinguishable
_NUMBER_WIDTH = 5
_MAX_CELL_WIDTH = 8  # A heat map cell wider than _NUMBER_WIDTH shows its value
# (name width, shows outputs, minimum gap between layers), tried in order until one fits
_LABEL_FORMATS = ((12, True, 8), (7, True, 8), (5, False, 1))


class ConnectionDiagram(UnitSelectionPane):
    placeholder = "Press t to train.\n\nThe network then shows here, with every weight."
    _is_diagram = True

    def action_move(self, dx: int, dy: int) -> None:
        unit_delta, layer_delta = (dy, dx) if self._is_diagram else (dx, dy)
        if unit_delta:
            self.unit_selection.move_selection(unit_delta)
        else:
            self.unit_selection.cycle_layer(layer_delta)

    @override
    def draw_model(self, inspector: ModelInspector, width: int, height: int) -> list[Line]:
        if sum(layer.weights.size for layer in inspector.layers) <= _MAX_DIAGRAM_WEIGHTS:
            for name_width, has_outputs, min_gap in _LABEL_FORMATS:
                labels = [
                    self._format_unit_labels(inspector, layer, name_width, has_outputs)
                    for layer in inspector.unit_names
                ]
                gap = network_diagram.compute_layer_gap(labels, width, height)
                if gap >= min_gap:
                    self._is_diagram = True
                    self.set_titles(subtitle="solid +, dotted −")
                    return self._draw_diagram(labels, gap, width, height)
        self._is_diagram = False
        return self._draw_heat_map(inspector, width, height)

    def _format_unit_labels(
        self, inspector: ModelInspector, layer: int, width: int, has_outputs: bool
    ) -> list[str]:
        names = [clip_text(name, width) for name in inspector.unit_names[layer]]
        if layer >= 0:
            markers = (
                "▸"
                if (layer, unit) == (self.unit_selection.layer, self.unit_selection.unit)
                else "●"
                for unit in range(len(names))
            )
            names = [marker + name for marker, name in zip(markers, names, strict=True)]
        if not has_outputs:
            return names
        name_width = max(map(len, names))
        outputs = self.unit_selection.activations[layer][0].tolist()
        return [
            f"{align_left(name, name_width)} {format_to_width(round(output, 2), 5):>5}"
            for name, output in zip(names, outputs, strict=True)
        ]

    def _draw_diagram(
        self, labels: list[list[str]], gap: int, width: int, height: int
    ) -> list[Line]:
        unit_selection = self.unit_selection
        weight_levels = [
            unit_selection.get_weight_levels(layer) for layer in range(len(labels) - 1)
        ]
        units_by_row = [
            {y: unit for unit, y in enumerate(network_diagram.get_unit_rows(len(names), height))}
            for names in labels
        ]
        lines: list[Line] = []
        for y, parts in enumerate(
            network_diagram.render_diagram(labels, weight_levels, gap, height)
        ):
            line: Line = []
            for index, part in enumerate(parts):
                layer, unit = index // 2 - 1, units_by_row[index // 2].get(y)
                if index % 2 or layer < 0 or unit is None:
                    line += [(text, heat_colours.get_text_role(level)) for text, level in part]
                else:
                    line.append(
                        Link(
                            part[0][0],
                            self._get_unit_role(layer, unit),
                            partial(unit_selection.select_unit, layer, unit),
                        )
                    )
            unused_width = width - sum(len(text) for text, _ in line)
            lines.append([(" " * (unused_width // 2), ""), *line])
        return lines

    def _get_unit_role(self, layer: int, unit: int) -> str:
        if (layer, unit) != (self.unit_selection.layer, self.unit_selection.unit):
            return ""
        return "bold reverse" if self.has_focus else "bold"

    def _draw_heat_map(self, inspector: ModelInspector, width: int, height: int) -> list[Line]:
        """Draw a column per unit of the layer: incoming weights, output, and outgoing weights."""
        selection, layer = self.unit_selection, self.unit_selection.layer
        unit_count, source_names = inspector.get_layer_size(layer), inspector.unit_names[layer - 1]
        target_names = [f"→ {name}" for name in inspector.unit_names.get(layer + 1, ())]
        gutter_width = min(width // 3, max(7, *map(len, source_names + target_names))) + 1
        cell_width = max(1, min(_MAX_CELL_WIDTH, (width - gutter_width) // unit_count))
        page_size = (width - gutter_width) // cell_width
        first_unit = selection.unit // page_size * page_size
        visible_units = range(first_unit, min(unit_count, first_unit + page_size))
        target_count = min(len(target_names), max(3, height - 2 - len(source_names)))
        source_indices = self._select_strongest_inputs(max(1, height - 2 - target_count))

        truncation_notes = []
        if len(source_indices) < len(source_names):
            truncation_notes.append(f"{len(source_indices)} of {len(source_names)} inputs")
        if len(visible_units) < unit_count:
            truncation_notes.append(
                f"units {first_unit + 1}–{visible_units[-1] + 1} of {unit_count}"
            )
        self.set_titles(subtitle=", ".join(truncation_notes))

        def render_row(name: str, values: Array, levels: Array, role: str = "muted") -> Line:
            line: Line = [(align_right(name, gutter_width - 1) + " ", role)]
            for unit in visible_units:
                text, cell_role = heat_colours.render_cell(int(levels[unit]), cell_width)
                if cell_width > _NUMBER_WIDTH:
                    text = format_signed(values[unit]).center(cell_width)
                line.append(Link(text, cell_role, partial(selection.select_unit, layer, unit)))
            return line

        marker_x = gutter_width + (selection.unit - first_unit) * cell_width + (cell_width - 1) // 2
        lines = [self._draw_selection_marker(inspector, marker_x, width)]
        incoming_levels = selection.get_weight_levels(layer)
        for index in source_indices:
            lines.append(
                render_row(
                    source_names[index],
                    inspector.layers[layer].weights[:, index],
                    incoming_levels[:, index],
                )
            )
        outputs = selection.activations[layer][0]
        output_levels = network_diagram.quantize_weights(outputs, max(1, np.abs(outputs).max()))
        lines.append(render_row("output", outputs, output_levels, "bold"))
        if target_names:
            outgoing_levels = selection.get_weight_levels(layer + 1)
            outgoing_weights = inspector.layers[layer + 1].weights
            for index in range(target_count):
                lines.append(
                    render_row(target_names[index], outgoing_weights[index], outgoing_levels[index])
                )
        return [[] for _ in range((height - len(lines)) // 2)] + lines

    def _select_strongest_inputs(self, count: int) -> list[int]:
        """Return the sorted indices of the `count` inputs with the largest absolute weights."""
        weights = self.unit_selection.final_inspector.layers[self.unit_selection.layer].weights
        ranking = np.argsort(-np.abs(weights).sum(axis=0), kind="stable")
        return sorted(ranking[:count].tolist())

    def _draw_selection_marker(self, inspector: ModelInspector, x: int, width: int) -> Line:
        """Draw an arrow at column `x`, with the selected unit's name on the side where it fits."""
        layer, unit = self.unit_selection.layer, self.unit_selection.unit
        name = inspector.unit_names[layer][unit]
        marker = f"▾{name}" if x + len(name) < width else f"{name}▾"
        return [(" " * (x - marker.index("▾")), ""), (marker, self._get_unit_role(layer, unit))]
