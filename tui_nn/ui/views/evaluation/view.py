"""The Test view: the network's scores on samples that it was not trained on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from tui_nn.data import Patterns, Table
from tui_nn.errors import UserError
from tui_nn.evaluation.metrics import Score
from tui_nn.text import plots
from tui_nn.text.layout import fit_items
from tui_nn.training.progress import JobStoppedError
from tui_nn.ui.flows.noise import prompt_noise_options
from tui_nn.ui.flows.opening import load_compatible_file
from tui_nn.ui.keys import bind_key
from tui_nn.ui.views.base import View
from tui_nn.ui.views.evaluation.confusion_matrix import ConfusionMatrix
from tui_nn.ui.views.evaluation.mistake_list import MistakeList
from tui_nn.ui.widgets.canvas import CallbackPane, Canvas
from tui_nn.ui.widgets.lines import (
    Line,
    Span,
    format_paragraph,
    parse_plot_text,
    render_legend,
    render_placeholder,
)
from tui_nn.ui.widgets.loss_plot import render_progress_line
from tui_nn.ui.widgets.metric_lines import render_metric_lines
from tui_nn.ui.widgets.sample_list import SampleList
from tui_nn.workspace import paths, scoring
from tui_nn.workspace.jobs import Job

# Larger data sets are evaluated only on request, to limit the CPU load on a shared server.
_MAX_AUTO_EVALUATION_SAMPLES = 1000


class EvaluationView(View):
    HELP_TEXT = (
        "Cross-validation trains on most of your samples and tests on the rest, in turns. With a "
        "holdout set (r), or a second file, the trained model itself is tested. Nearest "
        "neighbour and the majority class are the scores to beat."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("v", "run_validation", "Test with the present settings", hint="validate"),
        bind_key("f", "choose_test_file", "Test the model on a second file", hint="second file"),
    ]

    @override
    def create_panes(self) -> Canvas:
        self.summary_pane = CallbackPane(self._draw_summary, "Held-out score", id="score")
        self.confusion_matrix = ConfusionMatrix("Confusion")
        self.score: Score | None = None
        self._evaluation_error: UserError | None = None
        self._evaluation_key: object = None  # The inputs of the current score or error
        self._evaluated_run = self.session.run
        return self.create_detail_panes()

    def create_detail_panes(self) -> Canvas:
        raise NotImplementedError

    def update_details(self, score: Score | None) -> None:
        raise NotImplementedError

    @override
    def update_from_session(self) -> None:
        session = self.session
        # If no samples can be held out, the score depends on the model, not only on the settings.
        has_model_changed = (
            self.score and self._evaluation_error and self._evaluated_run is not session.run
        )
        if has_model_changed or self._evaluation_key != self._get_evaluation_key():
            self._evaluation_key = None
            self.score, self._evaluation_error = None, None
            is_cheap = self._needs_model or len(session.data) <= _MAX_AUTO_EVALUATION_SAMPLES
            if is_cheap and not session.job and self.is_mounted:
                self._start_evaluation()
        score = self.score
        self.confusion_matrix.set_content(score.classification if score else None)
        subtitle = "after all epochs" if score and session.epoch is not None else ""
        self.summary_pane.set_titles(
            score.overlap.short_heading if score else "Held-out score", subtitle
        )
        self.update_details(score)
        self.update_progress()

    @override
    def update_progress(self) -> None:
        self.summary_pane.redraw()

    def action_run_validation(self) -> None:
        self.session.test_file = None
        self._start_evaluation()
        self.update_from_session()

    def action_choose_test_file(self) -> None:
        if not self.session.model:
            raise UserError("There is no model to test yet.", "Press t to train one.")
        self.controller.start_flow(self._choose_test_file())

    async def _choose_test_file(self) -> None:
        path, load_result = await load_compatible_file(self.controller, "Test on")
        self.session.test_file = paths.make_absolute(path), load_result.data
        self._start_evaluation()
        self.controller.notify_load_result(load_result)

    @property
    def _needs_model(self) -> bool:
        session = self.session
        return bool(session.test_file or (session.is_current and session.recipe.holdout))

    def _get_evaluation_key(self) -> object:
        session = self.session
        test_file_id = session.test_file and id(session.test_file)
        subject = session.model if self._needs_model else session.options
        return session.data, test_file_id, subject, session.noise_options

    def _start_evaluation(self) -> None:
        session = self.session
        model = session.model if session.is_current else None
        evaluate = partial(
            scoring.score_within_file, session.data, session.recipe, model, session.noise_options
        )
        if session.test_file and session.model:
            path, data = session.test_file
            training_data = None if session.is_stale else session.data
            evaluate = partial(
                scoring.score_test_file,
                session.model,
                data,
                path.name,
                training_data,
                session.noise_options,
            )
        self.score, self._evaluation_error, self._evaluation_key = (
            None,
            None,
            self._get_evaluation_key(),
        )
        self._evaluated_run = session.run
        job = self.controller.begin_job("testing…")
        self.controller.start_flow(self._await_score(job, evaluate, self._evaluation_key))

    async def _await_score(
        self, job: Job, evaluate: Callable[..., scoring.ScoringResult], evaluation_key: object
    ) -> None:
        try:
            outcome = await self.controller.run_job(job, lambda: evaluate)
        except UserError as error:
            outcome = None, error
        except JobStoppedError:
            if self.session.jobs.is_training and evaluation_key is self._evaluation_key:
                self._evaluation_key = None  # Preempted by training; restart afterwards.
            return
        if evaluation_key is self._evaluation_key:
            self.score, self._evaluation_error = outcome

    def _draw_summary(self, width: int, height: int) -> list[Line]:
        score, job = self.score, self.session.job
        if job and not score:
            status = render_progress_line(job, job.progress.stage or job.title, width)
            return [[], status, [], *render_placeholder("esc stops", width, 0)]
        if not score:
            message = (
                self._evaluation_error
                or "Press v to cross-validate, or f to test on a second file."
            )
            return render_placeholder(str(message), width, height)
        notes = [
            (note, "warning")
            for note in ([str(self._evaluation_error)] if self._evaluation_error else score.notes)
        ]
        metrics = score.metrics
        if score.regression and not score.classification:
            metrics += score.regression.squared_error_metrics
        metric_lines = render_metric_lines(metrics, width)
        paragraphs = fit_items(
            [
                format_paragraph(text, width, role)
                for text, role in [*notes, (f"{score.description}.", "muted")]
            ],
            height - len(metric_lines),
            lambda kept: sum(map(len, kept)),
            range(len(notes), 0, -1),
        )
        return [*metric_lines, *(line for paragraph in paragraphs for line in paragraph)]


class PatternEvaluationView(EvaluationView):
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("n", "choose_noise", "Set the noise level, type and copies", hint="noise"),
    ]

    def action_choose_noise(self) -> None:
        self.controller.start_flow(self._choose_noise())

    async def _choose_noise(self) -> None:
        session = self.session
        options = await prompt_noise_options(session.get_data_as(Patterns), session.noise_options)
        if options:
            session.noise_options = options
            self._start_evaluation()
            self.update_from_session()

    @override
    def create_detail_panes(self) -> Canvas:
        self.noise_plot = CallbackPane(self._draw_noise, "Noise curve", id="noise")
        self.mistake_list = SampleList("Mistakes", "")
        return self.mistake_list

    @override
    def compose(self) -> ComposeResult:
        yield Vertical(self.summary_pane, self.noise_plot, id="scores")
        yield Horizontal(self.confusion_matrix, self.mistake_list, id="matrix")

    @override
    def update_details(self, score: Score | None) -> None:
        self.mistake_list.placeholder = (
            "No mistakes." if score else "Mistakes show here after a test."
        )
        samples = score.data if score else self.session.data
        assert isinstance(samples, Patterns)
        self._misclassified_samples = samples.take(
            score.indices[score.mistake_indices] if score else []
        )
        self.mistake_list.set_content(self._misclassified_samples, self._get_sample_annotations)
        has_training_overlap = score and score.overlap.overlap_count
        self.noise_plot.set_titles(
            "Noise on training set" if has_training_overlap else "Noise curve",
            f"% by {score.noise_curve.x_label}" if score and score.noise_curve else "",
        )
        self.noise_plot.redraw()

    async def on_row_list_selected(self, message: SampleList.Selected) -> None:
        if self.mistake_list.has_focus:
            self.session.drawing.load_sample(self._misclassified_samples, message.index)
            await self.controller.display.show_first_view()

    def _get_sample_annotations(self, index: int) -> list[Span]:
        assert self.score
        _, prediction = self.score.format_target_and_prediction(self.score.mistake_indices[index])
        return [(f"✗ {prediction}", "error")]

    def _draw_noise(self, width: int, height: int) -> list[Line]:
        if not (self.score and self.score.noise_curve):
            return render_placeholder(
                "After a test: the accuracy as more cells are flipped.", width, height
            )
        curves = self.score.noise_curve.curves
        legend = render_legend(curves)
        if sum(len(text) for text, _ in legend) > width:
            legend = render_legend(
                [replace(curve, label=curve.label.split()[0]) for curve in curves]
            )
        plot = plots.render_plot(curves, width - 1, height - 1, y_range=(0, 100))
        return [legend, *parse_plot_text(plot)]


class TableEvaluationView(EvaluationView):
    @override
    def create_detail_panes(self) -> Canvas:
        self.scatter_plot = CallbackPane(
            self._draw_scatter, "Predicted against actual", id="scatter"
        )
        self.mistake_list = MistakeList("Mistakes")
        return self.mistake_list

    @override
    def compose(self) -> ComposeResult:
        yield Vertical(self.summary_pane, self.loss_plot, id="scores")
        yield Vertical(self.confusion_matrix, self.scatter_plot, self.mistake_list, id="matrix")

    @override
    def update_details(self, score: Score | None) -> None:
        data = self.session.get_data_as(Table)
        self.confusion_matrix.display = bool(
            score.classification if score else data.as_classes().classes
        )
        self.scatter_plot.display = not self.confusion_matrix.display
        self.scatter_plot.redraw()
        self.mistake_list.set_content(score)

    @override
    def update_progress(self) -> None:
        super().update_progress()
        self.loss_plot.set_content(self.session)

    def _draw_scatter(self, width: int, height: int) -> list[Line]:
        if not (self.score and self.score.regression):
            return render_placeholder(
                "After a test: each row's answer against its target.", width, height
            )
        curves = self.score.regression.curves
        return [
            render_legend(curves),
            *parse_plot_text(plots.render_plot(curves, width - 1, height - 1)),
        ]
