"""Columns of durations such as 51:25:12, read as numbers in the unit of their first field."""

import re

import numpy as np

from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers.delimited.cell_types import CellType, infer_cell_type
from tui_nn.importers.delimited.column import Column

_DURATION = re.compile(r"(-?)(\d{1,6}):([0-5]\d(?:\.\d+)?)(?::([0-5]\d(?:\.\d+)?))?")
_DURATION_HEADING = re.compile(r"duration|elapsed|took|length", re.I)


def convert_durations(columns: list[Column], options: ReadOptions) -> list[str]:
    """Convert each duration column in `columns` to numbers in place. Return a warning for each."""
    text_columns = [
        column for column in columns if not (column.is_parsed_as_numbers or column.role)
    ]
    candidates = [
        column
        for column in text_columns
        if column.sample_values and all(map(_DURATION.fullmatch, column.sample_values))
    ]
    has_dates = any(column.is_date_shaped and column not in candidates for column in text_columns)
    warnings = []
    for column in candidates:
        texts, codes = column.factorized
        if column.is_nominal or not all(
            _DURATION.fullmatch(text) or infer_cell_type(text) == CellType.MISSING for text in texts
        ):
            continue
        values = np.array(list(map(_parse_duration, texts)))[codes]
        steps = np.diff(values)
        is_ordered = max((steps >= 0).sum(), (steps <= 0).sum()) >= 0.8 * len(steps)
        exceeds_day = np.nanmax(values) > 24 or np.nanmin(values) < 0
        is_duration = (
            exceeds_day or _DURATION_HEADING.search(column.name) or not (is_ordered or has_dates)
        )
        is_duration = is_duration and not (column.index == 0 and is_ordered)  # A time index
        if (signature := options.expected_signature) and signature.kind == "table" and column.name:
            is_duration = column.name in signature.input_names + signature.target_names
        if is_duration:
            columns[column.index] = Column(column.index, column.name, values, len(values), [], str)
            example = column.sample_values[0]
            warnings.append(
                f"Read durations in {column}: {example} is {_parse_duration(example):g}."
            )
    return warnings


def _parse_duration(text: str) -> float:
    if not (match := _DURATION.fullmatch(text)):
        return np.nan
    value = int(match[2]) + float(match[3]) / 60 + float(match[4] or 0) / 3600
    return -value if match[1] else value
