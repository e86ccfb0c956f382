"""Training of one stage, with its test loss curve, weight snapshots and progress reports."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tui_nn.errors import UserError
from tui_nn.model import Model
from tui_nn.nn.history import History
from tui_nn.nn.loop import RunState, train_runs
from tui_nn.nn.network import Network
from tui_nn.nn.stopping import StopMonitor, StopReason
from tui_nn.training.curves import BatchEvaluator, EpochCurves, encode_samples
from tui_nn.training.plan import Task
from tui_nn.training.progress import JobStoppedError, Progress, ProgressCallback

REPORT_INTERVAL_SECONDS = 0.1
# Weights sent per report interval. A larger network is sent proportionally less often.
_MAX_WEIGHTS_PER_REPORT = 100_000
_ALLOCATOR_BLOCK_BYTES = 24 << 20


def train_stage(
    tasks: Sequence[Task], progress_callback: ProgressCallback | None, snapshots: bool = False
) -> list[Model | UserError]:
    """Train `tasks`, which have equal batch keys, and return each one's model or error.

    Progress reports describe the first task. Snapshots, a test curve and an initial model's
    curves are supported only for a single task.
    """
    runs = [_create_run(task) for task in tasks]
    task, run = tasks[0], runs[0]
    initial_epochs = len(run.losses)
    total_epochs = initial_epochs + task.model.config.epochs
    history = History(run.network.parameters, initial_epochs) if snapshots else None
    curves = EpochCurves(task if len(tasks) == 1 else replace(task, test_set=None), run)

    def build_model(task: Task, run: RunState) -> Model:
        return replace(
            task.model,
            config=replace(task.model.config, epochs=total_epochs),
            network=run.network.copy(np.float64),
            train_size=task.epoch_size,
            test_size=curves.test_size,
        )

    build_live_model = (lambda: build_model(task, run)) if snapshots else None
    reporter = _ProgressReporter(task, run, curves, total_epochs, build_live_model)
    _raise_mmap_threshold()
    with np.errstate(all="ignore"):
        for fraction_done in train_runs(runs, task.model.config, task.epoch_size, history):
            curves.record_epoch()
            if progress_callback and reporter.report_if_due(progress_callback, fraction_done):
                if task.stage or len(run.losses) == initial_epochs:
                    raise JobStoppedError
                break
    for finished_run in runs:
        finished_run.monitor.restore_best_weights()
    if history is not None:
        history.record_final_snapshot(len(run.losses) - initial_epochs, run.network.parameters)
    return [
        run.divergence_error
        or replace(
            build_model(task, run),
            errors=tuple(run.losses),
            test_errors=tuple(curves.test_losses),
            accuracies=tuple(curves.accuracies),
            test_accuracies=tuple(curves.test_accuracies),
            best_epoch=_get_best_epoch(task, run),
            stop_reason=run.monitor.reason,
            history=history,
        )
        for task, run in zip(tasks, runs, strict=True)
    ]


def initialize_network(task: Task) -> tuple[Network, np.random.Generator]:
    """Return a network with the initial weights of `task`, and its seeded random generator."""
    config = task.model.config
    rng = np.random.default_rng(config.seed)
    network = task.model.network.copy()
    network.initialize_weights(rng, config.start_range)
    if task.initial_model:
        network.parameters[:] = task.initial_model.network.parameters
    return network, rng


def _create_run(task: Task) -> RunState:
    network, rng = initialize_network(task)
    holdout_batch = encode_samples(task.model, task.early_stopping_set)
    compute_holdout_loss = (
        BatchEvaluator(task.model, network, holdout_batch).compute_loss if holdout_batch else None
    )
    monitor = StopMonitor(network, task.model.config, compute_holdout_loss, task.epoch_limit)
    if task.initial_model:
        with np.errstate(all="ignore"):
            monitor.record_holdout_loss(0)
    initial_losses = list(task.initial_model.errors) if task.initial_model else []
    return RunState(network, task.sampler, rng, monitor, task.evaluation_batch, initial_losses)


def _get_best_epoch(task: Task, run: RunState) -> int | None:
    """Return the epoch that early stopping selected, counting those of an initial model."""
    best_epoch, initial_model = run.monitor.best_epoch, task.initial_model
    if best_epoch is None:
        return len(run.losses) if run.monitor.reason == StopReason.EARLY_STOPPING else None
    if initial_model is None:
        return best_epoch
    return len(initial_model.errors) + best_epoch if best_epoch else initial_model.final_epoch


def _raise_mmap_threshold() -> None:
    """Allocate and free one large block, after which glibc reuses smaller blocks.

    Otherwise glibc maps new pages for every chunk of augmented samples, which doubles the time.
    """
    np.empty(_ALLOCATOR_BLOCK_BYTES, np.uint8)


class _ProgressReporter:
    """Sends throttled progress reports, each with the losses since the previous report."""

    def __init__(
        self,
        task: Task,
        run: RunState,
        curves: EpochCurves,
        total_epochs: int,
        build_live_model: Callable[[], Model] | None,
    ) -> None:
        self._task = task
        self._run = run
        self._curves = curves
        self._total_epochs = total_epochs
        self._build_live_model = build_live_model
        self._reported_epochs = 0
        self._next_report_time = 0.0
        self._next_model_time = 0.0

    def report_if_due(self, progress_callback: ProgressCallback, fraction_done: float) -> bool:
        """Send a report if the interval has elapsed. Return whether the callback asked to stop."""
        now = time.monotonic()
        if now < self._next_report_time:
            return False
        progress = Progress(
            stage=self._task.stage,
            fraction_done=fraction_done,
            architecture=self._task.model.architecture,
            loss_name=self._task.model.loss_name,
            epochs=self._total_epochs,
            first_epoch=self._reported_epochs,
            errors=tuple(self._run.losses[self._reported_epochs :]),
            test_errors=tuple(self._curves.test_losses[self._reported_epochs :]),
            model=self._build_model_if_due(now),
        )
        should_stop = bool(progress_callback(progress))
        self._reported_epochs = len(self._run.losses)
        self._next_report_time = time.monotonic() + REPORT_INTERVAL_SECONDS
        return should_stop

    def _build_model_if_due(self, now: float) -> Model | None:
        if not self._build_live_model or now < self._next_model_time or self._run.divergence_error:
            return None
        weight_count = len(self._run.network.parameters)
        interval = REPORT_INTERVAL_SECONDS * weight_count / _MAX_WEIGHTS_PER_REPORT
        self._next_model_time = now + interval
        return self._build_live_model()
