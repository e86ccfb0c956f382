"""The counterfactual of the drawing, searched for between key presses."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from textual.widget import Widget
from textual.worker import Worker

from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.model import Model
from tui_nn.text.layout import clip_text
from tui_nn.text.strings import format_count
from tui_nn.ui.widgets.cells import FLIP_MARKER
from tui_nn.ui.widgets.lines import Line, Link

if TYPE_CHECKING:
    from tui_nn.evaluation.counterfactuals import Counterfactual

_START_DELAY_SECONDS = 0.03  # The key that changed the drawing is painted first.
_BATCH_PAUSE_SECONDS = 0.001  # With 0, a batch would run between any two steps of a key's handling.
# After an edit the previous marks stay this long, so that a quick search causes no flicker.
_STALE_RESULT_SECONDS = 0.2


class FlipSearch:
    """A search in an async worker of `owner`, restarted when the model, cells or target change."""

    def __init__(self, owner: Widget, on_update: Callable[[], None]) -> None:
        self.is_enabled = False
        self.target_class: int | None = None  # None for the nearest other class
        self.result: Counterfactual | None = None
        self.is_running = False
        self.is_apply_pending = False  # Whether the flips were requested before they were found
        self._owner, self._on_update = owner, on_update
        self._worker: Worker[None] | None = None
        self._model: Model | None = None
        self._query: object = None
        self._class_ids: object = None

    def update_query(self, model: Model | None, cells: Array) -> None:
        class_ids = model and (model.class_ids or model.classes)
        if class_ids != self._class_ids:  # The index would now mean another class.
            self.target_class, self._class_ids = None, class_ids
        model = model if self.is_enabled and cells.any() else None
        query = model and (model, cells.tobytes(), self.target_class)
        if query == self._query:
            return
        if self._worker:
            self._worker.cancel()
        # A run of edits faster than the search must not keep old marks for ever.
        if model is not self._model or self.is_running:
            self.result = None
        self._model, self._query = model, query
        self.is_running, self.is_apply_pending = bool(model), False
        if model:
            self._worker = self._owner.run_worker(partial(self._run_search, model, cells.copy()))

    def render_legend(self, width: int, apply_flips: Callable[[], object]) -> list[Line]:
        """Render the result as two lines, or as none if the search is disabled."""
        if not self._model:
            return []
        marker = (f" {FLIP_MARKER} ", "bold secondary")
        if self.is_running and not self.result:
            return [[marker, ("searching…", "muted")], []]
        if not self.result:
            return [[marker, ("no flips found", "")], [("   b picks another class", "muted")]]
        flip_count = len(self.result.cells)
        bound = "" if self.result.is_exact else "at most "
        text = f"{bound}{format_count(flip_count, 'flip')} to " if flip_count else "already "
        name = clip_text(self._model.classes[self.result.class_index], width - len(text) - 3)
        summary: Line = [marker, (text, ""), (name, "bold secondary")]
        if not flip_count:
            return [summary, [("   b picks another class", "muted")]]
        proof = "no fewer will do" if self.result.is_exact else "fewer may do"
        return [summary, [(f"   {proof:<17}", "muted"), Link("[a Apply]", "accent", apply_flips)]]

    async def _run_search(self, model: Model, cells: Array) -> None:
        stale_deadline = time.monotonic() + _STALE_RESULT_SECONDS
        await asyncio.sleep(_START_DELAY_SECONDS)
        # Lazy, for start-up time
        from tui_nn.evaluation.counterfactuals import search_counterfactual

        search = search_counterfactual(model, cells, self.target_class)
        try:
            while True:
                next(search)
                if self.result and time.monotonic() > stale_deadline:
                    self.result = None
                    self._on_update()
                await asyncio.sleep(_BATCH_PAUSE_SECONDS)
        except StopIteration as stop:
            self.result = stop.value
        except UserError:  # The outputs for a flipped drawing are not finite.
            self.result = None
        self.is_running = False
        self._on_update()
