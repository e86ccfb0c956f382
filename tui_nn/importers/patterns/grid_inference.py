"""Inference shared by all pattern layouts: the grid, the value range, the ink and the labels."""

import math
import re
from collections.abc import Sequence

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats.label_lists import expand_labels
from tui_nn.formats.read_options import ReadOptions, make_ambiguity_error
from tui_nn.text.strings import format_count

Grid = tuple[int, int]
MIN_GRID_SCORE_MARGIN = 0.15  # Above the score of random cells; also selects a grid
_BLANK_SYMBOLS = " .·_-0□░⬜oO"  # Of two such symbols, the earlier is the blank.
_COUNTER_PATTERNS = (
    r"(.*\D)\d+|(.+)\(\d+\)|\d+(\D.*)",  # a1, a (1), 1a
    r"\d+[ _-](\d+)|(\w)[ _-].+",  # 12_7, a_bold
    r".+[ _-]([^\W\d])",  # bold_a
)
_USAGE_SUFFIX = re.compile(
    r"(?<=.)[ _.-]*(?<![a-z]{2})(test|train|nois[ey]|copy)(?=[\W\d_]*$)", re.I
)


def list_grid_shapes(cell_count: int, plausible_only: bool = True) -> list[Grid]:
    """Return each (width, height) with `cell_count` cells.

    With `plausible_only`, each side is at least 3 and the aspect ratio at most 2.2.
    """
    sides = range(1, limits.MAX_GRID_SIDE + 1)
    grids = [
        (grid_width, cell_count // grid_width)
        for grid_width in sides
        if cell_count % grid_width == 0 and cell_count // grid_width in sides
    ]
    return [
        grid
        for grid in grids
        if not plausible_only or (min(grid) >= 3 and max(grid) <= 2.2 * min(grid))
    ]


def is_square(cell_count: int) -> bool:
    """Return whether `cell_count` cells form a supported square grid."""
    return any(width == height for width, height in list_grid_shapes(cell_count))


def score_grid_width(rows: Array, width: int) -> float:
    """Score `rows` as bitmaps of `width` columns, by vertical continuity and mirror symmetry.

    `rows` has shape (sample_count, cell_count). Random cells score below 0.
    """
    if not len(rows):
        return 0
    centred = rows - rows.mean(axis=1, keepdims=True)
    autocovariances = [np.mean(centred[:, lag:] * centred[:, :-lag]) for lag in range(1, width + 2)]
    continuity = autocovariances[-2] - (autocovariances[-3] + autocovariances[-1]) / 2
    grid_rows = centred.reshape(-1, width)
    symmetry = np.mean(grid_rows[:, : width // 2] * grid_rows[:, ::-1][:, : width // 2])
    symmetry -= np.mean(
        autocovariances[width - 2 :: -2]
    )  # Baseline covariance at the same distances
    noise_level = 1.5 / math.sqrt(rows.size)
    return float((continuity + symmetry / 2) / (centred.var() or 1) - noise_level)


def score_best_grid(rows: Array) -> float:
    """Return the highest `score_grid_width` of `rows` over the plausible grids, or -inf if none.

    `rows` has shape (sample_count, cell_count).
    """
    return max(
        (score_grid_width(rows, width) for width, _ in list_grid_shapes(rows.shape[1])),
        default=-math.inf,
    )


def infer_grid(rows: Array, options: ReadOptions) -> Grid:
    """Return the grid of flattened samples `rows`, with shape (sample_count, cell_count)."""
    cell_count = rows.shape[1]
    valid_grids = list_grid_shapes(cell_count, plausible_only=False)
    if options.grid in valid_grids:
        return options.grid
    if options.grid or not valid_grids:
        grid_text = "{}×{}".format(*options.grid) if options.grid else "any grid up to 32×32"
        raise UserError(
            f"The samples have {format_count(cell_count, 'cell')}, which does not fit {grid_text}.",
            "Check --grid and --label, or read the file with --as table.",
        )
    scores = {
        grid: score_grid_width(rows, grid[0]) + 2 * MIN_GRID_SCORE_MARGIN * (grid[0] == grid[1])
        for grid in list_grid_shapes(cell_count)
    }
    ranked_grids = sorted(valid_grids, key=lambda grid: -scores.get(grid, -math.inf))
    best_score, second_score, *_ = [*sorted(scores.values(), reverse=True), 0, 0]
    if len(valid_grids) == 1 or (
        best_score > MIN_GRID_SCORE_MARGIN and best_score - second_score > MIN_GRID_SCORE_MARGIN
    ):
        return ranked_grids[0]
    if options.expected_signature and options.expected_signature.grid in valid_grids:
        return options.expected_signature.grid
    if is_square(cell_count):
        return math.isqrt(cell_count), math.isqrt(cell_count)
    raise make_grid_ambiguity_error(
        f"The samples have {cell_count} cells, and the file does not specify their grid.",
        ranked_grids,
    )


def infer_height_from_labels(row_count: int, width: int, options: ReadOptions) -> int | None:
    """Return the plausible height that splits `row_count` rows into one picture per label."""
    if not options.labels:
        return None
    height, remainder = divmod(row_count, len(expand_labels(options.labels)))
    return height if not remainder and (width, height) in list_grid_shapes(width * height) else None


def make_grid_ambiguity_error(
    message: str, grids: Sequence[Grid], alternative: str = ""
) -> UserError:
    """Return an error that offers `grids` as values of --grid."""
    return make_ambiguity_error(
        message,
        "grid",
        {
            f"{grid_width}x{grid_height}": f"{grid_width} wide, {grid_height} high"
            for grid_width, grid_height in grids
        },
        alternative,
    )


def infer_ink_range(values: Array) -> Grid | None:
    """Return the values of a blank cell and of full ink, or None if `values` fit no usual range."""
    low, high = values.min(initial=0), values.max(initial=0)
    standard_ranges = ((0, 1), (-1, 1), (0, 16), (0, 255))
    return next(
        (
            (blank_value, ink_value)
            for blank_value, ink_value in standard_ranges
            if blank_value <= low and high <= ink_value
        ),
        None,
    )


def normalize_cells(values: Array, options: ReadOptions) -> tuple[Array, str]:
    """Return `values` scaled from 0 to 1, and a note on their range. Modifies float32 in place."""
    if not (ink_range := infer_ink_range(values)):
        raise UserError(
            f"The cell values range from {values.min():g} to {values.max():g}.",
            "Use the range 0 to 1, -1 to 1, 0 to 16 or 0 to 255, or read the file with --as table.",
        )
    low, high = ink_range[::-1] if options.ink == str(ink_range[0]) else ink_range
    cells = np.ascontiguousarray(values, np.float32)
    if (low, high) == (0, 1):
        return cells, ""
    cells -= low
    cells /= high - low
    return np.abs(cells, out=cells), f"{low} as blank and {high} as ink"


def infer_ink_symbols(symbols: set[str], options: ReadOptions) -> set[str]:
    """Return the subset of `symbols` that represents ink."""
    if options.ink:
        if not symbols & set(options.ink):
            symbol_list = " ".join(sorted(symbols))
            raise UserError(
                f"--ink is {options.ink!r}, which no picture contains.",
                f"Give --ink from: {symbol_list}",
            )
        return symbols & set(options.ink)
    blanks = [symbol for symbol in _BLANK_SYMBOLS if symbol in symbols]
    inks = symbols - set(blanks[:1]) - {" "}
    if " " in symbols and len(inks) > 1:
        inks -= set(blanks[1:2])
    if len(inks) <= 1 or (" " in symbols and len(blanks) == 1):
        return inks
    choices = {symbol: f"{symbol} is ink" for symbol in sorted(inks)}
    if len(symbols) > 2:
        choices = {"".join(sorted(inks - set(blanks))): "all of these are ink"} | choices
    symbol_names = " and ".join(sorted(symbols - {" "}))
    raise make_ambiguity_error(
        f"The pictures use the symbols {symbol_names}, and the ink symbol is ambiguous.",
        "ink",
        choices,
    )


def strip_label_counters(labels: list[str | None]) -> list[str | None]:
    """Map `a1`, `a2` and `a2test` to `a`, if all `labels` are distinct and this groups them."""
    names = [label for label in labels if label]
    if len(set(names)) < len(names):
        return labels
    base_names = {name: _USAGE_SUFFIX.sub("", name) for name in names}
    for pattern in _COUNTER_PATTERNS:
        matches = {name: re.fullmatch(pattern, base_names[name]) for name in names}
        prefixes = {
            name: match and match[match.lastindex or 0].strip(" _.-#")
            for name, match in matches.items()
        }
        stems = {name: prefixes[name] or base_names[name] for name in names}
        groups = set(stems.values())
        # A lone word before the numbers, as in `digit0` to `digit9`, is no class.
        if len(groups) < len(names) and (len(groups) > 1 or len(min(groups)) == 1):
            return [label and stems[label] for label in labels]
    return labels
