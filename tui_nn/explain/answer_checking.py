"""Line-by-line grading of a hand calculation.

The step's equations are evaluated on the student's answers, so that one mistake costs one line.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches

from tui_nn.errors import UserError
from tui_nn.explain.diagnosis import Mistake, find_likeliest_mistake, list_candidate_lines
from tui_nn.explain.equations import Equation
from tui_nn.explain.error_patterns import CAUSES, WEIGHT_UNCHANGED
from tui_nn.explain.interval_evaluator import IntervalEvaluator
from tui_nn.explain.precision import RequiredPrecision, is_baseline, is_weight_unchanged
from tui_nn.explain.rounding import UNROUNDED, DecimalAnswer, Precision
from tui_nn.explain.step_sequence import StepSequence
from tui_nn.explain.tracer import Step
from tui_nn.text.strings import format_count

__all__ = ["DecimalAnswer", "LineGrade", "format_line_name", "grade_lines"]

# After this many mistakes, earlier lines are no longer searched, which bounds the grading time.
_MAX_FULL_SEARCHES = 8


@dataclass(frozen=True)
class LineGrade:
    name: str  # As spelled in the answers
    answer: DecimalAnswer
    exact_value: float
    verdict: str  # right, follows, imprecise or wrong
    cause: str | None
    equation: Equation
    mistake_lines: tuple[str, ...] = ()  # Names of the equations that contain the mistake
    required_decimals: int | None = None  # Set if the verdict is imprecise

    @property
    def is_credited(self) -> bool:
        return self.verdict in ("right", "follows")

    @property
    def hint(self) -> str:
        """A description of the mistake that does not reveal the correct value."""
        if self.verdict == "right":
            return "Right."
        if self.verdict == "follows":
            return "This follows from an earlier mistake; this line is calculated correctly."
        if self.required_decimals is not None:
            if self.answer.decimal_places >= self.required_decimals:
                advice = "This only follows from an earlier answer that was not calculated."
            else:
                advice = f"Give at least {format_count(self.required_decimals, 'decimal')}."
            return f"{CAUSES[self.cause]} {advice}" if self.cause else advice
        earlier_lines = ", ".join(name for name in self.mistake_lines if name != self.equation.name)
        if self.cause:
            return CAUSES[self.cause] + (f" Look at {earlier_lines}." if earlier_lines else "")
        if earlier_lines:
            return f"Several answers are wrong together, as if {earlier_lines} were wrong."
        formula = f"{self.equation.name} = {self.equation.formula}"
        return f"No common mistake gives this. Check the operands of {formula}."


def format_line_name(name: str) -> str:
    """Convert an equation name to a bare TOML key: w(h1→y1) becomes w_h1_y1."""
    key = "_".join(re.findall(r"[^\W_]+", name.replace("δ", " delta ").lower()))
    return re.sub(r"(?<![^_])e$", "E", key)


def grade_lines(
    step: Step | StepSequence, answers: Mapping[str, DecimalAnswer], decimals: int | None = None
) -> list[LineGrade]:
    """Return a grade for each of `answers`, in the order of the calculation.

    An answer with fewer than `decimals` decimals is imprecise, unless the omitted digits are
    zeros. By default, each needs enough to distinguish it from doing nothing.
    """
    steps = step if isinstance(step, StepSequence) else StepSequence([step])
    equations = steps.equations
    answer_keys = _match_answer_keys(equations, answers)
    answers = {name: answers[key] for name, key in answer_keys.items()}
    if decimals == 0:
        answers = {name: replace(answer, min_decimal_places=0) for name, answer in answers.items()}
    grader = _LineGrader(steps, answers, decimals)
    return [grader.grade_line(name, key) for name, key in answer_keys.items()]


class _LineGrader:
    """A grader that takes the lines in order, and propagates each mistake to the later ones."""

    def __init__(
        self,
        steps: StepSequence,
        answers: Mapping[str, DecimalAnswer],
        decimals: int | None,
    ) -> None:
        equations = steps.equations
        self._steps, self._equations, self._answers = steps, equations, answers
        self._required_precision = required = RequiredPrecision.from_answers(
            answers.values(), decimals
        )
        self._insufficient_names = {
            name
            for name, answer in answers.items()
            if not required.is_sufficient(equations[name], answer)
        }
        self._placeholder_names = self._insufficient_names | {
            name
            for name, answer in answers.items()
            if required.is_placeholder(equations[name], answer)
        }
        # An exact answer, such as 0.2, does not show how the student rounds.
        rounded_answers = [
            answer
            for other_name, answer in answers.items()
            if not math.isclose(answer.value, equations[other_name].value)
        ]
        precision = Precision.from_answers(rounded_answers, decimals)
        if any(equation.kind == "mean" for equation in equations.values()):
            # Adam divides by a tiny moment. If that could round to 0, any weight would match.
            precision = replace(precision, decimal_places=UNROUNDED.decimal_places)
        # The correct calculation, the student's, and the student's without its placeholders
        self._correct_evaluator = IntervalEvaluator(
            equations,
            answers,
            precision,
            propagates_mistakes=False,
            ignored_names=self._insufficient_names,
        )
        self._student_evaluator = IntervalEvaluator(
            equations, answers, precision, propagates_mistakes=True
        )
        self._calculated_evaluator = IntervalEvaluator(
            equations,
            answers,
            UNROUNDED,
            propagates_mistakes=True,
            ignored_names=self._placeholder_names,
        )
        self._mistake_count = 0

    def grade_line(self, name: str, key: str) -> LineGrade:
        """Grade the answer to the equation `name`, which the student wrote under `key`."""
        equation, answer = self._equations[name], self._answers[name]
        result = LineGrade(key, answer, equation.value, "right", None, equation)
        is_correct = self._correct_evaluator.matches_answer(name)
        default_cause = WEIGHT_UNCHANGED if is_weight_unchanged(equation, answer) else None
        if not is_correct and not self._student_evaluator.matches_answer(name):
            cause, overrides = self._diagnose_mistake(name)
            self._student_evaluator = self._student_evaluator.with_overrides(overrides)
            # A mistake or fitted value that gives a baseline would credit every later baseline.
            if cause and not is_baseline(equation, answer):
                self._calculated_evaluator = self._calculated_evaluator.with_overrides(overrides)
            self._mistake_count += 1
            cause = cause if overrides else default_cause
            return replace(result, verdict="wrong", cause=cause, mistake_lines=(*overrides,))
        needs_evidence = name in self._insufficient_names or (
            name in self._placeholder_names and not is_correct and self._uses_placeholder(name)
        )
        if needs_evidence:
            expected = self._calculated_evaluator.evaluate_line(name)
            if not self._required_precision.matches_padded(equation, answer, expected):
                value = sum(expected) / 2
                decimals = self._required_precision.get_required_decimals(equation, value)
                if is_correct:
                    decimals = max(decimals, answer.decimal_places + 1)
                return replace(
                    result, verdict="imprecise", cause=default_cause, required_decimals=decimals
                )
            is_correct &= not self._mistake_count  # It matches only the student's calculation.
        return result if is_correct else replace(result, verdict="follows")

    def _diagnose_mistake(self, name: str) -> Mistake:
        """Return the mistake that explains the wrong answer to line `name`, or (None, {})."""
        student, equation, answer = (
            self._student_evaluator,
            self._equations[name],
            self._answers[name],
        )
        candidate_lines = (
            list_candidate_lines(student, name)
            if self._mistake_count < _MAX_FULL_SEARCHES
            else [name]
        )
        cause, overrides = find_likeliest_mistake(self._steps, student, candidate_lines)
        if not overrides or name not in self._placeholder_names:
            return cause, overrides
        # Many mistakes give a placeholder by chance, so this one must give it exactly, or also
        # explain an answer that was calculated.
        expected = self._calculated_evaluator.with_overrides(overrides).evaluate_line(name)
        is_exact = self._required_precision.matches_padded(equation, answer, expected)
        if cause and is_exact and not is_weight_unchanged(equation, answer):
            return cause, overrides
        hypothesis = student.with_overrides(overrides)
        calculated_names = self._answers.keys() - self._placeholder_names
        if any(
            hypothesis.matches_answer(other_name) and not student.matches_answer(other_name)
            for other_name in calculated_names
        ):
            return cause, overrides
        return None, {}

    def _uses_placeholder(self, name: str) -> bool:
        """Return whether line `name` uses a placeholder, directly or through unanswered lines."""
        pending, visited = [name], set[str]()
        while pending:
            sources = set(self._equations[pending.pop()].expression.sources)
            if sources & self._placeholder_names:
                return True
            pending += sources - visited - self._answers.keys()
            visited |= sources
        return False


def _match_answer_keys(
    equations: Mapping[str, Equation], answers: Mapping[str, DecimalAnswer]
) -> dict[str, str]:
    """Return the key in `answers` of each answered equation, by name and in calculation order."""
    names_by_key = {format_line_name(name): name for name in equations}
    answer_keys: dict[str, str] = {}
    for key in answers:
        if (name := names_by_key.get(format_line_name(key))) is None:
            suggestions = (
                get_close_matches(format_line_name(key), names_by_key, 4, 0.4)
                or list(names_by_key)[:4]
            )
            raise UserError(
                f"This step has no line named {key!r}.",
                f"The nearest names are {', '.join(suggestions)}; explain prints every line.",
            )
        if answer_keys.setdefault(name, key) != key:
            raise UserError(
                f"{answer_keys[name]!r} and {key!r} name the same line.", "Remove one of them."
            )
    return {name: answer_keys[name] for name in equations if name in answer_keys}
