"""Parsing of typed or pasted values and rows. Ambiguous text raises UserError."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tui_nn.data import Data, Series, Table
from tui_nn.errors import AmbiguousFormatError, UserError
from tui_nn.formats.load_result import LoadResult, make_series_result
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers.containers import decoding
from tui_nn.importers.delimited import cell_types
from tui_nn.importers.delimited import header as header_module
from tui_nn.importers.delimited.cell_types import DATE, MISSING, NUMBER, infer_cell_type
from tui_nn.importers.delimited.dialect import ONE_COLUMN, SPACES, normalize_separators, split_row
from tui_nn.importers.delimited.header import RawRows
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.series import dates, row_series, time_columns
from tui_nn.importers.series import detection as series_detection
from tui_nn.importers.tables import detection as table_detection
from tui_nn.importers.tables import schema
from tui_nn.text.strings import format_count

_NUMBER_FORMAT_HINT = "Write decimals with a point, and put spaces between the values."


@np.errstate(all="ignore")
def parse_pasted_text(text: str, template: Data, expects_single: bool = False) -> LoadResult:
    """Parse `text` as rows for `template`. With `expects_single`, reject more than one row."""
    if not text.strip():
        return LoadResult(template.take([]), "nothing")
    options = ReadOptions(template.kind, expected_signature=template.signature, missing="?")
    lines = decoding.decode_lines(text.encode(errors="replace"), ReadOptions(encoding="utf-8"))
    try:
        if isinstance(template, Table):
            load_result = _parse_table_rows(lines, options, template)
        else:
            assert isinstance(template, Series)
            load_result = _parse_series_values(lines, options, template, expects_single)
    except AmbiguousFormatError as error:
        hints = {
            "column": "Paste one column, or open the file with o.",
            "missing": "Write a missing value as ?.",
            "duplicate_dates": "Give one value for each date.",
            "where": "Paste one series, or open the file with o.",
        }
        raise UserError(error.message, hints.get(error.option, _NUMBER_FORMAT_HINT)) from None
    if not len(load_result.data):
        raise UserError(f"{text[:40]!r} is not a number.", _NUMBER_FORMAT_HINT)
    if expects_single and len(load_result.data) > 1:
        count_text = format_count(len(load_result.data), template.row_noun)
        raise UserError(f"The text has {count_text}.", f"Give one {template.row_noun}.")
    return load_result


def _parse_table(raw_rows: RawRows, options: ReadOptions) -> ParsedTable:
    return ParsedTable(raw_rows, options, lambda fraction: None)


def _parse_series_values(
    lines: list[str], options: ReadOptions, template: Series, expects_single: bool
) -> LoadResult:
    """Parse `lines` as values of a series, with or without dates and a heading."""
    non_empty_lines = [line for line in lines if line.strip()]
    if len(non_empty_lines) == 1 and (
        dated_result := _parse_dated_value(
            non_empty_lines[0].strip(), options, template, expects_single
        )
    ):
        return dated_result
    if len(non_empty_lines) == 1:
        values = _split_values(non_empty_lines[0].strip().strip("[]").strip(" ,;"), expects_single)
        table = _parse_table(RawRows(ONE_COLUMN, [], values, [1] * len(values), 1), options)
    elif wrapped_candidates := row_series.propose_wrapped_candidates(
        lines, options, lambda fraction: None
    ):
        return wrapped_candidates[0].load_data()
    else:
        table = _parse_table(header_module.find_rows(lines, options), options)
    if table.has_header and len(table.columns) == 1:
        if re.match(r"[-.]?\d", heading := table.columns[0].name):
            raise UserError(f"{heading[:40]!r} is not a number.", _NUMBER_FORMAT_HINT)
        table.warnings.append(f"Read {heading[:40]!r} as a heading.")
    if not table.columns:
        return make_series_result(Series([float("nan")] * len(table)))
    return series_detection.load_series(
        table, time_columns.find_time_columns(table), retains_missing_ends=True
    )


def _parse_dated_value(
    line: str, options: ReadOptions, template: Series, expects_single: bool
) -> LoadResult | None:
    """Parse `line` as a date and a value, or return None.

    A bare year counts as a date only if `template`, a tab or `expects_single` rules out a value.
    """
    if not (match := re.fullmatch(r"(.*?\w)([\s;]+|,\s*)(\S+)", line[:200])):
        return None
    date_text, value = match[1], match[3]
    year = float(date_text) if re.fullmatch(r"(1[5-9]|20)\d\d", date_text) else 0
    is_year_column = "\t" in match[2] and not year / 2 < cell_types.parse_float(value) < 2 * year
    has_years = template.dates is not None and template.dates.dtype == "M8[Y]"
    if year and (has_years or is_year_column or (expects_single and match[2] != ",")):
        dates_iso = [date_text]
    elif infer_cell_type(date_text) == DATE:
        dates_iso = list(
            {str(parsed_dates[0]) for parsed_dates in dates.parse_dates([date_text]).values()}
        )
    else:
        return None
    if len(dates_iso) != 1:
        raise UserError(
            f"{date_text!r} is an invalid or ambiguous date.",
            "Use the format YYYY-MM-DD, such as 2024-01-31.",
        )
    values = _parse_series_values([value], options, template, True).data
    assert isinstance(values, Series)
    return make_series_result(Series(values.values, dates=dates_iso * len(values)))


def _split_values(line: str, expects_single: bool) -> list[str]:
    """Split `line` into values: commas are decimal in `2,56 4,20`, and separators in `1,2,3`."""
    if re.search(r"\d \d{3},\d", line) and cell_types.is_number(line):
        return [line]
    tokens = re.split(r" *[;\t] *| +", line)
    if all(
        infer_cell_type(token) in (NUMBER, MISSING) and token.strip(",") == token
        for token in tokens
    ):
        if len(tokens) == 1 and not expects_single and re.fullmatch(r"-?\d+,\d+", line):
            raise UserError(f"{line} may be one number or two.", _NUMBER_FORMAT_HINT)
        return [token or "?" for token in tokens]
    return [token or "?" for token in re.split(r" *[,;\t] *| +", line)]


def _parse_table_rows(lines: list[str], options: ReadOptions, template: Table) -> LoadResult:
    """Parse `lines` as rows of `template`, with or without a header and targets."""
    input_count, column_count = (
        len(template.input_names),
        len(template.input_names) + len(template.target_names),
    )
    if not len(template):  # An empty table has no known categorical columns yet.
        options = replace(options, expected_signature=replace(template.signature, categories=()))
    line_numbers = [line_number for line_number, line in enumerate(lines, 1) if line.strip()]
    first_line = f" {normalize_separators(lines[line_numbers[0] - 1])} ".casefold().replace(
        "\t", " "
    )
    has_input_names = all(
        f" {normalize_separators(name).casefold()} " in first_line for name in template.input_names
    )
    starts_with_text = not re.search(r"\s-?\d", first_line) and re.search(
        r"\d", lines[line_numbers[-1] - 1]
    )
    if len(line_numbers) > 1 and (
        has_input_names
        or (starts_with_text and not (len(template) and _split_table_row(first_line, template)))
    ):
        return _load_rows_with_header(
            _parse_table(header_module.find_rows(lines, options), options), template
        )
    rows = []
    for line_number in line_numbers:
        if not (cells := _split_table_row(lines[line_number - 1], template)):
            raise _make_row_error(lines[line_number - 1], template)
        cells += ["?" for _ in range(column_count - len(cells))]
        rows.append(ONE_COLUMN.join('"' + cell.replace('"', '""') + '"' for cell in cells))
    table = _parse_table(
        RawRows(ONE_COLUMN, ["-"] * column_count, rows, line_numbers, column_count), options
    )
    for column, name in zip(
        table.columns, template.input_names + template.target_names, strict=True
    ):
        column.name = name
    return schema.build_table(
        table, table.columns[:input_count], table.columns[input_count:], template.classes
    )


def _load_rows_with_header(table: ParsedTable, template: Table) -> LoadResult:
    """Load pasted rows by their headings. Absent target columns become missing values."""
    load_result = table_detection.read_table(table)
    for column, column_role in zip(table.columns, load_result.columns, strict=True):
        if (
            column_role.role != "ignored"
            and column_role.type == "number"
            and len(column.invalid_rows)
        ):
            raise UserError(
                table.format_invalid_number(column, column.invalid_rows[0]),
                "Enter a number, or ? for a missing value.",
            )
    data = load_result.data
    assert isinstance(data, Table)
    if not data.target_names:
        missing_targets = np.full((len(data), len(template.target_names)), np.nan)
        data = Table.from_codes(
            data.numeric_inputs, data.categories, missing_targets, data.input_names
        )
    return replace(load_result, data=data)


def _iter_row_splits(line: str, template: Table) -> Iterator[list[str]]:
    """Yield the ways to split `line`, most likely first. A final class name may contain spaces."""
    input_count = len(template.input_names)
    yield from (split_row(line, separator) for separator in "\t;" if separator in line)
    if ", " in line and '"' not in line:
        yield split_row(line.replace(", ", ";"), ";")
    yield split_row(line, ",") if ", " in line else []
    for variant in (line, line.replace(", ", " "), normalize_separators(line)):
        yield (cells := split_row(variant, SPACES))
        if len(template.target_names) == 1 and _is_class_name(cells[input_count:]):
            yield [*cells[:input_count], " ".join(cells[input_count:])]
        yield split_row(line, ",")


def _is_class_name(tokens: list[str]) -> bool:
    return not all(map(cell_types.is_number, tokens)) and bool(
        normalize_separators(tokens[0]).strip()
    )


def _split_table_row(line: str, template: Table) -> list[str]:
    """Return the cells of `line`, with or without targets, or [] if it does not fit `template`."""
    numeric_names = _get_numeric_names(template)
    valid_counts = len(template.input_names), len(numeric_names)
    candidate_splits = [
        cells for cells in _iter_row_splits(line, template) if len(cells) in valid_counts
    ]
    for cells in candidate_splits:
        if all(
            infer_cell_type(cell) in (NUMBER, MISSING)
            for cell, name in zip(cells, numeric_names, strict=False)
            if name
        ):
            return cells
    untyped_splits = [
        cells
        for cells in candidate_splits
        if not len(template) and not re.search(r"\d[ ,]|, ", "/".join(cells))
    ]
    return untyped_splits[0] if untyped_splits else []


def _make_row_error(line: str, template: Table) -> UserError:
    """Return the error that explains why `line` does not fit `template`."""
    cells, input_count = split_row(normalize_separators(line), SPACES), len(template.input_names)
    if input_count <= len(cells) <= len(numeric_names := _get_numeric_names(template)):
        for cell, name in zip(cells, numeric_names, strict=False):
            if name and infer_cell_type(cell) not in (NUMBER, MISSING):
                message = f"{cell[:40]!r} is not a number, but the column {name} is numeric."
                return UserError(message, "Enter a number, or ? for a missing value.")
    targets_text = format_count(len(template.target_names), "target")
    hint = f"Give {format_count(input_count, 'input')}, then {targets_text}."
    return UserError(f"The row {line[:40]!r} has {format_count(len(cells), 'value')}.", hint)


def _get_numeric_names(template: Table) -> list[str]:
    """Return each column's name if it must be numeric, or "" if it may hold categories."""
    has_class_target = (
        template.signature.target_type != "numbers" and len(template.target_names) == 1
    )
    categorical_flags = [*template.categories, *(has_class_target for _ in template.target_names)]
    names = template.input_names + template.target_names
    return [
        "" if is_categorical else name or "?"
        for name, is_categorical in zip(names, categorical_flags, strict=True)
    ]
