"""Array validation, conversion and checksums that the data classes share."""

import reprlib
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tui_nn.data.batches import iter_batch_slices
from tui_nn.errors import UserError

Array = NDArray[Any]
NO_LABEL = -1


def to_readonly_array(
    values: ArrayLike, name: str, dtype: DTypeLike = np.float64, allow_missing: bool = False
) -> Array:
    """Return a read-only copy of `values`, which must be finite, or NaN with `allow_missing`.

    `name` is the plural noun for `values` in error messages.
    """
    try:
        with np.errstate(over="ignore"):
            array = np.array(values, dtype=dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise UserError(
            f"The {name} are not an array of numbers: {reprlib.repr(values)}.",
            "Give rows of numbers, all of equal length.",
        ) from error
    is_valid = np.atleast_1d(~np.isinf(array) if allow_missing else np.isfinite(array))
    if not is_valid.all():
        index = np.argwhere(~is_valid)[0]
        value = np.atleast_1d(array)[tuple(index)]
        axis_names = {1: ["position"], 2: ["row", "column"], 3: ["sample", "row", "column"]}
        location = ", ".join(
            f"{axis_name} {axis_index + 1}"
            for axis_name, axis_index in zip(
                axis_names.get(len(index), ["row"]), index, strict=False
            )
        )
        raise UserError(
            f"The {name} have {'a missing' if np.isnan(value) else 'an infinite'} "
            f"value ({value}) at {location}.",
            "Replace it with a finite number.",
        )
    return make_readonly(array)


def make_readonly(array: Array) -> Array:
    array.flags.writeable = False
    return array


def to_class_name(label: object) -> str | None:
    """Return `label` as a string, or None if it is None, NaN, pandas' NA or empty."""
    text = str(label)
    is_missing = not isinstance(label, str) and text in ("None", "nan", "<NA>", "NaT")
    return None if is_missing or not text else text


def order_classes(labels: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct `labels` in order of first appearance.

    If all are integers, sort them by value, so that each class matches its digit key.
    """
    names = list(dict.fromkeys(labels))
    if all(name.removeprefix("-").isdecimal() and len(name) < 20 for name in names):
        names.sort(key=int)
    return tuple(names)


def compute_fingerprint(*parts: object) -> str:
    """Return a hexadecimal checksum of `parts`, which detects changes to training data."""
    crc, adler = 0, 1
    for part in parts:
        content = np.ravel(part).data if isinstance(part, np.ndarray) else ascii(part).encode()
        crc, adler = zlib.crc32(content, crc), zlib.adler32(content, adler)
    return f"{crc:08x}{adler:08x}"


def compute_digests(rows: Array) -> Array:
    """Return a 64-bit checksum of each row of `rows` (row_count, column_count).

    Model files store these checksums, so the algorithm must not change.
    """
    factors = _mix_bits(np.arange(1, rows.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    checksums = np.empty(len(rows), np.uint64)
    for batch in iter_batch_slices(*rows.shape):
        numbers = np.add(rows[batch], 0.0, dtype=np.float64)  # −0 becomes 0
        numbers[np.isnan(numbers)] = np.inf
        bits = numbers.view(np.uint64)
        checksums[batch] = _mix_bits(bits ^ bits >> np.uint64(32)) @ factors
    return checksums


def compute_text_digests(texts: Iterable[str]) -> Array:
    """Return the CRC-32 of each of `texts` as a float, for use in a row checksum."""
    return np.array([zlib.crc32(ascii(text).encode()) for text in texts], dtype=np.float64)


def _mix_bits(bits: Array) -> Array:
    bits = bits * np.uint64(0x9E3779B97F4A7C15)
    mixed: Array = bits ^ bits >> np.uint64(29)
    return mixed


def insert_rows(rows: Array, new_rows: Array, index: int) -> Array:
    """Return a copy of `rows` with `new_rows` inserted before `index`."""
    return np.concatenate([rows[:index], new_rows, rows[index:]])


def is_binary_array(values: Array) -> bool:
    return bool(((values == 0) | (values == 1)).all())
