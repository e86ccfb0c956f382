"""Formatting of counts."""

import pytest

from tui_nn.text.strings import format_count


@pytest.mark.parametrize(
    ("noun", "plural"),
    [("row", "rows"), ("class", "classes"), ("category", "categories"), ("day", "days")],
)
def test_format_count_pluralizes_noun(noun, plural):
    assert format_count(1, noun) == f"1 {noun}"
    assert format_count(2, noun) == f"2 {plural}"
