"""The user's exercises: conversion between form fields and step files, and their storage."""

import itertools
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tui_nn import storage
from tui_nn.errors import UserError
from tui_nn.formats.output_paths import check_output, check_suffix
from tui_nn.formats.step_toml import serialize_step
from tui_nn.text.numbers import format_round_trip
from tui_nn.text.strings import format_count
from tui_nn.workspace import paths as paths_module
from tui_nn.workspace.session import StepFileSession

StepKeys = dict[str, Any]  # The top-level table of a step file


class PracticeSession(StepFileSession):
    """A step file session that starts with its results hidden."""


def save_exercise(keys: StepKeys, path: Path | None = None) -> Path:
    """Write `keys` to a new step file, and return its absolute path.

    Without `path`, the file goes in the exercises directory. No file is ever replaced.
    """
    content = serialize_step(keys).encode()
    if path is None:
        paths_module.make_data_directory(paths_module.get_exercises_directory())
    with storage.lock_directory(path or paths_module.get_exercises_directory() / "exercise.toml"):
        path = validate_exercise_path(path) if path else find_unused_path()
        storage.write_bytes(path, content)
    return paths_module.make_absolute(path)


def validate_exercise_path(path: Path) -> Path:
    """Return `path` with the suffix .toml. Raise UserError if it exists or is not writable."""
    check_suffix(path, ".toml")
    path = path if path.suffix.lower() == ".toml" else Path(f"{path}.toml")
    check_output(path, overwrite_hint="Choose another name.")
    return path


def find_unused_path() -> Path:
    """Return the first exercise-N.toml that does not exist in the exercises directory."""
    paths = (
        paths_module.get_exercises_directory() / f"exercise-{number}.toml"
        for number in itertools.count(1)
    )
    return next(path for path in paths if not os.path.lexists(path))


def list_saved_exercises() -> list[Path]:
    """Return the step files in the exercises directory, most recently modified first."""
    paths = paths_module.get_exercises_directory().glob("*.toml")
    return sorted(
        paths, key=lambda path: (storage.get_file_signature(path) or (0, 0, 0))[2], reverse=True
    )


def format_field_texts(keys: StepKeys) -> dict[str, str]:
    """Format the numbers in the step file `keys` as text, keyed by form field label."""
    *hidden_weights, output_weights = keys.get("weights", [[]])
    *hidden_biases, output_biases = keys.get("biases", [[]])
    return {
        "Inputs": _format_numbers(keys.get("inputs", [])),
        "Targets": _format_numbers(keys.get("targets", [])),
        "Hidden weights": " | ".join(map(_format_numbers, hidden_weights)),
        "Hidden biases": " | ".join(map(_format_numbers, hidden_biases))
        if any(hidden_biases)
        else "",
        "Output weights": _format_numbers(output_weights),
        "Output biases": _format_numbers(output_biases),
    }


def parse_field_texts(field_texts: Mapping[str, str]) -> StepKeys:
    """Parse the output of `format_field_texts` into step file keys.

    A UserError names the form field that is invalid.
    """
    inputs = _parse_rows(field_texts["Inputs"], "Inputs")
    _check_row_lengths(inputs, len(inputs[0]), "Inputs", "sample", "input of the first")
    targets = _parse_rows(field_texts["Targets"], "Targets")
    hidden_weight_texts = (
        field_texts["Hidden weights"].split("|") if field_texts["Hidden weights"] else []
    )
    hidden_bias_texts = (
        field_texts["Hidden biases"].split("|")
        if field_texts["Hidden biases"]
        else [""] * len(hidden_weight_texts)
    )
    _check_length(
        hidden_bias_texts, len(hidden_weight_texts), "Hidden biases", "layer", "hidden layer"
    )
    layers = [
        ("Hidden", *texts) for texts in zip(hidden_weight_texts, hidden_bias_texts, strict=True)
    ]
    layers.append(("Output", field_texts["Output weights"], field_texts["Output biases"]))
    weights, biases = [], []
    input_count, source_noun = len(inputs[0]), "input"
    for layer_name, weight_text, bias_text in layers:
        weights.append(rows := _parse_rows(weight_text, f"{layer_name} weights"))
        _check_row_lengths(rows, input_count, f"{layer_name} weights", "unit", source_noun)
        biases.append(row := _parse_numbers(bias_text.replace(";", " "), f"{layer_name} biases"))
        input_count, source_noun = len(rows), f"{layer_name.lower()} unit"
        if row:
            _check_length(row, input_count, f"{layer_name} biases", "number", source_noun)
    _check_length(targets, len(inputs), "Targets", "sample", "sample of the inputs, with ; between")
    _check_row_lengths(targets, input_count, "Targets", "sample", source_noun)
    samples = {"inputs": inputs, "targets": targets}
    keys: StepKeys = {key: rows if len(rows) > 1 else rows[0] for key, rows in samples.items()}
    return keys | {"weights": weights} | ({"biases": biases} if any(biases) else {})


def parse_number(text: str, label: str) -> float:
    """Parse `text` as a finite float. `label` names the form field in the error."""
    try:
        if math.isfinite(value := float(text.replace("−", "-"))):
            return value
    except ValueError:
        pass
    raise UserError(f"{label}: {text} is not a number.", "Enter a number such as -0.25")


def _format_numbers(values: list[Any]) -> str:
    if values and isinstance(values[0], list):
        return "; ".join(map(_format_numbers, values))
    return " ".join(map(format_round_trip, values))


def _parse_numbers(text: str, label: str) -> list[float]:
    # Spaces separate the numbers, so the comma in 0,6 is a decimal separator.
    if "." not in text and re.search(r"\d +[-+−]?\d", text):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    return [parse_number(token, label) for token in re.findall(r"[^\s,]+", text)]


def _parse_rows(text: str, label: str) -> list[list[float]]:
    if rows := [row for part in text.split(";") if (row := _parse_numbers(part, label))]:
        return rows
    raise UserError(f"{label}: the field has no numbers.", "Enter numbers, such as 0.5 -0.3")


def _check_row_lengths(
    rows: list[list[float]], expected_count: int, label: str, row_noun: str, counterpart_noun: str
) -> None:
    for index, numbers in enumerate(rows, 1):
        _check_length(
            numbers, expected_count, f"{label}, {row_noun} {index}", "number", counterpart_noun
        )


def _check_length(
    items: list[Any], expected_count: int, location: str, noun: str, counterpart_noun: str
) -> None:
    if len(items) != expected_count:
        raise UserError(
            f"{location}: {format_count(len(items), noun)}, not {expected_count}.",
            f"Give one for each {counterpart_noun}.",
        )
