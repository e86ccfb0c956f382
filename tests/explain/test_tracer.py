"""Traced steps: their equations, their agreement with training, and step-file validation."""

from dataclasses import replace

import numpy as np
import pytest

import tui_nn
from tests.support.equations import evaluate_text, is_numerically_consistent
from tui_nn import Patterns, Series, Table, UserError
from tui_nn.explain import STAGES, StepTracer
from tui_nn.nn.recipe import RECIPES, make_recipe
from tui_nn.training.fit import create_trainer, fit, prepare_task

RNG = np.random.default_rng(0)
DATASETS = {
    "patterns": Patterns(RNG.integers(0, 2, (6, 3, 3)), "abcabc"),
    "series": Series(3 + np.sin(np.arange(40)) + np.arange(40) / 10),
    "logic": Table([[0, 1], [0, 0], [1, 0], [1, 1]], [1, 0, 1, 0]),
    "numbers": Table(RNG.normal(size=(8, 3)), RNG.uniform(1, 9, (8, 2))),
    "classes": Table(RNG.normal(size=(6, 2)), list("xyzxyz")),
}
RECIPE_OPTIONS = [
    *({"recipe": name} for name in RECIPES),
    {"recipe": "classic", "exact_gradient": True},
    {"recipe": "lab", "exact_gradient": True},
    {"recipe": "textbook", "momentum": 0.9, "hidden": "3,2", "activation": "tanh"},
    {"recipe": "default", "hidden": 0},
    {"recipe": "default", "hidden": 4, "activation": "relu", "momentum": 0},
]
CASES = [  # A threshold unit cannot do regression.
    (kind, options)
    for kind in DATASETS
    for options in RECIPE_OPTIONS
    if options["recipe"] != "perceptron" or kind not in ("series", "numbers")
]
PUBLISHED_WEIGHTS = [
    [
        [0.100206, 0.0012006, -0.0496768],
        [-0.0502053, -0.0011964, -0.100322],
        [-0.05, -0.05, 0.1],
        [-0.05, 0.1, -0.05],
        [-0.0501012, 0.09941, -0.0501589],
    ],
    [[0.117597, -0.0835603, 0.016553, 0.0197784, -0.0302216]],
]


def list_equations(step, fold_zeros=False):
    return [
        equation
        for stage in STAGES
        for unit in step.list_units(stage)
        for equation in step.get_equations(stage, *unit, fold_zeros)
    ]


@pytest.mark.parametrize(("kind", "options"), CASES, ids=str)
def test_printed_operands_give_printed_result_in_every_equation(kind, options):
    recipe = make_recipe(**options)
    recipe = replace(recipe, hidden=(5,)) if recipe.hidden is None else recipe
    tracer = StepTracer.from_data(DATASETS[kind], recipe)
    for fold_zeros in (False, True, False):
        step = tracer.trace_step()
        equations = list_equations(step, fold_zeros)
        assert [
            str(equation) for equation in equations if not is_numerically_consistent(equation)
        ] == []
    updates = [equation for equation in equations if equation.name[0] in "wb"]
    assert len(updates) == sum(layer.parameters_after.size for layer in step.layers)


@pytest.mark.parametrize(("kind", "options"), CASES, ids=str)
def test_traced_and_trained_steps_leave_identical_weights(kind, options):
    recipe = make_recipe(**options)
    trainer, _ = create_trainer(prepare_task(DATASETS[kind], recipe))
    tracer = StepTracer.from_data(DATASETS[kind], recipe, sample=1)
    for _ in range(3):
        step = tracer.trace_step()
        trainer.step(step.inputs[None], step.targets[None])
        for traced_layer, trained_layer in zip(step.layers, trainer.network.layers, strict=True):
            assert np.array_equal(traced_layer.parameters_after, trained_layer.matrix.T)


@pytest.mark.parametrize("recipe", ["textbook", "classic", "lab"])
@pytest.mark.parametrize("kind", DATASETS)
def test_tracer_uses_same_encoded_sample_as_training(kind, recipe):
    task = prepare_task(DATASETS[kind], make_recipe(recipe))
    [(inputs, targets)] = task.sampler(np.random.default_rng(0), task.model.network)
    step = StepTracer.from_data(DATASETS[kind], make_recipe(recipe), sample=2).trace_step()
    assert step.inputs == pytest.approx(inputs[2]) and step.targets == pytest.approx(targets[2])


def test_lab_step_matches_published_weights(samples):
    tracer = StepTracer.from_step_file(samples / "lab-step.toml")
    step = tracer.trace_step()
    for layer, expected_weights in zip(step.layers, PUBLISHED_WEIGHTS, strict=True):
        np.testing.assert_allclose(layer.weights_after, expected_weights, rtol=0, atol=1e-6)
        assert layer.biases_after is None
    assert step.layers[0].errors == pytest.approx(
        [-0.1420926, 0.1420926, 0, 0, 0.0710463], abs=1e-6
    )
    first = step.get_equations("forward", 0, 0)[0]
    assert (first.name, first.result) == ("s1", "0.0125")
    assert first.substituted_formula == "0.58×0.1 + 3.38×0 + 0.91×(−0.05)"
    assert tracer.gradient_deviation


def test_exact_gradient_gives_textbook_weights(samples):
    tracer = StepTracer.from_step_file(samples / "lab-step.toml", exact=True)
    first_weights = [layer.weights_after[0, 0] for layer in tracer.trace_step().layers]
    assert first_weights == pytest.approx([0.1050712, 0.2759696], abs=1e-6)
    assert tracer.has_gradient_deviation and not tracer.gradient_deviation


