"""Directories of the checkout."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "samples"
STORED = ROOT / "tests" / "fixtures" / "stored"
WORKBOOKS = ROOT / "tests" / "fixtures" / "workbooks"
