"""A record of every intermediate value in one step of the trainer."""

from dataclasses import dataclass, replace

import numpy as np

from tui_nn.data.arrays import Array, make_readonly
from tui_nn.errors import UserError
from tui_nn.nn.backpropagation import Trainer
from tui_nn.nn.config import TrainingConfig
from tui_nn.nn.network import format_unit_name


@dataclass(frozen=True, eq=False)
class LayerRecord:
    activation: str
    derivative_name: str  # Key in DERIVATIVES
    inputs: Array  # (inputs,)
    # Shape (units,)
    pre_activations: Array
    outputs: Array
    errors: Array
    derivatives: Array
    deltas: Array
    # Shape (units, inputs), plus a last column for the bias if there is one
    parameters_before: Array
    parameters_after: Array
    gradients: Array
    optimizer_state_before: dict[str, Array]  # By the keys of the optimizer state
    optimizer_state_after: dict[str, Array]

    def negate_errors(self) -> LayerRecord:
        """Return a copy whose errors are target − output. The parameters do not change."""

        def negate_state(state: dict[str, Array]) -> dict[str, Array]:
            return {name: array if name == "square" else 0 - array for name, array in state.items()}

        return replace(
            self,
            errors=0 - self.errors,
            deltas=0 - self.deltas,
            gradients=0 - self.gradients,
            optimizer_state_before=negate_state(self.optimizer_state_before),
            optimizer_state_after=negate_state(self.optimizer_state_after),
        )

    @property
    def has_biases(self) -> bool:
        return bool(self.parameters_before.shape[1] > len(self.inputs))

    @property
    def weights_before(self) -> Array:
        return self.parameters_before[:, : len(self.inputs)]

    @property
    def weights_after(self) -> Array:
        return self.parameters_after[:, : len(self.inputs)]

    @property
    def biases_before(self) -> Array | None:
        return self.parameters_before[:, -1] if self.has_biases else None

    @property
    def biases_after(self) -> Array | None:
        return self.parameters_after[:, -1] if self.has_biases else None


@dataclass(frozen=True, eq=False)
class StepRecord:
    number: int  # Counted from 1
    config: TrainingConfig
    targets: Array
    layers: tuple[LayerRecord, ...]  # From the first hidden layer to the output
    error: float
    error_after: float  # On the same sample, with the new weights
    is_target_minus_output: bool = False  # The sign of the errors; if true, updates add

    @property
    def inputs(self) -> Array:
        return self.layers[0].inputs

    @property
    def sizes(self) -> tuple[int, ...]:
        """The unit count of each layer, from the inputs to the outputs."""
        return len(self.inputs), *(len(layer.pre_activations) for layer in self.layers)

    def get_unit_name(self, layer: int, unit: int) -> str:
        return format_unit_name(layer, unit, len(self.layers))


def record_step(
    trainer: Trainer, config: TrainingConfig, inputs: Array, targets: Array
) -> tuple[tuple[LayerRecord, ...], float, float]:
    """Train on one sample, and return the layer records and the loss before and after the update.

    `inputs` has shape (1, inputs), and `targets` has shape (1, outputs).
    """
    network = trainer.network

    def split_by_layer(flat_parameters: Array) -> list[Array]:
        network_copy = network.copy()
        network_copy.parameters[:] = flat_parameters
        return [make_readonly(layer.matrix.T) for layer in network_copy.layers]

    def copy_optimizer_state() -> dict[str, list[Array]]:
        return {
            name: split_by_layer(array) for name, array in trainer.optimizer.get_state().items()
        }

    parameters_before, optimizer_state_before = (
        split_by_layer(network.parameters),
        copy_optimizer_state(),
    )
    with np.errstate(all="ignore"):
        buffers = trainer.step(inputs, targets)
        # In float32, a small error would be wrong from its third digit.
        error, error_after = (
            trainer.loss.compute_total(predictions.T.astype(np.float64), targets.T)
            for predictions in (buffers.predictions, network.forward(inputs))
        )
    parameters_after, optimizer_state_after = (
        split_by_layer(network.parameters),
        copy_optimizer_state(),
    )
    gradients = split_by_layer(trainer.gradient.parameters)
    state_arrays = [array for arrays in optimizer_state_after.values() for array in arrays]
    computed_arrays = [
        np.array([error, error_after]),
        *buffers.pre_activations,
        *parameters_after,
        *state_arrays,
    ]
    if not all(np.isfinite(array).all() for array in computed_arrays):
        raise make_overflow_error(config.rate)
    layers = tuple(
        LayerRecord(
            layer.activation,
            trainer.derivative_names[index],
            _copy_first_column(buffers.layer_inputs[index][: network.sizes[index]]),
            _copy_first_column(buffers.pre_activations[index]),
            _copy_first_column(buffers.outputs[index]),
            _copy_first_column(buffers.errors[index]),
            _copy_first_column(buffers.derivatives[index]),
            _copy_first_column(buffers.deltas[index]),
            parameters_before[index],
            parameters_after[index],
            gradients[index],
            {name: arrays[index] for name, arrays in optimizer_state_before.items()},
            {name: arrays[index] for name, arrays in optimizer_state_after.items()},
        )
        for index, layer in enumerate(network.layers)
    )
    return layers, error, error_after


def make_overflow_error(rate: float) -> UserError:
    return UserError(
        f"The values grew too large to represent at learning rate {rate:g}.",
        "Use a much lower learning rate.",
    )


def _copy_first_column(array: Array) -> Array:
    return make_readonly(array[:, 0].copy())
