"""Blocks as lines of text that fit a width."""

from collections.abc import Iterator
from itertools import chain, islice

from rich.cells import cell_len

from tui_nn.data.arrays import Array
from tui_nn.data.batches import LazyRows
from tui_nn.report import decision_map
from tui_nn.report.blocks import (
    Block,
    Chart,
    DecisionMap,
    Diagram,
    Gallery,
    HeatMap,
    OutputGallery,
    PreformattedBlock,
    TableBlock,
)
from tui_nn.report.renderers.output_gallery_text import render_output_gallery
from tui_nn.text import network_diagram, plots
from tui_nn.text.bitmaps import render_bitmap
from tui_nn.text.layout import (
    align_column,
    align_left,
    clip_text,
    measure_column,
    tile_blocks,
    wrap_text,
)
from tui_nn.text.numbers import Cell, format_column, format_number
from tui_nn.text.strings import format_list

_PLOT_HEIGHT = 12
_MAX_CELL_WIDTH = 36
_MAX_HEAT_MAP_ROWS = 40


def render_block(
    block: Block, width: int, max_rows: int | None, colour: bool = False
) -> Iterator[str]:
    """Yield the lines of `block` within `width`. `max_rows` limits tables and galleries."""
    if isinstance(block, str):
        yield from wrap_text(block, width)
        return
    for line in wrap_text(block.title, width):
        yield f"\x1b[1m{line}\x1b[0m" if colour else line
    row_count = 0
    if isinstance(block, PreformattedBlock):
        yield from render_preformatted(block, width)
    elif isinstance(block, Chart):
        yield from render_chart(block, width, colour)
    elif isinstance(block, HeatMap):
        yield from _render_heat_map(block, width)
    elif isinstance(block, Diagram):
        yield from _render_diagram(block, width)
    elif isinstance(block, DecisionMap):
        regions = block.compute_regions(min(width, 60), 16)
        yield from (
            "".join(glyph for glyph, _, _ in row) for row in decision_map.get_map_cells(regions)
        )
        yield "   ".join(clip_text(key, 30) for key in decision_map.format_map_legend(regions))
        for name, axis, direction in zip(
            regions.input_names, regions.axes, ("across", "up"), strict=True
        ):
            low, high = format_number(axis[0], 3), format_number(axis[-1], 3)
            yield clip_text(f"{direction}: {name}, from {low} to {high}", width)
    elif isinstance(block, OutputGallery):
        yield from render_output_gallery(block, width)
    elif isinstance(block, Gallery):
        row_count = len(block.cells)
        yield from render_gallery(block, width, max_rows)
    else:
        row_count = 0 if block.is_confusion_matrix or block.never_truncate else len(block.rows)
        if block.is_confusion_matrix:
            yield "a row for each label, a column for each answer"
        yield from _render_table(
            block.compact_table if block.compact_table and max_rows else block,
            width,
            max_rows if row_count else None,
        )
    if max_rows and row_count > max_rows:
        yield f"… and {row_count - max_rows:,} more; --all shows them."


def render_preformatted(block: PreformattedBlock, width: int) -> Iterator[str]:
    for line in block.lines:
        indent = len(line) - len(line.lstrip())
        yield from (
            " " * indent + row for row in wrap_text(line.lstrip(), width - indent, 5 - indent)
        )


def render_chart(block: Chart, width: int, colour: bool = False) -> Iterator[str]:
    ticks = "".join(f", {position}: {name}" for position, name in enumerate(block.tick_labels, 1))
    axis_description = (
        f"{block.y_label}{', log scale' if block.log_scale else ''}, by {block.x_label}{ticks}"
    )
    yield from wrap_text(axis_description, width)
    plot = plots.render_plot(
        block.curves,
        min(width, 120),
        _PLOT_HEIGHT,
        log=block.log_scale,
        y_range=block.y_range,
        x_formatter=block.x_formatter,
        bands=block.bands,
        colour=colour,
    )
    yield from (line.rstrip() for line in plot.splitlines())
    if len(block.curves) > 1:
        legend_entries = plots.format_legend(block.curves, colour, block.bands)
        column_count = 4 + len(block.bands) * (width >= 60)
        yield from (
            "   ".join(legend_entries[index : index + column_count])
            for index in range(0, len(legend_entries), column_count)
        )


