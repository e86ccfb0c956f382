"""The report's output directory: generated content is replaced, and user edits are preserved."""

import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from tui_nn import __version__, storage
from tui_nn.errors import UserError

PAGE_NAME = "report.md"
RECORD_NAME = ".tui-nn-report.json"
_RECORD_VERSION = 1
_CONCLUSIONS = "## Conclusions"
_SIGNATURE = f"Made by tui-nn {__version__}. Making it again keeps what you add to this page."
# Without a record, a page is identified by its signature, and its files by its links.
_ANY_SIGNATURE = re.compile(r"^Made by tui-nn \S+ Making it again [^.\n]*\.", re.M)
_FILE_REFERENCE = re.compile(
    r"^!\[.*\]\(([\w-]+\.png)\)|\(\[([\w-]+\.(?:csv|json))\]\(\2\)\)"
    r"|^tui-nn report .*?\b(input\.\w+)",
    re.M,
)


@dataclass(frozen=True)
class WrittenReport:
    page_path: Path
    notes: list[str]  # Messages about preserved user edits


@dataclass(frozen=True)
class _Record:
    """The content that the previous report wrote. None means unknown."""

    checksums: dict[str, str | None]
    parts: list[str] | None  # Markdown parts of the page, up to and including the signature


def contains_report(directory: Path) -> bool:
    """Return whether `directory` contains files of a previous report."""
    return bool(_find_previous_report(directory).checksums)


