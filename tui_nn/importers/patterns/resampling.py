"""Resampling of images to cells, with one grid, ink polarity and cropping rule for a whole set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from tui_nn import limits
from tui_nn.data import Patterns
from tui_nn.data.arrays import Array
from tui_nn.data.normalization import MIN_NORMALIZED_SIDE, Normalization, select_normalization
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers.patterns.grid_inference import Grid
from tui_nn.importers.patterns.ink_bounds import find_ink_bounds

# tests/importers/test_images.py constrains these constants and the thresholds in the functions.
_DEFAULT_GRID_SIDE = (
    16  # For large pictures: letters stay legible, and the grid fits an 80×24 terminal.
)
_MIN_CONTRAST = 0.08  # Less contrast is a blank page's noise; yellow on white has 0.11.
_MAX_STRETCH = 1.5  # Lets a square fill 5×7, but keeps a narrow 1 from becoming a block
_CROP_MARGIN = 0.15  # Of the ink's size, both sides together. A small grid has no margin.
_MIN_CROP_ASPECT_RATIO = 0.6  # The shorter side of the crop, as a fraction of the longer one
_CROPPED_STROKE_WIDTH = 1.0  # In cells. Thinner strokes are amplified to this much ink.


class GrayImage(NamedTuple):
    """A decoded greyscale image."""

    darkness: Array  # Shape (height, width), from 0 to 1; a very large image is downsampled.
    size: Grid  # Width and height in the file, before downsampling
    ink: str | None  # "dark" or "light", if the file format or its transparency determines it
    is_exact: bool  # Grey and lossless, so that its contrast needs no normalization


@dataclass
class ImageResampler:
    """Converts a set of images to cells: `add_image` for each, then `build_cells`."""

    grid: Grid
    ink: str  # "dark" or "light"
    crops: bool | None  # None until `build_cells` decides it from the labels
    _sizes: set[Grid] = field(default_factory=set)
    _has_croppable_image: bool = False
    _whole_cells: bytearray = field(default_factory=bytearray)
    _cropped_cells: bytearray = field(default_factory=bytearray)

    @classmethod
    def infer_from_images(cls, images: Sequence[GrayImage], options: ReadOptions) -> Self:
        """Infer the grid, ink polarity and cropping of `images`, unless `options` sets them."""
        if options.ink not in (None, "dark", "light"):
            raise UserError(
                f"--ink is {options.ink!r}, but images have no text symbols.",
                "Give --ink dark or --ink light.",
            )
        masks = [_threshold_darkness(image.darkness) for image in images]
        block_grid = _infer_block_grid(masks)
        grid = options.grid or _select_grid([image.size for image in images], block_grid, options)
        limits.check_grid(*grid)
        masks = [_sample_cell_centres(mask, block_grid) for mask in masks] if block_grid else masks
        declared_ink = images[0].ink if len({image.ink for image in images}) == 1 else None
        crops = options.crop
        if crops is None and options.expected_signature:
            crops = options.expected_signature.crops_images
        elif crops is None and (block_grid or any(image.size == grid for image in images)):
            crops = False  # The images are cells already.
        return cls(grid, options.ink or declared_ink or _infer_ink_polarity(masks), crops)

    def add_image(self, image: GrayImage) -> None:
        """Convert `image` to cells: whole, cropped, or both while `crops` is undecided."""
        self._sizes.add(image.size)
        ink = image.darkness if self.ink == "dark" else 1 - image.darkness
        cells = None
        if image.size == self.grid:
            cells = ink if image.is_exact else _normalize_contrast(ink)
        elif np.ptp(ink) > _MIN_CONTRAST and _is_upscaled(_threshold_darkness(ink), self.grid):
            cells = _normalize_contrast(_sample_cell_centres(ink, self.grid))
        else:
            ink = _normalize_contrast(ink)
            self._has_croppable_image = True
        for is_cropped, buffer, resize in (
            (False, self._whole_cells, _resize_to_grid),
            (True, self._cropped_cells, _crop_to_grid),
        ):
            if self.crops in (None, is_cropped):
                buffer.extend((resize(ink, self.grid) if cells is None else cells).tobytes())

    def build_cells(self, get_labels: Callable[[], Sequence[str | None]]) -> Array:
        """Return the added images as (n, height, width) cells, from 0 (blank) to 1 (ink).

        If `crops` is undecided, crop unless position or size separates the images' labels.
        """
        whole_cells, cropped_cells = (
            np.frombuffer(buffer, np.float32).reshape(-1, *self.grid[::-1])
            for buffer in (self._whole_cells, self._cropped_cells)
        )
        if self.crops is None and self._has_croppable_image:
            labels = np.array([label or "" for label in get_labels()])
            class_indices = np.where(labels == "", -1, np.unique_inverse(labels).inverse_indices)
            normalization = select_normalization(whole_cells, class_indices, cropped_cells)
            self.crops = normalization == Normalization.POSITION_AND_SIZE
        return cropped_cells if self.crops else whole_cells

    def attach_uncropped_cells(self, load_result: LoadResult) -> LoadResult:
        """Set `uncropped_cells` on the data of `load_result`, if cropping was only the default."""
        data = load_result.data
        assert isinstance(data, Patterns)
        whole_cells = np.frombuffer(self._whole_cells, np.float32)
        if self.crops and whole_cells.size == data.cells.size:  # Not if text pictures were added
            data.uncropped_cells = whole_cells.reshape(data.cells.shape)
        return load_result

    def format_scaling_notes(self) -> list[str]:
        """Return summary notes on the scaling and cropping of the added images."""
        sizes = self._sizes
        source = "{}×{} pixels".format(*min(sizes)) if len(sizes) == 1 else f"{len(sizes):,} sizes"
        return [
            "" if sizes == {self.grid} else f"scaled from {source}",
            "cropped to the ink" if self.crops and self._has_croppable_image else "",
        ]

    def format_notes(self) -> list[str]:
        """Return summary notes on the scaling, the cropping and the ink polarity."""
        return [*self.format_scaling_notes(), f"{self.ink} as ink"]


def _select_grid(sizes: list[Grid], block_grid: Grid | None, options: ReadOptions) -> Grid:
    """Return the grid for images of `sizes` that may be upscaled from `block_grid`."""
    width, height = map(max, zip(*sizes, strict=True))
    expected_grid = options.expected_signature.grid if options.expected_signature else None
    if expected_grid and (
        width > expected_grid[0] or height > expected_grid[1] or len(set(sizes)) > 1
    ):
        return expected_grid
    if max(width, height) <= limits.MAX_GRID_SIDE:
        return width, height
    median_size = np.median(sizes, axis=0)
    width, height = (
        np.rint(median_size * min(_DEFAULT_GRID_SIDE / median_size.max(), 1))
        .clip(1)
        .astype(int)
        .tolist()
    )
    return block_grid or (width, height)


def _infer_ink_polarity(masks: list[Array]) -> str:
    """Return the ink polarity, "dark" or "light".

    It is "light" if dark pixels form the margins, or if only light pixels form strokes.
    """
    dark_fraction = np.mean([mask.mean() for mask in masks])
    dark_border_fraction = np.mean(
        [np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() for mask in masks]
    )
    has_several_images, is_large = len(masks) > 2, min(masks[0].shape) >= 8
    if is_large and has_several_images:  # Some strokes may touch the border.
        has_margin = dark_border_fraction > 0.8 or (
            dark_fraction > 0.7 and dark_border_fraction > 0.5
        )
    else:  # One letter may fill the border of a tiny grid, as an 8 does.
        has_margin = (
            dark_border_fraction > 0.9
            if is_large
            else has_several_images and dark_border_fraction == 1
        )
    solid_dark, solid_light = np.mean(
        [[_compute_solid_fraction(mask), _compute_solid_fraction(~mask)] for mask in masks], axis=0
    )
    is_thin = solid_light < min((1 - dark_fraction) / 5, solid_dark / 2 - 0.01)
    light_interior_fraction = np.mean(
        [(~mask[1:-1, 1:-1]).sum() / (mask[1:-1, 1:-1].size or 1) for mask in masks]
    )
    # The corners around a filled shape are thin too, but they do not reach the interior.
    has_strokes = (
        has_several_images
        and is_thin
        and dark_border_fraction > 0.2
        and light_interior_fraction > 0.15
    )
    return "light" if (has_margin and dark_fraction > 1 / 3) or has_strokes else "dark"


def _compute_solid_fraction(mask: Array) -> float:
    """Return the fraction of filled 2×2 squares: about 0 for strokes one cell wide."""
    return float((mask[1:, 1:] & mask[1:, :-1] & mask[:-1, 1:] & mask[:-1, :-1]).sum() / mask.size)


def _threshold_darkness(darkness: Array) -> Array:
    """Return the mask of pixels that are darker than the midpoint of `darkness`."""
    low, high = darkness.min(), darkness.max()
    mask: Array = darkness > ((low + high) / 2 if high - low > _MIN_CONTRAST else 0.5)
    return mask


def _infer_block_grid(masks: list[Array]) -> Grid | None:
    """Return the coarsest grid that all `masks` were upscaled from, preferring square blocks."""
    sides = range(3, limits.MAX_GRID_SIDE + 1)
    widths, heights = set(sides), set(sides)
    for mask in masks:
        widths, heights = _filter_block_counts(mask, widths), _filter_block_counts(mask.T, heights)
    pixel_height, pixel_width = masks[0].shape
    ranked_grids = sorted(
        (width * pixel_height != height * pixel_width, width * height, (width, height))
        for width in widths
        for height in heights
    )
    return (
        ranked_grids[0][2]
        if ranked_grids and all(_is_upscaled(mask, ranked_grids[0][2]) for mask in masks)
        else None
    )


def _filter_block_counts(mask: Array, counts: set[int]) -> set[int]:
    """Return the `counts` that are consistent with the edges in `mask`.

    A count is consistent if dividing `mask` into that many equally wide blocks puts nearly all
    edges on block boundaries.
    """
    edges = (mask[:, 1:] != mask[:, :-1]).sum(axis=0)
    positions = np.arange(1, mask.shape[1])

    def matches_edges(block_width: float) -> bool:
        is_inside = (
            np.abs(positions - block_width * np.rint(positions / block_width))
            > 0.5 + block_width / 16
        )
        return (block_width == 1 or block_width >= 2) and bool(
            edges[is_inside].sum() <= 0.02 * edges.sum()
        )

    return {count for count in counts if matches_edges(mask.shape[1] / count)}


def _is_upscaled(mask: Array, grid: Grid) -> bool:
    """Return whether `mask` consists of uniform blocks, one for each cell of `grid`."""
    if not (_filter_block_counts(mask, {grid[0]}) and _filter_block_counts(mask.T, {grid[1]})):
        return False
    # Thin lines on block boundaries are strokes if they make up much of the foreground.
    foreground_fraction = mask.mean()
    return bool(
        abs(_sample_cell_centres(mask, grid).mean() - foreground_fraction)
        <= 0.25 * min(foreground_fraction, 1 - foreground_fraction)
    )


def _sample_cell_centres(pixels: Array, grid: Grid) -> Array:
    """Return the pixel at the centre of each cell of `grid`."""
    for axis, count in enumerate(grid[::-1]):
        pixels = pixels.take(np.arange(1, 2 * count, 2) * pixels.shape[axis] // (2 * count), axis)
    return pixels


def _normalize_contrast(ink: Array) -> Array:
    """Map the background of `ink`, including noise and shadows, to 0 and its maximum to 1."""
    low, high = ink.min(), ink.max()
    if high - low <= _MIN_CONTRAST:
        return np.full_like(ink, high > 0.5)
    background = ink[ink <= (low + high) / 2]
    median = np.median(background)
    blank_level = min(median + 2 * np.median(np.abs(background - median)), (low + high) / 2)
    normalized: Array = ((ink - blank_level) / (high - blank_level)).clip(0, 1)
    return normalized


def _resize_to_grid(ink: Array, grid: Grid) -> Array:
    """Area-average `ink` and centre it on `grid`, amplifying strokes thinner than a cell."""
    size = np.array(ink.shape[::-1])
    scale = (grid / size).min()
    stretched_size = np.minimum(size * scale * _MAX_STRETCH, size) if scale < 1 else size * scale
    width, height = np.minimum(np.rint(stretched_size), grid).clip(1).astype(int)
    top, left = (grid[1] - height) // 2, (grid[0] - width) // 2
    cells = np.zeros(grid[::-1], np.float32)
    cells[top : top + height, left : left + width] = _average_pixels(ink, (width, height))
    return cells


def _crop_to_grid(ink: Array, grid: Grid) -> Array:
    """Scale the bounding box of the drawing in `ink` to `grid`, and centre it."""
    if (bounds := find_ink_bounds(ink)) is None:
        return _resize_to_grid(ink, grid)
    (top, left), (bottom, right) = bounds
    ink = ink[top:bottom, left:right]
    cell_size = np.array(ink.shape[::-1]) / grid
    cell_size = np.maximum(cell_size, _MIN_CROP_ASPECT_RATIO * cell_size.max())
    if min(grid) >= MIN_NORMALIZED_SIDE:
        cell_size *= 1 + _CROP_MARGIN
    return _average_pixels(ink, grid, cell_size * grid, _CROPPED_STROKE_WIDTH)


def _average_pixels(
    ink: Array, grid: Grid, window_size: Array | None = None, min_stroke_width: float = 1
) -> Array:
    """Area-average `ink` to `grid`, amplifying strokes thinner than `min_stroke_width` cells.

    The grid covers `window_size` (width, height) pixels around the centre; by default, all `ink`.
    """
    width, height = ink.shape[::-1] if window_size is None else window_size
    means = (
        _make_averaging_matrix(grid[1], ink.shape[0], height)
        @ ink
        @ _make_averaging_matrix(grid[0], ink.shape[1], width).T
    )
    padded = ink if window_size is None else np.pad(ink, 1)  # A crop cuts along strokes' edges.
    edge_length = np.abs(np.diff(padded, axis=0)).sum() + np.abs(np.diff(padded, axis=1)).sum()
    # Per unit of length, a stroke has thickness × intensity of ink, and two edges.
    stroke_width = 2 * np.square(ink).sum() / edge_length if edge_length else np.inf
    gain = max(1, min_stroke_width * min(width / grid[0], height / grid[1]) / stroke_width)
    return np.array(np.rint(means * gain * 255).clip(0, 255) / 255, np.float32)


def _make_averaging_matrix(cell_count: int, pixel_count: int, window_length: float) -> Array:
    """Return the weight of each pixel in each cell, with shape (cell_count, pixel_count).

    The cells cover `window_length` pixels around the centre.
    """
    start = (pixel_count - window_length) / 2
    boundaries = np.linspace(start, start + window_length, cell_count + 1)
    coverage = (boundaries[:, None] - np.arange(pixel_count)).clip(0, 1)
    return np.array(np.diff(coverage, axis=0) * cell_count / window_length, np.float32)
