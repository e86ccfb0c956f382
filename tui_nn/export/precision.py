"""Checks that a model keeps its accuracy in float32, which ONNX and AVR boards compute in."""

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.export import source
from tui_nn.model import Model
from tui_nn.nn.activations import ACTIVATIONS
from tui_nn.nn.network import Layer
from tui_nn.training.series.residuals import exceeds_float32

_RELATIVE_TOLERANCE = 1e-3  # Accepted rounding error, as a fraction of a column's range
_FLOAT32 = np.finfo(np.float32)
_PROBE_FRACTIONS = np.linspace(0, 1, 30)[:, None]


def find_float32_error(model: Model) -> str:
    """Return a message that says why float32 is insufficient for `model`, or "" if it suffices."""
    with np.errstate(all="ignore"):
        for column_kind, (low, high, shift, scale) in _get_column_ranges(model).items():
            magnitude = np.maximum(np.abs(low), np.abs(high))
            # Magnitudes below the smallest normal float64 belong to all-zero columns.
            underflows = (magnitude < _FLOAT32.tiny) & (magnitude > np.finfo(float).tiny)
            if (underflows | (magnitude > _FLOAT32.max)).any():
                return f"This model's {column_kind} lie outside the range of float32."
            values = low + _PROBE_FRACTIONS * (high - low)
            exact = (values - shift) / scale
            rounded = (np.float32(values) - np.float32(shift)) / np.float32(scale)
            value_range = np.where(low < high, np.ptp(exact, axis=0), 1)
            if not (np.abs(rounded - exact) <= _RELATIVE_TOLERANCE * value_range).all():
                return f"This model's {column_kind} vary too little beside their size for float32."
        if _rounding_exceeds_step(model):
            return "This model's inputs vary too little beside their size for float32."
    for array in (model.network.parameters, *source.get_encoding_arrays(model).values()):
        if np.abs(array).max() > _FLOAT32.max:
            return "This model's numbers lie outside the range of float32."
    return ""


def _rounding_exceeds_step(model: Model) -> bool:
    """Return whether the rounding error at a series' level is large relative to its step."""
    encoding = model.encoding
    shift, scale, step = encoding.input_shift, encoding.input_scale, encoding.typical_step
    if encoding.linear is None or encoding.anchor is not None or shift is None or scale is None:
        return False  # Training uses an anchor only where float32 suffices.
    level = float(np.exp(shift[-1]) if encoding.log else abs(shift[-1]))
    if step is not None:
        return exceeds_float32(level, float(step[0]), encoding.log)
    std = float(scale[-1]) * (level if encoding.log else 1)
    is_constant = scale[-1] == 1 or std < 1e-10 * level
    return not is_constant and exceeds_float32(level, std, encoding.log)


def compute_tie_margin(layer: Layer) -> float:
    """Return the offset that makes a threshold unit fire in float32 if its exact sum is 0.

    The rounding error of a sum grows with the weights, and soon exceeds `THRESHOLD_TOLERANCE`.
    """
    if not ACTIVATIONS[layer.activation].is_threshold:
        return 0.0
    return float(_FLOAT32.eps * np.abs(source.get_unit_parameters(layer)).sum(axis=1).max())


def _get_column_ranges(model: Model) -> dict[str, tuple[Array, Array, Array, Array]]:
    """Return the estimated (minimum, maximum, shift, scale) of the input and output columns."""
    encoding, arrays = model.encoding, source.get_encoding_arrays(model)
    zero, one = np.zeros(1), np.ones(1)
    ranges = {}
    shift, scale = arrays.get("input_shift", zero), arrays.get("input_scale", one)
    if model.input_ranges is not None:
        encoded_widths = np.maximum(encoding.category_counts or 1, 1)
        # A column that was always empty has no range.
        low, high = np.nan_to_num(
            np.repeat(model.input_ranges, encoded_widths, axis=1), posinf=0, neginf=0
        )
        ranges["inputs"] = low, high, shift, scale
    elif encoding.anchor is None:
        half_width = np.where(scale == 1, 0, scale)  # A constant column is given a scale of 1.
        ranges["inputs"] = shift - half_width, shift + half_width, shift, scale
    shift, scale = arrays.get("output_shift", zero), arrays.get("output_scale", one)
    if encoding.linear is not None:
        # The output's scale is that of the autoregression's residual, which can be near 0.
        scale = one if encoding.log else arrays.get("usual_step", np.abs(shift))
    is_varying = scale > np.maximum(1e-15 * np.abs(shift), np.finfo(float).tiny)
    half_width = np.where(is_varying, scale, 0)
    ranges["outputs"] = (
        shift - half_width,
        shift + half_width,
        shift,
        np.where(is_varying, scale, 1),
    )
    return ranges
