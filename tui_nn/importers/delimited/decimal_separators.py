"""Inference of the decimal separator from the text of numbers."""

from collections import Counter
from collections.abc import Sequence

from tui_nn.formats.read_options import make_ambiguity_error
from tui_nn.importers.delimited import cell_types
from tui_nn.importers.delimited.dialect import sample_evenly
from tui_nn.text.numbers import format_round_trip


def infer_decimal_separator(columns: Sequence[Sequence[str]], separator: str) -> str | None:
    """Return the decimal separator that most `columns` require, or else the likelier one.

    `separator` is the cell separator. Raise AmbiguousFormatError if both are plausible.
    """
    columns = [[*dict.fromkeys(column)] for column in columns]
    separator_counts = Counter(
        filter(
            None,
            (cell_types.detect_decimal_separator(sample_evenly(column, 30)) for column in columns),
        )
    )
    if separator_counts:
        return max(sorted(separator_counts), key=separator_counts.__getitem__)
    for column in columns:
        ambiguous_numbers = list(
            filter(cell_types.AMBIGUOUS_NUMBER.fullmatch, map(cell_types.normalize_number, column))
        )
        if not ambiguous_numbers:
            continue
        text, is_european = (
            min(ambiguous_numbers, key=lambda number: number[::-1]),
            separator == ";",
        )
        if is_european and "," in text:
            return "comma"
        # No program writes both 1.200 and 3 as decimals.
        if "," in text or is_european or (text[-1] == "0" and any(map(str.isdigit, column))):
            choices = {
                decimal: format_round_trip(cell_types.parse_localized_number(text, decimal))
                for decimal in ("point", "comma")
            }
            raise make_ambiguity_error(
                f"The decimal separator of the number {text} is ambiguous.", "decimal", choices
            )
    return "point" if any("." in cell for column in columns for cell in column) else None
