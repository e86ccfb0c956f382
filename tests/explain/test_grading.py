"""Only calculated lines earn a score: required precision, unanswered lines and the summary."""

import json
import random
from decimal import ROUND_DOWN, ROUND_HALF_UP

import pytest

from benchmarks.checking import (
    Student,
    generate_problem,
    make_shortcut_answers,
)
from tui_nn.cli import main
from tui_nn.explain import StepTracer
from tui_nn.explain.grading import grade_answers
from tui_nn.explain.practice import Practice
from tui_nn.formats.step_toml import parse_step_setup, serialize_step

EXERCISE = {
    "rate": 0.8,
    "inputs": [0.6, 0.7],
    "targets": [1],
    "weights": [[[-0.8, -0.7], [-0.3, -0.8]], [[-0.7, -0.2]]],
    "biases": [[-0.3, 0.7], [0.3]],
}
SMALL_CHANGE = EXERCISE | {"rate": 0.02}  # w_x1_h1 goes from -0.8 to -0.800175.
PERCEPTRON = {
    "recipe": "perceptron",
    "inputs": [1, 0],
    "targets": [1],
    "weights": [[[0.4, -0.9]]],
    "biases": [[-0.7]],
}
SHORTCUT_ANSWERS = make_shortcut_answers(EXERCISE)


def make_step(keys):
    return StepTracer.from_setup(parse_step_setup(keys)).trace_step()


def get_verdicts(keys, decimals=None, **answers):
    return [
        grade.verdict for grade in grade_answers(make_step(keys), answers, decimals).line_grades
    ]


def make_exact_answers(keys, spec):
    equations = make_step(keys).get_all_equations()
    return {name: format(equation.value, spec) for name, equation in equations.items()}


@pytest.fixture
def run_check(tmp_path, capsys):
    def run_check(answers, *options):
        path = tmp_path / "a.toml"
        path.write_text(serialize_step(EXERCISE | {"answers": answers}))
        assert main(["check", str(path), *options]) == 0
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in options else " ".join(output.split())

    return run_check


@pytest.mark.parametrize(
    ("shortcut", "verdicts"),
    [
        # b_y1 changes by 0.098, which shows even at one decimal.
        ("start weights", ["imprecise", "imprecise", "wrong", *["imprecise"] * 6]),
        ("start weights, to 4 decimals", ["wrong"] * 9),
    ],
)
def test_copied_start_weights_score_nothing(run_check, shortcut, verdicts):
    result = run_check(SHORTCUT_ANSWERS[shortcut], "--json")
    line_grades = [(answer["verdict"], answer["cause"]) for answer in result["answers"]]
    assert line_grades == [(verdict, "weight-unchanged") for verdict in verdicts]
    assert result["score"] == 0
    text = run_check(SHORTCUT_ANSWERS[shortcut])
    assert "No mistake" not in text
    assert "The start weight is given as the new one." in text
    assert "Score: 0 of 25 lines (0%)." in text


def test_unanswered_lines_are_listed_and_lower_the_score(run_check):
    answers = make_exact_answers(EXERCISE, ".4f")
    assert "No mistake in 25 answers. Score: 25 of 25 lines (100%)." in run_check(answers)
    del answers["h2"], answers["δ(y1)"]
    result = run_check(answers, "--json")
    assert (result["unanswered"], result["score"]) == (["h2", "delta_y1"], 23 / 25)
    text = run_check(answers)
    assert "2 lines unanswered: h2, delta_y1." in text and "No mistake" not in text


def test_decimals_option_sets_the_required_precision(run_check):
    answers = {"s1": "-1.27", "h1": "0.219"}  # The first is exact, and the second is 0.219257.
    for decimals, expected in (("3", ["right", "right"]), ("4", ["right", "imprecise"])):
        result = run_check(answers, "--decimals", decimals, "--json")
        assert [answer["verdict"] for answer in result["answers"]] == expected
    assert "h1 is imprecise. Give at least 4 decimals." in run_check(answers, "--decimals", "4")


