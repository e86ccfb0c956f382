"""ARFF, CSV, workbook and PNG features that their specifications allow."""

import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.support.paths import WORKBOOKS
from tests.support.readers import CELLS, format_rows, get_ambiguity, read_content
from tui_nn import UserError

ARFF = r"""@relation r
@attribute 'owner\'s age' numeric % years
@attribute class {"a \"b\", c", NA, '50\%', '?'}
@data % rows
"""


def read_workbook(name, **options):
    return read_content((WORKBOOKS / name).read_bytes(), **options)


def test_arff_comments_escapes_and_sparse_rows_are_parsed():
    data = read_content(ARFF + "1.5,NA % ok\n2\t'50\\%'\n{0 3}\n{1 '?'}\n4,?,{1}\n").data
    assert data.input_names == ("owner's age",) and data.inputs[:, 0].tolist() == [1.5, 2, 3, 0, 4]
    assert data.labels == ["NA", "50%", 'a "b", c', "?", None]


def test_arff_dates_follow_the_declared_format():
    rows = "".join(f"0{index}/03/21,{index}.5\n" for index in range(1, 6))
    load_result = read_content(f'@attribute t date "MM/dd/yy"\n@attribute v real\n@data\n{rows}')
    assert str(load_result.data.dates[1]) == "2021-02-03"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "1,NA,{5}\n", "instance weight 5"),
        (ARFF + "1,EU\n", "does not declare"),
        (ARFF + "{7 1}\n", "sparse"),
        (ARFF + "1\n", "declares 2"),
        ("@attribute bag relational\n@data\n", "relational"),
        ("1,2,3,f\n1,2,3,4,5,m\n4,2,m\n2,1,4,f\n3,1,2,5,5,f\n7,1,2,4,6,m\n" * 3, "in length"),
    ],
)
def test_invalid_text_is_rejected(content, message):
    with pytest.raises(UserError, match=message):
        read_content(content)


def test_declared_separator_and_long_quoted_field_are_parsed():
    note = "line\n" * 300
    data = read_content(
        f'sep=^\na^note^class\n1.5^"{note}"^yes\n2.5^b^no\n3.5^c^no\n', ignore="note"
    ).data
    assert (data.inputs.tolist(), data.labels) == ([[1.5], [2.5], [3.5]], ["yes", "no", "no"])


def test_loading_leaves_the_csv_field_limit_unchanged(tmp_path):
    (tmp_path / "a.csv").write_text(f'a,b\n1,"{"x" * 200_000}"\n2,y\n3,y\n')
    code = (
        "import csv, sys, tui_nn; limit = csv.field_size_limit();"
        "print(len(tui_nn.load(sys.argv[1], kind='table')), csv.field_size_limit() == limit)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.csv"]) == b"3 True\n"


def test_orange_heading_lines_give_the_target():
    data = read_content(
        "sail\tsky\tn\nd\td\tc\nclass\t\tmeta\n" + "go\tsun\t1\nstay\train\t2\n" * 3
    ).data
    assert (data.input_names, data.labels) == (("sky",), ["go", "stay"] * 3)


def test_numbered_header_above_text_rows_is_not_data():
    rows = "".join(
        ",".join("ab"[index >> bit & 1] for bit in range(5)) + "\n" for index in range(32)
    )
    assert len(read_content("0,1,2,3,a\n" + rows, column="5").data) == 32


@pytest.mark.parametrize("header", ["", "a,b,is_elm,is_oak,is_ash\n"])
def test_one_hot_targets_are_classes(header):
    rows = (
        f"{index * 7 % 5}.5,{index}.25,{['1,0,0', '0,1,0', '0,0,1'][index % 3]}\n"
        for index in range(12)
    )
    content = header + "".join(rows)
    data = read_content(content).data
    assert data.labels == (["elm", "oak", "ash"] if header else ["0", "1", "2"]) * 4
    assert read_content(content, data.signature).data.labels == data.labels
    assert read_content(content, target_type="numbers").data.targets.shape == (12, 3)


@pytest.mark.parametrize("name", ["pct_rule", "err_series"])
def test_workbook_equals_its_csv(name):
    workbook, csv = (read_workbook(f"{name}.{suffix}").data for suffix in ("xlsx", "csv"))
    assert workbook.fingerprint == csv.fingerprint


def test_spreadsheet_error_is_a_missing_value():
    np.testing.assert_equal(
        read_content("v\n1.5\n#DIV/0!\n2.5\n3\n").data.values, [1.5, np.nan, 2.5, 3]
    )


@pytest.mark.parametrize("name", ["hidden", "merged", "dur_input"])
def test_workbook_loads_all_rows_and_targets(name):
    data = read_workbook(f"{name}.xlsx").data
    assert data.numeric_inputs.shape == (30, 2) and data.has_target.all()


def test_ambiguous_text_number_in_workbook_requires_decimal_option():
    assert get_ambiguity((WORKBOOKS / "text_comma3.xlsx").read_bytes())[0] == "decimal"
    assert read_workbook("text_comma3.xlsx", decimal="comma").data.inputs[0].tolist() == [3.1, 2.08]


def test_formulas_without_values_are_rejected():
    with pytest.raises(UserError, match="no stored values"):
        read_workbook("formula_nocache.xlsx")


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        ((20000 * CELLS[0]).astype("u2"), {"transparency": 0}),
        ((4095 * (1 - CELLS[0])).astype("u2"), {}),
        ((1 - CELLS[0]).astype("u1"), {}),
    ],
)
def test_png_with_transparency_or_unused_bits_preserves_pattern(pixels, options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "PNG", **options)
    assert np.array_equal(read_content(stream.getvalue()).data.cells[0] > 0.5, CELLS[0])


def test_arff_of_grid_cells_with_a_nominal_class_loads_as_patterns():
    header = "".join(f"@attribute p{index} numeric\n" for index in range(35))
    header += "@attribute class {even,odd}\n@data\n"
    labels = ["even", "odd"] * 4
    rows = ([*cells.ravel(), label] for cells, label in zip(CELLS, labels, strict=True))
    data = read_content(header + format_rows(rows)).data
    assert (data.cells.tolist(), data.labels) == (CELLS.tolist(), labels)
