"""The commands, called in-process through `main`."""

import json
import shutil

import numpy as np
import pytest
from rich.cells import cell_len

import tui_nn
from tui_nn.cli import main
from tui_nn.cli.usage import COMMANDS

SHORT_TRAINING = "--epochs 30"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, samples, monkeypatch):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    return tmp_path


@pytest.fixture
def run_command(capsys):
    def run_command(command_line, expected_status=0):
        exit_status = main(command_line.split())
        captured = capsys.readouterr()
        assert exit_status == expected_status, captured.err
        return captured

    return run_command


@pytest.fixture
def run_json(run_command):
    return lambda command_line: json.loads(run_command(f"{command_line} --json").out)


def save_noisy_patterns(name, names, seed=0):
    shapes = np.random.default_rng(0).integers(0, 2, (len(names), 5, 5)).repeat(4, axis=0)
    flips = np.random.default_rng(seed).random(shapes.shape) < 0.1
    tui_nn.save(tui_nn.Patterns(shapes ^ flips, np.repeat(names, 4)), name)


def test_show_prints_each_data_kind_with_read_summary(run_command, run_json):
    shapes = run_json("show shapes.pkl")
    assert (shapes["kind"], shapes["width"], shapes["height"]) == ("patterns", 5, 5)
    assert shapes["classes"] == ["swallow", "arrow", "squares"]
    assert shapes["samples"][1]["label"] == "arrow"
    assert shapes["samples"][1]["cells"][:10] == [1, 0, 0, 0, 1, 1, 0, 0, 1, 0]
    assert run_json("show lab-series.csv")["values"][:2] == [0.58, 3.38]
    assert run_json("show xor.csv")["targets"] == [[0], [1], [1], [0]]
    captured = run_command("show shapes.pkl")
    assert "3 samples" in captured.err and "██████· ██" in captured.out


def test_show_reports_empty_file_and_warns_on_truncated_file(run_command, working_directory):
    (working_directory / "empty.txt").touch()
    (working_directory / "cut.pkl").write_bytes(
        (working_directory / "shapes.pkl").read_bytes()[:-20]
    )
    assert "no samples" in run_command("show empty.txt").out
    assert "Warning" in run_command("show cut.pkl").err


def test_long_output_is_truncated_unless_all_is_set(run_command):
    assert "10 more" in run_command("show digits.pkl").out
    assert "50: 9" in run_command("show digits.pkl --all").out


def test_train_command_and_api_produce_same_model(run_json):
    training_json = run_json("train shapes.pkl -o m.json --hidden 6,4 --seed 3")
    model = tui_nn.train(tui_nn.load("shapes.pkl"), hidden=(6, 4), seed=3)
    assert (training_json["recipe"], training_json["layers"]) == ("default", [25, 6, 4, 3])
    assert training_json["errors"] == list(model.errors) and training_json["epochs"] == len(
        model.errors
    )
    assert "train_accuracy" in training_json and "test_accuracy" not in training_json
    predictions = run_json("predict m.json shapes.pkl")["predictions"]
    probabilities = [list(entry["confidence"].values()) for entry in predictions]
    assert np.array_equal(probabilities, model.predict_proba(tui_nn.load("shapes.pkl")))
    assert [entry["label"] for entry in predictions] == model.predict(tui_nn.load("shapes.pkl"))


def test_classic_recipe_prints_outputs_beside_targets(run_command):
    stdout = run_command("train shapes.pkl --recipe classic").out
    row = next(text for text in stdout.splitlines() if text.split()[:2] == ["2", "arrow"]).split()
    assert [round(float(cell)) for cell in row[2:]] == [0, 0, 1, 1, 0, 0]
    assert "Not the true gradient" in stdout and "Held-out" not in stdout


def test_table_can_be_trained_predicted_and_scored(run_command, run_json, working_directory):
    assert run_json("train xor.csv -o m.json")["train_accuracy"] == 1
    (working_directory / "new.csv").write_text("1,0\n1,1\n")
    predictions = run_json("predict m.json new.csv")["predictions"]
    assert [round(entry["outputs"][0]) for entry in predictions] == [1, 0]
    assert run_json("test m.json or.csv")["accuracy"] == 0.75
    assert "numeric target" in run_command("test m.json new.csv", 1).err


def test_cross_validated_regression_beats_mean_baseline(run_json):
    inputs = np.random.default_rng(0).uniform(size=(40, 2))
    tui_nn.save(tui_nn.Table(inputs, inputs @ [3, -2]), "line.csv")
    score_json = run_json("test line.csv --epochs 100")
    assert score_json["mae"] < score_json["baselines"]["mean_target"] / 4


