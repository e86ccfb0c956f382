"""Conversion of unexpected exceptions to user errors, with a traceback log."""

import errno
import os
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

from tui_nn import __version__, storage
from tui_nn.errors import UserError
from tui_nn.workspace import paths as paths_module

THREAD_LIMIT_ERROR = UserError(
    "The operating system refused to start a thread or process.",
    "End some of your other programs, or ask for a higher ulimit -u.",
)


def to_user_error(error: BaseException) -> UserError:
    """Convert `error` to a UserError, and log the traceback if it is an internal error."""
    if isinstance(error, UserError):
        return error
    if isinstance(error, MemoryError):
        return UserError("There is not enough memory.", "Use less data or a smaller network.")
    if "can't start new thread" in str(error) or getattr(error, "errno", 0) == errno.EAGAIN:
        return THREAD_LIMIT_ERROR
    log_header = f"tui-nn {__version__}, Python {sys.version}, {time.ctime()}\n"
    log_path = write_private_file(
        "fault.log",
        (log_header + "".join(traceback.format_exception(error))).encode(errors="replace"),
    )
    details = f"the details are in {log_path}" if log_path else f"it was {error!r}"
    return UserError(f"tui-nn had an internal error; {details}.")


def write_private_file(name: str, content: bytes) -> Path | None:
    """Write `content` to a new file with mode 0600, and return its path.

    The file is named after `name`, in the data directory or else the temporary directory. Return
    None if neither is writable.
    """
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    with suppress(UserError):
        paths_module.make_data_directory()
    for directory in (paths_module.get_data_directory(), None):
        with suppress(OSError):
            descriptor, path = tempfile.mkstemp(suffix, f"{stem[:40]}-", directory)
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                storage.sync_file(descriptor)
            return Path(path)
    return None
