"""A score as blocks."""

from collections.abc import Iterator, Sequence

from tui_nn.data import Patterns
from tui_nn.evaluation.metrics import ClassificationResult, Metric, Score
from tui_nn.evaluation.robustness import NoiseCurve
from tui_nn.report.blocks import Block, Chart, Gallery, TableBlock
from tui_nn.text.numbers import Cell, Percentage
from tui_nn.text.strings import format_count, format_list


def build_metric_table(title: str, metrics: Sequence[Metric]) -> TableBlock:
    rows = [
        (f"baseline: {metric.label}" if metric.role == "baseline" else metric.label, metric.value)
        for metric in metrics
    ]
    unit = "share" if metrics[0].is_percentage else "mean absolute error"
    return TableBlock("scores", title, ["measure", unit], rows)


def build_summary(score: Score) -> Iterator[Block]:
    """Yield the metric table and the caveats of `score`."""
    yield build_metric_table(f"{score.overlap.heading}: {score.description}", score.metrics)
    if score.regression and not score.classification:
        rows = [(metric.label, metric.value) for metric in score.regression.squared_error_metrics]
        yield TableBlock("squared-errors", "Squared error", ["measure", "value"], rows)
    yield from score.notes


def build_score_blocks(score: Score) -> Iterator[Block]:
    """Yield the summary, confusion matrix, mistakes and noise curve of `score`."""
    yield from build_summary(score)
    caveat = score.overlap.title_suffix
    if not (classification := score.classification):
        if score.regression and not score.data.is_ordered:
            title = f"Predicted against actual{caveat}"
            yield Chart("predicted", title, "actual", "predicted", score.regression.curves)
        return
    yield _build_confusion_table(classification, f"Confusion matrix{caveat}")
    class_metrics = zip(
        classification.classes, classification.precisions, classification.recalls, strict=True
    )
    per_class = [
        (name, Percentage(precision), Percentage(recall))
        for name, precision, recall in class_metrics
    ]
    yield TableBlock(
        "per-class", f"Each class{caveat}", ["class", "precision", "recall"], per_class
    )
    mistake_indices = score.mistake_indices
    if len(mistake_indices) and not isinstance(score.data, Patterns):
        columns = ["row", "label", "answer"]
        rows: list[list[Cell]] = [
            [int(score.indices[sample]) + 1, *score.format_target_and_prediction(sample)]
            for sample in mistake_indices
        ]
        if any(score.outside_inputs):
            columns.append("far outside")
            for row, sample in zip(rows, mistake_indices, strict=True):
                row.append(format_list(score.outside_inputs[sample], 3))
        yield TableBlock("mistakes", format_count(len(mistake_indices), "mistake"), columns, rows)
    elif len(mistake_indices) and isinstance(score.data, Patterns):
        indices = score.indices[mistake_indices]
        yield Gallery(
            "mistakes",
            f"{format_count(len(mistake_indices), 'mistake')}: label → answer",
            score.data.cells[indices],
            (indices + 1).tolist(),
            [
                classification.classes[label]
                for label in classification.true_labels[mistake_indices]
            ],
            list(map(classification.get_predicted_name, mistake_indices)),
        )
    if score.noise_curve:
        yield from _build_noise_blocks(score.noise_curve, caveat)


def _build_noise_blocks(curve: NoiseCurve, caveat: str) -> Iterator[Block]:
    title = f"Noise curve{caveat}"
    yield Chart("noise", title, curve.x_label, "% right", curve.curves, False, (0, 100))
    columns = {
        "right": curve.shown_accuracy,
        "top class": curve.top_accuracy,
        "std": curve.top_accuracy_std,
    }
    if curve.nearest_neighbour_accuracy is not None:
        columns["nearest neighbour"] = curve.nearest_neighbour_accuracy
    rows = [
        [int(flip_count), *map(Percentage, fractions)]
        for flip_count, *fractions in zip(curve.flip_counts, *columns.values(), strict=True)
    ]
    yield TableBlock("noise", "Share right under noise", [curve.x_label, *columns], rows)
    yield (
        '"Right" is the shown answer, which may be "none of these". "Top class" is the highest '
        "output; its error bars (std) are one standard deviation over the noisy copies "
        f"({curve.copy_count:,} per sample)."
    )
    if curve.is_nearest_neighbour_estimated:
        yield "Nearest neighbour under noise is an estimate, from a random subset of the copies."


def _build_confusion_table(classification: ClassificationResult, title: str) -> TableBlock:
    names, columns = classification.classes, classification.column_names
    rows = [
        [name, *row]
        for name, row in zip(names, classification.confusion_matrix.tolist(), strict=True)
    ]
    compact_table = None
    if sum(len(name) + 2 for name in names) > 60 and max(map(len, names)) > 2:
        numbered_rows = [[f"{index:>2} {name}", *row] for index, (name, *row) in enumerate(rows)]
        headings = [*map(str, range(len(names))), *columns[len(names) :]]
        compact_table = TableBlock(
            "confusion", title, ["label", *headings], numbered_rows, is_confusion_matrix=True
        )
    return TableBlock(
        "confusion",
        title,
        ["label", *columns],
        rows,
        is_confusion_matrix=True,
        compact_table=compact_table,
    )
