"""Directories with one pattern in each file, labelled by subdirectory or by file name."""

import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import filterfalse
from pathlib import Path
from statistics import median_high

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.errors import AmbiguousFormatError, UserError
from tui_nn.formats import header_syntax
from tui_nn.formats.load_result import LoadResult, make_patterns_result
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback, make_ambiguity_error
from tui_nn.importers.containers.decoding import decode_lines
from tui_nn.importers.patterns import grid_inference, images
from tui_nn.importers.patterns.resampling import ImageResampler
from tui_nn.importers.patterns.text_art import detection as text_art_detection
from tui_nn.importers.patterns.text_art import segmentation
from tui_nn.importers.patterns.text_art.row_format import fill_empty_cells, infer_row_format
from tui_nn.storage import read_bytes
from tui_nn.text.strings import format_count

_Samples = tuple[list[Path], Array, list[str]]  # The file of each sample, the cells, and notes
_NO_SAMPLES: _Samples = [], np.empty(0), []
_SAMPLE_FILE_COUNT = 40  # Evenly spaced files that determine the scaling; more would cost memory.
_MAX_TEXT_BYTES = 1 << 20
_SYSTEM_FILE_NAME = re.compile(r"\..*|__.*|thumbs\.db|desktop\.ini|icon\r", re.I)
# Directory names of data splits. In `cat_train`, the prefix may be a class.
_SPLIT_NAME = re.compile(
    r"(?:(.*?)[ _-])??(train(ing)?|test(ing)?|val(id(ation)?)?|data|samples|images)"
    r"([ _-]?(data|set|digits|images))?",
    re.I,
)


class _LabelSource(StrEnum):
    """The origin of the labels. Each value is the text for the load summary."""

    SUBDIRECTORIES = "from the subdirectories"
    FILE_NAMES = "from the file names"
    FILE_CONTENTS = "from the labels in the files"


def read_directory(
    path: Path, options: ReadOptions, progress_callback: ReadProgressCallback
) -> LoadResult:
    """Load the images and text bitmaps under `path` as one set of patterns."""
    reader = _DirectoryReader(path, options, progress_callback)
    files, cells, notes = reader.load_samples()
    warnings = [f"Skipped {file}: {error.message}" for file, error in reader.errors.items()]
    if not files or len(warnings) > 2 * len(files) + 5:
        message = " ".join([f"{path} is not a directory of pictures.", *warnings[:1]])
        raise UserError(message, "Give a file, or a directory with a picture in each file.")
    if len(warnings := warnings + reader.warnings) > 6:
        warnings[5:] = [f"There are {format_count(len(warnings) - 5, 'more warning')}."]
    labels, source = _infer_labels(files, options)
    caption_labels = [
        bitmap.label
        for file in dict.fromkeys(files)
        for bitmap in reader.text_bitmaps.get(file, ())
    ]
    has_captions = (
        len(caption_labels) == len(labels) and all(caption_labels) and len(set(caption_labels)) > 1
    )
    if source is _LabelSource.FILE_NAMES and has_captions:
        labels, source = (
            grid_inference.strip_label_counters(caption_labels),
            _LabelSource.FILE_CONTENTS,
        )
    split_names = sorted(
        filter(_SPLIT_NAME.fullmatch, {name for file in files for name in file.parts[:-1]})
    )
    notes += [f"{' and '.join(split_names[:4])} together"] if len(split_names) > 1 else []
    load_result = make_patterns_result(cells, labels, source.value, notes, warnings)
    return reader.resampler.attach_uncropped_cells(load_result) if reader.resampler else load_result


