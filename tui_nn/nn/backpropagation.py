"""One backpropagation step, used by every recipe, for a network or a stack of networks."""

from dataclasses import dataclass

from numpy import multiply, subtract

from tui_nn.nn.activations import DERIVATIVES, Array, InPlaceFunction
from tui_nn.nn.config import TrainingConfig
from tui_nn.nn.losses import LOSSES
from tui_nn.nn.network import Network, StepBuffers
from tui_nn.nn.optimizers import OPTIMIZERS


def create_network(config: TrainingConfig, input_count: int, output_count: int) -> Network:
    """Return the network that `config` describes, with all weights zero."""
    hidden_layer_count = len(config.hidden)
    return Network(
        (input_count, *config.hidden, output_count),
        [config.activation] * hidden_layer_count + [config.output_activation],
        [config.biases != "none"] * hidden_layer_count + [config.biases == "all"],
        config.dtype,
    )


@dataclass(slots=True)
class _LayerBuffers:
    """One layer's arrays for the backward pass, cached because lookups would slow a small step."""

    compute_derivatives: InPlaceFunction
    inputs: Array
    outputs: Array
    derivatives: Array
    errors: Array
    deltas: Array
    gradient: Array
    weights: Array  # (inputs, units)
    backward_signal: Array
    previous_layer_errors: Array | None
    gradient_scale: float  # The loss's at the output layer; otherwise 1


class Trainer:
    """Updates the weights of `network` in place, with the settings in `config`."""

    def __init__(self, network: Network, config: TrainingConfig) -> None:
        self.network = network
        self.config = config
        self.rate = config.rate
        self.loss = LOSSES[config.loss]
        self.gradient = network.copy()  # Has the same memory layout as the weights
        self.optimizer = OPTIMIZERS[config.optimizer](network.parameters, config.momentum)
        self.derivative_names = [config.derivative_override or name for name in network.activations]
        if self.loss.cancels_derivative:
            self.derivative_names[-1] = "linear"
        bias_gradients = [
            layer.biases for layer in self.gradient.layers if layer.biases is not None
        ]
        self._frozen_gradients = [] if config.trains_biases else bias_gradients
        # Keyed by batch size. The layers are ordered from the output to the input.
        self._buffer_cache: dict[int, tuple[StepBuffers, list[_LayerBuffers]]] = {}

    def _allocate_buffers(self, batch_size: int) -> tuple[StepBuffers, list[_LayerBuffers]]:
        """Allocate, cache and return the buffers for minibatches of `batch_size` samples."""
        buffers = StepBuffers(self.network, batch_size)
        backward_signal = (
            buffers.deltas if self.config.backward_signal == "delta" else buffers.errors
        )
        layers = [
            _LayerBuffers(
                DERIVATIVES[self.derivative_names[index]].apply,
                buffers.layer_inputs[index],
                buffers.outputs[index],
                buffers.derivatives[index],
                buffers.errors[index],
                buffers.deltas[index],
                self.gradient.layers[index].matrix,
                layer.weights.mT,
                backward_signal[index],
                buffers.errors[index - 1] if index else None,
                self.loss.gradient_scale if layer is self.network.layers[-1] else 1,
            )
            for index, layer in enumerate(self.network.layers)
        ]
        return self._buffer_cache.setdefault(batch_size, (buffers, layers[::-1]))

    def step(self, inputs: Array, targets: Array) -> StepBuffers:
        """Update the weights from `inputs` (batch, inputs) and `targets` (batch, outputs).

        For a stack, both have a leading run axis. The next step overwrites the returned buffers.
        """
        batch_size, parameters = inputs.shape[-2], self.network.parameters
        buffers, reversed_layers = self._buffer_cache.get(batch_size) or self._allocate_buffers(
            batch_size
        )
        buffers.forward(inputs)
        subtract(buffers.outputs[-1], targets.mT, buffers.errors[-1])
        if batch_size > 1:
            buffers.errors[-1] /= batch_size  # So that every gradient is the mean over the batch
        for layer in reversed_layers:
            layer.compute_derivatives(layer.outputs, layer.derivatives)
            multiply(layer.errors, layer.derivatives, layer.deltas)
            if layer.gradient_scale != 1:
                layer.deltas *= layer.gradient_scale
            buffers.matmul(layer.inputs, layer.deltas.mT, layer.gradient)
            if layer.previous_layer_errors is not None:
                buffers.matmul(layer.weights, layer.backward_signal, layer.previous_layer_errors)
        for frozen_gradient in self._frozen_gradients:
            frozen_gradient.fill(0)
        if self.config.decay:
            parameters *= 1 - self.rate * self.config.decay
        parameters -= self.optimizer.compute_update(self.gradient.parameters, self.rate)
        return buffers
