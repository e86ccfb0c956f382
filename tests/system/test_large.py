"""Large inputs are processed in batches, with the same results."""

import json
import tracemalloc
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest

import tui_nn
from tui_nn import Patterns, Series, Table
from tui_nn.cli import main
from tui_nn.evaluation import scoring
from tui_nn.evaluation.cross_validation import cross_validate
from tui_nn.nn.recipe import make_recipe


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_with_peak_memory(line):
    """Run the command `line`, and return its output and its peak allocation in bytes."""
    with Path("out").open("w", encoding="utf-8") as output_file, redirect_stdout(output_file):
        tracemalloc.start()
        status = main(line.split())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert status == 0
    return Path("out").read_text(encoding="utf-8"), peak


def make_noisy_table(size, seed):
    """Return `size` rows with 20% label noise, so that neighbours agree in 0.8² + 0.2²."""
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(size, 1))
    return Table(inputs, np.where((inputs[:, 0] > 0) ^ (rng.random(size) < 0.2), "a", "b"))


def test_nearest_neighbour_is_exact_across_batches():
    training_set, test_set = make_noisy_table(3000, 0), make_noisy_table(1500, 1)
    score = scoring.score_model(tui_nn.train(training_set, epochs=1), test_set, "new", training_set)
    nearest_indices = np.abs(test_set.numeric_inputs - training_set.numeric_inputs.T).argmin(axis=1)
    is_correct = np.array(training_set.labels)[nearest_indices] == test_set.labels
    assert score.to_summary_json()["nearest_neighbour"] == pytest.approx(is_correct.mean())
    assert "nearest_neighbour_samples" not in score.to_summary_json() and not score.notes


def test_subsampled_nearest_neighbour_is_reported_as_estimate():
    training_set, test_set = make_noisy_table(20_000, 0), make_noisy_table(8000, 1)
    score = scoring.score_model(tui_nn.train(training_set, epochs=1), test_set, "new", training_set)
    assert score.to_summary_json()["nearest_neighbour"] == pytest.approx(0.68, abs=0.025)
    assert score.to_summary_json()["nearest_neighbour_samples"] == 5000
    assert score.notes == ["The nearest neighbour score is an estimate, from 5,000 rows at random."]


def test_cross_validation_joins_the_estimates_of_its_folds():
    summary = cross_validate(make_noisy_table(30_000, 0), make_recipe(epochs=1)).to_summary_json()
    assert summary["nearest_neighbour"] == pytest.approx(0.68, abs=0.02)
    assert summary["nearest_neighbour_samples"] == 5 * (100_000_000 // 24_000)


def test_json_predictions_for_many_classes_use_bounded_memory():
    cells = np.random.default_rng(0).integers(2, size=(1500, 5, 5))
    data = Patterns(cells, np.arange(1500) % 256)
    tui_nn.save(data, "many.pkl")
    model = tui_nn.train(data, epochs=1, hidden=(8,))
    model.save("model.json")
    text, peak = run_with_peak_memory("predict model.json many.pkl --json")
    entries = json.loads(text)["predictions"]
    assert np.array_equal([entry["outputs"] for entry in entries], model.predict_proba(data))
    assert [entry["label"] for entry in entries] == model.predict(data)
    assert peak < 1.5 * len(text)


def test_a_long_series_is_scored_without_a_copy_of_every_window():
    series = Series(np.random.default_rng(0).normal(size=50_000).round(2))
    tui_nn.save(series, "long.csv")
    tui_nn.train(series.take(range(500)), window=100, epochs=1).save("model.json")
    text, peak = run_with_peak_memory("test model.json long.csv --json")
    assert json.loads(text)["samples"] == 49_900 and peak < 49_900 * 100 * 8 / 2
    text, _ = run_with_peak_memory("predict model.json long.csv")
    rows = [line.split() for line in text.splitlines()[3:49_903]]
    assert [int(row[0]) for row in rows] == list(range(101, 50_001))
    assert [float(row[1]) for row in rows] == series.values[100:].tolist()


@pytest.mark.parametrize("name", ["large.csv", "large.txt"])
def test_loading_large_bitmaps_allocates_one_copy(name):
    data = Patterns(np.random.default_rng(0).integers(2, size=(2000, 32, 32)), list("ab") * 1000)
    tui_nn.save(data, name)
    run_with_peak_memory(f"show {name}")  # Imports are not counted.
    assert run_with_peak_memory(f"show {name}")[1] < 2 * data.cells.nbytes
    assert np.array_equal(tui_nn.load(name).cells, data.cells)
