"""The record of a file's saved read options, and the check that they still fit the file."""

import csv
import json
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tui_nn import storage
from tui_nn.errors import AmbiguousFormatError, UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import READ_OPTIONS, ReadOptions, ReadProgressCallback
from tui_nn.importers import loading
from tui_nn.options import Columns
from tui_nn.workspace import paths as paths_module

type OptionValues = dict[str, Any]
COLUMN_OPTIONS = ("column", "ignore", "inputs", "categories", "numbers", "where")
# The app lists every input in these by position, so a renamed input is still the same input.
_POSITIONAL_OPTIONS = ("inputs", "categories", "numbers")
_GENERATED_HEADING = re.compile(r"x\d+|y\d*|class|column \d+")
_DECIMAL_PATTERNS = {
    "comma": re.compile(rb"(?<![\d,])\d+,\d+(?![\d.,])"),
    "point": re.compile(rb"(?<![\d.])\d+\.\d+(?![\d.])"),
}
_MAX_AMBIGUITIES = 5  # Resolved by probe_file before it fails; each costs one more read


@dataclass(frozen=True)
class SavedOptionsRecord:
    """The saved read options of one file. The field names are keys of the stored JSON."""

    options: OptionValues
    columns: list[str]  # The file's headings when the options were saved
    checksum: int | None = None  # CRC-32 of the file when saved; None in records of 0.2.0
    decimal_marks: list[str] | None = None  # Separators when saved; None in 0.2.0


@dataclass
class CheckResult:
    """The saved read options, adapted to the current content of the file."""

    headings: list[str]
    valid_options: OptionValues  # Without the options that no longer apply
    forced_options: OptionValues  # All options, with a missing column selected by position
    errors_by_option: dict[str, str] = field(default_factory=dict)  # One message for each

    def reject_option(self, name: str, error_message: str) -> None:
        self.valid_options.pop(name, None)
        self.errors_by_option[name] = error_message


