"""Blocks for data and predictions, with one module for each kind of data."""

from typing import Any

from tui_nn.data import Data
from tui_nn.report.sections.base import Sections
from tui_nn.report.sections.patterns import PatternSections
from tui_nn.report.sections.series import SeriesSections
from tui_nn.report.sections.table import TableSections

_SECTIONS_BY_KIND: dict[str, type[Sections[Any]]] = {
    "patterns": PatternSections,
    "series": SeriesSections,
    "table": TableSections,
}


def make_sections(data: Data) -> Sections[Any]:
    return _SECTIONS_BY_KIND[data.kind](data)
