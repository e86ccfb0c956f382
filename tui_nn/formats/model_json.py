"""The model file: versioned JSON."""

import base64
import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tui_nn import limits
from tui_nn.errors import UserError
from tui_nn.formats.model_parsing import PARSE_ERRORS, parse_config, parse_key, parse_model
from tui_nn.formats.output_paths import check_output, check_suffix
from tui_nn.formats.settings_json import (
    ENCODING_ARRAY_ATTRIBUTES,
    serialize_settings,
)
from tui_nn.model import Model
from tui_nn.storage import PathLike, read_bytes, write_bytes

FORMAT = "tui-nn model"
VERSION = 3
# Two networks at the limit, a row for each unit; parsing far more would exhaust memory.
_MAX_CONTAINER_COUNT = 2 * limits.MAX_WEIGHTS + 1000
_MAX_ITEM_COUNT = 4 * limits.MAX_WEIGHTS + 6 * limits.MAX_EPOCHS + 100_000


def save_model(model: Model, path: PathLike) -> None:
    """Write `model` to `path` atomically, in the current format version."""
    document = {"format": FORMAT, "version": VERSION} | _serialize_model(model)
    write_bytes(path, json.dumps(document, allow_nan=False).encode() + b"\n")


def is_model_file(path: PathLike) -> bool:
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return bool(re.match(rb'\s*\{\s*"format": *"tui-nn model"', file.read(200)))
    return False


def check_model_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> bool:
    """Return whether `path` holds a model. Raise UserError if it holds any other content."""
    if check_output(path, inputs) and Path(path).stat().st_size:
        try:
            load_model(path)
        except UserError:
            raise UserError(
                f"{path} exists, and is not a model file that may be replaced.",
                "Choose another name.",
            ) from None
        return True
    # Users commonly save models as .pkl or .txt, so those suffixes are allowed.
    check_suffix(path, ".json", (".pkl", ".txt"), "tui-nn export then writes .py, .h or .onnx.")
    return False


def load_model(path: PathLike) -> Model:
    """Load the model file at `path`. Raise UserError if it is damaged or has a newer version."""
    content = read_bytes(path)
    try:
        limits.check_count(
            content.count(b"[") + content.count(b"{"), _MAX_CONTAINER_COUNT, "JSON lists"
        )
        limits.check_count(content.count(b","), _MAX_ITEM_COUNT, "JSON values")
        document = json.loads(content)
        if document["format"] != FORMAT:
            raise ValueError(f"format is not {FORMAT!r}")
        if parse_key(document, "version", lambda version: version <= VERSION):
            if document["version"] < 2:
                document = _migrate_version_1(document)
            return parse_model(
                _migrate_version_2(document) if document["version"] < 3 else document
            )
    except PARSE_ERRORS as error:
        cause = error.message if isinstance(error, UserError) else ""
        raise UserError(
            f"{path} is not a tui-nn model file, or is damaged. {cause}".strip(),
            "Name the model before the data. Make one with: tui-nn train FILE -o model.json",
        ) from error
    raise UserError(
        f"{path} has format version {document['version']}, from a newer tui-nn.",
        "Upgrade tui-nn to open it.",
    )


def _serialize_model(model: Model) -> dict[str, Any]:
    return {
        "kind": model.kind,
        "classes": model.classes,
        "grid": model.grid,
        "input_names": model.input_names,
        "target_names": model.target_names,
        "categories": model.signature.categories,
        "missing_codes": model.signature.missing_codes,
        "crops_images": model.signature.crops_images,
        "reject_threshold": model.reject_threshold,
        "recipe": serialize_settings(model.config),
        "fingerprint": model.fingerprint,
        "seconds": model.seconds,
        "encoding": {"log": model.encoding.log, "normalization": model.encoding.normalization}
        | {
            key: np.asarray(getattr(model.encoding, attribute)).tolist()
            for key, attribute in ENCODING_ARRAY_ATTRIBUTES.items()
        },
        "layers": [
            {
                "activation": layer.activation,
                "weights": layer.weights.tolist(),
                "biases": None if layer.biases is None else layer.biases.tolist(),
            }
            for layer in model.network.layers
        ],
        "errors": model.errors,
        "test_errors": [error if math.isfinite(error) else None for error in model.test_errors],
        "accuracies": model.accuracies,
        "test_accuracies": model.test_accuracies,
        "best_epoch": model.best_epoch,
        "stop_reason": model.stop_reason,
        "train_size": model.train_size,
        "test_size": model.test_size,
        "validation_model": model.validation_model and _serialize_model(model.validation_model),
        "input_ranges": np.asarray(model.input_ranges).tolist(),
        "class_ids": model.class_ids,
        "options": model.options,
        "trained_on": None
        if model.training_digests is None
        else base64.b64encode(model.training_digests.astype("<u8").tobytes()).decode(),
    }


# Version 1 does not distinguish explicit options from defaults. Users could set these options.
_VERSION_1_OPTIONS = {
    "recipe",
    "hidden",
    "activation",
    "epochs",
    "rate",
    "momentum",
    "batch",
    "stop_at",
}
_VERSION_1_OPTIONS |= {"seed", "exact_gradient", "augment", "window", "holdout"}


def _migrate_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Convert a version 1 `document` to version 2."""
    encoding, settings = document["encoding"], dict(document["recipe"])
    hidden, output = settings.pop("hidden_biases"), settings.pop("output_biases")
    is_default = settings["name"] == "default"
    settings = settings | {
        "output_activation": settings["output"],
        "start_range": settings["start_ranges"],
        "biases": "all" if output else "hidden" if hidden else "none",
        "optimizer": settings["optimizer"].replace("descent", "sgd"),
        "schedule": "one-cycle" if is_default else "constant",
        "scaling": "unit" if document["kind"] == "patterns" else settings["scaling"],
        "holdout": settings["holdout"] if document["kind"] == "series" else None,
        "exact_gradient": settings["name"] in ("classic", "lab") and not settings["departure"],
        **dict.fromkeys(("autoregression", "smooths_outliers"), is_default),
    }
    del settings["output"], settings["start_ranges"]
    config = parse_config(settings)
    fill_values = ranges = None
    if document["kind"] == "table" and encoding["input_shift"] is not None:
        scaled_centre = 0 if config.scaling == "standard" else 0.5
        scale = np.array(encoding["input_scale"])
        fill_values = np.add(encoding["input_shift"], scaled_centre * scale)
        # Version 1 does not store the input ranges, so estimate them from the scaling.
        ranges = fill_values + np.outer([-1, 1], scale) * (0.4 if scaled_centre else 3)
    return document | {
        "recipe": settings,
        "test_errors": [],
        "missing_codes": [],
        "input_ranges": ranges,
        "categories": [[] for _ in document["input_names"]],
        "encoding": encoding | {"fill": fill_values},
        "validation_model": document["trial"] and _migrate_version_1(document["trial"]),
        "class_ids": document["classes"] if document["kind"] == "patterns" else [],
        "options": {
            name: value for name, value in config.options.items() if name in _VERSION_1_OPTIONS
        },
        "trained_on": None,
    }


def _migrate_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """Convert a version 2 `document` to version 3, with no preprocessing and no threshold."""
    settings = {key: value for key, value in document["recipe"].items() if key != "retries"}
    validation_model = document["validation_model"]
    return document | {
        "recipe": settings,
        "crops_images": False,
        "reject_threshold": None,
        "encoding": document["encoding"] | {"normalization": "none"},
        "validation_model": validation_model and _migrate_version_2(validation_model),
    }
