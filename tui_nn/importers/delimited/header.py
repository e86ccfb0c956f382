"""Separation of a file's lines into a header and rows of data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, pairwise, repeat

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.formats.load_result import format_skipped_lines
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers.containers import arff
from tui_nn.importers.delimited.declarations import Declaration, parse_orange_headings
from tui_nn.importers.delimited.dialect import (
    COMMENT,
    MAX_INSPECTED_CHARACTERS,
    ONE_COLUMN,
    SEPARATOR_DECLARATION,
    detect_separator,
    sample_evenly,
    split_row,
)
from tui_nn.importers.delimited.row_profile import SAMPLED_ROW_COUNT, RowProfile, make_no_data_error

_TOTAL_ROW = re.compile(r"\W*(grand )?(totals?|sum|summe|mean|average|итого)\b", re.I)
_MAX_PREAMBLE_ROWS = 1000  # A higher limit allows longer preambles, and slows down rejection.


@dataclass
class RawRows:
    """The header and the unparsed data rows of a file."""

    separator: str
    header: list[str]
    rows: list[str]
    line_numbers: Sequence[int]  # The line in the file at which each row starts
    column_count: int
    warnings: list[str] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)
    decimal: str | None = field(default=None, compare=False)  # Set if the format defines it
    # A binary file's columns. Its `rows` are then empty strings, and `line_numbers` count from 1.
    arrays: list[Array] | None = field(default=None, compare=False)


def split_native_csv(lines: list[str]) -> RawRows:
    """Split `lines` without detection: the first is the header, and every other is a row."""
    header = split_row(lines[0], ",")
    return RawRows(",", header, lines[1:], range(2, len(lines) + 1), len(header), decimal="point")


def find_rows(lines: list[str], options: ReadOptions) -> RawRows:
    """Detect the separator, header and data rows of `lines`, with a warning for skipped lines."""
    if arff.is_arff(lines):
        return _find_arff_rows(lines)
    if orange_rows := _find_orange_rows(lines):
        return orange_rows
    rows, line_numbers = _join_multiline_rows(lines)
    rows, separator = detect_separator(rows, options)
    _check_row_length(rows, separator)
    empty_lines = _find_empty_lines(rows, line_numbers, separator)
    if empty_lines and options.expected_signature and options.likely_kind == "table":
        # Every row needs a prediction, even one that has only separators.
        non_empty_line_numbers = [line for line in line_numbers if line not in empty_lines]
        empty_lines -= {
            line
            for line in _select_interior(empty_lines, non_empty_line_numbers)
            if lines[line - 1].strip()
        }
    if empty_lines:
        rows, line_numbers = _drop_lines(rows, line_numbers, empty_lines)
    raw_rows = _extract_table(rows, line_numbers, separator, options)
    skipped_lines = _select_interior(empty_lines, raw_rows.line_numbers)
    raw_rows.warnings += format_skipped_lines(skipped_lines, "empty")
    return raw_rows


def _find_arff_rows(lines: list[str]) -> RawRows:
    names, declarations, rows, line_numbers = arff.parse_relation(lines)
    return RawRows(",", names, rows, line_numbers, len(names), [], declarations, decimal="point")


def _find_orange_rows(lines: list[str]) -> RawRows | None:
    """Return the rows under Orange's three heading lines, or None if `lines` has none."""
    separator = "\t" if "\t" in lines[0] else ","
    if len(lines) < 4 or separator not in lines[0][:MAX_INSPECTED_CHARACTERS]:
        return None
    type_names, flags = (
        split_row(line[:MAX_INSPECTED_CHARACTERS], separator) for line in lines[1:3]
    )
    if not (declarations := parse_orange_headings(type_names, flags)):
        return None
    header = split_row(lines[0], separator)
    line_numbers = [
        number for number, line in enumerate(lines[3:], 4) if line.strip(" " + separator)
    ]
    rows = [lines[number - 1] for number in line_numbers]
    return RawRows(separator, header, rows, line_numbers, len(header), [], declarations)


