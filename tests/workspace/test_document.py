"""Edits, undo and saving, with real files and more than one window."""

import multiprocessing
import stat

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tui_nn
from tui_nn import Patterns, Series, UserError, limits, storage
from tui_nn.formats.read_options import ReadOptions
from tui_nn.workspace import edits
from tui_nn.workspace import paths as paths_module
from tui_nn.workspace.document import Document
from tui_nn.workspace.revision import Revision


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.pkl"


def store_sample(document, number, label):
    """Store a 5×5 sample whose cells are the bits of `number`."""
    cells = np.array([number >> bit & 1 for bit in range(25)]).reshape(1, 5, 5)
    document.apply_edit(edits.make_store_edit(cells[0], document.data.get_label_by_name(label)))


def delete_row(document, index):
    document.apply_edit((edits.RemoveRows(document.get_row_ids([index])),))


def rename_class(document, old_name, new_name):
    document.apply_edit((edits.RenameClass(document.data.get_label_by_name(old_name), new_name),))


def decode_samples(data):
    """Return (number, label) for each sample, inverting the encoding of `store_sample`."""
    numbers = (data.rows.astype(int) << np.arange(25)).sum(axis=1).tolist()
    return list(zip(numbers, data.labels, strict=True))


def read_saved_samples(path):
    return decode_samples(tui_nn.load(path))


def test_undo_in_one_window_preserves_samples_of_another(path):
    first_document, second_document = Document.open(path), Document.open(path)
    store_sample(first_document, 1, "cat")
    store_sample(second_document, 2, "dog")
    store_sample(second_document, 3, "cat")
    store_sample(first_document, 4, "dog")
    assert read_saved_samples(path) == [(1, "cat"), (2, "dog"), (3, "cat"), (4, "dog")]
    first_document.undo()
    first_document.undo()
    assert read_saved_samples(path) == [(2, "dog"), (3, "cat")]
    store_sample(second_document, 5, "owl")
    first_document.redo()
    assert read_saved_samples(path) == [(1, "cat"), (2, "dog"), (3, "cat"), (5, "owl")]
    assert second_document.reload_if_changed() and decode_samples(
        second_document.data
    ) == read_saved_samples(path)


def test_delete_in_stale_window_removes_the_displayed_sample(path):
    first_document = Document.open(path)
    for number in (1, 2, 3):
        store_sample(first_document, number, "a")
    stale_document = Document.open(path)
    delete_row(first_document, 0)
    rename_class(first_document, "a", "b")
    delete_row(stale_document, 1)
    assert read_saved_samples(path) == [(3, "b")]
    with pytest.raises(UserError, match="changed or deleted that sample"):
        delete_row(first_document, 0)
    assert read_saved_samples(path) == [(3, "b")]


def test_undone_deletion_uses_class_name_set_by_another_window(path):
    first_document = Document.open(path)
    for number in (1, 2):
        store_sample(first_document, number, "0")
    second_document = Document.open(path)
    delete_row(first_document, 0)
    rename_class(second_document, "0", "zero")
    first_document.undo()
    assert read_saved_samples(path) == [
        (1, "zero"),
        (2, "zero"),
    ] and first_document.data.classes == ("zero",)


def test_conflicting_change_raises_and_leaves_duplicate_value_unchanged(tmp_path):
    path = tmp_path / "s.csv"
    tui_nn.save(Series([1, 7, 2, 3, 7]), path)
    first_document, second_document = Document.open(path), Document.open(path)
    fifth_row_ids = first_document.get_row_ids([4])
    second_document.apply_edit(
        edits.make_change_edit(second_document.get_row_ids([4]), Series([8]))
    )
    with pytest.raises(UserError, match="changed or deleted that value"):
        first_document.apply_edit(edits.make_change_edit(fifth_row_ids, Series([9])))
    assert (
        tui_nn.load(path).values.tolist() == first_document.data.values.tolist() == [1, 7, 2, 3, 8]
    )


