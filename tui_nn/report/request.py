"""The inputs of a report, and the command that reproduces it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tui_nn.data import Data
from tui_nn.data.noise import NOISE_OPTIONS, NoiseOptions
from tui_nn.evaluation.forecasting.forecast import DEFAULT_HORIZON
from tui_nn.evaluation.protocol import NamedData
from tui_nn.evaluation.sweeps import DEFAULT_SEED_COUNT, Sweep
from tui_nn.formats.read_options import READ_OPTIONS
from tui_nn.model import Model
from tui_nn.nn.recipe import TRAINING_OPTIONS, make_recipe
from tui_nn.options import format_argument, format_arguments
from tui_nn.report.renderers.markdown import format_code_block
from tui_nn.text.strings import escape_control_characters

MODEL_FILE_NAME = "trained-model.json"


@dataclass(frozen=True)
class ReportRequest:
    """The inputs of a report. If `source` is "-", a copy of `data` is saved with the page."""

    data: Data
    source: str
    output_directory: Path
    read_options: dict[str, Any] = field(default_factory=dict)
    training_options: dict[str, Any] = field(default_factory=dict)
    sweep_specifications: Sequence[str] = ()
    seed_count: int = DEFAULT_SEED_COUNT
    test_set: NamedData | None = None
    horizon: int = DEFAULT_HORIZON
    force: bool = False
    model: Model | None = None  # The model to describe. Its options replace `training_options`.
    name: str = ""  # Title, if it differs from the name of `source`
    noise_options: NoiseOptions = field(default_factory=NoiseOptions)
    extra_test_sets: Sequence[NamedData] = ()  # Scored after `test_set`
    is_crossed: bool = False  # Whether the sweeps are combined into one

    @property
    def test_sets(self) -> list[NamedData]:
        return [self.test_set, *self.extra_test_sets] if self.test_set else []

    def parse_sweeps(self, base_options: Mapping[str, Any]) -> list[Sweep]:
        return Sweep.parse_all(self.sweep_specifications, base_options, self.is_crossed)


def format_footer(request: ReportRequest, sweeps: list[Sweep], uses_model_file: bool) -> list[str]:
    """Return the Markdown section with the command that reproduces the report."""
    notes = [f"The command reads the saved model ([{MODEL_FILE_NAME}]({MODEL_FILE_NAME}))."]
    return format_command_section(
        _build_command(request, sweeps, uses_model_file), notes if uses_model_file else []
    )


def format_command_section(argv: list[str], notes: Sequence[str] = ()) -> list[str]:
    command = escape_control_characters(shlex.join(argv))
    return ["## Making it again", *notes, format_code_block([command], "sh")]


def build_base_command(source: str, output_directory: Path) -> list[str]:
    source, output = map(_format_path_argument, (source, str(output_directory)))
    return ["tui-nn", "report", source, "-o", output, "--force"]


def _build_command(request: ReportRequest, sweeps: list[Sweep], uses_model_file: bool) -> list[str]:
    """Return the command line that reproduces the report of `request`."""
    argv = build_base_command(request.source, request.output_directory)
    options = request.read_options
    if uses_model_file:
        argv += format_argument("--model", str(request.output_directory / MODEL_FILE_NAME))
    else:
        options = (
            options
            | request.training_options
            | {"seed": make_recipe(**request.training_options).seed}
        )
    argv += format_arguments(options, READ_OPTIONS | TRAINING_OPTIONS)
    noise_values = request.noise_options.values
    argv += format_arguments(
        {name: value for name, value in noise_values.items() if name not in options}, NOISE_OPTIONS
    )
    for name, _ in request.test_sets:
        argv += format_argument("--test", name)
    argv += [
        argument
        for text in request.sweep_specifications
        for argument in format_argument("--vary", text)
    ]
    if request.is_crossed:
        argv.append("--cross")
    if not all(sweep.varies_seed for sweep in sweeps):
        argv += ["--seeds", str(request.seed_count)]
    if request.data.is_ordered:
        argv += ["--ahead", str(request.horizon)]
    return argv


def _format_path_argument(path: str) -> str:
    """Return `path` in a form that cannot be parsed as an option."""
    return f"./{path}" if path.startswith("-") else path
