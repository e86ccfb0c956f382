"""Counterfactuals agree with brute force, through Python and the command."""

import json
from itertools import combinations

import numpy as np
import pytest

import tui_nn
from tests.support.paths import SAMPLES
from tui_nn.cli import main
from tui_nn.evaluation.counterfactuals import find_counterfactual

DIGITS = tui_nn.load(SAMPLES / "digits.pkl")


@pytest.fixture(scope="module")
def model():
    return tui_nn.train(DIGITS, hidden=48, epochs=15)


def flip_cells(cells, positions):
    flipped = np.array(cells)
    for position in positions:
        flipped[position] = 1 - flipped[position]
    return flipped


def count_flips_by_brute_force(model, cells, labels):
    """Return the fewest flips, up to 4, after which `model` names one of `labels`; else None."""
    for flip_count in range(1, 5):
        indices = np.array(list(combinations(range(25), flip_count)))
        drawings = np.abs(cells.ravel() - np.eye(25)[indices].sum(axis=1))
        if set(model.predict(drawings)) & set(labels):
            return flip_count
    return None


@pytest.mark.parametrize("cells", [*DIGITS.cells[::7], np.zeros((5, 5))])
def test_flip_count_equals_brute_force(model, cells):
    other_labels = set(model.classes) - set(model.predict(cells))
    [result] = tui_nn.find_counterfactuals(model, cells)
    flipped = flip_cells(cells, [(row - 1, column - 1) for row, column in result["cells"]])
    assert model.predict(flipped) == [result["label"]] and result["label"] in other_labels
    expected_count = count_flips_by_brute_force(model, cells, other_labels)
    assert len(result["cells"]) == expected_count if expected_count else len(result["cells"]) > 4
    assert result["exact"] == (len(result["cells"]) <= 5)


def test_search_reaches_every_target_class(model):
    for class_index, name in enumerate(model.classes):
        result = find_counterfactual(model, DIGITS.cells[0], class_index)
        assert model.predict(flip_cells(DIGITS.cells[0], result.cells)) == [name]


def test_result_on_large_grid_is_valid_and_not_exact():
    cells = np.array([np.eye(16), np.eye(16)[::-1]])
    large_model = tui_nn.train(tui_nn.Patterns(cells, ["down", "up"]), epochs=10)
    result = find_counterfactual(large_model, cells[0])
    assert large_model.predict(flip_cells(cells[0], result.cells)) == ["up"]
    assert not result.is_exact


def test_predict_command_gives_same_results_as_python(model, tmp_path, capsys):
    model.save(tmp_path / "model.json")
    tui_nn.save(DIGITS.take([0, 9]), tmp_path / "two.pkl")
    argv = ["predict", str(tmp_path / "model.json"), str(tmp_path / "two.pkl"), "--counterfactual"]
    assert main([*argv, "--json"]) == 0
    entries = json.loads(capsys.readouterr().out)["predictions"]
    expected = tui_nn.find_counterfactuals(model, DIGITS.take([0, 9]))
    assert [entry["counterfactual"] for entry in entries] == expected
    assert main(argv) == 0
    assert "{},{}".format(*expected[0]["cells"][0]) in capsys.readouterr().out


def test_table_model_is_rejected():
    table = tui_nn.load(SAMPLES / "xor.csv")
    with pytest.raises(tui_nn.UserError, match="for table data"):
        tui_nn.find_counterfactuals(tui_nn.train(table, epochs=1), table)
