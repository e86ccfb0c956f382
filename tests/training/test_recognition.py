"""Accuracy and rejection of the default recipe on drawings."""

import numpy as np
import pytest

import tui_nn
from tests.support.paths import SAMPLES
from tui_nn import Patterns
from tui_nn.training.patterns.strokes import redraw_strokes

DIGITS = tui_nn.load(SAMPLES / "digits.pkl")
SINGLE_CELLS = np.eye(25).reshape(25, 5, 5)


@pytest.fixture(scope="module")
def model():
    return tui_nn.train(DIGITS)


def compute_accuracy(model, cells, labels):
    return np.mean(np.array(model.classes)[model.predict_proba(cells).argmax(axis=1)] == labels)


def test_augmentation_improves_accuracy_on_unseen_styles():
    first_indices = np.unique(DIGITS.class_indices, return_index=True)[1]
    training_set, test_set = (
        DIGITS.take(first_indices),
        DIGITS.take(np.delete(np.arange(len(DIGITS)), first_indices)),
    )
    augmented_accuracy, baseline_accuracy = (
        compute_accuracy(
            tui_nn.train(training_set, augment=augment), test_set.cells, test_set.labels
        )
        for augment in (True, False)
    )
    assert augmented_accuracy > baseline_accuracy + 0.15


def test_one_flipped_cell_rarely_changes_the_answer(model):
    cells = np.abs(DIGITS.cells[:, None] - SINGLE_CELLS).reshape(-1, 5, 5)
    assert compute_accuracy(model, cells, np.repeat(DIGITS.labels, 25)) > 0.9


def test_noise_and_blank_grid_are_rejected(model):
    noise_drawings = np.random.default_rng(0).integers(2, size=(500, 5, 5))
    assert model.predict(noise_drawings).count(None) > 425
    assert model.predict(np.zeros((5, 5))) == [None]
    assert model.predict(DIGITS.cells) == DIGITS.labels


def make_near_duplicates():
    cells = np.random.default_rng(0).integers(2, size=(10, 5, 5))
    return np.concatenate([cells, np.abs(cells - SINGLE_CELLS[:10])]), list("abcdefghijklmnopqrst")


HARD_SETS = {
    "rows": (np.eye(5)[:, :, None].repeat(5, axis=2), list("abcde")),
    "dots": (SINGLE_CELLS, list(map(str, range(25)))),
    "a stored blank": (np.array([SINGLE_CELLS[0] * 0, SINGLE_CELLS[12]]), ["blank", "dot"]),
    "one among fifty": (np.array([*DIGITS.cells, DIGITS.cells[0] * 0 + 1]), ["a"] * 50 + ["b"]),
    "scribbles one cell apart": make_near_duplicates(),
    "32×32": (np.array([np.eye(32), np.eye(32)[::-1], np.tri(32)]), list("abc")),
    "one row": (np.eye(3)[:, None], list("abc")),
}


@pytest.mark.parametrize("name", HARD_SETS)
@pytest.mark.parametrize("seed", [0, 1])
def test_every_stored_sample_is_recognised(name, seed):
    cells, labels = HARD_SETS[name]
    assert tui_nn.train(Patterns(cells, labels), seed=seed).predict(cells) == labels


def test_conflicting_labels_do_not_affect_other_samples():
    data = Patterns(SINGLE_CELLS[[0, 0, 12, 24]], list("abcd"))
    assert data.label_conflicts.tolist() == [True, True, False, False]
    assert tui_nn.train(data).predict(data.cells[2:]) == ["c", "d"]


@pytest.mark.parametrize("name", ["shapes.pkl", "letters.pkl"])
def test_textbook_learns_the_examples(name):
    data = tui_nn.load(SAMPLES / name)
    assert compute_accuracy(tui_nn.train(data, "textbook"), data.cells, data.labels) > 0.9


SHAPES = tui_nn.load(SAMPLES / "shapes.pkl")
ROWS = np.eye(5)[:, :, None].repeat(5, axis=2)
BASIC_SHAPES = np.array([*ROWS, *ROWS.transpose(0, 2, 1), np.ones((5, 5))])


@pytest.mark.parametrize("seed", [0, 1])
def test_starter_model_rejects_lines_noise_and_full_grid(seed):
    model = tui_nn.train(SHAPES, seed=seed)
    assert model.predict(BASIC_SHAPES) == [None] * 11
    assert model.predict(np.random.default_rng(0).integers(2, size=(500, 5, 5))).count(None) > 450
    assert model.predict(SHAPES.cells) == SHAPES.labels


def test_line_is_accepted_if_a_class_resembles_it():
    flagged_line = BASIC_SHAPES[7] + SINGLE_CELLS[6]  # With a flag
    model = tui_nn.train(Patterns([flagged_line, SHAPES.cells[2]], ["one", "squares"]))
    assert model.predict(BASIC_SHAPES[[7, 2]]) == ["one", None]


