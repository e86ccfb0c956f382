"""Parsing of dates in any common format to numpy datetime64 arrays."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.data.dates import NO_DATE
from tui_nn.importers.delimited.cell_types import TIME_PATTERN
from tui_nn.importers.series import month_names

_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d)?)?)?")
_TIME_OF_DAY = re.compile(r"(?:^|(?<=\d)T|,? )(?=\d\d?:\d\d)|(?<=\d) (?=\d\d\.\d\d\.\d\d$)")
_UTC_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)?$")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_NUMBER = re.compile(r"\d{1,4}")
_PERIOD_WORD = re.compile(r"\b(q\d|quart|week)", re.I)
# Letters that only separate the numbers, as in 2024M01, 2024年1月 or 01.02.2024 г.
_NUMERIC_DATE = re.compile(
    r"\d{4}[ -]?[m年년] ?\d\d?[月월]?( ?\d\d?[日일]?)?|[-\d./ ]{6,}\w\.", re.I
)
_COMPACT_TIMESTAMP = re.compile(r"(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z?")
_PERIOD = re.compile(r"(\d{4})[ -]?([qw])(\d\d?)|(q)(\d)\W+(\d{4})", re.I)
# The indices of the year, the month and the day among a date's numbers
_Orders = dict[int, dict[str, tuple[int, ...]]]
_ORDERS: _Orders = {
    3: {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)},
    2: {"month-first": (1, 0), "year-first": (0, 1)},
}
_NAMED_ORDERS: _Orders = {3: {"": (2, 0, 1), "year-first": (1, 0, 2)}, 2: {"": (1, 0)}}
_TWO_DIGIT_YEAR_PIVOT = 40  # Two-digit years up to this are 20xx; later ones are 19xx.


def parse_dates(texts: Sequence[str], max_invalid_fraction: float = 0.05) -> dict[str, Array]:
    """Return the dates of `texts` for each possible date order, with NaT for invalid ones.

    An order is possible if less than `max_invalid_fraction` of `texts` are invalid in it.
    """
    if _COMPACT_TIMESTAMP.fullmatch(texts[0]):
        texts = [_COMPACT_TIMESTAMP.sub(r"\1-\2-\3T\4:\5:\6", text) for text in texts]
    if _ISO_DATE.fullmatch(texts[0]) and len(set(map(len, texts))) == 1:
        with suppress(ValueError):
            return {"year-first": np.array(texts, "M8")}
    day_texts, time_texts = zip(
        *([*_TIME_OF_DAY.split(text, 1), ""][:2] for text in texts), strict=True
    )
    day_indices = {day: index for index, day in enumerate(dict.fromkeys(day_texts))}
    row_indices = list(map(day_indices.__getitem__, day_texts))
    dates_by_order = {
        order: dates[row_indices] for order, dates in _parse_days(list(day_indices)).items()
    }
    dates_by_order = {
        order: dates
        for order, dates in dates_by_order.items()
        if np.isnat(dates).mean() < max_invalid_fraction
    }
    if dates_by_order and any(time_texts):
        times = parse_times_of_day(time_texts)
        offsets = _get_utc_offsets(time_texts)
        if np.ptp(offsets) and len(day_indices) < len(texts) / 2:
            # Times within a day are evenly spaced only in one offset. The latest row's is used.
            dates = next(iter(dates_by_order.values())) + times
            times = times - offsets + offsets[dates.astype(np.int64).argmax()]
        return {order: dates + times for order, dates in dates_by_order.items()}
    return dates_by_order


def may_contain_month_names(texts: Sequence[str]) -> bool:
    """Return whether `texts` may be dates with month names.

    Each text must contain a year, and all texts together at most 30 distinct words.
    """
    if len(texts) < 2 or not all(
        month_names.may_be_month_name(text) and _YEAR.search(text) for text in texts
    ):
        return False
    words = {
        token for text in texts for token in month_names.tokenize(text) if not token.isdecimal()
    }
    return len(words) <= 30 and not any(_PERIOD_WORD.search(text) for text in texts)


def _get_utc_offsets(time_texts: Sequence[str]) -> Array:
    """Return each time's offset from UTC in minutes, or 0 where it has none."""
    minutes = dict.fromkeys(time_texts, 0)
    for time_text in minutes:
        if match := _UTC_OFFSET.search(time_text):
            minutes[time_text] = int(f"{match[1]}1") * (60 * int(match[2]) + int(match[3] or 0))
    return np.array([minutes[time_text] for time_text in time_texts], "m8[m]")


