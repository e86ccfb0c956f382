"""Models to export, and runners for the exported Python, C and ONNX files."""

import ast
import json
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from tui_nn import Patterns, Series, Table, train
from tui_nn.export import export_model
from tui_nn.nn.recipe import RECIPES

RAMP = np.arange(40.0)
SPECIAL_NAMES = ['a "b" \\', "*/ /* ??/ $ %s {0}", "'''\n\"\"\"\r#", "猫1 кот 🙂\u202e"]
GCC_FLAGS = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-O2"]
parametrize_runtimes = pytest.mark.parametrize("runtime", ["onnxruntime", "cv2"])


def make_dataset(kind):
    rng = np.random.default_rng(0)
    time = np.arange(80)
    if kind in ("patterns", "large grid"):
        size = 32 if kind == "large grid" else 4
        return Patterns(rng.random((4, size, size + (size < 32))) < 0.3, SPECIAL_NAMES)
    if kind == "drawings":  # Blocks of many sizes and positions, on a grid that is not square
        cells = np.zeros((8, 10, 13))
        for drawing in cells:
            top, left, height, width = rng.integers([0, 0, 2, 2], [7, 9, 10, 13])
            block = drawing[top : top + height, left : left + width]
            block[:] = rng.random(block.shape) < 0.7
        return Patterns(cells, SPECIAL_NAMES * 2)
    if kind == "series":
        return Series(5 + 3 * np.sin(time) + rng.normal(0, 0.3, 80))
    if kind == "growth":
        return Series(np.exp(time / 20 + 0.3 * np.sin(time) + rng.normal(0, 0.03, 80).cumsum()))
    if kind == "walk":
        return Series(-1e12 * (50 + time + rng.normal(0, 1, 80).cumsum()))
    inputs = rng.normal(size=(24, 3)) * [1, 5, 0.1] + [0, -3, 2]
    if kind in ("categories", "missing values"):
        cells = inputs.astype(object)
        cells[:, 1] = SPECIAL_NAMES * 6 if kind == "categories" else inputs[:, 1]
        cells[1, 0] = cells[2, 1] = cells[3] = None
        return Table(cells, 9 + inputs[:, :1] + np.arange(24)[:, None] % 4, SPECIAL_NAMES[:3])
    if kind == "ties":
        return Patterns(rng.random((40, 5, 7)) < 0.5, SPECIAL_NAMES * 10)
    targets = SPECIAL_NAMES * 6 if kind == "classes" else 5 + np.sin(inputs[:, :2]) * [4, 1]
    return Table(inputs, targets, SPECIAL_NAMES[:3])


CASES = [
    (kind, recipe, ())
    for kind in ("patterns", "series", "classes", "numbers")
    for recipe in RECIPES
    if recipe != "perceptron" or kind in ("patterns", "classes")
]
CASES += [
    ("growth", "default", ()),
    ("walk", "default", ()),
    ("categories", "default", ()),
    ("missing values", "default", ()),
    ("ties", "perceptron", (("rate", 0.7),)),
    ("ties", "perceptron", (("rate", 0.7), ("scaling", "bipolar"))),
    ("large grid", "default", (("epochs", 2),)),
    ("patterns", "default", (("hidden", (7, 30)), ("activation", "tanh"))),
    ("numbers", "default", (("hidden", 0),)),
    ("drawings", "default", (("hidden", 6), ("normalize", "position"))),
    ("drawings", "default", (("hidden", 20), ("normalize", "position-and-size"), ("seed", 1))),
]
parametrize_models = pytest.mark.parametrize(
    "case", CASES, ids=lambda c: f"{c[0]}-{c[1]}-{len(c[2])}"
)


@cache
def train_cached_model(kind, recipe="default", options=()):
    """Return a trained model, and test rows that are exactly representable in float32."""
    data = make_dataset(kind)
    model = train(data, recipe, **{"epochs": None if recipe == "default" else 20} | dict(options))
    rows = model.prepare_inputs(data)[:24]
    if kind == "patterns":
        rows = np.vstack([rows, np.random.default_rng(1).random((30, rows.shape[1])) < 0.6])
        if model.can_reject:
            # Lower the biases until about a third of the rows are "none of these".
            probabilities = model.compute_outputs(rows)
            odds = probabilities.max(axis=1) / np.maximum(1 - probabilities.sum(axis=1), 1e-12)
            model.network.layers[-1].biases -= np.log(np.quantile(odds, 0.3)) + 0.01
    elif kind in ("drawings", "large grid"):
        # A blank grid, a full grid, one cell in each of two corners, and faint ink
        cell_count = rows.shape[1]
        extremes = np.zeros(cell_count), np.ones(cell_count), np.eye(cell_count)[[0, -1]]
        rows = np.vstack([rows, *extremes, rows[0] * 0.01])
    elif kind == "ties":  # Rows that bring a threshold unit's sum to 0 in exact arithmetic
        rows = 1.0 * (np.random.default_rng(1).random((3000, rows.shape[1])) < 0.5)
        (layer,) = model.network.layers
        sums = model.encoding.encode_inputs(rows) @ layer.weights.T + layer.biases
        rows = rows[(np.abs(sums) < 1e-9).any(axis=1)][:60]
        assert len(rows) == 60
    elif kind in ("classes", "numbers"):
        rows = np.vstack([rows, rows[:4] * 1e5])
    elif model.encoding.typical_step is not None:  # An outlier at each index but the last
        rows = np.vstack([rows, rows[0] * (1 + 999 * np.eye(rows.shape[1])[:-1])])
    return model, rows.astype(np.float32).astype(np.float64)


