"""Text snapshots of the main views. Float64 recipes give the same numbers on every platform."""

import re

import pytest

from tests.support.app_driver import run_app

TRAIN_KEY = "t"
SCREENS = {
    "draw-untrained": ("shapes.pkl", []),
    "draw": ("shapes.pkl", [TRAIN_KEY, "tab", "down", "enter", "tab", "e"]),
    "test": ("digits.pkl", ["]"]),
    "table-test": ("xor.csv", [TRAIN_KEY, "]"]),
    "network-units": ("shapes.pkl", [TRAIN_KEY, "]", "]", "s"]),
    "network-diagram": ("xor.csv", [TRAIN_KEY, "]", "]", "comma"]),
    "network-series": ("lab-series.csv", [TRAIN_KEY, "]"]),
    "step": ("lab-step.toml", ["space", "space"]),
    "forecast": ("lab-series.csv", [TRAIN_KEY]),
    "table": ("xor.csv", [TRAIN_KEY]),
    "recipe": ("shapes.pkl", ["r"]),
    "help": ("shapes.pkl", ["?"]),
}


@pytest.mark.parametrize("size", [(80, 24), (140, 40)], ids=["small", "large"])
@pytest.mark.parametrize("name", SCREENS)
@pytest.mark.slow
async def test_screen_text_matches_snapshot(name, size, snapshot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example, keys = SCREENS[name]
    async with run_app(None, size) as driver:
        await driver.press("o", *example, "enter")
        await driver.wait_for_text(f"{example} ·")
        recipe = "lab" if name == "forecast" else "textbook"
        if not driver.session.step_file_path:
            driver.session.options = {"recipe": recipe, "epochs": 40}
            driver.app.main_screen.update_from_session()
        for key in keys:
            await (driver.train() if key == TRAIN_KEY else driver.press(key))
        await driver.wait_until_idle()
        assert re.sub(r"\d\.\d\d s", "0.00 s", driver.text) == snapshot
