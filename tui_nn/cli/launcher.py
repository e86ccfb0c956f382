"""The `tui-nn` entry point: dispatch, error reporting and exit status."""

import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tui_nn.cli.usage import COMMANDS, build_main_parser, print_message
from tui_nn.errors import AmbiguousFormatError, UserError, check_platform

EXIT_INTERRUPTED = 130
_MAX_LISTED_CHOICES = 40


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, which defaults to `sys.argv[1:]`, and return the exit status."""
    # A thread per core is slower on networks this small, and can fail on a shared server. This
    # must come before numpy loads, which is why the imports below are late.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    try:
        check_platform()
        status = _dispatch_command(list(sys.argv[1:] if argv is None else argv))
        print(end="", flush=True)
    except AmbiguousFormatError as ambiguity:
        _print_choices(ambiguity)
        return 1
    except UserError as error:
        print_message(f"tui-nn: {error}")
        return 1
    except KeyboardInterrupt:
        print_message("tui-nn: Stopped.")
        return EXIT_INTERRUPTED
    except OSError as error:
        try:
            print(end="", flush=True)
        except OSError:  # Python flushes again at exit, which would print a second error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(
            error, BrokenPipeError
        ):  # The reader closed the pipe; files are already saved.
            return 0
        print_message(f"tui-nn: Cannot go on: {error}.")
        return 1
    except Exception as error:
        from tui_nn.workspace.crash_log import to_user_error

        print_message(f"tui-nn: {to_user_error(error)}")
        return 1
    finally:
        gc.enable()
    return status


def _dispatch_command(argv: list[str]) -> int:
    if argv[:1] == ["help"]:
        argv = [*argv[1:2], "--help"]
    try:
        if argv[:1] in (["-h"], ["--help"], ["--version"]):
            build_main_parser().parse_args(argv[:1])
        if not {*argv[:1]} & {*COMMANDS}:
            gc.disable()  # Start-up creates no cycles. The app enables GC after its first frame.
        from tui_nn.cli.parser import parse_arguments

        args = parse_arguments(argv)
        if args.command:
            from tui_nn.cli import commands

            commands.run_command(args)
            return 0
    except SystemExit as system_exit:  # Raised by argparse after --help or a usage error
        return int(system_exit.code or 0)
    from tui_nn.ui.launch import launch_app

    return launch_app(Path(args.file) if args.file else None, args.options, args.training_options)


def _print_choices(ambiguity: AmbiguousFormatError) -> None:
    """Print `ambiguity` with the command-line argument that selects each of its choices."""
    from tui_nn.formats.read_options import format_choice

    print_message(f"tui-nn: {ambiguity.message} Choose:")
    values = list(ambiguity.choices)[:_MAX_LISTED_CHOICES]
    arguments = [format_choice(ambiguity.option, value) for value in values]
    width = min(40, max(map(len, arguments), default=0))
    for argument, value in zip(arguments, values, strict=True):
        print_message(f"  {argument:<{width}}  {ambiguity.choices[value]}")
    if unlisted_count := len(ambiguity.choices) - len(values):
        print_message(f"  … and {unlisted_count:,} more")
    if ambiguity.alternative:
        print_message(f"  or {ambiguity.alternative}")
