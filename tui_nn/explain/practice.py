"""The state of a practice session on one step: its questions, answers and hidden values."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import override

import numpy as np

from tui_nn.explain import STAGES, Equation, Step
from tui_nn.explain.answer_checking import DecimalAnswer, LineGrade, grade_lines
from tui_nn.explain.formulas import Operand

_MAX_TERM_COUNT = 12  # Longer sums are too tedious to calculate by hand.
_MAX_SMALL_LAYER_SIZE = 6  # Up to this size, every unit or incoming weight is asked.
_SAMPLED_COUNT = 2  # Units or weights that are asked from a larger layer


@dataclass(eq=False)
class Question:
    stage: str
    equation: Equation
    answer_text: str = ""  # The latest answer
    grade: LineGrade | None = None  # The grade of `answer_text`
    was_wrong: bool = False
    has_hint: bool = False
    is_revealed: bool = False  # Whether the student revealed the solution

    @property
    def name(self) -> str:
        return self.equation.name

    @property
    def outcome(self) -> str:
        """The verdict; "corrected" if corrected after a wrong answer; "shown" if never answered."""
        if not self.grade:
            return "shown"
        return "corrected" if self.was_wrong and self.grade.is_credited else self.grade.verdict


class _AbridgedStep(Step):
    """A step without the updates that are not asked, since thousands would slow down grading."""

    @override
    def list_units(self, stage: str) -> list[tuple[int, int]]:
        units = super().list_units(stage)
        return [
            (layer, unit)
            for layer, unit in units
            if stage != "update" or unit in _select_units(self, layer)
        ]


class Practice:
    def __init__(self, step: Step) -> None:
        self.step, self._abridged_step = step, _AbridgedStep(**vars(step))
        all_questions = [
            question
            for stage in STAGES
            for question in _build_questions(self._abridged_step, stage)
        ]
        self.questions = [question for question in all_questions if _should_ask(step, question)]
        self.question_index = 0
        self._calculation_order = {
            question.name: index for index, question in enumerate(all_questions)
        }
        self._questions_by_name = {question.name: question for question in self.questions}
        self._exact_results = {
            question.name: question.equation.result for question in all_questions
        }
        self.covers_all_units = max(step.sizes) <= _MAX_SMALL_LAYER_SIZE

    @property
    def question(self) -> Question | None:
        return (
            self.questions[self.question_index]
            if self.question_index < len(self.questions)
            else None
        )

    @property
    def outcome_counts(self) -> Counter[str]:
        return Counter(question.outcome for question in self.questions[: self.question_index])

    def get_operand_text(self, name: str) -> str | None:
        """Return the value of line `name` for use in later lines, or None if it is still hidden.

        It is the student's answer if there is one, and otherwise the exact result.
        """
        if name not in self._calculation_order or (
            self.question
            and self._calculation_order[name] >= self._calculation_order[self.question.name]
        ):
            return None
        question = self._questions_by_name.get(name)
        return (
            question.answer_text
            if question and not question.is_revealed
            else self._exact_results[name]
        )

    def get_operand_value(self, name: str) -> float | None:
        text = self.get_operand_text(name)
        return None if text is None else DecimalAnswer.parse(text).value

    def get_operands(self, equation: Equation) -> dict[str, Operand]:
        """Return the operands of `equation` by placeholder, in the order of its template."""
        expression = equation.expression
        return {
            key: expression.operands[key] for key in re.findall(r"{(.+?)}", expression.template)
        }

    def submit_answer(self, answer_text: str) -> None:
        """Grade `answer_text`, and advance if it is credited. Otherwise the question repeats."""
        if not (question := self.question):
            return
        # Displayed operands count as answers, since the student calculates from them.
        reached_questions = self.questions[: self.question_index + 1]
        names = {reached.name for reached in reached_questions}
        for reached in reached_questions:
            names |= {operand.source for operand in self.get_operands(reached.equation).values()}
        texts = {name: text for name in names if name and (text := self.get_operand_text(name))}
        texts[question.name] = answer_text
        line_grades = grade_lines(
            self._abridged_step, {name: DecimalAnswer.parse(text) for name, text in texts.items()}
        )
        question.answer_text = answer_text
        question.grade = next(grade for grade in line_grades if grade.name == question.name)
        question.was_wrong |= question.grade.verdict == "wrong"
        if question.grade.is_credited:
            self.question_index += 1

    def accept_wrong_answer(self) -> None:
        """Advance to the next question, keeping the wrong or imprecise answer for later lines."""
        if self.question and self.question.grade:
            self.question_index += 1

    def reveal_hint(self) -> None:
        """Reveal the hint on the first call, and the solution on the second."""
        if question := self.question:
            question.is_revealed, question.has_hint = question.has_hint, True
            self.question_index += question.is_revealed


def _build_questions(step: Step, stage: str) -> list[Question]:
    """Return the questions of `stage`, ordered so that each depends only on earlier ones."""
    questions: list[Question] = []
    for layer, unit in step.list_units(stage):
        is_large = step.sizes[layer] > _MAX_SMALL_LAYER_SIZE
        equations = step.get_equations(stage, layer, unit, is_large)
        if stage == "update" and is_large:
            connections = list(
                dict.fromkeys(equation.name.partition("(")[2] for equation in equations)
            )
            selected_connections = {*connections[:_SAMPLED_COUNT], *connections[-1:]}
            equations = [
                equation
                for equation in equations
                if equation.name.partition("(")[2] in selected_connections
            ]
        questions += [Question(stage, equation) for equation in equations]
    if stage == "forward" and "softmax" in step.layers[-1].activation:
        questions.sort(key=lambda question: question.name[0] == "y")  # Each output needs every sum.
    return questions


def _should_ask(step: Step, question: Question) -> bool:
    """Return whether `question` is short, and concerns a selected unit and no frozen bias."""
    equation = question.equation
    is_short = equation.substituted_formula.count(" + ") <= _MAX_TERM_COUNT
    is_selected = equation.kind == "total" or equation.unit in _select_units(step, equation.layer)
    is_frozen = equation.name.startswith("b(") and not step.config.trains_biases
    return is_short and is_selected and not is_frozen


def _select_units(step: Step, layer: int) -> list[int]:
    """Return all unit indices of a small `layer`, or those with the largest |δ| of a large one."""
    order = np.argsort(-np.abs(step.layers[layer].deltas), kind="stable")
    return [
        int(unit)
        for unit in (order if len(order) <= _MAX_SMALL_LAYER_SIZE else order[:_SAMPLED_COUNT])
    ]
