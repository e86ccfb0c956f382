"""The data classes take the containers that Python users have: arrays and data frames."""

import numpy as np
import pandas as pd
import pytest

import tui_nn
from tui_nn import Patterns, Table, UserError


@pytest.fixture
def data_frame():
    width = np.arange(24.0)
    return pd.DataFrame(
        {"width": width, "height": width[::-1] % 5, "size": np.where(width < 12, "small", "large")}
    )


def test_table_accepts_column_names_in_arrays():
    table = Table([[1, 2]], [3], np.array(["a", "b"]), np.array(["c"]))
    assert repr((table.input_names, table.target_names)) == "(('a', 'b'), ('c',))"


def test_table_takes_names_from_data_frame(data_frame):
    table = Table(data_frame[["width", "height"]], data_frame["size"])
    assert (table.input_names, table.target_names) == (("width", "height"), ("size",))
    assert table.classes == ("small", "large")


def test_table_reads_missing_values_and_categories_of_data_frame():
    inputs = pd.DataFrame({"count": pd.array([1, None, 3]), "colour": ["red", None, "blue"]})
    table = Table(inputs, pd.Series([2, 1, 2], dtype="category"))
    assert np.isnan(table.numeric_inputs[1]).all()
    assert (table.categories, table.classes) == (((), ("blue", "red")), ("1", "2"))


def test_default_column_labels_of_data_frame_are_not_names():
    assert Table(pd.DataFrame([[1, 2]]), [0]).input_names == ("x1", "x2")


def test_predict_matches_data_frame_columns_by_name(data_frame):
    model = tui_nn.train(Table(data_frame[["width", "height"]], data_frame["size"]))
    assert model.predict(data_frame[["size", "height", "width"]]) == data_frame["size"].tolist()
    with pytest.raises(UserError, match="no column 'height'"):
        model.predict(data_frame[["width", "size"]])


def test_predict_matches_data_frame_row_by_name(data_frame):
    model = tui_nn.train(Table(data_frame[["width", "height"]], data_frame["size"]))
    assert model.predict(data_frame.loc[23, ["height", "width"]]) == ["large"]


@pytest.mark.parametrize("classes", [[1, 0], np.array([1, 0]), range(1, -1, -1)])
def test_patterns_accept_numbers_as_classes(classes):
    patterns = Patterns(np.zeros((2, 3, 3)), [0, 1], classes=classes)
    assert (patterns.classes, patterns.labels) == (("1", "0"), ["0", "1"])


def test_derived_tables_keep_missing_codes():
    table = Table([[1], [2]], [0, 1])
    table.missing_codes = (-999.0,)
    derived_tables = [table.insert_rows(table, 1), table.take([0]), table.as_classes()]
    assert [derived_table.missing_codes for derived_table in derived_tables] == [(-999.0,)] * 3
