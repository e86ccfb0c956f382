"""Scoring of a table's columns as candidates for the targets."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.importers.candidates import score_rules
from tui_nn.importers.delimited.column import Column
from tui_nn.importers.delimited.dialect import sample_evenly
from tui_nn.importers.delimited.parser import ParsedTable

CLASS_HEADING = re.compile(
    r"(.*[ _.])?(class(es)?|species|digit|letter|char(acter)?|diagnosis)", re.I
)
_TARGET_HEADING = re.compile(
    r"(.*[ _.])?(target|label|output)s?( \[.*|[ _.(]\D*)?|class[ _]?name", re.I
)
_NUMBERED_HEADING = re.compile(r"(y|out(put)?|target)[ _]?\d+", re.I)
_OUTCOME_HEADING = re.compile(
    r"outcome|response|result|answer|survived|churn|exited|attrition", re.I
)
_POSSIBLE_TARGET_HEADING = re.compile(
    r"kind|type|category|variety|quality|status|price|sales|mpg|medv", re.I
)
# A higher limit detects targets with more classes, and mistakes more counts or names for classes.
MAX_INFERRED_CLASSES = 64


class TargetCandidate(NamedTuple):
    columns: list[Column]
    rule_scores: dict[str, float]


def sample_rows(columns: Sequence[Column], count: int = 400) -> Array:
    """Sample `count` rows, and return those without missing values, shaped (rows, columns)."""
    indices = np.array(sample_evenly(range(len(columns[0])), count), dtype=int)
    sample = np.array([column.values[indices] for column in columns], dtype=float).T
    complete_rows: Array = sample[~np.isnan(sample).any(axis=1)]
    return complete_rows


def count_truth_table_inputs(rows: Array) -> int:
    """Return how many leading columns of `rows` take every binary combination once, or 0."""
    input_count = len(rows).bit_length() - 1
    inputs = rows[:, :input_count]
    if not len(rows) == 2**input_count > 2 or len(np.unique(inputs)) != 2:
        return 0
    return input_count if len(np.unique(inputs, axis=0)) == len(rows) else 0


def find_one_hot_widths(rows: Array) -> list[int]:
    """Return each number of trailing columns in which every one of `rows` has exactly one 1."""
    reversed_columns = rows[:, :0:-1][:, : limits.MAX_CLASSES]
    is_binary = np.logical_and.accumulate(np.isin(reversed_columns, (-1, 0, 1)).all(axis=0))
    has_single_one = (np.cumsum(reversed_columns == 1, axis=1) == 1).all(axis=0)
    return [int(index) + 1 for index in np.flatnonzero(is_binary & has_single_one) if index]


def has_target_name(column: Column) -> bool:
    patterns = (_TARGET_HEADING, CLASS_HEADING, _OUTCOME_HEADING, _NUMBERED_HEADING)
    return any(pattern.fullmatch(column.name) for pattern in patterns)


def find_target_candidates(
    table: ParsedTable, columns: list[Column], last_column: Column
) -> list[TargetCandidate]:
    """Return each column or group of `columns` that could be the targets, with its scores.

    `last_column` is the table's last informative column. It is not in `columns` if it is free text.
    """
    candidates = [
        TargetCandidate([column], _score_column(table, columns, index, last_column))
        for index, column in enumerate(columns)
    ]
    if last_column not in columns and last_column.distinct_count <= MAX_INFERRED_CLASSES:
        score = 3 if len(table) < 10 else 0
        candidates.append(TargetCandidate([last_column], {"last, and few rows": score}))
    numbered_columns = [column for column in columns if _NUMBERED_HEADING.fullmatch(column.name)]
    if (
        0 < len(numbered_columns) < len(columns)
        and columns[-len(numbered_columns) :] == numbered_columns
    ):
        candidates.append(TargetCandidate(numbered_columns, {"numbered as targets": 10}))
    if binary_candidate := _find_binary_targets(table, columns):
        candidates.append(binary_candidate)
    return candidates


def _find_binary_targets(table: ParsedTable, columns: list[Column]) -> TargetCandidate | None:
    """Return the outputs of a truth table or the trailing one-hot `columns`, if there are any."""
    if not all(column.is_numeric for column in columns) or not len(sample := sample_rows(columns)):
        return None
    input_count = count_truth_table_inputs(sample)
    if 0 < input_count < len(columns) - 1:
        return TargetCandidate(columns[input_count:], {"after the inputs of a truth table": 6})
    widths = find_one_hot_widths(sample)
    if input_count or not widths or not (len(sample) > 5 or table.options.label):
        return None
    one_hot_columns = columns[-min(widths) :]
    has_target_names = all(_TARGET_HEADING.fullmatch(column.name) for column in one_hot_columns)
    rules = {"one-hot": (6, True), "named as targets": (10, has_target_names)}
    return TargetCandidate(one_hot_columns, score_rules(rules))


def _score_column(
    table: ParsedTable, columns: list[Column], index: int, last_column: Column
) -> dict[str, float]:
    """Return the rule scores of `columns[index]` as the only target."""
    column, name = columns[index], columns[index].name
    is_first = index == 0
    is_last = column is last_column and name.lower() not in ("year", "month")
    is_coordinate = index > 0 and columns[index - 1].name.lower() == "x" and not is_last
    is_y_target = name.lower() == "y" and not is_coordinate
    has_typical_name = (
        is_y_target or CLASS_HEADING.fullmatch(name) or _OUTCOME_HEADING.fullmatch(name)
    )
    rules = {
        "named as the target": (10, _TARGET_HEADING.fullmatch(name)),
        "a typical name for a target": (6 if is_first or is_last else 5, has_typical_name),
        "a possible name for a target": (3, _POSSIBLE_TARGET_HEADING.fullmatch(name)),
        "last": (3, is_last),
        "last, and categorical": (1, is_last and column.is_categorical),
    }
    scores = score_rules(rules)
    if is_first and len(columns) > 2 and not is_last and column.is_categorical:
        scores |= _score_leading_class_column(table, columns, last_column)
    signature = table.options.expected_signature
    target_type = signature.target_type if signature else None
    if target_type and (is_first or is_last) and not _matches_target_type(column, target_type):
        scores["not of the model's type"] = -6
    return scores


def _score_leading_class_column(
    table: ParsedTable, columns: list[Column], last_column: Column
) -> dict[str, float]:
    """Score `columns[0]` as the class. UCI data sets often put the class first, and sort by it."""
    first_column, second_column = columns[:2]
    is_sorted = np.count_nonzero(np.diff(first_column.non_missing)) < first_column.distinct_count
    is_only_categorical = len(columns) > 3 and not (
        last_column.is_categorical or second_column.is_categorical
    )
    other_category_sets = {_get_category_set(column) for column in columns[1:]}
    has_unique_type = (
        not first_column.is_numeric
        and len(other_category_sets) == 1
        and _get_category_set(first_column) not in other_category_sets
    )
    is_binary = first_column.distinct_count == 2 < last_column.distinct_count and (
        not first_column.is_numeric or second_column.distinct_count > 2
    )
    is_likely_class = is_only_categorical and (is_sorted or is_binary or not table.has_header)
    ends_in_count = last_column.is_integer and last_column.distinct_count < MAX_INFERRED_CLASSES
    rules = {
        "first, and binary": (3, is_binary and not (has_unique_type or is_only_categorical)),
        "first, and the only categorical column": (2, is_likely_class),
        "first, and the only column of its type": (2 if table.has_header else 3, has_unique_type),
        "the last column has counts": (-1, has_unique_type and ends_in_count),
    }
    return score_rules(rules)


def _matches_target_type(column: Column, target_type: str) -> bool:
    if target_type == "numbers":
        return column.is_numeric
    is_class_code = column.is_integer and np.abs(column.non_missing).max(initial=0) < 100
    return bool(is_class_code) or not column.is_numeric


def _get_category_set(column: Column) -> frozenset[str]:
    return frozenset(() if column.is_numeric else column.encode_categories()[0])
