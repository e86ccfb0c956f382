"""The grade of one hand calculation: its line grades, unanswered lines and score."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from tui_nn.errors import UserError
from tui_nn.explain.answer_checking import DecimalAnswer, LineGrade, format_line_name, grade_lines
from tui_nn.explain.step_sequence import StepSequence
from tui_nn.explain.tracer import Step
from tui_nn.formats.step_toml import StepSetup


@dataclass(frozen=True)
class Grade:
    line_grades: list[LineGrade]
    unanswered: list[str]  # Keys of [answers], in the order of the calculation

    @property
    def verdict_counts(self) -> Counter[str]:
        return Counter(line_grade.verdict for line_grade in self.line_grades)

    @property
    def line_count(self) -> int:
        return len(self.line_grades) + len(self.unanswered)

    @property
    def credited_count(self) -> int:
        return sum(line_grade.is_credited for line_grade in self.line_grades)

    @property
    def score(self) -> float:
        return self.credited_count / self.line_count


def grade_answers(
    step: Step | StepSequence, answers: Mapping[str, str], decimals: int | None = None
) -> Grade:
    """Grade `answers`, which maps line names to numbers as typed, against `step`.

    `decimals` is the required precision, as in `grade_lines`.
    """
    parsed_answers = {name: _parse_answer(name, text) for name, text in answers.items()}
    steps = step if isinstance(step, StepSequence) else StepSequence([step])
    line_grades = grade_lines(steps, parsed_answers, decimals)
    answered_names = {line_grade.equation.name for line_grade in line_grades}
    return Grade(
        line_grades,
        [format_line_name(name) for name in steps.equations if name not in answered_names],
    )


def _parse_answer(name: str, text: str) -> DecimalAnswer:
    try:
        return DecimalAnswer.parse(text)
    except UserError as error:
        raise UserError(f"The answer {name!r}: {error.message}", error.hint) from error


def grade_setup(setup: StepSetup, answers: Mapping[str, str], decimals: int | None = None) -> Grade:
    """Grade `answers` against the exercise `setup`, whose own answers are ignored."""
    return grade_answers(StepSequence.from_setup(setup), answers, decimals)
