"""The worker process. In a thread, training would delay every key press by holding the GIL.

Each message is a header (request id, payload size) and a pickle, on pipes that only the app holds.
The app sends (working directory, work) under increasing ids, or an empty payload to stop that
request. Each request gets any number of Progress replies, then its result or an error.
"""

import os
import pickle
import queue
import struct
import sys
import threading
from functools import partial
from typing import Any

from tui_nn.workspace.crash_log import to_user_error

HEADER = struct.Struct("!QQ")
THREAD_LIMIT_EXIT_CODE = 75  # The system refused to start a thread


def pack_message(request_id: int, message: object) -> bytes:
    payload = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(request_id, len(payload)) + payload


def pack_stop_message(request_id: int) -> bytes:
    return HEADER.pack(request_id, 0)


def main() -> None:
    """Run requests from standard input until the app closes the pipe."""
    os.nice(10)  # Interactive processes of all users take priority over training.
    reply_stream = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Output from print() must not corrupt the reply stream.
    request_queue: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()
    stopped_ids: set[int] = set()
    try:
        threading.Thread(
            target=_read_requests, args=(request_queue, stopped_ids), daemon=True
        ).start()
    except RuntimeError:
        sys.exit(THREAD_LIMIT_EXIT_CODE)

    import numpy.random  # noqa: F401 - loaded now, so that the first job starts at once

    from tui_nn.training.progress import JobStoppedError

    def send_reply(request_id: int, message: object) -> bool:
        """Send `message`, and return whether the app has asked to stop `request_id`."""
        try:
            reply_stream.write(pack_message(request_id, message))
            reply_stream.flush()
        except BrokenPipeError:
            os._exit(0)  # The app has exited, and _read_requests has not noticed yet.
        return request_id in stopped_ids

    while True:
        result: Any
        request_id, payload = request_queue.get()
        try:
            working_directory, work = pickle.loads(payload)
            os.chdir(working_directory)
            result = work(partial(send_reply, request_id))
        except JobStoppedError as error:
            result = error
        except Exception as error:
            result = to_user_error(error)
        send_reply(request_id, result)


def _read_requests(
    request_queue: queue.SimpleQueue[tuple[int, bytes]], stopped_ids: set[int]
) -> None:
    """Queue incoming requests and record stop requests. Exit the process at end of input."""
    request_stream = sys.stdin.buffer
    while len(header := request_stream.read(HEADER.size)) == HEADER.size:
        request_id, payload_size = HEADER.unpack(header)
        if payload_size:
            request_queue.put((request_id, request_stream.read(payload_size)))
        else:
            stopped_ids.add(request_id)
    os._exit(0)  # The app has exited or was killed.


if __name__ == "__main__":
    main()