def test_unknown_letters_are_often_rejected_and_rarely_confident():
    letters = tui_nn.load(SAMPLES / "letters.pkl")
    is_trained = np.isin(letters.labels, letters.classes[:4])
    model = tui_nn.train(
        Patterns(letters.cells[is_trained], np.array(letters.labels)[is_trained].tolist())
    )
    unknown_cells = letters.cells[~is_trained]
    assert model.predict(unknown_cells).count(None) > 0.35 * len(unknown_cells)
    assert np.mean(model.predict_proba(unknown_cells).max(axis=1) >= 0.9) < 0.2


@pytest.mark.parametrize("hidden", [0, 3])
def test_small_network_loss_ends_near_its_minimum(hidden):
    errors = tui_nn.train(DIGITS, hidden=hidden).errors
    assert errors[-1] < 1.1 * min(errors)


def test_drawing_between_two_classes_is_not_rejected(model):
    outputs = np.zeros((2, 10))
    outputs[:, :2] = [[0.31, 0.29], [0.25, 0.2]]
    assert model.select_classes(outputs).tolist() == [0, -1]


@pytest.mark.parametrize("grid", [(5, 5), (9, 7), (1, 4), (4, 1)])
def test_redrawn_strokes_stay_connected(grid):
    cells = np.zeros(grid, np.float32)
    cells[0], cells[:, 0] = 1, 1
    copies = redraw_strokes(np.tile(cells, (300, 1, 1)), np.random.default_rng(0), 1)
    assert np.mean([count_components(copy) == 1 for copy in copies]) > 0.98


def count_components(cells):
    """Return the number of 8-connected groups of inked cells."""
    positions = np.argwhere(cells)
    is_adjacent = np.abs(positions[:, None] - positions).max(axis=2) <= 1
    is_reachable = np.linalg.matrix_power(is_adjacent, len(positions))
    return len(np.unique(is_reachable, axis=0))


def draw_symbol(name, size, top, left, side=24):
    """Return a `side`×`side` grid with a symbol of `size` cells at (`top`, `left`)."""
    rows, columns = np.indices((size, size))
    middle, last = size // 2, size - 1
    is_inked = {
        "L": (columns == 0) | (rows == last),
        "T": (rows == 0) | (columns == middle),
        "X": (rows == columns) | (rows == last - columns),
        "O": np.abs(np.hypot(rows - last / 2, columns - last / 2) - last / 2) < 0.6,
        "-": rows == 0,
    }[name]
    cells = np.zeros((side, side))
    cells[top : top + size, left : left + size] = is_inked
    return cells


def test_position_and_size_are_ignored_on_large_grid(tmp_path):
    training_set = Patterns([draw_symbol(name, 20, 2, 2) for name in "LTXO"], list("LTXO"))
    tui_nn.train(training_set).save(tmp_path / "model.json")
    model = tui_nn.load_model(tmp_path / "model.json")
    for placement in [(9, 0, 14), (12, 11, 1), (24, 0, 0)]:
        assert model.predict([draw_symbol(name, *placement) for name in "LTXO"]) == list("LTXO")
    assert model.predict(np.zeros((24, 24))) == [None]


def test_classes_that_differ_only_in_size_stay_apart():
    cells = [draw_symbol("O", 9, 7, 7), draw_symbol("O", 20, 2, 2), draw_symbol("X", 16, 4, 4)]
    model = tui_nn.train(Patterns(cells, ["small", "large", "cross"]))
    test_cells = [draw_symbol("O", 10, 0, 13), draw_symbol("O", 19, 5, 0)]
    assert model.predict(test_cells) == ["small", "large"]


def test_classes_that_differ_only_in_position_stay_apart():
    cells = [draw_symbol("-", 12, top, 6) for top in (2, 11)]
    model = tui_nn.train(Patterns(cells, ["top", "middle"]))
    assert model.predict([draw_symbol("-", 12, top, 5) for top in (3, 12)]) == ["top", "middle"]


def test_normalize_option_overrides_the_default():
    training_set = Patterns([draw_symbol(name, 20, 2, 2) for name in "LT"], list("LT"))
    model = tui_nn.train(training_set, normalize="none", epochs=1)
    assert np.array_equal(model.encoding.encode_inputs(training_set.rows), training_set.rows)


@pytest.mark.parametrize(
    "cells",
    [
        [draw_symbol("-", 12, top, 0, side=12) for top in (0, 0)] * np.array([[[0.3]], [[1]]]),
        [draw_symbol("-", 6, top, 3, side=12) for top in (4, 5)],
    ],
    ids=["grey level", "adjacent rows"],
)
def test_classes_that_normalization_would_merge_stay_apart(cells):
    assert tui_nn.train(Patterns(cells, ["a", "b"])).predict(np.array(cells)) == ["a", "b"]
