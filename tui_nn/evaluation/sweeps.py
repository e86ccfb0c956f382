"""Hyperparameter sweeps: repeated training with one option varied, over several seeds."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from tui_nn.data import Data, Series
from tui_nn.data.noise import NoiseOptions
from tui_nn.errors import UserError
from tui_nn.evaluation.correctness import count_correct_training_samples
from tui_nn.evaluation.error_curves import compute_training_mse
from tui_nn.evaluation.forecasting.forecast import make_forecast
from tui_nn.evaluation.metrics import Metric, Score
from tui_nn.evaluation.protocol import Candidate, evaluate_candidates, score_test_set
from tui_nn.evaluation.robustness import NoiseCurve
from tui_nn.model import Model
from tui_nn.nn.recipe import TRAINING_OPTIONS, Recipe, check_options_applicable, make_recipe
from tui_nn.training.batched_runs import FitRequest, fit_many
from tui_nn.training.fit import raise_if_error
from tui_nn.training.progress import Progress, ProgressCallback, scale_progress

DEFAULT_SEED_COUNT = 3
_MAX_COMBINATIONS = 256


@dataclass(frozen=True)
class Sweep:
    """The recipes for every combination of the values of one or more training options."""

    values: dict[str, list[str]]  # The unparsed values, by option name
    recipes: dict[str, Recipe]  # Keyed by the values of a combination, joined with ", "

    @classmethod
    def parse_all(
        cls,
        specifications: Sequence[str],
        base_options: Mapping[str, Any],
        is_crossed: bool = False,
    ) -> list[Sweep]:
        """Parse `specifications` such as `hidden=2,4,8`, with `base_options` held constant.

        Return a sweep for each or, with `is_crossed`, one sweep of all combinations.
        """
        if is_crossed and len(specifications) < 2:
            raise UserError("--cross needs two or more --vary.", "Add a --vary, or omit --cross.")
        values_by_name: dict[str, list[str]] = {}
        for text in specifications:
            option, _, value_list = text.partition("=")
            name = option.strip().lstrip("-").replace("-", "_")
            values = [value.strip() for value in value_list.split(",") if value.strip()]
            if name not in TRAINING_OPTIONS or not values:
                names = ", ".join(TRAINING_OPTIONS).replace("_", "-")
                raise UserError(
                    f"--vary cannot be {text!r}.",
                    f"Give OPTION=A,B, where OPTION is one of {names}.",
                )
            if name in values_by_name:
                raise UserError(f"{name} is varied twice.", f"List its values once: {name}=A,B,C.")
            values_by_name[name] = list(dict.fromkeys(values))
        if not is_crossed:
            return [
                cls._combine({name: values}, base_options)
                for name, values in values_by_name.items()
            ]
        if (count := prod(map(len, values_by_name.values()))) > _MAX_COMBINATIONS:
            raise UserError(
                f"--cross gives {count:,} combinations; the limit is {_MAX_COMBINATIONS}.",
                "Give fewer values.",
            )
        return [cls._combine(values_by_name, base_options)]

    @classmethod
    def _combine(cls, values: dict[str, list[str]], base_options: Mapping[str, Any]) -> Sweep:
        recipes = {
            ", ".join(combination): make_recipe(
                **{**base_options, **dict(zip(values, combination, strict=True))}
            )
            for combination in product(*values.values())
        }
        return cls(values, recipes)

    @property
    def flag_names(self) -> list[str]:
        """The options' command-line flags, without the leading dashes."""
        return [TRAINING_OPTIONS[name].flag[2:] for name in self.values]

    @property
    def label(self) -> str:
        return ", ".join(self.flag_names)

    @property
    def file_stem(self) -> str:
        return "-".join(["sweep", *self.flag_names])

    @property
    def varies_seed(self) -> bool:
        return "seed" in self.values

    def check_applicable(self, kind: str) -> None:
        """Raise UserError if any recipe has an option that does not apply to `kind` data."""
        combinations = product(*self.values.values())
        for combination, recipe in zip(combinations, self.recipes.values(), strict=True):
            varied_options = dict(zip(self.values, combination, strict=True))
            check_options_applicable(recipe.options | varied_options, kind)


@dataclass(frozen=True)
class SweepRun:
    """The result of one option value and one seed."""

    model: Model
    training_accuracy: float | None  # None for regression
    held_out_metric: Metric | None
    training_mse: float  # In the data's units, whatever loss and scaling the run used
    noise_curve: NoiseCurve | None = None  # For patterns; the first run's has nearest neighbour
    is_noise_held_out: bool = False  # False if the noisy copies are of the training samples


