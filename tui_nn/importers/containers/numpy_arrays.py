"""Interpretation of a numpy array as pictures, a table or a series."""

from dataclasses import replace

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult, make_patterns_result
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback, make_ambiguity_error
from tui_nn.importers import detection
from tui_nn.importers.delimited.declarations import Declaration
from tui_nn.importers.delimited.header import RawRows
from tui_nn.importers.delimited.parser import ParsedTable
from tui_nn.importers.patterns import grid_inference
from tui_nn.importers.patterns.resampling import GrayImage, ImageResampler
from tui_nn.importers.tables import targets
from tui_nn.text.numbers import format_round_trip

_LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)


@np.errstate(all="ignore")
def read_array(
    data: Array,
    labels: Array | None,
    feature_names: Array | None,
    options: ReadOptions,
    progress_callback: ReadProgressCallback,
) -> LoadResult:
    """Load `data` as images, a table or a series. `labels` has one entry per sample."""
    if data.dtype.names and data.ndim == 1:
        return read_columns(
            {name: data[name] for name in data.dtype.names}, options, progress_callback
        )
    if data.ndim == 2 and labels is None and (height := _infer_stacked_height(data, options)):
        return _read_pictures(data.reshape(-1, height, data.shape[1]), None, options)
    if data.ndim > 2 or (data.ndim == 2 and labels is None and _is_one_picture(data, options)):
        if options.kind in (None, "patterns"):
            stack = _stack_pictures(_convert_values(data), labels is not None)
            return _read_pictures(stack, labels, options)
        data = data.reshape(len(data), -1)
    is_one_row = (
        data.shape[:1] == (1,) and labels is None and not grid_inference.list_grid_shapes(data.size)
    )
    matrix = _convert_values(data.reshape(data.size if is_one_row else len(data), -1))
    limits.check_count(matrix.shape[1], detection.MAX_COLUMN_COUNT, "columns")
    columns = list(matrix.T)
    header = []
    if feature_names is not None and feature_names.shape == (len(columns),):
        header = _convert_values(feature_names).astype(str).tolist()
    declarations = [Declaration(role="input" if labels is not None else "")] * len(columns)
    for column in [] if labels is None else _convert_values(labels).reshape(len(matrix), -1).T:
        columns.append(column)
        declarations.append(Declaration(role="target", is_literal=column.dtype.kind == "U"))
    return _read_column_arrays(columns, header, declarations, options, progress_callback)


@np.errstate(all="ignore")
def read_columns(
    arrays: dict[str, Array], options: ReadOptions, progress_callback: ReadProgressCallback
) -> LoadResult:
    """Load the named 1-D `arrays` as the columns of a table or a series."""
    for name, array in arrays.items():
        if array.ndim != 1:
            raise UserError(
                f"The field {name!r} has the shape {array.shape}, but must be 1-D.",
                "Save a 2-D array instead.",
            )
    return _read_column_arrays(
        list(map(_convert_values, arrays.values())), [*arrays], [], options, progress_callback
    )


def _read_column_arrays(
    columns: list[Array],
    header: list[str],
    declarations: list[Declaration],
    options: ReadOptions,
    progress_callback: ReadProgressCallback,
) -> LoadResult:
    row_count = len(columns[0])
    limits.check_count(row_count, limits.MAX_SERIES_VALUES, "rows")
    rows, line_numbers = [""] * row_count, range(1, row_count + 1)
    raw_rows = RawRows(
        ",", header, rows, line_numbers, len(columns), [], declarations, "point", columns
    )
    return detection.read_parsed_table(ParsedTable(raw_rows, options, progress_callback))


def _convert_values(array: Array) -> Array:
    """Return `array` as real numbers or as text."""
    if array.dtype.kind == "S":
        return np.strings.decode(array, errors="replace")
    if array.dtype.kind == "M":
        is_daily = array.dtype not in ("M8[Y]", "M8[M]") and (array == array.astype("M8[D]")).all()
        is_coarse = array.dtype in ("M8[Y]", "M8[M]")
        return array.astype(array.dtype if is_coarse else "M8[D]" if is_daily else "M8[s]").astype(
            str
        )
    if array.dtype.kind not in "biufU":
        raise UserError(
            f"The array has the unsupported dtype {array.dtype}.", "Save real numbers or text."
        )
    return array


def _infer_stacked_height(data: Array, options: ReadOptions) -> int | None:
    """Return the picture height if `options` imply that the 2-D `data` is a vertical stack."""
    row_count, width = data.shape
    if data.dtype.kind not in "biuf" or options.likely_kind != "patterns":
        return None
    if grid := options.grid or (options.expected_signature and options.expected_signature.grid):
        return grid[1] if grid[0] == width and row_count % grid[1] == 0 else None
    if grid_inference.list_grid_shapes(width):  # Each row may be a sample.
        return None
    return grid_inference.infer_height_from_labels(row_count, width, options)


