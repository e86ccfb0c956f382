"""Scoring jobs of the Test view, which run in the worker process."""

from tui_nn.data import Data
from tui_nn.data.noise import NoiseOptions
from tui_nn.errors import UserError
from tui_nn.evaluation.metrics import Score
from tui_nn.evaluation.protocol import evaluate_held_out, score_test_set
from tui_nn.model import Model
from tui_nn.nn.recipe import Recipe
from tui_nn.training.fit import fit
from tui_nn.training.progress import ProgressCallback, scale_progress

ScoringResult = tuple[Score | None, UserError | None]  # The error explains why no score is held out


def score_within_file(
    data: Data,
    recipe: Recipe,
    model: Model | None,
    noise_options: NoiseOptions,
    progress_callback: ProgressCallback,
) -> ScoringResult:
    """Return a held-out score, or the training score and the error that prevented one.

    The training score still provides a noise curve when there are too few samples to hold out.
    """
    try:
        return evaluate_held_out(
            data, recipe, progress_callback, model=model, noise_options=noise_options
        ), None
    except UserError as error:
        model = model or fit(data, recipe, scale_progress(progress_callback, "training"))
        test_set = "its own training data", data
        return score_test_set(model, test_set, data, noise_options=noise_options), error


def score_test_file(
    model: Model,
    data: Data,
    name: str,
    training_data: Data | None,
    noise_options: NoiseOptions,
    progress_callback: ProgressCallback,
) -> ScoringResult:
    """Score `model` on `data` from the file `name`, with baselines fitted to `training_data`."""
    return score_test_set(model, (name, data), training_data, noise_options=noise_options), None
