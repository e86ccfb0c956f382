"""Detection of numeric codes for missing values, such as -999."""

import re
from collections.abc import Sequence

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.errors import AmbiguousFormatError
from tui_nn.formats.load_result import format_line_numbers
from tui_nn.formats.read_options import make_ambiguity_error
from tui_nn.importers.delimited import cell_types
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.text.numbers import format_round_trip
from tui_nn.text.strings import format_count

_NINES = re.compile(r"-9\.?9[9.]*|999[9.]*")
_ROUND_NEGATIVE = re.compile(r"-9|-[1-9]00+")


def parse_numeric_columns(
    table: ParsedTable, columns: Sequence[Column]
) -> tuple[Array, tuple[float, ...]]:
    """Return the values of `columns`, shaped (columns, rows), and the missing-value codes used.

    A cell that holds one of these codes becomes NaN.
    """
    values = np.array([column.values for column in columns]).reshape(len(columns), len(table))
    missing_option = table.options.missing
    candidate_codes = {
        column: code
        for column in columns
        if not missing_option and (code := _find_candidate_code(column)) is not None
    }
    model_codes = (
        table.options.expected_signature.missing_codes if table.options.expected_signature else ()
    )
    codes = {
        code
        for column, code in candidate_codes.items()
        if column.role or _is_unambiguous_code(column, code)
    }
    codes, applied_codes = codes | {*model_codes}, []
    if (
        candidate_codes and not codes
    ):  # If one code is certain, the uncertain ones are measurements.
        raise _make_code_ambiguity_error(table, *next(iter(candidate_codes.items())))
    if missing_option:
        codes = {
            cell_types.parse_localized_number(
                missing_option, cell_types.detect_decimal_separator([missing_option]) or "point"
            )
        }
    for code in sorted(codes):
        is_code, code_text = values == code, format_round_trip(code)
        for column, column_mask in zip(columns, is_code, strict=True):
            if (
                column_mask.any()
                and not missing_option
                and code not in (column.non_missing.min(), column.non_missing.max())
            ):
                column_mask[:] = False
        if (
            is_code.any()
            and any(column.role for column in columns)
            and not (missing_option or code in model_codes)
        ):
            table.warnings.append(f"If {code_text} is a missing value, give --missing={code_text}.")
            continue
        values[is_code] = np.nan
        applied_codes += [code] if is_code.any() else []
        if is_code.any() and not missing_option:
            cell_count = format_count(int(is_code.sum()), "cell")
            message = f"Took {code_text} for a missing value in {cell_count}."
            table.warnings.append(f"{message} If it is a measurement, give --missing none.")
    return values, tuple(applied_codes)


def find_invalid_rows(table: ParsedTable, column: Column) -> list[int]:
    """Return the indices of the rows with non-numeric text other than the `missing` option."""
    return [
        row for row in column.invalid_rows.tolist() if column.get_text(row) != table.options.missing
    ]


def _find_candidate_code(column: Column) -> float | None:
    """Return an outlier of `column` that resembles a missing-value code, such as -999, or None."""
    values = column.non_missing
    for code in (values.min(), values.max()) if len(values) else ():
        is_nines, is_round = (
            pattern.fullmatch(format_round_trip(code)) for pattern in (_NINES, _ROUND_NEGATIVE)
        )
        if not (is_nines or is_round) or len(measurements := np.unique(values[values != code])) < 3:
            continue
        distance, is_repeated = np.abs(measurements - code).min(), (values == code).sum() > 1
        is_outlier = distance > (1.5 if is_nines or is_repeated else 4) * np.ptp(measurements)
        if code > 0:
            is_code = is_outlier and (is_repeated or code > 9000)
        else:
            is_only_negative = measurements[0] >= 0 and distance > 3 * np.median(
                np.diff(measurements)
            )
            is_code = is_outlier or (is_only_negative and (is_nines or is_repeated))
        if is_code:
            return float(code)
    return None


def _is_unambiguous_code(column: Column, code: float) -> bool:
    """Return whether `code` in `column` can only be a missing-value code.

    A value that may be a measurement, such as -500 in a column of profits, is ambiguous.
    """
    digits = format_round_trip(code).replace(".", "")
    if digits.startswith(("-999", "9999")):
        return True
    measurements = column.non_missing[column.non_missing != code]
    is_repeated = len(column.non_missing) - len(measurements) > 1
    scale = 5 if _NINES.fullmatch(format_round_trip(code)) else 10 if is_repeated else np.inf
    return bool(abs(code) > scale * np.abs(measurements).max())


def _make_code_ambiguity_error(
    table: ParsedTable, column: Column, code: float
) -> AmbiguousFormatError:
    lines = format_line_numbers(np.asarray(table.line_numbers)[column.values == code].tolist())
    measurements = column.non_missing[column.non_missing != code]
    message = (
        f"The {format_round_trip(code)} on {lines} may be a code for a missing value: "
        f"the rest of {column} lies between {format_round_trip(measurements.min())} "
        f"and {format_round_trip(measurements.max())}."
    )
    choices = {
        "none": "it is a measurement",
        format_round_trip(code): "it stands for a missing value",
    }
    return make_ambiguity_error(message, "missing", choices)
