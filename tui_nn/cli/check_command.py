"""The check command, which grades one hand calculation or those of a class."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tui_nn.cli.output import CommandResult, Json
from tui_nn.cli.step_commands import get_step_overrides
from tui_nn.cli.usage import print_message
from tui_nn.errors import UserError
from tui_nn.explain import StepTracer
from tui_nn.explain.answer_checking import LineGrade
from tui_nn.explain.grading import Grade, grade_setup
from tui_nn.explain.issued_exercises import read_issued_exercises
from tui_nn.explain.submission_files import (
    SubmissionFile,
    find_submission_files,
    has_step_suffix,
    strip_step_suffix,
)
from tui_nn.explain.submissions import ClassGrades, grade_class
from tui_nn.formats.output_paths import check_output
from tui_nn.formats.step_toml import StepSetup, read_step_file
from tui_nn.report import class_grades, worked_step
from tui_nn.storage import make_directory, resolve_path, write_bytes
from tui_nn.text.strings import format_count

_FEEDBACK_SUFFIX = ".feedback.txt"
_MAX_STEM_BYTES = 180  # With the suffixes, within the usual limit of 255 bytes for a file name


def run_check(args: Namespace) -> CommandResult:
    if args.force and not (args.output or args.feedback):
        args.parser.error("--force applies only with -o or --feedback")
    if "" in (args.issued, args.output, args.feedback, *args.submissions):
        args.parser.error("A file or directory name is empty")
    paths = [Path(name) for name in args.submissions]
    is_single_file = len(paths) == 1 and not paths[0].is_dir()
    if is_single_file and not (args.issued or args.output or args.feedback):
        return _check_file(paths[0], args)
    grades = _grade_and_write(paths, args)
    document, first = class_grades.serialize_class(grades), grades.submissions[0]
    if not (is_single_file and first.grade):
        return document, class_grades.build_class_blocks(grades)
    setup = first.issued.setup if first.issued else _read_setup(paths[0], args)
    details, blocks = _describe_grade(setup, first.grade)
    details |= {"matches_issued": first.matches_issued, "submissions": document["submissions"]}
    return details, [*blocks, *class_grades.build_review_blocks(grades)]


def _check_file(path: Path, args: Namespace) -> CommandResult:
    if not has_step_suffix(path):
        raise UserError(
            f"{path} is not a step file.", "Give a file whose name ends in .toml, or a directory."
        )
    setup = _read_setup(path, args)
    if not setup.answers:
        raise UserError(
            f"{path} has no answers to check.",
            "Under a line [answers], write values such as h1 = 0.550, with no # before them.",
        )
    return _describe_grade(setup, grade_setup(setup, setup.answers, args.decimals))


def _read_setup(path: Path, args: Namespace) -> StepSetup:
    return read_step_file(path, **get_step_overrides(args))


def _describe_grade(setup: StepSetup, grade: Grade) -> CommandResult:
    tracer = StepTracer.from_setup(setup)
    tracer.trace_step()  # Sets the title
    document: Json = {
        "sign": tracer.sign,
        "answers": [_serialize_line_grade(line_grade) for line_grade in grade.line_grades],
        "unanswered": grade.unanswered,
        "score": grade.score,
    }
    return document, worked_step.build_grade_blocks(tracer, grade)


def _serialize_line_grade(line_grade: LineGrade) -> Json:
    return {
        "name": line_grade.name,
        "given": line_grade.answer.value,
        "exact": line_grade.exact_value,
        "verdict": line_grade.verdict,
        "cause": line_grade.cause,
    }


def _grade_and_write(paths: Sequence[Path], args: Namespace) -> ClassGrades:
    """Grade the submissions in `paths`, and write the outputs once all their paths are checked."""
    if args.output and Path(args.output).suffix.lower() != ".csv":
        raise UserError(f"The grades are CSV, but -o is {args.output}.", "End the name with .csv.")
    overrides = get_step_overrides(args)
    issued = read_issued_exercises(Path(args.issued), overrides) if args.issued else []
    files = _find_files(paths, args)
    feedback_paths = _make_feedback_paths(Path(args.feedback), files) if args.feedback else []
    input_paths = [*(file.path for file in files), *(exercise.path for exercise in issued)]
    _check_outputs(args, feedback_paths, input_paths)
    issued_paths = {resolve_path(exercise.path) for exercise in issued}
    if any(resolve_path(file.path) in issued_paths for file in files):
        print_message("Some hand-ins are the --issued files themselves, so no alteration can show.")
    grades = grade_class(files, issued, overrides, args.decimals)
    with _restrict_permissions():
        if args.output:
            write_bytes(args.output, class_grades.encode_grades_csv(grades))
            print_message(f"Wrote {args.output}.")
        if args.feedback:
            make_directory(Path(args.feedback))
            for path, submission in zip(feedback_paths, grades.submissions, strict=True):
                write_bytes(path, class_grades.format_feedback(submission).encode())
            print_message(f"Wrote {format_count(len(files), 'feedback file')} in {args.feedback}.")
    return grades


def _find_files(paths: Sequence[Path], args: Namespace) -> list[SubmissionFile]:
    """Return the submissions in `paths`, without the issued files and this command's outputs."""
    excluded_paths = {resolve_path(name) for name in (args.issued, args.output) if name}
    feedback_directory = resolve_path(args.feedback) if args.feedback else None

    def is_excluded(path: Path) -> bool:
        return path in excluded_paths or path.name.endswith(_FEEDBACK_SUFFIX)

    files = [
        file
        for file in find_submission_files(paths, is_excluded)
        if resolve_path(file.path) != feedback_directory or not file.error
    ]
    if not files:
        raise UserError(
            f"There are no hand-ins in {', '.join(map(str, paths))}.",
            "Give the students' .toml files, or the directory that holds them.",
        )
    return files


def _make_feedback_paths(directory: Path, files: Sequence[SubmissionFile]) -> list[Path]:
    """Return a path in `directory` for each of `files`, unique even if letter case is ignored."""
    paths: dict[str, Path] = {}
    for file in files:
        stem = re.sub(r"[^\w ().-]+", "_", strip_step_suffix(file.name)).lstrip("._- ")
        stem = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore") or "hand-in"
        name, copy_number = stem, 1
        while name.casefold() in paths:
            copy_number += 1
            name = f"{stem}~{copy_number}"
        paths[name.casefold()] = directory / (name + _FEEDBACK_SUFFIX)
    return list(paths.values())


def _check_outputs(args: Namespace, feedback_paths: list[Path], input_paths: list[Path]) -> None:
    overwrite_hint = None if args.force else "Choose another name, or add --force."
    if args.output:
        check_output(args.output, input_paths, overwrite_hint)
    if not (args.feedback and os.path.lexists(args.feedback)):
        return
    if not Path(args.feedback).is_dir():
        raise UserError(f"--feedback {args.feedback} is not a directory.", "Choose another name.")
    resolved_input_paths = set(map(resolve_path, input_paths))
    for path in feedback_paths:
        if path.is_symlink() or resolve_path(path) in resolved_input_paths:
            raise UserError(
                f"{path} is an input file or a symbolic link, and would be overwritten.",
                "Choose another directory for --feedback.",
            )
        check_output(path, overwrite_hint=overwrite_hint)


@contextmanager
def _restrict_permissions() -> Iterator[None]:
    """Make new files and directories private, since students may use the same server."""
    previous_umask = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(previous_umask)
