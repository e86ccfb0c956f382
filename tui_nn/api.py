"""The public Python API, exported by the `tui_nn` package."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from tui_nn.data import Data, Patterns, Series
from tui_nn.data.noise import NoiseLevel, NoiseOptions, make_noisy_data
from tui_nn.errors import UserError
from tui_nn.evaluation import counterfactuals, diagnosis
from tui_nn.evaluation.forecasting import forecast as forecasting
from tui_nn.evaluation.forecasting.intervals import describe_outliers
from tui_nn.evaluation.protocol import score_test_set
from tui_nn.formats import writing
from tui_nn.formats.load_result import reject_unused_options
from tui_nn.formats.model_json import load_model
from tui_nn.formats.output_paths import check_output
from tui_nn.formats.read_options import ReadOptions
from tui_nn.model import Model
from tui_nn.nn.recipe import check_noise_type_used, check_options_applicable, make_recipe
from tui_nn.report.counterfactuals import serialize_counterfactual
from tui_nn.storage import PathLike, write_bytes
from tui_nn.training.fit import fit
from tui_nn.workspace import saved_read_options

__all__ = [
    "add_noise",
    "find_counterfactuals",
    "forecast",
    "load",
    "load_model",
    "save",
    "test",
    "train",
]


def load(path: PathLike, *, saved_options: str | None = None, **options: Any) -> Data:
    """Read the file or directory at `path`.

    `options` are the command-line read options, with `kind` for `--as`. Skipped or corrected input,
    and any use of the file's saved read options, is reported through `warnings`. `saved_options` is
    "drop", "keep", "skip" or "forget".
    """
    load_result, _, note = saved_read_options.load_with_saved_options(
        path, ReadOptions.parse(**options), None, saved_options
    )
    reject_unused_options(load_result)
    if note:
        warnings.warn(f"Read {path} {note}.", stacklevel=2)
    for warning in load_result.warnings:
        warnings.warn(warning, stacklevel=2)
    return load_result.data


def save(data: Data, path: PathLike, *, overwrite: bool = False) -> None:
    """Write `data` to `path` as a sample file (.pkl), CSV (.csv) or text pictures (.txt)."""
    check_output(path, (), None if overwrite else "Choose another name, or pass overwrite=True.")
    write_bytes(path, writing.encode_data(data, Path(path).suffix))


def train(
    data: Data, recipe: str = "default", *, test: Data | None = None, **options: Any
) -> Model:
    """Train a network on `data`.

    `options` are the command-line training options, with `_` for `-`. The loss on `test` is
    measured after each epoch and stored in the model's `test_errors`.
    """
    if not isinstance(data, Data):
        raise UserError(
            f"Cannot train on a {type(data).__name__}.", "Wrap it in Patterns, Series or Table."
        )
    check_options_applicable({"recipe": recipe, **options}, data.kind)
    settings = make_recipe(recipe, **options)
    check_noise_type_used(settings)
    model = fit(data, settings, test=test)
    if diagnosis_message := diagnosis.diagnose_training(model, data):
        warnings.warn(diagnosis_message, stacklevel=2)
    for note in describe_outliers(model, data) if isinstance(data, Series) else ():
        warnings.warn(note, stacklevel=2)
    return model


def add_noise(
    data: Patterns, noise: NoiseLevel, noise_type: str = "flip", copies: int = 1, seed: int = 0
) -> Patterns:
    """Return `copies` consecutive noisy copies of each sample of `data`, without the originals.

    `noise` is the number of cells to change in each copy, or a percentage such as "10%".
    """
    _check_data_type("data", data)
    options = NoiseOptions.parse(noise=noise, noise_type=noise_type, copies=copies)
    return make_noisy_data(data, options, make_recipe(seed=seed).seed)


def test(
    model: Model,
    data: Data,
    train: Data | None = None,
    *,
    noise: NoiseLevel | Sequence[NoiseLevel] | None = None,
    noise_type: str | None = None,
    copies: int | None = None,
) -> dict[str, Any]:
    """Score `model` on `data`, and return the JSON document of `tui-nn test`.

    `train` is the data that `model` was trained on, which the baselines need.
    """
    _check_data_type("data", data)
    options = NoiseOptions.parse(noise=noise, noise_type=noise_type, copies=copies)
    if train is not None:
        _check_data_type("train", train)
        if train.fingerprint != model.fingerprint:
            warnings.warn("The model was not trained on `train` as it is now.", stacklevel=2)
    score = score_test_set(model, ("data", data), train, noise_options=options)
    text = json.dumps(
        score.to_summary_json() | score.to_details_json(), default=lambda array: array.tolist()
    )
    document: dict[str, Any] = json.loads(text, parse_constant=lambda _: None)  # NaN is null.
    return document


vars(test)["__test__"] = False  # Prevents pytest from collecting it where it is imported


def _check_data_type(parameter_name: str, value: object) -> None:
    if not isinstance(value, Data):
        raise UserError(
            f"`{parameter_name}` is a {type(value).__name__}.",
            "Wrap it in Patterns, Series or Table.",
        )


def forecast(
    model: Model, series: Series, ahead: int = forecasting.DEFAULT_HORIZON
) -> forecasting.Forecast:
    """Forecast `ahead` values of `series`, with prediction intervals and holdout errors.

    `model` must have been trained on `series`. The result's `notes` are also issued as warnings.
    """
    if not isinstance(series, Series) or model.kind != series.kind:
        raise UserError(
            "Only a series has a forecast, but `series` is a "
            f"{type(series).__name__} and `model` is for {model.kind} data.",
            "Pass a Series, and a model trained on it.",
        )
    result = forecasting.make_forecast(model, series, ahead)
    for note in result.notes:
        warnings.warn(note, stacklevel=2)
    return result


def find_counterfactuals(model: Model, inputs: Data | ArrayLike) -> list[dict[str, Any] | None]:
    """Return the fewest flips in each drawing of `inputs` that make `model` name another class.

    Each result has the keys `label`, `cells` and `exact` of the command's JSON.
    """
    results = counterfactuals.find_counterfactuals(model, inputs)
    return [serialize_counterfactual(model, result) for result in results]
