"""The manual's tables, against the code."""

from pathlib import Path

from edged_drivers import lines, netcdf
from edged_drivers.formats import radar_gates
from edged_drivers.formats.radar import radar_dat
from edged_drivers.formats.radiometer import rpg_values
from edged_drivers.registry import driver_names, load_driver
from edged_drivers.simulation.catalogue import TWINS
from edged_drivers.simulation.faults import FAULTS
from edged_drivers.transports import files

DOCS = Path(__file__).parents[2] / "docs"


def test_every_radiometer_and_radar_is_listed_with_the_limits():
    page = (DOCS / "instruments.md").read_text()
    for name in driver_names():
        if load_driver(name).kinds[0] in ("radiometer", "radar"):
            assert f"\n| `{name}` |" in page
    counts = (lines.LONGEST_LINE, radar_gates.MAX_GATES, radar_dat.MAX_PROFILES)
    for limit in (
        *(f"| {count:,}" for count in (*counts, rpg_values.MAX_CHANNELS)),
        f"{files.MAX_WHOLE_FILE_BYTES // 10**9} GB, or {files.MAX_UNZIPPED_BYTES // 10**6} MB",
        f"| {files.CPU_LIMIT_S:g} s of processor time",
        f"| {netcdf.MAX_VALUES // 10**6} million",
    ):
        assert limit in page


def test_every_twin_link_variant_and_fault_is_listed():
    page = (DOCS / "simulation.md").read_text()
    words = [word for twin in TWINS.values() for word in twin.links + twin.variants]
    assert [word for word in (*TWINS, *words, *FAULTS) if f"`{word}`" not in page] == []