def require_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def run_command(directory, *command):
    process = subprocess.run(
        command, cwd=directory, capture_output=True, encoding="utf-8", timeout=60
    )
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


def run_python(directory, script, interpreter):
    (directory / "main.py").write_text(script, encoding="utf-8")
    # -S disables site-packages.
    command = [sys.executable, "-S"] if interpreter == "python" else [require_program(interpreter)]
    return run_command(directory, *command, "main.py")


def run_c(directory, code):
    (directory / "main.c").write_text(code, encoding="utf-8")
    run_command(directory, require_program("gcc"), *GCC_FLAGS, "main.c", "-o", "main", "-lm")
    return run_command(directory, directory / "main")


def format_c_rows(rows):
    return str(rows.tolist()).replace("[", "{").replace("]", "}").replace("nan", "NAN")


def assert_matches_model(model, rows, outputs, labels=None):
    expected = model.predict_raw(rows)
    scale = np.maximum(np.abs(expected).max(axis=1, keepdims=True), bool(model.classes))
    assert np.shape(outputs) == expected.shape
    assert (np.abs(outputs - expected) <= 1e-5 * scale).all()
    if model.classes:
        assert labels == [[*model.classes, None][n] for n in model.select_classes(expected)]


def run_onnx(content, rows, runtime):
    """Return the value of each graph output for `rows`, computed by `runtime`."""
    rows = np.asarray(rows, np.float32)
    if runtime == "onnxruntime":
        library = pytest.importorskip(runtime)
        session = library.InferenceSession(content, providers=["CPUExecutionProvider"])
        return session.run(None, {"inputs": rows})
    output_names = [
        output.name for output in pytest.importorskip("onnx").load_from_string(content).graph.output
    ]
    net = pytest.importorskip(runtime).dnn.readNetFromONNX(np.frombuffer(content, np.uint8))
    net.setInput(rows)
    return net.forward(output_names)


def assert_python_export_matches(model, rows, interpreter, directory):
    (directory / "net.py").write_bytes(export_model(model, ".py", "net"))
    columns = model.signature.categories or [()] * rows.shape[1]
    raw_rows = [
        [
            None if v != v else categories[int(v)] if categories else v
            for v, categories in zip(row, columns, strict=True)
        ]
        for row in rows.tolist()
    ]
    script = f"import net\nfor row in {raw_rows}: print((net.outputs(row), net.predict(row)))"
    lines = run_python(directory, script, interpreter).split("\n")[:-1]
    outputs, predictions = zip(*map(ast.literal_eval, lines), strict=True)
    assert_matches_model(model, rows, outputs, list(predictions))
    if not model.classes:
        assert np.array(predictions) == pytest.approx(model.predict(raw_rows), rel=1e-5)


def assert_c_export_matches(model, rows, directory):
    (directory / "net.h").write_bytes(export_model(model, ".h", "net"))
    label = 'for (const char *c = net_label(rows[r]); c && *c; c++) printf("%02x", *c & 255);'
    code = f"""#include <stdio.h>
        #include "net.h"
        const double rows[][net_INPUTS] = {format_c_rows(rows)};
        int main(void) {{
            for (int r = 0; r < {len(rows)}; r++) {{
                double y[net_OUTPUTS];
                net_outputs(rows[r], y);
                for (int i = 0; i < net_OUTPUTS; i++) {{ printf("%.17g ", y[i]); }}
                {label if model.classes else ""}
                puts("");
            }}
        }}\n"""
    lines = [line.split(" ") for line in run_c(directory, code).splitlines()]
    labels = [bytes.fromhex(line[-1]).decode() or None for line in lines]
    assert_matches_model(model, rows, np.array([line[:-1] for line in lines], float), labels)


def assert_onnx_export_matches(model, rows, runtime):
    onnx = pytest.importorskip("onnx")
    content = export_model(model, ".onnx")
    onnx.checker.check_model(content, full_check=True)
    document = onnx.load_from_string(content)
    metadata = {entry.key: json.loads(entry.value) for entry in document.metadata_props}
    for key in ("classes", "input_names", "target_names"):
        assert metadata.get(key, []) == list(getattr(model, key))
    assert onnx.TensorProto.DOUBLE not in {array.data_type for array in document.graph.initializer}
    for batch in (rows, rows[:1]):
        outputs, *class_indices = run_onnx(content, batch, runtime)
        assert len(class_indices) == bool(model.classes)
        labels = class_indices and [
            [*metadata["classes"], None][int(n)] for n in class_indices[0].ravel()
        ]
        assert_matches_model(model, batch, outputs, labels)
