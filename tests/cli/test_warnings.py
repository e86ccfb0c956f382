"""Warnings about unreliable predictions."""

import json
import runpy
import shutil

import numpy as np
import pytest

import tui_nn
from tests.support.app_driver import run_app
from tui_nn.cli import main


@pytest.fixture
def sizes_csv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = [(*rng.uniform(0, 10, 2).round(1), rng.choice(["red", "blue"])) for _ in range(30)]
    lines = [
        f"{width},{height},{colour},{'wide' if width > height else 'tall'}"
        for width, height, colour in rows
    ]
    (path := tmp_path / "sizes.csv").write_text("\n".join(["w,h,colour,shape", *lines]))
    return path


def test_out_of_range_input_is_flagged_by_predict_and_api(sizes_csv, capsys):
    main(["train", str(sizes_csv), "-o", "m.json"])
    sizes_csv.with_name("new.csv").write_text("h,w,colour\n5,11,red\n-40,5,blue\n,900,red\n")
    capsys.readouterr()
    main(["predict", "m.json", "new.csv", "--json"])
    entries = json.loads(capsys.readouterr().out)["predictions"]
    assert [entry["outside"] for entry in entries] == [[], ["h"], ["w"]]
    main(["predict", "m.json", "new.csv"])
    assert "far outside" in capsys.readouterr().out
    with pytest.warns(UserWarning, match="Far outside the training range: w"):
        tui_nn.load_model("m.json").predict([900, 5, "red"])


@pytest.mark.slow
async def test_out_of_range_input_is_flagged_in_app(sizes_csv):
    async with run_app(sizes_csv) as driver:
        await driver.train()
        assert " far" not in driver.text
        await driver.press(*"900,5,red", "enter")
        await driver.wait_for_text("Far outside the training range: w")
        await driver.press("escape", *"900,5,red,wide", "enter", "escape", "escape")
        await driver.wait_for_text("✓ far")


@pytest.mark.slow
async def test_low_raw_output_is_shown_as_no_clear_answer(samples, tmp_path):
    path = shutil.copy(samples / "digits.pkl", tmp_path / "digits.pkl")
    async with run_app(path, recipe="textbook", epochs=2) as driver:
        await driver.train()
        await driver.press("space")
        assert "no clear answer" in driver.text and "Looks like" not in driver.text


def test_small_survey_is_regularized_and_full_grid_is_fitted_exactly():
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (260, 15))
    survey_model = tui_nn.train(tui_nn.Table(bits[:60], list(rng.choice(["yes", "no"], 60))))
    assert survey_model.predict_proba(bits[60:]).max(axis=1).mean() < 0.75
    pairs = np.array([*np.ndindex(8, 8)])
    labels = ["abc"[total % 3] for total in pairs.sum(axis=1)]
    assert tui_nn.train(tui_nn.Table(pairs, labels)).predict(pairs) == labels


@pytest.mark.parametrize(
    ("final_values", "expected_text"), [([900], "rests on it"), ([200, 201], "jumps after")]
)
def test_jump_at_series_end_is_reported_but_not_as_outlier(final_values, expected_text):
    series = tui_nn.Series([*np.random.default_rng(0).normal(100, 2, 70), *final_values])
    notes = " ".join(tui_nn.forecast(tui_nn.train(series, window=3), series).notes)
    assert expected_text in notes and "outlier" not in notes


def test_python_export_forward_fills_missing_value(tmp_path):
    model = tui_nn.train(tui_nn.Series(np.sin(np.arange(50))), window=3)
    model.save(tmp_path / "m.json")
    main(["export", str(tmp_path / "m.json"), str(tmp_path / "m.py")])
    predict = runpy.run_path(tmp_path / "m.py")["predict"]
    assert predict([0.1, None, 0.5]) == pytest.approx(model.predict([0.1, 0.1, 0.5])[0])
    with pytest.raises(ValueError, match="missing"):
        predict([None, 0.1, 0.5])


def test_class_unknown_to_model_is_named_in_warning(sizes_csv, capsys):
    main(["train", str(sizes_csv), "-o", "m.json"])
    sizes_csv.with_name("new.csv").write_text(sizes_csv.read_text().replace("wide", "WIDE"))
    main(["test", "m.json", "new.csv"])
    assert "no class WIDE (it has wide)" in " ".join(capsys.readouterr().out.split())
