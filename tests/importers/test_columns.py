"""Loading of series and tables in many layouts, and rejection of files that are not data."""

import contextlib
import io
import itertools
import re
import subprocess
import sys
import zipfile
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tui_nn
from tests.support.readers import format_rows, get_ambiguity, read_content
from tui_nn import UserError, limits
from tui_nn.data import Signature
from tui_nn.formats import writing
from tui_nn.importers import loading

VALUES = [12.5, -3.0, 1400.25, 0.5, 7.0, 9.75]
DECIMAL_COMMA_VALUES = ["12,5", "-3", "1400,25", "0,5", "7", "9,75"]
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun"]


def format_series_lines(template, values=VALUES):
    return "".join(
        template.format(v=value, n=number, year=1990 + number, month=MONTHS[number - 1]) + "\n"
        for number, value in enumerate(values, 1)
    )


SERIES = {
    "a column": format_series_lines("{v}"),
    "a row": format_rows([VALUES]),
    "a row of spaces": format_rows([VALUES], " "),
    "a named row": format_rows([["sales", *VALUES]], "\t"),
    "a Python list": str(VALUES),
    "savetxt": "# level\n" + format_series_lines("{v:.18e}"),
    "dates": "Date,Sales\n" + format_series_lines("2020-0{n}-01,{v}"),
    "dates, no header": format_series_lines("{n}/1/2020,{v}"),
    "times": "when;level\n" + format_series_lines("0{n}.01.2020 10:00;{v}"),
    "date and time apart": format_series_lines("2020-01-0{n} 10:00:00 {v}"),
    "ISO stamps": "ts,v\n" + format_series_lines("2020-01-0{n}T10:00:00Z,{v}"),
    "compact dates": format_series_lines("2020010{n},{v}"),
    "Unix times": "ts,v\n" + format_series_lines("160000{n}000,{v}"),
    "month names": "Month,Rain\n" + format_series_lines("{month},{v}"),
    "other month names": "Mes,Lluvia\n" + format_series_lines("mes {month}o,{v}"),
    "quarters": "Period,GDP\n" + format_series_lines("{year} Q1,{v}"),
    "long dates": "Day,Close\n" + format_series_lines('"{month} 1, 2020",{v}'),
    "years": format_series_lines("{year}\t{v}"),
    "years last": "valor,año\n" + format_series_lines("{v},{year}"),
    "census years": "Jahr,Leute\n" + format_series_lines("19{n}0,{v}"),
    "year and month": "year,month,value\n" + format_series_lines("1990,{n},{v}"),
    "year and month name": "year,month,passengers\n" + format_series_lines("1990,{month},{v}"),
    "row numbers": format_series_lines("{n} {v}"),
    "steps": "t,y\n" + format_series_lines("0.{n},{v}"),
    "R": '"","x"\n' + format_series_lines('"{n}",{v}'),
    "R time series": '"","time","value"\n' + format_series_lines('"{n}",1949.{n},{v}'),
    "R write.table": '"x"\n' + format_series_lines('"{n}" {v}'),
    "R write.csv2": '"";"x"\n' + format_series_lines('"{n}";{v}', DECIMAL_COMMA_VALUES),
    "pandas": ",0\n" + format_series_lines("{n},{v}"),
    "a constant beside": "Country,Year,Value\n" + format_series_lines("Peru,{year},{v}"),
    "decimal commas": "\ufeffJahr;Wert;\r\n"
    + format_series_lines("{year};{v};\r", DECIMAL_COMMA_VALUES),
    "a column of decimal commas": format_series_lines("{v}", DECIMAL_COMMA_VALUES),
    "a row of decimal commas": format_rows([DECIMAL_COMMA_VALUES], " "),
    "quoted decimal commas": "year,v\n" + format_series_lines('{year},"{v}"', DECIMAL_COMMA_VALUES),
    "thousands": "year,v\n" + format_series_lines('{year},"{v:,}"'),
    "thousands points": format_series_lines("{year};{v}", DECIMAL_COMMA_VALUES).replace(
        "1400", "1.400"
    ),
    "typographic minus": format_series_lines("{v}").replace("-", "−"),
    "money": "year,price\n" + format_series_lines("{year},${v}"),
    "details on top": "Station,Oslo\nRows,6\n\nDate,Level\n" + format_series_lines("2020-0{n},{v}"),
    "many comments": "# note 1, of 2\n" * 80 + format_series_lines("{year} {v}"),
    "Excel's hint": "sep=;\nyear;v\n" + format_series_lines("{year};{v}"),
    "units": "year,depth\n,(m)\n" + format_series_lines("{year},{v}"),
    "footer": "year,v\n"
    + format_series_lines("{year},{v}")
    + ",\nTotal,1427\nSource: survey of 1996,\n",
    "a remark": "v,note\n" + format_series_lines("{v},checked"),
    "years across": format_rows([["year", *range(1990, 1996)], ["sales", *VALUES]]),
    "as R prints it": "[1]  12.5 -3.0 1400.25  0.5\n[5]   7.0 9.75\n",
    "a count on top": "6\n" + format_series_lines("{v}"),
    "weekdays": "day,v\n" + format_rows(zip(["Sat", "Sun"] * 3, VALUES, strict=True)),
    "newest first, day first": "".join(
        reversed(format_series_lines("2{n}/01/2020,{v}").splitlines(True))
    ),
    "empty rows": "v\n" + format_series_lines("{v}\n"),
    "empty first columns": ",,year,v\n" + format_series_lines(",,{year},{v}"),
    "not yet known": "year,v\n1990,NA\n" + format_series_lines("{year},{v}") + "1997,\n",
    "newest first": "".join(reversed(format_series_lines("2020-0{n}-01,{v}").splitlines(True))),
    "Markdown": "| year | v |\n|---|---|\n" + format_series_lines("| {year} | {v} |"),
    "thousands spaces": format_series_lines("{v}", DECIMAL_COMMA_VALUES).replace("1400", "1 400"),
    "a title over one column": 'Levels\n""\nlevel\n' + format_series_lines("{v}"),
    "tickers under the header": "Price,Close\nTicker,ABC\nDate,\n"
    + format_series_lines("2020-01-0{n},{v}"),
    "each line in quotes": '"day,""v"""\n' + format_series_lines('"2020-01-0{n},""{v}"""'),
}


