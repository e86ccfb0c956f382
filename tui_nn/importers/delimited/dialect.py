"""Detection of the separator and quoting style of delimited text."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import pairwise
from typing import Any

from tui_nn import limits
from tui_nn.errors import UserError
from tui_nn.formats import header_syntax
from tui_nn.formats.read_options import ReadOptions, make_ambiguity_error
from tui_nn.importers.delimited.cell_types import CellType, infer_cell_type, is_number

SPACES, ONE_COLUMN = " ", "\x1f"
# Detection reads only a prefix of each row, for speed: a row may hold a million values.
MAX_INSPECTED_CHARACTERS = 30_000
COMMENT = re.compile(
    r"\s*(#(?![A-Z/0]+[!?])[ a-zA-Z]{2}|# |#$|//|%|```|sep=.$|\|[^|]*$|[-=|:+ ]{5,}$)"
)
SEPARATOR_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*', re.I)  # Excel's optional first line
_ANY_SEPARATOR = re.compile(r'[,;|\[\](){}"]|-+>|=>|→|\s(?:=|#|//)\s|(?<=\D):')
_SINGLE_QUOTED = re.compile(r"""(?<![^,;\s])'((?:[^'\\]|\\.)*)'(?![^,;\s])|"[^"]*\"""")
_QUOTED_LINE = re.compile(r'"(?=.*[,;\t])([^"]|"")*"')
_BIT_STRING_PAIR = re.compile(r"([01]{2,8})[\s,;|]+([01]{1,8})\s*")
_SEPARATED_PIXELS = re.compile(r"(?:[#*.@-][,; \t] ?){8,}[#*.@-]")
_UNSPLIT_CELL = re.compile(r"[01](,[01])+|-+>|=>|[→=#|]|.+:")
_GOLDEN_RATIO_FRACTION = 0.618034
# Score factors. A lower value rejects a wrong separator more often, and also the true one.
_DECIMAL_COMMA_FACTOR = 0.8  # For the comma, when it is also the decimal separator
_MIXED_SEPARATORS_FACTOR = 0.9  # For splitting at every kind of separator at once
_UNSPLIT_CELLS_FACTOR = 0.5  # For a separator that leaves several values in one cell


