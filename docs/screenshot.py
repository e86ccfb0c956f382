"""Makes the README's picture from the running app: python -m docs.screenshot"""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from tests.support.app_driver import run_app
from tui_nn.workspace import paths as paths_module


async def main():
    async with run_app(paths_module.get_examples_directory() / "shapes.pkl", (80, 24)) as driver:
        await driver.train()
        # A swallow with one cell changed, and the flips that make it another class
        await driver.press("tab", "enter", "tab", *["down"] * 4, "space", "f")
        await driver.wait_for_text("Apply")
        await driver.wait_until_idle()
        svg = driver.app.export_screenshot()
    # Without the web font, so that viewing it fetches nothing
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.S)
    Path(__file__).with_suffix(".svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data_directory:
        os.environ |= {"XDG_DATA_HOME": data_directory, "TERM": "xterm-256color"}
        os.environ.pop("NO_COLOR", None)
        asyncio.run(main())
