"""Kills the app at a random moment while it is saving, and checks the file that is left."""

import random
import re

import numpy as np

import tui_nn
from tests.support.terminal import APP_COMMAND, ENTER, Terminal
from tui_nn.importers import loading


def write_large_sample_file(path, sample_count, side=5):
    rng = np.random.default_rng(sample_count)
    cells = rng.integers(0, 2, (sample_count, side, side))
    tui_nn.save(tui_nn.Patterns(cells, np.arange(sample_count) % 3), path, overwrite=True)
    return path


def kill_while_saving(path, seed):
    """Kill the app while it stores samples. Return whether it left a temporary file."""
    data_before = tui_nn.load(path)
    with Terminal([*APP_COMMAND, path]) as terminal:
        terminal.wait_for_text("Pick a class")
        terminal.send_keys("1" + ENTER * 300)
        terminal.wait_for_text("Stored as 1")
        terminal.drain(random.Random(seed).uniform(0, 0.15))
        terminal.process.kill()
        terminal.wait_for_exit()
        displayed_counts = re.findall(rb"which has ([\d,]+)", terminal.received)
    load_result = loading.load_file(path)
    assert not load_result.warnings
    assert np.array_equal(load_result.data.cells[: len(data_before)], data_before.cells)
    assert load_result.data.labels == data_before.labels + ["1"] * (
        len(load_result.data) - len(data_before)
    )
    assert load_result.data.class_counts[1] >= int(displayed_counts[-1].replace(b",", b""))
    return any("draft" in sibling_path.name for sibling_path in path.parent.iterdir())
