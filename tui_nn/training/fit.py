"""The training driver, used by the app, the commands and the Python API.

`plan_training` converts data and a recipe to a TrainingPlan: a list of stages. `run_plans` trains
the stages of one plan or of many, and the plan assembles the final model from the results.
"""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tui_nn import limits
from tui_nn.data import Data
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.model import Model
from tui_nn.nn.backpropagation import Trainer
from tui_nn.nn.recipe import Recipe
from tui_nn.training.continuation import attach_initial_model, check_holdout_unseen
from tui_nn.training.patterns import defaults as pattern_defaults
from tui_nn.training.plan import Task
from tui_nn.training.progress import ProgressCallback
from tui_nn.training.series import defaults as series_defaults
from tui_nn.training.splitting import select_holdout_indices, select_training_set
from tui_nn.training.stage import initialize_network, train_stage
from tui_nn.training.tables import defaults as table_defaults

# With a convergence criterion and no `epochs`, the epoch limit is this multiple of the default.
_EPOCH_LIMIT_FACTOR = 20
_TASK_BUILDERS: dict[str, Callable[[Any, Recipe], Task]] = {
    "patterns": pattern_defaults.prepare,
    "series": series_defaults.prepare_series_task,
    "table": table_defaults.prepare_table_task,
}
# Kinds of data that need a validation stage before the final one
_STAGE_BUILDERS: dict[str, Callable[[Any, Recipe], list[Task]]] = {
    "series": series_defaults.prepare_series_stages,
}


@dataclass(eq=False, kw_only=True)
class TrainingPlan:
    """The stages of one training, and the results so far. The last stage gives the model."""

    data: Data
    training_set: Data  # `data` without the holdout set
    recipe: Recipe
    initial_model: Model | None
    start_time: float  # From time.perf_counter
    pending_tasks: list[Task]
    stage_models: list[Model] = field(default_factory=list)
    result: Model | UserError | None = None  # Set when no task is pending

    def record_stage(self, outcome: Model | UserError) -> None:
        """Record the `outcome` of the first pending task. An error cancels the later tasks."""
        if isinstance(outcome, UserError):
            self.pending_tasks, self.result = [], outcome
            return
        initial_model = self.pending_tasks.pop(0).initial_model
        self.stage_models.append(outcome)
        if not self.pending_tasks:
            self.result = self._assemble_model()
        elif outcome.best_epoch:  # The last stage has no holdout set, so it reuses this count.
            epoch_count = outcome.best_epoch - (len(initial_model.errors) if initial_model else 0)
            self.pending_tasks[0] = replace(self.pending_tasks[0], epoch_limit=max(1, epoch_count))

    def get_result(self) -> Model | UserError:
        """Return the final model, or the error that ended the training."""
        if self.result is None:
            raise RuntimeError(f"The plan still has {len(self.pending_tasks)} pending tasks.")
        return self.result

    def _assemble_model(self) -> Model:
        """Return the last stage's model, with its validation model and training metadata."""
        model = self.stage_models[-1]
        if len(self.stage_models) > 1:
            validation_model = self.stage_models[0]
            model = replace(
                model,
                validation_model=validation_model,
                test_errors=model.test_errors or validation_model.test_errors,
                test_size=model.test_size or validation_model.test_size,
            )
        labelled_set = self.training_set.drop_unlabelled()
        return replace(
            model,
            options=self.recipe.options,
            fingerprint=self.data.fingerprint,
            training_digests=self._merge_digests(
                labelled_set.compute_sample_digests(model.signature)
            ),
            input_ranges=labelled_set.input_ranges,
            seconds=time.perf_counter() - self.start_time,
        )

    def _merge_digests(self, digests: Array) -> Array | None:
        """Return `digests` merged with the initial model's, or None if those are unknown."""
        initial_model = self.initial_model
        if initial_model and initial_model.training_digests is not None:
            digests = np.concatenate([digests, initial_model.training_digests])
        elif initial_model and initial_model.fingerprint != self.data.fingerprint:
            return None
        return np.unique(digests)


