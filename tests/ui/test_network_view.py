"""The Network view, playback, noise and the Test view of a table."""

import re
import shutil

import numpy as np
import pytest

import tui_nn
from tests.support.app_driver import run_app
from tui_nn.text.numbers import format_signed


@pytest.fixture
def shapes_path(samples, tmp_path):
    return shutil.copy(samples / "shapes.pkl", tmp_path / "shapes.pkl")


def write_csv(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


async def test_top_unit_weights_and_activation_update_with_drawing(shapes_path):
    async with run_app(shapes_path, hidden=(6,)) as driver:
        await driver.train()
        await driver.press("]", "]", "s")
        hidden_layer, output = driver.session.model.network.layers

        def assert_top_unit_is_displayed():
            activations = np.maximum(
                0, hidden_layer.weights @ driver.session.drawing.cells.ravel() + hidden_layer.biases
            )
            class_margins = output.weights[0] - output.weights.mean(axis=0)
            unit = int((activations * class_margins).argmax())
            assert f"h{unit + 1} outputs {activations[unit]:.2f}" in driver.text
            for row in hidden_layer.weights[unit].reshape(5, 5):
                assert " ".join(map(format_signed, row)) in driver.unwrapped_text

        await driver.wait_for_text("Hidden units for swallow")
        assert_top_unit_is_displayed()
        text_before = driver.text
        await driver.press("space")
        await driver.wait_until_idle()
        assert_top_unit_is_displayed()
        assert driver.text != text_before


async def test_network_without_hidden_layer_shows_output_units(shapes_path):
    async with run_app(shapes_path, hidden=()) as driver:
        await driver.train()
        await driver.press("]", "]", "s")
        await driver.wait_for_text("▸swallow")
        assert "swallow outputs" in driver.text and "Hidden" not in driver.text


async def test_y_key_selects_next_hidden_layer(shapes_path):
    async with run_app(shapes_path, hidden=(6, 4)) as driver:
        await driver.train()
        await driver.press("]", "]", "s", "y")
        await driver.wait_for_text("Hidden layer 2 for")
        assert re.search(r"h2\.\d outputs", driver.text) and "h1.6" in driver.text


async def test_encoder_shows_hidden_activations_for_every_row(tmp_path):
    header = ",".join(f"{prefix}{index}" for prefix in "xy" for index in range(1, 9))
    path = write_csv(tmp_path / "encoder.csv", header, np.tile(np.eye(8, dtype=int), 2))
    async with run_app(path, recipe="textbook", hidden=(3,), epochs=50) as driver:
        await driver.train()
        await driver.press("]", "]", "v")
        await driver.wait_for_text("Hidden units by row")
        hidden_layer = driver.session.model.network.layers[0]
        for row in np.eye(8, dtype=int):
            activations = 1 / (1 + np.exp(-(hidden_layer.weights @ row + hidden_layer.biases)))
            assert (
                " ".join(["".join(map(str, row)), *(f"{y:.2f}" for y in activations)])
                in driver.unwrapped_text
            )


@pytest.mark.slow
async def test_playback_shows_initial_weights_then_returns_to_final_model(samples):
    async with run_app(samples / "xor.csv", recipe="textbook", epochs=400) as driver:
        await driver.train()
        await driver.press("]", "]")
        await driver.wait_until_idle()
        final_screen_text = driver.text
        await driver.press(*["comma"] * 70)
        await driver.wait_for_text("Epoch 0 of 400")
        initial_weights = driver.session.displayed_model.network.layers[0].weights
        assert (
            np.abs(initial_weights).max() <= 1
            and f"x1 {format_signed(initial_weights[0, 0])}" in driver.unwrapped_text
        )
        await driver.press("p")
        await driver.wait_until(lambda: (driver.session.epoch or 0) > 10)
        await driver.wait_until(lambda: driver.text == final_screen_text)
        await driver.press("comma", "escape")
        await driver.wait_until(lambda: driver.text == final_screen_text)


async def test_displayed_weights_update_during_training(shapes_path):
    async with run_app(shapes_path, epochs=1_000_000) as driver:
        await driver.press("]", "]", "s", "t")
        await driver.wait_for_text("training…")
        initial_lines = driver.text.splitlines()[14:19]
        await driver.wait_until(
            lambda: (
                [line[44:] for line in driver.text.splitlines()[14:19]]
                != [line[44:] for line in initial_lines]
            )
        )
        assert driver.session.model is None and " outputs " in driver.text


async def test_noise_key_flips_two_cells_and_undo_restores_them(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.press("space", "right", "space")
        original_cells = driver.session.drawing.cells.copy()
        await driver.press("x")
        assert (driver.session.drawing.cells != original_cells).sum() == 2
        await driver.press("x", "u", "u")
        assert (driver.session.drawing.cells == original_cells).all() and len(driver.data) == 3


async def test_noise_curve_uses_training_set_with_one_sample_per_class(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        await driver.press("]")
        await driver.wait_for_text("Noise on training set")


async def test_classification_table_evaluation_shows_baselines_and_mistakes(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        (*rng.normal(9 * (index % 2), 1, 3).round(2), ("kind-a", "kind-b")[index % 2])
        for index in range(40)
    ]
    rows[4] = (*rows[4][:3], "kind-b")
    async with run_app(write_csv(tmp_path / "kinds.csv", "a,b,c,kind", rows)) as driver:
        await driver.press("]")
        await driver.wait_for_text("5-fold")
        assert all(word in driver.text for word in ("nearest", "majority", "recall", "precision"))
        assert "5 kind-b kind-a" in driver.unwrapped_text


@pytest.mark.slow
async def test_regression_table_shows_fitted_curve_and_predicts_entered_row(tmp_path):
    rows = [(x, 2 * x + 1) for x in np.random.default_rng(0).uniform(0, 9, 40).round(2)]
    async with run_app(write_csv(tmp_path / "line.csv", "x,y", rows), holdout="25%") as driver:
        await driver.train()
        assert "Fitted curve" in driver.text and re.search(r"error \S+ · test \S+", driver.text)
        await driver.press("4", "enter")
        await driver.wait_for_text("Not stored.")
        assert float(re.search(r"4 → y ([\d.]+\d)", driver.unwrapped_text)[1]) == pytest.approx(
            9, abs=0.1
        )
        assert len(driver.data) == 40
        await driver.press("escape", "]")
        await driver.wait_for_text("Predicted against actual")
        await driver.wait_until_idle()
        assert "new network" not in driver.unwrapped_text
        await driver.press("]", *["comma"] * 70, "[")
        await driver.wait_for_text("after all epochs")
        await driver.press("[", "4", "enter")
        await driver.wait_for_text(f"→ y {driver.session.displayed_model.predict([4])[0, 0]:.5g}")


async def test_opening_model_file_keeps_current_data(shapes_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tui_nn.train(tui_nn.load(shapes_path), hidden=7).save("mine.json")
    async with run_app(shapes_path) as driver:
        await driver.press("o", *"mine.json", "enter")
        await driver.wait_for_text("Trained 25-7-3")
        assert len(driver.data) == 3


async def test_tab_key_moves_focus_to_next_pane(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.press("[", "[")
        await driver.wait_for_text("Hidden units")
        await driver.press("tab")
        assert driver.app.focused is driver.app.main_screen.view.gallery
