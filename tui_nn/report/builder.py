"""Assembly of the lab report: training, evaluation and the order of the sections."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tui_nn import limits
from tui_nn.data import Data, Series
from tui_nn.data.noise import NoiseOptions
from tui_nn.errors import UserError
from tui_nn.evaluation import scoring
from tui_nn.evaluation.forecasting.forecast import make_forecast
from tui_nn.evaluation.protocol import NamedData, evaluate_held_out, score_test_set
from tui_nn.evaluation.sweeps import Sweep, run_sweep
from tui_nn.explain import StepTracer
from tui_nn.formats import writing
from tui_nn.formats.model_json import save_model
from tui_nn.model import Model
from tui_nn.nn.recipe import make_recipe
from tui_nn.report import comparison, epochs, network, output_listing, scores, training, worked_step
from tui_nn.report.blocks import Block, Chart, rename_blocks
from tui_nn.report.output_directory import PAGE_NAME, OutputDirectory, WrittenReport
from tui_nn.report.renderers.markdown import Page
from tui_nn.report.request import MODEL_FILE_NAME, ReportRequest, format_footer
from tui_nn.report.sections import make_sections
from tui_nn.report.sections.series import SeriesSections
from tui_nn.text.strings import format_count
from tui_nn.training.fit import fit
from tui_nn.training.progress import Progress, ProgressCallback, scale_progress

__all__ = ["ReportRequest", "write_report"]

_DATA_MISMATCH_NOTE = "The model was trained on other data, or before the data was last edited."


def write_report(
    request: ReportRequest, progress_callback: ProgressCallback | None = None
) -> WrittenReport:
    """Write a report on `request.model`, or else on a newly trained model.

    If `progress_callback` requests a stop, raise JobStoppedError and write nothing.
    """
    if request.model:
        request = replace(request, training_options=request.model.options)
    data, source, test_set = request.data, request.source, request.test_set
    sections = make_sections(data)
    sweeps = request.parse_sweeps(request.training_options)
    request.noise_options.check_applicable(data.kind)
    noisy_sets = output_listing.make_noisy_sets(request)
    input_paths = [source, *(name for name, _ in request.test_sets)]
    output_directory = OutputDirectory(request.output_directory, input_paths, request.force)
    name = request.name or ("standard input" if source == "-" else Path(source).name)
    page = Page(f"Lab report: {name}", output_directory.check_replaceable)
    if source == "-":
        copy_name = f"input{data.suffix}"
        page.files[copy_name] = writing.encode_data(data)
        request = replace(
            request, source=str(request.output_directory / copy_name), read_options={}
        )
    # Check the predictable file names before training. Page checks the others as they are added.
    output_directory.check_replaceable(_list_required_files(page, data, sweeps))

    page.add_section("Data", sections.build_data_blocks())
    new_model = _train_new_model(request, scale_progress(progress_callback, "training"))
    is_new = new_model is not None
    model = new_model or request.model
    assert model
    is_training_data = model.fingerprint == data.fingerprint
    if not is_new:
        page.files[MODEL_FILE_NAME] = _encode_model(model)
        # Networks that are trained for the report get as many epochs as this model has had.
        options = model.options | {"epochs": min(len(model.errors), limits.MAX_EPOCHS)}
        model, sweeps = (
            replace(model, options=options),
            request.parse_sweeps(options),
        )
    page.add_section("Training", _describe_training(model, data, is_new))
    page.add_section("The network", _describe_network(model, is_new))
    if is_new:
        page.add_section("Epoch by epoch", epochs.build_epoch_blocks(model, data))
    if is_training_data:
        outputs = sections.build_output_blocks(model)
    else:
        outputs = sections.build_prediction_blocks(model, request.horizon)
    page.add_section("Outputs", [*sections.build_response_figures(model), *outputs])
    page.add_section(
        sections.SCORES_HEADING,
        _score_model(model, request, scale_progress(progress_callback, "scoring")),
    )
    for number, extra_test_set in enumerate(request.extra_test_sets, 2):
        score = score_test_set(
            model,
            extra_test_set,
            data if is_training_data else None,
            noise_options=request.noise_options,
        )
        page.add_section(
            f"Scores on {extra_test_set[0]}",
            rename_blocks(scores.build_score_blocks(score), f"-test-{number}"),
        )
    page.add_section("Test outputs", output_listing.build_listing(model, request, noisy_sets))
    for sweep in sweeps:
        results = run_sweep(
            data,
            sweep,
            request.seed_count,
            test_set[1] if test_set else None,
            progress_callback,
            request.noise_options,
        )
        blocks = comparison.build_comparison(sweep, results)
        page.add_section(f"Comparing runs: {sweep.label}", blocks)
    page.add_section("One step of training", _trace_step(model, data, is_new))

    footer = format_footer(request, sweeps, uses_model_file=not is_new)
    scale_progress(progress_callback, "writing")(Progress("", 1.0))
    report = output_directory.write_report([*page.finalize_parts(), *footer], page.files)
    return (
        report if is_training_data else replace(report, notes=[_DATA_MISMATCH_NOTE, *report.notes])
    )


def _list_required_files(page: Page, data: Data, sweeps: list[Sweep]) -> list[str]:
    """Return the names of the files that every report on `data` with `sweeps` contains."""
    sections = make_sections(data)
    tables = [
        "settings",
        "errors",
        "weights-start",
        "weights-end",
        "weights-by-epoch",
        "scores",
        "step",
    ]
    tables += [*sections.TABLES, *(sweep.file_stem for sweep in sweeps)]
    tables += [f"{sweep.file_stem}-noise" for sweep in sweeps if data.kind == "patterns"]
    get_figure_file_names = page.get_figure_file_names(
        "error", "network", "weights-1", *sections.FIGURES
    )
    return [PAGE_NAME, *(f"{name}.csv" for name in tables), *get_figure_file_names]


def _describe_network(model: Model, is_new: bool) -> Iterator[Block]:
    yield from network.build_network_figures(model)
    if is_new:
        initial_model = model.at_snapshot(0)
        yield network.build_weight_table(initial_model, "weights-start", "The weights at the start")
    yield network.build_weight_table(model, "weights-end", "The weights at the end")


def _train_new_model(request: ReportRequest, progress_callback: ProgressCallback) -> Model | None:
    """Train with `request.training_options`. Return None if the result is not `request.model`."""
    expected, data = request.model, request.data
    if expected and (expected.fingerprint != data.fingerprint or expected.was_interrupted):
        return None
    test_data = request.test_set[1] if request.test_set else None
    model = fit(
        data, make_recipe(**request.training_options), progress_callback, test_data, snapshots=True
    )
    if expected and not (
        model.errors == expected.errors
        and np.array_equal(model.network.parameters, expected.network.parameters)
    ):
        return None
    return model


def _encode_model(model: Model) -> bytes:
    with TemporaryDirectory() as directory:
        save_model(model, path := Path(directory, MODEL_FILE_NAME))
        return path.read_bytes()


def _describe_training(model: Model, data: Data, is_new: bool) -> Iterator[Block]:
    yield training.build_settings_table(model)
    training_blocks = training.build_training_blocks(model, data, False)
    if model.fingerprint == data.fingerprint:
        yield from training_blocks
    else:  # The blocks after the chart assume that `data` is the training set.
        yield from training.build_headline(model, False)
        yield next(block for block in training_blocks if isinstance(block, Chart))
        yield _DATA_MISMATCH_NOTE
    if model.was_interrupted:
        yield f"Training was stopped after {format_count(len(model.errors), 'epoch')}."
    if not is_new:
        yield "One run with these settings does not give this model, so its start is not shown."
    yield training.build_error_table(model)
    yield from training.build_accuracy_blocks(model)


def _score_model(
    model: Model, request: ReportRequest, progress_callback: ProgressCallback
) -> Iterator[Block]:
    """Evaluate `model`, and yield the blocks of the scores section."""
    data = request.data
    if model.fingerprint != data.fingerprint:
        if not data.is_ordered:
            yield from _score_on_other_data(
                model, request.test_set or ("this file", data), request.noise_options
            )
    elif isinstance(data, Series):
        if request.test_set:
            raise UserError(
                f"--test {request.test_set[0]} does not apply: a series uses its last values.",
                "Use --holdout, not --test.",
            )
        forecast = make_forecast(model, data, request.horizon)
        yield from SeriesSections(data).build_forecast_blocks(forecast, len(data.regular))
    else:
        recipe = make_recipe(**model.options)
        try:
            score = evaluate_held_out(
                data,
                recipe,
                progress_callback,
                model=model,
                test_set=request.test_set,
                noise_options=request.noise_options,
            )
        except UserError as error:
            if request.test_set:
                raise
            yield f"There is no held-out score. {error}"
            score = score_test_set(
                model, ("this file", data), data, noise_options=request.noise_options
            )
        yield from scores.build_score_blocks(score)


def _score_on_other_data(
    model: Model, test_set: NamedData, noise_options: NoiseOptions
) -> Iterator[Block]:
    name, data = test_set
    try:
        yield from scores.build_score_blocks(
            scoring.score_model(model, data, name, noise_options=noise_options)
        )
    except UserError as error:
        yield f"There is no score. {error}"


def _trace_step(model: Model, data: Data, is_new: bool) -> list[Block]:
    """Trace the first training step of a new `model`, or a step from a saved model's weights."""
    sample_index = int(data.has_target.argmax())
    try:
        tracer = StepTracer.from_data(data, model.config, None if is_new else model, sample_index)
        return [
            *worked_step.build_introduction(tracer),
            *worked_step.build_worked_step(tracer.trace_step()),
        ]
    except UserError as error:
        if is_new:
            raise
        return [f"No step can be shown. {error.message}"]
