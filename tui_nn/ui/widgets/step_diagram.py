"""A network diagram with a column per layer, and the connections of the selected unit."""

from collections.abc import Callable
from itertools import compress

from tui_nn.explain import Step
from tui_nn.text.numbers import format_to_width
from tui_nn.ui.widgets.lines import Line, Span

# Box-drawing characters, keyed by the directions that they connect: up, down, left, right.
_JUNCTION_GLYPHS = {
    "udlr": "┼",
    "udr": "├",
    "udl": "┤",
    "dlr": "┬",
    "ulr": "┴",
    "lr": "─",
    "ud": "│",
}
_JUNCTION_GLYPHS |= {"dr": "╭", "dl": "╮", "ur": "╰", "ul": "╯"}
# In terminal cells. Narrower columns show more layers, but fewer digits of each output.
_MIN_COLUMN_WIDTH, _MAX_COLUMN_WIDTH = 9, 14
_MIN_GAP_WIDTH, _MAX_GAP_WIDTH = 3, 11
Unit = tuple[int, int]  # Layer index (−1 for the inputs) and unit index


def draw_diagram(
    step: Step,
    stage: str,
    selected_unit: Unit,
    width: int,
    height: int,
    get_student_output: Callable[[str], float | None] | None = None,
) -> list[Line]:
    """Draw the layers around `selected_unit`, with the outputs computed so far in `stage`.

    In practice mode, `get_student_output` maps a unit's name to the student's value for its output,
    or to None to hide the output.
    """

    def get_output(unit: Unit) -> float | None:
        layer, unit_index = unit
        if layer < 0:
            return float(step.inputs[unit_index])
        if get_student_output:
            return get_student_output(step.get_unit_name(*unit))
        is_computed = stage != "forward" or unit <= selected_unit
        return float(step.layers[layer].outputs[unit_index]) if is_computed else None

    max_layer_count = max(2, (width + _MIN_GAP_WIDTH - 1) // (_MIN_COLUMN_WIDTH + _MIN_GAP_WIDTH))
    source_layer = selected_unit[0] + (1 if stage in ("backward", "error") else -1)
    output_layer = len(step.layers) - 1
    first_layer = max(-1, min(selected_unit[0], source_layer, output_layer - max_layer_count + 1))
    layers = range(first_layer, min(output_layer + 1, first_layer + max_layer_count))
    column_width = min(
        _MAX_COLUMN_WIDTH, (width + _MIN_GAP_WIDTH - 1) // len(layers) - _MIN_GAP_WIDTH
    )
    gap_width = min(_MAX_GAP_WIDTH, (width - 1 - column_width * len(layers)) // (len(layers) - 1))
    units_by_row = {
        layer: _assign_unit_rows(
            step.sizes[layer + 1], selected_unit[1] if layer == selected_unit[0] else 0, height - 1
        )
        for layer in layers
    }

    lines: list[Line] = [[(" ", "")] for _ in range(height)]
    for layer in layers:
        title = "in" if layer < 0 else "out" if layer == output_layer else "hidden"
        lines[0].append(
            (f"{step.sizes[layer + 1]} {title}".ljust(column_width + gap_width), "muted")
        )
        connectors = [" " * gap_width] * (height - 1)
        if {layer, layer + 1} == {selected_unit[0], source_layer} and layer + 1 in layers:
            endpoint_rows = [
                [
                    y
                    for y, row_unit in units_by_row[side_layer].items()
                    if side_layer == source_layer or row_unit == selected_unit[1]
                ]
                for side_layer in (layer, layer + 1)
            ]
            connectors = _draw_connectors(
                endpoint_rows[0],
                endpoint_rows[1],
                height - 1,
                gap_width,
                source_layer > selected_unit[0],
            )
        for y, connector in enumerate(connectors):
            unit = units_by_row[layer].get(y, "")
            label = (
                _render_unit_label(
                    step,
                    get_output((layer, unit)),
                    (layer, unit),
                    selected_unit,
                    source_layer,
                    column_width,
                )
                if isinstance(unit, int)
                else (f"  {unit}".ljust(column_width), "muted")
            )
            lines[y + 1] += [label, (connector, "accent")]
    return lines


def _assign_unit_rows(unit_count: int, centre_index: int, height: int) -> dict[int, int | str]:
    """Map rows to unit indices. A large layer shows only the units near `centre_index`."""
    if unit_count <= height:
        row_spacing = max(1, min(3, (height - 1) // max(1, unit_count - 1)))
        top = (height - 1 - row_spacing * (unit_count - 1)) // 2
        return {top + row_spacing * unit: unit for unit in range(unit_count)}
    start = max(0, min(centre_index - height // 2, unit_count - height))
    rows: dict[int, int | str] = {y: start + y for y in range(height)}
    return (
        rows
        | ({0: "⋮"} if start else {})
        | ({height - 1: "⋮"} if start + height < unit_count else {})
    )


def _render_unit_label(
    step: Step, value: float | None, unit: Unit, selected_unit: Unit, source_layer: int, width: int
) -> Span:
    layer, unit_index = unit
    name = step.get_unit_name(layer, unit_index)
    text = ("▶" if unit == selected_unit else "○" if value is None else "●") + name
    value_text = "" if value is None else format_to_width(value, width - len(text) - 1)
    role = (
        "bold accent reverse"
        if unit == selected_unit
        else "primary"
        if layer == source_layer
        else "muted"
    )
    return (text + value_text.rjust(width - len(text)))[:width], role


def _draw_connectors(
    left_rows: list[int], right_rows: list[int], height: int, width: int, is_backward: bool
) -> list[str]:
    """Draw lines that join `left_rows` to `right_rows` through one vertical line.

    Both hold row indices in an area of `width` by `height` terminal cells. `is_backward` selects
    the direction of the backward pass.
    """
    top, bottom = min(left_rows + right_rows), max(left_rows + right_rows)
    stub_width = (width - 1) // 2
    connectors = []
    for y in range(height):
        directions = "".join(
            compress(
                "udlr", [top < y <= bottom, top <= y < bottom, y in left_rows, y in right_rows]
            )
        )
        left_segment = (
            (("◂" if is_backward else "─") + "─" * (stub_width - 1))
            if y in left_rows
            else " " * stub_width
        )
        right_segment = (
            "─" * (width - stub_width - 2) + ("─" if is_backward else "▸")
            if y in right_rows
            else " " * (width - stub_width - 1)
        )
        connectors.append(left_segment + _JUNCTION_GLYPHS.get(directions, " ") + right_segment)
    return connectors
