"""A table as blocks."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import override

import numpy as np

from tui_nn.data import Table
from tui_nn.evaluation.decision_regions import (
    compute_decision_regions,
    compute_fitted_curves,
    count_numeric_inputs,
)
from tui_nn.formats.load_result import ColumnRole
from tui_nn.model import Model
from tui_nn.report.blocks import Block, Chart, DecisionMap, TableBlock
from tui_nn.report.sections.base import OUTPUTS_TITLE, Json, Sections, make_labelled_rows
from tui_nn.text.strings import format_count


class TableSections(Sections[Table]):
    @override
    def _build_data_blocks(self) -> Iterator[Block]:
        data = self.data
        names = ["row", *data.input_names, *(f"{name} (target)" for name in data.target_names)]
        yield TableBlock(
            "rows",
            format_count(len(data), "row"),
            names,
            make_labelled_rows(data.inputs, data.targets),
        )

    @override
    def _build_output_table(self, model: Model) -> TableBlock:
        data = self.data
        if model.classes:
            return super()._build_output_table(model)
        pairs = np.stack([model.compute_outputs(data), data.targets], axis=2).reshape(len(data), -1)
        columns = [f"{name} {side}" for name in data.target_names for side in ("actual", "ideal")]
        return TableBlock(
            "outputs",
            OUTPUTS_TITLE,
            ["row", *data.input_names, *columns],
            make_labelled_rows(data.inputs, pairs),
        )

    @override
    def build_response_figures(self, model: Model) -> Iterator[Block]:
        if count_numeric_inputs(model) == 2:
            yield DecisionMap(
                "map", "Decision map", partial(compute_decision_regions, model, self.data)
            )
        elif count_numeric_inputs(model) == 1:
            curves = compute_fitted_curves(model, self.data)
            yield Chart(
                "fit", "The fitted curve", model.input_names[0], model.target_names[0], curves
            )

    @override
    def _get_input_warnings(self, model: Model) -> list[Json]:
        input_warnings: list[Json] = [{"outside": names} for names in model.outside(self.data)]
        for (row, name), category in self.data.find_unseen_categories(model.signature).items():
            input_warnings[row].setdefault("unseen", {})[name] = category
        return input_warnings

    @override
    def build_prediction_blocks(self, model: Model, ahead: int) -> Iterator[Block]:
        data = self.data
        if model.classes or not len(data):
            yield from super().build_prediction_blocks(model, ahead)
            return
        arrays = [data.get_input_cells(model.signature), model.compute_outputs(data)]
        columns = ["row", *model.input_names, *model.target_names]
        if data.targets.shape == arrays[1].shape and data.has_target.any() and not data.classes:
            arrays.append(data.get_targets(model.signature))
            columns += [f"{name} in file" for name in model.target_names]
        yield from self._build_prediction_table(
            model, "Outputs", columns, make_labelled_rows(*arrays)
        )


def build_schema_table(columns: Sequence[ColumnRole]) -> TableBlock:
    rows = [
        (number, column.name, column.role, column.type, column.description)
        for number, column in enumerate(columns, 1)
    ]
    return TableBlock("columns", "Columns", ["#", "name", "role", "type", "remark"], rows)
