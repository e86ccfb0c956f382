"""Partitions of a row into cell columns and label columns, with their scores."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers.candidates import score_rules
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.patterns import grid_inference
from tui_nn.importers.tables import targets
from tui_nn.importers.tables.targets import sample_rows


@dataclass
class RowLayout:
    """A partition of the columns into cells and label."""

    label_position: str  # A value of --label
    cells: list[Column]
    label: list[Column]
    rule_scores: dict[str, float] = field(default_factory=dict)


def get_expected_cell_count(options: ReadOptions) -> int:
    """Return the cell count of --grid or of the model's grid, or 0 if there is neither."""
    grid = (
        options.grid or (options.expected_signature and options.expected_signature.grid) or (0, 0)
    )
    return grid[0] * grid[1]


def list_layouts(table: ParsedTable, columns: list[Column]) -> list[RowLayout]:
    """Return each partition of `columns` into cells and a label, with its rule scores."""
    options = table.options
    label = find_label_columns(table, columns)
    cells = [column for column in columns if column.is_numeric and column not in label]
    is_numbered = len(cells) > 3 and len(table) > 2 and cells[0].is_row_counter
    if label:
        cells = cells[1:] if is_numbered else cells
        return (
            [RowLayout("first", cells, [] if options.label == "none" else label)] if cells else []
        )
    layouts = _list_numeric_layouts(cells, options)
    if is_numbered:
        # Row numbers are labels only if no other column is, and most likely with 10 rows or fewer.
        counter_layout = RowLayout("first", cells[1:], cells[:1], _score_grid(cells[1:], options))
        counter_layout.rule_scores["digits in order"] = 2 if len(table) <= 10 else 0
        layouts = [
            layout
            for layout in _list_numeric_layouts(cells[1:], options)
            if layout.label_position != "first"
        ]
        layouts += [counter_layout] if len(table) <= limits.MAX_CLASSES else []
    return [layout for layout in layouts if options.label in (None, layout.label_position)]


def find_label_columns(table: ParsedTable, columns: list[Column]) -> list[Column]:
    """Return the `columns` that an option, a heading or text content identifies as the label."""
    options = table.options
    if options.column:
        return table.find_columns([options.column])
    if declared_targets := [column for column in columns if column.declared_role == "target"]:
        return declared_targets
    if options.label in ("one-hot", "binary") or not columns:
        return []
    named_columns = [
        column
        for column in columns
        if targets.has_target_name(column) or column.name in ("y", "Y") or column.role == "class"
    ]
    text_columns = [column for column in columns if not column.is_numeric]
    if len(text_columns) > 1:  # File names, or a constant comment
        text_columns = [
            column
            for column in text_columns
            if column.distinct_count > 1 and "." not in "".join(column.sample_values[:1])
        ] or text_columns
    # A name unlike those of the cells, as in p1, p2, … p25, Klasse
    stems = Counter(re.sub(r"\d+", "", column.name) for column in columns)
    outer_columns = (columns[0], columns[-1]) if len(stems) == 2 else ()
    distinctly_named = [
        column for column in outer_columns if column.name and stems[column.name] == 1
    ]
    label_columns = (
        (named_columns if len(named_columns) == 1 else []) or text_columns or distinctly_named
    )
    if options.label in ("first", "last"):
        outer_column = columns[0 if options.label == "first" else -1]
        return [] if outer_column.is_row_counter and not named_columns else [outer_column]
    return label_columns


