"""Paths of the bundled examples and of the user's data directory."""

import os
import stat
import zlib
from contextlib import suppress
from pathlib import Path

import platformdirs

from tui_nn.storage import make_directory, resolve_path

EXAMPLES = {  # File name: (data kind, description)
    "shapes.pkl": ("patterns", "three 5×5 shapes"),
    "digits.pkl": ("patterns", "5×5 digits, five styles each"),
    "letters.pkl": ("patterns", "5×7 letters, A to Z"),
    "lab-series.csv": ("series", "the lab's 15 numbers"),
    "seasonal.csv": ("series", "a series with seasons and a trend"),
    "and.csv": ("table", "logic table"),
    "or.csv": ("table", "logic table"),
    "not.csv": ("table", "logic table"),
    "xor.csv": ("table", "logic table that needs a hidden layer"),
    "lab-step.toml": ("step", "the lab's worked step"),
    "textbook-step.toml": ("step", "a step as courses teach it"),
    "momentum-steps.toml": ("step", "two samples, with momentum"),
    "perceptron-steps.toml": ("step", "a perceptron learns AND"),
    "find-the-slip.toml": ("step", "a step with one mistake in its answers"),
}


def get_examples_directory() -> Path:
    """Return the directory of the example files, in an installation or a source checkout."""
    package_directory = Path(__file__).resolve().parent.parent
    installed_directory = package_directory / "samples"
    return (
        installed_directory
        if installed_directory.is_dir()
        else package_directory.parent / "samples"
    )


def get_data_directory() -> Path:
    return platformdirs.user_data_path("tui-nn")


def make_data_directory(subdirectory: Path | None = None) -> None:
    """Create the data directory with mode 0700, and then `subdirectory`, a path inside it."""
    make_directory(get_data_directory(), 0o700)
    with suppress(OSError):  # 0.2.0 could create it readable by everyone.
        if get_data_directory().stat().st_mode & stat.S_IRWXO:
            get_data_directory().chmod(0o700)
    if subdirectory:
        make_directory(subdirectory)


def get_exercises_directory() -> Path:
    return get_data_directory() / "exercises"


def make_absolute(path: Path) -> Path:
    """Return `path` as an absolute path, without resolving a symlink in its last component."""
    return resolve_path(path) if path.name in ("", "..") else resolve_path(path.parent) / path.name


def format_relative_path(path: Path) -> str:
    """Format `path` relative to the working directory if it is inside it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def leave_deleted_directory() -> None:
    """Change to the home or root directory if the working directory has been deleted."""
    try:
        Path.cwd()
    except OSError:
        os.chdir(Path.home() if Path.home().is_dir() else "/")


def get_cached_model_path(path: Path) -> Path:
    """Return the path of the cached model for the data file `path`."""
    return _get_record_path("models", path)


def get_saved_options_path(path: Path) -> Path:
    """Return the path of the saved read options for the data file `path`."""
    return _get_record_path("readings", path)


def _get_record_path(subdirectory_name: str, path: Path) -> Path:
    real_path = resolve_path(path)
    return (
        get_data_directory()
        / subdirectory_name
        / f"{path.stem[:40]}-{zlib.crc32(os.fsencode(real_path)):08x}.json"
    )


def resolve_edit_path(path: Path | None) -> tuple[Path, Path | None]:
    """Return the file to edit for `path`, and the example that initializes it, if any.

    None selects the default sample file. A bundled example is edited as a private copy.
    """
    if path is None:
        return get_data_directory() / "samples.pkl", get_examples_directory() / "shapes.pkl"
    if path.name in EXAMPLES and resolve_path(path).parent == get_examples_directory():
        return get_data_directory() / "examples" / path.name, path
    return path, None
