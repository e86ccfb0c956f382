"""The Draw view's verdict, bars, most similar sample and counterfactual marks."""

import re
import shutil

import numpy as np
import pytest

import tui_nn
from tests.support.app_driver import run_app
from tui_nn.evaluation.counterfactuals import find_counterfactual
from tui_nn.ui.views.draw.similarity import SampleMatcher
from tui_nn.ui.widgets.confidence_bars import BarChart


@pytest.fixture
def shapes_path(tmp_path, samples):
    return shutil.copy(samples / "shapes.pkl", tmp_path / "mine.pkl")


def list_bars(driver):
    """Return the row and the length of each bar, with its track, in the Prediction pane."""
    rows = (row[34:62] for row in driver.text.splitlines())
    matches = (re.search("[░█▏▎▍▌▋▊▉]{10,}", row) for row in rows)
    return [(y, len(match[0])) for y, match in enumerate(matches) if match]


def list_marked_cells(driver):
    rows = enumerate(driver.text.splitlines()[3:18])
    return [(y // 3, (x - 2) // 6) for y, row in rows for x in range(34) if row[x] == "◆"]


async def test_bars_keep_their_rows_for_empty_rejected_and_recognized_drawings(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        assert "Draw something" in driver.text and "%" not in driver.text
        bars = list_bars(driver)
        assert [length for _, length in bars] == [24] * 4
        await driver.press("space")
        assert "closest: " in driver.text and list_bars(driver) == bars
        await driver.press("tab", "down", "enter", "tab", "space")
        assert "nearest sample 2" in driver.text and "1 cell differs" in driver.text
        assert list_bars(driver) == bars


async def test_flip_marks_follow_the_drawing_and_can_be_applied_and_undone(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        model, drawing = driver.session.model, driver.session.drawing
        await driver.press("tab", "enter", "tab")
        for keys in (["f"], ["space", "right", "space"], ["b", "b", "b"]):
            await driver.press(*keys)
            await driver.wait_until(lambda: not driver.app.main_screen.view.flip_search.is_running)
            await driver.wait_for_text("Apply")
            expected = find_counterfactual(model, drawing.cells, 2 if "b" in keys else None)
            assert list_marked_cells(driver) == list(expected.cells)
            assert f"to {model.classes[expected.class_index]}" in driver.text
            assert ("at most" in driver.text) != expected.is_exact
        cells_before = drawing.cells.copy()
        await driver.press("a")
        await driver.wait_for_text("already squares")
        assert model.predict(drawing.cells) == ["squares"]
        await driver.press("u", "f")
        assert (drawing.cells == cells_before).all() and "◆" not in driver.text


def test_ranked_class_keeps_its_row_until_it_is_displaced(samples):
    model, chart = tui_nn.train(tui_nn.load(samples / "digits.pkl"), epochs=1), BarChart()

    def list_names(scores_by_index):
        outputs = np.zeros((1, 10))
        outputs[0, list(scores_by_index)] = list(scores_by_index.values())
        return [line[1][0].strip() for line in chart.render(model, outputs, 26, 9)[:6:2]]

    assert list_names({7: 0.6, 2: 0.3, 5: 0.1}) == ["7", "2", "5"]
    assert list_names({7: 0.1, 2: 0.2, 5: 0.7}) == ["7", "2", "5"]
    assert list_names({7: 0.2, 9: 0.7, 5: 0.1}) == ["7", "9", "5"]
    assert list_names({9: 1.0}) == ["", "9", ""]


def test_incremental_matching_agrees_with_direct_distances():
    rng = np.random.default_rng(0)
    data = tui_nn.Patterns(rng.random((40, 6, 6)), ["a", "b"] * 20)
    matcher, cells = SampleMatcher(data), np.zeros((6, 6))
    for change_count in [1, 20, 0, 3, 36, 1] * 5:
        cells.flat[rng.choice(36, change_count, replace=False)] = rng.random(change_count)
        distances = ((data.cells[1::2] - cells) ** 2).sum(axis=(1, 2))
        assert matcher.find_most_similar(cells, "b") == 1 + 2 * distances.argmin()
    assert matcher.find_most_similar(cells, "removed") is None
