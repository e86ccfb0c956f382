"""Loss functions. Outputs and targets have shape (units, batch), or (runs, units, batch)."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np

from tui_nn.nn.activations import Array, sum_columns

_MIN_PROBABILITY = 1e-30  # Keeps the logarithm finite


@dataclass(frozen=True)
class Loss:
    """A loss function, with the properties that training and explanations need."""

    title: str
    compute_run_totals: Callable[[Array, Array], Array]  # (outputs, targets) to each run's sum
    _: KW_ONLY
    is_averaged: bool = False  # Whether an epoch's loss is the mean over samples, not the sum
    cancels_derivative: bool = False  # Whether output − target is the pre-activation's gradient
    divergence_threshold: float = math.inf  # An epoch's loss far above chance level
    gradient_scale: float = 1  # The gradient at an output, as a multiple of output − target

    def compute_total(self, outputs: Array, targets: Array) -> float:
        """Return the loss of a single run, summed over its samples."""
        return float(self.compute_run_totals(outputs, targets))


def _flatten_runs(array: Array) -> Array:
    """Return each run's values as one row, in sample-major order."""
    return array.mT.reshape(len(array), -1) if array.ndim > 2 else array.ravel("F")


def _sum_half_squared_errors(outputs: Array, targets: Array) -> Array:
    residuals = _flatten_runs(outputs - targets)
    sum_of_squares: Array = np.vecdot(residuals, residuals)
    return 0.5 * sum_of_squares


def _sum_squared_errors(outputs: Array, targets: Array) -> Array:
    return 2 * _sum_half_squared_errors(outputs, targets)


def _sum_negative_log_likelihood(probabilities: Array) -> Array:
    clipped_probabilities = np.maximum(_flatten_runs(probabilities), _MIN_PROBABILITY)
    log_likelihood: Array = np.add.reduce(np.log(clipped_probabilities), -1)
    return -log_likelihood


def _sum_cross_entropy(outputs: Array, targets: Array) -> Array:
    # An all-zero target is the reject class, whose probability is 1 − the sum of the outputs.
    reject_likelihood = (1 - sum_columns(targets)) * (1 - sum_columns(outputs))
    return _sum_negative_log_likelihood(sum_columns(outputs * targets) + reject_likelihood)


def _sum_binary_cross_entropy(outputs: Array, targets: Array) -> Array:
    return _sum_negative_log_likelihood(np.abs(1 - targets - outputs))


LOSSES = {
    "squared": Loss("½ squared error", _sum_half_squared_errors),
    "whole-squared": Loss("squared error", _sum_squared_errors, gradient_scale=2),
    "mean-squared": Loss("mean ½ squared error", _sum_half_squared_errors, is_averaged=True),
    "cross-entropy": Loss(
        "cross-entropy",
        _sum_cross_entropy,
        is_averaged=True,
        cancels_derivative=True,
        divergence_threshold=15,
    ),
    "binary-cross-entropy": Loss(
        "binary cross-entropy", _sum_binary_cross_entropy, is_averaged=True, cancels_derivative=True
    ),
}
