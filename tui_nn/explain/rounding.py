"""A student's decimal answer, and the interval of values that round to it."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self

from tui_nn.errors import UserError

Interval = tuple[float, float]

_NUMBER_PATTERN = re.compile(r"[+-]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})(e[+-]?\d{1,2})?", re.ASCII)
_NORMALIZED_CHARACTERS = str.maketrans("−–,E", "--.e")
_RELATIVE_FLOAT_ERROR = 1e-12


@dataclass(frozen=True)
class DecimalAnswer:
    text: str
    value: float
    decimal_places: int
    significant_digits: int
    min_decimal_places: int = 1  # Assumed for an integer with fewer than 3 digits

    @classmethod
    def parse(cls, text: str) -> Self:
        normalized = text.strip().translate(_NORMALIZED_CHARACTERS)
        if not _NUMBER_PATTERN.fullmatch(normalized):
            raise UserError(
                f"{text[:40]!r} is not a number.", "Write a decimal such as 0.550 or −1.2e-3."
            )
        _, digits, exponent = Decimal(normalized).as_tuple()
        return cls(normalized, float(normalized), -int(exponent), len(digits))

    @classmethod
    def from_value(cls, value: float, max_digits: int) -> Self:
        """Return the finite `value` to at most `max_digits` significant digits."""
        text = f"{value:.{max_digits}g}"
        _, digits, exponent = Decimal(text).as_tuple()
        return cls(text, float(text), -int(exponent), len(digits))

    def strip_zeros(self) -> Self:
        """Return the same value without trailing zeros after the decimal point."""
        _, digits, exponent = Decimal(self.text).normalize().as_tuple()
        return replace(self, decimal_places=-int(exponent), significant_digits=len(digits))

    def __str__(self) -> str:
        return self.text.replace("-", "−")

    @property
    def resolution(self) -> float:
        """The value of the last digit.

        A short integer is read with one decimal place, as in 1.0; otherwise 0 would match most
        lines.
        """
        return 10.0 ** -(
            self.decimal_places
            if self.significant_digits >= 3
            else max(self.min_decimal_places, self.decimal_places)
        )

    @property
    def interval(self) -> Interval:
        """The values that round to this answer or, unless it is as short as 0.2, truncate to it."""
        can_be_truncated = self.decimal_places >= 2 or self.significant_digits >= 3
        rounding_error, truncation_error = (
            self.resolution * 0.500001,
            self.resolution * (0.999999 if can_be_truncated else 0.500001),
        )
        lower_margin = rounding_error if self.value > 0 else truncation_error
        upper_margin = rounding_error if self.value < 0 else truncation_error
        float_error = abs(self.value) * _RELATIVE_FLOAT_ERROR
        return self.value - lower_margin - float_error, self.value + upper_margin + float_error


@dataclass(frozen=True)
class Precision:
    """The assumed rounding of unanswered lines, to decimal places or to significant digits."""

    decimal_places: int
    significant_digits: int

    @classmethod
    def from_answers(
        cls, answers: Collection[DecimalAnswer], required_decimals: int | None = None
    ) -> Self:
        """Infer the rounding of `answers`; if it is inconsistent, assume the coarsest.

        At least 2 decimal places are assumed, unless `required_decimals` is lower.
        """
        min_decimal_places = 2 if required_decimals is None else min(2, required_decimals)
        decimal_counts = {answer.decimal_places for answer in answers} or {3}
        digit_counts = {answer.significant_digits for answer in answers} or {3}
        digit_count = max(digit_counts) if len(decimal_counts) == 1 else min(digit_counts)
        return cls(max(min_decimal_places, *decimal_counts), max(3, digit_count))

    def get_resolutions(self, value: float) -> tuple[float, float]:
        """Return the value of the last digit of `value` at `decimal_places` and at
        `significant_digits`.
        """
        exponent = math.floor(math.log10(max(abs(value), 1e-200)))
        return 10.0**-self.decimal_places, 10.0 ** (exponent + 1 - self.significant_digits)

    def widen_interval(self, interval: Interval) -> Interval:
        """Extend `interval` to include its values after rounding or truncation."""
        if not all(abs(bound) < 1e200 for bound in interval):
            return interval
        rounded_bounds = [
            math.trunc(bound / resolution + math.copysign(offset, bound)) * resolution
            for bound in interval
            for resolution in self.get_resolutions(bound)
            for offset in (1e-6, 0.500001)
        ]
        return min(*interval, *rounded_bounds), max(*interval, *rounded_bounds)


UNROUNDED = Precision(15, 15)
