"""Parsing of a stream of `[cells, one_hot]` pickles, with recovery from damage."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from tui_nn import limits
from tui_nn.errors import UserError
from tui_nn.formats import safe_pickle

APPEND_ZERO, APPEND_ONE = b"I0\na", b"I1\na"

_MAX_MEMO_SIZE = 3 * limits.MAX_SAMPLES  # A record, its cells and its target
_BINARY_START = re.compile(
    rb"\x80[\x02-\x05]|(?:^|(?<=[et.]\.)|(?<=q.\.))(?:\]q|\(\]q|\(\([KG])", re.S
)
# A record as this program and the original write it. Matching it with one regular expression is
# about 50 times faster than interpreting its opcodes.
_TEXT_RECORD = re.compile(
    rb"\(l(?:p(\d{1,6})\n)?\(l(?:p(\d{1,6})\n)?([IF][IF0-9.e\-\na]*\na)"
    rb"a\(l(?:p(\d{1,6})\n)?((?:I[01]\na)*+)a\."
)
_CELL_OPCODES_PATTERN = re.compile(rb"(?:I[01]\na|F(?:0\.\d++|[01]\.0|\d(?:\.\d++)?e-\d++)\na)*+")


class Record(NamedTuple):
    """One sample. `cells` and `one_hot` hold the protocol-0 opcodes that append their items."""

    cells: bytes
    one_hot: bytes
    is_native: bool  # Serialized as by `encode_sample_file`: protocol 0, with no memo


class RecordParser:
    """Collects the records of `content`. A damaged record is None in `records`."""

    def __init__(self, content: bytes, previous_count: int, has_header: bool) -> None:
        """Parse the pickles in `content` into `records`.

        `previous_count` is the number of records before `content`, for the sample limit.
        `has_header` is True if a sample file header precedes `content`, which identifies it as
        a sample file even if its first record is damaged.
        """
        self.records: list[Record | None] = []
        self.has_record_list = False  # Whether a single pickle holds a list of records
        self._content = content
        self._max_count = limits.MAX_SAMPLES - previous_count
        self._is_sample_file = has_header or previous_count > 0
        # One `Pickler` keeps its memo between `dump` calls. The entries are stored serialized,
        # so that they share their memory with `records`.
        self._memo: dict[int, Any] = {}
        self._parse()

    def _parse(self) -> None:
        content, position = self._content, 0
        end = len(content.rstrip())
        while position < end:
            try:
                position = self._parse_text_record(position) or self._parse_pickle(position)
                self._is_sample_file = True
            except (safe_pickle.DamagedPickleError, safe_pickle.UnsupportedPickleError) as error:
                position = self._skip_damage(position, error)
            if len(self.records) > self._max_count:
                raise UserError(
                    f"The file is over the limit of {limits.MAX_SAMPLES:,} samples.",
                    "Use a subset of the data.",
                )

    def _parse_text_record(self, position: int) -> int | None:
        """Add the record at `position` and return its end, or None if it needs the full parser."""
        match = _TEXT_RECORD.match(self._content, position)
        if not match:
            return None
        record_key, cells_key, cells, one_hot_key, one_hot = match.groups()
        is_binary = len(APPEND_ONE) * (cells.count(APPEND_ZERO) + cells.count(APPEND_ONE)) == len(
            cells
        )
        if not (is_binary or _CELL_OPCODES_PATTERN.fullmatch(cells)):
            return None
        self._add_record(Record(cells, one_hot, is_native=not record_key))
        if record_key and cells_key and one_hot_key:
            self._memo[int(record_key)] = [cells, one_hot]
            self._memo[int(cells_key)] = cells
            self._memo[int(one_hot_key)] = one_hot
        return match.end()

    def _parse_pickle(self, position: int) -> int:
        """Add the records of the pickle at `position`, and return its end."""
        value, end, memo = safe_pickle.parse_pickle(self._content, position, self._memo)
        serialized = self._add_value(value)
        if len(self._memo) < _MAX_MEMO_SIZE:
            self._memo |= {key: serialized.get(id(item)) for key, item in memo.items()}
        return end

    def _skip_damage(self, position: int, error: Exception) -> int:
        """Record the damage at `position`, and return the start of the next record."""
        content = self._content
        start_pattern = _BINARY_START if _BINARY_START.match(content) else _TEXT_RECORD
        next_start = start_pattern.search(content, position + 1)
        # Among valid records, an unsuitable one is a flipped byte, not another kind of file.
        if isinstance(error, safe_pickle.UnsupportedPickleError) and not (
            self._is_sample_file or next_start
        ):
            raise error
        if isinstance(error, safe_pickle.DamagedPickleError) and not next_start:
            for value in error.args:  # The complete records of a truncated list
                if isinstance(value, list) and value:
                    with suppress(
                        safe_pickle.DamagedPickleError, safe_pickle.UnsupportedPickleError
                    ):
                        self._add_value(value)
        self.records.append(None)
        return next_start.start() if next_start else len(content)

    def _add_record(self, record: Record) -> None:
        if record.one_hot.count(APPEND_ONE) > 1:
            raise safe_pickle.DamagedPickleError
        self.records.append(record)

    def _add_value(self, value: Any) -> dict[int, Any]:
        """Add one record or a list of records. Return each list's serialized form, by its id."""
        if not isinstance(value, list):
            raise safe_pickle.UnsupportedPickleError.from_reason(
                "holds something other than samples"
            )
        is_single = _is_record(value)
        serialized: dict[int, Any] = {}  # A pickle can repeat a list for two bytes.
        for pair in [value] if is_single else value:
            if id(pair) not in serialized:
                cells, one_hot = serialized[id(pair)] = _serialize_record(pair)
                serialized |= {id(pair[0]): cells, id(pair[1]): one_hot}
            if not isinstance(parts := serialized[id(pair)], list):
                raise safe_pickle.UnsupportedPickleError.from_reason(
                    "holds something other than samples"
                )
            self._add_record(Record(parts[0], parts[1], is_native=False))
            self.has_record_list |= not is_single
        return serialized


def serialize_numbers(values: list[Any]) -> bytes:
    """Return the protocol-0 opcodes that append `values` to a list."""
    return b"".join(
        b"I%d\na" % value if value in (0, 1) else b"F%s\na" % str(value).encode()
        for value in values
    )


def _is_record(value: Any) -> bool:
    return (
        isinstance(value, list)
        and len(value) == 2
        and bool(value[0])
        and all(isinstance(part, bytes) or _is_number_list(part) for part in value)
    )


def _is_number_list(value: Any) -> bool:
    return (
        isinstance(value, list)
        and len(value) <= limits.MAX_GRID_SIDE**2
        and all(isinstance(number, int | float) for number in value)
    )


def _serialize_record(value: Any) -> list[bytes]:
    """Validate `[cells, one_hot]`. A part that came from the memo is serialized already."""
    if not _is_record(value):
        raise safe_pickle.UnsupportedPickleError.from_reason(
            "is nested too deeply or holds something other than samples"
        )
    is_in_range = all(
        0 <= number <= 1 for part in value if isinstance(part, list) for number in part
    )
    parts = [part if isinstance(part, bytes) else serialize_numbers(part) for part in value]
    if not is_in_range or b"F" in parts[1]:
        raise safe_pickle.UnsupportedPickleError.from_reason(
            "has cells outside 0 to 1, or a target that is not one-hot"
        )
    return parts
