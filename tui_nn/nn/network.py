"""Layers of weights in one flat array, and the forward pass."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import override

import numpy as np
from numpy.typing import DTypeLike

from tui_nn import limits
from tui_nn.nn.activations import ACTIVATIONS, Array, select_matmul

# Rows × units per chunk of a forward pass. Larger chunks are faster, but need more memory.
_MAX_CHUNK_ELEMENTS = 1 << 19
_INITIAL_REJECT_MARGIN = 2  # Log-odds by which an untrained open softmax favours the reject class


def format_unit_name(layer_index: int, unit_index: int, layer_count: int) -> str:
    """Return a name such as x1, h2 or y1. Indices start at 0; `layer_index` is −1 for inputs."""
    if layer_index < 0:
        return f"x{unit_index + 1}"
    if layer_index == layer_count - 1:
        return f"y{unit_index + 1}"
    return f"h{layer_index + 1}.{unit_index + 1}" if layer_count > 2 else f"h{unit_index + 1}"


class Layer:
    """Views of one layer's weights and biases in the network's parameter array."""

    def __init__(self, matrix: Array, input_count: int, activation: str) -> None:
        self.matrix = matrix  # (inputs, units), and a last row of biases if the layer has them
        self.weights = matrix[..., :input_count, :].mT  # (units, inputs)
        self.biases = matrix[..., input_count, :] if matrix.shape[-2] > input_count else None
        self.activation = activation


class Network:
    """A multilayer perceptron whose weights are stored in one flat array.

    `sizes` lists the layer sizes from input to output. `activations` and `has_biases` have one item
    per layer. In a stack (see `stack_networks`), every array has a leading run axis.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activations: Sequence[str],
        has_biases: Sequence[bool],
        dtype: DTypeLike = np.float64,
    ) -> None:
        self.sizes = tuple(sizes)
        self.activations = tuple(activations)
        self.has_biases = tuple(has_biases)
        self._shapes = [
            (input_count + has_bias, unit_count)
            for (input_count, unit_count), has_bias in zip(pairwise(sizes), has_biases, strict=True)
        ]
        weight_count = sum(row_count * unit_count for row_count, unit_count in self._shapes)
        limits.check_count(
            weight_count, limits.MAX_WEIGHTS, "weights", "Use smaller hidden layers."
        )
        self.bind_parameters(np.zeros(weight_count, dtype))

    def bind_parameters(self, parameters: Array) -> None:
        """Use `parameters` as the weight storage, and rebuild the layers as views of it."""
        self.parameters = parameters
        self.layers: list[Layer] = []
        start = 0
        for input_count, shape, activation in zip(
            self.sizes, self._shapes, self.activations, strict=False
        ):
            end = start + shape[0] * shape[1]
            matrix = parameters[..., start:end].reshape(*parameters.shape[:-1], *shape)
            self.layers.append(Layer(matrix, input_count, activation))
            start = end

    @override
    def __reduce__(self) -> tuple[object, ...]:
        # With default pickling, the layers would no longer be views of `parameters`.
        layout = (self.sizes, self.activations, self.has_biases, self.parameters.dtype)
        return Network, layout, self.parameters

    def __setstate__(self, parameters: Array) -> None:
        self.parameters[:] = parameters

    def copy(self, dtype: DTypeLike | None = None) -> Network:
        """Return an independent copy, converted to `dtype` if one is passed."""
        network = Network(self.sizes, self.activations, self.has_biases)
        network.bind_parameters(self.parameters.astype(dtype or self.parameters.dtype))
        return network

    def initialize_weights(
        self, rng: np.random.Generator, ranges: tuple[float, float] | None
    ) -> None:
        """Draw uniform weights within ± `ranges` (hidden, output), or Glorot's range if None."""
        for layer in self.layers:
            if ranges:
                bound = ranges[layer is self.layers[-1]]
                layer.matrix[:] = rng.uniform(-bound, bound, layer.matrix.shape)
                continue
            # Glorot initialization keeps the pre-activations' variance similar in every layer.
            bound = np.sqrt(6 / sum(layer.weights.shape))
            layer.weights[:] = rng.uniform(-bound, bound, layer.weights.shape)
            if ACTIVATIONS[layer.activation].reject_logit == 0 and layer.biases is not None:
                # Without evidence for any class, the initial prediction is the reject class.
                layer.biases[:] = -_INITIAL_REJECT_MARGIN - np.log(len(layer.biases))

    def forward(self, inputs: Array, *, pre_activation: bool = False) -> Array:
        """Return the outputs (n, outputs) for `inputs` (n, inputs).

        With `pre_activation`, return the output layer's weighted sums instead.
        """
        outputs = np.empty((len(inputs), self.sizes[-1]), self.parameters.dtype)
        chunk_size = max(1, _MAX_CHUNK_ELEMENTS // sum(self.sizes))
        with np.errstate(all="ignore"):
            for start in range(0, len(inputs), chunk_size):
                rows = inputs[start : start + chunk_size]
                buffers = StepBuffers(self, len(rows))
                buffers.forward(rows)
                outputs[start : start + chunk_size] = (
                    buffers.pre_activations[-1].mT if pre_activation else buffers.predictions
                )
        return outputs


def select_top_units(outputs: Array, get_sums: Callable[[Array], Array]) -> Array:
    """Return the index of the highest output in each row. The highest weighted sum breaks a tie.

    `get_sums` returns the output layer's weighted sums for the row indices that it is passed.
    """
    top_indices: Array = outputs.argmax(axis=1)
    is_highest = outputs == np.take_along_axis(outputs, top_indices[:, None], axis=1)
    tied_rows = np.flatnonzero(is_highest.sum(axis=1) > 1)
    if len(tied_rows):
        tied_sums = np.where(is_highest[tied_rows], get_sums(tied_rows), -np.inf)
        top_indices[tied_rows] = tied_sums.argmax(axis=1)
    return top_indices


def stack_networks(networks: Sequence[Network]) -> Network:
    """Return `networks`, of equal shape, as one stack. Each one's weights become a row of it."""
    if len(networks) == 1:
        return networks[0]
    stack = networks[0].copy()
    stack.bind_parameters(np.array([network.parameters for network in networks]))
    for network, row in zip(networks, stack.parameters, strict=True):
        network.bind_parameters(row)
    return stack


class StepBuffers:
    """The intermediate values of a step. Each list has one (units, batch) array per layer."""

    def __init__(self, network: Network, batch_size: int) -> None:
        run_shape, dtype = network.parameters.shape[:-1], network.parameters.dtype

        def allocate_per_layer() -> list[Array]:
            return [np.empty((*run_shape, size, batch_size), dtype) for size in network.sizes[1:]]

        self.matmul = select_matmul(network.layers[0].matrix)
        self.layer_inputs = _allocate_layer_inputs(network, batch_size)
        network_inputs, *hidden_views = (
            layer_input[..., :size, :]  # Without the bias row
            for layer_input, size in zip(self.layer_inputs, network.sizes, strict=False)
        )
        # In a stack, the bias rows make these views non-contiguous, which is slow in numpy. There
        # the outputs are computed in contiguous arrays, and then copied to the views.
        self.outputs = [np.ascontiguousarray(view) for view in hidden_views]
        copy_destinations = [
            None if outputs is view else view
            for outputs, view in zip(self.outputs, hidden_views, strict=True)
        ]
        self.outputs.append(np.empty((*run_shape, network.sizes[-1], batch_size), dtype))
        copy_destinations.append(None)
        self.pre_activations = allocate_per_layer()
        self.errors = allocate_per_layer()  # Output − target, or the backpropagated error
        self.derivatives = allocate_per_layer()
        self.deltas = allocate_per_layer()  # Error × derivative
        # Views with one row per sample
        self.inputs, self.predictions = network_inputs.mT, self.outputs[-1].mT
        self._layers = [
            (
                layer.matrix.mT,
                self.layer_inputs[index],
                self.pre_activations[index],
                ACTIVATIONS[layer.activation].apply,
                self.outputs[index],
                copy_destinations[index],
            )
            for index, layer in enumerate(network.layers)
        ]

    def forward(self, inputs: Array) -> None:
        """Fill `pre_activations` and `outputs` from `inputs` of shape (batch, inputs)."""
        self.inputs[...] = inputs
        for weights, layer_input, pre_activations, activate, outputs, destination in self._layers:
            self.matmul(weights, layer_input, pre_activations)
            activate(pre_activations, outputs)
            if destination is not None:
                destination[...] = outputs


def _allocate_layer_inputs(network: Network, batch_size: int) -> list[Array]:
    """Return each layer's input buffer (inputs, batch), with a last row of ones for any biases."""
    run_shape, dtype = network.parameters.shape[:-1], network.parameters.dtype
    first_row_count, *row_counts = (layer.matrix.shape[-2] for layer in network.layers)
    # The first buffer is sample-major in memory, so that input rows are copied contiguously.
    return [
        np.ones((*run_shape, batch_size, first_row_count), dtype).mT,
        *(np.ones((*run_shape, row_count, batch_size), dtype) for row_count in row_counts),
    ]
