"""Loading of a command's input files, with a summary on standard error."""

import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tui_nn.cli.output import show_progress_bar
from tui_nn.cli.usage import print_message
from tui_nn.data import Data
from tui_nn.data.patterns import infer_read_signature
from tui_nn.errors import UserError
from tui_nn.evaluation import scoring
from tui_nn.evaluation.forecasting.forecast import DEFAULT_HORIZON
from tui_nn.formats.load_result import LoadResult, reject_unused_options
from tui_nn.formats.read_options import ReadOptions, is_step_file
from tui_nn.importers.loading import list_merged_files
from tui_nn.model import Model
from tui_nn.nn.recipe import check_options_applicable
from tui_nn.training.fit import prepare_task
from tui_nn.training.progress import Progress
from tui_nn.workspace import saved_read_options


@dataclass(frozen=True, kw_only=True)
class InputFiles:
    """The loaded input files of a command."""

    primary: LoadResult
    secondary_data: list[Data]  # From each `--test`, from `--train`, or to merge
    read_options: dict[str, Any]  # The options that reproduce this load on a command line


def load_data(args: Namespace, model: Model | None = None, kind: str | None = None) -> Data:
    """Return the data in `args.file`, read as `kind` unless `--as` overrides that."""
    return read_files(args, model, default_kind=kind).primary.data


def read_files(
    args: Namespace,
    model: Model | None = None,
    secondary_paths: Sequence[str] = (),
    *,
    default_kind: str | None = None,
) -> InputFiles:
    """Load `args.file` and `secondary_paths`. Raise UserError for options that have no effect."""
    options = args.options
    if default_kind and not args.kind:
        options = replace(options, kind=default_kind)
    saved_action = vars(args).get("saved_options")
    primary, effective_options = _read_file(args.file, options, model, saved_action)
    data, load_results = primary.data, [primary]
    for path in secondary_paths:
        load_results.append(_read_file(path, options, model or data, saved_action)[0])
    if args.command != "forecast" or data.kind == "series":
        reject_unused_options(*load_results)
        check_options_applicable(args.training_options, data.kind)
        args.noise_options.check_applicable(data.kind)
    if vars(args).get("ahead") is not None and not data.is_ordered:
        raise UserError(
            f"--ahead is for a series, but {format_path(args.file)} is {data.kind} data.",
            "Omit --ahead.",
        )
    return InputFiles(
        primary=primary,
        secondary_data=[load_result.data for load_result in load_results[1:]],
        # With several files the saved options are omitted: on a command line they apply to all.
        read_options=args.read_option_values if secondary_paths else effective_options.values,
    )


def read_training_files(args: Namespace) -> InputFiles:
    """Read `args.file` and each `args.test`, and check before training that they are compatible."""
    test_paths = args.test or ()
    files = read_files(args, None, test_paths)
    if test_paths:
        untrained_model = prepare_task(files.primary.data, args.recipe).model
        for path, test_data in zip(test_paths, files.secondary_data, strict=True):
            scoring.score_model(untrained_model, test_data, path)
    return files


def expand_sample_directories(paths: Sequence[str], options: ReadOptions) -> list[str]:
    """Return `paths`, with the sample files that each directory among them is read from."""
    roots = map(Path, filter(os.path.isdir, paths))
    return [
        *paths,
        *(str(root / file) for root in roots for file in list_merged_files(root, options)),
    ]


def get_horizon(args: Namespace) -> int:
    return DEFAULT_HORIZON if args.ahead is None else int(args.ahead)


def format_path(path: str) -> str:
    return "standard input" if path == "-" else path


def _read_file(
    path: str, options: ReadOptions, reference: Model | Data | None, saved_action: str | None
) -> tuple[LoadResult, ReadOptions]:
    """Load `path` and print a summary. The signature of `reference` resolves ambiguities."""
    if is_step_file(path):
        raise UserError(
            f"{path} is a step file, which holds one exercise and no data.",
            f"Run: tui-nn explain {path}",
        )
    if isinstance(reference, Data):
        options = replace(options, expected_signature=infer_read_signature(reference))
    else:
        options = replace(options, expected_signature=reference.signature if reference else None)
    with show_progress_bar() as progress_callback:
        report_fraction = (
            (lambda fraction: progress_callback(Progress("reading", fraction)))
            if progress_callback
            else None
        )
        load_result, options, _ = saved_read_options.load_with_saved_options(
            path, options, report_fraction, saved_action
        )
    print_message(f"Read {format_path(path)}: {load_result.summary}")
    for warning in load_result.warnings:
        print_message(f"Warning: {warning}")
    if isinstance(reference, Model) and (note := reference.format_unseen_warning(load_result.data)):
        print_message(f"Warning: {note}")
    return load_result, options
