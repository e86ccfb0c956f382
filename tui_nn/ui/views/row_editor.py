"""The base class of the Forecast and Table views: adding, pasting, editing and deleting rows."""

from functools import partial
from typing import ClassVar

from textual import events
from textual.binding import BindingType

from tui_nn.data import Data
from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.importers.pasted_text import parse_pasted_text
from tui_nn.text.strings import format_count
from tui_nn.ui.keys import HintPriority, bind_digits, bind_key
from tui_nn.ui.views.base import View
from tui_nn.ui.widgets.row_list import RowList
from tui_nn.workspace import edits


class RowEditorView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("a", "add_rows('')", "Add at the end; or just start typing, or paste"),
        *bind_digits("add_rows", "", "add"),
        bind_key("minus", "add_rows('-')"),
        bind_key("full_stop", "add_rows('.')"),
        bind_key(
            "c",
            "edit_columns",
            "See and change how the columns are read",
            hint="columns",
            hint_priority=HintPriority.EXTRA,
        ),
        bind_key(
            "i",
            "insert_rows",
            "Insert before the cursor",
            hint="insert",
            hint_priority=HintPriority.EXTRA,
        ),
        bind_key("enter", "edit_row", "Change what is at the cursor", hint="edit"),
        bind_key("d,delete", "delete_row", "Delete what is at the cursor", hint="delete"),
    ]
    row_list: RowList

    def format_row(self, index: int) -> str:
        """Format row `index` as editable text that parses back to the same values."""
        raise NotImplementedError

    def get_input_prompt(self) -> str:
        """Return the instruction shown above the text field for new rows."""
        raise NotImplementedError

    def handle_prediction_query(self, entered_data: Data) -> bool:
        """Show predictions if `entered_data` is a query, and return whether it was one."""
        return False

    def on_paste(self, event: events.Paste) -> None:
        try:
            self._apply_rows(self._parse_rows(event.text), None)
        except UserError as error:
            self.controller.show_error(error)

    def on_row_list_selected(self) -> None:
        self.action_edit_row()

    def action_add_rows(self, text: str | int) -> None:
        self.controller.start_flow(
            self._prompt_for_rows(f"Add {self.session.data.row_noun}s", str(text), None)
        )

    def action_edit_columns(self) -> None:
        from tui_nn.ui.flows.opening import edit_read_options  # Lazy, for start-up time

        self.controller.start_flow(edit_read_options(self.controller))

    def action_insert_rows(self) -> None:
        cursor_index = self.row_list.cursor
        next_row_id = (
            self.session.document.get_row_ids([cursor_index])
            if cursor_index < len(self.session.data)
            else None
        )
        self.controller.start_flow(
            self._prompt_for_rows(
                f"Insert before {self.session.data.row_noun} {cursor_index + 1}", "", next_row_id
            )
        )

    def action_edit_row(self) -> None:
        cursor_index = self.row_list.cursor
        if cursor_index >= len(self.session.data):
            self.action_add_rows("")
            return
        row_id = self.session.document.get_row_ids([cursor_index])
        self.controller.start_flow(
            self._prompt_for_rows(
                f"Change {self.session.data.row_noun} {cursor_index + 1}",
                self.format_row(cursor_index),
                row_id,
                True,
            )
        )

    def action_delete_row(self) -> None:
        cursor_index = self.row_list.cursor
        if cursor_index < len(self.session.data):
            message = f"Deleted {self.session.data.row_noun} {cursor_index + 1}; u brings it back."
            self.controller.apply_edit(
                (edits.RemoveRows(self.session.document.get_row_ids([cursor_index])),), message
            )

    def _parse_rows(self, text: str, is_single_row: bool = False) -> LoadResult:
        return parse_pasted_text(text, self.session.data, is_single_row)

    async def _prompt_for_rows(
        self, title: str, text: str, row_id: Array | None, is_replacement: bool = False
    ) -> None:
        from tui_nn.ui.dialogs.dialog import PromptDialog  # Lazy, for start-up time

        prompt = PromptDialog(
            title,
            self.get_input_prompt(),
            partial(self._parse_rows, is_single_row=is_replacement),
            text,
            True,
        )
        if load_result := await prompt.wait_for_result():
            self._apply_rows(load_result, row_id, is_replacement)

    def _apply_rows(
        self, load_result: LoadResult, row_id: Array | None, is_replacement: bool = False
    ) -> None:
        """Insert the parsed rows before `row_id`, or replace that row. Append if it is None."""
        rows, cursor_index = load_result.data, self.row_list.cursor
        if not len(rows) or (not is_replacement and self.handle_prediction_query(rows)):
            return
        row_noun = self.session.data.row_noun
        if row_id is not None and is_replacement:
            edit = edits.make_change_edit(row_id, rows)
            message = f"Changed {row_noun} {cursor_index + 1}."
        else:
            edit = edits.make_add_edit(rows, self.session.data, row_id)
            message = f"Added {format_count(len(rows), row_noun)}."
        self.controller.apply_edit(edit, " ".join([message, *load_result.warnings]))
        self.row_list.move_cursor(len(self.session.data) - 1 if row_id is None else cursor_index)
