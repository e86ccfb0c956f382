"""Construction of a Table from parsed columns, with their types and the reasons for exclusions."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import compress

import numpy as np

from tui_nn import limits
from tui_nn.data import Table
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult, format_line_numbers, make_table_result
from tui_nn.formats.native_csv import decode_categories
from tui_nn.importers.delimited import missing_markers, missing_values
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.series import time_columns
from tui_nn.importers.tables import one_hot, targets
from tui_nn.text.strings import format_list


class ExclusionReason(StrEnum):
    """The reason why a column is neither an input nor a target, as the summary shows it."""

    DATES = "dates"
    DECLARED = "marked so in the file"
    EMPTY = "empty"
    ID = "an id"
    FREE_TEXT = "names or free text"
    CONSTANT = "the same in every row"
    IGNORE_OPTION = "as asked"
    NOT_SELECTED = "not among the inputs"


def get_exclusion_reason(table: ParsedTable, column: Column) -> ExclusionReason | None:
    """Return the reason to exclude `column` from the inputs by default, or None."""
    if column.role or not len(table):
        return ExclusionReason.DATES if column.role == "date" else None
    if column.declared_role:
        return ExclusionReason.DECLARED if column.declared_role == "ignored" else None
    if column.is_empty:
        return ExclusionReason.EMPTY
    is_counter = (
        column.index == 0
        and len(table) > 9
        and len(table.selected_columns) > 3
        and column.is_row_counter
    )
    if is_counter or column.is_id(table.has_header):
        return ExclusionReason.ID
    if column.is_numeric:
        return None
    if time_columns.has_dates(column):
        return ExclusionReason.DATES
    if column.is_free_text and not (
        column.is_nominal and column.distinct_count <= limits.MAX_CLASSES
    ):
        return ExclusionReason.FREE_TEXT
    is_constant = column.distinct_count == 1 and len(column.non_missing) == len(table) > 2
    return ExclusionReason.CONSTANT if is_constant else None


def _infer_categorical_inputs(table: ParsedTable, inputs: list[Column]) -> list[bool]:
    """Return whether each of `inputs` is categorical, by an option, the model or else its cells."""
    options = table.options
    categorical_columns, numeric_columns = table.categorical_columns, table.numeric_columns
    categorical_flags = [not column.is_numeric or bool(column.is_nominal) for column in inputs]
    if any(categorical_flags):  # If any input is categorical, boolean inputs are too.
        categorical_flags = [
            is_categorical or (column.is_boolean and not column.role)
            for column, is_categorical in zip(inputs, categorical_flags, strict=True)
        ]
    if options.expected_signature and len(options.expected_signature.categories) == len(inputs):
        categorical_flags = list(map(bool, options.expected_signature.categories))
    return [
        (is_categorical or column in categorical_columns) and column not in numeric_columns
        for column, is_categorical in zip(inputs, categorical_flags, strict=True)
    ]


def _is_classification(
    table: ParsedTable, inputs: list[Column], target_columns: list[Column]
) -> bool:
    """Return whether `target_columns` hold classes rather than numbers."""
    options = table.options
    target_type = options.target_type or (
        options.expected_signature and options.expected_signature.target_type
    )
    if len(target_columns) != 1:
        is_declared_numeric = any(column.role for column in target_columns) and not target_type
        if (
            target_type != "numbers"
            and not is_declared_numeric
            and one_hot.is_one_hot(target_columns)
        ):
            return True
        if options.target_type == "classes" and target_columns:
            raise UserError(
                f"--target-type classes needs one column or one-hot columns, "
                f"but the targets are {format_list(list(map(str, target_columns)), 4)}.",
                "Give one target with --column.",
            )
        return False
    column = target_columns[0]
    if column in table.categorical_columns + table.numeric_columns:
        return column in table.categorical_columns
    if target_type or not column.is_numeric or column.role == "target":
        return target_type == "classes" if target_type else not column.is_numeric
    if column.is_nominal and not column.is_integer:
        return True
    values = {*np.unique(column.non_missing)[:3].tolist()} if column.is_integer else {0.0}
    is_bipolar = values == {-1, 1} and all((np.abs(column.values) == 1).all() for column in inputs)
    if values <= {0, 1} or is_bipolar or column.is_nominal is False:  # One output suffices.
        return False
    has_class_heading = (
        targets.CLASS_HEADING.fullmatch(column.name) or column.name.lower() == "label"
    )
    has_repeated_values = (
        1 < column.distinct_count < min(len(column.non_missing), targets.MAX_INFERRED_CLASSES)
    )
    return bool(
        column.is_categorical or column.is_nominal or (has_class_heading and has_repeated_values)
    )


def build_table(
    table: ParsedTable,
    inputs: list[Column],
    target_columns: list[Column],
    classes: Collection[str] = (),
) -> LoadResult:
    """Build a Table from the columns `inputs` and `target_columns`.

    `classes` are class names to keep even if they resemble a missing value.
    """
    limits.check_count(len(table), limits.MAX_SAMPLES, "rows")
    if not inputs:
        exclusions = _format_exclusions(_collect_exclusion_reasons(table, target_columns))
        raise UserError(
            f"No column is left for the inputs{exclusions}.",
            "Specify at least one input column with --inputs.",
        )
    categorical_flags = _infer_categorical_inputs(table, inputs)
    categorical_flags += [_is_classification(table, inputs, target_columns)] * len(target_columns)
    used_columns = inputs + target_columns
    is_one_hot = len(target_columns) > 1 and categorical_flags[-1]
    table.restore_text(list(compress(inputs if is_one_hot else used_columns, categorical_flags)))
    if not table.options.missing:
        for column in compress(used_columns, categorical_flags):
            if column in target_columns and not classes:
                missing_markers.check_ambiguous_markers(column, is_target=True)
            elif not table.options.expected_signature:
                table.warnings += missing_markers.check_ambiguous_markers(column, is_target=False)
    numeric_columns = [
        column
        for column, is_categorical in zip(used_columns, categorical_flags, strict=True)
        if not is_categorical
    ]
    _check_numbers(table, numeric_columns)
    signature = table.options.expected_signature
    known_categories = {
        *classes,
        *(
            name
            for categories in (signature.categories if signature else ())
            for name in categories
        ),
    }
    numeric_values, missing_codes = missing_values.parse_numeric_columns(table, numeric_columns)
    values_by_column = dict(zip(numeric_columns, numeric_values, strict=True))
    encoded_columns = [
        ((), values_by_column[column])
        if column in values_by_column
        else _encode_categorical_column(table, column, known_categories)
        for column in used_columns
    ]
    column_categories, input_count = [categories for categories, _ in encoded_columns], len(inputs)
    values = np.array([column_values for _, column_values in encoded_columns]).T
    target_values = (
        decode_categories(values[:, -1], column_categories[-1])
        if target_columns and categorical_flags[-1]
        else values[:, input_count:]
    )
    names = list(map(table.get_heading, used_columns)) if table.has_header else []
    if is_one_hot:
        target_values, names = one_hot.decode_labels(target_columns), names[:input_count]
    data = Table.from_codes(
        values[:, :input_count],
        column_categories[:input_count],
        target_values,
        names[:input_count],
        names[input_count:],
    )
    data.missing_codes = missing_codes
    if lines := list(compress(table.line_numbers, np.isnan(values).any(axis=1).tolist())):
        table.warnings.append(f"A value is missing on {format_line_numbers(lines)}.")
    return replace(
        _make_load_result(table, data, used_columns),
        warnings=table.collect_warnings(numeric_columns),
    )


def _check_numbers(table: ParsedTable, columns: Sequence[Column]) -> None:
    """Warn about text cells in the numeric `columns`, which count as missing values.

    Raise UserError if a column has many, unless the `numbers` option names it.
    """
    for column in columns:
        if rows := missing_values.find_invalid_rows(table, column):
            message = table.format_invalid_number(column, rows[0])
            is_forced_numeric = (
                column in table.numeric_columns and not np.isnan(column.values).all()
            )
            if not is_forced_numeric and (not column.is_numeric or 3 * len(rows) >= len(table)):
                raise UserError(
                    message, "Enter a number, or leave the cell empty for a missing value."
                )
            table.warnings.append(f"{message} It counts as missing, as does any other text.")


def _encode_categorical_column(
    table: ParsedTable, column: Column, known_categories: Collection[str]
) -> tuple[tuple[str, ...], Array]:
    if (signature := table.options.expected_signature) and column.name in signature.input_names:
        column.missing_markers |= {
            *column.ambiguous_markers
        }  # Unless they are the model's categories
    categories, codes = column.encode_categories(
        known_categories if table.options.missing != "none" else column.factorized[0]
    )
    limits.check_count(
        len(categories), limits.MAX_CLASSES, f"distinct categories in {column}", "Leave it out."
    )
    if table.options.missing in categories:
        codes[codes == categories.index(table.options.missing)] = np.nan
    category_by_key = {
        _make_comparison_key(category): category for category in categories if len(category) > 2
    }
    for category in [
        category
        for category in categories
        if category_by_key.get(_make_comparison_key(category), category) != category
    ][:1]:
        similar_category = category_by_key[_make_comparison_key(category)]
        table.warnings.append(f"{category!r} and {similar_category!r} are read as two categories.")
    return categories, codes


def _make_comparison_key(category: str) -> str:
    return unicodedata.normalize("NFKC", category).casefold().rstrip(".")


def _make_load_result(table: ParsedTable, data: Table, used_columns: list[Column]) -> LoadResult:
    target_columns = used_columns[len(data.input_names) :]
    column_numbers = ", ".join(str(column.index + 1) for column in target_columns)
    notes = (
        [
            f"from {target_columns[0]}"
            if len(target_columns) == 1
            else f"from columns {column_numbers}"
        ]
        if target_columns
        else []
    )
    is_one_hot = len(target_columns) > len(data.target_names)
    if is_one_hot:
        notes[0] += ", which are one-hot"
    elif data.classes and target_columns[0].is_integer:
        notes[0] += ", whose whole numbers are taken as classes"
    load_result = make_table_result(data, *notes)
    reasons = _collect_exclusion_reasons(table, used_columns)
    roles = {column: column.describe_as_ignored(reason) for column, reason in reasons.items()}
    roles |= zip(used_columns, load_result.columns, strict=False)
    if is_one_hot:
        roles |= {
            column: load_result.columns[-1]._replace(name=column.title, description="one-hot")
            for column in target_columns
        }
    columns = tuple(roles[column] for column in table.columns)
    return replace(
        load_result, summary=load_result.summary + _format_exclusions(reasons), columns=columns
    )


def _collect_exclusion_reasons(
    table: ParsedTable, used_columns: list[Column]
) -> dict[Column, ExclusionReason]:
    excluded_columns = {*table.columns}.difference(used_columns)
    return {
        column: ExclusionReason.IGNORE_OPTION
        if column in table.ignored_columns
        else get_exclusion_reason(table, column) or ExclusionReason.NOT_SELECTED
        for column in table.columns
        if column in excluded_columns
    }


def _format_exclusions(reasons: dict[Column, ExclusionReason]) -> str:
    descriptions = [f"{column.title[:40]} ({reason})" for column, reason in reasons.items()]
    return f"; left out {format_list(descriptions, 12)}" if descriptions else ""
