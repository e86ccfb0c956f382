"""Dates with the names of the months in Babel's languages."""

from datetime import date

import numpy as np
import pytest
from babel.dates import format_date, format_skeleton

from tests.support.readers import format_rows, read_content

LOCALES = ["hi", "vi", "ja", "zh", "ko", "ar", "he", "th", "cs", "hr", "fi", "ca"]
LOCALES += ["ar_SY", "ta", "lt", "sw", "my", "de_AT", "sr_Latn", "hu"]
DATES = [date(2019 + index // 12, index % 12 + 1, 15) for index in range(24)]
FORMATS = {
    "month and year": lambda day, locale: format_date(day, "LLLL y", locale),
    "abbreviated": lambda day, locale: format_date(day, "MMM y", locale),
    "the locale's own": lambda day, locale: format_skeleton("yMMMM", day, locale=locale),
    "with the day": lambda day, locale: format_date(day, "long", locale),
}


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("name", FORMATS)
def test_named_months_are_parsed(locale, name):
    rows = [(FORMATS[name](day, locale), index + 0.5) for index, day in enumerate(DATES)]
    series = read_content("a;b\n" + format_rows(rows[::-1], ";")).data
    assert series.values.tolist() == [index + 0.5 for index in range(24)]
    np.testing.assert_equal(series.dates.astype("M8[M]"), np.array(DATES, "M8[M]"))


@pytest.mark.parametrize("locale", ["hi", "vi", "ja"])
def test_named_months_are_parsed_in_a_column_and_in_headings(locale):
    names = [format_date(day, "LLLL", locale) for day in DATES]
    values = [index + 0.5 for index in range(24)]
    years = [day.year for day in DATES]
    layouts = [
        [["year", "month", "v"], *zip(years, names, values, strict=True)],
        [["year", *names[:12]], [2019, *values[:12]], [2020, *values[12:]]],
        [["name", *map("{} {}".format, names, years, strict=True)], ["sales", *values]],
    ]
    for rows in layouts:
        series = read_content(format_rows(rows), kind="series").data
        assert series.values.tolist() == values and series.get_future_dates(1) == ["2021-01"]
