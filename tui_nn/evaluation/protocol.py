"""Held-out evaluation: the choice among a test file, a holdout split and cross-validation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tui_nn.data import Data
from tui_nn.data.arrays import Array
from tui_nn.data.noise import NoiseOptions
from tui_nn.errors import UserError
from tui_nn.evaluation.cross_validation import cross_validate_recipes
from tui_nn.evaluation.metrics import Score
from tui_nn.evaluation.scoring import apply_pooled_majority, score_model
from tui_nn.model import Model
from tui_nn.nn.recipe import Recipe
from tui_nn.training.fit import fit, raise_if_error
from tui_nn.training.progress import ProgressCallback, scale_progress
from tui_nn.training.splitting import select_holdout_indices, select_training_set

NamedData = tuple[str, Data]  # The display name of a file, and its data


class Candidate(NamedTuple):
    """A recipe to evaluate."""

    name: str  # Unique among the candidates; shown as the progress stage
    recipe: Recipe
    model: Model | None  # The result of fitting `recipe`, if it is already trained


def evaluate_held_out(
    data: Data,
    recipe: Recipe,
    progress_callback: ProgressCallback | None = None,
    *,
    model: Model | None = None,
    test_set: NamedData | None = None,
    noise_options: NoiseOptions | None = None,
) -> Score:
    """Score `recipe` on `test_set`, else on its holdout split of `data`, else by cross-validation.

    Pass `model` if `recipe` is already fitted to `data`, to avoid training it again.
    """
    [result] = evaluate_candidates(
        data,
        [Candidate("", recipe, model)],
        progress_callback,
        test_set=test_set,
        noise_options=noise_options,
    )
    return raise_if_error(result)


def evaluate_candidates(
    data: Data,
    candidates: Sequence[Candidate],
    progress_callback: ProgressCallback | None,
    *,
    test_set: NamedData | None,
    with_details: bool = True,
    noise_options: NoiseOptions | None = None,
) -> list[Score | UserError]:
    """Return the held-out score of each candidate, or the error that prevents it.

    This is `evaluate_held_out` for several recipes, whose folds are trained in one batch. With
    `with_details=False`, the baselines on `test_set` are skipped, and so are noise curves unless
    `noise_options` is given.
    """
    with_noise = with_details or noise_options is not None
    results: dict[str, Score | UserError] = {}
    cross_validated: dict[str, Recipe] = {}
    for name, recipe, model in candidates:
        try:
            if test_set is not None:
                model = model or fit(data, recipe, scale_progress(progress_callback, "training"))
                training_data = data if with_details else None
                results[name] = score_test_set(
                    model, test_set, training_data, with_noise, noise_options=noise_options
                )
            elif len(indices := select_holdout_indices(data, recipe)):
                results[name] = _score_holdout(
                    data, indices, recipe, model, progress_callback, with_noise, noise_options
                )
            else:
                cross_validated[name] = recipe
        except UserError as error:
            results[name] = error
    if cross_validated:
        try:
            scores = cross_validate_recipes(
                data, cross_validated, progress_callback, with_noise, noise_options
            )
            results |= dict(zip(cross_validated, scores, strict=True))
        except UserError as error:
            results |= dict.fromkeys(cross_validated, error)
    return [results[candidate.name] for candidate in candidates]


def score_test_set(
    model: Model,
    test_set: NamedData,
    training_data: Data | None,
    with_noise: bool = True,
    *,
    noise_options: NoiseOptions | None = None,
) -> Score:
    """Score `model` on `test_set`.

    `training_data` is the file that `model` was fitted to, including its holdout split. The
    baselines need it.
    """
    name, test_data = test_set
    training_set = (
        None if training_data is None else select_training_set(training_data, model.config)
    )
    return score_model(
        model, test_data, name, training_set, with_noise, noise_options=noise_options
    )


def _score_holdout(
    data: Data,
    holdout_indices: Array,
    recipe: Recipe,
    model: Model | None,
    progress_callback: ProgressCallback | None,
    with_noise: bool,
    noise_options: NoiseOptions | None,
) -> Score:
    """Score `model` on the rows at `holdout_indices`, training it first if it is None."""
    source = f"{len(holdout_indices) / data.has_target.sum():.0%} kept back"
    if model is None:
        model = fit(data, recipe, scale_progress(progress_callback, "training"))
        source = f"a new network, {source}"
    score = score_model(
        model,
        data.take(holdout_indices),
        source,
        select_training_set(data, recipe),
        with_noise,
        noise_options=noise_options,
    )
    return apply_pooled_majority(replace(score, data=data, indices=holdout_indices[score.indices]))
