import json
import os
import pickle
import resource
import shutil
import struct
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import tui_nn
from tui_nn import Patterns, UserError
from tui_nn.errors import AmbiguousFormatError
from tui_nn.formats import sample_pickle
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers import loading

ARROW = [[1, 0, 0, 0, 1], [1, 0, 0, 1, 0], [1, 0, 1, 0, 0], [1, 1, 0, 0, 0], [1, 1, 1, 1, 1]]
BY_COLUMN = [1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 0, 0, 1]
RECORDS = [[list(BY_COLUMN), [0, 1, 0]], [[1] * 25, []], [[0] * 25, [0, 0, 1]]]
STREAM = b"".join(pickle.dumps(record, 0) for record in RECORDS)
PYTHON2 = os.environ.get("PYTHON2") or shutil.which("python2.7")
PLAIN_READER = """
import json, pickle, sys
records, stream = [], open(sys.argv[1], "rb")
try:
    while True:
        records.append(pickle.load(stream))
except EOFError:
    print(json.dumps(records))
"""


def read_samples(content, **options):
    return sample_pickle.read_sample_file(content, ReadOptions.parse(**options))


@st.composite
def generate_patterns(draw):
    shape = draw(st.tuples(st.integers(0, 6), st.integers(1, 7), st.integers(1, 7)))
    cell = draw(st.sampled_from([st.sampled_from([0.0, 1.0]), st.floats(0, 1, width=32)]))
    classes = draw(st.lists(st.text(min_size=1), unique=True, max_size=4))
    labels = [draw(st.sampled_from([None, *classes])) for _ in range(shape[0])]
    return Patterns(draw(arrays(np.float32, shape, elements=cell)), labels, classes)


@pytest.mark.parametrize(
    "content",
    [
        STREAM,
        STREAM.replace(b"\n", b"\r\n"),
        STREAM + b"\n",
        *(b"".join(pickle.dumps(record, n) for record in RECORDS) for n in range(1, 6)),
        *(pickle.dumps(RECORDS, n) for n in range(6)),
        pickle.dumps([tuple(map(tuple, record)) for record in RECORDS], 2),
    ],
    ids=lambda content: str(len(content)),
)
def test_headerless_stream_loads_in_column_major_order(content, tmp_path):
    (tmp_path / "Train_data.txt").write_bytes(content)
    load_result = loading.load_file(tmp_path / "Train_data.txt")
    assert load_result.data.cells[0].tolist() == ARROW
    assert load_result.data.labels == ["1", None, "2"]
    assert load_result.data.classes == ("0", "1", "2")
    assert not load_result.warnings
    # Saving would turn one list of all the records into a stream.
    assert load_result.is_saved_in_place == (len(pickle.loads(content.replace(b"\r", b""))) == 2)


@pytest.mark.parametrize("python", [sys.executable, PYTHON2], ids=["3", "2.7"])
def test_standard_pickle_module_reads_sample_file(python, tmp_path):
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip("Python 2.7 is not installed; PYTHON2 may name it")
    tui_nn.save(Patterns.create_empty(), tmp_path / "empty.pkl")
    assert subprocess.check_output([python, "-c", PLAIN_READER, tmp_path / "empty.pkl"]) == b"[]\n"
    cells = [ARROW, np.ones((5, 5)), np.full((5, 5), 0.25)]
    names = ["燕子\\u0041", "a\nb\x1a", "😀"]
    tui_nn.save(Patterns(cells, [names[1], None, names[2]], names), tmp_path / "a.pkl")
    stdout = subprocess.check_output([python, "-c", PLAIN_READER, tmp_path / "a.pkl"], text=True)
    assert stdout.strip() == json.dumps([*RECORDS[:2], [[0.25] * 25, [0, 0, 1]]])


@given(generate_patterns())
def test_patterns_round_trip_through_sample_file(data):
    reloaded = read_samples(sample_pickle.encode_sample_file(data))
    assert np.array_equal(reloaded.data.cells, data.cells)
    assert (reloaded.data.labels, reloaded.data.classes) == (data.labels, data.classes)
    assert not reloaded.warnings


@given(generate_patterns(), st.data())
def test_truncated_file_yields_complete_records(data, hypothesis_data):
    content = sample_pickle.encode_sample_file(data)
    start = content.index(b"\n0") + 2
    truncated_content = content[: hypothesis_data.draw(st.integers(start, len(content)))]
    load_result = read_samples(truncated_content)
    complete_record_count = content[start : len(truncated_content) + 1].count(
        b"a."
    )  # Includes a record that lacks only its STOP opcode
    assert np.array_equal(load_result.data.cells, data.cells[:complete_record_count])
    assert load_result.is_damaged == (
        len(truncated_content) > start and not truncated_content.endswith(b"a.")
    )


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_truncated_list_yields_complete_records(protocol):
    load_result = read_samples(pickle.dumps(RECORDS, protocol)[:-25])
    assert load_result.data.labels == ["1", None]
    assert load_result.is_damaged


