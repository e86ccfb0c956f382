"""The Step view: one step of backpropagation, number by number, on a copy of the network."""

from typing import TYPE_CHECKING, ClassVar, override

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from tui_nn.errors import UserError
from tui_nn.explain import STAGES, Equation, Step, StepTracer
from tui_nn.model import Model
from tui_nn.text.layout import clip_text
from tui_nn.text.numbers import format_number
from tui_nn.ui.dialogs.dialog import PromptDialog
from tui_nn.ui.keys import HintPriority, bind_key
from tui_nn.ui.views.base import View
from tui_nn.ui.widgets.canvas import CallbackPane
from tui_nn.ui.widgets.lines import Line, render_placeholder, wrap_lines
from tui_nn.ui.widgets.loss_plot import render_progress_line
from tui_nn.ui.widgets.row_list import ScrollingText
from tui_nn.ui.widgets.stages import draw_step_header
from tui_nn.ui.widgets.step_diagram import draw_diagram
from tui_nn.workspace.exercises import PracticeSession

if TYPE_CHECKING:
    from tui_nn.explain.practice import Practice

_MAX_UNFOLDED_LAYER_SIZE = 12  # With more units in a layer, zero terms are folded by default


def _render_equation(equation: Equation, width: int) -> list[Line]:
    """Render the formula of `equation`, then its substituted values and its result."""
    lines = wrap_lines(f"{equation.name} = {equation.formula}", width, "muted", 4)
    lines += wrap_lines(f"{equation.name} = {equation.substituted_formula} =", width, "", 4)
    last_text, _ = lines[-1][0]
    if len(last_text) + len(equation.result) >= width:
        lines.append([("   ", "")])
    lines[-1].append((" " + equation.result, "bold accent"))
    return lines