@pytest.mark.parametrize("layout", SERIES)
def test_series_layout_loads_without_options(layout):
    assert read_content(SERIES[layout]).data.values.tolist() == VALUES


def test_year_by_month_matrix_loads_as_one_series():
    header = ["Year", *MONTHS, "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
    rows = [[2000 + year, *range(12 * year, 12 * year + 12)] for year in range(3)]
    assert read_content(format_rows([header, *rows])).data.values.tolist() == list(range(36))


def test_number_with_extra_symbol_is_normalized_with_warning():
    load_result = read_content(SERIES["dates"].replace("0.5", "?0.5"))
    assert load_result.data.values.tolist() == VALUES
    assert "line 5" in load_result.warnings[0]


@pytest.mark.parametrize("cell", ["", ".", "null", "NaN", "inf", "n/a", "#DIV/0!", "1e999", "-999"])
def test_missing_marker_in_series_loads_as_nan(cell):
    load_result = read_content(SERIES["dates"].replace("0.5", cell).replace("1400", "14"))
    assert np.isnan(load_result.data.values).tolist() == [value == 0.5 for value in VALUES]
    assert re.search(r"1 missing value", load_result.summary) and len(load_result.data.dates) == 6


@pytest.mark.parametrize("cell", ["about 3", "1_0"])
def test_text_in_series_is_missing_only_with_missing_option(cell):
    content = SERIES["dates"].replace("0.5", cell)
    assert get_ambiguity(content) == ("missing", [cell])
    assert np.isnan(read_content(content, missing=cell).data.values[3])


@pytest.mark.parametrize(
    ("content", "option", "choice", "values"),
    [
        ("date,low,high\n2020-01,1,5\n2020-02,2,3\n", "column", "3", [5, 3]),
        ('year,v\n1990,"1,234"\n1991,"2,500"\n1992,12\n', "decimal", "point", [1234, 2500, 12]),
        ("year\tv\n1990\t1.200\n1991\t950\n", "decimal", "comma", [1200, 950]),
        ("1.5 2 3 4\n5 6 7 8\n9\n", "kind", "series", [1.5, 2, 3, 4, 5, 6, 7, 8, 9]),
        ("2,56\n4,25\n1,6\n", "decimal", "comma", [2.56, 4.25, 1.6]),
        ("hours,score\n1,50\n2,58\n3,71\n", "kind", "series", [50, 58, 71]),
        (format_rows([[1.5] * 9, [2.5] * 9], " "), "row", "2", [2.5] * 9),
    ],
)
def test_ambiguity_is_resolved_by_the_option_in_its_error(content, option, choice, values):
    ambiguous_option, choices = get_ambiguity(content)
    assert ambiguous_option == option and choice in choices
    assert read_content(content, **{option: choice}).data.values.tolist() == values


def test_column_option_matches_name_case_insensitively():
    content = "Date,Low,High\n2020-01,1,5\n2020-02,2,3\n"
    assert read_content(content, column="high").data.values.tolist() == [5, 3]
    with pytest.raises(UserError, match=r"no column 'top'.*column 3 \(High\)"):
        read_content(content, column="top")


MEASUREMENTS = np.random.default_rng(0).uniform(1, 8, (24, 4)).round(1).tolist()
SPECIES = ["setosa", "versicolor", "Iris virginica"] * 8
NUMERIC_TARGETS = [[str(index % 3)] for index in range(24)]
HEADER = ["sepal length", "sepal width", "petal length", "petal width"]
TEXT_TARGETS = [[kind] for kind in SPECIES]


def format_table(make_row, header=None, separator=","):
    return format_rows(
        [header] * bool(header)
        + [make_row(index, measurements) for index, measurements in enumerate(MEASUREMENTS)],
        separator,
    )


TABLES = {
    "UCI": (
        format_table(lambda index, measurements: [*measurements, SPECIES[index]]) + "\n",
        TEXT_TARGETS,
    ),
    "class first": (
        format_table(
            lambda index, measurements: [SPECIES[index], *measurements], ["kind", *HEADER]
        ),
        TEXT_TARGETS,
    ),
    "Kaggle": (
        format_table(
            lambda index, measurements: [index + 1, *measurements, SPECIES[index]],
            ["Id", *HEADER, "Species"],
        ),
        TEXT_TARGETS,
    ),
    "R": (
        format_table(
            lambda index, measurements: [f'"{index + 1}"', *measurements, f'"{SPECIES[index]}"'],
            ['""', *HEADER, "k"],
        ),
        TEXT_TARGETS,
    ),
    "row names": (
        format_table(
            lambda index, measurements: [f"car {index}", *measurements, index % 3],
            ["", *HEADER, "gear"],
        ),
        NUMERIC_TARGETS,
    ),
    "Excel": (
        format_table(
            lambda index, measurements: [*measurements, SPECIES[index]], separator=";"
        ).replace(".", ","),
        TEXT_TARGETS,
    ),
    "named target": (
        format_table(lambda index, measurements: [index % 3, *measurements], ["target", *HEADER]),
        NUMERIC_TARGETS,
    ),
    "numbers only": (
        format_table(lambda index, measurements: [*measurements, index % 3], separator=" "),
        NUMERIC_TARGETS,
    ),
    "one-hot": (
        format_table(lambda index, measurements: [*measurements, *np.eye(3)[index % 3]]),
        NUMERIC_TARGETS,
    ),
    "two targets": (
        format_table(lambda index, measurements: [*measurements, index, 2], [*HEADER, "Y1", "Y2"]),
        [[index, 2] for index in range(24)],
    ),
    "id last": (
        format_table(
            lambda index, measurements: [SPECIES[index], *measurements, 3 * index],
            ["kind", *HEADER, "ID"],
        ),
        TEXT_TARGETS,
    ),
    "a remark": (
        format_table(
            lambda index, measurements: [*measurements, SPECIES[index], "ok"],
            [*HEADER, "kind", "remark"],
        ),
        TEXT_TARGETS,
    ),
}


@pytest.mark.parametrize("layout", TABLES)
def test_table_layout_loads_without_options(layout):
    content, targets = TABLES[layout]
    data = read_content(content).data
    assert (data.inputs.tolist(), data.targets.tolist()) == (MEASUREMENTS, targets)


def test_leading_integer_class_column_is_ambiguous():
    content = format_table(lambda index, measurements: [index % 3, *measurements])
    assert get_ambiguity(content) == ("column", ["5", "1"])
    assert read_content(content, column=1).data.targets.tolist() == NUMERIC_TARGETS
    assert read_content(content, label="first").data.targets.tolist() == NUMERIC_TARGETS


@pytest.mark.parametrize("size", [2, 3, 4, 8])
def test_truth_table_loads_as_table(size):
    rows = [[*row, sum(row) % 2] for row in itertools.product((0, 1), repeat=size)]
    assert read_content(format_rows(rows, " ")).data.targets.tolist() == [row[-1:] for row in rows]


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).uniform(0, 1, (80, 60)).round(3),
        np.random.default_rng(0).integers(0, 16, (80, 16)),
    ],
)
def test_wide_random_measurements_load_as_table(values):
    assert (
        read_content(
            format_rows([*row, "RM"[index % 2]] for index, row in enumerate(values))
        ).data.kind
        == "table"
    )


