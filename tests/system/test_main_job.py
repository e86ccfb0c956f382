"""Drawing, storing, training and counterfactuals in a real terminal, by one input device alone."""

import shutil

import pytest

import tui_nn
from tests.support.terminal import APP_COMMAND, DOWN, ENTER, RIGHT, TAB, Terminal

TOP_ROW = [1] * 5 + [0] * 20


@pytest.fixture
def shapes_path(tmp_path, samples):
    return shutil.copy(samples / "shapes.pkl", tmp_path / "mine.pkl")


def click_text(terminal, text, columns=slice(0, 80), click_count=1):
    """Click the lowest occurrence of `text` within `columns`."""

    def list_positions():
        rows = enumerate(row[columns] for row in terminal.text.splitlines())
        return [(columns.start + row.index(text), y) for y, row in rows if text in row]

    terminal.wait_until(list_positions)
    position = list_positions()[-1]
    for _ in range(click_count):
        terminal.click(*position)


def test_main_job_by_mouse_alone(shapes_path):
    with Terminal([*APP_COMMAND, shapes_path]) as terminal:
        click_text(terminal, "[Store]")
        terminal.wait_for_text("No class is selected")
        click_text(terminal, "[Flips]")
        terminal.wait_for_text("no model to explain")
        terminal.send_mouse_event(4, 4)
        terminal.send_mouse_event(28, 4, code=32)
        terminal.send_mouse_event(28, 4, ending="m")
        click_text(terminal, "[+ Class]")
        click_text(terminal, "[Store]")
        terminal.wait_for_text("Stored as 3")
        click_text(terminal, "[Train]")
        terminal.wait_for_text("4 of 4 right")
        terminal.wait_for_text("Looks like 3")
        click_text(terminal, "[Clear]")
        terminal.wait_for_text("Draw something")
        click_text(terminal, "0 swallow", slice(62, 80), click_count=2)
        terminal.wait_for_text("Looks like swallow")
        click_text(terminal, "squares", slice(34, 62))
        click_text(terminal, "Apply")
        terminal.wait_for_text("Looks like squares")
        click_text(terminal, "[Flips]")
        click_text(terminal, "2 squares", slice(0, 34))
        click_text(terminal, "[Store]")
        terminal.wait_for_text("Stored as squares")
    data = tui_nn.load(shapes_path)
    assert data.labels[3:] == ["3", "squares"] and data.rows[3].tolist() == TOP_ROW


def test_main_job_by_keyboard_alone(shapes_path):
    with Terminal([*APP_COMMAND, shapes_path]) as terminal:
        terminal.wait_for_text("Pick a class")
        terminal.send_keys((" " + RIGHT) * 5 + "ncap" + ENTER + ENTER + "t")
        terminal.wait_for_text("4 of 4 right")
        terminal.wait_for_text("Looks like cap")
        terminal.send_keys(TAB + "\x1b[H" + DOWN + ENTER)
        terminal.wait_for_text("Looks like arrow")
        terminal.send_keys(TAB + "ba")  # Applied as soon as the search ends
        terminal.wait_for_text("Looks like swallow")
        terminal.send_keys("u")
        terminal.wait_for_text("Looks like arrow")
        terminal.send_keys("1" + ENTER)
        terminal.wait_for_text("Stored as arrow")
    data = tui_nn.load(shapes_path)
    assert data.labels[3:] == ["cap", "arrow"] and data.rows[3].tolist() == TOP_ROW
    assert (data.cells[4] == data.cells[1]).all()
