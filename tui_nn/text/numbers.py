"""Number formatting."""

import math
import re
from collections.abc import Sequence

from tui_nn.text.strings import escape_control_characters


def format_number(value: float, digits: int = 4) -> str:
    """Format `value` to `digits` significant digits, with no positive exponent below 1e9."""
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"


def format_to_width(value: float, width: int) -> str:
    """Format `value` with as many significant digits, up to three, as fit `width`.

    If none fit, return "≈0" or an ellipsis.
    """
    candidates = [
        candidate
        for digits in (3, 2, 1)
        for candidate in (
            format_number(value, digits),
            re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", f"{value:.{digits - 1}e}"),
        )
    ]
    return next(
        (text for text in candidates if len(text) <= width), "≈0" if abs(value) < 0.5 else "…"
    )


def count_shared_digits(low: float, high: float) -> int:
    """Return the number of leading digits that all values from `low` to `high` have in common."""
    magnitude = max(abs(low), abs(high))
    return (
        int(math.log10(magnitude / (high - low)))
        if 1e-9 * magnitude < high - low <= magnitude
        else 0
    )


def format_round_trip(value: float) -> str:
    """Return the shortest string that parses back to `value`."""
    return repr(float(value)).removesuffix(".0")


def format_signed(value: float) -> str:
    """Format the weight `value` with an explicit sign, in about five characters."""
    sign = "−" if value < 0 else "+" if value else ""
    magnitude = abs(value)
    if 0.0005 < magnitude <= 0.095:
        return sign + f"{magnitude:.3f}".removeprefix("0")
    if 0.095 < magnitude < 9.995 or not magnitude:
        return f"{sign}{magnitude:.2f}"
    return sign + format_to_width(magnitude, 5)


def format_decimal(value: float) -> str:
    """Format `value` to six significant digits with a Unicode minus sign, for use in formulas."""
    return f"{float(value) + 0.0:.6g}".replace("e-0", "e-").replace("-", "−")


class Percentage(float):
    """A fraction that is formatted as a percentage."""


class RawOutput(float):
    """A network output that is formatted to three decimal places, so that a column aligns."""


class PreciseNumber(float):
    """A number that is formatted to six significant digits, independently of its column."""


Cell = str | int | float | None


def format_cell(cell: Cell, digits: int = 6, missing: str = "") -> str:
    """Format `cell` according to its type. None and NaN give the `missing` string."""
    if cell is None or cell != cell:
        return missing
    if isinstance(cell, Percentage):
        return f"{cell:.1%}"
    if isinstance(cell, RawOutput):
        return f"{cell:z.3f}"
    return (
        format_number(cell, digits) if isinstance(cell, float) else escape_control_characters(cell)
    )


def format_column(cells: Sequence[Cell]) -> list[str]:
    """Format `cells` with equal decimal places, if the largest magnitude is from 0.01 to 1e9."""
    values = [cell for cell in cells if type(cell) is float and cell == cell]
    max_magnitude = max(map(abs, values), default=0)
    if not 0.01 <= max_magnitude < 1e9:
        return [format_cell(cell) for cell in cells]
    digits = max(5, 3 + count_shared_digits(min(values), max(values)))
    max_decimal_places = max(0, digits - len(str(int(max_magnitude))))
    decimal_places = next(
        (
            n
            for n in range(max_decimal_places)
            if all(round(value, n) == round(value, 9) for value in values)
        ),
        max_decimal_places,
    )
    return [
        f"{entry:z.{decimal_places}f}"
        if type(entry) is float and entry == entry
        else format_cell(entry)
        for entry in cells
    ]
