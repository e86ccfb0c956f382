"""Training noise: new noisy copies of the samples in every epoch."""

from collections.abc import Iterator

import numpy as np

from tui_nn.data import Patterns
from tui_nn.data.arrays import Array
from tui_nn.data.noise import add_noise, resolve_noise_level
from tui_nn.model.encoding import Encoding
from tui_nn.nn.loop import Chunk, Sampler
from tui_nn.nn.network import Network
from tui_nn.nn.recipe import Recipe
from tui_nn.training.plan import split_into_chunks


def add_training_noise(rows: Array, recipe: Recipe, rng: np.random.Generator) -> Array:
    """Return `rows` (n, cells) with the noise of `recipe.train_noise` and `recipe.noise_type`."""
    cell_count = resolve_noise_level(recipe.train_noise or 0, rows.shape[1])
    return add_noise(rows, cell_count, recipe.noise_type, rng)


def make_noisy_sampler(
    training_set: Patterns, targets: Array, recipe: Recipe, encoding: Encoding
) -> Sampler:
    """Return a sampler whose epoch has the samples, and then a new noisy copy of each.

    `targets` are encoded. With `recipe.shuffle`, the samples and the copies are mixed.
    """
    sample_count, cell_count = training_set.rows.shape
    epoch_size = 2 * sample_count
    chunk_slices = split_into_chunks(epoch_size, cell_count + targets.shape[1], recipe)

    def sample_epoch(rng: np.random.Generator, network: Network) -> Iterator[Chunk]:
        order = rng.permutation(epoch_size) if recipe.shuffle else np.arange(epoch_size)
        for chunk_slice in chunk_slices:
            indices = order[chunk_slice] % sample_count
            is_noisy = order[chunk_slice] >= sample_count
            rows = training_set.rows[indices]
            rows[is_noisy] = add_training_noise(rows[is_noisy], recipe, rng)
            inputs = encoding.encode_inputs(rows)
            yield inputs.astype(recipe.dtype), targets[indices].astype(recipe.dtype)

    return sample_epoch
