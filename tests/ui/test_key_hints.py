"""Hints after an unbound key or a wrong command, and the order of classes and files."""

import shutil

import pytest

from tests.support.app_driver import run_app
from tui_nn.cli import main
from tui_nn.formats.read_options import ReadOptions
from tui_nn.workspace.session import Session


@pytest.fixture
def shapes_path(samples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copy(samples / "shapes.pkl", tmp_path / "mine.pkl")


@pytest.mark.parametrize(("letter", "hint"), [("Q", "Caps Lock"), ("τ", "Latin"), ("z", "? lists")])
async def test_unbound_letter_shows_hint(shapes_path, letter, hint):
    async with run_app(shapes_path) as driver:
        await driver.press("c")
        assert "does nothing" not in driver.unwrapped_text
        await driver.press(letter)
        await driver.wait_for_text(f"{letter} does nothing here")
        assert hint in driver.unwrapped_text


async def test_high_class_digit_adds_only_one_class_button(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.press("space", "7", "enter", "0")
        await driver.wait_for_text("2 squares ┃")
        assert "┃ 7 ┃" in driver.unwrapped_text


async def test_file_picker_lists_user_files_before_examples_of_same_kind(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        await driver.press("]", "f")
        await driver.wait_for_text("Test on")
        listing = driver.text.partition("Test on")[2]
        assert listing.index("mine.pkl") < listing.index("digits.pkl") and "xor" not in listing


def test_train_command_on_step_file_suggests_explain(samples, capsys):
    assert main(["train", str(samples / "lab-step.toml")]) == 1
    assert "tui-nn explain" in capsys.readouterr().err


async def test_concurrent_session_switches_display_last_session(shapes_path, samples):
    async with run_app(shapes_path) as driver:
        paths = samples / "seasonal.csv", samples / "xor.csv"
        sessions = [Session.open(path, ReadOptions(), {}) for path in paths]
        for session in sessions:
            driver.app.controller.start_flow(driver.app.controller.set_session(session))
        await driver.wait_for_text("xor.csv ·")
        await driver.wait_until_idle(0.2)
        assert "Decision map" in driver.text and "Series" not in driver.text