def test_row_with_missing_value_is_retained_with_warning():
    load_result = read_content(
        format_table(
            lambda index, measurements: [
                *measurements[:3],
                "?" if index == 4 else measurements[3],
                SPECIES[index],
            ]
        )
    )
    assert len(load_result.data) == len(MEASUREMENTS) and np.isnan(load_result.data.inputs[4, 3])
    assert "line 5" in load_result.warnings[0]


def test_quoted_multiline_class_name_is_preserved():
    data = read_content(TABLES["UCI"][0].replace("Iris virginica", '"Iris\nvirginica"')).data
    assert data.classes == ("setosa", "versicolor", "Iris\nvirginica")


def test_signature_or_targets_option_sets_input_count():
    expected = Signature("table", 4)
    assert (
        read_content(format_rows(MEASUREMENTS), expected=expected).data.inputs.tolist()
        == MEASUREMENTS
    )
    assert read_content(format_rows(MEASUREMENTS), targets=2).data.targets.shape == (24, 2)


def test_expected_signature_does_not_override_file_kind(samples):
    patterns_csv = writing.encode_data(tui_nn.load(samples / "digits.pkl"), ".csv")
    assert read_content(patterns_csv, expected=Signature("table", 2)).data.kind == "patterns"
    assert read_content("x1,x2,y\n0,1,1\n", expected=Signature("series")).data.kind == "table"


