"""Scoring of a model and its baselines on a data set."""

import re
from dataclasses import replace

import numpy as np

from tui_nn.data import Data
from tui_nn.data.arrays import Array
from tui_nn.data.noise import NoiseOptions
from tui_nn.errors import UserError
from tui_nn.evaluation.correctness import BINARY_CLASSES, compute_verdicts, threshold_outputs
from tui_nn.evaluation.forecasting.intervals import subsample_indices
from tui_nn.evaluation.metrics import ClassificationResult, RegressionResult, Score
from tui_nn.evaluation.nearest_neighbour import find_nearest_neighbours
from tui_nn.evaluation.overlap import Overlap
from tui_nn.evaluation.robustness import compute_noise_curve
from tui_nn.model import Model
from tui_nn.text.strings import format_list

# Above this many query-reference pairs, nearest neighbour is estimated on a subsample, for speed.
_MAX_DISTANCE_PAIRS = 100_000_000
_MIN_QUERY_COUNT = 2000
_NUMERIC_TARGET_HINT = "If the target is a quantity, train with --target-type numbers."


def score_model(
    model: Model,
    data: Data,
    source: str,
    training_set: Data | None = None,
    with_noise: bool = True,
    *,
    noise_options: NoiseOptions | None = None,
    noise_seed: int = 0,
) -> Score:
    """Score `model` on the labelled samples of `data`.

    `source` describes `data` for display. `training_set` is needed for the baselines. `with_noise`
    adds a noise curve for patterns, as `noise_options` specifies.
    """
    noise_options = noise_options or NoiseOptions()
    noise_options.check_applicable(model.kind)
    signature, samples = model.signature, data.drop_unlabelled()
    labelled_training_set = None if training_set is None else training_set.drop_unlabelled()
    outputs = model.compute_outputs(samples)
    classification = regression = noise_curve = None
    if model.classes:
        classification = _score_classification(model, samples, outputs, labelled_training_set)
        if model.grid and with_noise:
            references = None
            if labelled_training_set is not None and labelled_training_set.classes:
                references = (
                    model.prepare_inputs(labelled_training_set),
                    labelled_training_set.get_class_indices_in(classification.classes),
                )
            rows, labels = model.prepare_inputs(samples), classification.true_labels
            noise_curve = compute_noise_curve(
                model, rows, labels, noise_options, references, noise_seed
            )
    else:
        actual = samples.get_targets(signature)
        is_scored = ~np.isnan(actual).any(axis=1)
        baselines = {
            name: predictions[is_scored]
            for name, predictions in samples.predict_baselines(
                signature, labelled_training_set
            ).items()
        }
        regression = RegressionResult(actual[is_scored], outputs[is_scored], baselines)
        if (binary_samples := samples.as_classes()).classes:
            classification = _score_classification(
                model,
                binary_samples,
                outputs,
                None if labelled_training_set is None else labelled_training_set.as_classes(),
            )
    overlap = Overlap.from_model(model, samples, training_set)
    if regression and overlap.in_training_set is not None:
        overlap = Overlap(overlap.in_training_set[is_scored])
    verdicts = compute_verdicts(model, samples, outputs)
    indices, unknown_classes_note = (
        data.get_scorable_indices(signature),
        _describe_unknown_classes(model, samples),
    )
    outside_inputs = model.outside(samples) if model.input_ranges is not None else []
    return Score(
        source,
        data,
        indices,
        overlap,
        verdicts,
        classification,
        regression,
        noise_curve,
        unknown_classes_note,
        outside_inputs,
    )


def _describe_unknown_classes(model: Model, samples: Data) -> str:
    """List the classes of `samples` that `model` lacks, noting case-only differences."""
    case_hints = {name.casefold(): f" (it has {name})" for name in model.classes}
    unknown_classes = [
        name + case_hints.get(name.casefold(), "")
        for name in (samples.classes if model.classes else ())
        if name not in model.classes
    ]
    if not unknown_classes:
        return ""
    note = f"The model has no class {format_list(unknown_classes)}, so those cannot be right."
    return f"{note} {_NUMERIC_TARGET_HINT}" if _has_numeric_classes(model, samples) else note


def _has_numeric_classes(model: Model, samples: Data) -> bool:
    """Return whether all class names are numbers, which suggests a misread numeric target."""
    names = [*model.classes, *samples.classes]
    return model.kind == "table" and all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in names)


def _score_classification(
    model: Model, samples: Data, outputs: Array, training_set: Data | None
) -> ClassificationResult:
    """Compare `outputs` with the labels of `samples`, and fit baselines to `training_set`."""
    if not samples.classes:
        raise UserError(
            f"There are no samples with a class to score among {len(samples):,}.",
            "Label them, or use predict.",
        )
    model_classes = model.classes or BINARY_CLASSES
    if not set(samples.classes) & set(model_classes):
        raise UserError(
            f"The samples' classes ({', '.join(samples.classes[:4])}) are none of the model's "
            f"({', '.join(model_classes[:4])}).",
            _NUMERIC_TARGET_HINT
            if _has_numeric_classes(model, samples)
            else "Use the same class names as the model.",
        )
    classes = list(dict.fromkeys([*model_classes, *samples.classes]))
    true_labels = samples.get_class_indices_in(classes)
    baselines = {}
    if training_set is not None and training_set.classes:
        training_labels = training_set.get_class_indices_in(classes)
        query_indices = np.sort(
            subsample_indices(
                np.arange(len(samples)),
                max(_MIN_QUERY_COUNT, _MAX_DISTANCE_PAIRS // len(training_set)),
            )
        )
        nearest_indices = find_nearest_neighbours(
            model, model.prepare_inputs(training_set), model.prepare_inputs(samples)[query_indices]
        )
        baselines["nearest_neighbour"] = np.full(len(samples), np.nan)
        baselines["nearest_neighbour"][query_indices] = (
            training_labels[nearest_indices] == true_labels[query_indices]
        )
        baselines["majority"] = _score_majority_class(training_labels, true_labels)
    if model.classes:
        top_classes = model.select_top_classes(samples, outputs)
        return ClassificationResult(
            classes, true_labels, top_classes, model.select_classes(outputs), baselines
        )
    predictions = threshold_outputs(outputs)[:, 0]
    return ClassificationResult(classes, true_labels, predictions, predictions, baselines)


def _score_majority_class(reference_labels: Array, true_labels: Array) -> Array:
    """Return each sample's expected accuracy when the majority class is always predicted.

    Classes that tie in `reference_labels` are predicted equally often.
    """
    labels, counts = np.unique(reference_labels, return_counts=True)
    majority_labels = labels[counts == counts.max()]
    return np.isin(true_labels, majority_labels) / len(majority_labels)


def apply_pooled_majority(result: Score) -> Score:
    """Return `result` with the majority class taken from all of `result.data`.

    When one file is split, a class that is commonest in the training part is rarest in the rest,
    so the training part's majority would score below chance.
    """
    if not (classification := result.classification):
        return result
    labels = result.data.drop_unlabelled().as_classes().get_class_indices_in(classification.classes)
    majority = _score_majority_class(labels, classification.true_labels)
    baselines = classification.baselines | {"majority": majority}
    return replace(result, classification=replace(classification, baselines=baselines))
