"""String helpers that the app, the commands and the report share."""

import re
from collections.abc import Sequence
from itertools import takewhile

# Controls, line separators, direction overrides and lone surrogates.
_CONTROL_CHARACTER_PATTERN = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def escape_control_characters(text: object) -> str:
    """Return `text` with backslash escapes for the characters that a terminal would interpret."""
    return _CONTROL_CHARACTER_PATTERN.sub(
        lambda match: match[0].encode("unicode_escape").decode(), str(text)
    )


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, which is pluralized unless `count` is 1."""
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        plural = noun[:-1] + "ies"
    else:
        plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def format_list(items: Sequence[str], max_items: int = 5) -> str:
    """Join `items` with commas, and elide the middle if there are more than `max_items`."""
    return ", ".join(
        items if len(items) <= max_items else [*items[: max_items - 2], "…", items[-1]]
    )


def quote_csv_cell(text: str, delimiters: str = ",") -> str:
    """Quote `text` as a CSV cell if it contains a quotation mark or any of `delimiters`.

    The csv module cannot quote for more than one delimiter.
    """
    needs_quotes = '"' in text or not set(delimiters).isdisjoint(text)
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def strip_common_prefix(names: Sequence[str]) -> list[str]:
    """Remove the leading words that all `names` share: "Iris-setosa" becomes "setosa"."""
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*names, strict=False))
    prefix_match = re.match(r".*[-_ ]", "".join(column[0] for column in columns))
    start = prefix_match.end() if prefix_match and prefix_match.end() < min(map(len, names)) else 0
    return [name[start:] for name in names]
