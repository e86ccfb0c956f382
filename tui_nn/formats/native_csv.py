"""The native CSV format, whose header declares the role and type of every column."""

import csv
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from tui_nn import limits
from tui_nn.data import Data, Patterns, Series, Table
from tui_nn.data.alignment import DuplicateTimeError
from tui_nn.data.arrays import Array, order_classes
from tui_nn.data.batches import iter_batch_slices
from tui_nn.data.dates import format_dates, parse_dates
from tui_nn.errors import UserError
from tui_nn.formats import header_syntax
from tui_nn.formats.load_result import (
    LoadResult,
    make_patterns_result,
    make_series_result,
    make_table_result,
)
from tui_nn.formats.read_options import ReadProgressCallback
from tui_nn.text.numbers import format_round_trip
from tui_nn.text.strings import quote_csv_cell

_ROLE_SEQUENCE_PATTERN = re.compile(r"(date )?series |((input|category) )+(class |(target )*)")
_TEXT_ROLES = ("date", "category", "class")
CELLS_PER_CHUNK = 100_000  # Smaller chunks report progress more often, but load more slowly.


def encode_csv(data: Data) -> bytes:
    """Serialize `data` as CSV with a role heading for each column."""
    if isinstance(data, Patterns):
        return _encode_patterns(data)
    if isinstance(data, Series):
        columns = [("series", data.name, data.values.tolist())]
        if data.dates is not None:
            columns.insert(0, ("date", "", format_dates(data.dates)))
    else:
        assert isinstance(data, Table)
        roles = ["category" if categories else "input" for categories in data.categories]
        roles += ["class" if data.classes else "target" for _ in data.target_names]
        cells = data.inputs.T.tolist() + data.targets.T.tolist()
        columns = list(zip(roles, data.input_names + data.target_names, cells, strict=True))
    header = format_row(
        f"{role}: {header_syntax.escape_cell(name)}".strip() for role, name, _ in columns
    )
    return encode_lines(
        [header, *map(format_row, zip(*(cells for *_, cells in columns), strict=True))]
    )


def format_row(values: Iterable[object]) -> str:
    return ",".join(map(_format_cell, values)) or '""'  # An empty line would not count as a row.


def encode_lines(lines: Iterable[str]) -> bytes:
    """Encode `lines` as UTF-8, with the byte order mark that Excel needs for non-ASCII text."""
    text = "\n".join([*lines, ""])
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _format_cell(value: object) -> str:
    if value is None or value != value:  # Missing
        return ""
    if not isinstance(value, str):
        return format_round_trip(value) if isinstance(value, float) else str(value)
    text = header_syntax.escape_cell(value)
    # Some spreadsheets split at semicolons, where a formula could then begin.
    return quote_csv_cell(text, delimiters=",;")


def _encode_patterns(data: Patterns) -> bytes:
    inferred_classes = order_classes(
        label_heading for label_heading in data.labels if label_heading
    )
    label_heading = (
        "label" if inferred_classes == data.classes else f"label {json.dumps(data.classes)}"
    )
    shades = np.unique(data.cells)
    shade_texts = np.array([str(shade + 0).removesuffix(".0") for shade in shades], dtype=object)
    labels = [*map(_format_cell, data.classes), ""]
    rows = (
        f"{labels[class_index]},{','.join(shade_texts[shades.searchsorted(cells)].tolist())}"
        for class_index, cells in zip(data.class_indices.tolist(), data.rows, strict=True)
    )
    return encode_lines([format_row([label_heading, *_make_cell_headings(*data.grid)]), *rows])


def _make_cell_headings(width: int, height: int) -> list[str]:
    return [f"r{y + 1}c{x + 1}" for y in range(height) for x in range(width)]


def read_csv(lines: list[str], progress_callback: ReadProgressCallback) -> LoadResult | None:
    """Parse `lines` as native CSV, or return None if they are not in exactly that format."""
    try:
        header = next(csv.reader(lines[:1]), [""]) or [""]
        if header_syntax.LABEL_HEADING.fullmatch(header[0]):
            return _read_patterns(header, lines[1:], progress_callback)
        role_matches = [
            match for match in map(header_syntax.ROLE_HEADING.fullmatch, header) if match
        ]
        if len(role_matches) < len(header) or not _ROLE_SEQUENCE_PATTERN.fullmatch(
            "".join(f"{match[1]} " for match in role_matches)
        ):
            return None
        names = [header_syntax.unescape_cell(match[2] or "") for match in role_matches]
        load_result = _read_columns(
            [match[1] for match in role_matches], names, lines[1:], progress_callback
        )
    except UserError:
        raise
    except ValueError, csv.Error:
        return None
    return load_result and replace(load_result, is_saved_in_place=True)


