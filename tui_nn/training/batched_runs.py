"""Training of many models, in groups whose compatible stages run as one stack."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tui_nn.data import Data
from tui_nn.errors import UserError
from tui_nn.model import Model
from tui_nn.nn.recipe import Recipe
from tui_nn.training.fit import TrainingPlan, plan_training, run_plans
from tui_nn.training.progress import ProgressCallback, scale_progress

# A group is closed when it reaches one of these limits, so a large request is trained alone and
# needs no extra memory.
_MAX_GROUP_SIZE = 256
_MAX_SAMPLE_ELEMENTS = 1 << 22
_MAX_STEP_ELEMENTS = 1 << 18  # Above this, arithmetic dominates a step, and stacking gains little.

type _Job = tuple[str, TrainingPlan | UserError]  # A request's name, and its plan or error


@dataclass(frozen=True, eq=False)
class FitRequest:
    """The arguments of one training in `fit_many`."""

    data: Data
    recipe: Recipe
    name: str  # Shown in progress reports


def fit_many(
    requests: Iterable[FitRequest], request_count: int, progress_callback: ProgressCallback | None
) -> Iterator[Model | UserError]:
    """Yield, for each of `requests` in order, the model or the error that `fit` would give."""
    jobs: list[_Job] = []
    finished_count, group_load = 0, 0.0
    for request in requests:
        plan = _try_plan_training(request)
        jobs.append((request.name, plan))
        group_load += _estimate_load(plan)
        if group_load >= 1:
            yield from _run_jobs(jobs, finished_count, request_count, progress_callback)
            jobs, finished_count, group_load = [], finished_count + len(jobs), 0.0
    yield from _run_jobs(jobs, finished_count, request_count, progress_callback)


def _try_plan_training(request: FitRequest) -> TrainingPlan | UserError:
    try:
        return plan_training(request.data, request.recipe)
    except UserError as error:
        return error.with_traceback(None)  # The traceback would keep the samples in memory.


def _estimate_load(plan: TrainingPlan | UserError) -> float:
    """Return the fraction of a group's capacity that `plan` uses."""
    if isinstance(plan, UserError):
        return 1 / _MAX_GROUP_SIZE
    task = plan.pending_tasks[0]
    network, batch_size = task.model.network, min(task.epoch_size, task.model.config.batch)
    sample_elements = max(task.epoch_size, len(plan.data)) * (network.sizes[0] + network.sizes[-1])
    step_elements = batch_size * sum(network.sizes) + len(network.parameters)
    return max(
        1 / _MAX_GROUP_SIZE,
        sample_elements / _MAX_SAMPLE_ELEMENTS,
        step_elements / _MAX_STEP_ELEMENTS,
    )


def _run_jobs(
    jobs: Sequence[_Job],
    finished_count: int,
    request_count: int,
    progress_callback: ProgressCallback | None,
) -> list[Model | UserError]:
    """Train `jobs`, which follow `finished_count` of `request_count` requests."""
    plan_names = {plan: name for name, plan in jobs if isinstance(plan, TrainingPlan)}

    def make_callback(group: Sequence[TrainingPlan]) -> ProgressCallback:
        label = plan_names[group[0]]
        if len(group) > 1:
            label += f" and {len(group) - 1} more"
        pending_count = sum(plan.result is None for plan in plan_names)
        part_index = finished_count + len(jobs) - pending_count
        return scale_progress(progress_callback, label, part_index, request_count, len(group))

    run_plans(list(plan_names), make_callback)
    return [plan if isinstance(plan, UserError) else plan.get_result() for _, plan in jobs]
