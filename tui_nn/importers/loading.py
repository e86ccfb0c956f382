"""Dispatch of a file to its reader, based on its content."""

import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from tui_nn.data import Patterns
from tui_nn.formats import sample_pickle
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback
from tui_nn.importers.patterns.ordered_labels import apply_labels
from tui_nn.storage import PathLike, read_bytes

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NUMPY_SIGNATURE = re.compile(rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{1,255}?\.npy", re.S)


def load_file(
    path: PathLike,
    options: ReadOptions | None = None,
    progress_callback: ReadProgressCallback | None = None,
) -> LoadResult:
    """Load `path`: a file, a directory of images, or standard input for `-`."""
    options, progress_callback = (
        options or ReadOptions(),
        progress_callback or (lambda fraction: None),
    )
    load_result = _read_path(path, options, progress_callback)
    return apply_labels(load_result, options.labels) if options.labels else load_result


def _read_path(
    path: PathLike, options: ReadOptions, progress_callback: ReadProgressCallback
) -> LoadResult:
    if str(path) != "-" and os.path.isdir(path):  # noqa: PTH112 - Path.is_dir can raise
        return _read_directory(Path(path), options, progress_callback)
    content = read_bytes(path)
    if not content.removeprefix(b"\xef\xbb\xbf").lstrip()[:1]:
        return LoadResult(
            options.create_empty_data(Path(path)), "no samples", is_saved_in_place=True
        )
    if sample_pickle.is_pickle(content):
        load_result = sample_pickle.read_sample_file(content, options)
        assert isinstance(load_result.data, Patterns)
        format_name = f"a sample file of {load_result.summary}"
        used_options = ["grid"] if options.grid == load_result.data.grid else []
        return replace(
            load_result,
            unused_options=options.find_unused_options("patterns", format_name, used_options),
        )
    # Imported lazily, so that starting the app on a sample file stays fast.
    from tui_nn.importers import detection
    from tui_nn.importers.containers import decoding
    from tui_nn.importers.patterns import images

    if images.is_image(content):
        unused_options = options.find_unused_options(
            "patterns", "a picture", ("grid", "ink", "crop", "label")
        )
        return replace(
            images.read_image(content, Path(path).name, options), unused_options=unused_options
        )
    if _NUMPY_SIGNATURE.match(content):
        from tui_nn.importers.containers.numpy_files import read_numpy_file

        load_result, inapplicable_options, format_name = (
            read_numpy_file(content, options, progress_callback),
            ["encoding"],
            "an array",
        )
    elif content.startswith(_WORKBOOK_SIGNATURES):
        from tui_nn.importers.containers import workbooks

        load_result, inapplicable_options, format_name = (
            workbooks.read_workbook(content, options, progress_callback),
            ["encoding", "crop"],
            "a workbook",
        )
    else:
        lines = decoding.decode_lines(content, options)
        del content  # Free the memory before parsing.
        load_result, inapplicable_options, format_name = (
            detection.read_lines(lines, options, progress_callback),
            ["sheet", "crop"],
            "text",
        )
    applicable_options = [name for name in options.values if name not in inapplicable_options]
    unused_options = options.find_unused_options(
        load_result.data.kind, format_name, applicable_options
    ) | options.find_unused_options(load_result.data.kind)
    return replace(load_result, unused_options=load_result.unused_options | unused_options)


def list_merged_files(directory: Path, options: ReadOptions) -> list[Path]:
    """Return the sample files that `directory` is read from, or [] if it is read as pictures."""
    from tui_nn.importers.patterns.sample_directories import find_sample_files

    if options.label:  # It selects the labels from the file or directory names.
        return []
    return find_sample_files(directory, partial(_read_member, options=options))


def _read_member(path: Path, options: ReadOptions) -> LoadResult:
    return _read_path(path, options, lambda fraction: None)


def _read_directory(
    path: Path, options: ReadOptions, progress_callback: ReadProgressCallback
) -> LoadResult:
    """Load the sample files under `path` or, where there are more of those, its pictures."""
    from tui_nn.importers.patterns import directories, sample_directories

    supported_options = ["grid", "ink", "encoding"]
    if sample_files := list_merged_files(path, options):
        description = "a directory of sample files"
        load_result = sample_directories.read_sample_directory(
            path, sample_files, partial(_read_member, options=options), progress_callback
        )
        if options.grid != load_result.data.signature.grid:
            supported_options.remove("grid")
    else:
        description = "a directory of pictures"
        supported_options += ["crop", "label"]
        load_result = directories.read_directory(path, options, progress_callback)
    unused_options = options.find_unused_options("patterns", description, supported_options)
    return replace(load_result, unused_options=unused_options)
