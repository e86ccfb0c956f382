"""Grading a class: discovery, matching, the CSV file and the feedback files."""

import csv
import json
import re
import stat
from pathlib import Path

import pytest

from tests.support.paths import ROOT
from tui_nn.cli import main
from tui_nn.explain import StepTracer
from tui_nn.explain.answer_checking import format_line_name
from tui_nn.explain.grading import grade_setup
from tui_nn.formats.step_toml import parse_step_setup, read_step_keys, serialize_step

CHECK = ["check", "handins", "--issued", "issued"]


@pytest.fixture(autouse=True)
def issued_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    Path("issued").mkdir()
    assert main(["exercise", "issued/ex.toml", "--count", "12"]) == 0


@pytest.fixture
def run_json(capsys):
    def run_json(*argv):
        capsys.readouterr()
        assert main([*argv, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_json


def solve_exercise(number, **altered_keys):
    keys = read_step_keys(f"issued/ex-{number:02}.toml") | altered_keys
    equations = StepTracer.from_setup(parse_step_setup(keys)).trace_step().get_all_equations()
    answers = {format_line_name(name): f"{line.value:.6f}" for name, line in equations.items()}
    return keys | {"answers": answers}


def submit_file(name, content):
    path = Path("handins", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else serialize_step(content))
    return path


@pytest.mark.parametrize(
    ("name", "student"),
    [
        ("Ada Lovelace_123_assignsubmission_file_/ex-07.toml", "Ada Lovelace"),
        ("Ada Lovelace_123_assignsubmission_file_ex-07.toml", "Ada Lovelace"),
        ("lovelaceada_LATE_123_456_ex-07-1.toml", "lovelaceada"),
        ("Lab 1_ada_attempt_2026-01-02-10-11-12_ex-07.toml", "ada"),
        *((name, name) for name in ("ex-07 (1).toml", "ex-07.toml.txt", "EX-07.TOML", "a/b.txt")),
    ],
)
def test_platform_names_are_matched(run_json, name, student):
    submit_file(name, solve_exercise(7))
    for hidden_name in ("__MACOSX/ex-07.toml", "._ex-07.toml", ".DS_Store"):
        submit_file(hidden_name, "\0")
    result = run_json(*CHECK)
    (row,) = result["submissions"]
    assert (row["student"], row["issued"], row["score"]) == (student, "ex-07.toml", 1)
    assert row["matches_issued"] and len(result["missing"]) == 11


@pytest.mark.parametrize(
    ("name", "altered_keys"),
    [
        ("ada.toml", {"inputs": [0, 0], "title": "Mine"}),
        ("ada.toml", {"inputs": [0, 0], "weights": [[[0, 0], [0, 0]], [[0, 0]]]}),
        (
            "ex-07.toml",
            {"title": "Mine", "inputs": [0, 0], "weights": [[[0, 0], [0, 0]], [[0, 0]]]},
        ),
        ("ada.toml", {"rate": 3}),
        ("ada.toml", {"sign": "target-minus-output"}),
    ],
)
def test_altered_exercise_is_flagged_and_graded_as_issued(run_json, name, altered_keys):
    path = submit_file(name, solve_exercise(7, **altered_keys))
    (row,) = run_json(*CHECK)["submissions"]
    assert (row["issued"], row["matches_issued"]) == ("ex-07.toml", False)
    assert set(row["altered"]) == altered_keys.keys() - {"title"}
    assert row["score"] < run_json("check", str(path))["score"]
    assert run_json("check", str(path), "--issued", "issued")["score"] == row["score"]


def test_explicit_default_is_not_an_alteration(run_json):
    submit_file("ada.toml", solve_exercise(7, sign="output-minus-target", title="Ada"))
    assert run_json(*CHECK)["submissions"][0]["matches_issued"] is True


def test_copied_file_is_flagged(run_json):
    for name in ("a/ex-07.toml", "b/ex-08.toml", "c/mine.toml"):
        submit_file(name, solve_exercise(7))
    result = run_json(*CHECK)
    assert [row["score"] for row in result["submissions"]] == [1, None, 1]
    assert "by file name ex-08.toml" in result["submissions"][1]["error"]
    assert result["duplicates"] == {"ex-07.toml": ["handins/a/ex-07.toml", "handins/c/mine.toml"]}


def test_each_faulty_submission_affects_only_its_row(run_json, capsys):
    submit_file("a/ex-01.toml", "rate = 0.5\ninputs = = 1\n")
    submit_file("b/essay.pdf", "%PDF-1.7")
    Path("handins/c").mkdir()
    submit_file("d.toml", Path("issued/ex-02.toml").read_text())
    submit_file("e.toml", serialize_step(solve_exercise(3)).replace("\nh1 =", "\nh9 ="))
    text = re.sub(r"\nh1 = .*", '\nh1 = "much"', serialize_step(solve_exercise(4)))
    submit_file("f.toml", text)
    submit_file("g.toml", solve_exercise(5))
    result = run_json(*CHECK)
    broken, pdf, empty, blank, unknown, word, complete = result["submissions"]
    assert "line 2" in broken["error"].lower() and "ex-01.toml" not in result["missing"]
    assert "not a step file" in pdf["error"] and "empty" in empty["error"]
    assert (blank["score"], len(blank["unanswered"])) == (0, complete["right"])
    assert (unknown["unknown_answers"], unknown["unanswered"]) == (["h9"], ["h1"])
    line_number = text.splitlines().index('h1 = "much"') + 1
    assert f"line {line_number}" in word["error"].lower() and complete["score"] == 1
    assert main(CHECK) == 0
    output = capsys.readouterr().out
    assert max(map(len, output.splitlines())) <= 80 and "b/essay.pdf: It is not" in output


def test_names_stay_text_in_every_output(capsys):
    names = ["=1+1.toml", "\x1b[2Jx.toml", "a/b.toml", "a_b.toml", "A_B.toml.txt", "é" * 120]
    for number, name in enumerate(names, 1):
        submit_file(name, solve_exercise(number))
    assert main([*CHECK, "-o", "grades.csv", "--feedback", "feedback"]) == 0
    assert "\x1b" not in capsys.readouterr().out
    rows = list(csv.DictReader(Path("grades.csv").read_text("utf-8-sig").splitlines()))
    assert "'=1+1.toml" in [row["student"] for row in rows]
    assert [float(row["score"]) for row in rows] == [1] * len(names)
    feedback_paths = list(Path("feedback").iterdir())
    assert len({path.name.casefold() for path in feedback_paths}) == len(names)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [*feedback_paths, Path("grades.csv")]}
    assert modes == {0o600}


def test_feedback_names_the_cause_but_no_exact_value(run_json):
    keys = solve_exercise(7)
    exact_answers = keys["answers"]
    wrong_answer = f"{float(exact_answers['s1']) - keys['biases'][0][0]:.6f}"
    submit_file("ada.toml", keys | {"answers": {"s1": wrong_answer}})
    (row,) = run_json(*CHECK, "--feedback", "feedback")["submissions"]
    assert (row["first_mistake"], row["cause"]) == ("s1", "bias-left-out")
    text = Path("feedback/ada.feedback.txt").read_text()
    assert "The bias seems" in text
    assert re.findall(r"\d\.\d+", text) == [wrong_answer.lstrip("-")]


def test_outputs_need_force_and_are_never_graded(run_json):
    path = submit_file("ada.toml", solve_exercise(7))
    content = path.read_bytes()
    Path("issued").rename("handins/issued")
    command = ["check", "handins", "--issued", "handins/issued"]
    outputs = ["-o", "handins/grades.csv", "--feedback", "handins/feedback"]
    first_result = run_json(*command, *outputs)
    assert len(first_result["submissions"]) == 1
    assert main([*command, *outputs[:2]]) == main([*command, *outputs[2:]]) == 1
    assert run_json(*command, *outputs, "--force") == first_result
    assert main([*command, "-o", str(path), "--force"]) == 1 and path.read_bytes() == content


def test_files_without_issued_are_graded_against_themselves(run_json):
    paths = [str(submit_file(name, solve_exercise(7, rate=3))) for name in ("b.toml", "a.toml")]
    rows = run_json("check", *paths)["submissions"]
    assert [(row["file"], row["score"], row["matches_issued"]) for row in rows] == [
        (path, 1, None) for path in sorted(paths)
    ]


def test_second_submission_of_a_student_is_flagged(capsys):
    for number in (1, 2):
        submit_file(f"Ada_1_assignsubmission_file_/ex-0{number}.toml", solve_exercise(number))
    assert main(CHECK) == 0
    output = capsys.readouterr().out
    assert output.count("! Ada") == 2 and "under one student's name" in output


def test_commands_on_the_teachers_page_grade_a_submission():
    page = (ROOT / "docs" / "teachers.md").read_text()
    issue_command, grade_command = re.findall(r"^tui-nn (.*)", page, re.MULTILINE)
    assert main([*issue_command.split(), "--force"]) == 0
    submit_file("ada.toml", solve_exercise(30))
    assert main(grade_command.split()) == 0
    assert "(100%)" in Path("feedback/ada.feedback.txt").read_text()


@pytest.mark.parametrize("option", ["--recipe=perceptron", "--recipe=adaline", "--momentum=0.5"])
def test_each_exercise_kind_is_graded_as_students_type_it(run_json, option):
    assert main(["exercise", "issued/ex.toml", "--count", "12", "--force", option]) == 0
    issued_paths = sorted(Path("issued").iterdir())
    for index, issued_path in enumerate(issued_paths):
        setup = parse_step_setup(read_step_keys(issued_path))
        zero_answers = dict.fromkeys(grade_setup(setup, {}).unanswered, "0")
        lines = [
            f"{line.name} = {line.exact_value:.6f}\n".replace(".", ",").replace("-", "−")
            for line in grade_setup(setup, zero_answers).line_grades
        ]
        submit_file(
            f"{index:02}.toml", "".join(["\ufeff", issued_path.read_text(), *lines, "q = 1"])
        )
    rows = run_json(*CHECK, "--feedback", "feedback")["submissions"]
    assert [(row["issued"], row["score"], row["unknown_answers"]) for row in rows] == [
        (path.name, 1, ["q"]) for path in issued_paths
    ]


def test_answers_without_their_header_are_not_graded_as_blank(run_json):
    submit_file("ex-07.toml", serialize_step(solve_exercise(7)).replace("[answers]", ""))
    (row,) = run_json(*CHECK)["submissions"]
    assert row["score"] is None and "outside [answers]" in row["error"]
