"""Class renaming, pending outputs and crashes cause no wrong label, lost work or traceback."""

import os
import re
import resource
import shutil
import sys
from pathlib import Path

import pytest

import tui_nn
from tests.support.app_driver import run_app
from tests.support.terminal import APP_COMMAND, ENTER, Terminal
from tui_nn.workspace import paths as paths_module

pytestmark = pytest.mark.slow


@pytest.fixture
def shapes_path(tmp_path, samples, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copy(samples / "shapes.pkl", tmp_path / "mine.pkl")


async def rename_class(driver, digit, name):
    await driver.press(digit, "n", *name, "down", "enter")
    await driver.wait_for_text(f"is now {name}")


async def test_swapped_class_names_persist_after_edit_and_restart(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        await driver.wait_until(paths_module.get_cached_model_path(shapes_path).exists)
        for digit, name in (("0", "bird"), ("1", "swallow"), ("0", "arrow")):
            await rename_class(driver, digit, name)
        await driver.press("space", "2", "enter")
    async with run_app(shapes_path) as driver:
        await driver.press("tab", "enter")
        assert "Looks like arrow" in driver.unwrapped_text
        assert driver.session.model.classes == ["arrow", "swallow", "squares"]


async def test_class_renamed_during_training_is_renamed_in_the_model(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        driver.session.options = {"epochs": 1_000_000}
        await driver.press("t")
        await driver.wait_for_text("training…")
        await driver.wait_for_text("% error")
        await rename_class(driver, "0", "bird")
        await driver.press("enter", "t")
        await driver.wait_for_text("Stopped 25-")
        assert (
            driver.session.model.classes[0] == "bird" and "training…" not in driver.unwrapped_text
        )


async def test_new_class_does_not_inherit_predictions_of_removed_class(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.train()
        await driver.press("0", "n", "down", "down", "down", "enter", "n", *"cat", "enter", "enter")
        assert driver.data.classes[0] == "cat"
        assert driver.session.model.classes[0] == "(removed)"


async def test_selecting_cached_run_restores_its_settings(shapes_path):
    async with run_app(shapes_path, recipe="textbook", hidden=(4,), epochs=5) as driver:
        await driver.train()
        await driver.wait_until(paths_module.get_cached_model_path(shapes_path).exists)
    async with run_app(shapes_path) as driver:
        await driver.press("m", "enter")
        await driver.train()
        assert "25-4-3 textbook" in driver.unwrapped_text and len(driver.session.model.errors) == 5


async def test_report_includes_test_file_and_is_not_preempted_by_training(shapes_path, samples):
    tui_nn.save(tui_nn.load(shapes_path).take([0, 1]), "second.pkl")
    async with run_app(shapes_path) as driver:
        await driver.train()
        await driver.press("]", "f", *"second", "enter")
        await driver.wait_for_text("Score on training data")
        await driver.press("w", "enter", "enter", "enter", "t")
        await driver.wait_until(lambda: len(driver.session.runs) == 2)
    page = Path("mine-report/report.md").read_text()
    assert "second.pkl, 2 samples" in page and "--test second.pkl" in page


async def test_step_diagram_shows_small_value_in_scientific_notation(tmp_path):
    step_toml = "inputs = [0.000189, 1]\ntargets = [1]\nweights = [[[1, 1]], [[1]]]\n"
    (tmp_path / "step.toml").write_text(step_toml)
    async with run_app(None) as driver:
        await driver.press("o", *str(tmp_path / "step.toml"), "enter")
        await driver.wait_for_text("x1 2e-4")


@pytest.mark.parametrize(
    ("keys", "name"), [("\r\r\r", "mine-report/report.md"), ("csv\r\r", "mine.csv")]
)
def test_quit_waits_for_pending_output(shapes_path, keys, name):
    with Terminal([*APP_COMMAND, shapes_path]) as terminal:
        terminal.wait_for_text("No model yet")
        terminal.send_keys(f"w{keys}q")
        assert terminal.wait_for_exit() == 0
        assert f"Wrote {name}".encode() in terminal.received[-200:]
    assert Path(name).exists()


def test_crash_prints_message_writes_log_and_rescues_edits(shapes_path):
    crashing_script = (
        "import sys; from tui_nn.cli import main; from tui_nn.ui.dialogs.help import HelpDialog;"
        "HelpDialog.compose_body = None; sys.exit(main())"
    )
    shapes_path.chmod(0o444)
    with Terminal([sys.executable, "-c", crashing_script, shapes_path], size=(250, 24)) as terminal:
        terminal.wait_for_text("No model yet")
        terminal.send_keys(" 0" + ENTER)
        terminal.wait_for_text("─ Save as")
        terminal.send_keys("\x1b")
        terminal.wait_until(lambda: "─ Save as" not in terminal.text)
        terminal.send_keys("?")
        assert terminal.wait_for_exit() == 1 and terminal.is_restored
        output = terminal.received.decode()
    log_path, rescue_path = map(
        Path, re.search(r"details are in (\S+)\. .*edits are in (\S+)\.", output).groups()
    )
    assert "Traceback" not in output and "TypeError" in log_path.read_text()
    assert len(tui_nn.load(rescue_path)) == 4
    log_path.unlink()


@pytest.mark.parametrize("deletion_time", ["before", "after"])
def test_deleted_working_directory_falls_back_to_home(shapes_path, tmp_path, home, deletion_time):
    (deleted_directory := tmp_path / "gone").mkdir()
    name, prepare = (
        (shapes_path, deleted_directory.rmdir)
        if deletion_time == "before"
        else ("../mine.pkl", lambda: None)
    )
    with Terminal([*APP_COMMAND, name], cwd=deleted_directory, prepare=prepare) as terminal:
        terminal.wait_for_text("No model yet")
        if deletion_time == "after":
            deleted_directory.rmdir()
        terminal.send_keys(" 0" + ENTER + "t")
        terminal.wait_for_text("4 of 4 right")
        terminal.send_keys("wcsv\r\r")
        terminal.wait_for_text("Wrote mine.csv")
    assert len(tui_nn.load(shapes_path)) == len(tui_nn.load(home / "mine.csv")) == 4


def test_thread_limit_exits_with_message_and_no_traceback(shapes_path):
    def limit_threads():
        # Root is exempt from RLIMIT_NPROC, so make the thread stack exceed the address space.
        resource.setrlimit(resource.RLIMIT_NPROC, (1, 1))
        if os.geteuid() == 0:
            resource.setrlimit(resource.RLIMIT_STACK, (1 << 32, resource.RLIM_INFINITY))
            resource.setrlimit(resource.RLIMIT_AS, (1 << 31, 1 << 31))

    with Terminal([*APP_COMMAND, shapes_path], prepare=limit_threads) as terminal:
        assert terminal.wait_for_exit() == 1
        assert b"ulimit -u" in terminal.received and b"Traceback" not in terminal.received


async def test_second_paste_replaces_the_notice_of_the_first(tmp_path):
    async with run_app(tmp_path / "s.csv", read_options={"kind": "series"}) as driver:
        await driver.paste("4\n5")
        await driver.paste("6\n7\n8")
        assert "Added 3 values" in driver.unwrapped_text
