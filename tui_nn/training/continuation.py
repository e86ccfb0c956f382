"""Validation for training that continues from an existing model's weights."""

from dataclasses import replace

import numpy as np

from tui_nn.data import Data
from tui_nn.errors import UserError
from tui_nn.model import Model
from tui_nn.text.strings import format_count, format_list
from tui_nn.training.plan import Task

_HOLDOUT_HINT = "Train a new model, or continue with holdout set to 0."


def check_holdout_unseen(holdout_set: Data, initial_model: Model) -> None:
    """Raise UserError if `initial_model` was, or may have been, trained on a holdout sample."""
    overlap_count = len(holdout_set)
    if initial_model.training_digests is not None:
        digests = holdout_set.compute_sample_digests(initial_model.signature)
        overlap_count = int(np.isin(digests, initial_model.training_digests).sum())
    if overlap_count:
        raise UserError(
            f"The current weights were trained on {overlap_count:,} of the "
            f"{format_count(len(holdout_set), holdout_set.row_noun)} that would now be held out.",
            _HOLDOUT_HINT,
        )


def attach_initial_model(task: Task, model: Model) -> Task:
    """Return `task` set to continue from `model`. Raise UserError if they are incompatible.

    A validation stage continues from the validation model of `model`, if it has one.
    """
    initial_model = (task.stage and model.validation_model) or model
    _check_same_network(initial_model, task.model)
    _check_same_classes(initial_model, task.model)
    if task.stage and initial_model.train_size > task.epoch_size:
        overlap = format_count(initial_model.train_size - task.epoch_size, "value")
        raise UserError(
            f"The current weights were trained on {overlap} that would now be held out.",
            _HOLDOUT_HINT,
        )
    return replace(task, initial_model=initial_model)


def _describe_network(model: Model) -> dict[str, str]:
    """Return the properties that continued training must not change, formatted by name."""
    return {
        "layers": model.architecture,
        "activations": ", ".join(model.network.activations),
        "biases": ", ".join("yes" if has_bias else "no" for has_bias in model.network.has_biases),
        "scaling": str(model.config.scaling),
        "normalization": model.encoding.normalization,
        "loss": model.loss_name,
    }


def _check_same_network(initial_model: Model, new_model: Model) -> None:
    new_properties = _describe_network(new_model)
    for name, value in _describe_network(initial_model).items():
        if value != new_properties[name]:
            raise UserError(
                f"The current weights belong to another network: {name} {value}, "
                f"not {new_properties[name]}.",
                "Train a new model, or restore the settings.",
            )


def _check_same_classes(initial_model: Model, new_model: Model) -> None:
    if (initial_model.class_ids or initial_model.classes) != (
        new_model.class_ids or new_model.classes
    ):
        raise UserError(
            "The classes have changed since the last training, which had "
            f"{format_list(initial_model.classes) if initial_model.classes else 'none'}.",
            "Train a new model.",
        )
