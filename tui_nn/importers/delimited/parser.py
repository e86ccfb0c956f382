"""Parsing of raw rows into numeric and text columns."""

import math
import re
from collections.abc import Sequence

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats import header_syntax, native_csv
from tui_nn.formats.load_result import format_line_numbers, format_skipped_lines
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback
from tui_nn.importers.delimited import cell_types
from tui_nn.importers.delimited.cell_types import CellType, infer_cell_type
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.decimal_separators import infer_decimal_separator
from tui_nn.importers.delimited.dialect import COMMENT, SPACES, sample_evenly, split_row
from tui_nn.importers.delimited.durations import convert_durations
from tui_nn.importers.delimited.header import RawRows
from tui_nn.importers.delimited.missing_markers import classify_missing_markers
from tui_nn.text.strings import format_count, format_list

_TEXT_HEADING = re.compile(r"(date|category|class):|label")  # Native headings of text columns


class ParsedTable:
    """The typed columns of a file, with the read options and warnings that apply to them."""

    def __init__(
        self, raw_rows: RawRows, options: ReadOptions, progress_callback: ReadProgressCallback
    ) -> None:
        self.raw_rows, self.options, self.has_header = raw_rows, options, bool(raw_rows.header)
        self.warnings = list(raw_rows.warnings)
        self.short_rows: list[int] = []  # Indices of the rows with fewer cells than columns
        self._has_trailing_text = False
        self._decimal = options.decimal or raw_rows.decimal
        if raw_rows.arrays is None:
            self.line_numbers, self.columns = self._parse_columns(progress_callback)
        else:
            self.line_numbers, self.columns = (
                raw_rows.line_numbers,
                self._wrap_arrays(raw_rows.arrays),
            )
        while (
            len(self) and self.columns and not self.columns[-1].name and self.columns[-1].is_empty
        ):
            self.columns.pop()
        self._apply_declarations()
        self._check_row_lengths()
        self.warnings += convert_durations(self.columns, options)
        classify_missing_markers(self.columns, raw_rows)
        self.ignored_columns = self.find_columns(options.ignore)
        self.categorical_columns, self.numeric_columns = (
            self.find_columns(options.categories),
            self.find_columns(options.numbers),
        )
        non_empty_columns = [
            column
            for column in self.columns
            if column.role or not (column.is_empty and len(column))
        ]
        self.selected_columns = [
            column for column in non_empty_columns if column not in self.ignored_columns
        ]

    def _parse_columns(
        self, progress_callback: ReadProgressCallback
    ) -> tuple[Sequence[int], list[Column]]:
        """Return the line number of each row of data, and the columns."""
        raw_rows, options, column_count = self.raw_rows, self.options, self.raw_rows.column_count
        sample = sample_evenly(raw_rows.rows, max(12, min(200, 4000 // column_count)))
        rows = [
            row
            for row in (split_row(row, raw_rows.separator) for row in sample)
            if len(row) == column_count
        ]
        column_samples = list(zip(*rows, strict=True)) or [() for _ in range(column_count)]
        self._decimal = self._decimal or infer_decimal_separator(column_samples, raw_rows.separator)
        # numpy parses the numeric columns. In the others, each distinct text gets a code.
        encodes_all_columns = self._decimal == "comma" or (
            options.expected_signature and any(options.expected_signature.categories)
        )
        declared_text_indices = {
            index for index, name in enumerate(raw_rows.header) if _TEXT_HEADING.match(name)
        }
        declared_text_indices |= {
            index
            for index, declaration in enumerate(raw_rows.declarations)
            if declaration.is_literal
        }
        self._encoders = {
            index: (0, native_csv.make_category_encoder())
            for index, column_sample in enumerate(column_samples)
            if encodes_all_columns
            or index in declared_text_indices
            or not all(map(_is_lossless_number, set(column_sample)))
        }
        line_numbers, parsed_values = self._parse_rows(progress_callback)
        columns = []
        for index, name in enumerate(self._resolve_column_names(rows)):
            start, codes = self._encoders.get(index, (len(line_numbers), {}))
            columns.append(
                Column(index, name, parsed_values[index], start, list(codes), self._choose_decimal)
            )
        return line_numbers, columns

    def _wrap_arrays(self, arrays: list[Array]) -> list[Column]:
        row_indices = np.asarray(self.raw_rows.line_numbers, dtype=np.intp) - 1
        columns = []
        for index, (name, array) in enumerate(
            zip(self._resolve_column_names([]), arrays, strict=True)
        ):
            values, start, texts = array[row_indices], len(row_indices), []
            if array.dtype.kind == "U":
                unique_texts, values = np.unique(values, return_inverse=True)
                start, texts = 0, list(map(header_syntax.escape_cell, unique_texts.tolist()))
            columns.append(
                Column(index, name, values.astype(float), start, texts, self._choose_decimal)
            )
        return columns

    def _check_row_lengths(self) -> None:
        """Reject short rows whose trailing text cell has shifted into a numeric column."""
        shifted_rows = []
        for row in self.short_rows[:1000]:
            filled_columns = [column for column in self.columns if column.get_text(row)]
            if not filled_columns or (last_column := filled_columns[-1]) is self.columns[-1]:
                continue
            is_text = infer_cell_type(last_column.get_text(row)) == CellType.TEXT
            if is_text and 2 * np.isfinite(last_column.values).sum() > len(
                last_column.invalid_rows
            ):
                shifted_rows.append(row)
        if len(shifted_rows) > 2:
            raise UserError(
                f"The rows differ in length: line {self.line_numbers[shifted_rows[0]]} has "
                f"fewer than {len(self.columns)} values, so its last one is in another column.",
                "Give every row the same columns, with an empty cell for a missing value.",
            )

    def __len__(self) -> int:
        return len(self.line_numbers)

    def get_heading(self, column: Column) -> str:
        return column.name if column.role else column.title

    def find_columns(self, references: Sequence[str] | None) -> list[Column]:
        """Return the columns that `references` specify by name or by 1-based number.

        A number is a position, unless it is listed with other names and is itself a column name.
        """
        column_by_name = {column.name: column for column in self.columns[::-1]}
        column_numbers = {str(column.index + 1) for column in self.columns}
        if (
            references
            and column_by_name.keys() >= {*references}
            and not column_numbers >= {*references}
        ):
            return [column_by_name[name] for name in references]
        return list(map(self._find_column, references or ()))

    def _find_column(self, reference: str) -> Column:
        normalized_name = header_syntax.normalize_text(reference).casefold()
        for column in (
            *(column for column in self.columns if str(column.index + 1) == reference),
            *(column for column in self.columns if column.name == reference),
            *(column for column in self.columns if column.title.casefold() == normalized_name),
        ):
            return column
        column_list = format_list(list(map(str, self.columns)), 12)
        raise UserError(f"There is no column {reference!r}.", f"The file has {column_list}.")

    def restore_text(self, columns: Sequence[Column]) -> None:
        """Reread the source text of `columns`, so that the categories 1.1 and 1.10 differ."""
        raw_rows = self.raw_rows
        cells_by_column: dict[Column, list[str]] = {
            column: [] for column in columns if column.has_unretained_text
        }
        if raw_rows.arrays is not None or not cells_by_column:
            return
        separator = None if raw_rows.separator == SPACES else raw_rows.separator
        row_by_line = dict(zip(raw_rows.line_numbers, raw_rows.rows, strict=True))
        rows = (
            raw_rows.rows
            if len(raw_rows.rows) == len(self)
            else [row_by_line[line] for line in self.line_numbers]
        )
        for row, line in zip(rows, self.line_numbers, strict=True):
            cells = row.split(separator)
            if '"' in row or len(cells) != raw_rows.column_count:
                cells = self._split_data_row(row, line) + [""] * raw_rows.column_count
            for column, column_cells in cells_by_column.items():
                column_cells.append(cells[column.index].strip())
        for column, column_cells in cells_by_column.items():
            column.restore_text(column_cells)

    def format_invalid_number(self, column: Column, row: int) -> str:
        text = column.get_text(row)[:40]
        return f"Line {self.line_numbers[row]} has {text!r}, not a number, in {column}."

    def collect_warnings(self, columns: Sequence[Column]) -> tuple[str, ...]:
        """Return the warnings, plus one for the numbers in `columns` that were normalized."""
        normalized_columns = [column for column in columns if len(column.normalized_rows)]
        if not normalized_columns:
            return tuple(self.warnings)
        lines = format_line_numbers(
            sorted(
                {
                    self.line_numbers[row]
                    for column in normalized_columns
                    for row in column.normalized_rows
                }
            )
        )
        first_column, row = normalized_columns[0], normalized_columns[0].normalized_rows[0]
        example = f"Read {first_column.get_text(row)!r} as {first_column.values[row]:g}"
        return (*self.warnings, f"{example}, and likewise any number with a symbol on {lines}.")

    def _choose_decimal(self, texts: Sequence[str]) -> str:
        """Return the decimal separator for `texts`: the file's, unless they require the other."""
        sample = sample_evenly([text for text in texts if "," in text or "." in text], 100)
        decimal = (
            self.options.decimal or cell_types.detect_decimal_separator(sample) or self._decimal
        )
        return decimal or infer_decimal_separator([sample], self.raw_rows.separator) or "point"

    def _resolve_column_names(self, sampled_rows: list[list[str]]) -> list[str]:
        names, column_count = (
            list(map(header_syntax.unescape_cell, self.raw_rows.header)),
            self.raw_rows.column_count,
        )
        if names and len(names) == column_count - 1 and any(row[-1] for row in sampled_rows):
            # R leaves its row names without a heading.
            is_quoted = self.raw_rows.rows[0].lstrip().startswith('"')
            if is_quoted or self.raw_rows.separator == SPACES or sampled_rows[0][0] in ("0", "1"):
                return ["", *names]
            self.warnings.append(f"The header names {len(names)} of {column_count} columns.")
        return (names + ["" for _ in range(column_count)])[:column_count]

    def _apply_declarations(self) -> None:
        """Set the column roles and types that the header declares."""
        role_matches = [
            match
            for column in self.columns
            if (match := header_syntax.ROLE_HEADING.fullmatch(column.name))
        ]
        if len(role_matches) == len(self.columns):
            for column, match in zip(self.columns, role_matches, strict=True):
                column.role, column.name = match[1], header_syntax.unescape_cell(match[2] or "")
        names = [column.name for column in self.columns]
        if names[1:2] == ["r1c1"] and header_syntax.LABEL_HEADING.fullmatch(names[0]):
            self.columns[0].role = "class"
        for column, declaration in zip(self.columns, self.raw_rows.declarations, strict=False):
            column.is_nominal, column.declared_role, column.is_literal = declaration

    def _parse_rows(self, progress_callback: ReadProgressCallback) -> tuple[Sequence[int], Array]:
        """Return the line numbers of the data rows, and their values shaped (columns, rows)."""
        raw_rows, row_count, skipped_lines = self.raw_rows, 0, []
        parsed_values = np.empty((raw_rows.column_count, len(raw_rows.rows)))
        chunk_size = max(1, native_csv.CELLS_PER_CHUNK // raw_rows.column_count)
        separator = None if raw_rows.separator == SPACES else raw_rows.separator
        for start in range(0, len(raw_rows.rows), chunk_size):
            progress_callback(start / len(raw_rows.rows))
            rows = raw_rows.rows[start : start + chunk_size]
            converters = {index: codes.__getitem__ for index, (_, codes) in self._encoders.items()}
            try:
                chunk = native_csv.parse_rows(rows, separator, raw_rows.column_count, converters).T
            except ValueError:
                lines = raw_rows.line_numbers[start : start + chunk_size]
                split_rows = list(map(self._split_data_row, rows, lines, strict=False))
                skipped_lines += [
                    line for line, row in zip(lines, split_rows, strict=True) if not row
                ]
                chunk = self._parse_irregular_rows([row for row in split_rows if row], row_count)
            parsed_values[:, row_count : row_count + chunk.shape[1]] = chunk
            row_count += chunk.shape[1]
        if 3 * len(skipped_lines) > len(raw_rows.rows):
            raise UserError(
                f"Text lines alternate with numeric rows from line {skipped_lines[0]}: "
                f"{len(skipped_lines)} of {len(raw_rows.rows)} lines are not data rows.",
                "Put each sample on one row, with its label.",
            )
        self.warnings += format_skipped_lines(skipped_lines, "not data")
        line_numbers = (
            sorted({*raw_rows.line_numbers} - {*skipped_lines})
            if skipped_lines
            else raw_rows.line_numbers
        )
        return line_numbers, parsed_values[:, :row_count]

    def _parse_irregular_rows(self, rows: list[list[str]], start_row: int) -> Array:
        """Parse `rows` that numpy rejected. `start_row` is the table index of `rows[0]`."""
        column_count = self.raw_rows.column_count
        self.short_rows += [
            index for index, row in enumerate(rows, start_row) if len(row) < column_count
        ]
        chunk = np.empty((column_count, len(rows)))
        for index in range(column_count):
            column = [row[index] if index < len(row) else "" for row in rows]
            if index not in self._encoders:
                chunk[index] = list(map(cell_types.parse_float, column))
                if np.isnan(chunk[index]).any():
                    self._encoders[index] = start_row, native_csv.make_category_encoder()
            if index in self._encoders:
                chunk[index] = list(map(self._encoders[index][1].__getitem__, column))
        return chunk

    def _split_data_row(self, row: str, line: int) -> list[str]:
        """Return the cells of `row`, or [] if it is a comment, a title or a repeated header."""
        raw_rows = self.raw_rows
        cells, column_count = split_row(row, raw_rows.separator), raw_rows.column_count
        is_text = len(cells) != column_count and CellType.NUMBER not in map(infer_cell_type, cells)
        if (
            is_text
            or cells == raw_rows.header
            or (COMMENT.match(row) and (len(cells) != column_count or column_count == 1))
        ):
            return []
        if raw_rows.separator == "\t" and len(cells) > column_count == len(cells) - cells.count(""):
            return list(filter(None, cells))  # Repeated tabs only align the columns.
        extra_cells = [
            cell for cell in cells[column_count:] if infer_cell_type(cell) != CellType.MISSING
        ]
        if extra_cells and (
            raw_rows.separator != SPACES or any(map(cell_types.is_number, extra_cells))
        ):
            separator = "a space" if raw_rows.separator == SPACES else repr(raw_rows.separator)
            raise UserError(
                f"Line {line} has {format_count(len(cells), 'value')}, expected "
                f"{column_count}: the rows differ in length.",
                f"Give every row {format_count(column_count, 'column')}, and quote each value "
                f"that contains {separator}.",
            )
        if extra_cells and not cell_types.is_number(
            cells[column_count - 1]
        ):  # The last cell contains spaces.
            return [*cells[: column_count - 1], " ".join(cells[column_count - 1 :])]
        if extra_cells and not self._has_trailing_text:
            self._has_trailing_text = True
            self.warnings.append(
                f"Ignored text after a row, such as {extra_cells[0]!r} on line {line}."
            )
        return cells


def _is_lossless_number(cell: str) -> bool:
    """Return whether `cell` can be stored as a float without loss. For 007, it cannot."""
    return math.isfinite(cell_types.parse_float(cell)) and not re.match(r"0\d|\d{16}|[01]{9}", cell)
