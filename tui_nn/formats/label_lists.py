"""Lists of labels that are assigned to unlabelled samples in order."""

import re
from collections.abc import Sequence
from typing import Any, override

from tui_nn import limits
from tui_nn.data import Patterns
from tui_nn.errors import UserError
from tui_nn.options import Columns
from tui_nn.text.strings import format_count

_RANGE = re.compile(r"(\d{1,9}|[^\W\d_]) *(?:-|–|\.\.) *(\d{1,9}|[^\W\d_])")


class LabelList(Columns):
    """Labels and inclusive ranges of letters or integers, written as one CSV row."""

    metavar = "A-Z|cat,dog"
    description = "ascending ranges or names, separated by commas, such as A-Z, 0-9 or cat,dog"

    @override
    def parse(self, value: Any) -> Any:
        """Return the items of `value` as a tuple. Ranges are validated, but stay unexpanded."""
        items = super().parse(value)
        expand_labels(items)
        return items


def expand_labels(items: Sequence[str]) -> list[str]:
    """Return the labels in `items`, with ranges expanded. Raise ValueError for an invalid range."""
    labels: list[str] = []
    for item in items:
        labels += _expand_range(*match.groups()) if (match := _RANGE.fullmatch(item)) else [item]
        limits.check_count(len(labels), limits.MAX_SAMPLES, "labels", "Give fewer labels.")
    limits.check_count(len(set(labels)), limits.MAX_CLASSES, "classes", "Give fewer labels.")
    return labels


def _expand_range(first: str, last: str) -> list[str]:
    if first.isdecimal() and last.isdecimal() and int(first) <= int(last):
        numbers = range(int(first), int(last) + 1)
        limits.check_count(len(numbers), limits.MAX_CLASSES, "classes", "Give fewer labels.")
        return [str(number).zfill(len(first)) for number in numbers]
    if (first + last).isalpha() and first <= last and first.isupper() == last.isupper():
        # Unicode has unassigned code points inside some alphabets, such as the Greek capitals.
        return list(filter(str.isalpha, map(chr, range(ord(first), ord(last) + 1))))
    raise ValueError


def repeat_labels(items: Sequence[str], data: Patterns) -> list[str]:
    """Return a label from `items` for each unlabelled sample of `data`, repeating the list."""
    labels, sample_count = expand_labels(items), int((~data.has_target).sum())
    if sample_count % len(labels):
        raise UserError(
            f"Cannot assign {format_count(len(labels), 'label')} to "
            f"{format_count(sample_count, 'unlabelled sample')} of {data.width}×{data.height}.",
            "Give one label for each sample, or a list whose length divides the sample count.",
        )
    return labels * (sample_count // len(labels))
