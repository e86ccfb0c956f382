"""Argument parsers for the commands and the app."""

import argparse
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tui_nn.cli.usage import COMMANDS, Parser, build_main_parser
from tui_nn.data.noise import NOISE_OPTIONS, NoiseOptions
from tui_nn.errors import UserError
from tui_nn.formats.read_options import READ_OPTIONS, ReadOptions
from tui_nn.formats.step_toml import OVERRIDES, SIGNS
from tui_nn.nn.recipe import TRAINING_OPTIONS, make_recipe
from tui_nn.options import Number, Options, Switch, drop_none_values

_NOISE_COMMANDS = ("test", "report", "convert")


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    """Parse `argv`.

    In the result, `read_option_values` and `training_options` hold the raw values, and `options`,
    `recipe` and `noise_options` the parsed ones.
    """
    command = argv[0] if argv and argv[0] in COMMANDS else None
    if command:
        parser = _build_command_parser(command)
        args = parser.parse_intermixed_args(argv[1:])
    else:
        parser = build_main_parser()
        _add_options(parser, "", READ_OPTIONS | TRAINING_OPTIONS)
        args, unknown_arguments = parser.parse_known_args(argv)
        _reject_mistyped_command(parser, args.file or "", unknown_arguments)
    args.command, args.parser = command, parser
    args.read_option_values = drop_none_values(
        {name: getattr(args, name, None) for name in READ_OPTIONS}
    )
    args.training_options = drop_none_values(
        {name: getattr(args, name, None) for name in TRAINING_OPTIONS}
    )
    noise_values = (
        {name: getattr(args, name) for name in NOISE_OPTIONS} if command in _NOISE_COMMANDS else {}
    )
    if noise_values and not _has_training_noise(args):
        args.training_options.pop("noise_type", None)
    try:
        args.noise_options = NoiseOptions.parse(**noise_values)
        args.options = ReadOptions.parse(**args.read_option_values)
        args.recipe = make_recipe(**args.training_options)
    except UserError as error:
        parser.error(str(error))
    if command == "convert" and not args.noise_options.noise:
        flags = [NOISE_OPTIONS[name].flag for name in args.noise_options.values]
        if flags := flags + ["--seed"] * (args.noise_seed is not None):
            parser.error(f"Without --noise no noise is added; add it, or omit {', '.join(flags)}")
    if command == "convert" and len(args.noise_options.noise or ()) > 1:
        parser.error("convert takes one --noise level, such as 2 or 10%")
    return args


def _has_training_noise(args: argparse.Namespace) -> bool:
    """Return whether `--train-noise` is given or varied, so that `--noise-type` applies to it."""
    varied_names = [
        text.partition("=")[0].replace("_", "-") for text in vars(args).get("vary") or ()
    ]
    return "train_noise" in args.training_options or "train-noise" in varied_names


def _reject_mistyped_command(parser: Parser, file: str, unknown_arguments: list[str]) -> None:
    """Exit with a usage error if `file` looks like a command, instead of creating that file."""
    if file in COMMANDS:
        parser.error(f"Put the command first: tui-nn {file} {COMMANDS[file][0]}")
    if file.isalpha() and (unknown_arguments or not Path(file).exists()):
        for suggestion in get_close_matches(file.lower(), COMMANDS, 1, 0.7):
            parser.error(
                f"There is no command {file!r}. Did you mean {suggestion!r}? "
                f"For a file of that name, write ./{file}"
            )
    if unknown_arguments and file and not unknown_arguments[0].startswith("-"):
        parser.error(f"There is no command {file!r}. Choose from {', '.join(COMMANDS)}")
    if unknown_arguments:
        parser.error(f"unrecognized arguments: {' '.join(unknown_arguments)}")


