"""The list of table rows, with the model's output beside each target."""

from typing import ClassVar, override

import numpy as np
from rich.cells import cell_len
from textual.binding import BindingType

from tui_nn.data import Table
from tui_nn.errors import UserError
from tui_nn.evaluation.correctness import Verdict, compute_verdicts, is_held_out
from tui_nn.model import Model
from tui_nn.text.layout import align_right, clip_text
from tui_nn.text.numbers import RawOutput, format_cell, format_number
from tui_nn.ui.keys import bind_key
from tui_nn.ui.widgets.lines import Line, Span
from tui_nn.ui.widgets.row_list import RowList

_MAX_COLUMN_WIDTH = 26
_MAX_OUTPUT_NAME_WIDTH = _MAX_COLUMN_WIDTH - len("  -0.00 ✓ ")  # The score is never truncated.


class TableRows(RowList):
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("left,h", "scroll_columns(-1)", "See other columns of a wide table", "← →"),
        bind_key("right,l", "scroll_columns(1)"),
    ]
    placeholder = "No rows yet.\n\nType a row's inputs and target, or paste rows."
    _hidden_column_count = 0  # Columns scrolled out of view on the right

    def set_content(self, table: Table, model: Model | None) -> None:
        self._table, self._model = table, model
        self._measured_widths: list[int] = []  # They only grow, so that scrolling is steady.
        self.set_row_count(len(table))

    def action_scroll_columns(self, delta: int) -> None:
        self._hidden_column_count = max(0, self._hidden_column_count - delta)
        self.redraw()

    @override
    def draw_heading(self, width: int) -> list[Line]:
        table = self._table
        headings: list[Span] = [(name, "muted") for name in table.input_names]
        for name in table.target_names:
            headings += [(name, "bold"), ("output", "primary")][: 1 + bool(self._model)]
        self._visible_cells = {
            index: self._format_cells(index) for index in self.get_visible_rows(heading_height=1)
        }
        widths = [
            min(_MAX_COLUMN_WIDTH, 2 + max(cell_len(text) for text, _ in column))
            for column in zip(headings, *self._visible_cells.values(), strict=True)
        ]
        self._measured_widths = [*map(max, widths, self._measured_widths or widths, strict=True)]
        self._column_widths = self._measured_widths
        self._select_visible_columns(width)
        row_label = "←" if self._visible_columns[0] else "#"
        overflow_marker = " →" if self._hidden_column_count else ""
        return [[*self._align_cells(row_label, headings), (overflow_marker, "muted")]]

    def _select_visible_columns(self, width: int) -> None:
        """Select the columns that fit in `width`, from the right, where the targets are."""
        column_count = len(self._column_widths)
        available_width = width - len(str(self.row_count)) - (5 if self._model else 2)
        if sum(self._column_widths) > available_width:
            self._column_widths = [column_width - 1 for column_width in self._column_widths]
        fitting_count = int(
            np.searchsorted(np.cumsum(self._column_widths), available_width, "right")
        )
        self._hidden_column_count = min(
            self._hidden_column_count, column_count - max(1, fitting_count)
        )
        end = column_count - self._hidden_column_count
        visible_count = int(
            np.searchsorted(np.cumsum(self._column_widths[:end][::-1]), available_width, "right")
        )
        self._visible_columns = range(end - max(1, visible_count), end)

    @override
    def draw_row(self, index: int, width: int) -> list[Line]:
        model, row = self._model, self._table.take([index])
        line = self._align_cells(str(index + 1), self._visible_cells[index])
        if model and any(model.outside(row)):
            return [[*line, (" far", "warning")]]
        return [[*line, (" o" if model and is_held_out(model, row)[0] else "", "muted")]]

    def _align_cells(self, row_label: str, cells: list[Span]) -> Line:
        aligned_cells = [
            (" " + align_right(cells[column][0], self._column_widths[column] - 1), cells[column][1])
            for column in self._visible_columns
        ]
        return [(align_right(row_label, len(str(self.row_count))), "muted"), *aligned_cells]

    def _format_cells(self, index: int) -> list[Span]:
        inputs = self._table.inputs[index]
        cells: list[Span] = [(format_cell(value, 5, "?"), "") for value in inputs.tolist()]
        for column, target in enumerate(self._table.targets[index].tolist()):
            cells.append((format_cell(target, 5, "?"), "bold"))
            if self._model:
                try:
                    cells.append(self._format_output(self._model, index, column))
                except UserError:  # The row is far outside the training range.
                    cells.append(("?", "muted"))
        return cells

    def _format_output(self, model: Model, index: int, column: int) -> Span:
        row = self._table.take([index])
        outputs = model.compute_outputs(row)
        if model.classes:
            score_text = (
                f"{outputs.max():4.0%}" if model.outputs_probabilities else f"{outputs.max():z.2f}"
            )
            class_index = model.select_classes(outputs)[0]
            name = clip_text(model.classes[class_index], _MAX_OUTPUT_NAME_WIDTH)
            text = f"{name} {score_text}" if class_index >= 0 else "none"
        elif self._table.is_binary:
            text = format_cell(RawOutput(outputs[0, column]))
        else:
            return format_number(outputs[0, column]), "primary"
        verdicts = compute_verdicts(model, row, outputs)
        if verdicts is None or verdicts[0] == Verdict.UNLABELLED:
            return f"{text}  ", "primary"
        return (
            (f"{text} ✓", "success") if verdicts[0] == Verdict.CORRECT else (f"{text} ✗", "error")
        )
