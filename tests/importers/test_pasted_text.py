"""Numbers and rows that are typed or pasted into the app."""

import numpy as np
import pytest

from tui_nn import Series, Table, UserError
from tui_nn.importers.pasted_text import parse_pasted_text

NUMERIC_TABLE = Table(np.zeros((0, 2)), np.zeros((0, 1)), ["a", "b"], ["y"])
FRUIT_TABLE = Table([[1, 2]], ["apple"], ["a", "b"], ["y"])


def parse_values(text, expects_single=False):
    return parse_pasted_text(text, Series([]), expects_single).data.values.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 -3",
        "1.5,2,-3",
        "1.5, 2, -3",
        "1.5\r\n2\r\n-3\n",
        "1,5; 2; −3",
        "1,5 2 -3",
        "1,5\n2\n-3",
        "[1.5, 2, -3]",
        "1990\t1.5\n1991\t2\n1992\t-3",
        "year,sales\n1990,1.5\n1991,2\n1992,-3",
    ],
)
def test_values_are_split_at_any_separator(text):
    assert parse_values(text) == [1.5, 2, -3]


def test_thousands_separators_are_removed():
    assert parse_values("1,200.50") == parse_values("1.200,50") == [1200.5]
    assert parse_values("1,200.50\n1,300.25\n980.00") == [1200.5, 1300.25, 980]


def test_single_value_is_not_split():
    assert parse_values("2,5", expects_single=True) == [2.5]
    with pytest.raises(UserError, match="2 values"):
        parse_values("2 5", expects_single=True)


@pytest.mark.parametrize(
    "text", ["2,5", "1,200", "1 two 3", "x", "12:30", "1O\n11\n12", "1/2/2020 3"]
)
def test_ambiguous_text_is_rejected(text):
    with pytest.raises(UserError):
        parse_values(text)


@pytest.mark.parametrize("text", ["1.5 2 3", "1.5,2,3", "1,5 2 3", "1,5;2;3", "Y,B,A\n3,2,1.5"])
def test_numeric_row_is_split_into_inputs_and_target(text):
    table = parse_pasted_text(text, NUMERIC_TABLE).data
    assert (table.inputs.tolist(), table.targets.tolist()) == ([[1.5, 2]], [[3]])


@pytest.mark.parametrize("text", ["1 2 red grape", "1, 2, red grape", "1\t2\tred grape"])
@pytest.mark.parametrize("template", [NUMERIC_TABLE, FRUIT_TABLE])
def test_class_name_may_contain_spaces(text, template):
    assert parse_pasted_text(text, template).data.targets.tolist() == [["red grape"]]


@pytest.mark.parametrize(
    "text", ["1", "1 x 3", "1, 2, 3, 4", "1O 2 x\n3 4 y", "a,b\n1,2\nx,3\n1,2"]
)
def test_row_that_mismatches_the_table_is_rejected(text):
    with pytest.raises(UserError):
        parse_pasted_text(text, FRUIT_TABLE)


def test_question_mark_is_a_missing_value():
    assert np.isnan(parse_values("?", expects_single=True)).all()
    assert (
        np.isnan(parse_values("? 2 ?")).tolist()
        == np.isnan(parse_values("?\n2\n?")).tolist()
        == [1, 0, 1]
    )


def test_a_missing_value_code_is_not_guessed():
    assert parse_values("-999 1 2 3 4")[0] == -999


def test_space_is_accepted_as_thousands_separator():
    assert parse_values("1 200,50") == parse_values("1 200,50", expects_single=True) == [1200.5]


@pytest.mark.parametrize(
    ("text", "date"),
    [("2020\t5", "2020"), ("2024-01-31 5", "2024-01-31"), ("31.01.2024;5", "2024-01-31")],
)
def test_date_and_value_give_a_dated_series(text, date):
    series = parse_pasted_text(text, Series([])).data
    assert (series.values.tolist(), series.to_json()["dates"]) == ([5], [date])


def test_pasted_heading_is_reported_in_a_warning():
    assert "'sales'" in parse_pasted_text("sales\n1\n2", Series([])).warnings[0]


@pytest.mark.parametrize("text", ["1,5 2,0 x", "1,5 2 x", "1.5, 2 x", "1,5, 2,0, x", "1.5 2 -> x"])
@pytest.mark.parametrize("template", [NUMERIC_TABLE, FRUIT_TABLE])
def test_decimal_commas_are_distinguished_from_separators(text, template):
    table = parse_pasted_text(text, template).data
    assert (table.inputs.tolist(), table.labels) == ([[1.5, 2]], ["x"])


@pytest.mark.parametrize("text", ["1 2", "1 2 ?", "1 2 NA", "1 2 NaN", "b,a\n2,1"])
def test_row_without_target_gets_a_missing_target(text):
    table = FRUIT_TABLE.insert_rows(parse_pasted_text(text, FRUIT_TABLE).data, 1)
    assert (table.inputs.tolist(), table.labels) == ([[1, 2], [1, 2]], ["apple", None])


@pytest.mark.parametrize(
    ("text", "category"), [("blue 2 3", "blue"), ("dark blue, 2, 3", "dark blue"), ("NA 2 3", "NA")]
)
def test_categorical_inputs_are_parsed(text, category):
    template = Table([["red", 1], ["NA", 1]], [1.5, 2])
    assert parse_pasted_text(text, template).data.inputs.tolist() == [[category, 2]]
    assert parse_pasted_text(text.replace(category, "?"), template).data.categories == ((), ())


def test_empty_table_accepts_categorical_first_row():
    table = parse_pasted_text("red,warm,go\nblue,cold,stay", NUMERIC_TABLE).data
    assert (table.inputs[1].tolist(), table.labels) == (["blue", "cold"], ["go", "stay"])
