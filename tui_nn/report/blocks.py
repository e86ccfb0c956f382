"""Presentation blocks: tables, figures and paragraphs, independent of the output format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from tui_nn.data.arrays import Array
from tui_nn.evaluation.decision_regions import DecisionRegions
from tui_nn.text.numbers import Cell
from tui_nn.text.plots import Band, Curve, TickFormatter


@dataclass(frozen=True, eq=False)
class TableBlock:
    name: str  # File name, without the suffix
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    is_confusion_matrix: bool = False  # A confusion matrix: compact, and also drawn as a figure
    compact_table: TableBlock | None = None  # Displayed instead when the table is too wide
    never_truncate: bool = False  # Never truncated
    is_link_only: bool = False  # The report links to the CSV file instead of showing rows


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    log_scale: bool = False
    y_range: tuple[float, float] | None = None
    tick_labels: Sequence[str] = ()  # Category labels for x = 1, 2, ...
    x_formatter: TickFormatter | None = None
    bands: Sequence[Band] = ()


@dataclass(frozen=True, eq=False)
class Gallery:
    name: str
    title: str
    cells: Array  # (n, height, width)
    sample_numbers: Sequence[int]  # One-based sample numbers
    labels: Sequence[str | None]
    predictions: Sequence[str] = ()
    is_signed: bool = False  # True for weights, False for cell intensities

    def format_caption(self, index: int, placeholder: str) -> str:
        label = self.labels[index] or placeholder
        return f"{self.sample_numbers[index]}: {label}" if self.sample_numbers else label


@dataclass(frozen=True, eq=False, kw_only=True)
class OutputGallery(Gallery):
    """Patterns, each beside all the outputs that it produces."""

    class_names: Sequence[str]
    outputs: Array  # (n, classes)


@dataclass(frozen=True, eq=False)
class HeatMap:
    name: str
    title: str
    row_names: Sequence[str]
    column_names: Sequence[str]
    values: Array


@dataclass(frozen=True, eq=False)
class Diagram:
    name: str
    title: str
    unit_names: Sequence[Sequence[str]]  # Unit names per layer, inputs first
    weights: Sequence[Array]  # Per layer, of shape (unit_count, input_count)


@dataclass(frozen=True, eq=False)
class DecisionMap:
    name: str
    title: str
    compute_regions: Callable[[int, int], DecisionRegions]  # Called with (width, height)


@dataclass(frozen=True, eq=False)
class PreformattedBlock:
    """Lines whose indentation is preserved."""

    title: str
    lines: Iterable[str]


Figure = Chart | Gallery | HeatMap | Diagram | DecisionMap
Block = str | TableBlock | Figure | PreformattedBlock  # A string is a paragraph.


def rename_blocks(blocks: Iterable[Block], suffix: str) -> Iterator[Block]:
    """Yield `blocks` with `suffix` appended to their file names."""
    for block in blocks:
        if isinstance(block, str | PreformattedBlock):
            yield block
        else:
            yield replace(block, name=block.name + suffix)
