"""Saving real files where the system refuses a call, as network shares and FAT drives do."""

import errno
import fcntl
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tui_nn
from tui_nn import Patterns, UserError, storage
from tui_nn.explain.exercises import generate_exercise
from tui_nn.workspace import edits, exercises
from tui_nn.workspace import paths as paths_module
from tui_nn.workspace.document import Document


@pytest.fixture
def path(tmp_path):
    (tmp_path / "share").mkdir()
    return tmp_path / "share" / "mine.pkl"


@pytest.fixture(autouse=True)
def umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def inject_error(monkeypatch, path):
    """Makes a call fail for the share's directory, or for the files in it."""

    def inject_error(call, target_type, code):
        module = fcntl if call == "flock" else os
        original_function = getattr(module, call)

        def call_or_raise(path_or_descriptor, *arguments, **keywords):
            target_exists = os.path.exists(path_or_descriptor)  # noqa: PTH110 - it may be a descriptor
            status = os.stat(path_or_descriptor) if target_exists else None  # noqa: PTH116
            if (
                target_type == "directory"
                and status
                and os.path.samestat(status, path.parent.stat())
            ):
                raise OSError(code, os.strerror(code))
            if target_type == "file" and status and stat.S_ISREG(status.st_mode):
                raise OSError(code, os.strerror(code))
            return original_function(path_or_descriptor, *arguments, **keywords)

        monkeypatch.setattr(module, call, call_or_raise)

    return inject_error


def store_sample(document):
    document.apply_edit(
        edits.make_store_edit(np.ones((5, 5)), document.data.get_label_by_name("a"))
    )
    return len(tui_nn.load(document.path))


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    "failure",
    [
        ("fsync", "directory", errno.EINVAL),
        ("fsync", "directory", errno.EIO),
        ("fsync", "file", errno.EINVAL),
        ("fsync", "file", errno.ENOTSUP),
        ("fchmod", "file", errno.EPERM),
        ("fchown", "file", errno.EPERM),
        ("flock", "directory", errno.ENOLCK),
        ("flock", "directory", errno.EBADF),
        ("open", "directory", errno.EACCES),
        ("listdir", "directory", errno.EACCES),
    ],
    ids=lambda failure: f"{failure[0]}-{failure[1]}-{errno.errorcode[failure[2]]}",
)
def test_each_edit_is_saved_once(path, inject_error, failure):
    inject_error(*failure)
    document = Document.open(path)
    assert [(store_sample(document), document.save_error) for _ in range(3)] == [
        (n, None) for n in (1, 2, 3)
    ]
    assert not document.has_unsaved_edits


def test_save_succeeds_when_completed_rename_reports_error(path, monkeypatch):
    document, replace = Document.open(path), Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: [replace(*paths) for _ in range(2)])
    assert [(store_sample(document), document.save_error) for _ in range(2)] == [
        (1, None),
        (2, None),
    ]


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("code", [errno.EIO, errno.ENOSPC, errno.ENOENT])
def test_failed_save_preserves_file_and_pending_edit(path, monkeypatch, call, code):
    def raise_error(*_):
        raise OSError(code, os.strerror(code))

    document = Document.open(path)
    with monkeypatch.context() as patch:
        patch.setattr(os, call, raise_error)
        assert store_sample(document) == 0 and "Cannot save" in str(document.save_error)
    assert list(path.parent.iterdir()) == [path]
    assert store_sample(document) == 2


@pytest.mark.parametrize("call", ["flock", "open"])
def test_lock_falls_back_to_ancestor_directory(path, inject_error, monkeypatch, call):
    monkeypatch.setattr(storage, "LOCK_TIMEOUT_SECONDS", 0.05)
    inject_error(call, "directory", errno.ENOTSUP)
    document = Document.open(path)
    with storage.lock_directory(path):
        assert store_sample(document) == 0 and "locked" in str(document.save_error)
    assert store_sample(document) == 2


@pytest.mark.parametrize(("before", "after"), [(0o600, 0o600), (0o640, 0o600), (0o644, 0o644)])
def test_chmod_failure_does_not_widen_permissions(path, inject_error, before, after):
    document = Document.open(path)
    path.chmod(before)
    inject_error("fchmod", "file", errno.EPERM)
    assert store_sample(document) == 1 and get_mode(path) == after


def test_save_fails_if_temporary_file_cannot_be_private(path, inject_error, monkeypatch):
    document, original_function = Document.open(path), os.open
    path.chmod(0o600)
    inject_error("fchmod", "file", errno.EPERM)
    monkeypatch.setattr(
        os, "open", lambda name, flags, mode=0: original_function(name, flags, 0o644)
    )
    assert store_sample(document) == 0 and "private" in str(document.save_error)
    assert get_mode(path) == 0o600 and list(path.parent.iterdir()) == [path]


def test_chown_failure_does_not_transfer_group_permissions(path, inject_error):
    document = Document.open(path)
    groups = {1, 2} if os.geteuid() == 0 else set(os.getgroups())
    if not (other_groups := groups - {path.stat().st_gid}):
        pytest.skip("this user is in one group only")
    os.chown(path, -1, min(other_groups))
    path.chmod(0o660)
    assert store_sample(document) == 1 and (path.stat().st_gid, get_mode(path)) == (
        min(other_groups),
        0o660,
    )
    inject_error("fchown", "file", errno.EPERM)
    assert store_sample(document) == 2 and get_mode(path) == 0o600


def test_stale_temporary_file_does_not_block_save(path):
    path.with_name(f".{path.name}.tui-nn-draft-{os.getpid()}").write_text("half")
    tui_nn.save(Patterns.create_empty((5, 5)), path)
    assert store_sample(Document.open(path)) == 1
    assert list(path.parent.iterdir()) == [path]


def test_closed_standard_input_reports_error():
    command = ["sh", "-c", '"$0" -m tui_nn show - <&-', sys.executable]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 1
    assert process.stderr.startswith("tui-nn: Standard input is closed.")


def test_deleted_working_directory_keeps_unsaved_edits(path, tmp_path, monkeypatch):
    monkeypatch.chdir(path.parent)
    document = Document.open(Path(path.name))
    path.unlink()
    path.parent.rmdir()
    document.apply_edit(
        edits.make_store_edit(np.ones((5, 5)), document.data.get_label_by_name("a"))
    )
    assert document.has_unsaved_edits and "mine.pkl" in str(document.save_error)
    with pytest.raises(UserError, match="working directory no longer exists"):
        storage.write_bytes("other.pkl", b"")
    document.save_as(tmp_path / "rescued.pkl")
    assert len(tui_nn.load(tmp_path / "rescued.pkl")) == 1


@pytest.mark.parametrize("is_supported", [True, False])
def test_full_sync_is_used_where_the_platform_has_it(path, monkeypatch, is_supported):
    calls = []

    def call_fcntl(descriptor, command):
        if not is_supported:
            raise OSError(errno.ENOTSUP, "not supported")
        calls.append(command)

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", call_fcntl)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
    storage.write_bytes(path, b"content")
    assert calls == [51 if is_supported else "fsync"] * 2  # The file, then its directory


@pytest.mark.parametrize("exists", [False, True])
def test_data_directory_is_private_after_saving_an_exercise(exists):
    if exists:
        paths_module.get_data_directory().mkdir(0o755, parents=True)
    exercises.save_exercise(generate_exercise(seed=1))
    assert get_mode(paths_module.get_data_directory()) == 0o700
