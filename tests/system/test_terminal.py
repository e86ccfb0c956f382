"""The installed app in a real pseudo-terminal: its start, its end, and odd terminals."""

import re
import resource
import shutil
import signal
import subprocess
import time

import pytest

import tui_nn
from tests.support.kill_during_save import kill_while_saving, write_large_sample_file
from tests.support.terminal import (
    APP_COMMAND,
    DOWN,
    ENTER,
    RIGHT,
    TAB,
    Terminal,
    find_running_processes,
    make_unsaved_edit,
)
from tui_nn.workspace import rescues

MAX_EPOCH_OPTIONS = ["--epochs", "1000000"]


@pytest.fixture
def shapes_path(tmp_path, samples):
    return shutil.copy(samples / "shapes.pkl", tmp_path / "mine.pkl")


def start_training(terminal):
    terminal.wait_for_text("Press t to train")
    terminal.send_keys("t")
    terminal.wait_for_text("t stops")
    processes = terminal.list_processes()
    assert len(processes) == 2
    return processes


def test_keys_in_one_packet_store_train_and_predict(shapes_path):
    with Terminal([*APP_COMMAND, shapes_path]) as terminal:
        terminal.wait_for_text("No model yet")
        # All in one packet, as over a slow link. The c of "cap" must not clear the grid.
        terminal.send_keys((" " + RIGHT) * 5 + "ncapx\x7f" + ENTER + ENTER + "t")
        terminal.wait_for_text("Looks like cap")
        terminal.send_keys("c")
        terminal.wait_for_text("Draw something")
        terminal.send_keys("q")
        assert terminal.wait_for_exit() == 0
        assert terminal.is_restored
    data = tui_nn.load(shapes_path)
    assert data.labels[-1] == "cap"
    assert data.cells[-1].sum(axis=1).tolist() == [5, 0, 0, 0, 0]


def test_mouse_strokes_fill_gaps_and_end_when_the_release_is_lost(shapes_path):
    with Terminal([*APP_COMMAND, shapes_path]) as terminal:
        terminal.wait_for_text("Pick a class")
        terminal.send_mouse_event(4, 4)
        terminal.send_mouse_event(28, 4, code=32)  # One report for the whole row
        terminal.send_mouse_event(28, 16, code=35)  # No button held: the release never came
        terminal.send_mouse_event(4, 16, code=35)
        terminal.send_mouse_event(16, 4, code=2)
        terminal.send_mouse_event(16, 4, code=2, ending="m")
        terminal.send_keys("0" + ENTER)
        terminal.wait_for_text("Stored as swallow")
    assert tui_nn.load(shapes_path).rows[-1].tolist() == [1, 1, 0, 1, 1] + [0] * 20


@pytest.mark.parametrize("exit_method", ["q", "\x03", signal.SIGTERM, signal.SIGINT])
def test_exit_during_training_restores_terminal(shapes_path, exit_method):
    with Terminal([*APP_COMMAND, shapes_path, *MAX_EPOCH_OPTIONS]) as terminal:
        processes = start_training(terminal)
        (terminal.send_keys if isinstance(exit_method, str) else terminal.process.send_signal)(
            exit_method
        )
        terminal.wait_for_exit()
        assert not find_running_processes(processes)
        assert terminal.is_restored
        assert b"Traceback" not in terminal.received


@pytest.mark.parametrize("sighup_handler", [signal.SIG_DFL, signal.SIG_IGN])
@pytest.mark.parametrize("is_stalled", [False, True])
def test_hangup_terminates_all_processes(shapes_path, sighup_handler, is_stalled):
    def prepare():
        signal.signal(signal.SIGHUP, sighup_handler)

    with Terminal([*APP_COMMAND, shapes_path, *MAX_EPOCH_OPTIONS], prepare=prepare) as terminal:
        processes = start_training(terminal)
        if is_stalled:
            stall_output(terminal)
        terminal.hang_up()
        assert not find_running_processes(processes)


def test_sigterm_terminates_app_with_stalled_output(shapes_path):
    with Terminal([*APP_COMMAND, shapes_path, *MAX_EPOCH_OPTIONS]) as terminal:
        processes = start_training(terminal)
        stall_output(terminal)
        terminal.process.terminate()
        assert not find_running_processes(processes)


