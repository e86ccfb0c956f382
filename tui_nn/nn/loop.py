"""The training loop, for a single run or for a stack of runs with equal shapes.

On a small network, numpy's call overhead dominates a step, and a stack pays it only once. The runs
of a stack are independent: each ends with the weights that it would have if trained alone.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from tui_nn.errors import UserError
from tui_nn.nn.activations import Array
from tui_nn.nn.backpropagation import Trainer
from tui_nn.nn.config import TrainingConfig
from tui_nn.nn.history import History
from tui_nn.nn.losses import Loss
from tui_nn.nn.network import Network, stack_networks
from tui_nn.nn.optimizers import select_runs
from tui_nn.nn.stopping import StopMonitor

# Inputs (n, inputs) and targets (n, outputs). Only an epoch's last chunk may end in a short batch.
Chunk = tuple[Array, Array]
# Returns the chunks of one epoch, in training order. It may evaluate the current network.
Sampler = Callable[["np.random.Generator", Network], Iterable[Chunk]]

_MAX_WEIGHT_MAGNITUDE = 1e6  # A run with a larger weight has diverged.
_WARMUP_FRACTION = 0.1  # Of the steps, in which a one-cycle learning rate rises; it then falls to 0
# Yielding more often makes cancellation more responsive, and training slower.
_MAX_STEPS_PER_YIELD = 256
_MAX_OPERATIONS_PER_YIELD = 1 << 27  # Weights × samples


@dataclass(frozen=True, eq=False)
class FixedSampler:
    """A sampler that returns the same chunk in every epoch, so that it is stacked only once."""

    chunk: Chunk

    def __call__(self, rng: np.random.Generator, network: Network) -> list[Chunk]:
        return [self.chunk]


@dataclass(eq=False, slots=True)
class RunState:
    """The mutable state of one training run."""

    network: Network  # Updated in place
    sampler: Sampler
    rng: np.random.Generator
    monitor: StopMonitor
    evaluation_batch: Chunk | None = None  # If set, each epoch's loss is measured on it.
    losses: list[float] = field(default_factory=list)  # One per epoch
    divergence_error: UserError | None = None


def train_runs(
    runs: Sequence[RunState],
    config: TrainingConfig,
    epoch_size: int,
    history: History | None = None,
) -> Iterator[float]:
    """Train `runs`, and yield the fraction done after each epoch and periodically within one.

    `epoch_size` is the number of samples per epoch. A run that diverges or meets a stopping
    criterion leaves the stack. `history` receives weight snapshots of a single run.
    """
    trainer, sample_epoch = _create_stack_trainer(runs, config), _combine_samplers(runs)
    loss, parameters = trainer.loss, trainer.network.parameters
    batch_size, is_one_cycle = min(epoch_size, config.batch), config.schedule == "one-cycle"
    steps_per_epoch = math.ceil(epoch_size / batch_size)
    step_count, total_steps = 0, config.epochs * steps_per_epoch
    cycle_steps = (config.cycle_epochs or config.epochs) * steps_per_epoch
    warmup_steps = _WARMUP_FRACTION * cycle_steps if is_one_cycle else 0
    yield_interval = _get_yield_interval(batch_size * parameters.size)
    snapshot_step = -1 if history is None else history.record_snapshot(0, parameters)
    has_evaluation_batch = runs[0].evaluation_batch is not None

    for epoch in range(1, config.epochs + 1):
        total_losses: Any = 0.0  # A scalar, or an array with one value per run
        for inputs, targets in sample_epoch():
            predictions = np.empty_like(targets)
            for start in range(0, inputs.shape[-2], batch_size):
                if is_one_cycle:
                    trainer.rate = config.rate * _get_one_cycle_factor(step_count, cycle_steps)
                batch = ..., slice(start, start + batch_size), slice(None)
                predictions[batch] = trainer.step(inputs[batch], targets[batch]).predictions
                step_count += 1
                if step_count == snapshot_step and history is not None:
                    fractional_epoch = step_count * config.epochs / total_steps
                    snapshot_step = history.record_snapshot(fractional_epoch, parameters)
                if step_count % yield_interval == 0:
                    yield step_count / total_steps
            if not has_evaluation_batch:
                total_losses += np.float64(loss.compute_run_totals(predictions.mT, targets.mT))

        if epoch == config.epochs and config.output_gain != 1:
            trainer.network.layers[-1].matrix[...] *= config.output_gain
        if has_evaluation_batch:
            total_losses = np.array([_evaluate_total_loss(run, loss, epoch_size) for run in runs])
        epoch_losses = total_losses / epoch_size if loss.is_averaged else total_losses
        is_warming_up = step_count - steps_per_epoch < warmup_steps
        finished_runs = _record_epoch_losses(runs, epoch_losses, trainer, epoch, is_warming_up)
        yield step_count / total_steps

        if len(finished_runs) == len(runs):
            return
        if finished_runs:
            runs, trainer = _remove_finished_runs(runs, finished_runs, trainer)
            sample_epoch = _combine_samplers(runs)


def _create_stack_trainer(runs: Sequence[RunState], config: TrainingConfig) -> Trainer:
    return Trainer(stack_networks([run.network for run in runs]), config)


def _get_yield_interval(operations_per_step: int) -> int:
    """Return the number of steps between two yields within an epoch."""
    return min(_MAX_STEPS_PER_YIELD, math.ceil(_MAX_OPERATIONS_PER_YIELD / operations_per_step))


def _get_one_cycle_factor(step_index: int, cycle_steps: int) -> float:
    """Return the learning rate multiplier: a linear warmup to 1, then a linear decay to 0."""
    fraction_done = (step_index % cycle_steps + 0.5) / cycle_steps
    return min(fraction_done / _WARMUP_FRACTION, (1 - fraction_done) / (1 - _WARMUP_FRACTION))


def _combine_samplers(runs: Sequence[RunState]) -> Callable[[], Iterable[Chunk]]:
    """Return a function that samples one epoch for all `runs`, stacked along the first axis."""
    samplers = [partial(run.sampler, run.rng, run.network) for run in runs]
    if len(runs) == 1:
        return samplers[0]

    def sample_epoch() -> Iterator[Chunk]:
        for chunks in zip(*[sampler() for sampler in samplers], strict=True):
            inputs, targets = zip(*chunks, strict=True)
            yield np.array(inputs), np.array(targets)

    if all(isinstance(run.sampler, FixedSampler) for run in runs):
        return list(sample_epoch()).copy
    return sample_epoch


def _evaluate_total_loss(run: RunState, loss: Loss, epoch_size: int) -> float:
    """Return the loss on `run.evaluation_batch`, scaled to a sum over `epoch_size` samples."""
    assert run.evaluation_batch is not None
    inputs, targets = run.evaluation_batch
    return loss.compute_total(run.network.forward(inputs).T, targets.T) * epoch_size / len(inputs)


def _record_epoch_losses(
    runs: Sequence[RunState], losses: Array, trainer: Trainer, epoch: int, is_warming_up: bool
) -> list[RunState]:
    """Append `losses` to `runs`, and return the runs that diverged or must stop."""
    max_loss = trainer.loss.divergence_threshold
    parameters = trainer.network.parameters.ravel()
    run_losses = losses.tolist() if losses.ndim else [float(losses)]
    # The squared L2 norm bounds every weight, and is faster to compute than abs().max().
    are_weights_bounded = bool(parameters.dot(parameters) < _MAX_WEIGHT_MAGNITUDE**2 / 2)
    finished_runs = []
    for run, loss in zip(runs, run_losses):  # noqa: B905 (strict=True would slow a single run)
        if loss < max_loss and (
            are_weights_bounded or abs(run.network.parameters).max() < _MAX_WEIGHT_MAGNITUDE
        ):
            run.losses.append(loss)
            if run.monitor.check_epoch(epoch, loss, is_warming_up):
                finished_runs.append(run)
        else:
            run.divergence_error = UserError(
                f"Training diverged in epoch {epoch} with learning rate {trainer.config.rate:g}.",
                "Try a much lower rate.",
            )
            finished_runs.append(run)
    return finished_runs


def _remove_finished_runs(
    runs: Sequence[RunState], finished_runs: Sequence[RunState], trainer: Trainer
) -> tuple[list[RunState], Trainer]:
    """Return the unfinished runs, and a trainer for them that keeps their optimizer state."""
    active_indices = [index for index, run in enumerate(runs) if run not in finished_runs]
    for run in runs:  # A finished run's view would otherwise keep the old stack in memory.
        run.network.bind_parameters(run.network.parameters.copy())
    active_runs = [runs[index] for index in active_indices]
    new_trainer = _create_stack_trainer(active_runs, trainer.config)
    new_trainer.optimizer = select_runs(trainer.optimizer, active_indices)
    return active_runs, new_trainer
