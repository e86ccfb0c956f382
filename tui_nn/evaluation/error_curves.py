"""Training errors of several runs on one scale, so that they can be shown side by side."""

from collections.abc import Hashable, Sequence

import numpy as np

from tui_nn.data import Data
from tui_nn.evaluation.correctness import is_held_out
from tui_nn.model import Model
from tui_nn.model.model import ErrorCurves

_MAX_SCORED_SAMPLES = 20_000


def get_measure_key(model: Model) -> Hashable:
    """Return a value that is equal for models whose errors per sample are in the same units."""
    scale = model.encoding.output_scale
    return model.loss_name, scale is not None and model.config.scaling


def get_comparable_curves(models: Sequence[Model]) -> list[ErrorCurves]:
    """Return the training curves of `models`, per sample where they sum over different counts."""
    sizes = {model.train_size for model in models}
    is_per_sample = len(sizes) > 1 and all(sizes)
    return [
        ErrorCurves(
            f"{model.loss_name} per sample", np.divide(model.errors, model.train_size).tolist(), ()
        )
        if is_per_sample and model.is_error_summed
        else ErrorCurves(model.loss_name, model.errors, ())
        for model in models
    ]


def compute_training_mse(model: Model, data: Data) -> float:
    """Return the mean squared error of `model` on its training samples, in the data's units.

    Classes count as one-hot targets of 0 and 1. Any two models of `data` can be compared by it.
    """
    if not data.is_ordered:
        indices = np.flatnonzero(data.has_target & ~is_held_out(model, data))
        data = data.take(indices[:: 1 + len(indices) // _MAX_SCORED_SAMPLES])
    if model.classes:
        targets = np.eye(len(model.classes))[data.get_class_indices_in(model.classes)]
    else:
        targets = data.get_targets(model.signature)
    with np.errstate(over="ignore"):
        return float(np.nanmean((model.compute_outputs(data) - targets) ** 2))
