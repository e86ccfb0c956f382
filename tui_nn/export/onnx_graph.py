"""Export as a float32 ONNX graph, with only operators that OpenCV and tract also support."""

import json
from typing import Any

import numpy as np

from tui_nn import __version__
from tui_nn.data import normalization
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.export import source
from tui_nn.export.formulas import translate_activation
from tui_nn.export.precision import compute_tie_margin, find_float32_error
from tui_nn.model import Model, outliers
from tui_nn.nn.activations import ACTIVATIONS

# Old enough for the runtimes that distributions ship.
_OPSET, _IR_VERSION = 17, 8
_OPERATORS = {
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    ">": "Greater",
    ">=": "GreaterOrEqual",
}


class _GraphBuilder:
    """The nodes and initializers of a graph under construction."""

    def __init__(self, onnx: Any) -> None:
        self.onnx = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add_node(
        self, operator: str, *inputs: Any, output_name: str = "", **attributes: Any
    ) -> str:
        """Add a node and return its output name. Each of `inputs` is such a name or a constant."""
        result_name = output_name or f"{operator.lower()}{len(self.nodes)}"
        input_names = [
            value if isinstance(value, str) else self._add_constant(value) for value in inputs
        ]
        self.nodes.append(
            self.onnx.helper.make_node(operator, input_names, [result_name], **attributes)
        )
        return result_name

    def add_optional_node(self, operator: str, tensor: str, constant: Any) -> str:
        """Apply `operator` to `tensor` and `constant`, or return `tensor` if `constant` is None."""
        return tensor if constant is None else self.add_node(operator, tensor, constant)

    def cast_to_float(self, boolean: str) -> str:
        return self.add_node("Cast", boolean, to=self.onnx.TensorProto.FLOAT)

    def _add_constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name


def export_onnx_graph(model: Model, name: str) -> bytes:
    """Return `model` as a serialized ONNX model whose graph is called `name`."""
    try:
        import onnx
    except ImportError as error:
        raise UserError(
            "Exporting to ONNX needs the onnx package.",
            "In your checkout of tui-nn, run: pip install '.[onnx]'",
        ) from error
    if error_message := find_float32_error(model):
        raise UserError(error_message, "ONNX files compute in float32, so export it as .py or .h.")
    helper, tensor_types, graph = onnx.helper, onnx.TensorProto, _GraphBuilder(onnx)
    make_value_info = helper.make_tensor_value_info
    predictions = _add_forward_pass(graph, model, "inputs")
    outputs = [make_value_info("outputs", tensor_types.FLOAT, ["batch", model.layers[-1]])]
    if model.classes:
        _add_class_index(graph, model, predictions)
        outputs.append(make_value_info("place", tensor_types.INT64, ["batch"]))
    graph.add_node("Identity", predictions, output_name="outputs")
    inputs = [make_value_info("inputs", tensor_types.FLOAT, ["batch", model.signature.input_count])]
    model_proto = helper.make_model(
        helper.make_graph(
            graph.nodes, source.make_identifier(name), inputs, outputs, graph.constants
        ),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="tui-nn",
        producer_version=__version__,
        doc_string="\n".join(source.describe_model(model)),
    )
    metadata: dict[str, Any] = source.get_name_lists(model)
    metadata |= {"categories": model.signature.categories} if model.encoding.category_counts else {}
    helper.set_model_props(model_proto, {key: json.dumps(value) for key, value in metadata.items()})
    return bytes(model_proto.SerializeToString())


def _add_forward_pass(graph: _GraphBuilder, model: Model, inputs: str) -> str:
    """Add the encoding, the layers and the decoding, and return the name of the predictions."""
    encoding = model.encoding
    if grid := source.get_normalized_grid(model):
        inputs = _add_normalization(graph, inputs, grid, encoding.normalization)
    if encoding.fill is not None:
        inputs = _add_table_encoding(graph, model, inputs)
    if encoding.typical_step is not None:
        inputs = _add_outlier_replacement(graph, inputs, model.layers[0], encoding.typical_step)
    y = x = graph.add_node("Log", inputs) if encoding.log else inputs
    if encoding.anchor is not None:
        y = graph.add_node("Sub", x, graph.add_node("MatMul", x, encoding.anchor[:, None]))
    y = graph.add_optional_node("Sub", y, encoding.input_shift)
    y = graph.add_optional_node("Div", y, encoding.input_scale)
    for layer in model.network.layers:
        y = graph.add_node("MatMul", y, layer.weights.T)
        y = graph.add_optional_node("Add", y, layer.biases)
        y = graph.add_optional_node("Add", y, compute_tie_margin(layer) or None)
        y = _add_activation(graph, layer.activation, y)
    y = graph.add_optional_node("Mul", y, encoding.output_scale)
    y = graph.add_optional_node("Add", y, encoding.output_shift)
    if encoding.linear is not None:
        y = graph.add_node("Add", y, graph.add_node("MatMul", x, encoding.linear))
    if model.kind == "series":
        y = _add_window_validation(graph, model, x, y)
    return graph.add_node("Exp", y) if encoding.log else y


