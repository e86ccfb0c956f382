"""The commands that train a model: train and forecast."""

from argparse import Namespace

from tui_nn.cli import input_files, output
from tui_nn.cli.output import CommandResult, Json
from tui_nn.cli.usage import print_message
from tui_nn.data import Data, Series
from tui_nn.errors import UserError
from tui_nn.evaluation.forecasting import forecast as forecasting
from tui_nn.evaluation.protocol import evaluate_held_out
from tui_nn.formats.model_json import check_model_output, save_model
from tui_nn.formats.settings_json import serialize_settings
from tui_nn.model import Model
from tui_nn.nn.recipe import check_noise_type_used
from tui_nn.options import drop_none_values
from tui_nn.report import scores, training
from tui_nn.report.sections import make_sections
from tui_nn.report.sections.series import SeriesSections
from tui_nn.training.fit import fit
from tui_nn.training.splitting import select_training_set


def run_train(args: Namespace) -> CommandResult:
    """Train a model on `args.file`, and score it if `--test` or `--holdout` is set."""
    check_noise_type_used(args.recipe)
    files = input_files.read_training_files(args)
    data, test_data = files.primary.data, next(iter(files.secondary_data), None)
    model = _fit_and_save(args, data, test_data)

    training_metrics, output_blocks = make_sections(data).summarize_fit(model)
    document = serialize_training(model) | training_metrics
    blocks = [*training.build_training_blocks(model, data), *output_blocks]

    test_names = map(input_files.format_path, args.test or ())
    test_sets = list(zip(test_names, files.secondary_data, strict=True))
    test_scores = [
        evaluate_held_out(data, args.recipe, model=model, test_set=test_set)
        for test_set in test_sets
    ]
    if test_sets:
        document["tests"] = [
            {"file": path} | score.to_summary_json()
            for path, score in zip(args.test, test_scores, strict=True)
        ]
    elif select_training_set(data, args.recipe) is not data:
        test_scores = [evaluate_held_out(data, args.recipe, model=model)]
    if test_scores:
        summary = test_scores[0].to_summary_json()
        document |= {f"test_{name}": value for name, value in summary.items()}
        blocks += [block for score in test_scores for block in scores.build_summary(score)]
    elif model.classes:
        blocks.append(
            "To score it on samples that it has not seen, use --holdout, --test or tui-nn test."
        )
    return document, blocks


def run_forecast(args: Namespace) -> CommandResult:
    """Train on the series in `args.file`, and forecast `args.ahead` values."""
    data = input_files.load_data(args, kind="series")
    if not isinstance(data, Series):
        raise UserError(f"{args.file} was read as {data.kind} data, not a series.", "Use train.")
    model = _fit_and_save(args, data)
    result = forecasting.make_forecast(model, data, input_files.get_horizon(args))
    blocks = [*training.build_headline(model), *SeriesSections(data).build_forecast_blocks(result)]
    return serialize_training(model) | result.to_json(), blocks


def _fit_and_save(args: Namespace, data: Data, test_data: Data | None = None) -> Model:
    """Train on `data`, and save the model to `args.output` if that is set."""
    input_paths = [args.file, *(vars(args).get("test") or ())]
    is_replacing = args.output is not None and check_model_output(args.output, input_paths)
    with output.show_progress_bar() as progress_callback:
        model = fit(data, args.recipe, progress_callback, test_data)
    if args.output is not None:
        save_model(model, args.output)
        suffix = ", replacing the earlier one" if is_replacing else ""
        print_message(f"Saved the model as {args.output}{suffix}.")
    return model


def serialize_training(model: Model) -> Json:
    return drop_none_values(
        {
            "test_errors": model.test_errors or None,
            "reached_goal": model.reached_target_loss,
            "accuracies": model.accuracies or None,
            "test_accuracies": model.test_accuracies or None,
            "best_epoch": model.best_epoch,
            "stop_reason": model.stop_reason,
        }
    ) | {
        "recipe": model.config.name,
        "layers": model.layers,
        "epochs": len(model.errors),
        "seconds": model.seconds,
        "measure": model.loss_name,
        "errors": model.errors,
        "classes": model.classes,
        "settings": serialize_settings(model.config),
    }
