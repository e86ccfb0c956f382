"""Regenerating a report in a directory that contains user edits."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tui_nn import UserError, limits
from tui_nn.cli import main
from tui_nn.report.output_directory import PAGE_NAME, RECORD_NAME, OutputDirectory, contains_report

OUTPUT_DIRECTORY = Path("out")
PLOT = "```text\n1 ┤ ×  \n\n0 ┤    \n```"
USER_TEXT = "Вона вчиться.\n\n    indented = 1\n\n```text\nmy own\n```"
# A page as 0.1.0 wrote it, cut short, with a student's text and picture.
OLD_PAGE = """# Lab report: xor.csv

## Data

**4 rows** ([rows.csv](rows.csv))

A remark in the middle.

## Training

![Training error](error.png)

![My photo](photo.png)

## Making it again

```sh
tui-nn report xor.csv -o out --force --epochs 20 --seed 0
```

Made by tui-nn 0.1.0. Making it again replaces all but the conclusions.

# Висновки

It learns. See [my table](mine.csv).
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_report(score=1, extra_files=(), directory=OUTPUT_DIRECTORY, force=True):
    parts = ["# Lab report", "## Data", PLOT, "## Scores", f"| right |\n| --: |\n| {score} |"]
    parts += [
        f"The error is {score}.",
        *(f"![]({name})" for name in extra_files),
        "## Making it again",
    ]
    files = {name: f"{name} {score}".encode() for name in ("scores.csv", *extra_files)}
    return OutputDirectory(directory, [], force).write_report(parts, files)


def read_output_files(directory=OUTPUT_DIRECTORY):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def read_page(directory=OUTPUT_DIRECTORY):
    return (directory / PAGE_NAME).read_text()


def edit_page(old, new):
    assert old in read_page()
    (OUTPUT_DIRECTORY / PAGE_NAME).write_text(read_page().replace(old, new, 1))


def test_unedited_report_is_replaced_only_with_force():
    write_report(1, ["sweep.png"])
    with pytest.raises(UserError, match="--force"):
        write_report(2, force=False)
    assert write_report(2).notes == []
    write_report(2, directory=Path("fresh"))
    assert read_output_files() == read_output_files(Path("fresh"))


@pytest.mark.parametrize("has_report", [False, True])
@pytest.mark.parametrize(
    "create_user_file", [Path.touch, Path.mkdir, lambda path: path.symlink_to("x")]
)
def test_user_file_is_never_replaced(has_report, create_user_file):
    OUTPUT_DIRECTORY.mkdir()
    if has_report:
        write_report()
    create_user_file(OUTPUT_DIRECTORY / "sweep.png")
    before = set(OUTPUT_DIRECTORY.iterdir())
    assert contains_report(OUTPUT_DIRECTORY) == has_report
    with pytest.raises(UserError, match=r"sweep\.png, which no report wrote"):
        write_report(2, ["sweep.png"])
    assert set(OUTPUT_DIRECTORY.iterdir()) == before
    write_report(2)
    assert before <= set(OUTPUT_DIRECTORY.iterdir())


def test_user_written_page_is_not_treated_as_report():
    assert not contains_report(OUTPUT_DIRECTORY)
    OUTPUT_DIRECTORY.mkdir()
    (OUTPUT_DIRECTORY / PAGE_NAME).write_text("# Lab report: mine\n\n## Conclusions\n")
    assert not contains_report(OUTPUT_DIRECTORY) and not contains_report(
        OUTPUT_DIRECTORY / PAGE_NAME
    )
    with pytest.raises(UserError, match=r"report\.md, which no report wrote"):
        write_report()


def test_emptied_directory_does_not_require_force():
    write_report()
    for path in OUTPUT_DIRECTORY.glob("[!.]*"):
        path.unlink()
    assert write_report(force=False).notes == []


@pytest.mark.parametrize(
    "encode_page",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: "\n".join(line.rstrip() for line in text.splitlines()).encode(),
    ],
    ids=["as it was", "CRLF and BOM", "trimmed"],
)
@pytest.mark.parametrize("heading", ["## Conclusions", "# My conclusions", "### Висновки", ""])
def test_conclusions_are_preserved_under_any_heading(heading, encode_page):
    write_report()
    edit_page("## Conclusions\n\n*Write yours here.*", f"{heading}\n\n{USER_TEXT}")
    (OUTPUT_DIRECTORY / PAGE_NAME).write_bytes(encode_page(read_page()))
    assert write_report(2).notes == []
    assert read_page().endswith(f"\n\n{heading}\n\n{USER_TEXT}\n".replace("\n\n\n\n", "\n\n"))
    assert "The error is 2." in read_page() and read_page().count("# Lab report") == 1


