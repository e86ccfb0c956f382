"""The Network view's pages and heat map colours."""

import re
import shutil

import numpy as np
import pytest
from rich.color import Color, ColorSystem
from rich.style import Style

from tests.support.app_driver import run_app
from tui_nn.ui import themes
from tui_nn.ui.widgets.heat_palette import HeatPalette


@pytest.mark.parametrize("theme", [themes.DARK, themes.LIGHT], ids=["dark", "light"])
def test_ramp_colours_are_distinct_and_exact_in_256_colours(theme):
    palette, colours = HeatPalette(theme), set()
    for level in (-4, -3, -2, -1, 1, 2, 3, 4):
        colour = palette.style(f"heat{level}", Style()).color
        assert colour.downgrade(ColorSystem.EIGHT_BIT).get_truecolor() == colour.triplet
        red, green, blue = colour.triplet
        assert (blue > green > red) if level > 0 else (red > green > blue)
        colours.add(colour.triplet)
    assert len(colours) == 8


def test_terminal_theme_shows_sign_with_standard_colours():
    palette = HeatPalette(themes.TERMINAL)
    positive, negative = (
        palette.style(role, Style()).color for role in ("weak-positive", "weak-negative")
    )
    assert (positive.number, negative.number) == tuple(
        Color.parse(name).number for name in ("cyan", "yellow")
    )


async def test_outputs_page_shows_every_unit_of_a_wide_layer_as_numbers(samples):
    async with run_app(samples / "xor.csv", recipe="textbook", hidden=(30,), epochs=5) as driver:
        await driver.train()
        await driver.press("]", "]", "v")
        await driver.wait_for_text("units 1–12 of 30")
        await driver.press(*["right"] * 29)
        await driver.wait_for_text("units 25–30 of 30")
        layer = driver.session.model.network.layers[0]
        activations = 1 / (1 + np.exp(-(layer.weights @ [1, 1] + layer.biases)))
        assert " ".join(["11", *(f"{y:.2f}" for y in activations[24:])]) in driver.unwrapped_text


async def test_each_table_page_has_at_most_three_panes_and_keeps_the_focus(samples):
    async with run_app(samples / "xor.csv", epochs=5) as driver:
        await driver.train()
        await driver.press("]", "]")
        for title, pane_count in (("Weights", 3), ("Outputs", 2), ("Responses", 2)):
            await driver.wait_for_text(f"[{title}]")
            await driver.press("[", "]")
            await driver.wait_until_idle()
            assert (driver.text.count("╭"), driver.text.count("┏")) == (pane_count - 1, 1)
            assert not re.search(r"outputs \S*…|[≤>] \S*…", driver.text)
            await driver.press("v")
        await driver.wait_for_text("[Weights]")


async def test_pattern_view_has_wide_bars_and_a_training_page(samples, tmp_path):
    async with run_app(shutil.copy(samples / "shapes.pkl", tmp_path / "shapes.pkl")) as driver:
        await driver.train()
        await driver.press("]", "]", "s")
        await driver.wait_for_text("[Weights]")
        assert driver.app.main_screen.view.confidence_bars.size.width == 42
        await driver.press("v")
        await driver.wait_for_text("Trained 25-")
