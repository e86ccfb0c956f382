"""The sample file: a stream of `[cells, one_hot]` pickles, with cells column by column."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from tui_nn import limits
from tui_nn.data import NO_LABEL, Patterns
from tui_nn.data.arrays import Array
from tui_nn.errors import AmbiguousFormatError, UserError
from tui_nn.formats import safe_pickle
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.pickle_records import APPEND_ONE, Record, RecordParser, serialize_numbers
from tui_nn.formats.read_options import ReadOptions
from tui_nn.text.strings import format_count

VERSION = 1
_DEFAULT_GRID = (5, 5)

_PICKLE_START_PATTERN = re.compile(
    rb'V\{"|\x80[\x02-\x05]|\(+l(?:p\d+\r?\n|[(.IFL]|$)|\(+[IF]-?\d|\(+L\d+L'
    rb"|\(?\]q|\(?\]\([\]KG]|\(\(+(?:K[\0\1]|G[\0?])"
)
# A pickle that begins by importing something.
_IMPORT_START_PATTERN = re.compile(
    rb"\(*[ci][a-z_][\w.]*\r?\n[\w.]+\r?\n(?:p\d+\r?\n|q.)?[()]|\(dp\d+\r?\n", re.S
)
_HEADER_PATTERN = re.compile(rb'V(\{"[ -~]{8}[^\n]*)(?:\n0?)?')
_FIRST_HEADER_PATTERN = re.compile(rb"V([^\n]*)(?:\n0?)?")  # Also matches a damaged header
_HEADER_KEYS = {"tui-nn", "width", "height", "classes", "ids"}
_MAX_HEADER_COUNT = limits.MAX_SAMPLES
_RECORD_START_PATTERN = re.compile(rb"\(l(?:p\d{1,5}\n)?\(l")
_CONCATENATION_HINT = "Concatenate only files with the same grid."


@dataclass
class _Header:
    """The metadata of the records up to the next header. The defaults stand for no header."""

    grid: tuple[int, int] | None = None
    class_names: list[str] = field(default_factory=list)
    class_ids: list[str] = field(default_factory=list)
    is_damaged: bool = False
    has_unknown_keys: bool = False


type _Segment = tuple[_Header, list[Record | None]]


def is_pickle(content: bytes) -> bool:
    """Return whether `content` starts like a pickle, including one that must be rejected."""
    return bool(_PICKLE_START_PATTERN.match(content) or _IMPORT_START_PATTERN.match(content))


def read_sample_file(content: bytes, options: ReadOptions) -> LoadResult:
    """Read one sample file, or several that were concatenated."""
    segments: list[_Segment] = []
    record_count, is_rewritable = 0, True
    for header, body in _split_at_headers(content):
        parser = RecordParser(body, record_count, has_header=bool(header.grid))
        segments.append((header, parser.records))
        record_count += len(parser.records)
        # Saving would drop the keys, or turn the list into a stream that its reader cannot load.
        is_rewritable &= not (header.has_unknown_keys or parser.has_record_list)

    grid = _get_declared_grid(segments)
    cell_count = _discard_mismatched_records(segments, grid)
    records = [record for _, segment_records in segments for record in segment_records]
    if records and not cell_count and not _RECORD_START_PATTERN.match(content):
        raise safe_pickle.UnsupportedPickleError.from_reason(
            "is damaged or declares a length that it does not have"
        )
    width, height = grid or _infer_grid(cell_count, options)
    limits.check_grid(width, height)

    id_by_name, class_indices, label_warnings = _merge_classes(segments)
    names, ids = list(id_by_name), list(id_by_name.values())
    cells = _parse_cells([record.cells for record in records if record])
    cells = cells.reshape(-1, width, height).transpose(0, 2, 1)
    data = Patterns.from_indices(
        cells, class_indices, names, ids if len({*ids}) == len(ids) else ()
    )

    class_summary = format_count(len(names), "class")
    summary = f"{format_count(len(data), 'sample')}, {width}×{height}, {class_summary}"
    damage_warnings = _describe_damage(segments, records)
    warnings = (*damage_warnings, *label_warnings)
    return LoadResult(
        data, summary, warnings, is_saved_in_place=is_rewritable, is_damaged=bool(damage_warnings)
    )


def encode_sample_file(data: Patterns) -> bytes:
    """Serialize `data` as a JSON header and one protocol-0 pickle per sample."""
    header = {
        "tui-nn": VERSION,
        "width": data.width,
        "height": data.height,
        "classes": data.classes,
    }
    if data.class_ids != data.classes:
        header["ids"] = data.class_ids
    text = json.dumps(header).replace("\\", "\\u005c")
    targets = [serialize_numbers(row) for row in np.eye(len(data.classes), dtype=int).tolist()] + [
        b""
    ]
    record_suffixes = [b"a(l" + target + b"a." for target in targets]
    parts = [b"V" + text.encode() + b"\n0"]
    for cells, class_index in zip(_serialize_cells(data), data.class_indices.tolist(), strict=True):
        parts += (b"(l(l", cells, record_suffixes[class_index])
    return b"".join(parts)


def _serialize_cells(data: Patterns) -> list[bytes]:
    """Return the protocol-0 opcodes that append each sample's cells in column-major order."""
    columns = data.cells.transpose(0, 2, 1).reshape(data.rows.shape)
    is_ink = columns == 1
    shade_indices: Array
    if np.array_equal(columns, is_ink):
        shades, shade_indices = np.array([0, 1]), is_ink.view(np.uint8)
    else:
        shades, shade_indices = np.unique(columns, return_inverse=True)
    shade_opcodes = np.array([serialize_numbers([shade]) for shade in shades])
    cell_opcodes = shade_opcodes.take(shade_indices).reshape(columns.shape)
    rows: list[bytes] = (
        cell_opcodes.view(f"S{cell_opcodes.itemsize * data.rows.shape[1]}").ravel().tolist()
    )
    # numpy pads the shorter opcode strings with zero bytes.
    return (
        [row.translate(None, b"\0") for row in rows]
        if cell_opcodes.itemsize > len(APPEND_ONE)
        else rows
    )