def parse_times_of_day(texts: Sequence[str]) -> Array:
    """Return each of `texts` as a timedelta since midnight, or 0 where it is not a time."""
    seconds = dict.fromkeys(texts, 0)
    for text in seconds:
        if match := TIME_PATTERN.fullmatch(text):
            hour, minute, second = map(int, match.groups("0")[:3])
            if match[4]:
                hour = hour % 12 + (12 if match[4].lower() == "pm" else 0)
            seconds[text] = 3600 * hour + 60 * minute + second
    times = np.array([seconds[text] for text in texts], "m8[s]")
    return times if any(second % 60 for second in seconds.values()) else times.astype("m8[m]")


def parse_numeric_dates(values: Array) -> Array | None:
    """Parse 1990, 1990.01, 1.1990, 1990.083, 199001, 19900131 or Unix times; or return None."""
    if 1 < values[0] < 13 and 0.19 < values[0] % 1 < 0.21:
        values = np.round(values % 1 * 1e4) + values // 1 / 100
    if values[0] < 1500:
        return None
    low, high, is_integer = values.min(), values.max(), not (values % 1).any()
    if 1500 <= low <= high < 2200 and not is_integer:
        year_month_dates = compose_dates(values // 1, np.round(values % 1 * 100))
        if np.allclose(values, values.round(2), rtol=0) and not np.isnat(year_month_dates).any():
            return year_month_dates
        month_counts = values * 12
        if np.abs(month_counts % 1 - 0.5).max() < 0.07:  # The middle of each month
            month_counts -= 0.5
        is_monthly = np.abs(month_counts - month_counts.round()).max() < 0.07
        return (
            (month_counts.round() - 1970 * 12).astype(int).astype("M8[M]") if is_monthly else None
        )
    for part_count in (0, 1, 2) if is_integer else ():
        if 1500 <= low / 100**part_count <= high / 100**part_count < 2200:
            parts = [
                values // 100**power % (100 if power < part_count else 1e4)
                for power in range(part_count, -1, -1)
            ]
            return None if np.isnat(dates := compose_dates(*parts)).any() else dates
    for unit, min_timestamp in (("s", 1e9), ("ms", 1e12)):
        if min_timestamp <= low <= high < 2 * min_timestamp:
            return values.astype(np.int64).astype(f"M8[{unit}]")
    return None


def compose_dates(*parts: Array) -> Array:
    """Return dates from `parts`: years, then optionally months and days. NaT where invalid."""
    dates: Array = (parts[0].astype(int) - 1970).astype("M8[Y]")
    for part, unit in zip(parts[1:], "MD", strict=False):
        finer_dates = dates + (part.astype(int) - 1).astype(f"m8[{unit}]")
        dates = np.where(finer_dates.astype(dates.dtype) == dates, finer_dates, NO_DATE)
    return dates


def _parse_days(texts: list[str]) -> dict[str, Array]:
    """Return the dates of `texts`, which have no time of day, for each possible date order.

    Each notation among `texts` is parsed separately. One that allows a single date order, such as
    2024-01-31, has the same dates under every order of the others.
    """
    indices_by_notation = defaultdict(list)
    for index, text in enumerate(texts):
        indices_by_notation[_classify_notation(text)].append(index)
    indices_by_notation.pop(None, None)
    groups = []
    for indices in sorted(indices_by_notation.values(), key=len, reverse=True):
        if parsed_dates := _parse_uniform_days([texts[index] for index in indices]):
            groups.append((indices, parsed_dates))
    if len(groups) > 1:
        groups = [(indices, _select_best_orders(parsed_dates)) for indices, parsed_dates in groups]
    dates_by_order = {}
    for order in max((parsed_dates for _, parsed_dates in groups), key=len, default={}):
        parts = [
            parsed_dates.get(order, next(iter(parsed_dates.values()))) for _, parsed_dates in groups
        ]
        group_dates = np.concatenate(parts)
        dates = np.full(len(texts), NO_DATE, group_dates.dtype)
        dates[np.concatenate([indices for indices, _ in groups])] = group_dates
        dates_by_order[order] = dates
    return dates_by_order


def _classify_notation(text: str) -> tuple[str, int] | None:
    """Return a key that is equal for dates in the same notation, or None if `text` is no date."""
    numbers = _NUMBER.findall(text)
    if not numbers or text.isdecimal():
        return None
    if _PERIOD.fullmatch(text):
        return "period", 0
    if _has_month_name(text):
        return "month name", 0
    return "year first" if len(numbers[0]) == 4 else "numeric", len(numbers)


def _select_best_orders(dates_by_order: dict[str, Array]) -> dict[str, Array]:
    """Return the entries of `dates_by_order` with the fewest invalid dates."""
    invalid_counts = {order: np.isnat(dates).sum() for order, dates in dates_by_order.items()}
    min_count = min(invalid_counts.values())
    return {
        order: dates
        for order, dates in dates_by_order.items()
        if invalid_counts[order] == min_count
    }


def _parse_uniform_days(texts: list[str]) -> dict[str, Array]:
    """Return the dates of `texts`, which share one notation, for each order that it allows."""
    if _PERIOD.fullmatch(texts[len(texts) // 2]):
        return {"year-first": np.array(list(map(_parse_period, texts)), "M8")}
    orders, numbers = _ORDERS, []
    if _has_month_name(texts[len(texts) // 2]):
        orders, numbers = _NAMED_ORDERS, _split_named_dates(texts)
        if not numbers:
            return {}
    numbers = numbers or [list(map(int, _NUMBER.findall(text))) for text in texts]
    part_count = len(numbers[len(numbers) // 2])
    parts = np.array(
        [row if len(row) == part_count else [0] * part_count for row in numbers], int
    ).T
    dates_by_order = {}
    for order, (year_index, *other_indices) in orders.get(part_count, {}).items():
        if part_count == 3 and order == "month-first" and re.match(r"\d+\.", texts[0]):
            continue  # Dates with dots are never month-first.
        if part_count == 3 or orders is _NAMED_ORDERS or parts[year_index].max() > 999:
            dates_by_order[order] = compose_dates(
                _expand_years(parts[year_index]), *parts[other_indices]
            )
    return dates_by_order


def _has_month_name(text: str) -> bool:
    return not _NUMERIC_DATE.fullmatch(text) and month_names.may_be_month_name(text[:60])


def _split_named_dates(texts: list[str]) -> list[list[int]]:
    """Return the month number of each date in `texts`, followed by its other numeric fields.

    The result is empty if `texts` contain no month names.
    """
    token_rows = list(map(month_names.tokenize, texts))
    # Without their years, the dates of a long file have few forms.
    forms = [
        tuple("0" if len(token) > 2 and token.isdecimal() else token for token in row)
        for row in token_rows
    ]
    form_counts = Counter(forms)
    # A few cells may be no dates. The rarest words are left out of the choice of language.
    form_by_words = {
        tuple(token for token in form if not token.isdecimal()): form for form in form_counts
    }
    word_counts = Counter(tuple(token for token in form if not token.isdecimal()) for form in forms)
    samples = [
        form_by_words[words]
        for words, count in word_counts.items()
        if words and count > len(forms) / 200
    ]
    samples = list(dict.fromkeys([*samples, *(form for form, _ in form_counts.most_common(12))]))
    if not (names := month_names.find_language(samples[:100])):
        return []
    matches = {form: month_names.find_name(form, names) or (0, 0, 0) for form in form_counts}
    rows = []
    for tokens, form in zip(token_rows, forms, strict=True):
        month, start, stop = matches[form]
        other_tokens = tokens[:start] + tokens[stop:]
        rows.append([month, *(int(token[:4]) for token in other_tokens if token.isdecimal())])
    # Beside one word, as in "item 12", or changing faster than it, a number is no year.
    has_short_year = any(len(row) == 2 and row[1] < 1000 for row in rows)
    month_changes = sum(previous[0] != current[0] for previous, current in pairwise(rows))
    number_changes = sum(previous[1:] != current[1:] for previous, current in pairwise(rows))
    return [] if has_short_year and number_changes > month_changes else rows


def _expand_years(years: Array) -> Array:
    """Return `years` with four digits."""
    if years.max() > 99:
        return years
    crosses_pivot = {_TWO_DIGIT_YEAR_PIVOT, _TWO_DIGIT_YEAR_PIVOT + 1} <= {*years.tolist()}
    return years + np.where((years > _TWO_DIGIT_YEAR_PIVOT) | crosses_pivot, 1900, 2000)


def _parse_period(text: str) -> np.datetime64:
    """Return the first day of a quarter or an ISO week, or NaT."""
    if not (match := _PERIOD.fullmatch(text)):
        return NO_DATE
    year, period_index = match[1] or match[6], int(match[3] or match[5]) - 1
    if (match[2] or match[4]).lower() == "q":
        return np.datetime64(f"{year}-01") + np.timedelta64(3 * period_index, "M")
    return np.busday_offset(f"{year}-01-04", period_index, "backward", "Mon")
