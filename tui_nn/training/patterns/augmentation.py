"""The epochs of the default recipe: copies of the samples, mixed with negative samples.

An epoch has at least one copy of every sample, and as many of a small class as of a large one.
"""

from collections.abc import Iterator

import numpy as np

from tui_nn.data import NO_LABEL, Patterns
from tui_nn.data.arrays import Array
from tui_nn.model.encoding import Encoding
from tui_nn.nn.loop import Chunk
from tui_nn.nn.network import Network
from tui_nn.nn.recipe import Recipe
from tui_nn.training.patterns.copies import CopyGenerator
from tui_nn.training.patterns.negative_sampling import make_negative_inputs
from tui_nn.training.patterns.noisy_samples import add_training_noise
from tui_nn.training.plan import split_into_chunks

# A small set's copies are made once and reused. A larger pool is slower and overfits less.
_POOL_CELLS = 1 << 23
_POOL_COPIES_PER_CLASS = 4500
_MIN_POOLED_COPIES = 40  # Of each sample. With fewer, every epoch gets new copies.
# Recombined negative samples for each copy: with one sample a class, the power of the samples a
# class by which that grows, and its limit. More reject more unknown and correct drawings.
_STROKE_NEGATIVE_RATIO = 0.06, 1.0, 0.42
_WARP_NEGATIVE_RATIO = 0.11, 0.27, 0.24
# Noise drawings for each copy. On a small binary grid, noise is harder to tell from a drawing.
_STROKE_NOISE_RATIO = 0.06
_NOISE_CLASS_EXPONENT = 2.4
_WARP_NOISE_RATIO = 0.02
_MAX_NEGATIVE_COUNT = 10_000
_NEGATIVE_CELLS = 1 << 20
_MIN_UNITS_FOR_NEGATIVES = 32  # A smaller layer needs its units for the classes.
# Samples below this confidence are repeated, in a set small enough to have no wrong labels.
_TARGET_CONFIDENCE = 0.6
_MAX_OVERSAMPLED_SET = 1000
_MAX_OVERSAMPLED_FRACTION = 0.9  # Of an epoch
_EVALUATION_ROW_COUNT = 256  # Half are undistorted samples, and half are drawn from an epoch.


