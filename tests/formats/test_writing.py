"""Whatever is written reads back the same, with no option."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.support.readers import read_content
from tui_nn import Patterns, Series, Table, UserError
from tui_nn.formats import writing
from tui_nn.formats.writing import encode_csv_rows

SPECIAL_NAMES = [
    "=1+1",
    "'=1",
    "a1",
    "a2",
    "007",
    "7",
    "1.0",
    "-1",
    "#.#",
    "a\nb",
    '"',
    "a,b",
    "a;b",
    " a",
]
SPECIAL_NAMES += [
    "NA",
    "Total",
    "# a",
    "year",
    "label",
    "y",
    "r1c1",
    "id",
    "é",
    "e\u0301",
    "target: a",
    "P1",
]
NAMES = st.sampled_from(SPECIAL_NAMES) | st.text(min_size=1, max_size=6)
NUMBERS = st.sampled_from([0.0, 1.0]) | st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def generate_patterns(draw, shades):
    classes = draw(st.lists(NAMES, unique=True, max_size=4))
    labels = draw(st.lists(st.sampled_from([None, *classes]), max_size=6))
    shape = (len(labels), draw(st.integers(1, 6)), draw(st.integers(1, 6)))
    return Patterns(draw(arrays(np.float32, shape, elements=shades)), labels, classes)


@st.composite
def generate_tables(draw):
    count = draw(st.integers(0, 6))

    def draw_column(cells):
        return draw(st.lists(cells | st.none(), min_size=count, max_size=count))

    columns = []
    for _ in range(draw(st.integers(1, 4))):
        category_names = tuple(draw(st.lists(NAMES, unique=True, max_size=3)))
        columns.append(
            (
                draw_column(
                    st.sampled_from(range(len(category_names))) if category_names else NUMBERS
                ),
                category_names,
            )
        )
    targets = np.array([draw_column(NUMBERS) for _ in range(draw(st.integers(0, 3)))], float)
    targets = targets.reshape(len(targets), count).T
    if count and draw(st.booleans()):
        targets = np.array(draw_column(NAMES), object)[:, None]
    sizes = len(columns), targets.shape[1]
    names = [draw(st.just(()) | st.tuples(*[NAMES] * n)) for n in sizes]
    codes, categories = zip(*columns, strict=True)
    return Table.from_codes(np.array(codes, float).T, categories, targets, *names)


def get_contents(data):
    if isinstance(data, Patterns):
        return data.grid, data.cells.tolist(), data.labels, data.classes
    return repr({name: np.array(part).tolist() for name, part in data.to_json().items()})


def assert_round_trip(data, suffix):
    load_result = read_content(writing.encode_data(data, suffix))
    assert get_contents(load_result.data) == get_contents(data)
    assert load_result.is_saved_in_place == (data.kind != "patterns")
    if suffix != ".txt" and len(data):  # With an option or a model, it takes the general reader.
        reloaded = read_content(writing.encode_data(data, suffix), data.signature, kind=data.kind)
        assert reloaded.data.fingerprint == data.fingerprint


@given(generate_patterns(st.floats(0, 1, width=32)))
def test_patterns_round_trip_through_csv(data):
    assert_round_trip(data, ".csv")


@given(generate_patterns(st.integers(0, 16).map(lambda n: n / 16)))
def test_patterns_round_trip_through_text(data):
    assert writing.describe_data_loss(data, ".txt") is None
    assert_round_trip(data, ".txt")


@given(generate_tables())
def test_table_round_trips_through_csv(data):
    assert_round_trip(data, None)


@given(
    st.lists(NUMBERS | st.sampled_from([10101.0, -999.0, np.nan]), max_size=8),
    st.just("value") | NAMES,
    st.sampled_from([None, "Y", "M", "D", "m", "s"]),
)
def test_series_round_trips_through_csv(values, name, unit):
    dates = unit and np.array(
        [None if v == 1 else 9 + n for n, v in enumerate(values)], f"M8[{unit}]"
    )
    assert_round_trip(Series(values, name, dates), None)


@pytest.mark.parametrize(
    "data",
    [
        Table(np.random.default_rng(0).integers(0, 2, (9, 25)), np.arange(9)),
        Table([1990, 1991, 1992, 1993], [5, 3, 8, 1], ["year"], ["sales"]),
        Table([[1, 5], [2, 3], [3, 8]], [[1, 2]] * 3, ["id", "b"], ["c", "d"]),
        Table([[1], [2]], ["007", "7"]),
        Table([[1.234], [2.345]], ["1,5", "2,5"]),
    ],
)
def test_ambiguous_table_round_trips(data):
    assert_round_trip(data, ".csv")


@pytest.mark.parametrize("suffix", [".csv", ".txt"])
def test_special_labels_round_trip(suffix):
    assert_round_trip(
        Patterns(np.ones((len(SPECIAL_NAMES) + 1, 2, 1)), ["0", *SPECIAL_NAMES]), suffix
    )


def test_headings_encode_column_roles():
    assert writing.encode_data(Series([1, 2.5], "level")) == b"series: level\n1\n2.5\n"
    assert (
        writing.encode_data(Table([[3, 4]], [12], ["w", "h"], ["area"]))
        == b"input: w,input: h,target: area\n3,4,12\n"
    )
    assert (
        writing.encode_data(Patterns([[[0, 0.1]]], ["a"]), ".CSV") == b"label,r1c1,r1c2\na,0,0.1\n"
    )


def test_headings_encode_category_and_date_types():
    table = Table([["NA", None]], ["1"], ["code", "size"], ["kind"])
    assert writing.encode_data(table) == b"category: code,input: size,class: kind\nNA,,1\n"
    series = Series([np.nan, 2], "v", ["2020-01", "2020-02"])
    assert writing.encode_data(series) == b"date:,series: v\n2020-01,\n2020-02,2\n"


def test_non_ascii_csv_starts_with_byte_order_mark():
    assert writing.encode_data(Series([1], "é")).startswith(b"\xef\xbb\xbfseries")
    assert (
        encode_csv_rows([["é"]]) == "é\n".encode("utf-8-sig") and encode_csv_rows([["e"]]) == b"e\n"
    )


NATIVE_CSV = b"category: code,input: size,target: y\n007,1.5,1\nNA,-999,2\n7,3,1\n"


@pytest.mark.parametrize(
    ("options", "in_place"),
    [
        ({"target_type": "classes"}, True),
        ({"categories": "size"}, True),
        ({"targets": 2}, True),
        ({"ignore": "size"}, False),
        ({"inputs": "size"}, False),
        ({"numbers": "code"}, False),
        ({"missing": "-999"}, False),
        ({"column": "code"}, False),
        ({"kind": "series", "column": "size"}, False),
    ],
)
def test_csv_is_saved_in_place_only_if_lossless(options, in_place):
    assert read_content(NATIVE_CSV, **options).is_saved_in_place == in_place


def test_column_roles_are_preserved_after_spreadsheet_export():
    saved = NATIVE_CSV.replace(b",", b";").replace(b".", b",").replace(b"\n", b"\r\n") + b";;\r\n"
    load_result = read_content(saved)
    assert (
        get_contents(load_result.data) == get_contents(read_content(NATIVE_CSV).data)
        and not load_result.is_saved_in_place
    )


def test_csv_escapes_spreadsheet_formulas():
    content = encode_csv_rows([["=1+1", "+a", "-a", "@a", "\t=1", " =1", "a;=1", -1.5]]).decode()
    cells = next(csv.reader(io.StringIO(content)))
    assert [cell[0] for cell in cells] == [*"''''''a-"]
    assert '"a;=1"' in content


def test_text_format_warns_about_rounded_greys():
    data = Patterns([[[0.3]]])
    assert "sixteenths" in writing.describe_data_loss(data, ".txt")
    assert writing.describe_data_loss(data, ".csv") is None


@pytest.mark.parametrize("suffix", [".pkl", ".txt", ".xlsx", ""])
def test_incompatible_format_is_rejected(suffix):
    with pytest.raises(UserError, match=r"\.csv"):
        writing.encode_data(Series([1]), suffix)
