"""The role and the type of each column of a table."""

import numpy as np
import pytest

from tests.support.readers import format_rows, get_ambiguity, read_content
from tui_nn import UserError
from tui_nn.data import Signature

PEOPLE = format_rows(
    [["User ID", "joined", "name", "age", "town", "rooms", "cost"]]
    + [
        [
            7100231 + index * 977 % 5000,
            f"2020-0{index % 4 + 1}-15",
            f'"Person{chr(97 + index)}, A."',
            "" if index == 3 else 20 + index * 7 % 40,
            ["Ash", "Elm", "?"][index % 3],
            index % 3 + 1,
            f"{100 + index * index}.50",
        ]
        for index in range(12)
    ]
)


def format_schema(load_result):
    return " ".join(f"{column.role[:3]}-{column.type[:3]}" for column in load_result.columns)


def test_each_column_has_role_and_summary_lists_exclusions():
    load_result = read_content(PEOPLE)
    assert format_schema(load_result) == "ign-num ign-tex ign-tex inp-num inp-cat inp-num tar-num"
    assert load_result.summary.endswith(
        "User ID (an id), joined (dates), name (names or free text)"
    )
    assert load_result.columns[4][3:] == ("2 categories, 4 missing", ("Ash", "Elm"))
    assert load_result.data.inputs[0].tolist() == [20, "Ash", 1] and len(load_result.data) == 12


@pytest.mark.parametrize(
    ("options", "roles"),
    [
        ({"column": "town"}, "ign-num ign-tex ign-tex inp-num tar-cat inp-num inp-num"),
        ({"column": "rooms"}, "ign-num ign-tex ign-tex inp-num inp-cat tar-cat inp-num"),
        (
            {"column": "6", "target_type": "numbers"},
            "ign-num ign-tex ign-tex inp-num inp-cat tar-num inp-num",
        ),
        ({"column": "age, cost"}, "ign-num ign-tex ign-tex tar-num inp-cat inp-num tar-num"),
        ({"ignore": "AGE,5"}, "ign-num ign-tex ign-tex ign-num ign-cat inp-num tar-num"),
        ({"inputs": "1,joined,name"}, "inp-num inp-cat inp-cat ign-num ign-cat ign-num tar-num"),
        ({"categories": "rooms"}, "ign-num ign-tex ign-tex inp-num inp-cat inp-cat tar-num"),
        (
            {"inputs": "age", "targets": 0},
            "ign-num ign-tex ign-tex inp-num ign-cat ign-num ign-num",
        ),
    ],
)
def test_options_override_inferred_roles_and_types(options, roles):
    assert format_schema(read_content(PEOPLE, **options)) == roles


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"numbers": "town"}, "Line 2 has 'Ash', not a number"),
        ({"inputs": "cost", "column": "cost"}, "both"),
        ({"column": "age,cost", "target_type": "classes"}, "one column"),
        ({"ignore": "height"}, "no column 'height'"),
        ({"ignore": "age,town,rooms", "kind": "table", "column": 7}, "No column is left"),
    ],
)
def test_invalid_schema_options_are_rejected(options, message):
    with pytest.raises(UserError, match=message):
        read_content(PEOPLE, **options)


def format_measurements(make_row, header=None, separator=","):
    rows = [
        make_row(index, f"{index * 37 % 50 / 10:.2f}", f"{index * 11 % 31}.50")
        for index in range(24)
    ]
    return format_rows([header, *rows] if header else rows, separator)


@pytest.mark.parametrize(
    ("targets", "classes"),
    [([2, 4], ("2", "4")), ([-1, 1], ("-1", "1")), ([0, 1], ()), (range(12), ()), ([0.5, 1], ())],
)
def test_few_repeated_integer_targets_are_classes(targets, classes):
    load_result = read_content(
        format_measurements(lambda index, a, b: [a, b, targets[index % len(targets)]])
    )
    assert load_result.data.classes == classes
    assert ("taken as classes" in load_result.summary) == bool(classes)


def test_bipolar_truth_table_has_one_numeric_target():
    rows = [[a, b, c, a * b * c] for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)]
    assert read_content(format_rows(rows)).data.targets.tolist() == [row[3:] for row in rows]


@pytest.mark.parametrize("header", [None, ["sky", "doors", "plan"]])
@pytest.mark.parametrize("doors", [["two", "four"], ["2", "4", "5more"]])
def test_text_only_table_loads_as_categories(header, doors):
    plans = ["go", "go", "go", "stay", "wait"]
    content = format_measurements(
        lambda index, *_: ["abc"[index % 3], doors[index % len(doors)], plans[index % 5]], header
    )
    data = read_content(content).data
    assert len(data) == 24 and data.categories == (("a", "b", "c"), tuple(sorted(doors)))


