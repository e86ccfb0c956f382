"""The noise curves of a sweep's values, in one chart and one table."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from tui_nn.data.noise import NOISE_PARTICIPLES
from tui_nn.evaluation.robustness import NoiseCurve
from tui_nn.evaluation.sweeps import SweepRun, format_combination
from tui_nn.report.blocks import Block, Chart, TableBlock
from tui_nn.text.numbers import Cell, Percentage
from tui_nn.text.plots import MARKERS, Curve
from tui_nn.text.strings import format_count


def average_noise_curves(runs: dict[str, list[SweepRun]]) -> dict[str, NoiseCurve]:
    """Return each value's mean curve, with the standard deviation over all seeds and copies."""
    averages = {}
    for value, group in runs.items():
        if curves := [run.noise_curve for run in group if run.noise_curve]:
            averages[value] = replace(
                curves[0],
                top_accuracy_by_copy=np.hstack([curve.top_accuracy_by_copy for curve in curves]),
                shown_accuracy_by_copy=np.hstack(
                    [curve.shown_accuracy_by_copy for curve in curves]
                ),
            )
    return averages


def format_noise_level(curve: NoiseCurve, index: int) -> str:
    cells = format_count(int(curve.flip_counts[index]), "cell")
    return f"{cells} {NOISE_PARTICIPLES[curve.noise_type]}"


def build_noise_comparison(
    stem: str, option: str, runs: dict[str, list[SweepRun]]
) -> Iterator[Block]:
    """Yield the noise curve of each value of `option` beside nearest neighbour, for patterns."""
    if not (averages := average_noise_curves(runs)):
        return
    first_curve = next(iter(averages.values()))
    levels, baseline = first_curve.flip_counts, first_curve.nearest_neighbour_accuracy
    if next(iter(runs.values()))[0].is_noise_held_out:
        source = "The noisy copies are of the samples behind the held-out score."
    else:
        source = (
            "Not every run has held-out samples, so the noisy copies are of the training samples."
        )
    yield (
        f"{source} Each point is the top class's accuracy, and its bar is one standard deviation "
        "over the copies and seeds."
    )
    curves: list[Curve] = []
    columns: dict[str, list[Cell]] = {}
    for (value, curve), marker in zip(averages.items(), cycle(MARKERS[1:]), strict=False):
        label = format_combination(option, value)
        curves.append(
            Curve(
                label,
                levels,
                100 * curve.top_accuracy,
                marker,
                y_error=100 * curve.top_accuracy_std,
            )
        )
        columns[label] = [Percentage(accuracy) for accuracy in curve.top_accuracy]
        columns[f"{label} std"] = [Percentage(std) for std in curve.top_accuracy_std]
    if baseline is not None:
        curves.append(Curve("nearest neighbour", levels, 100 * baseline))
        columns["nearest neighbour"] = [Percentage(accuracy) for accuracy in baseline]
    x_label = first_curve.x_label
    name, title = f"{stem}-noise", f"Accuracy under noise by {option}"
    yield Chart(name, title, x_label, "% right", curves, y_range=(0, 100))
    rows = list(zip(levels.tolist(), *columns.values(), strict=True))
    yield TableBlock(name, title, [x_label, *columns], rows)
