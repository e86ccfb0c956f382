"""Loading of .npy and .npz files, and selection of their data and label arrays."""

import io
import math
import re
import warnings
import zipfile
from dataclasses import replace
from typing import IO

import numpy as np
from numpy.lib import format as npy

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback, make_ambiguity_error
from tui_nn.importers.containers import numpy_arrays
from tui_nn.importers.patterns.grid_suggestions import sample_array, suggest_grids

_DATA_NAME = re.compile(r"x|images?|imgs|data|inputs?|features|samples|patterns", re.I)
_LABEL_NAME = re.compile(r"y|labels?|targets?|outputs?", re.I)
_SPLIT_NAME = re.compile(r"_?(train(ing)?|test(ing)?|val(id(ation)?)?)_?", re.I)
_CLASS_LIST_NAMES = ("target_names", "class_names", "label_names", "classes")
_MAX_VALUE_COUNT = limits.MAX_FILE_BYTES // 2  # As many as the largest CSV file can hold


def read_numpy_file(
    content: bytes, options: ReadOptions, progress_callback: ReadProgressCallback
) -> LoadResult:
    arrays = _load_arrays(content)
    if len(arrays) > 2 or not all(name.startswith("arr_") for name in arrays):
        shapes = {array.shape for array in arrays.values()}
        if len(shapes) == 1 < len(arrays) and len(min(shapes)) == 1 and not options.sheet:
            return numpy_arrays.read_columns(arrays, options, progress_callback)
    label_name_by_data_name = _pair_arrays(arrays)
    data_name = _select_array(label_name_by_data_name, arrays, options)
    label_name = label_name_by_data_name.get(data_name) if options.label != "none" else None
    data = arrays[data_name]
    labels = None if label_name is None else _decode_labels(arrays, label_name, len(data))
    with suggest_grids(options, lambda: sample_array(data) if labels is None else None):
        load_result = numpy_arrays.read_array(
            data, labels, arrays.get("feature_names"), options, progress_callback
        )
    if len(arrays) == 1:
        return load_result
    source = f"arrays {data_name} and {label_name}" if label_name else f"array {data_name}"
    unread_names = [
        name for name in label_name_by_data_name if name != data_name and not options.sheet
    ]
    notes = [f"Did not read {name}; --sheet {name} selects it." for name in unread_names[:3]]
    return replace(
        load_result,
        summary=f"{source}: {load_result.summary}",
        warnings=(*load_result.warnings, *notes),
    )


def _load_arrays(content: bytes) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    stream = io.BytesIO(content)
    try:
        with warnings.catch_warnings(action="ignore"):  # numpy warns about Python 2 headers.
            while content.startswith(npy.MAGIC_PREFIX, stream.tell()):  # np.save can append.
                limits.check_count(len(arrays), limits.MAX_CLASSES, "arrays or more")
                arrays[f"arr_{len(arrays)}"] = _load_array(stream, len(content))
            if not arrays:
                with zipfile.ZipFile(stream) as archive:
                    members = [
                        member for member in archive.infolist() if member.filename.endswith(".npy")
                    ]
                    byte_count = sum(member.file_size for member in members)
                    limits.check_count(byte_count, limits.MAX_FILE_BYTES, "bytes once unpacked")
                    for member in members:
                        with archive.open(member) as file:
                            arrays[member.filename[:-4]] = _load_array(file, member.file_size)
    except UserError:
        raise
    except Exception as error:  # numpy, zipfile and the decompressors raise many types.
        raise UserError(
            "This NumPy file is corrupt or truncated.",
            "Save it again with numpy.save or numpy.savez.",
        ) from error
    if not (arrays := {name: array for name, array in arrays.items() if array.ndim and array.size}):
        raise UserError(
            "This NumPy file has no array with values.",
            "Save a non-empty array with one sample per row.",
        )
    return arrays


def _load_array(file: IO[bytes], file_size: int) -> Array:
    """Load one .npy array, after checking its declared size against `file_size` in bytes."""
    start = file.tell()
    is_version_1 = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise UserError(
            "This NumPy file contains pickled objects, which are not loaded because "
            "unpickling can execute code.",
            "Convert each array with astype(float) or astype(str) before saving it.",
        )
    limits.check_count(math.prod(shape), _MAX_VALUE_COUNT, "values in an array")
    if math.prod(shape) * dtype.itemsize > file_size - file.tell():
        raise EOFError
    file.seek(start)
    return npy.read_array(file, allow_pickle=False)


def _pair_arrays(arrays: dict[str, Array]) -> dict[str, str | None]:
    """Return the names of the arrays that may be the data, each with the name of its labels."""

    def find_by_split(pattern: re.Pattern[str]) -> dict[str, str]:
        name_by_split: dict[str, str] = {}
        for name in sorted(arrays, key=lambda name: -arrays[name].ndim):
            if pattern.fullmatch(_SPLIT_NAME.sub("", name)):
                split_match = _SPLIT_NAME.search(name)
                name_by_split.setdefault(split_match[1].lower() if split_match else "", name)
        return name_by_split

    data_names, label_names = find_by_split(_DATA_NAME), find_by_split(_LABEL_NAME)
    if data_names and data_names.keys() >= label_names.keys() > set():
        return {name: label_names.get(split) for split, name in data_names.items()}
    names = [name for name in arrays if name not in (*_CLASS_LIST_NAMES, "feature_names")]
    if len(names) == 2:
        first, second = sorted(names, key=lambda name: -arrays[name].size)
        if len(arrays[first]) == len(arrays[second]) and arrays[first].size > arrays[second].size:
            return {first: second}
    return dict.fromkeys(data_names.values() or names or arrays)


def _select_array(
    candidates: dict[str, str | None], arrays: dict[str, Array], options: ReadOptions
) -> str:
    """Return the name of the array to load: the test split for a model, else the training split."""
    if options.sheet:
        if options.sheet not in arrays:
            message = f"There is no array {options.sheet!r}."
            raise UserError(message, f"The file has {', '.join(arrays)}.")
        return options.sheet
    split = "test" if options.expected_signature else "train"
    names = [name for name in candidates if split in name.lower()] or list(candidates)
    if len(names) > 1:
        choices = {name: "×".join(map(str, arrays[name].shape)) for name in names}
        raise make_ambiguity_error(
            "The file contains several data arrays, and --sheet is not set.", "sheet", choices
        )
    return names[0]


def _decode_labels(arrays: dict[str, Array], name: str, sample_count: int) -> Array:
    """Return a label or a row of targets for each sample, with the class names applied."""
    labels = arrays[name]
    if len(labels) != sample_count or labels.ndim > 2:
        raise UserError(
            f"There are {sample_count:,} samples, but {name} has the shape {labels.shape}.",
            "Save one label for each sample.",
        )
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    is_binary = labels.dtype.kind in "biuf" and np.isin(labels, (0, 1)).all()
    is_one_hot = labels.ndim == 2 and is_binary and (labels.sum(axis=1) == 1).all()
    labels = labels.argmax(axis=1) if is_one_hot else labels
    names = next((arrays[key] for key in _CLASS_LIST_NAMES if key in arrays), None)
    has_names = names is not None and names.ndim == labels.ndim == 1 and labels.dtype.kind in "iu"
    if names is not None and has_names and 0 <= labels.min() <= labels.max() < len(names):
        return names.take(labels) if names.dtype.kind in "US" else labels
    return labels
