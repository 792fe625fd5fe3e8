"""The temperature forecast and precipitable water, from files through the real daemon."""

import json

import numpy as np
import pytest

from edged_drivers.formats.gnss import sinex_tro
from edged_drivers.formats.nwp import open_meteo
from edged_drivers.formats.surface import surface_csv
from edged_drivers.samples import Surface, ZenithDelay
from edged_drivers.simulation.instruments import write_files
from edged_drivers.simulation.weather import SUMMER_DAY_S, Scenario
from tests.support import edged, wait_until

HOUR_S = 3600
HEBEI = (38.05, 114.95, 60)
PAYERNE = (46.81, 6.94, 491)
BEIJING = (39.81, 116.47, 32)


def configure(folder, broker, site, drivers):
    tables = [
        "[station]\nid = 'test'\nlatitude = {}\nlongitude = {}\naltitude_m = {}".format(*site),
        "data_dir = 'state'\n[page]\nenabled = false",
        f"[mqtt]\nhost = '127.0.0.1'\nport = {broker.port}",
    ]
    for name in drivers:
        (folder / "in" / name).mkdir(parents=True)
        keys = f"name = '{name}'\ndriver = '{name}'\npath = 'in/{name}'\npoll_s = 0.1"
        tables.append(f"[[instrument]]\n{keys}")
    (folder / "station.toml").write_text("\n".join(tables) + "\n")
    return folder / "station.toml"


def replayed(config, product):
    done = edged("replay", config.with_name("in"), "-c", config, "--jsonl")
    assert done.returncode == 0, done.stderr
    messages = map(json.loads, done.stdout.splitlines())
    return [message for message in messages if message["product"] == product]


def air_k(time_s):
    return 298 + 5 * np.cos(2 * np.pi * (time_s / HOUR_S - 7) / 24)


def write_weather(config, from_h, to_h):
    time_s = SUMMER_DAY_S + np.arange(from_h * HOUR_S + 600, to_h * HOUR_S + 1, 600.0)
    ones = np.ones(len(time_s))
    weather = Surface.of(
        time_s,
        temperature_k=air_k(time_s),
        relative_humidity_percent=60 + 5 * np.sin(time_s),
        pressure_hpa=1003 * ones + np.sin(time_s / 9000),
    )
    config.with_name("in").joinpath("csv", f"{to_h:03}.csv").write_bytes(
        surface_csv.encode(weather)
    )


@pytest.mark.parametrize(
    ("site", "method"), [(HEBEI, "temperature-forecast"), (PAYERNE, "recent-errors")]
)
def test_temperature_forecast(tmp_path, broker, start_daemon, site, method):
    config, subscriber = configure(tmp_path, broker, site, ["csv", "nwp"]), broker.subscribe()
    folder = tmp_path / "in" / "nwp"

    def write_run(start_h):
        valid_s = SUMMER_DAY_S + HOUR_S * (start_h + np.arange(25.0))
        fields = {"temperature_2m_k": air_k(valid_s) + 3, "wind_speed_10m_m_s": np.full(25, 3)}
        fields["relative_humidity_2m_percent"] = np.full(25, 55)
        (folder / f"{start_h}.json").write_bytes(open_meteo.encode(site[:2], valid_s, fields))

    def wait_for(count):
        wait_until(lambda: len(subscriber.distinct("temperature_forecast")) >= count)

    write_weather(config, 0, 20)
    write_run(6)
    start_daemon(config)
    wait_for(1)
    write_run(12)  # eight hours after its start, as runs come
    wait_for(2)
    write_weather(config, 20, 30)
    for lead_h in range(0, 25, 3):  # this one as a file for each lead
        row = f"{SUMMER_DAY_S + 24 * HOUR_S:.0f},{lead_h},{air_k(lead_h * HOUR_S) + 3:.2f},55,3"
        header = "run_utc,lead_h,temperature_2m_k,relative_humidity_2m,wind_speed_10m_m_s"
        (folder / f"24-{lead_h:02}.csv").write_text(f"{header}\n{row}\n")
    wait_for(3)

    live = subscriber.distinct("temperature_forecast")
    assert [message["time"][11:13] for message in live] == ["06", "12", "00"]
    assert {message["model"]["name"] for message in live} == {method}
    assert live[-1]["lead_h"] == [3, 6, 9, 12, 15, 18, 21, 24]
    truth_k = air_k(np.array(live[-1]["lead_h"]) * HOUR_S)
    assert np.abs(live[-1]["temperature_k"] - truth_k).mean() < 1.5  # the NWP is 3 K off
    assert live == replayed(config, "temperature_forecast")


def test_precipitable_water_with_delays_that_come_late(tmp_path, broker, start_daemon):
    config, subscriber = (
        configure(tmp_path, broker, HEBEI, ["csv", "sinex-tro"]),
        broker.subscribe(),
    )

    def write_delays(from_h, to_h):
        time_s = SUMMER_DAY_S + np.arange(from_h * HOUR_S + 900, to_h * HOUR_S, 1800.0)
        unknown = np.full(len(time_s), np.nan)
        delays = ZenithDelay(
            time_s=time_s,
            delay_mm=np.full(len(time_s), 2500),
            delay_sd_mm=np.full(len(time_s), 2),
            pressure_hpa=unknown,
            temperature_k=unknown,
        )
        (tmp_path / "in" / "sinex-tro" / f"{to_h}.tro").write_bytes(sinex_tro.encode(delays))

    write_weather(config, 0, 9)
    write_delays(2, 6)
    start_daemon(config)
    wait_until(lambda: len(subscriber.latest("precipitable_water")) >= 8 + 8)
    write_delays(6, 9)
    replay = replayed(config, "precipitable_water")
    wait_until(lambda: subscriber.latest("precipitable_water")[:22] == replay[:22])

    columns = [message["pwv_gnss_kg_m2"] for message in replay[:22]]  # 14 delays, and 8 hours
    assert columns[:2] == [None, None]
    assert columns[2:] == pytest.approx([35] * 20, abs=1.5)
    assert all(25 < message["pwv_surface_kg_m2"] < 55 for message in replay)


def test_gnss_checks_the_radiometer(tmp_path, broker, start_daemon):
    config, subscriber = (
        configure(tmp_path, broker, BEIJING, ["rpg", "sinex-tro"]),
        broker.subscribe(),
    )
    write_files("rpg", tmp_path / "in" / "rpg", SUMMER_DAY_S, SUMMER_DAY_S + 2.2 * HOUR_S)
    delays = Scenario().records("gnss", SUMMER_DAY_S + HOUR_S / 2, SUMMER_DAY_S + 2 * HOUR_S)
    (tmp_path / "in" / "sinex-tro" / "day.tro").write_bytes(sinex_tro.encode(delays))
    start_daemon(config)
    wait_until(lambda: len(subscriber.distinct("precipitable_water")) >= len(delays))

    live = subscriber.distinct("precipitable_water")
    assert abs(np.median([message["radiometer_minus_gnss_kg_m2"] for message in live])) < 3
    assert live == replayed(config, "precipitable_water")[: len(live)]