def test_corrupt_byte_invalidates_at_most_one_record():
    data = Patterns([[[1, 0]], [[0, 1]], [[1, 1]]], "abc")
    content = sample_pickle.encode_sample_file(data)
    for position in range(content.index(b"\n0") + 2, len(content)):
        for byte in b"\0\xff(.)RbcIa0\n":
            load_result = read_samples(content[:position] + bytes([byte]) + content[position + 1 :])
            assert len(load_result.data) == 3 or (
                len(load_result.data) == 2 and load_result.is_damaged
            ), position


def test_corrupt_header_loses_only_class_names():
    content = sample_pickle.encode_sample_file(Patterns([ARROW], ["arrow"])).replace(
        b'"width"', b'"wi\0th'
    )
    load_result = read_samples(content)
    assert load_result.data.cells.tolist() == [ARROW]
    assert load_result.is_damaged


@given(st.data())
def test_corrupt_file_is_loaded_or_rejected(hypothesis_data):
    content = bytearray(
        hypothesis_data.draw(
            st.sampled_from(
                [
                    STREAM,
                    pickle.dumps(RECORDS, 4),
                    sample_pickle.encode_sample_file(read_samples(STREAM).data),
                ]
            )
        )
    )
    for _ in range(hypothesis_data.draw(st.integers(1, 5))):
        offset = hypothesis_data.draw(st.integers(0, len(content)))
        content[offset : offset + hypothesis_data.draw(st.integers(0, 9))] = hypothesis_data.draw(
            st.binary(max_size=6)
        )
    with suppress(UserError):
        assert len(read_samples(bytes(content)).data) <= 3


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("before", [b"", STREAM], ids=["alone", "after samples"])
def test_pickle_with_callable_is_rejected(protocol, before, tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for value in (Call(), [Call(), [1]]):
        (tmp_path / "a.pkl").write_bytes(before + pickle.dumps(value, protocol))
        with pytest.raises(UserError, match="import or call"):
            tui_nn.load(tmp_path / "a.pkl")
    assert not (tmp_path / "ran").exists()


def test_newer_version_is_rejected():
    with pytest.raises(UserError, match="version 2"):
        read_samples(b'V{"tui-nn": 2, "new": "things"}\n0' + STREAM)


def test_non_square_grid_raises_ambiguity_error():
    content = pickle.dumps([[1] + [0] * 34, [1]], 0)
    with pytest.raises(AmbiguousFormatError, match="--grid 5x7"):
        read_samples(content)
    assert read_samples(content, grid="5x7").data.cells.shape == (1, 7, 5)


MALFORMED_PICKLES = {
    "deep marks": lambda: b"(l" + b"(" * 20_000_000,
    "deep lists": lambda: b"\x80\x02" + b"]" * 20_000_000 + b"a" * 19_999_999 + b".",
    "deep tuples": lambda: b"\x80\x02)" + b"\x85" * 20_000_000 + b".",
    "holds itself": lambda: b"(lp0\ng0\na.",
    "holds itself within": lambda: b"(lp0\n(lp1\ng0\naag1\na.",
    "doubles": lambda: b"\x80\x02]q\0" + b"0h\0h\0\x86q\0" * 200 + b".",
    "huge memo": lambda: b"\x80\x02]r\xff\xff\xff\x7f.",
    "huge text memo": lambda: b"(lp99999999999999\n.",
    "huge text": lambda: b"\x80\x04\x8d" + struct.pack("<Q", 2**60) + b"a.",
    "huge bytes": lambda: b"\x80\x04B\xff\xff\xff\x7fa.",
    "huge number": lambda: b"\x80\x02\x8b\xff\xff\xff\x7fa.",
    "huge frame": lambda: b"\x80\x04\x95" + struct.pack("<Q", 2**60) + b"]",
    "long record": lambda: b"(l(l" + b"I1\na" * 20_000_000 + b"a(la.",
    "many records": lambda: b"(l(lI1\naa(la." * 3_000_000,
    "many stumps": lambda: (b"(l(lI1\naa(la." + b"(l(l" * 10) * 200_000,
    "one record again and again": lambda: (
        b"\x80\x02](" + pickle.dumps([[1] * 1024, [1]], 2)[2:-1] + b"h\0" * 400_000 + b"e."
    ),
    "model deep": lambda: b"[" * 20_000_000,
    "model deep within limits": lambda: b'{"a":' * 100_000,
    "model wide": lambda: b"[" + b"[]," * 30_000_000 + b"[]]",
    "model huge number": lambda: (
        b'{"format": "tui-nn model", "version": ' + b"9" * 10_000_000 + b"}"
    ),
}


@pytest.mark.parametrize("name", MALFORMED_PICKLES)
@pytest.mark.slow
def test_malformed_pickles_are_rejected_within_memory_limit(name, tmp_path, samples):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    path = tmp_path / "file"
    path.write_bytes(MALFORMED_PICKLES[name]())
    arguments = ["predict", path, samples / "shapes.pkl"] if "model" in name else ["show", path]
    command = [sys.executable, "-m", "tui_nn", *arguments]
    process = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=limit_memory, timeout=60
    )
    path.unlink()
    assert process.returncode == 1
    assert process.stderr.startswith("tui-nn: ")
    assert "memory" not in process.stderr and "Traceback" not in process.stderr
