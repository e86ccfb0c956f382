"""PNG, BMP, GIF, JPEG and Netpbm files, alone and in directories."""

import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw

import tui_nn
from tests.support.readers import CELLS, NAMES, read_content
from tui_nn import UserError, limits
from tui_nn.data import Signature
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers import loading

EIGHT = np.array([[1] * 5, [1, 0, 0, 0, 1]] * 2 + [[1] * 5])


def render_image(cells, ink="black", background="white", mode="RGB"):
    mask = Image.fromarray((255 * np.asarray(cells)).astype("u1"))
    return Image.composite(
        Image.new(mode, mask.size, ink), Image.new(mode, mask.size, background), mask
    )


def encode_image(image, image_format="PNG", **settings):
    image.save(file := io.BytesIO(), image_format, **settings)
    return file.getvalue()


def encode_rotated_image(cells):
    exif = Image.Exif()
    exif[0x0112] = 6  # Orientation: rotate 90° clockwise
    return encode_image(render_image(np.rot90(cells)), "JPEG", exif=exif, quality=100)


def load_directory(root, files, **options):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return loading.load_file(root, ReadOptions.parse(**options))


def name_by_label(contents):
    return {f"{name}.img": content for name, content in zip(NAMES, contents, strict=False)}


ENCODERS = {
    "PNG": lambda cells: encode_image(render_image(cells)),
    "BMP of one bit": lambda cells: encode_image(render_image(cells, mode="1"), "BMP"),
    "GIF": lambda cells: encode_image(render_image(cells), "GIF"),
    "JPEG": lambda cells: encode_image(render_image(cells), "JPEG", quality=95),
    "CMYK": lambda cells: encode_image(render_image(cells).convert("CMYK"), "JPEG", quality=95),
    "PPM": lambda cells: encode_image(render_image(cells, "blue"), "PPM"),
    "yellow on white": lambda cells: encode_image(render_image(cells, "yellow")),
    "palette": lambda cells: encode_image(render_image(cells, "red", "ivory").quantize(2)),
    "black on clear": lambda cells: encode_image(
        render_image(cells, "black", (0, 0, 0, 0), "RGBA")
    ),
    "white on clear": lambda cells: encode_image(
        render_image(cells, "white", (255, 255, 255, 0), "RGBA")
    ),
    "GIF on clear": lambda cells: encode_image(
        render_image(cells, "navy", (0, 0, 0, 0), "RGBA"), "GIF"
    ),
    "16 bits": lambda cells: encode_image(Image.fromarray((65535 * (1 - cells)).astype("u2"))),
    "turned": encode_rotated_image,
}


@pytest.mark.parametrize("block_size", [1, 12])
@pytest.mark.parametrize("image_format", ENCODERS)
def test_every_image_format_loads_the_original_cells(tmp_path, image_format, block_size):
    contents = [
        ENCODERS[image_format](cells.repeat(block_size, 0).repeat(block_size, 1)) for cells in CELLS
    ]
    data = load_directory(tmp_path, name_by_label(contents)).data
    assert data.labels == NAMES
    assert data.cells == pytest.approx(CELLS, abs=0.1)
    assert read_content(contents[0]).data.cells == pytest.approx(CELLS[:1], abs=0.1)


@pytest.mark.parametrize(("kind", "max_value"), [("u1", 255), ("u2", 65535)])
def test_lossless_grey_levels_are_preserved(kind, max_value):
    grey_levels = np.linspace(0.2, 1, 16).reshape(4, 4)
    content = encode_image(Image.fromarray(np.rint(grey_levels * max_value).astype(kind)))
    assert read_content(content).data.cells[0] == pytest.approx(1 - grey_levels, abs=1 / max_value)


@pytest.mark.parametrize("sizes", [[(100, 100)], [(64, 90)], [(5, 7), (50, 70), (35, 49)]])
def test_unevenly_upscaled_images_recover_their_grid(tmp_path, sizes):
    images = [
        render_image(cells).resize(sizes[index % len(sizes)], Image.NEAREST)
        for index, cells in enumerate(CELLS)
    ]
    assert np.array_equal(
        load_directory(tmp_path, name_by_label(map(encode_image, images))).data.cells, CELLS
    )


