"""Classification and parsing of single cells, including numbers in local formats."""

import math
import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache


class CellType(StrEnum):
    NUMBER = "number"
    DATE = "date"
    BITMAP = "bitmap"
    MISSING = "missing"
    TEXT = "text"


NUMBER, DATE, MISSING, TEXT = CellType.NUMBER, CellType.DATE, CellType.MISSING, CellType.TEXT
BOOLEAN_VALUES = {"true": 1.0, "false": 0.0}
# For text columns. "none" and "-" are valid categories, so only `_MISSING_VALUE` matches them.
MISSING_MARKERS: tuple[str, ...] = (
    "",
    "?",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "NULL",
    "null",
    "<NA>",
)
MISSING_MARKERS += ("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # The separator may group thousands.
TIME_PATTERN = re.compile(
    r"(\d\d?)[:.](\d\d)(?:[:.](\d\d))?[.\d]* ?([ap]m)?[-+:\d a-z]{0,10}", re.I
)
MONTH_NAME_PATTERN = r"[^\W\d][^\s\d.,/'-]{2,11}"  # Matches any script.

_MISSING_VALUE = re.compile(
    r"|[-–—?.*:…]{1,4}|#.*[!?A]|<NA>|[-+]?(n[/.]?[ad]\.?|nan|null|none|missing|inf(inity)?)", re.I
)
_DATE = re.compile(
    r"\d{8}T\d{6}Z?|"
    r"(\d{1,4}([-/.]) ?\d\d?\2 ?\d{1,4}\.?|\d{1,4}[-/]\d\d?|\d\d?[-/]\d{4}"
    r"|\d{4}[ -]?[qmw]\d\d?|q\d[ -/]+\d+|\d{4}[年년] ?\d\d?[月월]( ?\d\d?[日일])?"
    rf"|({MONTH_NAME_PATTERN},? )?(\d{{1,4}}([-/. ]*| de ))?"
    rf"{MONTH_NAME_PATTERN}([-/.,' ]+| de )(\d\d?\w*[-/, ]+)?\d\d(\d\d)?"
    rf"|\d{{1,4}}[-/. ]+{MONTH_NAME_PATTERN}\.?)( ?\w\.)?"
    r"(,?[ T]\d\d?[:.]\d.*)?|\d\d?:\d\d[\d:. apm]*",
    re.I,
)
_BITMAP = re.compile(r"[01]{9,}|[#*.@Xx_-]{9,}")
_NUMBER_PATTERNS = {
    name: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)"
        rf"([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?",
        re.I,
    )
    for name, decimal, group in (("point", ".", ","), ("comma", ",", "."))
}
_FLOAT_TRANSLATIONS = {
    "point": str.maketrans("", "", ", '"),
    "comma": str.maketrans(",", ".", ". '"),
}
_ACCOUNTING_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_YEAR_AND_MONTH = re.compile(r"(1[5-9]|20)\d\d\.[01]\d|[01]\d\.(19|20)\d\d")
_NUMBER_AFFIXES = "?*#~'`$€£¥₹₽%†° "
_MAX_VALUE_LENGTH = 60  # Longer cells skip the slow number and date patterns.


@lru_cache(maxsize=4096)
def infer_cell_type(cell: str) -> CellType:
    if len(cell) > _MAX_VALUE_LENGTH:
        return CellType.BITMAP if _BITMAP.fullmatch(cell) else CellType.TEXT
    text = normalize_number(cell)
    numbers = (parse_localized_number(text, separator) for separator in _NUMBER_PATTERNS)
    if cell.lower() in BOOLEAN_VALUES or any(map(math.isfinite, numbers)):
        return CellType.NUMBER
    if _MISSING_VALUE.fullmatch(cell):
        return CellType.MISSING
    if _DATE.fullmatch(cell):
        return CellType.DATE
    return CellType.BITMAP if _BITMAP.fullmatch(cell) else CellType.TEXT


def is_number(cell: str) -> bool:
    return infer_cell_type(cell) == CellType.NUMBER


def parse_float(cell: str) -> float:
    """Parse `cell` as a float literal, or return NaN."""
    try:
        return math.nan if "_" in cell else float(cell)
    except ValueError:
        return math.nan


def parse_localized_number(cell: str, decimal: str) -> float:
    """Parse `cell` with the decimal separator `decimal` ("point" or "comma"), or return NaN."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    if _NUMBER_PATTERNS[decimal].fullmatch(cell):
        return float(cell.translate(_FLOAT_TRANSLATIONS[decimal]))
    return BOOLEAN_VALUES.get(cell.lower(), math.nan)


def normalize_number(cell: str) -> str:
    """Strip currency and footnote symbols from `cell`, and rewrite (5) and 5- as -5."""
    cell = cell.strip(_NUMBER_AFFIXES)
    if cell[-1:] in ")-" and (negative := _ACCOUNTING_NEGATIVE.fullmatch(cell)):
        return "-" + (negative[1] or negative[2])
    return "-" + cell[1:].lstrip(_NUMBER_AFFIXES) if cell.startswith("-") else cell


def detect_decimal_separator(cells: Iterable[str]) -> str | None:
    """Return the decimal separator that most of `cells` require, or None if there is a tie."""
    numbers = (
        normalize_number(cell)
        for cell in cells
        if ("," in cell or "." in cell) and not _YEAR_AND_MONTH.fullmatch(cell)
    )
    point_margin = sum(
        math.isnan(parse_localized_number(cell, "comma"))
        - math.isnan(parse_localized_number(cell, "point"))
        for cell in numbers
    )
    return None if not point_margin else "point" if point_margin > 0 else "comma"
