"""Lines of styled text spans. User text in a span is never parsed as markup."""

import re
from collections.abc import Callable, Sequence
from typing import Self

from rich.cells import cell_len

from tui_nn.text import layout, plots

Span = tuple[str, str]  # Text and its role: see themes.Palette
Line = list[Span]

LINE_ROLES = ("primary", "secondary", "success", "error", "accent", "warning")
_MAX_PLACEHOLDER_WIDTH = 60  # Longer lines are harder to read in a wide pane
_ANSI_ESCAPE_PATTERN = re.compile(r"\x1b\[([\d;]*)m")
_ROLES_BY_COLOUR_CODE = dict(zip(plots.COLOUR_CODES, LINE_ROLES, strict=True))


class Link(tuple[str, str]):
    """A span that calls `on_click` when it is clicked."""

    on_click: Callable[[], object]

    def __new__(cls, text: str, role: str, on_click: Callable[[], object]) -> Self:
        link = super().__new__(cls, (text, role))
        link.on_click = on_click
        return link


def measure_line_width(line: Line) -> int:
    """Return the width of `line` in terminal cells."""
    return sum(cell_len(text) for text, _ in line)


def wrap_lines(text: str, width: int, role: str = "", indent: int = 0) -> list[Line]:
    """Wrap `text` to `width` cells, and indent continuation lines by `indent`."""
    return [[(row, role)] for row in layout.wrap_text(text, width, indent)]


def format_paragraph(text: str, width: int, role: str = "", indent: int = 0) -> list[Line]:
    """Wrap `text` to `width` cells, including a margin of one cell on each side."""
    return [[(" ", ""), *line] for line in wrap_lines(text, width - 2, role, indent)]


def pad_lines(lines: Sequence[Line], height: int) -> list[Line]:
    """Truncate or pad `lines` to exactly `height` lines."""
    return [*lines[:height], *([] for _ in range(height - len(lines)))]


def centre_lines(lines: Sequence[Line], width: int, height: int = 0) -> list[Line]:
    top_padding: list[Line] = [[] for _ in range((height - len(lines)) // 2)]
    return top_padding + [
        [(" " * ((width - measure_line_width(line)) // 2), ""), *line] for line in lines
    ]


def render_placeholder(text: str, width: int, height: int) -> list[Line]:
    """Render `text` centred and muted, as the content of an empty pane."""
    rows = [
        row
        for part in text.split("\n")
        for row in wrap_lines(part, min(width - 2, _MAX_PLACEHOLDER_WIDTH), "muted")
    ]
    return centre_lines(rows, width, height)


def parse_plot_text(text: str, default_role: str = "muted") -> list[Line]:
    """Parse a plot with ANSI colours into lines, mapping each colour code to a theme role."""
    lines = []
    for row in text.splitlines():
        parts = ["0", *_ANSI_ESCAPE_PATTERN.split(row)]
        pairs = zip(parts[::2], parts[1::2], strict=True)
        lines.append(
            [(part, _ROLES_BY_COLOUR_CODE.get(code, default_role)) for code, part in pairs if part]
        )
    return lines


def render_legend(curves: Sequence[plots.Curve]) -> Line:
    return parse_plot_text(" " + "  ".join(plots.format_legend(curves)), "")[0]
