"""The class selector and the buttons below the drawing grid."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import override

from rich.cells import cell_len

from tui_nn.data import Patterns
from tui_nn.data.patterns import Label
from tui_nn.errors import UserError
from tui_nn.text.layout import clip_text
from tui_nn.ui.controller import Controller
from tui_nn.ui.widgets.canvas import Canvas
from tui_nn.ui.widgets.lines import Line, Link, measure_line_width, pad_lines
from tui_nn.ui.widgets.sample_list import format_class_title

_ADD_BUTTON_TEXT = "[+ Class]"


class DrawingControls(Canvas):
    """The selected class, the class buttons or `draw_legend(width)`, and a row of `buttons`."""

    def __init__(
        self,
        controller: Controller,
        select_label: Callable[[Label], None],
        draw_legend: Callable[[int], list[Line]],
        buttons: Mapping[str, Callable[[], object]],
    ) -> None:
        super().__init__(id="classes")
        self._controller, self._session, self._buttons = controller, controller.session, buttons
        self._select_label, self._draw_legend = select_label, draw_legend

    @override
    def draw_lines(self, width: int, height: int) -> list[Line]:
        body = self._draw_legend(width)
        heading = [self._draw_heading(width)] if len(body) < height - 1 else []
        body_height = height - 1 - len(heading)
        if len(body) < body_height:
            body = (
                pad_lines(
                    self._draw_class_buttons(width, body_height - len(body)),
                    body_height - len(body),
                )
                + body
            )
        button_row: Line = [
            Link(f" [{title}]", "accent", partial(self._run_command, command))
            for title, command in self._buttons.items()
        ]
        return [*heading, *body, button_row]

    def _run_command(self, command: Callable[[], object]) -> None:
        try:
            command()
        except UserError as error:
            self._controller.show_error(error)

    def _draw_heading(self, width: int) -> Line:
        """Draw the selected class, which opens the class dialog, and the button that adds one."""
        text_width = min(width, 48) - len(_ADD_BUTTON_TEXT)
        if selected_label := self._session.drawing.selected_label:
            title = clip_text(format_class_title(selected_label), text_width - 11)
            spans = [(" Store as ", "muted"), (title, "bold")]
        else:
            spans = [(" Pick a class: ", "muted"), ("0-9, n", "accent")]
        open_dialog = partial(self.app.simulate_key, "n")
        return [
            *(Link(*span, open_dialog) for span in spans),
            (" " * (text_width - measure_line_width(spans)), ""),
            Link(_ADD_BUTTON_TEXT, "accent", self._select_new_class),
        ]

    def _select_new_class(self) -> None:
        """Select a class named after its index. It is added with its first stored sample."""
        data = self._session.get_data_as(Patterns)
        index = len(data.classes)
        name = data.make_default_name(index, data.classes)
        self._select_label(data.get_label_by_name(name, index))

    def _draw_class_buttons(self, width: int, height: int) -> list[Line]:
        """Wrap a button per class to `width`, scrolled so that the selected class is visible."""
        data = self._session.get_data_as(Patterns)
        selected_label, class_counts = self._session.drawing.selected_label, data.class_counts
        rows: list[Line] = [[]]
        selected_row = 0
        for label in filter(None, map(data.get_label, range(len(data.classes)))):
            is_selected = label == selected_label
            # An empty, unnamed class exists only to fill the indices below a higher one.
            is_placeholder = (
                label.name == str(label.class_index) and not class_counts[label.class_index]
            )
            if is_placeholder and not is_selected:
                continue
            button_text = f" {clip_text(format_class_title(label), 18)} "
            if rows[-1] and measure_line_width(rows[-1]) + cell_len(button_text) > width:
                rows.append([])
            role = "primary reverse" if is_selected else "muted"
            rows[-1].append(Link(button_text, role, partial(self._select_label, label)))
            if is_selected:
                selected_row = len(rows) - 1
        first_row = max(0, min(selected_row, len(rows) - height))
        return rows[first_row:]