def _parse_cells(serialized_cells: list[bytes]) -> Array:
    opcodes = b"".join(serialized_cells)
    if b"F" not in opcodes:
        return np.frombuffer(opcodes, np.uint8)[1 :: len(APPEND_ONE)] - np.uint8(ord("0"))
    return np.fromstring(opcodes.translate(None, b"IFa"), np.float32, sep="\n")


def _split_at_headers(content: bytes) -> Iterator[tuple[_Header, bytes]]:
    """Yield each header with the bytes after it, which have LF line ends if they are text."""
    first_match = _FIRST_HEADER_PATTERN.match(content)
    header = _parse_header(first_match[1]) if first_match else _Header()
    start = first_match.end() if first_match else 0
    for count, match in enumerate(_HEADER_PATTERN.finditer(content, start), 1):
        limits.check_count(count, _MAX_HEADER_COUNT, "headers or more")
        yield header, _normalize_line_ends(content[start : match.start()])
        header, start = _parse_header(match[1]), match.end()
    yield header, _normalize_line_ends(content[start:])


def _normalize_line_ends(body: bytes) -> bytes:
    is_protocol_0 = body.startswith((b"(l", b"((l", b"((I", b"((F")) and b"\0" not in body
    return body.replace(b"\r\n", b"\n") if is_protocol_0 and b"\r" in body else body


def _parse_header(text: bytes) -> _Header:
    try:
        fields = json.loads(text.decode("raw_unicode_escape"))
        version = fields["tui-nn"]
        if version <= VERSION:
            grid, names = (fields["width"], fields["height"]), fields["classes"]
            if {*map(type, grid)} != {int} or not all(isinstance(name, str) for name in names):
                raise TypeError
            names = list(Patterns(np.zeros((0, grid[1], grid[0])), [], names).classes)
            ids = list(map(str, fields["ids"])) if isinstance(fields.get("ids"), list) else []
            ids = ids if len(ids) == len(names) else names
            return _Header(grid, names, ids, has_unknown_keys=not fields.keys() <= _HEADER_KEYS)
    except ValueError, LookupError, TypeError, RecursionError:
        return _Header(is_damaged=True)
    raise UserError(
        f"This sample file has format version {version}, from a newer tui-nn.",
        "Upgrade tui-nn to open it.",
    )


def _get_declared_grid(segments: list[_Segment]) -> tuple[int, int] | None:
    grids = list(dict.fromkeys(header.grid for header, _ in segments if header.grid))
    if len(grids) > 1:
        first, second = (f"{width}×{height}" for width, height in grids[:2])
        raise UserError(f"The file has samples of {first} and of {second}.", _CONCATENATION_HINT)
    return grids[0] if grids else None