def test_arff_declarations_set_column_types():
    data = read_content(
        "% Notes\n@relation walk\n@attribute 'the sky' {'very clear',wet}\n@attribute legs {2,4}\n"
        "@ATTRIBUTE gusty {TRUE,FALSE}\n@attribute km real\n@attribute plan {go,stay}\n\n@data\n"
        "'very clear',2,TRUE,1.5,go\n% More\nwet,4,FALSE,?,stay\n"
    ).data
    assert data.input_names == ("the sky", "legs", "gusty", "km") and data.labels == ["go", "stay"]
    assert data.inputs[0].tolist() == ["very clear", "2", "TRUE", 1.5]


def test_headerless_serial_number_column_is_ignored():
    content = format_measurements(
        lambda index, a, b: [1000025 + 977 * (index or 1), a, b, "xy"[index % 2]]
    )
    assert format_schema(read_content(content)) == "ign-num inp-num inp-num tar-cat"


def test_legacy_csv_with_id_excludes_it_and_is_not_saved_in_place():
    content = format_rows(
        [
            ["User ID", "a", "y"],
            *([7000 + index * 7 % 11, index % 4, index + 0.5] for index in range(9)),
        ]
    )
    load_result = read_content(content)
    assert (
        load_result.data.input_names == ("a",)
        and load_result.is_legacy_csv
        and not load_result.is_saved_in_place
    )
    assert not read_content(content, inputs="User ID,a").is_saved_in_place


@pytest.mark.parametrize(
    ("content", "choices"),
    [
        (
            format_measurements(lambda index, a, b: [a, b, f'"car {chr(97 + index)}"'], None, " "),
            ["1", "2", "3"],
        ),
        (
            format_measurements(lambda index, a, b: [index % 2, a, b], ["admit", "mark", "age"]),
            ["1", "3"],
        ),
    ],
)
def test_target_without_evidence_is_ambiguous(content, choices):
    option, actual_choices = get_ambiguity(content)
    assert (option, sorted(actual_choices)) == ("column", choices)
    assert read_content(content, column=1).columns[0].role == "target"


def test_column_option_does_not_change_data_kind():
    content = format_measurements(
        lambda index, a, b: [a, b, index * index], ["economy", "weight", "power"]
    )
    assert read_content(content, column="economy").data.input_names == ("weight", "power")


@pytest.mark.parametrize("heading", ["hour", "day", "year"])
def test_plural_time_heading_does_not_change_data_kind(heading):
    def get_kind_or_error(name):
        try:
            return read_content(
                format_measurements(lambda index, a, _: [index + 1, a], [name, "score"])
            ).data.kind
        except UserError as error:
            return str(error)

    assert get_kind_or_error(heading) == get_kind_or_error(heading + "s")


@pytest.mark.parametrize("stem", ["q", "x"])
def test_sixteen_named_binary_columns_load_as_table(stem):
    responses = np.random.default_rng(0).integers(0, 2, (24, 16)).tolist()
    header = [*(f"{stem}{index + 1}" for index in range(16)), "party"]
    assert (
        read_content(
            format_measurements(lambda index, *_: [*responses[index], "ab"[index % 2]], header)
        ).data.kind
        == "table"
    )


@pytest.mark.parametrize("code", [-200, -999, -9999, -99.9, 9999])
def test_missing_value_code_loads_as_nan_with_warning(code):
    content = format_measurements(
        lambda index, a, b: [code if index in (4, 9) else a, b, index + 0.5]
    )
    load_result = read_content(content)
    assert np.flatnonzero(np.isnan(load_result.data.inputs[:, 0])).tolist() == [4, 9]
    assert str(code) in load_result.warnings[0]
    assert read_content(content, missing="none").data.inputs[4, 0] == code


@pytest.mark.parametrize(
    "values", [[-200, -150, 40, 300], [-100, 0, 100, 200], [999, 20, 500, 700]]
)
def test_round_measurement_is_not_treated_as_missing(values):
    data = read_content(format_measurements(lambda index, a, b: [values[index % 4], a, b])).data
    assert data.inputs[:4, 0].tolist() == values


def test_missing_option_marks_number_or_category_as_missing():
    content = format_measurements(
        lambda index, a, b: [index % 6, "unknown" if index == 1 else "ab"[index % 2], b]
    )
    assert np.isnan(read_content(content, missing=0).data.numeric_inputs[:, 0]).sum() == 4
    assert read_content(content, missing="unknown").data.categories[1] == ("a", "b")


