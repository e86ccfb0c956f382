"""A real pseudo-terminal with a program in it, and the screen that its output would paint."""

import fcntl
import os
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress

import psutil
import pyte

APP_COMMAND = [sys.executable, "-m", "tui_nn"]
ENTER, TAB, ESCAPE = "\r", "\t", "\x1b"
UP, DOWN, RIGHT, LEFT = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"


class Terminal:
    def __init__(self, command, size=(80, 24), env=None, prepare=lambda: None, cwd=None):
        self.master, self.slave = os.openpty()
        self.modes = termios.tcgetattr(self.slave)
        self.screen = pyte.Screen(*size)
        self.received = bytearray()
        self._stream, self._parsed_byte_count = pyte.ByteStream(self.screen), 0
        self.resize(*size)

        def set_controlling_terminal():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            prepare()

        excluded_names = ("COLUMNS", "LINES", "COLORTERM", "PYTEST_CURRENT_TEST")
        inherited_env = {
            name: value for name, value in os.environ.items() if name not in excluded_names
        }
        self.process = subprocess.Popen(
            [str(part) for part in command],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            env=inherited_env | {"TERM": "xterm-256color"} | (env or {}),
            cwd=cwd,
            start_new_session=True,
            preexec_fn=set_controlling_terminal,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def resize(self, width, height):
        self.screen.resize(height, width)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))

    def hang_up(self):
        for descriptor in filter(None, (self.slave, self.master)):
            os.close(descriptor)
        self.master = self.slave = None

    def send_keys(self, keys):
        os.write(self.master, keys.encode() if isinstance(keys, str) else keys)

    def send_mouse_event(self, x, y, code=0, ending="M"):
        self.send_keys(f"\x1b[<{code};{x + 1};{y + 1}{ending}")

    def click(self, x, y):
        self.send_mouse_event(x, y)
        self.send_mouse_event(x, y, ending="m")

    def read(self, seconds):
        """Read one chunk of output. Return False if none arrives within `seconds`."""
        if select.select([self.master], [], [], max(0, seconds))[0]:
            self.received += os.read(self.master, 1 << 16)
            return True
        return False

    def drain(self, seconds):
        deadline = time.perf_counter() + seconds
        while (remaining_seconds := deadline - time.perf_counter()) > 0:
            self.read(remaining_seconds)

    @property
    def text(self):
        self._stream.feed(bytes(self.received[self._parsed_byte_count :]))
        self._parsed_byte_count = len(self.received)
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)) for row in rows)

    def wait_until(self, condition, seconds=20):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"Timed out with this screen:\n{self.text}"
            self.read(0.02)

    def wait_for_text(self, expected_text):
        self.wait_until(lambda: expected_text in self.text)

    def wait_for_exit(self):
        self.wait_until(lambda: self.process.poll() is not None)
        while self.read(0.05):
            pass
        return self.process.returncode

    def list_processes(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    @property
    def is_restored(self):
        expected_suffixes = (b"\x1b[?1049", b"l"), (b"\x1b[?1003", b"l"), (b"\x1b[?25", b"h")
        are_modes_restored = termios.tcgetattr(self.slave) == self.modes
        return are_modes_restored and all(
            self.received.rpartition(sequence)[2][:1] == suffix
            for sequence, suffix in expected_suffixes
        )


def find_running_processes(processes, seconds=2):
    """Return the `processes` that are still running after a timeout of `seconds`."""

    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + seconds
    while (running_processes := list(filter(is_alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.02)
    return running_processes


def make_unsaved_edit(terminal):
    """Store a drawing in a read-only sample file, and decline to save it elsewhere."""
    terminal.wait_for_text("Pick a class")
    terminal.send_keys(" 0" + ENTER)
    terminal.wait_for_text("─ Save as")
    terminal.send_keys(ESCAPE)
    terminal.wait_until(lambda: "─ Save as" not in terminal.text)
