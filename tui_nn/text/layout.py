"""Clipping, padding, wrapping and column alignment. Widths are in terminal cells."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, repeat

from rich.cells import cell_len, chop_cells, set_cell_size

from tui_nn.text.strings import escape_control_characters

ITEM_SEPARATOR = " · "
# Matches a space, except after "=" or "+", or inside "(1 − y)".
_LINE_BREAK_PATTERN = re.compile(r"(?<![=+])(?<!\(1)(?<!\(1 −) ")


def clip_text(text: str, width: int) -> str:
    """Escape control characters in `text`, and truncate it to `width` with an ellipsis."""
    text = escape_control_characters(text)
    return text if cell_len(text) <= width else set_cell_size(text, max(0, width - 1)) + "…"


def fit_items[Item](
    items: Sequence[Item],
    max_size: int,
    measure_items: Callable[[list[Item]], int],
    drop_order: Iterable[int] | None = None,
) -> list[Item]:
    """Drop whole `items` until `measure_items` of the remaining ones is at most `max_size`.

    `drop_order` lists the indices that may be dropped, least important first. The default is all
    indices, from the last to the first.
    """
    remaining = dict(enumerate(items))
    for index in reversed(range(len(items))) if drop_order is None else drop_order:
        if measure_items([*remaining.values()]) <= max_size:
            break
        del remaining[index]
    return [*remaining.values()]


def fit_text(text: str, width: int, separator: str = ITEM_SEPARATOR) -> str:
    """Drop the last `separator`-delimited items of `text` until it fits `width`. May return ""."""
    items = escape_control_characters(text).split(separator)
    return separator.join(fit_items(items, width, lambda kept: cell_len(separator.join(kept))))


def fit_title(text: str, width: int) -> str:
    """Like `fit_text`, but shorten a first item that exceeds `width` by whole words."""
    return fit_text(text, width) or fit_text(text, width, " ") or clip_text(text, width)


def align_left(text: str, width: int) -> str:
    return set_cell_size(clip_text(text, width), width)


def align_right(text: str, width: int) -> str:
    text = clip_text(text, width)
    return " " * (width - cell_len(text)) + text


def measure_columns(rows: Iterable[Sequence[str]]) -> list[int]:
    """Return the display width of each column of `rows`."""
    return [*map(measure_column, zip(*rows, strict=True))]


def measure_column(texts: Sequence[str]) -> int:
    return max(
        map(len, texts)
        if _is_printable_ascii(texts)
        else map(cell_len, map(escape_control_characters, texts))
    )


def align_column(texts: Sequence[str], width: int, is_left_aligned: bool) -> Iterator[str]:
    """Pad or clip each of `texts` to `width`."""
    if _is_printable_ascii(texts) and max(map(len, texts)) <= width:
        return map(str.ljust if is_left_aligned else str.rjust, texts, repeat(width))
    return map(align_left if is_left_aligned else align_right, texts, repeat(width))


def _is_printable_ascii(texts: Sequence[str]) -> bool:
    """Return whether all `texts` are printable ASCII, so that length equals display width."""
    return all(map(str.isascii, texts)) and all(map(str.isprintable, texts))


def align_row(
    texts: Sequence[str], widths: Sequence[int], left_aligned_indices: Iterable[int] = ()
) -> list[str]:
    """Align `texts` to `widths`: right-aligned, except at `left_aligned_indices`."""
    pairs = enumerate(zip(texts, widths, strict=True))
    return [
        (align_left if index in left_aligned_indices else align_right)(text, width)
        for index, (text, width) in pairs
    ]


def tile_blocks(tiles: Sequence[Sequence[str]], width: int, gap: int = 3) -> Iterator[list[str]]:
    """Arrange `tiles` of equal height side by side, and yield the lines of each row of tiles."""
    tile_width = max((cell_len(line) for tile in tiles for line in tile), default=1)
    tiles_per_row = max(1, (width + gap) // (tile_width + gap))
    for tile_row in batched(tiles, tiles_per_row, strict=False):
        rows = zip(*tile_row, strict=True)
        yield [
            (" " * gap).join(align_left(line, tile_width) for line in row).rstrip() for row in rows
        ]


def wrap_text(text: str, width: int, indent: int = 0) -> list[str]:
    """Wrap `text` at spaces to `width`, and indent each line after the first by `indent`."""
    lines = [""]
    for word in _LINE_BREAK_PATTERN.split(escape_control_characters(text)):
        for fragment in _split_long_word(word, max(2, width - indent)):
            if not lines[-1]:
                lines[-1] = fragment
            elif cell_len(lines[-1]) + 1 + cell_len(fragment) <= width:
                lines[-1] += " " + fragment
            else:
                lines.append(" " * indent + fragment)
    return lines


def _split_long_word(word: str, width: int) -> list[str]:
    """Split a `word` longer than `width`, preferably after × or /, so that numbers stay intact."""
    if cell_len(word) <= width:
        return [word]
    fragments = [""]
    for part in re.split("(?<=[×/])", word):
        for fragment in chop_cells(part, width):
            if cell_len(fragments[-1] + fragment) > width:
                fragments.append("")
            fragments[-1] += fragment
    return fragments
