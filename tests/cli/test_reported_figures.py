"""Every reported figure is the true value of the measure that it is named for."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import tui_nn
from tests.support.paths import STORED
from tui_nn import Table
from tui_nn.cli import main


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_json(capsys):
    def run_command(*argv):
        capsys.readouterr()
        assert main([*map(str, argv), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_command


def save_class_table(class_sizes, name="classes.csv"):
    labels = np.repeat(list("abcd"[: len(class_sizes)]), class_sizes)
    tui_nn.save(Table(np.arange(len(labels)), labels), name)
    return name


def save_line(x_values, name):
    tui_nn.save(Table(x_values, np.multiply(x_values, 0.5) + 0.125), name)
    return name


def read_csv_rows(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


@pytest.mark.parametrize(
    ("class_sizes", "expected"), [([4] * 4, 1 / 4), ([50] * 3, 1 / 3), ([11, 9], 11 / 20)]
)
def test_cross_validated_majority_baseline_is_largest_class_fraction(
    run_json, class_sizes, expected
):
    result = run_json("test", save_class_table(class_sizes), "--epochs", 1)
    assert result["majority"] == pytest.approx(expected)


def test_holdout_majority_baseline_of_equal_classes_is_chance(run_json):
    result = run_json("test", save_class_table([50] * 3), "--epochs", 1, "--holdout", 38)
    assert result["majority"] == pytest.approx(1 / 3)


def test_majority_baseline_on_test_file_uses_training_majority(run_json):
    training_path, test_path = save_class_table([9, 3]), save_class_table([2, 6], "test.csv")
    assert run_json("train", training_path, "--test", test_path)["test_majority"] == 0.25


def test_unknown_overlap_is_reported_as_null(run_json):
    model = tui_nn.load_model(STORED / "patterns-v1.json")
    cells = np.random.default_rng(0).random((2, *model.grid[::-1]))
    tui_nn.save(tui_nn.Patterns(cells, model.classes[:2]), "new.pkl")
    result = run_json("test", STORED / "patterns-v1.json", "new.pkl")
    assert (result["unseen"], result["repeats"]) == (None, None)


def test_second_value_of_single_value_option_is_rejected(samples, capsys):
    assert main(["train", str(samples / "xor.csv"), "--hidden", "2", "--hidden", "3"]) == 2
    assert "--hidden takes one value, but is given twice: 2 and 3" in capsys.readouterr().err


def test_test_command_marks_inputs_far_outside_training_range(run_json, capsys):
    run_json("train", save_line(np.arange(20), "train.csv"), "-o", "model.json")
    save_line([3.5, 500, 7.5], "test.csv")
    assert run_json("test", "model.json", "test.csv")["outside"] == [{"row": 2, "inputs": ["x"]}]
    main(["test", "model.json", "test.csv"])
    assert "Far outside the training range: x, in 1 row (2)" in capsys.readouterr().out


def test_disjoint_numeric_classes_suggest_numeric_target(capsys):
    tui_nn.save(Table(np.arange(8), list("11223344")), "train.csv")
    tui_nn.save(Table([9, 10], list("56")), "test.csv")
    assert main(["train", "train.csv", "--test", "test.csv"]) == 1
    assert "--target-type numbers" in capsys.readouterr().err


def test_compared_runs_with_different_sizes_report_error_per_sample(run_json):
    path = save_line(np.linspace(0, 1, 20), "line.csv")
    options = ["--recipe", "textbook", "--epochs", 3]
    run_json("report", path, "-o", "report", *options, "--vary", "holdout=0,10", "--seeds", 1)
    rows = read_csv_rows("report/sweep-holdout.csv")
    assert {row["error measure"] for row in rows} == {"½ squared error per sample"}
    summed_error = run_json("train", path, *options, "--holdout", 10)["errors"][-1]
    assert float(rows[1]["final error"]) == pytest.approx(summed_error / 10, rel=1e-3)


def test_compared_runs_with_different_losses_report_mean_squared_error(run_json):
    path = save_class_table([6, 6])
    vary = ["--vary", "recipe=default,textbook", "--seeds", 1]
    run_json("report", path, "-o", "report", "--epochs", 3, *vary)
    rows = read_csv_rows("report/sweep-recipe.csv")
    assert {row["error measure"] for row in rows} == {"mean squared error"}
    data = tui_nn.load(path)
    outputs = tui_nn.train(data, "textbook", epochs=3).predict_proba(data)
    expected = np.mean((outputs - np.eye(2)[data.class_indices]) ** 2)
    assert float(rows[1]["final error"]) == pytest.approx(expected, rel=1e-3)
