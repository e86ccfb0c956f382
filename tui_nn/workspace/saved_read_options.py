"""Loading with the read options saved for a file, shared by the app, the CLI and the API."""

import os
import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tui_nn import storage
from tui_nn.errors import AmbiguousFormatError, UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.model_json import load_model
from tui_nn.formats.read_options import READ_OPTIONS, ReadOptions, ReadProgressCallback
from tui_nn.importers import loading
from tui_nn.options import format_arguments
from tui_nn.workspace import paths as paths_module
from tui_nn.workspace import saved_options
from tui_nn.workspace.saved_options import (
    COLUMN_OPTIONS,
    OptionValues,
    SavedOptionsRecord,
    find_column,
    split_references,
)

SAVED_ACTIONS = {
    "drop": "remove those that no longer apply",
    "keep": "continue using all of them",
    "skip": "read without them this time",
    "forget": "delete them all",
}
_TARGET_OPTIONS = {"column", "targets", "label"}
# A column that an explicit option names is removed from these saved lists.
_CONFLICTING_LISTS = {
    "column": ("ignore", "inputs", "categories", "numbers"),
    "ignore": ("inputs", "categories", "numbers"),
    "inputs": ("ignore",),
    "categories": ("numbers",),
    "numbers": ("categories",),
}


class StaleOptionsError(UserError):
    """Saved read options no longer apply their file. One of SAVED_ACTIONS resolves this."""


class LoadOutcome(NamedTuple):
    load_result: LoadResult
    options: ReadOptions  # The options used, including saved ones
    saved_note: str = ""  # Names the saved options that were used; also part of the summary


def load_with_saved_options(
    path: storage.PathLike,
    options: ReadOptions,
    progress_callback: ReadProgressCallback | None = None,
    saved_action: str | None = None,
) -> LoadOutcome:
    """Read `path` with its saved options and `options`, which take precedence.

    `saved_action` is one of SAVED_ACTIONS. Without it, stale options raise StaleOptionsError.
    """
    if saved_action not in (None, *SAVED_ACTIONS):
        raise UserError(
            f"saved_options cannot be {saved_action!r}.", f"Give {', '.join(SAVED_ACTIONS)}."
        )
    is_file = str(path) != "-"
    if is_file and saved_action == "forget":
        saved_options.delete_record(Path(path))
    if is_file and saved_action != "skip" and (record := saved_options.load_record(Path(path))):
        record = _update_record(Path(path), record, options.values, progress_callback, saved_action)
        return _read_with_record(Path(path), record, options, progress_callback)
    load_result = loading.load_file(path, options, progress_callback)
    if is_file and load_result.is_legacy_csv and not (options.values or options.expected_signature):
        load_result, options = _read_with_cached_model_columns(Path(path), load_result) or (
            load_result,
            options,
        )
    return LoadOutcome(load_result, options)


def save_read_options(path: Path, options: ReadOptions, load_result: LoadResult) -> None:
    """Save `options` for `path`, with the column headings of `load_result`."""
    saved_options.save_record(path, options.values, saved_options.get_headings(load_result))


def format_options(values: OptionValues, headings: list[str]) -> str:
    """Return `values` as command-line arguments, with column numbers replaced by headings."""
    values = dict(values)
    for name in values.keys() & {*COLUMN_OPTIONS} - {"where"}:
        references = split_references(name, values[name], headings)
        indices = [find_column(reference, headings) for reference in references]
        names = [
            reference if index is None else headings[index] or reference
            for reference, index in zip(references, indices, strict=True)
        ]
        names = [*names[:5], "…"] if len(names) > 6 else names
        values[name] = ",".join(names) if name == "column" else names
    return shlex.join(format_arguments(values, READ_OPTIONS))


def _update_record(
    path: Path,
    record: SavedOptionsRecord,
    explicit_values: OptionValues,
    progress_callback: ReadProgressCallback | None,
    action: str | None,
) -> SavedOptionsRecord:
    """Adapt `record` to the current file content, and save it unless errors remain."""
    checksum = saved_options.compute_checksum(path)
    is_other_sheet = explicit_values.get("sheet") not in (None, record.options.get("sheet"))
    if checksum is not None and checksum == record.checksum and not is_other_sheet:
        return record
    result = saved_options.check_record(path, record, explicit_values, progress_callback)
    overridden_names = explicit_values.keys() - {"ignore"}
    error_messages = [
        text for name, text in result.errors_by_option.items() if name not in overridden_names
    ]
    if error_messages and not action:
        choices = ", ".join(
            f"{name} ({description})" for name, description in SAVED_ACTIONS.items()
        )
        raise StaleOptionsError(
            f"The read options saved for {path.name} no longer apply: "
            f"{'; '.join(dict.fromkeys(error_messages))}. "
            f"They are {format_options(record.options, record.columns)}.",
            f"Give --saved-options (in Python, saved_options=) with {choices}.",
        )
    values = result.forced_options if action == "keep" else result.valid_options
    if (action or not result.errors_by_option) and not is_other_sheet:
        # Options that are kept against the check are saved only if the file opens with them.
        if action == "keep" and not saved_options.probe_file(
            path, values | explicit_values, progress_callback
        ):
            raise StaleOptionsError(
                f"{path.name} cannot be read with {format_options(values, result.headings)}.",
                "Give --saved-options (in Python, saved_options=) with drop, skip or forget.",
            )
        with suppress(UserError):  # The next use checks again.
            saved_options.save_record(path, values, result.headings)
    return SavedOptionsRecord(values, result.headings)


