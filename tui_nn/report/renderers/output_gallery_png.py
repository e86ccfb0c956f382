"""Drawing of an OutputGallery: a row for each pattern, with its picture and its outputs."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from tui_nn.data.arrays import Array
from tui_nn.report.blocks import OutputGallery

_INCHES_PER_CELL = 0.3
_MAX_LABELLED_CLASSES = 64
_MIN_PRINTED_OUTPUT = 0.005


def draw_output_gallery(
    axes: Axes, gallery: OutputGallery, format_label: Callable[[str, int], str]
) -> tuple[float, float]:
    """Draw `gallery` on `axes`, and return the figure size in inches."""
    count, height, width = gallery.cells.shape
    outputs, class_count = gallery.outputs, len(gallery.class_names)
    column_count = min(class_count, _MAX_LABELLED_CLASSES)
    column_width = column_count / class_count
    low, high = min(0, outputs.min()), max(1, outputs.max())
    extent = (0, column_count, count, 0)
    axes.imshow(outputs, "Blues", vmin=low, vmax=high, extent=extent, interpolation="nearest")
    half_width, half_height = (0.43 * side / max(width, height) for side in (width, height))
    for row, cells in enumerate(gallery.cells):
        extent = (
            -0.6 - half_width,
            -0.6 + half_width,
            row + 0.5 + half_height,
            row + 0.5 - half_height,
        )
        axes.imshow(cells, "Greys", vmin=-0.15, vmax=1, extent=extent, interpolation="nearest")
    if class_count == column_count:
        _draw_values(axes, outputs, (low + high) / 2)
    captions = [
        f"{number}: {format_label(label or '–', 12)} → {format_label(prediction, 12)}"
        for number, label, prediction in zip(
            gallery.sample_numbers, gallery.labels, gallery.predictions, strict=True
        )
    ]
    indices = range(0, class_count, -(-class_count // column_count))
    names = [format_label(gallery.class_names[index], 12) for index in indices]
    rotation = 90 if max(map(len, names)) > 3 else 0
    for row, caption in enumerate(captions):
        axes.text(-1.2, row + 0.5, caption, ha="right", va="center", size=8)
    for index, name in zip(indices, names, strict=True):
        axes.text(
            (index + 0.5) * column_width,
            -0.1,
            name,
            ha="center",
            va="bottom",
            size=8,
            rotation=rotation,
        )
    note = f"sample: label → answer. Outputs below {_MIN_PRINTED_OUTPUT} are not printed."
    axes.text(-1.2, count + 0.2, note, va="top", size=7)
    axes.hlines(range(count + 1), 0, column_count, "lightgrey", linewidth=0.4)
    header_height = 0.7 + (0.22 * max(map(len, names)) if rotation else 0)
    axes.set(xlim=(-1.2, column_count), ylim=(count + 0.1, -header_height))
    axes.set_axis_off()
    return (column_count + 1.2) * _INCHES_PER_CELL, (count + 0.1 + header_height) * _INCHES_PER_CELL


def _draw_values(axes: Axes, outputs: Array, white_threshold: float) -> None:
    """Print `outputs` in their cells as one collection, which is far faster than a Text each."""
    is_printed = np.abs(outputs) >= _MIN_PRINTED_OUTPUT
    values = outputs[is_printed].tolist()
    collection = PathCollection(
        [_make_centred_path(f"{value:.2f}") for value in values],
        offsets=np.argwhere(is_printed)[:, ::-1] + 0.5,
        offset_transform=axes.transData,
        transform=axes.figure.dpi_scale_trans,
        facecolors=["white" if value > white_threshold else "black" for value in values],
        linewidths=0,
        in_layout=False,
    )
    axes.add_collection(collection, autolim=False)


@lru_cache(1024)
def _make_centred_path(text: str) -> Path:
    """Return the outline of `text` in inches, centred on the origin."""
    path = TextPath((0, 0), text, size=6.5)
    vertices = np.asarray(path.vertices)
    centre_x, centre_y = vertices.max(axis=0) / 2
    return path.transformed(Affine2D().translate(-centre_x, -centre_y).scale(1 / 72))
