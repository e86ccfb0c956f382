"""Ambiguity errors for plain CSV that release 0.1.0 and the current rules read differently."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tui_nn.data import Series, Table
from tui_nn.errors import AmbiguousFormatError, UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import ReadOptions, make_ambiguity_error
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.legacy_csv import LegacyLayout
from tui_nn.text.numbers import format_round_trip
from tui_nn.text.strings import format_list


def read_reconciled(
    table: ParsedTable, layout: LegacyLayout, read_parsed_table: Callable[[ParsedTable], LoadResult]
) -> LoadResult:
    """Return `read_parsed_table(table)`, checked against the legacy `layout`.

    Raise AmbiguousFormatError if they differ and no option resolves the difference.
    """
    options = table.options
    if (
        options.expected_signature
        and not options.values
        and options.expected_signature.kind != layout.kind
    ):
        table.options = replace(options, kind=layout.kind)  # A model does not overrule the file.
    try:
        load_result = read_parsed_table(table)
    except AmbiguousFormatError:
        raise
    except UserError:
        if options.values or options.expected_signature:
            raise
        table.options = _get_legacy_options(layout)  # Only 0.1.0 can read this file.
        load_result = read_parsed_table(table)
    if load_result.data.kind == layout.kind:
        _check_columns(table, layout, load_result)
        _reject_missing_codes(table, load_result)
    elif not options.likely_kind:
        choices = {
            load_result.data.kind: load_result.summary[:50],
            layout.kind: "as 0.1.0 saved it",
        }
        raise make_ambiguity_error(
            f"This file can be {load_result.data.kind} or {layout.kind} data.", "kind", choices
        )
    return replace(load_result, is_legacy_csv=True)


def _get_legacy_options(layout: LegacyLayout) -> ReadOptions:
    if layout.kind == "series":
        return ReadOptions(kind="series")
    inputs = tuple(_format_column_numbers(layout.inputs).split(","))
    return ReadOptions(kind="table", inputs=inputs, targets=len(layout.targets))


def _check_columns(table: ParsedTable, layout: LegacyLayout, load_result: LoadResult) -> None:
    options = table.options
    if layout.kind != "table" or options.expected_signature or options.inputs or options.ignore:
        return
    roles = list(zip(table.columns, load_result.columns, strict=False))
    inputs = [column for column, column_role in roles if column_role.role == "input"]
    targets = [column for column, column_role in roles if column_role.role == "target"]
    if targets != layout.targets:
        has_explicit_target = options.column or options.label or options.targets is not None
        if targets and layout.targets and not has_explicit_target:
            choices = {
                _format_column_numbers(columns): _format_column_names(columns)
                for columns in (targets, layout.targets)
            }
            message = "The target may be in the last columns, where release 0.1.0 saved it."
            raise make_ambiguity_error(message, "column", choices)
    elif excluded_inputs := [column for column in layout.inputs if column not in inputs]:
        names = _format_column_names(excluded_inputs)
        choices = {
            _format_column_numbers(inputs): f"without {names}",
            _format_column_numbers(layout.inputs): f"with {names}",
        }
        raise make_ambiguity_error(
            f"{names} may be a row identifier or an input.", "inputs", choices
        )


def _reject_missing_codes(table: ParsedTable, load_result: LoadResult) -> None:
    """Raise AmbiguousFormatError if a value was interpreted as a missing-value code.

    Release 0.1.0 never saved missing values, so the value may be data.
    """
    data, options = load_result.data, table.options
    if options.missing or options.where:
        return
    dropped_values: list[str] = []
    if isinstance(data, Series):
        dropped_values = list(
            map(format_round_trip, np.setdiff1d(table.columns[0].values, data.values)[:1])
        )
    elif isinstance(data, Table):
        model_codes = options.expected_signature.missing_codes if options.expected_signature else ()
        dropped_values = [
            format_round_trip(code) for code in data.missing_codes if code not in model_codes
        ]
        if data.classes and not data.has_target.all() and not options.expected_signature:
            dropped_values.append(table.columns[-1].get_text(int(data.has_target.argmin())))
    if dropped_values:
        choices = {dropped_values[0]: "it is missing", "none": "it is a value"}
        raise make_ambiguity_error(
            f"{dropped_values[0]} may be a value, or a code for a missing one.", "missing", choices
        )


def _format_column_numbers(columns: list[Column]) -> str:
    return ",".join(str(column.index + 1) for column in columns)


def _format_column_names(columns: list[Column]) -> str:
    return format_list([column.title[:30] for column in columns], 3)
