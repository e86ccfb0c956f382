"""The stored model file of version 3, and the migration of earlier versions."""

import json

import numpy as np
import pytest

import tui_nn
from tests.support.paths import STORED
from tui_nn.cli import main


def test_model_version_3_loads_with_its_preprocessing():
    model = tui_nn.load_model(STORED / "patterns-v3.json")
    assert (model.grid, model.encoding.normalization) == ((12, 10), "position-and-size")
    assert model.signature.crops_images and model.reject_threshold == 0.5
    cells = np.zeros((2, 10, 12))
    cells[0, 5:9, 10] = cells[1, 0, :5] = 1  # Shorter than the training strokes, and elsewhere
    assert model.predict(cells) == ["vertical", "horizontal"]
    assert model.predict_proba(cells).max(axis=1) == pytest.approx([0.999996732, 0.9999984])


@pytest.mark.parametrize("name", ["patterns-v1.json", "patterns-v2.json"])
def test_earlier_version_is_saved_as_version_3_without_preprocessing(name, tmp_path):
    tui_nn.load_model(STORED / name).save(path := tmp_path / "model.json")
    document = json.loads(path.read_text(encoding="utf-8"))
    assert (document["version"], document["encoding"]["normalization"]) == (3, "none")
    assert (document["crops_images"], document["reject_threshold"]) == (False, None)


@pytest.mark.parametrize(
    ("name", "normalization", "cropping"),
    [
        ("patterns-v2.json", "none", "does not crop them"),
        ("patterns-v3.json", "position-and-size", "crops them to their ink"),
    ],
)
def test_show_states_normalization_and_cropping(name, normalization, cropping, capsys):
    assert main(["show", str(STORED / name)]) == 0
    output = capsys.readouterr().out
    assert f"Normalization: {normalization}." in output and cropping in output
