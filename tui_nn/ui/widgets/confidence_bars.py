"""Bar chart of the model's output for each class."""

from collections.abc import Callable
from functools import partial
from typing import override

import numpy as np
from rich.cells import cell_len

from tui_nn.data.arrays import Array
from tui_nn.model import Model
from tui_nn.text.bitmaps import render_bar
from tui_nn.text.layout import align_left, clip_text
from tui_nn.text.strings import escape_control_characters
from tui_nn.ui.widgets.canvas import Canvas
from tui_nn.ui.widgets.cells import FLIP_MARKER
from tui_nn.ui.widgets.lines import Line, Link, measure_line_width, render_placeholder

REJECT_LABEL = "none of these"
_SHORT_REJECT_LABEL = "none"
# A raw output counts as a prediction only if it is this large, and this far above the runner-up.
_MIN_RAW_OUTPUT = 0.5
_MIN_RAW_MARGIN = 0.05
_MIN_INLINE_BAR_WIDTH = 20  # A bar that would be shorter beside its name gets its own line.
_INLINE_MARGINS_WIDTH = 8  # The score, and the spaces around the name, the bar and the score
_MAX_UNRANKED_CLASSES = 10  # With more classes, most bars would be empty.
_MAX_RANKED_BARS = 4
_NEGLIGIBLE_SCORE = 0.005  # Rounds to 0%


def get_verdict(model: Model, outputs: Array) -> tuple[str, bool]:
    """Return the answer for `outputs` (1, class_count), and whether it is the name of a class."""
    predicted_index = int(model.select_classes(outputs)[0])
    if predicted_index < 0:
        return REJECT_LABEL, False
    # Raw outputs do not sum to 1, so the largest may be low, or tied with another.
    second_score, top_score = np.sort(outputs[0])[-2:]
    threshold = max(_MIN_RAW_OUTPUT, second_score + _MIN_RAW_MARGIN)
    if model.outputs_probabilities or top_score >= threshold:
        return model.classes[predicted_index], True
    return "no clear answer", False


def render_headline(model: Model, outputs: Array, width: int) -> Line:
    verdict, is_class = get_verdict(model, outputs)
    prefix = "Looks like " if is_class and width >= 11 + cell_len(verdict) else ""
    return [(prefix, "muted"), (clip_text(verdict, width), "bold accent")]


