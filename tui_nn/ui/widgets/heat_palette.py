"""Heat map and region colours from the xterm 256-colour palette.

Blends of a theme's colours are not in that palette: a terminal rounds them to grey and mauve.
"""

from typing import override

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

from tui_nn.text.network_diagram import STRENGTH_LEVELS
from tui_nn.ui.themes import Palette
from tui_nn.ui.widgets.canvas import Canvas

# Fill colours for the levels from −STRENGTH_LEVELS to STRENGTH_LEVELS
_DARK_RAMP = [
    "#ffaf5f",
    "#ff8700",
    "#af5f00",
    "#875f00",
    "#303030",
    "#005f87",
    "#005fd7",
    "#0087ff",
    "#5fafff",
]
_LIGHT_RAMP = [
    "#d75f00",
    "#ff8700",
    "#ffaf5f",
    "#ffd7af",
    "#eeeeee",
    "#afd7ff",
    "#5fafff",
    "#0087ff",
    "#005fd7",
]
_DARK_INK, _LIGHT_INK = "#000000", "#ffffff"
_MIN_BRIGHTNESS_FOR_DARK_INK = 0.42
# (dark theme, light theme) colours. Text needs more contrast than the ramp's weak levels have.
_COLOURS_BY_ROLE = {
    "weak-positive": ("#0087d7", "#0087d7"),
    "strong-positive": ("#87d7ff", "#005faf"),
    "weak-negative": ("#d75f00", "#d75f00"),
    "strong-negative": ("#ffaf5f", "#af5f00"),
    "soft-primary": ("#005f87", "#afd7ff"),
    "soft-accent": ("#875f00", "#ffd7af"),
    "soft-success": ("#005f00", "#afffaf"),
    "soft-secondary": ("#5f0087", "#d7afff"),
    "soft-error": ("#870000", "#ffafd7"),
    "soft-warning": ("#5f5f00", "#ffffaf"),
}


class HeatPalette(Palette):
    """A palette whose heat ramp is blue above 0 and orange below 0 in every theme with shades."""

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme)
        styles = self._role_styles
        if not self.has_shades:
            for sign, role in (("positive", "primary"), ("negative", "accent")):
                styles[f"weak-{sign}"] = styles[f"strong-{sign}"] = styles[role]
            return
        colours = {role: pair[not theme.dark] for role, pair in _COLOURS_BY_ROLE.items()}
        ramp = _DARK_RAMP if theme.dark else _LIGHT_RAMP
        for level, colour in enumerate(ramp, -STRENGTH_LEVELS):
            colours[f"heat{level}"] = colour
            if level:
                is_bright = Color.parse(colour).brightness >= _MIN_BRIGHTNESS_FOR_DARK_INK
                colours[f"ink{level}"] = _DARK_INK if is_bright else _LIGHT_INK
        for role, colour in colours.items():
            styles[role], styles[f"on-{role}"] = Style(color=colour), Style(bgcolor=colour)


_palettes: dict[str, HeatPalette] = {}


class HeatCanvas(Canvas):
    """A pane that is drawn with the `HeatPalette` of the current theme."""

    @property
    @override
    def palette(self) -> Palette:
        theme = self.app.current_theme
        if theme.name not in _palettes:
            _palettes[theme.name] = HeatPalette(theme)
        return _palettes[theme.name]
