"""Text plots: tick positions, colours, and input that plotext cannot take."""

import re
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tui_nn.text.plots import COLOUR_CODES, Band, Curve, render_plot


def get_tick_rows(text):
    """Return the row index of each y tick, by its value."""
    rows = enumerate(text.splitlines())
    return {float(line.partition("┤")[0]): index for index, line in rows if "┤" in line}


@example(104, 518, 7)
@given(st.integers(-1000, 1000), st.integers(1, 5000), st.integers(6, 40))
def test_y_ticks_are_evenly_spaced_and_level_with_their_values(low, span, height):
    curve = Curve("a", [1, 2], [low, low + span], "o")
    tick_rows = get_tick_rows(render_plot([curve], 60, height, colour=False))
    tick_spacings = {second - first for first, second in pairwise(tick_rows.values())}
    assert len(tick_spacings) == 1 and min(tick_spacings) >= 2
    ticks = Curve("b", np.linspace(1.2, 1.8, len(tick_rows)), list(tick_rows), "x")
    lines = render_plot([curve, ticks], 60, height, colour=False).splitlines()
    assert len(lines) == height and {len(line) for line in lines} == {60}
    assert [index for index, line in enumerate(lines) if "x" in line] == list(tick_rows.values())
    assert "".join(lines).count("o") == 2


@pytest.mark.parametrize("height", range(6, 20))
def test_decades_are_evenly_spaced_on_a_log_axis(height):
    curve = Curve.from_epochs("a", np.geomspace(3, 2e-5, 50))
    tick_rows = get_tick_rows(render_plot([curve], 60, height, log=True, colour=False))
    assert len({second - first for first, second in pairwise(tick_rows.values())}) == 1


def test_x_labels_are_centred_under_their_points():
    curve = Curve("a", [0, 50, 100, 130], [1000] * 4, "o")
    text = render_plot(
        [curve], 60, 8, x_formatter=lambda marks: [f"<<{n:03}>>" for n in marks], colour=False
    )
    [points] = (line for line in text.splitlines() if "o" in line)
    centres = [match.start() + 3 for match in re.finditer("<<", text.splitlines()[-1])]
    assert centres == [match.start() for match in re.finditer("o", points)][:3]


def test_only_the_curves_are_coloured():
    curves = [Curve("a", [1, 9], [1, 2]), Curve("b", [1, 9], [3, 4], "+")]
    band = Band("80%", np.array([7, 9]), np.array([[1.0, 3], [0, 4]]))
    text = render_plot(curves, 40, 10, dividers=[5], bands=[band])
    assert set(re.findall(r"\x1b\[([\d;]*)m", text)) == {"0", *COLOUR_CODES[:2]}
    uncoloured = render_plot(curves, 40, 10, dividers=[5], bands=[band], colour=False)
    assert re.sub(r"\x1b\[[\d;]*m", "", text) == uncoloured
    assert "░" in uncoloured and "│" in uncoloured.splitlines()[0][2:]


def test_non_finite_and_extreme_values_do_not_abort_the_process():
    code = """
import itertools, numpy as np
from tui_nn.text.plots import Band, Curve, render_plot
values = [np.nan, np.inf, -1.7e308, 1.7e308, 5e-324, 0.0, 1.0]
for a, b in itertools.product(values, repeat=2):
    curve = Curve("a", [1, 2, 3], [a, b, 1.0])
    band = Band("b", np.array([2, 3]), np.array([[a, b], [0.0, 1.0]]))
    assert render_plot([curve], 40, 8, dividers=[a, b])
    assert render_plot([curve], 40, 8, log=True)
    assert render_plot([curve], 40, 8, bands=[band])
    assert render_plot([Curve("a", [a, b, 1.5], [1, 2, 3])], 40, 8)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


def test_loading_plotext_imports_no_image_library_or_test_runner():
    code = "from tui_nn.text import plots; plots.load_plotext(); import sys; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "plotext" in modules and not modules & {"PIL", "unittest", "plotext.prettydoc"}
