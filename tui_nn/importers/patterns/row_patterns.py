"""Patterns with one sample on each row: detection and loading."""

import re
from functools import partial

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.data.batches import iter_batch_slices
from tui_nn.errors import UserError
from tui_nn.formats import header_syntax
from tui_nn.formats.load_result import LoadResult, format_skipped_lines, make_patterns_result
from tui_nn.formats.native_csv import decode_categories
from tui_nn.formats.read_options import ReadOptions, make_ambiguity_error
from tui_nn.importers.candidates import Candidate, score_rules, select_candidate
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.patterns import grid_inference
from tui_nn.importers.patterns.row_layouts import (
    RowLayout,
    find_label_columns,
    get_expected_cell_count,
    list_layouts,
)
from tui_nn.importers.tables import targets
from tui_nn.importers.tables.targets import sample_rows

_PIXEL_HEADING = re.compile(r"(pix(el)?|px|cell)\W?_?#|r#c#|#x#", re.I)  # With # for a number
_GENERIC_CELL_HEADING = re.compile(r"([xvpcb]|bit|in(put)?)?_?#|", re.I)
_BITMAP_STRING = re.compile(r"[01]{3,}|[#*.@Xx_-]{3,}")
_LABEL_POSITIONS = {
    "last": "the last column",
    "first": "the first column",
    "one-hot": "a column for each class",
    "binary": "a binary number in the last columns",
    "none": "there is none",
}


def propose_candidates(table: ParsedTable) -> list[Candidate]:
    """Return the candidates that load each row of `table` as a pattern, or [] if implausible."""
    options = table.options
    is_requested = options.kind == "patterns" or bool(options.grid or options.ink)
    columns = [column for column in table.selected_columns if not column.is_id(table.has_header)]
    bitmap_columns = _find_bitmap_columns(table.selected_columns)
    other_columns = (
        [column for column in columns if column not in bitmap_columns] if bitmap_columns else []
    )
    if (
        bitmap_columns
        and sum(not np.isin(column.values, (-1, 0, 1)).all() for column in other_columns) < 3
    ):
        return [
            _make_candidate(
                partial(_load_bitmap_strings, table, bitmap_columns, other_columns),
                {"pictures as strings": 6},
            )
        ]
    numeric_columns = [column for column in columns if column.is_numeric]
    has_native_headings = len(columns) > 1 and columns[1].name == "r1c1"
    is_likely = len(numeric_columns) >= 9 and grid_inference.infer_ink_range(
        sample_rows(numeric_columns[1:-1])
    )
    if (
        not numeric_columns
        or "," in (options.column or "")
        or not (is_requested or has_native_headings or is_likely)
    ):
        return []
    layouts = list_layouts(table, columns)
    best_layout = max(layouts, key=lambda layout: sum(layout.rule_scores.values()), default=None)
    rule_scores = _score_as_patterns(best_layout, options) if best_layout else {}
    if not rule_scores and not is_requested:
        return []
    layout_candidates = [
        Candidate(
            partial(_load_layout, table, layout),
            layout.rule_scores,
            {"label": layout.label_position},
            _LABEL_POSITIONS[layout.label_position],
        )
        for layout in layouts
    ]
    no_layout_error = UserError(
        f"No cell columns remain with --label {options.label or 'unset'}.",
        "Check --label and --grid.",
    )
    return [
        _make_candidate(partial(select_candidate, layout_candidates, no_layout_error), rule_scores)
    ]


def _make_candidate(load_data: partial[LoadResult], rule_scores: dict[str, float]) -> Candidate:
    return Candidate(load_data, rule_scores, {"kind": "patterns"}, "a picture on each row")


