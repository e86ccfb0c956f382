"""The app through a real OpenSSH server, on loopback, with keys made for the test."""

import getpass
import os
import shlex
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import tui_nn
from tests.support.terminal import (
    APP_COMMAND,
    DOWN,
    ENTER,
    Terminal,
    find_running_processes,
    make_unsaved_edit,
)
from tui_nn.workspace import rescues

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = pytest.mark.skipif(
    not (SSHD and shutil.which("ssh")), reason="OpenSSH's sshd and ssh are not installed"
)


@pytest.fixture
def server(tmp_path):
    for name in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", tmp_path / name], check=True
        )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # Run by root, sshd requires this directory.
    with socket.socket() as probe_socket:
        probe_socket.bind(("127.0.0.1", 0))
        port = probe_socket.getsockname()[1]
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": tmp_path / "host",
        "AuthorizedKeysFile": tmp_path / "user.pub",
        "AuthenticationMethods": "publickey",
        "StrictModes": "no",
        "PidFile": "none",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    log = tmp_path / "sshd.log"
    sshd = subprocess.Popen([SSHD, "-D", "-f", "/dev/null", "-E", log, *options])
    try:
        while not (log.exists() and "listening" in log.read_text()):
            assert sshd.poll() is None, log.read_text()
            time.sleep(0.02)
        known_hosts_path = tmp_path / "known"
        known_hosts_path.write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
        client = ["ssh", "-F", "/dev/null", "-p", str(port), "-i", tmp_path / "user"]
        client += [
            f"-oUserKnownHostsFile={known_hosts_path}",
            "-oBatchMode=yes",
            "-oIdentitiesOnly=yes",
        ]
        yield psutil.Process(sshd.pid), [*client, f"{getpass.getuser()}@127.0.0.1"]
    finally:
        sshd.terminate()
        sshd.wait()


def format_remote_command(home, *arguments):
    return shlex.join(["env", f"HOME={home}", *APP_COMMAND, *map(str, arguments)])


def test_samples_drawn_over_ssh_survive_disconnect(server, home):
    sshd, client = server
    path = home / "strokes.pkl"
    with Terminal([*client, "-t", format_remote_command(home, path)]) as terminal:
        terminal.wait_for_text("No samples")
        terminal.send_mouse_event(4, 4)
        terminal.send_mouse_event(28, 4, code=32)
        terminal.send_mouse_event(28, 4, ending="m")
        terminal.send_keys("nстрілка" + ENTER + ENTER + "c")
        terminal.send_keys((" " + DOWN) * 5 + "n燕子" + ENTER + ENTER + "t")
        terminal.wait_for_text("Looks like 燕子")
        terminal.send_keys("c")
        for x in range(4, 29, 6):
            terminal.click(x, 4)
        terminal.wait_for_text("Looks like стрілка")
        terminal.send_keys("0" + ENTER)
        terminal.wait_for_text("which has 2 samples")
        processes = sshd.children(recursive=True)
        terminal.process.kill()
        assert len(processes) >= 3
        assert not find_running_processes(processes)
    data = tui_nn.load(path)
    assert data.labels == ["стрілка", "燕子", "стрілка"]
    assert data.cells[0, 0].all() and data.cells[1, :, 4].all()


def test_stalled_connection_closing_during_training_terminates_processes(server, home):
    sshd, client = server
    with Terminal([*client, "-t", format_remote_command(home, "--epochs", 1000000)]) as terminal:
        terminal.wait_for_text("Press t to train")
        terminal.send_keys("t")
        terminal.wait_for_text("t stops")
        processes = sshd.children(recursive=True)
        terminal.process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        terminal.process.kill()
        assert not find_running_processes(processes)


def test_ssh_without_terminal_exits_with_hint(server, home):
    completed_process = subprocess.run(
        [*server[1], format_remote_command(home)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=30,
    )
    assert completed_process.returncode == 1
    assert b"ssh -t" in completed_process.stderr


@pytest.mark.parametrize("prefix", ["", "trap '' HUP; "], ids=["default", "nohup"])
def test_disconnect_rescues_unsaved_edits(server, home, samples, prefix):
    sshd, client = server
    path = shutil.copy(samples / "shapes.pkl", home / "mine.pkl")
    path.chmod(0o444)
    with Terminal([*client, "-t", prefix + format_remote_command(home, path)]) as terminal:
        make_unsaved_edit(terminal)
        processes = sshd.children(recursive=True)
        terminal.process.kill()
        assert not find_running_processes(processes, 10)
    assert [len(tui_nn.load(path)) for path in rescues.list_unannounced_rescue_files()] == [4]
