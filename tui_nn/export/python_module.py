"""Export as a Python module, in the subset of the language that MicroPython supports."""

import keyword

from tui_nn.data.arrays import Array
from tui_nn.export import source
from tui_nn.export.formulas import format_activation_expression
from tui_nn.export.normalization import format_python_normalization
from tui_nn.formats.settings_json import ENCODING_ARRAY_ATTRIBUTES
from tui_nn.model import Model, outliers
from tui_nn.nn.activations import ACTIVATIONS

# MicroPython uses about 50 bytes per tuple element, so larger networks are packed as bytes.
_MAX_LITERAL_PARAMETERS = 5000

_RUNTIME_CODE = '''
def outputs(inputs):
    """Return the outputs for one sample, given as a flat list or as rows."""
    x = []
    for item in inputs:
        x.extend(item if hasattr(item, "__len__") and not isinstance(item, str) else [item])
    if len(x) != INPUTS:
        raise ValueError("The model takes %d inputs, not %d." % (INPUTS, len(x)))
    x = [number for n, item in enumerate(x) for number in _encode_input(n, item)]
    if _FILL:
        x = [v if v == v else fill for v, fill in zip(x, _FILL)]
    if KIND == "series":
        for n in range(1, len(x)):
            x[n] = x[n] if x[n] == x[n] else x[n - 1]  # Forward-fill missing values.
    if any(v != v for v in x):
        index = [v != v for v in x].index(True)
        raise ValueError("inputs[%d] is missing, and the model has no fill value for it." % index)
    if _normalize:
        x = _normalize(x)
    if _USUAL_STEP and len(x) > 2:
        x = [_replace_outlier(*triple) for triple in zip(x, x[1:2] + x, x[2:3] + x[2:])] + x[-1:]
    if _LOG:
        if min(x) <= 0:
            raise ValueError("Inputs must be above 0 to take logarithms, not %g." % min(x))
        x = [math.log(v) for v in x]
    y = x
    if _ANCHOR:
        level = _dot(_ANCHOR, x)
        y = [v - level for v in y]
    if _INPUT_SHIFT:
        y = [v - shift for v, shift in zip(y, _INPUT_SHIFT)]
    if _INPUT_SCALE:
        y = [v / scale for v, scale in zip(y, _INPUT_SCALE)]
    for activation, packing, units in _LAYERS:
        y = y + [1.0]
        sums = [_dot(struct.unpack(packing, row) if packing else row, y) for row in units]
        y = activation(sums)
    if _OUTPUT_SCALE:
        y = [v * scale for v, scale in zip(y, _OUTPUT_SCALE)]
    if _OUTPUT_SHIFT:
        y = [v + shift for v, shift in zip(y, _OUTPUT_SHIFT)]
    if _LINEAR:
        y = [v + _dot(weights, x) for v, weights in zip(y, _LINEAR)]
    return [math.exp(v) for v in y] if _LOG else y


def predict(inputs):
    """Return the class name (None for "none of these"), the next value, or the outputs."""
    y = outputs(inputs)
    if CLASSES:
        threshold = max(y) if _REJECT_THRESHOLD is None else _REJECT_THRESHOLD
        return None if _CAN_REJECT and 1 - sum(y) > threshold else CLASSES[y.index(max(y))]
    return y[0] if KIND == "series" else y


def _encode_input(column, item):
    """Encode `item` as a list: one-hot for a category, and NaN for a missing value (None)."""
    categories = CATEGORIES[column] if CATEGORIES else []
    if item is None or item != item:
        return [float("nan")] * max(1, len(categories))
    if not categories:
        return [float(item)]
    category = item if isinstance(item, str) else "%.15g" % item
    matches = [c for c in categories if c == category]
    matches = matches or [c for c in categories if c.lower() == category.lower()]
    if not matches:
        details = INPUT_NAMES[column], category, categories
        raise ValueError("%s has no word %r among its categories %r." % details)
    return [1.0 * (c == matches[0]) for c in categories]


def _replace_outlier(value, left, right):
    """Return `value`, or the mean of its two neighbours if it is an isolated outlier."""
    distance = min(abs(value - left), abs(value - right))
    is_outlier = distance / _OUTLIER_FACTOR > max(_USUAL_STEP[0], abs(left - right))
    return left / 2 + right / 2 if is_outlier else value


def _dot(weights, values):
    return sum(w * v for w, v in zip(weights, values))


def _exp(s):
    try:
        return math.exp(s)
    except (OverflowError, ValueError):  # MicroPython raises ValueError
        return float("inf")


def _tanh(s):
    return 2 / (1 + _exp(-2 * s)) - 1  # Small boards lack math.tanh


def _softmax(sums):
    max_sum = max(sums)
    exponentials = [math.exp(s - max_sum) for s in sums]
    total = sum(exponentials)
    return [value / total for value in exponentials]
'''


