"""The Forecast and Table views, and step files."""

import pytest

import tui_nn
from tests.support.app_driver import run_app
from tui_nn.ui.views.forecast.value_list import ValueList

LAB_SERIES_TEXT = "0.58 3.38 0.91 5.80 0.91 5.01 1.17 4.67 0.60 4.81 0.53 4.75 1.01 5.04 1.07"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
async def test_pasted_series_is_saved_trained_and_written_to_report(tmp_path):
    async with run_app(None) as driver:
        await driver.press("o", *"new ser", "enter", "enter")
        await driver.wait_for_text("No values yet")
        await driver.paste(LAB_SERIES_TEXT.replace(" ", "\n"))
        await driver.press("r", *["right"] * 3, "enter")
        await driver.train()
        assert (
            "3-5-1 lab" in driver.unwrapped_text and "held-out values (2)" in driver.unwrapped_text
        )
        await driver.press("w", "enter")
        await driver.submit_text("epochs=nine")
        assert "epochs cannot be 'nine'" in driver.unwrapped_text
        await driver.submit_text("epochs=10,20")
        await driver.press("enter")
        await driver.wait_for_text("Wrote series-report/report.md")
    assert tui_nn.load("series.csv").values.tolist() == [
        float(token) for token in LAB_SERIES_TEXT.split()
    ]
    report_text = (tmp_path / "series-report" / "report.md").read_text()
    assert "tui-nn report series.csv -o series-report --force --recipe lab" in report_text
    assert "Varying epochs" in report_text


async def test_series_edits_and_undo_update_file(tmp_path):
    path = tmp_path / "s.csv"
    async with run_app(path, read_options={"kind": "series"}) as driver:
        await driver.press(*"1, 2, x, 4", "enter")
        assert "✗" in driver.unwrapped_text and not len(driver.data)
        await driver.submit_text("1 2 4")
        await driver.press("i", "3", "enter", "home", "enter")
        await driver.submit_text("-7.5")
        await driver.press("end", "d")
        assert tui_nn.load(path).values.tolist() == [-7.5, 2, 3]
        await driver.press("u", "u")
        assert tui_nn.load(path).values.tolist() == [1, 2, 3, 4]


async def test_editing_series_hides_stale_metrics(samples):
    async with run_app(samples / "seasonal.csv") as driver:
        await driver.train()
        assert (
            "by last value" in driver.unwrapped_text and "by season of 12" in driver.unwrapped_text
        )
        await driver.press("5", "enter")
        assert (
            "held-out values" not in driver.unwrapped_text
            and "has changed" in driver.unwrapped_text
        )


async def test_xor_is_learned_only_with_hidden_layer(samples):
    async with run_app(samples / "xor.csv") as driver:
        await driver.train()
        assert "4 of 4 right" in driver.unwrapped_text and driver.unwrapped_text.count("✓") == 4
        await driver.press("r", "down", "0", "enter")
        await driver.train()
        assert (
            "2-1 default" in driver.unwrapped_text and "4 of 4 right" not in driver.unwrapped_text
        )


async def test_new_classification_table_accepts_pasted_rows_and_trains():
    async with run_app(None) as driver:
        await driver.press("o", *"new table", "enter")
        await driver.submit_text("weight, size -> fruit")
        await driver.press("enter")
        await driver.wait_for_text("No rows yet")
        await driver.paste("5\t1\tred grape\n6\t2\tred grape\n150\t8\tapple\n170\t9\tapple\n")
        await driver.press("1", "enter")
        assert "✗" in driver.unwrapped_text and len(driver.data) == 4
        await driver.press("escape")
        await driver.train()
        assert "4 of 4 right" in driver.unwrapped_text
    table = tui_nn.load("table.csv")
    assert (table.input_names, table.classes) == (("weight", "size"), ("red grape", "apple"))


async def test_step_file_opens_in_step_view_and_cannot_be_trained():
    async with run_app(None, size=(140, 40)) as driver:
        await driver.press("o", *"lab-step", "enter")
        await driver.wait_for_text("s1 = 0.58×0.1 + 3.38×0 + 0.91×(−0.05) = 0.0125")
        await driver.press("t")
        assert "no data to train on" in driver.unwrapped_text


async def test_forecast_rows_have_own_columns_and_cursor_skips_their_heading(samples):
    async with run_app(samples / "seasonal.csv") as driver:
        await driver.train()
        value_list, value_count = driver.app.screen.query_one(ValueList), len(driver.data)
        await driver.press(">", ">", "end")
        heading, *rows = ("".join(text for text, _ in line)[1:] for line in value_list.lines)
        assert heading.split()[1:] == ["low", "forecast", "high"]
        for row in rows:
            _, low, forecast, high, marker = row.split()
            assert float(low) < float(forecast) < float(high) and marker == "+"
            assert len(row.removesuffix(" +")) == len(heading)
        value_list.move_cursor(value_count + 1)
        await driver.press("up")
        assert value_list.cursor == value_count - 1
        assert "actual predicted diff." in driver.unwrapped_text
        assert "low forecast high" in driver.unwrapped_text
        await driver.press("down")
        assert value_list.cursor == value_count + 1


@pytest.mark.parametrize("size", [(80, 24), (80, 20)])
async def test_recipe_form_scrolls_to_its_last_row(samples, size):
    async with run_app(samples / "digits.pkl", size) as driver:
        await driver.press("r", "+")
        dialog = driver.app.screen
        last_row = dialog.query(".setting").last()
        last_label = str(last_row.query_one(".label").content)
        while not last_row.has_focus_within:
            await driver.press("down")
        await driver.wait_for_text(last_label)
        assert "enter accept" in driver.text
