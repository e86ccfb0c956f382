"""Series along the rows of a file: one on each row, or one that wraps over several lines."""

import re
from dataclasses import replace
from functools import partial

from tui_nn import limits
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback, make_ambiguity_error
from tui_nn.importers.candidates import Candidate, score_rules
from tui_nn.importers.delimited import cell_types
from tui_nn.importers.delimited.dialect import ONE_COLUMN, split_row
from tui_nn.importers.delimited.header import RawRows
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.delimited.row_filter import filter_rows
from tui_nn.importers.series import dates, month_names, time_columns
from tui_nn.importers.series import detection as series_detection

_REQUIRED_OPTIONS = {"kind": "series"}


def propose_candidates(
    raw_rows: RawRows, options: ReadOptions, progress_callback: ReadProgressCallback
) -> list[Candidate]:
    """Return the candidates that load one of `raw_rows` as a series, or [] if implausible.

    The rows are not parsed into columns, since one row may have a million values.
    """
    first_cells = (
        split_row(raw_rows.rows[0][:2000], raw_rows.separator)[:-1] if raw_rows.rows else []
    )
    is_numeric = all(
        cell_types.infer_cell_type(cell) in (cell_types.NUMBER, cell_types.MISSING)
        for cell in first_cells[1:]
    )
    last_cells = (
        split_row(raw_rows.rows[-1][-200:], raw_rows.separator)[-1:] if raw_rows.rows else []
    )
    is_headerless_numeric = (
        not raw_rows.header
        and is_numeric
        and all(map(cell_types.is_number, last_cells))
        and bool(first_cells)
    )
    is_headerless_numeric = (
        is_headerless_numeric and options.likely_kind != "table" and not options.label
    )
    date_heading_count = len(_find_date_headings(raw_rows.header[:99]))
    if len(raw_rows.rows) > 1:  # Bare months over several rows are a year on each.
        date_heading_count -= sum(
            bool(month_names.parse_english_month(heading)) for heading in raw_rows.header[:99]
        )
    is_wide = len(raw_rows.rows) < raw_rows.column_count > 7 and not options.column
    rules = {
        "--row was given": (20, options.row),
        "a single row of numbers": (5, is_headerless_numeric and len(raw_rows.rows) == 1),
        "a few long rows of numbers": (
            5,
            is_headerless_numeric and is_wide and len(raw_rows.rows) > 1,
        ),
        "dates for headings": (
            6,
            date_heading_count > max(2, len(raw_rows.header[:99]) / 2) and raw_rows.rows,
        ),
    }
    load_data = partial(_load_row, raw_rows, options, progress_callback)
    return (
        [Candidate(load_data, score_rules(rules), _REQUIRED_OPTIONS, "a series on each row")]
        if score_rules(rules)
        else []
    )


def _find_date_headings(header: list[str]) -> list[int]:
    """Return the indices of the headings that are dates, in any language."""
    indices = [index for index, heading in enumerate(header) if _is_date_heading(heading)]
    with_years = [index for index, heading in enumerate(header) if re.search(r"\d{4}", heading)]
    texts = [header[index] for index in with_years]
    if (
        len(texts) > max(2, len(indices))
        and dates.may_contain_month_names(texts)
        and dates.parse_dates(texts)
    ):
        return with_years
    return indices


def _is_date_heading(heading: str) -> bool:
    month_match = re.match(cell_types.MONTH_NAME_PATTERN, heading)
    if month_match:
        return bool(month_names.parse_english_month(month_match[0]))
    return (
        cell_types.infer_cell_type(heading) == cell_types.DATE
        or 1500 <= cell_types.parse_float(heading) < 2200
    )


