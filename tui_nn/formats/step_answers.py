"""Conversion of a step file's [answers], as students type them, to valid TOML."""

import re
import reprlib

from tui_nn.errors import UserError

_NUMBER_PATTERN = re.compile(r"[+-]?(\d{1,30}[.,]?\d{0,30}|[.,]\d{1,30})([eE][+-]?\d{1,2})?", re.A)
_ANSWERS_HEADER_PATTERN = re.compile(r"""\[\s*["']?answers["']?\s*[].]""")
_DASHES = str.maketrans(dict.fromkeys("−‐‑‒–—﹣－", "-"))
_QUOTES = "\"'“”„‘’"


def normalize_answers(text: str) -> str:
    """Return `text` with each answer quoted and each unanswered line empty.

    Line numbers are preserved, so that TOML errors refer to the original file.
    """
    lines = re.split(r"\r*\n|\r", text) if "\r" in text else text.split("\n")
    is_in_answers = False
    for index, line in enumerate(lines):
        content = line.partition("#")[0].strip()
        if _ANSWERS_HEADER_PATTERN.match(content):
            is_in_answers, lines[index] = True, content
        elif is_in_answers:
            lines[index] = _normalize_line(content, index + 1)
    return "\n".join(lines)


def _normalize_line(content: str, line_number: int) -> str:
    """Convert `content`, a line of [answers] without its comment, to TOML."""
    key, separator, value = (part.strip() for part in content.partition("="))
    if not separator or value.startswith("{"):
        return content
    number = value.strip(_QUOTES).strip().translate(_DASHES).replace("_", "")
    if not number:
        return ""
    if number[0] in "+-":
        number = number[0] + number[1:].lstrip()
    if not _NUMBER_PATTERN.fullmatch(number):
        raise UserError(
            f"line {line_number}: the answer {reprlib.repr(key)} is {reprlib.repr(value)}, "
            "which is not a number.",
            "Write one decimal, such as 0.550 or -1.2e-3, or leave the value empty.",
        )
    return f'{key} = "{number}"'
