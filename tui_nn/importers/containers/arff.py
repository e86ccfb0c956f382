"""Weka's attribute-relation file format (ARFF), converted to CSV rows."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from tui_nn import limits
from tui_nn.errors import UserError
from tui_nn.formats import header_syntax, native_csv
from tui_nn.importers.delimited.declarations import Declaration
from tui_nn.text.strings import format_count

_ATTRIBUTE = re.compile(r"\s*@attribute\s", re.I)
# Commas and whitespace both separate tokens, and % starts a comment.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}]|[^\s,{}%]+""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3]?[0-7]{1,2}|.)")
_ESCAPED_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}
_DEFAULT_DATE_FORMAT = "yyyy-MM-dd'T'HH:mm:ss"
_DATE_FIELD = re.compile(r"'[^']*'|([a-zA-Z])\1*|%")
# By Java's SimpleDateFormat letters, or by the first letter where the count does not matter
_STRPTIME_CODES = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"} | {
    letter: f"%{code}" for letter, code in zip("yMdDHhmsSaEZXz", "YmdjHIMSfpazzZ", strict=True)
}
_MAX_CELL_COUNT = limits.MAX_FILE_BYTES // 2  # As many as the largest CSV file can hold


class Relation(NamedTuple):
    names: list[str]
    declarations: list[Declaration]
    rows: list[str]
    line_numbers: list[int]


class _Attribute(NamedTuple):
    name: str
    declaration: Declaration
    convert: Callable[[str], str]  # From a token to a CSV cell; ValueError if it is invalid
    sparse_default: str  # The token that a sparse row omits


def is_arff(lines: list[str]) -> bool:
    return any(map(_ATTRIBUTE.match, lines[:2000]))


def parse_relation(lines: list[str]) -> Relation:
    attributes: list[_Attribute] = []
    numbered_tokens = (
        (line_number, tokens)
        for line_number, line in enumerate(lines, 1)
        if (tokens := _tokenize(line))
    )
    for line_number, tokens in numbered_tokens:
        if tokens[0].lower() == "@data":
            break
        if tokens[0].lower() == "@attribute":
            attributes.append(_parse_attribute(tokens[1:], line_number))
    else:
        raise UserError(
            "This ARFF file has no @data line.",
            "Add the line @data between the @attribute lines and the rows.",
        )
    limits.check_count(len(lines) * len(attributes), _MAX_CELL_COUNT, "cells")
    rows, line_numbers = [], []
    for line_number, tokens in numbered_tokens:
        rows.append(_convert_row(tokens, attributes, line_number))
        line_numbers.append(line_number)
    names = [header_syntax.escape_cell(attribute.name) for attribute in attributes]
    return Relation(names, [attribute.declaration for attribute in attributes], rows, line_numbers)


def _tokenize(line: str) -> list[str]:
    tokens: list[str] = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _unquote(token: str) -> str:
    def decode_escape(match: re.Match[str]) -> str:
        code = match[1]
        if len(code) == 5:
            return chr(int(code[1:], 16))
        return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPED_CHARACTERS.get(code, code)

    is_quoted = len(token) > 1 and token[0] == token[-1] in "'\""
    return _ESCAPE.sub(decode_escape, token[1:-1]) if is_quoted else token


def _convert_text(token: str) -> str:
    return native_csv.format_row([_unquote(token)])


def _convert_number(token: str) -> str:
    return _convert_text(token) if token[0] in "'\"" else token


def _parse_attribute(tokens: list[str], line_number: int) -> _Attribute:
    name, type_name = _unquote("".join(tokens[:1])), "".join(tokens[1:2]).lower()
    if type_name == "{" and "}" in tokens[3:]:
        value_tokens = tokens[2 : tokens.index("}")]
        values = set(map(_unquote, value_tokens))

        @cache
        def convert_nominal(token: str) -> str:
            if _unquote(token) not in values:
                raise ValueError("a value that its @attribute line does not declare")
            return _convert_text(token)

        declaration = Declaration(is_nominal=True, is_literal=True)
        return _Attribute(name, declaration, convert_nominal, value_tokens[0])
    if type_name.partition("[")[0] in ("numeric", "real", "integer"):
        return _Attribute(name, Declaration(is_nominal=False), _convert_number, "0")
    if type_name == "string":
        return _Attribute(name, Declaration(is_literal=True), _convert_text, "?")
    if type_name == "date":
        date_format = " ".join(map(_unquote, tokens[2:])) or _DEFAULT_DATE_FORMAT
        return _Attribute(name, Declaration(), _make_date_converter(date_format), "?")
    raise UserError(
        f"The attribute {name!r} on line {line_number} has the unsupported type {type_name!r}.",
        "Use numeric, nominal, string or date attributes, or save the data as CSV.",
    )


def _make_date_converter(date_format: str) -> Callable[[str], str]:
    """Return a function that converts dates in Java's `date_format` to equally precise ISO 8601."""

    def translate_field(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0].strip("'").replace("%", "%%") or "'"
        if code := _STRPTIME_CODES.get(match[0]) or _STRPTIME_CODES.get(match[1]):
            return code
        raise UserError(
            f"The date format {date_format!r} has the unsupported field {match[0]!r}.",
            "Save the dates as yyyy-MM-dd.",
        )

    pattern = _DATE_FIELD.sub(translate_field, date_format)
    codes = set(re.findall(r"%(.)", pattern))
    length = 19 if codes & {*"HI"} else 10 if codes & {*"dj"} else 7 if codes & {*"mbB"} else 4
    start = 0 if codes & {*"Yymdj"} or length < 19 else 11  # A time of day has no date.
    default_year, year_code = ("", "") if codes & {*"Yy"} else ("1970 ", "%Y ")

    def convert_date(token: str) -> str:
        try:
            timestamp = datetime.strptime(default_year + _unquote(token), year_code + pattern)
            if "y" in codes and timestamp.year > datetime.now().year + 20:  # Java's rule for yy
                timestamp = timestamp.replace(year=timestamp.year - 100)
            return (timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp).isoformat()[
                start:length
            ]
        except ValueError, OverflowError, re.PatternError:
            raise ValueError(f"not a date in the format {date_format!r}") from None

    return convert_date


