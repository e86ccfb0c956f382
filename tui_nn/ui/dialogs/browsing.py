"""A file picker that filters by part of a name or path."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tui_nn.ui.dialogs.dialog import Choice, PickerDialog, filter_choices


async def browse_files(
    title: str,
    leading_choices: Sequence[Choice[Any]] = (),
    trailing_choices: Sequence[Choice[Any]] = (),
) -> Any:
    """Show a file browser, and return the selected path or None on cancel.

    If the user selects an extra choice listed before or after the paths, return its value.
    """
    text = ""
    while True:
        message = "Type to search, or type a path."
        selection = await PickerDialog(
            title, partial(_list_path_choices, leading_choices, trailing_choices), message, text
        ).wait_for_result()
        if not isinstance(selection, str):
            return selection
        text = selection


def expand_user_path(text: str) -> Path:
    """Convert `text` to a path, expanding ~ and removing NUL characters."""
    return Path(os.path.expanduser(text.replace("\0", "")))  # noqa: PTH111 - Path's own can raise


def _list_path_choices(
    leading_choices: Sequence[Choice[Any]], trailing_choices: Sequence[Choice[Any]], text: str
) -> list[Choice[Any]]:
    """Return the paths that match the search `text`, as choices.

    The value of a directory's choice is the search text that lists that directory.
    """
    directory, name_fragment = os.path.split(text.strip())
    try:
        with os.scandir(expand_user_path(directory)) as listing:
            entries = sorted(
                (entry.name != name_fragment, not entry.is_dir(), entry.name) for entry in listing
            )
    except OSError:
        entries = []
    path_choices: list[Choice[Any]] = []
    if directory and not name_fragment and entries:
        path_choices.append(
            Choice("Read this directory", "one sample per picture", expand_user_path(directory))
        )
    for _, is_file, name in entries:
        if name_fragment.casefold() in name.casefold() and (
            name_fragment.startswith(".") or name[0] != "."
        ):
            path = os.path.join(directory, name)  # noqa: PTH118 - keeps ~ and .. as typed
            path_choices.append(
                Choice(name, "", expand_user_path(path))
                if is_file
                else Choice(f"{name}/", "", f"{path}/")
            )
    if not name_fragment:
        path_choices.append(Choice("../", "", os.path.join(directory, "../")))  # noqa: PTH118
    leading_matches = filter_choices(leading_choices, text)
    has_exact_match = bool(entries) and not entries[0][0]
    return (
        path_choices + leading_matches if has_exact_match else leading_matches + path_choices
    ) + filter_choices(trailing_choices, text)
