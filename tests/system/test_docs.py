"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.paths import ROOT
from tui_nn.cli import main
from tui_nn.cli.usage import COMMANDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def find_commands(page):
    lines = (
        shlex.split(line, comments=True)
        for block in find_code_blocks(page, "sh")
        for line in block.splitlines()
    )
    return [argv[1:] for argv in lines if argv[:1] == ["tui-nn"] and {*argv[1:2]} & {*COMMANDS}]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, samples, monkeypatch):
    shutil.copytree(samples, tmp_path / "samples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if find_commands(page)], ids=lambda page: page.name
)
def test_documented_commands_succeed(page):
    assert [argv for argv in find_commands(page) if main(argv) != 0] == []


@pytest.mark.parametrize(
    "page", [p for p in PAGES if find_code_blocks(p, "python")], ids=lambda p: p.name
)
def test_documented_python_examples_run(page):
    for argv in find_commands(page):
        main(argv)
    for code in find_code_blocks(page, "python"):
        if "import onnxruntime" in code and sys.version_info >= (3, 15):
            continue  # onnxruntime has no build for this Python version.
        completed_process = subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True
        )
        assert completed_process.returncode == 0, completed_process.stderr


def test_documented_step_file_is_accepted():
    (text,) = find_code_blocks(ROOT / "docs" / "exercises.md", "toml")
    Path("step.toml").write_text(text)
    assert main(["explain", "step.toml"]) == main(["check", "step.toml"]) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_point_to_existing_headings(page):
    for name, anchor in re.findall(r"\]\(([^:)#]*)#?([^:)]*)\)", page.read_text()):
        text = (page.parent / name if name else page).read_text()
        headings = (
            re.sub(r"[^\w -]", "", heading).lower()
            for heading in re.findall(r"^#+ (.*)", text, re.M)
        )
        assert anchor in ("", *(heading.replace(" ", "-") for heading in headings))
