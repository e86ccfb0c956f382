"""Ordinal encoding of a table's categorical columns, and matching of columns by name."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tui_nn.data.arrays import Array, to_class_name, to_readonly_array
from tui_nn.errors import UserError
from tui_nn.text.numbers import format_round_trip
from tui_nn.text.strings import format_list

Categories = tuple[str, ...]


def encode_categories(cells: ArrayLike) -> tuple[Array, list[Categories]]:
    """Return `cells` as floats (row_count, column_count), and the categories of each column.

    A category is replaced by its index in its column's categories, and a missing value by NaN.
    """
    array = cells if isinstance(cells, np.ndarray) else np.array(cells, dtype=object)
    if array.ndim not in (1, 2):
        raise UserError(f"The inputs have the shape {array.shape}.", "Give a 1D or 2D array.")
    array = array[:, None] if array.ndim == 1 else array
    categories: list[Categories] = [()] * array.shape[1]
    if array.dtype.kind in "OU":
        array = array.astype(object)
        for index, column in enumerate(array.T):
            names = [to_class_name(cell) for cell in column]
            if any(isinstance(cell, str) and not _is_number(cell) for cell in column):
                categories[index] = column_categories = tuple(dict.fromkeys(filter(None, names)))
                code_by_category = {
                    category: code for code, category in enumerate(column_categories)
                }
                column[:] = [code_by_category.get(name or "", np.nan) for name in names]
            else:
                column[[name is None for name in names]] = np.nan
    return to_readonly_array(array, "inputs", allow_missing=True), categories


def decode_category_columns(encoded: Array, categories: Sequence[Categories]) -> Array:
    """Return `encoded` with each category index replaced by its category, or None for NaN."""
    if not any(categories):
        return encoded
    cells = encoded.astype(object)
    for index, column_categories in enumerate(categories):
        if column_categories:
            codes = np.nan_to_num(encoded[:, index], nan=-1).astype(int)
            cells[:, index] = np.array([*column_categories, None], dtype=object)[codes]
    return cells


def find_used_categories(column: Array, categories: Categories | None) -> Categories:
    """Return the sorted `categories` whose codes occur in `column`.

    If `categories` is None, the formatted numbers in `column` are the categories.
    """
    if categories == ():
        return ()
    codes = np.unique(column[~np.isnan(column)]).tolist()
    return tuple(
        sorted(
            format_round_trip(code) if categories is None else categories[int(code)]
            for code in codes
        )
    )


def remap_categories(
    encoded: Array, old_categories: Sequence[Categories], new_categories: Sequence[Categories]
) -> Array:
    """Convert the codes in `encoded` from `old_categories` to `new_categories`, per column.

    An exact match takes precedence over a case-insensitive one. An unmatched category becomes NaN.
    """
    changed_indices = [
        index
        for index, categories in enumerate(new_categories)
        if categories and tuple(categories) != tuple(old_categories[index])
    ]
    if changed_indices:
        encoded = encoded.copy()
    for index in changed_indices:
        _remap_column(encoded[:, index], old_categories[index], new_categories[index])
    return encoded


def _remap_column(column: Array, old_categories: Categories, new_categories: Categories) -> None:
    """Convert `column` in place. If `old_categories` is empty, its numbers are the categories."""
    code_by_name = {name.casefold(): code for code, name in enumerate(new_categories)}
    code_by_name |= {name: code for code, name in enumerate(new_categories)}
    is_present = ~np.isnan(column)
    old_codes, inverse_indices = np.unique(column[is_present], return_inverse=True)
    names = (
        old_categories[int(code)] if old_categories else format_round_trip(code)
        for code in old_codes.tolist()
    )
    codes = [code_by_name.get(name, code_by_name.get(name.casefold(), np.nan)) for name in names]
    column[is_present] = np.array(codes, dtype=float)[inverse_indices]


def _is_number(text: str) -> bool:
    try:
        float(text or 0)
    except ValueError:
        return False
    return True


def resolve_column_names(names: Sequence[str], prefix: str, column_count: int) -> tuple[str, ...]:
    """Validate `names`, or if it is empty, generate `column_count` names from `prefix`."""
    if isinstance(names, str):
        names = [names] if names else []
    if not len(names):
        return (
            (prefix,)
            if column_count == 1
            else tuple(f"{prefix}{index + 1}" for index in range(column_count))
        )
    if len(names) != column_count:
        raise UserError(
            f"There are {len(names)} names for {column_count} columns.", "Give one name per column."
        )
    return tuple(map(str, names))


def match_columns(expected_names: Sequence[str], actual_names: Sequence[str]) -> list[int] | None:
    """Return the index in `actual_names` of each of `expected_names`.

    Return None if no name matches and either list has only generated names, in which case the
    caller matches by position. Raise UserError for a missing or ambiguous column.
    """
    if tuple(actual_names) == tuple(expected_names):
        return list(range(len(actual_names)))
    normalized_names = [_normalize_name(name) for name in actual_names]
    matches = [
        [index for index, actual_name in enumerate(actual_names) if actual_name == name]
        or [index for index, key in enumerate(normalized_names) if key == _normalize_name(name)]
        for name in expected_names
    ]
    if all(len(match) == 1 for match in matches) and len({*map(min, matches)}) == len(
        expected_names
    ):
        return [match[0] for match in matches]
    if not any(matches) and (
        _has_default_names(expected_names) or _has_default_names(actual_names)
    ):
        return None
    name, match = next(
        pair
        for pair in zip(expected_names, matches, strict=True)
        if len(pair[1]) != 1 or matches.count(pair[1]) > 1
    )
    raise UserError(
        f"There is {'more than one' if match else 'no'} column {name!r} among "
        f"{format_list(actual_names, 9)}.",
        f"Name the columns {format_list(expected_names, 9)}, or remove the header to "
        f"match by position.",
    )


def _normalize_name(name: str) -> str:
    return re.sub(r"[\s_.]+", "", unicodedata.normalize("NFKC", name).casefold())


def _has_default_names(names: Sequence[str]) -> bool:
    return not any(names) or tuple(names) in (
        resolve_column_names((), letter, len(names)) for letter in "xy"
    )
