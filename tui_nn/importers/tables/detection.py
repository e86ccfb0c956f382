"""Selection of the input and target columns of a table."""

import csv
import re
from contextlib import suppress
from functools import partial

import numpy as np

from tui_nn.data.categories import match_columns
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import make_ambiguity_error
from tui_nn.importers.candidates import Candidate, score_rules, select_candidate
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.series.time_columns import TimeColumns
from tui_nn.importers.tables import one_hot, targets
from tui_nn.importers.tables.schema import ExclusionReason, build_table, get_exclusion_reason


def propose_candidate(
    table: ParsedTable, time_columns: TimeColumns | None, may_be_patterns: bool
) -> Candidate:
    """Score the interpretation of `table` as inputs and targets.

    If `may_be_patterns`, a nominal last column is no evidence, since it may be their label.
    """
    columns = [
        column for column in table.selected_columns if not get_exclusion_reason(table, column)
    ]
    value_columns = [
        column for column in columns if time_columns and column not in time_columns.columns
    ]
    model_inputs = (
        {*table.options.expected_signature.input_names}
        if table.options.expected_signature
        else set()
    )
    is_narrow_and_headerless = not table.has_header and 2 < len(columns) < 9
    sample = targets.sample_rows(columns) if is_narrow_and_headerless else np.zeros((0, 0))
    is_binary = (
        sample.size
        and np.isin(sample, (-1, 0, 1)).all()
        and not targets.count_truth_table_inputs(sample)
    )
    ends_in_class = (
        sum(column.is_numeric for column in value_columns[:-1]) > 1
        and value_columns[-1].is_categorical
    )
    rules = {
        "role headings": (
            30,
            any(column.role in ("input", "category") for column in table.columns),
        ),
        "the model's inputs": (
            10,
            model_inputs and model_inputs <= {column.name for column in table.columns},
        ),
        "as many columns as the model has": (
            3,
            len(table.columns) in _get_model_column_counts(table),
        ),
        "declared classes": (
            10,
            not (time_columns or may_be_patterns) and table.columns[-1].is_nominal,
        ),
        "several columns": (3, len(table.selected_columns) > 1),
        "a few columns of 0 and 1, with no header": (-2, is_binary),
        "fewer than two usable columns": (
            -12,
            len(columns) < 2 and not _get_model_column_counts(table),
        ),
        "dates, but a named target": (
            4,
            len(value_columns) > 1 and any(map(targets.has_target_name, value_columns)),
        ),
        "dates, but classes last": (1, ends_in_class and value_columns[-1].distinct_count < 6),
    }
    return Candidate(partial(read_table, table), score_rules(rules), {"kind": "table"}, "a table")


def read_table(table: ParsedTable) -> LoadResult:
    """Select the input and target columns of `table`, and build the Table."""
    if model_inputs := _match_model_inputs(table):
        return _build_table_for_model(table, model_inputs)
    inputs, typed_columns = (
        table.find_columns(table.options.inputs),
        table.categorical_columns + table.numeric_columns,
    )
    remaining_columns = [
        column
        for column in table.selected_columns
        if column not in inputs
        and (column in typed_columns or not get_exclusion_reason(table, column))
    ]
    remaining_columns = (
        remaining_columns if inputs else _select_columns_for_model(table, remaining_columns)
    )
    if inputs and table.options.expected_signature:
        # A file for a model may have an id and no target.
        remaining_columns = [column for column in remaining_columns if not column.is_serial]

    def build_with_targets(target_columns: list[Column]) -> LoadResult:
        if conflicts := [column for column in target_columns if column in inputs]:
            raise UserError(
                f"{conflicts[0].title} is both an input and a target.",
                "Remove it from --inputs or from --column.",
            )
        input_columns = {*(inputs or remaining_columns)} - {*target_columns}
        return build_table(
            table, [column for column in table.columns if column in input_columns], target_columns
        )

    if (explicit_targets := _find_explicit_targets(table, remaining_columns)) is not None:
        return build_with_targets(explicit_targets)
    informative_columns = [
        column
        for column in table.selected_columns
        if column not in inputs and _is_informative(table, column, remaining_columns)
    ]
    has_only_input_names = all(re.fullmatch(r"x\d+", column.name) for column in informative_columns)
    if not remaining_columns or has_only_input_names or len(informative_columns) + len(inputs) < 2:
        return build_with_targets([])
    candidates = [
        Candidate(
            partial(build_with_targets, target_columns),
            rule_scores,
            {"column": _format_column_numbers(target_columns)},
            _describe_columns(target_columns),
        )
        for target_columns, rule_scores in targets.find_target_candidates(
            table, remaining_columns, informative_columns[-1]
        )
    ]
    return select_candidate(
        candidates,
        UserError(
            "No column remains for the target; at least one is required.",
            "Remove a column from --ignore or --inputs, or set --column.",
        ),
    )


def _format_column_numbers(columns: list[Column]) -> str:
    return ",".join(str(column.index + 1) for column in columns)


