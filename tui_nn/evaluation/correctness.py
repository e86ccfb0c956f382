"""Per-sample correctness of predictions, on which all accuracy figures are based."""

from enum import IntEnum

import numpy as np

from tui_nn.data import NO_LABEL, Data
from tui_nn.data.arrays import Array
from tui_nn.model import Model

BINARY_CLASSES = ["0", "1"]  # Class names for a single output with targets 0 and 1
_THRESHOLD_TOLERANCE = 0.0005  # An output this close to 0.5 is displayed as 0.500: undecided.


class Verdict(IntEnum):
    """The outcome of one sample's prediction."""

    CORRECT = 0
    REJECTED = 1  # The prediction is "none of these"
    INCORRECT = 2
    UNLABELLED = 3


def threshold_outputs(outputs: Array) -> Array:
    """Round `outputs` to 0 or 1, with NO_LABEL for an output at the 0.5 threshold."""
    return np.where(np.abs(outputs - 0.5) < _THRESHOLD_TOLERANCE, NO_LABEL, outputs > 0.5)


def compute_verdicts(model: Model, data: Data, outputs: Array | None = None) -> Array | None:
    """Return a Verdict for each sample of `data`, or None for regression targets.

    Pass `outputs`, of shape (sample_count, output_count), if they are already computed.
    """
    if model.classes and (data.classes or not data.has_target.any()):
        predictions = model.select_classes(
            model.compute_outputs(data) if outputs is None else outputs
        )
        verdicts = np.where(
            predictions == data.get_class_indices_in(model.classes),
            Verdict.CORRECT,
            Verdict.INCORRECT,
        )
        verdicts[predictions == NO_LABEL] = Verdict.REJECTED
        verdicts[data.class_indices == NO_LABEL] = Verdict.UNLABELLED
        return verdicts
    if model.classes or not data.is_binary:
        return None
    outputs = model.compute_outputs(data) if outputs is None else outputs
    predictions, targets = threshold_outputs(outputs), data.get_targets(model.signature)
    is_undecided = predictions == NO_LABEL
    is_wrong = ((predictions != targets) & ~is_undecided).any(axis=1)
    verdicts = np.select(
        [is_wrong, is_undecided.any(axis=1)], [Verdict.INCORRECT, Verdict.REJECTED], Verdict.CORRECT
    )
    verdicts[~data.has_target] = Verdict.UNLABELLED
    return verdicts


def is_held_out(model: Model, data: Data) -> Array:
    """Return a mask of the rows of `data` that the holdout split excluded from training."""
    if not model.config.holdout or data.is_ordered or model.training_digests is None:
        return np.zeros(len(data), bool)
    return ~np.isin(data.compute_sample_digests(model.signature), model.training_digests)


def count_correct_training_samples(model: Model, data: Data) -> tuple[int, int] | None:
    """Return (correct count, labelled count) on the training set, or None for regression."""
    verdicts = compute_verdicts(model, data)
    if verdicts is None:
        return None
    verdicts = verdicts[~is_held_out(model, data)]
    return int((verdicts == Verdict.CORRECT).sum()), int((verdicts != Verdict.UNLABELLED).sum())
