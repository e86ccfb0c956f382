"""Validation of a model file's JSON document, and construction of its Model."""

import base64
import json
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tui_nn import limits
from tui_nn.data import DataKind, Signature
from tui_nn.data.arrays import Array, to_readonly_array
from tui_nn.data.normalization import Normalization
from tui_nn.errors import UserError
from tui_nn.formats.settings_json import (
    ENCODING_ARRAY_ATTRIBUTES,
    parse_settings,
)
from tui_nn.model import Model
from tui_nn.model.encoding import Encoding
from tui_nn.nn.activations import ACTIVATIONS, DERIVATIVES
from tui_nn.nn.config import TrainingConfig, resolve_config
from tui_nn.nn.losses import LOSSES
from tui_nn.nn.network import Network
from tui_nn.nn.optimizers import OPTIMIZERS
from tui_nn.nn.recipe import TRAINING_OPTIONS, make_recipe
from tui_nn.nn.stopping import StopReason
from tui_nn.options import drop_none_values

# The exceptions that parsing raises for JSON with the wrong structure or types.
PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def parse_model(document: dict[str, Any], is_validation: bool = False) -> Model:
    """Validate `document` and build its model. A validation model cannot contain another."""
    network = parse_key(document, "layers", _parse_network)
    input_count, output_count = network.sizes[0], network.sizes[-1]
    kind = parse_key(document, "kind", DataKind)
    classes, class_ids = _parse_classes(document, kind, output_count)
    signature = _parse_signature(document, kind, network, classes)
    encoding = parse_key(
        document, "encoding", lambda value: _parse_encoding(value, input_count, output_count)
    )
    category_counts = tuple(map(len, signature.categories)) if any(signature.categories) else ()
    _check_key("validation_model", not (is_validation and document["validation_model"]), "null")
    _check_key(
        "input_ranges", kind == DataKind.TABLE or document.get("input_ranges") is None, "null"
    )
    range_shape = (2, len(signature.categories))
    document = {"train_size": 0, "test_size": 0} | document  # Older files lack these keys.
    model = Model(
        signature,
        network,
        replace(encoding, category_counts=category_counts, grid=signature.grid),
        parse_key(document, "recipe", parse_config),
        list(classes),
        class_ids,
        parse_key(document, "options", lambda options: make_recipe(**options).options),
        parse_key(document, "fingerprint", str),
        parse_key(document, "trained_on", _decode_digests),
        parse_key(
            document, "errors", lambda errors: tuple(_parse_array(errors, (len(errors),)).tolist())
        ),
        parse_key(document, "test_errors", _parse_test_errors),
        parse_key(document, "seconds", lambda seconds: float(_parse_array(seconds, ()))),
        parse_key(
            document,
            "validation_model",
            lambda value: parse_model(value, is_validation=True) if value else None,
        ),
        input_ranges=parse_key(
            document,
            "input_ranges",
            lambda value: None if value is None else _parse_array(value, range_shape),
        ),
        train_size=parse_key(document, "train_size", int),
        test_size=parse_key(document, "test_size", int),
        reject_threshold=parse_key(
            document,
            "reject_threshold",
            lambda value: None if value is None else float(_parse_array(value, ())),
        ),
    )
    return _add_epoch_records(model, document)


def _add_epoch_records(model: Model, document: dict[str, Any]) -> Model:
    """Return `model` with the optional keys of `document` that describe its epochs."""
    stop_at = model.config.stop_at
    has_reached_goal = stop_at is not None and model.errors and model.errors[-1] <= stop_at
    document = {
        "accuracies": [],
        "test_accuracies": [],
        "best_epoch": None,
        "stop_reason": StopReason.STOP_AT if has_reached_goal else None,
    } | document
    best_epoch = document["best_epoch"]
    is_epoch = type(best_epoch) is int and 1 <= best_epoch <= len(model.errors)
    _check_key("best_epoch", best_epoch is None or is_epoch, "an epoch number or null")
    return replace(
        model,
        accuracies=parse_key(document, "accuracies", _parse_floats),
        test_accuracies=parse_key(document, "test_accuracies", _parse_floats),
        best_epoch=best_epoch,
        stop_reason=parse_key(
            document, "stop_reason", lambda value: None if value is None else StopReason(value)
        ),
    )


def _parse_floats(values: list[float]) -> tuple[float, ...]:
    return tuple(_parse_array(values, (len(values),)).tolist()) if values != [] else ()


