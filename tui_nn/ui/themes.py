"""The colour themes, and the mapping from text roles to styles."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from functools import cache

from rich.style import Style
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme

from tui_nn import storage
from tui_nn.errors import UserError
from tui_nn.text.network_diagram import STRENGTH_LEVELS
from tui_nn.workspace.paths import get_data_directory, make_data_directory

# Colours are from the 256-colour cube, which is what SSH gives, as it does not forward COLORTERM.
DARK = Theme(
    "tui-nn-dark",
    primary="#5fafff",
    secondary="#af87ff",
    accent="#ffaf5f",
    success="#5fd787",
    warning="#ffd75f",
    error="#ff5f87",
    foreground="#e4e4e4",
    background="#1c1c1c",
    surface="#262626",
    panel="#303030",
    variables={"border-blurred": "#585858", "block-cursor-foreground": "#1c1c1c"},
)
LIGHT = Theme(
    "tui-nn-light",
    primary="#005fd7",
    secondary="#875fd7",
    accent="#d75f00",
    success="#00875f",
    warning="#af5f00",
    error="#d7005f",
    foreground="#262626",
    background="#ffffff",
    surface="#eeeeee",
    panel="#e4e4e4",
    dark=False,
    variables={"border-blurred": "#b2b2b2", "block-cursor-foreground": "#ffffff"},
)
# With 16 colours or none, the terminal's own background and text are the only safe pair.
TERMINAL = replace(
    BUILTIN_THEMES["ansi-dark"],
    name="tui-nn-terminal",
    primary="ansi_cyan",
    secondary="ansi_magenta",
    accent="ansi_yellow",
    variables=BUILTIN_THEMES["ansi-dark"].variables
    | {"border-blurred": "ansi_default", "input-cursor-text-style": "reverse"}
    | {f"input-cursor-{part}": "ansi_default" for part in ("background", "foreground")},
)
THEMES = (DARK, LIGHT, TERMINAL)

_COLOUR_ROLES = ("primary", "secondary", "accent", "success", "warning", "error")
_FOREGROUND_FRACTIONS = {"muted": 0.6, "track": 0.25, "faint": 0.13}


def load_theme_name(available_names: Container[str]) -> str:
    """Return the saved theme name if it is in `available_names`, or else the dark theme's."""
    with suppress(UserError):
        name = storage.read_bytes(get_data_directory() / "theme").decode(errors="replace")
        if name in available_names:
            return name
    return DARK.name


def save_theme_name(name: str) -> None:
    """Save `name` as the theme for the next start, ignoring write errors."""
    with suppress(UserError):  # The theme is not important enough for an error message.
        make_data_directory()
        storage.write_bytes(get_data_directory() / "theme", name.encode())


class Palette:
    """The styles of a theme for roles such as "bold accent" or "primary on-faint"."""

    def __init__(self, theme: Theme) -> None:
        self.has_shades = has_shades = not theme.ansi  # Whether colours can be blended
        colours = {
            name: Color.parse(getattr(theme, name) or theme.primary) for name in _COLOUR_ROLES
        }
        default_theme = DARK if theme.dark else LIGHT
        background = Color.parse(theme.background or str(default_theme.background))
        foreground = Color.parse(theme.foreground or str(default_theme.foreground))
        self._role_styles = {
            role_name: Style.parse(role_name) for role_name in ("bold", "reverse", "underline")
        }
        if has_shades:
            colours |= {
                f"soft-{name}": background.blend(colours[name], 0.35) for name in _COLOUR_ROLES
            }
            colours |= {
                name: background.blend(foreground, fraction)
                for name, fraction in _FOREGROUND_FRACTIONS.items()
            }
        else:
            self._role_styles |= {name: Style(dim=True) for name in _FOREGROUND_FRACTIONS}
        for level in range(-STRENGTH_LEVELS, STRENGTH_LEVELS + 1):
            full_colour = colours["primary" if level > 0 else "accent"]
            if has_shades:
                colours[f"heat{level}"] = colours["faint"].blend(
                    full_colour, abs(level) / STRENGTH_LEVELS
                )
                colours[f"ink{level}"] = (
                    background
                    if abs(level) > 2
                    else colours["muted"].blend(foreground, abs(level) / 2)
                )
            elif level:
                self._role_styles |= dict.fromkeys(
                    (f"heat{level}", f"ink{level}"), Style(color=full_colour.rich_color)
                )
        for name, colour in colours.items():
            self._role_styles[name] = Style(color=colour.rich_color)
            self._role_styles[f"on-{name}"] = Style(bgcolor=colour.rich_color)
        self._role_styles["selected"] = self._role_styles[
            "on-soft-primary" if has_shades else "bold"
        ]
        self.style = cache(self._build_style)

    def _build_style(self, role: str, base_style: Style) -> Style:
        return Style.chain(
            base_style,
            *(self._role_styles.get(role_name, Style.null()) for role_name in role.split()),
        )


_palettes: dict[str, Palette] = {}


def get_palette(theme: Theme) -> Palette:
    if theme.name not in _palettes:
        _palettes[theme.name] = Palette(theme)
    return _palettes[theme.name]