def _discard_mismatched_records(segments: list[_Segment], grid: tuple[int, int] | None) -> int:
    """Return the cell count of a sample, and mark a record with another count as damaged.

    Two consecutive records with the same other count are a second grid, which is an error.
    """
    sizes = [
        [record.cells.count(b"\n") if record else 0 for record in records]
        for _, records in segments
    ]
    counts = Counter(size for segment_sizes in sizes for size in segment_sizes if size)
    cell_count = math.prod(grid) if grid else max(counts, key=counts.__getitem__, default=0)
    limits.check_count(
        cell_count, limits.MAX_GRID_SIDE**2, "cells in a sample", "Use a smaller grid."
    )
    for size, next_size in pairwise(chain.from_iterable(sizes)):
        if size == next_size and size not in (0, cell_count):
            message = f"The file has samples of {cell_count} cells and of {size} cells."
            raise UserError(message, _CONCATENATION_HINT)
    for (_, records), segment_sizes in zip(segments, sizes, strict=True):
        pairs = zip(records, segment_sizes, strict=True)
        records[:] = [record if size == cell_count else None for record, size in pairs]
    return cell_count


def _merge_classes(segments: list[_Segment]) -> tuple[dict[str, str], list[int], list[str]]:
    """Match classes by name. Return their ids by name, each sample's class index, and warnings."""
    id_by_name: dict[str, str] = {}
    labels: list[str | None] = []
    warnings = []
    for header, records in segments:
        for name, class_id in zip(header.class_names, header.class_ids, strict=True):
            id_by_name.setdefault(name, class_id)
        names_by_format: dict[tuple[int, bool], list[str]] = {}
        for _, one_hot, is_native in filter(None, records):
            record_format = len(one_hot) // len(APPEND_ONE), is_native
            if (names := names_by_format.get(record_format)) is None:
                names = names_by_format[record_format] = _get_class_names(header, *record_format)
                id_by_name |= {name: name for name in names if name not in id_by_name}
                if not is_native and names == header.class_names != _get_digit_names(len(names)):
                    warnings.append(
                        f"Sample {len(labels) + 1} starts another program's records, which take "
                        "the class names of the header before them. If they have other classes, "
                        "put their file first."
                    )
            offset = one_hot.find(APPEND_ONE)
            labels.append(names[offset // len(APPEND_ONE)] if offset >= 0 else None)
        limits.check_count(len(id_by_name), limits.MAX_CLASSES, "classes")
    index_by_name = {None: NO_LABEL} | {name: index for index, name in enumerate(id_by_name)}
    return id_by_name, [index_by_name[label] for label in labels], warnings[:1]


def _get_class_names(header: _Header, one_hot_length: int, is_native: bool) -> list[str]:
    """Return the class name for each position of a one-hot target that follows `header`."""
    limits.check_count(one_hot_length, limits.MAX_CLASSES, "classes")
    if not is_native and one_hot_length != len(header.class_names):
        return _get_digit_names(one_hot_length)  # A file with no header was appended.
    names = list(header.class_names)
    while len(names) < one_hot_length:
        names.append(Patterns.make_default_name(len(names), names))
    return names


def _get_digit_names(class_count: int) -> list[str]:
    return [str(index) for index in range(class_count)]


def _describe_damage(segments: list[_Segment], records: list[Record | None]) -> list[str]:
    warnings = []
    if any(header.is_damaged for header, _ in segments):
        warnings.append("A header is damaged, so its class names are lost.")
    if record_numbers := [str(number) for number, record in enumerate(records, 1) if not record]:
        formatted_numbers = ", ".join(record_numbers[:5]) + (
            ", …" if len(record_numbers) > 5 else ""
        )
        intact_count_text = format_count(len(records) - len(record_numbers), "whole sample")
        warnings.append(
            f"Record {formatted_numbers} is cut off or damaged; read {intact_count_text}."
        )
    return warnings


def _infer_grid(cell_count: int, options: ReadOptions) -> tuple[int, int]:
    """Return the grid of a file without a header. `cell_count` is 0 if it has no samples."""
    if options.grid:
        if cell_count in (0, math.prod(options.grid)):
            return options.grid
    elif not cell_count:
        return _DEFAULT_GRID
    elif (side := math.isqrt(cell_count)) ** 2 == cell_count:
        return side, side
    sides = range(1, limits.MAX_GRID_SIDE + 1)
    grids = [(width, height) for width in sides for height in sides if width * height == cell_count]
    signature = options.expected_signature
    if not options.grid and signature and signature.grid in grids:
        return signature.grid
    if not grids:
        raise UserError(
            f"Samples of {cell_count} cells fit no grid up to {sides[-1]}×{sides[-1]}.",
            "Use a smaller grid.",
        )
    choices = {f"{width}x{height}": f"{width} wide, {height} high" for width, height in grids}
    raise AmbiguousFormatError(
        f"The samples have {cell_count} cells, and the file does not specify their grid.",
        f"Choose with --grid {' or '.join(choices)}.",
        "grid",
        choices,
    )
