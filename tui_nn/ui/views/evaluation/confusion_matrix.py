"""The confusion matrix with precision and recall. It scales to its pane, and scrolls."""

import math
from typing import ClassVar, override

from rich.cells import cell_len, chop_cells
from textual.binding import BindingType

from tui_nn.evaluation.metrics import ClassificationResult
from tui_nn.text.layout import align_left, align_right
from tui_nn.text.network_diagram import STRENGTH_LEVELS
from tui_nn.text.strings import escape_control_characters, strip_common_prefix
from tui_nn.ui.keys import bind_key
from tui_nn.ui.widgets.lines import Line, Span
from tui_nn.ui.widgets.row_list import RowList

_RECALL_WIDTH = 7
_MAX_CELL_WIDTH, _MAX_CELL_HEIGHT = 24, 9


class ConfusionMatrix(RowList):
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("left,h", "scroll_columns(-1)"),
        bind_key("right,l", "scroll_columns(1)"),
    ]
    placeholder = "After a test: which classes are taken for which."
    _first_column = 0

    def set_content(self, classification: ClassificationResult | None) -> None:
        if classification:
            self._class_names, self._column_names = (
                classification.classes,
                classification.column_names,
            )
            self._column_names = [
                *strip_common_prefix(self._class_names),
                *self._column_names[len(self._class_names) :],
            ]
            self._counts = classification.confusion_matrix.tolist()
            self._precisions, self._recalls = (
                classification.precisions.tolist(),
                classification.recalls.tolist(),
            )
        self.set_row_count(len(classification.classes) if classification else 0)

    def action_scroll_columns(self, delta: int) -> None:
        self._first_column += delta
        self.redraw()

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        if not self.row_count:
            return super().draw_lines(width, height)
        self._compute_layout(width - 1, height)
        lines = super().draw_lines(width, height)[: height - 1]
        precisions = [*self._precisions, math.nan]
        precision_text = "".join(
            align_right(self._format_precision(precisions[column]), self._cell_width)
            for column in self._visible_columns
        )
        if self._cell_width > 3:
            title = "precision" if self._name_width > 9 else "prec"
            return [*lines, [(f" {align_left(title, self._name_width)}{precision_text}", "muted")]]
        precision, recall = precisions[self.cursor], self._recalls[self.cursor]
        metrics_text = (
            f" precision {_format_percentage(precision)}, recall {_format_percentage(recall)}"
        )
        name = align_left(
            f" {self._class_names[self.cursor]}:", max(4, width - len(metrics_text) - 1)
        ).rstrip()
        return [*lines, [(name + metrics_text, "muted")]]

    @override
    def draw_heading(self, width: int) -> list[Line]:
        heading_text = "".join(
            self._centre_in_cell(_truncate_name(self._column_names[column], self._cell_width - 1))
            for column in self._visible_columns
        )
        left_marker = "←" if self._first_column else ""
        right_marker = "→" if self._visible_columns[-1] < len(self._column_names) - 1 else " "
        recall = "recall" if self._has_recalls else ""
        return [
            [("label ↓  answer →", "muted")],
            [
                (align_left(left_marker, self._name_width), "accent"),
                (heading_text, "bold"),
                (right_marker, "accent"),
                (recall, "muted"),
            ],
        ]

    @override
    def draw_row(self, index: int, width: int) -> list[Line]:
        cells = [self._render_cell(index, column) for column in self._visible_columns]
        recall = (
            align_right(_format_percentage(self._recalls[index]), _RECALL_WIDTH)
            if self._has_recalls
            else ""
        )
        blank_line: Line = [
            (" " * self._name_width, ""),
            *((" " * self._cell_width, role) for _, role in cells),
        ]
        lines = [blank_line] * self.row_height
        lines[(self.row_height - 1) // 2] = [
            (align_left(self._class_names[index], self._name_width), "bold"),
            *cells,
            (recall, "muted"),
        ]
        return lines

    def _compute_layout(self, width: int, height: int) -> None:
        """Set the cell size and the visible columns for `width` by `height`."""
        max_name_width, column_count = (
            max(cell_len(escape_control_characters(name)) for name in self._class_names),
            len(self._column_names),
        )
        self._name_width = min(
            max(max_name_width + 1, min(10, width // (column_count + 1))), max(7, width // 3)
        )
        min_cell_width = 1 + max(len(str(max(map(max, self._counts)))), min(max_name_width, 2))
        self._has_recalls = (
            width - self._name_width - _RECALL_WIDTH >= min_cell_width * column_count
        )
        available_width = width - self._name_width - (_RECALL_WIDTH if self._has_recalls else 1)
        self._cell_width = max(
            min_cell_width, min(available_width // column_count, _MAX_CELL_WIDTH)
        )
        self.row_height = max(
            1, min((height - 3) // self.row_count, self._cell_width - 1, _MAX_CELL_HEIGHT)
        )
        visible_count = max(1, available_width // self._cell_width)
        self._first_column = max(0, min(self._first_column, column_count - visible_count))
        self._visible_columns = range(column_count)[self._first_column :][:visible_count]

    def _render_cell(self, row: int, column: int) -> Span:
        count = self._counts[row][column]
        if not count:
            return self._centre_in_cell("·"), "muted"
        level = math.ceil(STRENGTH_LEVELS * count / sum(self._counts[row])) * (
            1 if row == column else -1
        )
        return self._centre_in_cell(str(count)), f"bold ink{level} on-heat{level}"

    def _centre_in_cell(self, text: str) -> str:
        return align_right(
            text + " " * max(0, (self._cell_width - cell_len(text)) // 2), self._cell_width
        )

    def _format_precision(self, fraction: float) -> str:
        return self._centre_in_cell(
            _format_percentage(fraction)
            if self._cell_width > 4
            else _format_percentage(fraction).rstrip("%")
        )


def _format_percentage(fraction: float) -> str:
    return "" if math.isnan(fraction) else f"{fraction:.0%}"


def _truncate_name(name: str, width: int) -> str:
    """Truncate `name` to `width` cells. An ellipsis would use up a narrow column."""
    return chop_cells(escape_control_characters(name), max(width, 1 + (cell_len(name[:1]) > 1)))[0]
