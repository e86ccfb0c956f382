"""A minimal Textual app as a baseline: one widget, which Space toggles."""

from textual.app import App
from textual.widgets import Static


class BareApp(App):
    BINDINGS = (("space", "toggle_cell"), ("q", "quit"))
    is_filled = False

    def compose(self):
        yield Static("····· q quit")

    def action_toggle_cell(self):
        self.is_filled = not self.is_filled
        self.query_one(Static).update("█████" if self.is_filled else "·····")


if __name__ == "__main__":
    BareApp().run()
