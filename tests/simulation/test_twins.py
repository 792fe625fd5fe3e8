"""Each simulated instrument, read by its driver through the configuration that it prints."""

import struct
import threading
from contextlib import closing, contextmanager
from math import inf
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.config import load_config
from edged_drivers.driver import Origin, Settings
from edged_drivers.formats.radiometer import rpg
from edged_drivers.registry import all_formats, driver_names
from edged_drivers.simulation.catalogue import PORT_LINKS, TWINS
from edged_drivers.simulation.faults import Fault, Sensor
from edged_drivers.simulation.instruments import Spec, build, write_files
from edged_drivers.simulation.station import Plan, SimulatedStation
from edged_drivers.simulation.weather import SUMMER_DAY_S, Recording, Scenario
from edged_drivers.transports.files import decode_file
from edged_drivers.transports.folder import FolderSource
from tests.support import wait_until

START_S = SUMMER_DAY_S + 3000
MEASURED = {"radiometer": "tb_k", "radar": "reflectivity_dbz", "surface": "pressure_hpa"}
MEASURED |= {"gnss": "delay_mm", "scan": "tb_k", "infrared": "sky_temperature_k"}
IN_FOLDERS = [f"{name}:{link}" for name, twin in TWINS.items() for link in twin.links]
IN_FOLDERS = [text for text in IN_FOLDERS if not text.endswith(PORT_LINKS) and "nwp" not in text]
ON_PORTS = [
    *("rpg-ascii:pty", "cma-radiometer:tcp", "radiometrics:socket"),
    *("wxt:pty", "wxt:tcp:polled", "wxt:socket:polled:no-crc", "nmea:pty", "nmea:tcp:mda"),
    *("modbus:pty", "modbus:tcp", "modbus:socket"),
]


def joined(blocks, kind):
    found = [block for block in blocks if block.kind == kind]
    return type(found[0]).join(found).in_time_order()


def in_files(folder, kind):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    decoded = (decode_file(path, all_formats(), Origin(path.name))[1] for path in paths)
    return joined([block for blocks in decoded for block in blocks], kind)


def configured(station, folder):
    (folder / "station.toml").write_text(station.configuration({"host": "127.0.0.1"}))
    return load_config(folder / "station.toml")


@contextmanager
def on_port(text, folder):
    """The running station, and its one instrument's open source."""
    plan = Plan(instruments=[Spec.parse(text)], weather=Scenario(), start_s=START_S, speed=100)
    stopping = threading.Event()

    def run():
        while not stopping.is_set():
            station.tick()

    with closing(SimulatedStation(plan, folder)) as station:
        [found] = configured(station, folder).instruments
        (thread := threading.Thread(target=run)).start()
        try:
            with closing(found.driver.connect(found.settings, station.now_s)) as source:
                yield station, source
        finally:
            stopping.set()
            thread.join()


def test_every_driver_has_a_twin():
    assert set(TWINS) == set(driver_names())


@given(cuts=st.lists(st.floats(0, 9000), max_size=4), kind=st.sampled_from(list(MEASURED)))
def test_the_scenario_does_not_depend_on_how_it_is_split(cuts, kind):
    edges = [START_S + at for at in (0, *sorted(cuts), 9000)]
    parts = [Scenario().records(kind, *edges[at : at + 2]) for at in range(len(edges) - 1)]
    whole = Scenario().records(kind, edges[0], edges[-1])
    np.testing.assert_equal(type(whole).join(parts).arrays(), whole.arrays())


def test_the_seed_sets_the_noise():
    first, other = (Scenario(seed).records("radiometer", START_S, START_S + 900) for seed in (0, 1))
    assert 0.1 < np.std(first.tb_k - other.tb_k) < 0.4