def _add_normalization(graph: _GraphBuilder, inputs: str, grid: tuple[int, int], mode: str) -> str:
    """Add the equivalent of `normalize_cells`. Every intermediate tensor has three axes."""
    width, height = grid
    cells = graph.add_node("Reshape", inputs, [-1, height, width])
    moments = [_add_moments(graph, cells, grid, axis) for axis in (1, 2)]
    min_std = graph.add_node(
        "Mul", graph.add_node("Max", *(std for _, std in moments)), normalization.MIN_ASPECT_RATIO
    )
    kernels = []
    for axis, side, (centroid, std) in zip((1, 2), (height, width), moments, strict=True):
        centres: Any = _get_cell_centres(side, axis)
        kernel_width: Any = max(normalization.BLUR_WIDTH, 1 / side)
        if mode == normalization.Normalization.POSITION_AND_SIZE:
            scale = graph.add_node(
                "Div", graph.add_node("Max", std, min_std), normalization.TARGET_STD
            )
            centres = graph.add_node("Mul", scale, centres)
            kernel_width = graph.add_node(
                "Max", graph.add_node("Mul", scale, kernel_width), 1 / side
            )
        sources = graph.add_node("Add", centroid, centres)
        offsets = graph.add_node("Sub", sources, _get_cell_centres(side, 3 - axis))
        distances = graph.add_node("Div", graph.add_node("Abs", offsets), kernel_width)
        kernels.append(graph.add_node("Relu", graph.add_node("Sub", 1.0, distances)))
    resampled = graph.add_node("MatMul", graph.add_node("MatMul", kernels[0], cells), kernels[1])
    peak = graph.add_node("Relu", graph.add_node("ReduceMax", resampled, axes=[1, 2]))
    resampled = graph.add_node("Div", resampled, graph.add_node("Add", peak, normalization.MIN_INK))
    return graph.add_node("Reshape", resampled, [-1, height * width])


def _add_moments(
    graph: _GraphBuilder, cells: str, grid: tuple[int, int], axis: int
) -> tuple[str, str]:
    """Add the centroid and the standard deviation of `cells` along `axis`, each (batch, 1, 1)."""
    side = grid[2 - axis]
    centres = _get_cell_centres(side, axis)

    def add_mean(tensor: str, reduced_axis: int = axis) -> str:
        return graph.add_node("ReduceMean", tensor, axes=[reduced_axis])

    profile = add_mean(cells, 3 - axis)
    mean_ink = graph.add_node("Add", add_mean(profile), normalization.MIN_INK / (grid[0] * grid[1]))
    weights = graph.add_node("Div", profile, mean_ink)
    centroid = add_mean(graph.add_node("Mul", weights, centres))
    offsets = graph.add_node("Sub", centroid, centres)
    variance = add_mean(graph.add_node("Mul", weights, graph.add_node("Mul", offsets, offsets)))
    return centroid, graph.add_node("Sqrt", graph.add_node("Add", variance, 1 / (12 * side**2)))


def _get_cell_centres(side: int, axis: int) -> Array:
    """Return the centres of `side` cells along `axis` (1 or 2) of a three-dimensional array."""
    return np.expand_dims(normalization.get_cell_centres(side), (0, 3 - axis))


