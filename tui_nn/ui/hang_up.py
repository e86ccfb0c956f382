"""Exit on terminal hang-up, detected by polling because SIGHUP may be ignored or not sent."""

import os
import select
import signal
from collections.abc import Callable
from typing import NoReturn

exit_callbacks: list[Callable[[], object]] = []  # Each must be safe to call from several threads.


def wait_for_hang_up() -> None:
    """Block until standard input hangs up, and then exit the process."""
    poller = select.poll()
    poller.register(0, select.POLLHUP)
    if any(event_mask & (select.POLLHUP | select.POLLERR) for _, event_mask in poller.poll()):
        exit_after_hang_up()


def exit_after_hang_up() -> NoReturn:
    """Run `exit_callbacks`, and exit the process with the status of SIGHUP."""
    try:
        for callback in exit_callbacks:
            callback()
    finally:
        os._exit(128 + signal.SIGHUP)
