"""The state that the Network view's panes share: the model, one input and the selected unit."""

from collections.abc import Callable
from typing import ClassVar, override

import numpy as np
from textual.binding import BindingType

from tui_nn.data.arrays import Array
from tui_nn.explain.inspection import ModelInspector
from tui_nn.model import Model
from tui_nn.text import network_diagram
from tui_nn.ui.keys import bind_arrows
from tui_nn.ui.widgets.heat_palette import HeatCanvas
from tui_nn.ui.widgets.lines import Line, render_placeholder

# Without a lower bound, weights that have decayed to almost 0 would be drawn at full colour.
_MIN_SATURATION_WEIGHT = 1e-3


class UnitSelection:
    """The selected layer and unit, and the activations for one input.

    The colour scale and the unit order come from the final model, so that playback changes only the
    weights.
    """

    inspector: ModelInspector | None = None
    final_inspector: ModelInspector

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.layer = 0
        self._selected_unit: int | None = None  # None selects the first in `unit_order`
        self._saturation_weights: dict[int, float] = {}

    def set_model_and_input(
        self, model: Model | None, final_model: Model | None, inputs: Array, rank_units: bool
    ) -> None:
        """Compute the activations of `model` for `inputs`, with shape (1, input_count).

        `final_model` is the model after the last epoch, or None during training. If `rank_units` is
        true, units are ordered by their contribution to the top class.
        """
        if not model:
            self.inspector = None
            return
        if not self.inspector or self.inspector.model is not model:
            if not self.inspector or self.inspector.model.layers != model.layers:
                self.layer, self._selected_unit = 0, None
            if not self.inspector or self.final_inspector.model is not (final_model or model):
                self.final_inspector, self._saturation_weights = (
                    ModelInspector(final_model or model),
                    {},
                )
            self.inspector = (
                self.final_inspector
                if self.final_inspector.model is model
                else ModelInspector(model)
            )
        self._inputs, self._ranks_units = inputs, rank_units
        self.activations = self.inspector.compute_activations(inputs)
        self._order_units()

    @property
    def unit(self) -> int:
        return self.unit_order[0] if self._selected_unit is None else self._selected_unit

    def get_weight_levels(self, layer: int) -> Array:
        """Return the quantized weights of `layer`, with shape (units, inputs)."""
        assert self.inspector
        return network_diagram.quantize_weights(
            self.inspector.layers[layer].weights, self._get_saturation_weight(layer)
        )

    def _get_saturation_weight(self, layer: int) -> float:
        if layer not in self._saturation_weights:
            weights = self.final_inspector.layers[layer].weights
            self._saturation_weights[layer] = max(
                _MIN_SATURATION_WEIGHT, network_diagram.compute_saturation_weight(weights)
            )
        return self._saturation_weights[layer]

    def select_unit(self, layer: int, unit: int | None) -> None:
        self.layer, self._selected_unit = layer, unit
        self._order_units()
        self._on_change()

    def move_selection(self, delta: int) -> None:
        if self.inspector:
            position = self.unit_order.index(self.unit) + delta
            self.select_unit(
                self.layer, self.unit_order[max(0, min(position, len(self.unit_order) - 1))]
            )

    def cycle_layer(self, delta: int) -> None:
        if self.inspector:
            self.select_unit((self.layer + delta) % len(self.inspector.layers), None)

    def _order_units(self) -> None:
        final_inspector = self.final_inspector
        self.unit_order: list[int] = list(range(final_inspector.get_layer_size(self.layer)))
        if self._ranks_units:
            activations = (
                self.activations
                if final_inspector is self.inspector
                else final_inspector.compute_activations(self._inputs)
            )
            self.top_class_index = int(activations[final_inspector.output_layer].argmax())
            contributions = final_inspector.compute_contributions(
                activations, self.layer, self.top_class_index
            )
            self.unit_order = np.argsort(-contributions, kind="stable").tolist()


class UnitSelectionPane(HeatCanvas, can_focus=True):
    """A pane of the Network view that draws a `UnitSelection` and handles the arrow keys."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *bind_arrows("move", "Pick a unit, or see more weights")
    ]
    placeholder = ""  # Shown until there is a model

    def __init__(self, unit_selection: UnitSelection, title: str, id: str) -> None:
        super().__init__(title, id)
        self.unit_selection = unit_selection

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        if not self.unit_selection.inspector:
            return render_placeholder(self.placeholder, width, height)
        return self.draw_model(self.unit_selection.inspector, width, height)

    def draw_model(self, inspector: ModelInspector, width: int, height: int) -> list[Line]:
        raise NotImplementedError
