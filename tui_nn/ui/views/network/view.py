"""The Network view: each unit's weights and activation, and their playback over training."""

from typing import ClassVar, override

import numpy as np
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from tui_nn.data import Patterns, Series, Table
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.evaluation.decision_regions import count_numeric_inputs
from tui_nn.model import Model
from tui_nn.text import plots
from tui_nn.text.layout import clip_text
from tui_nn.text.numbers import RawOutput, format_cell
from tui_nn.text.strings import strip_common_prefix
from tui_nn.ui.flows import playback
from tui_nn.ui.keys import HintPriority, bind_key
from tui_nn.ui.views.base import View
from tui_nn.ui.views.network.activation_list import ActivationList
from tui_nn.ui.views.network.connections import ConnectionDiagram
from tui_nn.ui.views.network.pages import Page, PageBar
from tui_nn.ui.views.network.unit_gallery import ResponseGallery, WeightGallery
from tui_nn.ui.views.network.unit_selection import UnitSelection
from tui_nn.ui.views.network.unit_weights import UnitWeights
from tui_nn.ui.widgets.canvas import CallbackPane, Canvas
from tui_nn.ui.widgets.confidence_bars import ConfidenceBars
from tui_nn.ui.widgets.decision_map import PredictionPlot, can_plot_predictions
from tui_nn.ui.widgets.drawing_grid import DrawingGrid
from tui_nn.ui.widgets.lines import (
    Line,
    format_paragraph,
    parse_plot_text,
    render_legend,
    render_placeholder,
)

_MAX_HALF_HEIGHT_GRID_ROWS = 20  # A taller drawing takes the full height of the view
_TOP_ROW_FRACTION = 0.58  # The height of `.top-row` in PatternNetworkView


