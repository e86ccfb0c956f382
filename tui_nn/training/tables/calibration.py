"""Default settings that give a classifier calibrated probabilities on noisy tables.

Weight decay controls the calibration. A formula gives an initial decay from the table's noise, and
short cross-validation runs correct it by the temperature of their held-out predictions.
"""

import math
from dataclasses import replace

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.nn.backpropagation import create_network
from tui_nn.nn.config import resolve_config
from tui_nn.nn.loop import RunState, train_runs
from tui_nn.nn.recipe import RECIPES, Recipe
from tui_nn.nn.stopping import StopMonitor
from tui_nn.training import plan
from tui_nn.training.tables import noise_estimation

# The hidden layer size and batch size for which the decay formula was fitted
_REFERENCE_UNIT_COUNT, _REFERENCE_BATCH_SIZE = 64, 256
_FOLD_COUNT = 3
_MIN_HOLDOUT_ROWS = 300  # Enough to estimate a temperature; further folds are skipped to save time.
_MAX_TRIAL_CELLS = 200_000  # A larger table skips the trial runs, which would take too long.
_TRIAL_TEMPERATURE = 1.1  # Typical of a trial run, which has fewer rows than the final training


def is_applicable(recipe: Recipe) -> bool:
    """Return whether `recipe` uses the training method for which the decay was fitted.

    With another method, the same decay would cause underfitting.
    """
    method = recipe.optimizer, recipe.schedule, recipe.scaling
    return method == ("adam", "one-cycle", "standard") and "cross-entropy" in str(recipe.loss)


def apply_calibrated_defaults(recipe: Recipe, inputs: Array, targets: Array) -> Recipe:
    """Return `recipe` with defaults for the noise in encoded `inputs` and binary `targets`."""
    normalized_mse, has_nonlinear_boundary = noise_estimation.estimate_class_noise(inputs, targets)
    if has_nonlinear_boundary:
        return _configure_nonlinear_boundary(recipe, len(inputs))
    decay = recipe.decay
    if decay is None:
        is_softmax = recipe.loss == "cross-entropy"
        noise_per_row = (
            normalized_mse * inputs.shape[1] / len(inputs) / (targets.shape[1] - is_softmax)
        )
        # A sigmoid has one row of output weights per decision boundary, where a softmax has two.
        decay = min(6, 55 * noise_per_row ** (2 / 3)) * (1 if is_softmax else 0.7)
        if inputs.size <= _MAX_TRIAL_CELLS:
            decay *= (
                _estimate_temperature(recipe, inputs, targets, decay) / _TRIAL_TEMPERATURE
            ) ** 1.5
    return _configure_smooth_boundary(recipe, inputs, decay)


def _configure_nonlinear_boundary(recipe: Recipe, row_count: int) -> Recipe:
    """Return `recipe` with the large initial weights and batches that such a boundary needs."""
    batch_size = _get_balanced_batch_size(row_count, 4 * _REFERENCE_BATCH_SIZE)
    recipe = recipe.with_defaults(
        hidden=(_REFERENCE_UNIT_COUNT,), start_range=(6.0, 0.1), rate=0.05, batch=batch_size
    )
    assert recipe.batch
    batch_factor = _get_batch_factor(recipe.batch, batch_size)
    return recipe.with_defaults(
        decay=_round_to_two_digits(0.1 * batch_factor),
        epochs=plan.compute_epoch_count(round(1500 / batch_factor), row_count, recipe.batch),
    )