@pytest.mark.slow
def test_training_accuracy_is_not_labelled_held_out(run_command, run_json):
    save_noisy_patterns("a.pkl", list("abc"))
    save_noisy_patterns("b.pkl", list("abc"), seed=1)
    assert not run_json("train a.pkl -o m.json --test a.pkl")["test_unseen"]
    stdout = run_command("test m.json a.pkl").out
    assert "Score on the training data" in stdout and "Held-out" not in stdout
    tui_nn.save(tui_nn.load("a.pkl").take([5, 0, 9]), "part.pkl")
    assert "Held-out" not in run_command("test m.json part.pkl --train a.pkl").out
    assert "Held-out" not in run_command("test m.json part.pkl").out
    assert "Held-out" in run_command("test m.json b.pkl --train a.pkl").out
    score_json = run_json("test m.json b.pkl --train a.pkl")
    assert score_json["unseen"] and score_json["nearest_neighbour"] > 0.9
    assert (
        np.trace(score_json["confusion"]) / 12
        == score_json["accuracy"]
        == score_json["noise"][0]["accuracy"]
    )


def test_single_file_is_cross_validated_if_it_has_enough_samples(run_command, run_json):
    assert np.sum(run_json(f"test digits.pkl {SHORT_TRAINING}")["confusion"]) == 50
    assert "Too few samples" in run_command("test shapes.pkl", 1).err


def test_forecast_scores_holdout_values(run_command, run_json):
    result = run_json("forecast lab-series.csv --recipe lab --ahead 3 -o m.json")
    assert (result["window"], len(result["ahead"])) == (3, 3)
    assert result["mae"] == pytest.approx(
        np.abs(np.subtract(result["predictions"], [5.04, 1.07])).mean()
    )
    assert result["mae_all"] < 0.3 and result["baselines"]["last_value"] == pytest.approx(4.0)
    assert run_json("predict m.json lab-series.csv --ahead 3")["ahead"] == result["ahead"]
    assert (
        "Nothing was held out"
        in run_command(f"forecast lab-series.csv --holdout 0 {SHORT_TRAINING}").out
    )


def test_explain_accepts_step_files_and_data_files(run_command, run_json):
    hidden, output = run_json("explain lab-step.toml")["layers"]
    assert output["errors"] == pytest.approx([-1.420926], abs=1e-6) and not hidden["biases"]
    exact = run_json("explain lab-step.toml --exact-gradient")["layers"]
    assert exact[1]["weights"][0][0] == pytest.approx(0.2759696, abs=1e-6)
    assert "0.58×0.1 + 3.38×0 + 0.91×(−0.05) = 0.0125" in run_command("explain lab-step.toml").out
    run_command(f"train shapes.pkl -o m.json {SHORT_TRAINING}")
    assert run_json("explain shapes.pkl --model m.json --sample 3")["targets"] == [0, 0, 1]
    stdout = run_command("explain shapes.pkl --recipe textbook --unit h2").out
    assert "w(x1→h2)" in stdout and "w(x4→h2)" not in stdout and "δ(h1)" not in stdout
    second_step_error = run_json("explain textbook-step.toml --steps 2")["error"]
    assert second_step_error == pytest.approx(run_json("explain textbook-step.toml")["error_after"])


@pytest.mark.parametrize("suffix", ["pkl", "csv", "txt"])
def test_converted_data_round_trips(run_command, run_json, suffix):
    run_command(f"convert letters.pkl out.{suffix}")
    assert run_json(f"show out.{suffix}")["samples"] == run_json("show letters.pkl")["samples"]


def test_existing_output_is_not_replaced_silently(run_command, working_directory):
    run_command(f"train shapes.pkl -o m.json {SHORT_TRAINING}")
    run_command("export m.json net.py")
    (working_directory / "link.pkl").symlink_to("shapes.pkl")
    before = {path: path.read_bytes() for path in working_directory.iterdir()}
    for command_line, expected_text in [
        ("train shapes.pkl -o shapes.pkl", "also the input"),
        ("train shapes.pkl -o digits.pkl", "not a model file"),
        ("forecast lab-series.csv -o xor.csv", "not a model file"),
        ("convert shapes.pkl link.pkl --force", "also the input"),
        ("convert shapes.pkl digits.pkl", "--force"),
        ("export m.json net.py", "--force"),
    ]:
        assert expected_text in run_command(command_line, 1).err
    assert {path: path.read_bytes() for path in working_directory.iterdir()} == before
    assert "replacing" in run_command(f"train digits.pkl -o m.json {SHORT_TRAINING}").err
    assert "Replaced" in run_command("export m.json net.py --force").err


