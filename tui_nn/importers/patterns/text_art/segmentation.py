"""Segmentation of text rows into bitmaps."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats.load_result import format_line_numbers
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback, make_ambiguity_error
from tui_nn.importers.patterns import grid_inference
from tui_nn.importers.patterns.text_art.row_format import Row, RowFormat
from tui_nn.text.strings import format_count

SIZE_DECLARATION = re.compile(r"\s*(?:\d+[ ,]+)?(\d\d?) *[ ,x×] *([1-9]\d?)(?:[ ,]+\d+)?\s*")
_SEPARATOR_LINE = re.compile(r"[\s,;\[\]{}()\"]*|\s*([-=_*#~])\1{2,}\s*|```\w*")


@dataclass
class TextBitmap:
    """Consecutive bitmap rows of a text file. Line numbers start at 1."""

    start_line: int
    rows: list[Row]
    preceding_lines: list[int] = field(default_factory=list)  # Text since the previous bitmap
    label: str | None = None

    @property
    def end_line(self) -> int:
        """The number of the line after the last row."""
        return self.start_line + len(self.rows)


def find_row_runs(
    lines: list[str],
    row_format: RowFormat,
    progress_callback: ReadProgressCallback = lambda fraction: None,
) -> tuple[list[TextBitmap], list[int]]:
    """Return the runs of consecutive bitmap rows, and the text line numbers after the last run."""
    rows: list[Row] = []
    for start in range(0, len(lines), 20_000):
        progress_callback(0.8 * start / len(lines))
        batch = lines[start : start + 20_000]
        rows += map({line: row_format.parse_row(line) for line in set(batch)}.__getitem__, batch)
    single_character_indices = [
        index for index, line in enumerate(lines) if len(line) == 1 and line.isalnum()
    ]
    if any(
        not rows[index] for index in single_character_indices
    ):  # Among one-letter labels, X is a label even if it is ink.
        for index in single_character_indices:
            rows[index] = rows[index] if index and lines[index - 1].strip() else ""
    runs: list[TextBitmap] = []
    text_lines: list[int] = []
    line = 1
    for is_bitmap_row, group in groupby(rows, bool):
        run = list(group)
        if is_bitmap_row:
            runs.append(TextBitmap(line, run, text_lines))
        line_numbers = () if is_bitmap_row else range(line, line + len(run))
        text_lines = [
            index for index in line_numbers if not _SEPARATOR_LINE.fullmatch(lines[index - 1])
        ]
        line += len(run)
        # Stop early on a huge file; the exact sample count is checked after segmentation.
        if len(runs) > 2 * limits.MAX_SAMPLES:
            limits.check_count(len(runs), limits.MAX_SAMPLES, "pictures or more")
    return runs, text_lines


def get_dominant_height(runs: list[TextBitmap]) -> tuple[int, int]:
    """Return the run height that accounts for the most rows, and the number of runs with it."""
    heights = Counter(len(run.rows) for run in runs)
    return max(heights.items(), key=lambda item: (item[0] * item[1], item[0]))


def infer_height(
    runs: list[TextBitmap],
    lines: list[str],
    row_format: RowFormat,
    options: ReadOptions,
    expects_single: bool,
) -> int:
    """Return the number of rows in each bitmap.

    With `expects_single`, the text is one bitmap unless labels or equal runs show several.
    """
    height, matching_run_count = get_dominant_height(runs)
    row_count = sum(len(run.rows) for run in runs)
    for declaration in filter(
        None,
        (
            SIZE_DECLARATION.fullmatch(lines[line_number - 1])
            for line_number in runs[0].preceding_lines
        ),
    ):
        declared_width, declared_height = sorted(
            map(int, declaration.groups()), key=lambda side: side != row_format.width
        )
        if (
            declared_width == row_format.width
            and declared_height
            and all(len(run.rows) % declared_height == 0 for run in runs)
        ):
            return declared_height
    is_labelled = any(run.preceding_lines for run in runs[1:])
    if expects_single and not is_labelled and (matching_run_count == 1 or height < 3):
        return runs[-1].end_line - runs[0].start_line if row_format.has_space_blanks else row_count
    if (
        len(runs) > 1
        and height > 1
        and (is_labelled or matching_run_count > 1 or height <= 2.2 * row_format.width)
    ):
        # Editors strip the blank rows off a picture that is drawn on spaces.
        max_height = max(len(run.rows) for run in runs)
        return (
            max_height
            if row_format.has_space_blanks and (is_labelled or max_height < 2 * height)
            else height
        )
    return _infer_unseparated_height([row for run in runs for row in run.rows], row_format, options)


def split_into_bitmaps(
    runs: list[TextBitmap], height: int, row_format: RowFormat
) -> list[TextBitmap]:
    """Merge `runs` that blank lines split, and divide them into bitmaps of `height` rows."""
    merged_runs = runs[:1]
    for run in runs[1:]:
        previous_run = merged_runs[-1]
        blank_rows: list[Row] = (
            [""] * (run.start_line - previous_run.end_line) if row_format.has_space_blanks else []
        )
        missing_row_count = -len(previous_run.rows) % height
        if not run.preceding_lines and missing_row_count >= len(blank_rows) + (
            len(run.rows) % height or height
        ):
            previous_run.rows += blank_rows + run.rows
        else:
            merged_runs.append(run)
    bitmaps = []
    for run in merged_runs:
        if len(run.rows) % height and (len(run.rows) > height or not row_format.has_space_blanks):
            row_count_text = format_count(len(run.rows), "row")
            raise UserError(
                f"The picture at line {run.start_line} has {row_count_text}, not {height}.",
                f"Give every picture {height} rows of equal length, or set --grid.",
            )
        for start in range(0, len(run.rows), height):
            preceding_lines = [] if start else run.preceding_lines
            bitmaps.append(
                TextBitmap(
                    run.start_line + start, run.rows[start : start + height], preceding_lines
                )
            )
    limits.check_count(len(bitmaps), limits.MAX_SAMPLES, "samples")
    return bitmaps


def validate_row_lengths(
    bitmaps: list[TextBitmap], height: int, row_format: RowFormat
) -> list[str]:
    """Return a warning for short rows, which editors trim. Raise UserError for a long row."""
    short_lines = [bitmap.start_line for bitmap in bitmaps if len(bitmap.rows) < height]
    for bitmap in () if row_format.has_space_blanks else bitmaps:
        for line_number, row in enumerate(bitmap.rows, bitmap.start_line):
            if len(row) > row_format.width:
                raise UserError(
                    f"Line {line_number} has {len(row)} cells, not {row_format.width}.",
                    "Remove the extra cells.",
                )
            if len(row) < row_format.width:
                short_lines.append(line_number)
    return (
        [f"Padded short rows with blanks at {format_line_numbers(short_lines)}."]
        if short_lines
        else []
    )


def make_foreground_mask(rows: list[Row], width: int) -> Array:
    """Return 1 where a cell differs from the most frequent symbol, as an estimate of the ink."""
    cells = np.array([[*row, *" " * width][:width] for row in rows])
    symbols, counts = np.unique(cells, return_counts=True)
    return np.array(cells != symbols[counts.argmax()], float)


def _infer_unseparated_height(rows: list[Row], row_format: RowFormat, options: ReadOptions) -> int:
    """Return the bitmap height of `rows` that have no separator lines, or raise if ambiguous."""
    row_count, width = len(rows), row_format.width
    divisors = [height for height in range(1, limits.MAX_GRID_SIDE + 1) if row_count % height == 0]
    likely_heights = [
        height for height in divisors if max(3, 0.85 * width) <= height <= 2.2 * width
    ]
    expected_grid = options.expected_signature.grid if options.expected_signature else None
    expected_height = (
        expected_grid[1]
        if expected_grid and expected_grid[0] == width and expected_grid[1] in divisors
        else grid_inference.infer_height_from_labels(row_count, width, options)
    )
    periodic_height = detect_periodic_height(
        make_foreground_mask(rows[:5000], width), likely_heights
    )
    # A period that is a multiple of `expected_height` does not contradict it.
    if expected_height and (periodic_height or 0) % expected_height == 0:
        return expected_height
    if periodic_height:
        return periodic_height
    # A few rows are one picture, unless they all differ as those of a table do.
    has_pattern_evidence = bool(row_format.symbols or options.likely_kind)
    if row_count < max(2 * width, 8) and (has_pattern_evidence or len(set(rows)) < row_count):
        return row_count
    if len(likely_heights) == 1 and not row_format.has_only_digits:
        return likely_heights[0]
    message = f"Nothing shows where one picture ends in these {row_count} rows of {width}."
    if has_pattern_evidence:
        raise grid_inference.make_grid_ambiguity_error(
            message, [(width, height) for height in likely_heights or divisors]
        )
    sizes = " or ".join(f"{width}x{height}" for height in likely_heights or divisors)
    choices = {"table": "they are a table", "patterns": f"pictures, with --grid {sizes}"}
    raise make_ambiguity_error(message, "kind", choices)


def detect_periodic_height(cells: Array, heights: list[int]) -> int | None:
    """Return the one of `heights` at which blank margins recur or the bitmaps are most similar."""
    is_blank = cells.sum(axis=1) == 0
    row_differences = np.abs(np.diff(cells, axis=0, prepend=cells[-1:])).mean(axis=1, keepdims=True)
    scores = {}
    for height in heights:
        if len(cells) >= 2 * height and (
            is_blank[::height].all() and is_blank[height - 1 :: height].all()
        ):
            # A few descenders, as in J and Q, can hide the margins at a divisor of `height`.
            return min(
                divisor
                for divisor in heights
                if height % divisor == 0
                and min(is_blank[::divisor].mean(), is_blank[divisor - 1 :: divisor].mean()) >= 0.8
            )
        if len(cells) >= 4 * height:
            scores[height] = _compute_f_ratio(cells, height) * _compute_f_ratio(
                row_differences, height
            )
    best_score, second_score, *_ = [*sorted(scores.values(), reverse=True), 0, 0]
    return max(scores, key=scores.__getitem__) if best_score > max(4, 2 * second_score) else None


def _compute_f_ratio(values: Array, height: int) -> float:
    """Return the F statistic of rows grouped by their index modulo `height`: about 1 by chance."""
    bitmaps = values[: len(values) // height * height].reshape(-1, height, values.shape[1])
    between_variance = len(bitmaps) * bitmaps.mean(axis=0).var(axis=0, ddof=1).mean()
    return float(between_variance / (bitmaps.var(axis=0, ddof=1).mean() + 1e-9))
