"""A report on a step file: its network trained on its samples, epoch by epoch."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tui_nn import limits
from tui_nn.data import Table
from tui_nn.explain import StepTracer
from tui_nn.formats.step_toml import StepSetup, read_step_file
from tui_nn.model import Model
from tui_nn.model.encoding import Encoding
from tui_nn.nn.recipe import TRAINING_OPTIONS, make_recipe
from tui_nn.options import format_arguments
from tui_nn.report import epochs, network, worked_step
from tui_nn.report.blocks import Chart, TableBlock
from tui_nn.report.output_directory import OutputDirectory, WrittenReport
from tui_nn.report.renderers.markdown import Page
from tui_nn.report.request import build_base_command, format_command_section
from tui_nn.report.sections import make_sections
from tui_nn.text.plots import Curve
from tui_nn.text.strings import format_count

_DEFAULT_EPOCH_COUNT = 20
_MAX_STEPS = 100_000
_MAX_SNAPSHOTS = 200


def write_step_report(
    path: str, directory: Path, options: dict[str, Any], force: bool
) -> WrittenReport:
    """Write a report on step file `path`. `options` are "epochs", and overrides of its settings."""
    overrides = {name: value for name, value in options.items() if name != "epochs"}
    setup = read_step_file(path, **overrides)
    epoch_count = make_recipe(epochs=options.get("epochs")).epochs or _DEFAULT_EPOCH_COUNT
    limits.check_count(epoch_count * len(setup.inputs), _MAX_STEPS, "steps", "Give fewer epochs.")
    output_directory = OutputDirectory(directory, [path], force)
    input_names, target_names = (
        [f"{symbol}{number}" for number in range(1, array.shape[1] + 1)]
        for symbol, array in (("x", setup.inputs), ("y", setup.targets))
    )
    table = Table(setup.inputs, setup.targets, input_names, target_names)
    model = Model(table.signature, setup.network, Encoding(), setup.config)
    snapshots, errors = _train_epochs(setup, model, epoch_count)
    model, epoch_count = snapshots[-1][1], len(errors)

    sections = make_sections(table)
    page = Page(f"Lab report: {setup.title}", output_directory.check_replaceable)
    page.add_section("Data", sections.build_data_blocks())
    page.add_section(
        "Training",
        [
            f"{format_count(epoch_count, 'epoch')} from the file's weights, in sample order.",
            Chart(
                "error", "Training error", "epoch", "sum of E", [Curve.from_epochs("error", errors)]
            ),
            TableBlock(
                "errors",
                "The error in each epoch",
                ["epoch", "sum of E"],
                list(enumerate(errors, 1)),
                is_link_only=True,
            ),
        ],
    )
    page.add_section("The network", network.build_network_figures(model))
    # Equal targets have no range to split, so use that of a unipolar or bipolar unit.
    target_range = (
        None if np.ptp(setup.targets[:, 0]) else (-1.0 if setup.targets[0, 0] < 0 else 0.0, 1.0)
    )
    page.add_section(
        "Epoch by epoch",
        [
            *epochs.build_weight_history(snapshots),
            *epochs.build_boundary_maps(snapshots, table, target_range),
        ],
    )
    page.add_section("Outputs", sections.build_output_blocks(model))
    first_tracer = StepTracer.from_setup(setup)
    page.add_section(
        "One step of training",
        [
            *worked_step.build_introduction(first_tracer),
            *worked_step.build_worked_step(first_tracer.trace_step()),
        ],
    )
    command = [*build_base_command(path, directory), *format_arguments(options, TRAINING_OPTIONS)]
    return output_directory.write_report(
        [*page.finalize_parts(), *format_command_section(command)], page.files
    )


def _train_epochs(
    setup: StepSetup, model: Model, epoch_count: int
) -> tuple[list[epochs.Snapshot], list[float]]:
    """Return snapshots of `model` and each epoch's error. An epoch without error is the last."""
    tracer = StepTracer.from_setup(setup)
    snapshots: list[epochs.Snapshot] = [(0, model)]
    errors: list[float] = []
    interval = -(-epoch_count // _MAX_SNAPSHOTS)
    for epoch in range(1, epoch_count + 1):
        step_errors = tracer.skip_steps(len(setup.inputs) - 1)
        step = tracer.trace_step()
        errors.append(sum(step_errors) + step.error)
        if not errors[-1] or epoch == epoch_count or not epoch % interval:
            trained_network = setup.network.copy()
            for layer, record in zip(trained_network.layers, step.layers, strict=True):
                layer.weights[...] = record.weights_after
                if layer.biases is not None:
                    layer.biases[...] = record.biases_after
            snapshots.append((epoch, replace(model, network=trained_network)))
        if not errors[-1]:
            break
    return snapshots, errors
