"""Counterfactuals: the fewest cells to flip so that a model names another class."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from tui_nn.data import NO_LABEL, Data
from tui_nn.data.arrays import Array
from tui_nn.data.batches import iter_batch_slices
from tui_nn.errors import UserError
from tui_nn.model import Model

_MAX_EXHAUSTIVE_DRAWINGS = 16_000  # Covers 4 flips on a 5×5 grid
_BEAM_CELLS = 1600  # Beam width × cells. A wider beam is slower, and finds shorter solutions.
_OPERATIONS_PER_BATCH = 1 << 21  # Weights × drawings between two yields: about a millisecond
_MAX_SINGLE_FLIP_STEPS = 12  # After these, each step flips more cells at once.

type Search[Result] = Generator[None, None, Result]


@dataclass(frozen=True)
class Counterfactual:
    class_index: int  # The class that the model names after the flips
    cells: tuple[tuple[int, int], ...]  # Row and column, from 0
    is_exact: bool  # Whether it is proved that no fewer flips will do


def find_counterfactuals(model: Model, data: Data | ArrayLike) -> list[Counterfactual | None]:
    """Return a counterfactual for each drawing in `data`, or None where the search finds none."""
    if model.grid is None:
        raise UserError(
            f"A counterfactual needs a model of patterns, but this one is for {model.kind} data.",
            "Leave out --counterfactual.",
        )
    drawings = model.prepare_inputs(data).reshape(-1, *model.grid[::-1])
    return [find_counterfactual(model, cells) for cells in drawings]


def find_counterfactual(
    model: Model, cells: Array, target_class: int | None = None
) -> Counterfactual | None:
    """Return the result of `search_counterfactual`, without pausing."""
    search = search_counterfactual(model, cells, target_class)
    try:
        while True:
            next(search)
    except StopIteration as stop:
        result: Counterfactual | None = stop.value
        return result


def search_counterfactual(
    model: Model, cells: Array, target_class: int | None = None
) -> Search[Counterfactual | None]:
    """Search for flips in `cells` (height, width) after which `model` names `target_class`.

    With None, any class but the current answer will do; "none of these" is never a target. The
    generator yields every millisecond or so, and returns None if the bounded search fails.
    """
    problem = _FlipProblem(model, cells, target_class)
    if problem.answer == target_class:
        return Counterfactual(problem.answer, (), True)
    max_depth = _get_exhaustive_depth(cells.size)
    for flip_count in range(1, max_depth + 1):
        masks = _list_flip_masks(cells.size, flip_count)
        scores, is_solution = yield from problem.score_masks(masks)
        if is_solution.any():
            return problem.make_result(_select_best(masks, scores, is_solution), is_exact=True)
    mask = yield from _search_beam(problem, masks, scores)
    if mask is None:
        return None
    mask = yield from _prune_flips(problem, mask)
    return problem.make_result(mask, is_exact=bool(mask.sum() <= max_depth + 1))


class _FlipProblem:
    """A drawing, and the classes that count as a change of its answer."""

    def __init__(self, model: Model, cells: Array, target_class: int | None) -> None:
        self._model, self._width = model, cells.shape[1]
        self._row = cells.reshape(1, -1).astype(np.float64)
        self.answer = int(model.select_classes(model.predict_raw(self._row))[0])
        class_indices = np.arange(len(model.classes))
        self._is_target = (
            class_indices != self.answer if target_class is None else class_indices == target_class
        )

    def score_masks(self, masks: Array) -> Search[tuple[Array, Array]]:
        """Return how near each row of flips in `masks` is to a target, and if it reaches one."""
        scores, is_solution = np.empty(len(masks)), np.empty(len(masks), bool)
        weight_count = self._model.network.parameters.size
        for batch in iter_batch_slices(len(masks), weight_count, _OPERATIONS_PER_BATCH):
            outputs = self._predict_flipped(masks[batch])
            answers = self._model.select_classes(outputs)
            is_solution[batch] = (answers != NO_LABEL) & self._is_target[answers]
            scores[batch] = outputs[:, self._is_target].max(axis=1, initial=-np.inf)
            yield None
        return scores, is_solution

    def make_result(self, mask: Array, is_exact: bool) -> Counterfactual:
        class_index = int(self._model.select_classes(self._predict_flipped(mask[None]))[0])
        cells = tuple(divmod(index, self._width) for index in np.flatnonzero(mask).tolist())
        return Counterfactual(class_index, cells, is_exact)

    def _predict_flipped(self, masks: Array) -> Array:
        return self._model.predict_raw(np.where(masks, 1 - self._row, self._row))


def _get_exhaustive_depth(cell_count: int) -> int:
    """Return the largest number of flips up to which every combination can be tried."""
    total = 0
    for flip_count in range(1, cell_count + 1):
        total += math.comb(cell_count, flip_count)
        if total > _MAX_EXHAUSTIVE_DRAWINGS:
            return flip_count - 1
    return cell_count


@cache
def _list_flip_masks(cell_count: int, flip_count: int) -> Array:
    """Return every mask of `flip_count` cells, shaped (combinations, cell_count)."""
    indices = np.array(list(combinations(range(cell_count), flip_count)))
    masks = np.zeros((len(indices), cell_count), bool)
    np.put_along_axis(masks, indices, True, axis=1)
    return masks


def _select_best(masks: Array, scores: Array, is_solution: Array) -> Array:
    best_mask: Array = masks[np.where(is_solution, scores, -np.inf).argmax()]
    return best_mask


def _search_beam(problem: _FlipProblem, masks: Array, scores: Array) -> Search[Array | None]:
    """Extend the best of `masks` by further flips until one is a solution, and return that one."""
    cell_count = masks.shape[1]
    single_flips = np.eye(cell_count, dtype=bool)
    beam = masks[np.argsort(-scores)[: max(1, _BEAM_CELLS // cell_count)]]
    for step in range(cell_count):
        extended = (beam[:, None] | single_flips)[~beam]
        if not len(extended):
            break
        keys = np.packbits(extended, axis=1)
        masks = extended[np.unique(keys.view(f"V{keys.shape[1]}"), return_index=True)[1]]
        scores, is_solution = yield from problem.score_masks(masks)
        if is_solution.any():
            return _select_best(masks, scores, is_solution)
        order = np.argsort(-scores)
        if step < _MAX_SINGLE_FLIP_STEPS or len(beam) > 1:
            beam = masks[order[: 1 if step == _MAX_SINGLE_FLIP_STEPS else len(beam)]]
        else:
            beam = masks[order[: 1 + step * cell_count // 2048]].any(axis=0, keepdims=True)
    return None


def _prune_flips(problem: _FlipProblem, mask: Array) -> Search[Array]:
    """Return the solution `mask` without the flips that can be undone one at a time."""
    while mask.sum() > 1:
        masks = mask & ~np.eye(len(mask), dtype=bool)[mask]
        scores, is_solution = yield from problem.score_masks(masks)
        if not is_solution.any():
            break
        mask = _select_best(masks, scores, is_solution)
    return mask
