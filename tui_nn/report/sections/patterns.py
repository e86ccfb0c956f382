"""Patterns as blocks."""

from collections.abc import Iterator
from typing import override

from tui_nn.data import Patterns
from tui_nn.report.blocks import Block, Gallery, TableBlock
from tui_nn.report.sections.base import Sections
from tui_nn.text.strings import format_count


class PatternSections(Sections[Patterns]):
    @override
    def _build_data_blocks(self) -> Iterator[Block]:
        data = self.data
        title = f"{format_count(len(data), 'sample')} of {data.width}×{data.height}"
        yield Gallery("samples", title, data.cells, range(1, len(data) + 1), data.labels)
        if data.classes:
            counts = zip(
                range(len(data.classes)), data.classes, data.class_counts.tolist(), strict=True
            )
            yield TableBlock("classes", "Classes", ["place", "class", "samples"], list(counts))
