"""Stratified k-fold cross-validation."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from tui_nn.data import NO_LABEL, Data
from tui_nn.data.arrays import Array
from tui_nn.data.noise import NoiseOptions
from tui_nn.errors import UserError
from tui_nn.evaluation.metrics import ClassificationResult, RegressionResult, Score
from tui_nn.evaluation.overlap import Overlap
from tui_nn.evaluation.robustness import NoiseCurve
from tui_nn.evaluation.scoring import apply_pooled_majority, score_model
from tui_nn.model import Model
from tui_nn.nn.recipe import Recipe
from tui_nn.text.strings import format_count, format_list
from tui_nn.training.batched_runs import FitRequest, fit_many
from tui_nn.training.fit import raise_if_error
from tui_nn.training.progress import ProgressCallback
from tui_nn.training.splitting import StratifiedGroups

FOLD_COUNT = 5  # More folds train on more of the data, but take longer
MIN_SAMPLES_PER_CLASS = 3  # Distinct samples; a smaller class is trained on but not tested


class TooFewSamplesError(UserError):
    """The classes have too few samples for cross-validation."""


def cross_validate(
    data: Data, recipe: Recipe, progress_callback: ProgressCallback | None = None
) -> Score:
    """Score each sample of `data` with a model that `recipe` trained on the other folds."""
    [score] = cross_validate_recipes(data, {"": recipe}, progress_callback)
    return raise_if_error(score)


def cross_validate_recipes(
    data: Data,
    recipes: Mapping[str, Recipe],
    progress_callback: ProgressCallback | None,
    with_noise: bool = True,
    noise_options: NoiseOptions | None = None,
) -> Iterator[Score | UserError]:
    """Yield a score or an error for each of `recipes`, training all folds in one batch."""
    if data.is_ordered or not data.has_target.any():
        raise UserError(
            f"There are no samples with a label or a target to score in this {data.kind} data.",
            "Label the samples; for a series, use forecast.",
        )
    samples = data.drop_unlabelled()
    class_data = samples.as_classes()
    seeds = {recipe.seed for recipe in recipes.values()}
    fold_indices_by_seed = {seed: _assign_folds(class_data, seed) for seed in seeds}
    fold_counts = {
        seed: int(fold_indices.max()) + 1 for seed, fold_indices in fold_indices_by_seed.items()
    }
    requests = (
        FitRequest(
            samples.take(np.flatnonzero(fold_indices_by_seed[recipe.seed] != fold)),
            replace(recipe, holdout=recipe.holdout if recipe.early_stopping else None),
            f"{name} fold {fold + 1} of {fold_counts[recipe.seed]}",
        )
        for name, recipe in recipes.items()
        for fold in range(fold_counts[recipe.seed])
    )
    fit_results = fit_many(
        requests, sum(fold_counts[recipe.seed] for recipe in recipes.values()), progress_callback
    )
    for recipe in recipes.values():
        models = [next(fit_results) for _ in range(fold_counts[recipe.seed])]
        try:
            yield _combine_fold_scores(
                data,
                class_data,
                fold_indices_by_seed[recipe.seed],
                [*map(raise_if_error, models)],
                with_noise,
                noise_options,
            )
        except UserError as error:
            yield error


def _combine_fold_scores(
    data: Data,
    class_data: Data,
    fold_indices: Array,
    models: list[Model],
    with_noise: bool,
    noise_options: NoiseOptions | None,
) -> Score:
    """Score each of `models` on its test fold, and merge the results in the order of `data`."""
    samples, fold_count = data.drop_unlabelled(), len(models)
    test_indices = [np.flatnonzero(fold_indices == fold) for fold in range(fold_count)]
    scores = []
    for fold, model in enumerate(models):
        test_set = samples.take(test_indices[fold])
        training_set = samples.take(np.flatnonzero(fold_indices != fold))
        scores.append(
            score_model(
                model,
                test_set,
                "",
                training_set,
                with_noise,
                noise_options=noise_options,
                noise_seed=fold,
            )
        )
    original_order = np.argsort(np.concatenate(test_indices))

    def concatenate_folds(arrays: Iterable[Array]) -> Array:
        return np.concatenate(list(arrays))[original_order]

    verdicts = [score.verdicts for score in scores if score.verdicts is not None]
    overlap_masks = [
        score.overlap.in_training_set
        for score in scores
        if score.overlap.in_training_set is not None
    ]
    classifications = [score.classification for score in scores if score.classification]
    regressions = [score.regression for score in scores if score.regression]
    curves = [score.noise_curve for score in scores if score.noise_curve]
    untested_indices = np.unique(class_data.class_indices[fold_indices < 0]).tolist()
    untested_classes = [class_data.classes[index] for index in untested_indices]
    source = f"{fold_count}-fold cross-validation"
    if untested_classes:
        source += f" (too few to test {format_list(untested_classes, 4)})"
    combined_score = Score(
        source,
        data,
        np.flatnonzero(data.has_target)[fold_indices >= 0],
        Overlap(concatenate_folds(overlap_masks)),
        concatenate_folds(verdicts) if class_data.classes or samples.is_binary else None,
        _merge_classifications(classifications, concatenate_folds, list(class_data.classes)),
        _merge_regressions(regressions, concatenate_folds),
        NoiseCurve.merge(curves, [*map(len, scores)]) if curves else None,
    )
    return apply_pooled_majority(combined_score)


Concatenator = Callable[[Iterable[Array]], Array]


def _merge_classifications(
    fold_results: list[ClassificationResult], concatenate: Concatenator, classes: list[str]
) -> ClassificationResult | None:
    """Merge `fold_results`, converting each fold's class indices to indices in `classes`."""

    def merge_labels(get_labels: Callable[[ClassificationResult], Array]) -> Array:
        return concatenate(
            np.array([*map(classes.index, result.classes), NO_LABEL])[get_labels(result)]
            for result in fold_results
        )

    if not classes:
        return None
    return ClassificationResult(
        classes,
        merge_labels(lambda result: result.true_labels),
        merge_labels(lambda result: result.top_classes),
        merge_labels(lambda result: result.predictions),
        {
            name: concatenate(result.baselines[name] for result in fold_results)
            for name in fold_results[0].baselines
        },
    )


