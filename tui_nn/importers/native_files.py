"""Handling of native CSV files that other programs have concatenated, extended or saved again."""

import json
import re
from collections.abc import Sequence

from tui_nn.errors import UserError
from tui_nn.formats import header_syntax, native_csv
from tui_nn.importers.delimited import cell_types
from tui_nn.importers.delimited.dialect import split_row
from tui_nn.text.numbers import format_round_trip
from tui_nn.text.strings import format_list

_HEADER_START = re.compile(r'"?(label(,| \[)|(date|series|input|category):)')
_NUMBER = r"(?![^,]{20})(?:-?(?:0|[1-9]\d{0,14}+)(?:\.\d++(?<!0))?)?"
_TEXT = r'(?:"(?![=+@])(?:[^"]|"")*+"|(?![=+@"])[^,]*+)'
_DATE = r"(?:\d{4}(?:-\d\d(?:-\d\d(?:[T ]\d\d(?::\d\d){0,2})?)?)?)?"
_CELL_PATTERNS = {"category": _TEXT, "class": _TEXT, "date": _DATE}


def merge_headers(lines: list[str]) -> tuple[list[str], Sequence[int]]:
    """Merge concatenated native files in `lines`. Return the lines and their original numbers."""
    header = _parse_header(lines[0])
    if not header:
        return lines, range(1, len(lines) + 1)
    headers = {
        index: other_header
        for index, line in enumerate(lines)
        if _HEADER_START.match(line) and (other_header := _parse_header(line))
    }
    if len(headers) == 1:
        return lines, range(1, len(lines) + 1)
    merged_lines, line_numbers = [_merge_class_lists(lines[0], list(headers.values()))], [1]
    for start, end in zip(headers, [*list(headers)[1:], len(lines)], strict=True):
        rows = lines[start + 1 : end]
        if order := _get_column_order(header, headers[start], start + 1):
            rows = [_reorder_cells(row, order) for row in rows]
        merged_lines += rows
        line_numbers += range(start + 2, end + 1)
    return merged_lines, line_numbers


def _parse_header(line: str) -> list[str]:
    """Return the headings of `line`, or [] if it is not a native header."""
    if not _HEADER_START.match(line):
        return []
    header = split_row(line, ",")
    is_patterns = header_syntax.LABEL_HEADING.fullmatch(header[0]) and header[1:2] == ["r1c1"]
    return header if is_patterns or all(map(header_syntax.ROLE_HEADING.fullmatch, header)) else []


def _merge_class_lists(first_line: str, headers: list[list[str]]) -> str:
    if not header_syntax.LABEL_HEADING.fullmatch(headers[0][0]):
        return first_line
    classes = dict.fromkeys(
        name for header in headers for name in header_syntax.parse_class_list(header[0])
    )
    return native_csv.format_row([f"label {json.dumps(list(classes))}", *headers[0][1:]])


def _get_column_order(
    first_header: list[str], other_header: list[str], line_number: int
) -> list[int]:
    """Return the index in `other_header` of each heading of `first_header`.

    Returns [] if no column needs reordering.
    """
    if header_syntax.LABEL_HEADING.fullmatch(
        first_header[0]
    ) and header_syntax.LABEL_HEADING.fullmatch(other_header[0]):
        if first_header[1:] == other_header[1:]:
            return []
        grids = [
            header_syntax.CELL_HEADING.sub(r"\2×\1", header[-1])
            for header in (first_header, other_header)
        ]
        raise UserError(
            f"The samples from line {line_number} have the grid {grids[1]}; expected "
            f"{grids[0]}, the grid of the preceding samples.",
            "Concatenate only files with the same grid.",
        )
    if first_header == other_header:
        return []
    if sorted(first_header) != sorted(other_header) or len(set(first_header)) < len(first_header):
        raise UserError(
            f"The header on line {line_number} has {format_list(other_header, 6)}, "
            f"but line 1 has {format_list(first_header, 6)}.",
            "Concatenate only files with the same columns.",
        )
    return [other_header.index(heading) for heading in first_header]


def _reorder_cells(row: str, order: list[int]) -> str:
    row_cells = split_row(row, ",")
    if len(row_cells) != len(order):
        return row
    return ",".join('"' + row_cells[index].replace('"', '""') + '"' for index in order)


def is_rewritable(lines: list[str]) -> bool:
    """Return whether saving the CSV with role headings in `lines` would keep each cell's text.

    It would not keep leading zeros, digits beyond float64, time zones or formulas.
    """
    roles = [heading.partition(":")[0] for heading in split_row(lines[0], ",")]
    patterns = [_CELL_PATTERNS.get(role, _NUMBER) for role in roles]
    match_row = re.compile(",".join(patterns)).fullmatch
    return all(
        cell == format_round_trip(cell_types.parse_float(cell))
        or re.fullmatch(pattern, _quote_text_cell(cell, pattern))
        for row in lines[1:]
        if not match_row(row)
        for cell, pattern in zip(split_row(row, ","), patterns, strict=False)
    )


def _quote_text_cell(cell: str, pattern: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if pattern == _TEXT else cell
