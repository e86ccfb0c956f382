"""Opening a file or an example, adding one to the open set, and starting a new one."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tui_nn.data import Data, Patterns, Series, Table
from tui_nn.data.patterns import infer_read_signature
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.model_json import is_model_file, load_model
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback, is_step_file
from tui_nn.importers import loading
from tui_nn.training.progress import JobStoppedError
from tui_nn.ui.controller import Controller
from tui_nn.ui.dialogs.browsing import browse_files, expand_user_path
from tui_nn.ui.dialogs.dialog import Choice, PickerDialog, PromptDialog
from tui_nn.ui.dialogs.preview import read_with_prompts
from tui_nn.ui.dialogs.schema import SchemaDialog
from tui_nn.ui.flows.saving import confirm_close, find_unused_name
from tui_nn.workspace import edits, exercises, model_cache, rescues, saved_read_options
from tui_nn.workspace import paths as paths_module
from tui_nn.workspace.document import Document
from tui_nn.workspace.session import Session, StepFileSession

_NEW_FILE_TEMPLATES = {
    "patterns": ("New drawings…", "on a grid of any size", "drawings.pkl"),
    "series": ("New series…", "type or paste numbers", "series.csv"),
    "table": ("New table…", "rows of inputs and targets", "table.csv"),
}


async def choose_file(controller: Controller) -> None:
    """Show the Open dialog, and open the selected path or run the selected flow."""
    selection = await browse_files("Open", _list_open_choices(controller))
    if selection:
        await (_open_file(controller, selection) if isinstance(selection, Path) else selection())


def _list_open_choices(controller: Controller) -> list[Choice[object]]:
    """Return the entries of the Open dialog. Each value is a path or a coroutine function."""
    # Imported here to keep it out of the startup, which also uses this module.
    from tui_nn.ui.flows.exercises import create_random_exercise, prompt_for_exercise

    document = controller.session.document
    choices: list[Choice[object]] = [
        Choice("My samples", "your own, kept for you", partial(_open_file, controller, None))
    ]
    choices += [
        Choice(title, description, partial(_create_file, controller, kind))
        for kind, (title, description, _) in _NEW_FILE_TEMPLATES.items()
    ]
    choices += [
        Choice(
            "Fresh exercise",
            "short numbers, to practise on",
            partial(create_random_exercise, controller),
        ),
        Choice(
            "Type in an exercise…",
            "from a book or a sheet",
            partial(prompt_for_exercise, controller),
        ),
        *_list_example_choices(),
        *(Choice(path.name, "your exercise", path) for path in exercises.list_saved_exercises()),
    ]
    choices += [
        Choice(path.name, "rescued unsaved edits", path) for path in rescues.list_rescue_files()
    ]
    if document.load_result.columns or not (
        document.is_saved_in_place or controller.session.step_file_path
    ):
        reread_choice = Choice[object](
            "Read it another way…", "columns, kind, grid", partial(edit_read_options, controller)
        )
        choices.insert(len(_NEW_FILE_TEMPLATES) + 1, reread_choice)
    if not controller.session.step_file_path:
        choices.insert(
            1, Choice("Add a file…", "to the set that is open", partial(_add_file, controller))
        )
    return choices


async def open_initial_file(
    controller: Controller, options: ReadOptions, exit_app: Callable[[], None]
) -> None:
    """Read the file that was named on the command line."""
    try:
        await _open_file(controller, controller.session.document.path, options)
    except UserError as error:
        controller.fatal_error = error
        exit_app()
    except JobStoppedError:
        exit_app()


async def load_compatible_file(controller: Controller, title: str) -> tuple[Path, LoadResult]:
    """Prompt for a file that is compatible with the open data, and read it."""
    data = controller.session.data
    path = await browse_files(title, trailing_choices=_list_example_choices(data.kind))
    if path is None:
        raise JobStoppedError
    options = ReadOptions(expected_signature=infer_read_signature(data))

    def read_file(
        read_options: ReadOptions, progress_callback: ReadProgressCallback, saved_action: str | None
    ) -> LoadResult:
        load_result, used_options, _ = saved_read_options.load_with_saved_options(
            path, read_options, progress_callback, saved_action
        )
        if read_options != options:  # The user has resolved an ambiguity.
            with suppress(UserError):
                saved_read_options.save_read_options(path, used_options, load_result)
        return load_result

    load_result = await _read_interactively(read_file, path, options)
    data.check_compatible(load_result.data)
    return path, load_result


def _list_example_choices(kind: str | None = None) -> list[Choice[object]]:
    examples_directory = paths_module.get_examples_directory()
    return [
        Choice(name, f"example: {description}", examples_directory / name)
        for name, (example_kind, description) in paths_module.EXAMPLES.items()
        if kind in (None, example_kind)
    ]


async def _open_file(
    controller: Controller, path: Path | None, options: ReadOptions | None = None
) -> None:
    """Open a data, step or model file.

    `options` is set only for the file that was named on the command line.
    """
    if path and not options and is_model_file(path):
        _load_model_file(controller, path)
        return
    if not await confirm_close(controller):
        return
    session: Session
    if path and is_step_file(path):
        session = StepFileSession(path, {})
    else:
        training_options = controller.session.options if options else {}
        session = await _read_session(path, options or ReadOptions(), training_options)
    await controller.set_session(session)


def _load_model_file(controller: Controller, path: Path) -> None:
    session = controller.session
    session.require_data("apply a model to", "Open the data first.")
    model = load_model(path)
    if model.fingerprint != session.data.fingerprint:
        # The class ids refer to other data, so the model's class names are used.
        model = replace(model, class_ids=())
    run = model_cache.create_run_from_model(model, session.data)
    session.options = model.options
    session.select_run(run)
    controller.display.update_from_session()
    controller.notify_user(f"{path.name} is the model now, with its settings.", "success")


async def _read_session(
    path: Path | None,
    options: ReadOptions,
    training_options: dict[str, Any],
    is_user_choice: bool = False,
) -> Session:
    """Read `path` into a session, and save the read options that the user chose.

    With `is_user_choice`, `options` come from a dialog and replace the saved options.
    """
    initial_options = options

    def read_file(
        read_options: ReadOptions, progress_callback: ReadProgressCallback, saved_action: str | None
    ) -> Session:
        session = Session.open(
            path,
            read_options,
            training_options,
            progress_callback,
            "skip" if is_user_choice else saved_action,
        )
        if is_user_choice or read_options != initial_options:
            # A failure to save the options must not prevent opening the file.
            with suppress(UserError):
                saved_read_options.save_read_options(
                    edit_path, session.document.options, session.document.load_result
                )
        return session

    edit_path = paths_module.resolve_edit_path(path)[0]
    return await _read_interactively(read_file, edit_path, options)


async def _read_interactively[Result](
    read_file: Callable[[ReadOptions, ReadProgressCallback, str | None], Result],
    path: Path,
    options: ReadOptions,
) -> Result:
    """Call `read_file`, prompting the user to resolve ambiguities and stale saved options."""
    saved_action = None

    def read_with_action(
        _: Path, read_options: ReadOptions, progress_callback: ReadProgressCallback
    ) -> Result:
        return read_file(read_options, progress_callback, saved_action)

    while True:
        try:
            return await read_with_prompts(read_with_action, path, options)
        except saved_read_options.StaleOptionsError as error:
            choices = [
                Choice(action.capitalize(), description, action)
                for action, description in saved_read_options.SAVED_ACTIONS.items()
            ]
            saved_action = await PickerDialog(
                "Saved read options", choices, error.message
            ).wait_for_result()
            if saved_action is None:
                raise JobStoppedError from None


async def edit_read_options(controller: Controller) -> None:
    """Show the schema dialog, and reopen the file with the options chosen in it."""
    session, document = controller.session, controller.session.document
    if not await confirm_close(controller):
        return
    load_result = await read_with_prompts(loading.load_file, document.path, document.options)
    if (
        options := await SchemaDialog(
            document.path, document.options, load_result
        ).wait_for_result()
    ) is not None:
        is_same_kind = options.kind in (None, session.data.kind)
        new_session = await _read_session(
            document.path, options, session.options if is_same_kind else {}, True
        )
        await controller.set_session(new_session)
        controller.notify_load_result(new_session.document.load_result)


async def _add_file(controller: Controller) -> None:
    _, load_result = await load_compatible_file(controller, "Add to the open set")
    controller.apply_edit(edits.make_add_edit(load_result.data, controller.session.data))
    text = " ".join([f"Added {load_result.summary}; u takes them out.", *load_result.warnings])
    controller.notify_success(text)


async def _create_file(controller: Controller, kind: str) -> None:
    title, _, name = _NEW_FILE_TEMPLATES[kind]
    title = title.rstrip("…")
    data: Data | None = Series([])
    if kind == "patterns":
        data = await PromptDialog(
            title, "The grid's size, as WIDTHxHEIGHT:", _parse_grid, "5x5"
        ).wait_for_result()
    elif kind == "table":
        message = "The columns: inputs, then ->, then targets."
        data = await PromptDialog(title, message, _parse_columns, "x1, x2 -> y").wait_for_result()
    if data is None or not await confirm_close(controller):
        return

    def create_document(text: str) -> Document:
        if os.path.lexists(expand_user_path(text)):
            raise UserError(f"{text or 'That path'} exists already.", "Choose another name.")
        return Document.create(expand_user_path(text), data)

    if document := await PromptDialog(
        title, "The file to keep it in:", create_document, find_unused_name(name)
    ).wait_for_result():
        await controller.set_session(Session(document, {}))


def _parse_grid(text: str) -> Patterns:
    return Patterns.create_empty(ReadOptions.parse(grid=text).grid)


def _parse_columns(text: str) -> Table:
    """Create an empty table from `text` of the form "input, input -> target"."""
    column_groups = [
        [name.strip() for name in column_group.split(",")] for column_group in text.split("->")
    ]
    if len(column_groups) != 2 or not all(map(all, column_groups)):
        raise UserError(
            f"{text!r} is not a list of columns.", "Expected format: width, height -> area"
        )
    inputs, targets = column_groups
    return Table(np.zeros((0, len(inputs))), np.zeros((0, len(targets))), inputs, targets)
