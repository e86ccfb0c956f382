"""The dialog that selects, creates, renames and removes classes."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from tui_nn.data.patterns import Label, Patterns
from tui_nn.text.strings import format_count
from tui_nn.ui.dialogs.dialog import Choice, PickerDialog
from tui_nn.ui.widgets.sample_list import format_class_title


@dataclass(frozen=True)
class ClassChoice:
    action: Literal["pick", "make", "rename", "remove"]
    label: Label
    name: str = ""  # The new name, for "rename"


def make_class_picker(
    data: Patterns, selected_label: Label | None, is_relabelling: bool
) -> PickerDialog[ClassChoice]:
    """Create the dialog that selects, creates or renames a class.

    If `is_relabelling` is True, the default action for a new name is to create a class, not to
    rename one.
    """
    message = "Type a name to pick or make a class"
    message += f", or to rename {selected_label.name}." if selected_label else "."
    return PickerDialog(
        "Classes", partial(_list_class_choices, data, selected_label, is_relabelling), message
    )


def _list_class_choices(
    data: Patterns, selected_label: Label | None, is_relabelling: bool, text: str
) -> list[Choice[ClassChoice]]:
    name = text.strip()
    labels = sorted(
        map(data.get_label_by_name, data.classes), key=lambda label: name not in ("", label.name)
    )
    matches = [
        Choice(
            format_class_title(label),
            format_count(int(data.class_counts[label.class_index]), "sample"),
            ClassChoice("pick", label),
        )
        for label in labels
        if name.casefold() in label.name.casefold()
    ]
    if not name and selected_label and selected_label.name in data.classes:
        remove_action = ClassChoice("remove", selected_label)
        return [
            *matches,
            Choice(f"Remove {selected_label.name}", "its samples stay, unlabelled", remove_action),
        ]
    if not name or name in data.classes:
        return matches
    new_name_choices = [
        Choice(f"New class {name}", "", ClassChoice("make", data.get_label_by_name(name)))
    ]
    if selected_label:
        rename_choice = Choice(
            f"Rename {selected_label.name} to {name}",
            "",
            ClassChoice("rename", selected_label, name),
        )
        new_name_choices.insert(
            0 if data.is_index_free(selected_label.class_index) and not is_relabelling else 1,
            rename_choice,
        )
    # What was typed comes first: `a` must not pick `arrow` for someone entering the alphabet.
    return new_name_choices + matches
