"""Command handlers. Each returns its result as a JSON document and as blocks to print."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from tui_nn.cli import input_files, output, step_commands
from tui_nn.cli.check_command import run_check
from tui_nn.cli.output import CommandResult, Json, report_written_file
from tui_nn.cli.report_command import run_report
from tui_nn.cli.train_commands import run_forecast, run_train, serialize_training
from tui_nn.cli.usage import print_message, reject_training_options
from tui_nn.data.noise import make_noisy_data
from tui_nn.errors import UserError
from tui_nn.evaluation.counterfactuals import find_counterfactuals
from tui_nn.evaluation.cross_validation import TooFewSamplesError
from tui_nn.evaluation.metrics import Score
from tui_nn.evaluation.protocol import evaluate_held_out, score_test_set
from tui_nn.export import export_model, source
from tui_nn.formats import writing
from tui_nn.formats.model_json import is_model_file, load_model
from tui_nn.formats.output_paths import check_output
from tui_nn.formats.read_options import READ_OPTIONS
from tui_nn.importers.merging import merge_data
from tui_nn.report import counterfactuals, network, scores, training
from tui_nn.report.sections import make_sections
from tui_nn.report.sections.table import build_schema_table
from tui_nn.storage import write_bytes
from tui_nn.training.fit import fit
from tui_nn.training.progress import scale_progress


def run_command(args: Namespace) -> None:
    """Run the handler of `args.command`, and print its result."""
    paths = [vars(args).get(name) for name in ("file", "model", "train")]
    paths += [path for name in ("test", "other_files") for path in vars(args).get(name) or ()]
    if paths.count("-") > 1:
        args.parser.error("Standard input (-) can be used for only one file argument")
    document, blocks = _HANDLERS[args.command](args)
    if args.json:
        output.print_json(document)
    else:
        output.print_blocks(blocks, show_all=vars(args).get("all", True))


def run_show(args: Namespace) -> CommandResult:
    """Describe the data or the model in `args.file`."""
    if is_model_file(args.file):
        return _show_model(args)
    load_result = input_files.read_files(args).primary
    data, columns = load_result.data, load_result.columns
    document: Json = {
        "kind": data.kind,
        "summary": load_result.summary,
        "warnings": load_result.warnings,
    }
    if columns:
        document["columns"] = [
            {"name": column.name, "role": column.role, "type": column.type} for column in columns
        ]
    if args.json:
        return document | data.to_json(), []
    schema = [build_schema_table(columns)] if len(columns) > 1 else []
    return document, [*schema, *make_sections(data).build_data_blocks()]


def run_predict(args: Namespace) -> CommandResult:
    """Apply `args.model` to the samples in `args.file`."""
    model = load_model(args.model)
    data = input_files.load_data(args, model)
    sections = make_sections(data)
    results = find_counterfactuals(model, data) if args.counterfactual else None
    if args.json:
        document = sections.serialize_predictions(model, input_files.get_horizon(args))
        if results is not None:
            pairs = zip(document["predictions"], results, strict=True)
            document["predictions"] = [
                entry | {"counterfactual": counterfactuals.serialize_counterfactual(model, result)}
                for entry, result in pairs
            ]
        return document, []
    blocks = list(sections.build_prediction_blocks(model, input_files.get_horizon(args)))
    if results:
        blocks.append(counterfactuals.build_counterfactual_table(model, results))
    return {}, blocks


def run_test(args: Namespace) -> CommandResult:
    """Score `args.model` on `args.file`, or evaluate the recipe if no model is given."""
    score = _evaluate_recipe(args) if args.model is None else _evaluate_saved_model(args)
    return score.to_summary_json() | score.to_details_json(), scores.build_score_blocks(score)


def _evaluate_recipe(args: Namespace) -> Score:
    if args.train:
        args.parser.error(
            f"--train {args.train} names a MODEL's training file, so give the model too"
        )
    data, noise_options = input_files.load_data(args), args.noise_options
    with output.show_progress_bar() as progress_callback:
        try:
            return evaluate_held_out(
                data, args.recipe, progress_callback, noise_options=noise_options
            )
        except TooFewSamplesError as error:
            if not noise_options.values:
                hint = (
                    " Or score noisy copies, with --noise 2,4." if data.kind == "patterns" else ""
                )
                raise UserError(error.message, error.hint + hint) from None
        model = fit(data, args.recipe, scale_progress(progress_callback, "training"))
    print_message(
        "Too few samples to cross-validate, so the network was trained on the whole file. "
        "The noise curve scores noisy copies of those samples."
    )
    return score_test_set(model, ("its own training data", data), data, noise_options=noise_options)


def _evaluate_saved_model(args: Namespace) -> Score:
    reject_training_options(args)
    model = load_model(args.model)
    files = input_files.read_files(args, model, [args.train] if args.train else [])
    training_data = next(iter(files.secondary_data), None)
    if training_data is not None and training_data.fingerprint != model.fingerprint:
        print_message(f"Warning: the model was not trained on {args.train} as it is now.")
    test_set = input_files.format_path(args.file), files.primary.data
    return score_test_set(model, test_set, training_data, noise_options=args.noise_options)


def run_convert(args: Namespace) -> CommandResult:
    """Merge the input files, and write them in the format that `args.output`'s suffix selects."""
    paths = [args.file, *args.other_files]
    is_replacing = _check_output(args, *input_files.expand_sample_directories(paths, args.options))
    files = input_files.read_files(args, None, args.other_files)
    data = merge_data(list(zip(paths, [files.primary.data, *files.secondary_data], strict=True)))
    if args.noise_options.noise:
        data = make_noisy_data(data, args.noise_options, args.noise_seed or 0)
    suffix = Path(args.output).suffix.lower()
    content = writing.encode_data(data, suffix)
    if data_loss := writing.describe_data_loss(data, suffix):
        print_message(f"Warning: {data_loss}")
    write_bytes(args.output, content)
    return report_written_file(
        args.output, is_replacing, kind=data.kind, count=len(data), loss=data_loss
    )