class OutputDirectory:
    """The destination of a report, validated on construction.

    `inputs` are the paths that the report reads, which it must not replace.
    """

    def __init__(self, path: Path, inputs: Sequence[str], force: bool) -> None:
        self._path, self._force = path, force
        self._input_paths = [name for name in inputs if name != "-"]
        existing_path = next(
            ancestor
            for ancestor in (path, *storage.resolve_path(path).parents)
            if os.path.lexists(ancestor)
        )
        if not (os.access(existing_path, os.W_OK | os.X_OK) and existing_path.is_dir()):
            raise UserError(
                f"{existing_path} is not a writable directory.",
                "Choose another output directory.",
            )
        self._load_previous_record()

    def check_replaceable(self, names: Iterable[str]) -> None:
        """Raise UserError if a file in `names` is an input, a user's file or read-only."""
        for path in (self._path / name for name in names if os.path.lexists(self._path / name)):
            if self._is_input(path):
                raise UserError(
                    f"The report would replace its input, {path}.", "Choose another directory."
                )
            if path.name not in self._previous.checksums:
                raise UserError(
                    f"The report would replace {path}, which no report wrote.",
                    "Choose another directory, or rename that file.",
                )
            storage.check_writable(path)

    def write_report(self, parts: Sequence[str], files: Mapping[str, bytes]) -> WrittenReport:
        """Write `files` and a page of `parts`, merged with user text from the previous page."""
        parts = [*parts, _SIGNATURE]
        storage.make_directory(self._path)
        with storage.lock_directory(self._path / PAGE_NAME):
            self._load_previous_record()  # The directory may have changed during training.
            self.check_replaceable([*files, PAGE_NAME])
            page, is_lossless = self._merge_page(parts)
            checksums: dict[str, str | None] = {
                name: _compute_checksum(files[name]) for name in files
            }
            checksums[PAGE_NAME] = None  # Edits to the page are detected from its parts.
            # Record the names first, so that an interrupted report can be regenerated.
            previous = self._previous
            self._save_record(
                checksums | previous.checksums,
                previous.parts if PAGE_NAME in previous.checksums else parts,
            )
            edited_names = [name for name in files if self._has_user_edits(name, checksums[name])]
            backup_names = [
                self._back_up_file(name)
                for name in (edited_names if is_lossless else [PAGE_NAME, *edited_names])
            ]
            retained_names = self._remove_stale_files(
                previous.checksums.keys() - checksums.keys(), page
            )
            for name, content in {**files, PAGE_NAME: page.encode()}.items():
                storage.write_bytes(self._path / name, content)
            self._save_record(
                checksums | {name: previous.checksums[name] for name in retained_names}, parts
            )
            return WrittenReport(
                self._path / PAGE_NAME,
                list(self._describe_preserved_files(backup_names, retained_names)),
            )

    def _load_previous_record(self) -> None:
        """Load the previous report's record. Raise UserError if there is one and `force` is off."""
        self._previous = _find_previous_report(self._path)
        if self._previous.checksums and not self._force:
            raise UserError(
                f"{self._path} already contains a report.",
                "Choose another directory, or add --force.",
            )

    def _merge_page(self, parts: list[str]) -> tuple[str, bool]:
        """Return the new page, and whether it preserves all user edits to the previous one."""
        previous_content = (
            storage.read_bytes(self._path / PAGE_NAME)
            if PAGE_NAME in self._previous.checksums
            else b""
        )
        try:
            text = previous_content.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            return _join_page(parts, ""), False
        if self._previous.parts is not None:
            return _merge_user_text(text, self._previous.parts, parts)
        body, *conclusions = _ANY_SIGNATURE.split(text, maxsplit=1)
        return _join_page(parts, "".join(conclusions)), body.strip() in (
            "",
            "\n\n".join(parts[:-1]),
        )

    def _is_input(self, path: Path) -> bool:
        for name in self._input_paths:
            with suppress(OSError):
                if path.samefile(name):
                    return True
        return False

    def _has_user_edits(self, name: str, new_checksum: str | None = None) -> bool:
        """Return whether file `name` matches neither its recorded checksum nor `new_checksum`."""
        if name not in self._previous.checksums:
            return False
        current_checksum = _compute_checksum(storage.read_bytes(self._path / name))
        return current_checksum not in (self._previous.checksums[name], new_checksum)

    def _back_up_file(self, name: str) -> str:
        """Copy file `name` to an unused backup name, and return that name."""
        path = self._path / name
        candidates = (path.with_stem(f"{path.stem}.kept-{number}") for number in itertools.count(1))
        backup_path = next(
            backup_path for backup_path in candidates if not os.path.lexists(backup_path)
        )
        storage.write_bytes(backup_path, storage.read_bytes(path), permissions_from=path)
        return backup_path.name

    def _remove_stale_files(self, names: Iterable[str], page: str) -> list[str]:
        """Delete the files in `names`, except edited or referenced ones, which are returned."""
        retained_names = []
        for name in sorted(names):
            if (
                f"]({name}" in page
                or self._is_input(self._path / name)
                or self._has_user_edits(name)
            ):
                retained_names.append(name)
            else:
                (self._path / name).unlink()
        return retained_names

    def _save_record(self, checksums: dict[str, str | None], parts: list[str] | None) -> None:
        record = {"version": _RECORD_VERSION, "checksums": checksums, "parts": parts}
        content = json.dumps(record, indent=1, sort_keys=True).encode()
        # The record contains the page's text, so it gets the page's permissions.
        permissions_source = (
            self._path / PAGE_NAME if PAGE_NAME in self._previous.checksums else None
        )
        storage.write_bytes(self._path / RECORD_NAME, content, permissions_source)

    def _describe_preserved_files(
        self, backup_names: list[str], retained_names: list[str]
    ) -> Iterator[str]:
        if backup_names and self._previous.parts is None:
            yield (
                "There is no record of what you changed in the earlier report, so its files are "
                f"kept as {', '.join(backup_names)}."
            )
        elif backup_names:
            yield (
                f"Changes of yours that the new report lacks are kept in {', '.join(backup_names)}."
            )
        if edited_names := [
            name
            for name in retained_names
            if self._previous.checksums[name] and self._has_user_edits(name)
        ]:
            yield f"Not made again, and left as you changed it: {', '.join(edited_names)}."


def _find_previous_report(directory: Path) -> _Record:
    """Return the record of the report in `directory`, limited to the files that still exist."""
    try:
        record = _read_record(directory) or _infer_record(directory)
        with os.scandir(directory) as entries:
            existing_names = {
                entry.name for entry in entries if entry.is_file(follow_symlinks=False)
            }
    except OSError, UserError:
        return _Record({}, None)
    return _Record(
        {name: checksum for name, checksum in record.checksums.items() if name in existing_names},
        record.parts,
    )