def test_typo_in_numeric_column_loads_as_nan_with_warning():
    load_result = read_content(
        format_measurements(lambda index, a, b: ["1O" if index == 4 else a, b, index + 0.5])
    )
    assert np.isnan(load_result.data.inputs[4, 0]) and "Line 5 has '1O'" in load_result.warnings[0]


@pytest.mark.parametrize("marker", ["#N/A", "NaN", "?", ""])
def test_missing_marker_is_not_a_class(marker):
    data = read_content(
        format_measurements(lambda index, a, b: [a, b, ["x", "none", marker][index % 3]])
    ).data
    assert data.labels[:3] == ["x", "none", None]


@pytest.mark.parametrize("row", ["1,5 2,0 {}", "1,5 2 {}", "1.5, 2 {}", "1.5\t\t2\t{}"])
@pytest.mark.parametrize("decimal", [None, "comma"])
def test_mixed_separators_and_decimal_commas_are_parsed(row, decimal):
    data = read_content("\n".join(map(row.format, "xyx")), decimal=decimal).data
    assert (data.inputs.tolist(), data.labels) == ([[1.5, 2]] * 3, ["x", "y", "x"])


def test_multiline_header_with_units_row_is_parsed():
    data = read_content(
        '"Height\n(cm)","Weight\n(kg)",target,age\n-,-,,-\n150,50,0,20\n171,64,1,33\n'
    ).data
    assert (data.inputs.tolist(), data.target_names) == (
        [[150, 50, 20], [171, 64, 33]],
        ("target",),
    )


def test_table_with_only_free_text_input_is_rejected():
    with pytest.raises(UserError, match="review \\(names or free text\\)"):
        read_content(
            format_measurements(
                lambda index, *_: [f"so very {chr(97 + index)}", index % 2], ["review", "liked"]
            )
        )


MODEL_SIGNATURE = Signature(
    "table", 2, None, ("code", "size"), ("kind",), (("007", "NA"), ()), "classes"
)


@pytest.mark.parametrize(
    "content",
    [
        "Size,note,CODE,kind\n1,a,007,1\n,,,\n3,c,NA,2\n",
        "007,1,1\n?,?,?\nNA,3,2\n",
        "input: size,category: code,target: kind\n1,007,1\n,,\n3,NA,2\n",
    ],
)
def test_signature_sets_columns_and_types_and_retains_empty_rows(content):
    data = read_content(content, MODEL_SIGNATURE).data
    np.testing.assert_equal(data.get_inputs(MODEL_SIGNATURE), [[0, 1], [np.nan, np.nan], [1, 3]])
    assert data.labels == ["1", None, "2"]


def test_single_row_of_model_categories_is_data():
    signature = Signature(
        "table", 2, None, ("sky", "air"), ("plan",), (("wet",), ("cold",)), "classes"
    )
    assert read_content("wet,cold\n", signature).data.inputs.tolist() == [["wet", "cold"]]


def test_leading_id_in_short_file_is_detected_from_model_input_count():
    signature = Signature("table", 2, None, ("x1", "x2"), ("y",), ((), ()), "classes")
    assert read_content("1000025,5,1,2\n", signature).data.inputs.tolist() == [[5, 1]]
    assert get_ambiguity("1000025,5,1\n", expected=signature) == ("inputs", ["2,3", "1,2"])
    data = read_content("1000025,5,1\n", signature, inputs="2,3").data
    assert (data.inputs.tolist(), data.target_names) == ([[5, 1]], ())
    with pytest.raises(UserError, match="There are 4 columns, and 2"):
        read_content("7,5,1,2\n", signature)


@pytest.mark.parametrize("row_count", [12, 3000])
def test_numerically_equal_categories_and_classes_keep_their_text(row_count):
    versions = ["3.1", "3.10", "7.0", "7"]
    rows = ([versions[index % 4], index + 0.5, versions[index % 3]] for index in range(row_count))
    content = format_rows([["version", "size", "class"], *rows])
    data = read_content(content, categories="version", target_type="classes").data
    assert data.inputs[:4, 0].tolist() == ["3.1", "3.10", "7", "7"]
    assert data.labels[:3] == ["3.1", "3.10", "7"]
    assert read_content(content, data.signature).data.labels == data.labels


def test_declared_nominal_decimals_are_distinct_classes():
    header = "@attribute size real\n@attribute class {1.1,1.10}\n@data\n"
    assert read_content(header + "1.5,1.1\n2.5,1.10\n").data.labels == ["1.1", "1.10"]
