"""Model predictions over a regular grid of one or two inputs, for plotting."""

from dataclasses import dataclass

import numpy as np

from tui_nn.data import NO_LABEL, Table
from tui_nn.data.arrays import Array
from tui_nn.model import Model
from tui_nn.text.numbers import format_number
from tui_nn.text.plots import Curve

_MARGIN = 1 / 8  # Padding on each side, as a fraction of the input range
_MAX_PLOTTED_ROWS = 2000  # Larger tables are subsampled, to keep drawing fast


@dataclass(frozen=True, eq=False)
class DecisionRegions:
    """The predicted region at each grid point, with the data points to overlay."""

    input_names: tuple[str, ...]
    axes: list[Array]  # The grid coordinates along each input
    region_names: list[str]  # Region names: classes, or the two halves of a numeric target's range
    region_indices: Array  # (y, x): an index in `names`
    margins: Array  # (y, x): prediction margin, from 0 at the boundary to 1
    points: Array  # (n, 2)
    true_labels: Array  # The true region index of each point, or NO_LABEL
    markers: list[str]  # The plot marker of each region


def count_numeric_inputs(model: Model) -> int:
    """Return the input count of `model`, or 0 if any input is categorical."""
    return 0 if any(model.signature.categories) else model.layers[0]


def make_input_grid(
    rows: Array, sizes: tuple[int, ...], margin: float = _MARGIN
) -> tuple[list[Array], Array]:
    """Return the axes and points of a regular grid that covers `rows`.

    `sizes` is the point count per axis, and `margin` the padding as a fraction of each range. The
    points have shape (prod(sizes), len(sizes)).
    """
    low, high = (np.nan_to_num(ufunc.reduce(rows, axis=0)) for ufunc in (np.fmin, np.fmax))
    padding = np.where(high > low, high * margin - low * margin, 1)
    axes = [
        np.linspace(*linspace_args)
        for linspace_args in zip(low - padding, high + padding, sizes, strict=True)
    ]
    return axes, np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(sizes))


def compute_decision_regions(
    model: Model,
    table: Table,
    width: int,
    height: int,
    target_range: tuple[float, float] | None = None,
) -> DecisionRegions:
    """Evaluate a two-input `model` on a `width` × `height` grid around the rows of `table`.

    A numeric output is split at the middle of `target_range`, by default that of the targets.
    """
    table = _sample_complete_rows(table)
    rows = model.prepare_inputs(table)
    axes, points = make_input_grid(rows, (width, height))
    outputs = model.predict_raw(points)
    if model.classes:
        names, region_indices, true_labels = (
            model.classes,
            outputs.argmax(axis=1),
            table.get_class_indices_in(model.classes),
        )
        sorted_outputs = np.sort(outputs, axis=1)
        strengths = sorted_outputs[:, -1] - sorted_outputs[:, -2]
        markers = [chr(ord("A") + index % 26) for index in range(len(names))]
    else:
        targets = table.get_targets(model.signature)[:, 0]
        low, high = (bound / 2 for bound in target_range or (targets.min(), targets.max()))
        names = [f"{model.target_names[0]} {sign} {format_number(low + high, 3)}" for sign in "≤>"]
        region_indices, true_labels = (values > low + high for values in (outputs[:, 0], targets))
        strengths = np.abs(outputs[:, 0] - low - high) / (high - low or 1)
        markers = ["0", "1"] if table.is_binary else ["−", "+"]
    region_indices, strengths = (
        region_indices.astype(int).reshape(height, -1),
        strengths.clip(0, 1).reshape(height, -1),
    )
    return DecisionRegions(
        model.input_names,
        axes,
        names,
        region_indices,
        strengths,
        rows,
        true_labels.astype(int),
        markers,
    )


def compute_fitted_curves(model: Model | None, table: Table, point_count: int = 200) -> list[Curve]:
    """Return curves of a one-input `table`: its rows, and `model` at `points` grid values."""
    table = _sample_complete_rows(table)
    x, curves = table.numeric_inputs[:, 0], []
    if not len(table):
        return []
    names = list((model.classes if model else table.classes) or table.target_names)[:3]
    (axis,), grid = make_input_grid(table.numeric_inputs, (point_count,), margin=0.02)
    for index, name in enumerate(names):
        if table.classes:
            indices = table.get_class_indices_in(names)
            actual = np.where(indices == NO_LABEL, np.nan, indices == index)
        else:
            actual = table.targets[:, index]
        if model:
            curves.append(
                Curve(
                    f"network's {name}" if len(names) > 1 else "network",
                    axis,
                    model.predict_raw(grid)[:, index],
                )
            )
        curves.append(Curve(name, x, actual, "•ox"[index]))
    return curves


def _sample_complete_rows(table: Table) -> Table:
    """Return at most _MAX_PLOTTED_ROWS rows of `table` that have no missing value."""
    complete_indices = np.flatnonzero(
        table.has_target & ~np.isnan(table.numeric_inputs).any(axis=1)
    )
    sampled_indices = complete_indices[:: 1 + len(complete_indices) // _MAX_PLOTTED_ROWS]
    return table if len(sampled_indices) == len(table) else table.take(sampled_indices)
