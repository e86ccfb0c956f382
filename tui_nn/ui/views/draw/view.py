"""The Draw view: the drawing grid, the stored samples and the model's confidence."""

from typing import ClassVar, override

import numpy as np
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from tui_nn.data import Patterns
from tui_nn.data.patterns import Label
from tui_nn.errors import UserError
from tui_nn.evaluation.correctness import Verdict, compute_verdicts
from tui_nn.evaluation.robustness import compute_saliency
from tui_nn.model import Model
from tui_nn.text.layout import clip_text
from tui_nn.text.strings import format_count
from tui_nn.ui.keys import HintPriority, bind_digits, bind_key
from tui_nn.ui.views.base import View
from tui_nn.ui.views.draw.controls import DrawingControls
from tui_nn.ui.views.draw.flips import FlipSearch
from tui_nn.ui.views.draw.prediction import PredictionPane
from tui_nn.ui.widgets.drawing_grid import DrawingGrid
from tui_nn.ui.widgets.lines import Line, Span
from tui_nn.ui.widgets.sample_list import SampleList
from tui_nn.workspace import edits

_MAX_NARROW_GRID_WIDTH = 5  # The thumbnails of a wider grid need a wider sample list.


class DrawView(View):
    HELP_TEXT = (
        "Draw on the grid, pick a class with a digit, and store the drawing with Enter. With two "
        "classes or more, t trains the network, and the bars then follow every change you draw. "
        "f marks the fewest cells to flip for another answer."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        *bind_digits(
            "select_class", "Pick that class; in the list, relabel the sample", "class", DrawingGrid
        ),
        bind_key(
            "n",
            "edit_classes",
            "Name, rename, remove or pick a class",
            hint="name",
            hint_priority=HintPriority.SPARE,
        ),
        bind_key("L", "label_in_order", "Label all unlabelled samples in order, such as A-Z"),
        bind_key("comma", "cycle_class(-1)", "Pick the previous or the next class", ", ."),
        bind_key("full_stop", "cycle_class(1)"),
        bind_key(
            "enter",
            "store_or_load",
            "Store the drawing; in the list, load the sample",
            hint="store",
            pane=DrawingGrid,
        ),
        bind_key("enter", "store_or_load", hint="load", pane=SampleList),
        bind_key(
            "d,delete",
            "delete_sample",
            "In the list, delete the sample",
            hint="delete",
            pane=SampleList,
        ),
        bind_key("0", "select_class(0)", display_name="0-9", hint="relabel", pane=SampleList),
        bind_key(
            "c",
            "clear_grid",
            "Clear the grid",
            hint="clear",
            hint_priority=HintPriority.EXTRA,
            pane=DrawingGrid,
        ),
        bind_key("e", "toggle_saliency", "Show the cells for and against the top answer"),
        bind_key(
            "f",
            "toggle_flips",
            "Mark the fewest flips that change the answer",
            hint="flips",
            hint_priority=HintPriority.EXTRA,
        ),
        bind_key("b", "cycle_target", "Mark the flips to the next class; or click its bar"),
        bind_key("a", "apply_flips", "Apply the marked flips; u undoes it"),
    ]

    @override
    def create_panes(self) -> DrawingGrid:
        self.drawing = self.session.drawing
        self.grid = DrawingGrid(self.drawing, self.update_prediction)
        self.controls = DrawingControls(
            self.controller,
            select_label=self._select_label,
            draw_legend=self._draw_legend,
            buttons={
                "Store": self._store_drawing,
                "Clear": self.action_clear_grid,
                "Train": lambda: self.app.simulate_key("t"),
                "Flips": self.action_toggle_flips,
            },
        )
        self.flip_search = FlipSearch(self, self._show_flip_result)
        self.prediction_pane = PredictionPane(self.session, self._toggle_target)
        self.sample_list = SampleList(
            "Samples", "No samples yet.\n\nDraw, press a digit, then Enter."
        )
        self._shows_saliency = False
        self._saliency_class = ""
        return self.grid

    @override
    def compose(self) -> ComposeResult:
        drawing_pane = Vertical(self.grid, self.controls, id="drawing", classes="pane")
        drawing_pane.border_title = f"Drawing {self.data.width}×{self.data.height}"
        self.set_class(self.data.width > _MAX_NARROW_GRID_WIDTH, "wide-thumbnails")
        yield drawing_pane
        yield Vertical(
            Horizontal(self.prediction_pane, self.sample_list), self.loss_plot, id="results"
        )

    @property
    def data(self) -> Patterns:
        return self.session.get_data_as(Patterns)

    @override
    def update_from_session(self) -> None:
        self.drawing.sync_selected_label(self.data)
        self.sample_list.set_content(self.data, self._get_sample_annotations)
        self.controls.redraw()
        self.update_progress()

    @override
    def update_progress(self) -> None:
        super().update_progress()
        self.sample_list.redraw()
        self.update_prediction()

    @override
    def undo_last_change(self) -> bool:
        return self.grid.undo_noise()

    def update_prediction(self) -> None:
        model = self.session.displayed_model
        outputs = model.compute_outputs(self.drawing.cells) if model else np.zeros(0)
        self.flip_search.update_query(model, self.drawing.cells)
        self.prediction_pane.chart.selected_index = self.flip_search.target_class
        self.prediction_pane.set_content(model, outputs, self.session.model_status)
        self.grid.saliency = None
        if model and self._shows_saliency:
            top_class_index = int(outputs.argmax())
            self.grid.saliency = compute_saliency(model, self.drawing.cells, top_class_index)
            self._saliency_class = model.classes[top_class_index]
        self.grid.flips = self.flip_search.result.cells if self.flip_search.result else ()
        if self._shows_saliency or self.flip_search.is_enabled:
            self.controls.redraw()
        self.grid.redraw()

    def on_row_list_selected(self, message: SampleList.Selected) -> None:
        self._load_sample(message.index)

    def action_select_class(self, class_index: int) -> None:
        data = self.data
        self._assign_label(
            data.get_label(class_index)
            or data.get_label_by_name(
                data.make_default_name(class_index, data.classes), class_index
            )
        )

    def action_cycle_class(self, delta: int) -> None:
        if class_count := len(self.data.classes):
            selected_label = self.drawing.selected_label
            self._select_label(
                self.data.get_label(
                    (selected_label.class_index + delta if selected_label else min(delta, 0))
                    % class_count
                )
            )

    def action_edit_classes(self) -> None:
        self.controller.start_flow(self._choose_class())

    def action_label_in_order(self) -> None:
        from tui_nn.ui.flows.labelling import label_in_order  # Lazy, for start-up time

        self.controller.start_flow(label_in_order(self.controller))

    def action_store_or_load(self) -> None:
        if self.sample_list.has_focus:
            self.sample_list.action_choose()
        else:
            self._store_drawing()

    def _store_drawing(self) -> None:
        if not self.drawing.selected_label:
            raise UserError(
                "No class is selected for the drawing.",
                "Press a digit, or n to name one; then Enter.",
            )
        self.controller.apply_edit(
            edits.make_store_edit(self.drawing.cells, self.drawing.selected_label)
        )
        self.sample_list.move_cursor(len(self.data))
        _, name, class_index = self.drawing.selected_label
        if self.data.label_conflicts[-1]:
            self.controller.notify_user(
                f"Stored as {name}, but another class has the same drawing.", "warning"
            )
        else:
            count_text = format_count(int(self.data.class_counts[class_index]), "sample")
            self.controller.notify_success(f"Stored as {name}, which has {count_text}.")

    def action_delete_sample(self) -> None:
        if not self._is_sample_focused:
            self.controller.notify_user("To delete a sample, press Tab and pick it in the list.")
            return
        index = self.sample_list.cursor
        remove_edit = edits.RemoveRows(self.session.document.get_row_ids([index]))
        self.controller.apply_edit((remove_edit,), f"Deleted sample {index + 1}; u brings it back.")

    def action_clear_grid(self) -> None:
        self.grid.set_cells(np.zeros_like(self.drawing.cells))

    def action_toggle_saliency(self) -> None:
        self._set_marks(shows_saliency=not self._shows_saliency)

    def action_toggle_flips(self) -> None:
        self._set_marks(shows_flips=not self.flip_search.is_enabled)

    def action_cycle_target(self) -> None:
        """Mark the flips to the next class. After the last class comes the nearest one."""
        targets = [None, *range(len(self._require_model().classes))]
        index = targets.index(self.flip_search.target_class)
        self._set_marks(shows_flips=True, target_class=targets[(index + 1) % len(targets)])

    def action_apply_flips(self) -> None:
        search = self.flip_search
        if search.is_running:
            search.is_apply_pending = True
        elif search.result and search.result.cells:
            count_text = format_count(len(search.result.cells), "cell")
            self.drawing.flip_cells(search.result.cells)
            self.update_prediction()
            self.controller.notify_success(f"Flipped {count_text}; u undoes it.")
        elif search.is_enabled:
            self.controller.notify_user("No flips are marked. Draw, or pick another class with b.")
        else:
            self.controller.notify_user("No flips are marked. f marks them, and b picks the class.")

    def _toggle_target(self, class_index: int) -> None:
        if class_index == self.flip_search.target_class:
            self._set_marks()
        else:
            self._set_marks(shows_flips=True, target_class=class_index)

    def _set_marks(
        self,
        shows_saliency: bool = False,
        shows_flips: bool = False,
        target_class: int | None = None,
    ) -> None:
        """Choose what is marked on the grid. The defaults remove all marks."""
        self._require_model()
        self._shows_saliency = shows_saliency
        self.prediction_pane.shows_flips_hint = not shows_flips
        self.flip_search.is_enabled, self.flip_search.target_class = shows_flips, target_class
        self.update_prediction()
        self.controls.redraw()

    def _show_flip_result(self) -> None:
        if self.flip_search.is_apply_pending:
            self.action_apply_flips()
        self.update_prediction()

    def _require_model(self) -> Model:
        if not (model := self.session.displayed_model):
            raise UserError("There is no model to explain yet.", "Press t to train.")
        return model

    @property
    def _is_sample_focused(self) -> bool:
        return self.sample_list.has_focus and bool(len(self.data))

    def _load_sample(self, index: int) -> None:
        self.drawing.load_sample(self.data, index)
        self.controls.redraw()
        self.update_prediction()

    def _select_label(self, label: Label | None) -> None:
        self.drawing.selected_label = label
        self.drawing.sync_selected_label(self.data)
        self.controls.redraw()

    def _assign_label(self, label: Label) -> None:
        """Select `label`, or relabel the sample at the cursor if the list has the focus."""
        if not self._is_sample_focused:
            self._select_label(label)
            return
        index = self.sample_list.cursor
        was_unlabelled = not self.data.has_target[index]
        relabel_edit = edits.RelabelRows(self.session.document.get_row_ids([index]), label)
        self.controller.apply_edit((relabel_edit,), f"Sample {index + 1} is now {label.name}.")
        unlabelled_indices = np.flatnonzero(~self.data.has_target)
        # Advance to the next unlabelled sample, so that labelling takes one key per sample.
        if was_unlabelled and len(unlabelled_indices):
            self.sample_list.move_cursor(
                int(
                    unlabelled_indices[
                        np.searchsorted(unlabelled_indices, index) % len(unlabelled_indices)
                    ]
                )
            )

    async def _choose_class(self) -> None:
        from tui_nn.ui.dialogs.classes import make_class_picker  # Lazy, for start-up time

        data = self.data
        if not (
            choice := await make_class_picker(
                data, self.drawing.selected_label, self._is_sample_focused
            ).wait_for_result()
        ):
            return
        label = choice.label
        if choice.action == "remove":
            self.controller.apply_edit(
                (edits.RemoveClass(label),), f"Removed {label.name}; u brings it back."
            )
            self._select_label(None)
        elif choice.action == "rename":
            define_edits = () if label.name in data.classes else (edits.DefineClass(label),)
            rename_edit = edits.RenameClass(label, choice.name)
            self.controller.apply_edit(
                (*define_edits, rename_edit), f"{label.name} is now {choice.name}."
            )
        else:
            if choice.action == "make" and not self._is_sample_focused:
                self.controller.apply_edit((edits.DefineClass(label),))
            self._assign_label(label)

    def _get_sample_annotations(self, index: int) -> list[Span]:
        data, model = self.data, self.session.displayed_model
        if data.label_conflicts[index]:
            return [("! also in", "warning"), ("another", "warning")]
        if not model:
            return []
        sample = data.take([index])
        (prediction,), (label,) = model.predict(sample), sample.labels
        if label is None:
            return [(f"{prediction}?", "muted")] if prediction else []
        if label not in model.classes:
            return [("untrained", "muted")]
        is_correct = compute_verdicts(model, sample) == Verdict.CORRECT
        return [("✓ right", "success") if is_correct else (f"✗ {prediction or 'none'}", "error")]

    def _draw_legend(self, width: int) -> list[Line]:
        """Draw the legend of the marks on the grid, if there are any."""
        if self.grid.saliency is None:
            return self.flip_search.render_legend(width, self.action_apply_flips)
        legend = [(" + for", "success"), (" − against ", "error")]
        return [[*legend, (clip_text(self._saliency_class, width - 18), "bold")]]
