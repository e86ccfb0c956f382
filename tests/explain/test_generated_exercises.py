"""Generated exercises of every kind, and answers as students type them."""

from decimal import ROUND_HALF_UP
from pathlib import Path

import pytest

from benchmarks.checking import EXERCISE_KINDS, Student, measure_exercises
from tui_nn.errors import UserError
from tui_nn.explain import StepTracer
from tui_nn.explain.exercises import generate_exercise, serialize_exercise
from tui_nn.explain.practice import Practice
from tui_nn.formats.step_toml import read_step_file, read_step_keys

HEADER = "inputs = [1]\ntargets = [1]\nweights = [[[0.5]]]\n[answers]\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("0,550", "0,550"),
        ("−0.50 # checked", "-0.50"),
        ("– .5", "-.5"),
        ("\u00a05.\u00a0", "5."),
        ('"0.10"', "0.10"),
        ("", None),
    ],
)
def test_typed_answer_keeps_its_digits(tmp_path, encoding, typed, expected):
    path = tmp_path / "a.toml.txt"
    path.write_text(f"{HEADER}z1 ={typed}\ny1 = 1\n", encoding, newline="\r\n")
    assert read_step_file(path).answers.get("z1") == expected


@pytest.mark.parametrize("line", ["z1 = 0.5 0.6", "z1 = 1/2", 'z1 = "x"', "z1 = nan", "z1 0.5"])
def test_invalid_answer_error_names_the_line(tmp_path, line):
    (path := tmp_path / "a.toml").write_text(f"{HEADER}y1 =\n{line}\n")
    with pytest.raises(UserError, match="line 6"):
        read_step_file(path)


@pytest.mark.parametrize("kind", EXERCISE_KINDS)
def test_score_requires_the_calculation(kind):
    results = measure_exercises(kind, 6)
    assert results["honest sheets marked wrong"] == 0
    assert results["full score at the stated decimals"] == 1
    assert results["one mistake costs one line"] == 1
    for label, score in results.items():
        # A perceptron's output, error, loss and delta are exact with one digit.
        if label.startswith("shortcut") and not (kind == "perceptron" and "one" in label):
            assert score < 0.1, label


def test_omitted_momentum_term_is_diagnosed_in_the_second_step(run_cli):
    run_cli("exercise a.toml --momentum 0.9 --json")
    path = Path("a.toml")
    mistake = "step2_b_y1", "momentum-left-out"
    solution, _ = Student(4, True, ROUND_HALF_UP).solve_exercise(read_step_keys(path), mistake)
    text = path.read_text()
    for name, value in solution.items():
        text = text.replace(f"\n{name} =\n", f"\n{name} = {value:f}\n")
    path.write_text(text)
    result = run_cli("check a.toml --json")
    assert result["unanswered"] == []
    assert [
        (line["name"], line["cause"]) for line in result["answers"] if line["verdict"] != "right"
    ] == [mistake]
    steps = run_cli("explain a.toml --json")["steps"]
    expected = [float(solution[name]) for name in ("E", "step2_E")]
    assert [step["error"] for step in steps] == pytest.approx(expected, abs=1e-3)
    practice = Practice(StepTracer.from_step_file(path).trace_step())
    practice.submit_answer(str(solution["s1"]))
    assert practice.outcome_counts == {"right": 1}


@pytest.mark.parametrize("layers", [(1, 100), (100, 1), (8, 8, 8, 4)])
def test_largest_exercises_state_their_precision(layers):
    assert "# Give at least" in serialize_exercise(generate_exercise(layers))


@pytest.mark.parametrize("option", ["--layers 2,2,1", "--momentum 0.5"])
def test_perceptron_rejects_options_that_do_not_apply(run_cli, option):
    assert "perceptron rule has no" in run_cli(f"exercise a.toml --recipe perceptron {option}", 1)
