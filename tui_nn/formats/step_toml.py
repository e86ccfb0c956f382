"""The step file: a TOML description of a network and samples for tracing backpropagation."""

import json
import re
import reprlib
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tui_nn import limits
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats.step_answers import normalize_answers
from tui_nn.nn.activations import ACTIVATIONS
from tui_nn.nn.config import TrainingConfig, resolve_config
from tui_nn.nn.network import Network
from tui_nn.nn.recipe import RECIPES, make_recipe
from tui_nn.storage import PathLike, read_bytes
from tui_nn.text.strings import format_count

SIGNS = ("output-minus-target", "target-minus-output")

_TRAINING_OPTION_KEYS = (
    "hidden",
    "activation",
    "rate",
    "momentum",
    "optimizer",
    "decay",
    "exact_gradient",
)
OVERRIDES = ("recipe", "output_activation", "sign", *_TRAINING_OPTION_KEYS)
_VALID_KEYS = (
    *("title", "inputs", "targets", "weights", "biases", "output", "train_biases", "half"),
    *OVERRIDES,
    *("steps", "answers"),
)
_OUTPUT_ACTIVATIONS = [
    name for name, activation in ACTIVATIONS.items() if activation.is_output_option
]
_MAX_FILE_BYTES = 1 << 20  # TOML is slow to parse, and these files are typed by hand.
_MAX_MAGNITUDE = 1e30
_MAX_STEP_COUNT = 10


@dataclass(frozen=True, eq=False)
class StepSetup:
    """The validated content of a step file."""

    title: str
    config: TrainingConfig
    network: Network
    inputs: Array  # Shape (sample_count, input_count)
    targets: Array
    sign: str
    answers: dict[str, str]  # Kept as text, because grading depends on the number of digits
    step_count: int = 1  # The number of steps that `answers` covers


def read_step_file(path: PathLike, **overrides: Any) -> StepSetup:
    """Load the step file at `path`. `overrides` replace its training options or its sign."""
    if unsupported_names := [name for name in overrides if name not in OVERRIDES]:
        raise UserError(
            f"A step file sets its own weights and samples, so it does not accept the option "
            f"{unsupported_names[0].replace('_', '-')}.",
            "Remove that option.",
        )
    keys = read_step_keys(path)
    with _prefix_errors(path):
        setup = parse_step_setup({"title": Path(path).name} | keys | overrides)
        if "activation" in overrides and not setup.config.hidden:
            raise UserError(
                "The option activation applies to hidden layers, but weights has none.",
                "Remove --activation.",
            )
    return setup


def read_step_keys(path: PathLike) -> dict[str, Any]:
    """Return the TOML keys of `path` with "-" replaced by "_", and answers as strings."""
    content = read_bytes(path)
    with _prefix_errors(path):
        limits.check_count(len(content), _MAX_FILE_BYTES, "bytes", "Use a smaller network.")
        # An undecodable byte is harmless in a comment, and an error with its line in an answer.
        text = content.decode(json.detect_encoding(content), errors="replace")
        return _parse_toml(normalize_answers(text))


def serialize_step(keys: Mapping[str, Any]) -> str:
    """Return `keys` as TOML. Raise UserError unless the result is a valid step file."""
    parse_step_setup(keys)
    lines = [
        f"{name.replace('_', '-')} = {_format_toml_value(value)}"
        for name, value in keys.items()
        if name != "answers"
    ]
    if answers := keys.get("answers"):
        lines += ["", "[answers]"]
        for name, answer in _iter_answers(answers):
            key = name if re.fullmatch(r"\w+", name, re.ASCII) else _format_toml_value(name)
            is_toml_number = re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", answer, re.ASCII)
            lines.append(f"{key} = {answer if is_toml_number else _format_toml_value(answer)}")
    text = "\n".join(lines) + "\n"
    with _prefix_errors("The step"):
        limits.check_count(len(text.encode()), _MAX_FILE_BYTES, "bytes", "Use a smaller network.")
        parse_step_setup(_parse_toml(text))
    return text


@contextmanager
def _prefix_errors(path: PathLike) -> Iterator[None]:
    """Re-raise validation and TOML errors as a UserError whose message starts with `path`."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error.message}", error.hint) from error
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{path} is not valid TOML: {error}.", "Correct it, or start from an example step file."
        ) from error


def _parse_toml(text: str) -> dict[str, Any]:
    keys = {key.replace("-", "_"): value for key, value in tomllib.loads(text).items()}
    if "answers" in keys:  # Parse floats as text, to keep trailing zeros as in 0.550.
        raw_document = tomllib.loads(text, parse_float=lambda number: number.replace("_", ""))
        keys["answers"] = dict(_iter_answers(raw_document["answers"]))
    return keys


def _iter_answers(table: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield each (name, answer text) of the TOML `table`, with nested names joined by dots."""
    if not isinstance(table, Mapping):
        raise UserError(
            f"answers must be a table, not {type(table).__name__}.",
            "Write [answers], then lines as h1 = 0.550.",
        )
    for name, value in table.items():
        if isinstance(value, Mapping):  # To TOML, h2.1 is the key 1 of a table h2.
            yield from _iter_answers(value, f"{prefix}{name}.")
        else:
            yield prefix + name, str(value)


