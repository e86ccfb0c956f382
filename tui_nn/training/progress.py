"""Progress reporting and cancellation for long-running jobs."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tui_nn.model import Model


@dataclass(frozen=True)
class Progress:
    """The state of a running job, as passed to its progress callback."""

    stage: str  # Empty for the stage that gives the final model
    fraction_done: float  # Of the stage, from 0 to 1
    architecture: str = ""
    loss_name: str = ""
    epochs: int = 0  # Planned total
    first_epoch: int = 0  # Zero-based epoch of the first item in `errors`
    errors: tuple[float, ...] = ()  # Losses since the previous report
    test_errors: tuple[float, ...] = ()
    model: Model | None = None  # Has the current weights


# Called when a stage starts, then about ten times a second. Returns True to stop.
ProgressCallback = Callable[[Progress], bool | None]


class JobStoppedError(Exception):
    """The progress callback stopped a job that has no partial result."""


def scale_progress(
    progress_callback: ProgressCallback | None,
    stage: str,
    part_index: int = 0,
    part_count: int = 1,
    concurrent_count: int = 1,
) -> ProgressCallback:
    """Return a callback that maps a part's progress to that of a job with `part_count` parts.

    The callback covers `concurrent_count` parts from `part_index`. If `progress_callback` asks to
    stop, it raises JobStoppedError, because a partly trained model is of no use to the job.
    """

    def report_progress(progress: Progress) -> None:
        stage_name = f"{stage} {progress.stage}".strip()
        fraction_done = (part_index + concurrent_count * progress.fraction_done) / part_count
        if progress_callback and progress_callback(
            replace(progress, stage=stage_name, fraction_done=fraction_done)
        ):
            raise JobStoppedError

    return report_progress
