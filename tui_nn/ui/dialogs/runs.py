"""The dialog that compares the training runs of a session."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import BindingType

from tui_nn.evaluation.error_curves import get_comparable_curves, get_measure_key
from tui_nn.nn.recipe import TRAINING_OPTIONS
from tui_nn.text import plots
from tui_nn.text.layout import align_row, clip_text, measure_columns
from tui_nn.text.numbers import format_number
from tui_nn.ui.dialogs.dialog import Dialog
from tui_nn.ui.keys import bind_key
from tui_nn.ui.widgets.canvas import CallbackPane
from tui_nn.ui.widgets.lines import LINE_ROLES, Line, parse_plot_text, render_legend
from tui_nn.ui.widgets.row_list import RowList
from tui_nn.workspace.model_cache import TrainingRun
from tui_nn.workspace.session import Session

_ALWAYS_SHOWN_OPTIONS = (
    "recipe",
    "hidden",
    "activation",
    "rate",
    "epochs",
    "seed",
    "batch",
    "momentum",
)
_MARKERS = "•+ox*~"  # Distinguish the curves on terminals without colour


class RunTable(RowList):
    def __init__(self, session: Session, curve_panel: CallbackPane) -> None:
        super().__init__()
        self._session, self._curve_panel = session, curve_panel
        self._get_curves = lru_cache(1)(get_comparable_curves)

    @override
    def move_cursor(self, index: int) -> None:
        super().move_cursor(index)
        self._curve_panel.redraw()

    @override
    def draw_heading(self, width: int) -> list[Line]:
        score_heading = "score" if self._session.data.is_ordered else "training score"
        headings = (
            "run",
            "recipe",
            "layers",
            "rate",
            "epochs",
            "seed",
            "error",
            "time",
            score_heading,
        )
        self._column_widths = measure_columns(
            [headings, *map(self._format_cells, range(self.row_count))]
        )
        return [self._format_line(headings, "muted")]

    @override
    def draw_row(self, index: int, width: int) -> list[Line]:
        return [self._format_line(self._format_cells(index), "")]

    def _format_line(self, texts: Sequence[str], role: str) -> Line:
        return [("  ".join(align_row(texts, self._column_widths, range(len(texts)))), role)]

    def _format_cells(self, index: int) -> tuple[str, ...]:
        run = self._session.runs[index]
        model, config = run.model, run.model.config
        curves = self._get_curves(tuple(run.model for run in self._session.runs))
        errors = curves[index].errors
        final_error = format_number(errors[model.final_epoch - 1], 2) if errors else ""
        return (
            f"{index + 1}{'*' if run is self._session.run else ''}",
            config.name,
            clip_text(model.architecture, 12),
            format_number(config.rate, 2),
            str(len(model.errors)),
            clip_text(str(config.seed), 5),
            final_error,
            f"{format_number(model.seconds, 2)}s",
            run.score,
        )


class RunsDialog(Dialog[TrainingRun]):
    BINDINGS: ClassVar[list[BindingType]] = [bind_key("enter", "choose")]

    def __init__(self, session: Session) -> None:
        super().__init__("Runs", "* in use · enter use this one · esc close", classes="tall wide")
        self._session = session
        self._curve_panel = CallbackPane(self._draw_curves, id="preview")
        self._run_table = RunTable(session, self._curve_panel)
        self._run_table.row_count = len(session.runs)
        self._run_table.cursor = session.runs.index(session.run or session.runs[-1])
        self._run_table.styles.height = 1 + min(len(session.runs), 6)

    @override
    def compose_body(self) -> ComposeResult:
        yield from (self._run_table, self._curve_panel)

    def action_choose(self) -> None:
        self.close_with_result(self._session.runs[self._run_table.cursor])

    def on_row_list_selected(self) -> None:
        self.action_choose()

    def _draw_curves(self, width: int, height: int) -> list[Line]:
        runs, selected_index = self._session.runs, self._run_table.cursor
        model, config = runs[selected_index].model, runs[selected_index].model.config
        measure_key = get_measure_key(model)
        comparable_indices = [
            index for index, run in enumerate(runs) if get_measure_key(run.model) == measure_key
        ]
        plotted_indices = sorted(
            sorted(comparable_indices, key=lambda index: abs(index - selected_index))[
                : len(LINE_ROLES)
            ]
        )
        comparable_curves = get_comparable_curves([run.model for run in runs])
        curves = [
            plots.Curve.from_epochs(f"run {index + 1}", comparable_curves[index].errors)
            for index in plotted_indices
        ]
        loss_name = comparable_curves[selected_index].loss_name
        if not self._curve_panel.palette.has_shades:
            curves = [
                replace(curve, marker=marker)
                for curve, marker in zip(curves, _MARKERS, strict=False)
            ]
        details = [config.activation, f"batch {config.batch}", f"momentum {config.momentum:g}"]
        details += [
            _format_option(name, value)
            for name, value in model.options.items()
            if name not in _ALWAYS_SHOWN_OPTIONS
        ]
        if model.fingerprint != self._session.data.fingerprint:
            details.append("data changed since")
        omitted_count = len(runs) - len(comparable_indices)
        omitted_note = f"; {omitted_count} with another measure not drawn" if omitted_count else ""
        return [
            [(clip_text(f" Run {selected_index + 1}: {', '.join(details)}", width), "")],
            [(clip_text(f" {loss_name} by epoch{omitted_note}", width), "muted")],
            render_legend(curves),
            *parse_plot_text(
                plots.render_plot(curves, width, height - 3, log=self._session.is_log_scale)
            ),
        ]


def _format_option(name: str, value: object) -> str:
    option = TRAINING_OPTIONS[name]
    return f"{option.label.lower()} {option.value_type.format_value(value)}"