def test_row_ids_survive_external_deletions_in_long_series(tmp_path):
    path = tmp_path / "s.csv"
    tui_nn.save(Series(range(5000)), path)
    first_document, second_document = Document.open(path), Document.open(path)
    for index in (0, 4998):
        delete_row(second_document, index)
    delete_row(first_document, 2500)
    assert set(range(5000)) - set(tui_nn.load(path).values) == {0, 2500, 4999}


def test_suffix_of_another_format_is_rejected(path, tmp_path):
    with pytest.raises(UserError, match="denotes CSV"):
        Document.open(path).save_as(tmp_path / "out.csv")
    with pytest.raises(UserError, match="denotes a sample file"):
        Document.open(tmp_path / "s.pkl", ReadOptions(kind="series"))
    assert list(tmp_path.iterdir()) == [path]


def test_undoing_relabel_of_deleted_sample_raises_conflict(path):
    first_document = Document.open(path)
    store_sample(first_document, 1, "a")
    first_document.apply_edit(
        (
            edits.RelabelRows(
                first_document.get_row_ids([0]), first_document.data.get_label_by_name("b")
            ),
        )
    )
    second_document = Document.open(path)
    delete_row(second_document, 0)
    store_sample(second_document, 2, "b")
    with pytest.raises(UserError, match="Another window"):
        first_document.undo()
    assert read_saved_samples(path) == [(2, "b")]


def store_sample_range(path, start):
    document = Document.open(path)
    for number in range(start, start + 40):
        store_sample(document, number, f"class {start}")


@pytest.mark.slow
def test_concurrent_saves_from_processes_lose_no_samples(path):
    with multiprocessing.get_context("spawn").Pool(3) as pool:
        pool.starmap(store_sample_range, [(path, start) for start in (100, 200, 300)])
    expected = [
        (start + offset, f"class {start}") for start in (100, 200, 300) for offset in range(40)
    ]
    assert sorted(read_saved_samples(path)) == expected


def test_undo_in_series_preserves_values_of_another_window(tmp_path):
    first_document, second_document = (
        Document.open(tmp_path / "s.csv", ReadOptions(kind="series")) for _ in range(2)
    )
    first_document.apply_edit(edits.make_add_edit(Series([1, 2]), first_document.data))
    second_document.apply_edit(edits.make_add_edit(Series([3.5]), second_document.data))
    first_document.undo()
    assert tui_nn.load(tmp_path / "s.csv").values.tolist() == [3.5]


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 9), st.sampled_from("ab037")), max_size=12)
)
def test_inverse_of_any_edit_restores_the_revision(edit_specs):
    data = Patterns(np.eye(3).reshape(3, 1, 3), ["a", None, "2"], ["a", "1", "2", "3"])
    revision = Revision.from_data(data)
    for edit_index, number, name in edit_specs:
        data = revision.data
        ids = revision.ids[[number % len(data)] if len(data) else []]
        existing_label = data.get_label(number % max(1, len(data.classes)))
        edit = [
            edits.make_add_edit(Patterns([[[1, number % 2, 0]]], [name]), data),
            (edits.RemoveRows(ids),),
            (edits.RelabelRows(ids, data.get_label_by_name(name)),),
            (edits.DefineClass(data.get_label_by_name(name, number)),),
            (edits.RenameClass(existing_label, name),)
            if existing_label and name not in data.classes
            else (),
            (edits.RemoveClass(existing_label),) if existing_label else (),
        ][edit_index]
        edited, undo_edit = edits.apply_edit(edit, revision)
        undone, redo_edit = edits.apply_edit(undo_edit, edited)
        redone, _ = edits.apply_edit(redo_edit, undone)
        for actual, expected in ((undone.data, data), (redone.data, edited.data)):
            assert (actual.labels, actual.classes) == (expected.labels, expected.classes)
            assert np.array_equal(actual.compute_row_digests(), expected.compute_row_digests())
        revision = edited


def test_removing_class_preserves_samples_and_other_class_indices(path):
    document = Document.open(path)
    for number, label in enumerate("abc"):
        store_sample(document, number, label)
    document.apply_edit((edits.RemoveClass(document.data.get_label_by_name("b")),))
    assert read_saved_samples(path) == [(0, "a"), (1, None), (2, "c")]
    assert document.data.classes == ("a", "1", "c")