class Augmenter:
    """The sampler of one training run, with about `copy_count` copies in an epoch.

    An epoch is a list of indices into a table of encoded rows: the required samples, the negative
    samples, and the pool of copies. The index `~i` stands for a new copy of sample `i`, and
    `~(i + sample count)` for a new copy that has only the training noise.
    """

    def __init__(
        self, training_set: Patterns, copy_count: int, recipe: Recipe, encoding: Encoding
    ) -> None:
        self._class_indices, self._encoding = training_set.class_indices, encoding
        self._generator = CopyGenerator(training_set, encoding)
        class_count = len(training_set.classes)
        one_hot = np.eye(class_count + 1, class_count)  # The last row is "none of these".
        self._targets = encoding.encode_targets(one_hot, one_hot).astype(np.float32)
        repeats = max(copy_count, len(training_set)) / (class_count * training_set.class_counts)
        repeats = np.rint(repeats).clip(1).astype(np.intp)[self._class_indices]
        self._sample_indices = np.arange(len(training_set)).repeat(repeats)
        self.copy_count = len(self._sample_indices)
        shape_ratio, noise_ratio = _get_negative_ratios(
            training_set, recipe, self._generator.has_strokes
        )
        negative_ratio = shape_ratio + noise_ratio
        self._noise_fraction = noise_ratio / (negative_ratio or 1)
        self._rejects_basic_shapes = has_spare_capacity(recipe)
        self._negatives_per_epoch = round(self.copy_count * negative_ratio)
        self._rows, self._recipe = training_set.rows, recipe
        noisy_sample_indices = self._sample_indices[: None if recipe.train_noise else 0]
        self._noisy_indices = ~(noisy_sample_indices + len(training_set))
        self.size = self.copy_count + self._negatives_per_epoch + len(self._noisy_indices)
        self._chunks = split_into_chunks(self.size, training_set.rows.shape[1], recipe)
        rng = np.random.default_rng([1, recipe.seed])
        self._build_table(training_set, rng)
        self._confidence_deficits = np.zeros(self._required_count)
        self.evaluation_batch = self._make_evaluation_batch(training_set, rng)

    def __call__(self, rng: np.random.Generator, network: Network) -> Iterator[Chunk]:
        row_indices = self._draw_epoch(rng)
        oversampled = self._select_oversampled(rng, network)
        row_indices[: len(oversampled)] = oversampled
        rng.shuffle(row_indices)
        return (self._make_chunk(row_indices[chunk], rng) for chunk in self._chunks)

    def _build_table(self, training_set: Patterns, rng: np.random.Generator) -> None:
        generator, cell_count = self._generator, training_set.rows.shape[1]
        required_cells, required_classes = _get_required_samples(
            training_set, includes_blank=self._negatives_per_epoch > 0
        )
        required_inputs = generator.encode_cells(required_cells)
        pool_size = min(
            _POOL_CELLS // cell_count, _POOL_COPIES_PER_CLASS * len(training_set.classes)
        )
        self._pooled_per_sample = pool_size // len(training_set)
        if self._pooled_per_sample < _MIN_POOLED_COPIES:
            self._pooled_per_sample = 0
        pooled_indices = np.arange(len(training_set)).repeat(self._pooled_per_sample)
        # In random order, since neighbours share a warp.
        order = rng.permutation(len(pooled_indices))
        pool_inputs = np.empty((len(order), cell_count), np.float32)
        pool_inputs[order] = generator.encode_cells(
            generator.make_cells(pooled_indices[order], rng)
        )
        negative_inputs = required_inputs[:0]
        if self._negatives_per_epoch:
            source_count = min(_MAX_NEGATIVE_COUNT, _NEGATIVE_CELLS // cell_count)
            copies = generator.make_cells(rng.choice(self._sample_indices, source_count), rng)
            sample_inputs = required_inputs[required_classes != NO_LABEL]
            negative_inputs, shape_inputs = make_negative_inputs(
                copies, sample_inputs, generator, self._noise_fraction, rng
            )
            if self._rejects_basic_shapes:
                required_inputs = np.vstack([required_inputs, shape_inputs])
                required_classes = np.append(required_classes, np.full(len(shape_inputs), NO_LABEL))
        self._required_count = len(required_inputs)
        self._pool_start = self._required_count + len(negative_inputs)
        self._table_inputs = np.vstack([required_inputs, negative_inputs, pool_inputs])
        self._table_classes = np.r_[
            required_classes,
            np.full(len(negative_inputs), NO_LABEL),
            self._class_indices[pooled_indices],
        ]

    def _draw_epoch(self, rng: np.random.Generator) -> Array:
        """Return the row indices of one epoch, in random order."""
        copy_indices = ~self._sample_indices
        if self._pooled_per_sample:
            offsets = rng.integers(self._pooled_per_sample, size=self.copy_count)
            copy_indices = (
                self._pool_start + self._sample_indices * self._pooled_per_sample + offsets
            )
        # On a tiny grid, every drawing may belong to a class.
        negative_indices = np.arange(self._required_count, self._pool_start)
        candidates = negative_indices if len(negative_indices) else copy_indices
        return rng.permutation(
            np.r_[
                copy_indices, rng.choice(candidates, self._negatives_per_epoch), self._noisy_indices
            ]
        )

    def _select_oversampled(self, rng: np.random.Generator, network: Network) -> Array:
        """Return indices of required samples, repeated the longer their confidence was low."""
        inputs = self._table_inputs[: self._required_count]
        outputs = self._encoding.decode_outputs(inputs, network.forward(inputs))
        probabilities = np.column_stack([outputs, 1 - outputs.sum(axis=1)])
        row_indices = np.arange(self._required_count)
        confidences = np.nan_to_num(probabilities[row_indices, self._table_classes[row_indices]])
        deficits = np.maximum(0, self._confidence_deficits + _TARGET_CONFIDENCE - confidences)
        self._confidence_deficits = deficits
        fractions = deficits**2 / (4 * len(self._class_indices))
        counts = self.size * fractions / max(1, fractions.sum() / _MAX_OVERSAMPLED_FRACTION)
        boundaries = (counts.cumsum() + rng.random()).astype(np.intp)
        return row_indices.repeat(np.diff(boundaries, prepend=0))

    def _make_chunk(self, row_indices: Array, rng: np.random.Generator) -> Chunk:
        is_noisy = ~row_indices >= len(self._rows)
        is_new_copy = (row_indices < 0) & ~is_noisy
        inputs = np.empty((len(row_indices), self._table_inputs.shape[1]), np.float32)
        class_indices = np.empty(len(row_indices), np.intp)
        if not is_new_copy.all():
            self._table_inputs.take(row_indices, axis=0, out=inputs, mode="clip")
            self._table_classes.take(row_indices, out=class_indices, mode="clip")
        if len(sample_indices := ~row_indices[is_new_copy]):
            copies = self._generator.make_cells(sample_indices, rng)
            inputs[is_new_copy] = self._generator.encode_cells(copies)
            class_indices[is_new_copy] = self._class_indices[sample_indices]
        if len(sample_indices := ~row_indices[is_noisy] - len(self._rows)):
            noisy_rows = add_training_noise(self._rows[sample_indices], self._recipe, rng)
            inputs[is_noisy] = self._encoding.encode_inputs(noisy_rows)
            class_indices[is_noisy] = self._class_indices[sample_indices]
        return inputs, self._targets.take(class_indices, axis=0)

    def _make_evaluation_batch(self, training_set: Patterns, rng: np.random.Generator) -> Chunk:
        """Return fixed rows to measure the loss on, since oversampling biases an epoch's loss."""
        row_indices = rng.choice(self._draw_epoch(rng), _EVALUATION_ROW_COUNT)
        inputs, targets = self._make_chunk(row_indices, rng)
        sample_indices = rng.choice(self._sample_indices, _EVALUATION_ROW_COUNT // 2)
        inputs[::2] = self._generator.encode_cells(training_set.cells[sample_indices])
        targets[::2] = self._targets[self._class_indices[sample_indices]]
        return inputs, targets


def has_spare_capacity(recipe: Recipe) -> bool:
    """Return whether the network has more hidden units than the samples themselves need."""
    return min(recipe.hidden or (0,)) >= _MIN_UNITS_FOR_NEGATIVES


def _get_negative_ratios(
    training_set: Patterns, recipe: Recipe, has_strokes: bool
) -> tuple[float, float]:
    """Return the numbers of recombined samples and of noise drawings to show for each copy."""
    if recipe.output_activation == "softmax":  # Its outputs always sum to 1.
        return 0, 0
    if recipe.output_activation != "open-softmax" or not has_spare_capacity(recipe):
        return 0, _STROKE_NOISE_RATIO
    samples_per_class = float(np.median(training_set.class_counts))
    # "None of these" competes with each class, so it needs more samples where classes are few.
    class_factor = 10 / min(max(len(training_set.classes), 3), 30)
    if has_strokes:
        ratio, exponent, max_ratio = _STROKE_NEGATIVE_RATIO
        class_weight = class_factor ** (1.4 / samples_per_class**0.3)
        noise_ratio = _STROKE_NOISE_RATIO * max(1, class_factor) ** _NOISE_CLASS_EXPONENT
    else:
        ratio, exponent, max_ratio = _WARP_NEGATIVE_RATIO
        class_weight = class_factor**0.3
        noise_ratio = _WARP_NOISE_RATIO
    return min(ratio * samples_per_class**exponent, max_ratio) * class_weight, noise_ratio


def _get_required_samples(training_set: Patterns, includes_blank: bool) -> tuple[Array, Array]:
    """Return the cells and class indices of the drawings that must be classified correctly.

    With `includes_blank`, the last is the blank grid with NO_LABEL, unless that is a sample.
    """
    indices = np.arange(0)
    if len(training_set) <= _MAX_OVERSAMPLED_SET:
        indices = np.flatnonzero(~training_set.label_conflicts)
    cells, class_indices = training_set.cells[indices], training_set.class_indices[indices]
    if includes_blank and training_set.rows.any(axis=1).all():
        blank_cells = np.zeros_like(training_set.cells[:1])
        return np.concatenate([cells, blank_cells]), np.append(class_indices, NO_LABEL)
    return cells, class_indices
