"""Encodings and workbooks. LibreOffice saved the files in workbooks/."""

import io
import zipfile

import numpy as np
import pytest

from tests.support.paths import WORKBOOKS
from tests.support.readers import get_ambiguity, read_content
from tui_nn import UserError, limits
from tui_nn.errors import AmbiguousFormatError

SHEET_PATH = "xl/worksheets/sheet1.xml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_encoding_is_detected(encoding):
    assert read_content("x\ty\r\n1\tÉ\r\n2\t燕\r\n".encode(encoding)).data.classes == ("É", "燕")


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1252", "café"), ("cp1250", "łąka"), ("cp1251", "ліс"), ("gbk", "燕子")],
)
def test_code_page_raises_ambiguity_with_decoded_preview(encoding, word):
    content = f"1,2,{word}\r\n3,4,other\r\n".encode(encoding)
    with pytest.raises(AmbiguousFormatError) as error_info:
        read_content(content)
    assert error_info.value.option == "encoding" and word in error_info.value.choices[encoding]
    assert read_content(content, encoding=encoding).data.classes == (word, "other")


@pytest.mark.parametrize("name", ["klingon", "base64", "a\0"])
def test_unknown_encoding_is_rejected(name):
    with pytest.raises(UserError, match="encoding cannot be"):
        read_content("1\n", encoding=name)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_workbook_loads_as_series_or_table(suffix):
    content = (WORKBOOKS / f"book.{suffix}").read_bytes()
    series = read_content(content, kind="series", column="level").data
    np.testing.assert_equal(series.values, [1.5, np.nan, 1234.567, 0.3])
    assert series.to_json()["dates"][0] == "2024-01-01"
    load_result = read_content(content, kind="table")
    assert load_result.data.labels == ["Zürich", "Köln"] * 2 and not load_result.is_saved_in_place


def make_modified_workbook(**parts):
    """Return book.xlsx with `parts` replaced. Each value maps the original parts to new content."""
    with zipfile.ZipFile(WORKBOOKS / "book.xlsx") as workbook:
        original_parts = {name: workbook.read(name) for name in workbook.namelist()}
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as workbook:
        for name, content in (
            original_parts | {name: make_part(original_parts) for name, make_part in parts.items()}
        ).items():
            workbook.writestr(name, content)
    return stream.getvalue()


def test_multiple_data_sheets_require_sheet_option():
    def duplicate_sheet(original_parts):
        start = original_parts["xl/workbook.xml"].index(b"<sheet ")
        sheet = original_parts["xl/workbook.xml"][start:].partition(b">")[0] + b">"
        return original_parts["xl/workbook.xml"].replace(
            sheet, sheet + sheet.replace(b'"book"', b'"More"')
        )

    content = make_modified_workbook(**{"xl/workbook.xml": duplicate_sheet})
    assert get_ambiguity(content) == ("sheet", ["book", "More"])
    assert read_content(content, sheet="more", kind="table").summary.startswith(
        "sheet More: a table of 4"
    )
    assert "sheet" in read_content("1\n2\n", sheet="More").unused_options


def test_workbook_over_memory_limit_is_rejected():
    last_cell_xml = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    with pytest.raises(UserError, match="workbook"):
        read_content(
            make_modified_workbook(
                **{
                    SHEET_PATH: lambda original_parts: original_parts[SHEET_PATH].replace(
                        b"</sheetData>", last_cell_xml
                    )
                }
            )
        )
    with pytest.raises(UserError, match="too large"):
        read_content(
            make_modified_workbook(padding=lambda original_parts: bytes(limits.MAX_FILE_BYTES + 1))
        )


def test_truncated_workbook_is_rejected():
    with pytest.raises(UserError, match="workbook"):
        read_content((WORKBOOKS / "book.xlsx").read_bytes()[:3000])


@pytest.mark.parametrize("column_letter", ["A", "C"])
def test_empty_cell_in_a_one_column_workbook_is_a_missing_value(column_letter):
    value_by_row = {2: 10.5, 3: 11.5, 5: 13.5, 6: 14.5}
    rows = "".join(
        f'<row r="{row}"><c r="{column_letter}{row}"><v>{value}</v></c></row>'
        for row, value in value_by_row.items()
    )
    xml = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    series = read_content(make_modified_workbook(**{SHEET_PATH: lambda original_parts: xml})).data
    np.testing.assert_equal(series.values, [10.5, 11.5, np.nan, 13.5, 14.5])