def _join_multiline_rows(lines: list[str]) -> tuple[list[str], Sequence[int]]:
    """Join the `lines` that a quoted cell spans. Return the rows and their line numbers."""
    unbalanced_quote_indices = [
        index for index, line in enumerate(lines) if '"' in line and line.count('"') % 2
    ]
    if not unbalanced_quote_indices:
        return lines, range(1, len(lines) + 1)
    declaration = SEPARATOR_DECLARATION.fullmatch(lines[0])
    separator = re.escape(declaration[1]) if declaration else r"[,;|\t]"
    closing_by_opening = dict(pairwise(unbalanced_quote_indices))
    rows, line_numbers, start = [], [], 0
    while start < len(lines):
        end = start + 1
        if (
            (closing_index := closing_by_opening.get(start))
            and re.search(rf'(^|{separator}) *"', lines[start])
            and re.match(rf'(?:[^"]|"")*+"({separator}|$)', lines[closing_index])
        ):
            end = closing_index + 1
        rows.append("\n".join(lines[start:end]))
        line_numbers.append(start + 1)
        start = end
    return rows, line_numbers


def _check_row_length(rows: list[str], separator: str) -> None:
    """Reject a row with more values than a series may have, without splitting all of it."""
    if max(map(len, rows)) > limits.MAX_SERIES_VALUES:
        cells = max(rows, key=len).split(separator.strip(" ") or None, 2 * limits.MAX_SERIES_VALUES)
        limits.check_count(len(cells) - 2, limits.MAX_SERIES_VALUES, "values or more in a row")


def _find_empty_lines(rows: list[str], line_numbers: Sequence[int], separator: str) -> set[int]:
    """Return the line numbers of the `rows` that have only whitespace, quotes and separators."""
    padding = " \t" if separator == ONE_COLUMN else ' \t"' + separator
    if all(map(str.strip, rows, repeat(padding))):
        return set()
    return {line for line, row in zip(line_numbers, rows, strict=True) if not row.strip(padding)}


def _select_interior(lines: set[int], data_lines: Sequence[int]) -> list[int]:
    """Return the `lines` that lie between the first and the last of `data_lines`."""
    return [line for line in lines if data_lines and data_lines[0] < line < data_lines[-1]]


def _drop_lines(
    rows: list[str], line_numbers: Sequence[int], dropped_lines: set[int]
) -> tuple[list[str], list[int]]:
    mask = [line not in dropped_lines for line in line_numbers]
    return list(compress(rows, mask)), list(compress(line_numbers, mask))


def _extract_table(
    rows: list[str], line_numbers: Sequence[int], separator: str, options: ReadOptions
) -> RawRows:
    """Separate the titles, the header and the footer from the data in `rows`."""
    profile = RowProfile(rows, separator)
    header_index, start = profile.find_data_start(rows[:_MAX_PREAMBLE_ROWS], options)
    end = _find_data_end(rows, start, profile)
    skipped_indices = [
        index for index in (*range(start), *range(end, len(rows))) if index != header_index
    ]
    text_line_count = sum(not COMMENT.match(rows[index]) for index in skipped_indices)
    max_text_line_count = 30 + 3 * (end - start) if end > start else 0
    if text_line_count > max_text_line_count or (header_index is None and start == end):
        raise make_no_data_error()
    warnings = format_skipped_lines([line_numbers[index] for index in skipped_indices], "not data")

    header_row = None if header_index is None else rows[header_index]
    header = [] if header_row is None else split_row(header_row.removeprefix("# "), separator)
    rows, line_numbers = rows[start:end], line_numbers[start:end]
    column_count = _infer_column_count(rows, separator, len(header))
    if not column_count:
        raise make_no_data_error()
    if header_row in rows:  # Concatenated files repeat the header.
        header_lines = [
            line for line, row in zip(line_numbers, rows, strict=True) if row == header_row
        ]
        warnings += format_skipped_lines(header_lines, "the header again")
        rows, line_numbers = _drop_lines(rows, line_numbers, set(header_lines))
    return RawRows(separator, header, rows, line_numbers, column_count, warnings)


def _find_data_end(rows: list[str], start: int, profile: RowProfile) -> int:
    """Return the index after the last data row, excluding a footer and a row of totals."""
    end = len(rows)
    while end > start + 1 and not profile.is_data_row(rows[end - 1]):
        end -= 1
    if end > start + 2 and _TOTAL_ROW.match(rows[end - 1]) and not _TOTAL_ROW.match(rows[end - 2]):
        end -= 1
    return end


def _infer_column_count(rows: list[str], separator: str, header_width: int) -> int:
    """Return `header_width` if a sampled row has it, and otherwise the most frequent width."""
    counts = Counter(
        len(split_row(row, separator)) for row in sample_evenly(rows, SAMPLED_ROW_COUNT)
    )
    if not counts or header_width in counts:
        return header_width
    return max(counts, key=lambda width: (counts[width], width))
