"""Validation of output paths, shared by the commands, the app and the Python API."""

import os
from collections.abc import Iterable
from pathlib import Path

from tui_nn.errors import UserError
from tui_nn.storage import PathLike, resolve_path

# The format that each suffix denotes. No file is saved with the suffix of another format.
SUFFIX_DESCRIPTIONS = {
    ".pkl": "a sample file",
    ".csv": "CSV",
    ".txt": "text pictures",
    ".json": "a model file",
    ".py": "Python",
    ".h": "a C header",
    ".onnx": "ONNX",
    ".toml": "a step file",
    ".xlsx": "a workbook",
}


def check_suffix(
    path: PathLike, expected_suffix: str, allowed_suffixes: Iterable[str] = (), hint: str = ""
) -> None:
    """Raise UserError if the suffix of `path` denotes a format other than `expected_suffix`.

    `allowed_suffixes` and suffixes that are not in SUFFIX_DESCRIPTIONS are accepted.
    """
    actual_suffix = Path(path).suffix.lower()
    if actual_suffix in SUFFIX_DESCRIPTIONS and actual_suffix not in (
        expected_suffix,
        *allowed_suffixes,
    ):
        raise UserError(
            f"The output is {SUFFIX_DESCRIPTIONS[expected_suffix]}, but the name "
            f"{Path(path).name} denotes "
            f"{SUFFIX_DESCRIPTIONS[actual_suffix]}.",
            f"End the name with {expected_suffix}. {hint}".strip(),
        )


def check_output(
    name: PathLike, inputs: Iterable[PathLike | None] = (), overwrite_hint: str | None = None
) -> bool:
    """Return whether the file `name` exists. Raise UserError if it is unwritable or in `inputs`.

    If `overwrite_hint` is set, an existing file also raises UserError, with that hint.
    """
    if str(name) == "-":
        raise UserError("The output path cannot be '-' (standard output).", "Give a file name.")
    try:
        path = resolve_path(name)
        exists = path.exists()
        if not path.parent.is_dir():
            raise UserError(
                f"There is no directory {Path(name).parent}.",
                "Create it, or choose another directory.",
            )
        if exists and not path.is_file():
            raise UserError(f"{name} is not an ordinary file.", "Give a file name.")
        if not os.access(path.parent, os.W_OK) or (exists and not path.stat().st_mode & 0o222):
            raise UserError(
                f"Cannot save {name}: the file or its directory is read-only.",
                "Choose another path.",
            )
        if exists and any(
            input_path and Path(input_path).exists() and path.samefile(input_path)
            for input_path in inputs
        ):
            raise UserError(
                f"{name} is also the input file, and would be overwritten.", "Choose another name."
            )
    except OSError as error:
        raise UserError(f"Cannot save {name}: {error.strerror}.", "Choose another path.") from error
    if exists and overwrite_hint:
        raise UserError(f"{name} exists already.", overwrite_hint)
    return exists