def test_only_native_csv_is_saved_in_place(samples):
    assert all(loading.load_file(path).is_saved_in_place for path in samples.glob("*.csv"))
    assert all(
        read_content(content).is_saved_in_place
        for content in ("", "series: v\n", "input: a\r\n3\r\n")
    )
    assert not any(
        read_content(content).is_saved_in_place
        for content in ("v\n", "a,b\n3,4\n", "a,b\r\n3,4\r\n", "a;b\n3;4\n")
    )


def test_unsupported_format_is_rejected_with_its_name(samples, tmp_path):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as workbook:
        workbook.writestr("xl/workbook.xml", "1,2,3")
    tui_nn.train(tui_nn.load(samples / "xor.csv"), epochs=1).save(tmp_path / "model")
    for content, message in {
        archive.getvalue(): "archive",
        b"\x1f\x8b\x08\0\0\0": "binary file",
        b'"a,b"\n"May 1, 2020,3"\n': "whole line is in quotes",
        (tmp_path / "model").read_bytes(): "model file",
        b"<!DOCTYPE html>\n<html>1,2</html>": "web page",
        b"4 2 1\n0 0\n0\n0 1\n1\n1 0\n1\n1 1\n0\n": "FANN",
        b"Dear reader,\nthere is nothing here.\n": "No rows",
        b"hello\n" * 3: "No rows",
    }.items():
        with pytest.raises(UserError, match=message):
            read_content(content)


