"""The app beside a bare Textual app, through a pseudo-terminal: python -m benchmarks.app

Runs of the two alternate, and each figure is a median. A key counts as painted when the frame
that shows it arrives. Memory is the resident size of all processes.
"""

import argparse
import compileall
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path
from statistics import median, quantiles

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import tui_nn
from tests.support.kill_during_save import kill_while_saving, write_large_sample_file
from tests.support.terminal import APP_COMMAND, ENTER, Terminal
from tui_nn.nn.recipe import make_recipe
from tui_nn.training.fit import fit
from tui_nn.workspace.paths import get_cached_model_path, get_examples_directory

BARE_APP_COMMAND = [sys.executable, str(Path(__file__).with_name("bare_app.py"))]
CURSOR_CELL, BARE_CELL = rb"\[ \]", "█████|·····".encode()


def measure_response_time(terminal, keys, pattern, start_time=None):
    """Send `keys`, and return the seconds until the terminal output matches `pattern`."""
    offset, start_time = len(terminal.received), start_time or time.perf_counter()
    terminal.send_keys(keys)
    while not re.search(pattern, terminal.received[offset:]):
        assert terminal.read(120), terminal.text
    return time.perf_counter() - start_time


def measure_first_frame(command):
    start_time = time.perf_counter()
    with Terminal(command) as terminal:
        return measure_response_time(terminal, "", rb"quit", start_time)


def start_idle_app(command, trained=False):
    terminal = Terminal(command)
    measure_response_time(terminal, "", rb"quit")
    terminal.drain(1.0)
    if trained:
        measure_response_time(terminal, "t", rb" right|is done")
        terminal.drain(0.5)
    return terminal


def measure_toggles(terminal, count, cell=CURSOR_CELL):
    """Toggle a cell `count` times, and return the seconds and the output bytes of each toggle."""
    rng, seconds, sizes = random.Random(0), [], []
    for _ in range(count):
        offset = len(terminal.received)
        seconds.append(measure_response_time(terminal, " ", cell))
        terminal.drain(rng.uniform(0.04, 0.08))
        sizes.append(len(terminal.received) - offset)
    return seconds, sizes


def measure_traffic(terminal, seconds):
    offset = len(terminal.received)
    terminal.drain(seconds)
    return (len(terminal.received) - offset) / seconds


def measure_memory_mb(terminal):
    return sum(process.memory_info().rss for process in terminal.list_processes()) / 1e6


def print_result(label, value, baseline, target, unit="ms"):
    scale = 1000 if unit == "ms" else 1
    ratio = f"{value / baseline:5.2f}× of {baseline * scale:,.1f}" if baseline else ""
    print(f"{label:<44}{value * scale:9,.1f} {unit:<5}{ratio:<20} target {target}", flush=True)


def benchmark_startup(small_path, large_path, round_count):
    with start_idle_app(
        [*APP_COMMAND, cached_path := shutil.copy(small_path, small_path.with_stem("cached"))],
        trained=True,
    ):
        pass
    commands = (
        BARE_APP_COMMAND,
        [*APP_COMMAND, small_path],
        [*APP_COMMAND, cached_path],
        [*APP_COMMAND, large_path],
    )
    times = [[measure_first_frame(command) for command in commands] for _ in range(round_count)]
    bare_time, small_time, cached_time, large_time = map(median, zip(*times, strict=True))
    print_result("First frame", small_time, bare_time, "≤ 1.3× the bare app")
    print_result("  with a cached model", cached_time, bare_time, "≤ 1.3× the bare app")
    print_result("  with 10,000 samples", large_time, small_time, "≤ 1.5× that with 3")
    training_times = []
    for trial in range(5):
        with start_idle_app(
            [*APP_COMMAND, shutil.copy(small_path, small_path.with_stem(f"t{trial}"))]
        ) as terminal:
            training_times.append(measure_response_time(terminal, "t", rb"3 of 3 right"))
    print_result("t to bars", median(training_times), small_time, "< the first frame")
    with start_idle_app(
        [*APP_COMMAND, shutil.copy(large_path, large_path.with_stem("store"))]
    ) as terminal:
        terminal.send_keys("1")
        store_times = [measure_response_time(terminal, ENTER, rb"which has") for _ in range(20)]
    print_result("Storing, with 10,000 samples", median(store_times), 0, "≤ about 100 ms")


