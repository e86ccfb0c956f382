import os
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from tests.support.paths import SAMPLES

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program that a test needs, so there a skip is a failure.

    The exception is onnxruntime, on the Python versions for which pyproject.toml omits it.
    """
    report = yield
    if report.skipped and os.environ.get("FORBID_SKIPS"):
        reason = str(report.longrepr)
        if sys.version_info < (3, 15) or "could not import 'onnxruntime'" not in reason:
            report.outcome, report.longrepr = "failed", reason
    return report


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Give each test, and each process that it starts, an empty home directory."""
    home_directory = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home_directory))
    monkeypatch.setenv("TERM", "xterm-256color")
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    yield home_directory
    # The app survives an unexpected exception, so its crash log must fail the test.
    assert not [log.read_text() for log in home_directory.glob(".local/share/tui-nn/fault-*.log")]


@pytest.fixture
def samples():
    return SAMPLES


def pytest_collection_modifyitems(items):
    """Mark every test under tests/system as slow."""
    for item in items:
        if item.path.parent.name == "system":
            item.add_marker(pytest.mark.slow)
