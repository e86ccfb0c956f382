"""Time check on a simulated class: python benchmarks/class_grading.py [STUDENT_COUNT].

A third of the students are right, a third get one line wrong, and a third guess every line,
which is the slowest case to diagnose. The time includes start-up, the CSV and the feedback files.
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tui_nn.explain import StepTracer
from tui_nn.explain.answer_checking import format_line_name
from tui_nn.formats.step_toml import parse_step_setup, read_step_keys, serialize_step


def run_command(directory: Path, *arguments: str) -> bytes:
    command = [sys.executable, "-m", "tui_nn", *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, check=True).stdout


def write_class(directory: Path, student_count: int) -> None:
    (directory / "issued").mkdir()
    run_command(directory, "exercise", "issued/ex.toml", "--count", str(student_count))
    rng = random.Random(0)
    for index, issued_path in enumerate(sorted((directory / "issued").iterdir())):
        keys = read_step_keys(issued_path)
        equations = StepTracer.from_setup(parse_step_setup(keys)).trace_step().get_all_equations()
        answers = {format_line_name(name): f"{line.value:.5f}" for name, line in equations.items()}
        for name in rng.sample(list(answers), (0, 1, len(answers))[index % 3]):
            answers[name] = f"{rng.uniform(-1, 1):.5f}"
        student_directory = directory / f"handins/Student {index}_{index}_assignsubmission_file_"
        student_directory.mkdir(parents=True)
        content = serialize_step(keys | {"answers": answers})
        (student_directory / issued_path.name).write_text(content, encoding="utf-8")


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    student_count = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    arguments = [
        "check",
        "handins",
        "--issued",
        "issued",
        "-o",
        "grades.csv",
        "--feedback",
        "feedback",
        "--json",
    ]
    with tempfile.TemporaryDirectory() as name:
        write_class(Path(name), student_count)
        start_time, start_cpu_seconds = time.perf_counter(), get_child_cpu_seconds()
        rows = json.loads(run_command(Path(name), *arguments))["submissions"]
        seconds = time.perf_counter() - start_time
    print(
        f"{sum(row['score'] is not None for row in rows)} of {student_count} hand-ins graded in "
        f"{seconds:.1f} s ({get_child_cpu_seconds() - start_cpu_seconds:.1f} s of CPU time)"
    )


if __name__ == "__main__":
    main()
