"""The base class of the views."""

from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from tui_nn.ui.controller import Controller
from tui_nn.ui.keys import bind_key
from tui_nn.ui.widgets.canvas import Canvas
from tui_nn.ui.widgets.loss_plot import LossPlot


class View(Widget):
    HELP_TEXT: ClassVar[str]  # For the help page
    BINDINGS: ClassVar[list[BindingType]] = [
        bind_key("p", "toggle_playback", "Play the training back, or pause")
    ]

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller, self.session = controller, controller.session
        self.loss_plot = LossPlot()
        self.initial_focus_pane = self.create_panes()

    def create_panes(self) -> Canvas:
        """Create the panes, and return the one that has the initial focus."""
        raise NotImplementedError

    def update_from_session(self) -> None:
        """Update the panes from the session's current state."""
        raise NotImplementedError

    def undo_last_change(self) -> bool:
        """Undo a view-local change, before any document edit. Return whether there was one."""
        return False

    def update_progress(self) -> None:
        self.loss_plot.set_content(self.session)

    def action_toggle_playback(self) -> None:
        from tui_nn.ui.flows import playback

        playback.toggle_playback(self.controller)
