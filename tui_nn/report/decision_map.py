"""A decision map as characters, for the terminal and for the app."""

import numpy as np

from tui_nn.data import NO_LABEL
from tui_nn.evaluation.decision_regions import DecisionRegions

_TEXTURES = "·░╱╲│─"


def _get_texture(region: int) -> str:
    return _TEXTURES[region % len(_TEXTURES)]


def get_map_cells(regions: DecisionRegions) -> list[list[tuple[str, int, float | None]]]:
    """Return rows of (character, region index, strength), top row first.

    The strength is None in a cell that shows a data point.
    """
    rows: list[list[tuple[str, int, float | None]]] = [
        [(_get_texture(region), region, strength) for region, strength in zip(*row, strict=True)]
        for row in zip(regions.region_indices.tolist(), regions.margins.tolist(), strict=True)
    ]
    cell_indices = (
        np.abs(axis - values[:, None]).argmin(axis=1).tolist()
        for axis, values in zip(regions.axes, regions.points.T, strict=True)
    )
    for x, y, true_region in zip(*cell_indices, regions.true_labels.tolist(), strict=True):
        rows[y][x] = (
            "?" if true_region == NO_LABEL else regions.markers[true_region],
            true_region,
            None,
        )
    return rows[::-1]


def format_map_legend(regions: DecisionRegions) -> list[str]:
    pairs = enumerate(zip(regions.markers, regions.region_names, strict=True))
    return [f"{_get_texture(region)}{marker} {name}" for region, (marker, name) in pairs]