def _add_table_encoding(graph: _GraphBuilder, model: Model, inputs: str) -> str:
    """One-hot encode the category codes in `inputs`, and fill in missing values."""
    encoding, encoded = model.encoding, inputs
    if encoding.category_counts:
        widths = np.maximum(encoding.category_counts, 1)
        inputs = graph.add_node("Gather", inputs, np.repeat(np.arange(len(widths)), widths), axis=1)
        codes = np.concatenate([np.arange(width, dtype=float) for width in widths])
        one_hot = graph.cast_to_float(graph.add_node("Equal", inputs, codes))
        is_categorical = np.repeat(np.array(encoding.category_counts) > 0, widths).astype(float)
        # Masks replace a Where, since OpenCV 4 cannot read boolean constants.
        categorical = graph.add_node("Mul", one_hot, is_categorical)
        encoded = graph.add_node(
            "Add", categorical, graph.add_node("Mul", inputs, 1 - is_categorical)
        )
    return graph.add_node("Where", graph.add_node("Equal", inputs, inputs), encoded, encoding.fill)


def _add_window_validation(graph: _GraphBuilder, model: Model, windows: str, outputs: str) -> str:
    """Set `outputs` to NaN where a window has a missing value or a level too high for float32."""
    encoding, window_size = model.encoding, model.layers[0]
    # An activation can map a missing value (NaN) to a number; the mean propagates it.
    mean = graph.add_node("MatMul", windows, np.full((window_size, 1), 1 / window_size))
    outputs = graph.add_node("Where", graph.add_node("Equal", mean, mean), outputs, mean)
    if encoding.typical_step is not None and encoding.typical_step[0] > 0:
        # The level of the inputs can be far above that of the training data.
        epsilon = float(np.finfo(np.float32).eps)
        resolution = graph.add_node("Mul", graph.add_node("Abs", mean), epsilon)
        if encoding.log:
            resolution = graph.add_node("Mul", resolution, graph.add_node("Exp", mean))
        is_too_coarse = graph.add_node("Greater", resolution, encoding.typical_step / 4)
        outputs = graph.add_node("Where", is_too_coarse, np.full(1, np.nan), outputs)
    return outputs


def _add_outlier_replacement(
    graph: _GraphBuilder, windows: str, window_size: int, typical_step: Any
) -> str:
    """Add the equivalent of `outliers.replace_outliers`."""

    def add_distance(left: str, right: str) -> str:
        return graph.add_node("Abs", graph.add_node("Sub", left, right))

    left, right = (
        graph.add_node("Gather", windows, indices, axis=1)
        for indices in outliers.get_neighbour_indices(window_size)
    )
    distance = graph.add_node("Min", add_distance(windows, left), add_distance(windows, right))
    threshold = graph.add_node(
        "Mul",
        graph.add_node("Max", add_distance(left, right), typical_step),
        float(outliers.OUTLIER_FACTOR),
    )
    mean = graph.add_node("Div", graph.add_node("Add", left, right), 2.0)
    return graph.add_node("Where", graph.add_node("Greater", distance, threshold), mean, windows)


def _add_activation(graph: _GraphBuilder, name: str, pre_activations: str) -> str:
    activation = ACTIVATIONS[name]
    if activation.reject_logit == 0:
        probabilities = graph.add_node(
            "Softmax", graph.add_node("Pad", pre_activations, [0, 0, 0, 1])
        )
        return graph.add_node("Slice", probabilities, [0], [-1], [1])
    if activation.onnx_operator or activation.reject_logit:
        return graph.add_node(activation.onnx_operator or "Softmax", pre_activations)

    def apply_operator(operator: str, *operands: Any) -> str:
        result = graph.add_node(_OPERATORS.get(operator, operator.title()), *operands)
        return graph.cast_to_float(result) if ">" in operator else result

    term: Any = pre_activations
    return str(translate_activation(name, term, float, apply_operator))


def _add_class_index(graph: _GraphBuilder, model: Model, probabilities: str) -> str:
    """Add the output `place`, the equivalent of `Model.select_classes`.

    It keeps shape (batch, 1) until the last node, or OpenCV 4 returns uninitialized memory.
    """
    class_index = graph.add_node("ArgMax", probabilities, axis=1)
    if model.can_reject:
        reject_probability = graph.add_node(
            "Sub", 1.0, graph.add_node("MatMul", probabilities, np.ones((model.layers[-1], 1)))
        )
        threshold: float | str | None = model.reject_threshold
        if threshold is None:
            threshold = graph.add_node("ReduceMax", probabilities, axes=[1])
        class_index = graph.add_node(
            "Where", graph.add_node("Greater", reject_probability, threshold), -1, class_index
        )
    return graph.add_node("Reshape", class_index, [-1], output_name="place")