class StepView(View):
    HELP_TEXT = (
        "One step of training on one sample: forward, error, backward, update. These are the "
        "numbers that training computes. It works on a copy, so your model does not change. "
        "In practice, you work the numbers out yourself, and each is marked as you type it."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key(
            "space,enter",
            "change_stage(1)",
            "Go to the next stage; after the update, step again",
            hint="stage",
        ),
        bind_key("backspace,b", "change_stage(-1)", "Go back a stage", "b"),
        bind_key("down,j", "cycle_unit(1)", "Take the next or the previous unit", "↓↑", "unit"),
        bind_key("up,k", "cycle_unit(-1)"),
        bind_key("right,l", "change_layer(1)", "Take a unit in another layer", "← →"),
        bind_key("left,h", "change_layer(-1)"),
        bind_key(
            "c", "start_practice", "Practise: hide the results, and check your own", hint="practise"
        ),
        bind_key(
            "e",
            "edit_exercise",
            "Type in an exercise, or change a copy of this one",
            hint="exercise",
        ),
        bind_key(
            "s",
            "choose_sample",
            "Choose the sample",
            hint="sample",
            hint_priority=HintPriority.COMMON,
        ),
        bind_key(
            "z",
            "toggle_zero_terms",
            "Fold zero terms away, or show them",
            hint="zeros",
            hint_priority=HintPriority.EXTRA,
        ),
        bind_key(
            "x",
            "toggle_exact_gradient",
            "Switch between the recipe's rule and the exact gradient",
            hint="exact",
            hint_priority=HintPriority.EXTRA,
        ),
        bind_key(
            "f",
            "toggle_fresh_weights",
            "Switch between the trained weights and fresh ones",
            hint="fresh",
            hint_priority=HintPriority.EXTRA,
        ),
        bind_key(
            "0",
            "restart_steps",
            "Start again from the first step",
            hint="restart",
            hint_priority=HintPriority.EXTRA,
        ),
        bind_key("i", "toggle_notes", "Show how the data and the rule are set up"),
    ]

    @override
    def create_panes(self) -> ScrollingText:
        self.header_pane = CallbackPane(self._draw_header, id="stages")
        self.diagram = CallbackPane(self._draw_diagram, "Network", id="diagram")
        self.equations_pane = ScrollingText(self._render_equations, "Arithmetic")
        self.tracer: StepTracer | None = None
        self.step: Step | None = None
        self.stage_index, self.unit_position = 0, 0
        (
            self._sample_index,
            self._uses_exact_gradient,
            self._uses_fresh_weights,
            self._shows_notes,
        ) = 0, False, False, False
        self._fold_override: bool | None = None
        self._error_message = ""
        self._tracer_key: object = None
        self._practice: Practice | None = None
        self._hides_results = isinstance(self.session, PracticeSession)
        return self.equations_pane

    def on_mount(self) -> None:
        if self._hides_results:
            self.controller.start_flow(self._run_practice(f"Kept as {self.session.step_file_path}"))

    @override
    def compose(self) -> ComposeResult:
        yield Vertical(self.header_pane, Horizontal(self.diagram, self.equations_pane))

    @override
    def update_from_session(self) -> None:
        session = self.session
        tracer_key = (
            session.data,
            session.model,
            session.options,
            self._sample_index,
            self._uses_exact_gradient,
            self._uses_fresh_weights,
        )
        # Keep the current step during practice, even if a training run finishes.
        if tracer_key != self._tracer_key and not (self._hides_results and self.tracer):
            self._tracer_key, self.stage_index, self.unit_position = tracer_key, 0, 0
            try:
                self.tracer = self._create_tracer()
                self.step = self.tracer.trace_step()
            except UserError as error:
                self.tracer, self.step, self._error_message = None, None, str(error)
        self.equations_pane.top_line = 0
        if self.step:
            unit_name = self.step.get_unit_name(*self.selected_unit)
            self.equations_pane.set_titles(f"{STAGES[self.stage_index].capitalize()}: {unit_name}")
            self.equations_pane.set_titles(
                subtitle="zero terms folded" if self.folds_zero_terms else ""
            )
        for pane in (self.header_pane, self.diagram, self.equations_pane):
            pane.redraw()

    @override
    def update_progress(self) -> None:
        self.header_pane.redraw()

    @property
    def units(self) -> list[tuple[int, int]]:
        return self.step.list_units(STAGES[self.stage_index]) if self.step else []

    @property
    def selected_unit(self) -> tuple[int, int]:
        return self.units[self.unit_position]

    @property
    def folds_zero_terms(self) -> bool:
        is_large = bool(self.step and max(self.step.sizes) > _MAX_UNFOLDED_LAYER_SIZE)
        return is_large if self._fold_override is None else self._fold_override

    @property
    def _trained_model(self) -> Model | None:
        """Return the model whose weights the step starts from, or None for fresh weights."""
        session = self.session
        # If the settings changed after training, trace the new settings with fresh weights.
        return session.model if session.is_current and not self._uses_fresh_weights else None

    def action_change_stage(self, delta: int) -> None:
        if self.tracer and self.stage_index + delta == len(STAGES):
            self.step = self.tracer.trace_step()
        self.stage_index, self.unit_position = max(0, self.stage_index + delta) % len(STAGES), 0
        self._shows_notes = False
        self.update_from_session()

    def action_cycle_unit(self, delta: int) -> None:
        self.unit_position = (self.unit_position + delta) % max(1, len(self.units))
        self.update_from_session()

    def action_change_layer(self, delta: int) -> None:
        if self.step and (first_unit := (self.selected_unit[0] + delta, 0)) in self.units:
            self.unit_position = self.units.index(first_unit)
            self.update_from_session()

    def action_toggle_zero_terms(self) -> None:
        self._fold_override = not self.folds_zero_terms
        self.update_from_session()

    def action_toggle_notes(self) -> None:
        self._shows_notes = not self._shows_notes
        self.update_from_session()

    def action_toggle_exact_gradient(self) -> None:
        if self.tracer and not self.tracer.has_gradient_deviation:
            self.controller.notify_user("This recipe uses the exact gradient already.")
            return
        stage_index, unit_position, self._uses_exact_gradient = (
            self.stage_index,
            self.unit_position,
            not self._uses_exact_gradient,
        )
        self.update_from_session()
        self.stage_index, self.unit_position = stage_index, unit_position  # Kept, for comparison
        self.update_from_session()

    def action_toggle_fresh_weights(self) -> None:
        self._uses_fresh_weights = not self._uses_fresh_weights
        self.update_from_session()

    def action_restart_steps(self) -> None:
        self._tracer_key = None
        self.update_from_session()

    def action_choose_sample(self) -> None:
        if self.session.step_file_path:
            raise UserError(
                f"The samples of {self.session.step_file_path.name} are used in a fixed order.",
                "Press Space to go to the next one, or e to edit them.",
            )
        self.controller.start_flow(self._choose_sample())

    def action_start_practice(self) -> None:
        self.controller.start_flow(self._run_practice())

    def action_edit_exercise(self) -> None:
        from tui_nn.ui.flows import exercises  # Lazy, for a step file's start-up time

        self.controller.start_flow(exercises.prompt_for_exercise(self.controller))

    async def _run_practice(self, initial_notice: str = "") -> None:
        from tui_nn.explain.practice import Practice
        from tui_nn.ui.dialogs.practice import PracticeDialog  # Lazy, for start-up time

        self._hides_results = True
        try:
            self.update_from_session()
            if not (self.tracer and self.step):
                raise UserError(self._error_message)
            while True:
                practice = self._practice  # Resume an unfinished practice of this step.
                if not (practice and practice.step is self.step and practice.question):
                    practice = self._practice = Practice(self.step)
                if not await PracticeDialog(
                    self.tracer, practice, initial_notice
                ).wait_for_result():
                    break
                self.step, self.stage_index, self.unit_position, initial_notice = (
                    self.tracer.trace_step(),
                    0,
                    0,
                    "",
                )
        finally:
            self._hides_results = False
            self.update_from_session()

    async def _choose_sample(self) -> None:
        sample_noun = self.session.data.sample_noun

        def parse_sample_number(text: str) -> int:
            if not (text.isdecimal() and len(text) < 10):
                raise UserError(
                    f"The {sample_noun} number cannot be {text!r}.", "Enter a whole number from 1."
                )
            self._create_tracer(int(text) - 1)
            return int(text)

        if sample_number := await PromptDialog(
            "Step on", f"The number of the {sample_noun}:", parse_sample_number
        ).wait_for_result():
            self._sample_index = sample_number - 1
            self.update_from_session()

    def _create_tracer(self, sample_index: int | None = None) -> StepTracer:
        session = self.session
        if session.step_file_path:
            return StepTracer.from_step_file(
                session.step_file_path, self._uses_exact_gradient, **session.options
            )
        sample_index = self._sample_index if sample_index is None else sample_index
        return StepTracer.from_data(
            session.data,
            session.recipe,
            self._trained_model,
            sample_index,
            self._uses_exact_gradient,
        )

    def _draw_header(self, width: int, height: int) -> list[Line]:
        tracer, step, job = self.tracer, self.step, self.session.job
        progress_lines = [render_progress_line(job, job.title, width)] if job else []
        if self._hides_results or not (tracer and step):
            return progress_lines
        error_text = f"error {format_number(step.error)}" if self.stage_index else ""
        if self.stage_index == len(STAGES) - 1:
            error_text += f" → {format_number(step.error_after)}"
        stage_lines = draw_step_header(tracer, step, STAGES[self.stage_index], error_text, width)
        return stage_lines + (progress_lines or [self._draw_hint(tracer, width)])

    def _draw_hint(self, tracer: StepTracer, width: int) -> Line:
        """Draw a warning if the recipe's rule is not the exact gradient, otherwise a key hint."""
        warning = tracer.gradient_deviation
        if tracer.has_gradient_deviation and not warning:
            warning = "The exact gradient, in place of the recipe's rule."
        if warning:
            return [(clip_text(f" {warning}", width), "warning")]
        hint = " i shows how the data and the rule are set up." if tracer.notes else ""
        if self._trained_model:
            hint = " Trained weights hardly move: f takes fresh ones. i shows the set-up."
        return [(hint, "muted")]

    def _draw_diagram(self, width: int, height: int) -> list[Line]:
        if self._hides_results or not self.step:
            return render_placeholder("The network shows here.", width, height)
        return draw_diagram(self.step, STAGES[self.stage_index], self.selected_unit, width, height)

    def _render_equations(self, width: int) -> list[Line]:
        if not (self.tracer and self.step):
            return render_placeholder(self._error_message, width, self.equations_pane.size.height)
        if self._hides_results:
            return []
        lines: list[Line] = []
        if self._shows_notes:
            for note in self.tracer.notes or ["The inputs are not scaled."]:
                lines += [*wrap_lines(note, width - 2), []]
        else:
            stage = STAGES[self.stage_index]
            for equation in self.step.get_equations(
                stage, *self.selected_unit, self.folds_zero_terms
            ):
                lines += [*_render_equation(equation, width - 2), []]
        return [[(" ", ""), *line] for line in lines[:-1]]
