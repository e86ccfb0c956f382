"""The report command."""

from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from tui_nn.cli import input_files, output
from tui_nn.cli.output import CommandResult, report_written_file
from tui_nn.cli.usage import print_message, reject_training_options
from tui_nn.data.noise import NOISE_OPTIONS
from tui_nn.errors import UserError
from tui_nn.evaluation.sweeps import DEFAULT_SEED_COUNT, Sweep
from tui_nn.formats.model_json import load_model
from tui_nn.formats.read_options import READ_OPTIONS, is_step_file
from tui_nn.nn.recipe import TRAINING_OPTIONS
from tui_nn.report.builder import ReportRequest, write_report
from tui_nn.report.output_directory import WrittenReport
from tui_nn.report.step_report import write_step_report


def run_report(args: Namespace) -> CommandResult:
    """Write a lab report on `args.file` to the directory `args.output`."""
    if is_step_file(args.file):
        return _run_step_report(args)
    try:
        sweeps = Sweep.parse_all(args.vary or (), args.training_options, args.cross)
    except UserError as error:
        args.parser.error(str(error))
    if args.seeds and all(sweep.varies_seed for sweep in sweeps):
        args.parser.error("--seeds counts the runs for each value of a --vary, such as hidden=2,4")
    files = input_files.read_training_files(args)
    data = files.primary.data
    test_sets = list(zip(args.test or (), files.secondary_data, strict=True))
    model = None
    if args.model:
        reject_training_options(args)
        model = load_model(args.model)
        model.prepare_inputs(data)  # Rejects a model that does not fit the data.
    for sweep in sweeps:
        sweep.check_applicable(data.kind)
    request = ReportRequest(
        data,
        args.file,
        Path(args.output),
        files.read_options,
        args.training_options,
        args.vary or (),
        args.seeds or DEFAULT_SEED_COUNT,
        next(iter(test_sets), None),
        input_files.get_horizon(args),
        args.force,
        model,
        noise_options=args.noise_options,
        extra_test_sets=test_sets[1:],
        is_crossed=args.cross,
    )
    with output.show_progress_bar() as progress_callback:
        written_report = write_report(request, progress_callback)
    return _announce_report(written_report, data.kind)


def _run_step_report(args: Namespace) -> CommandResult:
    flags = [
        f"--{name}" for name in ("test", "vary", "seeds", "cross", "model") if vars(args)[name]
    ]
    flags += ["--ahead"] if args.ahead is not None else []
    flags += [NOISE_OPTIONS[name].flag for name in args.noise_options.values]
    flags += [READ_OPTIONS[name].flag for name in args.read_option_values]
    flags += [
        TRAINING_OPTIONS[name].flag
        for name in args.training_options
        if name != "epochs" and not TRAINING_OPTIONS[name].affects_step
    ]
    if flags:
        args.parser.error(f"{flags[0]} does not apply to a step file")
    written_report = write_step_report(
        args.file, Path(args.output), args.training_options, args.force
    )
    return _announce_report(written_report, "step")


def _announce_report(written_report: WrittenReport, kind: str) -> CommandResult:
    if not find_spec("matplotlib"):
        print_message("The figures are text. For pictures, install tui-nn[plots].")
    for note in written_report.notes:
        print_message(note)
    return report_written_file(str(written_report.page_path), is_replacing=False, kind=kind)
