"""Tests that runs trained as one stack give the same results as single runs."""

from dataclasses import replace

import numpy as np
import pytest

import tui_nn
from tui_nn import UserError
from tui_nn.evaluation.cross_validation import cross_validate
from tui_nn.evaluation.sweeps import Sweep, run_sweep
from tui_nn.nn.activations import apply_open_softmax
from tui_nn.nn.recipe import RECIPES, make_recipe
from tui_nn.training.batched_runs import FitRequest, fit_many
from tui_nn.training.fit import fit

SEEDS = range(6)


def assert_stack_matches_single_runs(data, **options):
    """Assert that `fit_many` matches `fit` for each seed, and return its results."""
    jobs = [FitRequest(data, make_recipe(**options, seed=seed), f"seed {seed}") for seed in SEEDS]
    stages = []
    results = list(fit_many(jobs, len(jobs), lambda progress: stages.append(progress.stage)))
    assert stages[0].startswith("seed 0 and 5 more")
    for job, result in zip(jobs, results, strict=True):
        if isinstance(result, UserError):
            with pytest.raises(UserError) as single_result:
                fit(data, job.recipe)
            assert str(single_result.value) == str(result)
        else:
            single_result = fit(data, job.recipe)
            assert (result.config, result.errors) == (single_result.config, single_result.errors)
            assert np.array_equal(result.network.parameters, single_result.network.parameters)
    return results


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("name", ["xor.csv", "shapes.pkl"])
def test_stack_matches_single_runs_for_every_recipe(samples, name, recipe):
    assert_stack_matches_single_runs(tui_nn.load(samples / name), recipe=recipe, epochs=7)


@pytest.mark.parametrize("recipe", ["default", "textbook", "classic"])
def test_stack_matches_single_runs_in_both_series_stages(samples, recipe):
    results = assert_stack_matches_single_runs(
        tui_nn.load(samples / "seasonal.csv"), recipe=recipe, epochs=3
    )
    assert all(len(result.validation_model.errors) == 3 for result in results)


@pytest.mark.parametrize(
    "options",
    [
        {"hidden": 1},
        {"hidden": "5,3", "activation": "relu", "batch": 7, "decay": 0.01},
        {"output_activation": "softmax", "batch": 4, "shuffle": True},
        {"biases": "none", "holdout": "20%"},
    ],
    ids=str,
)
def test_stack_matches_single_runs_for_other_architectures(samples, options):
    assert_stack_matches_single_runs(
        tui_nn.load(samples / "digits.pkl"), recipe="textbook", epochs=3, **options
    )


@pytest.mark.parametrize(
    "options",
    [
        {"recipe": "textbook", "momentum": 0.9, "shuffle": True},
        {"recipe": "textbook", "optimizer": "adam"},
        {"recipe": "classic"},
        {"recipe": "default"},
    ],
    ids=str,
)
def test_stacked_runs_reach_stop_at_in_different_epochs(samples, options):
    results = assert_stack_matches_single_runs(
        tui_nn.load(samples / "xor.csv"), epochs=300, stop_at=0.2, **options
    )
    assert len({len(result.errors) for result in results}) > 2


def test_diverged_run_does_not_affect_other_runs(samples):
    options = {"activation": "linear", "output_activation": "linear", "hidden": 4, "rate": 0.5}
    results = assert_stack_matches_single_runs(
        tui_nn.load(samples / "xor.csv"), recipe="textbook", epochs=40, **options
    )
    assert {isinstance(result, UserError) for result in results} == {True, False}


def test_softmax_overflow_does_not_affect_other_runs():
    logits = np.random.default_rng(0).normal(size=(2, 5, 9))
    logits[0, 0, 0] = 1000
    stacked_result, single_result = np.empty_like(logits), np.empty_like(logits)
    with np.errstate(all="ignore"):
        apply_open_softmax(logits, stacked_result)
        for run in range(2):
            apply_open_softmax(logits[run], single_result[run])
    assert np.array_equal(stacked_result, single_result) and stacked_result[0, 0, 0] == 1


def test_a_comparison_scores_each_run_as_cross_validation_does(samples):
    data = tui_nn.load(samples / "digits.pkl")
    [sweep] = Sweep.parse_all(["rate=0.1,1e9,2"], {"recipe": "textbook", "epochs": 10})
    outcomes_by_value = run_sweep(data, sweep, 2, None, None)
    assert isinstance(outcomes_by_value.pop("1e9"), UserError)
    for value, outcomes in outcomes_by_value.items():
        recipes = [replace(sweep.recipes[value], seed=seed) for seed in range(2)]
        assert [o.held_out_metric for o in outcomes] == [
            cross_validate(data, r).main_metric for r in recipes
        ]


def test_large_request_finishes_before_the_next_is_consumed(samples):
    data, requested_seeds = tui_nn.load(samples / "digits.pkl"), []

    def jobs():
        for seed in SEEDS:
            requested_seeds.append(seed)
            yield FitRequest(data, make_recipe("textbook", hidden=8000, epochs=1, seed=seed), "")

    next(fit_many(jobs(), len(SEEDS), None))
    assert requested_seeds == [0]
