"""End-to-end tests of categorical columns, dates and missing values."""

import ast
import json
import re

import numpy as np
import pytest

import tui_nn
from tests.support import export_runners
from tests.support.app_driver import run_app
from tui_nn import Series, Table
from tui_nn.cli import main
from tui_nn.data import dates
from tui_nn.evaluation.cross_validation import cross_validate
from tui_nn.evaluation.forecasting.forecast import make_forecast
from tui_nn.export import export_model
from tui_nn.nn.recipe import make_recipe
from tui_nn.workspace import paths as paths_module

PRICES = {"red": 10, 'a "b" */': 20, "синий": 40}
ROWS = [[size, category] for size in range(1, 9) for category in PRICES]
SHOP_TABLE = Table(
    ROWS, [size + PRICES[category] for size, category in ROWS], ["size", "colour"], ["price"]
)
WAVE_VALUES = 10 + np.tile([0, 3, 5, 2, -4, -6], 12) + np.random.default_rng(0).normal(0, 0.1, 72)


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def shop_model():
    return tui_nn.train(SHOP_TABLE)


def test_predict_accepts_categories_and_reports_unseen_category(shop_model, capsys):
    shop_model.save("m.json")
    model = tui_nn.load_model("m.json")
    assert model.layers[0] == 4
    assert model.predict([[3, "синий"], [3, "RED"]])[:, 0] == pytest.approx([43, 13], abs=1)
    with pytest.warns(UserWarning, match="'teal' in colour"):
        assert model.predict([3, "teal"]) == model.predict([3, None])
    tui_nn.save(Table([["teal", 3], ["red", 3]], None, ["colour", "size"]), "new.csv")
    assert main(["predict", "m.json", "new.csv", "--json"]) == 0
    output = capsys.readouterr()
    first, second = json.loads(output.out)["predictions"]
    assert "'teal'" in output.err and first["unseen"] == {"colour": "teal"}
    assert second == {"outputs": [pytest.approx(13, abs=1)], "outside": []}


def test_missing_input_is_imputed_from_training_rows_only():
    model = tui_nn.train(Table([[0], [None], [4]], [0, 1, 2]), epochs=5)
    assert model.predict([[np.nan], [100]])[0] == model.predict([[2]])[0]


@pytest.mark.slow
def test_exports_accept_categories_and_missing_inputs(shop_model, directory):
    rows = [[3, category] for category in PRICES] + [[None, "red"], [3, None]]
    expected = shop_model.compute_outputs(rows)
    (directory / "net.py").write_bytes(export_model(shop_model, ".py", "net"))
    output = export_runners.run_python(
        directory, f"import net; print([net.outputs(r) for r in {rows}])", "python"
    )
    assert np.array(ast.literal_eval(output)) == pytest.approx(expected)
    module = {}
    exec((directory / "net.py").read_text(), module)
    with pytest.raises(ValueError, match="colour has no word 'teal'"):
        module["predict"]([1, "teal"])
    (directory / "net.h").write_bytes(export_model(shop_model, ".h", "net"))
    code = """#include <stdio.h>
        #include "net.h"
        int main(void) {
            double y[1], x[2] = {3, 0}, z[2] = {NAN, 0};
            x[1] = net_word(1, "синий"), z[1] = net_word(1, "red");
            net_outputs(x, y), printf("%.9g ", y[0]);
            net_outputs(z, y), printf("%.9g", y[0]);
        }\n"""
    assert [*map(float, export_runners.run_c(directory, code).split())] == pytest.approx(
        expected[2:4, 0]
    )
    session = pytest.importorskip("onnxruntime").InferenceSession(export_model(shop_model, ".onnx"))
    categories = json.loads(session.get_modelmeta().custom_metadata_map["categories"])[1]
    encoded_inputs = np.array(
        [[size, categories.index(w) if w else None] for size, w in rows], np.float32
    )
    assert session.run(None, {"inputs": encoded_inputs})[0] == pytest.approx(expected, rel=1e-5)


