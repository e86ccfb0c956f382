"""Export of a model to a file that runs without tui-nn: Python, a C header or ONNX."""

from tui_nn.errors import UserError
from tui_nn.export.c_header import export_c_header
from tui_nn.export.onnx_graph import export_onnx_graph
from tui_nn.export.python_module import export_python_module
from tui_nn.model import Model

__all__ = ["SUFFIXES", "export_model"]

_EXPORTERS = {".py": export_python_module, ".h": export_c_header, ".onnx": export_onnx_graph}
SUFFIXES = tuple(_EXPORTERS)


def export_model(model: Model, suffix: str, name: str = "model") -> bytes:
    """Return the content of a file that holds `model`, in the format that `suffix` names.

    `name` is the stem of the file, and is used for identifiers and in the usage example.
    """
    if suffix.lower() not in _EXPORTERS:
        raise UserError(
            f"A model cannot be exported as {suffix or 'a file with no suffix'}.",
            f"End the name in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}.",
        )
    return _EXPORTERS[suffix.lower()](model, name)