def export_python_module(model: Model, name: str) -> bytes:
    """Return a module that implements `model`. `name` is the module name in the usage example."""
    lines = [
        '"""' + "\n".join(source.describe_model(model)),
        "",
        *_format_usage_example(model, name),
        '"""\n\nimport math\nimport struct',
        "from array import array\n" if source.get_normalized_grid(model) else "",
        *_format_signature_constants(model),
        "",
        _RUNTIME_CODE,
        "",
        format_python_normalization(model),
        *_format_encoding_constants(model),
        "",
        *_format_layers(model),
        "",
    ]
    return "\n".join(lines).encode()


def _format_signature_constants(model: Model) -> list[str]:
    name_lists = source.get_name_lists(model)
    lines = [
        f"KIND = {model.kind!r}",
        f"INPUTS = {model.signature.input_count}",
        f"CATEGORIES = {[list(categories) for categories in model.signature.categories]!r}",
    ]
    for symbol in ("classes", "input_names", "target_names"):
        lines.append(f"{symbol.upper()} = {[str(text) for text in name_lists.get(symbol, [])]!r}")
    return lines


def _format_encoding_constants(model: Model) -> list[str]:
    arrays = source.get_encoding_arrays(model)
    lines = [
        f"_OUTLIER_FACTOR = {outliers.OUTLIER_FACTOR}",
        f"_CAN_REJECT = {model.can_reject}",
        f"_REJECT_THRESHOLD = {model.reject_threshold}",
        f"_LOG = {model.encoding.log}",
    ]
    for symbol in ENCODING_ARRAY_ATTRIBUTES:
        lines.append(
            f"_{symbol.upper()} = {_format_tuple(arrays[symbol]) if symbol in arrays else None}"
        )
    return lines


def _format_layers(model: Model) -> list[str]:
    lines = [
        "# For each layer: its activation, a struct format if its numbers are packed as bytes,",
        "# and for each unit the weights and then the bias.",
        "_LAYERS = (",
    ]
    for layer in model.network.layers:
        rows = source.get_unit_parameters(layer)
        if model.network.parameters.size <= _MAX_LITERAL_PARAMETERS:
            struct_format, literal = None, _format_tuple(rows, 4)
        else:
            struct_format = f"<{rows.shape[1]}{rows.dtype.char}"
            rows = rows.astype(rows.dtype.newbyteorder("<"))
            literal = "(\n" + "".join(f"        {row.tobytes()!r},\n" for row in rows) + "    )"
        lines.append(f"    ({_format_activation(layer.activation)}, {struct_format!r}, {literal}),")
    return [*lines, ")"]


def _format_activation(name: str) -> str:
    if (reject_logit := ACTIVATIONS[name].reject_logit) is not None:
        return "_softmax" if reject_logit else "lambda sums: _softmax(sums + [0.0])[:-1]"
    expression = format_activation_expression(
        name, "s", {"exp": "_exp", "tanh": "_tanh", "log": "math.log", "sqrt": "math.sqrt"}
    )
    return f"lambda sums: [{expression} for s in sums]"


def _format_usage_example(model: Model, name: str) -> list[str]:
    stem = source.make_file_stem(name)
    is_importable = stem.isascii() and stem.isidentifier() and not keyword.iskeyword(stem)
    example_inputs = f"[1.0] * {model.layers[0]}"
    if any(model.signature.categories):
        example_inputs = "[categories[0] if categories else 1.0 for categories in net.CATEGORIES]"
    return [
        f"Saved as {stem}.py, it runs on Python and on MicroPython:",
        "",
        f"    import {stem} as net" if is_importable else f"    net = __import__({stem!r})",
        f"    inputs = {example_inputs}  # Set your inputs here",
        "    print(net.predict(inputs), net.outputs(inputs))",
    ]


def _format_tuple(array: Array, indent: int = 0) -> str:
    item_indent = indent + 4
    if array.ndim == 1:
        body = source.format_number_lines(map(repr, array.tolist()), item_indent)
        if "\n" not in body:
            return repr(tuple(array.tolist()))
    else:
        body = "\n".join(f"{' ' * item_indent}{_format_tuple(row, item_indent)}," for row in array)
    return f"(\n{body}\n{' ' * indent})"