def _read_record(directory: Path) -> _Record | None:
    with suppress(ValueError):  # Missing or damaged
        match json.loads(storage.read_bytes(directory / RECORD_NAME)):
            case {"version": version, "checksums": dict(checksums), "parts": [*_] | None as parts}:
                if version == _RECORD_VERSION and all(
                    isinstance(part, str) for part in parts or ()
                ):
                    return _Record(checksums, parts)
    return None


def _infer_record(directory: Path) -> _Record:
    """Infer a record from the page, for a report from 0.1.0 or one copied without its record."""
    text = storage.read_bytes(directory / PAGE_NAME).decode(errors="replace")
    if not (signature := _ANY_SIGNATURE.search(text)):
        return _Record({}, None)
    linked_names = (
        "".join(groups) for groups in _FILE_REFERENCE.findall(text, 0, signature.start())
    )
    return _Record(dict.fromkeys([PAGE_NAME, *linked_names]), None)


def _compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _merge_user_text(text: str, old_parts: list[str], new_parts: list[str]) -> tuple[str, bool]:
    """Merge what `text` adds to `old_parts` into `new_parts`; return (page, is_lossless).

    Text that replaces an old part is not merged, because it may be a rewording with stale values.
    """
    lines = text.split("\n")
    insertions: dict[int, list[str]] = {}
    is_lossless, line_index, expected_index = True, 0, 0
    for index, start, end in _find_unchanged_parts(lines, old_parts):
        if user_text := _strip_blank_lines("\n".join(lines[line_index:start])):
            if index == expected_index:
                insertions.setdefault(_map_insertion_index(index, old_parts, new_parts), []).append(
                    user_text
                )
            else:
                is_lossless = False
        line_index, expected_index = end, index + 1
    conclusions = "\n".join(lines[line_index:])
    if expected_index < len(old_parts):  # No signature: only the heading marks the user's text.
        before, heading, after = f"\n{conclusions}".partition(f"\n{_CONCLUSIONS}")
        is_lossless, conclusions = is_lossless and not before.strip(), heading + after
    parts = [
        merged_part
        for index, part in enumerate(new_parts)
        for merged_part in (*insertions.get(index, ()), part)
    ]
    return _join_page(parts, conclusions), is_lossless


def _find_unchanged_parts(lines: list[str], parts: list[str]) -> Iterator[tuple[int, int, int]]:
    """Yield (part index, start line, end line) for the `parts` that occur in `lines` in order."""
    stripped_lines = [line.rstrip() for line in lines]  # Editors trim the ends of lines.
    lines_by_part = {part: [line.rstrip() for line in part.split("\n")] for part in parts}
    by_first_line: dict[str, list[str]] = {}
    for part, part_lines in lines_by_part.items():
        by_first_line.setdefault(part_lines[0], []).append(part)
    matches: list[tuple[str, int, int]] = []
    for start, line in enumerate(stripped_lines):
        for part in by_first_line.get(line, ()):
            end = start + len(lines_by_part[part])
            if stripped_lines[start:end] == lines_by_part[part] and not (
                matches and start < matches[-1][2]
            ):
                matches.append((part, start, end))
    matcher = SequenceMatcher(None, parts, [part for part, _, _ in matches], autojunk=False)
    for index, first_match, count in matcher.get_matching_blocks():
        for offset, (_, start, end) in enumerate(matches[first_match : first_match + count]):
            yield index + offset, start, end


def _map_insertion_index(index: int, old_parts: list[str], new_parts: list[str]) -> int:
    """Convert the insertion point `index` in `old_parts` to the matching one in `new_parts`."""
    for _, start, end, new_start, new_end in SequenceMatcher(
        None, old_parts, new_parts, False
    ).get_opcodes():
        if start < index <= end:
            return min(new_start + index - start, new_end, len(new_parts) - 1)
    return 0


def _join_page(parts: list[str], conclusions: str) -> str:
    return (
        "\n\n".join(
            [*parts, _strip_blank_lines(conclusions) or f"{_CONCLUSIONS}\n\n*Write yours here.*"]
        )
        + "\n"
    )


def _strip_blank_lines(text: str) -> str:
    """Strip blank lines around `text`, keeping the first line's indent, which Markdown uses."""
    return re.sub(r"\A\s*\n", "", text).rstrip()
