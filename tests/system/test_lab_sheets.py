"""The networks that lab sheets ask for, and what a run says of how it ended."""

import json
import runpy

import numpy as np
import pytest

import tui_nn
from tests.support.app_driver import run_app
from tui_nn import Series, Table, UserError, train
from tui_nn.cli import main
from tui_nn.nn.recipe import make_recipe
from tui_nn.training.fit import fit

BINARY_INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
AND, XOR = Table(BINARY_INPUTS, [0, 0, 0, 1]), Table(BINARY_INPUTS, [0, 1, 1, 0])
WAVE_INPUTS = np.linspace(0, 2 * np.pi, 36)[:, None]
WAVE = Table(WAVE_INPUTS, np.sin(WAVE_INPUTS) * np.cos(2 * WAVE_INPUTS))


@pytest.mark.parametrize("low", [0, -1])
def test_perceptron_matches_rosenblatt_rule(low):
    inputs, targets = np.where(BINARY_INPUTS, 1, low), np.where([0, 0, 0, 1], 1, low)
    weights, epochs, error_sum = np.zeros(3), 0, 1
    while error_sum:
        epochs, error_sum = epochs + 1, 0
        for row, target in zip(np.c_[inputs, np.ones(4)], targets, strict=True):
            error = target - (1 if row @ weights >= 0 else low)
            weights, error_sum = weights + error * row, error_sum + abs(error)
    for model in (
        train(Table(inputs, targets), "perceptron"),
        train(AND, "perceptron", scaling="bipolar" if low else "none"),
    ):
        assert (model.network.parameters == weights).all()
        assert len(model.errors) == epochs and model.reached_target_loss


def test_perceptron_on_xor_warns_of_no_convergence():
    with pytest.warns(UserWarning, match="not settled.*straight lines"):
        assert train(XOR, "perceptron", epochs=50).reached_target_loss is False


@pytest.mark.parametrize("step", [0.1, 0.7])
def test_adaline_forecasts_a_sine(step):
    values = np.sin(np.arange(100) * step)
    model = train(Series(values[:80]), "adaline", window=3)
    assert model.predict(Series(values[77:])) == pytest.approx(values[80:], abs=1e-3)


def test_textbook_fits_wave_with_ten_units_but_not_two():
    small, large = (
        train(WAVE, "textbook", hidden=unit_count).predict(WAVE_INPUTS) - WAVE.targets
        for unit_count in (2, 10)
    )
    assert (large**2).mean() < 0.05 * WAVE.targets.var() < (small**2).mean()


def test_constant_prediction_raises_warning():
    with pytest.warns(UserWarning, match="no better than always answering the mean.* try "):
        train(WAVE, "textbook", scaling="unit", start_range=0.1, epochs=100)


def test_bipolar_scaling_reaches_cells_and_targets(samples):
    data = tui_nn.load(samples / "shapes.pkl")
    for recipe in ("textbook", "default"):
        model = train(data, recipe, scaling="bipolar")
        assert set(model.encoding.encode_inputs(data.rows).ravel()) == {-1, 1}
        assert model.predict(data) == list(data.labels)
    model = train(data, "textbook", scaling="bipolar", epochs=1)
    assert set(model.encoding.encode_targets(data.rows, np.eye(3)).ravel()) == {-1, 1}


def test_architecture_options_match_manual_forward_pass():
    options = {"biases": "hidden", "output_activation": "linear", "scaling": "none"}
    model = train(WAVE, "textbook", start_range=0.05, rate=1e-9, epochs=1, **options)
    hidden, output = model.network.layers
    assert output.biases is None and 0.03 < np.abs(model.network.parameters).max() <= 0.05
    expected_outputs = (
        1 / (1 + np.exp(-(WAVE_INPUTS @ hidden.weights.T + hidden.biases))) @ output.weights.T
    )
    assert model.predict(WAVE_INPUTS) == pytest.approx(expected_outputs)


@pytest.mark.parametrize("change", [{"shuffle": True}, {"decay": 0.01}, {"optimizer": "adam"}])
def test_each_option_changes_the_run(change):
    assert (
        train(XOR, "textbook", epochs=3, **change).errors != train(XOR, "textbook", epochs=3).errors
    )


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"recipe": "perceptron"}, "yes or no"),
        ({"recipe": "adaline", "hidden": 3}, "one layer"),
        ({"output_activation": "softmax"}, "among classes"),
        ({"recipe": "textbook", "decay": 2}, "past zero"),
    ],
)
def test_incompatible_options_raise_error_with_reason(options, expected_message):
    with pytest.raises(UserError, match=expected_message):
        train(WAVE, **options)


