"""The flow that labels unlabelled samples in order."""

from tui_nn.data.patterns import Patterns
from tui_nn.errors import UserError
from tui_nn.formats.label_lists import repeat_labels
from tui_nn.formats.read_options import READ_OPTIONS
from tui_nn.text.strings import format_count
from tui_nn.ui.controller import Controller
from tui_nn.ui.dialogs.dialog import PromptDialog
from tui_nn.workspace import edits


async def label_in_order(controller: Controller) -> None:
    """Prompt for a list of labels, and assign it to the unlabelled samples as one edit."""
    data = controller.session.data
    assert isinstance(data, Patterns)
    if not (sample_count := int((~data.has_target).sum())):
        raise UserError("No sample is unlabelled.", "To relabel one, press n in the list.")

    def make_edit(text: str) -> edits.Edit:
        revision = controller.session.document.revision  # Another window may have changed it.
        assert isinstance(revision.data, Patterns)
        labels = repeat_labels(READ_OPTIONS["labels"].parse(text), revision.data)
        return edits.make_label_edit(revision, labels)

    count_text = format_count(sample_count, "sample")
    message = (
        f"Labels for {count_text} without one, in order, such as A-Z, 0-9 or cat,dog. "
        "A shorter list repeats:"
    )
    if edit := await PromptDialog("Label in order", message, make_edit).wait_for_result():
        controller.apply_edit(edit, f"Labelled {count_text}; u undoes it.")
