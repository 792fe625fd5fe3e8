"""Builds and installs the package that docs/new-driver.md shows, and uses its driver."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import edged

PAGE = Path(__file__).parents[2] / "docs" / "new-driver.md"
BUILD = "from hatchling.build import build_wheel; build_wheel('.')"


def test_a_driver_from_another_package(tmp_path):
    module, project = re.findall(r"```\w+\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "my_barometer.py").write_text(module)
    (tmp_path / "pyproject.toml").write_text(project)
    subprocess.run([sys.executable, "-c", BUILD], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    (path := tmp_path / "today.txt").write_text(
        "BARO 1706702400 29.53\nBAR?\nBARO 1706702460 29.53\n"
    )

    assert "no known format" in edged("inspect", path).stderr
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    summary = json.loads(edged("inspect", path, "--json", env=installed).stdout)
    assert (summary["format"], summary["records"], summary["damaged"]) == ("my-barometer", 2, 1)
    assert summary["first_time"] == "2024-01-31T12:00:00Z"
    assert summary["mean_pressure_hpa"] == pytest.approx(1000, abs=0.01)
