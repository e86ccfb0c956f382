"""The queue of long-running jobs, in the order in which the worker process runs them."""

from array import array
from dataclasses import dataclass, field

from tui_nn.model import Model
from tui_nn.training.progress import Progress


@dataclass(eq=False)
class Job:
    """The state and progress of one request to the worker process."""

    title: str
    is_training: bool = False
    writes_files: bool = False  # Such a job is never preempted
    is_stopping: bool = False
    is_visible: bool = False
    is_cancelled: bool = False  # Its file was closed, so its result is discarded
    recipe_name: str = ""  # Set for training jobs only
    progress: Progress = field(default_factory=lambda: Progress("", 0))
    errors: array[float] = field(default_factory=lambda: array("d"))
    test_errors: array[float] = field(default_factory=lambda: array("d"))
    model: Model | None = None  # With the most recently reported weights

    def record_progress(self, progress: Progress) -> None:
        self.progress = progress
        self.errors[progress.first_epoch :] = array("d", progress.errors)
        self.test_errors[progress.first_epoch :] = array("d", progress.test_errors)
        self.model = progress.model or self.model


class JobQueue:
    """The pending worker jobs. A newer job preempts those that write no files."""

    def __init__(self) -> None:
        self._jobs: list[Job] = []

    @property
    def current(self) -> Job | None:
        return min(self._jobs, key=lambda job: job.is_stopping, default=None)

    @property
    def is_training(self) -> bool:
        return any(job.is_training and not job.is_stopping for job in self._jobs)

    @property
    def has_pending_run(self) -> bool:
        """Whether a running or stopping training job has not yet returned its model."""
        return any(job.is_training for job in self._jobs)

    def add(self, job: Job) -> Job | None:
        """Append `job`, and return the job that it must wait for, if any.

        Unless `job` writes files, it stops the preemptible jobs.
        """
        if not job.writes_files:
            self.stop_preemptible_jobs()
        self._jobs.append(job)
        return None if self.current is job else self.current

    def remove(self, job: Job) -> None:
        if not job.is_cancelled:
            self._jobs.remove(job)

    def cancel_session_jobs(self) -> None:
        """Stop and remove the jobs of the open file, except those that write files."""
        for job in self._jobs:
            if not job.writes_files:
                job.is_stopping = job.is_cancelled = True
        self._jobs = [job for job in self._jobs if job.writes_files]

    def stop_current(self) -> None:
        if self.current:
            self.current.is_stopping = True

    def stop_preemptible_jobs(self) -> None:
        """Request a stop of every job that writes no files, since those can be repeated."""
        for job in self._jobs:
            job.is_stopping |= not job.writes_files