def _score_as_patterns(layout: RowLayout, options: ReadOptions) -> dict[str, float]:
    """Score the cells of `layout` as patterns. The competing table candidate starts at 3."""
    rows, cell_count = sample_rows(layout.cells), len(layout.cells)
    stems = {re.sub(r"\d+", "#", column.name) for column in layout.cells}
    has_pixel_headings = all(map(_PIXEL_HEADING.fullmatch, stems))
    is_binary = len(np.unique(rows)) <= 2 and not (rows % 1).any()
    fills_grid = (
        bool(grid_inference.list_grid_shapes(cell_count)) and cell_count >= 9 and len(rows) > 0
    )
    is_grey = not is_binary and cell_count >= (25 if len(rows) > 1 else 64) and fills_grid
    is_grey = is_grey and not ((rows % 1).any() and rows.max() > 1)
    is_truth_table = targets.count_truth_table_inputs(sample_rows(layout.cells[:12], 4097)) > 3
    if len(stems) > 2 or is_truth_table or not grid_inference.infer_ink_range(rows):
        return {}
    if not (
        has_pixel_headings
        or cell_count == get_expected_cell_count(options)
        or is_grey
        or (is_binary and fills_grid)
    ):
        return {}
    has_strokes = (
        fills_grid and grid_inference.score_best_grid(rows) > grid_inference.MIN_GRID_SCORE_MARGIN
    )
    has_background = is_grey and (cell_count >= 64 or np.mean(rows == rows.min()) > 0.002)
    has_generic_headings = cell_count >= 25 and all(map(_GENERIC_CELL_HEADING.fullmatch, stems))
    rules = {
        "headed as pixels": (10, has_pixel_headings),
        "the cells fill the grid": (6, cell_count == get_expected_cell_count(options)),
        "two values that fill a grid": (3, is_binary and fills_grid),
        "a square of greys on a ground": (
            3,
            has_background and grid_inference.is_square(cell_count),
        ),
        "strokes that join up": (3, has_strokes),
        "many cells with no names": (2, has_generic_headings),
        "a few rows with no header": (2, stems == {""} and cell_count < 25 and len(rows) < 40),
        "names, and no strokes": (-2, stems != {""} and not (has_strokes or has_generic_headings)),
        "a label in a code of its own": (2, layout.label_position == "binary"),
    }
    rule_scores = score_rules(rules)
    return rule_scores if sum(rule_scores.values()) > (0 if is_binary else 2) else {}


def _load_layout(table: ParsedTable, layout: RowLayout) -> LoadResult:
    """Load the samples of `table` with the cell and label columns of `layout`."""
    limits.check_count(len(table), limits.MAX_SAMPLES, "samples")
    options, columns = table.options, layout.cells
    if layout.label_position == "binary" and not options.label:
        message = f"The {len(layout.label)} columns after the cells are not one-hot."
        raise make_ambiguity_error(
            message, "label", {"binary": _LABEL_POSITIONS["binary"]}, "another --grid"
        )
    if layout.label_position == "binary" and len(columns) != get_expected_cell_count(options):
        column_count = len(columns) + len(layout.label)
        shapes = [
            grid
            for size in range(column_count - 2, column_count - 9, -1)
            for grid in grid_inference.list_grid_shapes(size)
        ]
        raise grid_inference.make_grid_ambiguity_error(
            "The number of cell columns in each row is ambiguous.", shapes
        )
    heading_numbers = [
        [int(number) for number in re.findall(r"\d{1,4}", column.name)] for column in columns
    ]
    if all(heading_numbers) and len({re.sub(r"\d+", "", column.name) for column in columns}) == 1:
        # pixel1, pixel10, pixel11 is lexicographic order; restore numeric order.
        columns = [
            columns[number]
            for number in sorted(range(len(heading_numbers)), key=heading_numbers.__getitem__)
        ]
    values = np.empty((len(table), len(columns)), np.float32)
    for batch in iter_batch_slices(len(table), len(columns), 1 << 20):
        values[batch] = np.transpose([column.values[batch] for column in columns])
    is_complete = _find_complete_rows(table, columns, values)
    cells, range_note = grid_inference.normalize_cells(
        values if is_complete.all() else values[is_complete], options
    )
    if all(header_syntax.CELL_HEADING.fullmatch(column.name) for column in columns) and np.prod(
        max(heading_numbers)
    ) == len(heading_numbers):
        height, width = max(heading_numbers)
    else:
        width, height = grid_inference.infer_grid(sample_rows(columns), options)
    labels, classes, source = _parse_labels(table, layout.label, layout.label_position)
    used_columns = {*columns, *layout.label}
    ignored_names = [str(column) for column in table.columns if column not in used_columns]
    notes = [range_note, f"without {', '.join(ignored_names[:4])}" if ignored_names else ""]
    cells = cells.reshape(-1, height, width)
    complete_labels = labels[is_complete].tolist()
    return make_patterns_result(
        cells, complete_labels, source, notes, table.collect_warnings(columns), classes
    )


def _find_complete_rows(table: ParsedTable, columns: list[Column], values: Array) -> Array:
    """Return a mask of rows without missing cells, and warn about the others.

    Raises UserError if over a third are incomplete, or if a model must predict every row.
    """
    is_complete = np.asarray(~np.isnan(values.max(axis=1)))
    is_complete[table.short_rows] = False
    if incomplete_rows := np.flatnonzero(~is_complete).tolist():
        column = next(
            (column for column in columns if np.isnan(column.values[incomplete_rows[0]])),
            table.columns[-1],
        )
        message = table.format_invalid_number(column, incomplete_rows[0])
        if 3 * len(incomplete_rows) > len(table) + 1 or table.options.expected_signature:
            raise UserError(message, "Give every row the same columns, with a number in each.")
        (skip_warning,) = format_skipped_lines(
            [table.line_numbers[row] for row in incomplete_rows], "a value is missing"
        )
        table.warnings.append(f"{skip_warning} {message}")
    return is_complete


