"""Rescue files: copies of data with unsaved edits, written when the app is terminated."""

import os
from contextlib import suppress
from pathlib import Path

from tui_nn import storage
from tui_nn.errors import UserError
from tui_nn.workspace import crash_log
from tui_nn.workspace import paths as paths_module

# A marker in the data directory holds the path of a rescue file that the user has not been told of.
_MARKER_SUFFIX = ".unannounced"


def write_rescue_file(stem: str, suffix: str, content: bytes) -> Path | None:
    """Write `content` to a rescue file, and return its path or None if that fails."""
    path = crash_log.write_private_file(f"{stem[:30]}-unsaved{suffix}", content)
    if path:
        with suppress(UserError):
            marker = paths_module.get_data_directory() / (path.name + _MARKER_SUFFIX)
            storage.write_bytes(marker, os.fsencode(path))
    return path


def list_rescue_files() -> list[Path]:
    paths = paths_module.get_data_directory().glob("*-unsaved-*")
    return sorted(path for path in paths if path.suffix != _MARKER_SUFFIX and path.name[0] != ".")


def list_unannounced_rescue_files() -> list[Path]:
    """Return the existing rescue files that the user has not been notified of."""
    paths = []
    for marker in sorted(paths_module.get_data_directory().glob(f"*{_MARKER_SUFFIX}")):
        with suppress(UserError):
            paths.append(Path(os.fsdecode(storage.read_bytes(marker))))
    return [path for path in paths if os.path.lexists(path)]


def mark_announced(path: Path) -> None:
    with suppress(OSError):
        (paths_module.get_data_directory() / (path.name + _MARKER_SUFFIX)).unlink()