def test_series_over_length_limit_is_rejected():
    with pytest.raises(UserError, match="limit is 1,000,000"):
        read_content("2\n" * (limits.MAX_SERIES_VALUES + 1))


TEXT_FRAGMENTS = [
    *'01019,,;\t \n\n\n"#.-a[',
    "-1",
    "0.5",
    "1990",
    "label",
    "0,1,1,0,1,0,0,1,1,",
    "#.#\n",
]
OPTIONS = [{"kind": kind} for kind in (None, None, "patterns", "series", "table")]
OPTIONS += [{"label": "one-hot"}, {"grid": "3x3"}, {"row": 1}, {"targets": 0}, {"column": 1}]


@given(st.lists(st.sampled_from(TEXT_FRAGMENTS), min_size=1).map("".join), st.sampled_from(OPTIONS))
def test_arbitrary_text_loads_or_raises_user_error(content, options):
    with contextlib.suppress(UserError):
        assert read_content(content, **options).summary


def test_loading_sample_file_does_not_import_text_detection(samples):
    code = "import sys, tui_nn; tui_nn.load(sys.argv[1]); print(*sys.modules)"
    module_names = subprocess.check_output(
        [sys.executable, "-c", code, samples / "shapes.pkl"], text=True
    )
    assert "tui_nn.importers.detection" not in module_names.split()


def test_loading_csv_does_not_import_other_format_libraries(tmp_path):
    (tmp_path / "a.csv").write_text(SERIES["long dates"])
    code = "import sys, tui_nn; tui_nn.load(sys.argv[1]); print(*sys.modules)"
    module_names = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "a.csv"], text=True
    )
    assert not {"babel", "PIL", "python_calamine"} & set(module_names.split())


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("Date", '"{month} 1, 2020"'),
        ("Date", "{month}-20"),
        ("Date", "{back}-{month}-2020"),
        ("Date", "1/{n}/20"),
        ("Date", "2020-01-01 0{n}:00"),
        ("Year,Month", "2020,{n}"),
        ("Year,Month", "2020,{month}"),
    ],
)
def test_series_is_sorted_chronologically(header, template, step):
    dates = [
        template.format(n=index, back=20 - index, month=month)
        for index, month in enumerate(MONTHS, 1)
    ]
    rows = list(zip(dates, VALUES, strict=True))[::step]
    assert read_content(format_rows([[header, "Price"], *rows])).data.values.tolist() == VALUES


def test_am_time_sorts_before_pm_time():
    rows = [["1/2/2020 11:00 AM", 5], ["1/2/2020 1:00 PM", 7]]
    assert read_content(format_rows(rows)).data.values.tolist() == [5, 7]


def test_descending_year_matrix_is_sorted_and_totals_are_dropped():
    header = ["Year", *MONTHS, "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Annual"]
    rows = [[1990 + index, *range(100 + 12 * index, 112 + 12 * index), 5000] for index in (2, 1, 0)]
    assert read_content(format_rows([header, *rows])).data.values.tolist() == list(range(100, 136))


@pytest.mark.parametrize(
    "rows",
    [
        [MONTHS, VALUES],
        [["Country", "Code", *range(2000, 2012)], ["Peru", "PER", *VALUES, *VALUES]],
        [
            ["Year", "Month", "v"],
            *([2020 + index // 12, index % 12 + 1, VALUES[index % 6]] for index in range(6, 18)),
        ],
    ],
)
def test_date_cells_are_excluded_from_series_values(rows):
    assert read_content(format_rows(rows)).data.values.tolist()[:6] == VALUES


def test_per_day_heading_is_not_a_time_column():
    content = "Date,Cases per day,Tests\n" + format_series_lines("2020-01-0{n},{n}0,{v}")
    assert get_ambiguity(content) == ("column", ["2", "3"])


def test_ambiguous_first_line_produces_warning():
    assert "'1O'" in read_content("1O\n11\n12\n").warnings[0]
    assert "line 1" in read_content("0\n112\n118\n132\n129\n").warnings[0]


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("", "{} {} | {}"),
        ("", "{},{};{}"),
        ("", "{},{} = {}"),
        ("", "{}{} {}"),
        ("4 2 1\n", "{} {} {}"),
        ("x,y,xor\n", "{},{},{}"),
        ("X,Y,X XOR Y\n", "{},{},{}"),
    ],
)
def test_xor_table_loads_with_mixed_separators(header, template):
    pairs = [[0, 0], [0, 1], [1, 0], [1, 1]]
    data = read_content(
        header + "".join(template.format(a, b, a ^ b) + "\n" for a, b in pairs)
    ).data
    assert (data.inputs.tolist(), data.targets.tolist()) == (pairs, [[0], [1], [1], [0]])


