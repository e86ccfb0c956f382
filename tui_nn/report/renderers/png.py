"""PNG rendering of blocks. The only module that imports matplotlib, an optional dependency."""

import io
from contextlib import suppress
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from tui_nn.report import blocks
from tui_nn.report.blocks import Chart, DecisionMap, Diagram, Gallery, HeatMap, TableBlock
from tui_nn.report.renderers.output_gallery_png import draw_output_gallery
from tui_nn.text.layout import clip_text
from tui_nn.text.network_diagram import compute_saturation_weight
from tui_nn.text.numbers import format_number
from tui_nn.text.plots import compute_y_range

_MARKERS = {"·": ".", "+": "D", "•": "o"}
_LINE_STYLES = ("-", "--", "-.", ":")


class PngRenderer:
    """Renders figures, adding installed fonts as the labels require them."""

    def __init__(self) -> None:
        self.placeholders: dict[str, str] = {}  # For each name that no font can draw
        self._fonts = {"DejaVu Sans": FT2Font(font_manager.findfont("DejaVu Sans"))}

    def render_block(self, block: blocks.Figure | TableBlock) -> bytes:
        """Return `block` as the bytes of a PNG file."""
        # A Text reads its fonts on creation, so _format_label updates rcParams each time.
        with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
            matplotlib.rcParams["font.family"] = list(self._fonts)
            # The image is cropped to its bounding box, so skip the slow layout engine.
            figure = Figure((6.6, 3.6), dpi=150)
            figure.set_layout_engine("none")
            canvas = FigureCanvasAgg(figure)
            axes = figure.add_axes((0, 0, 1, 1))
            if isinstance(block, Chart):
                self._draw_chart(axes, block)
            elif isinstance(block, Diagram):
                self._draw_diagram(axes, block)
            elif isinstance(block, HeatMap):
                self._draw_heat_map(axes, block)
            elif isinstance(block, DecisionMap):
                self._draw_decision_map(axes, block)
            elif isinstance(block, blocks.OutputGallery):
                figure.set_size_inches(draw_output_gallery(axes, block, self._format_label))
            elif isinstance(block, Gallery):
                figure.set_size_inches(self._draw_gallery(axes, block))
            else:
                figure.set_size_inches(self._draw_confusion_matrix(axes, block))
            axes.set_title(block.title, y=1)
            content = io.BytesIO()
            bounding_box = figure.get_tightbbox(canvas.get_renderer()).padded(0.1)  # type: ignore[no-untyped-call]
            figure.savefig(content, format="png", dpi="figure", bbox_inches=bounding_box)
        return content.getvalue()

    def _draw_chart(self, axes: Axes, chart: Chart) -> None:
        artists: list[Any] = []
        has_error_bars = any(line.y_error is not None for line in chart.curves)
        for index, line in enumerate(chart.curves):
            x, y = np.asarray(line.x), np.asarray(line.y, dtype=float)
            if chart.log_scale:
                y = np.maximum(y, y[y > 0].min(initial=1.0))
            if line.marker == "braille" or chart.log_scale or (len(x) > 200 and line.marker != "•"):
                line_style = _LINE_STYLES[index % len(_LINE_STYLES)] if chart.log_scale else "-"
                style, marker_size = line_style + ("o" if len(x) <= 30 else ""), 3.0
            else:
                style, marker_size = _MARKERS.get(line.marker, line.marker), 4.5
                style += "--" if has_error_bars else ""
            artists += axes.plot(
                x, y, style, markersize=marker_size, linewidth=1.3 if len(x) < 1000 else 0.7
            )
            if line.y_error is not None:
                colour = artists[-1].get_color()
                axes.errorbar(
                    x, y, line.y_error, fmt="none", ecolor=colour, elinewidth=1, capsize=3
                )
        labels = [self._format_label(line.label, 40) for line in chart.curves]
        if chart.bands:
            y_range = compute_y_range(chart.curves, chart.bands)
            for band, alpha in zip(chart.bands, (0.12, 0.25), strict=False):
                # Half a step wider at each end, so that a single value has a band too.
                x = np.r_[band.x[0] - 0.5, band.x, band.x[-1] + 0.5]
                low, high = np.pad(band.bounds.clip(*y_range).T, ((0, 0), (1, 1)), "edge")
                colour = artists[len(chart.curves) - 1].get_color()
                artists.append(axes.fill_between(x, low, high, color=colour, alpha=alpha, lw=0))
                labels.append(band.label)
        if chart.log_scale:
            axes.set_yscale("log")
            low, high = axes.get_ylim()
            axes.yaxis.set_major_formatter(lambda value, _: format_number(value))
            if high < 1000 * low:  # Powers of ten alone would be too few to read from.
                minor_ticks = (2, 5) if high > 10 * low else range(2, 10)
                axes.yaxis.set_minor_locator(ticker.LogLocator(subs=minor_ticks))
                axes.yaxis.set_minor_formatter(lambda value, _: format_number(value))
        elif chart.y_range:
            axes.set_ylim(chart.y_range[0], chart.y_range[1] * 1.02)
        if chart.tick_labels:
            axes.set_xticks(range(1, len(chart.tick_labels) + 1), chart.tick_labels)
        elif all((np.asarray(line.x) % 1 == 0).all() for line in chart.curves):
            axes.xaxis.set_major_locator(
                ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10])
            )
        if format_ticks := chart.x_formatter:
            axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
            axes.xaxis.set_major_formatter(
                lambda x, _: format_ticks([round(x)])[0] if x >= 1 else ""
            )
        label = self._format_label(chart.y_label, 50) + (" (log scale)" if chart.log_scale else "")
        axes.set_ylabel(label, fontfamily=list(self._fonts))
        axes.set_xlabel(self._format_label(chart.x_label, 50), fontfamily=list(self._fonts))
        axes.grid(alpha=0.3)
        if len(artists) > 1:
            axes.legend(artists, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    def _draw_gallery(self, axes: Axes, gallery: Gallery) -> tuple[float, float]:
        """Draw `gallery` on `axes`, and return the figure size in inches."""
        count, height, width = gallery.cells.shape
        column_count = min(count, 10 if max(len(name or "") for name in gallery.labels) <= 3 else 6)
        row_count = -(-count // column_count)
        image_width, image_height = (side / max(width, height) for side in (width, height))
        row_height = image_height + (0.75 if gallery.predictions else 0.5)
        saturation = compute_saturation_weight(gallery.cells) if gallery.is_signed else 1
        colormap, min_value = ("RdBu", -saturation) if gallery.is_signed else ("Greys", -0.15)
        for index, cells in enumerate(gallery.cells):
            x, y = index % column_count * 1.3, index // column_count * row_height
            # Blank cells are light grey, so that the grid's edge shows.
            extent = (x - image_width / 2, x + image_width / 2, y + image_height, y)
            axes.imshow(
                cells,
                colormap,
                vmin=min_value,
                vmax=saturation,
                extent=extent,
                interpolation="nearest",
            )
            caption = self._format_label(gallery.labels[index] or "–", 12)
            caption = (
                f"{gallery.sample_numbers[index]}: {caption}" if gallery.sample_numbers else caption
            )
            caption += "".join(
                f"\n→ {self._format_label(prediction, 12)}"
                for prediction in gallery.predictions[index:][:1]
            )
            axes.text(x, y - 0.05, caption, ha="center", va="bottom", fontsize=9)
        axes.set_xlim(-0.65, column_count * 1.3 - 0.65)
        axes.set_ylim((row_count - 1) * row_height + image_height, image_height - row_height)
        axes.set_axis_off()
        inches_per_unit = 0.6 if column_count > 6 else 0.95
        return column_count * 1.3 * inches_per_unit, row_count * row_height * inches_per_unit

    def _draw_diagram(self, axes: Axes, diagram: Diagram) -> None:
        """Draw `diagram` on `axes`, showing only the first and last units of a large layer."""
        visible_units = [
            [*range(min(unit_count, 8)), *range(max(8, unit_count - 4), unit_count)]
            for unit_count in map(len, diagram.unit_names)
        ]
        y_positions = [(len(units) - 1) / 2 - np.arange(len(units)) for units in visible_units]
        for layer, (names, units) in enumerate(zip(diagram.unit_names, visible_units, strict=True)):
            if len(units) < len(names):
                y_positions[layer][8:] -= 1
                y_positions[layer] += 0.5
                axes.text(layer, y_positions[layer][7] - 1, "⋮", ha="center", va="center")
            alignment = (
                "center" if 0 < layer < len(visible_units) - 1 else "left" if layer else "right"
            )
            box_style = {"boxstyle": "round", "facecolor": "white", "edgecolor": "grey"}
            for unit, y in zip(units, y_positions[layer], strict=True):
                axes.text(
                    layer,
                    y,
                    self._format_label(names[unit], 16),
                    ha=alignment,
                    va="center",
                    size=8,
                    bbox=box_style,
                )
        for layer, weights in enumerate(diagram.weights):
            scaled_weights = weights[
                np.ix_(visible_units[layer + 1], visible_units[layer])
            ].ravel() / compute_saturation_weight(weights)
            segments = [
                [(layer, source_y), (layer + 1, target_y)]
                for target_y in y_positions[layer + 1]
                for source_y in y_positions[layer]
            ]
            colours = ["tab:blue" if weight > 0 else "tab:red" for weight in scaled_weights]
            line_styles = ["-" if weight > 0 else "--" for weight in scaled_weights]
            line_widths = (0.15 + 1.8 * np.abs(scaled_weights).clip(0, 1)).tolist()
            axes.add_collection(
                LineCollection(
                    segments,
                    colors=colours,
                    linewidths=line_widths,
                    linestyles=line_styles,
                    alpha=0.7,
                )
            )
        y_limit = max(map(max, y_positions)) + 0.7
        axes.set(
            xlim=(-0.3, len(visible_units) - 0.7),
            ylim=(-y_limit, y_limit),
            xticks=[],
            yticks=[],
            frame_on=False,
        )
        axes.set_xlabel(
            "Blue is a positive weight and dashed red a negative one. Wider is stronger."
        )

    def _draw_heat_map(self, axes: Axes, heat_map: HeatMap) -> None:
        saturation = compute_saturation_weight(heat_map.values)
        image = axes.imshow(
            heat_map.values,
            "RdBu",
            vmin=-saturation,
            vmax=saturation,
            aspect="auto",
            interpolation="nearest",
        )
        for names, set_ticks in (
            (heat_map.column_names, axes.set_xticks),
            (heat_map.row_names, axes.set_yticks),
        ):
            tick_indices = range(0, len(names), 1 + (len(names) - 1) // 16)
            set_ticks(
                tick_indices,
                [self._format_label(names[index], 16) for index in tick_indices],
                fontfamily=list(self._fonts),
                size=8,
            )
        axes.set(xlabel="to", ylabel="from")
        axes.figure.colorbar(image, label="weight")

    def _draw_decision_map(self, axes: Axes, block: DecisionMap) -> None:
        regions = block.compute_regions(240, 160)
        colours = matplotlib.colormaps["tab10"](np.arange(len(regions.region_names) + 1) % 10)
        image = colours[regions.region_indices]
        image[..., 3] = 0.1 + 0.35 * regions.margins
        left, right, bottom, top = (axis[end] for axis in regions.axes for end in (0, -1))
        axes.imshow(image, origin="lower", extent=(left, right, bottom, top), aspect="auto")
        for region in range(min(12, len(regions.region_names))):
            x, y = regions.points[regions.true_labels == region].T
            marker = "os^Dv"[region % 5]
            axes.scatter(
                x, y, 22, [colours[region]], marker=marker, edgecolors="black", linewidths=0.5
            )
        axes.set_xlabel(
            self._format_label(regions.input_names[0], 50), fontfamily=list(self._fonts)
        )
        axes.set_ylabel(
            self._format_label(regions.input_names[1], 50), fontfamily=list(self._fonts)
        )
        labels = [self._format_label(name, 24) for name in regions.region_names[:12]]
        axes.legend(
            axes.collections, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )

    def _draw_confusion_matrix(self, axes: Axes, table: TableBlock) -> tuple[float, float]:
        """Draw the counts in `table` on `axes`, and return the figure size in inches."""
        counts = np.array([row[1:] for row in table.rows], dtype=int)
        names = [self._format_label(name, 20) for name in table.columns[1:]]
        axes.imshow(counts, "Blues", vmin=0, interpolation="nearest")
        style = {"fontfamily": list(self._fonts), "fontsize": min(10, 900 / len(names))}
        rotate_labels = max(map(len, names)) > 2 and sum(map(len, names)) > 24
        axes.set_xticks(
            range(len(names)), names, minor=False, rotation=90 if rotate_labels else 0, **style
        )
        axes.set_yticks(range(len(counts)), names[: len(counts)], minor=False, **style)
        for row, column in np.argwhere(counts).tolist() if len(names) <= 64 else ():
            colour = "white" if counts[row, column] > counts.max() / 2 else "black"
            axes.text(
                column, row, counts[row, column], ha="center", va="center", color=colour, size=8
            )
        axes.set(xlabel="answer", ylabel="label")
        side_inches = min(17, max(3.7, 1.2 + 0.24 * len(names)))
        return side_inches, side_inches

    def _format_label(self, name: str, max_width: int) -> str:
        """Return `name` clipped to `max_width`, or a placeholder if no font can draw it."""
        text = clip_text(name, max_width)
        if not all(map(self._load_font_for, set(text))):
            return self.placeholders.setdefault(name, f"#{len(self.placeholders) + 1}")
        matplotlib.rcParams["font.family"] = list(self._fonts)
        return text

    def _load_font_for(self, character: str) -> bool:
        """Load a font with a glyph for `character` if needed, and return whether one exists."""
        if any(font.get_char_index(ord(character)) for font in self._fonts.values()):
            return True
        installed_fonts = font_manager.fontManager.ttflist
        for entry in sorted(
            installed_fonts, key=lambda entry: ("Sans" not in entry.name, entry.name)
        ):
            # The last-resort font has a box for every character.
            if entry.weight == 400 and entry.style == "normal" and "Last Resort" not in entry.name:
                with suppress(OSError, RuntimeError):
                    if (font := FT2Font(entry.fname)).get_char_index(ord(character)):
                        self._fonts[entry.name] = font
                        return True
        return False
