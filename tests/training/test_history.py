"""Snapshots of a training, and the test error beside the training error."""

import numpy as np
import pytest

import tui_nn
from tui_nn import Table
from tui_nn.nn import history
from tui_nn.nn.recipe import make_recipe
from tui_nn.text import ticks
from tui_nn.training.fit import fit
from tui_nn.training.splitting import select_holdout_indices


def make_noisy_table(count=30, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 6, (count, 1))
    return Table(x, np.sin(x) + rng.normal(0, 0.4, x.shape))


@pytest.mark.parametrize("epochs", [1, 7, 3000])
def test_snapshots_are_bounded_span_the_training_and_do_not_change_weights(samples, epochs):
    data, recipe = tui_nn.load(samples / "xor.csv"), make_recipe("textbook", epochs=epochs)
    model = fit(data, recipe, snapshots=True)
    snapshot_epochs = model.history.epochs
    assert len(snapshot_epochs) <= history.MAX_SNAPSHOTS and (
        snapshot_epochs[0],
        snapshot_epochs[-1],
    ) == (0, epochs)
    assert (np.diff(snapshot_epochs[:-1], 2) > 0).all() and snapshot_epochs[-2] < epochs
    assert (
        model.at_snapshot(len(snapshot_epochs) - 1).compute_outputs(data)
        == fit(data, recipe).compute_outputs(data)
    ).all()


def test_snapshot_equals_model_trained_for_that_many_epochs(samples):
    data = tui_nn.load(samples / "xor.csv")
    model = fit(data, make_recipe("textbook", epochs=50), snapshots=True)
    shorter = tui_nn.train(data, "textbook", epochs=9)
    assert (
        model.at_snapshot(model.history.epochs.index(9)).compute_outputs(data)
        == shorter.compute_outputs(data)
    ).all()


def test_a_large_network_keeps_fewer_snapshots():
    weights = np.zeros(500_000)
    weight_history, next_snapshot_step = history.History(weights), 0
    for step in range(100_000):
        if step == next_snapshot_step:
            next_snapshot_step = weight_history.record_snapshot(step, weights)
    weight_history.record_final_snapshot(100_000, weights)
    assert 4 <= len(weight_history) <= history.MAX_HISTORY_BYTES // weights.nbytes


def test_test_error_uses_holdout_rows_and_shows_overfitting():
    data, options = make_noisy_table(), {"hidden": 64, "epochs": 4000}
    model = tui_nn.train(data, holdout="50%", **options)
    holdout_indices = select_holdout_indices(data, model.config)
    manual_split_model = tui_nn.train(
        data.take(np.delete(range(30), holdout_indices)), test=data.take(holdout_indices), **options
    )
    assert len(holdout_indices) == 15 and (
        manual_split_model.errors,
        manual_split_model.test_errors,
    ) == (
        model.errors,
        model.test_errors,
    )
    residuals = (model.compute_outputs(data) - data.targets)[holdout_indices] / np.delete(
        data.targets, holdout_indices
    ).std()
    assert model.test_errors[-1] == pytest.approx((residuals**2).mean() / 2, rel=1e-3)
    assert model.test_errors[-1] > max(model.errors[-1], min(model.test_errors))


def test_holdout_keeps_duplicates_together_and_every_class_in_training():
    rows = np.repeat(np.arange(12.0), 3)[:, None]
    data = Table(rows, ["rare"] * 3 + ["a"] * 15 + ["b"] * 18)
    holdout_indices = select_holdout_indices(data, make_recipe(holdout="40%"))
    assert not set(rows[holdout_indices, 0]) & set(np.delete(rows[:, 0], holdout_indices))
    assert set(data.take(holdout_indices).labels) == {"a", "b"}


@pytest.mark.parametrize(
    ("low", "high", "expected_ticks"),
    [(0.57, 1.7, [1, 1.5]), (-3, 104, [0, 50, 100]), (1e9 + 0.5, 1e9 + 2.5, [1e9 + 1, 1e9 + 2])],
)
def test_linear_ticks_are_round_numbers(low, high, expected_ticks):
    assert ticks.compute_linear_ticks(low, high, 3) == expected_ticks
    assert [float(text) for text in ticks.format_tick_labels(expected_ticks)] == expected_ticks
