"""Files that release 0.2.0 wrote, and the checksums of every stored file.

test_stored.py covers model file 2 and CSV with role headings.
"""

import hashlib
import json
import os
import shutil
import zlib
from pathlib import Path

import numpy as np
import platformdirs
import pytest

import tui_nn
from tests.support.paths import STORED
from tui_nn.cli import main
from tui_nn.workspace import edits
from tui_nn.workspace.document import Document


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_json(capsys):
    def run_json(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_json


def install_read_options(kind):
    """Copy a data file and its saved read options to where 0.2.0 kept them; return its path."""
    path = Path(shutil.copy(STORED / f"read-options-{kind}-v1.csv", ".")).resolve()
    directory = platformdirs.user_data_path("tui-nn") / "readings"
    directory.mkdir(parents=True)
    record_name = f"{path.stem}-{zlib.crc32(os.fsencode(path)):08x}.json"
    shutil.copy(STORED / f"{path.stem}.json", directory / record_name)
    return path


def test_stored_files_match_their_checksums():
    """Add a line to stored.sha256 for a new file, and never change an existing line."""
    lines = STORED.with_suffix(".sha256").read_text().splitlines()
    expected = {name: checksum for checksum, name in map(str.split, lines)}
    actual = {
        path.relative_to(STORED).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in STORED.rglob("*")
        if path.is_file()
    }
    assert actual == expected


def test_sample_file_with_ids_loads_completely():
    data = tui_nn.load(STORED / "samples-ids-v1.pkl")
    assert list(data.classes) == ["стрілка", "unused", "swallow", "bar"]
    assert list(data.class_ids) == ["стрілка", "unused", "燕子", "e3be81081b42"]
    assert list(data.labels) == ["swallow", "стрілка", None, "bar"]
    assert data.cells.tolist() == [
        [[1, 0, 0], [1, 1, 0]],
        [[0, 0.25, 1], [0, 0, 1]],
        [[0, 1, 0], [0, 1, 0]],
        [[1, 1, 1], [0, 0, 0]],
    ]


def test_class_ids_are_kept_when_a_sample_is_added():
    path = Path(shutil.copy(STORED / "samples-ids-v1.pkl", "."))
    document = Document.open(path)
    document.apply_edit(
        edits.make_store_edit(np.ones((2, 3)), document.data.get_label_by_name("swallow"))
    )
    saved = tui_nn.load(path)
    assert list(saved.class_ids) == ["стрілка", "unused", "燕子", "e3be81081b42"]
    assert list(saved.labels) == ["swallow", "стрілка", None, "bar", "swallow"]


def test_generated_exercise_is_explained_and_can_be_filled_in(run_json):
    source = STORED / "step-exercise-v1.toml"
    step = run_json("explain", source)
    assert step["title"] == "Exercise 7"
    assert [step["error"], step["error_after"]] == pytest.approx([0.119009771, 0.103909040])
    text = source.read_text(encoding="utf-8").replace("# b_h2 =", "b_h2 = 0.6951")
    Path("a.toml").write_text(text, encoding="utf-8")
    result = run_json("check", "a.toml")
    assert [(a["name"], a["verdict"]) for a in result["answers"]] == [("b_h2", "right")]
    assert result["unanswered"] == [line[2:-2] for line in text.splitlines() if line[-2:] == " ="]


def test_step_file_with_every_setting_gives_the_same_second_step(run_json):
    step = run_json("explain", STORED / "step-answers-v1.toml", "--steps", 2)
    assert (step["title"], step["sign"]) == ('Крок "2", sample 2 of 2', "target-minus-output")
    weights = [weight for layer in step["layers"] for weight in layer["weights"][0]]
    assert weights == pytest.approx([-0.298369201, -0.548178386, 0.566295652, -0.441300043])
    assert [layer["biases"] for layer in step["layers"]] == [[0.3], None, [0.2]]


def test_step_file_with_answers_gets_same_grades(run_json):
    answers = run_json("check", STORED / "step-answers-v1.toml")["answers"]
    assert [(a["name"], a["given"], a["verdict"], a["cause"]) for a in answers] == [
        ("s1.1", 0.2, "right", None),
        ("h1.1", 0.1974, "right", None),
        ("h2.1", 0.1373, "right", None),
        ("y1", 0.1176, "right", None),
        ("e_y1", 0.882, "wrong", None),  # 0.8820 is checked to four decimals.
        ("δ(y1)", 0.882, "wrong", "factor-of-two"),
        ("w_h2_1_y1", -0.5637, "follows", None),
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_saved_read_options_apply_to_a_table(run_json):
    path = install_read_options("table")
    data = tui_nn.load(path)
    assert (list(data.input_names), list(data.target_names)) == (["size", "deck", "kind"], ["cost"])
    assert data.inputs.tolist() == [[n % 7 + 1.125, str(n % 3 + 1), "ab"[n % 2]] for n in range(12)]
    assert data.targets[:, 0].tolist() == [n * n % 11 + 0.5 for n in range(12)]
    roles = [column["role"] for column in run_json("show", path)["columns"]]
    assert roles == ["input", "input", "ignored", "target", "input"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_saved_read_options_apply_to_a_series():
    series = tui_nn.load(install_read_options("series"))
    assert series.name == "north"
    np.testing.assert_array_equal(series.values, [10, 11, 12, 13, np.nan, *range(15, 22)])


def test_report_record_separates_the_old_report_from_the_users_changes():
    directory = Path(shutil.copytree(STORED / "report-v1", "report"))
    page = directory / "report.md"
    text = page.read_text(encoding="utf-8").replace("## Training", "My remark.\n\n## Training")
    page.write_text(text.replace("*Write yours here.*", "My conclusion."), encoding="utf-8")
    (directory / "errors.csv").write_text("edited")
    arguments = ["report", str(STORED / "table-truth-v1.csv"), "-o", "report", "--epochs", "7"]
    assert main(arguments) == 1
    assert main([*arguments, "--force"]) == 0
    text = page.read_text(encoding="utf-8")
    assert "My remark." in text and text.endswith("My conclusion.\n")
    assert "| epochs | 7 |" in text and "| epochs | 5 |" not in text
    # Without the record, the page and every changed file would be copied as well.
    assert {path.name: path.read_text() for path in directory.glob("*.kept-*")} == {
        "errors.kept-1.csv": "edited"
    }
