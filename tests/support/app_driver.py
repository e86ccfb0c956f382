"""A driver for the app under Textual's pilot, with real files and a real worker process."""

import time
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from tui_nn.formats.read_options import ReadOptions
from tui_nn.ui.app import TuiNN
from tui_nn.workspace.document import Document
from tui_nn.workspace.session import Session


class AppDriver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def session(self):
        return self.app.controller.session

    @property
    def data(self):
        return self.session.data

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def unwrapped_text(self):
        """Return the screen text with each run of whitespace collapsed to one space."""
        return " ".join(self.text.split())

    async def press(self, *keys):
        """Press `keys`. Unlike `pilot.press`, do not wait for an idle CPU: training uses it."""
        for key in keys:
            name, character = (_character_to_key(key), key) if len(key) == 1 else (key, None)
            await self._post_event(events.Key(name, " " if key == "space" else character))

    async def submit_text(self, text):
        """Replace the focused field's content with `text`, and press Enter."""
        await self.press("ctrl+u", *text, "enter")

    async def paste(self, text):
        await self._post_event(events.Paste(text))

    async def wait_for_text(self, expected_text):
        await self.wait_until(lambda: expected_text in self.unwrapped_text)

    async def wait_until(self, condition, seconds=40):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"Timed out with this screen:\n{self.text}"
            await self.pilot.pause(0.01)

    async def train(self):
        run_count = len(self.session.runs)
        await self.press("t")
        await self.wait_until(lambda: len(self.session.runs) > run_count)
        await self.wait_until_idle()

    async def wait_until_idle(self, seconds=0.05):
        await self.wait_until(lambda: not self.session.job)
        await self.pilot.pause(seconds)

    async def _post_event(self, event):
        self.app.post_message(event)
        for _ in range(2):  # Once for the key, and once for a dialog that it opens
            await self.pilot.pause(0.001)


@asynccontextmanager
async def run_app(path, size=(80, 24), read_options=None, **training_options):
    """Run the app on `path` in a terminal of `size` (columns, rows), and yield its driver."""
    session = Session(
        Document.open(path, ReadOptions.parse(**read_options or {})), training_options
    )
    async with TuiNN(session).run_test(size=size) as pilot:
        await pilot.pause(0.01)
        yield AppDriver(pilot)
