"""Counterfactuals as a table and as JSON."""

from collections.abc import Sequence
from typing import Any

from tui_nn.evaluation.counterfactuals import Counterfactual
from tui_nn.model import Model
from tui_nn.report.blocks import TableBlock
from tui_nn.text.numbers import Cell


def serialize_counterfactual(model: Model, result: Counterfactual | None) -> dict[str, Any] | None:
    """Return `result` under its JSON keys, with rows and columns counted from 1."""
    if result is None:
        return None
    return {
        "label": model.classes[result.class_index],
        "cells": [[row + 1, column + 1] for row, column in result.cells],
        "exact": result.is_exact,
    }


def build_counterfactual_table(
    model: Model, results: Sequence[Counterfactual | None]
) -> TableBlock:
    """Return a table with a row for each sample's entry in `results`."""
    rows: list[list[Cell]] = []
    for number, result in enumerate(results, 1):
        if result is None:
            rows.append([number, None, "none found", None])
            continue
        flip_count = f"{'' if result.is_exact else 'at most '}{len(result.cells)}"
        cells = " ".join(f"{row + 1},{column + 1}" for row, column in result.cells)
        rows.append([number, model.classes[result.class_index], flip_count, cells])
    columns = ["sample", "becomes", "flips", "cells (row,column)"]
    return TableBlock("counterfactuals", "Fewest flips to another class", columns, rows)
