"""The practice mode of the Step view: a modal screen in which the student types answers."""

from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from tui_nn.errors import UserError
from tui_nn.explain import StepTracer
from tui_nn.explain.practice import Practice, Question
from tui_nn.text.layout import clip_text
from tui_nn.text.strings import format_count
from tui_nn.ui.dialogs.dialog import Dialog, Field
from tui_nn.ui.keys import bind_key
from tui_nn.ui.widgets.canvas import CallbackPane
from tui_nn.ui.widgets.lines import Line, format_paragraph
from tui_nn.ui.widgets.operand_list import describe_equation, list_operands
from tui_nn.ui.widgets.row_list import ScrollingText
from tui_nn.ui.widgets.stages import draw_step_header
from tui_nn.ui.widgets.step_diagram import draw_diagram

# Outcome: (symbol, text role, description)
_OUTCOME_STYLES = {
    "right": ("✓", "success", "right"),
    "corrected": ("✓", "success", "put right"),
    "follows": ("~", "warning", "follows from an earlier figure"),
    "imprecise": ("≈", "warning", "imprecise"),
    "wrong": ("✗", "error", "wrong"),
    "shown": ("·", "muted", "shown"),
}


class _AnswerField(Field):
    @override
    def check_consume_key(self, key: str, character: str | None) -> bool:
        return character != "?" and super().check_consume_key(key, character)


