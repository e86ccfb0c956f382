import json

import pytest

from tui_nn.cli import main


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run_cli(command_line, expected_status=0):
        assert main(command_line.split()) == expected_status
        captured = capsys.readouterr()
        return (
            captured.err
            if expected_status
            else json.loads(captured.out)
            if "--json" in command_line
            else captured.out
        )

    return run_cli
