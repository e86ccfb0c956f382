"""Files from each format version, which every later release must open whole."""

import pytest

import tui_nn
from tests.support.paths import STORED
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers import loading


def test_sample_file_version_1_loads():
    data = tui_nn.load(STORED / "samples-v1.pkl")
    assert list(data.classes) == ["стрілка", "unused", "燕子"]
    assert list(data.labels) == ["燕子", "стрілка", None]
    assert data.cells.tolist() == [
        [[1, 0, 0], [1, 1, 0]],
        [[0, 0.25, 1], [0, 0, 1]],
        [[0, 1, 0], [0, 1, 0]],
    ]


def test_patterns_model_version_1_loads():
    model = tui_nn.load_model(STORED / "patterns-v1.json")
    assert model.classes == ["стрілка", "燕子"] and len(model.errors) == 5
    probabilities = model.predict_proba([[[1, 0, 0], [1, 1, 0]]])
    assert probabilities[0] == pytest.approx([0.052512425, 0.898369563])


def test_series_model_version_1_loads():
    model = tui_nn.load_model(STORED / "series-v1.json")
    assert model.predict([100, 95, 92, 108]) == pytest.approx([111.91968581])
    assert model.validation_model.predict([100, 95, 92, 108]) == pytest.approx([111.9290885])


def test_table_model_version_1_loads():
    model = tui_nn.load_model(STORED / "table-v1.json")
    assert model.config.name == "textbook"
    assert model.predict([[3, 5]])[0] == pytest.approx([37.176330947])


@pytest.mark.parametrize(
    ("name", "heading", "values"),
    [
        ("series-plain", "Niveau é", [112, 118.5, -3, 1e-7, -200, 132]),
        ("series-roles", "1990", [0, 5, 3.5]),
    ],
)
def test_series_in_csv_version_1_loads(name, heading, values):
    load_result = loading.load_file(STORED / f"{name}-v1.csv", ReadOptions(missing="none"))
    assert (load_result.data.name, load_result.data.values.tolist()) == (heading, values)
    assert load_result.is_legacy_csv == ("plain" in name) != load_result.is_saved_in_place


BITS = [[(n * 2654435761 >> k) & 1 for k in range(5, 21)] for n in range(1, 7)]
ROWS = [[1, 5, 2], [2, 3, 2], [3, 8, 2]]
# The input names, the target names, the inputs, and each target column
TABLES = {
    "plain": (
        ["hours", "weight, kg"],
        ["score"],
        [[1, 50.5], [2, -999], [3, 71], [4, 80]],
        [[1.5, 2.25, 3, 4.75]],
    ),
    "roles": (["year"], ["sales"], [[1990], [1991], [1992], [1993]], [[5, 3, 8, 1]]),
    "targets": (
        ["x1", "x2"],
        ["y1", "y2"],
        [[0.5, 2], [1.5, 3], [2.5, 7]],
        [[1, 2, 4], [2.5, 0.5, 1]],
    ),
    "truth": (
        ["a", "b"],
        ["sum", "carry"],
        [[0, 0], [0, 1], [1, 0], [1, 1]],
        [[0, 1, 1, 0], [0, 0, 0, 1]],
    ),
    "classes": (
        ["length", "width"],
        ["kind"],
        [[1.5, 2], [3, 4], [5, 6.5], [7, 1]],
        [["ash", "NA", "ash", "elm, red"]],
    ),
    "class-roles": (["size"], ["code"], [[1.5], [2.5], [3.5]], [["007", "7", "NA"]]),
    "whole": (
        ["length", "width"],
        ["gears"],
        [[n * 1.5, n % 4] for n in range(12)],
        [[1, 2, 3] * 4],
    ),
    "16": ([f"q{n + 1}" for n in range(16)], ["party"], BITS, [["red", "blue"] * 3]),
    "16-plain": (
        [f"x{n + 1}" for n in range(16)],
        ["y"],
        [[300.5 * bit for bit in row] for row in BITS],
        [[0.5, 1, 2, 3, 4, 5]],
    ),
    "names": (["id", "=A1", " a\nb"], ["target: c", "стрілка"], ROWS, [[1] * 3, [2] * 3]),
    "names-plain": (["=A1", 'say "hi"', "a;b"], ["стрілка"], [[9, 5, 2], *ROWS[1:]], [[1, 2.5, 4]]),
    "empty": (["x1", "x2"], ["y"], [], [[]]),
}


@pytest.mark.parametrize("name", TABLES)
def test_table_in_csv_version_1_loads(name):
    path = STORED / f"table-{name}-v1.csv"
    target_type = "numbers" if name == "whole" else None
    missing = "none" if name in ("plain", "classes") else None  # -999 and NA are questions.
    load_result = loading.load_file(path, ReadOptions(target_type=target_type, missing=missing))
    data = load_result.data
    names = [list(data.input_names), list(data.target_names)]
    assert (*names, data.inputs.tolist(), data.targets.T.tolist()) == TABLES[name]
    assert (
        load_result.is_legacy_csv
        == (b"input:" not in path.read_bytes())
        != load_result.is_saved_in_place
    )


def test_integer_targets_in_csv_version_1_default_to_classes():
    load_result = loading.load_file(STORED / "table-whole-v1.csv")
    assert load_result.data.labels == ["1", "2", "3"] * 4


@pytest.mark.parametrize("suffix", ["csv", "txt"])
def test_text_patterns_version_1_load(suffix):
    data = tui_nn.load(STORED / f"patterns-v1.{suffix}")
    assert (data.classes, data.labels) == (("=1+1", "unused", "燕子"), ["燕子", "=1+1", None])
    assert data.cells.tolist() == tui_nn.load(STORED / "samples-v1.pkl").cells.tolist()


def test_csv_version_1_loads_numbered_labels():
    data = tui_nn.load(STORED / "patterns-plain-v1.csv")
    assert (data.labels, data.rows.tolist()) == (["a1", "a2"], [[1, 0, 1, 1], [0, 1, 0, 1]])


def test_model_version_2_loads():
    table = tui_nn.load_model(STORED / "table-v2.json")
    probabilities = table.predict_proba([[None, "red"], [3, "синий"]])
    assert probabilities[:, 0] == pytest.approx([0.671939619, 0.582712138])
    assert len(table.test_errors) == 5 and table.outside([99, "red"]) == [["size"]]
    series = tui_nn.load_model(STORED / "series-v2.json")
    assert series.predict([12, 15, 14]) == pytest.approx([14.37280268])
    assert series.validation_model.predict([12, 15, 14]) == pytest.approx([14.19891104])
    patterns = tui_nn.load_model(STORED / "patterns-v2.json")
    assert patterns.predict(tui_nn.load(STORED / "samples-v1.pkl"))[:2] == ["燕子", "стрілка"]


def test_csv_loads_categories_dates_and_missing_values():
    table = tui_nn.load(STORED / "table-words-v2.csv")
    assert table.inputs[:, 1].tolist() == ["red", "синий"] * 2 and list(table.labels) == list(
        "abab"
    )
    series = tui_nn.load(STORED / "series-dates-v2.csv")
    assert str(series.dates[4]) == "2020-05" and not series.has_target[4]
    assert (series.name, len(series), series.values[-1]) == ("level", 12, 14)