@pytest.mark.parametrize("side", [90, 700, 3000])
def test_a_hairline_fills_its_cells(side):
    pixels = np.zeros((side, side))
    pixels[side // 2] = pixels[:, side // 2] = 1
    plus = np.zeros((5, 5))
    plus[2] = plus[:, 2] = 1
    load_result = read_content(encode_image(render_image(pixels)), grid="5x5")
    assert load_result.data.cells[0] == pytest.approx(plus, abs=0.1)
    assert f"scaled from {side}×{side} pixels" in load_result.summary
    cells = read_content(encode_image(render_image(pixels)), crop=False).data.cells[0]
    assert cells.max(axis=0).min() > 0.5


def render_ring(size, **colours):
    mask = Image.new("1", size)
    ImageDraw.Draw(mask).ellipse(
        [0.1 * size[0], 0.1 * size[1], 0.9 * size[0], 0.9 * size[1]], 0, 1, 3
    )
    return render_image(mask, **colours)


def test_grid_comes_from_option_or_model_or_aspect_ratio():
    content, model = encode_image(render_ring((300, 400))), Signature("patterns", 35, (5, 7))
    assert read_content(content).data.grid == (12, 16)
    assert read_content(content, model).data.grid == (5, 7)
    assert read_content(content, model, grid="8x8").data.grid == (8, 8)


def test_a_photo_of_grey_paper_in_uneven_light_has_a_blank_background():
    clean = np.asarray(render_ring((600, 600)).convert("L")) / 255
    brightness = np.linspace(100, 140, 600) + np.random.default_rng(0).normal(0, 3, (600, 600))
    photo = Image.fromarray((brightness * (0.2 + 0.8 * clean)).astype("u1"))
    cells = read_content(encode_image(photo, "JPEG")).data.cells[0]
    expected = read_content(encode_image(render_ring((600, 600)))).data.cells[0]
    assert np.abs(cells - expected).mean() < 0.05


def test_sizes_may_differ_and_a_narrow_picture_stays_narrow(tmp_path):
    images = [
        render_ring((200, 200)),
        render_ring((90, 110)),
        render_ring((24, 24)),
        render_image(np.ones((200, 20))),
    ]
    load_result = load_directory(
        tmp_path, name_by_label(map(encode_image, images)), grid="10x10", crop=False
    )
    assert "scaled from 4 sizes" in load_result.summary
    assert load_result.data.cells[:3, 4:6, 4:6].max() == 0
    assert load_result.data.cells[:3].max(axis=(1, 2)).min() > 0.8
    assert load_result.data.cells[3].sum(axis=1).tolist() == [2] * 10


@pytest.mark.parametrize("block_size", [1, 2, 20])
def test_a_heavy_letter_is_not_inverted(block_size):
    content = encode_image(
        render_image(EIGHT.repeat(block_size, 0).repeat(block_size, 1), mode="L"), "PPM"
    )
    load_result = read_content(content, grid="5x5")
    assert np.array_equal(load_result.data.cells[0], EIGHT)
    assert "dark as ink" in load_result.summary
    assert np.array_equal(read_content(content, grid="5x5", ink="light").data.cells[0], 1 - EIGHT)


def test_filled_shapes_are_not_inverted(tmp_path):
    y, x = np.abs(np.mgrid[-3:4, -3:4])
    shapes = np.array([x + y <= 4, x + y <= 5, (x < 2) | (y < 2), x < 3])
    load_result = load_directory(
        tmp_path, name_by_label(encode_image(render_image(shape)) for shape in shapes)
    )
    assert np.array_equal(load_result.data.cells, shapes)


@pytest.mark.parametrize("ink", ["dark", "light"])
def test_ink_polarity_is_inferred_for_the_whole_set(tmp_path, ink):
    cells = np.pad(CELLS, ((0, 0), (1, 1), (2, 2)))
    cells[0] = 1 - cells[0]
    images = [
        render_image(sample_cells if ink == "dark" else 1 - sample_cells) for sample_cells in cells
    ]
    load_result = load_directory(tmp_path, name_by_label(map(encode_image, images)))
    assert np.array_equal(load_result.data.cells, cells)
    assert f"{ink} as ink" in load_result.summary


def test_single_image_with_dark_margin_has_light_ink():
    content = read_content(
        encode_image(render_ring((28, 28), ink="white", background="black"))
    ).data.cells
    assert content == pytest.approx(read_content(encode_image(render_ring((28, 28)))).data.cells)


def test_symbol_ink_option_is_rejected_for_images():
    with pytest.raises(UserError, match="--ink dark or --ink light"):
        read_content(ENCODERS["PNG"](EIGHT), ink="#")


def test_system_files_are_ignored_and_unreadable_files_are_reported(tmp_path):
    first_image, second_image = ENCODERS["PNG"](CELLS[0]), ENCODERS["BMP of one bit"](CELLS[1])
    system_files = ["Thumbs.db", "Train/desktop.ini", ".DS_Store", "Test/._1.PNG", "__MACOSX/1.png"]
    files = {
        "Train/é/1.PNG": first_image,
        "Train/B/1.BMP": second_image,
        "Test/e\u0301/1.PNG": first_image,
        "Test/B/2.PNG": first_image[:50],
    }
    notes = {"labels.csv": b"1,0\n2,1\n3,700\n", "notes.txt": "Données".encode("cp1252")}
    load_result = load_directory(tmp_path, files | notes | dict.fromkeys(system_files, b"\0\1"))
    assert load_result.data.labels == ["é", "B", "é"]
    assert "Test and Train together" in load_result.summary
    skipped_files = sorted(warning.split(":")[0] for warning in load_result.warnings)
    assert skipped_files == [f"Skipped {name}" for name in ("Test/B/2.PNG", *notes)]


@pytest.mark.parametrize(
    "content", [b"P4\n5 7\n\0\0", b"P1 2 2 0 1 1", b"P1 2 1 0 7", b"GIF89a", b"\x89PNG\r\n"]
)
def test_corrupt_image_is_rejected(content):
    with pytest.raises(UserError, match="corrupt or truncated"):
        read_content(content)


def test_multi_frame_image_is_rejected():
    frames = encode_image(
        render_image(CELLS[0]), "GIF", save_all=True, append_images=[render_image(CELLS[1])]
    )
    for content in (frames, b"P1\n2 1\n0 1\nP1\n2 1\n1 0\n"):
        with pytest.raises(UserError, match="multiple frames; expected one"):
            read_content(content)


@pytest.mark.parametrize("size", [(8000, 8000), (10_000, 10_000), (60_000, 60_000), (1, 10**6)])
def test_oversized_image_is_rejected_from_its_header(size):
    small = ENCODERS["PNG"](EIGHT)
    header = b"IHDR" + struct.pack(">II", *size) + small[24:29]
    with pytest.raises(UserError, match="over the limit"):
        read_content(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])


def test_directory_over_the_sample_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SAMPLES", 2)
    with pytest.raises(UserError, match="3 files or more"):
        load_directory(tmp_path, name_by_label([b""] * 3))


@pytest.mark.parametrize("heading", ["BMI,age,weight,y", "P1 P2 P3 y"])
def test_table_with_image_signature_prefix_loads_as_table(tmp_path, heading):
    rows = ["21.5 30 61 4.5", "25.1 41 82 7.2", "19.2 25 55 3.1"]
    separator = "," if "," in heading else " "
    (tmp_path / "t").write_text(
        "\n".join([heading, *(row.replace(" ", separator) for row in rows)])
    )
    assert tui_nn.load(tmp_path / "t").kind == "table"


def test_text_bitmaps_do_not_import_pillow(tmp_path):
    (tmp_path / "t.txt").write_text("###\n.#.\n.#.\n")
    code = "import sys, tui_nn as t; t.load('.'); t.load('t.txt'); print('PIL' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"False\n"
