"""Detection of a text file's layout: native formats by their headings, others by rule scores."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from tui_nn import limits
from tui_nn.errors import UserError
from tui_nn.formats import native_csv, text_bitmaps
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback
from tui_nn.importers import legacy_conflicts, legacy_csv, native_files
from tui_nn.importers.candidates import Candidate, select_candidate
from tui_nn.importers.delimited.header import find_rows, split_native_csv
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.delimited.row_filter import filter_rows
from tui_nn.importers.delimited.row_profile import make_no_data_error
from tui_nn.importers.patterns import grid_suggestions, row_patterns
from tui_nn.importers.patterns.text_art import detection as text_art_detection
from tui_nn.importers.series import detection as series_detection
from tui_nn.importers.series import row_series, time_columns
from tui_nn.importers.tables import detection as table_detection

_SAVE_AS_CSV_HINT = "Save it as CSV, with a sample on each row."
# The leading pattern, name and hint of each format that would otherwise be misread as data
_UNSUPPORTED_FORMATS = (
    (r'\s*\{\s*"format": *"tui-nn', "a model file", "Give a file of samples, rows or values."),
    (r'\s*(\[\s*)?\{\s*"', "JSON", _SAVE_AS_CSV_HINT),
    (r"\s*<[?!a-zA-Z][^\n]*>\s*<", "a web page or XML", _SAVE_AS_CSV_HINT),
    (r"SNNS pattern", "an SNNS pattern file", _SAVE_AS_CSV_HINT),
    (r"version https://git-lfs", "a Git LFS pointer", "Fetch the file with git lfs pull."),
)
MAX_COLUMN_COUNT = 20_000  # Longer rows can only be series.


@np.errstate(all="ignore")  # A file may hold values that overflow.
def read_lines(
    lines: list[str], options: ReadOptions, progress_callback: ReadProgressCallback
) -> LoadResult:
    """Detect the layout of the text in `lines`, and load its data."""
    _reject_unsupported_formats(lines)
    if load_result := text_bitmaps.read_bitmaps(lines, options, progress_callback):
        if options.where:
            raise UserError(
                f"--where {options.where[0]} needs columns, but this file holds text pictures.",
                "Remove --where.",
            )
        return load_result
    while len(lines) > 1 and not lines[-1].strip(","):
        del lines[-1]  # A spreadsheet's empty rows
    merged_lines, line_numbers = native_files.merge_headers(lines)
    if load_result := native_csv.read_csv(merged_lines, progress_callback):
        is_saved_in_place = (
            load_result.is_saved_in_place
            and merged_lines is lines
            and native_files.is_rewritable(lines)
        )
        if options.values.keys() <= {"labels"} and not (
            options.expected_signature and load_result.data.kind == "table"
        ):
            return replace(load_result, is_saved_in_place=is_saved_in_place)
        native_rows = replace(split_native_csv(merged_lines), line_numbers=line_numbers[1:])
        return _read_native_with_options(
            ParsedTable(native_rows, options, progress_callback), is_saved_in_place
        )
    lines = merged_lines
    table = None
    # The CSV files of 0.1.0 had no categorical inputs.
    expects_categories = options.expected_signature and any(options.expected_signature.categories)
    if not expects_categories and legacy_csv.matches_legacy_format(lines):
        limits.check_count(len(lines) - 1, limits.MAX_SERIES_VALUES, "rows")
        with suppress(UserError):
            table = ParsedTable(split_native_csv(lines), options, progress_callback)
        if table is not None and (layout := legacy_csv.infer_layout(table)):
            return legacy_conflicts.read_reconciled(table, layout, read_parsed_table)
        if any('"' in line for line in lines):  # In quotes, a comma may be a decimal separator.
            table = None
    candidates = (
        []
        if options.where
        else text_art_detection.propose_candidates(lines, options, progress_callback)
    )
    candidates += row_series.propose_wrapped_candidates(lines, options, progress_callback)
    try:
        candidates += _propose_delimited_candidates(lines, options, progress_callback, table)
    except UserError as error:
        candidates.append(
            Candidate(partial(_raise_error, error), {"rows that cannot be read": 2}, {}, "")
        )
    with grid_suggestions.suggest_grids(
        options, partial(grid_suggestions.sample_text_matrix, lines)
    ):
        return _load_best_candidate(candidates, options)


def read_parsed_table(table: ParsedTable) -> LoadResult:
    """Detect whether `table` holds a series, a table or patterns, and load it."""
    return _load_best_candidate(_propose_column_candidates(table), table.options)


def _raise_error(error: UserError) -> LoadResult:
    raise error


def _propose_delimited_candidates(
    lines: list[str],
    options: ReadOptions,
    progress_callback: ReadProgressCallback,
    table: ParsedTable | None,
) -> list[Candidate]:
    raw_rows = find_rows(lines, options)
    limits.check_count(len(raw_rows.rows), limits.MAX_SERIES_VALUES, "rows")
    if raw_rows.column_count > 20 and options.likely_kind != "series" and not options.column:
        limits.check_count(len(raw_rows.rows), limits.MAX_SAMPLES, "rows")
    row_candidates = row_series.propose_candidates(raw_rows, options, progress_callback)
    if row_candidates and (options.row or raw_rows.column_count > MAX_COLUMN_COUNT):
        return row_candidates
    limits.check_count(raw_rows.column_count, MAX_COLUMN_COUNT, "columns")
    if table is None or table.raw_rows != raw_rows:
        table = ParsedTable(raw_rows, options, progress_callback)
    column_candidates = _propose_column_candidates(table)
    return (
        column_candidates
        if any(
            candidate.required_options["kind"] == "patterns" and candidate.rule_scores
            for candidate in column_candidates
        )
        else column_candidates + row_candidates
    )


def _propose_column_candidates(table: ParsedTable) -> list[Candidate]:
    if not table.columns:
        raise make_no_data_error()
    table = filter_rows(table)
    time_index_columns = time_columns.find_time_columns(table)
    pattern_candidates = row_patterns.propose_candidates(table)
    may_be_patterns = any(candidate.rule_scores for candidate in pattern_candidates)
    if any(column.declared_role == "target" for column in table.columns) and not table.options.kind:
        return [
            table_detection.propose_candidate(table, None, may_be_patterns),
            *pattern_candidates,
        ]
    return [
        series_detection.propose_candidate(table, time_index_columns),
        table_detection.propose_candidate(table, time_index_columns, may_be_patterns),
        *pattern_candidates,
    ]


def _load_best_candidate(candidates: list[Candidate], options: ReadOptions) -> LoadResult:
    """Load the best of `candidates`, favouring the kind of data that `options` imply."""
    weight = 10 if replace(options, expected_signature=None).likely_kind else 2
    eligible_candidates = []
    for candidate in candidates:
        kind = candidate.required_options.get("kind")
        is_labelled_series = kind == "series" and options.label and not options.kind
        if (not options.kind or kind in (None, options.kind)) and not is_labelled_series:
            kind_bonus = {"asked for or expected": weight} if kind == options.likely_kind else {}
            eligible_candidates.append(
                replace(candidate, rule_scores=candidate.rule_scores | kind_bonus)
            )
    no_match_error = UserError(
        "The rows cannot be read as patterns: no columns form a grid of cells.",
        "Read them with --as table.",
    )
    return select_candidate(eligible_candidates, no_match_error)


def _read_native_with_options(table: ParsedTable, is_saved_in_place: bool) -> LoadResult:
    """Read a native file with options. It is saved in place only if that is lossless."""
    load_result = read_parsed_table(table)
    column_pairs = list(zip(table.columns, load_result.columns, strict=False))
    is_series = load_result.data.kind == "series"
    roles = [
        column_role.role
        for column, column_role in column_pairs
        if not (is_series and column.role == "date")
    ]
    loses_text = any(
        not column.is_numeric and column_role.type == "number"
        for column, column_role in column_pairs
    )
    loses_codes = table.options.missing not in (None, "none")
    merges_targets = bool(load_result.data.classes) and roles.count("target") > 1
    is_lossless = (
        bool(roles) and not merges_targets and "ignored" not in roles and roles == sorted(roles)
    )
    is_lossless = is_lossless and not (table.options.where or table.options.duplicate_dates)
    return replace(
        load_result,
        is_saved_in_place=is_saved_in_place and is_lossless and not (loses_text or loses_codes),
    )


def _reject_unsupported_formats(lines: list[str]) -> None:
    leading_text = "\n".join(line[:200] for line in lines[:5])
    for pattern, format_name, hint in _UNSUPPORTED_FORMATS:
        if re.match(pattern, leading_text):
            raise UserError(f"This file is {format_name}, not a supported data format.", hint)
    if size_match := re.fullmatch(r"\s*\d+ +(\d{1,6}) +(\d{1,6})\s*", lines[0]):
        widths = [str(len(line.split())) for line in lines[1:9] if line.strip()]
        if (
            widths[:4] == [*size_match.groups(), *size_match.groups()]
            and size_match[1] != size_match[2]
        ):
            raise UserError(
                f"The FANN format is not supported: line 1 declares {size_match[1]} inputs "
                f"and {size_match[2]} targets, which are on separate lines.",
                _SAVE_AS_CSV_HINT,
            )