def run_export(args: Namespace) -> CommandResult:
    """Write `args.model` in the format that the suffix of `args.output` selects."""
    is_replacing = _check_output(args, args.model)
    model, path = load_model(args.model), Path(args.output)
    write_bytes(path, export_model(model, path.suffix.lower(), path.stem))
    return report_written_file(args.output, is_replacing, kind=model.kind, layers=model.layers)


def _show_model(args: Namespace) -> CommandResult:
    if args.read_option_values:
        flags = ", ".join(READ_OPTIONS[name].flag for name in args.read_option_values)
        args.parser.error(f"{args.file} is a model, which accepts no read options; omit {flags}")
    model = load_model(args.file)
    layers = model.network.layers
    document = serialize_training(model) | {
        "kind": "model",
        "for": model.kind,
        "grid": model.grid,
        "normalization": model.encoding.normalization,
        "crops_images": model.signature.crops_images,
        "reject_threshold": model.reject_threshold,
    }
    document |= {"input_names": model.input_names, "target_names": model.target_names}
    document |= {
        "weights": [layer.weights for layer in layers],
        "biases": [layer.biases for layer in layers],
    }
    summary = source.describe_model(model)[1:]
    return document, [
        *training.build_headline(model),
        *summary,
        training.build_settings_table(model),
        *network.build_layer_tables(model),
    ]


def _check_output(args: Namespace, *input_paths: str) -> bool:
    """Validate `args.output`, and return whether it replaces an existing file."""
    overwrite_hint = None if args.force else "Choose another name, or add --force."
    return check_output(args.output, input_paths, overwrite_hint)


_HANDLERS: dict[str, Callable[[Namespace], CommandResult]] = {
    "show": run_show,
    "train": run_train,
    "predict": run_predict,
    "test": run_test,
    "forecast": run_forecast,
    "convert": run_convert,
    "export": run_export,
    "report": run_report,
    "explain": step_commands.run_explain,
    "check": run_check,
    "exercise": step_commands.run_exercise,
}
