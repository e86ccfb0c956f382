"""A layer's units as small images, each with a bar for its activation."""

from dataclasses import dataclass
from functools import partial
from itertools import batched, chain
from typing import override

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.evaluation.decision_regions import make_input_grid
from tui_nn.explain.inspection import ModelInspector
from tui_nn.text import network_diagram
from tui_nn.text.layout import align_left
from tui_nn.text.numbers import format_to_width
from tui_nn.ui.views.network import heat_colours
from tui_nn.ui.views.network.unit_selection import UnitSelectionPane
from tui_nn.ui.widgets.lines import Line, Link, measure_line_width

_MIN_VISIBLE_TILES = 12  # Tiles shrink until this many, or all the units, fit in the pane


@dataclass(frozen=True, kw_only=True)
class _TileLayout:
    """The dimensions of a gallery's tiles, in terminal cells, and of their grid."""

    image_width: int
    image_height: int
    tile_width: int
    caption_height: int
    column_count: int
    row_count: int


class Gallery(UnitSelectionPane):
    _column_count = 1
    _cache_key: object = None

    def list_image_sizes(
        self, inspector: ModelInspector, width: int, height: int
    ) -> list[tuple[int, int]]:
        """Return the possible (width, height) of an image in terminal cells, largest first."""
        raise NotImplementedError

    def render_image(
        self, inspector: ModelInspector, unit: int, width: int, height: int
    ) -> list[Line]:
        raise NotImplementedError

    def get_cache_key(self) -> object:
        """Return the state, besides the model, whose change invalidates the cached images."""
        return None

    def action_move(self, dx: int, dy: int) -> None:
        self.unit_selection.move_selection(dx + dy * self._column_count)

    @override
    def draw_model(self, inspector: ModelInspector, width: int, height: int) -> list[Line]:
        selection = self.unit_selection
        unit_count = inspector.get_layer_size(selection.layer)
        layout = self._choose_tile_layout(inspector, width, height)
        self._column_count = min(layout.column_count, unit_count)
        page_size = layout.column_count * layout.row_count
        page_start = selection.unit_order.index(selection.unit) // page_size * page_size
        visible_units = selection.unit_order[page_start : page_start + page_size]
        page_label = f"{page_start + 1}–{page_start + len(visible_units)} of {unit_count}"
        self.set_titles(subtitle=page_label if unit_count > page_size else "")

        image_size = layout.image_width, layout.image_height
        cache_key = inspector, selection.layer, image_size, self.get_cache_key(), self.palette
        if self._cache_key != cache_key:
            self._cache_key, self._images = cache_key, dict[int, list[Line]]()

        outputs = selection.activations[selection.layer][0]
        max_magnitude = max(1.0, float(np.abs(outputs).max()))
        grid_width = (self._column_count - 1) * layout.tile_width + layout.image_width
        margin = (" " * ((width - grid_width) // 2), "")
        unit_rows = list(batched(visible_units, layout.column_count, strict=False))
        unused_height = height - len(unit_rows) * (layout.image_height + layout.caption_height)
        lines: list[Line] = [[] for _ in range(max(0, unused_height - len(unit_rows) + 1) // 2)]
        for units in unit_rows:
            tiles = [
                self._render_tile(inspector, unit, outputs[unit], max_magnitude, layout)
                for unit in units
            ]
            lines += [[margin, *chain(*tile_lines)] for tile_lines in zip(*tiles, strict=True)]
            if unused_height >= len(unit_rows) - 1:
                lines.append([])
        return lines

    def _choose_tile_layout(
        self, inspector: ModelInspector, width: int, height: int
    ) -> _TileLayout:
        """Return the largest layout that shows enough tiles, or else the smallest layout."""
        unit_names = inspector.unit_names[self.unit_selection.layer]
        label_width = min(9, 1 + max(map(len, unit_names)))
        min_tile_count = min(len(unit_names), _MIN_VISIBLE_TILES)
        for image_width, image_height in self.list_image_sizes(inspector, width, height):
            tile_width = max(image_width + 1 + (image_width > 8), label_width + 1)
            # The name and the bar share one line if that makes another row of tiles fit.
            gains_row = height // (image_height + 1) > height // (image_height + 2)
            caption_height = 1 if image_width >= label_width + 3 and gains_row else 2
            layout = _TileLayout(
                image_width=image_width,
                image_height=image_height,
                tile_width=tile_width,
                caption_height=caption_height,
                column_count=max(1, width // tile_width),
                row_count=max(1, height // (image_height + caption_height)),
            )
            if layout.column_count * layout.row_count >= min_tile_count and image_height < height:
                break
        return layout

    def _render_tile(
        self,
        inspector: ModelInspector,
        unit: int,
        output: float,
        max_magnitude: float,
        layout: _TileLayout,
    ) -> list[Line]:
        """Render the image of `unit` above its name and a bar for `output / max_magnitude`."""
        selection, image_width, tile_width = (
            self.unit_selection,
            layout.image_width,
            layout.tile_width,
        )
        select_unit = partial(selection.select_unit, selection.layer, unit)

        def pad_line(line: Line) -> Line:
            return [*line, (" " * (tile_width - measure_line_width(line)), "")]

        if unit not in self._images:
            image = self.render_image(inspector, unit, image_width, layout.image_height)
            self._images[unit] = [
                pad_line([Link(*span, select_unit) for span in line]) for line in image
            ]
        name, role = inspector.unit_names[selection.layer][unit], "muted"
        if unit == selection.unit:
            name, role = f"▸{name}", "bold reverse" if self.has_focus else "bold"
        if layout.caption_height > 1 and image_width < len(name) + 6:
            name_width = tile_width - 1
        else:
            name_width = min(image_width - 3, len(name) + 1)
        title: Line = [Link(align_left(name, name_width), role, select_unit)]
        fraction, remaining_width = output / max_magnitude, image_width - name_width
        if layout.caption_height == 1:
            caption = [[*title, heat_colours.render_activation_bar(fraction, remaining_width)]]
        else:
            if name_width < tile_width - 1:
                title.append((format_to_width(round(output, 2), 5).rjust(remaining_width), "muted"))
            caption = [title, [heat_colours.render_activation_bar(fraction, image_width)]]
        return self._images[unit] + [pad_line(line) for line in caption]


class WeightGallery(Gallery):
    """Each unit's weights, arranged as the input grid."""

    placeholder = "Press t to train.\n\nEach unit then shows as a picture of its weights."

    @override
    def list_image_sizes(
        self, inspector: ModelInspector, width: int, height: int
    ) -> list[tuple[int, int]]:
        _, row_count, column_count = inspector.get_weight_images(0).shape
        _, image_height, image_width = heat_colours.downsample_images(
            inspector.get_weight_images(0)[:1], 2 * (height - 1), 16
        ).shape
        half_cell_sizes = [(column_count, -(-row_count // 2)), (image_width, -(-image_height // 2))]
        return [(4 * column_count, 2 * row_count), (2 * column_count, row_count), *half_cell_sizes]

    @override
    def render_image(
        self, inspector: ModelInspector, unit: int, width: int, height: int
    ) -> list[Line]:
        layer = self.unit_selection.layer
        weights = inspector.get_weight_images(layer)[unit : unit + 1]
        final_weights = self.unit_selection.final_inspector.get_weight_images(layer)[
            unit : unit + 1
        ]
        scale = max(1, width // (2 * weights.shape[2]))
        image = heat_colours.downsample_images(weights, 2 * height, width)[0]
        final_image = heat_colours.downsample_images(final_weights, 2 * height, width)[0]
        # The colour scale is per unit: the pattern of the weights matters, not their magnitude.
        saturation_weight = network_diagram.compute_saturation_weight(final_image)
        levels = network_diagram.quantize_weights(image, saturation_weight)
        if width > image.shape[1]:
            return heat_colours.render_cells(levels.repeat(scale, axis=0), 2 * scale)
        return heat_colours.render_half_cells(levels, self.palette.has_shades)


class ResponseGallery(Gallery):
    """Each unit's output over the range of one or two inputs."""

    placeholder = "Each unit's response shows here."
    inputs: Array  # The samples, which set the range of each input

    @override
    def get_cache_key(self) -> object:
        return id(self.inputs)

    @override
    def list_image_sizes(
        self, inspector: ModelInspector, width: int, height: int
    ) -> list[tuple[int, int]]:
        return [(2 * image_height, image_height) for image_height in (8, 6, 5, 4, 3)] + [(5, 2)]

    @override
    def render_image(
        self, inspector: ModelInspector, unit: int, width: int, height: int
    ) -> list[Line]:
        lattice_shape = (width, 2 * height) if inspector.get_layer_size(-1) == 2 else (2 * width,)
        if not self._images:
            self._outputs = inspector.compute_activations(
                make_input_grid(self.inputs, lattice_shape)[1]
            )[self.unit_selection.layer]
        outputs = self._outputs[:, unit]
        is_unit_interval = inspector.layers[self.unit_selection.layer].activation in (
            "sigmoid",
            "softmax",
            "step",
        )
        signed_outputs = (
            2 * outputs - 1 if is_unit_interval else outputs / max(1, np.abs(outputs).max())
        )
        if len(lattice_shape) == 2:
            return heat_colours.render_half_cells(
                network_diagram.quantize_weights(signed_outputs, 1).reshape(-1, width)[::-1],
                self.palette.has_shades,
            )
        return [
            [(row, "primary on-faint")]
            for row in network_diagram.render_sparkline(signed_outputs, height)
        ]
