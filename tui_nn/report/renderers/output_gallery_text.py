"""An OutputGallery as text: each pattern's picture, and then its outputs."""

from collections.abc import Iterator
from itertools import zip_longest

from tui_nn.report.blocks import OutputGallery
from tui_nn.text.bitmaps import render_bitmap
from tui_nn.text.layout import wrap_text


def render_output_gallery(gallery: OutputGallery, width: int) -> Iterator[str]:
    for index, cells in enumerate(gallery.cells):
        picture = render_bitmap(cells)
        picture_width = max(map(len, picture))
        pairs = zip(gallery.class_names, gallery.outputs[index], strict=True)
        outputs = ", ".join(f"{name}={output:.2f}" for name, output in pairs)
        caption = f"{gallery.format_caption(index, '–')} → {gallery.predictions[index]}"
        text_width = max(30, width - picture_width - 2)
        lines = [*wrap_text(caption, text_width), *wrap_text(outputs, text_width)]
        yield ""
        for picture_line, line in zip_longest(picture, lines, fillvalue=""):
            yield f"{picture_line:<{picture_width}}  {line}".rstrip()
