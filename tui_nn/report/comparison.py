"""Tables and charts that compare the runs of a sweep."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import cycle
from statistics import fmean, median

import numpy as np

from tui_nn.errors import UserError
from tui_nn.evaluation.error_curves import get_comparable_curves, get_measure_key
from tui_nn.evaluation.sweeps import Sweep, SweepRun, format_combination
from tui_nn.model import Model
from tui_nn.report.blocks import Block, Chart, TableBlock
from tui_nn.report.noise_comparison import (
    average_noise_curves,
    build_noise_comparison,
    format_noise_level,
)
from tui_nn.text.numbers import Cell, Percentage, PreciseNumber, format_cell
from tui_nn.text.plots import MARKERS, Curve
from tui_nn.text.strings import format_count


def build_comparison(
    sweep: Sweep, results: dict[str, list[SweepRun] | UserError]
) -> Iterator[Block]:
    """Yield the blocks for `sweep`, whose `results` are keyed like its recipes."""
    option = sweep.label
    runs: dict[str, list[SweepRun]] = {}
    for value, result in results.items():
        if isinstance(result, UserError):
            yield f"With {format_combination(option, value)} there is no result: {result.message}"
        else:
            runs[value] = result
    if not runs:
        return
    all_runs = [run for group in runs.values() for run in group]
    stem, seed_count = sweep.file_stem, len(next(iter(runs.values())))
    is_accuracy = any(run.held_out_metric.is_percentage for run in all_runs if run.held_out_metric)
    metric_label = "held-out accuracy" if is_accuracy else "held-out mean error"
    final_errors = _get_final_errors(all_runs)
    columns = ["epochs", "error measure", "final error", "training accuracy", metric_label]

    summary_columns = ["lowest", "highest", "reached the goal", "their median epochs"]
    yield _build_table(
        stem,
        f"Varying {option}: mean of {format_count(seed_count, 'seed')}",
        [option, "layers", *columns, *summary_columns],
        [
            [value, *_summarize_runs(group, final_errors, is_accuracy)]
            for value, group in runs.items()
        ],
    )
    if len(sweep.values) == 2:
        yield from _build_cross_tables(sweep, runs, metric_label, is_accuracy)
    goal_fraction, epochs = _summarize_goal(all_runs)
    if option == "seed" and goal_fraction is not None:
        epoch_clause = "" if epochs is None else f", in a median of {format_cell(epochs)} epochs"
        yield f"{format_cell(goal_fraction)} of these runs reached the error goal{epoch_clause}."
    yield from _build_error_charts(stem, option, runs)
    yield from _build_score_chart(stem, option, runs, metric_label, 100 if is_accuracy else 1)
    yield from build_noise_comparison(stem, option, runs)
    if seed_count > 1:
        rows = [
            [value, *_describe_run(run, final_errors)]
            for value, group in runs.items()
            for run in group
        ]
        yield _build_table(
            f"{stem}-runs", "Each run", [option, "seed", *columns, "reached the goal"], rows
        )


def _build_cross_tables(
    sweep: Sweep, runs: dict[str, list[SweepRun]], metric_label: str, is_accuracy: bool
) -> Iterator[TableBlock]:
    """Yield tables with a row for each value of one option and a column for each of the other."""
    row_values, column_values = sweep.values.values()
    row_option, column_option = sweep.flag_names

    def build_table(suffix: str, measure: str, cells: Mapping[str, Cell]) -> TableBlock:
        return TableBlock(
            f"{sweep.file_stem}-{suffix}",
            f"Mean {measure}: {row_option} against {column_option}",
            [row_option, *(f"{column_option} {value}" for value in column_values)],
            [
                [row, *(cells.get(f"{row}, {column}") for column in column_values)]
                for row in row_values
            ],
        )

    number_type = Percentage if is_accuracy else PreciseNumber
    held_out_means = {
        key: number_type(fmean(values))
        for key, group in runs.items()
        if (values := [run.held_out_metric.value for run in group if run.held_out_metric])
    }
    if held_out_means:
        yield build_table("cross", metric_label, held_out_means)
    elif curves := average_noise_curves(runs):
        # The highest noise level at which some combination is still mostly correct
        best_accuracies = np.max([curve.top_accuracy for curve in curves.values()], axis=0)
        index = int(np.flatnonzero(best_accuracies >= 0.75).max(initial=0))
        level = format_noise_level(next(iter(curves.values())), index)
        accuracies = {key: Percentage(curve.top_accuracy[index]) for key, curve in curves.items()}
        yield build_table("cross", f"accuracy on the training samples with {level}", accuracies)
    else:
        errors = {
            key: PreciseNumber(fmean(run.training_mse for run in group))
            for key, group in runs.items()
        }
        yield build_table("cross", "squared training error", errors)


def _summarize_runs(
    runs: list[SweepRun], final_errors: dict[Model, tuple[str, float]], is_accuracy: bool
) -> list[Cell]:
    """Return the summary cells of `runs`, which differ only in their seed."""
    number_type = Percentage if is_accuracy else PreciseNumber
    values = [run.held_out_metric.value for run in runs if run.held_out_metric]
    statistics = [
        number_type(aggregate(values)) if values else None for aggregate in (fmean, min, max)
    ]
    return [
        runs[0].model.architecture,
        *_average_runs(runs, final_errors),
        *statistics,
        *_summarize_goal(runs),
    ]


def _describe_run(run: SweepRun, final_errors: dict[Model, tuple[str, float]]) -> list[Cell]:
    score = run.held_out_metric.value if run.held_out_metric else None
    goal_label = {True: "yes", False: "no", None: None}[run.model.reached_target_loss]
    return [run.model.config.seed, *_average_runs([run], final_errors), score, goal_label]


def _get_final_errors(runs: list[SweepRun]) -> dict[Model, tuple[str, float]]:
    """Return the loss name and training error of each final model, in one measure for `runs`."""
    models = [run.model for run in runs]
    if len({get_measure_key(model) for model in models}) > 1:
        return {run.model: ("mean squared error", run.training_mse) for run in runs}
    pairs = zip(models, get_comparable_curves(models), strict=True)
    return {
        model: (curves.loss_name, curves.errors[model.final_epoch - 1]) for model, curves in pairs
    }


def _average_runs(runs: list[SweepRun], final_errors: dict[Model, tuple[str, float]]) -> list[Cell]:
    """Return the mean epoch count, loss name, mean final loss and mean accuracy of `runs`."""
    accuracies = [run.training_accuracy for run in runs if run.training_accuracy is not None]
    return [
        round(fmean(len(run.model.errors) for run in runs)),
        final_errors[runs[0].model][0],
        PreciseNumber(fmean(final_errors[run.model][1] for run in runs)),
        Percentage(fmean(accuracies)) if accuracies else None,
    ]


def _summarize_goal(runs: list[SweepRun]) -> list[Cell]:
    """Return the fraction of `runs` that reached `stop_at`, and their median epoch count."""
    if runs[0].model.reached_target_loss is None:
        return [None, None]
    epochs = [len(run.model.errors) for run in runs if run.model.reached_target_loss]
    median_epochs = median(epochs) if epochs else None
    return [
        Percentage(len(epochs) / len(runs)),
        median_epochs if not median_epochs or median_epochs % 1 else int(median_epochs),
    ]


def _build_table(name: str, title: str, columns: list[str], rows: list[list[Cell]]) -> TableBlock:
    """Build a table from `rows`, omitting the columns in which every cell is None."""
    non_empty_indices = [
        index for index in range(len(columns)) if any(row[index] is not None for row in rows)
    ]
    return TableBlock(
        name,
        title,
        [columns[index] for index in non_empty_indices],
        [[row[index] for index in non_empty_indices] for row in rows],
    )


def _build_error_charts(stem: str, option: str, runs: dict[str, list[SweepRun]]) -> Iterator[Chart]:
    # Curves share a plot only where they measure the same thing.
    groups: dict[Hashable, dict[str, Model]] = {}
    for value, (first_run, *_) in runs.items():
        groups.setdefault(get_measure_key(first_run.model), {})[
            format_combination(option, value)
        ] = first_run.model
    for index, models in enumerate(groups.values(), 1):
        comparable_curves = get_comparable_curves(list(models.values()))
        curves = [
            Curve.from_epochs(label, curve.errors, marker)
            for label, curve, marker in zip(models, comparable_curves, cycle(MARKERS), strict=False)
        ]
        name = f"{stem}-error-{index}" if len(groups) > 1 else f"{stem}-error"
        title = f"Training error by {option}, first seed"
        yield Chart(name, title, "epoch", comparable_curves[0].loss_name, curves, True)


def _build_score_chart(
    stem: str, option: str, runs: dict[str, list[SweepRun]], metric_label: str, scale: int
) -> Iterator[Chart]:
    points = [
        (setting, scale * run.held_out_metric.value)
        for setting, group in enumerate(runs.values(), 1)
        for run in group
        if run.held_out_metric
    ]
    if points:
        settings = sorted({setting for setting, _ in points})
        means = [fmean(y for x, y in points if x == setting) for setting in settings]
        x, y = zip(*points, strict=True)
        curves = [Curve("mean", settings, means), Curve("each seed", x, y, "o")]
        label = f"{metric_label}, %" if scale > 1 else metric_label
        title = f"{metric_label.capitalize()} by {option}"
        yield Chart(stem, title, option, label, curves, tick_labels=list(runs))