def test_default_precision_requires_the_weight_change_to_show():
    [grade] = grade_answers(make_step(SMALL_CHANGE), {"w_x1_h1": "-0.800"}).line_grades
    assert (grade.verdict, grade.required_decimals) == ("imprecise", 4)
    assert get_verdicts(SMALL_CHANGE, w_x1_h1="-0.8002") == ["right"]
    assert get_verdicts(SMALL_CHANGE, decimals=3, w_x1_h1="-0.800") == ["right"]


@pytest.mark.parametrize("decimals", range(7))
def test_correct_answers_at_the_required_decimals_get_the_full_score(decimals):
    rng = random.Random(decimals)
    for _ in range(15):
        keys = generate_problem(rng)
        lines, _ = Student(decimals, True, ROUND_HALF_UP).solve_step(keys)
        answers = {name: f"{value:f}" for name, value in lines.items()}
        assert grade_answers(make_step(keys), answers, decimals).score == 1, keys


@pytest.mark.parametrize("rounding", [ROUND_HALF_UP, ROUND_DOWN])
@pytest.mark.parametrize("decimals", range(3, 7))
def test_correct_answers_without_trailing_zeros_are_never_wrong(decimals, rounding):
    rng = random.Random(decimals)
    for _ in range(15):
        keys = generate_problem(rng)
        lines, _ = Student(decimals, True, rounding).solve_step(keys)
        verdicts = get_verdicts(keys, **{name: str(float(value)) for name, value in lines.items()})
        assert "wrong" not in verdicts, keys


def test_zeros_do_not_follow_from_a_zero_that_a_known_mistake_happens_to_give():
    # z1 is 0 if its first product is omitted.
    keys = {
        "rate": 0.5,
        "inputs": [0.7, 0.9, 0.4],
        "targets": [1, 1],
        "weights": [[[0.8, -0.2, -0.3], [0.1, 0.8, 0.5]]],
        "biases": [[0.3, -0.7]],
    }
    answers = make_shortcut_answers(keys)["start weights and 0, to 4 decimals"]
    assert grade_answers(make_step(keys), answers).score == 0


def test_calculated_line_follows_from_an_imprecise_one():
    assert get_verdicts(EXERCISE, y1="0.5", E="0.1250") == ["imprecise", "follows"]
    assert get_verdicts(EXERCISE, y1="0.5", e_y1="-0.5") == ["imprecise", "imprecise"]


def test_short_exact_values_and_weights_that_do_not_change_are_right():
    assert get_verdicts(PERCEPTRON, **make_exact_answers(PERCEPTRON, "g")) == ["right"] * 8


def test_one_mistake_in_a_perceptron_step_costs_one_line():
    answers = {"z1": "0.4", "y1": "1", "e_y1": "0", "w_x1_y1": "0.4", "b_y1": "-0.7"}
    assert get_verdicts(PERCEPTRON, **answers) == ["wrong", *["follows"] * 4]
    answers = {"z1": "0.2", "y1": "0", "e_y1": "-1", "w_x1_y1": "1.4", "b_y1": "0.8"}
    keys = PERCEPTRON | {"biases": [[-0.2]]}
    assert get_verdicts(keys, **answers) == ["right", "wrong", *["follows"] * 3]


def test_zeros_follow_from_a_calculated_mistake_that_turns_a_relu_off():
    keys = EXERCISE | {"activation": "relu", "biases": [[1.3, 0.7], [0.3]]}
    answers = {"s1": "-0.97", "h1": "0", "slope_h1": "0", "delta_h1": "0", "w_x1_h1": "-0.8"}
    assert get_verdicts(keys, **answers) == ["wrong", *["follows"] * 4]


@pytest.mark.parametrize(
    "shortcut", ["start weights and 0", "0.5 throughout", "one decimal", "one significant digit"]
)
def test_practice_gives_the_verdicts_of_check(shortcut):
    step = make_step(EXERCISE)
    line_grades = grade_answers(step, SHORTCUT_ANSWERS[shortcut]).line_grades
    practice = Practice(step)
    for grade in line_grades:
        question = practice.question
        practice.submit_answer(grade.answer.text)
        assert (question.name, question.outcome) == (grade.equation.name, grade.verdict)
        if practice.question is question:
            practice.accept_wrong_answer()
    assert practice.question is None