def _configure_smooth_boundary(
    recipe: Recipe, inputs: Array, decay: float, min_steps: int = 250
) -> Recipe:
    """Return `recipe` with defaults for a smooth boundary, and `decay` adapted to its size."""
    row_count, input_count = inputs.shape
    recipe = recipe.with_defaults(
        hidden=(_REFERENCE_UNIT_COUNT,),
        rate=0.03,
        batch=_get_balanced_batch_size(row_count, _REFERENCE_BATCH_SIZE),
    )
    assert recipe.hidden is not None and recipe.rate and recipe.batch
    unit_count = min(_REFERENCE_UNIT_COUNT, *recipe.hidden) if recipe.hidden else 4
    batch_factor = _get_batch_factor(recipe.batch, min(row_count, _REFERENCE_BATCH_SIZE // 2))
    decay *= (
        math.sqrt(unit_count / _REFERENCE_UNIT_COUNT) * batch_factor
    )  # Fewer units need larger weights.
    step_count = round(min(max(min_steps, row_count), 5000) / batch_factor)
    return recipe.with_defaults(
        activation="relu" if unit_count >= 16 else "tanh",  # Avoids dead units in a narrow layer
        start_range=(
            _round_to_two_digits(math.sqrt(6 / (input_count + _REFERENCE_UNIT_COUNT))),
            0.3,
        ),
        decay=_round_to_two_digits(min(decay, 0.5 / recipe.rate)),
        epochs=plan.compute_epoch_count(step_count, row_count, recipe.batch),
    )


def _get_balanced_batch_size(row_count: int, max_size: int) -> int:
    """Return a batch size that avoids a short last batch, which would make the loss curve noisy."""
    return math.ceil(row_count / math.ceil(row_count / max_size))


def _get_batch_factor(batch_size: int, reference_size: int) -> float:
    """Return the factor by which a small batch reduces the decay and extends the training.

    In smaller batches more of Adam's update is noise, so it counteracts the decay less.
    """
    return math.sqrt(min(1, batch_size / reference_size))


def _round_to_two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def _estimate_temperature(recipe: Recipe, inputs: Array, targets: Array, decay: float) -> float:
    """Return the temperature that best calibrates held-out logits. Above 1 is overconfident."""
    probabilities, holdout_targets = _predict_folds(recipe, inputs, targets, decay)
    if recipe.loss != "cross-entropy":  # Each sigmoid output is a two-class problem.
        probabilities, holdout_targets = (
            np.c_[array.ravel(), 1 - array.ravel()] for array in (probabilities, holdout_targets)
        )
    logits = np.log(np.maximum(probabilities, 1e-6))

    def compute_penalized_loss(temperature: float) -> float:
        scaled_logits = logits / temperature
        log_normalizer = np.log(np.exp(scaled_logits).sum(axis=1)).sum()
        loss = log_normalizer - (scaled_logits * holdout_targets).sum()
        # The prior keeps the temperature near 1 if there are few rows.
        return float(loss + 3 * math.log(temperature) ** 2)

    return float(min(np.geomspace(1 / 4, 4, 33), key=compute_penalized_loss))


def _predict_folds(
    recipe: Recipe, inputs: Array, targets: Array, decay: float
) -> tuple[Array, Array]:
    """Return the held-out probabilities of short cross-validation runs, and their targets."""
    trial_recipe = replace(
        RECIPES["default"], output_activation=recipe.output_activation, loss=recipe.loss, rate=0.05
    )
    rng = np.random.default_rng(0)
    # Sorted by class, so that taking every nth row gives stratified folds.
    order = np.lexsort((rng.random(len(inputs)), *targets.T))
    trial_count = min(_FOLD_COUNT, math.ceil(_FOLD_COUNT * _MIN_HOLDOUT_ROWS / len(inputs)))
    folds = [order[fold_index::_FOLD_COUNT] for fold_index in range(trial_count)]
    outputs = []
    for holdout_indices in folds:
        train_inputs = np.delete(inputs, holdout_indices, axis=0)
        train_targets = np.delete(targets, holdout_indices, axis=0)
        config = resolve_config(
            _configure_smooth_boundary(trial_recipe, train_inputs, decay, min_steps=120)
        )
        network = create_network(config, train_inputs.shape[1], train_targets.shape[1])
        network.initialize_weights(rng, config.start_range)
        sampler = plan.make_dataset_sampler(train_inputs, train_targets, config)
        run = RunState(network, sampler, rng, StopMonitor(network, config))
        for _ in train_runs([run], config, len(train_inputs)):
            pass
        if run.divergence_error:
            raise run.divergence_error
        outputs.append(network.forward(inputs[holdout_indices]))
    return np.vstack(outputs).astype(float), targets[np.concatenate(folds)]
