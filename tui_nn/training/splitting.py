"""Stratified splits for cross-validation and holdout. Duplicate samples are never separated."""

import numpy as np

from tui_nn.data import Data
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.nn.recipe import Recipe
from tui_nn.options import CountOrPercentage
from tui_nn.text.strings import format_count


class StratifiedGroups:
    """Groups of identical samples, sorted by class and shuffled with `seed` within each class."""

    def __init__(self, samples: Data, seed: int) -> None:
        samples = samples.as_classes()
        rows = np.ascontiguousarray(samples.get_inputs(samples.signature) + 0.0)
        keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
        _, first_indices, inverse_indices = np.unique(keys, return_index=True, return_inverse=True)
        self.labels = np.maximum(0, samples.class_indices)  # All 0 for regression
        order = np.lexsort(
            (np.random.default_rng(seed).random(len(first_indices)), self.labels[first_indices])
        )
        # For each sample, the index of its group; for each group, its class index
        self.group_indices: Array = np.argsort(order)[inverse_indices]
        self.group_labels = self.labels[first_indices][order]

    def __len__(self) -> int:
        return len(self.group_labels)

    @property
    def class_counts(self) -> Array:
        """The number of groups per class. A group with two labels counts for both classes."""
        class_count = self.labels.max() + 1
        return np.bincount(np.unique(self.group_indices * class_count + self.labels) % class_count)


def select_holdout_indices(data: Data, recipe: Recipe) -> Array:
    """Return the indices of the rows that `recipe` holds out, stratified by class."""
    labelled_indices = np.flatnonzero(data.has_target)
    if not recipe.holdout or data.is_ordered or not len(labelled_indices):
        return labelled_indices[:0]
    holdout_count = max(1, CountOrPercentage.resolve_count(recipe.holdout, len(labelled_indices)))
    groups = StratifiedGroups(data.drop_unlabelled(), recipe.seed)
    candidates = _order_holdout_candidates(groups)
    cumulative_sizes = np.bincount(groups.group_indices)[candidates].cumsum()
    max_count = int(cumulative_sizes.max(initial=0))
    if holdout_count > max_count:
        raise UserError(
            f"Holding out {format_count(holdout_count, data.row_noun)} "
            f"of {len(labelled_indices):,} leaves too few for training.",
            f"Set holdout to at most {max_count:,}, or add samples.",
        )
    holdout_groups = candidates[: np.searchsorted(cumulative_sizes, holdout_count) + 1]
    holdout_indices: Array = labelled_indices[np.isin(groups.group_indices, holdout_groups)]
    return holdout_indices


def _order_holdout_candidates(groups: StratifiedGroups) -> Array:
    """Return the groups that may be held out, ordered so that every prefix is stratified."""
    labels = groups.group_labels
    class_sizes = np.bincount(labels)[labels]
    ranks = np.arange(len(groups)) - np.searchsorted(labels, labels)
    candidates = np.flatnonzero(ranks < class_sizes - 1)  # Each class keeps one group to train on.
    holdout_indices: Array = candidates[
        np.argsort(((ranks + 0.5) / class_sizes)[candidates], kind="stable")
    ]
    return holdout_indices


def select_training_set(data: Data, recipe: Recipe) -> Data:
    """Return `data` without its holdout rows, or `data` itself if there are none."""
    holdout_indices = select_holdout_indices(data, recipe)
    return (
        data.take(np.delete(np.arange(len(data)), holdout_indices))
        if len(holdout_indices)
        else data
    )
