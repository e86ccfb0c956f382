"""The row format of text bitmaps, which distinguishes their rows from other lines."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

Row = Sequence[str]
PUNCTUATION_TABLE = str.maketrans(dict.fromkeys(",;|[](){}\"'", " ") | {"−": "-"})
_NUMERIC_ROW = re.compile(r"\s*+(?:[-+]?\d++(?:\.\d*+)?(?:e[-+]?\d+)?(?:\s++|$)){2,}+")


@dataclass(frozen=True)
class RowFormat:
    """The encoding of bitmap rows: separated numbers, or one symbol for each cell."""

    symbols: frozenset[str]  # Empty for numeric rows; includes " " if spaces are blank cells
    width: int
    is_padded: bool = False  # Every row is padded with spaces to `width`.

    @property
    def has_space_blanks(self) -> bool:
        return " " in self.symbols

    @property
    def has_only_digits(self) -> bool:
        return all(map(str.isdigit, self.symbols))

    def parse_row(self, line: str) -> Row:
        """Return the cells of `line`, or an empty sequence if it is not a bitmap row."""
        if self.has_space_blanks:
            line = line.replace("\xa0", " ")
            line = line if self.is_padded and len(line) == self.width else line.rstrip()
            return line if self.symbols.issuperset(line) else ""
        cells = _strip_separators(line) if self.symbols else parse_numbers(line)
        if self.symbols and not self.symbols.issuperset(cells):
            return ""
        # A symbol row of another width is damaged, unless it is a short label or a separator.
        is_damaged = not self.has_only_digits and len(cells) > 2 and len(set(cells)) > 1
        return cells if len(cells) == self.width or is_damaged else ""


def infer_row_format(lines: list[str]) -> RowFormat | None:
    """Return the format that at least half of the non-empty `lines` match, or None."""
    lines = [line for line in lines if line.strip() and len(line) < 10_000]
    row_format = _infer_numeric_format(lines) or _infer_symbol_format(lines)
    return (
        row_format
        if row_format and 2 * sum(bool(row_format.parse_row(line)) for line in lines) >= len(lines)
        else None
    )


def parse_numbers(line: str) -> Row:
    """Return the tokens of `line` if they are two or more numbers, or else an empty tuple."""
    line = line.translate(PUNCTUATION_TABLE)
    # Interned, because a large file repeats a few numbers millions of times.
    return tuple(map(sys.intern, line.split())) if _NUMERIC_ROW.fullmatch(line) else ()


def fill_empty_cells(lines: list[str]) -> list[str]:
    """Fill the empty cells of a bitmap exported from a spreadsheet with a blank symbol."""
    # The first cell may be a label, so the ink is inferred from the other cells.
    line_tails = "".join(re.sub(r"^[^,;\t]*", "", line[:200]) for line in lines[:400])
    separators, inks = set(line_tails) & set(",;\t"), set(line_tails) - set(",;\t")
    if len(separators) != 1 or "".join(inks) not in set("1xX#*"):
        return lines
    separator, blank = min(separators), "0" if inks == {"1"} else "."
    return [
        separator.join(cell or blank for cell in cells)
        if set(cells := line.split(separator)) == inks | {""}
        else line
        for line in lines
    ]


def _infer_numeric_format(lines: list[str]) -> RowFormat | None:
    rows = [row for row in map(parse_numbers, lines) if row]
    # With no other digit, `11  11` is drawn with 1 on spaces.
    if 2 * len(rows) < len(lines) or {cell.strip("1") for row in rows for cell in row} <= {""}:
        return None
    return RowFormat(frozenset(), Counter(map(len, rows)).most_common(1)[0][0])


def _infer_symbol_format(lines: list[str]) -> RowFormat | None:
    symbol_rows = [
        cells
        for line in lines
        if len(line) > 2 and _is_symbol_row(cells := _strip_separators(line))
    ]
    if not symbol_rows:
        return None
    width, row_count = Counter(map(len, symbol_rows)).most_common(1)[0]
    # Rows of several symbols count first, since a line of one may be a separator line.
    mixed_rows = [cells for cells in symbol_rows if len(set(cells)) > 1]
    full_width_cells = "".join(cells for cells in mixed_rows if len(cells) == width)
    symbols = frozenset(
        full_width_cells or "".join(cells for cells in symbol_rows if len(cells) == width)
    )
    has_uniform_width = row_count > 0.8 * len(symbol_rows) and (
        full_width_cells or len(set(map(len, symbol_rows))) == 1
    )
    if (
        width > 2
        and 1 < len(symbols) < 7
        and (has_uniform_width or set(full_width_cells) & set(".·_-0□░"))
    ):
        return RowFormat(symbols, width)
    ink = Counter("".join(symbol_rows)).most_common(1)[0][0]
    shaded_rows = (
        cells for cells in mixed_rows if ink in cells and not any(map(str.isalnum, cells))
    )
    symbols = frozenset({" ", ink}.union(*shaded_rows))
    widths = {len(line) for line in lines if symbols.issuperset(line) and len(line) > 1}
    return (
        RowFormat(symbols, max(widths), len(widths) == 1) if widths and len(symbols) < 7 else None
    )


def _strip_separators(line: str) -> str:
    return "".join(line.translate(PUNCTUATION_TABLE).split())


def _is_symbol_row(cells: str) -> bool:
    """Return whether `cells` can be a bitmap row: any punctuation, but few letters and digits."""
    letters = set(filter(str.isalnum, cells))
    if letters & set("01"):
        return letters <= set("01xXoO") and len(set(cells)) <= 2
    is_one_letter = len(set(cells)) == 1 and cells.isalpha()
    return bool(cells) and (letters <= set("xXoO") or is_one_letter)
