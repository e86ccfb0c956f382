"""A model's network and weights as blocks."""

from collections.abc import Iterator

import numpy as np

from tui_nn.explain.inspection import ModelInspector
from tui_nn.model import Model
from tui_nn.report.blocks import Block, Diagram, Gallery, HeatMap, TableBlock
from tui_nn.text.numbers import Cell

_MAX_WEIGHT_IMAGES = 60  # Per layer; the units with the largest weights are drawn


def build_network_figures(model: Model) -> Iterator[Block]:
    """Yield the network diagram of `model`, and a weight figure for each layer."""
    inspector = ModelInspector(model)
    weights = [layer.weights for layer in inspector.layers]
    yield Diagram(
        "network", f"The {model.architecture} network", list(inspector.unit_names.values()), weights
    )
    for index, layer in enumerate(inspector.layers):
        name, names = f"weights-{index + 1}", inspector.unit_names[index]
        title = f"Weights into the {inspector.get_layer_title(index).lower()}"
        if model.grid and not index:
            unit_indices = np.argsort(-np.abs(layer.weights).sum(axis=1), kind="stable")[
                :_MAX_WEIGHT_IMAGES
            ]
            unit_indices.sort()
            title += (
                f" (the {_MAX_WEIGHT_IMAGES} strongest)" if len(unit_indices) < len(names) else ""
            )
            labels = [names[unit] for unit in unit_indices]
            yield Gallery(
                name,
                title,
                inspector.get_weight_images(0)[unit_indices],
                (),
                labels,
                is_signed=True,
            )
        else:
            yield HeatMap(name, title, inspector.unit_names[index - 1], names, layer.weights.T)


def build_weight_table(model: Model, name: str = "weights", title: str = "Weights") -> TableBlock:
    """Build a long-format table with one row for each weight and bias of `model`."""
    inspector = ModelInspector(model)
    rows: list[list[Cell]] = []
    for index, layer in enumerate(inspector.layers):
        sources = [*inspector.unit_names[index - 1], "(bias)"]
        for unit, row in zip(inspector.unit_names[index], layer.matrix.T.tolist(), strict=True):
            rows += [
                [index + 1, source, unit, weight]
                for source, weight in zip(sources, row, strict=False)
            ]
    return TableBlock(
        name, title, ["layer", "from", "to", "weight"], rows, is_link_only=len(rows) > 60
    )


def build_layer_tables(model: Model) -> Iterator[TableBlock]:
    """Yield a table for each layer of `model`, with one row per unit as in the model file."""
    inspector = ModelInspector(model)
    for index, layer in enumerate(inspector.layers):
        columns = ["unit", *inspector.unit_names[index - 1], "bias"][: len(layer.matrix) + 1]
        units = zip(inspector.unit_names[index], layer.matrix.T.tolist(), strict=True)
        title = f"Weights into the {inspector.get_layer_title(index).lower()} ({layer.activation})"
        yield TableBlock("", title, columns, [[name, *row] for name, row in units])
