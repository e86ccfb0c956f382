"""Application of the read option `labels` to a loaded file."""

import re
from dataclasses import replace

from tui_nn.data import Patterns
from tui_nn.data.arrays import order_classes
from tui_nn.formats.label_lists import repeat_labels
from tui_nn.formats.load_result import LoadResult
from tui_nn.text.strings import format_count

_UNLABELLED_NOTE = re.compile(r", (no labels|[\d,]+ with no label)")


def apply_labels(load_result: LoadResult, items: tuple[str, ...]) -> LoadResult:
    """Label the unlabelled patterns of `load_result` in order, or mark the option as unused."""
    data = load_result.data
    if not isinstance(data, Patterns):
        return load_result
    unused_options = dict(load_result.unused_options)
    if data.has_target.all():
        unused_options["labels"] = (
            "The option labels does not apply, because no sample is unlabelled."
        )
        return replace(load_result, unused_options=unused_options)
    unused_options.pop("labels", None)
    labels = repeat_labels(items, data)
    new_classes = order_classes(name for name in dict.fromkeys(labels) if name not in data.classes)
    classes, class_ids = (*data.classes, *new_classes), (*data.class_ids, *new_classes)
    index_by_name = {name: index for index, name in enumerate(classes)}
    class_indices = data.class_indices.copy()
    class_indices[~data.has_target] = [index_by_name[name] for name in labels]
    labelled_data = Patterns.from_indices(data.cells, class_indices, classes, class_ids)
    labelled_data.uncropped_cells = data.uncropped_cells
    note = f", {format_count(len(set(labels)), 'class')} assigned in order"
    summary, replacement_count = _UNLABELLED_NOTE.subn(note, load_result.summary)
    return replace(
        load_result,
        data=labelled_data,
        summary=summary if replacement_count else summary + note,
        is_saved_in_place=False,  # A read option must not change the file.
        unused_options=unused_options,
    )