def _build_command_parser(command: str) -> Parser:
    usage, description = COMMANDS[command]
    parser = Parser(f"tui-nn {command}", usage, f"{description}.")

    def add_argument(commands: str, *names: str, **kwargs: Any) -> None:
        if command in commands.split():
            parser.add_argument(*names, **kwargs)

    def add_option(commands: str, flags: str, metavar: str, help: str, **kwargs: Any) -> None:
        add_argument(commands, *flags.split(), metavar=metavar, help=help, **kwargs)

    def add_switch(commands: str, flag: str, help: str) -> None:
        add_argument(commands, flag, action="store_true", help=help)

    add_option("predict export", "model", "MODEL", "a model file, as train -o writes it")
    add_option(
        "test", "model", "MODEL", "a model file; left out, FILE is cross-validated", nargs="?"
    )
    reads_data = command not in ("export", "check", "exercise")
    if reads_data:
        add_option(command, "file", "FILE", "a file or directory of data; - is standard input")
    add_option("convert", "other_files", "FILE", "more data to merge with it", nargs="*")
    add_option(
        "check", "submissions", "STEP.toml", "step files with [answers], or a directory", nargs="+"
    )
    add_option("check", "--issued", "DIR", "grade against the files that exercise wrote here")
    add_option("check", "-o --output", "GRADES.csv", "write a row for each hand-in")
    add_option("check", "--feedback", "DIR", "write a text file for each hand-in here")
    add_option("exercise", "output", "OUT.toml", "the file to write; several are numbered")
    add_option("convert export", "output", "OUT", "the file to write; its suffix picks the format")
    add_option("train forecast", "-o --output", "MODEL", "save the model here")
    add_option("report", "-o --output", "DIR", "the directory to write", required=True)
    add_option(
        "train report",
        "--test",
        "FILE",
        "also score on this file; may be repeated",
        action="append",
    )
    add_option("test", "--train", "FILE", "what the model was trained on, for the baselines")
    add_option(
        "forecast predict report",
        "--ahead",
        "N",
        "values to forecast",
        type=_make_integer_parser(0, 10_000),
    )
    add_switch("predict", "--counterfactual", "patterns: the fewest flips that change each answer")
    add_option("explain", "--model", "MODEL", "start from its weights (default: the seed's)")
    add_option("report", "--model", "MODEL", "describe this model instead of training one")
    add_option(
        "explain",
        "--sample",
        "N",
        "the sample, row or window, from 1",
        type=_make_integer_parser(1, 10**9),
    )
    add_option("explain", "--unit", "NAME", "only this unit, such as h2 or y1", action="append")
    add_option(
        "explain",
        "--steps",
        "N",
        "each takes the next sample",
        type=_make_integer_parser(1, 10**5),
    )
    add_option("explain check", "--sign", "SIGN", f"of errors: {' or '.join(SIGNS)}", choices=SIGNS)
    add_option(
        "check", "--decimals", "N", "the required precision", type=_make_integer_parser(0, 15)
    )
    add_option(
        "exercise",
        "--layers",
        "2,2,1",
        "units, inputs first (3,1 for perceptron and adaline)",
        type=_parse_layer_sizes,
    )
    add_option(
        "exercise",
        "--recipe",
        "NAME",
        "textbook (default), perceptron or adaline",
        choices=("textbook", "perceptron", "adaline"),
        default="textbook",
        dest="exercise_recipe",
    )
    add_option(
        "exercise",
        "--momentum",
        "X",
        "two steps with this momentum",
        type=_parse_momentum,
        default=0.0,
        dest="exercise_momentum",
    )
    add_option(
        "exercise",
        "--seed",
        "N",
        "picks the numbers",
        type=_make_integer_parser(0, 10**15),
        default=0,
    )
    add_option(
        "exercise",
        "--count",
        "N",
        "how many different ones",
        type=_make_integer_parser(1, 1000),
        default=1,
    )
    add_option(
        "report", "--vary", "OPTION=A,B", "compare values, as in hidden=2,4,8", action="append"
    )
    add_option(
        "report",
        "--seeds",
        "N",
        "seeds for each value (default: 3)",
        type=_make_integer_parser(1, 100),
    )
    add_switch("report", "--cross", "compare every combination of the --vary values")
    add_option(
        "convert",
        "--seed",
        "N",
        "picks the noise",
        type=_make_integer_parser(0, 10**15),
        dest="noise_seed",
    )
    add_switch("show train test forecast explain", "--all", "leave nothing out of long output")
    add_switch("convert export report exercise check", "--force", "replace what is there")
    add_switch(command, "--json", "print one JSON object")
    if reads_data:
        saved_options_help = (
            "for the file's saved read options: drop (stale ones), keep, skip or forget"
        )
        actions = ("drop", "keep", "skip", "forget")
        add_option(command, "--saved-options", "ACTION", saved_options_help, choices=actions)
        _add_options(parser, "reading options", READ_OPTIONS)
    if command in ("train", "test", "forecast", "explain", "report"):
        _add_options(parser, "training options", TRAINING_OPTIONS)
    if command in _NOISE_COMMANDS:
        # Where there are training options, they declare --noise-type, which serves both.
        names = NOISE_OPTIONS.keys() - (() if command == "convert" else TRAINING_OPTIONS)
        noise_options = {name: option for name, option in NOISE_OPTIONS.items() if name in names}
        _add_options(parser, "noise options", noise_options)
    if command == "check":
        step_options = {
            name: option for name, option in TRAINING_OPTIONS.items() if name in OVERRIDES
        }
        _add_options(parser, "options that override the file", step_options)
    return parser


def _add_options(parser: Parser, title: str, options: Options) -> None:
    """Add `options` to `parser` under `title`. An empty `title` hides them from the help."""
    group = parser.add_argument_group(title) if title else parser
    for name, option in options.items():
        description = (
            f"{', '.join(option.kinds)}: {option.description}"
            if option.kinds
            else option.description
        )
        kwargs: dict[str, Any] = {"metavar": option.value_type.metavar.replace("%", "%%")}
        if isinstance(option.value_type, Switch):
            kwargs = {"action": argparse.BooleanOptionalAction}
        elif option.value_type.is_repeatable:
            kwargs["action"] = "append"
        help = description.replace("%", "%%") if title else argparse.SUPPRESS
        group.add_argument(option.flag, dest=name, help=help, **kwargs)


def _parse_momentum(text: str) -> float:
    value_type = Number(0, 0.99)
    try:
        return float(value_type.parse(text))
    except ValueError:
        raise argparse.ArgumentTypeError(f"give {value_type.description}, not {text!r}") from None


def _parse_layer_sizes(text: str) -> tuple[int, ...]:
    return tuple(map(_make_integer_parser(1, 100), text.replace("-", ",").split(",")))


def _make_integer_parser(low: int, high: int) -> Callable[[str], int]:
    """Return an argparse type that accepts integers from `low` to `high`, inclusive."""
    value_type = Number(low, high, is_integer=True)

    def parse_integer(text: str) -> int:
        try:
            return int(value_type.parse(text))
        except ValueError:
            raise argparse.ArgumentTypeError(
                f"give {value_type.description}, not {text!r}"
            ) from None

    return parse_integer
