"""Date formats of series files."""

from datetime import date, timedelta

import numpy as np
import pytest

from tests.support.readers import format_rows, get_ambiguity, read_content
from tui_nn import UserError

MONTHS_BY_FORMAT = {
    "{m}/{y}": "jan fev mar abr mai jun jul ago set out nov dez",
    "{m} 20{y}": "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    "{m}-{y}": "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    "{m} 20{y} г.": "янв фев мар апр май июн июл авг сен окт ноя дек",
    "20{y} {m}": "Ocak Şubat Mart Nisan Mayıs Haziran Temmuz Ağustos Eylül Ekim Kasım Aralık",
    "20{y};{m}": "sty lut mar kwi maj cze lip sie wrz paź lis gru",
}
NUMERIC_FORMATS = ["20{y}-{m}", "{m}/20{y}", "{m}.20{y}", "20{y}.{m}", "20{y}{m}", "20{y}M{m}"]
NUMERIC_FORMATS += ["20{y}年{m}月", "{m};20{y}", "20{y};M{m}"]
MONTHS_BY_FORMAT |= dict.fromkeys(NUMERIC_FORMATS, "01 02 03 04 05 06 07 08 09 10 11 12")


def read_dated_series(dates):
    header = "when;part;v" if ";" in dates[0] else "when;v"
    return read_content(
        "\n".join([header, *(f"{date_text};{index},5" for index, date_text in enumerate(dates))])
    )