def _list_numeric_layouts(columns: list[Column], options: ReadOptions) -> list[RowLayout]:
    """Return the possible layouts of `columns`, which are all numeric."""
    rows, column_count, expected_cell_count = (
        sample_rows(columns),
        len(columns),
        get_expected_cell_count(options),
    )
    layouts = [RowLayout("none", columns, [])]
    if options.labels and grid_inference.list_grid_shapes(column_count):
        layouts[0].rule_scores["--labels is given"] = 1
    if column_count < 3 or not len(rows):
        return layouts
    cell_values = np.unique(rows[:, 1:-1])
    for label_position, label_index, cells in (
        ("last", -1, columns[:-1]),
        ("first", 0, columns[1:]),
    ):
        layouts.append(
            RowLayout(
                label_position,
                cells,
                [columns[label_index]],
                _score_label_column(rows[:, label_index], cell_values),
            )
        )
    for direction in (1, -1):  # At the end of the row, or at its start
        ordered_columns = columns[::direction]
        for width in targets.find_one_hot_widths(rows[:, ::direction]):
            # In a few rows, the edge of a picture can look one-hot by chance.
            used_class_count = int((rows[:, ::direction][:, -width:] == 1).any(axis=0).sum())
            is_one_hot_unambiguous = used_class_count > 2 or (
                used_class_count > 1 and len(rows) >= 8
            )
            rule_scores = {
                "one 1 in each row": 5 if is_one_hot_unambiguous else used_class_count - 2.0
            }
            rule_scores["classes with no sample"] = -0.1 * (width - used_class_count) - (
                direction < 0
            )
            cells, label = (
                ordered_columns[:-width][::direction],
                ordered_columns[-width:][::direction],
            )
            layouts.append(RowLayout("one-hot", cells, label, rule_scores))
    sizes = (
        [expected_cell_count]
        if 0 < expected_cell_count < column_count - 1
        else range(column_count - 2, max(column_count - 9, 0), -1)
    )
    is_grid_unknown = not grid_inference.is_square(column_count - 1) and not (
        expected_cell_count or grid_inference.list_grid_shapes(column_count)
    )
    if len(cell_values) <= 2 and (
        options.label == "binary" or is_grid_unknown or expected_cell_count in sizes
    ):
        valid_sizes = [
            size
            for size in sizes
            if grid_inference.list_grid_shapes(size, plausible_only=size != expected_cell_count)
        ]
        layouts += [
            RowLayout("binary", columns[:size], columns[size:], {"rare": -2})
            for size in valid_sizes
        ]
    for layout in layouts:
        layout.rule_scores |= _score_grid(layout.cells, options)
    return layouts


def _score_grid(cells: list[Column], options: ReadOptions) -> dict[str, float]:
    """Score how well the columns `cells` form a grid."""
    cell_count = len(cells)
    grid_score = (
        grid_inference.score_best_grid(sample_rows(cells, 100))
        if grid_inference.list_grid_shapes(cell_count)
        else 0
    )
    rules = {
        "the cells fill the grid": (
            10 if options.grid else 4,
            cell_count == get_expected_cell_count(options),
        ),
        "no likely grid": (-4, not grid_inference.list_grid_shapes(cell_count)),
        "a square": (1, grid_inference.is_square(cell_count)),
        "strokes that join up": (8 * min(max(grid_score, 0), 0.3), True),
    }
    return score_rules(rules)


def _score_label_column(values: Array, cell_values: Array) -> dict[str, float]:
    """Score `values` of an outer column as class labels rather than as a corner cell."""
    distinct_values, counts = np.unique(values, return_counts=True)
    is_integer = not (distinct_values % 1).any()
    has_non_cell_values = (
        len(cell_values) <= 2 and not np.isin(distinct_values, [*cell_values, 1]).all()
    )
    is_grey = len(cell_values) > 2 and is_integer and distinct_values[-1] < 64
    is_varied = len(distinct_values) > 1 and counts.max() <= 0.7 * len(values)
    is_constant_grey = len(distinct_values) == 1 and distinct_values[0] not in (
        cell_values[0],
        cell_values[-1],
    )
    rules = {
        "values that no cell has": (8, has_non_cell_values),
        "varied whole numbers among greys": (3, is_grey and (is_varied or is_constant_grey)),
        "far below full ink": (
            1,
            is_grey and is_varied and distinct_values[-1] < 0.7 * cell_values[-1],
        ),
        "like any cell": (-1.5, not has_non_cell_values),
    }
    return score_rules(rules)
