"""Classification of the rows of a file as data, header or other text."""

import re
from collections import Counter

from tui_nn.errors import UserError
from tui_nn.formats import header_syntax
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers.delimited.cell_types import (
    MISSING_MARKERS,
    CellType,
    infer_cell_type,
    is_number,
    parse_float,
)
from tui_nn.importers.delimited.dialect import (
    COMMENT,
    MAX_INSPECTED_CHARACTERS,
    SPACES,
    sample_evenly,
    split_row,
)

# Larger samples tolerate more irregular rows and columns, and take longer to classify.
SAMPLED_ROW_COUNT = 24
_MAX_PROFILED_COLUMNS = 200
_MAX_ROW_WIDTH = 1100  # Wider rows all count as equally wide.
_MAX_METADATA_ROWS = 12  # Rows such as `Station,Oslo` that may precede the header
_MIN_YEAR = 1500

type _DataStart = tuple[int | None, int]  # The indices of the header and the first data row


def make_no_data_error() -> UserError:
    return UserError(
        "No rows of data and no pictures were found in this file.",
        "Give a CSV file, a workbook, pictures or a sample file.",
    )


class RowProfile:
    """The typical width of a file's rows, and the typical content of each column."""

    def __init__(self, rows: list[str], separator: str) -> None:
        self.separator = separator
        sampled_rows = sample_evenly(rows, SAMPLED_ROW_COUNT)
        sample = [self._split_row(row) for row in sampled_rows if not COMMENT.match(row)]
        self.width = _infer_width(sample)
        typical_rows = [
            cells[:_MAX_PROFILED_COLUMNS] for cells in sample if len(cells) == self.width
        ]
        self.repeated_text_cells = _find_repeated_text_cells(typical_rows)
        self.type_by_column = _infer_column_types(typical_rows)

    def _split_row(self, row: str) -> list[str]:
        return split_row(row[:MAX_INSPECTED_CHARACTERS], self.separator)[:_MAX_ROW_WIDTH] or [""]

    def is_data_row(self, row: str) -> bool:
        """Return whether `row` matches the profile, unlike a title, header or footer."""
        cells = self._split_row(row)
        if COMMENT.match(row) or 2 * len(cells) <= min(self.width, _MAX_PROFILED_COLUMNS):
            return False
        if len(cells) == self.width > 1 and not self.repeated_text_cells.isdisjoint(
            enumerate(cells)
        ):
            return True  # It shares a class or a category with other rows.
        type_matches = [
            cell_type == column_type
            for index, column_type in self.type_by_column.items()
            if index < len(cells)
            and (cell_type := infer_cell_type(cells[index])) != CellType.MISSING
        ]
        if not type_matches:  # A title has one text cell, and a row of units may have only dashes.
            value_count = sum(infer_cell_type(cell) != CellType.MISSING for cell in cells)
            return value_count > 1 or any(cell in MISSING_MARKERS for cell in cells if cell)
        if 2 * sum(type_matches) > len(type_matches):
            return True
        if len(cells) != self.width:
            return False
        starts_with_date = self.type_by_column.get(0) == CellType.DATE
        has_year = starts_with_date and bool(re.search(r"(?<!\d)\d{4}(?!\d)", cells[0]))
        is_complete = (self.width > 2 or has_year) and all(cells)
        return type_matches[0] or (is_complete and 2 * sum(type_matches) == len(type_matches))

    def find_data_start(self, rows: list[str], options: ReadOptions) -> _DataStart:
        """Return the index in `rows` of the header, or None, and that of the first data row."""
        start = self._find_data_row(rows, 0, default=len(rows))
        if not self.type_by_column and start < len(rows):
            return self._find_text_table_start(rows, start, options)
        header_index = self._find_header(rows[:start])
        if header_index is None or len(self.type_by_column) > 1:
            later_index = self._find_header_after_metadata(rows, start)
            if later_index is not None:
                return later_index, self._find_data_row(rows, later_index + 1, later_index + 1)
        if start + 1 < len(rows):
            first_cells, second_cells = map(self._split_row, rows[start : start + 2])
            is_r_header = header_index is None and rows[start].startswith('""') and second_cells[0]
            if is_r_header or is_numeric_header(first_cells, second_cells, header_index is None):
                return start, start + 1
            if first_cells == [str(len(rows) - start - 1), "2", "1"]:
                start += 1  # It states the numbers of rows, inputs and targets.
        return header_index, start

    def _find_data_row(self, rows: list[str], start: int, default: int) -> int:
        indices = range(start, len(rows))
        return next((index for index in indices if self.is_data_row(rows[index])), default)

    def _find_header_after_metadata(self, rows: list[str], start: int) -> int | None:
        """Return the index of a header below rows such as `Rows,144`, which resemble data."""
        for index, row in enumerate(rows[start : start + _MAX_METADATA_ROWS][:-1], start):
            cells = self._split_row(row)
            if infer_cell_type(cells[0]) != CellType.TEXT:
                break
            is_full_width = len(cells) == self.width > 1
            is_all_text = is_full_width and {*map(infer_cell_type, cells)} == {CellType.TEXT}
            if is_all_text and not self.is_data_row(row):
                return index
        return None

    def _find_header(self, leading_rows: list[str]) -> int | None:
        """Return the index of the row of `leading_rows` that names the most columns."""
        ranks = {
            index: rank
            for index, row in enumerate(leading_rows)
            if (rank := self._rank_header(row))
        }
        return max(ranks, key=lambda index: (ranks[index], index), default=None)

    def _rank_header(self, row: str) -> tuple[int, ...] | None:
        """Return a sort key for `row` as the header, or None if it cannot be the header."""
        text = row.removeprefix("# ")
        cells = self._split_row(text)
        if self.separator == SPACES and '"' not in row:  # Any title has about as many words.
            has_matching_width = len(cells) == self.width or len(cells) == self.width - 1 > 2
        else:
            has_matching_width = self.width - 1 <= len(cells) <= self.width + 2
        name_count = sum(
            infer_cell_type(cell) != CellType.MISSING and cell[0] not in "([" for cell in cells
        )
        is_title = self.width > 1 and name_count == 1 and cells[0] and not row.startswith('"x"')
        has_role = header_syntax.ROLE_HEADING.match(cells[-1])
        is_numeric = 2 * sum(map(is_number, cells)) >= name_count and not has_role
        if not has_matching_width or is_title or is_numeric or COMMENT.match(text):
            return None
        return not row.startswith("# "), name_count, len(set(cells)), not re.search(r" \d", row)

    def _find_text_table_start(
        self, rows: list[str], start: int, options: ReadOptions
    ) -> _DataStart:
        """Find the header of a table without numbers: a first row whose values do not recur."""
        cells_by_index = dict(enumerate(map(self._split_row, rows)))
        indices = [index for index, cells in cells_by_index.items() if len(cells) == self.width]
        body = [cells_by_index[index] for index in indices]
        while len(body) > 2 and body[0].count("") > max(body[-1].count(""), 1):
            del body[0], indices[0]
        first_index, first_cells = (indices[0], body[0]) if body else (start, [])
        columns = list(zip(*body[1:], strict=True))
        model_categories = (
            options.expected_signature.categories if options.expected_signature else ()
        )
        has_duplicates = any(len(set(column)) < len(column) for column in columns)
        if 2 * len(body) <= len(rows) or (
            columns and not (has_duplicates or any(model_categories))
        ):
            raise make_no_data_error()
        has_model_category = any(
            cell in categories
            for cell, categories in zip(first_cells, model_categories, strict=False)
        )
        if not has_model_category and _is_text_header(first_cells, columns):
            return first_index, first_index + 1
        return None, first_index