def _read_patterns(
    header: list[str], rows: list[str], progress_callback: ReadProgressCallback
) -> LoadResult | None:
    last_match = header_syntax.CELL_HEADING.fullmatch(header[-1])
    if not last_match or header[1:] != _make_cell_headings(
        width := int(last_match[2]), height := int(last_match[1])
    ):
        return None
    limits.check_count(len(rows), limits.MAX_SAMPLES, "samples")
    cells, codes = np.empty((len(rows), height, width), np.float32), np.empty(len(rows))
    label_encoder = _make_nullable_encoder()
    for batch, batch_values in _iter_parsed_batches(
        rows, len(header), {0: label_encoder}, progress_callback
    ):
        codes[batch], cells[batch] = (
            batch_values[:, 0],
            batch_values[:, 1:].reshape(-1, height, width),
        )
    if not 0 <= cells.min(initial=0) <= cells.max(initial=0) <= 1:
        return None
    labels = decode_categories(codes, _get_categories(label_encoder)).tolist()
    return make_patterns_result(
        cells, labels, "from column 1", classes=header_syntax.parse_class_list(header[0])
    )


def _read_columns(
    roles: list[str], names: list[str], rows: list[str], progress_callback: ReadProgressCallback
) -> LoadResult | None:
    is_series = roles[-1] == "series"
    limits.check_count(
        len(rows), limits.MAX_SERIES_VALUES if is_series else limits.MAX_SAMPLES, "rows"
    )
    encoders = {
        index: _make_nullable_encoder() for index, role in enumerate(roles) if role in _TEXT_ROLES
    }
    values = np.empty((len(rows), len(roles)))
    for batch, batch_values in _iter_parsed_batches(rows, len(roles), encoders, progress_callback):
        values[batch] = batch_values
    categories = [_get_categories(encoders.get(index, {})) for index in range(len(roles))]
    if is_series:
        dates = decode_categories(values[:, 0], categories[0]) if len(roles) > 1 else None
        return _read_series(values[:, -1], names[-1], dates)
    input_count = roles.count("input") + roles.count("category")
    targets = (
        decode_categories(values[:, -1], categories[-1])
        if roles[-1] == "class"
        else values[:, input_count:]
    )
    data = Table.from_codes(
        values[:, :input_count],
        categories[:input_count],
        targets,
        names[:input_count],
        names[input_count:],
    )
    return make_table_result(data)


def _read_series(values: Array, name: str, date_texts: Array | None) -> LoadResult | None:
    """Return None if the dates need parsing or aligning, as after an edit in another program."""
    try:
        dates = None if date_texts is None else parse_dates(date_texts)
    except UserError:
        return None
    series = Series(values, name, dates)
    try:
        alignment = series.alignment
    except DuplicateTimeError:
        return None
    if alignment and not alignment.is_unchanged:
        return None
    warnings = alignment.describe_limitations() if alignment else []
    return replace(make_series_result(series), warnings=tuple(warnings))


def decode_categories(codes: Array, categories: Sequence[str]) -> Array:
    """Return the entry of `categories` for each of `codes`, and None for NaN."""
    indices: Array = np.nan_to_num(codes, nan=-1).astype(int)
    lookup_table: Array = np.array([*categories, None], dtype=object)
    return lookup_table[indices]


def _iter_parsed_batches(
    rows: list[str],
    column_count: int,
    encoders: dict[int, dict[str, float]],
    progress_callback: ReadProgressCallback,
) -> Iterator[tuple[slice, Array]]:
    """Yield the slice and the float values of each batch of `rows`.

    `encoders` maps the index of each categorical column to its category encoder.
    """
    converters = {index: encoder.__getitem__ for index, encoder in encoders.items()}
    missing_value_converters = (
        dict.fromkeys(range(column_count), lambda cell: float(cell or "nan")) | converters
    )
    for batch in iter_batch_slices(len(rows), column_count, CELLS_PER_CHUNK):
        progress_callback(batch.start / len(rows))
        try:
            batch_values = parse_rows(rows[batch], ",", column_count, converters)
        except ValueError:
            batch_values = parse_rows(rows[batch], ",", column_count, missing_value_converters)
        yield batch, batch_values


def _make_nullable_encoder() -> dict[str, float]:
    """Return a category encoder that maps the empty string to NaN."""
    encoder = make_category_encoder()
    encoder[""] = math.nan
    return encoder


def _get_categories(encoder: dict[str, float]) -> tuple[str, ...]:
    """Return the unescaped categories of `encoder`, without its initial empty string."""
    return tuple(map(header_syntax.unescape_cell, list(encoder)[1:]))


def make_category_encoder() -> defaultdict[str, float]:
    """Return a dictionary that assigns consecutive integer codes to new keys."""
    return defaultdict(count().__next__)


def parse_rows(
    rows: list[str],
    separator: str | None,
    column_count: int,
    converters: dict[Any, Any],
) -> Array:
    """Parse `rows` with `np.loadtxt`.

    Raise ValueError unless each has `column_count` valid cells.
    """
    if not all(rows):
        raise ValueError(f"rows[{rows.index('')}] is empty")
    values: Array = np.loadtxt(
        rows, delimiter=separator, converters=converters, comments=None, quotechar='"', ndmin=2
    )
    if values.shape != (len(rows), column_count):
        raise ValueError(f"expected shape {(len(rows), column_count)}, got {values.shape}")
    return values
