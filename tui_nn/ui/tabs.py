"""The tabs of each data kind. A tab's view is imported when it is first shown."""

from collections.abc import Callable
from dataclasses import dataclass

from tui_nn.ui.views.base import View
from tui_nn.workspace.session import Session


@dataclass(frozen=True)
class Tab:
    name: str
    load_view_class: Callable[[], type[View]]


def _define_tab(name: str) -> Callable[[Callable[[], type[View]]], Tab]:
    """Return a decorator that turns a view class loader into a Tab named `name`."""
    return lambda load_view_class: Tab(name, load_view_class)


@_define_tab("Draw")
def draw_tab() -> type[View]:
    from tui_nn.ui.views.draw.view import DrawView

    return DrawView


@_define_tab("Table")
def table_tab() -> type[View]:
    from tui_nn.ui.views.table.view import TableView

    return TableView


@_define_tab("Forecast")
def forecast_tab() -> type[View]:
    from tui_nn.ui.views.forecast.view import ForecastView

    return ForecastView


@_define_tab("Test")
def pattern_evaluation_tab() -> type[View]:
    from tui_nn.ui.views.evaluation.view import PatternEvaluationView

    return PatternEvaluationView


@_define_tab("Test")
def table_evaluation_tab() -> type[View]:
    from tui_nn.ui.views.evaluation.view import TableEvaluationView

    return TableEvaluationView


@_define_tab("Network")
def pattern_network_tab() -> type[View]:
    from tui_nn.ui.views.network.view import PatternNetworkView

    return PatternNetworkView


@_define_tab("Network")
def row_network_tab() -> type[View]:
    from tui_nn.ui.views.network.view import RowNetworkView

    return RowNetworkView


@_define_tab("Step")
def step_tab() -> type[View]:
    from tui_nn.ui.views.step.view import StepView

    return StepView


_TABS_BY_DATA_KIND = {
    "patterns": (draw_tab, pattern_evaluation_tab, pattern_network_tab, step_tab),
    "series": (forecast_tab, row_network_tab, step_tab),
    "table": (table_tab, table_evaluation_tab, row_network_tab, step_tab),
}


def get_tabs(session: Session) -> tuple[Tab, ...]:
    return (step_tab,) if session.step_file_path else _TABS_BY_DATA_KIND[session.data.kind]