class NetworkView(View):
    DEFAULT_CSS = """
    NetworkView .top-row { height: 53%; }
    NetworkView .narrow { width: 36fr; }
    NetworkView .wide { width: 44fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("tab", "screen.cycle_focus(1)", hint="pane"),
        bind_key("p", "toggle_playback", hint="play"),
        bind_key(
            "comma",
            "seek_snapshot(-1)",
            "Go to an earlier or a later epoch of the training",
            ", .",
            "epoch",
        ),
        bind_key("full_stop", "seek_snapshot(1)"),
        bind_key("y", "cycle_layer", "Look at the next layer", hint="layer"),
        bind_key("v", "select_next_page", "Show the next page of panes"),
    ]
    unit_selection: UnitSelection
    page_bar: PageBar

    @override
    def update_progress(self) -> None:
        self.update_from_session()

    def action_seek_snapshot(self, delta: int) -> None:
        playback.seek_snapshot(self.controller, delta)

    def action_cycle_layer(self) -> None:
        self.unit_selection.cycle_layer(1)

    def action_select_next_page(self) -> None:
        self.page_bar.select_next_page()

    def _focus_page(self, page: Page) -> None:
        self.initial_focus_pane = page.focus_pane
        self.screen.set_focus(page.focus_pane)

    def _update_selection(self, model: Model | None, inputs: Array, rank_units: bool) -> None:
        final_model = None if self.session.live_model else self.session.model
        self.unit_selection.set_model_and_input(model, final_model, inputs, rank_units)


class PatternNetworkView(NetworkView):
    DEFAULT_CSS = "PatternNetworkView Horizontal.top-row { height: 58%; }"
    HELP_TEXT = (
        "Each unit is a picture of its weights: blue where they are positive, orange where they "
        "are negative (without colour, filled and blank). The bar under it is its activation for "
        "the drawing. Units that contribute most to the top class come first. A later layer's "
        "pictures are its weights projected back onto the grid. If the model normalizes position "
        "or size, the pictures apply to the centred drawing, not to the cells as drawn."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key(
            "c", "clear_grid", "Clear the grid", hint="clear", hint_priority=HintPriority.EXTRA
        ),
        bind_key("s", "load_next_sample", "Put the next stored sample on the grid", hint="sample"),
    ]

    @override
    def create_panes(self) -> Canvas:
        self.unit_selection = UnitSelection(self._update_unit_panes)
        self.grid = DrawingGrid(self.session.drawing, self.update_prediction)
        self.gallery = WeightGallery(self.unit_selection, "Hidden units", "units")
        self.confidence_bars = ConfidenceBars("Outputs")
        self.weights_pane = UnitWeights(self.unit_selection, "Weights", "weights")
        self._sample_index = -1
        return self.grid

    @override
    def compose(self) -> ComposeResult:
        self._drawing_pane = Vertical(self.grid, id="drawing", classes="pane")
        self._drawing_pane.border_title = "Drawing"
        pages = [
            Page("Weights", Vertical(self.weights_pane, classes="narrow"), self.grid),
            Page("Training", Vertical(self.loss_plot, classes="narrow"), self.grid),
        ]
        is_full_height = self.session.get_data_as(Patterns).height > _MAX_HALF_HEIGHT_GRID_ROWS
        if is_full_height:  # The width beside the drawing fits only one pane.
            pages.insert(0, Page("Units", Vertical(self.gallery), self.grid))
        self.page_bar = PageBar(pages, self._focus_page)
        page_containers = [page.container for page in pages]
        if is_full_height:
            top_row = Horizontal(*page_containers, classes="top-row")
            yield self._drawing_pane
            yield Vertical(self.page_bar, Vertical(top_row, Horizontal(self.confidence_bars)))
        else:
            top_row = Horizontal(self._drawing_pane, self.gallery, classes="top-row")
            bottom_row = Horizontal(
                Horizontal(self.confidence_bars, classes="wide"), *page_containers
            )
            yield Vertical(self.page_bar, Vertical(top_row, bottom_row))

    def on_resize(self, event: events.Resize) -> None:
        """Set the drawing pane's width to that of the largest scale that fits its height."""
        column_count, row_count = self.session.get_data_as(Patterns).grid
        is_full_height = row_count > _MAX_HALF_HEIGHT_GRID_ROWS
        pane_height = (
            event.size.height if is_full_height else (event.size.height - 1) * _TOP_ROW_FRACTION
        )
        available_height = pane_height - 2
        scale = min(
            int(available_height) // row_count, (event.size.width // 3 - 2) // (2 * column_count)
        )
        self._drawing_pane.styles.width = max(13, 2 + (2 * scale * column_count or column_count))

    @override
    def update_from_session(self) -> None:
        self.loss_plot.set_content(self.session)
        self.update_prediction()

    def update_prediction(self) -> None:
        model, cells = self.session.displayed_model, self.session.drawing.cells
        self._update_selection(model, cells.reshape(1, -1), rank_units=True)
        outputs = self.unit_selection.activations[len(model.layers) - 2] if model else np.zeros(0)
        self.confidence_bars.set_content(model, outputs, self.session.model_status)
        self.grid.redraw()
        self._update_unit_panes()

    @override
    def undo_last_change(self) -> bool:
        return self.grid.undo_noise()

    def action_clear_grid(self) -> None:
        self.grid.set_cells(np.zeros_like(self.session.drawing.cells))

    def action_load_next_sample(self) -> None:
        if data := self.session.get_data_as(Patterns):
            self._sample_index = (self._sample_index + 1) % len(data)
            self.session.drawing.load_sample(data, self._sample_index)
            self.update_prediction()

    def _update_unit_panes(self) -> None:
        if inspector := self.unit_selection.inspector:
            title = inspector.get_layer_title(self.unit_selection.layer)
            if self.unit_selection.layer < inspector.output_layer:
                class_names = inspector.unit_names[inspector.output_layer]
                title += f" for {clip_text(class_names[self.unit_selection.top_class_index], 12)}"
            self.gallery.set_titles(title)
        self.gallery.redraw()
        self.weights_pane.redraw()


