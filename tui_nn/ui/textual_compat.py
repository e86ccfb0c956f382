"""Subclasses that depend on private names of Textual. Check them after each upgrade."""

import asyncio
import codecs
import os
import select
from contextlib import suppress
from typing import override

from textual import events
from textual._xterm_parser import XTermParser
from textual.app import App, ScreenStackError
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message
from textual.message_pump import MessagePump
from textual.widget import Widget
from textual.worker import WorkerFailed

from tui_nn.ui.hang_up import exit_after_hang_up

_INPUT_EVENTS = (events.Key, events.Paste, events.MouseDown, events.MouseUp)
# One round each for the field, its dialog and the next dialog. More rounds add input latency.
_DRAIN_ROUNDS = 3


class QuietExitApp(App[None]):
    """An app that exits without printing a traceback when a widget or worker raises."""

    def record_fatal_error(self, error: BaseException) -> None:
        """Store `error`, the first unhandled exception, to report it after the exit."""
        raise NotImplementedError

    @override
    def _handle_exception(self, error: Exception) -> None:
        if self._exception is None:
            self.record_fatal_error(error.error if isinstance(error, WorkerFailed) else error)
        super()._handle_exception(error)
        self._exit_renderables.clear()

    @override
    def _fatal_error(self) -> None:
        self._close_messages_no_wait()


class SshDriver(LinuxDriver):
    """A terminal driver that tolerates invalid bytes, hang-ups and bursts of input."""

    _input_queue: asyncio.Queue[Message] | None = None

    @override
    def start_application_mode(self) -> None:
        if self._input_queue is None:
            self._input_queue = asyncio.Queue()
            self._delivery_task = asyncio.create_task(self._deliver_messages(self._input_queue))
        super().start_application_mode()  # type: ignore[no-untyped-call]

    @override
    def run_input_thread(self) -> None:
        """Read input as the base class does, but drop invalid UTF-8 and exit at end of input."""
        parser = XTermParser()
        decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], 0.1)[0]:
                input_bytes = b""
                with suppress(OSError):
                    input_bytes = os.read(self.fileno, 4096)
                if not input_bytes:
                    exit_after_hang_up()
                if text := decoder.decode(input_bytes):
                    for message in parser.feed(text):
                        self.process_message(message)
            for message in parser.tick():
                self.process_message(message)

    @override
    def send_message(self, message: Message) -> None:
        assert self._input_queue is not None
        self._loop.call_soon_threadsafe(self._input_queue.put_nowait, message)

    async def _deliver_messages(self, input_queue: asyncio.Queue[Message]) -> None:
        """Post each message in `input_queue` only after the previous input event was handled.

        A slow link delivers many at once. Textual would race them, so that the `c` of a class
        name typed after `n` could clear the grid.
        """
        app = self._app
        while True:
            message = await input_queue.get()
            was_in_dialog = len(app.screen_stack) > 1
            app.post_message(message)
            if isinstance(message, _INPUT_EVENTS):
                await _wait_until_drained(app)
                # The main screen's keys are priority bindings, which the app has now run.
                if (
                    was_in_dialog
                    or len(app.screen_stack) > 1
                    or not isinstance(message, events.Key)
                ):
                    with suppress(ScreenStackError):
                        for _ in range(_DRAIN_ROUNDS):
                            for node in (app.focused or app.screen).ancestors_with_self:
                                await _wait_until_drained(node)


async def _wait_until_drained(node: MessagePump) -> None:
    """Wait, for at most 1 s, until `node` has handled the messages now in its queue."""
    drained_future = asyncio.get_running_loop().create_future()
    if node.is_running and node.call_later(lambda: drained_future.set_result(None)):
        # A widget that is being removed may end without running the callback.
        widget_tasks = [node.task] if isinstance(node, Widget) else []
        await asyncio.wait(
            [drained_future, *widget_tasks], timeout=1, return_when=asyncio.FIRST_COMPLETED
        )
