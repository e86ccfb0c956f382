"""An activation, a loss, a recipe or an option is declared once, and works everywhere."""

import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

import tui_nn
from tests.support import export_runners
from tests.support.app_driver import run_app
from tui_nn.explain import STAGES, StepTracer
from tui_nn.nn import activations
from tui_nn.nn.activations import ACTIVATIONS, Activation, Derivative
from tui_nn.nn.losses import LOSSES
from tui_nn.nn.recipe import RECIPES, TRAINING_OPTIONS, make_recipe
from tui_nn.training.fit import fit
from tui_nn.ui import keys

SOFTPLUS = Activation(
    lambda sums, out: np.logaddexp(0, sums, out),
    "max({s}, 0) + log(1 + exp(−abs({s})))",
    Derivative(lambda outputs, out: np.negative(np.expm1(-outputs), out), "1 − exp(−{y})"),
    is_hidden_option=True,
)
INPUTS = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)
TABLE = tui_nn.Table(INPUTS, list("abc") * 4)
BASE = make_recipe("textbook", epochs=3, rate=0.01, hidden=(4, 3))


def assert_recipe_trains_and_exports(recipe, directory):
    original = fit(TABLE, recipe)
    original.save(directory / "m.json")
    model = tui_nn.load_model(directory / "m.json")
    assert model.errors[-1] > 0
    assert model.config == original.config
    # The default recipe leaves the loss open, and classes then get cross-entropy.
    assert model.config.loss == (recipe.loss or "cross-entropy")
    step = StepTracer.from_data(TABLE, recipe, model).trace_step()
    predictions = model.encoding.decode_outputs(INPUTS[:1], step.layers[-1].outputs)
    assert predictions == pytest.approx(model.compute_outputs(INPUTS[0])[0], rel=1e-4)
    for stage in STAGES:
        assert all(step.get_equations(stage, *unit) for unit in step.list_units(stage))
    inputs = INPUTS.astype(float)
    export_runners.assert_python_export_matches(model, inputs, "python", directory)
    export_runners.assert_onnx_export_matches(model, inputs, "cv2")
    if find_spec("onnxruntime"):  # It has no build for Python 3.15.
        export_runners.assert_onnx_export_matches(model, inputs, "onnxruntime")
    export_runners.assert_c_export_matches(model, inputs, directory)


@pytest.mark.parametrize("name", [*ACTIVATIONS, "softplus"])
def test_activation_trains_saves_explains_and_exports(name, tmp_path, monkeypatch):
    monkeypatch.setitem(ACTIVATIONS, "softplus", SOFTPLUS)
    monkeypatch.setitem(activations.DERIVATIVES, "softplus", SOFTPLUS.derivative)
    recipe = replace(BASE, output_activation=name, loss="cross-entropy")
    if ACTIVATIONS[name].derivative:
        recipe = replace(recipe, loss="squared", activation=name if name != "softplus" else "tanh")
    assert_recipe_trains_and_exports(recipe, tmp_path)


@pytest.mark.parametrize("name", LOSSES)
def test_loss_trains_saves_explains_and_exports(name, tmp_path):
    output = "softmax" if name == "cross-entropy" else "sigmoid"
    assert_recipe_trains_and_exports(replace(BASE, loss=name, output_activation=output), tmp_path)


@pytest.mark.parametrize("name", RECIPES)
def test_recipe_trains_saves_explains_and_exports(name, tmp_path):
    assert_recipe_trains_and_exports(make_recipe(name, epochs=3), tmp_path)


async def test_recipe_form_lists_applicable_options(samples):
    async with run_app(samples / "seasonal.csv", (100, 40)) as driver:
        await driver.press("r", "+")
        for option in TRAINING_OPTIONS.values():
            assert (option.label in driver.text) == option.is_applicable("series"), option.name


def test_declared_option_reaches_cli_report_and_api(tmp_path, samples):
    """On a copy of the package with that line added."""
    source = samples.parent / "tui_nn"
    subprocess.run(["cp", "-r", source, tmp_path], check=True)
    recipe = tmp_path / "tui_nn" / "nn" / "recipe.py"
    line = '    idle_epochs: int = declare_option(3, "Idle", "epochs", Number(1, 9, True))\n'
    recipe.write_text(recipe.read_text().replace("    # The update\n", line))
    settings = tmp_path / "tui_nn" / "formats" / "settings_json.py"
    key_line = '"name": "name", "idle_epochs": "idle_epochs",'
    settings.write_text(settings.read_text().replace('"name": "name",', key_line))
    code = f"""
import tui_nn
from tui_nn.cli import main
from tui_nn.report.training import build_settings_table
assert main(["train", {str(samples / "xor.csv")!r}, "--idle-epochs", "5", "-o", "m.json"]) == 0
assert ("idle epochs", "5") in build_settings_table(tui_nn.load_model("m.json")).rows
assert tui_nn.train(tui_nn.Series(range(30)), idle_epochs=7).options["idle_epochs"] == 7
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.parametrize("name", ["shapes.pkl", "xor.csv", "seasonal.csv"])
async def test_key_bindings_have_actions_and_hints_are_clickable(samples, name):
    async with run_app(samples / name, epochs=2) as driver:
        main = driver.app.main_screen
        for tab in main.tabs:
            await main.switch_tab(tab)
            for node in main.walk_children(with_self=True):
                for key in keys.collect_bindings([node]):
                    owner, _, action = key.action.partition("(")[0].rpartition(".")
                    assert hasattr(
                        {"app": driver.app, "screen": main}.get(owner, node), f"action_{action}"
                    )
        await main.show_first_view()
        await driver.wait_until_idle()
        await driver.pilot.click(offset=(driver.text.splitlines()[-1].index("t train") + 3, 23))
        await driver.wait_until(lambda: driver.session.runs)
