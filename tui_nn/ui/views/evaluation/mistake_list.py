"""The table rows that were misclassified, or that have the largest regression errors."""

from typing import override

from tui_nn.data import Table
from tui_nn.evaluation.metrics import Score
from tui_nn.text.layout import align_row, fit_text, measure_columns
from tui_nn.text.numbers import format_cell
from tui_nn.ui.widgets.lines import Line
from tui_nn.ui.widgets.row_list import RowList


class MistakeList(RowList):
    def set_content(self, score: Score | None) -> None:
        self._score, self._mistake_indices = score, score.mistake_indices.tolist() if score else []
        self.placeholder = "No mistakes." if score else "Mistakes show here after a test."
        self.set_titles("Largest errors" if score and score.verdicts is None else "Mistakes")
        self.set_row_count(len(self._mistake_indices))

    @override
    def draw_heading(self, width: int) -> list[Line]:
        headings = ["row", "target", "answer"]
        sampled_rows = [
            self._format_cells(index)[:3] for index in self.get_visible_rows(heading_height=1)
        ]
        self._column_widths = [
            min(column_width, (width - 10) // 2)
            for column_width in measure_columns([headings, *sampled_rows])
        ]
        heading = " ".join(align_row(headings, self._column_widths))
        self._inputs_width = width - len(heading) - 2
        return [[(f"{heading}  {fit_text('inputs', self._inputs_width)}", "muted")]]

    @override
    def draw_row(self, index: int, width: int) -> list[Line]:
        *texts, inputs = self._format_cells(index)
        padded_texts = (f"{text} " for text in align_row(texts, self._column_widths))
        cells = zip(padded_texts, ("muted", "bold", "error"), strict=True)
        if fit_text(inputs, self._inputs_width, ", ") != inputs:
            inputs = fit_text(inputs, self._inputs_width - len(", …"), ", ")
            inputs += ", …" if inputs else ""
        return [[*cells, (f" {inputs}", "")]]

    def _format_cells(self, index: int) -> list[str]:
        score, sample_index = self._score, self._mistake_indices[index]
        assert score and isinstance(score.data, Table)
        row_index = int(score.indices[sample_index])
        inputs = ", ".join(
            format_cell(cell, 4, "?") for cell in score.data.inputs[row_index, :20].tolist()
        )
        return [str(row_index + 1), *score.format_target_and_prediction(sample_index), inputs]
