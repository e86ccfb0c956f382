"""Grading of a class's submissions. A file that cannot be graded affects only its own result."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tui_nn.errors import UserError
from tui_nn.explain.answer_checking import LineGrade, format_line_name
from tui_nn.explain.grading import Grade, grade_setup
from tui_nn.explain.issued_exercises import IssuedExercise, match_by_name, match_exercise
from tui_nn.explain.submission_files import SubmissionFile, has_step_suffix
from tui_nn.formats.step_toml import StepSetup, read_step_file, read_step_keys
from tui_nn.storage import read_bytes

VERDICTS = ("right", "follows", "imprecise", "wrong")
_NOT_A_STEP_FILE = "It is not a step file (.toml)."


@dataclass(eq=False)
class Submission:
    """The result for one file, which has either a `grade` or an `error`."""

    file: SubmissionFile
    grade: Grade | None = None
    error: str | None = None
    issued: IssuedExercise | None = None
    matches_issued: bool | None = None  # None if nothing was issued, or the file is unreadable
    altered_keys: list[str] = field(default_factory=list)
    unknown_answers: list[str] = field(default_factory=list)  # Names that match no line

    @property
    def mistakes(self) -> list[LineGrade]:
        """The wrong and the imprecise lines, in the order of the calculation."""
        line_grades = self.grade.line_grades if self.grade else []
        return [line_grade for line_grade in line_grades if not line_grade.is_credited]


@dataclass(frozen=True)
class ClassGrades:
    submissions: list[Submission]
    issued: Sequence[IssuedExercise]

    def find_duplicates(self) -> dict[IssuedExercise, list[Submission]]:
        """Return the submissions of each issued exercise that has more than one."""
        return {
            exercise: group
            for exercise, group in self._group_by_exercise().items()
            if len(group) > 1
        }

    def find_repeated_students(self) -> dict[str, list[Submission]]:
        """Return the graded submissions of each student who has more than one."""
        groups: dict[str, list[Submission]] = {}
        for submission in self.submissions:
            if submission.grade:
                groups.setdefault(submission.file.student, []).append(submission)
        return {student: group for student, group in groups.items() if len(group) > 1}

    def find_missing(self) -> list[IssuedExercise]:
        """Return the issued exercises that have no submission."""
        return [exercise for exercise, group in self._group_by_exercise().items() if not group]

    def _group_by_exercise(self) -> dict[IssuedExercise, list[Submission]]:
        groups: dict[IssuedExercise, list[Submission]] = {exercise: [] for exercise in self.issued}
        for submission in self.submissions:
            if submission.issued:
                groups[submission.issued].append(submission)
        return groups


def grade_class(
    files: Sequence[SubmissionFile],
    issued: Sequence[IssuedExercise],
    overrides: Mapping[str, Any],
    decimals: int | None = None,
) -> ClassGrades:
    """Grade each of `files` against its exercise in `issued`.

    If `issued` is empty, each is graded against its own setup, with `overrides` applied.
    """
    submissions = [Submission(file) for file in files]
    for submission in submissions:
        try:
            _grade_submission(submission, issued, overrides, decimals)
        except UserError as error:
            message = str(error).removeprefix(f"{submission.file.path}: ")
            submission.error = message.replace(f"{submission.file.path} is ", "It is ", 1)
    return ClassGrades(submissions, issued)


def _grade_submission(
    submission: Submission,
    issued: Sequence[IssuedExercise],
    overrides: Mapping[str, Any],
    decimals: int | None,
) -> None:
    """Fill in `submission`. If UserError is raised, the fields that are known remain set."""
    file = submission.file
    try:
        keys = _read_keys(file)
    except UserError:
        if len(matches := match_by_name(issued, file.uploaded_stem)) == 1:
            submission.issued = matches[0]
        raise
    if issued:
        submission.matches_issued = False
        submission.issued = match_exercise(issued, file.uploaded_stem, keys)
        _reject_misplaced_answers(file.path, keys, submission.issued.setup)
        submission.altered_keys = submission.issued.list_altered_keys(keys)
        submission.matches_issued = not submission.altered_keys
        setup = submission.issued.setup
    else:
        setup = read_step_file(file.path, **overrides)
    answers = keys.get("answers", {})
    try:
        submission.grade, submission.unknown_answers = _grade_known_answers(
            setup, answers, decimals
        )
    except UserError as error:
        names = [name for name in answers if repr(name) in error.message]
        line_number = _find_line_number(file.path, names[0]) if names else None
        prefix = f"Line {line_number}: " if line_number else ""
        raise UserError(prefix + error.message, error.hint) from error


def _read_keys(file: SubmissionFile) -> dict[str, Any]:
    """Return the keys of `file`. One with another suffix is accepted if it holds a step."""
    if file.error:
        raise UserError(file.error)
    if has_step_suffix(file.path):
        return read_step_keys(file.path)
    try:
        keys = read_step_keys(file.path)
    except UserError as error:
        raise UserError(_NOT_A_STEP_FILE) from error
    if keys.keys().isdisjoint(("weights", "answers")):
        raise UserError(_NOT_A_STEP_FILE)
    return keys


def _reject_misplaced_answers(path: Path, keys: Mapping[str, Any], setup: StepSetup) -> None:
    """Raise UserError if one of the top-level `keys` names a line of the calculation."""
    if not (extra_names := [name for name in keys if re.search(r"\d|^E$", name)]):
        return
    line_names = grade_setup(setup, {}, None).unanswered
    for name in extra_names:
        if format_line_name(name) in line_names:
            raise UserError(
                f"Line {_find_line_number(path, name)}: the answer {name!r} is outside [answers].",
                "Put a line [answers] above the first answer.",
            )


def _grade_known_answers(
    setup: StepSetup, answers: Mapping[str, str], decimals: int | None
) -> tuple[Grade, list[str]]:
    """Return the grade of the `answers` that name a line, and the names of the others."""
    try:
        return grade_setup(setup, answers, decimals), []
    except UserError:
        line_names = set(grade_setup(setup, {}, decimals).unanswered)
    known = {name: text for name, text in answers.items() if format_line_name(name) in line_names}
    return grade_setup(setup, known, decimals), [name for name in answers if name not in known]


def _find_line_number(path: Path, answer_name: str) -> int | None:
    pattern = re.compile(rf"""\s*["']?{re.escape(answer_name)}["']?\s*=""")
    lines = read_bytes(path).decode(errors="replace").split("\n")
    return next((number for number, line in enumerate(lines, 1) if pattern.match(line)), None)
