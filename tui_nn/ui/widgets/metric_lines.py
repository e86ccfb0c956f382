"""Rendering of evaluation metrics as lines."""

from collections.abc import Sequence

from tui_nn.evaluation.metrics import Metric
from tui_nn.text.bitmaps import render_bar
from tui_nn.text.layout import align_left, align_right, fit_title
from tui_nn.ui.widgets.lines import Line

_ROLES = {"main": "bold accent", "detail": "", "baseline": "primary"}


def render_metric_lines(metrics: Sequence[Metric], width: int) -> list[Line]:
    """Render one line per metric. A percentage gets a bar, and only the first word of its label."""
    lines: list[Line] = []
    for metric in metrics:
        label = metric.label
        value_text = align_right(metric.formatted_value, max(6, len(metric.formatted_value)))
        if metric.is_percentage:
            label = label.split()[0]
            value_text = f"{render_bar(metric.value, width - 18)} {value_text}"
        indent = " " if metric.is_percentage or metric.role != "baseline" else "   by "
        label_width = width - len(value_text) - 1
        label_text = align_left(indent + fit_title(label, label_width - len(indent)), label_width)
        lines.append([(label_text, ""), (value_text, _ROLES[metric.role])])
    return lines
