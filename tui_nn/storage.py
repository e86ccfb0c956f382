"""Size-limited reads, atomic and durable writes, and an inter-process lock for saving."""

import errno
import fcntl
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tui_nn import limits
from tui_nn.errors import UserError

PathLike = str | os.PathLike[str]
FileSignature = tuple[int, int, int]
LOCK_TIMEOUT_SECONDS = (
    3.0  # Lock timeout. A longer one tolerates slower saves, but blocks the app longer.
)
_LOCK_POLL_SECONDS = 0.002
# Error codes for an operation that the file system does not support, as opposed to one that failed.
_UNSUPPORTED_ERRNOS = {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}


def read_bytes(path: PathLike) -> bytes:
    """Return the content of `path`, or of standard input for `-`, up to MAX_FILE_BYTES."""
    if str(path) == "-" and sys.stdin is None:
        raise UserError("Standard input is closed.", "Give a file name, or pipe the data in.")
    try:
        if str(path) == "-":
            content = _read_to_limit(sys.stdin.fileno())
        else:
            with Path(path).open("rb") as file:
                _check_size(os.fstat(file.fileno()).st_size, path)
                content = _read_to_limit(file.fileno())
    except OSError as error:
        raise UserError(
            f"Cannot read {path}: {_format_os_error(error)}.", "Check the name and its permissions."
        ) from error
    _check_size(len(content), path)
    return content


def write_bytes(path: PathLike, content: bytes, permissions_from: Path | None = None) -> None:
    """Replace `path` atomically, so that a crash leaves either the old or the new content.

    The file keeps its permissions, or takes those of the file `like`. If UserError is raised, the
    file is unchanged.
    """
    _check_size(len(content), path)
    target = resolve_path(path)
    # The suffix is random, because process ids are reused and can be equal on two machines.
    temporary_path = target.with_name(_get_temporary_prefix(target) + os.urandom(6).hex())
    try:
        _write_temporary_file(
            temporary_path, content, _stat_writable_file(permissions_from or target)
        )
        try:
            temporary_path.replace(target)
        except FileNotFoundError:  # NFS reports this when it retries a successful rename.
            if target.read_bytes() != content:
                raise
    except OSError as error:
        raise _make_save_error(path, error) from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()
    # The file is already saved, and network file systems often cannot sync a directory.
    with suppress(OSError), _open_directory(target.parent) as directory_descriptor:
        sync_file(directory_descriptor)


def sync_file(descriptor: int) -> None:
    """Flush a file or directory to the storage device, if the file system supports that."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):  # macOS's fsync skips the drive's cache.
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED_ERRNOS | {errno.ENOTTY}:
                raise
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED_ERRNOS:
            raise


def check_writable(path: Path) -> None:
    """Raise UserError if `write_bytes` could not replace `path`."""
    try:
        _stat_writable_file(path)
    except OSError as error:
        raise _make_save_error(path, error) from error


def resolve_path(path: PathLike) -> Path:
    """Return `path` as an absolute path, with symlinks resolved."""
    try:
        return Path(os.path.realpath(path))
    except OSError as error:
        raise UserError(
            f"Cannot find {path}: the working directory no longer exists.",
            "Change to another directory, or give an absolute path.",
        ) from error


def make_directory(path: Path, mode: int = 0o777) -> None:
    try:
        path.mkdir(mode, parents=True, exist_ok=True)
    except OSError as error:
        raise _make_save_error(path, error) from error


def get_file_signature(path: Path) -> FileSignature | None:
    """Return the inode, size and modification time of `path`, or None if it does not exist."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def lock_directory(path: Path) -> Iterator[None]:
    """Hold an exclusive lock that prevents other processes from saving `path`.

    The lock is on the parent directory, because each save replaces the file, and a lock file would
    remain on disk. The kernel releases the lock when the process exits. If the directory cannot be
    opened or locked, as on some network file systems, the nearest ancestor is used.
    """
    target = resolve_path(path)
    try:
        with ExitStack() as exit_stack:
            for directory in target.parents:
                try:
                    _acquire_lock(exit_stack.enter_context(_open_directory(directory)))
                    break
                except OSError as error:
                    if error.errno == errno.EBUSY:
                        raise
            _remove_temporary_files(target)
            yield
    except OSError as error:
        raise _make_save_error(path, error) from error