def fit(
    data: Data,
    recipe: Recipe,
    progress_callback: ProgressCallback | None = None,
    test: Data | None = None,
    snapshots: bool = False,
    initial_model: Model | None = None,
) -> Model:
    """Train a model on `data` with `recipe`.

    If `progress_callback` stops the training, return the model so far, or raise JobStoppedError
    if there is none. The loss on `test`, or else on the holdout set, is measured after each epoch.
    With `snapshots`, the model has a weight history, and progress reports include the weights.
    With `start`, training continues from that model's weights and extends its error curves.
    """
    plan = plan_training(data, recipe, test, initial_model)
    run_plans([plan], lambda group: progress_callback, snapshots)
    return raise_if_error(plan.get_result())


def plan_training(
    data: Data, recipe: Recipe, test_set: Data | None = None, initial_model: Model | None = None
) -> TrainingPlan:
    """Split `data` and prepare every stage, so that invalid input fails before any training."""
    start_time = time.perf_counter()
    training_set = select_training_set(data, recipe)
    holdout_set = None
    if training_set is not data:
        holdout_set = data.take(select_holdout_indices(data, recipe))
        if initial_model:
            check_holdout_unseen(holdout_set, initial_model)
        test_set = holdout_set if test_set is None else test_set
    if prepare_stages := _STAGE_BUILDERS.get(data.kind):
        tasks = prepare_stages(training_set, recipe)
    else:
        tasks = [_TASK_BUILDERS[data.kind](training_set, recipe)]
    if recipe.early_stopping:
        tasks[0] = _attach_early_stopping_set(tasks[0], holdout_set)
    if recipe.extends_epochs:
        tasks = [_extend_epochs(task) for task in tasks]
    tasks[-1] = replace(tasks[-1], test_set=test_set, training_set=training_set)
    if initial_model:
        tasks = [attach_initial_model(task, initial_model) for task in tasks]
    return TrainingPlan(
        data=data,
        training_set=training_set,
        recipe=recipe,
        initial_model=initial_model,
        start_time=start_time,
        pending_tasks=tasks,
    )


def _attach_early_stopping_set(task: Task, holdout_set: Data | None) -> Task:
    """Return `task` set to stop early on `holdout_set`, or on a validation stage's own."""
    holdout_set = task.test_set if task.stage else holdout_set
    if holdout_set is None:
        raise UserError(
            "early_stopping needs a holdout set to measure the error on, but none is held out.",
            "Set holdout too, for example to 20%. A test file takes no part in early stopping.",
        )
    return replace(task, early_stopping_set=holdout_set)


def _extend_epochs(task: Task) -> Task:
    """Return `task` with a higher epoch limit, and a schedule that repeats until then."""
    config = task.model.config
    epochs = min(_EPOCH_LIMIT_FACTOR * config.epochs, limits.MAX_EPOCHS)
    config = replace(config, epochs=epochs, cycle_epochs=config.epochs)
    return replace(task, model=replace(task.model, config=config))


def run_plans(
    plans: Sequence[TrainingPlan],
    make_callback: Callable[[Sequence[TrainingPlan]], ProgressCallback | None],
    snapshots: bool = False,
) -> None:
    """Train every pending stage of `plans`. Stages with equal batch keys are trained as a stack.

    `make_callback` returns the progress callback for a group of plans that are trained together.
    """
    while group := _select_next_group(plans):
        tasks = [plan.pending_tasks[0] for plan in group]
        outcomes = train_stage(tasks, make_callback(group), snapshots)
        for plan, outcome in zip(group, outcomes, strict=True):
            plan.record_stage(outcome)


def _select_next_group(plans: Sequence[TrainingPlan]) -> list[TrainingPlan]:
    """Return the first unfinished plan, and every plan whose next task has the same batch key."""
    groups: dict[Hashable, list[TrainingPlan]] = {}
    for plan in plans:
        if plan.pending_tasks:
            groups.setdefault(plan.pending_tasks[0].batch_key, []).append(plan)
    return next(iter(groups.values()), [])


def raise_if_error[T](outcome: T | UserError) -> T:
    """Raise `outcome` if it is a UserError, and otherwise return it."""
    if isinstance(outcome, UserError):
        raise outcome
    return outcome


def prepare_task(data: Data, recipe: Recipe) -> Task:
    """Resolve `recipe` for `data`, and return the task that trains on its training set."""
    return _TASK_BUILDERS[data.kind](select_training_set(data, recipe), recipe)


def create_trainer(task: Task) -> tuple[Trainer, np.random.Generator]:
    """Return a trainer at the initial weights of `task`, and the generator that drew them."""
    network, rng = initialize_network(task)
    return Trainer(network, task.model.config), rng