def _is_one_picture(data: Array, options: ReadOptions) -> bool:
    """Return whether the 2-D `data` is one picture and not a row for each sample."""
    height, width = data.shape
    grid = options.grid or (options.expected_signature and options.expected_signature.grid)
    if data.dtype.kind not in "biuf" or options.likely_kind in ("table", "series"):
        return False
    if grid:
        label_columns = data[:, grid[0] * grid[1] :]
        is_one_hot = ((label_columns == 1).sum(axis=1) == 1).all()
        return grid == (width, height) or not (0 <= width - grid[0] * grid[1] <= 1 or is_one_hot)
    if min(height, width) < 3 or max(height, width) > 2.2 * min(height, width):
        return False
    pixels = data[:400].astype(float)
    if (
        not np.isfinite(pixels).all()
        or not grid_inference.infer_ink_range(pixels)
        or options.column
        or options.label
    ):
        return False
    if ((pixels % 1).any() and pixels.max() > 1) or (
        height > width and targets.count_truth_table_inputs(pixels)
    ):
        return False
    if grid_inference.score_best_grid(pixels) > grid_inference.MIN_GRID_SCORE_MARGIN:
        return False
    centred = pixels - pixels.mean(axis=0)
    is_smooth = (centred[1:] * centred[:-1]).sum() > 0.5 * (centred**2).sum() and height >= 8
    if is_smooth or (options.kind and not grid_inference.list_grid_shapes(width)):
        return True
    message = (
        f"An array of {height} rows and {width} columns may be one picture, or a sample a row."
    )
    if not grid_inference.list_grid_shapes(width):
        raise make_ambiguity_error(message, "kind", {"patterns": "one picture", "table": "a table"})
    choices = {
        f"{grid_width}x{grid_height}": f"{height} samples"
        for grid_width, grid_height in grid_inference.list_grid_shapes(width)
    }
    picture_grid = f"{width}x{height}" if max(data.shape) <= limits.MAX_GRID_SIDE else "16x16"
    raise make_ambiguity_error(
        message, "grid", {picture_grid: "one picture"} | choices, "--as table"
    )


def _stack_pictures(data: Array, has_labels: bool) -> Array:
    """Return `data` with the shape (samples, height, width), and colour converted to grey."""
    if data.ndim > 4 or data.dtype.kind == "U":
        message = f"The array with shape {data.shape} and dtype {data.dtype} is not an image array."
        raise UserError(message, "Save numbers with the shape (samples, height, width).")
    if data.ndim == 2:
        return data[None]
    if data.ndim == 3:
        is_likely_stack = max(data.shape[1:]) <= 2.2 * min(data.shape[1:])
        if has_labels or is_likely_stack:
            return data
        if data.shape[2] not in (1, 3, 4):  # MATLAB puts the samples last.
            return np.moveaxis(data, 2, 0) if data.shape[0] == data.shape[1] else data
        data = data[None]
    if data.shape[3] != 1 and data.shape[1] in (1, 3) and data.shape[1] < data.shape[3]:
        data = np.moveaxis(data, 1, 3)
    if data.shape[3] not in (1, 3, 4):
        raise UserError(
            f"The pictures have {data.shape[3]} channels.", "Save them with 1, 3 or 4 channels."
        )
    if data.shape[3] == 1:
        return data[..., 0]
    grey: Array = np.einsum("nhwc,c->nhw", data[..., :3], _LUMA_WEIGHTS)
    return grey.clip(data.min(), data.max())


def _read_pictures(stack: Array, labels: Array | None, options: ReadOptions) -> LoadResult:
    limits.check_count(len(stack), limits.MAX_SAMPLES, "samples")
    if not np.isfinite(extremes := np.array([stack.min(), stack.max()], float)).all():
        cell_index = np.unravel_index(np.argmin(np.isfinite(stack)), stack.shape)
        sample, row, column = (int(axis_index) + 1 for axis_index in cell_index)
        raise UserError(
            f"Picture {sample} has the non-finite value {stack[cell_index]} at row {row}, "
            f"column {column}.",
            "Replace each NaN and inf with a finite number.",
        )
    if labels is not None and labels.ndim > 1:
        raise UserError(
            f"The label array has the shape {labels.shape}; expected ({len(stack)},).",
            "Save one label for each picture.",
        )
    low, high = grid_inference.infer_ink_range(extremes) or (
        extremes[0],
        max(extremes[1], extremes[0] + 1),
    )
    size = stack.shape[2], stack.shape[1]

    def make_scan(picture: Array) -> GrayImage:
        """Convert an array to a greyscale image.

        High values are light, as in an image file, except in binary data, where 1 is ink.
        """
        darkness = ((high - picture.astype(np.float32)) / (high - low)).astype(np.float32)
        return GrayImage(darkness.clip(0, 1), size, None if high == 255 else "light", is_exact=True)

    resampler = ImageResampler.infer_from_images(
        list(map(make_scan, stack[:: -(-len(stack) // 40)])), options
    )
    for picture in stack:
        resampler.add_image(make_scan(picture))
    names: list[str | None] = [None] * len(stack)
    if labels is not None:
        values = _convert_values(labels).tolist()
        names = [
            label
            if isinstance(label, str)
            else None
            if np.isnan(label)
            else format_round_trip(label)
            for label in values
        ]
    cells = resampler.build_cells(lambda: names)
    blank, ink = (low, high) if resampler.ink == "light" else (high, low)
    notes = [*resampler.format_scaling_notes(), f"{blank:g} as blank and {ink:g} as ink"]
    unused_options = options.find_unused_options(
        "patterns", "pictures", ("grid", "ink", "crop", "label", "sheet")
    )
    load_result = resampler.attach_uncropped_cells(make_patterns_result(cells, names, "", notes))
    return replace(load_result, unused_options=unused_options)
