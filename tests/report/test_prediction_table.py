"""The answer in the table of `predict` follows the model's reject threshold."""

from dataclasses import replace

import numpy as np
import pytest

import tui_nn
from tests.support.paths import STORED
from tui_nn.cli import main


@pytest.mark.parametrize(
    ("bias", "threshold", "expected_order"),
    [(-2, 0.9, ["vertical", "none of these"]), (2, 0.1, ["none of these", "vertical"])],
)
def test_answer_need_not_be_the_highest_output(bias, threshold, expected_order, tmp_path, capsys):
    model = replace(tui_nn.load_model(STORED / "patterns-v3.json"), reject_threshold=threshold)
    output_layer = model.network.layers[-1]
    output_layer.weights[:] = 0  # "None of these" gets 88% with a bias of -2, and 12% with 2.
    output_layer.biases[:] = np.where(np.array(model.classes) == "vertical", bias, -20)
    model.save(tmp_path / "model.json")
    (tmp_path / "drawing.txt").write_text("..#.........\n" * 10)
    assert main(["predict", str(tmp_path / "model.json"), str(tmp_path / "drawing.txt")]) == 0
    (row,) = (line for line in capsys.readouterr().out.splitlines() if "88." in line)
    assert sorted(expected_order, key=row.index) == expected_order