class RowNetworkView(NetworkView):
    HELP_TEXT = (
        "The network with every weight: blue and solid above 0, orange and dotted below. A larger "
        "one is a heat map with a column for each unit. The Outputs page lists a layer's "
        "activations for each row, and the other panes follow its cursor. These are the "
        "network's own numbers: scaled, and for a series often only the residual of the "
        "autoregression."
    )

    @override
    def create_panes(self) -> Canvas:
        self.unit_selection = UnitSelection(self._update_unit_panes)
        self.connection_diagram = ConnectionDiagram(self.unit_selection, "Weights", "connections")
        self.gallery = ResponseGallery(self.unit_selection, "Each unit", "units")
        self.activation_list = ActivationList(self.unit_selection, self._update_selected_row)
        self.weights_pane = UnitWeights(self.unit_selection, "Unit", "weights")
        data = self.session.data
        self.prediction_plot = (
            PredictionPlot(data) if isinstance(data, Table) and can_plot_predictions(data) else None
        )
        self.prediction_pane = CallbackPane(
            self._draw_prediction, "Fitted curve" if data.is_ordered else "Answer", "answer"
        )
        self._inputs_key: object = None
        return self.connection_diagram

    @override
    def compose(self) -> ComposeResult:
        weights_page = Vertical(
            Horizontal(self.connection_diagram, classes="top-row"),
            Horizontal(
                Vertical(self.weights_pane, classes="narrow"),
                Vertical(self.loss_plot, classes="wide"),
            ),
        )
        outputs_page = Vertical(
            Horizontal(self.activation_list, classes="top-row"), self.prediction_pane
        )
        pages = [
            Page("Weights", weights_page, self.connection_diagram),
            Page("Outputs", outputs_page, self.activation_list),
        ]
        if self.prediction_plot:
            responses_page = Horizontal(self.gallery, self.prediction_plot)
            pages.append(Page("Responses", responses_page, self.gallery))
        self.page_bar = PageBar(pages, self._focus_page)
        yield Vertical(self.page_bar, *(page.container for page in pages))

    @override
    def update_from_session(self) -> None:
        session = self.session
        model = self._model = session.displayed_model
        if model and self._inputs_key != (session.data, model.signature):
            try:
                self._inputs = self.gallery.inputs = model.prepare_inputs(session.data)
                self._inputs_key = session.data, model.signature
                self._short_names = dict(
                    zip(model.classes, strip_common_prefix(model.classes), strict=True)
                )
            except UserError:  # The model does not match the file's current columns.
                self._inputs_key = None
        if not (self._inputs_key and len(self._inputs)):
            model = self._model = None
        self.gallery.display = not model or count_numeric_inputs(model) in (1, 2)
        self.loss_plot.set_content(session)
        if self.prediction_plot:
            self.prediction_plot.set_content(
                session.get_data_as(Table), model, session.model_status
            )
        self.prediction_pane.set_titles(subtitle=session.model_status)
        self._update_selected_row()

    def _update_selected_row(self) -> None:
        index = min(self.activation_list.cursor, len(self._inputs) - 1) if self._model else 0
        self._update_selection(
            self._model, self._inputs[index : index + 1] if self._model else np.zeros(0), False
        )
        self.prediction_pane.redraw()
        self._update_unit_panes()

    def _update_unit_panes(self) -> None:
        self.activation_list.set_content(
            self._inputs if self._model else np.zeros(0), self._get_row_name
        )
        if inspector := self.unit_selection.inspector:
            layer_title = inspector.get_layer_title(self.unit_selection.layer)
            self.activation_list.set_titles(f"{layer_title} by {self.session.data.sample_noun}")
            encoding = inspector.model.encoding
            is_scaled = encoding.input_scale is not None or encoding.output_scale is not None
            self.connection_diagram.set_titles(
                "Weights, for scaled values" if is_scaled else "Weights"
            )
        for pane in (self.connection_diagram, self.gallery, self.weights_pane):
            pane.redraw()

    def _get_row_name(self, index: int) -> str:
        data = self.session.data
        if isinstance(data, Series):
            return str(data.regular.get_position_labels([index + self._inputs.shape[1]])[0])
        cells = self._inputs[index].tolist()
        if len(cells) <= 10 and set(cells) <= {0, 1}:
            return "".join(str(int(cell)) for cell in cells)
        label = self._short_names.get(data.labels[index] or "", "")
        return f"{index + 1:>{len(str(len(data)))}} {label}".rstrip()

    def _draw_prediction(self, width: int, height: int) -> list[Line]:
        model, data, index = self._model, self.session.data, self.activation_list.cursor
        if not model:
            return render_placeholder("The network's answer shows here.", width, height)
        try:
            if isinstance(data, Series):
                return self._draw_series_fit(model, data, index, width, height)
            outputs = model.predict_raw(self._inputs[index : index + 1])
        except UserError as error:
            return render_placeholder(error.message, width, height)
        self.prediction_pane.set_titles(f"Answer to row {index + 1}")
        if model.classes:
            return ConfidenceBars.render_bars(model, outputs, width, height)
        targets = self.session.get_data_as(Table).targets[index].tolist()
        lines = []
        for name, output, target in zip(model.target_names, outputs[0], targets, strict=False):
            output = RawOutput(output) if set(targets) <= {0, 1} else output
            lines += format_paragraph(
                f"{name} {format_cell(output, 4)} for {format_cell(target, 4, '?')}", width
            )
        return lines

    def _draw_series_fit(
        self, model: Model, series: Series, index: int, width: int, height: int
    ) -> list[Line]:
        """Plot `series` and the model's fitted values around the window at `index`."""
        start = max(0, min(index - width // 2, len(self._inputs) - width))
        fitted = model.predict_raw(self._inputs[start : start + width])[:, 0]
        x = np.arange(len(fitted)) + start + model.layers[0]
        curves = [
            plots.Curve("series", x + 1, series.values[x]),
            plots.Curve("fit", x + 1, fitted, "•"),
        ]
        dividers = [index + model.layers[0] + 1]
        plot_text = plots.render_plot(
            curves, width - 1, height - 1, x_formatter=series.format_axis_labels, dividers=dividers
        )
        return [render_legend(curves), *parse_plot_text(plot_text)]
