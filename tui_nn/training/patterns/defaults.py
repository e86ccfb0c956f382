"""Default settings and the training task for labelled grids."""

from dataclasses import replace

import numpy as np

from tui_nn.data import Patterns
from tui_nn.data.noise import resolve_noise_level
from tui_nn.data.normalization import (
    MIN_NORMALIZED_SIDE,
    Normalization,
    select_normalization,
    should_crop_images,
)
from tui_nn.errors import UserError
from tui_nn.model import Model
from tui_nn.model.encoding import Encoding
from tui_nn.nn.backpropagation import create_network
from tui_nn.nn.config import resolve_config
from tui_nn.nn.loop import Chunk, Sampler
from tui_nn.nn.recipe import Recipe
from tui_nn.training import scaling
from tui_nn.training.patterns.augmentation import Augmenter, has_spare_capacity
from tui_nn.training.patterns.noisy_samples import make_noisy_sampler
from tui_nn.training.plan import (
    Task,
    check_class_count,
    compute_epoch_count,
    encode_one_hot,
    make_dataset_sampler,
)

# A drawing is rejected if "none of these" is likelier than all the classes together.
_REJECT_THRESHOLD = 0.5
_AUGMENTED_EPOCHS = 50  # For a small set. A large set has fewer, with a copy of each sample.
# The number of copies in a whole run. More are slower and more accurate.
_COPIES_PER_CLASS = 17_000  # With one sample a class. With more, negative samples take the time.
_MAX_SMALL_SET_COPIES = 600_000
_COPIES_PER_SAMPLE = 36
_MAX_COPIES, _MAX_COPIED_CELLS = 2e6, 1e9
_GRID_COST_EXPONENT = 0.6  # A large grid's copies cost more, so it gets fewer.
_MIN_NOISY_STEPS = 1000  # Without augmentation. Noisy copies take longer to learn than samples.
_LARGE_SET_SIZE = 1000
_BASE_RATE = 0.03  # For batches of 128, and up to 64 inputs
# Over a whole run, weight decay alone would divide a weight by e to this power. More fades the
# random start weights and lowers the confidence.
_TOTAL_DECAY = 1.3
_LARGE_GRID_TOTAL_DECAY = 2.5
_MAX_DECAY = 0.2
# Copies are harder than real drawings, so the trained network is too doubtful. The correction for
# one sample a class, the power of the samples a class by which it grows, and its limit:
_OUTPUT_GAIN = 1.17, 0.15, 1.6


def prepare(data: Patterns, recipe: Recipe) -> Task:
    """Resolve `recipe` for the labelled samples of `data`, and return their training task."""
    training_set = data.drop_unlabelled()
    if not len(data):
        raise UserError("There are no samples to train on.", "Store one in each of two classes.")
    if not len(training_set):
        raise UserError(
            f"There is no labelled sample to train on ({len(data):,} unlabelled).",
            "Label them in order with --labels A-Z (L in the app), "
            "or store a sample in each of two classes.",
        )
    class_count = len(training_set.classes)
    check_class_count(class_count)
    resolve_noise_level(recipe.train_noise or 0, data.width * data.height)  # Validates the level.
    recipe = recipe.with_defaults(scaling="unit", output_activation="open-softmax")
    recipe = scaling.apply_output_defaults(recipe, np.eye(class_count), are_classes=True)
    safe_normalization = select_normalization(training_set.cells, training_set.class_indices)
    is_normalized = recipe.normalizes_large_grids and min(data.grid) >= MIN_NORMALIZED_SIDE
    recipe = recipe.with_defaults(
        normalize=(safe_normalization if is_normalized else Normalization.NONE).value
    )
    encoding = _fit_encoding(training_set, recipe)
    if recipe.scales_rate_by_inputs:
        recipe = scaling.apply_stable_rate(recipe, encoding.encode_inputs(training_set.rows))
    recipe = _apply_network_defaults(recipe, training_set)
    sampler, epoch_size, evaluation_batch, epochs = _make_sampler(training_set, recipe, encoding)
    recipe = recipe.with_defaults(epochs=epochs)
    if recipe.augment and recipe.output_activation == "open-softmax" and has_spare_capacity(recipe):
        recipe = replace(recipe, output_gain=_compute_output_gain(training_set))
    decay = _compute_decay(recipe, epoch_size, training_set)
    config = resolve_config(recipe.with_defaults(decay=decay))
    crops_images = should_crop_images(
        training_set.cells, training_set.class_indices, config.normalize
    )
    model = Model(
        replace(data.signature, crops_images=crops_images),
        create_network(config, data.width * data.height, class_count),
        encoding,
        config,
        list(training_set.classes),
        training_set.class_ids,
        reject_threshold=_REJECT_THRESHOLD,
    )
    return Task(model, sampler, epoch_size, evaluation_batch=evaluation_batch)


