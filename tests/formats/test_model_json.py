import json
from contextlib import suppress

import numpy as np
import pytest

import tui_nn
from tui_nn import UserError
from tui_nn.explain import StepTracer
from tui_nn.formats.model_json import VERSION
from tui_nn.nn.recipe import RECIPES


@pytest.mark.parametrize(
    ("name", "recipe"),
    [
        (name, recipe)
        for name in ("shapes.pkl", "lab-series.csv", "xor.csv")
        for recipe in RECIPES
        if (name, recipe) != ("lab-series.csv", "perceptron")
    ],
)
def test_reloaded_model_gives_identical_outputs(name, recipe, samples, tmp_path):
    data = tui_nn.load(samples / name)
    model = tui_nn.train(data, recipe, epochs=20)
    model.save(tmp_path / "model.json")
    loaded = tui_nn.load_model(tmp_path / "model.json")
    assert np.array_equal(loaded.compute_outputs(data), model.compute_outputs(data))
    assert (loaded.config, loaded.classes, loaded.errors) == (
        model.config,
        model.classes,
        model.errors,
    )


def test_a_newer_version_is_refused(samples, tmp_path):
    path = tmp_path / "model.json"
    tui_nn.train(tui_nn.load(samples / "xor.csv"), epochs=2).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": VERSION + 1}))
    with pytest.raises(UserError, match=f"format version {VERSION + 1}, from a newer tui-nn"):
        tui_nn.load_model(path)


@pytest.mark.parametrize("name", ["shapes.pkl", "lab-series.csv"])
def test_any_wrong_field_is_refused_or_harmless(name, samples, tmp_path):
    data, path = tui_nn.load(samples / name), tmp_path / "model.json"
    tui_nn.train(data, epochs=2, hidden=2).save(path)
    document = json.loads(path.read_text())
    refused = 0
    for part in (document, document["recipe"], document["encoding"], document["layers"][-1]):
        for field, right in list(part.items()):
            for wrong in (None, "x", -1, 1e999, [], [[1]], {}, ["x"] * 3):
                part[field] = wrong
                path.write_text(json.dumps(document))
                refused += 1
                with suppress(UserError):
                    model = tui_nn.load_model(path)
                    model.predict(data)
                    StepTracer.from_data(data, model.config, model).trace_step().get_equations(
                        "update", 0, 0
                    )
                    model.save(path)
                    refused -= 1
            part[field] = right
    assert refused > 100
