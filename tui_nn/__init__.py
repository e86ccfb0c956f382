"""Draw, train and understand a small neural network in a terminal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tui_nn.errors import UserError, check_platform

if TYPE_CHECKING:
    from tui_nn.api import (
        add_noise,
        find_counterfactuals,
        forecast,
        load,
        load_model,
        save,
        test,
        train,
    )
    from tui_nn.data import Patterns, Series, Table
    from tui_nn.model import Model

__version__ = "0.2.0"
__all__ = [
    "Model",
    "Patterns",
    "Series",
    "Table",
    "UserError",
    "add_noise",
    "find_counterfactuals",
    "forecast",
    "load",
    "load_model",
    "save",
    "test",
    "train",
]

_MODULE_BY_EXPORT = {"Model": "model", "Patterns": "data", "Series": "data", "Table": "data"}


def __getattr__(name: str) -> Any:
    # Import lazily, so that the CLI can configure BLAS or print its help before numpy loads.
    if name not in __all__:
        raise AttributeError(f"module 'tui_nn' has no attribute {name!r}")
    check_platform()
    return getattr(import_module(f"tui_nn.{_MODULE_BY_EXPORT.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
