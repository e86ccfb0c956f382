"""The command-line interface."""

from tui_nn.cli.launcher import main

__all__ = ["main"]
