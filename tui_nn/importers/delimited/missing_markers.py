"""Classification of markers such as NA as missing values or as category names."""

import re
from collections.abc import Sequence

from tui_nn.formats.read_options import make_ambiguity_error
from tui_nn.importers.delimited.cell_types import MISSING_MARKERS
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.header import RawRows

_AMBIGUOUS_MARKERS = ("NA", "N/A", "n/a", "NULL", "null")
_TWO_LETTER_CODE = re.compile(r"(?!NO|OK)[A-Z]{2}")


def classify_missing_markers(columns: Sequence[Column], raw_rows: RawRows) -> None:
    """Set `missing_markers` and `ambiguous_markers` of each text column in `columns`."""
    text_columns = [
        column
        for column in columns
        if not (column.is_parsed_as_numbers or column.role or column.is_literal)
    ]
    for marker in _AMBIGUOUS_MARKERS:
        columns_with_marker = [column for column in text_columns if column.has_text(marker)]
        is_among_numbers = any(
            column.is_numeric or column.is_date_shaped for column in columns_with_marker
        )
        for column in (
            column for column in columns_with_marker if not (column.is_numeric or column.is_empty)
        ):
            categories = [text for text in column.factorized[0] if text not in MISSING_MARKERS]
            is_code = marker == "NA" and all(map(_TWO_LETTER_CODE.fullmatch, categories))
            # R quotes every name, and no missing value.
            is_unquoted = _is_quoted(categories[0], raw_rows) and not _is_quoted(marker, raw_rows)
            if not (is_unquoted or (is_among_numbers and not is_code)):
                column.missing_markers -= {marker}
                if is_among_numbers or not is_code:
                    column.ambiguous_markers += (marker,)


def _is_quoted(text: str, raw_rows: RawRows) -> bool:
    quoted_text = f'"{text}"'
    return text.isalnum() and any(quoted_text in row for row in raw_rows.rows)


def check_ambiguous_markers(column: Column, is_target: bool) -> list[str]:
    """Return a warning for each ambiguous marker in `column`, which is kept as a category.

    If `is_target` is true, raise AmbiguousFormatError instead.
    """
    for marker in column.ambiguous_markers if is_target else ():
        choices = {"none": "it is a class", marker: "it is missing"}
        raise make_ambiguity_error(
            f"{marker} in {column} may be a class or a missing value.", "missing", choices
        )
    return [
        f"Read {marker} in {column} as a category. "
        f"If it is a missing value, give --missing {marker}."
        for marker in column.ambiguous_markers
    ]
