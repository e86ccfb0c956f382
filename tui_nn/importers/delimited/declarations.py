"""Column types and roles that a file declares, and the heading lines of Orange's format."""

from itertools import zip_longest
from typing import NamedTuple

_IS_NOMINAL_BY_TYPE = (
    dict.fromkeys(("d", "discrete", "categorical", "nominal"), True)
    | dict.fromkeys(("c", "continuous", "numeric"), False)
    | dict.fromkeys(("s", "string", "text", "t", "time", ""))
)
_ROLE_BY_FLAG = dict.fromkeys(("class", "c"), "target") | dict.fromkeys(
    ("meta", "m", "ignore", "i", "weight", "w"), "ignored"
)


class Declaration(NamedTuple):
    is_nominal: bool | None = None
    role: str = ""  # "input", "target", "ignored", or empty if the file does not say
    is_literal: bool = False  # Only an empty cell is missing.


def parse_orange_headings(type_names: list[str], flags: list[str]) -> list[Declaration]:
    """Return the declarations in a file's second and third lines, or [] if they are data."""
    are_types = all(name in _IS_NOMINAL_BY_TYPE or " " in name for name in type_names)
    are_flags = all(flag in _ROLE_BY_FLAG or "=" in flag for cell in flags for flag in cell.split())
    has_type = any(name in _IS_NOMINAL_BY_TYPE for name in type_names if name)
    is_sparse = not all(flags) or len(flags) < len(type_names) or "class" in flags
    if not (are_types and are_flags and has_type and is_sparse):
        return []
    return [
        Declaration(
            _IS_NOMINAL_BY_TYPE.get(name, True),  # A list of values declares a nominal column.
            next(filter(None, map(_ROLE_BY_FLAG.get, flag.split())), ""),
        )
        for name, flag in zip_longest(type_names, flags, fillvalue="")
    ]