def render_gallery(block: Gallery, width: int, max_rows: int | None) -> Iterator[str]:
    saturation = network_diagram.compute_saturation_weight(block.cells) if block.is_signed else 1
    indices = range(len(block.cells))[:max_rows]

    def render_tile(index: int) -> list[str]:
        cells, captions = block.cells[index], [block.format_caption(index, "(no label)")]
        captions += [f"→ {prediction}" for prediction in block.predictions[index : index + 1]]
        bitmap = (
            _render_weight_signs(cells, saturation) if block.is_signed else render_bitmap(cells)
        )
        return [*(clip_text(text, 24) for text in captions), *bitmap]

    tiles = LazyRows(
        len(indices), block.cells[:1].size, lambda batch: [*map(render_tile, indices[batch])]
    )
    for index, tile_row in enumerate(tile_blocks(tiles, width)):
        yield from ["", *tile_row] if index else tile_row


def _render_weight_signs(weights: Array, saturation: float | None = None) -> list[str]:
    """Render each row of `weights` as a string with two characters per weight."""
    glyphs = ("−−", "−−", "− ", "− ", "· ", "+ ", "+ ", "++", "++")
    return [
        "".join(glyphs[level + network_diagram.STRENGTH_LEVELS] for level in row)
        for row in network_diagram.quantize_weights(weights, saturation).tolist()
    ]


def _render_heat_map(block: HeatMap, width: int) -> Iterator[str]:
    column_count = (width - 18) // 2
    yield f"a column for each of {format_list(list(block.column_names[:column_count]))}"
    for name, row in zip(
        block.row_names[:_MAX_HEAT_MAP_ROWS],
        _render_weight_signs(block.values[:, :column_count]),
        strict=False,
    ):
        yield f"{align_left(name, 16)}  {row}"
    if len(block.row_names) > _MAX_HEAT_MAP_ROWS or len(block.column_names) > column_count:
        yield f"… of {len(block.row_names):,} rows and {len(block.column_names):,} columns"


def _render_diagram(block: Diagram, width: int) -> Iterator[str]:
    labels = [[clip_text(name, 12) for name in layer] for layer in block.unit_names]
    height = min(17, 2 * max(map(len, labels)) + 1)
    if gap := network_diagram.compute_layer_gap(labels, width, height):
        for parts in network_diagram.render_diagram(
            labels, [*map(network_diagram.quantize_weights, block.weights)], gap, height
        ):
            yield "".join(text for part in parts for text, _ in part).rstrip()
        yield "A dotted line is a negative weight."
    else:
        yield from wrap_text(" ⇒ ".join(f"[{format_list(layer, 4)}]" for layer in labels), width)


def _render_table(table: TableBlock, width: int, max_rows: int | None) -> Iterator[str]:
    """Yield the lines of `table`, wrapping excess columns into panels that repeat the first."""
    raw_columns: list[list[Cell]] = [[] for _ in table.columns]
    for row in islice(table.rows, max_rows):
        for cells, cell in zip(raw_columns, row, strict=False):
            cells.append(cell)
    columns, left_aligned_indices = [], set()
    for index, (heading, cells) in enumerate(zip(table.columns, raw_columns, strict=True)):
        texts = format_column(cells)
        if table.is_confusion_matrix and index:
            texts = ["·" if text == "0" else text for text in texts]
        columns.append([heading, *texts])
        if any(isinstance(cell, str) for cell in cells):
            left_aligned_indices.add(index)
        cells.clear()
    gap = " " if table.is_confusion_matrix and len(columns) > 12 else "  "
    widths = [*map(measure_column, columns)]
    available_width = width - len(gap) * (len(widths) - 1)
    # Long names are shortened, if that keeps the table in one piece.
    fitting_widths = (
        limit
        for limit in range(width, 13, -1)
        if sum(min(column_width, limit) for column_width in widths) <= available_width
    )
    max_column_width = next(fitting_widths, _MAX_CELL_WIDTH)
    widths = [min(column_width, max_column_width) for column_width in widths]
    panels, used_width = [[0]], widths[0]
    for index, column_width in enumerate(widths[1:], 1):
        if used_width + len(gap) + column_width > width and len(panels[-1]) > 1:
            panels.append([0])
            used_width = widths[0]
        panels[-1].append(index)
        used_width += len(gap) + column_width
    for panel in panels:
        aligned_columns = (
            align_column(columns[index], widths[index], index in left_aligned_indices)
            for index in panel
        )
        body = map(gap.join, zip(*aligned_columns, strict=True))
        heading = next(body)
        if panel is not panels[0]:
            yield ""
        yield from (line.rstrip() for line in chain([heading, "─" * cell_len(heading)], body))
