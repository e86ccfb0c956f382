"""App startup from the command line, and shutdown on signals, errors and hang-ups."""

import io
import os
import signal
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tui_nn.errors import AmbiguousFormatError, UserError
from tui_nn.formats.read_options import READ_OPTIONS, ReadOptions, is_step_file
from tui_nn.text.strings import escape_control_characters
from tui_nn.ui import hang_up
from tui_nn.workspace import paths as paths_module
from tui_nn.workspace.saved_read_options import StaleOptionsError
from tui_nn.workspace.session import Session, StepFileSession

if TYPE_CHECKING:
    from tui_nn.ui.app import TuiNN

# Larger files are read behind a progress bar instead of before the first frame.
_MAX_BLOCKING_READ_BYTES = 3_000_000
_EXIT_TIMEOUT_SECONDS = 1.0
_REQUIRED_THREAD_COUNT = 3  # Input, output and hang-up detection


def launch_app(path: Path | None, options: ReadOptions, training_options: dict[str, Any]) -> int:
    """Run the app on `path`, read with `options`, and return the exit code."""
    _check_terminal(path)
    _check_threads()
    path = path and paths_module.make_absolute(path)
    paths_module.leave_deleted_directory()
    threading.Thread(target=hang_up.wait_for_hang_up, daemon=True).start()
    os.environ.setdefault("TEXTUAL_FPS", "240")  # Otherwise a key's frame waits behind a plot's.
    os.environ.setdefault("TEXTUAL_ANIMATIONS", "none")
    # The Kitty protocol reports key codes, not letters, which breaks the layouts in ui.keys.
    os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
    # asyncio loads OpenSSL if it can, which costs time and memory, and the app has no use for it.
    sys.modules.setdefault("ssl", None)  # type: ignore[arg-type]

    # Imported here, because Textual reads the environment variables above on import.
    from tui_nn.ui.app import TuiNN
    from tui_nn.ui.textual_compat import SshDriver

    if session := _open_session(path, options, training_options):
        app = TuiNN(session, driver_class=SshDriver)
    else:
        assert path
        app = TuiNN(Session.create_placeholder(path, training_options), options, SshDriver)
    return _run_app(app)


def _open_session(
    path: Path | None, options: ReadOptions, training_options: dict[str, Any]
) -> Session | None:
    """Open `path`, or return None if reading it needs a progress bar or a dialog."""
    if path and is_step_file(path):
        if options != ReadOptions():
            flags = ", ".join(READ_OPTIONS[name].flag for name in options.values)
            raise UserError(
                f"{path.name} is a step file, which accepts no read options.",
                f"Omit {flags}.",
            )
        return StepFileSession(path, training_options)
    if path is None or not os.path.exists(path) or _is_small_file(path):  # noqa: PTH110
        try:
            return Session.open(path, options, training_options)
        except AmbiguousFormatError, StaleOptionsError:
            if path is None:
                raise
    return None


def _run_app(app: TuiNN) -> int:
    """Run `app` and return its exit code. Unsaved edits are rescued on a signal or an error."""

    def rescue_edits() -> str:
        return app.controller.session.document.rescue_unsaved_edits()

    def handle_signal(signal_number: int, _: object) -> None:
        rescue_edits()
        # Over a stalled link the terminal cannot be restored, and the alarm ends the process.
        signal.setitimer(signal.ITIMER_REAL, _EXIT_TIMEOUT_SECONDS)
        app.exit_from_signal(128 + signal_number)

    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT):
        signal.signal(signal_number, handle_signal)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, handle_signal)
    hang_up.exit_callbacks.append(rescue_edits)
    try:
        app.run()
    except BaseException:  # Restoring a terminal that has hung up can fail.
        rescue_edits()
        raise
    rescue_message = rescue_edits() if app.controller.fatal_error or app.return_code else ""
    if app.controller.fatal_error:
        raise UserError(
            app.controller.fatal_error.message,
            f"{app.controller.fatal_error.hint} {rescue_message}".strip(),
        )
    if exit_message := f"{app.controller.exit_message} {rescue_message}".strip():
        print(escape_control_characters(exit_message), file=sys.stderr)
    return app.return_code or 0


def _check_threads() -> None:
    """Raise before the terminal mode changes if the app's threads cannot be started."""
    release_event = threading.Event()
    threads = [threading.Thread(target=release_event.wait) for _ in range(_REQUIRED_THREAD_COUNT)]
    try:
        for thread in threads:
            thread.start()
    finally:
        release_event.set()
    for thread in threads:
        thread.join()


def _is_small_file(path: Path) -> bool:
    return path.is_file() and path.stat().st_size < _MAX_BLOCKING_READ_BYTES


def _check_terminal(path: Path | None) -> None:
    commands_hint = "the plain commands (see tui-nn --help)"
    if str(path) == "-":
        raise UserError(
            "The app needs standard input for keys.", f"Name a file, or use {commands_hint}."
        )
    if not all(map(os.isatty, (0, 1, 2))):
        raise UserError(
            "The app needs a terminal.", f"Connect with ssh -t, or use {commands_hint}."
        )
    if os.environ.get("TERM", "").lower() in ("dumb", "unknown"):
        raise UserError(
            "This terminal (TERM=dumb) cannot draw the app.",
            f"Use ssh -t from a full terminal, or {commands_hint}.",
        )
    if isinstance(sys.__stderr__, io.TextIOWrapper):  # Textual renders to stderr.
        sys.__stderr__.reconfigure(encoding="utf-8", errors="replace")
