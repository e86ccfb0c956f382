"""Dialogs for reading a file: a progress bar, and a choice between ambiguous formats."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import override

from textual.app import ComposeResult
from textual.widgets import ProgressBar

from tui_nn.data import Data, Patterns, Series, Table
from tui_nn.errors import AmbiguousFormatError, UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import READ_OPTIONS, AmbiguousGridError, ReadOptions
from tui_nn.importers import loading
from tui_nn.text.bitmaps import render_thumbnail
from tui_nn.text.layout import align_left, clip_text
from tui_nn.text.numbers import format_number
from tui_nn.training.progress import JobStoppedError
from tui_nn.ui.dialogs.background_read import Reader, read_in_background
from tui_nn.ui.dialogs.dialog import Choice, Dialog, PickerDialog
from tui_nn.ui.widgets.canvas import CallbackPane
from tui_nn.ui.widgets.lines import Line, wrap_lines

_PROGRESS_DELAY_SECONDS = 0.15  # A faster read shows no progress dialog, to avoid flicker


async def read_with_prompts[Result](
    reader: Reader[Result], path: Path, options: ReadOptions
) -> Result:
    """Call `reader`, prompting for each ambiguity. Raise JobStoppedError on cancel."""
    while True:
        try:
            return await LoadingDialog(path).read_file(reader, options)
        except AmbiguousFormatError as ambiguity:
            chosen_options = await AmbiguityDialog(path, options, ambiguity).wait_for_result()
            if chosen_options is None:
                raise JobStoppedError from None
            options = chosen_options


class LoadingDialog(Dialog[None]):
    """A cancellable progress bar for reading a file."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"Reading {path.name}", "esc cancel")
        self._path = path
        self._progress_fraction = 0.0
        self._is_cancelled = False
        self._progress_bar = ProgressBar(1, show_eta=False)

    @override
    def compose_body(self) -> ComposeResult:
        yield self._progress_bar

    async def read_file[Result](self, reader: Reader[Result], options: ReadOptions) -> Result:
        """Run `reader` in a thread and return its result. Show the dialog if it is slow."""
        task = asyncio.ensure_future(
            read_in_background(
                reader, self._path, options, lambda: self._is_cancelled, self._set_progress
            )
        )
        try:
            await asyncio.wait([task], timeout=_PROGRESS_DELAY_SECONDS)
            if not task.done():
                await self.app.push_screen(self)
            while not task.done():
                await asyncio.wait([task], timeout=0.1)
                self._progress_bar.update(progress=self._progress_fraction)
            if self._is_cancelled:
                task.exception()  # Marks a failure as retrieved, so that asyncio does not log it.
                raise JobStoppedError
            return task.result()
        finally:
            self._is_cancelled = True  # Ends the thread, also when the app quits.
            if self.is_attached:
                self.close_with_result(None)

    @override
    def action_cancel(self) -> None:
        self._is_cancelled = True

    def _set_progress(self, fraction: float) -> None:
        self._progress_fraction = fraction


class AmbiguityDialog(PickerDialog[ReadOptions]):
    """The choices that resolve an ambiguity, with a preview of the highlighted one."""

    def __init__(self, path: Path, options: ReadOptions, ambiguity: AmbiguousFormatError) -> None:
        def apply_choice(choice_text: str) -> ReadOptions:
            value = getattr(ReadOptions.parse(**{ambiguity.option: choice_text}), ambiguity.option)
            if READ_OPTIONS[
                ambiguity.option
            ].value_type.is_repeatable:  # Append to the earlier values.
                value = (*(getattr(options, ambiguity.option) or ()), *value)
            return replace(options, **{ambiguity.option: value})

        choices = [
            Choice(choice_text, description, apply_choice(choice_text))
            for choice_text, description in ambiguity.choices.items()
        ]
        if isinstance(ambiguity, AmbiguousGridError):
            grid_choices = [
                Choice(grid, description, replace(options, grid=READ_OPTIONS["grid"].parse(grid)))
                for grid, description in ambiguity.grid_choices.items()
            ]
            choices += grid_choices
        super().__init__(
            f"How should {path.name} be read?", choices, ambiguity.message, classes="tall"
        )
        self._path = path
        self._load_results: dict[int, LoadResult | UserError | None] = {}
        self._preview_panel = CallbackPane(self._draw_preview, id="preview")
        self.choice_list.styles.height = min(len(choices), 6)
        self.choice_list.cursor_callback = self._preview_panel.redraw

    @override
    def compose_body(self) -> ComposeResult:
        yield from (self.choice_list, self._preview_panel)

    async def _load_preview(self, index: int) -> None:
        def is_cancelled() -> bool:
            return self.choice_list.cursor != index or not self.is_running

        try:
            options = self.choice_list.choices[index].value
            self._load_results[index] = await read_in_background(
                loading.load_file, self._path, options, is_cancelled
            )
        except UserError as error:
            self._load_results[index] = error
        except JobStoppedError:
            del self._load_results[index]
        self._preview_panel.redraw()

    def _draw_preview(self, width: int, height: int) -> list[Line]:
        index = self.choice_list.cursor
        if index not in self._load_results:
            self._load_results[index] = None
            self.run_worker(self._load_preview(index))
        load_result = self._load_results[index]
        if isinstance(load_result, AmbiguousFormatError):
            return wrap_lines(f"One more question follows: {load_result.message}", width, "muted")
        if not isinstance(load_result, LoadResult):
            return wrap_lines(load_result.message if load_result else "Reading…", width, "muted")
        return [
            *wrap_lines(load_result.summary, width, "bold"),
            *_render_data_preview(load_result.data, width, height),
        ]


def _render_data_preview(data: Data, width: int, height: int) -> list[Line]:
    """Render the first values, thumbnails or rows of `data`."""
    if isinstance(data, Series):
        return wrap_lines(
            "  ".join(map(format_number, data.values[:60].tolist())), width, "primary"
        )
    if isinstance(data, Patterns):
        labels = data.labels[:40]
        tiles = [
            [label or "–", *render_thumbnail(data.cells[index])]
            for index, label in enumerate(labels)
        ]
        tile_width = max(6, len(tiles[0][1])) if tiles else 1
        tiles_per_row = width // (tile_width + 2)
        return [
            [
                (
                    "  ".join(align_left(text, tile_width) for text in row),
                    "primary" if line_index else "",
                )
            ]
            for start in range(0, len(tiles), tiles_per_row)
            for line_index, row in enumerate(
                zip(*tiles[start : start + tiles_per_row], strict=True)
            )
        ]
    assert isinstance(data, Table)
    pairs = zip(data.inputs[:height].tolist(), data.targets[:height].tolist(), strict=True)
    rows = [(list(data.input_names), list(data.target_names)), *pairs]
    texts = (" → ".join(", ".join(map(str, cells)) for cells in row) for row in rows)
    return [[(clip_text(text, width), "primary")] for text in texts]
