"""Layout inference of release 0.1.0, which saved plain CSV if these rules read it back correctly.

The rules must never change, because they define the meaning of stored files.
"""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.formats import header_syntax, native_csv
from tui_nn.importers.delimited import cell_types
from tui_nn.importers.delimited.cell_types import CellType
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.dialect import normalize_separators, sample_evenly, split_row
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.delimited.row_profile import is_numeric_header
from tui_nn.importers.patterns import grid_inference
from tui_nn.importers.series import month_names
from tui_nn.importers.tables.targets import (
    count_truth_table_inputs,
    find_one_hot_widths,
    sample_rows,
)

_LABEL_HEADING = re.compile(
    r"(label|class|target|digit|letter|char(acter)?|category|species|output|answer)s?( \[.*)?|y",
    re.I,
)
_TARGET_HEADING = re.compile(r"(y|out(put)?|target)[ _]?\d+", re.I)
_TIME_HEADING = re.compile(
    r"(?!.*per[ _.])(.*[ _.])?"
    r"(date|time(stamp)?|year|yr|month|week|day|hour|quarter|period|step)([ _.(].*)?|t",
    re.I,
)
_INDEX_HEADING = re.compile(r"|idx|index|no\.?|nr\.?|n|#|№|row|rownames|obs|\.\.\.1", re.I)
_NUMBERING_HEADING = re.compile(r".+I[dD]|(?i:.+[ _.](id|no\.?)|sample|pattern|observation|case)")
_ID_HEADING = re.compile(r"id|serial", re.I)
_TIMESTAMP_RANGES = ((190001, 210012), (19000101, 21001231), (1e9, 2e9), (1e12, 2e12))
_MISSING_CODES = (-99.9, -99.99, -999, -999.9, -9999)


class LegacyLayout(NamedTuple):
    kind: str
    inputs: list[Column]
    targets: list[Column]


