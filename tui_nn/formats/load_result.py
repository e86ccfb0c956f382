"""The result of loading a file: its data, a summary and warnings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from tui_nn import limits
from tui_nn.data import NO_LABEL, Data, Patterns, Series, Table
from tui_nn.data.arrays import Array, order_classes
from tui_nn.errors import UserError
from tui_nn.formats.read_options import READ_OPTIONS
from tui_nn.text.numbers import format_round_trip
from tui_nn.text.strings import format_count


class ColumnRole(NamedTuple):
    """The role and type of one column of a file. A series' value column is its target."""

    name: str  # The heading, or a generated name such as "x1", "y" or "column 3"
    role: Literal["input", "target", "ignored"]
    type: Literal["number", "category", "text"]
    description: str = ""  # "an id", "3 missing", "4 categories"
    examples: tuple[str, ...] = ()  # The first few distinct cells


@dataclass(frozen=True)
class LoadResult:
    """A loaded data set, with a description of how the file was parsed."""

    data: Data
    summary: str  # "21 samples, 7×9, 7 classes from the last 7 columns"
    warnings: tuple[str, ...] = ()  # About skipped or corrected lines
    is_saved_in_place: bool = False  # A native format, so edits overwrite the file
    is_damaged: bool = False  # Has unparsed bytes, so it needs a backup before it is overwritten
    unused_options: dict[str, str] = field(default_factory=dict)  # A message by option name
    columns: tuple[ColumnRole, ...] = ()  # Tables and series: every column of the file, in order
    is_legacy_csv: bool = False  # CSV with plain headings, in the form that 0.1.0 wrote


def reject_unused_options(*load_results: LoadResult) -> None:
    """Raise UserError for an option that applies to none of `load_results`."""
    for name, reason in load_results[0].unused_options.items():
        if all(name in load_result.unused_options for load_result in load_results):
            raise UserError(reason, f"Remove {READ_OPTIONS[name].flag}.")


def format_line_numbers(line_numbers: Sequence[int]) -> str:
    """Format `line_numbers` as ranges, such as "lines 1–3, 7"."""
    ranges: list[list[int]] = []
    for number in sorted(line_numbers):
        if ranges and number <= ranges[-1][1] + 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    formatted_ranges = ", ".join(
        f"{first}" if first == last else f"{first}–{last}" for first, last in ranges[:8]
    )
    suffix = f", … ({len(line_numbers):,} in all)" if len(ranges) > 8 else ""
    return f"{'lines' if len(line_numbers) > 1 else 'line'} {formatted_ranges}{suffix}"


def format_skipped_lines(line_numbers: Sequence[int], reason: str) -> list[str]:
    """Return a list with one warning about `line_numbers`, or [] if there are none."""
    return [f"Skipped {format_line_numbers(line_numbers)}: {reason}."] if line_numbers else []


def make_patterns_result(
    cells: Array,
    labels: Sequence[str | None],
    source: str,
    notes: Sequence[str] = (),
    warnings: Sequence[str] = (),
    classes: Sequence[str] = (),
) -> LoadResult:
    """Build a LoadResult from `cells` (sample_count, height, width) and their `labels`.

    `source` describes the labels' location in the file. `classes` come first in the class order,
    even if they have no samples.
    """
    inferred_classes = order_classes(label for label in dict.fromkeys(labels) if label)
    classes = list(dict.fromkeys([*classes, *inferred_classes]))
    limits.check_count(len(classes), limits.MAX_CLASSES, f"classes {source}", "Check --label.")
    index_by_name = {None: NO_LABEL, "": NO_LABEL} | {
        name: index for index, name in enumerate(classes)
    }
    data = Patterns.from_indices(cells, list(map(index_by_name.__getitem__, labels)), classes)
    unlabelled_count = len(data) - int(data.class_counts.sum())
    parts = [
        format_count(len(data), "sample"),
        f"{data.width}×{data.height}",
        f"{format_count(len(classes), 'class')} {source}".strip() if classes else "no labels",
        f"{unlabelled_count:,} with no label" if unlabelled_count and classes else "",
    ]
    return LoadResult(data, ", ".join(filter(None, [*parts, *notes])), tuple(warnings))


def make_series_result(data: Series, *notes: str) -> LoadResult:
    """Build a LoadResult for the series `data`, with `notes` added to its summary."""
    missing_count = len(data) - int(data.has_target.sum())
    parts = [f"a series of {format_count(len(data), 'value')} {' '.join(notes)}".strip()]
    parts += [format_count(missing_count, "missing value")] if missing_count else []
    columns = [_describe_column(data.name, "target", data.values)]
    if data.dates is not None:
        date_range = np.datetime_as_string(
            data.dates[[0, -1]] if len(data) else data.dates
        ).tolist()
        parts += [" to ".join(date_range)] if date_range and "NaT" not in date_range else []
        parts += _describe_step(data)
        columns.insert(0, ColumnRole("date", "ignored", "text", "the dates", tuple(date_range[:1])))
    return LoadResult(data, ", ".join(parts), columns=tuple(columns))


def _describe_step(data: Series) -> list[str]:
    alignment = data.alignment
    if alignment and alignment.is_irregular:
        return ["no regular step"]
    if alignment and alignment.grid and alignment.grid.schedule:
        return [alignment.grid.schedule]
    return []


def make_table_result(data: Table, *notes: str) -> LoadResult:
    """Build a LoadResult for the table `data`, with `notes` added to its summary."""
    inputs = zip(data.input_names, data.numeric_inputs.T, data.categories, strict=True)
    columns = [
        _describe_column(name, "input", values, categories) for name, values, categories in inputs
    ]
    targets = data.targets.T
    if data.classes:
        targets = np.where(data.has_target, data.class_indices, np.nan)[None]
    for name, values in zip(data.target_names, targets, strict=True):
        columns.append(_describe_column(name, "target", values, data.classes))
    categorical_count = sum(map(bool, data.categories))
    categorical_note = f" ({categorical_count} of categories)" if categorical_count else ""
    target_summary = (
        format_count(len(data.classes), "class")
        if data.classes
        else format_count(len(targets), "target")
    )
    summary = (
        f"a table of {format_count(len(data), 'row')}, "
        f"{format_count(len(data.categories), 'input')}{categorical_note}, "
        f"{' '.join([target_summary, *notes])}"
    )
    return LoadResult(data, summary, columns=tuple(columns))


def _describe_column(
    name: str, role: Literal["input", "target"], values: Array, categories: Sequence[str] = ()
) -> ColumnRole:
    remarks = (
        [format_count(len(categories), "category" if role == "input" else "class")]
        if categories
        else []
    )
    remarks += [f"{missing_count:,} missing"] if (missing_count := np.isnan(values).sum()) else []
    example_values = [value for value in dict.fromkeys(values[:100].tolist()) if value == value][:4]
    examples = tuple(
        categories[int(value)] if categories else format_round_trip(value)
        for value in example_values
    )
    return ColumnRole(
        name, role, "category" if categories else "number", ", ".join(remarks), examples
    )
