"""Results on standard output, and the progress bar on standard error."""

import io
import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import batched
from typing import Any, TextIO

from tui_nn.cli.usage import print_message
from tui_nn.data.batches import LazyRows
from tui_nn.report.blocks import Block
from tui_nn.report.renderers.text import render_block
from tui_nn.text.bitmaps import render_bar
from tui_nn.text.numbers import format_number
from tui_nn.training.progress import Progress, ProgressCallback

Json = dict[str, Any]
CommandResult = tuple[Json, Iterable[Block]]  # The JSON document and the equivalent blocks

DEFAULT_MAX_ROWS = 40  # Per table or gallery, without --all
_STRING_OR_NOT_FINITE = re.compile(r'("(?:[^"\\]|\\.)*+")|NaN|-?Infinity')

# Replacements for drawing characters when the output encoding is not UTF.
_ASCII_FALLBACKS = str.maketrans("█▓▒░▉▊▋▌▍▎▏·×−│┤─…→✓✗", "##+:####   .x-||-~>+x") | {
    0x2800 + dots: "*" if dots else " " for dots in range(256)
}


def print_json(document: dict[str, Any]) -> None:
    """Print `document` as one JSON object, streaming LazyRows values in batches."""
    print("{", end="")
    for index, (name, value) in enumerate(document.items()):
        print(", " if index else "", _encode_json(name), ": ", sep="", end="")
        if isinstance(value, LazyRows):
            print("[", end="")
            for batch_index, batch in enumerate(value.iter_batches()):
                print(", " if batch_index else "", _encode_json(batch)[1:-1], sep="", end="")
            print("]", end="")
        else:
            print(_encode_json(value), end="")
    print("}")


def _encode_json(value: object) -> str:
    text = json.dumps(value, default=lambda array: array.tolist())
    # JSON has no NaN or Infinity. Strings are matched too, so that they are left as they are.
    if "NaN" in text or "Infinity" in text:
        text = _STRING_OR_NOT_FINITE.sub(lambda match: match[1] or "null", text)
    return text


def print_blocks(blocks: Iterable[Block], show_all: bool) -> None:
    """Print `blocks` at the terminal's width, truncating long ones unless `show_all` is set."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    supports_unicode = (getattr(sys.stdout, "encoding", None) or "utf").lower().startswith("utf")
    width = max(40, shutil.get_terminal_size().columns)
    colour = _is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")
    for index, block in enumerate(blocks):
        if index:
            print()
        for line_batch in batched(
            render_block(block, width, None if show_all else DEFAULT_MAX_ROWS, colour),
            1000,
            strict=False,
        ):
            text = "\n".join(line_batch)
            print(text if supports_unicode else text.translate(_ASCII_FALLBACKS))


@contextmanager
def show_progress_bar() -> Iterator[ProgressCallback | None]:
    """Yield a callback that draws a transient progress bar, or None if stderr is no terminal."""
    if not _is_terminal(sys.stderr):
        yield None
        return

    def draw_line(line: str) -> None:
        with suppress(OSError):
            sys.stderr.write(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K")
            sys.stderr.flush()

    def draw_progress(progress: Progress) -> None:
        bar = render_bar(progress.fraction_done, 24)
        line = f"{bar}│{progress.fraction_done:4.0%}  {progress.stage or 'training'}"
        if progress.errors:
            epoch = progress.first_epoch + len(progress.errors)
            loss = format_number(progress.errors[-1], 3)
            line += f" · epoch {epoch} of {progress.epochs} · error {loss}"
        draw_line(
            line
            if sys.stderr.encoding.lower().startswith("utf")
            else line.translate(_ASCII_FALLBACKS)
        )

    try:
        yield draw_progress
    finally:
        draw_line("")


def _is_terminal(stream: TextIO | None) -> bool:
    return bool(stream and stream.isatty() and os.environ.get("TERM") != "dumb")


def report_written_file(path: str, is_replacing: bool, **json_fields: Any) -> CommandResult:
    """Say that `path` was written, and return it with `json_fields` as the result."""
    print_message(f"{'Replaced' if is_replacing else 'Wrote'} {path}.")
    return {"output": path, **json_fields}, []
