"""An open data file. Each edit is saved at once, merged with the edits of other windows."""

import itertools
import os
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from tui_nn import storage
from tui_nn.data import Data
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats import writing
from tui_nn.formats.load_result import LoadResult, reject_unused_options
from tui_nn.formats.read_options import ReadOptions, ReadProgressCallback
from tui_nn.formats.writing import check_native_suffix
from tui_nn.importers import loading
from tui_nn.workspace import edits, rescues, saved_options, saved_read_options
from tui_nn.workspace import paths as paths_module
from tui_nn.workspace.edits import Edit
from tui_nn.workspace.revision import EditConflictError, Revision


class Document:
    """The data of one file, with its undo history and its unsaved edits."""

    def __init__(
        self, path: Path, load_result: LoadResult, options: ReadOptions | None = None
    ) -> None:
        self.path = paths_module.make_absolute(path)
        self.load_result = load_result
        self.options = options or ReadOptions()
        self.revision = Revision.from_data(load_result.data)
        self._saved_revision = self.revision  # The revision on disk
        self.is_saved_in_place = load_result.is_saved_in_place
        self.save_error: UserError | None = None  # The error that prevented the last save
        self.is_new = False
        self.damaged_copy_path: Path | None = None  # Backup of a damaged file
        # The conflict that discarded an unsaved edit
        self.discarded_edit_error: EditConflictError | None = None
        self._is_damaged = load_result.is_damaged
        self._rescue_lock = threading.RLock()
        self._last_rescue: tuple[Data, Path | None] | None = None
        self._unsaved_edits: list[Edit] = []
        self._undo_stack: list[Edit] = []
        self._redo_stack: list[Edit] = []
        self._file_signature: storage.FileSignature | None = None
        self._checksum: int | None = None  # Hash of the bytes of `_saved_revision`

    @classmethod
    def open(
        cls,
        path: Path | None,
        options: ReadOptions | None = None,
        progress_callback: ReadProgressCallback | None = None,
        saved_action: str | None = None,
    ) -> Document:
        """Open `path`, creating the file if it is missing. None opens the default sample file."""
        options = options or ReadOptions()
        path, example_path = paths_module.resolve_edit_path(path)
        if os.path.exists(path):  # noqa: PTH110 - Path.exists raises without permission
            # Read the signature first, so that a change during loading makes the next save reload.
            file_signature = storage.get_file_signature(path)
            checksum = hash(storage.read_bytes(path)) if path.is_file() else None
            load_result, options, _ = saved_read_options.load_with_saved_options(
                path, options, progress_callback, saved_action
            )
            reject_unused_options(load_result)
            if load_result.data.signature.input_count == 0:
                load_result = replace(load_result, data=options.create_empty_data(path))
            document = cls(path, load_result, options)
            document._file_signature, document._checksum = file_signature, checksum
            return document
        if not example_path:
            return cls.create(path, options.create_empty_data(path))
        document = cls(path, loading.load_file(example_path))
        with suppress(UserError):  # The save below reports it.
            paths_module.make_data_directory(path.parent)
        document._commit_edit(())
        return document

    @classmethod
    def create(cls, path: Path, data: Data) -> Document:
        """Create the file `path` with `data`. Raise UserError if it cannot be written."""
        check_native_suffix(data, path)
        document = cls(path, LoadResult(data, "a new file", is_saved_in_place=True))
        document.is_new = True
        document._commit_edit(())
        if document.save_error:
            raise document.save_error
        saved_options.delete_record(path)  # It belongs to an earlier file of this name.
        return document

    @property
    def data(self) -> Data:
        return self.revision.data

    @property
    def has_unsaved_edits(self) -> bool:
        return any(self._unsaved_edits)

    def get_row_ids(self, indices: list[int]) -> Array:
        """Return the ids by which edits refer to the rows at `indices`."""
        return self.revision.ids[indices]

    def apply_edit(self, edit: Edit) -> None:
        """Apply `edit`, save the file, and push the inverse edit on the undo stack."""
        if inverse_edit := self._commit_edit(edit):
            self._undo_stack.append(inverse_edit)
            self._redo_stack.clear()

    def undo(self) -> bool:
        """Revert the last edit. Return False if the undo stack is empty."""
        return self._apply_from_stack(self._undo_stack, self._redo_stack)

    def redo(self) -> bool:
        """Reapply the last reverted edit. Return False if the redo stack is empty."""
        return self._apply_from_stack(self._redo_stack, self._undo_stack)

    def retry_save(self) -> None:
        self._commit_edit(())

    def reload_if_changed(self) -> bool:
        """Merge the edits that other windows have saved, and return whether the data changed."""
        previous_data = self.data
        if self.is_saved_in_place and storage.get_file_signature(self.path) != self._file_signature:
            with suppress(UserError):  # The next save reports it.
                self._merge_external_changes()
        return self.data is not previous_data

    def save_as(self, path: Path) -> None:
        """Write the data to `path`, replacing any file, and save later edits there too."""
        check_native_suffix(self.data, path)
        with storage.lock_directory(path):
            self._write_file(path)
        saved_options.delete_record(path)
        self.path = paths_module.make_absolute(path)
        self.options = ReadOptions()
        self.is_saved_in_place = True
        self._is_damaged = False

    def rescue_unsaved_edits(self) -> str:
        """Write the unsaved edits to a rescue file, and return a message with its path.

        A repeated call without further edits writes no second file.
        """
        with self._rescue_lock:
            if not self.has_unsaved_edits:
                return ""
            data = self.data
            if not self._last_rescue or self._last_rescue[0] is not data:
                content = writing.encode_data(data)
                path = rescues.write_rescue_file(self.path.stem, data.suffix, content)
                self._last_rescue = data, path
            copy_path = self._last_rescue[1]
        return (
            f"Your unsaved edits are in {copy_path}."
            if copy_path
            else "Some edits could not be saved."
        )

    def _apply_from_stack(self, source: list[Edit], destination: list[Edit]) -> bool:
        """Commit the last edit of `source`, and push its inverse on `destination`."""
        if not source:
            return False
        try:
            destination.append(self._commit_edit(source[-1]))
        except EditConflictError:
            source.pop()  # Otherwise it would block the earlier edits.
            raise
        source.pop()
        return True

    def _commit_edit(self, edit: Edit) -> Edit:
        """Apply `edit`, save the file, and return the inverse edit.

        If saving fails, the edit stays applied in memory and `save_error` holds the cause.
        """
        with ExitStack() as exit_stack:
            save_error = None
            try:
                if not self.is_saved_in_place:
                    raise UserError(
                        f"{self.path.name} is in an imported format, which is never rewritten.",
                        "Choose where to save.",
                    )
                exit_stack.enter_context(storage.lock_directory(self.path))
                self._merge_external_changes()
            except UserError as error:
                save_error = error
            self.revision, inverse_edit = edits.apply_edit(edit, self.revision)
            self._unsaved_edits.append(edit)
            self.save_error = save_error
            if not save_error:
                try:
                    self._back_up_damaged_file()
                    self._write_file(self.path)
                except UserError as error:
                    self.save_error = error
        return inverse_edit

    def _merge_external_changes(self) -> None:
        """Reload the file if its content changed, and reapply the unsaved edits to it."""
        self._file_signature = storage.get_file_signature(self.path)
        content = storage.read_bytes(self.path) if self._file_signature else b""
        # A file that was deleted or emptied is simply written again.
        if not content or hash(content) == self._checksum:
            return
        disk_result = loading.load_file(self.path, self.options)
        if not disk_result.is_saved_in_place:
            raise UserError(
                f"Another program has rewritten {self.path.name} in a read-only format.",
                "Save the data to a different path.",
            )
        self.data.check_compatible(disk_result.data)
        if disk_result.is_damaged:
            recovery_edit = edits.make_add_edit(
                self.revision.select_missing_rows(disk_result.data), self.data
            )
            self.revision, _ = edits.apply_edit(recovery_edit, self.revision)
        else:
            self.revision = self._saved_revision = self._saved_revision.match_row_ids(
                disk_result.data
            )
            for edit in list(self._unsaved_edits):
                try:
                    self.revision, _ = edits.apply_edit(edit, self.revision)
                except EditConflictError as conflict:
                    self._unsaved_edits.remove(edit)
                    self.discarded_edit_error = EditConflictError(
                        conflict.message, "Your unsaved edit of it was discarded."
                    )
        self._checksum, self._is_damaged = hash(content), disk_result.is_damaged

    def _back_up_damaged_file(self) -> None:
        """Copy a damaged, non-empty file to PATH.damaged-N before it is overwritten."""
        if (
            self._is_damaged
            and (file_signature := storage.get_file_signature(self.path))
            and file_signature[1]
        ):
            candidate_paths = (f"{self.path}.damaged-{number}" for number in itertools.count(1))
            copy_path = Path(next(name for name in candidate_paths if not os.path.lexists(name)))
            storage.write_bytes(
                copy_path, storage.read_bytes(self.path), permissions_from=self.path
            )
            self.damaged_copy_path, self._is_damaged = copy_path, False

    def _write_file(self, path: Path) -> None:
        content = writing.encode_data(self.data)
        storage.write_bytes(path, content)
        self._file_signature, self._checksum = storage.get_file_signature(path), hash(content)
        self._saved_revision = self.revision
        self._unsaved_edits.clear()
        self.save_error = None
