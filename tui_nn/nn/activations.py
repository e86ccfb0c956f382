"""Activation functions and their derivatives. To add one, add an entry to ACTIVATIONS.

Arrays have shape (units, batch), or (runs, units, batch) for a stack of networks. Every function
writes to `out`. On a small network, call overhead exceeds the arithmetic, so numpy's functions are
imported by name and the constant 1 is preallocated.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy import add, exp, multiply, negative, reciprocal, subtract
from numpy.typing import NDArray

Array = NDArray[Any]
InPlaceFunction = Callable[[Array, Array], object]

_ONE = {np.dtype(dtype): np.ones((), dtype) for dtype in (np.float32, np.float64)}
_get_cached_ones = cache(np.ones)
# A threshold unit treats a pre-activation this close to 0 as 0, so that 0.3 − 0.1 − 0.2 gives the
# result of exact arithmetic, also in float32.
THRESHOLD_TOLERANCE = 1e-6


def apply_sigmoid(pre_activations: Array, out: Array) -> None:
    exp(negative(pre_activations, out), out)
    reciprocal(add(_ONE[out.dtype], out, out), out)


def compute_sigmoid_derivative(outputs: Array, out: Array) -> None:
    multiply(outputs, subtract(_ONE[out.dtype], outputs, out), out)


def apply_sigmoid10(pre_activations: Array, out: Array) -> None:
    apply_sigmoid(pre_activations, out)
    out *= 10


def compute_sigmoid10_derivative(outputs: Array, out: Array) -> None:
    compute_unscaled_sigmoid10_derivative(outputs, out)
    out *= 10


def compute_unscaled_sigmoid10_derivative(outputs: Array, out: Array) -> None:
    compute_sigmoid_derivative(outputs / 10, out)


def compute_tanh_derivative(outputs: Array, out: Array) -> None:
    subtract(_ONE[out.dtype], multiply(outputs, outputs, out), out)


def apply_relu(pre_activations: Array, out: Array) -> None:
    out.fill(0)  # numpy's maximum is faster with two arrays than with an array and a scalar
    np.maximum(pre_activations, out, out=out)


def compute_relu_derivative(outputs: Array, out: Array) -> None:
    out[...] = outputs > 0


def apply_step(pre_activations: Array, out: Array) -> None:
    pre_activations[np.abs(pre_activations) <= THRESHOLD_TOLERANCE] = 0
    out[...] = pre_activations >= 0


def apply_sign(pre_activations: Array, out: Array) -> None:
    apply_step(pre_activations, out)
    out[...] = 2 * out - 1


def apply_softmax(pre_activations: Array, out: Array) -> None:
    subtract(pre_activations, pre_activations.max(axis=-2, keepdims=True), out)
    exp(out, out)
    out /= sum_columns(out)


def apply_open_softmax(pre_activations: Array, out: Array) -> None:
    """Apply a softmax with an implicit reject class, whose logit is always 0.

    Its probability is 1 minus the sum of the outputs, so it needs no output unit.
    """
    totals = sum_columns(exp(pre_activations, out)) + _ONE[out.dtype]
    flat_totals = totals.ravel()
    # Overflow is rare, so it is detected afterwards instead of being prevented on every call.
    if not flat_totals.dot(flat_totals) < math.inf:
        max_logits = pre_activations.max(axis=-2, keepdims=True, initial=0)
        # Runs that did not overflow are not shifted, so that their rounding is unchanged.
        max_logits[np.vecdot(totals, totals) < math.inf] = 0
        totals = sum_columns(exp(pre_activations - max_logits, out)) + exp(-max_logits)
    out /= totals


def sum_columns(array: Array) -> Array:
    """Return the column sums as one row. A matrix product takes a third of the time of `sum`."""
    return select_matmul(array)(_get_cached_ones((1, array.shape[-2]), array.dtype), array)


def select_matmul(array: Array) -> Callable[..., Array]:
    """Return the matrix product function to use for `array`.

    Only `matmul` accepts a stack, but `dot` has a third of its call overhead.
    """
    return np.matmul if array.ndim > 2 else np.ndarray.dot


@dataclass(frozen=True)
class Derivative:
    """An activation's derivative as a function of the output {y}, not of the pre-activation."""

    apply: InPlaceFunction
    formula: str


@dataclass(frozen=True)
class Activation:
    """An activation function, with its derivative and its formula.

    `formula` is a function of the pre-activation {s}. Worked steps display it and the exporters
    translate it, so it may use only + − × / > ≥, exp, log, tanh, abs and max.
    """

    apply: InPlaceFunction
    formula: str
    derivative: Derivative | None  # None: usable only with a loss that cancels the derivative
    is_hidden_option: bool = False  # Whether it is offered for hidden layers
    is_output_option: bool = True
    onnx_operator: str = ""  # Empty if ONNX has no such operator
    reject_logit: float | None = None  # For a softmax: the logit of the class "none of these"
    is_threshold: bool = False  # Not differentiable; Rosenblatt's rule uses a derivative of 1

    @property
    def output_range(self) -> tuple[float, float]:
        """The minimum and the maximum output."""
        if self.reject_logit is not None:
            return 0, 1
        limits = np.array([[-np.inf, np.inf]])
        self.apply(limits.copy(), limits)
        return limits[0, 0], limits[0, 1]


_UNIT_DERIVATIVE = Derivative(lambda outputs, out: out.fill(1), "1")
ACTIVATIONS = {
    "linear": Activation(
        lambda pre_activations, out: np.copyto(out, pre_activations), "{s}", _UNIT_DERIVATIVE
    ),
    "step": Activation(apply_step, "({s} ≥ 0)", _UNIT_DERIVATIVE, is_threshold=True),
    "sign": Activation(apply_sign, "2×({s} ≥ 0) − 1", _UNIT_DERIVATIVE, is_threshold=True),
    "sigmoid": Activation(
        apply_sigmoid,
        "1/(1 + exp(−{s}))",
        Derivative(compute_sigmoid_derivative, "{y}×(1 − {y})"),
        is_hidden_option=True,
        onnx_operator="Sigmoid",
    ),
    "tanh": Activation(
        np.tanh,
        "tanh({s})",
        Derivative(compute_tanh_derivative, "1 − {y}²"),
        is_hidden_option=True,
        onnx_operator="Tanh",
    ),
    "relu": Activation(
        apply_relu,
        "max(0, {s})",
        Derivative(compute_relu_derivative, "sign({y})"),
        is_hidden_option=True,
        onnx_operator="Relu",
    ),
    "sigmoid10": Activation(
        apply_sigmoid10,
        "10/(1 + exp(−{s}))",
        Derivative(compute_sigmoid10_derivative, "{y}×(1 − {y}/10)"),
        is_output_option=False,
    ),
    "softmax": Activation(apply_softmax, "exp({s})/({all})", None, reject_logit=-math.inf),
    "open-softmax": Activation(
        apply_open_softmax, "exp({s})/(1 + {all})", None, is_output_option=False, reject_logit=0.0
    ),
}

# The derivatives that a recipe can use: each activation's, and the lab recipe's inexact one.
DERIVATIVES = {
    name: activation.derivative for name, activation in ACTIVATIONS.items() if activation.derivative
} | {
    "sigmoid10-without-10": Derivative(compute_unscaled_sigmoid10_derivative, "{y}/10×(1 − {y}/10)")
}
