"""Sensitivity of pattern predictions to flipped cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.data.batches import iter_batch_slices
from tui_nn.data.noise import (
    NOISE_PARTICIPLES,
    NoiseLevel,
    NoiseOptions,
    add_noise,
    resolve_noise_level,
)
from tui_nn.evaluation.nearest_neighbour import find_nearest_neighbours
from tui_nn.model import Model
from tui_nn.text.plots import Curve

_NOISY_SAMPLE_COUNT = 2000  # Per noise level by default; more gives a smoother curve but is slower
_MIN_DEFAULT_COPIES = 3
# Finer steps at low noise, where accuracy falls fastest.
_DEFAULT_LEVELS: tuple[NoiseLevel, ...] = (
    0,
    *(f"{percent}%" for percent in (*range(4, 40, 4), *range(40, 101, 10))),
)
# Above this many multiplications per curve, nearest neighbour is estimated on a subsample.
_MAX_DISTANCE_OPERATIONS = 2_000_000_000
_MIN_QUERY_COUNT = 100
_MAX_QUERY_CELLS = 20_000_000  # Bounds the memory of the queries of all levels


@dataclass(frozen=True, eq=False)
class NoiseCurve:
    """Accuracy as a function of the number of changed cells."""

    flip_counts: Array  # Number of changed cells at each noise level
    noise_type: str
    # Each of shape (level_count, copy_count): the accuracy on one noisy copy of every sample
    top_accuracy_by_copy: Array  # Top-1 accuracy, ignoring rejection
    shown_accuracy_by_copy: Array  # With a rejection counted as incorrect
    nearest_neighbour_accuracy: Array | None  # At each level; None without the training set
    is_nearest_neighbour_estimated: bool  # Whether it was measured on a subsample of the copies

    @classmethod
    def merge(cls, curves: Sequence[NoiseCurve], sample_counts: Sequence[int]) -> NoiseCurve:
        """Pool the `curves` of disjoint sets of samples, copy by copy."""
        copy_count = min(curve.copy_count for curve in curves)

        def average(arrays: list[Array]) -> Array:
            return np.asarray(np.average(arrays, 0, sample_counts))

        baselines = [
            curve.nearest_neighbour_accuracy
            for curve in curves
            if curve.nearest_neighbour_accuracy is not None
        ]
        return cls(
            curves[0].flip_counts,
            curves[0].noise_type,
            average([curve.top_accuracy_by_copy[:, :copy_count] for curve in curves]),
            average([curve.shown_accuracy_by_copy[:, :copy_count] for curve in curves]),
            average(baselines) if baselines else None,
            any(curve.is_nearest_neighbour_estimated for curve in curves),
        )

    @property
    def copy_count(self) -> int:
        return int(self.top_accuracy_by_copy.shape[1])

    @property
    def top_accuracy(self) -> Array:
        return np.asarray(self.top_accuracy_by_copy.mean(axis=1))

    @property
    def top_accuracy_std(self) -> Array:
        """The population standard deviation over the copies, without floating-point residue."""
        return np.asarray(self.top_accuracy_by_copy.std(axis=1).round(12))

    @property
    def shown_accuracy(self) -> Array:
        return np.asarray(self.shown_accuracy_by_copy.mean(axis=1))

    @property
    def x_label(self) -> str:
        return f"{NOISE_PARTICIPLES[self.noise_type]} cells"

    @property
    def curves(self) -> list[Curve]:
        """The accuracies as percentages, with error bars on the top class."""
        x = self.flip_counts
        curves = [
            Curve("top class", x, 100 * self.top_accuracy, y_error=100 * self.top_accuracy_std),
            Curve("shown answer", x, 100 * self.shown_accuracy, "o"),
        ]
        if self.nearest_neighbour_accuracy is not None:
            curves.append(Curve("nearest neighbour", x, 100 * self.nearest_neighbour_accuracy, "x"))
        return curves

    def to_json(self) -> list[dict[str, Any]]:
        """Return one object per noise level, under the documented JSON keys."""
        columns = {
            "flipped": self.flip_counts,
            "accuracy": self.top_accuracy,
            "right": self.shown_accuracy,
            "std": self.top_accuracy_std,
            "nearest_neighbour": self.nearest_neighbour_accuracy,
        }
        return [
            {key: values[index].item() for key, values in columns.items() if values is not None}
            for index in range(len(self.flip_counts))
        ]


def compute_noise_curve(
    model: Model,
    rows: Array,
    true_labels: Array,
    options: NoiseOptions,
    references: tuple[Array, Array] | None = None,
    seed: int = 0,
) -> NoiseCurve:
    """Measure accuracy on noisy copies of `rows`, of shape (sample_count, cell_count).

    `references` are the training rows and labels, for nearest neighbour. The copies are those of
    `make_noisy_copies` with the same `seed`. Unless `options` sets the levels or the copies, a
    large set is subsampled at the levels above 0.
    """
    sample_count, cell_count = rows.shape
    levels = options.noise or _DEFAULT_LEVELS
    flip_counts = sorted({resolve_noise_level(level, cell_count) for level in levels})
    copy_count = options.copies or max(_MIN_DEFAULT_COPIES, _NOISY_SAMPLE_COUNT // sample_count)
    if options.copies:
        limits.check_count(
            sample_count * copy_count, limits.MAX_SAMPLES, "noisy copies", "Give fewer copies."
        )
    is_default = not (options.noise or options.copies)
    max_sample_count = _NOISY_SAMPLE_COUNT // copy_count if is_default else sample_count
    sample_indices = np.flatnonzero(_make_subsample_mask(sample_count, max_sample_count))
    max_query_count = 0
    if references:
        total = min(_MAX_DISTANCE_OPERATIONS // references[0].size, _MAX_QUERY_CELLS // cell_count)
        max_query_count = max(_MIN_QUERY_COUNT, total // len(flip_counts))

    accuracies = np.empty((2, len(flip_counts), copy_count))
    query_rows, query_labels, is_estimated = [], [], False
    for level_index, flip_count in enumerate(flip_counts):
        repeat_count = copy_count if flip_count else 1
        indices = sample_indices.repeat(repeat_count) if flip_count else np.arange(sample_count)
        is_query = _make_subsample_mask(len(indices), max_query_count)
        is_correct, rng = np.zeros((2, len(indices)), bool), np.random.default_rng(seed)
        for batch in iter_batch_slices(len(indices), cell_count, 1 << 22):
            noisy_rows = add_noise(rows[indices[batch]], flip_count, options.noise_type, rng)
            outputs, expected = model.compute_outputs(noisy_rows), true_labels[indices[batch]]
            is_correct[0, batch] = model.select_top_classes(noisy_rows, outputs) == expected
            is_correct[1, batch] = model.select_classes(outputs) == expected
            query_rows.append(noisy_rows[is_query[batch]])
        accuracies[:, level_index] = is_correct.reshape(2, -1, repeat_count).mean(axis=1)
        query_labels.append(true_labels[indices[is_query]])
        is_estimated |= bool(references) and not is_query.all()
    baseline_accuracies = None
    if references:  # One search for all levels, because each search encodes every reference.
        nearest_indices = find_nearest_neighbours(model, references[0], np.concatenate(query_rows))
        is_match = references[1][nearest_indices] == np.concatenate(query_labels)
        boundaries = np.cumsum([len(labels) for labels in query_labels])[:-1]
        baseline_accuracies = np.array([part.mean() for part in np.split(is_match, boundaries)])
    return NoiseCurve(
        np.array(flip_counts),
        options.noise_type or "flip",
        accuracies[0],
        accuracies[1],
        baseline_accuracies,
        is_estimated,
    )


def _make_subsample_mask(count: int, max_count: int) -> Array:
    """Return a mask that selects at most `max_count` of `count` items at random."""
    return np.random.default_rng(0).permutation(count) < max_count


def compute_saliency(model: Model, cells: Array, class_index: int) -> Array:
    """Return, for each of `cells`, the drop in log-odds of class `index` when it is flipped."""
    row = cells.reshape(1, -1).astype(np.float64)
    flipped_rows = np.where(np.eye(row.size, dtype=bool), 1 - row, row)
    probabilities = model.compute_outputs(np.vstack([row, flipped_rows]))[:, class_index]
    probabilities = np.clip(probabilities / max(1, probabilities.max()), 1e-12, 1 - 1e-12)
    log_odds = np.log(probabilities / (1 - probabilities))
    saliency: Array = log_odds[0] - log_odds[1:]
    return saliency.reshape(cells.shape)