def _parse_classes(
    document: dict[str, Any], kind: DataKind, output_count: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the class names and class ids. Both are empty for a regression model."""
    classes = parse_key(document, "classes", _parse_strings)
    is_regression = not classes and kind != DataKind.PATTERNS
    has_name_per_output = len(classes) == len(set(classes)) == output_count
    _check_key("classes", is_regression or has_name_per_output, f"{output_count} distinct names")
    class_ids = parse_key(document, "class_ids", _parse_strings)
    id_count = len(classes) if kind == DataKind.PATTERNS else 0
    _check_key("class_ids", len(class_ids) in (0, id_count), f"{id_count} ids")
    return classes, class_ids


def _parse_signature(
    document: dict[str, Any], kind: DataKind, network: Network, classes: tuple[str, ...]
) -> Signature:
    """Return the signature in `document`, which must match the layer sizes of `network`."""
    input_count, output_count = network.sizes[0], network.sizes[-1]
    input_names = parse_key(document, "input_names", _parse_strings)
    target_names = parse_key(document, "target_names", _parse_strings)
    categories = parse_key(
        document, "categories", lambda columns: tuple(map(_parse_strings, columns))
    )
    if kind == DataKind.PATTERNS:
        grid = parse_key(document, "grid", tuple)
        is_valid_grid = [*map(type, grid)] == [int, int] and math.prod(grid) == input_count
        _check_key("grid", is_valid_grid, f"a width and a height with {input_count} cells")
        limits.check_grid(*grid)
        crops_images = parse_key(document, "crops_images", bool)
        return Signature(kind, input_count, grid, crops_images=crops_images)
    _check_key("grid", document.get("grid") is None, "null")
    if kind == DataKind.SERIES:
        _check_key("layers", output_count == 1, "one output unit")
        return Signature(kind, input_count)
    target_count = 1 if classes else output_count
    _check_key("target_names", len(target_names) == target_count, f"{target_count} names")
    _check_key("input_names", len(input_names) == len(categories), f"{len(categories)} names")
    signature = Signature(
        kind,
        len(categories),
        input_names=input_names,
        target_names=target_names,
        categories=categories,
        target_type="classes" if classes else "numbers",
        missing_codes=parse_key(document, "missing_codes", lambda codes: tuple(map(float, codes))),
    )
    encoded_count = len(signature.encoded_input_names)
    _check_key("categories", encoded_count == input_count, f"{input_count} encoded inputs")
    return signature


def _decode_digests(text: str | None) -> Array | None:
    return None if text is None else np.frombuffer(base64.b64decode(text), "<u8")


def _parse_test_errors(errors: list[float | None]) -> tuple[float, ...]:
    return tuple(math.nan if error is None else float(error) for error in errors)


def _parse_network(layers: list[dict[str, Any]]) -> Network:
    limits.check_count(len(layers) - 1, limits.MAX_HIDDEN_LAYERS, "hidden layers")
    sizes = [len(layers[0]["weights"][0]), *(len(layer["weights"]) for layer in layers)]
    activations = [layer["activation"] for layer in layers]
    _check_condition(all(sizes), "A layer has no units.")
    _check_condition(set(activations) <= ACTIVATIONS.keys(), "An activation is unknown.")
    network = Network(sizes, activations, [layer["biases"] is not None for layer in layers])
    for layer, stored_layer in zip(network.layers, layers, strict=True):
        layer.weights[:] = _parse_array(stored_layer["weights"], layer.weights.shape)
        if layer.biases is not None:
            layer.biases[:] = _parse_array(stored_layer["biases"], layer.biases.shape)
    return network


def _parse_encoding(stored: dict[str, Any], input_count: int, output_count: int) -> Encoding:
    special_shapes = {
        "linear": (input_count, output_count),
        "usual_step": (1,),
        "output_shift": (output_count,),
        "output_scale": (output_count,),
    }
    stored = {"usual_step": None} | stored  # Older files lack this key.
    arrays = {}
    for key, attribute in ENCODING_ARRAY_ATTRIBUTES.items():
        if stored[key] is not None:
            shape = special_shapes.get(key, (input_count,))
            arrays[attribute] = parse_key(stored, key, partial(_parse_array, shape=shape))
    normalization = parse_key(stored, "normalization", Normalization)
    return Encoding(bool(stored["log"]), normalization=normalization, **arrays)


def parse_config(stored: dict[str, Any]) -> TrainingConfig:
    """Return the training configuration for the JSON settings `stored`, with values validated."""
    config = resolve_config(parse_settings(stored))
    _check_key("loss", config.loss in LOSSES, " or ".join(LOSSES))
    _check_key("optimizer", config.optimizer in OPTIMIZERS, " or ".join(OPTIMIZERS))
    _check_key("slope", config.derivative_override in (None, *DERIVATIVES), "a derivative name")
    _check_key("dtype", config.dtype in ("float32", "float64"), "float32 or float64")
    _check_key("name", isinstance(config.name, str), "a string")
    _check_key("departure", isinstance(config.gradient_deviation, str), "a string")
    _check_key("decay", isinstance(config.decay, int | float), "a number")
    json.dumps(stored, allow_nan=False)  # Reject NaN and infinity, which could not be saved again.
    for name in ("hidden", "rate", "batch", "epochs", "seed", "momentum"):
        _check_key(name, getattr(config, name) is not None, "a value")
    settings = {name: getattr(config, name) for name in TRAINING_OPTIONS if name != "recipe"}
    for name, value in drop_none_values(settings).items():
        option = TRAINING_OPTIONS[name]
        _check_key(name, option.parse(value) == value, option.value_type.description)
    return config


def _parse_array(values: Any, shape: tuple[int, ...]) -> Any:
    array = to_readonly_array(values, "values")
    _check_condition(array.shape == shape, f"The shape is {array.shape}, but must be {shape}.")
    return array


def _parse_strings(values: Any) -> tuple[str, ...]:
    is_string_list = isinstance(values, list) and all(isinstance(value, str) for value in values)
    _check_condition(is_string_list, "Expected a list of strings.")
    return tuple(values)


def parse_key[Value](document: dict[str, Any], key: str, parse: Callable[[Any], Value]) -> Value:
    """Return `parse(document[key])`. Raise a UserError that names `key` if that fails."""
    _check_condition(key in document, f"The key {key!r} is missing.")
    try:
        return parse(document[key])
    except PARSE_ERRORS as error:
        cause = error.message if isinstance(error, UserError) else ""
        raise UserError(f"The key {key!r} is invalid. {cause}".strip()) from error


def _check_key(key: str, is_valid: bool, expected: str) -> None:
    _check_condition(is_valid, f"The key {key!r} must have {expected}.")


def _check_condition(condition: bool, message: str) -> None:
    if not condition:
        raise UserError(message)
