"""The command list and messages on standard error. Imports no heavy modules, for start-up speed."""

import argparse
import sys
from contextlib import suppress
from typing import Any, NoReturn, override

from tui_nn import __version__
from tui_nn.text.strings import escape_control_characters

COMMANDS = {
    "show": ("FILE|MODEL", "Print how a file is read, or a model's weights"),
    "train": ("FILE [-o MODEL]", "Train a network and show its error curve"),
    "predict": ("MODEL FILE", "Give the answer for each sample or row"),
    "test": ("[MODEL] FILE", "Score a model on a file, or cross-validate"),
    "forecast": ("FILE [-o MODEL]", "Train on a series, score it and forecast"),
    "explain": ("FILE|STEP.toml", "Work one backpropagation step, number by number"),
    "check": ("STEP.toml…|DIR", "Mark hand calculations, and find their mistakes"),
    "exercise": ("OUT.toml", "Write fresh exercises to work by hand"),
    "convert": ("FILE… OUT", "Write or merge data as .pkl, .csv or .txt pictures"),
    "export": ("MODEL OUT", "Write the model as .py, .h or .onnx"),
    "report": ("FILE -o DIR", "Train and write the figures for a lab report"),
}


def print_message(message: str) -> None:
    """Print `message` to standard error, ignoring write failures so that the command continues."""
    with suppress(OSError):
        if sys.stderr:
            print(escape_control_characters(message), file=sys.stderr, flush=True)


class _StoreOnce(argparse.Action):
    """Stores an option's value, and rejects a second one, which would replace the first."""

    @override
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        stored_values = vars(namespace).setdefault("_stored_values", {})
        if option_string and self.dest in stored_values:
            parser.error(
                f"{option_string} takes one value, but is given twice: "
                f"{stored_values[self.dest]} and {values}"
            )
        stored_values[self.dest] = values
        setattr(namespace, self.dest, values)


class Parser(argparse.ArgumentParser):
    """An argument parser that rejects abbreviated and repeated options."""

    def __init__(self, prog: str, usage: str, description: str, epilog: str | None = None) -> None:
        formatter_class = argparse.RawDescriptionHelpFormatter
        super().__init__(
            prog,
            f"{prog} {usage} [options]",
            description,
            epilog,
            formatter_class=formatter_class,
            allow_abbrev=False,
        )
        self.register("action", None, _StoreOnce)

    @override
    def error(self, message: str) -> NoReturn:
        print_message(f"usage: {self.usage}")
        print_message(f"{self.prog}: {message.removesuffix('.')}.")
        print_message(f"See {self.prog} --help.")
        raise SystemExit(2)


def reject_training_options(args: argparse.Namespace, *allowed: str) -> None:
    """Exit with a usage error if `args` has a training option that is not in `allowed`."""
    if unused_names := args.training_options.keys() - allowed:
        names = ", ".join(sorted(unused_names)).replace("_", "-")
        args.parser.error(f"The model is already trained, so omit the training options: {names}")


def build_main_parser() -> Parser:
    """Return the parser of the app's arguments, whose help lists the commands."""
    command_lines = [
        f"  {f'{name} {usage}':<26}{description}" for name, (usage, description) in COMMANDS.items()
    ]
    parser = Parser(
        "tui-nn",
        "[FILE | COMMAND ...]",
        "Draw, train and understand a small neural network in a terminal.\n"
        "With no command, it opens the app.\n\n"
        "commands (each has --help and --json):\n" + "\n".join(command_lines),
        "The app takes the reading and training options that tui-nn train --help lists.",
    )
    file_help = "what to open, created if new (default: your own samples)"
    parser.add_argument("file", nargs="?", metavar="FILE", help=file_help)
    parser.add_argument("--version", action="version", version=f"tui-nn {__version__}")
    return parser
