"""Stopping criteria, accuracy by epoch and training noise."""

import json

import numpy as np
import pytest

from tui_nn.cli import main
from tui_nn.data import Patterns, Series, Table
from tui_nn.data.noise import make_noisy_copies
from tui_nn.errors import UserError
from tui_nn.evaluation.diagnosis import describe_stop
from tui_nn.formats.model_json import load_model
from tui_nn.nn.recipe import make_recipe
from tui_nn.report.training import build_accuracy_blocks
from tui_nn.training.batched_runs import FitRequest, fit_many
from tui_nn.training.fit import fit, plan_training

RNG = np.random.default_rng(0)
PATTERNS = Patterns(RNG.integers(2, size=(6, 5, 5)), list("ABCDEF"))
RANDOM_TABLE = Table(RNG.random((40, 4)), RNG.random(40))
EARLY_STOPPING = {"holdout": 10, "early_stopping": 5, "rate": 2}


def compute_accuracy(model, data):
    return np.mean(model.compute_outputs(data).argmax(axis=1) == data.class_indices)


def test_accuracies_match_the_model_and_are_saved(tmp_path):
    test_set = make_noisy_copies(PATTERNS, 6, None, 5, 0)
    model = fit(PATTERNS, make_recipe("textbook", epochs=9), test=test_set)
    assert len(model.accuracies) == 9
    assert model.accuracies[-1] == compute_accuracy(model, PATTERNS)
    assert model.test_accuracies[-1] == compute_accuracy(model, test_set)
    assert len(build_accuracy_blocks(model)[1].rows) == 9
    model.save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").test_accuracies == model.test_accuracies


def test_early_stopping_restores_the_best_weights_and_ignores_the_test_set():
    recipe = make_recipe("textbook", **EARLY_STOPPING)
    model = fit(RANDOM_TABLE, recipe)
    assert model.best_epoch == np.argmin(model.test_errors) + 1 == len(model.errors) - 5
    expected = fit(
        RANDOM_TABLE, make_recipe("textbook", holdout=10, rate=2, epochs=model.best_epoch)
    )
    for actual in (model, fit(RANDOM_TABLE, recipe, test=RANDOM_TABLE)):
        assert np.array_equal(actual.network.parameters, expected.network.parameters)
    assert f"weights of epoch {model.best_epoch}" in describe_stop(model)


def test_stacked_runs_stop_as_single_runs_do():
    recipes = [make_recipe("textbook", seed=seed, **EARLY_STOPPING) for seed in range(4)]
    models = fit_many([FitRequest(RANDOM_TABLE, recipe, "") for recipe in recipes], 4, None)
    for recipe, model in zip(recipes, models, strict=True):
        expected = fit(RANDOM_TABLE, recipe)
        assert model.best_epoch == expected.best_epoch
        assert np.allclose(model.network.parameters, expected.network.parameters)


def test_early_stopping_needs_a_holdout_unless_the_data_is_a_series():
    with pytest.raises(UserError, match="needs a holdout"):
        fit(RANDOM_TABLE, make_recipe(early_stopping=3))
    model = fit(Series(np.random.default_rng(1).random(60)), make_recipe(early_stopping=3))
    assert len(model.errors) == model.best_epoch == model.validation_model.best_epoch


def test_min_weight_change_stops_at_the_first_small_change():
    model = fit(PATTERNS, make_recipe("textbook", min_weight_change=0.02))
    weights = [
        fit(PATTERNS, make_recipe("textbook", epochs=len(model.errors) - offset)).network.parameters
        for offset in (2, 1, 0)
    ]
    earlier_change, last_change = abs(np.diff(weights, axis=0)).max(axis=1)
    assert last_change <= 0.02 < earlier_change


@pytest.mark.parametrize(("options", "epochs"), [({}, 20_000), ({"epochs": 1000}, 1000)])
def test_stop_at_raises_only_a_default_epoch_limit(options, epochs):
    recipe = make_recipe("classic", stop_at=0.001, **options)
    assert make_recipe(**recipe.options) == recipe
    assert plan_training(PATTERNS, recipe).pending_tasks[0].model.config.epochs == epochs


@pytest.mark.parametrize("recipe", ["default", "perceptron"])
def test_training_noise_raises_the_shown_accuracy(recipe):
    test_set = make_noisy_copies(PATTERNS, 4, None, 100, 0)
    models = [fit(PATTERNS, make_recipe(recipe, train_noise=level)) for level in (0, 4)]
    clean_accuracy, noisy_accuracy = (
        np.mean(model.select_classes(model.compute_outputs(test_set)) == test_set.class_indices)
        for model in models
    )
    assert noisy_accuracy > clean_accuracy + 0.05
    assert models[0].errors == fit(PATTERNS, make_recipe(recipe)).errors


def test_train_command_scores_each_test_file(samples, capsys):
    paths = [str(samples / name) for name in ("and.csv", "or.csv")]
    main(["train", paths[0], "--json", *(f"--test={path}" for path in paths)])
    tests = json.loads(capsys.readouterr().out)["tests"]
    assert [(entry["file"], entry["accuracy"]) for entry in tests] == [
        (paths[0], 1),
        (paths[1], 0.5),
    ]
