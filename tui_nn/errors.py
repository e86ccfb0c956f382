"""Exceptions that are reported to the user without a traceback."""

import sys


class UserError(ValueError):
    """An error in the user's input. `message` states the cause, and `hint` the correction."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class AmbiguousFormatError(UserError):
    """A file can be parsed in several ways, and one read option selects between them.

    `option` is a field of ReadOptions. `choices` maps each command-line value to a short
    description. `hint` lists the choices, and `alternative` describes another solution.
    """

    def __init__(
        self, message: str, hint: str, option: str, choices: dict[str, str], alternative: str = ""
    ) -> None:
        super().__init__(message, hint)
        self.args = (message, hint, option, choices, alternative)
        self.option = option
        self.choices = choices
        self.alternative = alternative


def check_platform() -> None:
    """Raise UserError on Windows, which lacks the POSIX file locks that saving needs."""
    if sys.platform == "win32":
        raise UserError(
            "tui-nn does not run on Windows itself.",
            "Run it in WSL (wsl --install), or on a Linux server over SSH.",
        )
