"""Excel and OpenDocument workbooks, read as the CSV that a sheet would be saved as."""

import json
import math
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from tui_nn import limits
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback, make_ambiguity_error
from tui_nn.importers import detection
from tui_nn.importers.delimited import cell_types
from tui_nn.importers.delimited.decimal_separators import infer_decimal_separator
from tui_nn.importers.delimited.dialect import sample_evenly
from tui_nn.text.strings import format_list

_TEXT_CELL = re.compile("\x1e([^\x1e]*)\x1e")  # See TEXT_DELIMITER in workbook_worker.py.


def read_workbook(
    content: bytes, options: ReadOptions, progress_callback: ReadProgressCallback
) -> LoadResult:
    """Load the selected sheet of the workbook in `content`."""
    sheets = _convert_sheets_in_subprocess(content, bool(options.sheet), progress_callback)
    data_sheets = {name: sheet for name, sheet in sheets.items() if sheet["has_data"]}
    candidates = sheets if options.sheet else data_sheets or sheets
    name = _select_sheet({name: sheet["text"] for name, sheet in candidates.items()}, options)
    warnings = _check_formulas(sheets[name]["uncomputed_cells"], options)
    lines = _convert_text_numbers(sheets[name]["text"], options).rstrip("\n").split("\n")
    load_result = detection.read_lines(lines, replace(options, decimal="point"), progress_callback)
    source = f"sheet {name}: " if len(sheets) > 1 else ""
    summary = "hidden " * bool(source and sheets[name]["is_hidden"]) + source + load_result.summary
    return replace(
        load_result,
        summary=summary,
        warnings=load_result.warnings + warnings,
        is_saved_in_place=False,
    )


def _check_formulas(references: list[str], options: ReadOptions) -> tuple[str, ...]:
    """Raise UserError for formulas without stored values, except in a footer or excluded column."""
    if not references:
        return ()
    message = f"The formulas in {format_list(references, 3)} have no stored values."
    row_numbers = {re.sub(r"\D", "", reference) for reference in references}
    if len(row_numbers) > 2 and not options.ignore:
        raise UserError(message, "Open the workbook in a spreadsheet and save it, to compute them.")
    return (message,)


def _convert_text_numbers(text: str, options: ReadOptions) -> str:
    """Convert the numbers stored as text in the CSV `text` to use a decimal point."""
    texts = sample_evenly(list(dict.fromkeys(_TEXT_CELL.findall(text))), 200)
    if (options.decimal or infer_decimal_separator([texts], ",")) != "comma":
        return text.replace("\x1e", "")

    def convert_cell(match: re.Match[str]) -> str:
        is_number = math.isfinite(
            cell_types.parse_localized_number(cell_types.normalize_number(match[1]), "comma")
        )
        return match[1].replace(".", "").replace(",", ".") if is_number else match[1]

    return _TEXT_CELL.sub(convert_cell, text)


def _select_sheet(sheets: dict[str, str], options: ReadOptions) -> str:
    """Return the name of the sheet that `options` specify, or else of the one with most data.

    `sheets` maps names to CSV text. Much smaller sheets are assumed to be notes.
    """
    if options.sheet:
        name_by_reference = {str(sheet_key): name for sheet_key, name in enumerate(sheets, 1)} | {
            sheet_key.casefold(): sheet_key for sheet_key in sheets
        }
        if options.sheet.casefold() not in name_by_reference:
            sheet_names = ", ".join(sheets)
            raise UserError(
                f"There is no sheet {options.sheet!r} for --sheet.",
                f"The workbook has {sheet_names}.",
            )
        return name_by_reference[options.sheet.casefold()]
    row_counts = {name: text.count("\n") for name, text in sheets.items() if text.strip()}
    if not row_counts:
        raise UserError(
            "The workbook is empty.", "Give a workbook with data on at least one sheet."
        )
    data_sizes = {
        name: sum(map(sheets[name].count, "0123456789")) + row_counts[name] for name in row_counts
    }
    largest_name = max(data_sizes, key=data_sizes.__getitem__)
    candidate_names = [
        sheet_key
        for sheet_key in row_counts
        if sheet_key == largest_name
        or (row_counts[sheet_key] > 3 and 20 * data_sizes[sheet_key] >= data_sizes[largest_name])
    ]
    choices = {name: f"{row_counts[name]:,} rows" for name in candidate_names}
    if len(choices) > 1:
        raise make_ambiguity_error(
            "Several sheets contain data, and --sheet is not set.", "sheet", choices
        )
    return largest_name


def _convert_sheets_in_subprocess(
    content: bytes, includes_hidden: bool, progress_callback: ReadProgressCallback
) -> dict[str, Any]:
    """Convert each sheet to CSV in a subprocess, since a small file can need unbounded memory."""
    script = Path(__file__).with_name("workbook_worker.py")
    command = [sys.executable, "-P", "-Wignore", str(script), str(limits.MAX_FILE_BYTES)]
    command += ["--hidden"] * includes_hidden
    with tempfile.TemporaryFile() as input_file, tempfile.TemporaryFile() as output_file:
        input_file.write(content)
        input_file.seek(0)
        with subprocess.Popen(
            command, stdin=input_file, stdout=output_file, stderr=subprocess.DEVNULL
        ) as process:
            try:
                while process.poll() is None:
                    progress_callback(0)
                    time.sleep(0.01)
            finally:
                process.kill()
        output_file.seek(0)
        result = json.load(output_file) if process.returncode == 0 else None
    if isinstance(result, dict):
        return result
    cause = (
        f"cannot be read: {result[:80]}"
        if result
        else "is damaged, or too large to decompress within the memory limit"
    )
    raise UserError(
        f"This archive or workbook of {len(content):,} bytes {cause}.",
        f"Extract it, or export one sheet as CSV of at most {limits.MAX_FILE_BYTES:,} bytes.",
    )