@pytest.mark.parametrize(
    ("command_line", "expected_text"),
    [
        ("show missing.pkl", "Cannot read missing.pkl"),
        ("show " + "x" * 300, "too long"),
        ("predict shapes.pkl shapes.pkl", "not a tui-nn model"),
        ("train xor.csv --rate 1e30", "diverged"),
        # With a million epochs, these show that the check comes before the training.
        ("train digits.pkl --epochs 1000000 -o no/m.json", "no directory"),
        ("train digits.pkl --epochs 1000000 -o .", "not an ordinary file"),
        ("train digits.pkl --epochs 1000000 --test letters.pkl", "5×7"),
        ("report digits.pkl --epochs 1000000 -o xor.csv/report", "not a writable directory"),
        ("forecast shapes.pkl", "series"),
        ("explain shapes.pkl --sample 4", "no sample 4"),
        ("explain lab-step.toml --unit h9", "h1 to h5"),
        ("convert shapes.pkl out.xyz", ".csv"),
    ],
)
def test_bad_input_exits_with_status_1(run_command, command_line, expected_text):
    captured = run_command(command_line, 1)
    assert expected_text in captured.err and not captured.out


@pytest.mark.parametrize(
    ("command_line", "expected_text"),
    [
        ("trian shapes.pkl", "Did you mean 'train'"),
        ("trian", "Did you mean 'train'"),
        ("fit shapes.pkl", "no command 'fit'"),
        ("--seed 1 train shapes.pkl", "command first"),
        ("train", "FILE"),
        ("train shapes.pkl --epochs 0", "epochs cannot be"),
        ("train shapes.pkl --recipe best", "recipe cannot be"),
        ("show shapes.pkl --grid five", "WIDTHxHEIGHT"),
        ("new.pkl --grid 40x40", "limits"),
        ("--hidden many", "hidden cannot be"),
        ("explain shapes.pkl --sample 0", "--sample"),
        ("test m.json shapes.pkl --hidden 3", "already trained"),
        ("report shapes.pkl -o out --vary colour=1,2", "--vary cannot be 'colour=1,2'"),
        ("report shapes.pkl -o out --vary rate=1,fast", "rate cannot be"),
        ("predict - -", "only one file"),
    ],
)
def test_bad_usage_exits_with_status_2(run_command, command_line, expected_text):
    captured = run_command(command_line, 2)
    assert expected_text in captured.err and not captured.out


@pytest.mark.parametrize(
    "names", [["燕子", "стрілка", "\x1b[31m[b]\n"], [f"類 {index}" for index in range(36)]]
)
@pytest.mark.slow
def test_unusual_class_names_are_escaped_and_fit_80_columns(run_command, names):
    save_noisy_patterns("a.pkl", names)
    command_lines = [
        f"train a.pkl -o m.json --recipe classic {SHORT_TRAINING}",
        "show a.pkl",
        "test m.json a.pkl",
    ]
    for command_line in [*command_lines, "explain a.pkl", "predict m.json a.pkl"]:
        stdout = run_command(command_line).out
        assert "\x1b" not in stdout and max(map(cell_len, stdout.splitlines())) <= 80
    rows = stdout.splitlines()[3:]
    assert len({cell_len(row.replace("✗", "✓").partition("✓")[0]) for row in rows}) == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_documented_flags(run_command, samples, command):
    assert command in run_command("--help").out
    manual = (samples.parent / "docs" / "commands.md").read_text()
    flags = [
        argument.rstrip(",")
        for argument in run_command(f"{command} --help").out.split()
        if argument[:2] == "--"
    ]
    assert (
        "--json" in flags
        and [flag for flag in flags if flag.replace("--no-", "--") not in manual] == []
    )


def test_forecast_of_large_values_prints_varying_digits(tmp_path, capsys):
    (path := tmp_path / "big.csv").write_text(" ".join(str(1e6 + index / 2) for index in range(20)))
    assert main(["forecast", str(path)]) == 0
    captured = capsys.readouterr().out
    assert "1000009.5" in captured and "1000010.5" in captured


def test_model_output_with_export_suffix_is_rejected(tmp_path, samples, capsys):
    assert main(["train", str(samples / "xor.csv"), "-o", str(tmp_path / "model.py")]) == 1
    assert "tui-nn export" in capsys.readouterr().err
    assert not (tmp_path / "model.py").exists()