def _parse_labels(
    table: ParsedTable, columns: list[Column], label_position: str
) -> tuple[Array, list[str], str]:
    """Return each row's label, the classes listed in the header, and the label source text."""
    if not columns:
        return np.full(len(table), ""), [], ""
    if len(columns) > 1 and label_position not in ("one-hot", "binary"):
        choices = {
            str(column.index + 1): column.name or "".join(column.sample_values[:1])
            for column in columns
        }
        raise make_ambiguity_error("Several columns could be the label.", "column", choices)
    if len(columns) == 1:
        table.restore_text(columns)
        classes = header_syntax.parse_class_list(columns[0].name)
        categories, codes = columns[0].encode_categories(classes)
        return decode_categories(codes, categories), classes, f"from column {columns[0].index + 1}"
    is_set = np.array([column.values == 1 for column in columns]).T
    source = f"from the {'last' if columns[0].index > 1 else 'first'} {len(columns)} columns"
    if label_position == "binary":
        class_numbers = is_set @ 2 ** np.arange(len(columns))[::-1]
        return class_numbers.astype(str), [], f"{source} as a binary number"
    if (multi_class_rows := np.flatnonzero(is_set.sum(axis=1) > 1)).size:
        row_index = int(multi_class_rows[0])
        raise UserError(
            f"Line {table.line_numbers[row_index]} has 1 in {is_set[row_index].sum()} "
            "one-hot columns; expected at most one.",
            "Set only one of its one-hot columns to 1.",
        )
    names = [
        re.sub(r"(?i)^(label|class|target|digit|is|y)_", "", column.name) for column in columns
    ]
    if len({re.sub(r"\d+", "", name) for name in names}) < len(names):
        names = list(map(str, range(len(columns))))
    labels = np.array([*names, ""], object)[np.where(is_set.any(axis=1), is_set.argmax(axis=1), -1)]
    return labels, names, source


def _find_bitmap_columns(columns: list[Column]) -> list[Column]:
    """Return the `columns` whose strings are a whole bitmap, or one bitmap row each."""
    sizes = {
        column: len(column.get_text(0))
        for column in (columns if len(columns) < 40 else ())
        if column.sample_values
        and all(map(_BITMAP_STRING.fullmatch, column.sample_values))
        and len(set(map(len, column.sample_values))) <= 1 + (len(column.sample_values[0]) > 20)
    }
    bitmap_columns = [column for column in sizes if sizes[column] == max(sizes.values())]
    return bitmap_columns if sum(map(sizes.__getitem__, bitmap_columns)) >= 9 else []


def _load_bitmap_strings(
    table: ParsedTable, bitmap_columns: list[Column], other_columns: list[Column]
) -> LoadResult:
    """Load samples from the strings in `bitmap_columns`, labelled by `other_columns`."""
    limits.check_count(len(table), limits.MAX_SAMPLES, "samples")
    options = table.options
    texts = [
        "".join(column.get_text(row) for column in bitmap_columns) for row in range(len(table))
    ]
    cell_count = len(texts[0])
    for line_number, text in zip(table.line_numbers, texts, strict=True):
        if len(text) != cell_count or not _BITMAP_STRING.fullmatch(text):
            raise UserError(
                f"Line {line_number} is not a picture of {cell_count} cells.",
                "Correct or remove the line.",
            )
    ink = grid_inference.infer_ink_symbols(set("".join(texts)), options)
    cells = np.isin(np.array(texts).view("U1").reshape(-1, cell_count), list(ink)).astype(
        np.float32
    )
    grid = (
        (cell_count // len(bitmap_columns), len(bitmap_columns))
        if len(bitmap_columns) > 2
        else None
    )
    width, height = grid or grid_inference.infer_grid(cells[:1000], options)
    other_columns = (
        other_columns[1:]
        if len(other_columns) > 1 and other_columns[0].is_row_counter
        else other_columns
    )
    label_columns = find_label_columns(table, other_columns)
    label = [] if options.label == "none" else label_columns or other_columns
    label_array, classes, source = _parse_labels(
        table, label, "last" if label_columns else "one-hot"
    )
    labels = label_array.tolist()
    if all(
        name and re.fullmatch("0*10*", name) and len(name) == len(labels[0]) > 2 for name in labels
    ):
        labels = [str(name.index("1")) for name in labels]
    cells = cells.reshape(-1, height, width)
    return make_patterns_result(cells, labels, source, (), table.warnings, classes)
