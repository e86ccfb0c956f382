"""The exercises that a teacher issued, and the matching of a submission to one of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tui_nn.errors import UserError
from tui_nn.explain.submission_files import has_step_suffix, is_hidden, strip_step_suffix
from tui_nn.formats.step_toml import StepSetup, parse_step_setup, read_step_file, read_step_keys
from tui_nn.text.strings import format_list

# Unrelated generated exercises share about a tenth of their numbers, and small ones up to half.
_MIN_SHARED_FRACTION = 0.6
_NUMBER_KEYS = ("inputs", "targets", "weights", "biases", "rate")


@dataclass(frozen=True, eq=False)
class IssuedExercise:
    path: Path
    keys: dict[str, Any]  # As in the file
    setup: StepSetup  # With the command line's overrides

    @cached_property
    def numbers(self) -> frozenset[tuple[str, float]]:
        return _collect_numbers(self.keys)

    @cached_property
    def normalized_stem(self) -> str:
        return _normalize_stem(strip_step_suffix(self.path.name))

    def list_altered_keys(self, keys: Mapping[str, Any]) -> list[str]:
        """Return the names of the `keys` that make the calculation differ from the issued one."""
        names = [
            name.replace("_", "-")
            for name in {**self.keys, **keys}
            if name not in ("title", "answers") and keys.get(name) != self.keys.get(name)
        ]
        return names if names and not _is_same_calculation(self.keys, keys) else []


def read_issued_exercises(path: Path, overrides: Mapping[str, Any]) -> list[IssuedExercise]:
    """Read the step files directly in the directory `path`, or the one step file `path`."""
    try:
        paths = [path] if path.is_file() else sorted(path.iterdir())
    except OSError as error:
        raise UserError(
            f"Cannot read --issued {path}: {error.strerror}.",
            "Give the directory of the files that exercise wrote.",
        ) from error
    exercises = [
        IssuedExercise(file, read_step_keys(file), read_step_file(file, **overrides))
        for file in paths
        if has_step_suffix(file) and not is_hidden(file.name) and file.is_file()
    ]
    if not exercises:
        raise UserError(
            f"--issued {path} has no .toml file.",
            "Give the directory of the files that exercise wrote.",
        )
    return exercises


def match_by_name(exercises: Sequence[IssuedExercise], stem: str) -> list[IssuedExercise]:
    """Return the `exercises` with the longest name that occurs in `stem` as whole words."""
    stem = _normalize_stem(re.sub(r"\(\d+\)$", "", stem))
    matches = [
        exercise
        for exercise in exercises
        if exercise.normalized_stem == stem
        # A bare number inside a longer name may be a date or a student's number.
        or (exercise.normalized_stem in stem and not exercise.normalized_stem.strip().isdigit())
    ]
    max_length = max((len(match.normalized_stem) for match in matches), default=0)
    return [match for match in matches if len(match.normalized_stem) == max_length]


def match_exercise(
    exercises: Sequence[IssuedExercise], stem: str, keys: Mapping[str, Any]
) -> IssuedExercise:
    """Return the exercise that a file's `stem` and `keys` identify, or raise UserError.

    The title and the numbers never outvote the file name, because a classmate's file that is
    submitted under the student's own file name would then get the classmate's score.
    """
    by_name = match_by_name(exercises, stem)
    title = keys.get("title")
    by_title = [exercise for exercise in exercises if title and exercise.keys.get("title") == title]
    by_numbers = _match_by_numbers(exercises, keys)
    evidence = {"file name": by_name, "title": by_title, "numbers": by_numbers}
    candidate_sets = [set(matches) for matches in evidence.values() if matches]
    if not candidate_sets:
        raise UserError("Its file name, title and numbers match no issued exercise.")
    # A title that several exercises share does not confirm a file name.
    confirmed = {*by_numbers, *(by_title if len(by_title) == 1 else ())}
    candidates = set.intersection(*candidate_sets) or set(by_name) & confirmed
    if len(candidates) > 1:
        candidates = {
            candidate for candidate in candidates if not candidate.list_altered_keys(keys)
        } or candidates
    if len(candidates) == 1:
        return candidates.pop()
    descriptions = [
        f"by {source} {format_list([match.path.name for match in matches], 3)}"
        for source, matches in evidence.items()
        if matches
    ]
    raise UserError(f"It matches several issued exercises: {'; '.join(descriptions)}.")


def _match_by_numbers(
    exercises: Sequence[IssuedExercise], keys: Mapping[str, Any]
) -> list[IssuedExercise]:
    """Return the `exercises` that share the most numbers with `keys`, if they share enough."""
    numbers = _collect_numbers(keys)
    fractions = [len(numbers & exercise.numbers) / len(exercise.numbers) for exercise in exercises]
    threshold = max(_MIN_SHARED_FRACTION, *fractions)
    pairs = zip(exercises, fractions, strict=True)
    return [exercise for exercise, fraction in pairs if fraction >= threshold]


def _collect_numbers(keys: Mapping[str, Any]) -> frozenset[tuple[str, float]]:
    """Return (key and index, value) for each number that defines the exercise `keys`."""
    return frozenset(
        (f"{name} {index}", number)
        for name in _NUMBER_KEYS
        for index, number in enumerate(_flatten_numbers(keys.get(name)))
    )


def _flatten_numbers(value: Any) -> Iterator[float]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += reversed(item)
        elif isinstance(item, int | float):
            yield item


def _normalize_stem(stem: str) -> str:
    """Return the words and numbers of `stem`, each between spaces: Ex_07 becomes ' ex 07 '."""
    return f" {' '.join(re.findall(r'\d+|[^\W\d_]+', stem.casefold()))} "


def _is_same_calculation(first_keys: Mapping[str, Any], second_keys: Mapping[str, Any]) -> bool:
    """Return whether both give equal setups, as when one only spells out a default."""
    try:
        return _describe_calculation(first_keys) == _describe_calculation(second_keys)
    except UserError:
        return False


def _describe_calculation(keys: Mapping[str, Any]) -> list[Any]:
    setup = parse_step_setup({**keys, "title": "", "answers": {}})
    values = [value for value in vars(setup).values() if value is not setup.network]
    values += [array for layer in setup.network.layers for array in (layer.weights, layer.biases)]
    return [value.tolist() if isinstance(value, np.ndarray) else value for value in values]