def benchmark_drawing(small_path, large_path):
    sample_path = shutil.copy(small_path, small_path.with_stem("keys"))
    with (
        start_idle_app(BARE_APP_COMMAND) as bare_terminal,
        start_idle_app([*APP_COMMAND, sample_path], trained=True) as terminal,
    ):
        trials = [
            (measure_toggles(bare_terminal, 20, BARE_CELL)[0], *measure_toggles(terminal, 20))
            for _ in range(5)
        ]
        bare_seconds, seconds, sizes = ([*chain(*parts)] for parts in zip(*trials, strict=True))
        idle_latency = median(seconds)
        print_result(
            "Key to paint, bars live", idle_latency, median(bare_seconds), "≤ 2× the bare app"
        )
        print_result("Traffic, idle", measure_traffic(terminal, 3), 0, "0", "B/s")
        print_result("Traffic, largest toggle", max(sizes), 0, "≤ 1,500", "B")
        print_result(
            "Memory, app and worker",
            measure_memory_mb(terminal),
            measure_memory_mb(bare_terminal),
            "≤ 3× the bare app",
            "MB",
        )
    for name, path in (("3 samples", sample_path), ("10,000 samples", large_path)):
        with start_idle_app(
            [*APP_COMMAND, path], trained=True
        ) as terminal:  # Its model drives the bars.
            terminal.wait_until(get_cached_model_path(path).exists)
        model = tui_nn.load_model(get_cached_model_path(path))
        epochs_per_second = len(model.errors) / model.seconds
        with start_idle_app(
            [*APP_COMMAND, path, "--epochs", round(30 * epochs_per_second)]
        ) as terminal:
            measure_response_time(terminal, "t", rb"t stops")
            seconds, _ = measure_toggles(terminal, 200)
            assert "t stops" in terminal.text
        # In a short run the curve changes most from frame to frame.
        with start_idle_app(
            [*APP_COMMAND, path, "--epochs", round(3 * epochs_per_second)]
        ) as terminal:
            offset = len(terminal.received)
            elapsed = measure_response_time(terminal, "t", rb" right \xc2\xb7")
            bytes_per_second = (len(terminal.received) - offset) / elapsed
        print_result(
            f"Key to paint, training on {name}", median(seconds), idle_latency, "≤ 1.25× idle"
        )
        print_result(
            "  95th percentile", quantiles(seconds, n=20)[-1], idle_latency, "≤ 3× the idle median"
        )
        print_result("  traffic", bytes_per_second, 0, "≤ 15,000", "B/s")


def benchmark_network_view(small_path):
    draw_terminal, network_terminal = (
        start_idle_app([*APP_COMMAND, shutil.copy(small_path, small_path.with_stem(stem))], True)
        for stem in "dn"
    )
    with draw_terminal, network_terminal:
        measure_response_time(network_terminal, "]]", rb"Hidden units for")
        network_terminal.send_keys("s")
        network_terminal.drain(0.5)
        trials = [
            (measure_toggles(draw_terminal, 20)[0], measure_toggles(network_terminal, 20)[0])
            for _ in range(5)
        ]
        draw_latency, network_latency = (
            median(chain(*parts)) for parts in zip(*trials, strict=True)
        )
        print_result(
            "Key to paint, Network view", network_latency, draw_latency, "≤ 2× the Draw view"
        )
        print_result("  traffic, idle", measure_traffic(network_terminal, 3), 0, "0", "B/s")
    for name in ("shapes.pkl", "letters.pkl", "xor.csv", "seasonal.csv"):
        path = shutil.copy(get_examples_directory() / name, small_path.parent)
        with start_idle_app([*APP_COMMAND, path]) as terminal:
            measure_response_time(terminal, "t", rb"Trained")
            terminal.send_keys("[[")
            terminal.drain(1.0)
            terminal.send_keys("p")
            peak_traffic = max(measure_traffic(terminal, 1) for _ in range(5))
        print_result(f"  playback of {name}, busiest second", peak_traffic, 0, "≤ 40,000", "B/s")


def benchmark_snapshots(large_path):
    """Measure the cost of snapshots in CPU time, since it is below the noise in wall time."""
    examples = (get_examples_directory() / name for name in ("shapes.pkl", "xor.csv"))
    for path in (*examples, large_path):
        data, times = tui_nn.load(path), {False: [], True: []}
        for with_snapshots in [False, True] * (5 if path is large_path else 40):
            start_time = time.process_time()
            fit(data, make_recipe(), snapshots=with_snapshots)
            times[with_snapshots].append(time.process_time() - start_time)
        print_result(
            f"Training with snapshots, {path.name}", min(times[True]), min(times[False]), "≤ 1.03×"
        )


def benchmark_throughput(large_path):
    options, app_rates, command_rates = ["--epochs", "60"], [], []
    for _ in range(3):
        process = subprocess.run(
            [*APP_COMMAND, "train", large_path, "--json", *options], capture_output=True
        )
        command_rates.append(1 / json.loads(process.stdout)["seconds"])
        get_cached_model_path(large_path).unlink(missing_ok=True)
        with start_idle_app([*APP_COMMAND, large_path, *options], trained=True) as terminal:
            terminal.wait_until(get_cached_model_path(large_path).exists)
        app_rates.append(1 / tui_nn.load_model(get_cached_model_path(large_path)).seconds)
    print_result(
        "Training in the app",
        60 * median(app_rates),
        60 * median(command_rates),
        "≥ 0.9× the command",
        "ep/s",
    )


def benchmark_kill_during_save(path, count):
    interrupted_write_count = sum(
        kill_while_saving(write_large_sample_file(path, 3000), seed) for seed in range(count)
    )
    print(f"{count} kills during saves, {interrupted_write_count} inside a write: nothing lost")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, metavar="N", help="instead, kill it N times")
    parser.add_argument("--rounds", type=int, default=15, help="starts of each app")
    args = parser.parse_args()
    compileall.compile_dir(Path(tui_nn.__file__).parent, quiet=1)  # As pip does on installation
    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_DATA_HOME"] = directory
        if args.kills:
            return benchmark_kill_during_save(Path(directory, "killed.pkl"), args.kills)
        small_path = shutil.copy(
            get_examples_directory() / "shapes.pkl", Path(directory, "small.pkl")
        )
        large_path = write_large_sample_file(Path(directory, "large.pkl"), 10_000)
        benchmark_startup(small_path, large_path, args.rounds)
        benchmark_drawing(small_path, large_path)
        benchmark_network_view(small_path)
        benchmark_snapshots(large_path)
        return benchmark_throughput(large_path)


if __name__ == "__main__":
    main()