def _acquire_lock(directory_descriptor: int) -> None:
    """Lock the directory, or raise OSError(EBUSY) after LOCK_TIMEOUT_SECONDS."""
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    while True:
        try:
            return fcntl.flock(directory_descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise OSError(errno.EBUSY, "another program has it locked") from None
            time.sleep(_LOCK_POLL_SECONDS)


def _write_temporary_file(
    temporary_path: Path, content: bytes, original_status: os.stat_result | None
) -> None:
    mode = _restrict_group_permissions(original_status.st_mode) if original_status else 0o666
    with open(temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if original_status:
            _copy_permissions(file.fileno(), original_status)
        file.write(content)
        file.flush()
        sync_file(file.fileno())


def _copy_permissions(descriptor: int, original_status: os.stat_result) -> None:
    """Copy ownership and mode where supported. Raise OSError if read access would widen."""
    with suppress(OSError):  # Only root can keep another user's ownership.
        os.fchown(
            descriptor, original_status.st_uid if os.geteuid() == 0 else -1, original_status.st_gid
        )
    is_same_group = os.fstat(descriptor).st_gid == original_status.st_gid
    try:
        os.fchmod(
            descriptor,
            stat.S_IMODE(original_status.st_mode)
            if is_same_group
            else _restrict_group_permissions(original_status.st_mode),
        )
    except OSError as error:  # FAT and SMB give every file the same mode.
        if os.fstat(descriptor).st_mode & ~original_status.st_mode & (stat.S_IRGRP | stat.S_IROTH):
            raise OSError(errno.EPERM, "the file system cannot keep it private") from error


def _restrict_group_permissions(mode: int) -> int:
    """Return `mode` without the group permissions that other users lack."""
    return mode & (stat.S_IRWXU | (mode & stat.S_IRWXO) << 3 | stat.S_IRWXO)


def _get_temporary_prefix(target: Path) -> str:
    return f".{target.name[:50]}.tui-nn-draft-"


def _remove_temporary_files(target: Path) -> None:
    """Delete the temporary files that interrupted saves of `target` left."""
    prefix = _get_temporary_prefix(target)
    with suppress(OSError):  # A submission directory can be writable but not readable.
        for name in os.listdir(target.parent):  # noqa: PTH208 - a Path for each name is slow
            if name.startswith(prefix):
                with suppress(OSError):
                    (target.parent / name).unlink()


@contextmanager
def _open_directory(directory: Path) -> Iterator[int]:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        with suppress(OSError):  # Nothing was written through it.
            os.close(descriptor)


def _stat_writable_file(target: Path) -> os.stat_result | None:
    """Return the status of `target`, or None if it is absent. Raise OSError if it is unwritable."""
    try:
        status = target.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not an ordinary file")
    # Renaming would succeed over a read-only file, and root may write anything.
    if not status.st_mode & 0o222 or not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    return status


def _read_to_limit(descriptor: int) -> bytes:
    chunks, size = [], 0
    chunk_size = max(os.fstat(descriptor).st_size, 1 << 16)
    while size <= limits.MAX_FILE_BYTES and (chunk := os.read(descriptor, chunk_size)):
        chunks.append(chunk)
        size += len(chunk)
    return b"".join(chunks)


def _check_size(size: int, path: PathLike) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise UserError(
            f"{path} is over the limit of {limits.MAX_FILE_BYTES >> 20} MB per file.",
            "Use a subset of the data.",
        )


def _format_os_error(error: OSError) -> str:
    reason = error.strerror or str(error)
    return reason[:1].lower() + reason[1:]


def _make_save_error(path: PathLike, error: OSError) -> UserError:
    return UserError(f"Cannot save {path}: {_format_os_error(error)}.", "Choose another path.")
