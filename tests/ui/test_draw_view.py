"""The Draw and Test views."""

import shutil
import string

import numpy as np
import pytest

import tui_nn
from tests.support.app_driver import run_app
from tui_nn.workspace import paths

DRAW_TOP_ROW_KEYS = ["space", "right"] * 5


@pytest.fixture
def shapes_path(tmp_path, samples):
    return shutil.copy(samples / "shapes.pkl", tmp_path / "mine.pkl")


async def test_first_start_saves_starter_patterns_in_data_directory():
    async with run_app(None) as driver:
        assert all(
            expected_text in driver.unwrapped_text
            for expected_text in ("swallow", "No model yet", "Press t")
        )
        await driver.press("space", "1", "enter")
    assert tui_nn.load(paths.get_data_directory() / "samples.pkl").labels[3:] == ["arrow"]


async def test_draw_shift_and_clear_keys_change_stored_cells(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.press(
            "space", "l", "j", "space", "down", "h", "h", "space", "shift+right", "0"
        )
        await driver.press("enter", "c", "enter")
        assert np.argwhere(driver.data.cells[3]).tolist() == [[0, 1], [1, 2], [2, 1]]
        assert not driver.data.cells[4].any()


@pytest.mark.parametrize("grid", ["3x5", "7x9", "16x16", "32x32"])
async def test_bottom_right_cell_is_visible_and_stored_for_any_grid_size(tmp_path, grid):
    async with run_app(tmp_path / "new.pkl", read_options={"grid": grid}) as driver:
        width, height = driver.data.grid
        await driver.press(*["right"] * (width - 1), *["down"] * (height - 1))
        text_before = driver.text
        await driver.press("space", "left")
        assert "▄" in driver.text or driver.text.count("█") > text_before.count("█")
        await driver.press("0", "enter")
    assert np.argwhere(tui_nn.load(tmp_path / "new.pkl").cells[0]).tolist() == [
        [height - 1, width - 1]
    ]


async def test_relabel_delete_and_undo_in_sample_list_update_file(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.press("tab", "down", "enter", "2")
        assert tui_nn.load(shapes_path).labels == ["swallow", "squares", "squares"]
        await driver.press("d", "tab", "1", "enter")
        assert tui_nn.load(shapes_path).labels == ["swallow", "squares", "arrow"]
        assert driver.data.cells[2, 4].all()
        await driver.press("u", "u", "u")
        assert tui_nn.load(shapes_path).labels == ["swallow", "arrow", "squares"]
        await driver.press("U", "U")
        assert tui_nn.load(shapes_path).labels == ["swallow", "squares"]


async def test_labelling_a_sample_advances_to_next_unlabelled_sample(tmp_path):
    tui_nn.save(tui_nn.Patterns(np.eye(25)[:3].reshape(3, 5, 5)), tmp_path / "a.pkl")
    async with run_app(tmp_path / "a.pkl") as driver:
        await driver.press("tab", *"201")
    assert tui_nn.load(tmp_path / "a.pkl").labels == ["2", "0", "1"]


async def test_class_rename_keeps_model_current_and_removal_unlabels_samples(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        await driver.press("0", "n", *"燕子", "down", "enter")
        assert driver.session.model.classes[0] == "燕子"
        assert "samples changed" not in driver.unwrapped_text
        await driver.press("1", "n", "down", "down", "down", "enter")
    data = tui_nn.load(shapes_path)
    assert (data.labels, data.classes.index("squares")) == (["燕子", None, "squares"], 2)


async def test_confidence_bars_update_with_drawing_and_mark_stale_model(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        assert "3 of 3 right" in driver.unwrapped_text and "none of these" in driver.unwrapped_text
        await driver.press("tab", "down", "enter", "tab", "space")
        assert "Looks like arrow" in driver.unwrapped_text
        await driver.press("e")
        assert "against arrow" in driver.unwrapped_text
        await driver.press("enter")
        assert "samples changed" in driver.unwrapped_text


async def test_restart_loads_cached_model(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        await driver.wait_until(paths.get_cached_model_path(shapes_path).exists)
    async with run_app(shapes_path) as driver:
        await driver.press("tab", "enter")
        assert "Looks like swallow" in driver.unwrapped_text


async def test_duplicate_drawing_with_different_label_shows_warning(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.press("tab", "enter", "tab", "1", "enter")
        assert "another class has the same drawing" in driver.unwrapped_text
        assert "! also in" in driver.unwrapped_text


@pytest.mark.slow
async def test_36_classes_are_selectable_by_name_and_bars_are_ranked(tmp_path):
    cells = np.random.default_rng(0).random((36, 7, 5)) < 0.4
    names = string.ascii_uppercase + string.digits
    tui_nn.save(tui_nn.Patterns(cells, names), tmp_path / "many.pkl")
    async with run_app(tmp_path / "many.pkl") as driver:
        await driver.train()
        await driver.press("n", "Q", "enter")
        assert "Store as Q" in driver.unwrapped_text
        await driver.press("tab", "end", "up", "enter")
        assert "Looks like 8" in driver.unwrapped_text and "less likely" in driver.unwrapped_text


@pytest.mark.parametrize(
    ("keys", "expected_text"),
    [
        (["enter"], "No class is selected for the drawing. Press a digit"),
        (["t"], "to train on. Store"),
        (["0", "enter", "t"], "needs at least 2 classes. Add a sample"),
        (["e"], "no model to explain yet. Press t"),
        (["m"], "no runs to compare yet. Press t"),
    ],
)
async def test_unavailable_action_shows_error_with_hint(tmp_path, keys, expected_text):
    async with run_app(tmp_path / "new.pkl") as driver:
        await driver.press(*keys)
        await driver.wait_for_text(expected_text)


@pytest.mark.slow
async def test_recipe_form_rejects_invalid_value_and_earlier_run_can_be_restored(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        await driver.press("r", "right", "down", "x", "enter")
        assert "hidden cannot be 'x'" in driver.unwrapped_text
        await driver.press("backspace", *"6,4", "enter")
        await driver.train()
        assert "25-6-4-3 textbook" in driver.unwrapped_text
        await driver.press("m")
        assert "1 with another measure not drawn" in driver.unwrapped_text
        await driver.press("up", "enter")
        await driver.wait_for_text("Run 1 is the model now")
        assert driver.session.model.config.name == "default"


@pytest.mark.slow
async def test_diverged_training_keeps_previous_model(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        model = driver.session.model
        await driver.press("r", *["down"] * 4, *"1e30", "enter", "t")
        await driver.wait_for_text("diverged")
        assert driver.session.model is model


async def test_drawing_works_during_training_and_t_stops_training(shapes_path):
    async with run_app(shapes_path, epochs=1_000_000) as driver:
        await driver.press("t")
        await driver.wait_for_text("% error")
        await driver.press(*DRAW_TOP_ROW_KEYS, "0", "enter", "t")
        await driver.wait_for_text("Stopped 25-")
        assert len(tui_nn.load(shapes_path)) == 4 and "samples changed" in driver.unwrapped_text


async def test_evaluation_with_too_few_samples_shows_no_score(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.press("]")
        await driver.wait_for_text("Too few samples")
        assert "network" not in driver.unwrapped_text


@pytest.mark.slow
async def test_selecting_cross_validation_mistake_loads_it_into_drawing(samples):
    async with run_app(samples / "digits.pkl", epochs=3) as driver:
        await driver.press("]")
        await driver.wait_for_text("nearest")
        score = driver.app.main_screen.view.score
        assert score.main_metric.formatted_value in driver.unwrapped_text
        await driver.press("enter")
        await driver.wait_for_text("Drawing 5×5")
        assert (
            driver.app.controller.session.drawing.cells
            == score.data.cells[score.mistake_indices[0]]
        ).all()


@pytest.mark.slow
async def test_training_data_as_test_file_is_labelled_and_other_grid_is_rejected(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        await driver.press("]", "f", *"shapes.pkl", "enter")
        await driver.wait_for_text("Score on training data")
        await driver.press("f", *"letters.pkl", "enter")
        await driver.wait_for_text("That is a set of 5×7 patterns")


async def test_step_view_does_not_modify_model_weights(shapes_path):
    async with run_app(shapes_path, recipe="classic", epochs=5) as driver:
        await driver.train()
        weights = driver.session.model.network.parameters.copy()
        await driver.press("[")
        assert (
            "[forward]" in driver.unwrapped_text
            and "the derivative of tanh" in driver.unwrapped_text
        )
        await driver.press("space", "space", "x")
        assert (
            "[backward]" in driver.unwrapped_text and "The exact gradient" in driver.unwrapped_text
        )
        await driver.press("space", "space")
        assert "Step 2" in driver.unwrapped_text
        assert (driver.session.model.network.parameters == weights).all()


@pytest.mark.slow
async def test_help_lists_keys_and_palette_command_starts_training(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.press("?")
        assert "Slide the drawing" in driver.unwrapped_text
        await driver.press("escape", "ctrl+p", *"stop training")
        await driver.wait_for_text("Key: t")
        await driver.pilot.pause(0.5)
        await driver.press("enter")
        await driver.wait_for_text("3 of 3 right")


async def test_hidden_view_shows_new_model_when_reopened(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.press("]", "t")
        await driver.wait_until(lambda: driver.session.runs)
        await driver.press("[")
        await driver.wait_for_text("none of these")
