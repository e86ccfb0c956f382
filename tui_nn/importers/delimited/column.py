"""A parsed column, and the properties that are inferred from its cells."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.formats import header_syntax
from tui_nn.formats.load_result import ColumnRole
from tui_nn.importers.delimited import cell_types
from tui_nn.importers.delimited.cell_types import CellType, infer_cell_type
from tui_nn.importers.delimited.dialect import sample_evenly
from tui_nn.text.numbers import format_round_trip

# A higher limit detects more numeric class codes, and mistakes more counts for categories.
_MAX_CATEGORY_COUNT = 10
_MIN_ID_DISTINCT_FRACTION = 0.85  # Below 1, because real id columns have some duplicates
_ID_HEADING = re.compile(
    r"(?i:(.*[ _.-])?(id|idx|serial|code number)|id[ _.].*|identifier|index|row.?names?"
    r"|(serial|sr|sl|s|roll|ref|row)[ _.]*(no|nr|number)\.?|unnamed: 0.*)|.*[a-z]I[dD]"
)
# These headings indicate an id only if the column counts the rows.
_COUNTER_HEADING = re.compile(
    r"|no\.?|nr\.?|n|#|№|row|obs|\.\.\.1|sample|pattern|observation|case", re.I
)
_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,14})(\.0*)?")


class Column:
    """One column of a file.

    `parsed` holds numbers before the row `start`, and indices into `texts` from there on.
    `choose_decimal` returns the decimal separator to use for `texts`.
    """

    role = ""  # Set by a native role heading, which disables inference.
    is_nominal: bool | None = None  # These three are set where the file declares them.
    declared_role = ""
    is_literal = False
    missing_markers = frozenset(cell_types.MISSING_MARKERS)
    ambiguous_markers: tuple[str, ...] = ()  # Categories that may be missing values

    def __init__(
        self,
        index: int,
        name: str,
        parsed_values: Array,
        start: int,
        texts: list[str],
        choose_decimal: Callable[[Sequence[str]], str],
    ) -> None:
        self.index, self.name, self.is_parsed_as_numbers = index, name, start == len(parsed_values)
        self._leading_numbers, self._codes = (
            parsed_values[:start],
            parsed_values[start:].astype(np.intp),
        )
        self._texts, self._choose_decimal = list(map(str.strip, texts)), choose_decimal

    def __str__(self) -> str:
        return f"column {self.index + 1}" + (f" ({self.name[:40]})" if self.name else "")

    def __len__(self) -> int:
        return len(self._leading_numbers) + len(self._codes)

    @property
    def title(self) -> str:
        return self.name or str(self)

    def has_text(self, text: str) -> bool:
        return text in self._texts

    def get_text(self, row: int) -> str:
        if row < len(self._leading_numbers):
            return format_round_trip(self._leading_numbers[row])
        return str(self._texts[self._codes[row - len(self._leading_numbers)]])

    @cached_property
    def sample_values(self) -> list[str]:
        """A sample of the distinct cells, excluding missing values."""
        sample = sample_evenly(self._texts, 40) or map(
            self.get_text, sample_evenly(range(len(self)), 40)
        )
        return [text for text in dict.fromkeys(sample) if infer_cell_type(text) != CellType.MISSING]

    @cached_property
    def factorized(self) -> tuple[list[str], Array]:
        """The distinct cell texts, and each row's index into them."""
        numbers, codes = np.unique(self._leading_numbers, return_inverse=True)
        texts = [*map(format_round_trip, numbers.tolist()), *self._texts]
        return texts, np.concatenate([codes, self._codes + len(numbers)])

    def restore_text(self, cells: Sequence[str]) -> None:
        """Make `factorized` distinguish equal numbers that are written differently.

        `cells` has the source text of each row. Integers keep one form, so 7.0 and +7 remain 7.
        """
        numeric_count = len(self._leading_numbers)
        texts, codes = self.factorized
        pairs = list(zip(codes[:numeric_count].tolist(), cells, strict=False))
        text_by_pair = {
            (code, cell): cell
            if math.isfinite(cell_types.parse_float(cell)) and not _INTEGER.fullmatch(cell)
            else texts[code]
            for code, cell in sorted(set(pairs))
        }
        code_by_text = {
            text: code for code, text in enumerate(dict.fromkeys(text_by_pair.values()))
        }
        numeric_codes = np.array([code_by_text[text_by_pair[pair]] for pair in pairs], np.intp)
        self.factorized = (
            [*code_by_text, *self._texts],
            np.concatenate([numeric_codes, self._codes + len(code_by_text)]),
        )

    @property
    def has_unretained_text(self) -> bool:
        """Whether any cell was parsed as a number without storing its text."""
        return len(self._leading_numbers) > 0

    def encode_categories(
        self, known_categories: Collection[str] = ()
    ) -> tuple[tuple[str, ...], Array]:
        """Return the categories, and each row's index into them, or NaN for a missing value.

        `known_categories` are kept unchanged, even if they resemble a missing value.
        """
        texts, codes = self.factorized
        markers = (
            {""}
            if self.role or self.is_literal
            else self.missing_markers.difference(known_categories)
        )
        code_by_name: dict[str, int] = {}
        names = (
            None
            if text in markers
            else text
            if text in known_categories
            else self._normalize_category(text)
            for text in texts
        )
        category_codes = [
            code_by_name.setdefault(name, len(code_by_name)) if name else math.nan for name in names
        ]
        return tuple(code_by_name), np.array(category_codes, dtype=float)[codes]

    def _normalize_category(self, text: str) -> str:
        """Unescape `text`, and rewrite an integral float such as 7.0 as 7.

        pandas writes integers as floats in a column that has missing values.
        """
        is_decimal = not (self.role or self.is_literal) and re.fullmatch(
            r"-?\d+\.\d+(e\+0\d)?", text
        )
        return (
            format_round_trip(float(text))
            if is_decimal and float(text).is_integer()
            else header_syntax.unescape_cell(text)
        )

    @cached_property
    def _parsed_texts(self) -> tuple[Array, Array]:
        """The number for each of `_texts`, and a mask of those that needed normalization."""
        decimal = self._choose_decimal(self._texts) if self._texts else "point"
        converted_texts = (text.replace(".", "_").replace(",", ".") for text in self._texts)
        numbers = np.array(
            [*map(cell_types.parse_float, converted_texts if decimal == "comma" else self._texts)],
            float,
        )
        is_normalized = np.zeros(len(numbers), dtype=bool)
        for index in np.flatnonzero(np.isnan(numbers)).tolist():
            text = self._texts[index]
            numbers[index] = cell_types.parse_localized_number(text, decimal)
            for fallback_decimal in (decimal, "point", "comma"):
                if math.isnan(numbers[index]):
                    numbers[index] = cell_types.parse_localized_number(
                        cell_types.normalize_number(text), fallback_decimal
                    )
                    is_normalized[index] = not math.isnan(numbers[index])
        is_percentage = is_normalized & np.array(["%" in text for text in self._texts], dtype=bool)
        # If other numbers exceed 1, the column is already in percent, so nothing is rescaled.
        if not (np.abs(np.concatenate([self._leading_numbers, numbers[~is_percentage]])) > 1).any():
            numbers[is_percentage] = [
                float(f"{value / 100:.15g}") for value in numbers[is_percentage]
            ]
        return numbers, is_normalized

    @cached_property
    def values(self) -> Array:
        """The number in each row, or NaN if it has no finite number."""
        values = self._leading_numbers
        if not self.is_parsed_as_numbers:
            values = np.concatenate([values, self._parsed_texts[0][self._codes]])
        return values if np.isfinite(values).all() else np.where(np.isinf(values), np.nan, values)

    @cached_property
    def normalized_rows(self) -> Array:
        """The indices of the rows whose number needed `normalize_number`."""
        return np.flatnonzero(self._parsed_texts[1][self._codes]) + len(self._leading_numbers)

    @cached_property
    def invalid_rows(self) -> Array:
        """The indices of the rows that hold neither a number nor a missing value."""
        is_invalid = np.isnan(self._parsed_texts[0])
        is_invalid[is_invalid] = [
            infer_cell_type(self._texts[index]) != CellType.MISSING
            for index in np.flatnonzero(is_invalid)
        ]
        return np.flatnonzero(is_invalid[self._codes]) + len(self._leading_numbers)

    @property
    def has_only_plain_numbers(self) -> bool:
        return all(math.isfinite(cell_types.parse_float(text)) for text in self._texts)

    @cached_property
    def is_empty(self) -> bool:
        missing_markers = {""} if self.is_literal else self.missing_markers
        return not len(self._leading_numbers) and all(
            text in missing_markers for text in self._texts
        )

    @cached_property
    def is_numeric(self) -> bool:
        """Whether nearly all cells are numbers, as opposed to categories that include numbers."""
        if self.role or self.is_parsed_as_numbers:
            return self.role not in ("date", "category", "class")
        if self.is_literal and not all(cell_types.is_number(text) for text in self._texts if text):
            return False
        if (
            len(self.sample_values) > _MAX_CATEGORY_COUNT
            and not len(self._leading_numbers)
            and not self._is_mostly_type(CellType.NUMBER, 0.3)
        ):
            return False
        invalid_rows, number_count = self.invalid_rows, np.isfinite(self.values).sum()
        if len(invalid_rows) < 2:
            return bool(
                number_count > len(invalid_rows)
                or (number_count and not len(invalid_rows))
                or not self.sample_values
            )
        distinct_invalid_count = len(
            set(self._codes[invalid_rows - len(self._leading_numbers)].tolist())
        )
        is_enumeration = len(self.factorized[0]) <= _MAX_CATEGORY_COUNT or (
            distinct_invalid_count > 1 and 10 * len(invalid_rows) > number_count
        )
        return bool(number_count > len(invalid_rows)) and not is_enumeration

    def _is_mostly_type(self, cell_type: CellType, min_fraction: float = 0.8) -> bool:
        return sum(
            infer_cell_type(text) == cell_type for text in self.sample_values
        ) > min_fraction * len(self.sample_values)

    @cached_property
    def is_date_shaped(self) -> bool:
        return (
            not self.is_parsed_as_numbers
            and self.role in ("", "date")
            and self._is_mostly_type(CellType.DATE)
        )

    @cached_property
    def is_boolean(self) -> bool:
        return bool(self.sample_values) and all(
            text.lower() in cell_types.BOOLEAN_VALUES for text in self.sample_values
        )

    @cached_property
    def non_missing(self) -> Array:
        """The numbers, or the category indices of a text column, excluding missing values."""
        values = self.values if self.is_numeric else self.encode_categories()[1]
        return values[~is_missing] if (is_missing := np.isnan(values)).any() else values

    @cached_property
    def distinct_count(self) -> int:
        return len(np.unique(self.non_missing))

    @cached_property
    def is_integer(self) -> bool:
        return (
            self.is_numeric
            and not (self.non_missing[:99] % 1).any()
            and not (self.non_missing % 1).any()
        )

    @cached_property
    def is_row_counter(self) -> bool:
        values = self.values if self.is_numeric else np.zeros(0)
        return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())

    @cached_property
    def is_free_text(self) -> bool:
        """Whether the cells are names or free text, with few duplicates."""
        if self.is_numeric or self.role:
            return False
        if len(self._texts) > 2 * limits.MAX_CLASSES:
            return True
        count, distinct = len(self.non_missing), self.distinct_count
        return distinct > limits.MAX_CLASSES or distinct == count > 3 or 12 <= count <= 2 * distinct

    @cached_property
    def is_categorical(self) -> bool:
        """Whether the cells are repeated strings, or a few repeated integers."""
        if not self.is_numeric:
            return not self.is_free_text and self.distinct_count > 1
        return self.is_integer and 1 < self.distinct_count <= min(
            _MAX_CATEGORY_COUNT, len(self.non_missing) / 3
        )

    @cached_property
    def is_serial(self) -> bool:
        """Whether this is the first column and holds integers of 6 or more digits."""
        return (
            self.index == 0
            and 2 * int((self.values[:99] >= 1e5).sum()) > min(len(self), 99)
            and self.is_integer
        )

    def is_id(self, has_header: bool) -> bool:
        """Return whether the column only identifies the rows."""
        if self.role or self.declared_role or not len(self):
            return False
        if not has_header:  # A serial number may be duplicated.
            return self.is_serial and self.distinct_count > max(
                _MIN_ID_DISTINCT_FRACTION * len(self), 5
            )
        if _ID_HEADING.fullmatch(self.name) or (not self.name and self.index == 0):
            is_code = self.is_integer or not self.is_numeric
            return is_code and (
                self.distinct_count > _MIN_ID_DISTINCT_FRACTION * len(self)
                or self.name.lower() == "id"
            )
        return bool(_COUNTER_HEADING.fullmatch(self.name)) and self.is_row_counter

    def describe_as_ignored(self, reason: str) -> ColumnRole:
        column_type: Literal["number", "category", "text"] = (
            "number" if self.is_numeric else "category"
        )
        if self.is_free_text or self.is_date_shaped:
            column_type = "text"
        examples = dict.fromkeys(filter(None, map(self.get_text, range(min(len(self), 30)))))
        return ColumnRole(self.title, "ignored", column_type, reason, tuple(examples)[:4])
