"""Files to products, and the other commands that end by themselves."""

import shutil

from benchmarks.measure import cost, once, typical
from edged_drivers.simulation.instruments import write_files
from edged_drivers.simulation.weather import SUMMER_DAY_S, Scenario
from tests.made_up import netcdf_bytes
from tests.support import EDGED, SHARED

DAY_S = 86_400
ONE_HERTZ = Scenario(intervals_s={"radiometer": 1, "housekeeping": 1, "surface": 1})
SITE = ("--site", "39.81,116.47,32")


def beside_mwrpy(folder, options):
    """The two take turns, so that both meet the same machine."""
    raw, out = folder / "payerne", folder / "out"
    raw.mkdir()
    for ending in ("BRT", "BLB", "MET", "IRT", "HKD"):
        shutil.copy(next(SHARED.glob(f"formats/samples/rpg_hatpro/payerne_2019/*.{ending}")), raw)
    replay = (EDGED, "replay", raw, "--site", "46.813,6.943,491")
    ours, theirs = [], []
    for _ in range(8):
        ours.append(once(*replay, "--out", out))
        shutil.rmtree(out)
        theirs.append(once(options.mwrpy, SHARED / "bench/mwrpy_reference.py", raw, out, "--all"))
        shutil.rmtree(out)
    edged, mwrpy = typical(ours[1:]), typical(theirs[1:])
    yield "Payerne day to netCDF: edged (959 steps)", edged
    yield "Payerne day to netCDF: mwrpy (9,119 samples)", mwrpy
    speed, memory = mwrpy.wall_s / edged.wall_s, edged.peak_mib / mwrpy.peak_mib
    yield "edged against mwrpy", f"{speed:.1f} times as fast, in {memory:.0%} of the memory"
    yield "Payerne day to JSON lines", cost(*replay, "--jsonl")


def many_days(folder, _options):
    for days in (3, 30):
        raw = _simulated(folder, days)
        runs = [once(EDGED, "replay", raw, *SITE, "--out", folder / f"{days}-{n}") for n in "abc"]
        yield f"{days} days at 1 Hz with scans, radar and forecasts, to netCDF", typical(runs)
        shutil.rmtree(raw)
    day = sorted((folder / "3-a").iterdir())[-2]
    yield (
        "30 archived days through the models again",
        cost(EDGED, "replay", folder / "30-a", *SITE, runs=1),
    )
    yield "`edged quicklook`, one day", cost(EDGED, "quicklook", day, "-o", folder, runs=3)


def year(folder, _options):
    raw, found = _simulated(folder, 365), {}
    for name, jobs in (("all cores", ()), ("one process", ("--jobs", 1))):
        found[name] = once(EDGED, "replay", raw, *SITE, *jobs, "--out", folder / name)
        yield f"a year at 1 Hz with scans, radar and forecasts, {name}", found[name]
    names = sorted(path.name for path in (folder / "one process").iterdir())
    same = sum(len({netcdf_bytes(folder / run / name) for run in found}) == 1 for name in names)
    yield "daily files that are the same, byte for byte", f"{same} of {len(names)}"


def _simulated(folder, days):
    for driver in ("rpg", "mira", "nwp"):
        end_s = SUMMER_DAY_S + days * DAY_S
        write_files(driver, folder / f"days-{days}" / driver, SUMMER_DAY_S, end_s, ONE_HERTZ)
    return folder / f"days-{days}"


def formats(folder, _options):
    """One simulated day of each other format, in hourly files."""
    for (
        driver
    ) in "rpg-ascii cma-radiometer radiometrics eprofile kazr cloudnet yccr toa5 csv".split():  # noqa: SIM905
        keys = write_files(driver, folder / driver, SUMMER_DAY_S, SUMMER_DAY_S + DAY_S)
        zone = ("--timezone", keys.get("timezone", "UTC"))
        yield (
            f"a day of `{driver}` files",
            cost(EDGED, "replay", folder / driver, *SITE, *zone, runs=3),
        )


def start_up(_folder, _options):
    yield "`edged --help`", cost(EDGED, "--help", runs=9)
    yield "`edged models verify`", cost(EDGED, "models", "verify")
    brt = next(SHARED.glob("formats/samples/rpg_hatpro/payerne_2019/*.BRT"))
    yield "`edged inspect`, Payerne's BRT", cost(EDGED, "inspect", brt)
