"""Random input never crashes the app, and never leaves its data different from its file."""

import random
import shutil
import string

import numpy as np
import pytest

import tui_nn
from tests.support.app_driver import run_app

KEYS = [
    *(set(string.ascii_lowercase + string.digits + "U[],.<>-?е") - {"q"}),
    *"pageup pagedown home end backspace delete shift+tab shift+up shift+left ctrl+p".split(),  # noqa: SIM905
    *["enter", "space", "tab", "up", "down", "left", "right", "escape", "]", "t"] * 3,
]


def save_36_class_patterns(path):
    cells = np.random.default_rng(0).random((108, 7, 5)) < 0.4
    tui_nn.save(tui_nn.Patterns(cells, [f"клас [{index % 36}]" for index in range(108)]), path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "epochs"),
    [
        ("patterns", 5),
        ("series", 5),
        ("table", 5),
        ("36 classes", 5),
        ("shapes.pkl", 1_000_000),
        ("lab-series.csv", 20),
        ("xor.csv", 1_000_000),
    ],
)
async def test_random_keys_and_clicks_keep_app_running_and_file_in_sync(
    tmp_path, samples, monkeypatch, source, epochs
):
    (tmp_path / "inner").mkdir()  # So that "../" in a dialog stays within this test's directory
    monkeypatch.chdir(tmp_path / "inner")
    path, read_options = tmp_path / "data", {}
    if source == "36 classes":
        save_36_class_patterns(path := path.with_suffix(".pkl"))
    elif "." in source:
        shutil.copy(samples / source, path)
    else:
        read_options = {"kind": source}
    rng = random.Random(source)
    async with run_app(path, read_options=read_options, epochs=epochs) as driver:
        for _ in range(250):
            if rng.random() < 0.05:
                await driver.pilot.click(offset=(rng.randrange(80), rng.randrange(23)))
            await driver.press(rng.choice(sorted(KEYS)))
            assert driver.app.is_running and driver.app.return_code is None
        document = driver.session.document
        if document.is_saved_in_place and not document.has_unsaved_edits:
            assert tui_nn.load(document.path).fingerprint == document.data.fingerprint
