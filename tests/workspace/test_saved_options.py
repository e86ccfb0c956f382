"""Saved read options apply in the app, the CLI and the API until they become stale."""

import json
import os
from pathlib import Path

import pytest

import tui_nn
from tests.support.app_driver import run_app
from tui_nn.cli import main
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers import loading
from tui_nn.workspace import paths as paths_module
from tui_nn.workspace import saved_read_options
from tui_nn.workspace.saved_read_options import StaleOptionsError

pytestmark = pytest.mark.filterwarnings("ignore:Read .* with the saved options")
TABLE, SERIES, NUMBERS = Path("table.csv"), Path("series.csv"), Path("numbers.csv")
# What the app saves when the column "leak" is set to ignored
DIALOG_OPTIONS = {"kind": "table", "column": "4", "inputs": "1,2", "numbers": "1,2"}


def write_table(headings, column_order=(0, 1, 2, 3)):
    rows = [
        (index * 7 % 11 + 0.5, index * 5 % 13 + 0.5, "ab"[index % 2], ["no", "yes"][index % 2])
        for index in range(30)
    ]
    lines = [headings, *(",".join(str(row[index]) for index in column_order) for row in rows)]
    TABLE.write_text("\n".join(lines) + "\n")


def save_options(path, **values):
    options = ReadOptions.parse(**values)
    saved_read_options.save_read_options(path, options, loading.load_file(path, options))


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table("a,b,leak,y")
    rows = (
        f"{2020 + index // 12}-{index % 12 + 1:02}-01,{index + 0.5},{1000 - 3 * index}\n"
        for index in range(36)
    )
    SERIES.write_text("date,a,b\n" + "".join(rows))
    rows = (f"{1 + index / 8:.3f};{2 + index / 4:.3f}\n".replace(".", ",") for index in range(20))
    NUMBERS.write_text("x;y\n" + "".join(rows))


def test_forecast_and_predict_use_the_saved_column(capsys):
    save_options(SERIES, column="b")
    for command in ("forecast series.csv -o m.json --epochs 5", "predict m.json series.csv"):
        assert main([*command.split(), "--json"]) == 0
        output = capsys.readouterr()
        assert json.loads(output.out)["ahead"][0] == pytest.approx(892, abs=5)
        assert "with the saved options --column b" in output.err


@pytest.mark.parametrize(
    "command",
    [
        "test m.json table.csv",
        "test m.json other.csv --train table.csv",
        "train other.csv --test table.csv --epochs 2",
        "explain table.csv --model m.json",
        "convert table.csv out.csv",
    ],
)
def test_each_command_reports_the_saved_options(command, capsys):
    save_options(TABLE, ignore="leak")
    tui_nn.save(data := tui_nn.load(TABLE), "other.csv")
    tui_nn.train(data, epochs=2).save("m.json")
    assert main(command.split()) == 0
    assert "with the saved options --ignore leak" in capsys.readouterr().err


@pytest.mark.parametrize("saved_values", [{"ignore": "leak"}, DIALOG_OPTIONS])
@pytest.mark.parametrize(
    ("headings", "column_order", "explicit_values", "expected_inputs"),
    [
        ("a,b,leak,y", (0, 1, 2, 3), {"decimal": "point"}, ("a", "b")),
        ("a,b,leak,y", (0, 1, 2, 3), {"ignore": "a"}, ("b",)),
        ("age,b,leak,y", (0, 1, 2, 3), {}, ("age", "b")),
        ("leak,b,a,y", (2, 1, 0, 3), {}, ("b", "a")),
    ],
)
def test_ignored_column_stays_ignored_after_file_or_options_change(
    saved_values, headings, column_order, explicit_values, expected_inputs
):
    save_options(TABLE, **saved_values)
    write_table(headings, column_order)
    with pytest.warns(UserWarning, match="with the saved options"):
        data = tui_nn.load(TABLE, **explicit_values)
    assert (data.input_names, data.target_names) == (expected_inputs, ("y",))


@pytest.mark.parametrize(
    ("action", "input_count", "is_resolved"),
    [("keep", 2, True), ("drop", 3, True), ("forget", 3, True), ("skip", 3, False)],
)
def test_missing_column_raises_until_saved_action_resolves_it(action, input_count, is_resolved):
    save_options(TABLE, ignore="leak")
    write_table("a,b,state,y")
    with pytest.raises(StaleOptionsError, match="no column 'leak'"):
        tui_nn.load(TABLE)
    assert len(tui_nn.load(TABLE, saved_options=action).input_names) == input_count
    assert (main(["show", "table.csv"]) == 0) == is_resolved


@pytest.mark.parametrize("is_old_record", [False, True])
def test_changed_decimal_separator_raises_stale_options_error(is_old_record):
    save_options(NUMBERS, decimal="comma")
    if is_old_record:  # As 0.2.0 wrote it
        record_path = paths_module.get_saved_options_path(NUMBERS)
        record_path.write_text('{"options": {"decimal": "comma"}, "columns": ["x", "y"]}')
        os.utime(record_path, (0, 0))
    NUMBERS.write_text(NUMBERS.read_text().replace(",", "."))
    with pytest.raises(StaleOptionsError, match="separators have changed"):
        tui_nn.load(NUMBERS)
    assert tui_nn.load(NUMBERS, decimal="point").inputs[1, 0] == 1.125


def test_record_without_checksum_is_applied():
    paths_module.make_data_directory(paths_module.get_saved_options_path(TABLE).parent)
    record = {"options": {"ignore": ["leak"]}, "columns": ["a", "b", "leak", "y"]}
    paths_module.get_saved_options_path(TABLE).write_text(json.dumps(record))
    assert tui_nn.load(TABLE).input_names == ("a", "b")


@pytest.mark.slow
async def test_app_asks_about_stale_options():
    save_options(TABLE, ignore="leak")
    write_table("a,b,state,y")
    async with run_app(None) as driver:
        await driver.press("o", *"table.csv", "enter")
        await driver.wait_for_text("no longer apply")
        await driver.press("down", "enter")
        await driver.wait_for_text("table.csv ·")
        assert driver.data.input_names == ("a", "b")


@pytest.mark.slow
async def test_schema_dialog_shows_saves_and_forgets_row_filters():
    async with run_app(TABLE) as driver:
        await driver.press("c")
        await driver.wait_for_text("How table.csv is read")
        await driver.press("e")
        await driver.submit_text("where=leak=a where=y=no")
        await driver.wait_for_text("Options: --where leak=a --where y=no")
        await driver.press("enter")
        await driver.wait_until(lambda: len(driver.data) == 15)
        assert len(tui_nn.load(TABLE)) == 15
        await driver.press("c")
        await driver.wait_for_text("Options: --where")
        await driver.press("0", "enter")
        await driver.wait_until(lambda: len(driver.data) == 30)
    assert not paths_module.get_saved_options_path(TABLE).exists()
