"""Default settings and the training task for a table of inputs and targets."""

import numpy as np

from tui_nn import limits
from tui_nn.data import Table
from tui_nn.data.arrays import Array, is_binary_array
from tui_nn.errors import UserError
from tui_nn.model import Model
from tui_nn.model.encoding import Encoding, expand_categories
from tui_nn.nn.backpropagation import create_network
from tui_nn.nn.config import resolve_config
from tui_nn.nn.recipe import Recipe
from tui_nn.training import plan, scaling
from tui_nn.training.tables import calibration, noise_estimation

_MAX_CELLS = 30_000_000  # After one-hot encoding; bounds the memory
_LARGE_TABLE_ROWS = 1000  # Above this, the defaults use more units, larger batches and more steps.


def prepare_table_task(data: Table, recipe: Recipe) -> plan.Task:
    """Resolve `recipe` for the labelled rows of `data`, and return the task that trains on them."""
    data = _select_labelled_rows(data)
    if data.classes:
        plan.check_class_count(len(data.classes))
        targets = plan.encode_one_hot(data.class_indices, len(data.classes))
    else:
        targets = data.targets
    category_counts = tuple(map(len, data.categories)) if any(data.categories) else ()
    limits.check_count(
        len(data) * len(data.signature.encoded_input_names),
        _MAX_CELLS,
        "cells after one-hot encoding",
        "Leave out a column with many categories.",
    )
    rows = expand_categories(data.numeric_inputs, category_counts)
    column_means = _compute_column_means(rows)
    rows = np.where(np.isnan(rows), column_means, rows)
    scaling.check_magnitude(rows)
    scaling.check_magnitude(targets)

    recipe = scaling.apply_default_scaling(recipe, rows)
    recipe = scaling.apply_output_defaults(recipe, targets, bool(data.classes))
    is_regression = not is_binary_array(targets)
    if is_regression and recipe.decay is None:
        recipe = recipe.with_defaults(decay=_choose_regression_decay(rows, targets))
    encoding = _fit_encoding(recipe, rows, targets, column_means, category_counts)
    encoded_inputs = encoding.encode_inputs(data.numeric_inputs)
    if calibration.is_applicable(recipe):
        if not noise_estimation.is_noise_free(rows, category_counts, targets):
            recipe = calibration.apply_calibrated_defaults(recipe, encoded_inputs, targets)
        elif len(rows) >= noise_estimation.MIN_NOISY_ROWS:
            recipe = recipe.with_defaults(decay=0.003)  # A longer rule needs larger weights.
    recipe = scaling.apply_stable_rate(recipe, encoded_inputs)
    config = resolve_config(_apply_size_defaults(recipe, len(rows), rows.shape[1], is_regression))

    network = create_network(config, rows.shape[1], targets.shape[1])
    model = Model(data.signature, network, encoding, config, list(data.classes))
    encoded_targets = encoding.encode_targets(data.numeric_inputs, targets)
    return plan.Task(
        model, plan.make_dataset_sampler(encoded_inputs, encoded_targets, config), len(data)
    )


def _select_labelled_rows(data: Table) -> Table:
    """Return the rows of `data` that have a target. Raise UserError if it cannot be trained on."""
    if not len(data):
        raise UserError("There are no rows to train on.", "Add at least one row.")
    data = data.drop_unlabelled() if data.has_target.any() else data
    if not (data.has_target.any() and data.numeric_inputs.size and data.targets.size):
        missing_role = "target" if data.numeric_inputs.size else "input"
        raise UserError(
            f"The table has no {missing_role} column.",
            "Give each row its inputs and then a target.",
        )
    return data


def _fit_encoding(
    recipe: Recipe,
    rows: Array,
    targets: Array,
    column_means: Array,
    category_counts: tuple[int, ...],
) -> Encoding:
    """Return the encoding for `targets` and for `rows`, which are one-hot encoded and imputed."""
    input_shift, input_scale = scaling.fit_input_scaling(rows, recipe.scaling)
    output_shift, output_scale = scaling.fit_target_scaling(
        targets, recipe, lambda row_index: f"A target in row {row_index + 1}"
    )
    keeps_one_hot = bool(category_counts) and recipe.scaling != "bipolar"
    if keeps_one_hot and input_shift is not None and input_scale is not None:
        # Standardization would give a rare category a very large input value.
        is_categorical = np.repeat(np.array(category_counts) > 0, np.maximum(category_counts, 1))
        input_shift[is_categorical], input_scale[is_categorical] = 0, 1
    return Encoding(
        input_shift=input_shift,
        input_scale=input_scale,
        output_shift=output_shift,
        output_scale=output_scale,
        fill=column_means,
        category_counts=category_counts,
    )


def _compute_column_means(rows: Array) -> Array:
    """Return the mean of each column of `rows`, ignoring NaN; 0 if every value is missing."""
    counts = np.maximum(1, (~np.isnan(rows)).sum(axis=0))
    means: Array = np.nansum(rows / counts, axis=0)
    return means


def _apply_size_defaults(
    recipe: Recipe, row_count: int, input_count: int, is_regression: bool
) -> Recipe:
    """Return `recipe` with the remaining defaults, which depend on the size of the table."""
    is_small, is_large = row_count < noise_estimation.MIN_NOISY_ROWS, row_count > _LARGE_TABLE_ROWS
    # With few inputs, an oscillating function is learned only from large initial weights.
    hidden_bound, default_range = float(f"{4 / input_count:.2g}"), recipe.default_start_range
    if default_range and is_regression:
        default_range = max(hidden_bound, default_range[0]), default_range[1]
    recipe = recipe.with_defaults(
        hidden=(8,) if is_small else (64,) if is_large else (32,),
        activation="tanh",
        start_range=default_range or (hidden_bound, 0.5),
        rate=0.02 if is_large else 0.05,
        decay=0.03,
        batch=128 if is_large else 32,
    )
    assert recipe.batch
    step_count = 1000 if is_small else 5000 if is_large else 2000
    if recipe.batch == 1:
        # Online gradient descent stays near a linear fit for many steps before it fits a curve.
        step_count = min(5000 * row_count, 100_000) if is_regression and recipe.hidden else 20_000
    return recipe.with_defaults(
        epochs=plan.compute_epoch_count(step_count, row_count, recipe.batch)
    )


def _choose_regression_decay(rows: Array, targets: Array) -> float:
    """Return a weight decay that grows with the noise and the inputs per row."""
    if len(rows) < noise_estimation.MIN_NOISY_ROWS:
        return 0.0
    noise = noise_estimation.estimate_regression_noise(rows, targets)
    return round(min(1, 50 * noise * rows.shape[1] / len(rows)), 4)
