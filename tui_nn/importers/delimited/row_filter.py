"""The `where` option: selection of rows by the value of a column."""

import re
from dataclasses import replace

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.importers.delimited import cell_types
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.text.strings import format_list


def filter_rows(table: ParsedTable) -> ParsedTable:
    """Return `table` with only the rows that meet every condition in `table.options.where`."""
    if not table.options.where:
        return table
    is_selected = np.ones(len(table), dtype=bool)
    for condition in table.options.where:
        column_name, _, value = condition.partition("=")
        (column,) = table.find_columns([column_name.strip()])
        table.restore_text([column])
        is_selected &= _match_rows(column, value.strip())
    if not is_selected.any():
        raise UserError(
            f"No row matches --where {' and '.join(table.options.where)}.",
            "Remove or change one of the conditions.",
        )
    line_numbers = np.asarray(table.line_numbers)[is_selected].tolist()
    row_by_line = dict(zip(table.raw_rows.line_numbers, table.raw_rows.rows, strict=True))
    rows = [row_by_line[line_number] for line_number in line_numbers]
    raw_rows = replace(table.raw_rows, rows=rows, line_numbers=line_numbers)
    return ParsedTable(raw_rows, table.options, lambda fraction: None)


def _match_rows(column: Column, value: str) -> Array:
    """Return a mask of the rows that equal `value` as a number, or as text in any letter case."""
    texts, codes = column.factorized
    matching_codes = [code for code, text in enumerate(texts) if text == value] or [
        code for code, text in enumerate(texts) if text.casefold() == value.casefold()
    ]
    is_match = np.isin(codes, matching_codes)
    # 1 equals 1.0, but codes such as 01 and 1, 1.1 and 1.10, or long ids, differ.
    has_codes = any(re.fullmatch(r"0\d+|\d{16,}", text) for text in texts)
    if column.is_numeric and not (has_codes and (matching_codes or len(value) > 15)):
        number = cell_types.parse_localized_number(
            value, cell_types.detect_decimal_separator([value]) or "point"
        )
        is_equal = column.values == number
        if number.is_integer() or len(np.unique(codes[is_equal])) == 1:
            is_match |= is_equal
    if not is_match.any():
        raise UserError(
            f"No row has the value {value!r} in {column}.",
            f"Its values are {format_list(texts, 8)}.",
        )
    return is_match
