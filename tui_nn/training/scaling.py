"""Scaling of inputs and targets, and selection of an output activation that matches them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tui_nn.data.arrays import Array, is_binary_array
from tui_nn.errors import UserError
from tui_nn.nn.activations import ACTIVATIONS
from tui_nn.nn.recipe import Recipe
from tui_nn.text.numbers import format_round_trip

_MIN_MAGNITUDE = float(np.finfo(np.float64).smallest_subnormal)
_MAX_MAGNITUDE = 1e305  # Leaves headroom, so that sums and differences do not overflow

ShiftAndScale = tuple[Array, Array] | tuple[None, None]  # Per column; None means no scaling


def apply_output_defaults(recipe: Recipe, targets: Array, are_classes: bool) -> Recipe:
    """Return `recipe` with an output activation and a loss that match `targets`."""
    are_binary = is_binary_array(targets)
    recipe = recipe.with_defaults(
        output_activation="softmax" if are_classes else "sigmoid" if are_binary else "linear"
    )
    name = str(recipe.output_activation)
    if ACTIVATIONS[name].reject_logit is not None:
        if not (are_binary and targets.shape[1] > 1 and (targets.sum(axis=1) == 1).all()):
            raise UserError(
                f"output_activation {name} chooses among classes, but the targets are numeric.",
                "Use a linear or a sigmoid output.",
            )
        return recipe.with_defaults(loss="cross-entropy")
    if ACTIVATIONS[name].is_threshold:
        if not (are_binary or is_binary_array((targets + 1) / 2)):
            raise UserError(
                f"output_activation {name} outputs only yes or no, but the targets range "
                f"from {targets.min():g} to {targets.max():g} and are not binary.",
                "Use the adaline recipe, or a linear output.",
            )
        if not are_binary or recipe.scaling == "bipolar":
            recipe = replace(recipe, output_activation="sign")
    return recipe.with_defaults(
        loss="binary-cross-entropy" if are_binary and name == "sigmoid" else "mean-squared"
    )


def apply_default_scaling(recipe: Recipe, inputs: Array) -> Recipe:
    """Return `recipe` with a default scaling: standard, unless binary `inputs` are preserved."""
    if recipe.keeps_binary_inputs and is_binary_array(inputs):
        return recipe.with_defaults(scaling="unit")
    if recipe.keeps_binary_inputs and is_binary_array((inputs + 1) / 2):
        return recipe.with_defaults(scaling="bipolar")
    return recipe.with_defaults(scaling="standard")


def apply_stable_rate(recipe: Recipe, encoded_inputs: Array) -> Recipe:
    """Return `recipe` with a stable default learning rate, if it has `scales_rate_by_inputs`.

    The delta rule diverges when rate × an input's squared norm exceeds 2.
    """
    if not recipe.scales_rate_by_inputs:
        return recipe
    max_squared_norm = float(np.einsum("ij,ij->i", encoded_inputs, encoded_inputs).max()) + 1
    return recipe.with_defaults(rate=float(f"{0.2 / max_squared_norm:.1g}") or None)


def fit_input_scaling(columns: Array, scaling: str | None) -> ShiftAndScale:
    """Return the shift and scale of each of `columns` (n, k) for the method `scaling`."""
    if scaling == "none":
        return None, None
    if scaling == "standard":
        return standardize_columns(columns)[1:]
    low, high = columns.min(axis=0), columns.max(axis=0)
    if scaling == "bipolar":
        for bounds in ((-1, 1), (0, 1)):  # Also if a column contains only one of the two values
            is_binary = ((columns == bounds[0]) | (columns == bounds[1])).all(axis=0)
            low, high = np.where(is_binary, bounds[0], low), np.where(is_binary, bounds[1], high)
        return low / 2 + high / 2, np.where(low == high, 1, high / 2 - low / 2)
    # A sigmoid never reaches 0 or 1, so the target range is 0.1 to 0.9. Columns that already span
    # at least a quarter of 0 to 1 are unchanged.
    is_unscaled = (low >= 0) & (high <= 1) & (high - low >= 0.25)
    scale = np.where(is_unscaled | (low == high), 1, (high - low) / 0.8)
    return np.where(is_unscaled, 0, low - np.where(low == high, 0.5, 0.1 * scale)), scale


def fit_target_scaling(
    targets: Array, recipe: Recipe, format_row_name: Callable[[int], str]
) -> ShiftAndScale:
    """Return the shift and scale of `targets`, within the output activation's range.

    `format_row_name` converts a row index to its name in an error message.
    """
    activation = ACTIVATIONS[str(recipe.output_activation)]
    low = activation.output_range[0]
    if recipe.scaling == "bipolar" and low < 0:
        return fit_input_scaling(targets, "bipolar")
    if is_binary_array(targets):
        return (
            fit_input_scaling(targets, "bipolar")
            if activation.is_threshold and low < 0
            else (None, None)
        )
    if recipe.scaling == "none" or activation.is_threshold:
        _check_targets_in_range(targets, recipe, format_row_name)
        return None, None
    is_unbounded = recipe.scaling == "standard" and low == -np.inf
    shift, scale = fit_input_scaling(targets, "standard" if is_unbounded else "unit")
    assert shift is not None and scale is not None
    # A constant target is predicted exactly, regardless of the network's output.
    is_constant = np.ptp(targets, axis=0) == 0
    return np.where(is_constant, targets[0], shift), np.where(
        is_constant, get_negligible_scale(targets[0]), scale
    )


def _check_targets_in_range(
    targets: Array, recipe: Recipe, format_row_name: Callable[[int], str]
) -> None:
    """Raise UserError for the first of `targets` that the output activation cannot produce."""
    low, high = ACTIVATIONS[str(recipe.output_activation)].output_range
    for row, column in np.argwhere((targets < low) | (targets > high))[:1].tolist():
        raise UserError(
            f"{format_row_name(row)} is {format_round_trip(targets[row, column])}, which the "
            f"{recipe.name} recipe cannot reach: its output stays between "
            f"{format_round_trip(low)} and {format_round_trip(high)}.",
            "Use the default recipe, or scale the values into that range.",
        )


def standardize_columns(values: Array) -> tuple[Array, Array, Array]:
    """Return the standardized columns, their means and their standard deviations.

    A constant column gets a standard deviation of 1.
    """
    # Divide by the largest magnitude first, so that the squares neither overflow nor underflow.
    magnitude = np.maximum(np.abs(values).max(axis=0), _MIN_MAGNITUDE)
    normalized = values / magnitude
    mean, std = normalized.mean(axis=0), normalized.std(axis=0)
    has_variance = std * magnitude > 0
    standardized = (normalized - mean) / np.where(has_variance, std, 1)
    return standardized, mean * magnitude, np.where(has_variance, std * magnitude, 1)


def check_magnitude(columns: Array) -> None:
    """Raise UserError if a value in `columns` is large enough to overflow in training."""
    magnitude = float(np.abs(columns).max())
    if magnitude > _MAX_MAGNITUDE:
        raise UserError(
            f"A value of magnitude {magnitude:g} would overflow float64 in training.",
            f"Rescale the data, so that every value is within ±{_MAX_MAGNITUDE:g}.",
        )


def get_negligible_scale(values: Array) -> Array:
    """Return, for each of `values`, a positive scale below its rounding error."""
    return np.maximum(np.abs(values) * 1e-16, _MIN_MAGNITUDE)
