"""The Table view: rows of inputs and targets, with the network's output beside each target."""

from contextlib import suppress
from typing import override

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical

from tui_nn.data import Data, Table
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.model import Model
from tui_nn.text.numbers import Percentage, RawOutput, format_cell, format_number, format_round_trip
from tui_nn.text.strings import format_list
from tui_nn.ui.views.row_editor import RowEditorView
from tui_nn.ui.views.table.table_rows import TableRows
from tui_nn.ui.widgets.decision_map import PredictionPlot, can_plot_predictions

_MAX_QUERY_ROWS = 4  # The predictions of more rows would not fit in a notice
_MIN_SIDE_BY_SIDE_WIDTH = 120
_MAX_SIDE_BY_SIDE_COLUMNS = 6  # More columns need the full width


class TableView(RowEditorView):
    HELP_TEXT = (
        "Each row has inputs and the target that they should give: numbers, or a class name. "
        "Press t to train. With two inputs, the map shows the answer for every pair of them. "
        "Type a row with no target to see its answer."
    )
    row_list: TableRows

    @override
    def create_panes(self) -> TableRows:
        self.row_list = TableRows("Rows")
        self.prediction_plot = PredictionPlot(self.data)
        self._validated_table: Table | None = None  # Last checked for unseen categories
        return self.row_list

    @override
    def compose(self) -> ComposeResult:
        if can_plot_predictions(self.data):
            yield from (self.row_list, Vertical(self.prediction_plot, self.loss_plot, id="results"))
        else:
            yield Vertical(self.row_list, self.loss_plot, id="rows-and-loss")

    def on_resize(self, event: events.Resize) -> None:
        column_count = len(self.data.input_names) + len(self.data.target_names)
        self.set_class(
            event.size.width >= _MIN_SIDE_BY_SIDE_WIDTH
            and column_count <= _MAX_SIDE_BY_SIDE_COLUMNS,
            "side-by-side",
        )

    @property
    def data(self) -> Table:
        return self.session.get_data_as(Table)

    @override
    def update_from_session(self) -> None:
        data, model = self.data, self.session.displayed_model
        target_count = data.targets.shape[1]
        if model and not (
            data.classes if model.classes else model.layers[-1] == target_count and not data.classes
        ):
            model = None  # The table's target type has changed since training.
        if model and data is not self._validated_table:
            self._validated_table = data
            with suppress(UserError):
                if warning := model.format_unseen_warning(data):
                    self.controller.notify_user(warning, "warning")
        self.row_list.set_content(data, model)
        holdout_legend = "o held out" if model and model.config.holdout else ""
        self.row_list.set_titles(
            " · ".join(filter(None, ["Rows", self.session.model_status, holdout_legend]))
        )
        self.prediction_plot.set_content(data, model, self.session.model_status)
        self.loss_plot.set_content(self.session)

    @override
    def update_progress(self) -> None:
        self.update_from_session()

    @override
    def handle_prediction_query(self, entered_data: Data) -> bool:
        """Show predictions for `entered_data`, without storing it, if no row has a target."""
        if entered_data.has_target.any():
            return False
        if not (model := self.session.displayed_model):
            raise UserError(
                "The entered row has no target value, and there is no model to predict one.",
                f"Add a value for {format_list(self.data.target_names, 8)}, or press t to train.",
            )
        assert isinstance(entered_data, Table)
        outputs = model.compute_outputs(entered_data)
        predictions = [
            f"{_format_inputs(row)} → {_format_prediction(model, row_outputs)}."
            for row, row_outputs in zip(
                entered_data.inputs[:_MAX_QUERY_ROWS].tolist(), outputs, strict=False
            )
        ]
        warnings = (
            model.format_unseen_warning(entered_data),
            model.format_outside_warning(entered_data),
        )
        truncation_note = (
            ["For all the rows, use tui-nn predict."] if len(entered_data) > _MAX_QUERY_ROWS else []
        )
        self.controller.notify_user(
            " ".join(filter(None, [*predictions, *warnings, *truncation_note, "Not stored."]))
        )
        return True

    @override
    def format_row(self, index: int) -> str:
        cells = self.data.inputs[index].tolist() + self.data.targets[index].tolist()
        return ", ".join(_format_editable_cell(cell) for cell in cells)

    @override
    def get_input_prompt(self) -> str:
        names = (*self.data.input_names, *self.data.target_names)
        return f"Values for {format_list(names, 8)}. Leave the target out to see the answer:"


def _format_inputs(row: list[str | float | None]) -> str:
    return format_list([format_cell(cell, 5, "?") for cell in row], 8)


def _format_prediction(model: Model, outputs: Array) -> str:
    if model.classes:
        if model.select_classes(outputs[None])[0] < 0:
            return "none of these"
        number_type = Percentage if model.outputs_probabilities else RawOutput
        return f"{model.classes[int(outputs.argmax())]} {format_cell(number_type(outputs.max()))}"
    return ", ".join(
        f"{name} {format_number(output, 5)}"
        for name, output in zip(model.target_names, outputs.tolist(), strict=True)
    )


def _format_editable_cell(cell: str | float | None) -> str:
    """Format `cell` for editing: quote a string with separators; `?` is a missing value."""
    if isinstance(cell, str):
        return '"' + cell.replace('"', '""') + '"' if {*cell} & {*',;"|'} else cell
    return "?" if cell is None or cell != cell else format_round_trip(cell)
