"""Opening, adding and writing files in the app."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import tui_nn
from tests.support.app_driver import run_app
from tui_nn.workspace import paths as paths_module

pytestmark = pytest.mark.slow
TEXT_BITMAPS = "top\n#####\n.....\n.....\n.....\n.....\n\nlow\n.....\n.....\n.....\n.....\n#####\n"


@pytest.fixture
def shapes_path(tmp_path, samples, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copy(samples / "shapes.pkl", tmp_path / "mine.pkl")


@pytest.mark.parametrize("name", paths_module.EXAMPLES)
async def test_every_example_opens(shapes_path, name):
    async with run_app(shapes_path) as driver:
        await driver.press("o", *name, "enter")
        await driver.wait_for_text(f"{name} ·")
        assert "✗" not in driver.unwrapped_text


async def test_an_example_is_edited_as_a_copy(samples):
    original_bytes = (samples / "shapes.pkl").read_bytes()
    async with run_app(samples / "shapes.pkl") as driver:
        await driver.press("0", "enter")
    assert (samples / "shapes.pkl").read_bytes() == original_bytes
    assert len(tui_nn.load(paths_module.get_data_directory() / "examples" / "shapes.pkl")) == 4


async def test_undo_in_one_app_preserves_samples_of_another(shapes_path):
    async with run_app(shapes_path) as first_driver, run_app(shapes_path) as second_driver:
        await first_driver.press("space", "n", *"dot", "enter", "enter")
        await second_driver.press("n", *"blank", "enter", "enter", "n", *"dot", "enter", "enter")
        await first_driver.press("u")
        await second_driver.wait_until(lambda: len(second_driver.data) == 5)
    assert tui_nn.load(shapes_path).labels[3:] == ["blank", "dot"]


async def test_editing_imported_file_saves_a_copy_and_preserves_the_original(shapes_path):
    Path("bars.txt").write_text(TEXT_BITMAPS)
    async with run_app(shapes_path) as driver:
        await driver.press("o", *"bars.txt", "enter")
        await driver.wait_for_text("Read 2 samples, 5×5")
        await driver.press("0", "enter")
        await driver.wait_for_text("Save to:")
        await driver.press("escape", "q")
        await driver.wait_for_text("Some edits are not saved")
        await driver.press("enter")
        await driver.submit_text("mine.pkl")
        await driver.wait_for_text("mine.pkl exists")
        await driver.press("enter")
        await driver.submit_text("kept.pkl")
    assert Path("bars.txt").read_text() == TEXT_BITMAPS and len(tui_nn.load(shapes_path)) == 3
    assert tui_nn.load("kept.pkl").labels == ["top", "low", "top"]


async def test_added_file_is_appended_and_undo_removes_it(shapes_path):
    Path("bars.txt").write_text(TEXT_BITMAPS)
    async with run_app(shapes_path) as driver:
        await driver.press("o", "down", "enter", *"bars.txt", "enter")
        await driver.wait_for_text("Added 2 samples")
        assert tui_nn.load(shapes_path).labels[3:] == ["top", "low"]
        await driver.press("u")
    assert tui_nn.load(shapes_path).classes == ("swallow", "arrow", "squares")


async def test_ambiguous_grid_is_resolved_in_a_dialog(shapes_path):
    cells = np.random.default_rng(1).integers(0, 2, (6, 24))
    np.savetxt("noise.csv", cells, "%d", ",")
    async with run_app(shapes_path) as driver:
        await driver.press("o", *"noise.csv", "enter")
        await driver.wait_for_text("How should noise.csv be read?")
        while "How should" in driver.unwrapped_text:
            await driver.press("enter")
            await driver.pilot.pause(0.3)
        assert "noise.csv · read only" in driver.unwrapped_text


async def test_unreadable_file_leaves_current_file_open(shapes_path):
    Path("evil.pkl").write_bytes(b"cos\nsystem\n(S'true'\ntR.")
    async with run_app(shapes_path) as driver:
        await driver.press("o", *"evil.pkl", "enter")
        await driver.wait_for_text("would import or call code")
        assert "mine.pkl · saved" in driver.unwrapped_text


async def test_edits_to_read_only_file_can_be_saved_to_another_path(shapes_path):
    shapes_path.chmod(0o444)
    async with run_app(shapes_path) as driver:
        await driver.press("0", "enter")
        await driver.wait_for_text("read-only")
        await driver.press("escape", "1", "enter")
        assert "NOT SAVED" in driver.unwrapped_text
        await driver.press("w", "enter", "enter")
        await driver.wait_for_text("mine-2.pkl · saved")
    assert [len(tui_nn.load(name)) for name in (shapes_path, "mine-2.pkl")] == [3, 5]


async def test_typing_filters_outputs_and_replaces_the_default_name(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.press("w", *"csv", "enter", *"other", "enter")
        await driver.wait_for_text("Wrote other.csv.")
    assert len(tui_nn.load("other.csv")) == 3


async def test_directory_as_output_path_is_rejected(shapes_path):
    Path("out").mkdir()
    async with run_app(shapes_path) as driver:
        await driver.press("w", *"csv", "enter", *"out/", "enter")
        await driver.wait_for_text("out/ is a directory.")
    assert not list(Path("out").iterdir())


async def test_data_models_and_exports_are_written(shapes_path):
    names = ["mine-2.pkl", "mine.csv", "mine.txt", "mine_model.json", "mine_model.py"]
    async with run_app(shapes_path) as driver:
        await driver.train()
        for menu_index, name in enumerate([*names, "mine_model.h"], 1):
            await driver.press("w", *["down"] * menu_index, "enter", "enter")
            await driver.wait_for_text(f"Wrote {name}.")
    data = tui_nn.load(shapes_path)
    assert {tui_nn.load(name).fingerprint for name in names[:3]} == {data.fingerprint}
    assert tui_nn.load_model("mine_model.json").predict(data) == data.labels
    assert "swallow" in Path("mine_model.h").read_text()


async def test_saving_imported_table_states_what_the_copy_loses(shapes_path):
    rows = (
        f"Person {chr(65 + index)}son,0{2134 + index * index},{'xy'[index % 2]}\n"
        for index in range(20)
    )
    content = "name,zip,class\n" + "".join(rows)
    Path("people.csv").write_text(content)
    expected_phrases = ["ignored column 'name'", "respells numbers", "people.csv is untouched"]
    async with run_app(Path("people.csv")) as driver:
        await driver.press("d")
        await driver.wait_for_text("Save to:")
        prompt_text = str(driver.app.screen.query_one(".message").content)
        assert all(phrase in prompt_text for phrase in expected_phrases)
        await driver.press("enter")
        await driver.wait_for_text("Saved as people-2.csv")
        assert all(phrase in driver.unwrapped_text for phrase in expected_phrases)
    assert Path("people.csv").read_text() == content


async def test_undo_after_storing_noisy_drawing_removes_the_sample(shapes_path):
    async with run_app(shapes_path) as driver:
        driver.session.drawing.add_noise()
        await driver.press("0", "enter")
        assert len(driver.data) == 4
        await driver.press("u")
        assert len(driver.data) == 3


async def test_data_commands_on_step_file_report_that_it_has_no_data(shapes_path):
    async with run_app(shapes_path) as driver:
        await driver.press("o", *"lab-step.toml", "enter")
        await driver.wait_for_text("lab-step.toml ·")
        for key, purpose in (("t", "train on"), ("r", "choose a recipe for"), ("w", "write")):
            await driver.press(key)
            await driver.wait_for_text(f"is a step file, and holds no data to {purpose}.")
