"""The native text bitmap format: a header line, then bitmaps with optional `label:` lines."""

import json
import re

import numpy as np

from tui_nn import limits
from tui_nn.data import Patterns
from tui_nn.errors import UserError
from tui_nn.formats import header_syntax
from tui_nn.formats.load_result import LoadResult, make_patterns_result
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback

SHADES = b".123456789abcdef#"  # The characters for the cell values 0/16 to 16/16
_HEADER_PATTERN = re.compile(r"tui-nn pictures, (\d\d?)x(\d\d?), classes (\[.*\])")


def encode_bitmaps(data: Patterns) -> bytes:
    characters = np.full((len(data), data.height, data.width + 1), ord("\n"), np.uint8)
    characters[..., :-1] = np.frombuffer(SHADES, np.uint8)[
        np.rint(data.cells * 16).astype(np.uint8)
    ]
    labels = [f"\n{header_syntax.escape_cell(name)}:\n".encode() for name in data.classes] + [b"\n"]
    heading = f"tui-nn pictures, {data.width}x{data.height}, classes {json.dumps(data.classes)}\n"
    bitmaps = (
        labels[class_index] + characters[sample_index].tobytes()
        for sample_index, class_index in enumerate(data.class_indices.tolist())
    )
    return heading.encode() + b"".join(bitmaps)


def read_bitmaps(
    lines: list[str], options: ReadOptions, progress_callback: ReadProgressCallback
) -> LoadResult | None:
    """Parse `lines` as text bitmaps, or return None if the header line is absent.

    On success `lines` is cleared, to free its memory.
    """
    start = next(
        (index for index, line in enumerate(lines[:5]) if _HEADER_PATTERN.match(line)), None
    )
    if start is None or not (heading := _HEADER_PATTERN.match(lines[start])):
        return None
    width, height = int(heading[1]), int(heading[2])
    limits.check_grid(width, height)
    match_row = re.compile(f"[{SHADES.decode()}]{{{width}}}").fullmatch
    labels: list[str] = []
    classes = header_syntax.parse_class_list(heading[3])
    characters = bytearray()
    for line_number, line in enumerate(map(str.strip, lines[start + 1 :]), start + 2):
        if line_number % 50_000 == 0:
            progress_callback(line_number / len(lines))
        is_between_bitmaps = len(characters) == len(labels) * height * width
        if match_row(line):
            labels += [""] * is_between_bitmaps
            characters += line.encode()
        elif (
            is_between_bitmaps
            and not line.endswith(":")
            and (next_heading := _HEADER_PATTERN.match(line))
        ):  # Concatenated files
            if next_heading.group(1, 2) != heading.group(1, 2):
                raise UserError(
                    f"The file has samples of {width}×{height}, and from line {line_number} "
                    f"of {next_heading[1]}×{next_heading[2]}.",
                    "Concatenate only files with the same grid.",
                )
            classes += header_syntax.parse_class_list(next_heading[3])
        elif line.endswith(":") and is_between_bitmaps:
            labels.append(header_syntax.unescape_cell(line[:-1]))
        elif line.strip("`"):
            raise UserError(
                f"Line {line_number} is not a row of a {width}×{height} picture.",
                f"Expected {width} cells of . or #, or a label that ends with a colon, "
                f"but found {line[:40]!r}.",
            )
    if len(characters) != len(labels) * height * width:
        raise UserError(
            f"The last picture is truncated at line {len(lines)}.",
            f"Give it {height} rows, or remove it.",
        )
    lines.clear()
    shades = characters.translate(bytes.maketrans(SHADES, bytes(range(17))))
    cells = np.frombuffer(shades, np.uint8).reshape(-1, height, width) / np.float32(16)
    return make_patterns_result(cells, labels, "", classes=classes)
