"""Fitting items, status lines and titles to a width."""

import pytest

from tui_nn.text.layout import fit_items, fit_text, fit_title


@pytest.mark.parametrize(
    ("width", "expected"),
    [(23, "held out ±11.9 · 0.08 s"), (22, "held out ±11.9"), (14, "held out ±11.9"), (13, "")],
)
def test_fit_text_drops_last_items_whole(width, expected):
    assert fit_text("held out ±11.9 · 0.08 s", width) == expected


def test_fit_text_measures_terminal_cells():
    assert fit_text("数字 · 12", 8) == "数字"


@pytest.mark.parametrize(
    ("width", "expected"), [(15, "Trained 4-64-3"), (13, "Trained"), (4, "Tra…")]
)
def test_fit_title_shortens_first_item_by_words(width, expected):
    assert fit_title("Trained 4-64-3 default · log", width) == expected


@pytest.mark.parametrize(("max_size", "expected"), [(9, [2, 3, 4]), (6, [2, 4]), (0, [4])])
def test_fit_items_drops_only_indices_in_drop_order(max_size, expected):
    assert fit_items([2, 3, 4], max_size, sum, drop_order=[1, 0]) == expected
