"""The output table and the boundary figures of a model that was trained with a holdout set."""

import numpy as np
import pytest

import tui_nn
from tui_nn.data import Table
from tui_nn.nn.recipe import make_recipe
from tui_nn.report.blocks import DecisionMap
from tui_nn.report.epochs import build_epoch_blocks
from tui_nn.report.sections import make_sections
from tui_nn.training.fit import fit
from tui_nn.training.splitting import select_holdout_indices


def make_random_table():
    rng = np.random.default_rng(0)
    return Table(rng.random((40, 2)), rng.random((40, 1)))


@pytest.mark.parametrize("kind", ["patterns", "table"])
def test_output_table_marks_held_out_rows(samples, kind):
    patterns = tui_nn.add_noise(tui_nn.load(samples / "shapes.pkl"), 3, "flip", 5)
    data = make_random_table() if kind == "table" else patterns
    recipe = make_recipe(recipe="textbook", holdout="30%", epochs=2)
    [table] = make_sections(data).summarize_fit(fit(data, recipe))[1]
    expected = (select_holdout_indices(data, recipe) + 1).tolist()
    assert expected
    for block in filter(None, [table, table.compact_table]):
        assert block.columns[-1] == "set"
        assert len(block.rows) == len(data)
        assert [row[0] for row in block.rows if row[-1] == "held out"] == expected


def test_last_boundary_is_restored_epoch():
    data = make_random_table()
    recipe = make_recipe(recipe="textbook", holdout=10, early_stopping=3, rate=0.3)
    model = fit(data, recipe, snapshots=True)
    assert model.best_epoch < len(model.errors)
    maps = [block for block in build_epoch_blocks(model, data) if isinstance(block, DecisionMap)]
    assert maps[-1].title == f"The boundary after epoch {model.best_epoch}"
