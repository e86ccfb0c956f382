"""The read option `labels`, its dialog, and the grids of stacked rows of bits."""

import string

import numpy as np
import pytest

import tui_nn
from tests.support.app_driver import run_app
from tui_nn.data import Patterns
from tui_nn.errors import UserError
from tui_nn.formats.load_result import reject_unused_options
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers.loading import load_file

LETTERS = list(string.ascii_uppercase)
CELLS = np.random.default_rng(0).integers(0, 2, (26, 12, 13))
ROWS = CELLS.reshape(-1, 13)
WRITERS = {
    "spaces.txt": lambda path: np.savetxt(path, ROWS, "%d"),
    "commas.csv": lambda path: np.savetxt(path, ROWS, "%d", ","),
    "digits.txt": lambda path: np.savetxt(path, ROWS, "%d", ""),
    "rows.npy": lambda path: np.save(path, ROWS),
    "stack.npz": lambda path: np.savez(path, images=CELLS),
    "native.csv": lambda path: tui_nn.save(Patterns(CELLS), path),
    "native.pkl": lambda path: tui_nn.save(Patterns(CELLS), path),
}


def write_file(directory, name):
    WRITERS[name](directory / name)
    return directory / name


@pytest.mark.parametrize("name", WRITERS)
def test_labels_are_assigned_in_file_order(tmp_path, name):
    data = tui_nn.load(write_file(tmp_path, name), labels="A-Z")
    assert data.labels == LETTERS
    assert np.array_equal(data.cells, CELLS)


@pytest.mark.parametrize("name", WRITERS)
def test_file_takes_grid_of_model(tmp_path, name):
    options = ReadOptions(expected_signature=Patterns(CELLS, LETTERS).signature)
    assert np.array_equal(load_file(write_file(tmp_path, name), options).data.cells, CELLS)


@pytest.mark.parametrize("name", ["spaces.txt", "commas.csv", "digits.txt", "rows.npy"])
def test_question_about_bits_offers_grid(tmp_path, name):
    with pytest.raises(UserError, match="--grid 13x12"):
        tui_nn.load(write_file(tmp_path, name), kind="patterns")


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("cat, dog", ["cat", "dog"] * 13),
        ("8-12,a-h", [*map(str, range(8, 13)), *"abcdefgh"] * 2),
        (range(26), [*map(str, range(26))]),
        ("t-shirt", ["t-shirt"] * 26),
    ],
)
def test_label_list_is_expanded_and_repeated(tmp_path, labels, expected):
    assert tui_nn.load(write_file(tmp_path, "native.pkl"), labels=labels).labels == expected


@pytest.mark.parametrize(
    ("labels", "message"),
    [("0-9", "10 labels to 26 unlabelled"), ("Z-A", "ascending"), ("0-999999999", "classes")],
)
def test_invalid_label_list_is_rejected(tmp_path, labels, message):
    with pytest.raises(UserError, match=message):
        tui_nn.load(write_file(tmp_path, "native.pkl"), labels=labels)


def test_labels_apply_only_to_unlabelled_samples(tmp_path):
    tui_nn.save(Patterns(CELLS[:3], ["x", "y", "z"]), tmp_path / "full.csv")
    tui_nn.save(Patterns(CELLS[:3], [None, "y", None]), tmp_path / "partial.csv")
    full_result, partial_result = (
        load_file(tmp_path / name, ReadOptions.parse(labels="a,y"))
        for name in ("full.csv", "partial.csv")
    )
    assert full_result.data.labels == ["x", "y", "z"]
    assert partial_result.data.labels == ["a", "y", "y"]
    reject_unused_options(full_result, partial_result)
    with pytest.raises(UserError, match="no sample is unlabelled"):
        reject_unused_options(full_result)


def test_descender_does_not_double_picture_height(tmp_path):
    cells = CELLS[:, :3].repeat(4, axis=1)
    cells[:, [0, -1]] = 0
    cells[16, -1, 5] = 1
    np.savetxt(tmp_path / "letters.txt", cells.reshape(-1, 13), "%d", "")
    assert tui_nn.load(tmp_path / "letters.txt", kind="patterns").grid == (13, 12)


async def test_dialog_labels_all_samples_as_one_edit(tmp_path):
    path = write_file(tmp_path, "native.pkl")
    async with run_app(path) as driver:
        await driver.press("L", *"A-C", "enter")
        assert "3 labels to 26" in driver.unwrapped_text
        await driver.press("backspace", "Z", "enter")
        assert tui_nn.load(path).labels == list(driver.data.classes) == LETTERS
        await driver.press("u")
        assert driver.data.labels == [None] * 26
        assert not driver.data.classes


def test_array_with_one_hot_columns_is_read_by_row_for_model(tmp_path):
    np.save(tmp_path / "rows.npy", np.c_[CELLS.reshape(26, -1), np.eye(26)])
    options = ReadOptions(expected_signature=Patterns(CELLS, LETTERS).signature)
    assert np.array_equal(load_file(tmp_path / "rows.npy", options).data.cells, CELLS)


async def test_question_in_app_offers_grid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(tmp_path, "spaces.txt")
    async with run_app(None) as driver:
        await driver.press("o", *"spaces.txt", "enter")
        await driver.wait_for_text("How should spaces.txt be read?")
        choices = driver.pilot.app.screen.choice_list.choices
        await driver.press(*["down"] * [choice.title for choice in choices].index("13x12"), "enter")
        await driver.wait_for_text("spaces.txt · read only")
        assert np.array_equal(driver.data.cells, CELLS)
