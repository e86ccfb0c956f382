"""Immutable data sets: patterns, series and tables."""

from tui_nn.data.arrays import NO_LABEL
from tui_nn.data.base import Data, DataKind, Signature
from tui_nn.data.patterns import Patterns
from tui_nn.data.series import Series
from tui_nn.data.table import Table

DATA_CLASSES: dict[str, type[Data]] = {
    DataKind.PATTERNS: Patterns,
    DataKind.SERIES: Series,
    DataKind.TABLE: Table,
}

__all__ = [
    "DATA_CLASSES",
    "NO_LABEL",
    "Data",
    "DataKind",
    "Patterns",
    "Series",
    "Signature",
    "Table",
]