@pytest.mark.parametrize("preceding_text", ["# Lab report", PLOT, "| 1 |", "The error is 1."])
def test_inserted_text_keeps_its_position(preceding_text):
    write_report()
    edit_page(preceding_text, f"{preceding_text}\n{USER_TEXT}")
    (OUTPUT_DIRECTORY / PAGE_NAME).write_text(f"By Ann\n\n{read_page()}")
    assert write_report(2, ["sweep.png"]).notes == []
    if preceding_text != PLOT:
        preceding_text = preceding_text.replace("1", "2")
    assert (
        read_page().startswith("By Ann\n\n# Lab report")
        and f"{preceding_text}\n\n{USER_TEXT}\n\n" in read_page()
    )
    first_files = read_output_files()
    write_report(2, ["sweep.png"])
    assert read_output_files() == first_files


def test_quoted_report_text_is_preserved_as_user_text():
    write_report()
    edit_page("*Write yours here.*", "It said:\n\nThe error is 1.")
    write_report(2)
    assert "The error is 2." in read_page() and read_page().endswith(
        "It said:\n\nThe error is 1.\n"
    )


def test_deleted_part_is_restored_without_backup():
    write_report()
    original_files = read_output_files()
    edit_page(PLOT, "")
    edit_page(read_page()[read_page().index("## Making") : read_page().index("## Conclusions")], "")
    assert write_report().notes == [] and read_output_files() == original_files


@pytest.mark.parametrize(
    ("old", "new"),
    [("is 1.", "is 1, sadly."), ("| --: |", "| --: |\n| mine |"), ("Made by", "Not made by")],
)
def test_reworded_page_is_backed_up(old, new):
    for count in (1, 2):
        write_report()
        edit_page(old, new)
        (OUTPUT_DIRECTORY / PAGE_NAME).write_text(read_page() + f"Thought {count}\n")
        edited_page = read_page()
        (note,) = write_report(2).notes
        assert f"report.kept-{count}.md" in note
        assert (OUTPUT_DIRECTORY / f"report.kept-{count}.md").read_text() == edited_page
        assert new not in read_page() and read_page().endswith(f"Thought {count}\n")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1251"])
def test_non_utf8_page_is_backed_up(encoding):
    write_report()
    encoded_page = (read_page() + USER_TEXT).encode(encoding, errors="replace")
    (OUTPUT_DIRECTORY / PAGE_NAME).write_bytes(encoded_page)
    assert "report.kept-1.md" in write_report(2).notes[0]
    assert read_output_files()["report.kept-1.md"] == encoded_page


@given(
    st.lists(
        st.tuples(
            st.integers(0, 300), st.sampled_from([0, 0, 3, 40]), st.sampled_from(["", "\n", "\n\n"])
        ),
        max_size=4,
    )
)
def test_random_edits_are_merged_or_backed_up(changes):
    with tempfile.TemporaryDirectory(dir=".") as name:
        directory = Path(name)
        write_report(directory=directory)
        text, markers = read_page(directory), "①②③④"
        for marker, (position, deleted_count, padding) in zip(markers, changes, strict=False):
            text = text[:position] + padding + marker + padding + text[position + deleted_count :]
        (directory / PAGE_NAME).write_text(text)
        if write_report(2, ["sweep.png"], directory).notes:
            assert (directory / "report.kept-1.md").read_text() == text
        else:
            assert [character for character in read_page(directory) if character in markers] == [
                character for character in text if character in markers
            ]
        assert "The error is 2." in read_page(directory) and "The error is 1." not in read_page(
            directory
        )


def test_text_added_during_training_is_preserved():
    write_report()
    output_directory = OutputDirectory(OUTPUT_DIRECTORY, [], force=True)
    edit_page("*Write yours here.*", USER_TEXT)
    output_directory.write_report(["# New"], {})
    assert USER_TEXT in read_page()


