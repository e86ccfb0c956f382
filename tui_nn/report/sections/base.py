"""The base class of the per-kind sections, with default blocks for classification."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np

from tui_nn.data import Data
from tui_nn.data.arrays import Array
from tui_nn.data.batches import LazyRows, iter_batch_slices
from tui_nn.evaluation.correctness import (
    Verdict,
    compute_verdicts,
    count_correct_training_samples,
    is_held_out,
)
from tui_nn.model import Model
from tui_nn.report.blocks import Block, TableBlock
from tui_nn.text.numbers import Cell, Percentage, RawOutput
from tui_nn.text.strings import format_list

Json = dict[str, Any]
NONE_OF_THESE = "(none of these)"


class Sections[Kind: Data](ABC):
    """Converts `data`, and a trained model's results on it, to blocks and JSON."""

    SCORES_HEADING: ClassVar[str] = "Scores"
    # Names of the tables and figures that every report on this kind of data contains
    TABLES: ClassVar[tuple[str, ...]] = ("outputs",)
    FIGURES: ClassVar[tuple[str, ...]] = ()

    def __init__(self, data: Kind) -> None:
        self.data = data

    def build_data_blocks(self) -> Iterator[Block]:
        if len(self.data):
            yield from self._build_data_blocks()
        else:
            yield f"There are no {self.data.row_noun}s."

    @abstractmethod
    def _build_data_blocks(self) -> Iterator[Block]: ...

    def summarize_fit(self, model: Model) -> tuple[Json, list[Block]]:
        """Return the JSON fields and the blocks for `model` on its training data."""
        metrics: Json = {}
        if counts := count_correct_training_samples(model, self.data):
            metrics["train_accuracy"] = counts[0] / counts[1]
        if model.outputs_probabilities:
            return metrics, []
        return metrics | {"outputs": model.compute_outputs(self.data)}, list(
            self.build_output_blocks(model)
        )

    def build_output_blocks(self, model: Model) -> Iterator[Block]:
        """Yield a table of the outputs of `model` beside the targets, marking held-out rows."""
        table, holdout_mask = self._build_output_table(model), is_held_out(model, self.data)
        yield _append_set_column(table, holdout_mask) if holdout_mask.any() else table

    def _build_output_table(self, model: Model) -> TableBlock:
        rows: list[list[Cell]] = []
        compact_rows: list[list[Cell]] = []
        pairs = zip(self.data.labels, model.compute_outputs(self.data).tolist(), strict=True)
        for index, (label, row) in enumerate(pairs, 1):
            if label is not None:
                actual = dict(zip(model.classes, map(RawOutput, row), strict=True))
                cells = (cell for name in actual for cell in (actual[name], int(name == label)))
                rows.append([index, label, *cells])
                true_class_output = actual.pop(label)
                strongest_other = max(actual, key=actual.__getitem__)
                compact_rows.append(
                    [
                        index,
                        label,
                        true_class_output,
                        1,
                        strongest_other,
                        actual[strongest_other],
                        0,
                    ]
                )
        headings = ["its output", "ideal", "strongest other", "its output", "ideal"]
        if len(model.classes) <= 4:
            headings, compact_rows = (
                [heading for name in model.classes for heading in (name, "ideal")],
                rows,
            )
        columns = [heading for name in model.classes for heading in (name, f"ideal {name}")]
        compact_table = TableBlock(
            "outputs", OUTPUTS_TITLE, ["sample", "class", *headings], compact_rows
        )
        return TableBlock(
            "outputs",
            OUTPUTS_TITLE,
            ["sample", "class", *columns],
            rows,
            compact_table=compact_table,
        )

    def build_response_figures(self, model: Model) -> Iterator[Block]:
        """Yield figures of the output over the input space, if `model` has one or two inputs."""
        yield from ()

    def serialize_predictions(self, model: Model, ahead: int) -> Json:
        """Return the JSON document of `predict`. `ahead` is the forecast horizon of a series."""
        outputs, input_warnings = model.compute_outputs(self.data), self._get_input_warnings(model)

        def serialize_batch(batch: slice) -> list[Json]:
            pairs = zip(
                _serialize_outputs(model, outputs[batch]), input_warnings[batch], strict=True
            )
            return [entry | sample_warnings for entry, sample_warnings in pairs]

        return {"predictions": LazyRows(len(outputs), outputs.shape[1], serialize_batch)}

    def _get_input_warnings(self, model: Model) -> list[Json]:
        """Return the JSON fields that flag unusual inputs, for each sample."""
        return [{}] * len(self.data)

    def build_prediction_blocks(self, model: Model, ahead: int) -> Iterator[Block]:
        """Yield the blocks of `predict`. `ahead` is the forecast horizon of a series."""
        outputs = model.compute_outputs(self.data)
        if not len(outputs):
            yield "There are no samples."
            return
        names, labels, verdicts = (
            model.classes,
            self.data.labels,
            compute_verdicts(model, self.data, outputs),
        )
        if model.can_reject:
            names = [*names, NONE_OF_THESE]
        number_type, output_heading = (
            (Percentage, "confidence") if model.outputs_probabilities else (RawOutput, "output")
        )
        rows = []
        for index, (label, top_two) in enumerate(
            zip(labels, _iter_top_two(model, outputs), strict=True)
        ):
            row: list[Cell] = [index + 1]
            row += [cell for unit, output in top_two for cell in (names[unit], number_type(output))]
            is_correct = verdicts is not None and verdicts[index] == Verdict.CORRECT
            rows.append([*row, label and f"{'✓' if is_correct else '✗'} {label}"])
        columns = ["sample", "answer", output_heading, "next best", output_heading]
        columns += ["label"] if any(labels) else []
        yield from self._build_prediction_table(
            model, "Answers", columns, [row[: len(columns)] for row in rows]
        )

    def _build_prediction_table(
        self, model: Model, title: str, columns: list[str], rows: Sequence[list[Cell]]
    ) -> Iterator[Block]:
        """Yield a table of `rows`, adding a column for inputs far outside the training range."""
        if note := model.format_outside_warning(self.data):
            columns = [*columns, "far outside"]
            pairs = zip(rows, model.outside(self.data), strict=True)
            rows = [[*row, format_list(names, 3)] for row, names in pairs]
        yield TableBlock("answers", title, columns, rows)
        yield from filter(None, [note])