@pytest.mark.parametrize("text", IN_FOLDERS)
def test_files_followed_as_they_are_written_hold_the_scenario(text, tmp_path):
    spec = Spec.parse(text)
    with closing(
        SimulatedStation(Plan(instruments=[spec], weather=Scenario()), tmp_path / "a")
    ) as station:
        [found] = configured(station, tmp_path).instruments
    instrument = build(spec, Sensor(Scenario()), tmp_path / "b", START_S)
    source = FolderSource(tmp_path / "b", found.driver.formats, Origin(settings=found.settings), {})
    readings, end_s = [], START_S + 4500
    for now_s in np.linspace(START_S, end_s, 8):
        instrument.advance(now_s)
        readings += [source.read()] if spec.link == "growing" else []
    instrument.close()
    kind = found.driver.kinds[0]
    truth = Scenario().records(kind, START_S, end_s)

    def all_read():
        readings.append(source.read())
        blocks = [block for each in readings for block in each.blocks if block.kind == kind]
        blocks = [b[b.elevation_deg == 90] for b in blocks] if kind == "radiometer" else blocks
        return blocks and len(joined(blocks, kind)) >= len(truth) and joined(blocks, kind)

    read = wait_until(all_read)
    assert not any(each.damaged or each.problems for each in readings)
    np.testing.assert_allclose(read.time_s, truth.time_s, rtol=0, atol=1)
    values, true_values = getattr(read, MEASURED[kind]), getattr(truth, MEASURED[kind])
    if kind == "radar":  # formats have their own gates, and least echoes
        values, true_values = values.max(axis=1).clip(-25), true_values.max(axis=1).clip(-25)
    np.testing.assert_allclose(values, true_values, rtol=0, atol=0.3)


@pytest.mark.parametrize(
    "driver", ["rpg", "rpg-ascii", "cma-radiometer", "radiometrics", "eprofile"]
)
@pytest.mark.parametrize("is_bare", [False, True])
def test_every_radiometer_writes_scans_and_infrared(driver, is_bare, tmp_path):
    end_s = START_S + 1200
    write_files(driver + ":no-scans:no-infrared" * is_bare, tmp_path, START_S, end_s)
    origin = Origin(settings=Settings(timezone=ZoneInfo("UTC")))
    paths = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    blocks = [b for path in paths for b in decode_file(path, all_formats(), origin)[1] if len(b)]
    if is_bare:
        assert not {"scan", "infrared"} & {block.kind for block in blocks}
        assert (joined(blocks, "radiometer").elevation_deg == 90).all()
        return
    views = joined(blocks, "scan" if driver == "rpg" else "radiometer")
    views, truth = (
        block[block.elevation_deg != 90]
        for block in (views, Scenario().records("scan", START_S, end_s))
    )
    assert len(truth) == 4 * 5
    np.testing.assert_allclose(views.elevation_deg, truth.elevation_deg, atol=0.001)
    np.testing.assert_allclose(views.tb_k, truth.tb_k, atol=0.006)
    np.testing.assert_allclose(views.time_s, truth.time_s, rtol=0, atol=7)
    sky, truth = joined(blocks, "infrared"), Scenario().records("infrared", START_S, end_s)
    sky_k = sky.sky_temperature_k[sky.time_s % 5 == 0]
    np.testing.assert_allclose(sky_k, truth.sky_temperature_k, atol=0.006)


def test_a_period_that_ends_inside_a_scan_does_not_split_it():
    end_s = START_S + 150
    assert [len(Scenario().records("scan", START_S, at_s)) for at_s in (end_s - 0.002, end_s)] == [
        0,
        6,
    ]


def test_a_growing_rpg_file_has_a_lagging_count_and_a_torn_record(tmp_path):
    instrument = build(Spec.parse("rpg"), Sensor(Scenario()), tmp_path, START_S)
    instrument.advance(START_S + 10)
    instrument.advance(START_S + 20)
    [path] = tmp_path.rglob("*.BRT")
    assert struct.unpack_from("<2i", path.read_bytes()) == (rpg.BRT_CODE, 2)
    assert 184 + 3 * 65 < path.stat().st_size < 184 + 4 * 65
    instrument.close()
    assert struct.unpack_from("<2i", path.read_bytes()) == (rpg.BRT_CODE, 4)
    assert path.stat().st_size == 184 + 4 * 65


def test_a_finished_file_appears_when_its_hour_is_over(tmp_path):
    instrument = build(Spec.parse("mira"), Sensor(Scenario()), tmp_path, START_S)
    instrument.advance(START_S + 590)
    assert not list(tmp_path.iterdir())
    instrument.advance(START_S + 610)
    assert [path.name for path in tmp_path.iterdir()] == ["20260715_000000.mmclx"]


def test_nwp_runs_come_twice_a_day(tmp_path):
    write_files("nwp", tmp_path, START_S, START_S + 86_400)
    assert (in_files(tmp_path, "nwp").time_s - SUMMER_DAY_S).tolist() == [0, 43_200, 86_400]


