"""Dated rows on a regular time index, from files, from Python and in the app."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tui_nn
from tests.support.app_driver import run_app
from tests.support.readers import format_rows, get_ambiguity, read_content
from tui_nn import Series, UserError
from tui_nn.data.alignment import align_values
from tui_nn.formats import writing

MONTHS = np.arange("2018-01", "2024-01", dtype="M8[M]")
DAYS = np.arange("2023-01-02", "2023-04-10", dtype="M8[D]")
HOURS = np.arange("2023-01-02T00:00", "2023-01-21T00:00", 60, dtype="M8[m]")
ONE_DAY, ONE_MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
MONTH_ENDS = (MONTHS + ONE_MONTH).astype("M8[D]") - ONE_DAY
HOUR_OF_DAY = HOURS.astype("M8[h]").astype(int) % 24
CALENDARS = {
    "years": np.arange("1980", "2020", dtype="M8[Y]"),
    "decades": np.arange("1700", "2020", 10, dtype="M8[Y]"),
    "year ends": np.arange("1981", "2020", dtype="M8[Y]").astype("M8[D]") - ONE_DAY,
    "quarters": MONTHS[::3],
    "quarter ends": MONTH_ENDS[2::3],
    "months": MONTHS,
    "month starts": MONTHS.astype("M8[D]"),
    "month ends": MONTH_ENDS,
    "thirtieths": np.minimum(MONTHS + 29 * ONE_DAY, MONTH_ENDS),
    "last workdays": np.busday_offset(MONTH_ENDS, 0, "backward"),
    "first workdays": np.busday_offset(MONTHS.astype("M8[D]"), 0, "forward"),
    "third Fridays": np.busday_offset(MONTHS.astype("M8[D]"), 2, "forward", "Fri"),
    "four weeks": DAYS[0] + 28 * ONE_DAY * np.arange(40),
    "weeks": DAYS[0] + 7 * ONE_DAY * np.arange(40),
    "days": DAYS,
    "weekdays": DAYS[np.is_busday(DAYS)],
    "Monday to Saturday": DAYS[np.is_busday(DAYS, "1111110")],
    "three days a week": DAYS[np.is_busday(DAYS, "Mon Wed Fri")],
    "hours": HOURS,
    "office hours": HOURS[np.is_busday(HOURS.astype("M8[D]")) & (abs(HOUR_OF_DAY - 13) < 5)],
    "seconds": np.datetime64("2023-01-02T00:00:01") + np.arange(0, 400, 10).astype("m8[s]"),
}
SALES = (100 + 2 * np.arange(72) + 30 * np.sin(np.arange(72) * np.pi / 6)).round(1)
ROWS = list(zip(MONTHS, SALES, strict=True))


def make_csv(rows, header="date,sales"):
    return f"{header}\n{format_rows(rows)}"


def make_forecast(series):
    return tui_nn.forecast(tui_nn.train(series, epochs=5), series, 3)


@pytest.mark.parametrize("name", CALENDARS)
@pytest.mark.parametrize("direction", [1, -1])
def test_late_repeated_and_skipped_rows_are_aligned(name, direction):
    dates, future = CALENDARS[name][:-4], CALENDARS[name][-4:]
    expected = np.arange(len(dates)) % 7 + 0.5
    rows = list(zip(dates, expected.tolist(), strict=True))
    rows = [*rows[:3], *rows[4:9], rows[8], *rows[10:14], *rows[15:], rows[3]]
    expected[[9, 14]] = np.nan
    series = read_content(make_csv(rows[::direction]), kind="series").data
    np.testing.assert_equal(series.values, expected)
    np.testing.assert_equal(series.dates, dates)
    assert series.get_future_dates(4) == list(map(str, future))


@pytest.mark.parametrize("header", ["t,v", "Jahr,v", "year,v"])
def test_numbered_steps_are_aligned(header):
    start = 1 if header == "t,v" else 1990
    rows = [
        (start + index, index + 0.5) for index in [*range(4), *range(5, 12), 11, *range(13, 30), 4]
    ]
    expected = np.where(np.arange(30) == 12, np.nan, np.arange(30) + 0.5)
    np.testing.assert_equal(
        read_content(make_csv(rows, header), kind="series").data.values, expected
    )


@pytest.mark.parametrize(("name", "period"), [("month", 12), ("week", 52), ("day", 31)])
def test_cyclic_step_numbers_keep_the_file_order(name, period):
    rows = [((index + 6) % period + 1, index + 0.5) for index in range(period + 1)]
    assert read_content(make_csv(rows, f"{name},v")).data.values.tolist() == [
        value for _, value in rows
    ]


def test_shuffled_year_and_month_columns_are_sorted():
    order = np.random.default_rng(0).permutation(36)
    rows = [(2000 + index // 12, index % 12 + 1, index + 0.5) for index in order]
    series = read_content(make_csv(rows, "year,month,v"), kind="series").data
    assert series.values.tolist() == [index + 0.5 for index in range(36)]


@pytest.mark.parametrize(
    ("choice", "expected"), [("first", 2), ("last", 8), ("mean", 5), ("sum", 10)]
)
@pytest.mark.parametrize("header", ["date,sales", "date:,series: sales"])
def test_conflicting_dates_are_ambiguous(choice, expected, header):
    content = make_csv([*ROWS[:20], (MONTHS[20], 2), *ROWS[21:], (MONTHS[20], 8)], header)
    assert get_ambiguity(content) == ("duplicate_dates", ["last", "first", "mean", "sum"])
    load_result = read_content(content, duplicate_dates=choice)
    assert (len(load_result.data), load_result.data.values[20], load_result.is_saved_in_place) == (
        72,
        expected,
        False,
    )


def test_duplicate_dates_option_is_rejected_without_dates():
    with pytest.raises(UserError, match="needs a column of dates"):
        read_content("v\n1.5\n2\n3\n", duplicate_dates="sum")


@pytest.mark.parametrize("date", ["2024-11", "2203-11", "1023-11"])
def test_mistyped_year_between_its_neighbours_is_rejected(date):
    with pytest.raises(UserError, match=f"Line 72 has the date {date}.* if it is 2023-11"):
        read_content(make_csv([*ROWS[:70], (date, 1), ROWS[71]]))


@pytest.mark.parametrize("date", ["2024-12", "9023-12"])
def test_isolated_last_date_is_retained_but_not_forecast_from(date):
    load_result = read_content(make_csv([*ROWS[:71], (date, 1)]))
    assert len(load_result.data) == 72 and "line 73" in load_result.warnings[0]
    assert load_result.data.get_future_dates(1) == ["2023-12"]
    with pytest.warns(UserWarning, match=date):
        assert make_forecast(load_result.data).ahead[0] == pytest.approx(SALES[71], rel=0.01)


def test_irregular_dates_are_sorted_and_not_continued():
    dates = DAYS[0] + ONE_DAY * np.cumsum([0, 20, 130, 400, 9, 45, 20, 9, 77, 260, 31, 9])
    load_result = read_content(
        make_csv([(date, index + 0.5) for index, date in enumerate(dates)][::-1])
    )
    assert load_result.data.values.tolist() == [index + 0.5 for index in range(12)]
    assert "no regular step" in load_result.summary and load_result.data.get_future_dates(2) == [
        None,
        None,
    ]


def test_one_saturday_does_not_shift_the_weekly_season():
    dates = np.sort(np.r_[CALENDARS["weekdays"], np.datetime64("2023-03-25")])
    values = [10, 20, 99, 50, 30, 70, 40]  # From Thursday
    load_result = read_content(make_csv([(date, values[date.astype(int) % 7]) for date in dates]))
    assert load_result.data.has_target.all() and "weekdays" in load_result.summary
    with pytest.warns(UserWarning, match="2023-03-25"):
        assert make_forecast(load_result.data).ahead == pytest.approx([30, 70, 40])


@pytest.mark.parametrize("has_offsets", [True, False])
@pytest.mark.parametrize(("day", "before", "after"), [("2023-03-26", 1, 2), ("2023-10-29", 2, 1)])
def test_daylight_saving_needs_no_option(day, before, after, has_offsets):
    rows = []
    for index in range(-48, 48):
        offset = before if index < 1 else after
        local_time = np.datetime64(f"{day}T00:00") + np.timedelta64(index + offset, "h")
        rows.append((f"{local_time}:00" + f"+0{offset}:00" * has_offsets, index + 0.5))
    series = read_content(make_csv(rows)).data
    assert series.values[series.has_target].tolist() == [value for _, value in rows]
    assert len(series.regular) == 96 + (0 if has_offsets else after - before)
    assert (np.diff(series.regular.dates) == np.timedelta64(1, "h")).all()


def test_jittered_timestamps_have_a_step():
    seconds = 600 * np.arange(60) + np.random.default_rng(0).integers(-9, 10, 60)
    times = np.delete(HOURS[0] + seconds.astype("m8[s]"), 30)
    series = read_content(make_csv([(time, 1.5) for time in times])).data
    assert np.flatnonzero(~series.has_target).tolist() == [30] and len(series) == 60


def test_row_without_a_valid_date_takes_the_skipped_step():
    series = read_content(make_csv([*ROWS[:30], ("2020-77", SALES[30]), *ROWS[31:]])).data
    assert series.values.tolist() == SALES.tolist()


def test_mid_year_decimals_are_dates():
    rows = [(1950.5 + index, index * 7 % 11 + 0.5) for index in range(20)]
    assert read_content(format_rows(rows, ";")).data.get_future_dates(1) == ["1970-07"]


@pytest.mark.parametrize("unit", ["M8[Y]", "M8[M]"])
def test_native_csv_is_saved_in_place_only_if_no_row_changes(unit):
    series = Series(SALES[:12], "v", np.arange(30, 42).astype(unit))
    header, *lines = writing.encode_data(series).splitlines(keepends=True)
    assert read_content(b"".join([header, *lines])).is_saved_in_place
    for edited_content in (lines[:5] + lines[6:], lines + lines[5:6]):
        load_result = read_content(b"".join([header, *edited_content]))
        np.testing.assert_equal(load_result.data.dates, series.dates)
        assert not load_result.is_saved_in_place


@pytest.mark.filterwarnings("ignore")
def test_python_series_is_forecast_in_date_order():
    order = [*np.random.default_rng(0).permutation(np.delete(np.arange(72), 40)), 3]
    expected = make_forecast(Series(np.where(np.arange(72) == 40, np.nan, SALES), dates=MONTHS))
    result = make_forecast(Series(SALES[order], dates=MONTHS[order]))
    assert result.ahead.tolist() == expected.ahead.tolist() and result.period == 12
    assert "2021-05" in " ".join(result.notes)
    with pytest.raises(UserError, match="2018-01 has different values: 100, 7"):
        tui_nn.train(Series([*SALES, 7], dates=[*MONTHS, MONTHS[0]]))


@given(
    st.lists(st.integers(0, 60) | st.integers(-5000, 5000) | st.none(), max_size=40),
    st.sampled_from(["M8[Y]", "M8[M]", "M8[D]", "M8[h]", "M8[s]"]),
    st.sampled_from([1, 7, 30]),
)
def test_alignment_retains_every_value_and_is_bounded(ticks, unit, step):
    times = np.array([tick and tick * step for tick in ticks], unit)
    alignment = align_values(times, np.ones(len(times)), "sum")
    assert np.nansum(alignment.values) == len(times) >= len(alignment.values) / 11
    assert (np.diff(alignment.times[~np.isnat(alignment.times)]).astype(int) > 0).all()


def test_intervals_of_counts_stop_at_zero():
    result = make_forecast(Series(np.random.default_rng(0).poisson(1, 48)))
    assert result.intervals[95][:, 0].tolist() == [0, 0, 0] and result.intervals[95][0, 1] > 2


@pytest.mark.slow
async def test_app_edits_keep_the_time_index(tmp_path):
    tui_nn.save(Series(SALES[:12], "v", MONTHS[:12].astype("M8[D]")), tmp_path / "s.csv")
    async with run_app(tmp_path / "s.csv") as driver:
        await driver.paste("2019-03-01 7")
        await driver.wait_for_text("2 skipped dates")
        await driver.paste("2019-01-01\t5\n2017-12-01\t1")
        await driver.paste("2019-03-01 8")
        await driver.wait_for_text("different values: 7, 8")
        await driver.press("home", "down", "d")
        await driver.paste("9")
        expected = [1, np.nan, *SALES[1:12], 5, np.nan, 7, 9]
        np.testing.assert_equal(driver.data.values, expected)
        load_result = read_content((tmp_path / "s.csv").read_bytes())
        assert load_result.is_saved_in_place and load_result.data.get_future_dates(1) == [
            "2019-05-01"
        ]
        await driver.press(*"uuuu")
        assert driver.data.values.tolist() == SALES[:12].tolist()


@pytest.mark.slow
async def test_app_forecasts_despite_an_off_grid_value(tmp_path):
    dates = np.sort(np.r_[CALENDARS["weekdays"], np.datetime64("2023-04-01")])
    tui_nn.save(Series(SALES[:71], "v", dates), tmp_path / "s.csv")
    async with run_app(tmp_path / "s.csv", (100, 40)) as driver:
        await driver.train()
        assert re.search(r"2023-04-10[ \d.]+\+", driver.text)
        assert re.search(r"2023-03-31[ \d.]+o", driver.text)
        assert re.search(r"2023-04-01 +245 +┃", driver.text)


@pytest.mark.parametrize("keys", [("north", "south"), (1, 2)])
@pytest.mark.parametrize(
    "dates_by_series",
    [(CALENDARS["weeks"], CALENDARS["weeks"] + 3 * ONE_DAY), (MONTHS[::2], MONTHS[1::2])],
)
def test_series_on_alternating_dates_require_the_where_option(keys, dates_by_series):
    rows = [
        [date, key, 100 * scale + index]
        for key, scale, dates in zip(keys, (1, 10), dates_by_series, strict=True)
        for index, date in enumerate(dates)
    ]
    for ordered_rows in (rows, sorted(rows)):
        content = make_csv(ordered_rows, "date,shop,sales")
        assert get_ambiguity(content, kind="series") == ("where", [f"shop={key}" for key in keys])
        series = read_content(content, kind="series", where=f"shop={keys[1]}").data
        assert series.values.tolist() == list(range(1000, 1000 + len(dates_by_series[1])))


@pytest.mark.parametrize(
    ("calendar", "labels"),
    [
        ("days", ["Mo", "Di", "Mi", "Do", "Fr", "Sa", "So"]),
        ("weekdays", ["Mo", "Di", "Mi", "Do", "Fr"]),
        ("days", ["open"] * 5 + ["closed"] * 2),
        ("days", ["final"] * 60 + ["provisional"] * 60),
        ("days", ["sun", "rain", "rain", "sun", "sun", "sun", "rain", "fog"]),
        ("quarters", ["winter", "spring", "summer", "autumn"]),
    ],
)
def test_attribute_column_does_not_split_a_series(calendar, labels):
    dates = CALENDARS[calendar]
    rows = [[date, labels[index % len(labels)], index + 0.5] for index, date in enumerate(dates)]
    assert len(read_content(make_csv(rows, "date,note,sales"), kind="series").data) == len(dates)


def test_iso_year_and_week_columns_give_one_dated_series():
    mondays = np.datetime64("2019-01-07") + 7 * ONE_DAY * np.arange(130)
    rows = [[*day.isocalendar()[:2], 100 + index] for index, day in enumerate(mondays.tolist())]
    series = read_content(make_csv(rows[::-1], "year,week,v")).data
    assert series.values.tolist() == list(range(100, 230))
    np.testing.assert_equal(series.dates, mondays)


@pytest.mark.parametrize("weeks", [range(1, 53), range(1, 54), range(52)])
def test_non_iso_year_and_week_columns_give_consecutive_steps(weeks):
    year_weeks = [(year, week) for year in (2019, 2020, 2021) for week in weeks][:130]
    rows = [[*year_week, 100 + index] for index, year_week in enumerate(year_weeks)]
    del rows[10]
    series = read_content(make_csv(rows, "year,week,v"), kind="series").data
    np.testing.assert_equal(series.values, np.r_[100:110, np.nan, 111:230])
    assert series.dates is None
