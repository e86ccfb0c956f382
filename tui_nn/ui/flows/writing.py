"""Export of the data, the model and the lab report."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from tui_nn import export, storage
from tui_nn.data import Data, Patterns
from tui_nn.data.noise import NoiseOptions, make_noisy_data
from tui_nn.errors import UserError
from tui_nn.evaluation.sweeps import Sweep
from tui_nn.formats import writing
from tui_nn.formats.model_json import save_model
from tui_nn.formats.output_paths import SUFFIX_DESCRIPTIONS
from tui_nn.model import Model
from tui_nn.report.builder import ReportRequest, write_report
from tui_nn.training.progress import ProgressCallback
from tui_nn.ui.controller import Controller
from tui_nn.ui.dialogs.dialog import Choice, PickerDialog, PromptDialog, filter_choices
from tui_nn.ui.flows.noise import prompt_noise_options
from tui_nn.ui.flows.saving import describe_conversion, prompt_output_path, save_document_as
from tui_nn.workspace import paths as paths_module
from tui_nn.workspace.session import Session

Flow = Callable[[Controller], Awaitable[None]]


async def choose_output(controller: Controller) -> None:
    session = controller.session
    session.require_data("write", "Press o to open some data.")
    choices: list[Choice[Flow]] = [
        Choice("Lab report…", "page, figures and tables", _write_lab_report)
    ]
    for title, write_flow, suffixes in (
        ("Data", _write_data, writing.list_suffixes(session.data)),
        ("Model", _write_model, (".json", *export.SUFFIXES)),
    ):
        choices += [
            Choice(
                f"{title} as {SUFFIX_DESCRIPTIONS[suffix]}…", suffix, partial(write_flow, suffix)
            )
            for suffix in suffixes
        ]
    if isinstance(session.data, Patterns):
        choices.append(Choice("Noisy copies…", "of each sample, as data", _write_noisy_copies))
    save_as_choice = Choice[Flow]("Save as…", "and continue editing there", save_document_as)
    choices.insert(0 if session.document.has_unsaved_edits else len(choices), save_as_choice)
    if flow := await PickerDialog("Write", partial(filter_choices, choices)).wait_for_result():
        with controller.defer_quit("file"):
            await flow(controller)


def write_output(
    content: Data | Model, suffix: str, path: Path, progress_callback: ProgressCallback
) -> None:
    """Write `content` to `path` in the format of `suffix`. Runs in the worker process."""
    if isinstance(content, Data):
        storage.write_bytes(path, writing.encode_data(content, suffix))
    elif suffix in export.SUFFIXES:
        storage.write_bytes(path, export.export_model(content, suffix, path.stem))
    else:
        save_model(content, path)


async def _write_data(suffix: str, controller: Controller) -> None:
    session = controller.session
    conversion_note = describe_conversion(session.document)
    format_note = writing.describe_data_loss(session.data, suffix)
    message = " ".join(filter(None, [conversion_note, format_note, "Write to:"]))
    path = await prompt_output_path(
        controller, "Write", message, session.document.path.stem + suffix
    )
    job = controller.begin_job("export", writes_files=True)
    await controller.run_job(job, lambda: partial(write_output, session.data, suffix, path))
    _notify_written(controller, f"Wrote {path}.", [conversion_note] if conversion_note else [])


def write_noisy_data(
    data: Data, options: NoiseOptions, path: Path, progress_callback: ProgressCallback
) -> None:
    """Write noisy copies of `data` to `path`. Runs in the worker process."""
    write_output(make_noisy_data(data, options), path.suffix.lower(), path, progress_callback)


async def _write_noisy_copies(controller: Controller) -> None:
    session = controller.session
    patterns = session.get_data_as(Patterns)
    options = await prompt_noise_options(patterns, session.noise_options, is_single_level=True)
    if options is None:
        return
    default_name = f"{session.document.path.stem}-noisy.csv"
    path = await prompt_output_path(controller, "Noisy copies", "Write to:", default_name)
    job = controller.begin_job("export", writes_files=True)
    await controller.run_job(job, lambda: partial(write_noisy_data, patterns, options, path))
    data_loss = writing.describe_data_loss(patterns, path.suffix.lower())
    _notify_written(controller, f"Wrote {path}.", [data_loss] if data_loss else [])


async def _write_model(suffix: str, controller: Controller) -> None:
    """Write the selected model, or the model being trained once training has ended."""
    session, notes = controller.session, []

    def get_model() -> Model:
        if not session.model:
            raise UserError("There is no model yet.", "Press t to train one.")
        return session.model

    def build_work() -> Callable[..., None]:
        if session.is_stale:
            notes.append("The data has changed since it was trained.")
        return partial(write_output, get_model(), suffix, path)

    if not session.jobs.has_pending_run:
        get_model()
    default_name = f"{session.document.path.stem}_model{suffix}"
    path = await prompt_output_path(controller, "Write", "Write to:", default_name)
    await controller.run_job(controller.begin_job("export", writes_files=True), build_work)
    _notify_written(controller, f"Wrote {path}.", notes)


async def _write_lab_report(controller: Controller) -> None:
    session, document = controller.session, controller.session.document

    options = session.model.options if session.model else session.options

    def parse_sweeps(text: str) -> list[str]:
        for sweep in Sweep.parse_all(text.split(), options):
            sweep.check_applicable(session.data.kind)
        return text.split()

    message = "To compare settings, type them like hidden=2,4,8. For none, press Enter."
    sweep_specs = await PromptDialog("Lab report", message, parse_sweeps).wait_for_result()
    if sweep_specs is None:
        return
    default_name = f"{document.path.stem}-report"
    output_directory = await prompt_output_path(
        controller, "Lab report", "Write to the directory:", default_name, is_directory=True
    )
    written_report = await controller.run_job(
        controller.begin_job("report", writes_files=True),
        lambda: partial(write_report, _build_request(session, output_directory, sweep_specs)),
    )
    _notify_written(
        controller,
        f"Wrote {written_report.page_path}, with its figures and tables.",
        written_report.notes,
    )


def _build_request(
    session: Session, output_directory: Path, sweep_specs: list[str]
) -> ReportRequest:
    document = session.document
    test_set = session.test_file and (
        paths_module.format_relative_path(session.test_file[0]),
        session.test_file[1],
    )
    # The report's command needs a copy of the data if edits are in no file, or if it would apply
    # this file's read options to the test file too.
    needs_copy = document.has_unsaved_edits or (test_set and document.options.values)
    return ReportRequest(
        session.data,
        "-" if needs_copy else paths_module.format_relative_path(document.path),
        output_directory,
        document.options.values,
        session.options,
        sweep_specs,
        test_set=test_set,
        force=True,
        model=session.model and replace(session.model, history=None),
        name=document.path.name,
        noise_options=session.noise_options,
    )


def _notify_written(controller: Controller, message: str, notes: list[str]) -> None:
    """Show `message` and `notes`, and print them after the exit if a quit is pending."""
    text = " ".join([message, *notes])
    controller.notify_user(text, "warning" if notes else "success")
    if controller.quits_when_finished:
        controller.exit_message = text
