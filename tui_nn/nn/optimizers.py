"""Optimizers, which convert a gradient to a weight update, element by element.

Constants are stored as arrays of the weights' dtype, which numpy handles faster than Python floats.
"""

import copy
import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy import add, divide, multiply, subtract

from tui_nn.nn.activations import Array

# Adam zeroes moments below this magnitude at this interval, before they become subnormal.
_MIN_MOMENT = 1e-30
_FLUSH_INTERVAL_STEPS = 64


class Optimizer(Protocol):
    """The interface of a weight update rule."""

    def compute_update(self, gradient: Array, rate: float) -> Array:
        """Return the update to subtract from the weights. The next call may overwrite it."""

    def get_state(self) -> dict[str, Array]:
        """Return the arrays that carry over between steps, under the names that `explain` uses."""


class SGD:
    """Gradient descent with momentum: velocity = momentum × velocity + rate × gradient."""

    def __init__(self, parameters: Array, momentum: float) -> None:
        self.velocity = np.zeros_like(parameters)
        self._momentum = np.array(momentum, parameters.dtype)
        self._has_momentum = bool(momentum)

    def get_state(self) -> dict[str, Array]:
        return {"velocity": self.velocity}

    def compute_update(self, gradient: Array, rate: float) -> Array:
        if not self._has_momentum:
            return multiply(gradient, rate, self.velocity)
        self.velocity *= self._momentum
        self.velocity += gradient * rate
        return self.velocity


class PreviousGradientMomentum:
    """The classic rule: update = rate × gradient + momentum × the previous gradient."""

    def __init__(self, parameters: Array, momentum: float) -> None:
        self.previous_gradient = np.zeros_like(parameters)
        self._momentum = np.array(momentum, parameters.dtype)

    def get_state(self) -> dict[str, Array]:
        return {"previous": self.previous_gradient}

    def compute_update(self, gradient: Array, rate: float) -> Array:
        update: Array = gradient * rate + self.previous_gradient * self._momentum
        self.previous_gradient[...] = gradient
        return update


class Adam:
    """Adam: moving averages of the gradient and its square scale each weight's update."""

    BETA2 = 0.99
    EPSILON = 1e-8

    def __init__(self, parameters: Array, momentum: float) -> None:
        self.beta1 = momentum
        self.first_moment = np.zeros_like(parameters)
        self.second_moment = np.zeros_like(parameters)
        self.step_count = 0
        self._buffer = np.empty_like(parameters)
        constants = (1 - momentum, 1 - self.BETA2, self.EPSILON)
        self._constants = [np.array(constant, parameters.dtype) for constant in constants]

    def get_state(self) -> dict[str, Array]:
        return {"mean": self.first_moment, "square": self.second_moment}

    def compute_update(self, gradient: Array, rate: float) -> Array:
        first_moment, second_moment, buffer = self.first_moment, self.second_moment, self._buffer
        one_minus_beta1, one_minus_beta2, epsilon = self._constants
        self.step_count += 1
        # moment += (1 − beta) × (value − moment), for the gradient and for its square
        subtract(gradient, first_moment, buffer)
        first_moment += multiply(buffer, one_minus_beta1, buffer)
        subtract(np.square(gradient, buffer), second_moment, buffer)
        second_moment += multiply(buffer, one_minus_beta2, buffer)
        if self.step_count % _FLUSH_INTERVAL_STEPS == 0:
            # With a zero gradient, the moments decay to subnormal numbers, which are very slow.
            for moment in (first_moment, second_moment):
                moment *= np.abs(moment) > _MIN_MOMENT
        # update = rate × first moment / (√second moment + ε), with bias correction
        bias_correction = math.sqrt(1 - self.BETA2**self.step_count) / (
            1 - self.beta1**self.step_count
        )
        divide(first_moment, add(np.sqrt(second_moment, buffer), epsilon, buffer), buffer)
        buffer *= rate * bias_correction
        return buffer


def select_runs(optimizer: Optimizer, run_indices: list[int]) -> Optimizer:
    """Return a copy of a stack's `optimizer` with the state of only the runs at `run_indices`."""
    selected_optimizer = copy.copy(optimizer)
    for name, value in vars(optimizer).items():
        if isinstance(value, np.ndarray) and value.ndim == 2:
            setattr(
                selected_optimizer,
                name,
                value[run_indices if len(run_indices) > 1 else run_indices[0]],
            )
    return selected_optimizer


OPTIMIZERS: dict[str, Callable[[Array, float], Optimizer]] = {
    "sgd": SGD,
    "previous-change": PreviousGradientMomentum,
    "adam": Adam,
}
