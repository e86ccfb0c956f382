"""Random copies of the training samples, encoded as network inputs."""

import numpy as np

from tui_nn.data import Patterns
from tui_nn.data.arrays import Array, is_binary_array
from tui_nn.data.batches import iter_batch_slices
from tui_nn.data.normalization import MIN_NORMALIZED_SIDE, Normalization, normalize_cells
from tui_nn.model.encoding import Encoding
from tui_nn.training.patterns.strokes import perturb_corners, redraw_strokes
from tui_nn.training.patterns.warping import warp_drawings

# The next probabilities are for one sample a class. More samples show their own variation, so the
# probabilities fall with this power of their number.
_DECAY_EXPONENT = 0.25
_RESIZE_PROBABILITY = 0.75
_FLIP_PROBABILITY = 0.32
_CORNER_PROBABILITY = 0.5  # This one is constant.
_UNDISTORTED_PROBABILITY = 0.07  # These only get flipped cells, as a noisy copy of a font does.
_UNDISTORTED_FLIP_PROBABILITY = 0.85
_WARP_STRENGTHS = 0.5, 1.05  # For very many samples a class, and for few
# A large grid has more ways to overfit, so it gets stronger warps and more flipped cells.
_LARGE_GRID_WARP_FACTOR = 1.15
_LARGE_GRID_FLIP_PROBABILITY = 0.7
_CELLS_PER_EXTRA_FLIP = 30
# A copy whose squared distance to another class is below this fraction of its sample's is replaced
# by the sample. A higher value keeps similar classes apart, and rejects more useful copies.
_MIN_DISTANCE_RATIO = 0.2
_MAX_REFERENCE_SAMPLES = 256  # With more, copies are compared with the class means
_CELLS_PER_BATCH = 1 << 16  # Keeps the temporary arrays in the processor's cache


class CopyGenerator:
    """Makes distorted copies that stay nearer to their own class than to any other."""

    def __init__(self, training_set: Patterns, encoding: Encoding) -> None:
        self._encoding = encoding
        self._cells = training_set.cells
        if encoding.normalization != Normalization.NONE:
            # Centred first, so that a warp suits the drawing's size and keeps it inside the grid.
            batches = np.array_split(self._cells, 1 + self._cells.size // _CELLS_PER_BATCH)
            normalized = [normalize_cells(cells, encoding.normalization, 0) for cells in batches]
            self._cells = np.concatenate(normalized)
        is_binary = is_binary_array(self._cells[:: 1 + len(training_set) // 100])
        self._is_large_grid = min(training_set.grid) >= MIN_NORMALIZED_SIDE
        self.has_strokes = is_binary and not self._is_large_grid
        self.class_count = len(training_set.classes)
        self._samples_per_class = float(np.median(training_set.class_counts))
        self._reference_rows, self._min_distances = _get_class_references(
            self._cells.reshape(len(training_set), -1), training_set.class_indices
        )

    def make_cells(self, sample_indices: Array, rng: np.random.Generator) -> Array:
        """Return a copy (n, height, width) of each sample in `sample_indices`."""
        copies = self._cells.take(sample_indices, axis=0)
        for batch in iter_batch_slices(len(copies), self._cells[0].size, _CELLS_PER_BATCH):
            distorted = self._distort_cells(copies[batch], rng)
            rows = distorted.reshape(len(distorted), -1)
            distances = compute_squared_distances(self._reference_rows, rows)
            min_distances = self._min_distances.take(sample_indices[batch], axis=1)
            is_near_other_class = (distances < min_distances).any(axis=0)
            distorted[is_near_other_class] = copies[batch][is_near_other_class]
            copies[batch] = distorted
        return copies

    def encode_cells(self, cells: Array) -> Array:
        """Return `cells` (n, height, width) as float32 network inputs."""
        rows = cells.reshape(len(cells), self._cells[0].size)
        return self._encoding.encode_inputs(rows).astype(np.float32, copy=False)

    def _distort_cells(self, cells: Array, rng: np.random.Generator) -> Array:
        decay = self._samples_per_class**-_DECAY_EXPONENT
        if self.has_strokes:
            copies = redraw_strokes(cells, rng, _RESIZE_PROBABILITY * decay)
            is_perturbed = rng.random(len(cells)) < _CORNER_PROBABILITY
            copies[is_perturbed] = perturb_corners(copies[is_perturbed], rng)
        else:
            weakest, strongest = _WARP_STRENGTHS
            scarcity = min(1, 2 / self._samples_per_class**0.5)
            strength = weakest + (strongest - weakest) * scarcity
            strength *= _LARGE_GRID_WARP_FACTOR if self._is_large_grid else 1
            copies = warp_drawings(cells, rng, strength)
        is_undistorted = rng.random(len(cells)) < _UNDISTORTED_PROBABILITY
        copies[is_undistorted] = cells[is_undistorted]
        flip_probability = (
            _LARGE_GRID_FLIP_PROBABILITY if self._is_large_grid else _FLIP_PROBABILITY
        )
        probabilities = np.where(
            is_undistorted, _UNDISTORTED_FLIP_PROBABILITY, flip_probability * decay
        )
        is_flipped = rng.random(len(cells)) < probabilities
        _flip_random_cells(copies, np.flatnonzero(is_flipped), rng)
        return copies


def _flip_random_cells(cells: Array, indices: Array, rng: np.random.Generator) -> None:
    """Flip one cell, or several on a larger grid, in place in each drawing in `indices`."""
    _, height, width = cells.shape
    mean_extra_flips = max(0, height * width - 20) / _CELLS_PER_EXTRA_FLIP
    indices = indices.repeat(1 + rng.exponential(mean_extra_flips, len(indices)).astype(np.intp))
    positions = (
        indices,
        rng.integers(height, size=len(indices)),
        rng.integers(width, size=len(indices)),
    )
    cells[positions] = 1 - cells[positions]


def _get_class_references(rows: Array, class_indices: Array) -> tuple[Array, Array]:
    """Return reference rows, and how near (references, samples) a sample's copy may be to each."""
    reference_rows, reference_classes = rows, class_indices
    if len(rows) > _MAX_REFERENCE_SAMPLES:
        reference_classes = np.unique(class_indices)
        reference_rows = np.array(
            [rows[class_indices == class_index].mean(axis=0) for class_index in reference_classes]
        )
    min_distances = _MIN_DISTANCE_RATIO * compute_squared_distances(reference_rows, rows)
    min_distances[reference_classes[:, None] == class_indices] = -1
    return reference_rows, min_distances


def compute_squared_distances(first_rows: Array, second_rows: Array) -> Array:
    """Return the squared Euclidean distances, shaped (len(first_rows), len(second_rows))."""
    distances: Array = (-2 * first_rows) @ second_rows.T
    distances += np.vecdot(first_rows, first_rows)[:, None]
    distances += np.vecdot(second_rows, second_rows)
    return distances