def test_tracing_continues_from_model_weights_without_changing_model():
    data, recipe = DATASETS["logic"], make_recipe("textbook", epochs=5)
    model = fit(data, recipe)
    weights = model.network.parameters.copy()
    tracer = StepTracer.from_data(data, recipe, model)
    first, second = tracer.trace_step(), tracer.trace_step()
    assert first.layers[-1].outputs == pytest.approx(model.compute_outputs(data)[0])
    assert first.error_after < first.error and second.inputs.tolist() == [0, 0]
    assert np.array_equal(second.layers[0].parameters_before, first.layers[0].parameters_after)
    assert np.array_equal(model.network.parameters, weights)


def test_fold_zeros_omits_terms_with_zero_input():
    step = StepTracer.from_data(DATASETS["logic"], make_recipe("textbook")).trace_step()
    assert step.get_equations("forward", 0, 0, True)[0].substituted_formula.count("×") == 1
    assert [equation.name for equation in step.get_equations("update", 0, 0, True)] == [
        "w(x2→h1)",
        "b(h1)",
    ]


@pytest.mark.parametrize(("sample", "message"), [(2, "no label"), (3, "no sample 4")])
def test_unlabelled_or_out_of_range_sample_is_rejected(sample, message):
    data = Patterns(np.eye(4)[:3].reshape(3, 2, 2), ["a", "b", None])
    with pytest.raises(UserError, match=message):
        StepTracer.from_data(data, make_recipe("textbook"), sample=sample)


def write_step_file(tmp_path, **keys):
    keys = {"inputs": "[1, 0]", "targets": "[1]", "weights": "[[[1, 2], [3, 4]], [[1, -1]]]"} | keys
    path = tmp_path / "step.toml"
    path.write_text("".join(f"{key} = {value}\n" for key, value in keys.items() if value))
    return path


@pytest.mark.parametrize("recipe", [name for name in RECIPES if RECIPES[name].hidden != ()])
def test_step_file_layers_have_biases_only_if_listed(tmp_path, recipe):
    for biases, expected_has_biases in [(None, [False, False]), ("[[0.5, 1], []]", [True, False])]:
        step = StepTracer.from_step_file(
            write_step_file(tmp_path, recipe=f'"{recipe}"', biases=biases)
        ).trace_step()
        assert [layer.has_biases for layer in step.layers] == expected_has_biases
        assert all(map(is_numerically_consistent, list_equations(step)))


def test_relu_step_file_matches_hand_calculation(tmp_path):
    path = write_step_file(tmp_path, activation='"relu"', output='"linear"', rate=0.1)
    step = StepTracer.from_step_file(path).trace_step()
    assert step.error == 4.5  # The hidden units give 1 and 3, so the output is −2.
    assert step.layers[1].weights_after[0] == pytest.approx([1.3, -0.1])
    np.testing.assert_allclose(step.layers[0].weights_after, [[1.3, 2], [2.7, 4]])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"inputs": "[1, 0"}, "not valid TOML"),
        ({"inputs": "[" * 5000}, "not valid TOML"),
        ({"targets": None}, "targets is missing"),
        ({"bias": "[1]"}, "no key or option 'bias'"),
        ({"inputs": '[1, "a"]'}, "inputs must be a list"),
        ({"inputs": "[1, nan]"}, "inputs must be a list"),
        ({"inputs": "[1, 0, 1]"}, "layer 1, row 1 of weights has 2 numbers, but needs 3"),
        ({"targets": "[1, 0]"}, "targets has 2 numbers, but needs 1"),
        ({"weights": "[[1, 2]]"}, "a row for each unit"),
        ({"biases": "[[1, 2]]"}, "biases must hold 2 lists"),
        ({"biases": "[[1], [1]]"}, "layer 1 of biases"),
        ({"hidden": "3"}, "does not agree"),
        ({"rate": "-1"}, "rate cannot be"),
        ({"recipe": "[1]"}, "recipe cannot be"),
        ({"recipe": '"lab"', "output": '"linear"'}, "valid only for output"),
        ({"output": '"softmax"', "targets": "[0.5]"}, "one-hot"),
        ({"inputs": "[[1, 0], [1]]"}, "sample 2 of inputs has 1 number"),
        ({"inputs": "[[1, 0], [0, 1]]"}, "inputs has 2 samples, but targets has 1"),
        ({"sign": '"plus"'}, "no sign"),
        ({"half": '"no"'}, "true or false"),
        ({"half": "false", "output": '"softmax"'}, "no ½"),
        ({"recipe": '"perceptron"'}, "for one layer"),
        ({"decay": "0.1", "train-biases": "false"}, "also updates the biases"),
        ({"answers": "[1]"}, "must be a table"),
        ({"output": '"linear"', "rate": "1e308"}, "too large"),
    ],
)
def test_invalid_step_file_raises_error_that_names_cause(tmp_path, keys, message):
    with pytest.raises(UserError, match=message):
        StepTracer.from_step_file(write_step_file(tmp_path, **keys)).trace_step()


@pytest.mark.parametrize("name", ["xor.csv", "shapes.pkl"])
def test_small_loss_of_trained_model_matches_printed_operands(samples, name):
    data = tui_nn.load(samples / name)
    model = tui_nn.train(data)
    for sample in range(len(data)):
        step = StepTracer.from_data(data, model.config, model, sample).trace_step()
        loss_equation = step.get_equations("error", *step.list_units("error")[-1])[-1]
        assert evaluate_text(loss_equation.substituted_formula) == pytest.approx(
            evaluate_text(loss_equation.result), rel=2e-5
        )