def _fit_encoding(training_set: Patterns, recipe: Recipe) -> Encoding:
    """Return the normalization and the scaling of cells and targets that `recipe` requests."""
    encoding = Encoding(normalization=Normalization(str(recipe.normalize)), grid=training_set.grid)
    if recipe.scaling == "standard":
        rows = encoding.encode_inputs(training_set.rows.astype(float))
        input_shift, input_scale = scaling.fit_input_scaling(rows, "standard")
    else:
        blank_and_full = np.indices((2, training_set.rows.shape[1]), float)[0]
        method = "bipolar" if recipe.scaling == "bipolar" else "none"
        input_shift, input_scale = scaling.fit_input_scaling(blank_and_full, method)
    one_hot = np.eye(len(training_set.classes))
    output_shift, output_scale = scaling.fit_target_scaling(one_hot, recipe, str)
    return replace(
        encoding,
        input_shift=input_shift,
        input_scale=input_scale,
        output_shift=output_shift,
        output_scale=output_scale,
    )


def _apply_network_defaults(recipe: Recipe, training_set: Patterns) -> Recipe:
    """Return `recipe` with defaults for the hidden layer, the batch size and the learning rate."""
    sample_count, cell_count = training_set.rows.shape
    if len(training_set.classes) < 5 and sample_count < 50:
        unit_count = 64
    elif sample_count >= 10_000:
        unit_count = 256
    else:
        unit_count = 192 if sample_count < _LARGE_SET_SIZE and cell_count <= 256 else 128
    recipe = recipe.with_defaults(
        hidden=(unit_count,),
        activation="relu",
        start_range=recipe.default_start_range,
        batch=128 if recipe.augment and cell_count < 100 else 64,
    )
    assert recipe.hidden is not None and recipe.batch
    # Adam moves every weight equally far, so a sum changes in proportion to its number of inputs.
    fan_in = max(cell_count, *(units / 2 for units in recipe.hidden), 64)
    rate = _BASE_RATE * (min(recipe.batch, 128) / 128 / max(1, len(recipe.hidden))) ** 0.5
    return recipe.with_defaults(rate=float(f"{rate * (64 / fan_in) ** 0.4:.2g}"))


def _make_sampler(
    training_set: Patterns, recipe: Recipe, encoding: Encoding
) -> tuple[Sampler, int, Chunk | None, int]:
    """Return the sampler, its epoch size, its evaluation batch and the default number of epochs."""
    assert recipe.batch
    class_count = len(training_set.classes)
    if recipe.augment:
        total_copies = _compute_copy_count(training_set)
        augmenter = Augmenter(training_set, total_copies // _AUGMENTED_EPOCHS, recipe, encoding)
        total_copies = min(total_copies, 30_000 * recipe.batch)  # Tiny batches need fewer copies.
        epochs = max(3, round(total_copies / augmenter.copy_count))
        return augmenter, augmenter.size, augmenter.evaluation_batch, epochs
    rows = training_set.rows
    targets = encoding.encode_targets(rows, encode_one_hot(training_set.class_indices, class_count))
    # With batches of one sample, each further class takes more steps to learn.
    step_count = min(2000 * class_count, 60_000) if recipe.batch == 1 else 300
    if recipe.train_noise:
        epochs = compute_epoch_count(max(step_count, _MIN_NOISY_STEPS), len(rows), recipe.batch)
        return (
            make_noisy_sampler(training_set, targets, recipe, encoding),
            2 * len(rows),
            None,
            epochs,
        )
    sampler = make_dataset_sampler(encoding.encode_inputs(rows), targets, recipe)
    return sampler, len(rows), None, compute_epoch_count(step_count, len(rows), recipe.batch)


def _compute_copy_count(training_set: Patterns) -> int:
    """Return the number of augmented copies to train on in a whole run."""
    sample_count, cell_count = training_set.rows.shape
    class_count = len(training_set.classes)
    per_class = _COPIES_PER_CLASS * min(sample_count / class_count, 10) ** -0.13
    for_classes = per_class * class_count
    for_classes = min(for_classes, _MAX_SMALL_SET_COPIES)
    # A large set varies by itself, and needs fewer copies of each class.
    factor = min(1, 64 / cell_count) ** _GRID_COST_EXPONENT * min(1, _LARGE_SET_SIZE / sample_count)
    for_samples = min(
        _COPIES_PER_SAMPLE * sample_count, _MAX_COPIES, _MAX_COPIED_CELLS / cell_count
    )
    return round(max(for_classes * factor, for_samples))


def _compute_output_gain(training_set: Patterns) -> float:
    """Return the factor on the output layer that makes the confidence match the accuracy."""
    gain, exponent, max_gain = _OUTPUT_GAIN
    if min(training_set.grid) >= MIN_NORMALIZED_SIDE:
        gain = 1  # With one sample a class, a large grid's copies are no harder than real drawings.
    return round(min(gain * float(np.median(training_set.class_counts)) ** exponent, max_gain), 2)


def _compute_decay(recipe: Recipe, epoch_size: int, training_set: Patterns) -> float:
    """Return a weight decay that fades the random start weights within the run."""
    assert recipe.epochs and recipe.batch and recipe.rate
    if not (recipe.augment and recipe.optimizer == "adam" and has_spare_capacity(recipe)):
        return 0.0
    summed_rates = recipe.rate / 2 * recipe.epochs * epoch_size / recipe.batch
    is_large_grid = min(training_set.grid) >= MIN_NORMALIZED_SIDE
    total_decay = _LARGE_GRID_TOTAL_DECAY if is_large_grid else _TOTAL_DECAY
    total_decay *= min(1, 500 / len(training_set))  # Many samples need the network's capacity.
    return float(f"{min(_MAX_DECAY, total_decay / summed_rates):.2g}")