def _merge_regressions(
    fold_results: list[RegressionResult], concatenate: Concatenator
) -> RegressionResult | None:
    if not fold_results:
        return None
    return RegressionResult(
        concatenate(result.actual for result in fold_results),
        concatenate(result.predicted for result in fold_results),
        {
            name: concatenate(result.baselines[name] for result in fold_results)
            for name in fold_results[0].baselines
        },
    )


def _assign_folds(samples: Data, seed: int) -> Array:
    """Return a stratified fold index for each sample.

    Duplicate samples share a fold, to prevent leakage. A class with fewer than
    MIN_SAMPLES_PER_CLASS distinct samples gets fold -1: it is always trained on, never tested.
    """
    groups = StratifiedGroups(samples, seed)
    if not samples.classes and len(groups) < 2 * FOLD_COUNT:
        raise UserError(
            f"Too few rows to tell: cross-validation has only {len(groups)} distinct rows.",
            f"Give at least {2 * FOLD_COUNT}, or test on a second file.",
        )
    class_counts = groups.class_counts
    if samples.classes and (class_counts >= MIN_SAMPLES_PER_CLASS).sum() < min(
        2, len(class_counts)
    ):
        raise TooFewSamplesError(
            f"Too few samples to tell: class {samples.classes[class_counts.argmin()]} has "
            f"{format_count(int(class_counts.min()), 'distinct sample')}.",
            f"Give each {MIN_SAMPLES_PER_CLASS}, or use a test file.",
        )
    is_tested = class_counts[groups.labels] >= MIN_SAMPLES_PER_CLASS
    fold_indices: Array = np.full(len(samples), -1)
    fold_indices[is_tested] = (
        np.unique(groups.group_indices[is_tested], return_inverse=True)[1] % FOLD_COUNT
    )
    return fold_indices
