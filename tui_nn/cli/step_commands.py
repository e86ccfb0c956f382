"""The commands for worked steps: explain and exercise."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from tui_nn.cli import input_files
from tui_nn.cli.output import CommandResult, Json
from tui_nn.cli.usage import print_message, reject_training_options
from tui_nn.errors import UserError
from tui_nn.explain import LayerRecord, StepTracer
from tui_nn.explain.exercises import DEFAULT_LAYERS, generate_exercises, serialize_exercise
from tui_nn.formats.model_json import load_model
from tui_nn.formats.output_paths import check_output
from tui_nn.formats.read_options import is_step_file
from tui_nn.formats.step_toml import SIGNS
from tui_nn.nn.recipe import TRAINING_OPTIONS
from tui_nn.options import drop_none_values
from tui_nn.report import worked_step
from tui_nn.storage import write_bytes


def run_explain(args: Namespace) -> CommandResult:
    tracer = _create_tracer(args)
    errors = tracer.skip_steps((args.steps or 1) - 1)
    steps = [tracer.trace_step()]
    blocks = list(worked_step.build_introduction(tracer))
    if not args.steps:
        steps += [tracer.trace_step() for _ in range(tracer.exercise_step_count - 1)]
    step = steps[-1]
    document: Json = {
        "recipe": tracer.config.name,
        "departure": tracer.gradient_deviation,
        "layers": [_serialize_layer(layer) for layer in step.layers],
        "title": tracer.title,
        "sign": tracer.sign,
        "inputs": step.inputs,
        "targets": step.targets,
        "error": step.error,
        "error_after": step.error_after,
    }
    if len(steps) > 1:
        document["steps"] = [
            {"layers": [_serialize_layer(layer) for layer in record.layers], "error": record.error}
            for record in steps
        ]
    for record in steps:
        blocks += worked_step.build_worked_step(record, args.unit or (), args.all)
    if errors:
        blocks.append(worked_step.build_error_table([*errors, step.error], args.all))
    return document, blocks


def run_exercise(args: Namespace) -> CommandResult:
    output_path = Path(args.output)
    if not is_step_file(output_path):
        raise UserError(
            f"{output_path} is not a valid name for a step file.", "End the name with .toml."
        )
    digit_count = len(str(args.count))
    numbered_paths = [
        output_path.with_stem(f"{output_path.stem}-{number:0{digit_count}}")
        for number in range(1, args.count + 1)
    ]
    paths = numbered_paths if args.count > 1 else [output_path]
    overwrite_hint = None if args.force else "Choose another name, or add --force."
    replaced_count = sum(check_output(path, overwrite_hint=overwrite_hint) for path in paths)
    layers = args.layers or DEFAULT_LAYERS[args.exercise_recipe]
    exercises = generate_exercises(
        args.count, layers, args.seed, args.exercise_recipe, args.exercise_momentum
    )
    for path, exercise in zip(paths, exercises, strict=True):
        write_bytes(path, serialize_exercise(exercise).encode())
    path_description = f"{paths[0]} to {paths[-1]}" if args.count > 1 else output_path
    print_message(
        f"Wrote {path_description}{f', replacing {replaced_count}' if replaced_count else ''}."
    )
    return {"outputs": [str(path) for path in paths], "layers": layers}, []


def _serialize_layer(layer: LayerRecord) -> Json:
    return {
        "sums": layer.pre_activations,
        "outputs": layer.outputs,
        "errors": layer.errors,
        "deltas": layer.deltas,
        "weights": layer.weights_after,
        "biases": layer.biases_after,
        "weights_before": layer.weights_before,
        "biases_before": layer.biases_before,
    }


def get_step_overrides(args: Namespace) -> dict[str, Any]:
    """Return the options in `args` that override a step file, and reject those with no effect."""
    if unsupported_flags := [
        TRAINING_OPTIONS[name].flag
        for name in args.training_options
        if not TRAINING_OPTIONS[name].affects_step
    ]:
        args.parser.error(f"{unsupported_flags[0]} does not apply to a single training step")
    return drop_none_values({**args.training_options, "sign": args.sign})


def _create_tracer(args: Namespace) -> StepTracer:
    overrides = get_step_overrides(args)
    if is_step_file(args.file):
        if conflicting_options := [
            *drop_none_values(
                {"model": args.model, "sample": args.sample} | args.read_option_values
            )
        ]:
            args.parser.error(
                f"The step file defines the weights and samples; omit --{conflicting_options[0]}"
            )
        tracer = StepTracer.from_step_file(args.file, **overrides)
        print_message(f"Read {args.file}: a step file")
        return tracer
    model = None
    if args.model:
        reject_training_options(args, "exact_gradient", "rate")
        model = load_model(args.model)
        rate = args.recipe.rate if args.rate else model.config.rate
        model = replace(model, config=replace(model.config, rate=rate))
    data, exact_gradient = input_files.load_data(args, model), bool(args.exact_gradient)
    sample_index = (args.sample or 1) - 1
    return StepTracer.from_data(
        data, args.recipe, model, sample_index, exact_gradient, args.sign or SIGNS[0]
    )
