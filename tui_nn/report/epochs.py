"""The weights and the decision boundary over the epochs of a training run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tui_nn.data import Data, Table
from tui_nn.evaluation.decision_regions import compute_decision_regions, count_numeric_inputs
from tui_nn.model import Model
from tui_nn.nn.loop import RunState, train_runs
from tui_nn.nn.recipe import make_recipe
from tui_nn.nn.stopping import StopMonitor
from tui_nn.report.blocks import Block, Chart, DecisionMap, TableBlock
from tui_nn.report.network import build_weight_table
from tui_nn.text.numbers import Cell
from tui_nn.text.plots import Curve
from tui_nn.training.fit import plan_training
from tui_nn.training.stage import initialize_network

Snapshot = tuple[float, Model]  # An epoch, and the model after it

_MAX_TABLE_CELLS = 400_000
# A run within both limits is repeated, to record every epoch.
_MAX_REPLAYED_EPOCHS = 500
_MAX_REPLAYED_STEPS = 50_000
_MAX_PLOTTED_WEIGHTS = 20
_MAX_MAPS = 5


def build_epoch_blocks(model: Model, data: Data) -> Iterator[Block]:
    """Yield the blocks for the weight history of `model`, which was trained on `data`."""
    if not model.history:
        return
    snapshots = _collect_snapshots(model, data)
    yield from build_weight_history(snapshots)
    if isinstance(data, Table):
        # Early stopping discards the epochs after the one that it restores.
        retained_snapshots = [pair for pair in snapshots if pair[0] <= model.final_epoch]
        yield from build_boundary_maps(retained_snapshots, data)


def _collect_snapshots(model: Model, data: Data) -> list[Snapshot]:
    """Return a snapshot for every epoch of a short run, and those of `model.history` otherwise."""
    assert model.history
    epoch_count = len(model.errors)
    if (
        epoch_count
        <= min(_MAX_REPLAYED_EPOCHS, _MAX_TABLE_CELLS // model.network.parameters.size - 1)
        and epoch_count * model.train_size / model.config.batch <= _MAX_REPLAYED_STEPS
        and (snapshots := _replay_training(model, data))
    ):
        return snapshots
    snapshots = [
        (epoch, model.at_snapshot(index)) for index, epoch in enumerate(model.history.epochs)
    ]
    if model.best_epoch:  # The last snapshot holds the restored weights.
        snapshots = [pair for pair in snapshots[:-1] if pair[0] != model.best_epoch]
        snapshots = sorted([*snapshots, (model.best_epoch, model)], key=lambda pair: pair[0])
    return snapshots


def _replay_training(model: Model, data: Data) -> list[Snapshot]:
    """Train `model` again with a snapshot after each epoch. Return [] if the errors differ."""
    task = plan_training(data, make_recipe(**model.options)).pending_tasks[-1]
    network, rng = initialize_network(task)
    monitor = StopMonitor(network, task.model.config)
    run = RunState(network, task.sampler, rng, monitor, task.evaluation_batch)
    snapshots: list[Snapshot] = [(0, replace(model, network=network.copy(np.float64)))]
    with np.errstate(all="ignore"):
        for _ in train_runs([run], task.model.config, task.epoch_size):
            if (epoch := len(run.losses)) == len(snapshots):
                snapshots.append((epoch, replace(model, network=run.network.copy(np.float64))))
            if epoch == len(model.errors):
                break
    return snapshots if tuple(run.losses) == model.errors else []


def build_weight_history(snapshots: Sequence[Snapshot]) -> Iterator[Block]:
    """Yield a table with a column for each weight, and a chart if the network is small."""
    weight_count = snapshots[0][1].network.parameters.size
    if 2 * weight_count > _MAX_TABLE_CELLS:
        yield f"With {weight_count:,} weights, only those at the start and the end are listed."
        return
    row_count = min(len(snapshots), _MAX_TABLE_CELLS // weight_count)
    indices = np.linspace(0, len(snapshots) - 1, row_count).round().astype(int)
    names = [
        f"{source} → {unit}" for _, source, unit, _ in build_weight_table(snapshots[0][1]).rows
    ]
    rows: list[list[Cell]] = []
    for epoch, model in (snapshots[index] for index in indices):
        weights = [row[-1] for row in build_weight_table(model).rows]
        rows.append([round(epoch, 4) if epoch % 1 else int(epoch), *weights])
    name, title = "weights-by-epoch", "The weights by epoch"
    is_small = len(names) <= _MAX_PLOTTED_WEIGHTS
    if is_small:
        epochs, *columns = np.array(rows, dtype=float).T
        curves = [
            Curve(label, epochs, column) for label, column in zip(names, columns, strict=True)
        ]
        yield Chart(name, title, "epoch", "weight", curves)
    yield TableBlock(
        name, title, ["epoch", *names], rows, is_link_only=not is_small or len(rows) > 40
    )


def build_boundary_maps(
    snapshots: Sequence[Snapshot], table: Table, target_range: tuple[float, float] | None = None
) -> Iterator[DecisionMap]:
    """Yield decision maps from the first to the last of `snapshots`, for a two-input model."""
    if count_numeric_inputs(snapshots[0][1]) != 2:
        return
    epochs = np.array([epoch for epoch, _ in snapshots])
    # Quadratic spacing, because the boundary moves most in the early epochs.
    target_epochs = np.ceil(epochs[-1] * np.linspace(0, 1, _MAX_MAPS) ** 2)
    indices = np.unique(np.abs(epochs - target_epochs[:, None]).argmin(axis=1))
    for number, (epoch, model) in enumerate((snapshots[index] for index in indices), 1):
        yield DecisionMap(
            f"boundary-{number}",
            f"The boundary after epoch {round(epoch, 2):g}"
            if epoch
            else "The boundary at the start",
            partial(compute_decision_regions, model, table, target_range=target_range),
        )
