"""The content and reproducibility of lab reports."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

import tui_nn
from tests.support.reports import write_report
from tui_nn import UserError
from tui_nn.cli import main
from tui_nn.evaluation.cross_validation import cross_validate
from tui_nn.formats import header_syntax
from tui_nn.nn.recipe import make_recipe
from tui_nn.report.output_directory import RECORD_NAME
from tui_nn.training.progress import JobStoppedError

OUTPUT_DIRECTORY = Path("out")
SHORT_TRAINING = {"epochs": 20}
# The last name is a code point that Unicode never assigns, so no font has it.
NAMES = ["燕子", "стрілка", r"$\frac$", "=1+1", "a|b *c* <i>[d](e)```", "x\ufdd0"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def without_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)


def make_patterns(names="abc"):
    cells = np.random.default_rng(0).integers(0, 2, (4 * len(names), 4, 4))
    return tui_nn.Patterns(cells, np.repeat(list(names), 4))


DATA_BY_KIND = {
    "patterns": make_patterns(),
    "series": tui_nn.Series(np.sin(np.arange(40)) + 2),
    "table": tui_nn.Table([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]),
}


def read_output_files():
    return {path.name: path.read_bytes() for path in OUTPUT_DIRECTORY.iterdir()}


def read_csv_rows(name):
    return list(csv.DictReader((OUTPUT_DIRECTORY / name).read_text("utf-8-sig").splitlines()))


def extract_command(page):
    return shlex.split(re.search("```sh\n(.*)\n```", page.read_text())[1])[1:]


@pytest.mark.parametrize(
    ("data", "names"),
    [
        (
            DATA_BY_KIND["patterns"],
            "samples.png outputs.csv confusion.png noise.png sweep-hidden.png",
        ),
        (DATA_BY_KIND["series"], "series.png forecast.png held-out.csv"),
        (DATA_BY_KIND["table"], "rows.csv outputs.csv"),
    ],
    ids=["patterns", "series", "table"],
)
@pytest.mark.slow
def test_command_in_report_reproduces_identical_files(data, names):
    pytest.importorskip("matplotlib")
    source = "my data.pkl" if data.kind == "patterns" else "my data.csv"
    tui_nn.save(data, source)
    training_options = {"hidden": (4, 3), "epochs": 20, "seed": 5, "rate": None}
    if data.kind == "patterns":
        training_options["augment"] = False
    page = write_report(
        data, source, {"kind": data.kind}, training_options, OUTPUT_DIRECTORY, ["hidden=2,3+2"], 2
    ).page_path
    first_files = read_output_files()
    assert {"error.png", "settings.csv", "scores.csv", "step.csv", *names.split()} <= set(
        first_files
    )
    assert set(re.findall(r"\]\((.+?)\)", page.read_text())) == set(first_files) - {
        "report.md",
        RECORD_NAME,
    }
    command = extract_command(page)
    OUTPUT_DIRECTORY.rename("first")
    assert main(command) == 0
    assert read_output_files() == first_files


def test_report_values_match_training_and_evaluation(without_matplotlib):
    data = make_patterns()
    write_report(data, "a.pkl", {}, SHORT_TRAINING, OUTPUT_DIRECTORY, ["hidden=2,5"], 2)
    score = cross_validate(data, make_recipe(**SHORT_TRAINING))
    assert float(read_csv_rows("scores.csv")[0]["share"]) == score.main_metric.value
    assert [
        [int(row[name]) for name in "abc"] for row in read_csv_rows("confusion.csv")
    ] == score.classification.confusion_matrix[:, :3].tolist()
    errors = [
        tui_nn.train(data, hidden=5, seed=seed, **SHORT_TRAINING).errors[-1] for seed in (0, 1)
    ]
    assert [
        float(row["final error"]) for row in read_csv_rows("sweep-hidden-runs.csv")[2:]
    ] == errors
    assert float(read_csv_rows("sweep-hidden.csv")[1]["final error"]) == pytest.approx(
        np.mean(errors)
    )


def test_figures_are_text_without_matplotlib(without_matplotlib):
    page = write_report(
        make_patterns(), "a.pkl", {}, SHORT_TRAINING, OUTPUT_DIRECTORY
    ).page_path.read_text()
    assert "tui-nn[plots]" in page and "┤" in page and "██" in page and "\x1b" not in page
    assert not list(OUTPUT_DIRECTORY.glob("*.png"))


def test_report_with_too_few_samples_has_no_held_out_score(without_matplotlib):
    page = write_report(
        make_patterns().take([0, 4]),
        "a.pkl",
        {},
        SHORT_TRAINING,
        OUTPUT_DIRECTORY,
        ["rate=0.01,1e30"],
    ).page_path
    assert "Too few samples" in page.read_text() and "Held-out" not in page.read_text()
    assert "diverged" in page.read_text() and len(read_csv_rows("sweep-rate.csv")) == 1


@pytest.mark.filterwarnings("error")  # matplotlib warns about a missing glyph
@pytest.mark.slow
def test_special_characters_in_class_names_are_escaped():
    pytest.importorskip("matplotlib")
    page = write_report(
        make_patterns(NAMES), "a.pkl", {}, SHORT_TRAINING, OUTPUT_DIRECTORY
    ).page_path
    tokens = MarkdownIt().enable("table").parse(page.read_text())
    cells = {
        "".join(child.content for child in token.children) for token in tokens if token.children
    }
    assert set(NAMES) <= cells
    assert read_csv_rows("classes.csv")[3]["class"] == "'=1+1"
    placeholder_names = [
        header_syntax.unescape_cell(row["name"]) for row in read_csv_rows("key.csv")
    ]
    assert NAMES[-1] in placeholder_names and "стрілка" not in placeholder_names


def test_regeneration_requires_force_and_preserves_conclusions(without_matplotlib):
    page = write_report(make_patterns(), "a.pkl", {}, SHORT_TRAINING, OUTPUT_DIRECTORY).page_path
    page.write_text(page.read_text().replace("*Write yours here.*", "It learns."))
    before = read_output_files()
    with pytest.raises(UserError, match="--force"):
        write_report(make_patterns(), "a.pkl", {}, SHORT_TRAINING, OUTPUT_DIRECTORY)
    with pytest.raises(UserError, match="its input"):
        write_report(
            make_patterns(), "out/outputs.csv", {}, SHORT_TRAINING, OUTPUT_DIRECTORY, force=True
        )
    assert read_output_files() == before
    write_report(make_patterns("xy"), "b.pkl", {}, SHORT_TRAINING, OUTPUT_DIRECTORY, force=True)
    assert "b.pkl" in page.read_text() and page.read_text().endswith("It learns.\n")


@pytest.mark.parametrize("stage", ["training", "scoring", "hidden 3", "writing"])
def test_stopped_report_writes_no_files(without_matplotlib, stage):
    def stop_at_stage(progress):
        return progress.stage.startswith(stage)

    with pytest.raises(JobStoppedError):
        write_report(
            make_patterns(),
            "a.pkl",
            {},
            SHORT_TRAINING,
            OUTPUT_DIRECTORY,
            ["hidden=2,3"],
            1,
            progress_callback=stop_at_stage,
        )
    assert not OUTPUT_DIRECTORY.exists()


def test_data_from_standard_input_is_saved_for_regeneration(without_matplotlib):
    page = write_report(make_patterns(), "-", {}, SHORT_TRAINING, OUTPUT_DIRECTORY).page_path
    scores = read_csv_rows("scores.csv")
    for _ in range(2):
        assert main(extract_command(page)) == 0 and read_csv_rows("scores.csv") == scores
    write_report(make_patterns("xy"), "-", {}, SHORT_TRAINING, OUTPUT_DIRECTORY, force=True)
    assert list(tui_nn.load(OUTPUT_DIRECTORY / "input.pkl").classes) == ["x", "y"]


@pytest.mark.parametrize("data", DATA_BY_KIND.values(), ids=DATA_BY_KIND)
@pytest.mark.slow
def test_conflict_with_required_file_is_rejected_before_training(data):
    pytest.importorskip("matplotlib")
    write_report(data, "-", {}, SHORT_TRAINING, Path("whole"), ["stop_at=0.1"], 1)
    written_names = {path.name for path in Path("whole").iterdir()} - {RECORD_NAME}
    # These files depend on the results of training and scoring.
    late_stems = {"confusion", "mistakes", "noise", "held-out", "ahead"}
    late_stems |= {"per-class", "weights-2", "map", "fit", "predicted"}

    def stop_immediately(progress):
        return True

    def is_rejected(name):
        directory = Path(f"with {name}")
        directory.mkdir()
        (directory / name).write_text("mine")
        with pytest.raises((UserError, JobStoppedError)) as exception_info:
            write_report(
                data,
                "-",
                {},
                SHORT_TRAINING,
                directory,
                ["stop_at=0.1"],
                1,
                force=True,
                progress_callback=stop_immediately,
            )
        return f"{name}, which no report wrote" in str(exception_info.value)

    early_names = {
        name
        for name in written_names
        if Path(name).stem not in late_stems and not re.match("(sweep|boundary).*png", name)
    }
    unrelated_names = {
        "series.csv",
        "rows.csv",
        "outputs.csv",
        "trained.csv",
        "forecast.csv",
    } - written_names
    assert {name for name in early_names | unrelated_names if is_rejected(name)} == early_names


def test_conflict_with_score_file_is_rejected_before_sweeps(without_matplotlib):
    OUTPUT_DIRECTORY.mkdir()
    (OUTPUT_DIRECTORY / "noise.csv").write_text("mine")
    stages = []
    with pytest.raises(UserError, match=r"noise\.csv"):
        write_report(
            make_patterns(),
            "a.pkl",
            {},
            SHORT_TRAINING,
            OUTPUT_DIRECTORY,
            ["hidden=2,3"],
            progress_callback=stages.append,
        )
    assert stages and not any(progress.stage.startswith("hidden") for progress in stages)
    assert read_output_files() == {"noise.csv": b"mine"}


def test_command_prints_backup_names_of_edited_files(without_matplotlib, capsys):
    page = write_report(make_patterns(), "-", {}, SHORT_TRAINING, OUTPUT_DIRECTORY).page_path
    (OUTPUT_DIRECTORY / "scores.csv").write_text("mine")
    assert main(extract_command(page)) == 0
    assert "scores.kept-1.csv" in capsys.readouterr().err


def test_importing_builder_does_not_import_matplotlib():
    code = "import sys, tui_nn.report.builder; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_report_weights_and_errors_match_model(samples):
    data = tui_nn.load(samples / "xor.csv")
    options = {"recipe": "textbook", "hidden": 2, "epochs": 9}
    write_report(data, "-", {}, options, OUTPUT_DIRECTORY)
    model = tui_nn.train(data, **options)
    start, end = (
        {
            (row["from"], row["to"]): float(row["weight"])
            for row in read_csv_rows(f"weights-{name}.csv")
        }
        for name in ("start", "end")
    )
    assert end["x2", "h1"] == model.network.layers[0].weights[0, 1] != start["x2", "h1"]
    assert end["(bias)", "y"] == model.network.layers[1].biases[0] and len(start) == len(end) == 9
    assert [float(row["training error"]) for row in read_csv_rows("errors.csv")] == list(
        model.errors
    )
