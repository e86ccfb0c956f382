"""The precision that an answer needs to show that its line was calculated.

An answer can agree with the exact value, within its own rounding, without any calculation: it has
a single digit, or it is the line's baseline: the start weight, 0, or the sigmoid of 0.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from tui_nn.explain.equations import Equation
from tui_nn.explain.rounding import DecimalAnswer, Interval

_TYPICAL_DECIMALS = 3
_MAX_DIGITS = 6  # `explain` prints this many, so the default never requires more.


@dataclass(frozen=True)
class RequiredPrecision:
    decimals: int | None  # None requires enough to distinguish each answer from its baseline.
    # Whether other answers have 3 decimals, so that 0.004 is a rounded result and not one digit
    has_typical_decimals: bool

    @classmethod
    def from_answers(cls, answers: Collection[DecimalAnswer], decimals: int | None) -> Self:
        return cls(
            decimals,
            any(
                answer.significant_digits > 1 and answer.decimal_places >= _TYPICAL_DECIMALS
                for answer in answers
            ),
        )

    def is_sufficient(self, equation: Equation, answer: DecimalAnswer) -> bool:
        """Return whether `answer` has the required digits, or is exact without them."""
        if self.decimals is not None and answer.decimal_places >= self.decimals:
            return True
        is_short = self.decimals is not None or self._is_short(answer)
        return not self._is_trivial(equation, answer, is_short)

    def is_placeholder(self, equation: Equation, answer: DecimalAnswer) -> bool:
        """Return whether `answer` could be written without calculating, as 0.6000 could."""
        stripped = answer.strip_zeros()
        is_short = self._is_short(stripped) and (
            self.decimals is None or stripped.decimal_places < self.decimals
        )
        return self._is_trivial(equation, answer, is_short)

    def matches_padded(self, equation: Equation, answer: DecimalAnswer, expected: Interval) -> bool:
        """Return whether a value in `expected` rounds to `answer` with trailing zeros added."""
        if self.decimals is not None:
            decimals = self.decimals
        elif is_baseline(equation, answer):
            decimals = _get_max_decimals(answer.value)
        else:
            decimals = self._get_padded_decimals(answer.value)
        tolerance = 0.500001 * 10.0 ** -max(decimals, answer.decimal_places)
        return expected[0] - tolerance <= answer.value <= expected[1] + tolerance

    def get_required_decimals(self, equation: Equation, value: float) -> int:
        """Return the fewest decimals at which `value` is a sufficient answer to `equation`."""
        if self.decimals is not None:
            return self.decimals
        max_decimals = max(0, _get_max_decimals(value)) if math.isfinite(value) else 0
        for decimals in range(max_decimals):
            answer = DecimalAnswer.parse(f"{value:.{decimals}f}")
            if not (self._is_short(answer) or is_baseline(equation, answer)):
                return decimals
        return max_decimals

    def _is_trivial(self, equation: Equation, answer: DecimalAnswer, is_short: bool) -> bool:
        """Return whether `answer` is inexact, and a baseline or shorter than the exact value."""
        if self.matches_padded(equation, answer, (equation.value, equation.value)):
            return False
        if is_baseline(equation, answer):
            return True
        # Where the exact value has one digit, as in a perceptron, so has a calculated wrong answer.
        return is_short and not self._is_short(
            DecimalAnswer.from_value(equation.value, _MAX_DIGITS)
        )

    def _is_short(self, answer: DecimalAnswer) -> bool:
        """Return whether `answer` has one significant digit, or two and at most one decimal."""
        has_digits = answer.significant_digits >= 3 or (
            answer.significant_digits == 2 and answer.decimal_places >= 2
        )
        return not has_digits and answer.decimal_places < self._get_padded_decimals(answer.value)

    def _get_padded_decimals(self, value: float) -> int:
        """Return the decimals to which a short answer must be exact, which few are by chance."""
        decimals = _TYPICAL_DECIMALS
        if not self.has_typical_decimals:
            decimals = max(decimals, 2 - Decimal(repr(value)).adjusted())
        return min(decimals, _get_max_decimals(value))


def is_weight_unchanged(equation: Equation, answer: DecimalAnswer) -> bool:
    """Return whether `answer` is the start weight of an update, to at least 3 decimals."""
    if equation.kind != "update":
        return False
    difference = abs(answer.value - equation.expression.operands["w"].value)
    return is_baseline(equation, answer) and difference < 10.0**-_TYPICAL_DECIMALS


def is_baseline(equation: Equation, answer: DecimalAnswer) -> bool:
    """Return whether `answer` rounds the start weight of an update, or else 0 or 0.5."""
    low, high = answer.interval
    return any(low <= baseline <= high for baseline in list_baselines(equation))


def list_baselines(equation: Equation) -> list[float]:
    """Return the values that could be written for `equation` without calculating it."""
    return [equation.expression.operands["w"].value] if equation.kind == "update" else [0, 0.5]


def _get_max_decimals(value: float) -> int:
    integer_digit_count = len(str(int(abs(value)))) if abs(value) >= 1 else 0
    return _MAX_DIGITS - integer_digit_count
