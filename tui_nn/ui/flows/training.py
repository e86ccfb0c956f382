"""Starting and stopping training, and caching the model for the next start."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from tui_nn.errors import UserError
from tui_nn.evaluation import diagnosis
from tui_nn.model import Model
from tui_nn.nn.recipe import make_recipe
from tui_nn.ui.controller import Controller
from tui_nn.workspace import model_cache
from tui_nn.workspace.jobs import Job
from tui_nn.workspace.model_cache import TrainingRun
from tui_nn.workspace.session import Session


def toggle_training(controller: Controller) -> None:
    if controller.session.jobs.is_training:
        controller.session.jobs.stop_preemptible_jobs()
    else:
        _start_training(controller)


def train_with_next_seed(controller: Controller) -> None:
    """Start training with a seed one greater than any used in this session."""
    session = _get_trainable_session(controller)
    seeds = [session.recipe.seed, *(run.model.config.seed for run in session.runs)]
    session.options = session.options | {"seed": (max(seeds) + 1) % 2**63}
    _start_training(controller)


def continue_training(controller: Controller) -> None:
    """Start training from the weights of the selected model, or of the pending run."""
    session = _get_trainable_session(controller)
    if not session.jobs.has_pending_run:
        _get_start_model(session)
    _start_training(controller, is_continuation=True)


def _get_start_model(session: Session) -> Model:
    if not session.run:
        raise UserError("There are no weights to continue from.", "Press t to train.")
    return replace(session.run.model, history=None)


def _get_trainable_session(controller: Controller) -> Session:
    session = controller.session
    session.require_data("train on", "Press Space to step.")
    if session.jobs.is_training:
        raise UserError("A training is already running.", "Press t to stop it.")
    return session


def _start_training(controller: Controller, is_continuation: bool = False) -> None:
    session = _get_trainable_session(controller)
    job = controller.begin_job("training", is_training=True)
    job.recipe_name = session.recipe.name
    controller.start_flow(_run_training(controller, session, job, session.options, is_continuation))


async def cache_model(controller: Controller, session: Session, run: TrainingRun) -> None:
    """Save the model of `run` in the cache, and show a warning if that fails."""
    try:
        with controller.defer_quit("model"):
            model = replace(run.model, history=None)
            await controller.worker_process.run_job(
                partial(model_cache.save_cached_model, model, session.document.path)
            )
    except UserError as error:
        controller.notify_user(f"The model is not kept for next time. {error.message}", "warning")


async def _run_training(
    controller: Controller,
    session: Session,
    job: Job,
    options: dict[str, Any],
    is_continuation: bool,
) -> None:
    def build_work() -> Callable[..., TrainingRun]:
        test = session.test_file[1] if session.test_file else None
        start = _get_start_model(session) if is_continuation else None
        return partial(model_cache.train_model, session.data, options, test=test, start=start)

    session.snapshot_index = session.playback_token = None
    run = await controller.run_job(job, build_work)
    previous_model = session.model
    session.select_run(run, make_recipe(**options))
    _notify_training_result(controller, session, run, previous_model)
    await cache_model(controller, session, run)


def _notify_training_result(
    controller: Controller, session: Session, run: TrainingRun, previous_model: Model | None
) -> None:
    """Show one notice on the finished run: its diagnosis, goal, number or error curve."""
    model, retry_hint = run.model, "S tries another seed, T trains on."
    stop_text = diagnosis.describe_stop(model)
    if run.diagnosis_text:
        hint = retry_hint if model.config.hidden else ""  # One layer has no local minima.
        controller.notify_user(f"{stop_text} {run.diagnosis_text} {hint}".strip(), "warning")
    elif previous_model and previous_model.errors == model.errors:
        controller.notify_user(f"{stop_text} The same seed gave the same run. {retry_hint}".strip())
    elif stop_text:
        controller.notify_user(stop_text, "success" if model.stop_reason else "warning")
    elif len(session.runs) > 1:
        run_text = f"Run {len(session.runs)} is done, with seed {model.config.seed}."
        controller.notify_success(f"{run_text} m compares the runs.")
    elif model.curve_note:
        controller.notify_user(model.curve_note)