def test_boolean_targets_load_as_zero_and_one():
    data = read_content(
        "p,q,r\nFALSE,FALSE,FALSE\nFALSE,TRUE,TRUE\nTRUE,FALSE,TRUE\nTRUE,TRUE,FALSE\n"
    ).data
    assert data.targets.tolist() == [[0], [1], [1], [0]]


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("", "{n},{v},7,{name}"),
        ("FlowerId,a,b,kind\n", "{n},{v},7,{name}"),
        ("Sample,a,b,kind\n", "{n},{v},7,{name}"),
        (",Unnamed: 0,a,b,kind\n", "{n},{n}3,{v},7,{name}"),
        ("a b kind\n", "{n}3 {v} 7 {name}"),
    ],
)
def test_row_number_column_is_excluded_from_inputs(header, template):
    rows = (
        template.format(n=index + 1, v=VALUES[index % 6], name=["oak", "elm"][index % 2])
        for index in range(12)
    )
    assert read_content(header + "\n".join(rows)).data.inputs.tolist() == [
        [value, 7] for value in VALUES * 2
    ]


def test_numbered_coordinates_are_not_targets():
    data = read_content("x1,y1,x2,y2,distance\n" + format_series_lines("{v},{n},2,3,{v}")).data
    assert data.targets.ravel().tolist() == VALUES


def test_numeric_header_is_excluded_from_series_values():
    assert read_content("0,1\n" + format_series_lines("{year},{v}")).data.values.tolist() == VALUES


def test_bit_strings_are_split_into_input_columns():
    data = read_content(
        "".join(f"{index:03b} {index.bit_count() % 2}\n" for index in range(8))
    ).data
    assert (data.inputs[3].tolist(), data.targets[3].tolist()) == ([0, 1, 1], [0])


DATE_FORMATTERS = {
    "numbered": lambda day: f"{day.toordinal() - 735000}",
    "days": date.isoformat,
    "days first": lambda day: f"{day:%d.%m.%Y}",
    "stamped days": lambda day: f"{day:%Y%m%d}",
}
MONTHLY_FORMATS = ["%Y-%m", "%b-%y", "%Y%m", "%Y.%m", "%m/%d/%Y"]
DATE_SEQUENCES = [
    *(
        [format_date(date(2019, 2, 10) + timedelta(index)) for index in range(60)]
        for format_date in DATE_FORMATTERS.values()
    ),
    *(
        [f"{date(1998 + index // 12, 1 + index % 12, 1):{template}}" for index in range(60)]
        for template in MONTHLY_FORMATS
    ),
    [f"{date(2019, 2, 10) + timedelta(7 * index)}" for index in range(60)],
    [f"{date(1998 + index // 12, 1 + index % 12, 1) - timedelta(1)}" for index in range(60)],
    [f"{2000 + index // 4} Q{1 + index % 4}" for index in range(60)],
]


@pytest.mark.parametrize("dates", DATE_SEQUENCES, ids=lambda dates: dates[1])
@pytest.mark.parametrize("direction", [1, -1])
def test_missing_date_produces_warning_with_line_number(dates, direction):
    rows = [
        f"{date_text},{index * index % 7}.5\n" for index, date_text in enumerate(dates[::direction])
    ]

    def get_missing_date_warnings(rows):
        return [
            warning[:32]
            for warning in read_content("date,sales\n" + "".join(rows)).warnings
            if "missing" in warning
        ]

    assert get_missing_date_warnings(rows) == []
    for index in range(8, 59):
        assert get_missing_date_warnings(rows[:index] + rows[index + 1 :]) == [
            f"Dates are missing before line {index + 2}"
        ]
