"""Merging of several inputs by `convert`."""

from pathlib import Path

import numpy as np
import pytest

import tui_nn
from tui_nn import Patterns
from tui_nn.cli import main

CELLS = np.eye(25)[:4].reshape(4, 5, 5)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_patterns(path, cells, labels, classes=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tui_nn.save(Patterns(cells, labels, classes), path)


@pytest.mark.parametrize("suffix", [".pkl", ".csv", ".txt"])
@pytest.mark.parametrize("is_directory", [False, True])
def test_classes_are_matched_by_name(suffix, is_directory):
    paths = ["in/student 1/mine.pkl", f"in/student 2/mine{suffix}"]
    save_patterns(paths[0], CELLS[:2], ["cat", "dog"], ["cat", "dog", "2"])
    save_patterns(paths[1], CELLS[2:], ["dog", "owl"], ["owl", "dog"])
    assert main(["convert", *(["in"] if is_directory else paths), "all.pkl"]) == 0
    merged = tui_nn.load("all.pkl")
    assert merged.labels == ["cat", "dog", "dog", "owl"]
    assert merged.classes == ("cat", "dog", "owl")
    assert np.array_equal(merged.cells, CELLS)


def test_different_grids_are_refused_with_both_names(capsys):
    save_patterns("in/a.pkl", CELLS, list("abcd"))
    save_patterns("in/b.pkl", np.ones((1, 7, 5)), ["a"])
    assert main(["convert", "in", "all.pkl"]) == 1
    assert "b.pkl is a set of 5×7 patterns, but a.pkl" in capsys.readouterr().err
    assert not Path("all.pkl").exists()


def test_skipped_files_are_named(capsys):
    save_patterns("in/a.pkl", CELLS, list("abcd"))
    Path("in/broken.pkl").write_bytes(b"\x80\x04garbage")
    Path("in/essay.pdf").write_bytes(b"%PDF-1.7")
    assert main(["convert", "in", "all.pkl"]) == 0
    messages = capsys.readouterr().err
    assert "Skipped broken.pkl" in messages and "Skipped essay.pdf" in messages
    assert len(tui_nn.load("all.pkl")) == 4


def test_earlier_output_in_the_directory_is_not_merged_into_itself():
    save_patterns("in/a.pkl", CELLS, list("abcd"))
    assert main(["convert", "in", "in/all.pkl"]) == 0
    assert main(["convert", "in", "in/all.pkl", "--force"]) == 1
    assert len(tui_nn.load("in/all.pkl")) == 4


def test_directory_of_pictures_is_still_read_beside_one_sample_file():
    save_patterns("in/all.pkl", CELLS, list("wxyz"))
    Path("in/a.txt").write_text("#..\n.#.\n..#\n")
    Path("in/b.txt").write_text("..#\n.#.\n#..\n")
    with pytest.warns(UserWarning, match="Skipped all.pkl"):
        assert tui_nn.load("in").labels == ["a", "b"]


def test_table_columns_are_matched_by_name():
    Path("a.csv").write_text("input: width,input: height,class: kind\n1,2,cat\n")
    Path("b.csv").write_text("input: height,input: width,class: kind\n4,3,dog\n")
    assert main(["convert", "a.csv", "b.csv", "all.csv"]) == 0
    merged = tui_nn.load("all.csv")
    assert merged.inputs.tolist() == [[1, 2], [3, 4]] and merged.labels == ["cat", "dog"]


def test_series_are_refused(capsys):
    for name in ("a.csv", "b.csv"):
        Path(name).write_text("series: level\n1\n2\n3\n")
    assert main(["convert", "a.csv", "b.csv", "all.csv"]) == 1
    assert "only patterns and tables" in capsys.readouterr().err


def test_typed_text_files_keep_their_labels_in_student_directories():
    contents = {
        "in/first/mine.txt": "A\n.#.\n#.#\n###\n\nB\n##.\n###\n##.\n",
        "in/second/mine.txt": "###\n#.#\n###\n",
    }
    save_patterns("in/third/mine.pkl", np.ones((1, 3, 3)), ["B"])
    for path, content in contents.items():
        Path(path).parent.mkdir()
        Path(path).write_text(content)
    assert tui_nn.load("in").labels == ["A", "B", None, "B"]
