"""`edged compare` on a store whose profiles differ from made-up sondes by known amounts."""

from importlib.resources import files

import numpy as np
import orjson
import pytest

from edged.messages.encoding import iso_time, messages
from edged.products import all_products
from edged.products.product import as_published
from edged.science.flags import Flag
from edged.store.writer import Changes, Store
from edged_drivers.simulation import instruments
from edged_drivers.simulation.weather import SUMMER_DAY_S
from tests import toy_radiometer
from tests.support import edged
from tests.toy_radiometer import retrieved

STATION = """
[station]
id = "toy"
latitude = 47.0
longitude = 8.0
altitude_m = 100
data_dir = "state"

[[instrument]]
name = "radiometer"
driver = "rpg"
path = "."

[mqtt]
host = "127.0.0.1"
"""


@pytest.fixture
def station(tmp_path):
    """Six hours: 60 % throughout, 288 K at the ground, 298 K from the third hour; then rain."""
    block = toy_radiometer.steps(240, temperature_k=np.repeat([288, 298, 298], 80))
    block.flags[200:] = Flag.RAIN
    _, results = retrieved(block, toy_radiometer.models(), toy_radiometer.SITE)
    store = Store(tmp_path / "state")
    for name, found in results.items():
        product = all_products()[name]
        store.commit(Changes(list(messages("toy", product, as_published(product, found)))))
    store.close()
    (tmp_path / "station.toml").write_text(STATION)
    return tmp_path


def sonde(folder, step, surface_k, percent, latitude=47.0, altitude_m=100):
    """Released at the end of a step, with the lapse rate of the stored profiles."""
    lines = [
        "time,latitude,longitude,pressure_hPa,geopotential height_m,"
        "temperature_C,relative humidity_%"
    ]
    for height_m in range(0, 11_000, 200):
        kelvin = surface_k - 0.0065 * height_m
        hpa = 1000 * (kelvin / surface_k) ** 5.25
        time = iso_time(toy_radiometer.START_S + 90 * step + height_m / 5)
        lines.append(
            f"{time},{latitude},8,{hpa:.2f},{altitude_m + height_m},{kelvin - 273.15:.2f},{percent}"
        )
    path = folder / "sondes" / f"{step}-{latitude}.csv"
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines))
    return path


def compare(station, *arguments):
    return edged("compare", *arguments, "-c", "station.toml", cwd=station)


def test_each_launch_meets_the_half_hour_from_its_release(station):
    sonde(
        station, 60, 286, 55
    )  # its window ends just before the warming, and the next starts there
    twice = sonde(station, 80, 296, 40)
    twice.with_name("copy.csv").write_text(twice.read_text())
    sonde(station, 100, 296, 40, latitude=50)
    sonde(station, 210, 296, 40)
    sonde(station, 5000, 296, 40)
    (station / "sondes" / "notes.txt").write_text("Launched by the day shift.")
    done = compare(station, "sondes", "--json")
    found = orjson.loads(done.stdout)
    assert len(found["matched"]) == 2
    assert found["unmatched"] == {
        "over 100 km away (see --within-km)": 1,
        "given twice": 1,
        "no values (rain, too_few_samples)": 1,
        "no profile at that time": 1,
    }
    humidity, temperature = found["relative_humidity_percent"], found["temperature_k"]
    assert temperature["by_height"]["bias"] == pytest.approx([2] * 41, abs=0.15)
    assert temperature["overall"]["within_90"] == 0
    assert humidity["overall"]["bias"] == pytest.approx(12.5, abs=0.1)
    assert humidity["overall"]["rmse"] == pytest.approx(np.sqrt((5**2 + 20**2) / 2), abs=0.1)
    assert humidity["overall"]["within_sd"] == 0.5
    assert "notes.txt: it is not IGRA2" in done.stderr
    assert (station / "toy_compare.png").read_bytes().startswith(b"\x89PNG")


def test_a_sonde_from_the_valley_is_compared_at_the_same_altitudes(station):
    done = compare(
        station, sonde(station, 20, 288 + 0.0065 * 300, 60, altitude_m=-200), "--plot", "a.svg"
    )
    assert "1 of 1 launches matched" in done.stdout
    overall = [line.split() for line in done.stdout.splitlines() if line.split()[:1] == ["all"]]
    assert [abs(float(cells[2])) < 0.1 for cells in overall] == [True] * 3
    assert (station / "a.svg").exists()


def test_no_match_says_why(station):
    done = compare(station, sonde(station, 5000, 288, 60))
    assert done.returncode == 1
    assert "1 no profile at that time" in done.stderr
    assert "the station's products from 2023-11-14 to 2023-11-15" in done.stderr


def test_a_replays_folder_scores_the_analysis_beside_its_two_sources(tmp_path):
    release_s = SUMMER_DAY_S + 13 * 3600
    for driver in ("rpg", "nwp"):
        instruments.write_files(driver, tmp_path / "raw" / driver, release_s, release_s + 2400)
    done = edged("replay", "raw", "--site", "39.81,116.47,32", "--out", "days", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    with np.load(files("edged_drivers.simulation") / "demo_day.npz") as day:
        row = day["slow_time_s"].searchsorted(13.4 * 3600)
        names = "pressure_hpa", "temperature_k", "relative_humidity_percent"
        levels = zip(day["height_m"], *(day[f"profile_{name}"][row] for name in names), strict=True)
    (tmp_path / "sonde.csv").write_text(
        "time,latitude,longitude,pressure_hPa,geopotential height_m,"
        "temperature_C,relative humidity_%\n"
        + "".join(
            f"{iso_time(release_s + m // 5)},39.81,116.47,{hpa},{32 + m},{k - 273.15},{percent}\n"
            for m, hpa, k, percent in np.array(list(levels), float).tolist()
        )
    )
    done = edged("compare", "sonde.csv", "days", "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    sources = orjson.loads(done.stdout)["temperature_k"]["with_forecast"]
    rmse = {name: found["overall"]["rmse"] for name, found in sources.items()}
    assert rmse["forecast"] == pytest.approx(1.2 / 2**0.5, abs=0.15)  # the twin's wave
    assert rmse["analysis"] < min(rmse["forecast"], rmse["instruments"])
    assert (
        "where there was a forecast" in edged("compare", "days", "sonde.csv", cwd=tmp_path).stdout
    )
    alone = edged("compare", "sonde.csv", cwd=tmp_path)
    assert (alone.returncode, "with -c, or a folder" in alone.stderr) == (2, True)
