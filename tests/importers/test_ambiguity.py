"""Ambiguity errors, and the `where` and `missing` options that resolve them."""

import shlex

import numpy as np
import pytest

from tests.support.app_driver import run_app
from tests.support.readers import format_rows, get_ambiguity, read_content
from tui_nn import UserError
from tui_nn.cli import main
from tui_nn.errors import AmbiguousFormatError
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers import loading
from tui_nn.ui.dialogs.preview import read_with_prompts

PRICES = {("north", "tea"): 4, ("north", '"pot, big"'): 60, ("south", "tea"): 5}
LONG_FORM = "date,shop,item,price\n" + format_rows(
    (f"2022-{month:02}", *key, price + month / 100)
    for month in range(1, 13)
    for key, price in PRICES.items()
)
PROFITS = [210, 240, 190, 260, 230, 250, 220, 270]


def test_each_printed_where_choice_selects_one_series(tmp_path, capsys):
    (path := tmp_path / "long.csv").write_text(LONG_FORM)
    assert main(["show", str(path), "--as", "series"]) == 1
    message, *choices, _ = capsys.readouterr().err.splitlines()
    assert "3 series, by shop and item" in message and "--where" not in message
    for choice, price in zip(choices, PRICES.values(), strict=True):
        assert main(["show", str(path), "--json", *shlex.split(choice)[:4]]) == 0
        assert f"{price}.12" in capsys.readouterr().out


def test_many_series_are_disambiguated_one_key_at_a_time():
    rows = [
        (2000 + index, store, item, index + store / 8)
        for store in range(7)
        for item in "abcdefg"
        for index in range(6)
    ]
    content = "year,store,item,v\n" + format_rows(rows)
    assert get_ambiguity(content, kind="series") == (
        "where",
        [f"store={index}" for index in range(7)],
    )
    assert get_ambiguity(content, kind="series", where="store=4")[1][0] == "item=a"
    series = read_content(content, kind="series", where="store=4,item=a").data
    assert series.values.tolist() == [index + 0.5 for index in range(6)]


async def test_preview_appends_selected_choice_to_where_conditions(tmp_path, samples):
    (path := tmp_path / "long.csv").write_text(LONG_FORM)
    (tmp_path / "s.csv").write_text("series: v\n1\n")
    options = ReadOptions.parse(kind="series", where="item=tea")
    async with run_app(tmp_path / "s.csv") as driver:
        worker = driver.app.run_worker(read_with_prompts(loading.load_file, path, options))
        await driver.wait_for_text("shop=south")
        await driver.press("enter")
        assert (await worker.wait()).data.values.tolist() == [
            4 + index / 100 for index in range(1, 13)
        ]


@pytest.mark.parametrize(
    ("keys", "value", "expected"),
    [
        (["1.0", "2.0"], "1", [0]),
        (["1", "2"], "2.0", [1]),
        (["01", "1"], "1", [1]),
        (["01", "02"], "2", [1]),
        (["1.1", "1.10"], "1.10", [1]),
        (["1.1", "1.10"], "1.1", [0]),
        (["1.50", "2.50"], "2.5", [1]),
        (["North", "south"], "north", [0]),
    ],
)
def test_where_compares_numbers_by_value_and_codes_as_text(keys, value, expected):
    rows = [
        (year, key, index + 0.5) for year in range(2000, 2005) for index, key in enumerate(keys)
    ]
    series = read_content("year,k,v\n" + format_rows(rows), where=f"k={value}", column="v").data
    assert series.values.tolist() == [expected[0] + 0.5] * 5


def test_where_selects_a_row_that_is_a_series():
    content = format_rows([["Name", *range(1990, 1995)], ["Peru", *"12345"], ["Chad", *"54321"]])
    assert read_content(content, where="Name=Chad").data.values.tolist() == [5, 4, 3, 2, 1]


@pytest.mark.parametrize("content", ["[1] 1.5 2 3\n[4] 4 5\n", "1.5,2,3,4\n", LONG_FORM])
def test_where_that_cannot_apply_is_rejected(content):
    with pytest.raises(UserError, match=r"where|no column 'a'"):
        read_content(content, where="a=1")


def test_kind_ambiguity_lists_rules_and_column_choices_are_distinct():
    rows = [
        (f"2023-01-{index + 1:02}", index * 7 % 11 + 0.5, 8, 1 + index // 20) for index in range(30)
    ]
    content = "date,level,level,level\n" + format_rows(rows)
    with pytest.raises(
        AmbiguousFormatError, match=r"a row for each date.*classes last.*--as series"
    ):
        read_content(content)
    with pytest.raises(AmbiguousFormatError) as error_info:
        read_content(content, kind="series")
    assert len(set(error_info.value.choices.values())) == 2


@pytest.mark.parametrize("losses", [[-500], [-500, -500], [-99], [-2000]])
@pytest.mark.parametrize("header", ["month,profit", "x,profit"])
def test_round_negative_value_requires_missing_option(losses, header):
    values = PROFITS + losses
    content = f"{header}\r\n" + format_rows(
        (index + 1, value) for index, value in enumerate(values)
    )
    assert get_ambiguity(content) == ("missing", ["none", str(losses[0])])
    for choice, expected in (("none", values), (losses[0], PROFITS)):
        data = read_content(content, missing=choice).data
        numbers = data.values if data.kind == "series" else data.targets[:, 0]
        assert numbers[~np.isnan(numbers)].tolist() == expected