def _convert_row(tokens: list[str], attributes: list[_Attribute], line_number: int) -> str:
    if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
        if tokens[-2] not in ("1", "1.0"):
            raise UserError(
                f"Line {line_number} has the instance weight {tokens[-2]}, which is not supported.",
                "Remove the weights, or repeat the rows instead.",
            )
        tokens = tokens[:-3]
    if tokens[0] == "{":
        tokens = _expand_sparse_row(tokens, attributes, line_number)
    if len(tokens) != len(attributes):
        raise UserError(
            f"Line {line_number} has {format_count(len(tokens), 'value')}, "
            f"but the file declares {format_count(len(attributes), 'attribute')}.",
            "Write ? for a missing value, and quote a value that has a space or a comma.",
        )
    row_cells = []
    for token, attribute in zip(tokens, attributes, strict=True):
        try:
            row_cells.append('""' if token == "?" else attribute.convert(token))
        except ValueError as error:
            message = f"Line {line_number} has {token[:40]} for {attribute.name!r}: {error}."
            raise UserError(message, "Correct the value or the declaration.") from None
    return ",".join(row_cells)


def _expand_sparse_row(
    tokens: list[str], attributes: list[_Attribute], line_number: int
) -> list[str]:
    dense_tokens = [attribute.sparse_default for attribute in attributes]
    try:
        for index, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            dense_tokens[range(len(attributes)).index(int(index))] = token
        tokens.index("}", -1)
    except ValueError:
        raise UserError(
            f"Line {line_number} is not a valid sparse row.",
            f"Write {{index value, …}}, with indices from 0 to {len(attributes) - 1}.",
        ) from None
    return dense_tokens