def stall_output(terminal):
    """Ask for far more output than the terminal holds, and read none of it."""
    terminal.send_keys("[]" * 30)
    time.sleep(1)


def test_worker_exits_when_app_is_killed(shapes_path):
    with Terminal([*APP_COMMAND, shapes_path, *MAX_EPOCH_OPTIONS]) as terminal:
        processes = start_training(terminal)
        terminal.process.kill()
        assert not find_running_processes(processes)


def test_training_works_again_after_its_process_dies(shapes_path):
    with Terminal([*APP_COMMAND, shapes_path, *MAX_EPOCH_OPTIONS]) as terminal:
        start_training(terminal)[1].kill()
        terminal.wait_for_text("training process ended")
        terminal.send_keys("t")
        terminal.wait_for_text("t stops")
        terminal.send_keys("t")
        terminal.wait_for_text("Stopped 25-")


def test_worker_ignores_modules_in_working_directory(shapes_path, tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit('a student wrote this')")
    with Terminal([APP_COMMAND[0], "-P", *APP_COMMAND[1:], shapes_path], cwd=tmp_path) as terminal:
        terminal.wait_for_text("Press t to train")
        terminal.send_keys("t")
        terminal.wait_for_text("3 of 3 right")


@pytest.mark.parametrize("seed", range(3))
def test_kill_during_save_keeps_confirmed_samples(tmp_path, seed):
    kill_while_saving(write_large_sample_file(tmp_path / "many.pkl", 3000), seed)


def test_a_full_disk_keeps_the_edit_and_the_file(shapes_path):
    def fill_disk():
        resource.setrlimit(
            resource.RLIMIT_FSIZE, (len(original_bytes) + 50, resource.RLIM_INFINITY)
        )

    original_bytes = shapes_path.read_bytes()
    env = {"PYTHONDONTWRITEBYTECODE": "1"}
    with Terminal(
        [*APP_COMMAND, shapes_path], prepare=fill_disk, env=env, cwd=shapes_path.parent
    ) as terminal:
        terminal.wait_for_text("Pick a class")
        terminal.send_keys(" 0" + ENTER)
        terminal.wait_for_text("─ Save as")
        assert "NOT SAVED" in terminal.text
        assert [path.read_bytes() for path in shapes_path.parent.iterdir()] == [original_bytes]
        terminal.list_processes()[0].rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        terminal.send_keys(ENTER)
        terminal.wait_for_text("mine-2.pkl · saved")
    assert len(tui_nn.load(shapes_path.with_name("mine-2.pkl"))) == 4


def test_missing_terminal_error_suggests_ssh_t(shapes_path):
    completed_process = subprocess.run(
        [*APP_COMMAND, shapes_path], stdin=subprocess.DEVNULL, capture_output=True, timeout=30
    )
    assert (completed_process.returncode, completed_process.stdout) == (1, b"")
    assert b"ssh -t" in completed_process.stderr


def test_a_dumb_terminal_gets_no_escapes(shapes_path):
    with Terminal([*APP_COMMAND, shapes_path], env={"TERM": "dumb"}) as terminal:
        assert terminal.wait_for_exit() == 1
        assert b"ssh -t" in terminal.received
        assert b"\x1b" not in terminal.received


@pytest.mark.parametrize(
    ("env", "forbidden_pattern"),
    [
        ({"TERM": "xterm"}, rb"[34]8;[25];"),
        ({"NO_COLOR": "1"}, rb"[\[;](?:[349][0-8]|10\d)(?:;\d+)*m"),
    ],
)
def test_limited_terminal_gets_no_unsupported_colours(shapes_path, env, forbidden_pattern):
    with Terminal([*APP_COMMAND, shapes_path], env=env) as terminal:
        terminal.wait_for_text("Pick a class")
        terminal.send_keys(TAB + DOWN + ENTER + "t")
        terminal.wait_for_text("Looks like arrow")
        assert "█████ ░░░░░ ░░░░░ ░░░░░ █████" in terminal.text
        assert not re.search(forbidden_pattern, terminal.received)


def test_keys_work_after_invalid_bytes_and_in_cyrillic_layout(shapes_path):
    with Terminal([*APP_COMMAND, shapes_path]) as terminal:
        terminal.wait_for_text("Pick a class")
        terminal.send_keys(b"\xe9\xff\x80" + "е".encode())
        terminal.wait_for_text("3 of 3 right")
        terminal.send_keys("ї")
        terminal.wait_for_text("Confusion")
        terminal.send_keys("й")
        assert terminal.wait_for_exit() == 0


def test_resize_removes_too_small_notice(shapes_path):
    with Terminal([*APP_COMMAND, shapes_path], size=(50, 12)) as terminal:
        terminal.wait_for_text("Too small: 50×12")
        terminal.resize(140, 40)
        terminal.wait_until(lambda: "q quit" in terminal.text.splitlines()[39])
        assert "Too small" not in terminal.text


def test_markup_and_escapes_in_labels_are_displayed_literally(tmp_path, samples):
    names = ["x[/]y", "\x1b]0;a\x07", "燕子[b]"]
    tui_nn.save(
        tui_nn.Patterns(tui_nn.load(samples / "shapes.pkl").cells, names), tmp_path / "[b].pkl"
    )
    with Terminal([*APP_COMMAND, tmp_path / "[b].pkl"], size=(140, 40)) as terminal:
        terminal.wait_for_text("Pick a class")
        terminal.send_keys("t")
        terminal.wait_for_text("3 of 3 right")
        for expected_text in ("x[/]y", "\\x1b]0;a\\x07", "燕子[b]", "[b].pkl"):
            assert expected_text in terminal.text
        terminal.send_keys("1n")
        terminal.wait_for_text("or to rename \\x1b]0;a\\x07")
        assert b"\x1b]0;a" not in terminal.received


def test_output_is_zero_when_idle_and_small_for_toggle(shapes_path):
    with Terminal([*APP_COMMAND, shapes_path]) as terminal:
        terminal.wait_for_text("Pick a class")
        terminal.send_keys("t")
        terminal.wait_for_text("3 of 3 right")
        terminal.drain(0.5)
        idle_byte_count = len(terminal.received)
        terminal.drain(1.2)
        assert len(terminal.received) == idle_byte_count
        terminal.send_keys(" ")
        terminal.wait_for_text("█████")
        terminal.drain(0.3)
        assert len(terminal.received) - idle_byte_count <= 1500


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_prediction_is_displayed_in_tmux(shapes_path, tmp_path):
    tmux = ["tmux", "-u", "-f", "/dev/null", "-S", str(tmp_path / "socket")]
    with Terminal([*tmux, "new", *APP_COMMAND, shapes_path], env={"TMUX": ""}) as terminal:
        try:
            terminal.wait_for_text("Pick a class")
            terminal.send_keys(TAB + ENTER + "t")
            terminal.wait_until(
                lambda: (
                    "Looks like swallow"
                    in subprocess.check_output([*tmux, "capture-pane", "-p"], text=True)
                )
            )
        finally:
            subprocess.run([*tmux, "kill-server"], check=True)


@pytest.mark.parametrize("exit_method", ["hang-up", "nohup", "stalled hang-up", "stalled SIGTERM"])
def test_unsaved_edits_are_rescued_and_announced(shapes_path, exit_method):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN if exit_method == "nohup" else signal.SIG_DFL)

    shapes_path.chmod(0o444)
    with Terminal([*APP_COMMAND, shapes_path], prepare=prepare) as terminal:
        make_unsaved_edit(terminal)
        processes = terminal.list_processes()
        if "stalled" in exit_method:
            stall_output(terminal)
        terminal.process.terminate() if "SIGTERM" in exit_method else terminal.hang_up()
        assert not find_running_processes(processes, 10)
    [rescue_path] = rescues.list_rescue_files()
    assert len(tui_nn.load(rescue_path)) == 4
    with Terminal([*APP_COMMAND, shapes_path]) as terminal:
        terminal.wait_for_text("Unsaved edits from last time")
        terminal.send_keys("orescued")
        terminal.wait_until(lambda: "rescued unsaved edits" in terminal.text)
    assert not rescues.list_unannounced_rescue_files()
