"""Per-unit views of a model: names, weight images, activations and contributions."""

from functools import cached_property

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.model import Model
from tui_nn.nn.activations import ACTIVATIONS
from tui_nn.nn.network import StepBuffers, format_unit_name
from tui_nn.text.strings import strip_common_prefix


class ModelInspector:
    """A model's units by layer, where a layer is an index into `network.layers`, or −1 for the
    inputs.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.layers = model, model.network.layers
        self.output_layer = len(self.layers) - 1
        self._weight_images: dict[int, Array] = {}

    def get_layer_size(self, layer: int) -> int:
        return self.model.layers[layer + 1]

    def get_layer_title(self, layer: int) -> str:
        if layer in (-1, self.output_layer):
            return "Inputs" if layer < 0 else "Outputs"
        return "Hidden units" if self.output_layer == 1 else f"Hidden layer {layer + 1}"

    @cached_property
    def unit_names(self) -> dict[int, list[str]]:
        """The unit names by layer. Inputs and outputs have their names from the data."""
        model = self.model
        hidden_names = {
            layer: [
                format_unit_name(layer, unit, len(self.layers))
                for unit in range(self.get_layer_size(layer))
            ]
            for layer in range(self.output_layer)
        }
        input_names = model.signature.encoded_input_names or [
            f"t−{lag}" for lag in range(self.get_layer_size(-1), 0, -1)
        ]
        if model.grid:
            input_names = [f"r{y + 1}c{x + 1}" for y, x in np.ndindex(model.grid[::-1])]
        output_names = strip_common_prefix(model.classes) or [*model.target_names] or ["next"]
        return {-1: input_names, **hidden_names, self.output_layer: output_names}

    def compute_activations(self, rows: Array) -> dict[int, Array]:
        """Return the activations for `rows` by layer, each with shape (len(rows), units)."""
        buffers = StepBuffers(self.model.network, len(rows))
        with np.errstate(all="ignore"):
            buffers.forward(self.model.encoding.encode_inputs(rows))
        return {-1: buffers.inputs} | {
            layer: outputs.T for layer, outputs in enumerate(buffers.outputs)
        }

    def compute_contributions(
        self, activations: dict[int, Array], layer: int, output: int
    ) -> Array:
        """Return gradient × activation for each unit of `layer`, for the first sample in
        `activations`.

        The gradient is that of the pre-activation of unit `output`; in a classifier, of its margin
        over the mean of all outputs.
        """
        if layer == self.output_layer:
            return np.asarray(activations[layer][0])
        weights = self.layers[-1].weights
        gradient = weights[output] - (weights.mean(axis=0) if self.model.classes else 0)
        for later_layer in range(self.output_layer - 1, layer, -1):
            derivative = ACTIVATIONS[self.layers[later_layer].activation].derivative
            derivatives = np.ones_like(gradient)
            if derivative:
                derivative.apply(activations[later_layer][0], derivatives)
            gradient = (gradient * derivatives) @ self.layers[later_layer].weights
        contributions: Array = gradient * activations[layer][0]
        return contributions

    def get_weight_images(self, layer: int) -> Array:
        """Return the weights of `layer` as images, with shape (units, height, width).

        The weights of a later layer are multiplied by those of the layers before it.
        """
        if layer not in self._weight_images:
            assert self.model.grid
            weights = self.layers[layer].weights
            if layer:
                weights = weights @ self.get_weight_images(layer - 1).reshape(weights.shape[1], -1)
            self._weight_images[layer] = weights.reshape(-1, *self.model.grid[::-1])
        return self._weight_images[layer]