def run_sweep(
    data: Data,
    sweep: Sweep,
    seed_count: int,
    test_data: Data | None,
    progress_callback: ProgressCallback | None,
    noise_options: NoiseOptions | None = None,
) -> dict[str, list[SweepRun] | UserError]:
    """Train `seed_count` runs for each value of `sweep`, and score them.

    A value whose training fails, for example by diverging, maps to its error. With
    `noise_options`, each run on patterns gets a noise curve.
    """
    seed_count = 1 if sweep.varies_seed else seed_count
    requests_by_value = {
        value: [
            FitRequest(
                data,
                replace(recipe, seed=seed),
                f"{format_combination(sweep.label, value)}, seed {seed}",
            )
            for seed in range(recipe.seed, recipe.seed + seed_count)
        ]
        for value, recipe in sweep.recipes.items()
    }
    all_requests = [request for requests in requests_by_value.values() for request in requests]
    fit_results = dict(
        zip(all_requests, fit_many(all_requests, len(all_requests), progress_callback), strict=True)
    )
    errors: dict[str, UserError] = {}
    models: dict[FitRequest, Model] = {}
    for value, requests in requests_by_value.items():
        try:
            models |= {request: raise_if_error(fit_results[request]) for request in requests}
        except UserError as error:
            errors[value] = error
    noise_options = noise_options if data.kind == "patterns" else None
    scores = _score_held_out(data, models, test_data, progress_callback, noise_options)
    metrics = _get_held_out_metrics(data, models, scores, test_data is not None)
    is_noise_held_out = len(scores) == len(models)
    if noise_options is not None and not is_noise_held_out:
        scores = _score_training_samples(data, models, progress_callback, noise_options)

    def summarize_run(request: FitRequest) -> SweepRun:
        model = models[request]
        counts = count_correct_training_samples(model, data)
        accuracy = counts[0] / counts[1] if counts else None
        return SweepRun(
            model,
            accuracy,
            metrics.get(request),
            compute_training_mse(model, data),
            scores[request].noise_curve if request in scores else None,
            is_noise_held_out,
        )

    return {
        value: errors.get(value) or [summarize_run(request) for request in requests]
        for value, requests in requests_by_value.items()
    }


def _score_held_out(
    data: Data,
    models: dict[FitRequest, Model],
    test_data: Data | None,
    progress_callback: ProgressCallback | None,
    noise_options: NoiseOptions | None,
) -> dict[FitRequest, Score]:
    """Return the held-out score of each of `models`, omitting runs that have none."""
    if isinstance(data, Series):
        return {}
    candidates = [Candidate(request.name, request.recipe, models[request]) for request in models]
    # Nearest neighbour does not depend on the network, so only the first run computes it.
    detailed_count = int(noise_options is not None)
    scores: list[Score | UserError] = []
    for group, with_details in (
        (candidates[:detailed_count], True),
        (candidates[detailed_count:], False),
    ):
        scores += evaluate_candidates(
            data,
            group,
            progress_callback,
            test_set=None if test_data is None else ("", test_data),
            with_details=with_details,
            noise_options=noise_options,
        )
    pairs = zip(models, scores, strict=True)
    return {request: score for request, score in pairs if isinstance(score, Score)}


def _score_training_samples(
    data: Data,
    models: dict[FitRequest, Model],
    progress_callback: ProgressCallback | None,
    noise_options: NoiseOptions,
) -> dict[FitRequest, Score]:
    """Score each of `models` on `data` itself, with the baselines for the first."""
    scores = {}
    for index, (request, model) in enumerate(models.items()):
        scale_progress(progress_callback, "scoring")(Progress("", index / len(models)))
        scores[request] = score_test_set(
            model, ("", data), None if index else data, noise_options=noise_options
        )
    return scores


def _get_held_out_metrics(
    data: Data, models: dict[FitRequest, Model], scores: dict[FitRequest, Score], has_test_set: bool
) -> dict[FitRequest, Metric | None]:
    """Return the main held-out metric of each of `models`, omitting runs that have none."""
    metrics: dict[FitRequest, Metric | None] = {}
    if isinstance(data, Series):
        for request, model in models.items():
            with suppress(UserError):
                metrics[request] = make_forecast(model, data, 0).main_metric
    for request, score in scores.items():
        if not has_test_set:
            metrics[request] = score.main_metric
        elif score.overlap.overlap_count < len(score):
            metrics[request] = score.non_overlapping_metric
    return metrics


def format_combination(label: str, key: str) -> str:
    """Pair the options in a sweep's `label` with the values in a `key` of its recipes."""
    return ", ".join(map(" ".join, zip(label.split(", "), key.split(", "), strict=True)))
