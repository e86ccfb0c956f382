"""Blocks as a Markdown page, with a CSV file for each table and a PNG for each figure."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib.util import find_spec

from tui_nn.formats.writing import encode_csv_rows
from tui_nn.report.blocks import Block, Figure, Gallery, PreformattedBlock, TableBlock
from tui_nn.report.renderers import text as text_renderer
from tui_nn.text.numbers import format_column
from tui_nn.text.strings import escape_control_characters

_TEXT_WIDTH = 90
_MAX_ROWS = 40
_MAX_COLUMNS = 16
_MAX_GALLERY_IMAGES = 60


class Page:
    """A Markdown page under construction, with the files that it links to."""

    def __init__(self, title: str, check_file_names: Callable[[Iterable[str]], None]) -> None:
        """Start a page. `check_file_names` runs after each section, to detect conflicts early."""
        self.files: dict[str, bytes] = {}
        self._check_file_names = check_file_names
        self._parts = [f"# {escape_markdown(title)}"]
        self._png_renderer = None
        if find_spec("matplotlib"):
            from tui_nn.report.renderers.png import PngRenderer

            self._png_renderer = PngRenderer()
        else:
            self._parts.append("The figures are text. For pictures, install `tui-nn[plots]`.")

    def add_section(self, heading: str, blocks: Iterable[Block]) -> None:
        """Append `blocks` under `heading`. An empty section is omitted."""
        for index, block in enumerate(blocks):
            if not index:
                self._parts.append(f"## {escape_markdown(heading)}")
            if isinstance(block, str):
                self._parts.append(escape_markdown(block))
            elif isinstance(block, PreformattedBlock):
                self._parts += [
                    _format_bold(block.title),
                    format_code_block(text_renderer.render_preformatted(block, _TEXT_WIDTH)),
                ]
            elif isinstance(block, TableBlock):
                self._add_table(block)
            else:
                self._add_figure(_subsample_gallery(block) if isinstance(block, Gallery) else block)
        self._check_file_names(self.files)

    def get_figure_file_names(self, *names: str) -> list[str]:
        """Return the PNG file names for the figures `names`, or [] without matplotlib."""
        return [f"{name}.png" for name in names] if self._png_renderer else []

    def finalize_parts(self) -> list[str]:
        """Append the key to name placeholders, if any, and return the page's Markdown parts."""
        if self._png_renderer and self._png_renderer.placeholders:
            rows = [
                (placeholder, name) for name, placeholder in self._png_renderer.placeholders.items()
            ]
            title = "No installed font can draw these names, so the figures number them"
            self.add_section(
                "Key to the figures", [TableBlock("key", title, ["figures", "name"], rows)]
            )
        return [part for part in self._parts if part.strip()]

    def _add_figure(self, block: Figure | TableBlock) -> None:
        if self._png_renderer:
            self.files[f"{block.name}.png"] = self._png_renderer.render_block(block)
            self._parts.append(f"![{escape_markdown(block.title)}]({block.name}.png)")
        else:
            self._parts.append(
                format_code_block(
                    text_renderer.render_block(block, _TEXT_WIDTH, _MAX_GALLERY_IMAGES)
                )
            )

    def _add_table(self, table: TableBlock) -> None:
        name = f"{table.name}.csv"
        self.files[name] = encode_csv_rows([table.columns, *table.rows])
        self._parts.append(f"{_format_bold(table.title)} ([{name}]({name}))")
        if table.is_link_only:
            return
        if table.is_confusion_matrix:
            self._add_figure(table)
            return
        table = table.compact_table or table
        rows = table.rows[:_MAX_ROWS]
        columns = []
        for column_index, heading in enumerate(table.columns[:_MAX_COLUMNS]):
            column = [row[column_index] for row in rows]
            alignment = "---" if any(isinstance(cell, str) for cell in column) else "--:"
            columns.append(
                [escape_markdown(heading), alignment, *map(escape_markdown, format_column(column))]
            )
        self._parts.append(
            "\n".join(f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True))
        )
        if len(table.rows) > _MAX_ROWS or len(table.columns) > _MAX_COLUMNS:
            size = f"{len(table.rows):,} rows and {len(table.columns):,} columns"
            self._parts.append(f"This is the start of the table; the file has all {size}.")


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", escape_control_characters(text))


def format_code_block(lines: Iterable[str], language: str = "text") -> str:
    """Return `lines` as a code block, with a fence longer than any backtick run in them."""
    body = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"


def _format_bold(text: str) -> str:
    return f"**{escape_markdown(text)}**"


def _subsample_gallery(gallery: Gallery) -> Gallery:
    """Limit `gallery` to _MAX_GALLERY_IMAGES images, selected round-robin by class."""
    if len(gallery.cells) <= _MAX_GALLERY_IMAGES:
        return gallery
    label_counts: Counter[str | None] = Counter()
    ranks_in_class = []
    for label in gallery.labels:
        label_counts[label] += 1
        ranks_in_class.append(label_counts[label])
    selected_indices = sorted(
        sorted(range(len(ranks_in_class)), key=ranks_in_class.__getitem__)[:_MAX_GALLERY_IMAGES]
    )
    return replace(
        gallery,
        title=f"{gallery.title} ({_MAX_GALLERY_IMAGES} shown)",
        cells=gallery.cells[selected_indices],
        sample_numbers=[gallery.sample_numbers[index] for index in selected_indices],
        labels=[gallery.labels[index] for index in selected_indices],
        predictions=[
            gallery.predictions[index] for index in selected_indices if gallery.predictions
        ],
    )
