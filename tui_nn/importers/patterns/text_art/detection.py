"""Detection and parsing of bitmaps stacked vertically in a text file."""

from itertools import chain

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult, make_patterns_result
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback
from tui_nn.importers.candidates import Candidate, score_rules
from tui_nn.importers.patterns import captions, grid_inference
from tui_nn.importers.patterns.text_art import segmentation
from tui_nn.importers.patterns.text_art.row_format import (
    PUNCTUATION_TABLE,
    Row,
    RowFormat,
    fill_empty_cells,
    infer_row_format,
)
from tui_nn.importers.patterns.text_art.segmentation import TextBitmap


def propose_candidates(
    lines: list[str], options: ReadOptions, progress_callback: ReadProgressCallback
) -> list[Candidate]:
    """Return a list with the text bitmap candidate, or [] if that format is implausible.

    Scoring inspects only the first lines; the candidate parses all lines when it is loaded.
    """
    if not lines or options.kind in ("series", "table") or options.column or options.row:
        return []
    first_lines = fill_empty_cells(lines[: 50 + 50_000 // (len(lines[len(lines) // 2]) + 25)])
    if options.targets is not None or not (row_format := infer_row_format(first_lines[:400])):
        return []

    def load_bitmaps() -> LoadResult:
        all_lines = fill_empty_cells(lines)
        bitmaps, source, warnings = parse_bitmaps(all_lines, row_format, options, progress_callback)
        cells, note = build_cell_array(bitmaps, options)
        labels = grid_inference.strip_label_counters([bitmap.label for bitmap in bitmaps])
        return make_patterns_result(cells, labels, source, [note], warnings)

    rule_scores = _score_text_art(first_lines, row_format, options)
    if rule_scores and options.labels and not grid_inference.list_grid_shapes(row_format.width):
        row_count = sum(bool(line.strip()) for line in lines)
        height = grid_inference.infer_height_from_labels(row_count, row_format.width, options)
        rule_scores |= score_rules({"one picture for each label": (6, height)})
    candidate = Candidate(
        load_bitmaps, rule_scores, {"kind": "patterns"}, "pictures, one under another"
    )
    return [candidate] if candidate.score > 0 else []


def parse_bitmaps(
    lines: list[str],
    row_format: RowFormat,
    options: ReadOptions,
    progress_callback: ReadProgressCallback,
    expects_single: bool = False,
) -> tuple[list[TextBitmap], str, list[str]]:
    """Return the bitmaps in `lines`, a description of the label source, and warnings."""
    runs, trailing_lines = segmentation.find_row_runs(lines, row_format, progress_callback)
    if not runs:
        raise UserError("No line of the file is a row of a picture.")
    option_height = options.grid and not (expects_single and len(runs) == 1) and options.grid[1]
    height = option_height or segmentation.infer_height(
        runs, lines, row_format, options, expects_single
    )
    bitmaps = segmentation.split_into_bitmaps(runs, height, row_format)
    source, warnings = captions.assign_labels(bitmaps, trailing_lines, lines, row_format, options)
    return (
        bitmaps,
        source,
        warnings + segmentation.validate_row_lengths(bitmaps, height, row_format),
    )


def build_cell_array(bitmaps: list[TextBitmap], options: ReadOptions) -> tuple[Array, str]:
    """Return padded cells with shape (sample_count, height, width), and a note on the ink."""
    size = get_bounding_size(bitmaps)
    if size[1] == 1:  # Each bitmap is flattened into one row.
        flat_rows = [bitmap.rows[0] for bitmap in bitmaps[:400]]
        width, height = grid_inference.infer_grid(
            segmentation.make_foreground_mask(flat_rows, size[0]), options
        )
    else:
        limits.check_grid(*size)
        width, height = options.grid or size
    if size[1] > 1 and (size[0] > width or size[1] > height):
        message = f"The pictures are {size[0]}×{size[1]}, too large for the grid {width}×{height}."
        raise UserError(message, "Check --grid.")
    symbols = sorted(set(chain.from_iterable(row for bitmap in bitmaps for row in bitmap.rows)))
    if all(symbol.isdigit() or len(symbol) > 1 for symbol in symbols):
        intensities, note = grid_inference.normalize_cells(np.array(symbols, dtype=float), options)
    else:
        ink = sorted(grid_inference.infer_ink_symbols(set(symbols), options))
        intensities, note = np.isin(symbols, ink), f"{' '.join(ink)} as ink" if ink else ""
    intensity_by_symbol, blanks = (
        dict(zip(symbols, intensities.tolist(), strict=True)) | {"": 0},
        [""] * width,
    )
    cells = np.zeros((len(bitmaps), height * width), np.float32)
    for sample_cells, bitmap in zip(cells, bitmaps, strict=True):
        values = [
            intensity_by_symbol[cell] for row in bitmap.rows for cell in (*row, *blanks[len(row) :])
        ]
        sample_cells[: len(values)] = values
    return cells.reshape(-1, height, width), note


def get_bounding_size(bitmaps: list[TextBitmap]) -> grid_inference.Grid:
    """Return the maximum width and height of `bitmaps`."""
    return max(max(map(len, bitmap.rows)) for bitmap in bitmaps), max(
        len(bitmap.rows) for bitmap in bitmaps
    )


def _score_text_art(
    lines: list[str], row_format: RowFormat, options: ReadOptions
) -> dict[str, float]:
    """Score `lines` as stacked bitmaps. Rows of digits may also be a table or flattened samples."""
    runs, trailing_lines = segmentation.find_row_runs(lines, row_format)
    rows = [row for run in runs for row in run.rows]
    if not rows or _contradicts_grid_option(row_format, options):
        return {}
    if options.grid and options.grid[1] > 1:
        return {"the rows fit --grid": 10}
    symbols = list(set(chain.from_iterable(rows)))
    if row_format.has_only_digits and not _can_be_numeric_cells(rows, symbols, row_format.width):
        return {}

    width, is_symbolic = row_format.width, not row_format.has_only_digits
    is_binary = is_symbolic or len(symbols) <= 2
    is_separated = _has_uniform_runs(runs, width)
    text_lines = [number for run in runs for number in run.preceding_lines[-1:]] + trailing_lines
    has_header = (
        not row_format.symbols
        and width in {_count_fields(lines[number - 1]) for number in text_lines}
        and (width > 8 or not is_separated)
    )
    is_wide_or_repeating = width > 4 or len(set(rows)) < len(rows)
    signature = options.expected_signature
    expected_width, expected_height = (signature and signature.grid) or (0, 0)
    cells = segmentation.make_foreground_mask(rows, width)
    min_flattened_width = 15 if is_symbolic or is_separated else 9
    may_be_flattened = (
        width >= min_flattened_width
        and width != expected_width
        and not (options.labels and not grid_inference.list_grid_shapes(width))
    )
    rules = {
        "drawn with symbols": (6, is_symbolic),
        "drawn on spaces": (6, row_format.has_space_blanks),
        "runs of rows of one height": (6, is_separated and (is_binary or width > 4)),
        "a line of text for each run": (6, is_separated and 2 < len(runs) <= len(text_lines)),
        "cells of two values": (3, is_binary and len(rows) > 4 and is_wide_or_repeating),
        "no separators": (3, row_format.has_only_digits and bool(row_format.symbols)),
        "as wide as the model's grid": (6, is_binary and expected_width == width),
        "patterns were asked for": (
            3,
            is_binary and (options.kind == "patterns" or options.labels),
        ),
        "a row holds the model's grid": (-10, expected_width * expected_height == width),
        "a table was expected": (-3, options.likely_kind == "table"),
        "too wide for a grid": (-10, width > limits.MAX_GRID_SIDE and not is_separated),
        "lines of text with as many cells": (-20, has_header),
        "a truth table": (-3, not row_format.symbols and _is_truth_table(cells)),
        "each row is a picture": (
            -9,
            may_be_flattened and _are_flattened_samples(cells),
        ),
    }
    return score_rules(rules)


def _contradicts_grid_option(row_format: RowFormat, options: ReadOptions) -> bool:
    """Return whether --grid has another width than the rows. Trailing spaces may be trimmed."""
    if not options.grid or row_format.has_space_blanks:
        return False
    return options.grid[0] != row_format.width


def _can_be_numeric_cells(rows: list[Row], symbols: list[str], width: int) -> bool:
    """Return whether numeric `rows` span at least 3×3 cells with `symbols` in an ink range."""
    if min(width, len(rows)) < 3:
        return False
    return grid_inference.infer_ink_range(np.array(symbols, float)) is not None


def _has_uniform_runs(runs: list[TextBitmap], width: int) -> bool:
    """Return whether most of several `runs` have one height that is plausible for `width`."""
    height, matching_run_count = segmentation.get_dominant_height(runs)
    return 2 * matching_run_count > len(runs) > 1 and max(3, width / 3) <= height <= 3 * width


def _count_fields(line: str) -> int:
    return len(line.translate(PUNCTUATION_TABLE).split())


def _is_truth_table(cells: Array) -> bool:
    """Return whether the first columns of `cells` contain every bit combination once."""
    input_count = len(cells).bit_length() - 1
    return len(np.unique(cells[:, :input_count], axis=0)) == len(cells) > cells.shape[1]


def _are_flattened_samples(cells: Array) -> bool:
    """Return whether strokes continue within each row of `cells` rather than between rows."""
    within_row_score = max(
        grid_inference.score_best_grid(cells), grid_inference.score_best_grid(cells[:, :-1])
    )
    centred = cells - cells.mean(axis=0)
    between_row_correlation = (
        np.mean(centred[1:] * centred[:-1]) / (centred.var() or 1) if len(cells) > 2 else 0
    )
    return bool(between_row_correlation < 0.2 or within_row_score > 0.6 * between_row_correlation)