class PracticeDialog(Dialog[bool]):
    """The questions of one training step. Its result is True to continue with the next."""

    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("enter", "accept"),
        bind_key("question_mark,f1", "reveal_hint"),
        bind_key("pageup,up", "scroll_operands(-3)"),
        bind_key("pagedown,down", "scroll_operands(3)"),
    ]

    def __init__(self, tracer: StepTracer, practice: Practice, welcome_text: str = "") -> None:
        super().__init__("", "", classes="practice")
        self.tracer, self.practice = tracer, practice
        self._welcome_text, self._error_message = welcome_text, ""
        self._field = _AnswerField(placeholder="your figure")
        self._operand_panel = ScrollingText(self._render_operands, "Given", "given")
        self._operand_panel.can_focus = False
        self._stage_panel = CallbackPane(self._draw_stages, id="stages")
        self._diagram_panel = CallbackPane(self._draw_diagram, "Network", "sketch")
        self._answer_panel = CallbackPane(self._draw_answers, "Your working", "working")
        self._key_panel = CallbackPane(self._draw_keys, id="practice-keys")

    @override
    def compose(self) -> ComposeResult:
        left_column = Vertical(self._diagram_panel, self._operand_panel, id="sheet")
        input_row = Horizontal(self._field, id="entry")
        yield Vertical(
            self._stage_panel,
            Horizontal(left_column, Vertical(self._answer_panel, input_row, id="answers")),
            self._key_panel,
            id="practice",
        )

    def action_accept(self) -> None:
        practice, answer_text = self.practice, self._field.value.strip()
        if not practice.question:
            self.close_with_result(True)
            return
        try:
            if answer_text:
                practice.submit_answer(answer_text)
            else:
                practice.accept_wrong_answer()
        except UserError as error:
            self._field.select_all()
            self._refresh_panels(str(error))
        else:
            self._field.value = ""
            self._refresh_panels()

    def action_reveal_hint(self) -> None:
        question = self.practice.question
        self.practice.reveal_hint()
        if question is not self.practice.question:
            self._field.value = ""
        self._refresh_panels()

    def action_scroll_operands(self, offset: int) -> None:
        self._operand_panel.action_slide(offset)

    def _refresh_panels(self, error_message: str = "") -> None:
        self._error_message, self._operand_panel.top_line = error_message, 0
        self._field.display = bool(self.practice.question)
        self._operand_panel.set_titles("Given" if self.practice.question else "To look at again")
        for pane in (
            self._stage_panel,
            self._diagram_panel,
            self._operand_panel,
            self._answer_panel,
            self._key_panel,
        ):
            pane.redraw()

    def _draw_stages(self, width: int, height: int) -> list[Line]:
        practice, question = self.practice, self.practice.question
        progress_text = (
            f"{practice.question_index + 1} of {len(practice.questions)}" if question else "done"
        )
        stage = question.stage if question else ""
        lines = draw_step_header(
            self.tracer, practice.step, stage, f"practice: {progress_text}", width
        )
        return [*lines, [(clip_text(f" {self.tracer.gradient_deviation}", width), "warning")]]

    def _draw_diagram(self, width: int, height: int) -> list[Line]:
        practice = self.practice
        current_question = practice.question or practice.questions[-1]
        selected_unit = current_question.equation.layer, current_question.equation.unit
        return draw_diagram(
            practice.step,
            current_question.stage,
            selected_unit,
            width,
            height,
            practice.get_operand_value,
        )

    def _render_operands(self, width: int) -> list[Line]:
        practice = self.practice
        if not practice.question:
            review_questions = [
                question
                for question in practice.questions
                if question.was_wrong or question.is_revealed or question.outcome == "imprecise"
            ]
            texts = [
                f"{question.name} = {question.equation.result}" for question in review_questions
            ] or ["Nothing."]
            return [line for text in texts for line in format_paragraph(text, width)]
        rows = list_operands(practice, practice.question.equation)
        column_width = max((len(row[0]) + 2 for row in rows if len(row) > 1), default=0)
        return [[(" " + "".join(cell.ljust(column_width) for cell in row), "")] for row in rows]

    def _draw_answers(self, width: int, height: int) -> list[Line]:
        """Draw the last `height` lines of the answer log, ending with the current question."""
        practice, question = self.practice, self.practice.question
        texts = (
            []
            if practice.question_index
            else [(text, "muted") for text in self._format_introduction()]
        )
        for answered_question in practice.questions[: practice.question_index][-height:]:
            texts += _format_graded_answer(answered_question)
        texts.append(("", ""))
        texts += self._format_question(question) if question else self._format_summary()
        if self._error_message:
            texts.append((f"✗ {self._error_message}", "error"))
        lines = [
            line
            for text, role in texts
            for line in format_paragraph(text, width, role, 0 if text[:1].isupper() else 2)
        ]
        return [*([] for _ in range(height - len(lines))), *lines[-height:]]

    def _format_introduction(self) -> list[str]:
        texts = [
            self._welcome_text,
            "Work each figure out, to three decimals or more, and type it.",
        ]
        if self.practice.step.number > 1:
            texts.append("This step starts from the exact weights.")
        if not self.practice.covers_all_units:
            texts.append("The network is large, so only some of its figures are asked.")
        return [text for text in texts if text]

    def _format_question(self, question: Question) -> list[tuple[str, str]]:
        texts = _format_graded_answer(question) if question.grade else []
        grade = question.grade
        if grade and grade.verdict == "imprecise" and not question.has_hint:
            texts.append((grade.hint, "primary"))
        if question.has_hint:
            formula = f"{question.name} = {question.equation.formula}"
            hint = grade.hint if grade else formula
            texts.append(
                (f"Hint: {hint}" if formula in hint else f"Hint: {hint} {formula}", "primary")
            )
        prompt = (
            f"▶ {question.name} = ?  ({describe_equation(self.practice.step, question.equation)})"
        )
        return [*texts, (prompt, "bold accent")]

    def _format_summary(self) -> list[tuple[str, str]]:
        practice, outcome_counts = self.practice, self.practice.outcome_counts
        count_text = format_count(len(practice.questions), "figure")
        return [(f"Step {practice.step.number} is done. Of {count_text}:", "bold")] + [
            (f"{symbol} {description}: {outcome_counts[outcome]}", role)
            for outcome, (symbol, role, description) in _OUTCOME_STYLES.items()
            if outcome_counts[outcome]
        ]

    def _draw_keys(self, width: int, height: int) -> list[Line]:
        hints = {"enter": "next step"}
        if question := self.practice.question:
            hints["enter"] = "check, or go on with your figure" if question.grade else "check"
            hints["?"] = "solution" if question.has_hint else "hint"
        hints["esc"] = "see the results"
        spans = (
            ((f" {name}", "bold accent"), (f" {hint} ", "muted")) for name, hint in hints.items()
        )
        return [[span for pair in spans for span in pair]]


def _format_graded_answer(question: Question) -> list[tuple[str, str]]:
    """Return (text, role) pairs for the grade of `question` and its solution, if revealed."""
    texts = []
    if grade := question.grade:
        symbol, role, description = _OUTCOME_STYLES[question.outcome]
        cause = f": {grade.cause.replace('-', ' ')}" if grade.cause else ""
        texts.append(
            (f"{symbol} {question.name} = {question.answer_text}, {description}{cause}", role)
        )
    if question.is_revealed:
        equation = question.equation
        texts.append(
            (f"· {equation.name} = {equation.substituted_formula} = {equation.result}", "")
        )
    return texts
