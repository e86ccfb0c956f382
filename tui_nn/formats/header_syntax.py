"""Header patterns and cell escaping that the native CSV and text bitmap formats share."""

import json
import re
import unicodedata
from contextlib import suppress

ROLE_HEADING = re.compile(r"(date|series|input|category|target|class):(?: (.*))?", re.S)
CELL_HEADING = re.compile(r"r(\d\d?)c(\d\d?)")
LABEL_HEADING = re.compile(r"label( \[.*\])?")

_FORMULA_PATTERN = re.compile(r"'*(?:[=+@]|-(?!\d+(\.\d+)?$))")


def escape_cell(text: str) -> str:
    """Escape `text` so that a spreadsheet never evaluates it. `unescape_cell` is the inverse."""
    if not text.isprintable() or text != normalize_text(text) or text.startswith("'\""):
        return "'" + json.dumps(text)
    return "'" + text if _FORMULA_PATTERN.match(text) else text


def unescape_cell(cell: str) -> str:
    if cell.startswith("'\""):
        with suppress(ValueError):
            return str(json.loads(cell[1:]))
    return (
        cell[1:] if cell.startswith("'") and _FORMULA_PATTERN.match(cell) else normalize_text(cell)
    )


def normalize_text(text: str) -> str:
    """Return `text` stripped, in NFC form, with no-break spaces replaced by spaces."""
    return unicodedata.normalize("NFC", text.replace("\xa0", " ")).strip()


def parse_class_list(line: str) -> list[str]:
    """Return the class names in a header such as `label ["b", "a"]`, or [] if it is invalid.

    The list preserves the class order, and the classes that have no samples.
    """
    with suppress(ValueError, RecursionError):
        return [str(name) for name in json.loads(line[line.index("[") :]) if name != ""]
    return []