def matches_legacy_format(lines: list[str]) -> bool:
    """Return whether a sample of `lines` is formatted exactly as 0.1.0 wrote CSV."""
    header = split_row(lines[0][:100_000], ",")
    tokens = header if len(header) > 1 else normalize_separators(header[0]).split() or header
    numeric_flags = [cell_types.is_number(token) and not token.isalpha() for token in tokens]
    is_title = len(header) == 1 < len(lines) and not all(numeric_flags)
    is_data = not is_title and (numeric_flags[0] or 2 * sum(numeric_flags) >= len(tokens))
    if is_data and not (len(lines) > 1 and is_numeric_header(header, split_row(lines[1], ","))):
        return False
    if lines[0] != native_csv.format_row(map(header_syntax.unescape_cell, header)):
        return False
    rows = sample_evenly(lines[1:], max(10, 5000 // len(header)))
    sample = [split_row(row, ",") for row in rows]
    if any(len(cells) != len(header) or not all(cells) for cells in sample):
        return False
    has_text_target = len(header) > 1 and any(
        np.isnan(cell_types.parse_float(cells[-1])) for cells in sample
    )
    for row, (*inputs, last_cell) in zip(rows, sample, strict=True):
        target = (
            header_syntax.unescape_cell(last_cell)
            if has_text_target
            else cell_types.parse_float(last_cell)
        )
        if row != native_csv.format_row([*map(cell_types.parse_float, inputs), target]):
            return False
    return True


def infer_layout(table: ParsedTable) -> LegacyLayout | None:
    """Return the columns' roles in 0.1.0, or None if it could not have saved `table`."""
    columns = table.columns
    if any(column.role for column in columns):
        return None
    if (
        table.warnings
        or table.short_rows
        or not columns
        or not all(map(_is_complete_numeric, columns[:-1]))
    ):
        return None
    if len(columns) == 1:
        is_missing_code = np.isin(columns[0].values, _MISSING_CODES)
        if not _is_complete_numeric(columns[0]) or (
            is_missing_code.any() and (columns[0].values[~is_missing_code] > -50).all()
        ):
            return None
        return LegacyLayout("series", [], columns)
    class_names = None if _is_complete_numeric(columns[-1]) else _get_class_names(columns[-1])
    numeric_columns = columns[:-1] if class_names else columns
    if (
        class_names == []
        or 0 < sum(map(_is_legacy_index, numeric_columns)) < len(columns)
        or _is_legacy_series(numeric_columns, columns, class_names)
    ):
        return None
    targets = _infer_targets(columns, class_names)
    if targets is None or len(targets) == len(columns):
        return None
    inputs = columns[: len(columns) - len(targets)]
    if inputs + targets != columns or _is_legacy_pattern_layout(numeric_columns, inputs, targets):
        return None
    # Files from other programs can match this format too, and an id is not a useful input.
    id_columns = [
        column
        for column in inputs
        if _ID_HEADING.search(column.name)
        and column.is_id(True)
        and column.distinct_count == len(column) > 2
    ]
    return LegacyLayout("table", [column for column in inputs if column not in id_columns], targets)


def _is_complete_numeric(column: Column) -> bool:
    return column.has_only_plain_numbers and not np.isnan(column.values).any()


def _get_class_names(column: Column) -> list[str]:
    """Return the distinct cells of `column`, or [] if it has numbers, dates or missing values."""
    texts = column.factorized[0]
    sample = [column.get_text(row) for row in sample_evenly(range(len(column)), 40)]
    sampled_types = [
        cell_type
        for cell_type in map(cell_types.infer_cell_type, sample)
        if cell_type != CellType.MISSING
    ]
    names = {
        text
        for text in sample
        if text.isalpha() and cell_types.infer_cell_type(text) == CellType.TEXT
    }
    is_numeric = 2 * sampled_types.count(CellType.NUMBER) > len(sampled_types) and len(names) < 2
    is_dates = 2 * sum(
        text[:1].isdigit() and cell_types.infer_cell_type(text) == CellType.DATE for text in sample
    ) > len(sampled_types)
    return [] if "" in texts or not sampled_types or is_numeric or is_dates else texts


def _is_legacy_index(column: Column) -> bool:
    name, is_first = column.name, column.index == 0
    if re.fullmatch(r"(?i:id)|Unnamed: 0(\.\d)?", name):
        return True
    if is_first and len(name) != 1 and _INDEX_HEADING.fullmatch(name):
        return column.distinct_count == len(column)
    is_named = _INDEX_HEADING.fullmatch(name) or (is_first and _NUMBERING_HEADING.fullmatch(name))
    return bool(is_named) and column.is_row_counter


def _is_time(column: Column) -> bool:
    values = column.values
    if len(values) < 2:
        return False
    steps = np.diff(values) * (-1 if values[0] > values[-1] else 1)
    is_monotonic = bool((steps >= 0).all() and steps.any())
    if _TIME_HEADING.fullmatch(column.name):
        return is_monotonic or bool(np.isin(steps, (-1, 0, 1)).sum() > 0.7 * len(steps))
    if not is_monotonic or len(values) < 3:
        return False
    low, high = values.min(), values.max()
    if 1500 <= low <= high <= 2200:
        return bool(steps.max() <= (1 if np.ptp(steps) else 10))
    return column.index == 0 and any(
        range_start <= low <= high <= range_end for range_start, range_end in _TIMESTAMP_RANGES
    )


def _is_legacy_series(
    numeric_columns: list[Column], columns: list[Column], class_names: list[str] | None
) -> bool:
    row_count, last_column = len(columns[0]), columns[-1]
    value_columns = [column for column in numeric_columns if not _is_time(column)]
    if (
        row_count == 1
        and len(value_columns) > 1
        and all(month_names.parse_english_month(column.name) for column in value_columns)
    ):
        return True
    if any(
        _LABEL_HEADING.fullmatch(column.name) or _TARGET_HEADING.fullmatch(column.name)
        for column in columns[1:]
    ):
        return value_columns == [last_column]
    is_named_time = bool(class_names and _TIME_HEADING.fullmatch(last_column.name))
    if len(value_columns) < len(numeric_columns) or is_named_time:
        return is_named_time or not (class_names and 1 < len(class_names) < row_count)
    first_column = value_columns[0]
    return (
        len(value_columns) == 2
        and row_count > 2
        and first_column.is_row_counter
        and first_column.name.lower() != "x"
    )


def _infer_targets(columns: list[Column], class_names: list[str] | None) -> list[Column] | None:
    row_count, names = len(columns[0]), [column.name.lower() for column in columns]
    is_comment_column = class_names and len(class_names) == 1 and row_count > 2 and names[-1]
    has_classes = bool(
        class_names
        and (1 < len(class_names) < row_count or len(class_names) < 10)
        and not is_comment_column
    )
    excluded_name = "y" if has_classes or "z" in names or ("x", "y") in pairwise(names[:-1]) else ""
    is_numbered = not has_classes and ("y1", "x2") not in pairwise(names)
    label_columns = [
        column
        for column in columns
        if _LABEL_HEADING.fullmatch(column.name) and column.name.lower() != excluded_name
    ]
    if (
        target_columns := [
            column for column in columns if is_numbered and _TARGET_HEADING.fullmatch(column.name)
        ]
        or label_columns[-1:]
    ):
        return None if class_names and target_columns != columns[-1:] else target_columns
    if class_names or not row_count:
        return columns[-1:] if has_classes or not row_count else None
    if all(re.fullmatch(r"x\d+", column.name) for column in columns):
        return []
    sample = sample_rows(columns)
    if 0 < (input_count := count_truth_table_inputs(sample)) < len(columns):
        return columns[input_count:]
    return columns[-min(find_one_hot_widths(sample) if len(sample) > 5 else [], default=1) :]


def _is_legacy_pattern_layout(
    numeric_columns: list[Column], inputs: list[Column], targets: list[Column]
) -> bool:
    """Return whether release 0.1.0 loaded the columns `inputs` as pixels.

    That required uniform column names, a uniform value range and a plausible grid.
    """
    stems = [re.sub(r"\d+", "", column.name) for column in inputs + targets]
    if len(numeric_columns) < 9 or not len(numeric_columns[0]) or len(set(stems[1:9])) > 2:
        return False
    if (
        not grid_inference.infer_ink_range(sample_rows(numeric_columns[1:-1]))
        or count_truth_table_inputs(sample_rows(numeric_columns[:12], 4097)) > 5
    ):
        return False
    has_distinct_last_name = (
        len(set(stems)) == 2
        and stems.count(stems[-1]) == 1
        and stems[-1] == numeric_columns[-1].name
    )
    if len(targets) == 1 and (
        targets[0] not in numeric_columns
        or _LABEL_HEADING.fullmatch(targets[0].name)
        or has_distinct_last_name
    ):
        return _is_legacy_pixel_grid(sample_rows(inputs), True)
    sample = sample_rows(numeric_columns)
    one_hot_widths = [
        width
        for width in find_one_hot_widths(sample)
        if (sample[:, -width:] == 1).any(axis=0).sum() > 2 or len(sample) > 7
    ]
    ends = [len(numeric_columns) - width for width in (0, 1, *one_hot_widths)]
    return any(
        _is_legacy_pixel_grid(sample_rows(numeric_columns[start:stop]), False)
        for start, stop in [(1, None), *((0, end) for end in ends)]
    )


def _is_legacy_pixel_grid(rows: Array, is_labelled: bool) -> bool:
    cell_count = rows.shape[1]
    if not grid_inference.list_grid_shapes(cell_count) or not grid_inference.infer_ink_range(rows):
        return False
    if len(np.unique(rows)) <= 2 and not (rows % 1).any():
        return True
    if cell_count < (25 if len(rows) > 1 else 64) or ((rows % 1).any() and rows.max() > 1):
        return False
    has_background = np.mean(rows == rows.min()) > 0.002 or cell_count >= 64
    return grid_inference.score_best_grid(rows) > grid_inference.MIN_GRID_SCORE_MARGIN or (
        is_labelled and grid_inference.is_square(cell_count) and has_background
    )
