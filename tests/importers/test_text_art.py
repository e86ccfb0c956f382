"""Bitmaps stacked in a text file, and directories of text bitmaps."""

import numpy as np
import pytest

import tui_nn
from tests.support.readers import CELLS, DIGITS, NAMES, format_rows, get_ambiguity, read_content
from tui_nn import UserError
from tui_nn.errors import AmbiguousFormatError
from tui_nn.importers import loading

NO_LABELS = [None] * len(CELLS)


def format_bitmap(index, symbols=".#", separator=""):
    return "".join(
        separator.join(symbols[cell] for cell in row).rstrip() + "\n" for row in CELLS[index]
    )


def format_bitmaps(template, symbols=".#", separator=""):
    return "".join(
        template.format(
            art=format_bitmap(index, symbols, separator),
            name=name,
            n=index,
            hot=" ".join("01"[index == label_number] for label_number in range(8)),
        )
        for index, name in enumerate(NAMES)
    )


LAYOUTS = {
    "label before": (format_bitmaps("{name}\n{art}\n"), NAMES),
    "label after": (format_bitmaps("{art}{name}\n\n", ".*"), NAMES),
    "no blank lines": (format_bitmaps("{name}\n{art}", "-#"), NAMES),
    "no blank lines, label after": (format_bitmaps("{art} {n}\n", "01"), DIGITS),
    "digits over bits": (format_bitmaps("{n}\n{art}", "01"), DIGITS),
    "digits over numbers": (format_bitmaps("{n}\n{art}\n", "01", " "), DIGITS),
    "no labels": (format_bitmaps("{art}\n"), NO_LABELS),
    "bipolar": (format_bitmaps("{name}:\n{art}\n", ["-1", "1"], "\t"), NAMES),
    "spaces": (format_bitmaps("{name}\n{art}", " #"), NAMES),
    "spaces, no labels": (format_bitmaps("{art}\n", " *"), NO_LABELS),
    "spaces and X": (format_bitmaps("{name}\n{art}\n", " X"), NAMES),
    "dots and X": (format_bitmaps("{name}\n{art}", ".X"), NAMES),
    "X and O": (format_bitmaps("{name}\n{art}\n", "OX", " "), NAMES),
    "blocks": (format_bitmaps("[{name}]\n{art}\n", "·█"), NAMES),
    "squares": (format_bitmaps("{name}\n{art}\n", "□■"), NAMES),
    "comments": (format_bitmaps("# {name}\n{art}\n"), NAMES),
    "worded": (format_bitmaps("Label: {name}\n{art}\n"), NAMES),
    "framed": (format_bitmaps("=== Digit {n} ===\n{art}"), DIGITS),
    "rules": (format_bitmaps("{name}\n{art}-----\n"), NAMES),
    "long rules": (format_bitmaps("{art}{name}\n----------\n", "-#"), NAMES),
    "indented": (format_bitmaps("{name}\n{art}\n").replace("\n", "\n    "), NAMES),
    "count": ("8\n" + format_bitmaps("{art}{n}\n", "01", " "), DIGITS),
    "count and size": ("8\n5 7\n" + format_bitmaps("{name}\n{art}", "01", " "), NAMES),
    "size alone": ("7 5\n" + format_bitmaps("{art}", "01", " "), NO_LABELS),
    "count, no labels": ("8\n\n" + format_bitmaps("{art}\n"), NO_LABELS),
    "title": ("Letters for lab 2\n\n" + format_bitmaps("{art}{name}\n\n"), NAMES),
    "title, label before": ("Letters\n\n" + format_bitmaps("{name}\n{art}\n") + "The end\n", NAMES),
    "label apart": (format_bitmaps("{name}\n\n{art}\n"), NAMES),
    "one-hot after": (format_bitmaps("{art}{hot}\n\n", "01", " "), DIGITS),
    "spreadsheet": (format_bitmaps("{name},,,,\n{art},,,,\n", "01", ","), NAMES),
    "Python": (
        "".join(
            f"{name} = [\n{format_rows([[row, ''] for row in CELLS[index].tolist()])}]\n"
            for index, name in enumerate(NAMES)
        ),
        NAMES,
    ),
    "code fence": ("```\n" + format_bitmaps("{name}\n{art}\n") + "```\n", NAMES),
    "old Mac": (format_bitmaps("{name}\n{art}\n").replace("\n", "\r"), NAMES),
    "label apart, no blank lines": (format_bitmaps("{name}\n\n{art}"), NAMES),
    "label apart, on spaces": (format_bitmaps("{name}\n\n{art}\n", " #"), NAMES),
    "ones on spaces": (format_bitmaps("{art}\n", " 1"), NO_LABELS),
    "digits over ones on spaces": (format_bitmaps("{n}\n{art}\n", " 1"), DIGITS),
    "comments on spaces": (format_bitmaps("# {n}\n{art}\n", " #"), DIGITS),
    "rules on spaces": (format_bitmaps("{art}---\n", " *"), NO_LABELS),
    "a mark between": (format_bitmaps("{art}=\n", " *"), NO_LABELS),
    "Notepad": ("\ufeff" + format_bitmaps("{name}\n{art}\n", "·█").replace("\n", " \r\n"), NAMES),
    "PowerShell": (
        format_bitmaps("{name}\n{art}\n", " █").replace("\n", "\r\n").encode("utf-16"),
        NAMES,
    ),
    "an empty line inside": (
        format_bitmaps("{name}\n{art}\n").replace("..#..\n", "..#..\n \n", 1),
        NAMES,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_supported_layout_loads_without_options(layout):
    content, labels = LAYOUTS[layout]
    data = read_content(content).data
    assert data.labels == labels
    assert data.cells.tolist() == CELLS.tolist()


@pytest.mark.parametrize("template", [(".#", ""), ("01", ",")])
def test_unseparated_bitmaps_require_grid_unless_height_is_inferable(template):
    content = format_bitmaps("{art}", *template)
    get_ambiguity(content)
    assert read_content(content, grid="5x7").data.cells.tolist() == CELLS.tolist()
    assert read_content(content * 5).data.cells.tolist() == CELLS.tolist() * 5


def test_skipped_lines_are_reported():
    assert "lines 1–2" in read_content(LAYOUTS["count and size"][0]).warnings[0]


@pytest.mark.parametrize("symbols", [".#", "01", " *"])
def test_single_bitmap_loads_as_one_sample(symbols):
    data = read_content(format_bitmap(0, symbols)).data
    assert (data.labels, data.cells.tolist()) == ([None], CELLS[:1].tolist())


def test_large_bitmaps_below_a_heading_are_loaded():
    large_cells = CELLS.repeat(4, axis=1).repeat(6, axis=2)
    pictures = (
        format_rows(picture, "") + f" {index}\n" for index, picture in enumerate(large_cells)
    )
    data = read_content("Scanned digits\nentwidth = 30\nntot = 8\n\n" + "".join(pictures)).data
    assert (data.labels, data.cells.tolist()) == (DIGITS, large_cells.tolist())


def test_numeric_grey_bitmaps_keep_their_intensities():
    data = read_content(format_bitmaps("{name}\n{art}\n", ["0", "12"], " ")).data
    assert data.cells.tolist() == (CELLS * 0.75).tolist()


def test_empty_row_does_not_split_a_bitmap_with_space_blanks():
    data = read_content("=\n###\n\n###\n\nL\n#\n#\n###\n\nT\n###\n #\n #\n").data
    assert data.labels == ["=", "L", "T"]
    assert data.cells[0].tolist() == [[1, 1, 1], [0, 0, 0], [1, 1, 1]]


def test_two_possible_ink_symbols_are_ambiguous():
    content = format_bitmaps("{art}// {name}\n", "*#", " ")
    assert get_ambiguity(content) == ("ink", ["#", "*"])
    assert read_content(content, ink="#").data.cells.tolist() == CELLS.tolist()


@pytest.mark.parametrize(
    ("raw_labels", "labels"),
    [
        ("a1 a2 b1 b2", "a a b b"),
        ("1a 1b 2a 2b", "a b a b"),
        ("0_1 0_2 1_1 1_2", "0 0 1 1"),
        ("a1 a1 a2 b1", "a1 a1 a2 b1"),
        ("a1 b2 c3 d4", "a1 b2 c3 d4"),
        ("10 11 20 21", "10 11 20 21"),
        ("L1 L1test T1 T2_noisy", "L L T T"),
        ("a_bold a_thin b_bold b_thin", "a a b b"),
        ("arial_a arial_b times_a times_b", "a b a b"),
        ("arrow_up arrow_down contest con", "arrow_up arrow_down contest con"),
        ("-1 1 -2 2", "-1 1 -2 2"),
        ("img0 img1 img2 img3", "img0 img1 img2 img3"),
    ],
)
def test_a_counter_is_dropped_only_where_that_groups_unique_labels(raw_labels, labels):
    content = "".join(
        f"{name}\n{format_bitmap(index)}\n" for index, name in enumerate(raw_labels.split())
    )
    assert read_content(content).data.labels == labels.split()


def test_bitmap_with_an_extra_row_is_rejected():
    with pytest.raises(UserError, match="line 2 has 8 rows, not 7"):
        read_content(format_bitmaps("{name}\n{art}\n").replace("A\n", "A\n.....\n"))


def test_truncated_row_is_not_parsed_as_a_label():
    with pytest.raises(UserError, match="line 11 has 1 row, not 7"):
        lines = format_bitmaps("{name}\n{art}\n", "01").split("\n")
        read_content("\n".join([*lines[:11], "1000", *lines[12:]]))


ENCODERS = {
    "text": lambda index: format_bitmap(index, ".*").encode(),
    "spaces": lambda index: format_bitmap(index, " #").encode(),
    "numbers": lambda index: format_bitmap(index, ["-1", "1"], " ").encode(),
    "one row": lambda index: format_rows([CELLS[index].ravel()]).encode(),
    "P1": lambda index: b"P1\n# GIMP\n5 7\n" + format_bitmap(index, "01").encode(),
    "P4": lambda index: b"P4\n5 7\n" + np.packbits(CELLS[index], axis=1).tobytes(),
    "P2": lambda index: b"P2 5 7 15\n" + format_bitmap(index, ["15", "0"], " ").encode(),
    "P5": lambda index: b"P5\n5 7\n255\n" + (255 - 255 * CELLS[index]).astype("u1").tobytes(),
    "P5, light on dark": lambda index: (
        b"P5\n5 7\n255\n" + (255 * CELLS[index]).astype("u1").tobytes()
    ),
}


def load_directory(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return loading.load_file(root)


@pytest.mark.parametrize("template", ENCODERS)
def test_directory_is_labelled_by_file_name(tmp_path, template):
    files = {
        f"{name}{copy}.dat": ENCODERS[template](index)
        for index, name in enumerate(NAMES)
        for copy in (1, 2)
    }
    load_result = load_directory(tmp_path, files | {"README": b"My letters.\n", ".DS_Store": b"\0"})
    assert load_result.data.labels == sorted(NAMES * 2)
    assert load_result.data.cells[::2].tolist() == CELLS.tolist()
    assert load_result.warnings == (
        "Skipped README: The file is neither an image nor a text picture.",
    )


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("cat/1.pbm cat/2.pbm dog/1.pbm", "cat cat dog"),
        ("2.pbm 7.pbm 10.pbm", "2 7 10"),
        ("test/a1.pbm test/a2.pbm train/b1.pbm train/b2.pbm", "a a b b"),
        ("test/x/1.pbm train/x/1.pbm train/y/1.pbm", "x x y"),
        ("x/test/1.pbm x/train/1.pbm y/train/1.pbm", "x x y"),
        (
            "testDigits/0_1.pbm testDigits/1_1.pbm trainDigits/0_1.pbm trainDigits/0_2.pbm",
            "0 1 0 0",
        ),
        ("cat_test/1.pbm cat_train/1.pbm dog_train/1.pbm", "cat cat dog"),
        ("test_data/a1.pbm train_data/a2.pbm train_data/b1.pbm", "a a b"),
        ("a-copy.pbm a.pbm b.pbm", "a a b"),
        ("font1/a.pbm font1/b.pbm font2/a.pbm", "a b a"),
    ],
)
def test_directory_labels_are_inferred_from_paths(tmp_path, names, labels):
    files = {name: ENCODERS["P4"](index) for index, name in enumerate(names.split())}
    assert load_directory(tmp_path, files).data.labels == labels.split()


def test_bitmap_of_another_size_is_skipped_with_a_warning(tmp_path):
    files = {
        "a.txt": ENCODERS["text"](0),
        "b.txt": b"*.*\n.*.\n*.*\n",
        "c.txt": ENCODERS["text"](2),
    }
    load_result = load_directory(tmp_path, files)
    assert load_result.data.labels == ["a", "c"]
    assert load_result.warnings == (
        "Skipped b.txt: The file cannot be loaded with the same grid as the other files.",
    )


def test_narrow_bitmap_is_padded_with_a_warning(tmp_path):
    files = {"a.txt": ENCODERS["text"](0), "i.txt": b".*.\n" * 7, "c.txt": ENCODERS["text"](2)}
    load_result = load_directory(tmp_path, files)
    assert load_result.data.cells[2].tolist() == [[0, 1, 0, 0, 0]] * 7
    assert load_result.warnings[0].startswith("i.txt differs in size")


def test_text_bitmaps_and_images_load_from_one_directory(tmp_path):
    files = {"a.txt": ENCODERS["text"](0), "b.pbm": ENCODERS["P4"](1), "c.txt": ENCODERS["text"](2)}
    load_result = load_directory(tmp_path, files | {"plot.pbm": b"P4 40 40 " + bytes(200)})
    assert load_result.data.labels == ["a", "c", "b"]
    assert np.array_equal(load_result.data.cells, CELLS[[0, 2, 1]])
    assert "plot.pbm" in load_result.warnings[0]


def test_one_letter_files_in_named_subdirectories_are_ambiguous(tmp_path):
    with pytest.raises(AmbiguousFormatError, match="--label first"):
        load_directory(
            tmp_path,
            {
                f"{font}/{index}.pbm": ENCODERS["P4"](0)
                for font in ("mono", "sans")
                for index in "ab"
            },
        )
    assert tui_nn.load(tmp_path, label="last").labels == ["a", "b", "a", "b"]
    assert tui_nn.load(tmp_path, label="first").labels == ["mono", "mono", "sans", "sans"]


def test_captions_in_files_override_file_names(tmp_path):
    files = {
        f"{index}.txt": f"{label}\n{format_bitmap(index)}".encode()
        for index, label in enumerate(["1", "-1", "1"])
    }
    assert load_directory(tmp_path, files).data.labels == ["1", "-1", "1"]


def test_directory_in_a_windows_code_page_is_ambiguous(tmp_path):
    with pytest.raises(AmbiguousFormatError, match="--encoding"):
        load_directory(
            tmp_path,
            {
                f"{index}.txt": f"{cell}\r\n{format_bitmap(index)}".encode("cp1251")
                for index, cell in enumerate("АБ")
            },
        )
    assert tui_nn.load(tmp_path, encoding="cp1251").labels == ["А", "Б"]


def test_directory_without_patterns_is_rejected(tmp_path):
    with pytest.raises(UserError, match="not a directory of pictures"):
        tui_nn.load(tmp_path)
    with pytest.raises(UserError, match="not a directory of pictures"):
        load_directory(tmp_path, {"table.csv": b"1,2,3\n" * 50})


def test_unseparated_bitmaps_are_split_at_blank_margins():
    padded_cells = np.pad(CELLS[:2], ((0, 0), (1, 1), (1, 1)))
    rows = [
        "".join(" +#"[cell * (1 + index % 2)] for index, cell in enumerate(row))
        for row in np.vstack(padded_cells)
    ]
    assert np.array_equal(read_content("\n".join(rows)).data.cells, padded_cells)


def test_truncated_last_bitmap_is_rejected():
    with pytest.raises(UserError, match="line 65 has 5 rows, not 7"):
        read_content(format_bitmaps("{name}\n{art}\n")[:-13])


def test_short_row_is_padded_and_long_row_is_rejected():
    content = format_bitmaps("{name}\n{art}\n")
    load_result = read_content(content.replace("..#..", "..#", 1))
    assert np.array_equal(load_result.data.cells, CELLS)
    assert load_result.warnings == ("Padded short rows with blanks at line 2.",)
    with pytest.raises(UserError, match="Line 2 has 6 cells, not 5"):
        read_content(content.replace("..#..", "..#...", 1))


def test_captions_on_both_sides_of_one_bitmap_are_ambiguous():
    assert get_ambiguity(f"A\n{format_bitmap(0)}B\n") == ("label", ["first", "last"])


@pytest.mark.parametrize("symbols", [".#", "-*", "01"])
@pytest.mark.parametrize("title", ["", "My bars\n\n"])
def test_bitmaps_with_uniform_rows_are_loaded(symbols, title):
    blank, ink = (symbol * 5 + "\n" for symbol in symbols)
    data = read_content(f"{title}top\n{ink}{blank * 4}\nlow\n{blank * 4}{ink}").data
    assert list(data.labels) == ["top", "low"]
    assert data.cells.sum(axis=2).tolist() == [[5, 0, 0, 0, 0], [0, 0, 0, 0, 5]]


def test_a_numbered_caption_gives_its_label():
    data = read_content(format_bitmaps("Pattern {n}: {name}\n{art}\n")).data
    assert list(data.labels) == NAMES


def test_identical_comment_above_every_bitmap_is_not_a_label():
    assert (
        list(read_content(format_bitmaps("# New slice\n{art}", "01", " ")).data.labels) == NO_LABELS
    )


@pytest.mark.parametrize("labels", [NAMES, DIGITS])
def test_label_beside_the_first_row_does_not_drop_that_row(labels):
    rows = [
        [label * (row_index == 0), *row]
        for label, cells in zip(labels, CELLS, strict=True)
        for row_index, row in enumerate(cells)
    ]
    with pytest.raises(UserError, match="both a label and a row"):
        read_content(format_rows(rows))


def test_margins_padded_with_spaces_are_preserved():
    padded_cells = np.pad(CELLS, ((0, 0), (1, 1), (1, 1)))
    bitmap_texts = (
        format_rows([[" #"[cell] for cell in row] for row in cells], "") for cells in padded_cells
    )
    data = read_content(
        "".join(f"{name}\n{rows}\n" for name, rows in zip(NAMES, bitmap_texts, strict=True))
    ).data
    assert np.array_equal(data.cells, padded_cells)


def test_files_with_one_cell_per_line_load_as_bitmaps(tmp_path):
    for name, cells in zip(NAMES, CELLS, strict=True):
        np.savetxt(tmp_path / f"{name}.txt", cells.ravel())
    assert np.array_equal(tui_nn.load(tmp_path).cells, CELLS)


@pytest.mark.parametrize("ink", "1x#")
@pytest.mark.parametrize("separator", ",;\t")
def test_empty_spreadsheet_cells_load_as_blanks(ink, separator):
    rows = []
    for name, cells in zip(NAMES, CELLS, strict=True):
        rows += [[name, "", "", "", ""], *([ink * cell for cell in row] for row in cells), [""] * 5]
    data = read_content(format_rows(rows, separator)).data
    assert np.array_equal(data.cells, CELLS)
    assert list(data.labels) == NAMES


@pytest.mark.parametrize(
    ("template", "labels"), [("{:03}", NO_LABELS), ("IMG_41{}", NO_LABELS), ("{}", DIGITS)]
)
def test_zero_padded_file_numbers_are_not_labels(tmp_path, template, labels):
    for index in range(len(CELLS)):
        (tmp_path / f"{template.format(index)}.txt").write_text(format_bitmap(index))
    assert list(tui_nn.load(tmp_path).labels) == list(labels)