@pytest.mark.parametrize(
    "text",
    [
        "Height,Width\n1,9\n",
        "age,width,height\n33,9,1\n",
        "target, HEIGHT ,width\n5,1,9\n",
        "9,1\n",
    ],
)
def test_input_columns_are_matched_by_name(run_command, run_json, working_directory, text):
    inputs = np.random.default_rng(0).uniform(1, 10, (60, 2))
    table = tui_nn.Table(inputs, inputs @ [10, 1], ["width", "height"], ["target"])
    tui_nn.train(table, epochs=200).save("m.json")
    (working_directory / "new.csv").write_text(text)
    assert run_json("predict m.json new.csv")["predictions"][0]["outputs"] == [
        pytest.approx(91, abs=4)
    ]
    (working_directory / "new.csv").write_text("width,depth\n9,1\n")
    assert "no column 'height'" in run_command("predict m.json new.csv", 1).err


def test_target_columns_are_matched_by_name(run_json, working_directory):
    (working_directory / "a.csv").write_text("a,b,y1,y2\n0,0,0,0\n0,1,1,0\n1,0,1,0\n1,1,0,1\n")
    (working_directory / "b.csv").write_text("Y2,B,A,Y1\n0,0,0,0\n0,1,0,1\n0,0,1,1\n1,1,1,0\n")
    assert run_json("train a.csv --test b.csv")["test_right"] == 1


def test_predict_returns_entry_for_row_with_missing_values(
    run_command, run_json, working_directory
):
    run_command("train xor.csv -o m.json")
    (working_directory / "new.csv").write_text("x1,x2,y\n0,0,\n1,,1\n1,0,1\n")
    predictions = run_json("predict m.json new.csv")["predictions"]
    assert len(predictions) == 3 and [
        round(predictions[index]["outputs"][0]) for index in (0, 2)
    ] == [0, 1]
    assert run_command("predict m.json new.csv").out.splitlines()[-1].split()[:3] == ["3", "1", "0"]


@pytest.mark.parametrize(
    "command_line",
    [
        "train shapes.pkl --window 3",
        "train xor.csv --augment",
        "train xor.csv --no-augment",
        "show shapes.pkl --grid 3x3",
        "show shapes.pkl --column 2",
        "show shapes.pkl --as table",
        "show xor.csv --as table --ink x",
        "show lab-series.csv --as series --targets 1",
        "report xor.csv -o out --seeds 4",
        "report xor.csv -o out --ahead 4",
        "report xor.csv -o out --vary window=2,3",
        "report xor.csv -o out --vary hidden=2 --vary hidden=3",
        "explain xor.csv --epochs 3",
        "explain lab-step.toml --batch 3",
        "train xor.csv --hidden 0 --activation relu",
        "explain lab-step.toml --column 3",
    ],
)
def test_inapplicable_option_is_rejected(capsys, working_directory, command_line):
    assert main(command_line.split()) in (1, 2)
    captured = capsys.readouterr()
    option = [argument for argument in command_line.split() if argument[:2] == "--"][-1].split("-")[
        -1
    ]
    assert (option if option != "vary" else command_line.split()[-1].split("=")[0]) in captured.err
    assert not captured.out and not (working_directory / "out").exists()


def test_read_option_that_applies_to_one_of_two_files_is_accepted(run_command):
    run_command("convert digits.pkl digits.csv")
    run_command(f"train digits.csv --label first --test digits.pkl {SHORT_TRAINING}")


def test_json_output_replaces_non_finite_numbers_with_null(run_command, working_directory):
    tui_nn.save(tui_nn.Table([[0], [1]], [-1e300, 1e300], ["NaN Infinity"]), "a.csv")
    tui_nn.save(tui_nn.Table([[0], [np.nan]], [1.7e308, 1], ["NaN Infinity"]), "b.csv")
    run_command(f"train a.csv -o m.json {SHORT_TRAINING}")
    for command_line in ("test m.json b.csv", "show b.csv"):
        document = json.loads(run_command(f"{command_line} --json").out, parse_constant=pytest.fail)
    assert document["input_names"] == ["NaN Infinity"] and document["inputs"] == [[0], [None]]


def test_model_save_overwrites_only_model_files(working_directory):
    model = tui_nn.train(tui_nn.load("xor.csv"), epochs=2)
    before = (working_directory / "shapes.pkl").read_bytes()
    with pytest.raises(tui_nn.UserError, match="not a model file"):
        model.save("shapes.pkl")
    assert (working_directory / "shapes.pkl").read_bytes() == before
    model.save("m.json")
    model.save("m.json")
