"""A small bitmap font and loading helpers for the importer tests."""

import tempfile
from dataclasses import replace

import numpy as np
import pytest

from tui_nn.errors import AmbiguousFormatError
from tui_nn.formats.read_options import READ_OPTIONS, ReadOptions
from tui_nn.importers import loading

FONT = {
    "A": "..#.. .#.#. #...# #...# ##### #...# #...#",
    "B": "####. #...# #...# ####. #...# #...# ####.",
    "C": ".###. #...# #.... #.... #.... #...# .###.",
    "E": "##### #.... #.... ####. #.... #.... #####",
    "H": "#...# #...# #...# ##### #...# #...# #...#",
    "O": ".###. #...# #...# #...# #...# #...# .###.",
    "T": "##### ..#.. ..#.. ..#.. ..#.. ..#.. ..#..",
    "X": "#...# #...# .#.#. ..#.. .#.#. #...# #...#",
}
NAMES = list(FONT)
DIGITS = [str(index) for index in range(len(FONT))]
CELLS = np.array(
    [[[symbol == "#" for symbol in row] for row in bitmap.split()] for bitmap in FONT.values()], int
)


def read_content(content, expected=None, **options):
    """Load `content` from a temporary file. `expected` is the signature of a model, if any."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(content if isinstance(content, bytes) else content.encode())
        file.flush()
        return loading.load_file(
            file.name, replace(ReadOptions.parse(**options), expected_signature=expected)
        )


def get_ambiguity(content, **options):
    """Return the option and choices of the AmbiguousFormatError that loading `content` raises."""
    with pytest.raises(AmbiguousFormatError) as error_info:
        read_content(content, **options)
    assert READ_OPTIONS[error_info.value.option].flag in str(error_info.value)
    return error_info.value.option, list(error_info.value.choices)


def format_rows(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)
