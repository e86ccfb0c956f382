"""Sample files joined with `cat`, and streams whose memo spans the records."""

import io
import pickle

import numpy as np
import pytest

from tests.support.readers import CELLS, read_content
from tui_nn import Patterns, UserError
from tui_nn.formats import sample_pickle

SQUARES = CELLS[:, :5]
PETS = Patterns(SQUARES[:3], ["cat", "dog", "cat"], ["cat", "dog", "unused"])
BIRDS = Patterns(SQUARES[3:6], ["owl", "cat", None], ["owl", "cat"])
RECORDS = [[SQUARES[n].T.ravel().tolist(), np.eye(3, dtype=int)[n % 3].tolist()] for n in range(6)]


def dump_stream(records, protocol=0):
    return b"".join(pickle.dumps(record, protocol) for record in records)


def concatenate(*parts):
    return b"".join(
        p if isinstance(p, bytes) else sample_pickle.encode_sample_file(p) for p in parts
    )


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_each_header_names_the_classes_of_its_records(line_end):
    load_result = read_content(
        concatenate(PETS, sample_pickle.encode_sample_file(BIRDS).replace(b"\n", line_end), PETS)
    )
    assert load_result.data.labels == PETS.labels + BIRDS.labels + PETS.labels
    assert load_result.data.classes == ("cat", "dog", "unused", "owl")
    assert np.array_equal(load_result.data.cells, SQUARES[[0, 1, 2, 3, 4, 5, 0, 1, 2]])
    assert load_result.is_saved_in_place and not load_result.warnings
    saved = read_content(sample_pickle.encode_sample_file(load_result.data)).data
    assert (saved.labels, saved.classes) == (load_result.data.labels, load_result.data.classes)


@pytest.mark.parametrize(
    ("second_ids", "expected_ids"),
    [(["3", "9"], ("1", "2", "0", "3")), (["1", "9"], ("cat", "dog", "unused", "owl"))],
)
def test_class_ids_are_kept_unless_two_names_share_one(second_ids, expected_ids):
    content = concatenate(PETS.with_class_ids(["1", "2", "0"]), BIRDS.with_class_ids(second_ids))
    assert read_content(content).data.class_ids == expected_ids


@pytest.mark.parametrize("protocol", range(6))
def test_headerless_files_keep_their_digit_classes(protocol):
    original = dump_stream(RECORDS[:3], protocol)
    load_result = read_content(concatenate(original, BIRDS, original, PETS))
    assert load_result.data.labels == [*"012", *BIRDS.labels, *"012", *PETS.labels]
    assert not load_result.warnings


def test_foreign_records_that_fit_the_preceding_header_take_its_names_with_a_warning():
    load_result = read_content(concatenate(PETS, dump_stream(RECORDS[:2])))
    assert load_result.data.labels[3:] == ["cat", "dog"]
    assert "Sample 4" in load_result.warnings[0] and not load_result.is_damaged


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ((PETS, Patterns(CELLS[:1], ["a"])), "5×5 and of 5×7"),
        ((Patterns(CELLS[:1]), Patterns(CELLS[:1].transpose(0, 2, 1))), "5×7 and of 7×5"),
        ((dump_stream(RECORDS), Patterns(CELLS[:1])), "35 cells and of 25"),
        ((Patterns(CELLS[:1]), dump_stream(RECORDS)), "35 cells and of 25"),
        ((dump_stream(RECORDS), dump_stream([[[1] * 9, [1]]] * 2)), "25 cells and of 9"),
    ],
)
def test_different_grids_are_rejected(parts, message):
    with pytest.raises(UserError, match=message):
        read_content(concatenate(*parts))


def test_truncated_file_does_not_hide_the_next_header():
    load_result = read_content(concatenate(sample_pickle.encode_sample_file(PETS)[:-30], BIRDS))
    assert load_result.data.labels == PETS.labels[:2] + BIRDS.labels and load_result.is_damaged


def test_records_after_a_damaged_header_do_not_take_earlier_names():
    load_result = read_content(
        concatenate(PETS, sample_pickle.encode_sample_file(BIRDS).replace(b"width", b"wi\0th"))
    )
    assert load_result.data.labels[3:] == ["0", "1", None] and load_result.is_damaged


def test_newer_version_in_a_later_header_is_rejected():
    with pytest.raises(UserError, match="version 2"):
        read_content(concatenate(PETS, b'V{"tui-nn": 2}\n0'))


def test_header_with_added_keys_is_not_saved_in_place():
    assert not read_content(
        sample_pickle.encode_sample_file(PETS).replace(b'"width"', b'"by": "me", "width"')
    ).is_saved_in_place


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("container", [list, tuple])
@pytest.mark.parametrize("number", [int, float, bool])
@pytest.mark.parametrize("shares_pickler", [False, True])
def test_streams_of_every_protocol(protocol, container, number, shares_pickler):
    targets = [container(map(number, one_hot)) for _, one_hot in RECORDS[:3]]
    cells = [container(map(number, cells)) for cells, _ in RECORDS]
    records = [container([cells[n], targets[n % 3]]) for n in range(6)]
    records += [records[1], container([cells[0], targets[2]])]
    pickler = pickle.Pickler(stream := io.BytesIO(), protocol)
    for record in records:
        pickler.dump(record)
    load_result = read_content(
        stream.getvalue() if shares_pickler else dump_stream(records, protocol)
    )
    assert load_result.data.labels == list("01201212") and not load_result.warnings
    assert np.array_equal(load_result.data.cells, SQUARES[[0, 1, 2, 3, 4, 5, 1, 0]])