class _DirectoryReader:
    """Loads the files under `root`, and records an error for each file that it skips."""

    def __init__(
        self, root: Path, options: ReadOptions, progress_callback: ReadProgressCallback
    ) -> None:
        self.root, self.options, self.progress_callback = root, options, progress_callback
        self.text_bitmaps: dict[Path, list[segmentation.TextBitmap]] = {}
        self.errors: dict[Path, UserError] = {}
        self.warnings: list[str] = []
        self.resampler: ImageResampler | None = None

    def load_samples(self) -> _Samples:
        """Load the files of the more frequent type: text bitmaps or images.

        Files of the other type are included if they have the same grid.
        """
        is_image_by_file = dict(self._map_files(list_files(self.root), self._classify_file))
        ambiguities = [
            error for error in self.errors.values() if isinstance(error, AmbiguousFormatError)
        ]
        if len(ambiguities) > min(len(is_image_by_file), 1):  # A single one is probably a README.
            raise ambiguities[0]
        groups = [
            (self._load_text_bitmaps, list(self.text_bitmaps)),
            (self._load_images, list(filter(is_image_by_file.get, is_image_by_file))),
        ]
        (load_majority, majority_files), (load_minority, minority_files) = sorted(
            groups, key=lambda group: -len(group[1])
        )
        files, cells, notes = load_majority(majority_files) if majority_files else _NO_SAMPLES
        with suppress(UserError):
            extra_files, extra_cells, _ = (
                load_minority(minority_files) if minority_files else _NO_SAMPLES
            )
            if extra_files and extra_cells.shape[1:] == cells.shape[1:]:
                files, cells = files + extra_files, np.concatenate([cells, extra_cells])
        for file in sorted(is_image_by_file.keys() - files):
            self.errors.setdefault(
                file, UserError("The file cannot be loaded with the same grid as the other files.")
            )
        return files, cells, notes

    def _map_files[T](
        self, files: list[Path], parse_file: Callable[[Path, bytes], T]
    ) -> Iterator[tuple[Path, T]]:
        """Yield each of `files` with its `parse_file` result, recording failures in `errors`."""
        for index, file in enumerate(files):
            self.progress_callback(index / len(files))
            path = self.root / file
            try:
                yield file, parse_file(file, read_bytes(path) if path.is_file() else b"")
            except UserError as error:  # A copy, since its traceback holds the file's bytes
                self.errors[file] = type(error)(*error.args)

    def _classify_file(self, file: Path, content: bytes) -> bool:
        """Return whether `content` is an image. Otherwise parse it into `text_bitmaps`."""
        if images.is_image(content):
            return True
        lines = decode_lines(content, self.options) if len(content) <= _MAX_TEXT_BYTES else []
        lines = fill_empty_cells(lines)
        # numpy.savetxt writes a flattened array with one cell on each line.
        flattened_lines = [" ".join(lines)] if grid_inference.list_grid_shapes(len(lines)) else []
        if not (
            row_format := infer_row_format(lines[:400])
            or infer_row_format(lines := flattened_lines)
        ):
            raise UserError("The file is neither an image nor a text picture.")
        parse_result = text_art_detection.parse_bitmaps(
            lines, row_format, self.options, lambda fraction: None, expects_single=True
        )
        if (
            min(size := text_art_detection.get_bounding_size(parse_result[0])) > 1
        ):  # One row may hold all the cells.
            limits.check_grid(*size)
        self.text_bitmaps[file], _, warnings = parse_result
        self.warnings += [f"{file}: {warning}" for warning in warnings]
        return False

    def _load_images(self, files: list[Path]) -> _Samples:
        """Decode `files` with one scaling, which is inferred from a sample of them."""
        sampled_files = files[:: -(-len(files) // _SAMPLE_FILE_COUNT)]
        sampled_images = [
            image
            for _, image in self._map_files(
                sampled_files, lambda _, content: images.decode_image(content)
            )
        ]
        if not sampled_images:
            return _NO_SAMPLES
        self.resampler = resampler = ImageResampler.infer_from_images(sampled_images, self.options)
        loaded_files = []
        for file, image in self._map_files(files, lambda _, content: images.decode_image(content)):
            # Among text bitmaps, an image of another size is probably a screenshot.
            if image.size == resampler.grid or len(files) > len(self.text_bitmaps):
                loaded_files.append(file)
                resampler.add_image(image)
        cells = resampler.build_cells(lambda: _infer_labels(loaded_files, self.options)[0])
        return loaded_files, cells, resampler.format_notes()

    def _load_text_bitmaps(self, files: list[Path]) -> _Samples:
        """Convert the bitmaps of `files` with one ink and grid, skipping outliers in size.

        Bitmaps that use spaces as blanks are never skipped, since editors trim their rows.
        """
        if not any(" " in row for file in files for row in self.text_bitmaps[file][0].rows):
            areas = {
                file: math.prod(text_art_detection.get_bounding_size(self.text_bitmaps[file]))
                for file in files
            }
            median_area = median_high(areas.values())
            files = [file for file in files if median_area / 2 < areas[file] < 2 * median_area]
            irregular_files = (file for file in files if areas[file] != median_area)
            self.warnings += [
                f"{file} differs in size: the smaller pictures are padded with blanks."
                for file in irregular_files
            ]
        bitmaps = [bitmap for file in files for bitmap in self.text_bitmaps[file]]
        cells, note = text_art_detection.build_cell_array(bitmaps, self.options)
        return [file for file in files for _ in self.text_bitmaps[file]], cells, [note]


def list_files(root: Path) -> list[Path]:
    """Return the paths under `root`, relative to it, in natural order and without system files."""

    def raise_read_error(error: OSError) -> None:
        raise UserError(f"Cannot read {error.filename}.", "Check its permissions.")

    files: list[Path] = []
    for parent, directory_names, names in os.walk(root, onerror=raise_read_error):
        directory_names[:] = filterfalse(_SYSTEM_FILE_NAME.fullmatch, directory_names)
        names = list(filterfalse(_SYSTEM_FILE_NAME.fullmatch, names))
        limits.check_count(len(files) + len(names), limits.MAX_SAMPLES, "files or more")
        files += map(Path(parent).relative_to(root).joinpath, names)
    # Padding the numbers puts 2 before 10.
    return sorted(
        files, key=lambda file: re.sub(r"\d+", lambda match: match[0].zfill(12), str(file))
    )


def _infer_labels(files: list[Path], options: ReadOptions) -> tuple[list[str | None], _LabelSource]:
    """Return the label of each of `files`, and the source of the labels.

    `--label first` selects the subdirectory name, and `--label last` the file name.
    """
    parent_names = (
        [match[1] if (match := _SPLIT_NAME.fullmatch(part)) else part for part in file.parts[:-1]]
        for file in files
    )
    directory_names = [
        next((header_syntax.normalize_text(name) for name in names[::-1] if name), None)
        for names in parent_names
    ]
    stems = [header_syntax.normalize_text(file.stem) for file in files]
    if len(set(directory_names)) > 1 and options.label not in ("last", "none"):
        if options.label or not all(stem.isalpha() and len(stem) == 1 for stem in stems):
            return directory_names, _LabelSource.SUBDIRECTORIES
        # In `font1/a.txt` and `font2/a.txt`, the directories are only numbered.
        if len({name and (name.rstrip("0123456789") or name) for name in directory_names}) > 1:
            choices = {"first": "the subdirectory's name", "last": "the file's name"}
            raise make_ambiguity_error(
                "A label may be the subdirectory name or the file name.",
                "label",
                choices,
            )
    if options.label == "none" or (options.label != "last" and _are_numbered(stems)):
        return [None] * len(files), _LabelSource.FILE_NAMES
    distinct_stems: list[str | None] = list(dict.fromkeys(stems))
    names = dict(
        zip(distinct_stems, grid_inference.strip_label_counters(distinct_stems), strict=True)
    )
    return [names[stem] for stem in stems], _LabelSource.FILE_NAMES


def _are_numbered(stems: list[str]) -> bool:
    """Return whether `stems` are serial numbers (`001`, `IMG_0417`), not labels (`0` to `9`)."""
    prefixes = {stem.rstrip("0123456789") for stem in stems}
    digit_count = max(map(len, stems)) - len(prefix := min(prefixes))
    return len(prefixes) == 1 and len(prefix) != 1 and (digit_count > 2 or len(set(stems)) > 62)
