"""The package as a whole: which way its imports run, and that it works once installed."""

import ast
import os
import shutil
import subprocess
import sys
import sysconfig
from graphlib import TopologicalSorter

import pytest

from tests.support.paths import ROOT
from tests.support.terminal import Terminal

# A package may import only from the layers below its own.
LAYERS = [
    "__main__",
    "cli",
    "ui __init__",
    "api",
    "report workspace",
    "evaluation explain export importers",
    "training formats",
    "model",
    "data nn",
    "options",
    "text storage",
    "limits",
    "errors",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "tui_nn").rglob("*.py")
}
# Users expect a model to save itself.
ALLOWED_UPWARD_IMPORT = ("tui_nn.model.model", "tui_nn.formats.model_json")


def iter_imports(module):
    """Yield the modules that `module` imports at any depth, except the lazy `tui_nn` itself."""
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            qualified_names = (f"{node.module}.{name.name}" for name in node.names)
            module_names = {name if name in MODULES else node.module for name in qualified_names}
            yield from (
                n for n in module_names if n != "tui_nn" and (module, n) != ALLOWED_UPWARD_IMPORT
            )
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)


def get_package(module):
    return [*module.split("."), "__init__"][1]


def test_packages_import_only_from_lower_layers():
    library_packages = {
        "textual": "ui",
        "plotext": "text",
        "matplotlib": "report",
        "onnx": "export",
    }
    for module in MODULES:
        importing_package = get_package(module)
        for name in iter_imports(module):
            assert (
                library_packages.get(name.split(".")[0], importing_package) == importing_package
            ), (module, name)
            if name in MODULES and get_package(name) != importing_package:
                assert DEPTH[get_package(name)] > DEPTH[importing_package], (module, name)


def test_import_graph_has_no_cycle():
    graph = {module: set(iter_imports(module)) & MODULES.keys() for module in MODULES}
    assert set(TopologicalSorter(graph).static_order()) == MODULES.keys()


def test_widgets_and_dialogs_import_no_higher_ui_module():
    allowed_packages = ("widgets", "dialogs", "keys", "themes")
    for module in (name for name in MODULES if name.startswith(("tui_nn.ui.w", "tui_nn.ui.d"))):
        ui_imports = [
            name.split(".")[2] for name in iter_imports(module) if name.startswith("tui_nn.ui.")
        ]
        assert "worker" in module or set(ui_imports) <= set(allowed_packages), module


def test_python_api_does_not_import_ui_libraries(samples):
    code = (
        "import sys, tui_nn; tui_nn.train(tui_nn.load(sys.argv[1]));"
        "print(*{'textual', 'plotext', 'matplotlib', 'onnx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, samples / "shapes.pkl"]) == b"\n"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_runs_without_checkout(tmp_path, source):
    copy, site = tmp_path / "copy", tmp_path / "site"
    for name in ("tui_nn", "samples"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    pip = [sys.executable, "-m", "pip", "--isolated", "-q"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, copy], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = [shutil.which("git") or pytest.skip("git is not installed"), "-C", copy]
        git += ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        for git_arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
            subprocess.run([*git, *git_arguments], check=True)
        requirement = f"git+{copy.as_uri()}"
    subprocess.run([*pip, "install", *offline, "--target", site, requirement], check=True)
    shutil.rmtree(copy)
    # Without site, the checkout's editable install cannot stand in for a missing file.
    env = {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    with Terminal([sys.executable, "-S", site / "bin" / "tui-nn"], env=env, cwd=tmp_path) as app:
        app.wait_for_text("swallow")
        app.send_keys("t")
        app.wait_for_text("3 of 3 right")
        app.send_keys("oletters\r")
        app.wait_for_text("Drawing 5×7")
