"""Decoding of bytes to lines. Unicode is detected; other encodings need the `encoding` option."""

import json
import re
from contextlib import suppress

from tui_nn import limits
from tui_nn.errors import UserError
from tui_nn.formats.read_options import ReadOptions, make_ambiguity_error

_MAX_LINE_COUNT = limits.MAX_SAMPLES * (limits.MAX_GRID_SIDE + 3)
_CODE_PAGES = {
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1254": "Turkish",
    "cp1253": "Greek",
    "gbk": "Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "cp950": "Traditional Chinese",
    "cp1257": "Baltic",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "mac-roman": "Macintosh",
    "cp850": "DOS",
    "cp866": "DOS Cyrillic",
}
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19]")


def decode_lines(content: bytes, options: ReadOptions) -> list[str]:
    if content.startswith((b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file")):
        raise UserError(
            "This is a MATLAB file, which is not supported.",
            'Save the matrix as CSV, with a sample on each row: writematrix(X, "data.csv").',
        )
    for line_ending in (b"\n", b"\r"):
        limits.check_count(
            content.count(line_ending) if line_ending in content else 0, _MAX_LINE_COUNT, "lines"
        )
    # JSON's detection distinguishes the Unicode encodings, with or without a byte order mark.
    encoding = options.encoding or json.detect_encoding(content)
    try:
        text = content.decode(encoding).removeprefix("\ufeff").rstrip("\0\x1a\r\n")
    except UnicodeError as error:
        raise _make_encoding_error(content, getattr(error, "start", 0), options) from None
    text = text.replace("\n\ufeff", "\n")  # The byte order marks of concatenated files
    if "\0" in text:
        raise _make_binary_file_error()
    return (re.sub(r"\r+\n|\r", "\n", text) if "\r" in text else text).split("\n")


def _make_binary_file_error() -> UserError:
    return UserError(
        "This is a binary file: it contains null or control bytes.",
        "Export the data as CSV with the encoding UTF-8.",
    )


def _make_encoding_error(content: bytes, error_offset: int, options: ReadOptions) -> UserError:
    """Return an ambiguity error that previews the text near `error_offset` in each code page."""
    if _CONTROL_BYTE.search(content, 0, error_offset + 2000):
        return _make_binary_file_error()
    excerpt = (
        content[max(error_offset - 40, 0) : error_offset + 20_000].rpartition(b"\n")[0]
        or content[: error_offset + 20_000]
    )
    words = [word for word in re.split(rb"[\0-/:-?]+", excerpt) if not word.isascii()]
    choices: dict[str, tuple[str, str]] = {}
    for name, script in _CODE_PAGES.items():
        with suppress(UnicodeError):
            decoded_text = b" ".join(dict.fromkeys(words)).decode(name)
            choices.setdefault(
                decoded_text, (name, f"{script}: {' '.join(decoded_text.split()[:3])[:24]}")
            )
    choices = {
        decoded_text: choice
        for decoded_text, choice in choices.items()
        if choice[0] != options.encoding
    }
    line = content.count(b"\n", 0, error_offset) + 1
    message = f"Line {line} is not in {options.encoding or 'Unicode'}, so its encoding is unknown."
    return make_ambiguity_error(message, "encoding", dict(choices.values()), "save it as CSV UTF-8")
