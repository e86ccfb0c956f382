"""The client of the worker process."""

import asyncio
import itertools
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tui_nn.errors import UserError
from tui_nn.training.progress import Progress
from tui_nn.ui.worker.process import HEADER, THREAD_LIMIT_EXIT_CODE, pack_message, pack_stop_message
from tui_nn.workspace import paths as paths_module
from tui_nn.workspace.crash_log import THREAD_LIMIT_ERROR


class WorkerProcess:
    """Runs one request at a time. Replies carry its id, so no request gets another's reply."""

    def __init__(self) -> None:
        self.process: asyncio.subprocess.Process | None = None
        self._request_lock = asyncio.Lock()
        self._request_ids = itertools.count(1)
        self._pending_header = b""  # Header of a reply whose payload has not been read yet

    async def start_in_advance(self) -> None:
        """Start the process, so that the first job does not wait for its imports."""
        async with self._request_lock:
            with suppress(OSError, RuntimeError):  # The first job reports the error.
                await self._ensure_started()

    async def run_job[Result](
        self,
        work: Callable[..., Result],
        progress_callback: Callable[[Progress], bool] = lambda _: False,
    ) -> Result:
        """Call `work` in the worker process, with a progress callback as its one argument.

        `progress_callback` receives each Progress, and returns True to stop the job.
        """
        async with self._request_lock:
            paths_module.leave_deleted_directory()
            try:
                reply = await self._send_request(work, progress_callback)
            except (OSError, EOFError) as error:
                exit_code = await self.close(timeout=0.2)
                if exit_code == THREAD_LIMIT_EXIT_CODE or isinstance(error, BlockingIOError):
                    raise THREAD_LIMIT_ERROR from error
                raise UserError(
                    "The training process ended unexpectedly; your samples are safe.",
                    "Press t to train again.",
                ) from error
        if isinstance(reply, Exception):
            raise reply
        result: Result = reply
        return result

    async def close(self, timeout: float = 0) -> int | None:
        """Wait `timeout` seconds for the process to exit, kill it, and return its exit code."""
        process, self.process = self.process, None
        if not (process and process.stdin):
            return None
        process.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), timeout)
        with suppress(ProcessLookupError):
            process.kill()
        return await process.wait()

    async def _send_request(
        self, work: Callable[..., object], progress_callback: Callable[[Progress], bool]
    ) -> Any:
        """Send `work` and return its final reply. An exception or cancellation stops it."""
        process, request_id = await self._ensure_started(), next(self._request_ids)
        assert process.stdin and process.stdout
        process.stdin.write(pack_message(request_id, (Path.cwd(), work)))
        try:
            while isinstance(reply := await self._read_reply(process.stdout, request_id), Progress):
                if progress_callback(reply):
                    process.stdin.write(pack_stop_message(request_id))
        except BaseException:
            if not process.stdin.is_closing():
                process.stdin.write(pack_stop_message(request_id))
            raise
        return reply

    async def _read_reply(self, reply_stream: asyncio.StreamReader, request_id: int) -> object:
        """Return the next reply to `request_id`, discarding replies to earlier requests."""
        while True:
            self._pending_header = self._pending_header or await reply_stream.readexactly(
                HEADER.size
            )
            reply_id, payload_size = HEADER.unpack(self._pending_header)
            payload = await reply_stream.readexactly(payload_size)
            self._pending_header = b""
            if reply_id == request_id:
                return pickle.loads(payload)

    async def _ensure_started(self) -> asyncio.subprocess.Process:
        if not self.process or self.process.returncode is not None:
            self._pending_header = b""
            self.process = await asyncio.create_subprocess_exec(
                # With -P, a student's own random.py in the working directory is not imported.
                *(sys.executable, "-P", "-m", "tui_nn.ui.worker.process"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )
        return self.process