def load_record(path: Path) -> SavedOptionsRecord | None:
    """Return the record saved for `path`, or None if it is missing, empty or damaged."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # Missing or damaged
        record_json = json.loads(storage.read_bytes(paths_module.get_saved_options_path(path)))
        if values := ReadOptions.parse(**record_json["options"]).values:
            headings = [*map(str, record_json["columns"])]
            return SavedOptionsRecord(
                values, headings, record_json.get("checksum"), record_json.get("decimal_marks")
            )
    return None


def save_record(path: Path, values: OptionValues, headings: list[str]) -> None:
    """Save the read option `values` with the `headings` and checksum of the file `path`.

    If `values` is empty, delete the record instead.
    """
    if not values:
        delete_record(path)
        return
    separators = _find_decimal_separators(path) if "decimal" in values else None
    record = SavedOptionsRecord(values, headings, compute_checksum(path), separators)
    paths_module.make_data_directory(paths_module.get_saved_options_path(path).parent)
    storage.write_bytes(
        paths_module.get_saved_options_path(path), json.dumps(asdict(record)).encode()
    )


def delete_record(path: Path) -> None:
    with suppress(OSError):
        paths_module.get_saved_options_path(path).unlink()


def compute_checksum(path: Path) -> int | None:
    return zlib.crc32(storage.read_bytes(path)) if path.is_file() else None


def get_headings(load_result: LoadResult) -> list[str]:
    return [column.name for column in load_result.columns]


def split_references(name: str, value: Any, headings: Sequence[str]) -> list[str]:
    """Return the columns that option `name` refers to, as names or numbers."""
    if name == "where":
        return [condition.partition("=")[0].strip() for condition in value]
    if name == "column":
        return [value] if value in headings else [*map(str.strip, next(csv.reader([value])))]
    return list(value)


def find_column(reference: str, headings: Sequence[str]) -> int | None:
    """Return the index in `headings` of the column `reference`, or None if it is missing.

    `reference` is a 1-based column number or a heading. An exact match takes precedence over a
    case-insensitive one.
    """
    if reference.isdecimal() and 1 <= int(reference) <= len(headings):
        return int(reference) - 1
    if reference in headings:
        return headings.index(reference)
    casefolded_headings = [heading.casefold() for heading in headings]
    return (
        casefolded_headings.index(reference.casefold())
        if reference.casefold() in casefolded_headings
        else None
    )


def probe_file(
    path: Path, values: OptionValues, progress_callback: ReadProgressCallback | None = None
) -> LoadResult | None:
    """Read `path`, taking the first choice of each ambiguity. Return None if that fails."""
    for _ in range(_MAX_AMBIGUITIES):
        try:
            return loading.load_file(path, ReadOptions.parse(**values), progress_callback)
        except AmbiguousFormatError as ambiguity:
            values = values | {ambiguity.option: next(iter(ambiguity.choices))}
        except UserError:
            break
    return None


def check_record(
    path: Path,
    record: SavedOptionsRecord,
    explicit_values: OptionValues,
    progress_callback: ReadProgressCallback | None,
) -> CheckResult:
    """Compare `record` with the changed file. `explicit_values` override saved options."""
    saved_values = dict(record.options)
    if "encoding" in saved_values and path.is_file():
        with suppress(UnicodeDecodeError):  # The file may have been converted to UTF-8 since.
            if not storage.read_bytes(path).decode().isascii():
                del saved_values["encoding"]
    explicit_format = {
        option_name: explicit_values[option_name]
        for option_name in ("encoding", "decimal", "sheet")
        if option_name in explicit_values
    }

    def probe_with_options(values: OptionValues) -> LoadResult | None:
        return probe_file(path, values | explicit_format, progress_callback)

    format_values = {
        option_name: option_value
        for option_name, option_value in saved_values.items()
        if option_name not in (*COLUMN_OPTIONS, "target_type")
    }
    load_result = probe_with_options(saved_values)
    fallback_result = load_result or probe_with_options(format_values) or probe_with_options({})
    headings = get_headings(fallback_result) if fallback_result else record.columns
    result = CheckResult(headings, dict(saved_values), dict(saved_values))
    for name in COLUMN_OPTIONS:
        if name in saved_values and headings != record.columns:
            _translate_columns(name, record.columns, result)
    if "column" in result.errors_by_option:
        result.valid_options.pop("target_type", None)
    if result.valid_options != saved_values:
        load_result = probe_with_options(result.valid_options)
    if load_result is None and fallback_result:
        # The smallest change that makes the file readable: one option less, or else none at all.
        names = list(result.valid_options)
        causes = (
            [option_name]
            for option_name in names
            if probe_with_options(_remove_option(result.valid_options, option_name))
        )
        for name in next(causes, names):
            result.reject_option(name, f"the file cannot be read with {READ_OPTIONS[name].flag}")
    for name in load_result.unused_options if load_result else ():
        if name in result.valid_options:
            result.reject_option(name, f"{READ_OPTIONS[name].flag} no longer applies")
    if load_result and "decimal" in result.valid_options:
        _check_decimal_option(path, record, load_result, result, progress_callback)
    return result


def _check_decimal_option(
    path: Path,
    record: SavedOptionsRecord,
    load_result: LoadResult,
    result: CheckResult,
    progress_callback: ReadProgressCallback | None,
) -> None:
    """Reject the saved decimal option in `result` if the file now reads differently without it."""
    if _have_decimal_separators_changed(path, record):
        saved_separator = record.options["decimal"]
        detected_fingerprint = None
        with suppress(UserError):
            options = ReadOptions.parse(**_remove_option(result.valid_options, "decimal"))
            detected_fingerprint = loading.load_file(
                path, options, progress_callback
            ).data.fingerprint
        if detected_fingerprint != load_result.data.fingerprint:
            error_message = (
                f"its numbers' separators have changed since --decimal {saved_separator}"
            )
            result.reject_option("decimal", error_message)


def _remove_option(values: OptionValues, name: str) -> OptionValues:
    return {other_name: value for other_name, value in values.items() if other_name != name}


def _translate_columns(name: str, old_headings: list[str], result: CheckResult) -> None:
    """Update the column references of option `name` from `old_headings` to `result.headings`.

    If a column cannot be matched, record an error in `result`.
    """
    value, headings = result.forced_options[name], result.headings
    has_same_count = len(headings) == len(old_headings)
    is_headerless = all(map(_GENERATED_HEADING.fullmatch, [*headings, *old_headings]))
    is_mostly_unchanged = 2 * len({*headings} & {*old_headings}) >= len(old_headings)
    references = split_references(name, value, old_headings)
    suffixes = (
        [f"={condition.partition('=')[2]}" for condition in value]
        if name == "where"
        else [""] * len(references)
    )
    valid_references, forced_references, missing_headings = [], [], []
    for reference, suffix in zip(references, suffixes, strict=True):
        index = find_column(reference, old_headings)
        heading = reference if index is None else old_headings[index]
        new_reference, is_valid = reference, False
        if heading in headings and (has_same_count or not is_headerless):
            is_valid = True
            new_reference = str(headings.index(heading) + 1) if reference.isdecimal() else heading
        elif index is not None and has_same_count and headings[index] not in old_headings:
            is_valid = name in _POSITIONAL_OPTIONS and is_mostly_unchanged
            new_reference = str(index + 1)
        forced_references.append(new_reference + suffix)
        if is_valid:
            valid_references.append(new_reference + suffix)
        else:
            missing_headings.append(repr(heading))
    for values, column_references in (
        (result.valid_options, valid_references),
        (result.forced_options, forced_references),
    ):
        del values[name]
        if column_references and name == "column":
            values[name] = (
                Columns().format_value(column_references)
                if len(column_references) > 1
                else column_references[0]
            )
        elif column_references:
            values[name] = tuple(column_references)
    if missing_headings:
        result.errors_by_option[name] = f"there is no column {', '.join(missing_headings)}"


def _find_decimal_separators(path: Path) -> list[str]:
    # Without NUL bytes, the digits of UTF-16 text match too.
    content = storage.read_bytes(path).replace(b"\0", b"") if path.is_file() else b""
    return [
        separator for separator, pattern in _DECIMAL_PATTERNS.items() if pattern.search(content)
    ]


def _have_decimal_separators_changed(path: Path, record: SavedOptionsRecord) -> bool:
    if record.decimal_marks is not None:
        return _find_decimal_separators(path) != record.decimal_marks
    # Without stored marks, the file is suspect if it is newer and may use the other separator.
    file_signature, record_signature = (
        storage.get_file_signature(path),
        storage.get_file_signature(paths_module.get_saved_options_path(path)),
    )
    is_newer = bool(file_signature and record_signature and file_signature[2] > record_signature[2])
    return is_newer and bool({*_find_decimal_separators(path)} - {record.options["decimal"]})