@pytest.mark.parametrize("date_format", MONTHS_BY_FORMAT)
def test_descending_months_in_any_language_are_reversed(date_format):
    names = MONTHS_BY_FORMAT[date_format].split()
    data = read_dated_series(
        [date_format.format(m=names[index % 12], y=21 + index // 12) for index in range(25, -1, -1)]
    ).data
    assert data.values.tolist() == [index + 0.5 for index in range(25, -1, -1)]
    assert data.to_json()["dates"][::25] == ["2021-01", "2023-02"]


@pytest.mark.parametrize(
    ("dates", "expected_first_date"),
    [
        (["1871", "1872", "1873"], "1871"),
        (["1949.000", "1949.083", "1949.167"], "1949-01"),
        (["1974Q2", "1974Q3", "1974Q4"], "1974-04"),
        (["1974;3", "1974;4", "1975;1"], "1974-07"),
        (["2020-W02", "2020-W03", "2020-W04"], "2020-01-06"),
        (["08.03.2024", "07.03.2024", "06.03.2024"], "2024-03-06"),
        (["03/06/2024", "03/07/2024", "03/08/2024"], "2024-03-06"),
        (["Nov-49", "Dec-49", "Jan-50"], "1949-11"),
        (["12/30/99", "12/31/99", "1/1/00"], "1999-12-30"),
        (["1 de enero de 2020", "2 de enero de 2020", "3 de enero de 2020"], "2020-01-01"),
        (["Mon 6 Jan 2020", "Tue 7 Jan 2020", "Wed 8 Jan 2020"], "2020-01-06"),
        (["10/03/2004;22.00.00", "10/03/2004;23.00.00", "11/03/2004;00.00.00"], "2004-03-10T22:00"),
        ([f"2020-01-02T10:00:0{index}Z" for index in (1, 2, 3)], "2020-01-02T10:00:01"),
    ],
)
def test_dates_keep_their_own_precision(dates, expected_first_date):
    assert read_dated_series(dates).data.to_json()["dates"][0] == expected_first_date


@pytest.mark.parametrize("date_format", ["Item 1{}", "{}-Jan", "1-0{}"])
def test_text_without_a_year_is_not_parsed_as_a_date(date_format):
    data = read_dated_series([date_format.format(index) for index in range(1, 7)]).data
    assert data.dates is None and data.values[0] == 0.5


def test_ambiguous_date_order_warns_and_can_be_overridden():
    content = "day,v\n" + format_rows([f"01/0{index}/2020", index] for index in range(1, 5))
    load_result = read_content(content)
    assert (
        load_result.data.to_json()["dates"][1] == "2020-02-01"
        and "month-first" in load_result.warnings[0]
    )
    assert (
        read_content(content, date_order="month-first").data.to_json()["dates"][1] == "2020-01-02"
    )


def test_weekends_are_not_missing():
    days = [
        day for index in range(20) if (day := date(2024, 1, 1) + timedelta(index)).weekday() < 5
    ]
    assert not read_dated_series(list(map(str, days))).warnings


def test_unordered_dates_are_sorted_and_repeated_dates_are_ambiguous():
    shuffled = "day,v\n" + format_rows([f"2020-01-0{index}", index] for index in (3, 1, 4, 2, 5))
    assert read_content(shuffled).data.values.tolist() == [1, 2, 3, 4, 5]
    panel = "firm,day,v\n" + format_rows(
        [firm, f"2020-01-0{index}", index] for firm in "ab" for index in (1, 2, 3)
    )
    assert get_ambiguity(panel)[0] == "kind"


def test_decimal_separator_is_inferred_for_the_whole_file():
    content = '"Data","Fecho","Var%"\n"08.03.2024","52.310","0,41%"\n"07.03.2024","52.095","1,2%"\n'
    assert read_content(content, column=2).data.values.tolist() == [52095, 52310]


def test_station_file_with_title_units_and_footnote_loads_as_monthly_series():
    rows = [
        f"  2023  {index:2}  {index}.5  {'---' if index == 2 else 40 + index}"
        for index in range(1, 13)
    ]
    content = (
        "Some station\n  yyyy  mm  tmax  rain\n  degC  mm\n" + "\n".join(rows) + "  Provisional"
    )
    assert get_ambiguity(content) == ("column", ["3", "4"])
    load_result = read_content(content, column="rain")
    np.testing.assert_equal(load_result.data.values[[0, 1, -1]], [41, np.nan, 52])
    assert [column.role for column in load_result.columns] == [*["ignored"] * 3, "target"]
    assert load_result.data.to_json()["dates"][-1] == "2023-12"


def test_year_headings_with_several_rows_require_the_row_option():
    content = format_rows(
        [["Name", "Code", *range(1990, 1995)], ["Peru", "PE", *"12345"], ["Chad", "TD", *"54321"]]
    )
    assert get_ambiguity(content) == ("row", ["1", "2"])
    data = read_content(content, row=2).data
    assert (data.name, data.values[0], data.to_json()["dates"][0]) == ("Chad", 5, "1990")


@pytest.mark.parametrize("later_format", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%Y-%m"])
@pytest.mark.parametrize("iso_count", [5, 36, 47])
def test_mixed_date_formats_give_one_time_index(later_format, iso_count):
    months = np.arange("2019-01", "2023-01", dtype="M8[M]").astype("M8[D]")
    rows = [
        [day.strftime("%Y-%m-%d" if index < iso_count else later_format), 100 + index]
        for index, day in enumerate(months.tolist())
    ]
    rows.append(rows.pop(20))
    series = read_content("date,v\n" + format_rows(rows)).data
    assert series.values.tolist() == list(range(100, 148))
    np.testing.assert_equal(series.dates, months)


@pytest.mark.parametrize("invalid_text", ["2020-02-30", "unknown", "43831"])
def test_invalid_dates_in_a_date_column_are_rejected_with_their_line(invalid_text):
    rows = [[f"2020-01-{day:02}", 100 + day] for day in range(1, 13)]
    rows[6][0] = invalid_text
    with pytest.raises(UserError, match=f"Line 8 has '{invalid_text}' in column 1"):
        read_content("date,v\n" + format_rows(rows), kind="series")


def test_unparsable_date_column_gives_a_warning():
    rows = [[f"term {letter}", 100 + index] for index, letter in enumerate("abcdefgh")]
    load_result = read_content("date,v\n" + format_rows(rows), kind="series")
    assert "Cannot read column 1 (date) as dates" in load_result.warnings[0]
