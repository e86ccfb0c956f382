"""Patterns with a sample on each row."""

import io

import numpy as np
import pytest

import tui_nn
from tests.support.paths import SAMPLES
from tests.support.readers import CELLS, DIGITS, NAMES, format_rows, get_ambiguity, read_content
from tui_nn import UserError, limits
from tui_nn.data import Signature
from tui_nn.importers import loading

FLAT_CELLS = CELLS.reshape(len(CELLS), -1).tolist()
ONE_HOT = np.eye(len(CELLS), dtype=int).tolist()
PIXEL_HEADINGS = [f"pixel{index}" for index in range(35)]
NO_LABELS = [None] * len(CELLS)


def format_samples(make_row, separator=",", header=None):
    return format_rows(
        [header] * bool(header)
        + [make_row(index, cells) for index, cells in enumerate(FLAT_CELLS)],
        separator,
    )


def format_bits(cells, symbols="01", separator=""):
    return separator.join(symbols[cell] for cell in cells)


def format_with_numpy(array, **options):
    stream = io.StringIO()
    np.savetxt(stream, array, **options)
    return stream.getvalue()


LAYOUTS = {
    "name last": (format_samples(lambda index, cells: [*cells, NAMES[index]]), NAMES),
    "name first, tabs": (format_samples(lambda index, cells: [NAMES[index], *cells], "\t"), NAMES),
    "digit first": (format_samples(lambda index, cells: [index, *cells], ";"), DIGITS),
    "digit last, spaces": (format_samples(lambda index, cells: [*cells, index], "  "), DIGITS),
    "bars": (format_samples(lambda index, cells: [*cells, index], " | "), DIGITS),
    "an arrow": (format_samples(lambda index, cells: [*cells, "->", index], " "), DIGITS),
    "a comment": (format_samples(lambda index, cells: [f"{cells},", "#", index], " "), DIGITS),
    "True and False": (
        format_samples(lambda index, cells: [NAMES[index], *map(bool, cells)]),
        NAMES,
    ),
    "cells in one field": (
        format_samples(lambda index, cells: [index, format_bits(cells, ["0", "255"], " ")]),
        DIGITS,
    ),
    "no label": (format_samples(lambda index, cells: cells), NO_LABELS),
    "one-hot": (format_samples(lambda index, cells: cells + ONE_HOT[index]), DIGITS),
    "one-hot first": (format_samples(lambda index, cells: ONE_HOT[index] + cells), DIGITS),
    "bipolar": (
        format_samples(
            lambda index, cells: [2 * value - 1 for value in cells + ONE_HOT[index]], " "
        ),
        DIGITS,
    ),
    "named one-hot": (
        format_samples(lambda index, cells: cells + ONE_HOT[index], header=PIXEL_HEADINGS + NAMES),
        NAMES,
    ),
    "dummies": (
        format_samples(
            lambda index, cells: cells + [value == 1 for value in ONE_HOT[index]],
            header=PIXEL_HEADINGS + [f"label_{index}" for index in NAMES],
        ),
        NAMES,
    ),
    "titles": (
        "My letters\n\n"
        + format_samples(lambda index, cells: [index, *cells], header=["label", *PIXEL_HEADINGS]),
        DIGITS,
    ),
    "count and size": (
        "8\n5 7\n" + format_samples(lambda index, cells: [*cells, NAMES[index]], " "),
        NAMES,
    ),
    "pandas": (
        format_samples(
            lambda index, cells: [index, *cells, NAMES[index]], header=["", *range(35), "label"]
        ),
        NAMES,
    ),
    "pandas, no index": (
        format_samples(lambda index, cells: [*cells, index], header=list(range(36))),
        DIGITS,
    ),
    "pandas, no label": (
        format_samples(lambda index, cells: [index, *cells], header=["", *range(35)]),
        NO_LABELS,
    ),
    "id": (
        format_samples(
            lambda index, cells: [100 + index, *cells, index],
            header=["id", *PIXEL_HEADINGS, "clase"],
        ),
        DIGITS,
    ),
    "columns reversed": (
        format_samples(
            lambda index, cells: [*cells[::-1], index], header=[*PIXEL_HEADINGS[::-1], "label"]
        ),
        DIGITS,
    ),
    "comment after": (
        format_samples(
            lambda index, cells: [format_bits(cells, separator=","), "#", NAMES[index]], " "
        ),
        NAMES,
    ),
    "odd name out": (
        format_samples(
            lambda index, cells: [*cells, index % 2], header=[*PIXEL_HEADINGS, "Klasse"]
        ),
        list("01010101"),
    ),
    "bare index": (format_samples(lambda index, cells: [index + 1, *cells, NAMES[index]]), NAMES),
    "R write.table": (
        format_samples(
            lambda index, cells: [f'"{index + 1}"', *cells, f'"{NAMES[index]}"'],
            " ",
            [f'"V{index}"' for index in range(36)],
        ),
        NAMES,
    ),
    "file names": (
        format_samples(lambda index, cells: [f"img{index}.png", NAMES[index], *cells]),
        NAMES,
    ),
    "savetxt": (format_with_numpy(np.c_[FLAT_CELLS, range(8)], header="made by numpy"), DIGITS),
    "MATLAB ascii": (
        format_with_numpy(np.c_[FLAT_CELLS, ONE_HOT], fmt="%16.7e", delimiter=""),
        DIGITS,
    ),
    "MATLAB matrix": (
        "X = [\n" + format_samples(lambda index, cells: [*cells, f"{index};"], " ") + "];\n",
        DIGITS,
    ),
    "Python lists": (
        format_samples(lambda index, cells: [cells, ONE_HOT[index], ""], ", "),
        DIGITS,
    ),
    "two separators": (
        format_samples(lambda index, cells: [format_bits(cells, separator=","), NAMES[index]], ";"),
        NAMES,
    ),
    "cells in quotes": (
        format_samples(
            lambda index, cells: [index, f'"{format_bits(cells, separator=" ")}"'],
            header=["label", "pixels"],
        ),
        DIGITS,
    ),
    "colon": (format_samples(lambda index, cells: [NAMES[index] + ":", *cells], " "), NAMES),
    "arrow": (format_samples(lambda index, cells: [*cells, "->", NAMES[index]], " "), NAMES),
    "doubled line ends": (
        format_samples(lambda index, cells: [*cells, index]).replace("\n", "\r\r\n"),
        DIGITS,
    ),
    "Excel's Unicode text": (
        format_samples(lambda index, cells: [index, *cells], "\t").encode("utf-16"),
        DIGITS,
    ),
    "bit string": (format_samples(lambda index, cells: [format_bits(cells), index], " "), DIGITS),
    "bit string, header": (
        format_samples(
            lambda index, cells: [NAMES[index], format_bits(cells)], header=["name", "bits"]
        ),
        NAMES,
    ),
    "bit string, colon": (
        format_samples(lambda index, cells: [NAMES[index], format_bits(cells)], ":"),
        NAMES,
    ),
    "bit string alone": (format_samples(lambda index, cells: [format_bits(cells)]), NO_LABELS),
    "bit strings, one-hot": (
        format_samples(lambda index, cells: [format_bits(cells), format_bits(ONE_HOT[index])], " "),
        DIGITS,
    ),
    "bit groups": (
        format_samples(lambda index, cells: [NAMES[index], *map(format_bits, CELLS[index])], " "),
        NAMES,
    ),
    "symbol string": (
        format_samples(lambda index, cells: [format_bits(cells, ".#"), NAMES[index]]),
        NAMES,
    ),
    "symbol cells": (
        format_samples(lambda index, cells: [*format_bits(cells, ".#"), NAMES[index]]),
        NAMES,
    ),
    "0 and 255": (
        format_samples(lambda index, cells: [index, *(255 * value for value in cells)]),
        DIGITS,
    ),
    "ARFF": (
        "@relation x\n"
        + "@attribute p {0,1}\n" * 35
        + "@attribute class {A,B,C,E,H,O,T,X}\n"
        + "@data\n"
        + format_samples(lambda index, cells: [*cells, NAMES[index]]),
        NAMES,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_supported_layout_loads_without_options(layout):
    content, labels = LAYOUTS[layout]
    load_result = read_content(content)
    assert load_result.data.labels == labels
    assert load_result.data.cells.tolist() == CELLS.tolist()
    assert not load_result.is_saved_in_place


def make_grey_digits(side, count=40):
    """Return grey digits with a blank margin, like scanned ones, and their labels."""
    digits = tui_nn.load(SAMPLES / "digits.pkl")
    sample_indices = np.arange(count) * 7 % len(digits)
    stretch = np.arange(side - 2) * 5 // (side - 2)
    upscaled = np.pad(
        digits.cells[sample_indices][:, stretch][:, :, stretch], ((0, 0), (1, 1), (1, 1))
    )
    return upscaled * np.random.default_rng(0).uniform(
        0.4, 1, upscaled.shape
    ), digits.class_indices[sample_indices]


@pytest.mark.parametrize("is_label_first", [True, False])
@pytest.mark.parametrize(
    ("side", "low", "high"), [(28, 0, 255), (8, 0, 16), (16, -1, 1), (8, 0, 1)]
)
def test_grey_levels_are_preserved(side, low, high, is_label_first):
    cells, labels = make_grey_digits(side)
    values = (low + (high - low) * cells.reshape(len(cells), -1)).round(0 if high > 1 else 4)
    data = read_content(
        format_with_numpy(
            np.c_[labels, values] if is_label_first else np.c_[values, labels], fmt="%g"
        )
    ).data
    assert data.labels == list(map(str, labels))
    np.testing.assert_allclose(data.cells, cells, atol=0.5 / 16 if high == 16 else 0.002)


def test_float_cells_with_one_hot_labels_are_loaded():
    cells, labels = make_grey_digits(16)
    expected_cells = cells.reshape(40, -1) > 0
    load_result = read_content(
        format_with_numpy(
            np.c_[expected_cells, np.eye(10)[labels]], fmt=["%.4f"] * 256 + ["%d "] * 10
        )
    )
    assert load_result.summary == "40 samples, 16×16, 10 classes from the last 10 columns"
    assert load_result.data.labels == list(map(str, labels))


def test_grey_cells_with_decimal_commas_are_loaded():
    cells, labels = make_grey_digits(8)
    content = format_with_numpy(np.c_[cells.reshape(40, -1), labels], fmt="%.3g", delimiter=";")
    np.testing.assert_allclose(
        read_content(content.replace(".", ",")).data.cells, cells, atol=0.001
    )


def test_digit_labels_between_letters_do_not_make_a_picture():
    labels = [*"0123456789ABC"] * 4
    cells = np.random.default_rng(0).integers(0, 2, (len(labels), 25)).tolist()
    content = format_rows([*row, label] for row, label in zip(cells, labels, strict=True))
    assert read_content(content).data.labels == labels


def test_cyclic_labels_are_detected_in_a_long_file():
    assert read_content(LAYOUTS["digit first"][0] * 400).data.labels == DIGITS * 400


def test_binary_label_position_is_ambiguous():
    content = format_samples(lambda index, cells: [*cells, index % 2])
    assert get_ambiguity(content) == ("label", ["none", "last"])
    data = read_content(content, label="last").data
    assert (data.grid, data.labels) == ((5, 7), list("01010101"))


def test_binary_coded_label_is_not_parsed_as_cells():
    content = format_samples(lambda index, cells: [*cells, *f"{index:04b}"])
    assert get_ambiguity(content, grid="5x7") == ("label", ["binary"])
    assert read_content(content, grid="5x7", label="binary").data.labels == DIGITS
    assert get_ambiguity(content)[0] == "label"


def test_unknown_grid_is_ambiguous_without_an_expected_signature():
    content = format_rows(
        [*row, "ab"[row[0]]] for row in np.random.default_rng(0).integers(0, 2, (50, 35))
    )
    option, choices = get_ambiguity(content)
    assert (option, sorted(choices)) == ("grid", ["5x7", "7x5"])
    expected = Signature("patterns", 35, (7, 5))
    assert read_content(content, expected=expected).data.grid == (7, 5)
    assert read_content(LAYOUTS["name last"][0], expected=expected).data.grid == (5, 7)


def test_mismatched_grid_is_rejected():
    with pytest.raises(UserError, match="35 cells, which does not fit 6×6"):
        read_content(LAYOUTS["name last"][0], grid="6x6")


@pytest.mark.parametrize(
    "corrupt_row", ["C,0,1,1", "C" + ",0" * 34 + ",", "C" + ",0" * 34 + ",n/a"]
)
def test_corrupt_row_is_skipped_with_a_warning(corrupt_row):
    lines = format_samples(lambda index, cells: [NAMES[index], *cells]).splitlines()
    load_result = read_content("\n".join([*lines[:2], corrupt_row, *lines[3:]]))
    assert load_result.data.labels == NAMES[:2] + NAMES[3:]
    assert "line 3" in load_result.warnings[0]


def test_truncated_last_row_is_skipped_with_a_warning():
    load_result = read_content(LAYOUTS["digit last, spaces"][0][:-10])
    assert load_result.data.labels == DIGITS[:-1]
    assert "line 8" in load_result.warnings[0]


def test_empty_label_gives_an_unlabelled_sample():
    content = format_samples(lambda index, cells: [*cells, index if index % 3 else ""])
    assert read_content(content).data.labels == [
        str(index) if index % 3 else None for index in range(8)
    ]


def test_file_over_the_sample_limit_is_rejected():
    with pytest.raises(UserError, match="limit is 100,000"):
        read_content(format_rows([[*FLAT_CELLS[0], "A"]]) * (limits.MAX_SAMPLES + 1))


def test_long_load_reports_progress_and_can_be_cancelled(tmp_path):
    (tmp_path / "many").write_text(LAYOUTS["name last"][0] * 2000)
    fractions = []
    assert len(loading.load_file(tmp_path / "many", None, fractions.append).data) == 16000
    assert (
        len(fractions) > 3
        and fractions == sorted(fractions)
        and 0 <= fractions[0] < fractions[-1] <= 1
    )

    def cancel_load(fraction):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        loading.load_file(tmp_path / "many", None, cancel_load)
