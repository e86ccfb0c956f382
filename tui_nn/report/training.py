"""Blocks that describe a model's settings and training history."""

from collections.abc import Iterator
from itertools import count, zip_longest

from tui_nn.data import Data
from tui_nn.evaluation import diagnosis
from tui_nn.evaluation.correctness import count_correct_training_samples
from tui_nn.model import Model
from tui_nn.nn.activations import ACTIVATIONS
from tui_nn.nn.recipe import TRAINING_OPTIONS
from tui_nn.report.blocks import Block, Chart, TableBlock
from tui_nn.text.numbers import Percentage, format_cell, format_number
from tui_nn.text.plots import make_error_curves
from tui_nn.text.strings import format_count


def build_headline(model: Model, with_duration: bool = True) -> Iterator[Block]:
    """Yield a summary of how `model` was trained."""
    seconds = f", {format_number(model.seconds, 2)} s" if with_duration else ""
    yield (
        f"{model.architecture} network, {model.config.name} recipe: "
        f"{format_count(len(model.errors), 'epoch')}{seconds}, "
        f"final error {format_number(model.errors[model.final_epoch - 1], 3)}"
    )
    if stop_description := diagnosis.describe_stop(model):
        yield stop_description
    if model.curve_note:
        yield model.curve_note
    if model.config.gradient_deviation:
        yield f"Not the true gradient: {model.config.gradient_deviation}"


def build_training_blocks(model: Model, data: Data, with_duration: bool = True) -> Iterator[Block]:
    """Yield the headline, error curve, accuracy and diagnosis of `model` on its `data`."""
    yield from build_headline(model, with_duration)
    loss_name, errors, test_errors = model.get_error_curves()
    curves = make_error_curves(errors, test_errors, "+")
    title = "Training and test error" if model.test_errors else "Training error"
    yield Chart("error", title, "epoch", loss_name, curves, log_scale=True)
    if counts := count_correct_training_samples(model, data):
        yield (
            f"Right on the {data.row_noun}s that it was trained on: {counts[0]:,} of {counts[1]:,} "
            f"({format_cell(Percentage(counts[0] / counts[1]))})."
        )
    if diagnosis_message := diagnosis.diagnose_training(model, data):
        yield diagnosis_message


def build_error_table(model: Model) -> TableBlock:
    loss_name, training_errors, test_errors = model.get_error_curves()
    suffix = " per sample" if loss_name != model.loss_name else ""
    columns = {f"training error{suffix}": training_errors}
    if test_errors:
        columns[f"test error{suffix}"] = test_errors
    rows = list(zip_longest(range(1, max(map(len, columns.values())) + 1), *columns.values()))
    return TableBlock(
        "errors", "The error in each epoch", ["epoch", *columns], rows, is_link_only=True
    )


def build_accuracy_blocks(model: Model) -> list[Block]:
    """Return the chart and CSV table of the top class's accuracy by epoch; empty without data."""
    if not model.accuracies:
        return []
    percentages = [
        [100 * value for value in values] for values in (model.accuracies, model.test_accuracies)
    ]
    curves = make_error_curves(percentages[0], percentages[1], "+")
    rows = list(
        zip(count(1), map(Percentage, model.accuracies), map(Percentage, model.test_accuracies))
    )
    headings = ["epoch", "training accuracy", "test accuracy"]
    return [
        Chart(
            "accuracy",
            "Training and test accuracy",
            "epoch",
            "top class right, %",
            curves,
            y_range=(0, 100),
        ),
        TableBlock("accuracies", "The accuracy in each epoch", headings, rows, is_link_only=True),
    ]


def build_settings_table(model: Model) -> TableBlock:
    """Build a table of the resolved training options of `model`."""
    config = model.config
    rows = {
        "recipe": config.name,
        "layers": model.architecture,
        "activations": ", ".join(model.network.activations),
        "error measure": model.loss_name,
        "gradient": "not exact" if config.gradient_deviation else "exact",
    }
    if ACTIVATIONS[config.output_activation].is_threshold:
        rows["gradient"] = "none: Rosenblatt's rule"
    if config.schedule != "constant":
        rows["rate schedule"] = config.schedule
    for name, option in TRAINING_OPTIONS.items():
        value = getattr(config, name, None)
        is_already_listed = name in ("hidden", "activation", "output_activation", "exact_gradient")
        if value is not None and option.is_applicable(model.kind) and not is_already_listed:
            rows[name.replace("_", " ")] = option.value_type.format_value(value)
    return TableBlock("settings", "Settings", ["setting", "value"], list(rows.items()))
