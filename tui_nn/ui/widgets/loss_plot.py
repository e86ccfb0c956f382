"""The training pane: loss curves and progress, for any kind of data."""

from collections.abc import Sequence
from functools import lru_cache
from typing import override

from tui_nn.model import Model
from tui_nn.model.model import ErrorCurves
from tui_nn.text import plots
from tui_nn.text.bitmaps import render_bar
from tui_nn.text.layout import ITEM_SEPARATOR, fit_items, fit_title
from tui_nn.text.numbers import format_number
from tui_nn.ui.widgets.canvas import Canvas
from tui_nn.ui.widgets.lines import (
    LINE_ROLES,
    Line,
    Span,
    measure_line_width,
    pad_lines,
    parse_plot_text,
    render_placeholder,
)
from tui_nn.workspace.jobs import Job
from tui_nn.workspace.session import Session


def render_progress_line(job: Job, message: str, width: int) -> Line:
    """Render the progress bar of `job`, followed by its percentage and `message`."""
    fraction_done = job.progress.fraction_done
    message = f" {fraction_done:4.0%} {fit_title(message, width - 14)}"
    bar = render_bar(fraction_done, min(30, width - len(message) - 3))
    return [(" ", ""), (bar, "accent on-faint"), (message, "")]


def _join_items(items: list[Span]) -> Line:
    """Return `items` with a separator between them and a left margin of one cell."""
    spans = [span for item in items for span in ((ITEM_SEPARATOR, ""), item)]
    return [(" ", ""), *spans[1:]]


def _get_live_curves(job: Job) -> ErrorCurves:
    if job.model:
        return job.model.get_error_curves(job.errors, job.test_errors)
    return ErrorCurves(job.progress.loss_name, job.errors, job.test_errors)


def _get_live_epoch_count(job: Job) -> int:
    """Return the last epoch on the x axis. Below an extended limit, it grows a cycle at a time."""
    cycle_epochs = job.model and job.model.config.cycle_epochs
    if not cycle_epochs:
        return job.progress.epochs
    return min(job.progress.epochs, (len(job.errors) // cycle_epochs + 1) * cycle_epochs)


class LossPlot(Canvas):
    def __init__(self) -> None:
        super().__init__("Training")
        self._get_curves = lru_cache(1)(Model.get_error_curves)
        self._plot_model_cached = lru_cache(1)(self._plot_model)

    def set_content(self, session: Session) -> None:
        self._session = session
        job, model = session.job, session.model
        scale = "log" if session.is_log_scale else "linear"
        if job and job.is_training:
            title = f"Training {job.progress.architecture} {job.recipe_name}"
            self.set_titles(title, f"{_get_live_curves(job).loss_name or 'error'} · {scale}")
        elif model:
            state = "Stopped" if model.was_interrupted else "Trained"
            title = f"{state} {model.architecture} {model.config.name}"
            if model.best_epoch:
                title = f"Best in epoch {model.best_epoch:,} · {model.architecture}"
            elif model.reached_target_loss:
                title = f"Goal in epoch {len(model.errors):,} · {model.architecture}"
            self.set_titles(
                title if session.epoch is None else session.model_status.capitalize(),
                f"{self._get_curves(model).loss_name} · {scale}",
            )
        else:
            self.set_titles("Training", "")
        self.redraw()

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        session = self._session
        job, run = session.job, session.run
        if job and job.is_training:
            return self._draw_live_training(job, width, height)
        if not run:
            if job:
                return [render_progress_line(job, job.title, width)]
            message = f"Press t to train with the {session.recipe.name} recipe."
            return render_placeholder(
                f"{message}\nr changes the recipe and settings.", width, height
            )
        plot = self._plot_model_cached(
            run.model, session.epoch, width, height - 1, session.is_log_scale
        )
        if job:
            return [*plot, render_progress_line(job, job.title, width)]
        return [*plot, self._draw_summary(run.model, run.score, width)]

    def _draw_live_training(self, job: Job, width: int, height: int) -> list[Line]:
        curves = _get_live_curves(job)
        error_text = f"error {format_number(curves.errors[-1], 2)}" if curves.errors else ""
        message = ITEM_SEPARATOR.join(filter(None, [job.progress.stage, error_text, "t stops"]))
        plot = self._plot_losses(
            curves.errors,
            curves.test_errors,
            _get_live_epoch_count(job),
            width,
            height - 1,
            self._session.is_log_scale,
        )
        return [*plot, render_progress_line(job, message, width)]

    def _draw_summary(self, model: Model, score_text: str, width: int) -> Line:
        """Draw the errors at the displayed epoch and, outside playback, the score and duration."""
        epoch = self._session.epoch
        epoch_index = max(0, (model.final_epoch if epoch is None else round(epoch)) - 1)
        curves = self._get_curves(model)
        test_errors = curves.test_errors[min(epoch_index, len(curves.test_errors) - 1) :][:1]
        error_texts = [
            f"{name} {format_number(errors[0], 2)}"
            for name, errors in (("error", curves.errors[epoch_index:]), ("test", test_errors))
            if errors
        ]
        duration_text = f"{model.seconds:.{1 + (model.seconds < 1)}f} s"
        items = [*zip(error_texts, LINE_ROLES if test_errors else [""], strict=False)]
        drop_order = [*reversed(range(len(items)))]  # The plot shows the errors too.
        if epoch is None:
            items += [(text, "") for text in (score_text, duration_text) if text]
            drop_order = [len(items) - 1, *drop_order, *range(len(drop_order), len(items) - 1)]
        return _join_items(
            fit_items(items, width, lambda kept: measure_line_width(_join_items(kept)), drop_order)
        )

    def _plot_model(
        self, model: Model, epoch: float | None, width: int, height: int, log_scale: bool
    ) -> list[Line]:
        marked_epochs = (
            [max(1, epoch)] if epoch is not None else [*filter(None, [model.best_epoch])]
        )
        _, errors, test_errors = self._get_curves(model)
        epoch_count = max(len(errors), len(test_errors))
        return self._plot_losses(
            errors, test_errors, epoch_count, width, height, log_scale, marked_epochs
        )

    def _plot_losses(
        self,
        errors: Sequence[float],
        test_errors: Sequence[float],
        epoch_count: int,
        width: int,
        height: int,
        log_scale: bool,
        marked_epochs: Sequence[float] = (),
    ) -> list[Line]:
        curves = plots.make_error_curves(
            errors, test_errors, "braille" if self.palette.has_shades else "+"
        )
        plot_text = plots.render_plot(
            curves,
            width - 1,
            height,
            log=log_scale,
            x_range=(1, epoch_count),
            dividers=marked_epochs,
        )
        return pad_lines(parse_plot_text(plot_text), height)
