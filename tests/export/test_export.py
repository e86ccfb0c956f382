"""Each export is executed, and its predictions are compared with those of the model."""

import re
import sys
import textwrap
from dataclasses import replace

import numpy as np
import pytest

from tests.support.export_runners import (
    CASES,
    RAMP,
    SPECIAL_NAMES,
    assert_c_export_matches,
    assert_onnx_export_matches,
    assert_python_export_matches,
    make_dataset,
    parametrize_models,
    parametrize_runtimes,
    run_c,
    run_onnx,
    run_python,
    train_cached_model,
)
from tests.support.paths import STORED
from tui_nn import Series, Table, UserError, load_model, train
from tui_nn.data.normalization import Normalization
from tui_nn.export import SUFFIXES, export_model


@pytest.mark.slow
def test_cases_cover_every_encoding_field_and_class():
    models = [train_cached_model(*case)[0] for case in CASES]
    for field in vars(models[0].encoding):
        assert any(np.any(getattr(model.encoding, field)) for model in models), field
    assert {model.encoding.normalization for model in models} == set(Normalization)
    model, rows = train_cached_model("patterns", "default", ())
    assert {None} < set(model.predict(rows))
    model, rows = train_cached_model("classes", "default", ())
    assert set(model.predict(rows)) == set(SPECIAL_NAMES)


@parametrize_models
@pytest.mark.parametrize("interpreter", ["python", "micropython"])
def test_python_export_matches_model(case, interpreter, tmp_path):
    assert_python_export_matches(*train_cached_model(*case), interpreter, tmp_path)


@parametrize_models
def test_c_export_matches_model(case, tmp_path):
    assert_c_export_matches(*train_cached_model(*case), tmp_path)


@parametrize_models
@parametrize_runtimes
def test_onnx_export_matches_model(case, runtime):
    assert_onnx_export_matches(*train_cached_model(*case), runtime)


parametrize_targets = pytest.mark.parametrize(
    "target", ["python", "micropython", "c", "onnxruntime", "cv2"]
)


def assert_export_matches(model, rows, target, directory):
    if target == "c":
        assert_c_export_matches(model, rows, directory)
    elif target.endswith("python"):
        assert_python_export_matches(model, rows, target, directory)
    else:
        assert_onnx_export_matches(model, rows, target)


@parametrize_targets
def test_export_of_version_2_model_matches_model(target, tmp_path):
    model = load_model(STORED / "patterns-v2.json")
    rows = np.random.default_rng(0).integers(0, 9, (40, model.layers[0])) / 8
    assert {None} < set(model.predict(rows))
    assert_export_matches(model, rows, target, tmp_path)


@parametrize_targets
@pytest.mark.parametrize(
    ("probabilities", "threshold", "is_rejected"),
    [
        ([0.35, 0.25], None, True),
        ([0.35, 0.25], 0.5, False),
        ([0.6, 0.1], None, False),
        ([0.6, 0.1], 0.2, True),
    ],
)
def test_export_applies_reject_threshold(probabilities, threshold, is_rejected, target, tmp_path):
    model = replace(load_model(STORED / "patterns-v3.json"), reject_threshold=threshold)
    output_layer, rows = model.network.layers[-1], np.ones((2, model.layers[0]))
    output_layer.weights[:] = 0
    output_layer.biases[:] = np.log(np.divide(probabilities, 1 - sum(probabilities)))
    assert (model.predict(rows) == [None, None]) == is_rejected
    assert_export_matches(model, rows, target, tmp_path)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("patterns", "model"),
        ("growth", "2 my-net"),
        ("numbers", "class"),
        ("classes", "сеть"),
        ("series", '"""*/\n.$'),
    ],
)
@pytest.mark.parametrize("target", ["python", "micropython", "c"])
def test_usage_example_prints_model_output(kind, name, target, tmp_path):
    model, _ = train_cached_model(kind, "default", ())
    content = export_model(model, ".h" if target == "c" else ".py", name)
    match = re.search(r'Saved as (.*?), .*?\n(.*?)\n( \*/|""")', content.decode(), re.DOTALL)
    assert match[1].startswith(name) or '"' in name
    (tmp_path / match[1]).write_bytes(content)
    example = textwrap.dedent(re.sub(r"(?m)^ \*", "", match[2])) + "\n"
    stdout = run_c(tmp_path, example) if target == "c" else run_python(tmp_path, example, target)
    numbers = [float(number) for number in re.findall(r"-?\d[\d.]*(?:e[+-]?\d+)?", stdout)]
    assert pytest.approx(model.compute_outputs(np.ones(model.layers[0]))[0, 0], rel=1e-4) in numbers


