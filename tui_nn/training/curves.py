"""Measurements of a network after each epoch: the test loss and the accuracies."""

import numpy as np

from tui_nn.data import NO_LABEL, Data
from tui_nn.data.arrays import Array
from tui_nn.model import Model
from tui_nn.nn.loop import Chunk, RunState
from tui_nn.nn.losses import LOSSES
from tui_nn.nn.network import Network, StepBuffers, select_top_units
from tui_nn.training.plan import Task, encode_one_hot

# Test samples × units evaluated per epoch. A larger test set is subsampled, to bound the time.
_MAX_TEST_ELEMENTS = 1 << 21


def encode_samples(model: Model, data: Data | None) -> Chunk | None:
    """Return the encoded inputs and targets of `data`, or None if no sample is usable."""
    if data is None or not data.has_target.any():
        return None
    samples = data.drop_unlabelled()
    rows = model.prepare_inputs(samples)
    subsample = slice(None, None, 1 + len(rows) * sum(model.layers) // _MAX_TEST_ELEMENTS)
    rows = rows[subsample]
    raw_targets: Array
    with np.errstate(all="ignore"):  # Test values may lie far outside the training range.
        if model.classes:
            indices = samples.get_class_indices_in(model.classes)[subsample]
            one_hot = encode_one_hot(indices, len(model.classes))
            raw_targets = np.where(indices[:, None] == NO_LABEL, np.nan, one_hot)
        else:
            raw_targets = samples.get_targets(model.signature)[subsample]
        targets = model.encoding.encode_targets(rows, raw_targets)
        inputs = model.encoding.encode_inputs(rows)
        is_finite = np.isfinite(np.column_stack([inputs, targets])).all(axis=1)
        if not is_finite.any():
            return None
        dtype = model.config.dtype
        return inputs[is_finite].astype(dtype), targets[is_finite].astype(dtype)


class BatchEvaluator:
    """Evaluates the current weights of `network`, a network of `model`, on a fixed batch."""

    def __init__(self, model: Model, network: Network, batch: Chunk) -> None:
        self._inputs, self._targets = batch
        self.sample_count = len(self._inputs)
        self._model, self._network = model, network
        self._loss = LOSSES[model.config.loss]
        self._parameters = network.parameters
        self._buffers = StepBuffers(network, self.sample_count)
        self._class_indices = (
            self._decode_outputs(self._targets).argmax(axis=1) if model.classes else None
        )

    def compute_loss(self) -> float:
        total = self._loss.compute_total(self._compute_outputs().T, self._targets.T)
        return total / self.sample_count if self._loss.is_averaged else total

    def compute_accuracy(self) -> float:
        """Return the fraction of samples whose top class is their label."""
        outputs = self._decode_outputs(self._compute_outputs())
        sums = self._buffers.pre_activations[-1].mT
        is_correct = select_top_units(outputs, lambda rows: sums[rows]) == self._class_indices
        return int(np.count_nonzero(is_correct)) / self.sample_count

    def _compute_outputs(self) -> Array:
        if self._parameters is not self._network.parameters:  # A stack rebinds the weights.
            self._parameters = self._network.parameters
            self._buffers = StepBuffers(self._network, self.sample_count)
        self._buffers.forward(self._inputs)
        return self._buffers.predictions

    def _decode_outputs(self, outputs: Array) -> Array:
        return self._model.encoding.decode_outputs(self._inputs, outputs)


class EpochCurves:
    """A run's test loss after each epoch and, for classes, its training and test accuracy."""

    def __init__(self, task: Task, run: RunState) -> None:
        self.test_losses: list[float] = []
        self.accuracies: list[float] = []
        self.test_accuracies: list[float] = []
        self.test_size = 0  # 0 if no curve is recorded
        self._training_evaluator: BatchEvaluator | None = None
        if (test_batch := encode_samples(task.model, task.test_set)) is None:
            return
        if initial_model := task.initial_model:
            # A curve is continued only if it starts at epoch 1, and has the same sample count.
            is_complete = len(initial_model.test_errors) == len(run.losses)
            if not is_complete or initial_model.test_size != len(test_batch[0]):
                return
            self.test_losses += initial_model.test_errors
            self.accuracies += initial_model.accuracies
            self.test_accuracies += initial_model.test_accuracies
        self._run = run
        self._test_evaluator = BatchEvaluator(task.model, run.network, test_batch)
        self.test_size = self._test_evaluator.sample_count
        has_accuracies = task.model.classes and len(self.accuracies) == len(run.losses)
        if has_accuracies and (batch := encode_samples(task.model, task.training_set)):
            self._training_evaluator = BatchEvaluator(task.model, run.network, batch)

    def record_epoch(self) -> None:
        """Append the current measurements, if an epoch has ended since the last ones."""
        if self.test_size and len(self.test_losses) < len(self._run.losses):
            self.test_losses.append(self._test_evaluator.compute_loss())
            if self._training_evaluator:
                self.accuracies.append(self._training_evaluator.compute_accuracy())
                self.test_accuracies.append(self._test_evaluator.compute_accuracy())