class BarChart:
    """The bars of a model's outputs. A class keeps its row for as long as it has a bar."""

    def __init__(self, on_select: Callable[[int], object] = lambda class_index: None) -> None:
        self.selected_index: int | None = None  # This class is marked, and always has a bar.
        self._on_select = on_select  # Receives the index of the class that was clicked
        self._ranked_indices: list[int | None] = []

    def render(self, model: Model, outputs: Array | None, width: int, height: int) -> list[Line]:
        """Render `outputs` with shape (1, class_count), or empty tracks if it is None."""
        class_count = len(model.classes)
        names = [*model.classes, *[REJECT_LABEL] * model.can_reject]
        name_width = max(cell_len(escape_control_characters(name)) for name in model.classes)
        name_width = max(name_width, len(_SHORT_REJECT_LABEL) * model.can_reject)
        is_inline = width - name_width - _INLINE_MARGINS_WIDTH >= _MIN_INLINE_BAR_WIDTH
        # Adjacent bars merge into one block, so two lines per bar are preferred where they fit.
        is_inline &= height < 2 * (
            len(names) if class_count <= _MAX_UNRANKED_CLASSES else _MAX_RANKED_BARS + 2
        )
        bar_height = 1 if is_inline else 2
        scores = np.zeros(class_count) if outputs is None else outputs[0]
        indices: list[int | None] = list(range(class_count))
        if bar_height * len(names) > height or class_count > _MAX_UNRANKED_CLASSES:
            bar_count = (height - 1) // bar_height - model.can_reject
            indices = self._rank_classes(scores, min(max(bar_count, 1), _MAX_RANKED_BARS))
        predicted_index = None if outputs is None else int(model.select_classes(outputs)[0])

        def render_row(name: str, score: float, role: str, is_selected: bool = False) -> list[Line]:
            score_text = "" if outputs is None or not name else _format_score(model, score)
            marker = (FLIP_MARKER, "bold secondary") if is_selected else (" ", "")
            text_role = "bold accent" if role == "accent" else "muted" if role == "muted" else ""
            score_span = (f"{score_text:>5}", text_role)
            if is_inline:
                bar = _render_track(score, width - name_width - _INLINE_MARGINS_WIDTH, role)
                return [[marker, (align_left(name, name_width) + " ", text_role), *bar, score_span]]
            return [
                [marker, (align_left(name, width - 7), text_role), score_span],
                [(" ", ""), *_render_track(score, width - 2, role)],
            ]

        lines: list[Line] = []
        for index in indices:
            if index is None:
                lines += render_row("", 0.0, "muted")
                continue
            role = "accent" if index == predicted_index else "primary"
            row = render_row(names[index], scores[index], role, index == self.selected_index)
            select_class = partial(self._on_select, index)
            lines += [[Link(*span, select_class) for span in line] for line in row]
        if model.can_reject:
            score = 0.0 if outputs is None else float(model.get_reject_probability(outputs)[0])
            is_rejected = predicted_index is not None and predicted_index < 0
            is_fitting = len(REJECT_LABEL) <= (name_width if is_inline else width - 7)
            label = REJECT_LABEL if is_fitting else _SHORT_REJECT_LABEL
            lines += render_row(label, score, "accent" if is_rejected else "muted")
        if other_indices := [index for index in range(class_count) if index not in indices]:
            caption = (
                f" {len(other_indices)} less likely"
                if outputs is not None
                else f" {class_count} classes"
            )
            lines += self._render_names(model, caption, other_indices, width, height - len(lines))
        return lines

    def _rank_classes(self, scores: Array, bar_count: int) -> list[int | None]:
        """Return the likeliest class for each of `bar_count` rows, or None for a vacant row."""
        priorities = scores.astype(float)
        if self.selected_index is not None:
            priorities[self.selected_index] = np.inf
        ranking: list[int] = np.argsort(-priorities, kind="stable")[:bar_count].tolist()
        ranking = [index for index in ranking if priorities[index] >= _NEGLIGIBLE_SCORE]
        previous_indices = [*self._ranked_indices, *[None] * bar_count][:bar_count]
        new_indices = (index for index in ranking if index not in previous_indices)
        self._ranked_indices = [
            index if index in ranking else next(new_indices, None) for index in previous_indices
        ]
        return self._ranked_indices

    def _render_names(
        self, model: Model, caption: str, indices: list[int], width: int, height: int
    ) -> list[Line]:
        """Render `caption`, and below it the clickable classes `indices` if all of them fit."""
        caption_line: Line = [(caption, "muted")]
        lines: list[Line] = [[], caption_line, []]
        for index in indices:
            text = f" {clip_text(model.classes[index], width - 2)} "
            if measure_line_width(lines[-1]) + cell_len(text) > width:
                lines.append([])
            if len(lines) > height:
                return [caption_line]
            lines[-1].append(Link(text, "muted", partial(self._on_select, index)))
        return lines


def _format_score(model: Model, score: float) -> str:
    if not model.outputs_probabilities:
        return f"{score:4.2f}"[:4]
    return "<1%" if score < _NEGLIGIBLE_SCORE else f"{score:.0%}"


def _render_track(score: float, width: int, role: str) -> Line:
    bar = render_bar(score, width).rstrip()
    return [(bar, f"{role} on-faint"), ("░" * (width - len(bar)), "track on-faint")]


class ConfidenceBars(Canvas):
    _model: Model | None = None
    _outputs: Array

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.chart = BarChart()

    def set_content(self, model: Model | None, outputs: Array, model_status: str) -> None:
        self._model, self._outputs = model, outputs
        output_note = "raw outputs" if model and not model.outputs_probabilities else ""
        self.set_titles(subtitle=model_status or output_note)
        self.set_class(bool(model_status), "stale")
        self.redraw()

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        model = self._model
        if not model:
            return render_placeholder(
                "No model yet.\n\nPress t to train on the samples.", width, height
            )
        return self.render_bars(model, self._outputs, width, height, self.chart)

    @staticmethod
    def render_bars(
        model: Model, outputs: Array, width: int, height: int, chart: BarChart | None = None
    ) -> list[Line]:
        """Render the predicted class and a bar per class. `outputs` has shape (1, class_count)."""
        return [
            [(" ", ""), *render_headline(model, outputs, width - 1)],
            *(chart or BarChart()).render(model, outputs, width, height - 1),
        ]
