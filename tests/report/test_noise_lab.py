"""The report's test outputs, noise comparisons, crossed sweeps and epoch history."""

import csv
import shlex
from pathlib import Path

import numpy as np
import pytest

import tui_nn
from tui_nn.cli.parser import parse_arguments
from tui_nn.cli.report_command import run_report
from tui_nn.report.renderers import markdown


@pytest.fixture(autouse=True)
def text_figures(monkeypatch, tmp_path):
    monkeypatch.setattr(markdown, "find_spec", lambda name: None)
    monkeypatch.chdir(tmp_path)


def make_report(path, options=""):
    run_report(parse_arguments(["report", str(path), "-o", "lab", *options.split()]))


def read_rows(name):
    with Path(f"lab/{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_crossed_noise_lab_is_reproduced_by_its_command(samples, tmp_path):
    make_report(
        samples / "letters.pkl",
        "--epochs 5 --noise 2,4 --copies 2 --noise-type erase --seeds 1 --cross "
        "--vary recipe=perceptron,textbook --vary train-noise=0,4",
    )
    sets = [row["set"] for row in read_rows("test-outputs")]
    assert sets == ["2 cells erased"] * 52 + ["4 cells erased"] * 52
    last_level = read_rows("sweep-recipe-train-noise-noise")[-1]
    assert last_level["erased cells"] == "4" and float(last_level["nearest neighbour"]) > 0.5
    assert sum(heading.endswith(" std") for heading in last_level) == 4
    cross_rows = read_rows("sweep-recipe-train-noise-cross")
    assert [row["recipe"] for row in cross_rows] == ["perceptron", "textbook"]
    assert list(cross_rows[0]) == ["recipe", "train-noise 0", "train-noise 4"]
    page = (tmp_path / "lab/report.md").read_text()
    assert "noisy copies are of the training samples" in page
    command = next(line for line in page.splitlines() if line.startswith("tui-nn report"))
    run_report(parse_arguments(shlex.split(command)[1:]))
    assert (tmp_path / "lab/report.md").read_text() == page


def test_each_test_file_is_scored_and_listed(samples):
    paths = [str(samples / name) for name in ("and.csv", "or.csv")]
    make_report(paths[0], f"--recipe perceptron --test {paths[0]} --test {paths[1]}")
    assert [row["set"] for row in read_rows("test-outputs")] == [paths[0]] * 4 + [paths[1]] * 4
    assert read_rows("scores") != read_rows("scores-test-2")


def test_pattern_test_file_gives_pictures_and_accuracy_by_epoch(samples):
    path = samples / "letters.pkl"
    make_report(path, f"--recipe textbook --epochs 3 --test {path}")
    assert len(read_rows("accuracies")) == 3
    assert len(read_rows("test-outputs")) == Path("lab/report.md").read_text().count("Z=") == 26


def test_weights_of_each_epoch_match_a_run_of_that_length(samples):
    make_report(samples / "xor.csv", "--recipe textbook --epochs 12")
    rows = read_rows("weights-by-epoch")
    assert [row.pop("epoch") for row in rows] == [str(epoch) for epoch in range(13)]
    model = tui_nn.train(tui_nn.load(samples / "xor.csv"), recipe="textbook", epochs=7)
    actual = sorted(map(float, rows[7].values()))
    np.testing.assert_allclose(actual, np.sort(model.network.parameters), rtol=1e-5)


def test_step_file_report_trains_until_no_error(samples, tmp_path):
    make_report(samples / "perceptron-steps.toml")
    weights = [list(map(float, row.values())) for row in read_rows("weights-by-epoch")]
    assert weights[:2] == [[0, 0.75, -0.5, 0.125], [1, 0.75, 0, -0.375]]
    assert float(read_rows("errors")[-1]["sum of E"]) == 0
    assert (tmp_path / "lab/report.md").read_text().count("The boundary") == 5


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("xor.csv", "--cross --vary hidden=2,4", "two or more --vary"),
        ("lab-step.toml", "--noise 2", "--noise does not apply"),
    ],
)
def test_inapplicable_options_are_refused(samples, capsys, name, options, message):
    with pytest.raises(SystemExit):
        make_report(samples / name, options)
    assert message in capsys.readouterr().err
