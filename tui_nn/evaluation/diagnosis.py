"""Detection of failed training runs, with a suggested fix."""

import numpy as np

from tui_nn.data import Data
from tui_nn.evaluation.correctness import count_correct_training_samples, is_held_out
from tui_nn.model import Model
from tui_nn.nn.activations import ACTIVATIONS
from tui_nn.nn.stopping import NOISY_STREAK_EPOCHS, StopReason
from tui_nn.text.numbers import format_number
from tui_nn.text.strings import format_count

_MAX_EXACT_FIT_SAMPLES = 32  # A data set up to this size is expected to be fitted exactly
_MAX_NOISE_FREE_DECAY = 0.03  # The largest default decay for noise-free data
_MAX_NORMALIZED_MSE = 0.95  # Relative to predicting the mean; above it, the fit has failed
_MAX_SCORED_SAMPLES = 5000  # Larger data sets are subsampled, to keep the diagnosis fast


def describe_stop(model: Model) -> str:
    """Describe why the training of `model` ended. Return "" if it had no stopping criterion."""
    sentences = [_describe_goal(model), _describe_weight_change(model)]
    if model.config.extends_epochs and not (model.stop_reason or model.was_interrupted):
        sentences.append("That is the limit when epochs is not set.")
    return " ".join(filter(None, [*sentences, _describe_early_stopping(model)]))


def _describe_goal(model: Model) -> str:
    epochs, stop_at = f"{len(model.errors):,}", model.config.stop_at
    if stop_at is None:
        return ""
    streak = f"{NOISY_STREAK_EPOCHS} epochs in a row" if model.config.train_noise else ""
    if stop_at == 0 and _has_threshold_output(model):
        if model.reached_target_loss:
            clause = f"after {streak} with" if streak else "which had"
            return f"Reached the goal in epoch {epochs}, {clause} no mistake."
        if streak:
            return f"In {epochs} epochs with noise, there were never {streak} with no mistake."
        return f"Every one of {epochs} epochs had a mistake."
    goal = f"the error goal of {format_number(stop_at)}" + (streak and f" for {streak}")
    if model.reached_target_loss:
        return f"Reached {goal} in epoch {epochs}."
    return f"Did not reach {goal} in {epochs} epochs."


def _describe_weight_change(model: Model) -> str:
    if model.config.min_weight_change is None:
        return ""
    threshold, epochs = format_number(model.config.min_weight_change), f"{len(model.errors):,}"
    if model.stop_reason == StopReason.MIN_WEIGHT_CHANGE:
        return f"Stopped in epoch {epochs}: no weight changed by more than {threshold}."
    if model.stop_reason:
        return ""
    return f"The weight change did not fall to {threshold} in {epochs} epochs."


def _describe_early_stopping(model: Model) -> str:
    if not (model.best_epoch and model.config.early_stopping):
        return ""
    best_epoch = f"epoch {model.best_epoch:,}"
    if model.validation_model:
        return f"Stopped early: the holdout error was lowest in {best_epoch}."
    if model.stop_reason == StopReason.EARLY_STOPPING:
        epochs = format_count(model.config.early_stopping, "epoch")
        return (
            f"Stopped early, after {epochs} without a lower holdout error. "
            f"Restored the weights of {best_epoch}."
        )
    return f"Kept the weights of {best_epoch}, which had the lowest holdout error."


def diagnose_training(model: Model, data: Data) -> str:
    """Describe a failure of `model` to fit its training `data`, and a fix. Return "" if none."""
    problem_description = _describe_symptom(model, data)
    return problem_description and f"{problem_description} {_suggest_fix(model)}"


