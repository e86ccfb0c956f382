"""Noise levels, types and copies in the commands, the Python API and the app; MSE and RMSE."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import tui_nn
from tests.support.app_driver import run_app
from tui_nn.data.noise import NoiseOptions
from tui_nn.text.plots import Curve, render_plot


def run_command(*arguments):
    command = [sys.executable, "-m", "tui_nn", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def shapes_path(samples, tmp_path):
    return shutil.copy(samples / "shapes.pkl", tmp_path / "shapes.pkl")


@pytest.mark.parametrize("noise_type", ["flip", "erase", "add"])
def test_curve_matches_independent_scoring_of_noisy_copies(shapes_path, noise_type):
    data = tui_nn.load(shapes_path)
    model = tui_nn.train(data)
    [point] = tui_nn.test(model, data, data, noise=8, noise_type=noise_type, copies=30)["noise"]
    noisy = tui_nn.add_noise(data, 8, noise_type, 30)
    top_classes = np.array(model.classes)[model.predict_proba(noisy).argmax(axis=1)]
    accuracy_by_copy = (top_classes == noisy.labels).reshape(-1, 30).mean(axis=0)
    nearest_indices = np.abs(noisy.rows[:, None] - data.rows).sum(axis=2).argmin(axis=1)
    assert point == pytest.approx(
        {
            "flipped": 8,
            "accuracy": accuracy_by_copy.mean(),
            "std": accuracy_by_copy.std(),
            "right": np.mean(np.array(model.predict(noisy)) == noisy.labels),
            "nearest_neighbour": np.mean(np.array(data.labels)[nearest_indices] == noisy.labels),
        }
    )
    assert "nearest_neighbour" not in tui_nn.test(model, data, noise=8)["noise"][0]


def test_cross_validation_uses_noise_options(samples):
    result = run_command("test", samples / "digits.pkl", "--noise=0,20%", "--epochs=5", "--json")
    document = json.loads(result.stdout)
    clean, noisy = document["noise"]
    assert clean["std"] == 0 < noisy["std"] and noisy["flipped"] == 5
    assert clean["nearest_neighbour"] == pytest.approx(document["nearest_neighbour"])


def test_one_sample_per_class_is_scored_on_noisy_copies(shapes_path):
    result = run_command("test", shapes_path, "--noise", "2,4", "--noise-type", "erase")
    assert "trained on the whole file" in result.stderr and "erased cells" in result.stdout
    assert "--noise 2,4" in run_command("test", shapes_path).stderr


def test_convert_writes_consecutive_noisy_copies(shapes_path, tmp_path):
    path = tmp_path / "noisy.pkl"
    run_command("convert", shapes_path, path, "--noise=2", "--copies=3", "--seed=4")
    data, noisy = tui_nn.load(shapes_path), tui_nn.load(path)
    assert ((noisy.rows != data.rows.repeat(3, axis=0)).sum(axis=1) == 2).all()
    assert (noisy.cells == tui_nn.add_noise(data, 2, copies=3, seed=4).cells).all()


@pytest.mark.parametrize("option", ["--copies=2", "--seed=0", "--noise-type=add", "--noise=1,2"])
def test_convert_requires_exactly_one_level(shapes_path, tmp_path, option):
    result = run_command("convert", shapes_path, tmp_path / "noisy.pkl", option)
    assert result.returncode == 2 and not (tmp_path / "noisy.pkl").exists()


def test_regression_reports_squared_errors_and_refuses_noise():
    inputs = np.linspace(0, 1, 30)[:, None]
    data = tui_nn.Table(inputs, 3.5 * inputs)
    model = tui_nn.train(data)
    document, expected = (
        tui_nn.test(model, data),
        np.mean((model.predict(data) - 3.5 * inputs) ** 2),
    )
    assert [document["mse"], document["rmse"]] == pytest.approx([expected, expected**0.5])
    with pytest.raises(tui_nn.UserError, match="for patterns"):
        tui_nn.test(model, data, noise=2)


def test_text_plot_draws_error_bars():
    def count_inked_rows(y_error):
        curve = Curve("", [0, 1], [50, 50], y_error=y_error)
        lines = render_plot([curve], 40, 12, y_range=(0, 100), colour=False).splitlines()
        return sum(any("⠁" <= character <= "⣿" for character in line) for line in lines)

    assert count_inked_rows(None) == 1 and count_inked_rows([0, 30]) >= 6


async def test_app_sets_noise_options_and_writes_noisy_copies(shapes_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with run_app(shapes_path) as driver:
        await driver.train()
        await driver.press("]")
        await driver.wait_for_text("x nearest")
        await driver.press("n", *"2,4", "enter", *"erase", "enter", "3", "enter")
        await driver.wait_for_text("by erased cells")
        assert driver.session.noise_options == NoiseOptions((2, 4), "erase", 3)
        await driver.press("w", *"noisy", "enter", "enter", "enter", "enter", "enter")
        await driver.wait_for_text("Wrote")
    expected = tui_nn.add_noise(tui_nn.load(shapes_path), 2, "erase", 3)
    assert (tui_nn.load(tmp_path / "shapes-noisy.csv").rows == expected.rows).all()
