"""Default settings and training tasks for a series. A sample is a window and its next value."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tui_nn import limits
from tui_nn.data import Series
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.model import Model
from tui_nn.model.encoding import Encoding
from tui_nn.model.outliers import replace_outliers
from tui_nn.nn.backpropagation import create_network
from tui_nn.nn.config import resolve_config
from tui_nn.nn.loop import Chunk, Sampler
from tui_nn.nn.network import Network
from tui_nn.nn.recipe import Recipe
from tui_nn.options import CountOrPercentage
from tui_nn.text.strings import format_count
from tui_nn.training import scaling
from tui_nn.training.plan import Task, compute_epoch_count, make_dataset_sampler
from tui_nn.training.series.autoregression import fit_autoregression
from tui_nn.training.series.residuals import (
    RECENT_LAG_COUNT,
    analyze_residuals,
    get_max_epoch_size,
    get_observed_indices,
)
from tui_nn.training.series.seasonality import estimate_typical_step, find_period

_MAX_WINDOW_ELEMENTS = 50_000_000  # Bounds the memory when all windows are encoded at once
# Default numbers of weight updates. More steps fit more detail, and take longer.
_STEPS_WITHOUT_AUTOREGRESSION = 20_000
_STEPS_FOR_NONLINEAR_RESIDUALS = 2000
_STEPS_FOR_LINEAR_RESIDUALS = 300


def get_holdout_count(data: Series, recipe: Recipe) -> int:
    """Return how many final values are held out. Raise UserError if too few would remain."""
    holdout_option = recipe.series_holdout if recipe.holdout is None else recipe.holdout
    holdout = CountOrPercentage.resolve_count(holdout_option, len(data))
    if not len(data):
        raise UserError("There are no values to train on.", "Add at least 2 values.")
    window = recipe.window or 1
    if len(data) - holdout <= window:
        min_length = window + 1 + (holdout_option if isinstance(holdout_option, int) else 0)
        while min_length - CountOrPercentage.resolve_count(holdout_option, min_length) <= window:
            min_length += 1
        holdout_clause = f" with {format_count(holdout, 'value')} held out" if holdout else ""
        remedies = [f"Give at least {min_length:,} values"]
        remedies += ["use a smaller window"] if window > 1 else []
        remedies += ["hold out fewer"] if holdout else []
        raise UserError(
            f"The series ends at value {len(data):,}, "
            f"too soon for a window of {window}{holdout_clause}.",
            ", or ".join(remedies) + ".",
        )
    return holdout


def prepare_series_stages(data: Series, recipe: Recipe) -> list[Task]:
    """Return a validation task that is scored on the holdout, then a task for the full series."""
    data = data.regular
    holdout = get_holdout_count(data, recipe)
    recipe = replace(recipe, holdout=holdout)
    if not holdout:
        return [prepare_series_task(data, recipe)]
    validation_task = prepare_series_task(Series(data.values[:-holdout]), recipe)
    window, epochs = validation_task.model.layers[0], validation_task.model.config.epochs
    final_task = prepare_series_task(data, replace(recipe, window=window, epochs=epochs))
    last_window = data.forward_filled[-holdout - window : -holdout]
    holdout_set = Series(np.append(last_window, data.values[-holdout:]))
    return [replace(validation_task, stage="scoring", test_set=holdout_set), final_task]


def prepare_series_task(data: Series, recipe: Recipe) -> Task:
    """Return the task that trains on all of `data`, which must exclude any holdout values."""
    data = data.regular
    get_holdout_count(data, replace(recipe, holdout=0))
    scaling.check_magnitude(data.forward_filled)
    recipe = recipe.with_defaults(
        activation="tanh",
        output_activation="linear",
        batch=64,
        start_range=recipe.default_start_range,
    )
    recipe = scaling.apply_output_defaults(recipe, data.forward_filled[:, None], are_classes=False)
    typical_step = estimate_typical_step(data.forward_filled) if recipe.smooths_outliers else None
    if typical_step is not None:
        data = Series(
            np.where(data.has_target, replace_outliers(data.forward_filled, typical_step), np.nan)
        )
    supports_autoregression = recipe.output_activation == "linear" and recipe.scaling in (
        None,
        "standard",
    )
    if recipe.autoregression and supports_autoregression:
        encoding, recipe = _configure_residual_network(data, recipe)
    else:
        encoding, recipe = _configure_standalone_network(data, recipe)
    assert recipe.window and recipe.batch
    rows, targets = data.make_windows(recipe.window)
    sampler, epoch_size = _make_window_sampler(
        rows, targets, get_observed_indices(targets), encoding, recipe
    )
    config = resolve_config(
        recipe.with_defaults(
            epochs=compute_epoch_count(_STEPS_WITHOUT_AUTOREGRESSION, epoch_size, recipe.batch)
        )
    )
    model = Model(
        replace(data.signature, input_count=rows.shape[1]),
        create_network(config, rows.shape[1], 1),
        replace(encoding, typical_step=None if typical_step is None else np.array([typical_step])),
        config,
    )
    return Task(model, sampler, epoch_size)


def _configure_standalone_network(data: Series, recipe: Recipe) -> tuple[Encoding, Recipe]:
    """Return the encoding and defaults for a network without an autoregression.

    The default window is one season, or else three values.
    """
    window = recipe.window or max(min(3, len(data) - 1), find_period(data.forward_filled) or 0)
    values = data.forward_filled[:, None]
    recipe = scaling.apply_default_scaling(replace(recipe, autoregression=False), values)
    shift, scale = scaling.fit_input_scaling(values, recipe.scaling)
    if shift is not None and scale is not None:
        shift, scale = shift.repeat(window), scale.repeat(window)
    first_target_index = (
        window if recipe.scaling == "none" else 0
    )  # Earlier values are never targets.
    output_shift, output_scale = scaling.fit_target_scaling(
        values[first_target_index:], recipe, lambda row: f"Value {row + first_target_index + 1:,}"
    )
    encoding = Encoding(
        input_shift=shift, input_scale=scale, output_shift=output_shift, output_scale=output_scale
    )
    extreme_inputs = np.abs(
        encoding.encode_inputs(np.full((2, window), [[values.min()], [values.max()]]))
    )
    recipe = scaling.apply_stable_rate(recipe, extreme_inputs)
    return encoding, recipe.with_defaults(window=window, hidden=(8,), rate=0.02, decay=0.0)


def _configure_residual_network(data: Series, recipe: Recipe) -> tuple[Encoding, Recipe]:
    """Return the encoding and defaults for a network that learns an autoregression's residuals.

    The weight decay is lower if the residuals show more nonlinearity.
    """
    period = find_period(data.forward_filled)
    analysis = analyze_residuals(data, fit_autoregression(data.values, period, recipe.window))
    if not recipe.window and analysis.window > RECENT_LAG_COUNT:
        # If the next value is a nonlinear function of the last few, a wide window adds only noise.
        narrow_analysis = analyze_residuals(
            data, fit_autoregression(data.values, period, RECENT_LAG_COUNT)
        )
        if narrow_analysis.nonlinearity and narrow_analysis.expected_mae < analysis.expected_mae:
            analysis = narrow_analysis
    window, nonlinearity = analysis.window, analysis.nonlinearity
    recipe = recipe.with_defaults(scaling="standard")
    recipe = recipe.with_defaults(window=window, hidden=(16,) if nonlinearity else (8,), rate=0.02)
    assert recipe.batch and recipe.rate
    row_count = min(len(data) - window, get_max_epoch_size(window))
    # Capped, because rate × decay must stay below 1.
    decay = min(
        window / row_count * (2 * (1 - nonlinearity) if nonlinearity else 50), 0.8 / recipe.rate
    )
    step_count = _STEPS_FOR_NONLINEAR_RESIDUALS if nonlinearity else _STEPS_FOR_LINEAR_RESIDUALS
    epochs = compute_epoch_count(step_count, row_count, recipe.batch)
    return analysis.encoding, recipe.with_defaults(decay=round(decay, 4), epochs=epochs)


def _make_window_sampler(
    rows: Array, targets: Array, observed_indices: Array, encoding: Encoding, recipe: Recipe
) -> tuple[Sampler, int]:
    """Return a sampler of the windows at `observed_indices`, and its epoch size."""
    epoch_size = get_max_epoch_size(rows.shape[1])
    if len(rows) <= epoch_size or not recipe.shuffle:
        limits.check_count(
            rows.size, _MAX_WINDOW_ELEMENTS, "numbers in all the windows", "Use a smaller window."
        )
        rows, targets = rows[observed_indices], targets[observed_indices]
        sampler = make_dataset_sampler(
            encoding.encode_inputs(rows), encoding.encode_targets(rows, targets), recipe
        )
        return sampler, len(rows)

    def sample_epoch(rng: np.random.Generator, network: Network) -> Iterator[Chunk]:
        indices = observed_indices[rng.integers(len(observed_indices), size=epoch_size)]
        sampled_rows = rows[indices]
        inputs, encoded_targets = (
            encoding.encode_inputs(sampled_rows),
            encoding.encode_targets(sampled_rows, targets[indices]),
        )
        yield inputs.astype(recipe.dtype), encoded_targets.astype(recipe.dtype)

    return sample_epoch, epoch_size
