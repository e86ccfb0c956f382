"""The training task that each kind of data is converted to, and helpers for building one."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tui_nn.data import Data
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.model import Model
from tui_nn.nn.loop import Chunk, FixedSampler, Sampler
from tui_nn.nn.network import Network
from tui_nn.nn.recipe import Recipe

_MAX_CHUNK_ELEMENTS = 1 << 18  # Larger chunks need fewer numpy calls, but more memory.


@dataclass(frozen=True, eq=False)
class Task:
    """One stage of a training: a network to train, and the samples to train it on."""

    model: Model  # Has the resolved config; its weights are still zero
    sampler: Sampler
    epoch_size: int  # Samples per epoch
    stage: str = ""  # Name of a validation stage; empty for the stage that gives the final model
    test_set: Data | None = None  # Evaluated after each epoch
    initial_model: Model | None = None  # Supplies the initial weights, instead of the seed
    evaluation_batch: Chunk | None = None  # Fixed batch for the training loss, if the epochs differ
    training_set: Data | None = None  # Its accuracy is measured, if there is a `test_set`
    early_stopping_set: Data | None = None  # The holdout set, if early stopping is on
    epoch_limit: int | None = None  # The epoch count that a validation stage selected

    @property
    def batch_key(self) -> Hashable:
        """A key that is equal for tasks that can be trained as one stack."""
        return (
            replace(self.model.config, seed=0),
            self.model.network.sizes,
            self.epoch_size,
            self.stage,
        )


def make_dataset_sampler(inputs: Array, targets: Array, recipe: Recipe) -> Sampler:
    """Return a sampler that yields each encoded row once per epoch, honouring `recipe.shuffle`."""
    chunk_slices = split_into_chunks(len(inputs), inputs.shape[1] + targets.shape[1], recipe)

    def take_chunk(indices: Array) -> Chunk:
        return (
            inputs.take(indices, axis=0).astype(recipe.dtype, copy=False),
            targets.take(indices, axis=0).astype(recipe.dtype, copy=False),
        )

    if len(chunk_slices) == 1 and not recipe.shuffle:
        return FixedSampler(take_chunk(np.arange(len(inputs))))

    def sample_epoch(rng: np.random.Generator, network: Network) -> Iterator[Chunk]:
        order = rng.permutation(len(inputs)) if recipe.shuffle else np.arange(len(inputs))
        return (take_chunk(order[chunk_slice]) for chunk_slice in chunk_slices)

    return sample_epoch


def split_into_chunks(row_count: int, row_width: int, recipe: Recipe) -> list[slice]:
    """Split an epoch of `row_count` rows into slices of whole minibatches, to bound memory."""
    assert recipe.batch
    chunk_size = recipe.batch * max(1, _MAX_CHUNK_ELEMENTS // (row_width * recipe.batch))
    return [slice(start, start + chunk_size) for start in range(0, row_count, chunk_size)]


def encode_one_hot(indices: Array, class_count: int) -> Array:
    """Return a float32 array (len(indices), class_count) with a 1 at each class index."""
    return np.eye(class_count, dtype=np.float32)[indices]


def check_class_count(class_count: int) -> None:
    """Raise UserError if `class_count` is too small for classification."""
    if class_count < 2:
        raise UserError(
            "All the samples are in one class, but training needs at least 2 classes.",
            "Add a sample of a second class.",
        )


def compute_epoch_count(
    step_count: int, sample_count: int, batch_size: int, min_epochs: int = 10
) -> int:
    """Return the number of epochs that performs about `step_count` weight updates."""
    steps_per_epoch = -(-sample_count // batch_size)
    return max(min_epochs, round(step_count / steps_per_epoch))