def _infer_width(rows: list[list[str]]) -> int:
    """Return the most frequent length of `rows`, weighting rows with numbers more heavily."""
    weights = Counter[int]()
    for cells in rows:
        weights[len(cells)] += 1 + 10 * sum(map(is_number, cells[:20]))
    return max(weights, key=weights.__getitem__, default=0)


def _find_repeated_text_cells(rows: list[list[str]]) -> set[tuple[int, str]]:
    """Return each (column index, text) pair that occurs in more than one of `rows`."""
    counts = Counter(pair for cells in rows for pair in enumerate(cells))
    return {
        (index, cell)
        for (index, cell), count in counts.items()
        if count > 1 and infer_cell_type(cell) == CellType.TEXT
    }


def _infer_column_types(rows: list[list[str]]) -> dict[int, CellType]:
    """Return the most frequent cell type by column index, omitting text and empty columns."""
    type_by_column: dict[int, CellType] = {}
    for index, column in enumerate(zip(*rows, strict=True)):
        type_counts = Counter(map(infer_cell_type, reversed(column)))
        del type_counts[CellType.MISSING]
        if type_counts and (cell_type := type_counts.most_common(1)[0][0]) != CellType.TEXT:
            type_by_column[index] = cell_type
    return type_by_column


def _is_text_header(cells: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Return whether `cells` differ enough from the `columns` below them to be headings."""
    pairs = [(cell, column) for cell, column in zip(cells, columns, strict=False) if cell]
    recurring_count = sum(cell in column for cell, column in pairs)
    # In a column of a few repeated categories, a heading may equal one of them by chance.
    unique_count = sum(
        cell not in column and 3 * len(set(column)) <= len(column) for cell, column in pairs
    )
    return not recurring_count or unique_count > max(2, recurring_count)


def is_numeric_header(cells: list[str], next_cells: list[str], is_first_row: bool = True) -> bool:
    """Return whether `cells` are consecutive years or column numbers, as pandas writes them."""
    numbers = [parse_float(cell) for cell in cells if is_number(cell)]
    if not numbers or numbers != [numbers[0] + offset for offset in range(len(numbers))]:
        return False
    if numbers[0] >= _MIN_YEAR:
        return len(numbers) > 2 and (is_first_row or len(numbers) > 8)
    has_time_column = len(numbers) == 2 and (
        not is_number(next_cells[0]) or parse_float(next_cells[0]) >= _MIN_YEAR
    )
    is_zero_based = numbers[0] == 0 and (len(numbers) > 2 or not cells[0] or has_time_column)
    is_one_based = numbers[0] == 1 and len(numbers) > 8
    return is_first_row and (is_zero_based or is_one_based)
