"""The Textual app: themes, startup and error handling."""

import asyncio
import gc
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, override

from textual import events
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.driver import Driver
from textual.screen import Screen

from tui_nn.formats.read_options import ReadOptions
from tui_nn.text.plots import load_plotext
from tui_nn.ui import keys, themes
from tui_nn.ui.controller import Controller
from tui_nn.ui.screen import MainScreen
from tui_nn.ui.textual_compat import QuietExitApp
from tui_nn.workspace import crash_log
from tui_nn.workspace.session import Session

_FILE_POLL_SECONDS = 1.0  # Interval between checks for the edits of other windows


class TuiNN(QuietExitApp):
    TITLE = "tui-nn"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(
        self,
        session: Session,
        pending_read_options: ReadOptions | None = None,
        driver_class: type[Driver] | None = None,
    ) -> None:
        """Create the app. With `pending_read_options`, it reads the session's file on start."""
        super().__init__(driver_class=driver_class, ansi_color="NO_COLOR" in os.environ or None)
        self.controller = Controller(session)
        self.controller.display = self.main_screen = MainScreen(self.controller)
        self._pending_read_options = pending_read_options
        for theme in themes.THEMES:
            self.register_theme(theme)
        has_few_colours = self.no_color or self.console.color_system in (None, "standard")
        self.theme = (
            themes.TERMINAL.name
            if has_few_colours
            else themes.load_theme_name(self.available_themes)
        )
        self.stylesheet.set_variables(self.get_css_variables())
        self._applied_theme = self.theme

    @override
    def refresh_css(self, animate: bool = True) -> None:
        """Reparse the styles only if the theme changed, which saves 5% of the startup time."""
        if self._applied_theme != self.theme:
            self._applied_theme = self.theme
            super().refresh_css(animate)

    @override
    def get_default_screen(self) -> MainScreen:
        return self.main_screen

    def on_mount(self) -> None:
        self.controller.notify_file_opened()
        self.call_after_refresh(self._start_background_tasks)

    def _start_background_tasks(self) -> None:
        gc.freeze()
        gc.enable()
        self.run_worker(self.controller.worker_process.start_in_advance())
        self.run_worker(load_plotext, thread=True, exit_on_error=False)
        self.set_interval(_FILE_POLL_SECONDS, self.controller.poll_file)
        self.watch(self, "theme", themes.save_theme_name, init=False)
        if self._pending_read_options:
            self.main_screen.read_initial_file(self._pending_read_options)

    async def on_unmount(self) -> None:
        await self.controller.worker_process.close()

    @override
    async def on_event(self, event: events.Event) -> None:
        is_input_event = isinstance(event, events.Key | events.MouseDown | events.Paste)
        if is_input_event and not event.is_forwarded and self.main_screen.notice:
            self.main_screen.set_notice(None)
            if self.screen is self.main_screen:
                self.controller.acknowledge_rescues()
        try:
            await super().on_event(event)
        except Exception as error:  # Key bindings run their actions within this call.
            if not is_input_event:
                raise
            self.controller.show_error(crash_log.to_user_error(error))

    @override
    def record_fatal_error(self, error: BaseException) -> None:
        self.controller.fatal_error = crash_log.to_user_error(error)

    @override
    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for binding in (
            keys.list_described_bindings(self.main_screen.view, self.main_screen)
            if screen is self.main_screen
            else ()
        ):
            press_key = partial(self.simulate_key, binding.first_key)
            yield SystemCommand(binding.description, f"Key: {binding.key_display}", press_key)
        yield SystemCommand("Theme", "Change the colours", self.action_change_theme)

    def exit_from_signal(self, return_code: int) -> None:
        """Schedule an exit with `return_code`. Safe to call from a signal handler."""
        with suppress(RuntimeError):  # Not running yet, or no longer
            asyncio.get_running_loop().call_soon_threadsafe(
                partial(self.exit, return_code=return_code)
            )

    @override
    async def action_quit(self) -> None:
        self.main_screen.request_quit()