OUTPUTS_TITLE = "Actual beside ideal outputs"


def _append_set_column(table: TableBlock, holdout_mask: Array) -> TableBlock:
    """Return `table` with a "set" column. Each row must start with its sample number, from 1."""

    def build_rows(batch: slice) -> list[Sequence[Cell]]:
        return [
            [*row, "held out" if holdout_mask[cast(int, row[0]) - 1] else "training"]
            for row in table.rows[batch]
        ]

    return replace(
        table,
        columns=[*table.columns, "set"],
        rows=LazyRows(len(table.rows), len(table.columns) + 1, build_rows),
        compact_table=table.compact_table and _append_set_column(table.compact_table, holdout_mask),
    )


def make_labelled_rows(
    *arrays: Array, names: Callable[[range], Sequence[Cell]] | None = None
) -> LazyRows[list[Cell]]:
    """Stack `arrays` horizontally, labelling the rows with `names` or else from 1."""

    def build_rows(batch: slice) -> list[list[Cell]]:
        indices = range(len(arrays[0]))[batch]
        row_labels = names(indices) if names else [index + 1 for index in indices]
        value_rows = np.hstack([array[batch] for array in arrays]).tolist()
        return [[label, *values] for label, values in zip(row_labels, value_rows, strict=True)]

    return LazyRows(len(arrays[0]), sum(array.shape[1] for array in arrays), build_rows)


def _serialize_outputs(model: Model, outputs: Array) -> list[Json]:
    entries: list[Json] = [{"outputs": row} for row in outputs.tolist()]
    if model.classes:
        names = [*model.classes, None]
        class_indices, reject_probabilities = (
            model.select_classes(outputs).tolist(),
            model.get_reject_probability(outputs).tolist(),
        )
        for entry, class_index, reject_probability in zip(
            entries, class_indices, reject_probabilities, strict=True
        ):
            confidence = dict(zip(model.classes, entry["outputs"], strict=True))
            entry |= {"label": names[class_index], "confidence": confidence}
            if model.can_reject:
                entry["none_of_these"] = reject_probability
    return entries


def _iter_top_two(model: Model, outputs: Array) -> Iterator[list[tuple[int, float]]]:
    """Yield the (unit index, output) pairs of the answer and the next best, for each row.

    "None of these" counts as an extra last unit.
    """
    for batch in iter_batch_slices(len(outputs), outputs.shape[1]):
        batch_outputs = outputs[batch]
        predictions = model.select_classes(batch_outputs)
        if model.can_reject:
            batch_outputs = np.column_stack(
                [batch_outputs, model.get_reject_probability(batch_outputs)]
            )
        sort_keys = -batch_outputs
        # The answer need not be the highest output. NO_LABEL (−1) indexes the last unit.
        sort_keys[np.arange(len(predictions)), predictions] = -np.inf
        top_units = np.argsort(sort_keys, axis=1, kind="stable")[:, :2]
        values = np.take_along_axis(batch_outputs, top_units, axis=1)
        for units, top_values in zip(top_units.tolist(), values.tolist(), strict=True):
            yield list(zip(units, top_values, strict=True))
