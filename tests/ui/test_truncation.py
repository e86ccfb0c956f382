"""No view truncates a figure, a status line or a pane title at 80×24."""

import re

import pytest

from tests.support.app_driver import run_app
from tui_nn.ui.widgets.canvas import Canvas

# An ellipsis directly after a number, or in the last words of an item that has a number
TRUNCATED_FIGURE_PATTERN = re.compile(r"\d[.,%]?…|\d (?:of|·)[^│┃…]{0,12}\S…|[·±] ?…")


def write_table(path, format_target):
    rows = [
        f"{index % 7 * 1.125},{index % 5 * 1234.5},{index % 3},{index / 8},{format_target(index)}"
        for index in range(120)
    ]
    path.write_text("\n".join(["length,mass,count,age,target", *rows]))
    return path


def write_daily_series(path):
    rows = [
        f"2024-{month:02}-{day:02},{1234567 + 4321 * (day % 7) + day * month}"
        for month, day_count in ((1, 31), (2, 29))
        for day in range(1, day_count + 1)
    ]
    path.write_text("\n".join(["date,value", *rows]))
    return path


@pytest.fixture(
    params=["digits.pkl", "letters.pkl", "xor.csv", "seasonal.csv", "classes", "numbers", "daily"]
)
def data_path(request, samples, tmp_path):
    path = tmp_path / "data.csv"
    match request.param:
        case "classes":
            return write_table(path, lambda index: f"a long class name {'abc'[index % 3]}")
        case "numbers":
            return write_table(path, lambda index: index**3 * 1.25)
        case "daily":
            return write_daily_series(path)
    return samples / request.param


def find_truncations(driver):
    """Return the truncated figures and border texts, and the lines that overflow their pane."""
    truncations = TRUNCATED_FIGURE_PATTERN.findall(driver.text)
    truncations += re.findall(r"[─━] [^─━]*… [─━]", driver.text)
    for pane in driver.app.screen.query(Canvas):
        if pane.region.area:
            texts = ("".join(text for text, _ in line).rstrip() for line in pane.lines)
            truncations += [text for text in texts if len(text) > pane.size.width]
    return truncations


def get_focused_views(driver):
    return list(driver.app.screen.query("View:focus-within"))


async def show_next_view(driver):
    previous_views = get_focused_views(driver)
    await driver.press("]")
    await driver.wait_until(lambda: get_focused_views(driver) not in ([], previous_views))
    await driver.wait_until_idle(0.1)


async def test_no_view_truncates_figures(data_path):
    async with run_app(data_path, epochs=20) as driver:
        await driver.train()
        visited_types = set()
        while (view_type := type(get_focused_views(driver)[0])) not in visited_types:
            visited_types.add(view_type)
            assert not find_truncations(driver), driver.text
            await show_next_view(driver)
        assert len(visited_types) >= 3
