"""Every feature, through Python, the command and the app: python -m benchmarks.features

Each runs once on generated data of one size and of ten times that. Python and the commands are
given in processor time, a command's with its start; the app in the time from key to screen. Memory
is the peak resident size so far, of all the processes together. Linux only.
"""

import argparse
import compileall
import contextlib
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

import tui_nn
from tests.support.terminal import APP_COMMAND, DOWN, ENTER, ESCAPE, Terminal

TIMEOUT = 60  # Seconds without output from the app
KINDS = ("patterns", "series", "table")
CLASSIFICATION_KINDS = ("patterns", "table")
# Feature: what to run, then the kinds of data that have it, if not all do.
PYTHON_FEATURES = {
    "load CSV": ["data = tui_nn.load('data.csv')"],
    "save": ["tui_nn.save(data, 'saved' + Path(FILE).suffix)"],
    "train": ["model = tui_nn.train(data)"],
    "holdout": ["tui_nn.train(data, holdout='20%')"],
    "perceptron": ["tui_nn.train(data, 'perceptron', epochs=10)", *CLASSIFICATION_KINDS],
    "predict": ["model.predict(data)"],
    "outside": ["model.outside(data.inputs * 9)", "table"],
    "intervals": ["tui_nn.forecast(model, data, ahead=100)", "series"],
    "save, load model": ["model.save('python.json'); tui_nn.load_model('python.json')"],
}
COMMAND_FEATURES = {
    "show": ["show FILE"],
    "show --json": ["show FILE --json"],
    "convert": ["convert FILE converted.csv"],
    "train": ["train FILE -o model.json"],
    "holdout": ["train FILE --holdout 20%"],
    "perceptron": ["train FILE --recipe perceptron --epochs 10", *CLASSIFICATION_KINDS],
    "predict": ["predict model.json FILE"],
    "outside": ["predict model.json far.csv", "table"],
    "test": ["test model.json FILE --train FILE"],
    "cross-validate": ["test FILE", *CLASSIFICATION_KINDS],
    "intervals": ["forecast FILE --ahead 100", "series"],
    "explain": ["explain FILE"],
    "export": ["export model.json model.h"],
    "report": ["report FILE -o report"],
}
# In order: the feature, the setup keys, the timed keys, and the text that signals completion.
APP_FEATURES = [
    ("edit", "", "1" + ENTER, "Stored as", "patterns"),
    ("edit", "", "7" + ENTER, "Added 1", "series"),
    ("edit", "", "1 2 3 4 5 6 a" + ENTER, "Added 1", "table"),
    ("undo", "", "u", "Undone"),
    ("train", "", "t", "Trained"),
    ("outside", "", "90 2 3 4 5 6" + ENTER, "Far outside", "table"),
    ("intervals", "", "%", "(95%)", "series"),
    ("runs", "", "m", "by epoch"),
    ("step", ESCAPE, "[", "Step 1"),
    ("next stage", "", " ", "[error]"),
    ("network", "", "[", " fires "),
    ("playback", "", "p", "─ Epoch"),
    ("cross-validate", ESCAPE, "[v", "nearest", *CLASSIFICATION_KINDS),
    ("export", "", "w" + DOWN * 4 + ENTER + ENTER, "Wrote"),
    ("report", "", "w" + ENTER * 3, "report.md"),
]
# An exercise's layers, and how many are written
EXERCISES = [("2,2,1", 10), ("6,6,6,3", 100)]


def select_features(features, kind):
    return [(name, job) for name, (job, *kinds) in features.items() if not kinds or kind in kinds]


def generate_data(kind, size):
    rng = np.random.default_rng(size)
    if kind == "series":
        steps = np.arange(size)
        return tui_nn.Series((50 + 9 * np.sin(steps / 3) + rng.normal(size=size)).round(2))
    if kind == "table":
        inputs = rng.normal(size=(size, 6)).round(3)
        return tui_nn.Table(inputs, np.where(inputs[:, 0] * inputs[:, 1] > inputs[:, 2], "a", "b"))
    labels = rng.integers(0, 12, size)
    prototypes = rng.random((12, 9, 7)) < 0.4
    return tui_nn.Patterns(prototypes[labels] ^ (rng.random((size, 9, 7)) < 0.1), labels)