def _load_row(
    raw_rows: RawRows, options: ReadOptions, progress_callback: ReadProgressCallback
) -> LoadResult:
    """Load the row that `options.row` selects, with dates from the header if it has them."""
    if options.where:
        raw_rows = filter_rows(ParsedTable(raw_rows, options, progress_callback)).raw_rows
    if len(raw_rows.rows) > 1 and not options.row:
        first_cells = (
            split_row(row[:200], raw_rows.separator)[0][:30] for row in raw_rows.rows[:300]
        )
        row_names = zip(first_cells, raw_rows.line_numbers, strict=False)
        choices = {
            str(index): f"line {line}: {name}" for index, (name, line) in enumerate(row_names, 1)
        }
        raise make_ambiguity_error(
            "Each row may be a separate series, with one time step per column.",
            "row",
            choices,
            "--as table",
        )
    row_number = options.row or 1
    if row_number > len(raw_rows.rows):
        raise UserError(
            f"--row is {row_number}, but there is no row {row_number}.",
            f"Give 1 to {len(raw_rows.rows)}.",
        )
    values = split_row(raw_rows.rows[row_number - 1].rstrip(raw_rows.separator), raw_rows.separator)
    date_indices = _find_date_headings(raw_rows.header[: len(values)])
    name = (
        [values[0]]
        if cell_types.infer_cell_type(values[0]) == cell_types.TEXT and len(values) > 1
        else []
    )
    if len(date_indices) > 1:
        rows = [f"{raw_rows.header[index]}{ONE_COLUMN}{values[index]}" for index in date_indices]
        header = ["date", *(name or ["value"])]
    else:
        rows, header = [value or "NA" for value in values[len(name) :]], name
    line_numbers = [raw_rows.line_numbers[row_number - 1]] * len(rows)
    transposed_rows = RawRows(
        ONE_COLUMN, header, rows, line_numbers, len(header) or 1, raw_rows.warnings
    )
    load_result = _load_transposed_rows(transposed_rows, options, progress_callback)
    return replace(
        load_result,
        summary=f"line {raw_rows.line_numbers[row_number - 1]} as {load_result.summary}",
    )


def _load_transposed_rows(
    raw_rows: RawRows, options: ReadOptions, progress_callback: ReadProgressCallback
) -> LoadResult:
    limits.check_count(len(raw_rows.rows), limits.MAX_SERIES_VALUES, "values")
    table = ParsedTable(raw_rows, options, progress_callback)
    return series_detection.load_series(table, time_columns.find_time_columns(table))


def propose_wrapped_candidates(
    lines: list[str], options: ReadOptions, progress_callback: ReadProgressCallback
) -> list[Candidate]:
    """Return the candidates that load all numbers in `lines` as one line-wrapped series.

    Wrapping is indicated by the `[1]` prefix that R prints, or by a last line with fewer numbers
    than the first.
    """
    is_r_output = re.match(r"\s*\[1\] ", lines[0])
    outer_rows = [
        re.split(r"[\s;]+|, ", line[:999].strip(" ,;")) for line in (*lines[:2], lines[-1])
    ]
    has_short_last_line = len(lines) > 1 and len(outer_rows[-1]) < len(outer_rows[0]) > 3
    has_short_last_line = has_short_last_line and all(
        cell_types.is_number(cell) for cells in outer_rows for cell in cells
    )

    def load_wrapped_values() -> LoadResult:
        if options.where:
            raise UserError(
                f"--where {options.where[0]} requires columns, but the file is one sequence "
                "of numbers.",
                "Remove --where.",
            )
        rows = (re.sub(r"^\s*\[\d+\] ", "", line).strip(" ,;") for line in lines)
        numbered_values = [
            (value, line_number)
            for line_number, row in enumerate(rows, 1)
            for value in re.split(r"[\s;]+|, ", row)
            if value
        ]
        values, line_numbers = map(list, zip(*numbered_values, strict=True))
        return _load_transposed_rows(
            RawRows(ONE_COLUMN, [], values, line_numbers, 1), options, progress_callback
        )

    rules = {
        "R's numbering": (10, is_r_output),
        "a short last line": (3, has_short_last_line and not options.column),
        "a series was asked for": (
            10,
            has_short_last_line and options.kind == "series" and not options.row,
        ),
    }
    description = "the numbers run on over the lines"
    return (
        [Candidate(load_wrapped_values, score_rules(rules), _REQUIRED_OPTIONS, description)]
        if score_rules(rules)
        else []
    )
