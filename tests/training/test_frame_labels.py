"""Matching of data frame columns whose labels are integers."""

import numpy as np
import pandas as pd
import pytest

from tui_nn import Table, UserError, train

VALUES = np.random.default_rng(0).random((12, 2)) * [1, 100]
FRAME = pd.DataFrame(VALUES, columns=[2020, 2021])


@pytest.fixture(scope="module")
def model():
    return train(Table(FRAME, VALUES[:, 0]), epochs=5)


def test_reordered_integer_columns_are_matched_by_name(model):
    assert model.input_names == ("2020", "2021")
    np.testing.assert_array_equal(model.predict(FRAME[[2021, 2020]]), model.predict(VALUES))


def test_reordered_row_with_integer_labels_is_matched_by_name(model):
    row = FRAME[[2021, 2020]].iloc[3]
    np.testing.assert_array_equal(model.predict(row), model.predict(VALUES[3]))


def test_absent_integer_column_raises_error(model):
    with pytest.raises(UserError, match="2020"):
        model.predict(FRAME.set_axis([2021, 2022], axis=1))


def test_default_labels_are_matched_by_position(model):
    unnamed_frame = pd.DataFrame(VALUES)
    np.testing.assert_array_equal(model.predict(unnamed_frame), model.predict(VALUES))
    np.testing.assert_array_equal(model.predict(unnamed_frame.iloc[3]), model.predict(VALUES[3]))