def _describe_columns(columns: list[Column]) -> str:
    return ", ".join(
        (column.name or " ".join(column.sample_values[:3]))[:30] for column in columns[:3]
    )


def _is_informative(table: ParsedTable, column: Column, remaining_columns: list[Column]) -> bool:
    """Return whether `column` is eligible as the last data column. Sparse text columns are not."""
    if not column.is_numeric and 2 * len(column.non_missing) < len(table):
        return False
    return (
        column in remaining_columns
        or get_exclusion_reason(table, column) is ExclusionReason.FREE_TEXT
    )


def _find_explicit_targets(table: ParsedTable, columns: list[Column]) -> list[Column] | None:
    """Return the targets that an option, the header or the model's input count sets, or None."""
    options = table.options
    if options.column:
        with suppress(UserError):
            return table.find_columns([options.column])
        return table.find_columns([name.strip() for name in next(csv.reader([options.column]))])
    if options.targets is not None:
        return columns[max(len(columns) - options.targets, 0) :]
    if options.label in ("first", "last", "none"):
        return {"first": columns[:1], "last": columns[-1:], "none": []}[options.label]
    if any(column.role for column in table.columns):
        return [column for column in columns if column.role in ("target", "class")]
    if declared_targets := [column for column in columns if column.declared_role == "target"]:
        return declared_targets
    if (column_counts := _get_model_column_counts(table)) and one_hot.is_one_hot(
        columns[column_counts[0] :]
    ):
        return columns[column_counts[0] :]
    if (
        (column_counts := _get_model_column_counts(table))
        and not options.inputs
        and len(columns) != column_counts[0] + 1
    ):
        if len(columns) > column_counts[1] > column_counts[0]:
            message = (
                f"There are {len(columns)} columns, and {column_counts[0]} inputs in the model."
            )
            raise UserError(message, "Add a header with the model's input names, or give --ignore.")
        return columns[column_counts[0] :]
    return None


def _match_model_inputs(table: ParsedTable) -> list[Column]:
    """Return the columns named as the expected signature's inputs, or [] to match by position."""
    signature, names = table.options.expected_signature, list(map(table.get_heading, table.columns))
    if not (signature and signature.input_names and table.has_header):
        return []
    if tuple(names[: len(signature.input_names)]) == signature.input_names:
        return table.columns[: len(signature.input_names)]
    return [table.columns[index] for index in match_columns(signature.input_names, names) or ()]


def _build_table_for_model(table: ParsedTable, inputs: list[Column]) -> LoadResult:
    remaining_columns = [column for column in table.columns if column not in inputs]
    options, target_names = (
        table.options,
        table.options.expected_signature and table.options.expected_signature.target_names,
    )
    if options.column or options.targets is not None:
        return build_table(table, inputs, _find_explicit_targets(table, remaining_columns) or [])
    binary_columns = [
        column for column in remaining_columns if column.is_numeric and column.distinct_count <= 2
    ]
    expects_classes = (
        options.expected_signature and options.expected_signature.target_type == "classes"
    )
    if expects_classes and target_names == ("y",) and one_hot.is_one_hot(binary_columns):
        return build_table(table, inputs, binary_columns)
    try:
        target_indices = match_columns(
            target_names or (), [column.name for column in remaining_columns]
        )
    except UserError:  # A file without targets is still valid for prediction.
        target_indices = []
    if target_indices is None:
        trailing_columns = [
            column
            for column in remaining_columns
            if column.index > max(column.index for column in inputs)
        ]
        return build_table(table, inputs, trailing_columns[-len(target_names or ()) :])
    return build_table(table, inputs, [remaining_columns[index] for index in target_indices])


def _get_model_column_counts(table: ParsedTable) -> tuple[int, ...]:
    """Return the model's column counts without and with targets, or () if there is no model."""
    signature = table.options.expected_signature
    if not (signature and signature.kind == "table" and signature.input_count):
        return ()
    return signature.input_count, signature.input_count + len(signature.target_names)


def _select_columns_for_model(table: ParsedTable, columns: list[Column]) -> list[Column]:
    """Return a selection of columns whose count fits the model, or else `columns`.

    A few rows are too little evidence to identify names and constants, but the count is known.
    """
    all_columns = [column for column in table.columns if column not in table.ignored_columns]
    non_id_columns = [
        column
        for column in all_columns
        if get_exclusion_reason(table, column) is not ExclusionReason.ID
    ]
    column_counts = _get_model_column_counts(table)
    may_be_id = len(table) < 7 and table.columns[0] in non_id_columns and table.columns[0].is_serial
    if may_be_id and len(non_id_columns) - 1 in column_counts:
        if len(non_id_columns) in column_counts:
            choices = {
                _format_column_numbers(non_id_columns[1:][: column_counts[0]]): "it is an id",
                _format_column_numbers(non_id_columns[: column_counts[0]]): "it is an input",
            }
            raise make_ambiguity_error("The first column may be an id.", "inputs", choices)
        return non_id_columns[1:]
    return next(
        (
            selection
            for selection in (non_id_columns, all_columns)
            if len(selection) in column_counts
        ),
        columns,
    )
