"""Prompts for output paths, and the handling of unsaved edits on close and quit."""

import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from textual.screen import Screen

from tui_nn.errors import UserError
from tui_nn.formats.output_paths import check_output, check_suffix
from tui_nn.report.output_directory import contains_report
from tui_nn.text.strings import format_list
from tui_nn.training.progress import JobStoppedError
from tui_nn.ui.controller import Controller
from tui_nn.ui.dialogs.browsing import expand_user_path
from tui_nn.ui.dialogs.dialog import Choice, PickerDialog, PromptDialog, confirm_action
from tui_nn.workspace.document import Document


def find_unused_name(name: str) -> str:
    """Return an unused path for `name`, adding -2, -3, ... to its stem if needed.

    The path is in the working directory if that is writable, else in the home directory.
    """
    path = Path(name) if os.access(".", os.W_OK) else Path("~", name)
    numbered_paths = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(
        str(candidate)
        for candidate in itertools.chain([path], numbered_paths)
        if not os.path.lexists(expand_user_path(str(candidate)))
    )


async def prompt_output_path(
    controller: Controller, title: str, message: str, default_name: str, is_directory: bool = False
) -> Path:
    """Prompt for a writable path, confirming an overwrite. Raise JobStoppedError on cancel."""
    document_path = controller.session.document.path

    def parse_path(text: str) -> Path:
        if not text:
            raise UserError("The path is empty.", f"Type a name, such as {default_name}.")
        if not is_directory:
            suffix = Path(default_name).suffix
            if text.endswith("/") or text == "~":
                raise UserError(f"{text} is a directory.", "Add a name for the file.")
            text += "" if Path(text).suffix else suffix
            check_suffix(text, suffix, hint="The other formats are under w.")
            check_output(expand_user_path(text), [document_path])
        return expand_user_path(text)

    text = find_unused_name(default_name)
    while path := await PromptDialog(title, message, parse_path, text).wait_for_result():
        exists = contains_report(path) if is_directory else os.path.lexists(path)
        overwrite_warning = (
            f"{path} holds a report. What you wrote in it is kept."
            if is_directory
            else f"{path} exists."
        )
        if not exists or await confirm_action(title, overwrite_warning, "Replace it"):
            return path
        text = str(path)
    raise JobStoppedError


def describe_conversion(document: Document) -> str:
    """Describe the information that saving an imported `document` omits, else return ""."""
    if document.is_saved_in_place:
        return ""
    columns = document.load_result.columns
    ignored_names = [repr(column.name) for column in columns if column.role == "ignored"]
    losses = []
    if ignored_names:
        noun = "column" if len(ignored_names) == 1 else "columns"
        losses.append(f"omits the ignored {noun} {format_list(ignored_names, 8)}")
    if columns:
        losses.append("respells numbers (007 becomes 7; past 15 digits they are rounded)")
    description = " and ".join(losses) or "holds only the samples that were read"
    return f"The copy {description}. {document.path.name} is untouched."


async def save_document_as(controller: Controller) -> None:
    """Prompt for a path until the document is saved there. Later edits are saved there too."""
    document = controller.session.document
    save_error, conversion_note = document.save_error, describe_conversion(document)
    try:
        while True:
            cause = (
                f"{save_error.message} Your edit is kept, but is not saved yet."
                if save_error
                else ""
            )
            message = " ".join(filter(None, [cause, conversion_note, "Save to:"]))
            default_name = document.path.stem + document.data.suffix
            path = await prompt_output_path(controller, "Save as", message, default_name)
            try:
                document.save_as(path)
                break
            except UserError as error:
                save_error = error
    finally:
        controller.show_save_error()
    controller.display.update_from_session()
    notice = f"Saved as {path}, where your edits now go. {conversion_note}".strip()
    controller.notify_user(notice, "warning" if conversion_note else "success")


async def confirm_close(controller: Controller) -> bool:
    """Return whether the document may be closed, prompting if it has unsaved edits."""
    document = controller.session.document
    if document.has_unsaved_edits:
        document.retry_save()
    if not document.has_unsaved_edits:
        return True
    choices = [Choice("Save them elsewhere…", "", "save"), Choice("Discard them", "", "drop")]
    dialog = PickerDialog("Unsaved edits", choices, "Some edits are not saved.", classes="leaving")
    selection = await dialog.wait_for_result()
    if selection == "save":
        await save_document_as(controller)
    return selection is not None


def request_quit(controller: Controller, screen: Screen[Any], exit_app: Callable[[], None]) -> None:
    """Call `exit_app` after handling pending outputs and prompting about unsaved edits.

    `screen` is the active screen, which may be a modal dialog.
    """
    session = controller.session

    async def exit_if_confirmed() -> None:
        if await confirm_close(controller):
            exit_app()

    if controller.pending_outputs and not (screen.is_modal or controller.quits_when_finished):
        controller.quits_when_finished = True
        controller.notify_user(
            f"Quitting once the {controller.pending_outputs[0]} is written. q quits at once."
        )
        return
    if session.job and session.job.writes_files:
        controller.exit_message = f"The {session.job.title} was not finished."
    if session.document.has_unsaved_edits and not screen.has_class("leaving"):
        controller.start_flow(exit_if_confirmed())
    else:
        exit_app()
