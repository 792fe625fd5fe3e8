import json
import tomllib

import pytest
from click.testing import CliRunner

from edged.cli import main
from tests.support import edged, shared


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("hatpro", "use one of rpg"),
        ("rpg:tcp", "growing, rewritten, finished"),
        ("wxt wxt:tcp", "NAME=DRIVER"),
        ("a/b=wxt", "letters, digits"),
        ("mira kazr", "only one instrument of the kind radar"),
        ("--fault radar:unplug", "there are rpg, yccr, wxt"),
        ("--fault rpg:checksum", "sends no checksums"),
        ("--fault rpg:melt", "unplug, silent"),
        ("--fault rain@soon", "90s, 20m or 2h"),
        ("--speed nan", "--speed"),
        ("--start 15.7.2026", "2026-07-15T00:30"),
        ("--history 500d", "400 days"),
        ("--mqtt host:port", "HOST:PORT"),
        ("--from .", "--site"),
    ],
)
def test_a_wrong_call_names_the_cause_and_makes_nothing(arguments, cause, tmp_path):
    result = CliRunner().invoke(main, ["simulate", *arguments.split(), "--dir", tmp_path / "new"])
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "new").exists()


def test_it_prints_its_configuration_and_overwrites_nothing(tmp_path):
    result = edged("simulate", "--dir", tmp_path, "--duration", "0.2")
    assert result.stdout == (tmp_path / "station.toml").read_text()
    tables = tomllib.loads(result.stdout)
    assert [each["driver"] for each in tables["instrument"]] == ["rpg", "yccr", "wxt"]
    assert "simulated_clock" not in tables
    again = edged("simulate", "--dir", tmp_path)
    assert (again.returncode, "already there" in again.stderr) == (2, True)


def test_a_measured_file_is_played_to_its_end(tmp_path):
    [recorded] = shared("formats/samples/rpg_hatpro/juelich_2023").glob("*.brt")
    options = ["--site", "50.9,6.4,111", "--speed", 3600, "--dir", tmp_path]
    assert edged("simulate", "--from", recorded, *options).returncode == 0
    [played] = tmp_path.rglob("*.BRT")
    original, copy = (json.loads(edged("inspect", "--json", f).stdout) for f in (recorded, played))
    assert copy == original