def test_continued_training_equals_one_longer_run():
    recipe = make_recipe("textbook", epochs=20)
    continued_model = fit(XOR, recipe, snapshots=True, initial_model=fit(XOR, recipe))
    assert continued_model.errors == train(XOR, "textbook", epochs=40).errors
    assert (continued_model.history.epochs[0], continued_model.history.epochs[-1]) == (20, 40)
    with pytest.raises(UserError, match="another network"):
        fit(XOR, make_recipe("textbook", hidden=3), initial_model=continued_model)


def test_stop_at_epoch_is_reported_per_run_and_over_seeds(samples, capsys, tmp_path):
    argv = [str(samples / "xor.csv"), "--recipe=textbook", "--hidden=2", "--stop-at=0.05"]
    argv.append("--epochs=5000")
    main(["train", *argv, "--json"])
    assert json.loads(capsys.readouterr().out)["reached_goal"] is False
    epochs = [
        len(train(XOR, "textbook", hidden=2, stop_at=0.05, seed=seed).errors) for seed in (1, 2)
    ]
    main(["train", *argv, "--seed=1"])
    assert f"Reached the error goal of 0.05 in epoch {epochs[0]:,}." in capsys.readouterr().out
    main(["report", *argv, "--vary=rate=0.5", "-o", str(tmp_path / "lab")])
    *_, goal_fraction, median_epochs = (
        (tmp_path / "lab" / "sweep-rate.csv").read_text().split()[-1].split(",")
    )
    assert (float(goal_fraction), float(median_epochs)) == (pytest.approx(2 / 3), np.mean(epochs))


async def test_app_reports_stuck_run_and_offers_new_seed(samples):
    async with run_app(samples / "xor.csv", recipe="textbook", hidden=(2,)) as driver:
        await driver.train()
        assert "stuck" in driver.unwrapped_text and "S tries another seed" in driver.unwrapped_text
        await driver.press("S")
        await driver.wait_for_text("4 of 4 right")
        await driver.wait_until_idle()
        await driver.train()
        assert "The same seed gave the same run" in driver.unwrapped_text
        await driver.press("T")
        await driver.wait_until(lambda: len(driver.session.model.errors) == 10_000)


async def test_expanded_recipe_form_scrolls_to_every_option_at_80x24(samples):
    async with run_app(samples / "shapes.pkl") as driver:
        await driver.press("r")
        assert "adaline" in driver.text and "Start range" not in driver.text
        await driver.press("+", "right")
        assert all(
            expected_text in driver.text
            for expected_text in ("Recipe ", "Early stopping", "+ more")
        )
        await driver.press(*["up"] * 12)  # From the first option, the focus wraps to the last.
        await driver.wait_until(lambda: "Normalize" in driver.text)
        await driver.press("enter")
        assert driver.session.options["output_activation"] == "linear"


def test_threshold_unit_fires_on_sum_within_tolerance_of_zero(tmp_path):
    model = train(AND, "perceptron", rate=0.1)
    assert len(model.errors) == 6 and model.network.parameters == pytest.approx([0.2, 0.1, -0.3])
    model.network.parameters[:] = 0.3, -0.1, -0.2
    model.save(tmp_path / "m.json")
    main(["export", str(tmp_path / "m.json"), str(tmp_path / "m.py")])
    assert runpy.run_path(tmp_path / "m.py")["predict"]([1, 1]) == [1] == model.predict([1, 1])[0]


@pytest.mark.parametrize(
    ("options", "expected_hint"),
    [
        ({"recipe": "perceptron", "biases": "none"}, "no biases"),
        ({"rate": 1e-5}, "higher rate"),
        ({"rate": 500}, "lower rate"),
        ({"decay": 0.5}, "less of it"),
        ({"stop_at": 9}, "too soon"),
    ],
)
def test_warning_names_the_responsible_setting(options, expected_hint):
    with pytest.warns(UserWarning, match=expected_hint):
        train(AND, **{"recipe": "textbook", "epochs": 300} | options)
