"""A class's grades as terminal blocks, CSV and JSON, and each student's feedback as text."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from tui_nn.explain.answer_checking import LineGrade, format_line_name
from tui_nn.explain.grading import Grade
from tui_nn.explain.submissions import VERDICTS, ClassGrades, Submission
from tui_nn.formats.writing import encode_csv_rows
from tui_nn.report.blocks import Block, PreformattedBlock, TableBlock
from tui_nn.text.layout import wrap_text
from tui_nn.text.numbers import Cell
from tui_nn.text.strings import escape_control_characters, format_count, format_list

_TEXT_WIDTH = 78
_MAX_COMMON_MISTAKES = 5
_MAX_COMMON_LINES = 3
_CSV_COLUMNS = (
    *("student", "file", "issued", "score", "points", "lines", *VERDICTS, "unanswered"),
    *("first_mistake", "cause", "matches_issued", "notes", "error"),
)


def build_class_blocks(grades: ClassGrades) -> Iterator[Block]:
    """Yield a row for each submission, the commonest mistakes, and everything to review."""
    submissions = grades.submissions
    groups = [*grades.find_duplicates().values(), *grades.find_repeated_students().values()]
    duplicates = {submission for group in groups for submission in group}
    flagged = duplicates | {entry for entry in submissions if entry.error or list_notes(entry)}
    columns = ["student", "score", "mistakes", "blank", "first mistake"]
    rows = [_build_row(submission, submission in flagged) for submission in submissions]
    yield TableBlock("grades", "Grades", columns, rows, never_truncate=True)
    scores = [submission.grade.score for submission in submissions if submission.grade]
    summary = f"Graded {len(scores):,} of {format_count(len(submissions), 'hand-in')}."
    summary += f" Mean score: {sum(scores) / len(scores):.0%}." if scores else ""
    yield summary + " Rows marked ! are explained below." * bool(flagged)
    if rows := _count_common_mistakes(submissions):
        yield TableBlock("mistakes", "Commonest mistakes", ["cause", "hand-ins", "mostly in"], rows)
    yield from build_review_blocks(grades)
    if missing_names := [exercise.path.name for exercise in grades.find_missing()]:
        yield _build_list("Issued, with no hand-in", [", ".join(missing_names)])
    if not grades.issued:
        yield "Each file was graded against its own numbers. Add --issued to detect altered ones."


def build_review_blocks(grades: ClassGrades) -> Iterator[Block]:
    """Yield the lists of duplicate, altered and ungraded submissions."""
    submissions = grades.submissions
    entries_by_title = {
        "Several hand-ins for one issued file": [
            f"{exercise.path.name}: {', '.join(submission.file.name for submission in group)}"
            for exercise, group in grades.find_duplicates().items()
        ],
        "Several hand-ins under one student's name": [
            f"{student}: {', '.join(submission.file.name for submission in group)}"
            for student, group in grades.find_repeated_students().items()
        ],
        "Altered exercises and unknown answers": [
            f"{entry.file.name}: {note}" for entry in submissions for note in list_notes(entry)
        ],
        "Not graded": [f"{entry.file.name}: {entry.error}" for entry in submissions if entry.error],
    }
    yield from (_build_list(title, items) for title, items in entries_by_title.items() if items)


def list_notes(submission: Submission) -> list[str]:
    """Return the warnings about `submission`. They name no other student."""
    notes = []
    if submission.issued and submission.altered_keys:
        notes.append(
            f"Altered: {format_list(submission.altered_keys, 8)}. "
            f"Graded against the issued {submission.issued.path.name}."
        )
    if submission.unknown_answers:
        names = format_list(submission.unknown_answers, 8)
        notes.append(f"These answers name no line, and were not counted: {names}.")
    return notes


def serialize_class(grades: ClassGrades) -> dict[str, Any]:
    return {
        "submissions": [_serialize_submission(submission) for submission in grades.submissions],
        "duplicates": {
            exercise.path.name: [str(submission.file.path) for submission in group]
            for exercise, group in grades.find_duplicates().items()
        },
        "missing": [exercise.path.name for exercise in grades.find_missing()],
    }


def encode_grades_csv(grades: ClassGrades) -> bytes:
    """Return a row for each submission. One that was not graded has an empty score, not 0."""
    duplicates, repeated_students = grades.find_duplicates(), grades.find_repeated_students()
    rows: list[list[Cell]] = [list(_CSV_COLUMNS)]
    for submission in grades.submissions:
        record, notes = _serialize_submission(submission), list_notes(submission)
        if submission.issued and (group := duplicates.get(submission.issued)):
            notes.append(f"One of {len(group)} hand-ins for this issued file.")
        if group := repeated_students.get(submission.file.student):
            notes.append(f"{len(group)} hand-ins were graded under this student's name.")
        record |= {"file": submission.file.name, "notes": " ".join(notes)}
        if submission.matches_issued is not None:
            record["matches_issued"] = "yes" if submission.matches_issued else "no"
        if grade := submission.grade:
            record |= {
                "score": round(grade.score, 4),
                "points": grade.credited_count,
                "lines": grade.line_count,
                "unanswered": len(grade.unanswered),
            }
        cells = (record.get(column) for column in _CSV_COLUMNS)
        rows.append(
            [escape_control_characters(cell) if isinstance(cell, str) else cell for cell in cells]
        )
    return encode_csv_rows(rows)


def format_feedback(submission: Submission) -> str:
    """Return the text for one student: their own answers and verdicts, but no exact value."""
    paragraphs = [f"Feedback on {submission.file.name}", ""]
    if grade := submission.grade:
        lines = format_count(grade.line_count, "line")
        paragraphs += [f"Score: {grade.credited_count:,} of {lines} ({_format_score(grade)})."]
        paragraphs += [*list_notes(submission), ""]
        paragraphs += [
            f"{line.name} = {line.answer}: {line.verdict}."
            + f" {line.hint}" * (line.verdict != "right")
            for line in grade.line_grades
        ]
        if grade.unanswered:
            paragraphs += ["", f"Unanswered: {', '.join(grade.unanswered)}."]
    else:
        paragraphs.append(f"Not graded. {submission.error}")
    return "".join(f"{line}\n" for text in paragraphs for line in wrap_text(text, _TEXT_WIDTH, 4))


def _serialize_submission(submission: Submission) -> dict[str, Any]:
    grade, mistakes = submission.grade, submission.mistakes
    return {
        "file": str(submission.file.path),
        "student": submission.file.student,
        "issued": submission.issued.path.name if submission.issued else None,
        "score": grade.score if grade else None,
        **{verdict: grade.verdict_counts[verdict] if grade else None for verdict in VERDICTS},
        "unanswered": grade.unanswered if grade else None,
        "first_mistake": mistakes[0].name if mistakes else None,
        "cause": _get_cause(mistakes[0]) if mistakes else None,
        "matches_issued": submission.matches_issued,
        "altered": submission.altered_keys,
        "unknown_answers": submission.unknown_answers,
        "error": submission.error,
    }


def _build_row(submission: Submission, is_flagged: bool) -> list[Cell]:
    student = "! " * is_flagged + submission.file.student
    grade, mistakes = submission.grade, submission.mistakes
    if not grade:
        return [student, "", None, None, "not graded"]
    first_mistake = f"{mistakes[0].name} {_get_cause(mistakes[0])}" if mistakes else ""
    score = f"{_format_score(grade):>5}"
    return [student, score, len(mistakes), len(grade.unanswered), first_mistake]


def _count_common_mistakes(submissions: list[Submission]) -> list[list[Cell]]:
    """Return (cause, submission count, most frequent lines) for the most frequent causes."""
    submission_counts: Counter[str] = Counter()
    line_counts: dict[str, Counter[str]] = {}
    for submission in submissions:
        submission_counts.update(sorted({_get_cause(line) for line in submission.mistakes}))
        for line in submission.mistakes:
            line_counts.setdefault(_get_cause(line), Counter())[format_line_name(line.name)] += 1
    return [
        [cause, count, ", ".join(dict(line_counts[cause].most_common(_MAX_COMMON_LINES)))]
        for cause, count in submission_counts.most_common(_MAX_COMMON_MISTAKES)
    ]


def _get_cause(mistake: LineGrade) -> str:
    return mistake.cause or ("imprecise" if mistake.verdict == "imprecise" else "unknown")


def _format_score(grade: Grade) -> str:
    """Format the score as a percentage, rounded down so that only complete work shows 100%."""
    return f"{100 * grade.credited_count // grade.line_count}%"


def _build_list(title: str, items: list[str]) -> PreformattedBlock:
    lines = [line for item in items for line in wrap_text(item, _TEXT_WIDTH - 2, 2)]
    return PreformattedBlock(title, lines)
