"""Step files, generated exercises and the grading of hand calculations."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from benchmarks.checking import measure_grading
from tests.support.equations import is_numerically_consistent
from tui_nn import Patterns, UserError
from tui_nn.explain import StepTracer
from tui_nn.explain.answer_checking import DecimalAnswer, grade_lines
from tui_nn.explain.exercises import generate_exercise
from tui_nn.formats.step_toml import parse_step_setup, read_step_keys, serialize_step
from tui_nn.nn.activations import ACTIVATIONS, DERIVATIVES, Activation, Derivative
from tui_nn.nn.recipe import make_recipe
from tui_nn.training.splitting import select_holdout_indices

TWO_SAMPLES = {
    "rate": 0.3,
    "momentum": 0.9,
    "inputs": [[1, 0], [0, 1]],
    "targets": [[1], [0]],
    "weights": [[[0.1, 0.1]], [[0.1]]],
    "biases": [[0.1], [0.1]],
}
TARGET_MINUS_OUTPUT = {"sign": "target-minus-output"}


def make_tracer(keys=TWO_SAMPLES, **changes):
    return StepTracer.from_setup(parse_step_setup(keys | changes))


def get_diagnoses(keys=TWO_SAMPLES, **answers):
    line_grades = grade_lines(
        make_tracer(keys).trace_step(),
        {name: DecimalAnswer.parse(text) for name, text in answers.items()},
    )
    return {grade.name: grade.cause or grade.verdict for grade in line_grades}


@pytest.mark.parametrize("sign", [{}, TARGET_MINUS_OUTPUT])
def test_momentum_persists_to_next_sample(run_cli, sign):
    Path("a.toml").write_text(serialize_step(TWO_SAMPLES | sign))
    document = run_cli("explain a.toml --steps 2 --json")
    assert document["layers"][1]["weights"] == [[pytest.approx(0.113474, abs=5e-7)]]
    assert (
        (document["layers"][1]["deltas"][0] < 0)
        == (document["sign"] == TARGET_MINUS_OUTPUT["sign"])
        == bool(sign)
    )
    assert run_cli("explain a.toml --steps 3 --json")["inputs"] == [1, 0]
    assert len(run_cli("explain a.toml --steps 1000").splitlines()) < 100


@pytest.mark.parametrize("sign", [{}, TARGET_MINUS_OUTPUT])
@pytest.mark.parametrize(
    "keys",
    [
        {"half": False, "train_biases": False},
        {"optimizer": "adam", "decay": 0.1},
        {"recipe": "classic"},
        {"recipe": "default", "output": "softmax", "targets": [[1], [1]]},
        {"recipe": "perceptron", "weights": [[[0.5, -1]]], "biases": [[-0.7]]},
        {"recipe": "adaline", "weights": [[[0.5, -1]]], "biases": [[0.2]]},
    ],
    ids=str,
)
def test_printed_results_are_consistent_and_graded_right(keys, sign):
    tracer = make_tracer(**keys, **sign)
    for step in (tracer.trace_step(), tracer.trace_step()):
        equations = step.get_all_equations()
        assert [
            str(equation)
            for equation in equations.values()
            if not is_numerically_consistent(equation)
        ] == []
        line_grades = grade_lines(
            step,
            {name: DecimalAnswer.parse(equation.result) for name, equation in equations.items()},
        )
        assert {grade.verdict for grade in line_grades} == {"right"}


def test_half_false_doubles_update_and_frozen_biases_do_not_change():
    baseline, changed = (
        make_tracer().trace_step(),
        make_tracer(half=False, train_biases=False).trace_step(),
    )
    assert changed.error == 2 * baseline.error
    for baseline_layer, changed_layer in zip(baseline.layers, changed.layers, strict=True):
        assert changed_layer.weights_after - 0.1 == pytest.approx(
            2 * (baseline_layer.weights_after - 0.1)
        )
        assert changed_layer.biases_after == 0.1


def test_tracer_cycles_through_labelled_training_samples():
    data = Patterns(np.eye(9)[:7].reshape(7, 3, 3), [*"aab", None, *"bab"])
    recipe = make_recipe("textbook", holdout=2, scaling="none")
    training_indices = sorted({0, 1, 2, 4, 5, 6} - {*select_holdout_indices(data, recipe)})
    tracer = StepTracer.from_data(data, recipe, sample=training_indices[-1])
    assert [tracer.trace_step().inputs.argmax() for _ in range(5)] == [
        training_indices[-1],
        *training_indices,
    ]
    assert tracer.title.startswith(f"Sample {training_indices[-1] + 1} ")


def test_options_override_step_file_or_are_rejected(run_cli):
    Path("a.toml").write_text(serialize_step(generate_exercise()))
    baseline = run_cli("explain a.toml --json")
    for option in ("--output-activation linear", "--optimizer adam", "--decay 0.1"):
        assert run_cli(f"explain a.toml {option} --json")["layers"] != baseline["layers"]
    for option in ("--biases none", "--start-range 1", "--scaling unit", "--seed 2"):
        assert option.split()[0][2:] in run_cli(f"explain a.toml {option}", 1)
    assert "--shuffle" in run_cli("explain a.toml --shuffle", 2)


def test_tolerance_depends_on_digit_count_of_answer():
    assert get_diagnoses(
        s1="0.2", h1="0.550", y1="0.5387", E="0.106", delta_y1="−0,1146"
    ) == dict.fromkeys(["s1", "h1", "y1", "E", "delta_y1"], "right")
    verdicts = [
        get_diagnoses(h1=text)["h1"] for text in ("0.55", "0.549", "0.5", "0.55000", "0.56", "1")
    ]
    assert verdicts[:3] == ["right", "right", "imprecise"] and "right" not in verdicts[3:]


def test_one_mistake_counts_once_even_in_unanswered_line():
    assert get_diagnoses(s1="0.1", h1="0.5250", z1="0.1525") == {
        "s1": "bias-left-out",
        "h1": "follows",
        "z1": "follows",
    }
    assert get_diagnoses(z1="0.1525", h1="0.5250") == {"h1": "bias-left-out", "z1": "follows"}
    assert get_diagnoses(s1="0.1", h1="0.5250", z1="0.3525")["z1"] == "wrong"


def test_small_adam_moments_do_not_make_every_weight_match():
    keys = TWO_SAMPLES | {"optimizer": "adam"}
    verdicts = [
        get_diagnoses(keys, w_x1_h1=text)["w_x1_h1"] for text in ("0.400", "0.777", "-0.200")
    ]
    assert verdicts == ["right", "wrong", "sign"]


def test_check_locates_mistake_in_example_file(run_cli, samples):
    answers = run_cli(f"check {samples / 'find-the-slip.toml'} --json")["answers"]
    mistakes = [
        (answer["name"], answer["cause"]) for answer in answers if answer["verdict"] == "wrong"
    ]
    assert mistakes == [("e_h1", "updated-weight")]
    assert "1 mistake." in run_cli(f"check {samples / 'find-the-slip.toml'}")


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ("", "no answers"),
        ("delta_y7 = 1", "delta_y1"),
        ("h1 = nan", "not a number"),
        ("h1 = [1]", "not a number"),
        ('delta_y1 = 1\n"δ(y1)" = 1', "the same line"),
    ],
)
def test_invalid_answers_are_rejected(run_cli, answers, message):
    Path("a.toml").write_text(f"{serialize_step(TWO_SAMPLES)}[answers]\n{answers}")
    assert message in run_cli("check a.toml", 1)


def test_answers_round_trip_with_trailing_zeros_and_dotted_names(tmp_path):
    path = tmp_path / "a.toml"
    path.write_text(
        serialize_step(generate_exercise((2, 2, 2, 1)))
        + '[answers]\nh2.1 = 0.550\n"δ(y1)" = "0,10"'
    )
    keys = read_step_keys(path)
    assert keys["answers"] == {"h2.1": "0.550", "δ(y1)": "0,10"}
    path.write_text(serialize_step(keys))
    assert read_step_keys(path) == keys
    with pytest.raises(UserError, match="targets has"):
        serialize_step(keys | {"targets": [1, 2]})


def test_exercise_count_writes_distinct_files_and_overwrites_only_with_force(run_cli):
    Path("a-30.toml").write_text("mine")
    assert "exists already" in run_cli("exercise a.toml --count 30", 1)
    assert [path.name for path in Path().iterdir()] == ["a-30.toml"]
    paths = run_cli("exercise a.toml --count 30 --layers 1,1 --force --json")["outputs"]
    assert len({str(read_step_keys(path) | {"title": ""}) for path in paths}) == 30
    path = Path(paths[0])
    path.write_text(path.read_text().replace("w_x1_y1 =", "w_x1_y1 = 7"))
    assert run_cli(f"check {path} --json")["answers"][0]["verdict"] == "wrong"


@pytest.mark.slow
def test_simulated_mistakes_are_located_without_false_positives():
    counts = sum(measure_grading(50).values(), Counter())
    assert counts["false positives"] == 0 and counts["common"] > 100
    assert counts["common located"] >= 0.99 * counts["common"]
    assert counts["common named"] >= 0.9 * counts["common"]
    assert counts["miscopied located"] >= 0.9 * counts["miscopied"]


def test_check_grades_a_new_activation_whose_formula_has_log_and_abs(run_cli, monkeypatch):
    derivative = Derivative(lambda y, out: np.negative(np.expm1(-y), out), "1 − exp(−{y})")
    softplus = Activation(
        lambda pre_activations, out: np.logaddexp(0, pre_activations, out),
        "max({s}, 0) + log(1 + exp(−abs({s})))",
        derivative,
        is_hidden_option=True,
    )
    # The diagnosis of a wrong output tries the formula of every hidden activation.
    monkeypatch.setitem(ACTIVATIONS, "softplus", softplus)
    monkeypatch.setitem(DERIVATIVES, "softplus", derivative)
    answers = {"s1": "0.2", "h1": f"{np.logaddexp(0, 0.2):.4f}"}
    Path("a.toml").write_text(serialize_step(TWO_SAMPLES | {"answers": answers}))
    line_grades = run_cli("check a.toml --json")["answers"]
    assert [grade["cause"] for grade in line_grades] == [None, "wrong-activation"]
