"""Load times against numpy.loadtxt, by file size: python benchmarks/loading.py"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

import tui_nn

REPEAT_COUNT = 7
# Each is timed in a new process after numpy has loaded, so first-use imports count.
FIRST_LOAD_SCRIPT = """import sys, time, numpy, tui_nn.api
start = time.perf_counter()
{}
print(time.perf_counter() - start)"""


def measure_min_times(*jobs):
    """Return the minimum seconds of each of `jobs`, interleaved to equalize machine load."""
    times = []
    for _ in range(REPEAT_COUNT):
        for job in jobs:
            start = time.perf_counter()
            with suppress(tui_nn.UserError):
                job()
            times.append(time.perf_counter() - start)
    return np.reshape(times, (REPEAT_COUNT, -1)).min(axis=0)


def benchmark_first_load(name, path, arguments):
    """Time the first load of `path` in a new process, against loadtxt with `arguments`."""
    calls = ["tui_nn.load(sys.argv[1])", f"numpy.loadtxt(sys.argv[1], delimiter=',', {arguments})"]
    commands = [
        [sys.executable, "-W", "ignore", "-c", FIRST_LOAD_SCRIPT.format(command), path]
        for command in calls
    ]
    times = [
        [float(subprocess.check_output(command)) for command in commands]
        for _ in range(REPEAT_COUNT)
    ]
    load_seconds, loadtxt_seconds = np.min(times, axis=0)
    print(
        f"{name}, as a process's first load: {load_seconds:.3f} s, "
        f"{load_seconds / loadtxt_seconds:.2f}× loadtxt"
    )


def benchmark_tables(directory, rng):
    """Time a table of ten inputs and a class, the same table in native CSV, and a dated series."""
    numbers = rng.normal(50, 10, (100_000, 10)).round(2).tolist()
    names = rng.choice(["ash", "elm", "fir"], 100_000)
    rows = (f"{','.join(map(str, row))},{name}\n" for row, name in zip(numbers, names, strict=True))
    (table_path := directory / "table.csv").write_text("a,b,c,d,e,f,g,h,i,j,kind\n" + "".join(rows))
    layout = "skiprows=1, dtype='f8,' * 10 + 'O'"
    benchmark_first_load("A table of 100,000 rows", table_path, layout)
    tui_nn.save(tui_nn.load(table_path), saved_path := directory / "saved.csv")
    benchmark_first_load("  as we save it", saved_path, layout)
    dates = np.datetime64("1750-01-01") + np.arange(100_000)
    rows = (f"{date},{row[0]}\n" for date, row in zip(dates, numbers, strict=True))
    (series_path := directory / "dated.csv").write_text("date,level\n" + "".join(rows))
    benchmark_first_load(
        "A series of 100,000 dated values", series_path, "skiprows=1, dtype='M8[D],f8'"
    )


def measure_peak_memory(path):
    tracemalloc.start()
    tui_nn.load(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes


def main(directory):
    rng = np.random.default_rng(0)
    rows = np.c_[rng.integers(0, 2, (100_000, 25)), rng.integers(0, 10, 100_000)]
    large_path, small_path, series_path, oversized_path = (
        directory / name for name in ("large", "small", "series", "over")
    )
    np.savetxt(large_path, rows, "%d", ",")
    np.savetxt(small_path, rows[:10_000], "%d", ",")
    load_seconds, small_seconds, loadtxt_seconds = measure_min_times(
        partial(tui_nn.load, large_path),
        partial(tui_nn.load, small_path),
        partial(np.loadtxt, large_path, delimiter=","),
    )
    print(f"100,000 samples: {load_seconds:.3f} s, {load_seconds / loadtxt_seconds:.2f}× loadtxt")
    benchmark_first_load("  the same", large_path, "")
    memory_ratio = measure_peak_memory(large_path) / measure_peak_memory(small_path)
    print(
        f"  against 10,000 samples: {load_seconds / small_seconds:.1f}× the time, "
        f"{memory_ratio:.1f}× the memory"
    )

    for suffix in (".csv", ".txt"):
        tui_nn.save(tui_nn.load(large_path), path := directory / f"ours{suffix}")
        (seconds,) = measure_min_times(partial(tui_nn.load, path))
        print(
            f"  as our {suffix}: {seconds:.3f} s, "
            f"{seconds / loadtxt_seconds:.2f}× loadtxt on the CSV"
        )

    benchmark_tables(directory, rng)
    np.savetxt(series_path, rng.normal(size=1_000_000), "%.4f")
    load_seconds, loadtxt_seconds = measure_min_times(
        partial(tui_nn.load, series_path), partial(np.loadtxt, series_path)
    )
    print(f"1,000,000 values: {load_seconds:.3f} s, {load_seconds / loadtxt_seconds:.2f}× loadtxt")

    for copy_count in (2, 48):
        oversized_path.write_bytes(large_path.read_bytes() * copy_count)
        (seconds,) = measure_min_times(partial(tui_nn.load, oversized_path))
        print(f"Refusing {copy_count * len(rows):,} samples: {seconds:.3f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(temporary_directory))
