"""Every menu, dialog and palette entry runs, and every pane fits on the screen."""

import shutil

import numpy as np
import pytest
from textual.command import CommandPalette

import tui_nn
from tests.support.app_driver import run_app
from tui_nn.ui.dialogs.dialog import PickerDialog
from tui_nn.ui.dialogs.preview import LoadingDialog
from tui_nn.ui.widgets.canvas import Canvas

EXAMPLE_FILES = ["shapes.pkl", "lab-series.csv", "xor.csv", "not.csv", "flowers.csv"]


@pytest.fixture
def copy_example(tmp_path, samples, monkeypatch):
    """Return a function that copies an example file into an empty working directory."""
    (working_directory := tmp_path / "inner" / "work").mkdir(parents=True)
    monkeypatch.chdir(working_directory)

    def copy_file(name):
        if name == "flowers.csv":
            inputs = np.random.default_rng(0).normal(size=(30, 4)).round(2)
            tui_nn.save(tui_nn.Table(inputs, ["iris", "rose", "lily"] * 10), name, overwrite=True)
            return working_directory / name
        return shutil.copy(samples / name, working_directory / name)

    return copy_file


async def close_dialogs(driver):
    """Accept the defaults of up to three dialogs, then cancel any that remain."""
    for key in ["enter"] * 3 + ["escape"] * 3:
        await driver.wait_until(lambda: not isinstance(driver.app.screen, LoadingDialog))
        await driver.wait_until_idle(0.002)
        if len(driver.app.screen_stack) > 1:
            await driver.press(key)
    await driver.wait_until_idle(0.002)
    await driver.wait_until(lambda: not isinstance(driver.app.screen, LoadingDialog))
    assert driver.app.is_running and len(driver.app.screen_stack) == 1


@pytest.mark.slow
@pytest.mark.parametrize("is_trained", [False, True], ids=["untrained", "trained"])
@pytest.mark.parametrize("name", EXAMPLE_FILES[:3])
@pytest.mark.parametrize("keys", ["o", "w", "n", "0n", "m", "r", "]f"])
async def test_every_menu_entry_returns_to_main_screen(copy_example, name, is_trained, keys):
    path = copy_example(name)
    async with run_app(path, epochs=3) as driver:
        if is_trained:
            await driver.train()
        session, entry_index, entry_count = driver.session, 0, 1
        while entry_index < entry_count:
            if driver.session is not session or keys == "]f":
                await driver.app.controller.set_session(session)
            await driver.press(*keys)
            await driver.wait_until_idle(0.002)
            if isinstance(driver.app.screen, PickerDialog):
                entry_count = min(driver.app.screen.choice_list.row_count, 30)
                driver.app.screen.choice_list.move_cursor(entry_index)
            await close_dialogs(driver)
            entry_index += 1


@pytest.mark.slow
@pytest.mark.parametrize("is_trained", [False, True], ids=["untrained", "trained"])
@pytest.mark.parametrize("name", [*EXAMPLE_FILES[:3], "lab-step.toml"])
async def test_every_palette_command_returns_to_main_screen(copy_example, name, is_trained):
    async with run_app(None, epochs=3) as driver:
        await driver.press("o", *name, "enter")
        await driver.wait_for_text(f"{name} ·")
        if is_trained and not driver.session.step_file_path:
            driver.session.options = {"epochs": 3}
            await driver.train()
        app, session, executed_titles = driver.app, driver.session, set()
        for tab in app.main_screen.tabs:
            await app.main_screen.switch_tab(tab)
            for command in list(app.get_system_commands(app.main_screen)):
                if command.title == "Quit" or command.title in executed_titles:
                    continue
                executed_titles.add(command.title)
                if app.controller.session is not session:
                    await app.controller.set_session(session)
                await app.main_screen.switch_tab(tab)
                command.callback()
                await driver.pilot.pause(0.002)
                await close_dialogs(driver)
        assert len(executed_titles) > 12


async def test_first_open_menu_entry_opens_default_sample_file(copy_example):
    async with run_app(copy_example("xor.csv")) as driver:
        await driver.press("o", "enter")
        await driver.wait_for_text("samples.pkl · saved")


@pytest.mark.parametrize("size", [(5, 3), (1, 1), (30, 6)])
@pytest.mark.parametrize("key", ["ctrl+p", *"owrn?"])
async def test_dialog_in_tiny_terminal_does_not_crash(copy_example, size, key):
    async with run_app(copy_example("shapes.pkl"), size) as driver:
        await driver.press(key)
        await driver.pilot.pause(0.3 if isinstance(driver.app.screen, CommandPalette) else 0.01)
        await driver.press("down", "down", "pagedown", "pageup", "e", "escape")
        await driver.pilot.resize_terminal(80, 24)
        await driver.wait_for_text("Drawing 5×5")


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLE_FILES)
async def test_every_pane_fits_screen_at_each_terminal_size(copy_example, name):
    async with run_app(copy_example(name), epochs=3) as driver:
        await driver.train()
        for size in [(80, 23), (81, 24), (101, 31), (140, 40), (250, 70)]:
            await driver.pilot.resize_terminal(*size)
            for _ in driver.app.main_screen.tabs:
                await driver.press("]")
                await driver.wait_until_idle(0.002)
                view = driver.app.main_screen.view
                panes = [
                    pane
                    for pane in view.query(Canvas)
                    if all(node.display for node in pane.ancestors_with_self)
                ]
                assert panes and driver.app.main_screen.region.contains_region(view.region)
                for pane in panes:
                    assert pane.size.area and view.region.contains_region(pane.region), (size, pane)
