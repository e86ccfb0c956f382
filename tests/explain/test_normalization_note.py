"""The notes of a step say when the inputs are normalized."""

import numpy as np
import pytest

import tui_nn
from tui_nn.cli import main


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("none", ""), ("position", "centred and blurred"), ("position-and-size", "resized")],
)
def test_explain_names_the_normalization(mode, expected, tmp_path, capsys):
    path = tmp_path / "drawings.pkl"
    tui_nn.save(tui_nn.Patterns([np.eye(4), np.eye(4)[::-1]], ["a", "b"]), path)
    assert main(["explain", str(path), "--hidden", "2", "--normalize", mode]) == 0
    output = " ".join(capsys.readouterr().out.split())
    assert ("normalized" in output) == bool(expected) and expected in output
