"""The command as a process: what it loads, its streams and its signals."""

import json
import os
import pty
import signal
import subprocess
import sys
from functools import partial

import pytest

import tui_nn

COMMAND = [sys.executable, "-m", "tui_nn"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def run_command(*arguments, **run_options):
    return subprocess.run([*COMMAND, *map(str, arguments)], **PIPES | run_options, timeout=60)


@pytest.mark.parametrize("arguments", [["--help"], ["--version"]])
def test_help_does_not_import_numpy_or_textual(arguments):
    completed_process = run_command(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    module_names = {
        line.split("|")[-1].strip() for line in completed_process.stderr.decode().splitlines()
    }
    assert "argparse" in module_names and not module_names & {"numpy", "textual", "rich"}
    assert completed_process.returncode == 0


def test_version_option_prints_package_version():
    assert run_command("--version").stdout.decode().split() == ["tui-nn", tui_nn.__version__]


def test_dash_reads_standard_input(samples):
    completed_process = run_command(
        "show", "-", "--json", input=(samples / "shapes.pkl").read_bytes()
    )
    assert len(json.loads(completed_process.stdout)["samples"]) == 3


def test_model_is_saved_when_stdout_pipe_is_closed(samples, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    completed_process = run_command(
        "train", samples / "shapes.pkl", "-o", tmp_path / "m.json", stdout=writer
    )
    os.close(writer)
    assert completed_process.returncode == 0 and b"Error" not in completed_process.stderr
    assert tui_nn.load_model(tmp_path / "m.json").classes


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_full_stdout_device_exits_with_error(samples):
    with open("/dev/full", "w") as full_device:  # noqa: PTH123
        completed_process = run_command("show", samples / "shapes.pkl", stdout=full_device)
    assert (
        completed_process.returncode == 1
        and b"No space" in completed_process.stderr
        and b"Traceback" not in completed_process.stderr
    )


def test_ascii_stdout_gets_ascii_bitmaps(tmp_path):
    tui_nn.save(tui_nn.Patterns([[[1, 0], [0, 1]]], ["燕"]), tmp_path / "a.pkl")
    completed_process = run_command(
        "show", tmp_path / "a.pkl", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (
        completed_process.returncode == 0
        and b"##.\n. ##" in completed_process.stdout
        and b"\\u71d5" in completed_process.stdout
    )


def test_sigint_during_progress_exits_130_without_output_file(samples, tmp_path):
    master_fd, slave_fd = pty.openpty()
    arguments = ["train", samples / "digits.pkl", "--epochs", "1000000", "-o", tmp_path / "m.json"]
    env = os.environ | {"TERM": "xterm"}
    # A background job inherits SIGINT as ignored.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*COMMAND, *arguments]
    with subprocess.Popen(command, stderr=slave_fd, env=env, preexec_fn=restore_sigint) as child:
        os.close(slave_fd)
        try:
            output = b""
            while b"epoch" not in output:
                output += os.read(master_fd, 4096)
            child.send_signal(signal.SIGINT)
            while b"Stopped" not in output:
                output += os.read(master_fd, 4096)
            assert child.wait(10) == 130
        finally:
            child.kill()
            os.close(master_fd)
    assert b"Traceback" not in output and not list(tmp_path.iterdir())
    assert b"\r" not in run_command("train", samples / "shapes.pkl").stderr


def test_closed_standard_input_exits_with_error():
    completed_process = run_command("show", "-", preexec_fn=lambda: os.close(0))
    assert (
        completed_process.returncode == 1 and b"standard input" in completed_process.stderr.lower()
    )


def test_windows_error_suggests_wsl_and_ssh():
    code = "import sys; from tui_nn.cli import main; sys.platform = 'win32'; sys.exit(main([]))"
    completed_process = subprocess.run([sys.executable, "-c", code], **PIPES)
    assert (
        completed_process.returncode == 1
        and b"WSL" in completed_process.stderr
        and b"SSH" in completed_process.stderr
    )