def test_a_recording_is_played_in_another_format(tmp_path):
    write_files("rpg", tmp_path / "rpg", START_S, START_S + 900)
    recorded = in_files(tmp_path / "rpg", "radiometer")
    write_files("radiometrics", tmp_path / "lv1", START_S, START_S + 900, Recording([recorded]))
    np.testing.assert_allclose(
        in_files(tmp_path / "lv1", "radiometer").tb_k, recorded.tb_k, 0, 1e-3
    )


@pytest.mark.parametrize("text", ON_PORTS)
def test_a_port_carries_the_scenario(text, tmp_path):
    def with_pressure():
        blocks = [block for block in source.read().blocks if block.kind == "surface"]
        return next((b for b in blocks if np.isfinite(b.pressure_hpa).any()), None)

    with on_port(text, tmp_path) as (_, source):
        read = wait_until(with_pressure)
    truth = Scenario().records("surface", read.time_s[-1] - 10, read.time_s[-1])
    assert np.nanmean(read.pressure_hpa) == pytest.approx(truth.pressure_hpa[0], abs=0.5)
    assert np.nanmean(read.temperature_k) == pytest.approx(truth.temperature_k[0], abs=1)


@pytest.mark.parametrize(
    ("text", "fault"),
    [("wxt", "checksum"), ("wxt", "torn"), ("nmea", "noise"), ("modbus", "checksum")],
)
def test_faults_of_the_line_are_counted_and_then_end(text, fault, tmp_path):
    with on_port(text, tmp_path) as (station, source):
        station.order(fault)
        wait_until(lambda: source.read().damaged)
        station.order("ok")
        wait_until(lambda: (reading := source.read()).blocks and not reading.damaged)


@pytest.mark.parametrize("fault", ["silent", "late"])
def test_a_modbus_device_that_is_silent_or_late_times_out(fault, tmp_path):
    with on_port("modbus", tmp_path) as (station, source):
        wait_until(lambda: source.read().blocks)
        station.order(fault)
        assert "device 240" in wait_until(lambda: source.read().problems)[0]


def disturbed(kind, fault):
    """With and without a fault in the second quarter of an hour, and the rows that it covers."""
    sensor = Sensor(Scenario())
    sensor.faults.append(Fault(fault, START_S + 900, START_S + 1800))
    truth = Scenario().records(kind, START_S, START_S + 3600)
    return (
        sensor.records(kind, START_S, START_S + 3600),
        truth,
        sensor.faults[0].covers(truth.time_s),
    )


def test_drift_moves_one_channel():
    drifted, truth, rows = disturbed("radiometer", "drift")
    change_k = drifted.tb_k - truth.tb_k
    assert change_k[rows, 2].max() == pytest.approx(2.5, abs=0.001)
    assert np.count_nonzero(change_k) == rows.sum()


def test_rain_reaches_every_instrument():
    wet, dry, rows = disturbed("radiometer", "rain")
    assert (wet.rain == rows).all()
    assert (wet.tb_k - dry.tb_k)[rows, 6].min() > 50
    assert disturbed("surface", "rain")[0].rain_mm.sum() == pytest.approx(2.5)
    echo, _, rows = disturbed("radar", "rain")
    assert (echo.reflectivity_dbz[rows, 0] == 30).all()


@pytest.mark.parametrize(("driver", "kind"), [("rpg", "radiometer"), ("radar-dat", "radar")])
def test_silence_leaves_a_gap_in_the_files(driver, kind, tmp_path):
    sensor = Sensor(Scenario())
    sensor.faults.append(Fault("silent", START_S + 900, START_S + 1800))
    write_files(driver, tmp_path, START_S, START_S + 3600, sensor)
    _, truth, rows = disturbed(kind, "silent")
    assert in_files(tmp_path, kind).time_s.tolist() == truth.time_s[~rows].tolist()


@pytest.mark.parametrize(("fault", "behind_s"), [("unplug", inf), ("late", 600)])
def test_a_folder_catches_up_after_a_fault(fault, behind_s, tmp_path):
    sensor = Sensor(Scenario())
    sensor.faults.append(Fault(fault, START_S, START_S + 900))
    instrument = build(Spec.parse("csv"), sensor, tmp_path / "csv", START_S)
    for _ in range(2):  # the second completes the torn record
        instrument.advance(START_S + 900)
    if behind_s == inf:
        assert not (tmp_path / "csv").exists()
    else:
        assert in_files(tmp_path / "csv", "surface").time_s[-1] == START_S + 900 - behind_s
    for _ in range(2):
        instrument.advance(START_S + 910)
    assert len(in_files(tmp_path / "csv", "surface")) == 91