def test_python_export_accepts_nested_rows_and_rejects_wrong_input_count():
    model, rows = train_cached_model("patterns", "default", ())
    module = {}
    exec(export_model(model, ".py"), module)
    assert module["predict"](rows[1].reshape(4, 5)) == SPECIAL_NAMES[1]
    with pytest.raises(ValueError, match="takes 20 inputs, not 3"):
        module["predict"]([0, 1, 0])


def test_two_headers_compile_in_one_program(tmp_path):
    for kind in ("patterns", "classes"):
        (tmp_path / f"{kind}.h").write_bytes(export_model(train_cached_model(kind)[0], ".h", kind))
    includes = '#include "patterns.h"\n#include "classes.h"\n' * 2
    main = 'int main(void) { printf("%d %d", patterns_INPUTS, classes_INPUTS); }\n'
    assert run_c(tmp_path, f"#include <stdio.h>\n{includes}{main}") == "20 3"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Table(RAMP * 1e-300, RAMP), "inputs lie outside the range of float32"),
        (Table(RAMP * 1e300, RAMP), "inputs lie outside the range of float32"),
        (Table(RAMP, RAMP * 1e300), "outputs lie outside the range of float32"),
        (Table(1.7e9 + 60 * RAMP, RAMP), "inputs vary too little"),
        (Table(RAMP, 1.7e9 + 60 * RAMP), "outputs vary too little"),
        (Series(1e9 + np.random.default_rng(0).normal(size=60)), "vary too little"),
        (Series(1e300 * (2 + np.sin(RAMP))), "outside the range of float32"),
    ],
)
def test_onnx_export_rejects_values_beyond_float32_range_or_precision(data, message):
    pytest.importorskip("onnx")
    with pytest.raises(UserError, match=message):
        export_model(train(data, epochs=1), ".onnx")


@pytest.mark.parametrize(
    "data",
    [
        Table(np.c_[1990 + RAMP, 0 * RAMP, 1.7e9 + 0 * RAMP], np.c_[1 + RAMP, 0 * RAMP]),
        Table(RAMP, 0.1 + 0 * RAMP),
        Series(3 + RAMP),
        Series(0.1 + 0 * RAMP),
        Series(0 * RAMP),
        Series(2**RAMP),
    ],
)
@parametrize_runtimes
def test_onnx_export_matches_model_on_years_constants_and_exact_trends(data, runtime):
    pytest.importorskip("onnx")
    model = train(data, epochs=5)
    rows = model.prepare_inputs(data)
    (outputs,) = run_onnx(export_model(model, ".onnx"), rows, runtime)
    assert outputs == pytest.approx(model.predict_raw(rows), rel=1e-5, abs=1e-30)


@pytest.mark.parametrize("recipe", ["default", "textbook"])
def test_missing_window_value_is_forward_filled_in_python_and_gives_nan_in_c(recipe, tmp_path):
    model = train(make_dataset("series"), recipe, epochs=5, window=4, activation="relu")
    module = {}
    exec(export_model(model, ".py"), module)
    assert module["predict"]([4, 5, None, 6]) == pytest.approx(model.predict([4, 5, 5, 6])[0])
    with pytest.raises(ValueError, match="missing"):
        module["predict"]([None, 5, 5, 6])
    (tmp_path / "net.h").write_bytes(export_model(model, ".h", "net"))
    code = "double x[] = {4, 5, NAN, 6}, y[1]; net_outputs(x, y); return !isnan(y[0]);"
    run_c(tmp_path, f'#include "net.h"\nint main(void) {{ {code} }}\n')


@pytest.mark.parametrize("recipe", ["default", "textbook"])
@parametrize_runtimes
def test_missing_value_in_a_window_gives_nan_in_onnx(recipe, runtime):
    pytest.importorskip("onnx")
    model = train(make_dataset("series"), recipe, epochs=5, window=4, activation="relu")
    rows = np.where(np.eye(5, 4), np.nan, 5)
    (outputs,) = run_onnx(export_model(model, ".onnx"), rows, runtime)
    assert np.isnan(outputs[:, 0]).tolist() == [True] * 4 + [False]


def test_unknown_suffix_and_missing_onnx_package_raise_errors_with_hints(monkeypatch):
    model, _ = train_cached_model("numbers", "default", ())
    with pytest.raises(UserError) as error_info:
        export_model(model, ".js")
    assert all(suffix in error_info.value.hint for suffix in SUFFIXES)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(UserError, match=r"pip install '\.\[onnx\]'"):
        export_model(model, ".onnx")
