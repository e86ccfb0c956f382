"""Training runs, and the cache of the last model trained on each file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tui_nn import storage
from tui_nn.data import Data, Patterns, Series
from tui_nn.errors import UserError
from tui_nn.evaluation.correctness import count_correct_training_samples
from tui_nn.formats.model_json import load_model, save_model
from tui_nn.model import Model
from tui_nn.nn.recipe import make_recipe
from tui_nn.text.numbers import format_number
from tui_nn.text.strings import format_list
from tui_nn.training.progress import ProgressCallback
from tui_nn.workspace import paths as paths_module

# The training code is imported where it is used: only the worker process needs it, and it would
# add 5% to the app's start.


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """A trained model with its score and diagnosis."""

    model: Model
    score: str  # "12 of 12 right"; empty if there is none
    diagnosis_text: str = ""  # The training problem, if any, and a suggested remedy


def train_model(
    data: Data,
    options: dict[str, Any],
    progress_callback: ProgressCallback | None = None,
    test: Data | None = None,
    start: Model | None = None,
) -> TrainingRun:
    """Train on `data` with the recipe `options`, recording snapshots for playback.

    `test` is evaluated during training. Training continues from the model `start`, if given.
    """
    from tui_nn.evaluation.diagnosis import diagnose_training
    from tui_nn.training.fit import fit

    model = fit(
        data, make_recipe(**options), progress_callback, test, snapshots=True, initial_model=start
    )
    return TrainingRun(model, _format_score(model, data), diagnose_training(model, data))


def save_cached_model(
    model: Model, path: Path, progress_callback: ProgressCallback | None = None
) -> None:
    """Cache `model` as the model of the data file `path`, for the next start."""
    cache_path = paths_module.get_cached_model_path(path)
    paths_module.make_data_directory(cache_path.parent)
    with storage.lock_directory(cache_path):
        save_model(model, cache_path)


def load_cached_model(path: Path, data: Data) -> TrainingRun | None:
    """Return the cached run of `path`, or None if it is missing or incompatible with `data`."""
    try:
        return create_run_from_model(load_model(paths_module.get_cached_model_path(path)), data)
    except UserError:
        return None


def create_run_from_model(model: Model, data: Data) -> TrainingRun:
    """Wrap a loaded `model` in a run. Raise UserError if it is incompatible with `data`."""
    model.prepare_inputs(data)
    actual, expected = data.signature, model.signature
    if actual.input_names != expected.input_names or actual.target_type not in (
        None,
        expected.target_type,
    ):
        raise UserError(
            f"The model has the inputs {format_list(expected.input_names)} "
            f"and predicts {expected.target_type}.",
            "Open data with exactly those columns, in that order, or use tui-nn predict.",
        )
    if model.fingerprint == data.fingerprint:
        # The file may have been written by something that does not keep the ids.
        model = replace(model, class_ids=data.drop_unlabelled().class_ids)
    return TrainingRun(model, _format_score(apply_current_class_names(model, data), data))


def apply_current_class_names(model: Model, data: Data) -> Model:
    """Return `model` with its classes renamed to the names that their ids have in `data`."""
    if not model.class_ids:
        return model
    current_names = dict(zip(data.class_ids, data.classes, strict=True))
    claimed_names = {
        current_names[class_id] for class_id in model.class_ids if class_id in current_names
    }
    names: list[str] = []
    for class_id, name in zip(model.class_ids, model.classes, strict=True):
        if class_id in current_names:
            name = current_names[class_id]
        elif name in claimed_names or name not in data.classes:
            # The class was removed, and its name at training time may now denote another class.
            name = Patterns.make_default_name("(removed)", [*model.classes, *data.classes, *names])
        names.append(name)
    return model if names == model.classes else replace(model, classes=names)


def _format_score(model: Model, data: Data) -> str:
    """Return the score of `model` as text, or "" unless it was trained on `data`."""
    if model.fingerprint != data.fingerprint:
        return ""
    if isinstance(data, Series):
        from tui_nn.evaluation.forecasting.forecast import make_forecast

        holdout_mae = make_forecast(model, data, 0).mae
        return "" if holdout_mae is None else f"held out ±{format_number(holdout_mae, 3)}"
    counts = count_correct_training_samples(model, data)
    return f"{counts[0]:,} of {counts[1]:,} right" if counts else ""