def test_edited_and_referenced_files_are_preserved():
    write_report(1, ["edited.png", "shown.png", "stale.png"])
    for name in ("scores.csv", "edited.png"):
        (OUTPUT_DIRECTORY / name).write_text("mine")
    edit_page("*Write yours here.*", "![Before](shown.png)")
    backup_note, retained_note = write_report(2).notes
    assert (
        "scores.kept-1.csv" in backup_note
        and "edited.png" in retained_note
        and "shown" not in retained_note
    )
    files = read_output_files()
    assert files["scores.kept-1.csv"] == files["edited.png"] == b"mine"
    assert files["scores.csv"] == b"scores.csv 2" and files["shown.png"] == b"shown.png 1"
    assert "stale.png" not in files
    write_report(3, ["edited.png", "shown.png"])
    assert (
        read_output_files()["edited.kept-1.png"] == b"mine"
        and "shown.kept-1.png" not in read_output_files()
    )


def test_backup_and_record_inherit_page_permissions():
    write_report()
    edit_page("is 1.", "is low.")
    (OUTPUT_DIRECTORY / PAGE_NAME).chmod(0o600)
    write_report(2)
    for name in (PAGE_NAME, RECORD_NAME, "report.kept-1.md"):
        assert (OUTPUT_DIRECTORY / name).stat().st_mode & 0o777 == 0o600


def test_read_only_page_is_rejected_before_any_write():
    write_report()
    (OUTPUT_DIRECTORY / PAGE_NAME).chmod(0o444)
    before = read_output_files()
    with pytest.raises(UserError, match=r"report\.md: it is read-only"):
        write_report(2)
    assert read_output_files() == before


def test_interrupted_report_can_be_regenerated(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2000)
    with pytest.raises(UserError, match="limit"):
        OutputDirectory(OUTPUT_DIRECTORY, [], False).write_report(
            ["# Lab"], {"scores.csv": b"1", "big.png": bytes(2001)}
        )
    assert "scores.csv" in read_output_files()
    assert write_report().notes == []


@pytest.mark.parametrize(
    "record", [None, "", "[]", '{"version": 1, "checksums": {}, "parts": [1]}']
)
def test_report_is_recognized_with_missing_or_corrupt_record(record):
    OUTPUT_DIRECTORY.mkdir()
    write_report(1, ["sweep.png"])
    edit_page("*Write yours here.*", USER_TEXT)
    # Only a link in the page's own form tells that a table is the report's.
    (OUTPUT_DIRECTORY / "scores.csv").unlink()
    (OUTPUT_DIRECTORY / RECORD_NAME).unlink()
    if record is not None:
        (OUTPUT_DIRECTORY / RECORD_NAME).write_text(record)
    assert contains_report(OUTPUT_DIRECTORY)
    assert write_report(1, ["sweep.png"]).notes == [] and USER_TEXT in read_page()


def test_record_cannot_delete_file_outside_directory():
    write_report(1, ["sweep.png"])
    (OUTPUT_DIRECTORY / "sweep.png").rename("sweep.png")
    (OUTPUT_DIRECTORY / RECORD_NAME).write_text(
        (OUTPUT_DIRECTORY / RECORD_NAME).read_text().replace('"sweep.png"', '"../sweep.png"')
    )
    write_report(2)
    assert Path("sweep.png").exists()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.slow
def test_page_from_version_0_1_0_is_regenerated_with_backups(samples, capsys, newline):
    pytest.importorskip("matplotlib")
    shutil.copy(samples / "xor.csv", ".")
    OUTPUT_DIRECTORY.mkdir()
    (OUTPUT_DIRECTORY / PAGE_NAME).write_text(OLD_PAGE, newline=newline)
    for name in ("rows.csv", "error.png", "photo.png", "mine.csv"):
        (OUTPUT_DIRECTORY / name).write_text(f"old {name}")
    before = read_output_files()
    command = next(line for line in OLD_PAGE.splitlines() if line.startswith("tui-nn")).split()[1:]
    assert (
        main([argument for argument in command if argument != "--force"]) == 1
        and read_output_files() == before
    )
    assert main(command) == 0
    assert "report.kept-1.md, rows.kept-1.csv, error.kept-1.png" in capsys.readouterr().err
    assert read_page().endswith(OLD_PAGE[OLD_PAGE.index("\n\n# Висновки") :])
    after = read_output_files()
    assert set(before.values()) <= set(after.values())
    assert after["photo.png"] == before["photo.png"] and after["error.png"].startswith(b"\x89PNG")
    assert main(command) == 0 and read_output_files() == after


def test_deleted_working_directory_raises_user_error(monkeypatch):
    OUTPUT_DIRECTORY.mkdir()
    monkeypatch.chdir(OUTPUT_DIRECTORY)
    Path.cwd().rmdir()
    with pytest.raises(UserError, match=r"working (folder|directory)"):
        write_report()