def _describe_symptom(model: Model, data: Data) -> str:
    """Describe how `model` fails on its training samples in `data`, or return ""."""
    if model.encoding.linear is not None:  # Forecast.verdict covers autoregressive models.
        return ""
    if (
        _has_threshold_output(model)
        and model.reached_target_loss is False
        and not model.stop_reason
    ):
        return "The rule has not settled."
    if not data.is_ordered:
        training_indices = np.flatnonzero(data.has_target & ~is_held_out(model, data))
        data = data.take(training_indices[:: 1 + len(training_indices) // _MAX_SCORED_SAMPLES])
    if counts := count_correct_training_samples(model, data):
        return _describe_classification_symptom(model, data, *counts)
    return _describe_regression_symptom(model, data)


def _describe_classification_symptom(
    model: Model, data: Data, correct_count: int, sample_count: int
) -> str:
    if correct_count == sample_count:
        return ""
    targets = data.class_indices if data.classes else data.get_targets(model.signature)
    majority_count = np.unique(targets, axis=0, return_counts=True)[1].max()
    summary = f"{correct_count:,} of {sample_count:,} right"
    if correct_count <= majority_count:
        return f"With {summary}, it is no better than always giving the same answer."
    expects_exact_fit = (
        sample_count <= _MAX_EXACT_FIT_SAMPLES
        and len(np.unique(model.prepare_inputs(data), axis=0)) == sample_count
        and not _has_noise_regularization(model)
    )
    return f"It ends with only {summary}." if expects_exact_fit else ""


@np.errstate(over="ignore", invalid="ignore")  # Predictions may dwarf tiny targets.
def _describe_regression_symptom(model: Model, data: Data) -> str:
    inputs, targets = model.prepare_inputs(data), data.get_targets(model.signature)
    indices = np.flatnonzero(np.isfinite(targets).all(axis=1))[
        :: 1 + len(inputs) // _MAX_SCORED_SAMPLES
    ]
    scale = np.abs(targets[indices]).max(axis=0, initial=1e-300)
    targets, outputs = targets[indices] / scale, model.predict_raw(inputs[indices]) / scale
    variances = targets.var(axis=0)
    is_varying = variances > 1e-24
    with np.errstate(over="ignore"):  # Relative errors on tiny targets can overflow.
        normalized_mse = ((outputs - targets) ** 2).mean(axis=0)[is_varying] / variances[is_varying]
    if len(normalized_mse) and normalized_mse.mean() > _MAX_NORMALIZED_MSE:
        return "It is no better than always answering the mean."
    return ""


def _suggest_fix(model: Model) -> str:
    """Suggest a fix, checking the hyperparameters first and then the shape of the loss curve."""
    config, errors, weights = model.config, model.errors, model.network.parameters
    if model.reached_target_loss:
        return "The goal ended it too soon: try a lower one."
    if model.stop_reason == StopReason.MIN_WEIGHT_CHANGE:
        return "The minimum weight change may have ended it too soon: try a lower one."
    if model.stop_reason == StopReason.EARLY_STOPPING:
        return "Early stopping may have ended it too soon: try a higher count."
    if config.hidden and config.start_range and not any(config.start_range):
        return "Hidden units that start alike stay alike: try a start range above 0."
    if not any(model.network.has_biases):
        return "With no biases, every boundary passes through the origin: try it with them."
    if config.decay >= 0.01 and config.optimizer != "adam":
        return "The decay holds the weights near 0: try less of it."
    if config.rate * len(errors) < 0.5 or len(errors) <= 20:
        return "The weights have hardly moved: try more epochs, or a higher rate."
    if _has_noise_regularization(model):
        return "The inputs seem to tell little: try other columns, more rows, or less decay."
    is_oscillating = errors[-1] > 1.1 * min(errors) and config.hidden
    if not _has_threshold_output(model) and (
        is_oscillating or config.rate > 10 < np.abs(weights).max()
    ):
        return "The steps overshoot: try a lower rate."
    if not config.hidden:
        return "One layer can only draw straight lines: try a recipe with hidden units."
    if errors[-1] < 0.98 * errors[len(errors) * 9 // 10 - 1]:
        return "It has not finished learning: try more epochs."
    if config.scaling == "none":
        return "It is stuck: try scaling the data, or another seed."
    return "It is stuck, perhaps in a local minimum: try another seed, or more hidden units."


def _has_noise_regularization(model: Model) -> bool:
    """Return whether a strong default decay was selected to prevent overfitting noisy labels."""
    config = model.config
    is_default_decay = "decay" not in model.options and "cross-entropy" in config.loss
    return is_default_decay and config.decay > _MAX_NOISE_FREE_DECAY


def _has_threshold_output(model: Model) -> bool:
    return ACTIVATIONS[model.network.activations[-1]].is_threshold
