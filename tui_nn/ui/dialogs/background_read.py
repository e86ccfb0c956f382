"""Cancellable file reading in a thread, so that dialogs stay responsive."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from tui_nn.formats.read_options import ReadOptions
from tui_nn.training.progress import JobStoppedError

type Reader[Result] = Callable[[Path, ReadOptions, Callable[[float], None]], Result]


async def read_in_background[Result](
    reader: Reader[Result],
    path: Path,
    options: ReadOptions,
    is_cancelled: Callable[[], bool],
    progress_callback: Callable[[float], None] | None = None,
) -> Result:
    """Call `reader` on `path` and `options` in a thread, and return its result.

    Raise JobStoppedError at the first progress report for which `is_cancelled` returns True.
    `progress_callback` receives the fraction read. Both are called in the reading thread.
    """

    def handle_progress(fraction: float) -> None:
        if is_cancelled():
            raise JobStoppedError
        if progress_callback:
            progress_callback(fraction)

    return await asyncio.to_thread(reader, path, options, handle_progress)
