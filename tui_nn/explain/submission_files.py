"""Discovery of the files that students submitted, under the names that learning platforms give."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tui_nn.errors import UserError
from tui_nn.storage import resolve_path

_STEP_SUFFIX = re.compile(r"(\.toml)+(\.txt)?$", re.IGNORECASE)
_SYSTEM_FILE_NAMES = ("__macosx", "thumbs.db", "desktop.ini")
# The prefixes that Moodle, Blackboard and Canvas put before the name of the uploaded file
_PLATFORM_PREFIXES = [
    re.compile(r"(?:^|/)(?P<student>[^/]+?)_\d+_assignsubmission_[a-z]+[_/]*"),
    re.compile(r"_(?P<student>[^_/]+)_attempt_\d{4}(?:-\d\d){5}_?"),
    re.compile(r"(?:^|/)(?P<student>[^\W\d_][^_/]*)_(?:LATE_|late_)?\d+_\d+_"),
]


@dataclass(frozen=True)
class SubmissionFile:
    path: Path
    name: str  # Relative to the directory that was searched, if there is only one
    error: str | None = None  # Why `path` cannot be opened

    @property
    def student(self) -> str:
        """The student's name in a platform's prefix, or else `name`."""
        match = self._match_platform_prefix()
        return match["student"] if match else self.name

    @property
    def uploaded_stem(self) -> str:
        """The file name without a platform's prefix and the step file suffix."""
        match = self._match_platform_prefix()
        return strip_step_suffix(self.name[match.end() if match else 0 :].rpartition("/")[2])

    def _match_platform_prefix(self) -> re.Match[str] | None:
        return next(filter(None, (prefix.search(self.name) for prefix in _PLATFORM_PREFIXES)), None)


def has_step_suffix(path: Path) -> bool:
    """Return whether `path` ends in .toml, or in .toml.txt as Notepad saves it."""
    return bool(_STEP_SUFFIX.search(path.name))


def strip_step_suffix(name: str) -> str:
    return _STEP_SUFFIX.sub("", name)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FILE_NAMES


def find_submission_files(
    paths: Sequence[Path], is_excluded: Callable[[Path], bool]
) -> list[SubmissionFile]:
    """Return the files in `paths`, sorted by name. Directories are searched recursively.

    Within a directory, an entry is skipped if `is_excluded` accepts its resolved path. A
    subdirectory that is empty or unreadable is returned with an error.
    """
    files: dict[Path, SubmissionFile] = {}
    for root in paths:
        if not os.path.lexists(root):
            raise UserError(f"There is no file or directory {root}.", "Check the name.")
        is_directory = root.is_dir()
        for path, error in _walk_directory(root, is_excluded) if is_directory else [(root, None)]:
            is_relative = is_directory and len(paths) == 1 and path != root
            name = str(path.relative_to(root) if is_relative else path)
            if not error and not path.is_file():
                error = "It is not an ordinary file."
            files.setdefault(
                resolve_path(path.parent) / path.name, SubmissionFile(path, name, error)
            )
    return sorted(files.values(), key=lambda file: (file.name.casefold(), file.name))


def _walk_directory(
    root: Path, is_excluded: Callable[[Path], bool]
) -> Iterator[tuple[Path, str | None]]:
    """Yield (path, error) for each visible file and each empty or unreadable directory."""
    errors: list[OSError] = []
    for directory, directory_names, file_names in root.walk(on_error=errors.append):
        if directory != root and all(map(is_hidden, [*directory_names, *file_names])):
            yield directory, "The directory is empty."
        for names in (directory_names, file_names):
            names[:] = [
                name
                for name in names
                if not is_hidden(name) and not is_excluded(resolve_path(directory) / name)
            ]
        yield from ((directory / name, None) for name in file_names)
    for error in errors:
        yield Path(error.filename), f"The directory cannot be read: {error.strerror}."