def _format_toml_value(value: Any) -> str:
    """Format `value` as TOML. JSON has the same syntax here, except that TOML escapes DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def parse_step_setup(raw_keys: Mapping[str, Any]) -> StepSetup:
    """Validate the step file keys `raw_keys`, and build the network that they describe."""
    keys = {key.replace("-", "_"): value for key, value in raw_keys.items()}
    if unknown_keys := [key for key in keys if key not in _VALID_KEYS]:
        valid_keys = ", ".join(_VALID_KEYS).replace("_", "-")
        raise UserError(
            f"A step has no key or option {unknown_keys[0]!r}.", f"Choose from {valid_keys}."
        )
    for key in ("inputs", "targets", "weights"):
        if key not in keys:
            raise UserError(f"The key {key} is missing.", "Give inputs, targets and weights.")
    inputs = _parse_samples(keys["inputs"], "inputs")
    weights = _parse_weights(keys["weights"], inputs.shape[1])
    sizes = [inputs.shape[1], *map(len, weights)]
    targets = _parse_samples(keys["targets"], "targets", sizes[-1], "output unit")
    if len(targets) != len(inputs):
        raise UserError(
            f"inputs has {format_count(len(inputs), 'sample')}, but targets has {len(targets)}.",
            "Give a list for each sample, as in targets = [[1], [0]].",
        )
    if (sign := keys.get("sign", SIGNS[0])) not in SIGNS:
        raise UserError(f"There is no sign {sign!r}.", f"Choose from {', '.join(SIGNS)}.")
    biases = keys.get("biases", [[]] * len(weights))
    if not isinstance(biases, list) or len(biases) != len(weights):
        raise UserError(
            f"biases must hold {format_count(len(weights), 'list')}, as weights does, "
            f"but is {reprlib.repr(biases)}.",
            "Give [] for a layer without biases.",
        )
    config = _parse_config(keys, tuple(sizes[1:-1]))
    is_one_hot = np.isin(targets, (0, 1)).all(axis=1) & (targets.sum(axis=1) == 1)
    if config.output_activation == "softmax" and not is_one_hot.all():
        row = int(is_one_hot.argmin())
        raise UserError(
            f"softmax needs one-hot targets, but sample {row + 1} has {targets[row].tolist()}.",
            "Set one target to 1 and the others to 0.",
        )
    activations = [config.activation] * (len(weights) - 1) + [config.output_activation]
    network = Network(sizes, activations, [row != [] for row in biases], config.dtype)
    for index, layer in enumerate(network.layers):
        layer.weights[:] = weights[index]
        if layer.biases is not None:
            location = f"layer {index + 1} of biases"
            layer.biases[:] = _parse_numbers(biases[index], location, sizes[index + 1], "unit")
    title, answers = (
        str(keys.get("title", "An exercise")),
        dict(_iter_answers(keys.get("answers", {}))),
    )
    return StepSetup(
        title, config, network, inputs, targets, sign, answers, _parse_step_count(keys, config)
    )


def _parse_step_count(keys: dict[str, Any], config: TrainingConfig) -> int:
    step_count = keys.get("steps", 1)
    if type(step_count) is not int or not 1 <= step_count <= _MAX_STEP_COUNT:
        raise UserError(
            f"steps must be an integer from 1 to {_MAX_STEP_COUNT}, "
            f"not {reprlib.repr(step_count)}.",
            "For example: steps = 2",
        )
    if step_count > 1 and config.optimizer != "sgd":
        raise UserError(
            f"steps = {step_count} needs the optimizer sgd, not {config.optimizer}.",
            "Remove steps or the optimizer.",
        )
    return step_count


def _parse_config(keys: dict[str, Any], hidden: tuple[int, ...]) -> TrainingConfig:
    """Return the training configuration for `keys`, with the `hidden` layer sizes."""
    options = {name: keys[name] for name in _TRAINING_OPTION_KEYS if name in keys}
    recipe = make_recipe(keys.get("recipe", "textbook"), **options)
    if "hidden" in keys and recipe.hidden != hidden:
        raise UserError(
            f"hidden = {keys['hidden']} does not agree with weights, which give {list(hidden)}.",
            "Remove hidden.",
        )
    if hidden and RECIPES[recipe.name].hidden == ():
        raise UserError(
            f"The {recipe.name} rule is for one layer, but weights has {len(hidden) + 1} layers.",
            "Use the textbook recipe.",
        )
    # Not through make_recipe, which would adjust the learning rate for the output activation.
    output = keys.get("output_activation", keys.get("output", recipe.output_activation))
    if output != recipe.output_activation:
        if output not in _OUTPUT_ACTIVATIONS:
            raise UserError(
                f"There is no output {output!r}.", f"Choose from {', '.join(_OUTPUT_ACTIVATIONS)}."
            )
        if recipe.derivative_override:
            raise UserError(
                f"The {recipe.name} rule has a derivative that is valid only for "
                f"output = {recipe.output_activation}, not {output}.",
                "Use the textbook recipe.",
            )
        loss = "cross-entropy" if output == "softmax" else "squared"
        recipe = replace(recipe, output_activation=output, loss=loss)
    recipe = recipe.with_defaults(
        activation="tanh", output_activation="linear", loss="squared", rate=0.01, decay=0.0
    )
    if not _get_boolean(keys, "half"):
        if recipe.loss != "squared":
            raise UserError(
                f"half = false needs squared error, but {recipe.loss} has no ½.",
                "Remove half = false.",
            )
        recipe = replace(recipe, loss="whole-squared")
    if not (trains_biases := _get_boolean(keys, "train_biases")) and recipe.decay:
        raise UserError(
            f"decay = {recipe.decay:g} also updates the biases, but train-biases is false.",
            "Remove decay or train-biases = false.",
        )
    recipe = replace(recipe, hidden=hidden, trains_biases=trains_biases)
    return resolve_config(recipe.with_defaults(epochs=1, batch=1))


def _get_boolean(keys: dict[str, Any], name: str) -> bool:
    if not isinstance(value := keys.get(name, True), bool):
        raise UserError(
            f"{name.replace('_', '-')} must be true or false, not {value!r}.",
            "Write it without quotes.",
        )
    return value


def _parse_samples(
    rows: Any, location: str, expected_count: int | None = None, item_noun: str = "input"
) -> Array:
    """Parse one sample or a list of samples into shape (sample_count, expected_count)."""
    if not _is_nested_list(rows):
        return _parse_numbers(rows, location, expected_count, item_noun)[None]
    expected_count = expected_count or len(rows[0])
    return np.array(
        [
            _parse_numbers(row, f"sample {row_number} of {location}", expected_count, item_noun)
            for row_number, row in enumerate(rows, 1)
        ]
    )


def _parse_weights(layers: Any, input_count: int) -> list[list[Array]]:
    """Validate the weight rows of `layers`. The first layer has `input_count` inputs."""
    if not (_is_nested_list(layers) and all(map(_is_nested_list, layers))):
        raise UserError(
            "weights must hold a list for each layer, with a row for each unit, "
            f"but is {reprlib.repr(layers)}.",
            "For example: [[[0.5, -0.4], [0.3, 0.8]], [[0.7, -0.2]]]",
        )
    limits.check_count(
        len(layers) - 1, limits.MAX_HIDDEN_LAYERS, "hidden layers", "Use fewer layers."
    )
    weights = []
    for layer_number, rows in enumerate(layers, 1):
        item_noun = "input" if layer_number == 1 else f"unit of layer {layer_number - 1}"
        weights.append(
            [
                _parse_numbers(
                    row,
                    f"layer {layer_number}, row {unit_number} of weights",
                    input_count,
                    item_noun,
                )
                for unit_number, row in enumerate(rows, 1)
            ]
        )
        input_count = len(rows)
    return weights


def _is_nested_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, list) for item in value)


def _parse_numbers(
    values: Any, location: str, expected_count: int | None = None, item_noun: str = ""
) -> Array:
    """Parse the list `values`. `location` and `item_noun` describe it in error messages."""
    numbers = values if isinstance(values, list) else []
    if not numbers or not all(
        type(number) in (int, float) and abs(number) <= _MAX_MAGNITUDE for number in numbers
    ):
        raise UserError(
            f"{location} must be a list of numbers within ±{_MAX_MAGNITUDE:g}, "
            f"but is {reprlib.repr(values)}.",
            "For example: [0.5, -1]",
        )
    if expected_count not in (None, len(numbers)):
        raise UserError(
            f"{location} has {format_count(len(numbers), 'number')}, but needs {expected_count}.",
            f"Give one for each {item_noun}.",
        )
    return np.array(numbers, dtype=float)
