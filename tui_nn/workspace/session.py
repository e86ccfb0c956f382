"""The state of one open file: its training options, its runs and the selected model."""

from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, override

from tui_nn.data import Data, Patterns
from tui_nn.data.noise import NoiseOptions
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback
from tui_nn.formats.step_toml import read_step_file
from tui_nn.model import Model
from tui_nn.nn.recipe import Recipe, check_options_applicable, make_recipe
from tui_nn.text.numbers import format_number
from tui_nn.workspace import model_cache
from tui_nn.workspace.document import Document
from tui_nn.workspace.drawing_buffer import DrawingBuffer
from tui_nn.workspace.jobs import Job, JobQueue
from tui_nn.workspace.model_cache import TrainingRun

_MAX_RUNS_WITH_HISTORY = 3  # Number of recent runs that retain snapshots: playback against memory


class Session:
    """An open data file with its training options, runs and jobs."""

    step_file_path: Path | None = None  # Set by StepFileSession only

    def __init__(self, document: Document, options: dict[str, Any]) -> None:
        self.document = document
        self.options = options  # Keyword arguments of make_recipe
        self.test_file: tuple[Path, Data] | None = None  # A second file to score on
        self.noise_options = NoiseOptions()  # For the noise curve, in the Test view and the report
        self.runs: list[TrainingRun] = []
        self.run: TrainingRun | None = None
        self.jobs = JobQueue()
        self.is_log_scale = True  # Y axis of the loss curves
        self._selected_run_recipe = self.recipe
        # Cached, because views detect a change by the identity of the model.
        self._get_display_model = lru_cache(3)(self._build_display_model)
        self.snapshot_index: int | None = None  # Index of the displayed snapshot
        self.playback_token: object = None  # Identifies the active playback
        self._restore_cached_run()

    def _restore_cached_run(self) -> None:
        if run := model_cache.load_cached_model(self.document.path, self.data):
            self.select_run(run)

    @classmethod
    def open(
        cls,
        path: Path | None,
        read_options: ReadOptions,
        options: dict[str, Any],
        progress_callback: ReadProgressCallback | None = None,
        saved_action: str | None = None,
    ) -> Session:
        """Open the data file `path`. Raise UserError if the training `options` do not apply."""
        document = Document.open(path, read_options, progress_callback, saved_action)
        check_options_applicable(options, document.data.kind)
        return cls(document, options)

    @classmethod
    def create_placeholder(cls, path: Path, options: dict[str, Any]) -> Session:
        """Create an empty session to display while `path` is being read."""
        return cls(_create_empty_document(path), options)

    def require_data(self, purpose: str, hint: str) -> None:
        """Raise UserError with `hint` if the session has no data for `purpose`, a verb phrase."""

    @property
    def data(self) -> Data:
        return self.document.data

    def get_data_as[DataType: Data](self, data_class: type[DataType]) -> DataType:
        """Return the data narrowed to `data_class`, for a view of one data kind."""
        assert isinstance(self.data, data_class)
        return self.data

    @cached_property
    def drawing(self) -> DrawingBuffer:
        return DrawingBuffer(*self.get_data_as(Patterns).grid)

    def clear_noise_history(self) -> None:
        """Clear the drawing's noise history, so that undo reverts the latest edit instead."""
        if "drawing" in vars(self):
            self.drawing.clear_noise_history()

    @property
    def job(self) -> Job | None:
        return self.jobs.current

    @property
    def model(self) -> Model | None:
        """The selected model, with the current names of its classes."""
        return (
            self._get_display_model(self.run.model, None, self.data.classes, self.data.class_ids)
            if self.run
            else None
        )

    @property
    def live_model(self) -> Model | None:
        """The model being trained, once its job has run long enough to be displayed."""
        return self.job.model if self.job and self.job.is_training and self.job.is_visible else None

    @property
    def displayed_model(self) -> Model | None:
        """The model to display: the live model, else a snapshot, else the selected model."""
        live_model, cache_keys = self.live_model, (self.data.classes, self.data.class_ids)
        if live_model:
            return self._get_display_model(live_model, None, *cache_keys)
        return (
            self._get_display_model(self.run.model, self.snapshot_index, *cache_keys)
            if self.run
            else None
        )

    def _build_display_model(self, model: Model, snapshot_index: int | None, *_: object) -> Model:
        """Return `model` with the weights of `snapshot_index` and the current class names.

        The arguments in `_` are unused, except as part of the cache key.
        """
        return model_cache.apply_current_class_names(
            model if snapshot_index is None else model.at_snapshot(snapshot_index), self.data
        )

    @property
    def epoch(self) -> float | None:
        """The epoch of the displayed snapshot, or None if no snapshot is displayed."""
        history = self.run and self.run.model.history
        return (
            history.epochs[self.snapshot_index]
            if history and self.snapshot_index is not None
            else None
        )

    @property
    def recipe(self) -> Recipe:
        return make_recipe(**self.options)

    @property
    def is_stale(self) -> bool:
        """Whether the data has changed since the model was trained."""
        return self.model is not None and self.model.fingerprint != self.data.fingerprint

    @property
    def is_current(self) -> bool:
        """Whether there is a model, and neither the data nor the settings have changed since."""
        return bool(self.run) and not self.is_stale and self.recipe == self._selected_run_recipe

    @property
    def model_status(self) -> str:
        """A pane subtitle that says why the displayed predictions are not final, or ""."""
        if self.live_model:
            return "training…"
        if self.run and self.epoch is not None:
            epoch = format_number(self.epoch, 2) if self.epoch < 10 else f"{self.epoch:,.0f}"
            return f"epoch {epoch} of {len(self.run.model.errors):,}"
        return f"{self.data.row_noun}s changed: t" if self.is_stale else ""

    def select_run(self, run: TrainingRun, recipe: Recipe | None = None) -> None:
        """Select `run`, which stays up to date while the training options resolve to `recipe`."""
        if run not in self.runs:
            self.runs.append(run)
        self.run, self._selected_run_recipe = run, recipe or self.recipe
        self.snapshot_index = self.playback_token = None
        for index, earlier_run in enumerate(self.runs[:-_MAX_RUNS_WITH_HISTORY]):
            if earlier_run.model.history and earlier_run is not run:
                self.runs[index] = replace(
                    earlier_run, model=replace(earlier_run.model, history=None)
                )


class StepFileSession(Session):
    """An open step file. It has a path and a recipe, but no data, runs or cached model.

    Its `document` is read-only and empty, and only supplies the file name to the views.
    """

    def __init__(self, path: Path, options: dict[str, Any]) -> None:
        read_step_file(path, **options)  # Rejects an invalid file before the open one is closed.
        super().__init__(_create_empty_document(path), options)
        self.step_file_path = path

    @override
    def _restore_cached_run(self) -> None:
        """Do nothing, because no model is cached for a step file."""

    @override
    def require_data(self, purpose: str, hint: str) -> None:
        name = self.document.path.name
        raise UserError(f"{name} is a step file, and holds no data to {purpose}.", hint)


def _create_empty_document(path: Path) -> Document:
    return Document(path, LoadResult(Patterns.create_empty(), ""))
