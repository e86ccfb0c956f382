"""The dialog that edits the role and type of each column of a file."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, override

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.worker import Worker

from tui_nn.data import DATA_CLASSES
from tui_nn.errors import AmbiguousFormatError, UserError
from tui_nn.formats.load_result import ColumnRole, LoadResult, reject_unused_options
from tui_nn.formats.read_options import READ_OPTIONS, ReadOptions
from tui_nn.importers import loading
from tui_nn.text.layout import align_left, clip_text, measure_columns
from tui_nn.training.progress import JobStoppedError
from tui_nn.ui.dialogs.background_read import read_in_background
from tui_nn.ui.dialogs.dialog import Dialog, PromptDialog
from tui_nn.ui.keys import bind_key
from tui_nn.ui.widgets.canvas import CallbackPane
from tui_nn.ui.widgets.lines import Line, Link, wrap_lines
from tui_nn.ui.widgets.row_list import RowList
from tui_nn.workspace.saved_read_options import format_options

_ROLE_STYLES = {"input": "primary", "target": "bold accent", "ignored": "muted"}
_SCHEMA_OPTIONS = (
    "kind",
    "column",
    "targets",
    "label",
    "ignore",
    "inputs",
    "categories",
    "numbers",
    "target_type",
)


class ColumnList(RowList):
    placeholder = "This reading has no columns to choose from."

    def __init__(
        self, cycle_role: Callable[[int], None], toggle_type: Callable[[int], None]
    ) -> None:
        super().__init__()
        self.columns: list[ColumnRole] = []
        self._cycle_role, self._toggle_type = cycle_role, toggle_type

    @override
    def draw_heading(self, width: int) -> list[Line]:
        self._name_width = min(
            20, measure_columns([[column.name] for column in self.columns] + [["column"]])[0]
        )
        return [
            [(f"{align_left('column', self._name_width)}  {'role':<10}{'type':<11}values", "muted")]
        ]

    @override
    def draw_row(self, index: int, width: int) -> list[Line]:
        column = self.columns[index]
        text_role = _ROLE_STYLES[column.role]
        details = " · ".join(filter(None, [column.description, ", ".join(column.examples)]))
        return [
            [
                (align_left(column.name, self._name_width) + "  ", text_role),
                Link(f"{f'[{column.role}]':<10}", text_role, partial(self._cycle_role, index)),
                Link(f"{f'[{column.type}]':<11}", text_role, partial(self._toggle_type, index)),
                (clip_text(details, width - self._name_width - 23), "muted"),
            ]
        ]


class SchemaDialog(Dialog[ReadOptions]):
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("space,right", "cycle_role(1)"),
        bind_key("left", "cycle_role(-1)"),
        bind_key("y,tab", "toggle_type"),
        bind_key("a", "cycle_kind"),
        bind_key("e", "edit_options"),
        bind_key("0", "reset_options"),
        bind_key("enter", "accept"),
    ]

    def __init__(self, path: Path, options: ReadOptions, load_result: LoadResult) -> None:
        hints = "space role · y type · a kind · e more · 0 guess anew · enter accept"
        super().__init__(f"How {path.name} is read", hints, classes="tall wide")
        self._path, self._options = path, options
        self._read_outcome: LoadResult | UserError | None = load_result
        self._read_worker: Worker[None] | None = None
        self._summary_panel = CallbackPane(self._draw_summary, id="reading")
        self.list = ColumnList(self._cycle_role, self._toggle_type)
        self._show_columns(load_result)

    @override
    def compose_body(self) -> ComposeResult:
        yield from (self._summary_panel, self.list)

    def action_cycle_role(self, direction: int) -> None:
        self._cycle_role(self.list.cursor, direction)

    def action_toggle_type(self) -> None:
        self._toggle_type(self.list.cursor)

    def action_cycle_kind(self) -> None:
        self._set_kind(_get_next_value(self._kind, list(DATA_CLASSES)))

    def action_edit_options(self) -> None:
        self.run_worker(self._prompt_for_options())

    def action_reset_options(self) -> None:
        self._start_read(ReadOptions(encoding=self._options.encoding))

    async def action_accept(self) -> None:
        if self._read_worker:
            await self._read_worker.wait()
        # The caller resolves an ambiguity in the next dialog.
        if isinstance(self._read_outcome, LoadResult | AmbiguousFormatError):
            self.close_with_result(self._options)

    def _cycle_role(self, index: int, direction: int = 1) -> None:
        columns = self.list.columns
        if not columns:
            return
        column = columns[index]
        role: Any = (
            "target"
            if self._kind == "series"
            else _get_next_value(column.role, list(_ROLE_STYLES)[::direction])
        )
        # Only numeric columns can be multiple targets. Otherwise the new target replaces the old.
        if role == "target":
            replaced_target_role: Any = "ignored" if self._kind == "series" else "input"
            is_single_target = self._kind == "series" or column.type != "number"
            columns[:] = [
                other_column._replace(role=replaced_target_role)
                if other_column.role == "target"
                and (is_single_target or other_column.type != "number")
                else other_column
                for other_column in columns
            ]
        is_used_text = column.type == "text" and role != "ignored"
        columns[index] = column._replace(
            role=role, type="category" if is_used_text else column.type
        )
        self._apply_columns()

    def _toggle_type(self, index: int) -> None:
        if self.list.columns and self._kind == "table":
            column = self.list.columns[index]
            self.list.columns[index] = column._replace(
                type="category" if column.type == "number" else "number"
            )
            self._apply_columns()

    def _set_kind(self, kind: str) -> None:
        self._kind = kind
        self._start_read(self._build_options())

    def _build_options(self, **schema_options: Any) -> ReadOptions:
        """Combine `schema_options` with the other current options that apply to the data kind."""
        retained_options = {
            name: value
            for name, value in self._options.values.items()
            if name not in _SCHEMA_OPTIONS and READ_OPTIONS[name].is_applicable(self._kind)
        }
        return ReadOptions(**retained_options, kind=self._kind, **schema_options)

    def _apply_columns(self) -> None:
        """Reread the file with the roles and types in the column list."""
        columns = self.list.columns

        def select_column_numbers(
            role: str, column_type: str | None = None
        ) -> tuple[str, ...] | None:
            column_numbers = (
                number
                for number, other_column in enumerate(columns, 1)
                if other_column.role == role and column_type in (None, other_column.type)
            )
            return tuple(map(str, column_numbers)) or None

        targets = select_column_numbers("target") or ()
        column = ",".join(targets) or None
        if self._kind == "series":
            self._start_read(self._build_options(column=column))
            return
        if not (targets and select_column_numbers("input")):
            self._read_outcome = UserError(
                f"No column has the role {'input' if targets else 'target'}."
            )
            self._redraw_panels()
            return
        self._start_read(
            self._build_options(
                column=column,
                inputs=select_column_numbers("input"),
                categories=select_column_numbers("input", "category"),
                numbers=select_column_numbers("input", "number"),
                target_type="classes" if select_column_numbers("target", "category") else "numbers",
            ),
            keeps_columns=True,
        )

    async def _prompt_for_options(self) -> None:
        def parse_options(text: str) -> ReadOptions:
            try:
                pairs = [argument.lstrip("-").partition("=") for argument in shlex.split(text)]
            except ValueError as error:
                raise UserError(f"{error} in {text!r}.", "Close the quotes.") from None
            values: dict[str, Any] = self._options.values
            for argument, equals_sign, value in pairs:
                if not equals_sign:
                    raise UserError(f"{argument!r} has no value.", "Write NAME=VALUE, as in row=2.")
                name = "kind" if argument == "as" else argument.replace("-", "_")
                if name == "where" and value:  # It replaces only a condition on the same column.
                    conditions = (*(values.get(name) or ()), *READ_OPTIONS[name].parse(value))
                    values[name] = [*{text.partition("=")[0]: text for text in conditions}.values()]
                else:
                    values[name] = value or None
            return ReadOptions.parse(**values)

        message = (
            "Any reading option, such as missing=-999, decimal=comma, where=shop=north or "
            "duplicate-dates=mean. A name with = alone removes that option:"
        )
        if options := await PromptDialog("More options", message, parse_options).wait_for_result():
            self._start_read(options)

    def _start_read(self, options: ReadOptions, keeps_columns: bool = False) -> None:
        """Read the file with `options` in the background, cancelling any earlier read."""

        def is_cancelled() -> bool:
            return self._options is not options or not self.is_running

        async def read_file() -> None:
            outcome: LoadResult | UserError
            try:
                outcome = await read_in_background(
                    loading.load_file, self._path, options, is_cancelled
                )
                reject_unused_options(outcome)
            except UserError as error:
                outcome = error
            except JobStoppedError:
                return
            if self._options is options and self._read_outcome is None:
                self._read_outcome = outcome
                if isinstance(outcome, LoadResult) and not keeps_columns:
                    self._show_columns(outcome)
                self._redraw_panels()

        self._options, self._read_outcome = replace(options), None
        options = self._options
        self._redraw_panels()
        self._read_worker = self.run_worker(read_file())

    def _show_columns(self, load_result: LoadResult) -> None:
        self._kind, self.list.columns = load_result.data.kind, list(load_result.columns)
        self.list.set_row_count(len(load_result.columns))

    def _redraw_panels(self) -> None:
        self._summary_panel.redraw()
        self.list.redraw()

    def _draw_summary(self, width: int, height: int) -> list[Line]:
        kind_links: Line = [
            Link(
                *(f"[{kind}]", "bold accent") if kind == self._kind else (f" {kind} ", "muted"),
                partial(self._set_kind, kind),
            )
            for kind in DATA_CLASSES
        ]
        outcome = self._read_outcome
        if isinstance(outcome, LoadResult):
            summary_lines = wrap_lines(
                f"{outcome.summary[:1].upper()}{outcome.summary[1:]}.", width
            )
        elif isinstance(outcome, AmbiguousFormatError):
            summary_lines = wrap_lines(f"A question follows: {outcome.message}", width, "warning")
        else:
            summary_lines = (
                wrap_lines(f"✗ {outcome.message}", width, "error")
                if outcome
                else [[("Reading…", "muted")]]
            )
        values = {
            name: value
            for name, value in self._options.values.items()
            if name not in _SCHEMA_OPTIONS or name == "ignore"
        }
        text = format_options(values, [column.name for column in self.list.columns])
        option_lines = wrap_lines(f"Options: {text}", width, "accent") if values else []
        return [[("Read as ", ""), *kind_links], *option_lines, *summary_lines]


def _get_next_value(value: str, values: list[str]) -> str:
    """Return the item after `value` in `values`, wrapping around."""
    return values[(values.index(value) + 1) % len(values)]