def test_a_target_of_0_and_1_is_scored_as_two_classes():
    inputs = np.random.default_rng(0).normal(size=(60, 2))
    score = cross_validate(Table(inputs, inputs[:, 0] > 0.8), make_recipe(epochs=100))
    metrics = score.to_summary_json() | score.to_details_json()
    assert metrics["classes"] == ["0", "1"] and metrics["confusion"].sum() == 60
    assert metrics["accuracy"] > metrics["majority"] == np.mean(inputs[:, 0] <= 0.8)


@pytest.mark.parametrize("recipe", ["default", "textbook"])
def test_missing_value_is_not_scored_and_leaks_no_future_value(recipe):
    values = WAVE_VALUES.copy()
    values[[0, 20, 65]] = np.nan
    model = tui_nn.train(Series(values), recipe, epochs=50)
    result = make_forecast(model, Series(values))
    assert result.mae == pytest.approx(np.nanmean(np.abs(result.predictions - values[-14:])))
    assert result.main_metric.label == "held-out values (13)" and np.isfinite(result.ahead).all()
    values[66] += 100  # Follows the missing value, so interpolation would leak it
    assert make_forecast(model, Series(values)).predictions[8] == result.predictions[8]


@pytest.mark.parametrize(
    ("observed", "next_dates"),
    [
        ("1998 2000 2002", "2004 2006"),
        ("2020-04 2020-07 2020-10", "2021-01 2021-04"),
        ("2023-11-30 2023-12-31 2024-01-31", "2024-02-29 2024-03-31"),
        ("2023-12-01 2024-01-01 2024-02-01", "2024-03-01 2024-04-01"),
        (
            "2024-01-04 2024-01-05 2024-01-08 2024-01-09 2024-01-10 2024-01-11",
            "2024-01-12 2024-01-15",
        ),
        ("2024-01-01 2024-01-08 2024-01-15", "2024-01-22 2024-01-29"),
        ("2024-01-01T23:00 2024-01-01T23:30", "2024-01-02T00:00 2024-01-02T00:30"),
    ],
)
def test_extend_dates_continues_regular_step(observed, next_dates):
    assert (
        dates.format_dates(dates.extend_dates(dates.parse_dates(observed.split()), 2))
        == next_dates.split()
    )


async def test_dates_and_missing_values_are_shown_and_edited(directory):
    values = np.append(WAVE_VALUES[:-1], np.nan)
    tui_nn.save(Series(values, "level", np.arange("2019-01", "2025-01", dtype="M8[M]")), "s.csv")
    async with run_app(directory / "s.csv") as driver:
        await driver.press("end")
        assert "2024-12 missing" in driver.unwrapped_text
        await driver.press("enter")
        await driver.submit_text("4")
        await driver.press("a", "?", "enter")
        await driver.train()
        assert re.search(r"2025-06[ \d.-]+\+", driver.text)
        assert re.search(r"2025-01 +missing[ \d.-]+o", driver.text)
    saved = tui_nn.load("s.csv")
    assert saved.values[-2] == 4 and dates.format_dates(saved.dates[-2:]) == ["2024-12", "2025-01"]


async def test_column_role_and_type_changes_are_persisted(directory, capsys):
    rows = (f"{n % 7 + 0.5},{n % 3 + 1},{n * n % 11}.5,{'ab'[n % 2]}\r\n" for n in range(30))
    (directory / "t.csv").write_text("size,deck,cost,kind\r\n" + "".join(rows))
    async with run_app(directory / "t.csv") as driver:
        await driver.press("c")
        await driver.wait_for_text("kind [target] [category]")
        await driver.press("left", "down", "y")
        line = next(
            n for n, text in enumerate(driver.text.splitlines()) if "cost " in text and "[" in text
        )
        await driver.pilot.click(offset=(driver.text.splitlines()[line].index("[input]") + 2, line))
        await driver.press("enter")
        await driver.wait_for_text("c shows the columns")
        await driver.wait_until(lambda: driver.data.target_names == ("cost",))
        assert driver.data.categories == (("1", "2", "3"), ("a", "b"))
    assert main(["show", "t.csv", "--json"]) == 0
    columns = json.loads(capsys.readouterr().out)["columns"]
    assert [column["role"] for column in columns] == ["ignored", "input", "target", "input"]
    with pytest.warns(UserWarning, match="saved options"):
        assert tui_nn.load("t.csv").input_names == ("deck", "kind")
    (directory / "t.csv").write_text("a,b,c,kind\r\n" + "1,2,3,x\r\n2,3,5,y\r\n" * 3)
    assert main(["show", "t.csv"]) == 1
    assert main(["show", "t.csv", "--saved-options", "forget"]) == 0
    assert tui_nn.load("t.csv").input_names == ("a", "b", "c")