def _load_private_csv() -> Any:
    """Return a new instance of the `_csv` module, with an independent field size limit."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.MAX_FILE_BYTES)
    return module


_csv = _load_private_csv()


def sample_evenly[Item](items: Sequence[Item], count: int) -> Sequence[Item]:
    """Return up to `count` of `items`, one from each of `count` equal intervals.

    The offset within the interval varies, because a fixed stride can alias with cyclic labels.
    """
    if len(items) <= count:
        return items
    boundaries = [index * len(items) // count for index in range(count + 1)]
    return [
        items[start + int(index * _GOLDEN_RATIO_FRACTION % 1 * (end - start))]
        for index, (start, end) in enumerate(pairwise(boundaries))
    ]


def split_row(row: str, separator: str) -> list[str]:
    """Split `row` at `separator` into stripped cells, respecting double quotes."""
    if '"' in row:
        row = row.strip().replace("\t", " ") if separator == SPACES else row
        with suppress(_csv.Error):  # A line break outside quotes, under the wrong separator
            cells = next(_csv.reader([row], delimiter=separator, skipinitialspace=True))
            return [cell.strip() for cell in cells]
    return [cell.strip() for cell in row.split(None if separator == SPACES else separator)]


def normalize_separators(row: str) -> str:
    """Replace every separator, bracket and arrow in `row` with a space, unless it is a comment."""
    return row if COMMENT.match(row) else _ANY_SEPARATOR.sub(" ", row)


def detect_separator(rows: list[str], options: ReadOptions) -> tuple[list[str], str]:
    """Return `rows` and their separator. The rows are rewritten if no single separator fits."""
    declaration = SEPARATOR_DECLARATION.fullmatch(rows[0])
    if declaration and declaration[1] != '"':
        return ["", *rows[1:]], declaration[1]
    rows = _normalize_rows(rows)
    sample = _sample_data_rows(rows)
    if _is_one_column(sample, rows[0], options):
        return rows, ONE_COLUMN
    if all(map(_QUOTED_LINE.fullmatch, sample + rows[:1])) and not is_number(rows[0][1:-1]):
        return _unquote_lines(rows, options)
    leading_rows = [row[:MAX_INSPECTED_CHARACTERS] for row in rows[:30]]
    scores = {
        separator: _score_separator(sample, separator, leading_rows) for separator in "\t;|, "
    }
    if options.decimal == "comma" and '"' not in sample[-1]:
        scores[","] *= _DECIMAL_COMMA_FACTOR
    best_separator = max(scores, key=scores.__getitem__)
    mixed_score = _score_separator(list(map(normalize_separators, sample)), SPACES, [])
    if scores[best_separator] < _MIXED_SEPARATORS_FACTOR * mixed_score:
        return list(map(normalize_separators, rows)), SPACES
    return rows, best_separator if scores[best_separator] else ONE_COLUMN


def _unquote_lines(rows: list[str], options: ReadOptions) -> tuple[list[str], str]:
    """Return the unquoted `rows` and the separator inside them.

    A spreadsheet quotes whole lines when it has imported a CSV file as a single column.
    """
    rows, separator = detect_separator([split_row(row, ONE_COLUMN)[0] for row in rows], options)
    cell_counts = {len(split_row(row, separator)) for row in _sample_data_rows(rows) + rows[:1]}
    if len(cell_counts) > 1:
        raise UserError(
            "Each whole line is in quotes, and the column count at the separator "
            f"{separator!r} varies from {min(cell_counts)} to {max(cell_counts)}.",
            "Provide CSV with the same column count on each line, and quotes around "
            "individual cells only.",
        )
    return rows, separator


def _sample_data_rows(rows: list[str]) -> list[str]:
    """Return a sample of `rows`, omitting those without digits if a third or more have digits."""
    sample = [
        row[:MAX_INSPECTED_CHARACTERS]
        for row in sample_evenly(rows, 40)
        if row.strip() and not COMMENT.match(row)
    ]
    if not sample:
        return rows[:1]
    numeric_rows = [row for row in sample if re.search(r"\d", row)]
    return numeric_rows if len(sample) <= 3 * len(numeric_rows) else sample


def _normalize_rows(rows: list[str]) -> list[str]:
    """Convert single quotes, join separated pixel symbols, or split bit strings like `011 1`."""
    sample = _sample_data_rows(rows)
    if any(map(_has_single_quotes, rows[:1] + sample[-9:])):
        return list(map(_convert_single_quotes, rows))
    pixel_runs = _SEPARATED_PIXELS.findall(sample[-1][:3000])
    if any("#" in run or "@" in run for run in pixel_runs):
        return list(map(_join_pixel_symbols, rows))
    if _is_bit_string_table(sample):
        return list(map(_split_bit_strings, rows))
    return rows


def _has_single_quotes(row: str) -> bool:
    return any(match[1] for match in _SINGLE_QUOTED.finditer(row[:2000]))


def _convert_single_quotes(row: str) -> str:
    """Convert single-quoted cells, such as Weka writes, to double-quoted cells."""

    def convert_cell(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        return '"' + match[1].replace("\\'", "'").replace('"', '""') + '"'

    return _SINGLE_QUOTED.sub(convert_cell, row) if "'" in row else row


def _join_pixel_symbols(row: str) -> str:
    return _SEPARATED_PIXELS.sub(lambda match: re.sub(r"[,;\s]", "", match[0]), row)


def _is_bit_string_table(sample: list[str]) -> bool:
    """Return whether `sample` has two bit strings per row, of constant lengths."""
    matches = [match for row in sample if (match := _BIT_STRING_PAIR.fullmatch(row))]
    has_constant_lengths = len({(len(match[1]), len(match[2])) for match in matches}) == 1
    has_leading_zero = any(match[1].startswith("0") for match in matches)
    return has_constant_lengths and has_leading_zero and len(matches) >= max(len(sample) - 1, 3)


def _split_bit_strings(row: str) -> str:
    match = _BIT_STRING_PAIR.fullmatch(row)
    return " ".join(match[1] + match[2]) if match else row


def _score_separator(sample: list[str], separator: str, leading_rows: list[str]) -> float:
    """Score from 0 to 1 how consistently `separator` splits `sample` into single values.

    `leading_rows` are the first rows of the file, which may include a header.
    """
    rows = [split_row(row, separator) for row in sample]
    width_counts = Counter(len(cells) for cells in rows if len(cells) > 1)
    split_count = width_counts.total()
    if 2 * split_count <= len(rows) - (len(rows) == 2):
        return 0
    modal_width, modal_count = width_counts.most_common(1)[0]
    has_header = separator != SPACES and any(
        _is_header_of_width(split_row(row, separator), modal_width) for row in leading_rows[:-1]
    )
    score = (modal_count + split_count) / (2 * len(rows))
    last_rows = rows[-12:]
    unsplit_count = sum(_has_unsplit_cell(cells, has_header) for cells in last_rows)
    return score * _UNSPLIT_CELLS_FACTOR if 4 * unsplit_count > 3 * len(last_rows) else score


def _is_header_of_width(cells: list[str], width: int) -> bool:
    return (
        len(cells) == width
        and not re.search(r"\d\W", "".join(cells))
        and not any(map(is_number, cells))
    )


def _has_unsplit_cell(cells: list[str], has_header: bool) -> bool:
    """Return whether one of `cells` holds several values, which indicates a wrong separator.

    With `has_header`, only trailing commas or more than 8 numbers in a cell count.
    """
    if 2 * sum(cell.endswith(",") for cell in cells) >= len(cells):
        return True
    is_wide = len(cells) > 8
    comma_indices = [index for index, cell in enumerate(cells) if "," in cell]
    if is_wide and comma_indices in ([0], [len(cells) - 1]):
        return not has_header  # 7,0 0 255 … is a label followed by its pixels.
    for cell in cells[:3] + cells[-3:]:
        tokens = normalize_separators(cell[:200]).split()
        number_count = sum(map(is_number, tokens))
        if number_count > 8:
            return True
        if has_header:
            continue
        if _UNSPLIT_CELL.fullmatch(cell):
            return True
        is_at_edge = cell is cells[-1] or (is_wide and cell is cells[0])
        is_all_numbers = number_count == len(tokens) > 0
        is_numbers_and_label = number_count == len(tokens) - 1 >= (1 if is_at_edge else 2)
        if (is_all_numbers or is_numbers_and_label) and infer_cell_type(cell) == CellType.TEXT:
            return True
    return False


def _is_one_column(sample: list[str], first_row: str, options: ReadOptions) -> bool:
    """Return whether each row of `sample` is a single value."""
    number_rows = [row for row in map(str.strip, sample) if is_number(row)]
    if all(" " in row or "," not in row for row in number_rows):  # 1 200,50 may be two numbers.
        number_rows = [row for row in number_rows if " " not in row]
    heading = first_row.lstrip('"')
    if header_syntax.ROLE_HEADING.match(heading) or len(number_rows) < max(len(sample) - 1, 1):
        return len(split_row(first_row, ",")) == 1 and heading.startswith("series:")
    if options.decimal == "comma" or not any("," in row for row in number_rows):
        return True
    has_header = infer_cell_type(first_row.strip()) in (CellType.TEXT, CellType.MISSING)
    if options.likely_kind == "table" or (has_header and "," in first_row):
        return False
    return _is_comma_inside_number(number_rows, options)


def _is_comma_inside_number(rows: list[str], options: ReadOptions) -> bool:
    """Return whether the comma in `rows` such as `2,56` is part of a number.

    Raises AmbiguousFormatError if it may equally be a column separator.
    """
    split_rows = [row.split(",") for row in rows]
    if any(len(cells) == 1 or re.match(r"0\d", cells[1]) for cells in split_rows):
        return True
    leading_numbers = [float(re.sub(r"\D", "", cells[0]) or 0) for cells in split_rows]
    if any("." in row for row in rows):  # 1,200.50 is one number, but 7,200.50 8,201.25 are not.
        is_consecutive = all(second - first == 1 for first, second in pairwise(leading_numbers))
        return not (len(rows) > 2 and is_consecutive)
    is_increasing = len(rows) > 1 and leading_numbers == sorted(set(leading_numbers))
    is_binary = {cell for cells in split_rows for cell in cells} <= {"0", "1"}
    if options.decimal or is_increasing or is_binary:
        return False
    choices = {"comma": "one number a line", "point": "two columns"}
    raise make_ambiguity_error(
        f"The line {rows[0]} may be one number or two: the comma is ambiguous.", "decimal", choices
    )
