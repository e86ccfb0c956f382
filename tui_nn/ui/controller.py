"""The operations available to views and flows: edits, jobs and notifications."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from textual.timer import Timer
from textual.worker import Worker

from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.text.strings import format_list
from tui_nn.training.progress import JobStoppedError, Progress
from tui_nn.ui.worker.client import WorkerProcess
from tui_nn.workspace import crash_log, rescues
from tui_nn.workspace import paths as paths_module
from tui_nn.workspace.edits import Edit
from tui_nn.workspace.jobs import Job
from tui_nn.workspace.session import Session

_REDRAW_INTERVAL_SECONDS = 0.15  # Shorter gives smoother progress plots, and more terminal traffic
_DEFERRED_UPDATE_SECONDS = 1e-4  # Lets the caller of run_job store the result before the redraw


class Display(Protocol):
    """The interface of the main screen that the controller and the flows use."""

    notice: tuple[str, str] | None

    def update_from_session(self) -> None: ...
    def show_progress(self) -> None: ...
    def set_notice(self, notice: tuple[str, str] | None) -> None: ...
    def prompt_save_as(self) -> None: ...
    def request_quit(self) -> None: ...
    async def show_first_view(self) -> None: ...
    async def rebuild_views(self) -> None: ...
    def set_timer(self, delay: float, callback: Callable[[], None]) -> Timer: ...
    def run_worker(self, work: Coroutine[Any, Any, None]) -> Worker[None]: ...


class Controller:
    """The mediator between the session, the worker process and the main screen."""

    display: Display

    def __init__(self, session: Session) -> None:
        self.session = session
        self.worker_process = WorkerProcess()
        self._job_lock = asyncio.Lock()
        self.exit_message = ""  # Printed once the terminal is restored
        self.fatal_error: UserError | None = None  # The error that terminated the app
        self.pending_outputs: list[str] = []
        self.quits_when_finished = False
        self._announced_rescues: list[Path] = []

    def notify_user(self, text: str, role: str = "") -> None:
        self.display.set_notice((text, role))

    def show_error(self, error: UserError) -> None:
        self.notify_user(str(error), "error")

    def notify_success(self, text: str) -> None:
        """Show `text` as a success, unless another notice is already displayed."""
        if not self.display.notice:
            self.notify_user(text, "success")

    def notify_load_result(self, load_result: LoadResult) -> None:
        hints = ["c shows the columns."] if len(load_result.columns) > 1 else []
        text = " ".join([f"Read {load_result.summary}.", *load_result.warnings, *hints])
        self.notify_user(text, "warning" if load_result.warnings else "")

    def notify_file_opened(self) -> None:
        """Show the notices for a newly opened file.

        Show its save error, else that it is new, else its load summary if it has warnings or read
        options or was imported. Also list the rescue files, which hold edits that an earlier run
        could not save.
        """
        document = self.session.document
        load_result = document.load_result
        if document.save_error:
            self.show_error(document.save_error)
        elif document.is_new:  # Otherwise a mistyped name looks like data loss.
            self.notify_user(f"Started the new file {document.path.name}. ? shows the keys.")
        elif (
            load_result.warnings
            or document.options.values
            or (load_result.summary and not load_result.is_saved_in_place)
        ):
            self.notify_load_result(load_result)
        self._announced_rescues = rescues.list_unannounced_rescue_files()
        if self._announced_rescues:
            names = format_list([str(path) for path in self._announced_rescues], 2)
            previous_notice = self.display.notice[0] if self.display.notice else ""
            text = f"Unsaved edits from last time are in {names}. Press o to open them."
            self.notify_user(f"{text} {previous_notice}".strip(), "warning")

    def acknowledge_rescues(self) -> None:
        """Record that the user has seen the notice on rescue files, so that it is not repeated."""
        while self._announced_rescues:
            rescues.mark_announced(self._announced_rescues.pop())

    def show_save_error(self) -> None:
        """Report an edit that was discarded or could not be saved, if there is one."""
        document = self.session.document
        if document.discarded_edit_error:
            self.show_error(document.discarded_edit_error)
            document.discarded_edit_error = None
        elif document.has_unsaved_edits and document.save_error:
            self.notify_user(
                f"Not saved. {document.save_error.message} Press w to save elsewhere.", "error"
            )

    def start_flow(self, flow: Coroutine[Any, Any, object]) -> None:
        """Run the coroutine `flow` in a Textual worker, and show any error that it raises."""

        async def run_with_error_handling() -> None:
            try:
                with suppress(JobStoppedError):
                    await flow
            except Exception as error:
                self.show_error(crash_log.to_user_error(error))

        paths_module.leave_deleted_directory()
        self.display.run_worker(run_with_error_handling())

    @contextmanager
    def defer_quit(self, output_name: str) -> Iterator[None]:
        """Postpone quitting until `output_name` is written. An exception cancels the quit."""
        self.pending_outputs.append(output_name)
        try:
            yield
        except BaseException:
            self.quits_when_finished = False
            raise
        finally:
            self.pending_outputs.remove(output_name)
        if self.quits_when_finished and not self.pending_outputs:
            self.quits_when_finished = False
            self.display.request_quit()

    async def set_session(self, session: Session) -> None:
        """Switch to `session`, cancelling the jobs of the current one that write no files."""
        self.session.jobs.cancel_session_jobs()
        self.session, session.jobs = session, self.session.jobs
        await self.display.rebuild_views()
        self.notify_file_opened()

    def apply_edit(self, edit: Edit, success_message: str = "") -> None:
        self.session.clear_noise_history()
        self.modify_document(partial(self.session.document.apply_edit, edit))
        if success_message:
            self.notify_success(success_message)

    def modify_document(self, operation: Callable[[], object]) -> object:
        """Call `operation`, refresh the display, report save errors, and return its result."""
        document = self.session.document
        was_saved, previous_backup_path = not document.has_unsaved_edits, document.damaged_copy_path
        try:
            result = operation()
        finally:  # A rejected edit may still have merged another window's changes.
            self.display.update_from_session()
        self.show_save_error()
        if document.has_unsaved_edits and was_saved:
            self.display.prompt_save_as()
        elif document.damaged_copy_path != previous_backup_path:
            self.notify_user(
                f"Saved. The damaged file is kept as {document.damaged_copy_path}.", "warning"
            )
        return result

    def poll_file(self) -> None:
        """Reload the file and refresh the display if another window has changed it."""
        if self.session.document.reload_if_changed():
            self.display.update_from_session()
            self.show_save_error()

    def begin_job(self, title: str, is_training: bool = False, writes_files: bool = False) -> Job:
        """Queue a job named `title`, and notify the user if it has to wait."""
        job = Job(title, is_training=is_training, writes_files=writes_files)
        if blocking_job := self.session.jobs.add(job):
            self.notify_user(f"The {title} starts after the {blocking_job.title}, which Esc stops.")
        return job

    async def run_job[Result](
        self, job: Job, build_work: Callable[[], Callable[..., Result]]
    ) -> Result:
        """Run `build_work()` in the worker process. Raise JobStoppedError if it has no result.

        `build_work` is called once the earlier jobs have ended, so it sees their results.
        """
        jobs = self.session.jobs
        # A job that ends at once shows only its result.
        next_redraw_time = time.monotonic() + _REDRAW_INTERVAL_SECONDS / 3

        def display_progress() -> None:
            was_visible, job.is_visible = job.is_visible, True
            if was_visible:
                self.display.show_progress()
            else:
                self.display.update_from_session()

        def handle_progress(progress: Progress) -> bool:
            nonlocal next_redraw_time
            job.record_progress(progress)
            if time.monotonic() >= next_redraw_time and not job.is_cancelled:
                display_progress()
                next_redraw_time = time.monotonic() + _REDRAW_INTERVAL_SECONDS
            return job.is_stopping

        timer = self.display.set_timer(_REDRAW_INTERVAL_SECONDS, display_progress)
        try:
            async with self._job_lock:
                try:
                    if not job.is_cancelled:
                        result = await self.worker_process.run_job(build_work(), handle_progress)
                except UserError:
                    if not job.is_cancelled:
                        raise
            if job.is_cancelled:
                raise JobStoppedError
            return result
        except JobStoppedError:
            if job.writes_files or jobs.current is job:
                self.notify_user(f"Stopped the {job.title}.")
            raise
        finally:
            timer.stop()
            jobs.remove(job)
            self.display.set_timer(_DEFERRED_UPDATE_SECONDS, self.display.update_from_session)