def test_cached_model_determines_target_type_of_legacy_csv(directory):
    inputs, target_values = np.arange(30) * 7 % 11 + 0.5, np.arange(30) % 3 + 2
    path = directory / "marks.csv"
    path.write_text(
        "hours,y\n" + "".join(f"{x},{y}\n" for x, y in zip(inputs, target_values, strict=True))
    )
    assert tui_nn.load(path).classes == ("2", "3", "4")
    paths_module.get_cached_model_path(path).parent.mkdir(parents=True)
    tui_nn.train(Table(inputs, target_values, ["hours"]), epochs=1).save(
        paths_module.get_cached_model_path(path)
    )
    assert tui_nn.load(path).targets[:3, 0].tolist() == [2, 3, 4]


def load_csv_text(directory, text, **options):
    (directory / "a.csv").write_bytes(text.replace("\n", "\r\n").encode())
    return tui_nn.load("a.csv", **options)


@pytest.mark.filterwarnings("ignore")
def test_model_stores_missing_value_code(directory, capsys):
    rows = (f"{-200 if n % 9 == 0 else n % 7 + 0.5},{n % 5},{n * 0.37:.2f}\n" for n in range(40))
    tui_nn.train(load_csv_text(directory, "co,rh,y\n" + "".join(rows)), epochs=5).save("m.json")
    (directory / "new.csv").write_text("co,rh\n-200,2\n,2\n")
    assert main(["predict", "m.json", "new.csv", "--json"]) == 0
    encoded_inputs, missing_input = json.loads(capsys.readouterr().out)["predictions"]
    assert encoded_inputs == missing_input


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "format_date",
    [
        lambda n: f"{n % 4 + 1}. Quartal {2010 + n // 4}",
        lambda n: f"{['I', 'IV', 'VII', 'X'][n % 4]} {2010 + n // 4}",
        lambda n: f"{2010 + n}-{11 + n}",
        lambda n: f"{n + 1:02}.01.23",
        lambda n: f"202301{n + 1:02}T000000",
    ],
)
def test_descending_dates_are_sorted_ascending(directory, format_date):
    rows = "".join(f"{format_date(n)};{n}.5\n" for n in range(19, -1, -1))
    assert load_csv_text(directory, f"when;value\n{rows}").values.tolist() == [
        n + 0.5 for n in range(20)
    ]


def test_column_named_t_is_a_value_candidate(directory):
    rows = "".join(f"2023-01-{n + 1:02},{n * 7 % 11}.3,{n * 5 % 13}.1\n" for n in range(20))
    with pytest.raises(tui_nn.UserError, match=r"--column 2 \(T\)"):
        load_csv_text(directory, f"Date,T,RH\n{rows}")


@pytest.mark.filterwarnings("ignore")
def test_categories_are_stripped_after_comma_and_space(directory):
    rows = "".join(
        f"{20 + n}, {['Private', 'State'][n % 2]}, {n % 7}, {['no.', 'yes.'][n % 3 > 0]}\n"
        for n in range(20)
    )
    assert load_csv_text(directory, f"|1x3 Cross validator\n{rows}").categories[1] == (
        "Private",
        "State",
    )