def read_peak_memory_mb(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def run_python_features(kind, file):
    """Print the time and memory of each feature. A child process isolates its memory."""
    scope = {"tui_nn": tui_nn, "Path": Path, "FILE": file}
    for feature, code in select_features(PYTHON_FEATURES, kind):
        start_time = time.process_time()
        exec(code, scope)
        print(json.dumps([feature, time.process_time() - start_time, read_peak_memory_mb("self")]))


def measure_python_features(kind, file):
    code = f"from benchmarks.features import run_python_features as run; run({kind!r}, {file!r})"
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
    return map(
        json.loads,
        subprocess.check_output([sys.executable, "-Wignore", "-c", code], env=env).splitlines(),
    )


def measure_command(arguments):
    # The child reports its peak memory, since getrusage would include that of the parent.
    code = (
        "import sys; from tui_nn.cli import main; status = main();"
        "print(open('/proc/self/status').read(), file=sys.stderr); sys.exit(status)"
    )
    start_time = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    argv = [sys.executable, "-c", code, *arguments.split()]
    process = subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert not process.returncode, process.stderr
    peak_memory = int(re.search(rb"VmHWM:\s*(\d+)", process.stderr)[1]) / 1000
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_time, peak_memory


def measure_command_features(kind, file):
    for feature, arguments in select_features(COMMAND_FEATURES, kind):
        yield feature, *measure_command(arguments.replace("FILE", file))


def measure_app_steps(file, steps):
    start_time = time.perf_counter()
    with Terminal([*APP_COMMAND, file]) as terminal:
        for feature, setup_keys, keys, expected_text in steps:
            if keys:
                terminal.send_keys(setup_keys)
                terminal.drain(0.6)
                start_time = time.perf_counter()
            terminal.send_keys(keys)
            end_time = None
            while not (end_time and expected_text in terminal.text):
                assert terminal.read(TIMEOUT), terminal.text
                end_time = time.perf_counter()
            yield (
                feature,
                end_time - start_time,
                sum(read_peak_memory_mb(process.pid) for process in terminal.list_processes()),
            )


def measure_app_features(kind, file):
    steps = [step[:4] for step in APP_FEATURES if not step[4:] or kind in step[4:]]
    return measure_app_steps(file, [("open", "", "", f"{file} · saved"), *steps])


@contextlib.contextmanager
def use_temporary_directory():
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        os.environ["XDG_DATA_HOME"] = directory
        yield


def measure_all_features(kind, size):
    results = {}
    with use_temporary_directory():
        file = "data.pkl" if kind == "patterns" else "data.csv"
        data = generate_data(kind, size)
        for name in {file, "data.csv"}:
            tui_nn.save(data, name)
        if kind == "table":
            tui_nn.save(tui_nn.Table(data.inputs * 9, data.labels), "far.csv")
        interfaces = {
            "python": measure_python_features,
            "command": measure_command_features,
            "app": measure_app_features,
        }
        for interface, measure_features in interfaces.items():
            for feature, *measurements in measure_features(kind, file):
                results[interface, feature] = measurements
    return results


def measure_exercise(layers, count):
    with use_temporary_directory():
        results = {
            ("command", "exercise"): measure_command(
                f"exercise e.toml --layers {layers} --count {count}"
            )
        }
        # Every answer is wrong, so that each one is diagnosed.
        exercise_path = min(Path().glob("e-*.toml"))
        exercise_path.write_text(
            re.sub(r"(?m)^# (\w+) =$", r"\1 = 0.123", exercise_path.read_text())
        )
        results["command", "check"] = measure_command(f"check {exercise_path}")
        steps = [("open", "", "", "Step 1"), ("check", "c", "0.123" + ENTER, "✗")]
        for feature, *measurements in measure_app_steps(exercise_path, steps):
            results["app", feature] = measurements
    return results


def print_results(title, names, small_results, large_results):
    sizes = "".join(f"{name:>9}" for name in names)
    print(f"\n{title:<26}{sizes}  growth{sizes}\n{'':26}{'s':>9}{'s':>9}{'MB':>17}{'MB':>9}")
    for (interface, feature), (seconds, memory) in small_results.items():
        large_seconds, large_memory = large_results[interface, feature]
        times = f"{seconds:9.3f}{large_seconds:9.3f}{large_seconds / seconds:7.1f}×"
        print(f"{interface:<8}{feature:<18}{times}{memory:9.0f}{large_memory:9.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1000, help="samples, values or rows")
    parser.add_argument("kinds", nargs="*", default=[*KINDS, "exercises"])
    args = parser.parse_args()
    compileall.compile_dir(Path(tui_nn.__file__).parent, quiet=1)  # As pip does on installation
    sizes = args.size, 10 * args.size
    for kind in args.kinds:
        if kind == "exercises":
            names = [layers for layers, _ in EXERCISES]
            print_results(kind, names, *(measure_exercise(*exercise) for exercise in EXERCISES))
        else:
            print_results(
                kind,
                [f"{size:,}" for size in sizes],
                *(measure_all_features(kind, size) for size in sizes),
            )


if __name__ == "__main__":
    main()
