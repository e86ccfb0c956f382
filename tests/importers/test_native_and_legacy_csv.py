"""Saving in place, concatenation, line endings and ambiguous missing-value markers."""

import pytest

from tests.support.readers import CELLS, get_ambiguity, read_content
from tui_nn import Patterns, Table, UserError
from tui_nn.formats import writing

LINE_ENDS = ["\n", "\r\n", "\r"]


@pytest.mark.parametrize("row", ["02134,a", "123456789012345678,a", "1.50,a", "1,=A1"])
def test_native_csv_that_saving_would_alter_is_not_saved_in_place(row):
    content = "input: x,class: y\n0.30000000000000004,a\n1e-07,b\n"
    assert read_content(content).is_saved_in_place
    assert not read_content(f"{content}{row}\n").is_saved_in_place
    assert not read_content(f"{content}# remark\n").is_saved_in_place


@pytest.mark.parametrize("line_end", LINE_ENDS)
def test_missing_code_in_legacy_csv_is_ambiguous(line_end):
    rows = (
        f"{index * 7 % 19},{index * 5 % 23},{-999 if index % 9 == 4 else 50 + index}"
        for index in range(30)
    )
    content = line_end.join(["temp,humidity,demand", *rows, ""])
    option, choices = get_ambiguity(content)
    assert (option, set(choices)) == ("missing", {"-999", "none"})
    load_result = read_content(content, missing="none")
    assert load_result.data.targets[4, 0] == -999 and not load_result.is_saved_in_place
    assert not read_content(content, missing="-999").data.has_target[4]


@pytest.mark.parametrize("suffix", [".csv", ".txt"])
def test_concatenated_pattern_files_merge_only_with_equal_grids(suffix):
    first, second = Patterns(CELLS[:2], "éa", ["é", "a"]), Patterns(CELLS[2:4], "bé", [*"zéb"])
    data = read_content(
        writing.encode_data(first, suffix) + writing.encode_data(second, suffix)
    ).data
    assert (data.labels, set(data.classes)) == ([*"éabé"], {*"éazb"})
    with pytest.raises(UserError, match=r"5×7.*5×5|grid 5×5; expected 5×7"):
        read_content(
            writing.encode_data(first, suffix) + writing.encode_data(Patterns(CELLS[:, :5]), suffix)
        )


def test_concatenated_tables_are_matched_by_heading():
    first = writing.encode_data(Table([["é", "p"]], ["x"], ["a", "b"]))
    data = read_content(first + writing.encode_data(Table([["q", "é"]], ["y"], ["b", "a"]))).data
    assert (data.inputs.tolist(), data.labels) == ([["é", "p"], ["é", "q"]], ["x", "y"])
    with pytest.raises(UserError, match="line 3"):
        read_content(first + writing.encode_data(Table([[1]], ["y"])))


def make_table(labels, first_cell="1.50"):
    rows = (
        f"{first_cell if index == 0 else f'{index * 7 % 5}.50'},{labels[index % 3]}\n"
        for index in range(12)
    )
    return "size,class\n" + "".join(rows)


def test_na_among_two_letter_codes_is_a_class():
    assert read_content(make_table(["EU", "NA", "SA"])).data.classes == ("EU", "NA", "SA")


@pytest.mark.parametrize("marker", ["NA", "null", "N/A"])
def test_class_named_like_missing_marker_is_ambiguous(marker):
    content = make_table(["red", marker, "blue"])
    assert get_ambiguity(content) == ("missing", ["none", marker])
    assert read_content(content, missing="none").data.classes == ("red", marker, "blue")
    assert read_content(content, missing=marker).data.classes == ("red", "blue")


@pytest.mark.parametrize(
    "content", [make_table(['"red"', "NA", '"blue"']), make_table(["red", "NA", "blue"], "NA")]
)
def test_na_as_r_writes_it_is_missing(content):
    assert read_content(content).data.classes == ("red", "blue")


def test_pattern_label_na_is_a_class():
    rows = (
        ",".join(map(str, [name, *cells.ravel()]))
        for name, cells in zip(["NA", "x"] * 4, CELLS, strict=True)
    )
    assert read_content("\n".join(rows)).data.classes == ("NA", "x")
