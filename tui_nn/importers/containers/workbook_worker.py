"""A program that converts a workbook on standard input to JSON: its sheets, or an error message.

Its argument is the maximum number of bytes that the workbook may unpack to. Past that it fails.
"""

import csv
import io
import json
import re
import resource
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

TEXT_DELIMITER = "\x1e"  # Encloses a text cell that may be a number with either decimal separator
_SEPARATED_NUMBER = re.compile(r"\W{0,3}\d[\d '’]*[.,][\d., ]+\W{0,3}")
_FORMULA_TAG = re.compile(rb"<(\w+:)?f[ >/]")

type _Range = tuple[tuple[int, int], tuple[int, int]]  # The first and last (row, column)


def _format_cell(cell: object) -> str:
    match cell:
        case float():
            return f"{cell:.15g}"  # All the digits that a spreadsheet shows
        case bool():
            return str(cell).upper()
        case datetime():
            return (cell + timedelta(milliseconds=500)).isoformat(" ", "seconds")
        case timedelta():
            minutes, seconds = divmod(round(abs(cell).total_seconds(), 3), 60)
            hours, minutes = divmod(int(minutes), 60)
            text = f"{hours}:{minutes:02}:{seconds:06.3f}".removesuffix(".000")
            return "-" + text if cell.days < 0 else text
        case CellError():
            return cell.value
    text = " ".join(str(cell).split())
    is_number = isinstance(cell, str) and len(text) < 40 and _SEPARATED_NUMBER.fullmatch(text)
    return f"{TEXT_DELIMITER}{text}{TEXT_DELIMITER}" if is_number else text


def _format_rows(rows: list[list[object]]) -> Iterator[list[str]]:
    """Yield the CSV cells of each row, and no cells for an empty row.

    Between the values of a sheet's only column, an empty row is a missing value instead. It has
    one empty cell, which the CSV writer quotes.
    """
    is_filled = [row.count("") < len(row) for row in rows]
    filled_rows = [index for index, has_value in enumerate(is_filled) if has_value]
    row_span = range(filled_rows[0], filled_rows[-1] + 1) if filled_rows else range(0)
    filled_columns = set()
    if len(filled_rows) < len(row_span):
        filled_columns = {index for row in rows for index, cell in enumerate(row) if cell != ""}
    for index, row in enumerate(rows):
        if len(filled_columns) == 1 and index in row_span:
            yield [_format_cell(row[min(filled_columns)])]
        else:
            yield list(map(_format_cell, row)) if is_filled[index] else []


def _find_uncomputed_cells(parts: dict[str, bytes], sheet_name: str) -> list[str]:
    """Return the references of the formulas in an .xlsx sheet that have no stored value."""
    if not parts.keys() >= {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"}:
        return []
    workbook = ElementTree.fromstring(parts["xl/workbook.xml"])
    sheet = next(
        element for element in workbook.iterfind(".//{*}sheet") if element.get("name") == sheet_name
    )
    relation_id = next(value for key, value in sheet.items() if key.endswith("}id"))
    relations = ElementTree.fromstring(parts["xl/_rels/workbook.xml.rels"])
    target = next(
        element.get("Target", "") for element in relations if element.get("Id") == relation_id
    )
    xml = parts.get(target[1:] if target.startswith("/") else "xl/" + target, b"")
    if not _FORMULA_TAG.search(xml):
        return []
    empty_cells, zero_cells, formula_count = [], [], 0
    for _, row in ElementTree.iterparse(io.BytesIO(xml)):
        if row.tag.endswith("}row"):
            for cell in row.iterfind("{*}c[{*}f]"):
                formula_count += 1
                value = cell.findtext("{*}v")
                if value == "0":
                    zero_cells.append(cell.get("r", ""))
                elif not value and cell.get("t") != "str":
                    empty_cells.append(cell.get("r", ""))
            row.clear()
    # Some libraries store 0 for every formula, and ask the spreadsheet to recalculate.
    needs_recalculation = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    return zero_cells if needs_recalculation and len(zero_cells) == formula_count else empty_cells


def _find_ods_merged_ranges(xml: bytes, sheet_name: str) -> list[_Range]:
    if b"number-rows-spanned" not in xml:
        return []
    prefix = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
    tables = ElementTree.fromstring(xml).iter(prefix + "table")
    table = next(table for table in tables if table.get(prefix + "name") == sheet_name)
    ranges, row_index = [], 0
    for row in table.iter(prefix + "table-row"):
        column_index = 0
        for cell in row:
            if (span := int(cell.get(prefix + "number-rows-spanned", 1))) > 1:
                ranges.append(((row_index, column_index), (row_index + span - 1, column_index)))
            column_index += int(cell.get(prefix + "number-columns-repeated", 1))
        row_index += int(row.get(prefix + "number-rows-repeated", 1))
    return ranges


def _convert_sheet(
    workbook: CalamineWorkbook, name: str, parts: dict[str, bytes]
) -> dict[str, Any]:
    is_ods = "content.xml" in parts
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=not is_ods)
    rows: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    merged_ranges = (
        _find_ods_merged_ranges(parts["content.xml"], name) if is_ods else sheet.merged_cell_ranges
    )
    for (top, left), (bottom, _) in merged_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(_format_rows(rows))
    data_rows = (
        row
        for row in rows[:1000]
        if len(row) - row.count("") > 1 or any(not isinstance(cell, str) for cell in row)
    )
    return {
        "text": text.getvalue(),
        "has_data": sum(1 for _ in data_rows) > 1,
        "uncomputed_cells": _find_uncomputed_cells(parts, name),
    }


def _convert_workbook(content: bytes, max_bytes: int, includes_hidden: bool) -> dict[str, Any]:
    """Return the converted sheets by name.

    Hidden sheets come last, and only if they are requested or no visible sheet has data.
    """
    parts: dict[str, bytes] = {}
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > max_bytes:
            raise MemoryError
        names = (name for name in archive.namelist() if name.endswith((".xml", ".rels")))
        parts = {name: archive.read(name) for name in names}
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets: dict[str, Any] = {}
    for is_hidden in (False, True):
        if (
            is_hidden
            and not includes_hidden
            and any(sheet["has_data"] for sheet in sheets.values())
        ):
            break
        for metadata in workbook.sheets_metadata:
            is_visible = metadata.visible == SheetVisibleEnum.Visible
            if is_visible != is_hidden and metadata.typ == SheetTypeEnum.WorkSheet:
                sheet = _convert_sheet(workbook, metadata.name, parts)
                sheets[metadata.name] = sheet | {"is_hidden": is_hidden}
                # The parent holds several copies.
                if sum(len(sheet["text"]) for sheet in sheets.values()) > max_bytes / 4:
                    raise MemoryError
    return sheets


if __name__ == "__main__":
    limit = int(sys.argv[1])
    with suppress(ValueError, OSError):  # The system's own limit is lower, or it has none.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (3 * limit, 3 * limit))
    try:
        json.dump(
            _convert_workbook(sys.stdin.buffer.read(), limit, "--hidden" in sys.argv), sys.stdout
        )
    except CalamineError as error:
        json.dump(str(error) or "damaged", sys.stdout)
