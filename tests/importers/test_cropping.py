"""Cropping of images to their ink."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import tui_nn
from tests.importers.test_images import EIGHT, encode_image, load_directory, render_image
from tests.support.readers import read_content
from tui_nn.data import Patterns, Signature
from tui_nn.data.patterns import infer_read_signature

STROKES = {
    "L": [(0, 0), (0, 1), (1, 1)],
    "V": [(0, 0), (0.5, 1), (1, 0)],
    "Z": [(0, 0), (1, 0), (0, 1), (1, 1)],
    "ring": [
        (0.5 + np.cos(angle) / 2, 0.5 + np.sin(angle) / 2) for angle in np.arange(0, 6.4, 0.2)
    ],
    "bar": [(0, 0), (0.5, 0.03), (1, 0.01)],
}
CROP_NOTE = "cropped to the ink"


def draw_symbol(name, left, top, size, specks=()):
    image = Image.new("L", (200, 200), 255)
    canvas = ImageDraw.Draw(image)
    canvas.line([(left + x * size, top + y * size) for x, y in STROKES[name]], 0, 3)
    for x, y, side in specks:
        canvas.rectangle((x, y, x + side - 1, y + side - 1), 0)
    return encode_image(image)


def draw_letters(left, top, size):
    return {f"{name}.png": draw_symbol(name, left, top, size) for name in "LVZ"}


def test_large_and_small_letters_give_similar_cells(tmp_path):
    training = load_directory(tmp_path / "large", draw_letters(21, 17, 160))
    test = load_directory(tmp_path / "small", draw_letters(141, 13, 41))
    assert CROP_NOTE in training.summary
    distances = np.linalg.norm(training.data.rows[:, None] - test.data.rows, axis=2)
    assert distances.argmin(axis=0).tolist() == [0, 1, 2]
    assert infer_read_signature(training.data).crops_images


def test_specks_do_not_change_the_bounding_box():
    dust = [(x, y, 1) for x in range(5, 200, 27) for y in range(0, 200, 25)]
    clean = read_content(draw_symbol("Z", 21, 33, 61)).data.cells
    dusty = read_content(draw_symbol("Z", 21, 33, 61, [*dust, (180, 185, 4)])).data.cells
    assert dusty == pytest.approx(clean, abs=0.2)


def test_a_dot_near_the_strokes_is_kept():
    cells = read_content(draw_symbol("V", 41, 63, 61, [(69, 41, 5)]), grid="8x8").data.cells[0]
    assert np.flatnonzero(cells[0]).tolist() == [3, 4]


def test_the_ink_fills_a_small_grid():
    cells = read_content(draw_symbol("L", 101, 13, 57), grid="5x5").data.cells[0]
    assert (cells > 0.5).tolist() == [[True] + [False] * 4] * 4 + [[True] * 5]


@pytest.mark.parametrize("sample_count", [1, 3])
@pytest.mark.parametrize(
    "classes",
    [
        {"large": ("ring", 21, 21, 150), "small": ("ring", 71, 71, 60)},
        {"large": ("ring", 21, 21, 150), "tiny": ("ring", 87, 87, 24)},
        {"top": ("bar", 21, 23, 150), "middle": ("bar", 21, 97, 150)},
    ],
)
def test_classes_that_differ_in_position_or_size_are_not_cropped(tmp_path, classes, sample_count):
    files = {
        f"{label}/{index}.png": draw_symbol(name, left + 3 * index, top - 2 * index, size + index)
        for label, (name, left, top, size) in classes.items()
        for index in range(sample_count)
    }
    load_result = load_directory(tmp_path, files)
    assert CROP_NOTE not in load_result.summary
    assert not infer_read_signature(load_result.data).crops_images
    assert CROP_NOTE in load_directory(tmp_path, files, crop=True).summary


def test_the_expected_signature_decides_unless_the_option_is_set():
    content = draw_symbol("V", 11, 13, 51)
    signature = Signature("patterns", 256, (16, 16))
    whole = read_content(content, signature).data.cells
    assert whole[0, 6:].max() == 0
    cropping_signature = replace(signature, crops_images=True)
    assert read_content(content, cropping_signature).data.cells[0, 12].max() > 0.5
    assert np.array_equal(read_content(content, cropping_signature, crop=False).data.cells, whole)


@pytest.mark.parametrize("block_side", [1, 12])
def test_a_grid_of_blocks_is_never_cropped(block_side):
    cells = np.pad(EIGHT, ((0, 3), (3, 0)))
    content = encode_image(render_image(np.kron(cells, np.ones((block_side, block_side)))))
    load_result = read_content(content, grid="8x8", crop=True)
    assert np.array_equal(load_result.data.cells[0], cells)
    assert CROP_NOTE not in load_result.summary


def test_a_model_that_does_not_crop_gets_the_whole_image_from_a_cropped_set(tmp_path):
    files = draw_letters(141, 13, 41)
    cropped = load_directory(tmp_path, files).data
    whole = load_directory(tmp_path, files, crop=False).data
    model = tui_nn.train(cropped, epochs=1)
    assert not np.array_equal(model.predict_proba(cropped), model.predict_proba(whole))
    model = replace(model, signature=replace(model.signature, crops_images=False))
    assert np.array_equal(model.predict_proba(cropped), model.predict_proba(whole))
    assert np.array_equal(
        model.predict_proba(cropped.take([2])), model.predict_proba(whole.take([2]))
    )


def test_images_are_cropped_beside_an_empty_set():
    assert infer_read_signature(Patterns.create_empty()).crops_images


def test_crop_is_refused_for_text(tmp_path):
    (path := tmp_path / "letter.txt").write_text("#..\n#..\n###\n")
    with pytest.raises(tui_nn.UserError, match="crop does not apply"):
        tui_nn.load(path, crop=True)
