"""Directories of sample files, such as the drawings that a class hands in."""

import re
from collections.abc import Callable
from pathlib import Path

from tui_nn.data import Patterns
from tui_nn.errors import UserError
from tui_nn.formats import sample_pickle
from tui_nn.formats.load_result import LoadResult, make_patterns_result
from tui_nn.formats.read_options import ReadProgressCallback
from tui_nn.importers.merging import NamedData, merge_data
from tui_nn.importers.patterns.directories import list_files
from tui_nn.text.strings import format_count

ReadFile = Callable[[Path], LoadResult]

_IMAGE_SUFFIXES = {".png", ".bmp", ".gif", ".jpg", ".jpeg", ".pbm", ".pgm", ".ppm"}
_TEXT_SUFFIXES = {".txt", ".csv"}
_PROBED_FILE_COUNT = 20  # Evenly spaced files that decide the kind; each is read a second time.
_PATTERN_CSV_START = re.compile(rb'(\xef\xbb\xbf)?"?label( \[.*\])?"?[,;\t]"?r1c1\b')
_TEXT_PICTURES_START = re.compile(rb"(\xef\xbb\xbf)?tui-nn pictures, \w+, classes \[\"")
_HEADER_BYTE_COUNT = 1 << 16  # Holds the longest list of classes in a CSV heading


def find_sample_files(root: Path, read_file: ReadFile) -> list[Path]:
    """Return the files under `root` to merge, relative to it, or [] if most are single pictures."""
    candidates = [
        file
        for file in list_files(root)
        if file.suffix.lower() in _TEXT_SUFFIXES | _IMAGE_SUFFIXES or _is_native_file(root / file)
    ]
    probed_files = candidates[:: len(candidates) // _PROBED_FILE_COUNT + 1]
    sample_file_count = sum(
        _is_native_file(root / file) or _has_several_classes(root / file, read_file)
        for file in probed_files
    )
    if 2 * sample_file_count < len(probed_files):
        return []
    return [file for file in candidates if file.suffix.lower() not in _IMAGE_SUFFIXES]


def read_sample_directory(
    root: Path,
    sample_files: list[Path],
    read_file: ReadFile,
    progress_callback: ReadProgressCallback,
) -> LoadResult:
    """Merge `sample_files`, and warn of each file under `root` that is skipped."""
    named_data: list[NamedData] = []
    warnings = [
        f"Skipped {file}: it is not a sample file."
        for file in sorted(set(list_files(root)).difference(sample_files))
    ]
    for index, file in enumerate(sample_files):
        progress_callback(index / len(sample_files))
        try:
            load_result = read_file(root / file)
        except UserError as error:
            warnings.append(f"Skipped {file}: {error.message}")
            continue
        if not isinstance(load_result.data, Patterns):
            warnings.append(f"Skipped {file}: it is {load_result.summary}.")
            continue
        named_data.append((str(file), load_result.data))
        warnings += [f"{file}: {warning}" for warning in load_result.warnings]
    if not named_data:
        raise UserError(f"No file in {root} can be read. {warnings[-1]}", "Correct that file.")
    merged = merge_data(named_data)
    assert isinstance(merged, Patterns)
    notes = [f"merged from {format_count(len(named_data), 'file')}"]
    return make_patterns_result(merged.cells, merged.labels, "", notes, warnings, merged.classes)


def _has_several_classes(path: Path, read_file: ReadFile) -> bool:
    """Return whether `path` is text with patterns of several classes, so no name can label it."""
    if path.suffix.lower() not in _TEXT_SUFFIXES or not path.is_file():
        return False
    try:
        data = read_file(path).data
    except UserError:
        return False
    return isinstance(data, Patterns) and len(data.classes) > 1


def _is_native_file(path: Path) -> bool:
    """Return whether `path` is named .pkl, or starts like our labelled patterns."""
    if path.suffix.lower() == ".pkl":
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTE_COUNT)
    except OSError:  # The file is reported as skipped.
        return False
    return bool(
        sample_pickle.is_pickle(header)
        or _PATTERN_CSV_START.match(header)
        or _TEXT_PICTURES_START.match(header)
    )