def _read_with_record(
    path: Path,
    record: SavedOptionsRecord,
    options: ReadOptions,
    progress_callback: ReadProgressCallback | None,
) -> LoadOutcome:
    """Read `path` with the options in `record` merged with `options`."""
    saved_values, explicit_values = _select_saved_values(record, options), options.values
    concatenated_lists = {
        name: saved_values[name] + explicit_values[name]
        for name in ("ignore", "where")
        if name in saved_values and name in explicit_values
    }
    merged_options = replace(options, **saved_values | explicit_values | concatenated_lists)
    try:
        load_result = loading.load_file(path, merged_options, progress_callback)
    except UserError as error:
        if isinstance(error, AmbiguousFormatError) or not saved_values:
            raise
        note = f"It was read with the saved options {format_options(saved_values, record.columns)}"
        raise UserError(error.message, f"{error.hint} {note}; see --saved-options.") from error
    unused_names = (
        load_result.unused_options.keys() & saved_values.keys()
    ) - explicit_values.keys()
    saved_values = {name: value for name, value in saved_values.items() if name not in unused_names}
    note = (
        f"with the saved options {format_options(saved_values, record.columns)}"
        if saved_values
        else ""
    )
    unused_options = {
        name: reason
        for name, reason in load_result.unused_options.items()
        if name not in unused_names
    }
    summary = "; ".join(filter(None, [load_result.summary, note]))
    merged_options = replace(merged_options, **dict.fromkeys(unused_names))
    return LoadOutcome(
        replace(load_result, summary=summary, unused_options=unused_options), merged_options, note
    )


def _select_saved_values(record: SavedOptionsRecord, options: ReadOptions) -> OptionValues:
    """Return the saved options that `options` neither replace nor contradict."""
    explicit_values, headings = options.values, record.columns

    def get_columns(name: str, value: object) -> list[int | str]:
        references = split_references(name, value, headings)
        indices = [find_column(reference, headings) for reference in references]
        return [
            reference if index is None else index
            for reference, index in zip(references, indices, strict=True)
        ]

    saved_values = dict(record.options)
    replaced_names = explicit_values.keys() - {"ignore", "where"}
    if explicit_values.keys() & _TARGET_OPTIONS:
        is_same_target = "column" in saved_values.keys() & explicit_values.keys() and get_columns(
            "column", saved_values["column"]
        ) == get_columns("column", explicit_values["column"])
        if saved_values.keys() & _TARGET_OPTIONS and not is_same_target:
            replaced_names |= {"target_type"}
        replaced_names |= _TARGET_OPTIONS
    if kind := options.kind or (options.expected_signature and options.expected_signature.kind):
        replaced_names |= {
            name for name in saved_values if not READ_OPTIONS[name].is_applicable(kind)
        }
        replaced_names |= {"kind"} if saved_values.get("kind") != kind else set()
    for name in explicit_values.keys() & {*COLUMN_OPTIONS}:
        named_columns = get_columns(name, explicit_values[name])
        for other_name in saved_values.keys() & {name, *_CONFLICTING_LISTS.get(name, ())} - {
            "column"
        }:
            pairs = zip(
                saved_values[other_name],
                get_columns(other_name, saved_values[other_name]),
                strict=True,
            )
            saved_values[other_name] = tuple(
                item for item, column in pairs if column not in named_columns
            )
    return {
        name: value
        for name, value in saved_values.items()
        if name not in replaced_names and value != ()
    }


def _read_with_cached_model_columns(
    path: Path, load_result: LoadResult
) -> tuple[LoadResult, ReadOptions] | None:
    """Reread a table, selecting the columns that its cached model was trained on.

    Return None if the table already has those columns.
    """
    cache_path = paths_module.get_cached_model_path(path)
    if load_result.data.kind != "table" or not os.path.exists(cache_path):  # noqa: PTH110
        return None
    with suppress(UserError):
        expected, actual = load_model(cache_path).signature, load_result.data.signature
        has_other_columns = (expected.input_names, expected.target_type) != (
            actual.input_names,
            actual.target_type,
        )
        if has_other_columns and expected.target_names == actual.target_names:
            options = ReadOptions(inputs=expected.input_names, target_type=expected.target_type)
            return loading.load_file(path, options), options
    return None