def test_saving_keeps_permissions_and_follows_a_symlink(path, tmp_path):
    Document.open(path)
    path.chmod(0o640)
    (tmp_path / "link").symlink_to(path)
    store_sample(Document.open(tmp_path / "link"), 1, "a")
    assert (tmp_path / "link").is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert read_saved_samples(path) == [(1, "a")]


def test_unsaved_edit_is_saved_with_the_next_successful_save(path):
    document, second_document = Document.open(path), Document.open(path)
    path.chmod(0o444)
    store_sample(document, 1, "a")
    assert document.has_unsaved_edits and "read-only" in str(document.save_error)
    assert read_saved_samples(path) == []
    path.chmod(0o644)
    store_sample(second_document, 2, "b")
    document.reload_if_changed()
    store_sample(document, 3, "a")
    assert read_saved_samples(path) == [(2, "b"), (1, "a"), (3, "a")]
    assert not document.has_unsaved_edits


def test_lock_timeout_sets_save_error_and_retry_saves(path, monkeypatch):
    monkeypatch.setattr(storage, "LOCK_TIMEOUT_SECONDS", 0.05)
    document = Document.open(path)
    with storage.lock_directory(path):
        store_sample(document, 1, "a")
    assert "locked" in str(document.save_error)
    document.retry_save()
    assert read_saved_samples(path) == [(1, "a")]


@pytest.mark.parametrize("is_open", [False, True])
def test_damaged_file_is_backed_up_before_overwrite(path, is_open):
    document = Document.open(path)
    store_sample(document, 1, "a")
    store_sample(document, 2, "a")
    damaged_bytes = path.read_bytes()[:-20]
    path.write_bytes(damaged_bytes)
    path.chmod(0o600)
    document = document if is_open else Document.open(path)
    assert list(path.parent.iterdir()) == [path]
    store_sample(document, 3, "a")
    assert document.damaged_copy_path.read_bytes() == damaged_bytes
    assert stat.S_IMODE(document.damaged_copy_path.stat().st_mode) == 0o600
    assert [number for number, _ in read_saved_samples(path)] == ([1, 2, 3] if is_open else [1, 3])


@pytest.mark.parametrize("content", [b'V{"tui-nn": 2}\n0', b"a,b\n1;2\nwords\n", b"value\n1\n"])
def test_file_replaced_by_incompatible_content_is_not_overwritten(path, content):
    document = Document.open(path)
    path.write_bytes(content)
    store_sample(document, 1, "a")
    assert document.has_unsaved_edits
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "destroy_file", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")]
)
def test_a_deleted_or_emptied_file_is_written_again(path, destroy_file):
    document = Document.open(path)
    store_sample(document, 1, "a")
    destroy_file(path)
    document.reload_if_changed()
    store_sample(document, 2, "a")
    assert read_saved_samples(path) == [(1, "a"), (2, "a")]


def test_an_edit_past_a_limit_changes_nothing(path, monkeypatch):
    document = Document.open(path)
    store_sample(document, 1, "a")
    monkeypatch.setattr(limits, "MAX_SAMPLES", 1)
    with pytest.raises(UserError, match="limit"):
        store_sample(document, 2, "b")
    assert read_saved_samples(path) == decode_samples(document.data) == [(1, "a")]


def test_examples_are_edited_as_private_copies(samples):
    original_bytes = (samples / "digits.pkl").read_bytes()
    document = Document.open(paths_module.get_examples_directory() / "digits.pkl")
    store_sample(document, 1, "7")
    assert (paths_module.get_examples_directory() / "digits.pkl").read_bytes() == original_bytes
    assert len(Document.open(paths_module.get_examples_directory() / "digits.pkl").data) == 51
    assert stat.S_IMODE(paths_module.get_data_directory().stat().st_mode) == 0o700


def test_every_example_is_listed(samples):
    assert {path.name for path in samples.iterdir()} == set(paths_module.EXAMPLES)
