"""Helpers shared by the exporters.

Only `get_name_lists` returns user text. The other results are safe to put in comments.
"""

import re
import textwrap
from collections.abc import Iterable

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.data.normalization import Normalization
from tui_nn.formats.settings_json import ENCODING_ARRAY_ATTRIBUTES
from tui_nn.model import Model
from tui_nn.model.preprocessing import NORMALIZATION_DESCRIPTIONS
from tui_nn.nn.network import Layer
from tui_nn.text.strings import format_count


def describe_model(model: Model) -> list[str]:
    """Return lines that describe the architecture, inputs and outputs of `model`."""
    input_count, output_count = model.signature.input_count or 0, model.layers[-1]
    if model.grid:
        width, height = model.grid
        input_description = (
            f"the cells of a {width}x{height} grid, each 0 to 1, row by row from the top left"
        )
    elif model.kind == "series":
        input_description = (
            f"the last {format_count(input_count, 'value')} of a series, oldest first"
        )
    else:
        input_description = (
            f"a row of {format_count(input_count, 'value')}, in the order of the input names"
        )
    if model.classes:
        output_description = f"the confidence in each of {output_count} classes"
        output_description += '; "none of these" has the remainder to 1' if model.can_reject else ""
    else:
        output_description = (
            "the next value" if model.kind == "series" else format_count(output_count, "number")
        )
    lines = [
        f"A {model.architecture} neural network, exported by tui-nn.",
        f"Inputs: {input_description}{', all above 0' if model.encoding.log else ''}.",
        f"Outputs: {output_description}.",
    ]
    if description := NORMALIZATION_DESCRIPTIONS.get(model.encoding.normalization):
        mode = model.encoding.normalization
        lines.append(f"Normalization: {mode}. Each drawing is {description} first.")
    elif model.grid:
        lines.append("Normalization: none.")
    if model.grid:
        cropping = (
            "crops them to their ink" if model.signature.crops_images else "does not crop them"
        )
        lines.append(f"Image files: tui-nn {cropping} when it reads them for this model.")
    if model.can_reject and model.reject_threshold is not None:
        lines.append(
            f'The answer is "none of these" if its confidence exceeds {model.reject_threshold:g}.'
        )
    return lines


def get_normalized_grid(model: Model) -> tuple[int, int] | None:
    """Return the width and height of the grid if `model` normalizes drawings, or else None."""
    return None if model.encoding.normalization == Normalization.NONE else model.grid


def get_name_lists(model: Model) -> dict[str, list[str]]:
    """Return the non-empty lists of class, input and target names, by exported symbol."""
    name_lists = {
        "classes": model.classes,
        "input_names": model.input_names,
        "target_names": model.target_names,
    }
    return {symbol: list(strings) for symbol, strings in name_lists.items() if strings}


def get_encoding_arrays(model: Model) -> dict[str, Array]:
    """Return the encoding arrays that are set, by exported symbol.

    `linear` has shape (outputs, inputs).
    """
    arrays = {key: getattr(model.encoding, name) for key, name in ENCODING_ARRAY_ATTRIBUTES.items()}
    return {key: array.T for key, array in arrays.items() if array is not None}


def get_unit_parameters(layer: Layer) -> Array:
    """Return the weights and then the bias of each unit, with shape (units, inputs + 1).

    The dtype is float32 if that conversion is lossless.
    """
    biases = np.zeros(len(layer.weights)) if layer.biases is None else layer.biases
    rows = np.column_stack([layer.weights, biases])
    with np.errstate(over="ignore"):
        float32_rows = rows.astype(np.float32)
    return float32_rows if (float32_rows == rows).all() else rows


def make_identifier(name: str) -> str:
    """Convert `name` to a valid C identifier."""
    sanitized = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    return sanitized if sanitized[:1].isalpha() else f"model_{sanitized}".rstrip("_")


def make_file_stem(name: str) -> str:
    """Return `name` if it is safe in an import or #include, or else an identifier made from it."""
    return name if re.fullmatch(r"\w[\w ()+-]*", name) else make_identifier(name)


def format_number_lines(literals: Iterable[str], indent: int = 4) -> str:
    """Wrap `literals` into lines indented by `indent` spaces, with a comma after each literal."""
    text = " ".join(f"{literal}," for literal in literals)
    lines = re.findall(rf"(\S.{{0,{98 - indent}}})(?: |$)", text)
    return textwrap.indent("\n".join(lines), " " * indent)
