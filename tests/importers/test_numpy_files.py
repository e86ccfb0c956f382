"""Reading of .npy and .npz files."""

import io

import numpy as np
import pytest

from tests.support.readers import CELLS, NAMES, get_ambiguity, read_content
from tui_nn import UserError

MEASUREMENTS = np.random.default_rng(0).uniform(1, 8, (24, 4)).round(2)
CLASS_INDICES = np.arange(24) % 3


def save_npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def save_npz(*arrays, **named_arrays):
    np.savez_compressed(stream := io.BytesIO(), *arrays, **named_arrays)
    return stream.getvalue()


@pytest.mark.parametrize(
    "array",
    [
        CELLS,
        CELLS.astype(bool),
        np.asfortranarray(CELLS.astype(">f4")),
        2 * CELLS - 1,
        CELLS[..., None],
        CELLS[:, None],
        np.repeat(CELLS[..., None], 3, axis=3).astype(float),
        CELLS.reshape(8, 35),
        np.kron(CELLS, np.ones((10, 10), int)),
    ],
    ids=lambda array: f"{array.shape}{array.dtype}",
)
def test_image_array_of_any_layout_loads_as_patterns(array):
    load_result = read_content(save_npy(array))
    np.testing.assert_allclose(load_result.data.cells, CELLS, atol=1e-6)
    assert not load_result.is_saved_in_place


def test_small_matrix_is_one_picture_or_a_table_as_chosen():
    assert get_ambiguity(save_npy(CELLS[0])) == ("kind", ["patterns", "table"])
    assert (
        read_content(save_npy(CELLS[0]), kind="patterns").data.cells.tolist() == CELLS[:1].tolist()
    )
    assert len(read_content(save_npy(CELLS[0]), kind="table", targets=1).data) == 7


@pytest.mark.parametrize("shape", [(24,), (24, 1)])
def test_single_column_array_loads_as_series(shape):
    values = MEASUREMENTS[:, 0]
    assert read_content(save_npy(values.reshape(shape))).data.values.tolist() == values.tolist()


def test_table_takes_its_last_column_as_the_target():
    data = read_content(save_npy(np.column_stack([MEASUREMENTS, CLASS_INDICES]))).data
    assert data.inputs.tolist() == MEASUREMENTS.tolist() and data.classes == ("0", "1", "2")


@pytest.mark.parametrize("names", [("X", "y"), ("images", "labels"), ("x_train", "y_train")])
@pytest.mark.parametrize("pictures", [CELLS, CELLS.reshape(8, 35)], ids=["stack", "rows"])
def test_npz_image_and_label_arrays_load_as_labelled_patterns(names, pictures):
    data = read_content(save_npz(**dict(zip(names, (pictures, NAMES), strict=True)))).data
    assert (data.cells.tolist(), data.labels) == (CELLS.tolist(), NAMES)


@pytest.mark.parametrize("labels", [CLASS_INDICES, np.eye(3)[CLASS_INDICES]])
def test_npz_feature_and_target_names_are_applied(labels):
    names = {"feature_names": [*"abcd"], "target_names": ["EU", "NA", "SA"]}
    data = read_content(save_npz(data=MEASUREMENTS, target=labels, **names)).data
    assert (data.input_names, data.labels) == (tuple("abcd"), ["EU", "NA", "SA"] * 8)


def test_training_split_is_read_unless_a_model_is_tested():
    content = save_npz(x_train=CELLS[:6], y_train=NAMES[:6], x_test=CELLS[6:], y_test=NAMES[6:])
    load_result = read_content(content)
    assert load_result.data.labels == NAMES[:6] and "x_test" in load_result.warnings[0]
    assert read_content(content, load_result.data.signature).data.labels == NAMES[6:]
    assert read_content(content, sheet="x_test").data.labels == NAMES[6:]


def test_unrelated_arrays_require_sheet_option():
    assert get_ambiguity(save_npz(first=CELLS, second=CELLS[:3])) == ("sheet", ["first", "second"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (save_npy(np.array([{}, 1], object)), "pickled"),
        (save_npz(X=np.array([{}, 1], object)), "pickled"),
        (save_npy(CELLS)[:-9], "truncated"),
        (save_npy(CELLS).replace(b"(8, 7, 5), }      ", b"(8, 7, 5000000), }"), "limit"),
        (save_npy(np.ones(9, complex)), "complex"),
        (save_npz(X=CELLS, y=[1, 2]), "8 samples"),
        (b"MATLAB 5.0 MAT-file" + bytes(200), "MATLAB.*writematrix"),
    ],
    ids=range(7),
)
def test_invalid_file_is_rejected(content, message):
    with pytest.raises(UserError, match=message):
        read_content(content)
