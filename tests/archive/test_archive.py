import resource
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.archive.folder import archived_days, read_day, write_day
from edged.archive.layout import FORMAT_ATTRIBUTE
from edged.archive.reader import ARCHIVE
from edged.errors import EdgedError
from edged.products import all_products
from edged.products.product import ModelStamp, Product, Variable
from edged.science.flags import Flag, Input
from edged.science.site import Site
from edged.store.packing import pack
from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError, OtherFormat
from edged_drivers.simulation.instruments import write_files
from edged_drivers.simulation.weather import SUMMER_DAY_S
from tests import made_up
from tests.made_up import DAY_S, IDENTITY, all_messages, every_product, step_times
from tests.support import edged

NEWER_MODEL = ModelStamp("profile-lstm", "2", "b" * 64)


def write(folder, time_s, identity=IDENTITY, **options):
    whole = made_up.steps(step_times(1, 960))  # one sky, whichever part of it is written
    steps = [whole[np.isin(whole.time_s, time_s)]]
    return write_day(folder, identity, DAY_S, every_product(time_s, **options), steps)


def test_every_product_comes_back_as_the_same_messages(tmp_path):
    time_s = np.concatenate([step_times(1, 100), step_times(900, 960)])
    day = read_day(write(tmp_path, time_s))
    assert all_messages(day.results) == all_messages(every_product(time_s))
    assert (day.identity, day.start_s) == (IDENTITY, DAY_S)
    assert archived_days(tmp_path, "payerne") == [DAY_S]


def test_steps_come_back_bit_for_bit_though_the_channels_change(tmp_path):
    pieces = [
        made_up.steps(step_times(1, 30)),
        made_up.steps(step_times(31, 40), seed=1, frequency_ghz=(22.24, 25.44, 58.0)),
        made_up.steps(step_times(500, 520), seed=2),
    ]
    data = write_day(tmp_path, IDENTITY, DAY_S, {}, pieces).read_bytes()
    assert ARCHIVE.recognises(data[:8192])
    assert list(map(pack, ARCHIVE.decode(data, Origin()))) == list(map(pack, pieces))


def test_a_model_and_its_grid_can_change_within_a_day(tmp_path):
    product = all_products()["humidity_profile"]
    early = made_up.results(product, step_times(1, 5), points=(0, 100))
    late = made_up.results(product, step_times(6, 9), 1, NEWER_MODEL, points=(0, 50, 200))
    path = write_day(tmp_path, IDENTITY, DAY_S, {product.name: [early, late]}, [])
    first, second = read_day(path).results[product.name]
    assert (first.model, second.model) == (made_up.MODEL, NEWER_MODEL)
    assert second.axes["height_m"].tolist() == [0, 50, 100, 200]
    name = "relative_humidity_percent"
    np.testing.assert_array_equal(first.values[name][:, [0, 2]], early.values[name])
    np.testing.assert_array_equal(second.values[name][:, [0, 1, 3]], late.values[name])
    assert np.isnan(second.values[name][:, 2]).all()
    with netCDF4.Dataset(path) as dataset:
        assert f"profile-lstm 2 sha256:{'b' * 64}" in dataset.models


def test_a_model_whose_records_are_all_replaced_is_no_longer_named(tmp_path):
    write(tmp_path, step_times(1, 40))
    with netCDF4.Dataset(write(tmp_path, step_times(1, 40), model=NEWER_MODEL)) as dataset:
        assert dataset.models == f"profile-lstm 2 sha256:{'b' * 64}"


def test_a_new_product_needs_only_its_declaration(tmp_path, monkeypatch):
    variables = (Variable("energy_j", "J", 3, "Too large for whole thousandths"),)
    fog = Product(
        name="fog",
        meaning="Fog",
        variables=variables,
        needs=(),
        made_from=object,
        compute=None,
        is_every_step=False,
    )
    monkeypatch.setitem(all_products(), "fog", fog)
    monkeypatch.setattr("edged.archive.folder.run_isolated", lambda read, data: read(data))
    values = {"energy_j": np.array([1e12, 0.125])}
    made = {"fog": [made_up.results(fog, DAY_S + np.array([7.0, 3600]), values=values)]}
    path = write_day(tmp_path, IDENTITY, DAY_S, made, [])
    assert all_messages(read_day(path).results) == all_messages(made)

    monkeypatch.delitem(all_products(), "fog")
    before = path.read_bytes()
    write(tmp_path, step_times(1, 3))
    assert path.with_suffix(".kept-1.nc").read_bytes() == before


@settings(max_examples=8)
@given(st.lists(st.tuples(st.integers(1, 90), st.integers(0, 40)), min_size=2, max_size=3))
def test_writing_again_keeps_every_record_and_the_newest_of_each(tmp_path_factory, spans):
    folder, expected, times_s = tmp_path_factory.mktemp("archive"), {}, set()
    for seed, (first, length) in enumerate(spans):
        time_s = step_times(first, first + length)
        path = write(folder, time_s, seed=seed)
        made = all_messages(every_product(time_s, seed=seed))
        expected |= {(message.product, message.time_s): message for message in made}
        times_s |= set(time_s)
    day = read_day(path)
    assert all_messages(day.results) == [expected[key] for key in sorted(expected)]
    assert np.concatenate([piece.time_s for piece in day.steps]).tolist() == sorted(times_s)


def test_a_record_made_from_less_data_does_not_replace_a_fuller_one(tmp_path):
    product, time_s = all_products()["humidity_profile"], step_times(1, 4)
    full = made_up.results(product, time_s, usable=np.ones(4, bool))
    write_day(tmp_path, IDENTITY, DAY_S, {product.name: [full]}, [made_up.steps(time_s)])
    again = made_up.results(
        product,
        time_s,
        seed=1,
        usable=np.array([False, True, False, True]),
        flags=np.array([Flag.TOO_FEW_SAMPLES, 0, Flag.RAIN | Flag.TOO_FEW_SAMPLES, 0]),
        inputs=np.array([0, Input.RADIOMETER, 0, Input.RADIOMETER | Input.SURFACE]),
    )
    empty = made_up.steps(time_s, seed=1, samples=0)
    day = read_day(write_day(tmp_path, IDENTITY, DAY_S, {product.name: [again]}, [empty]))
    old, new = (all_messages({product.name: [piece]}) for piece in (full, again))
    assert all_messages(day.results) == old[:2] + new[2:]
    assert list(map(pack, day.steps)) == [pack(made_up.steps(time_s))]


@pytest.mark.parametrize("fault", ["cut off", "other site", "newer format"])
def test_a_file_that_cannot_be_added_to_is_kept_beside_the_new_one(tmp_path, caplog, fault):
    identity = replace(IDENTITY, site=Site(40, 116, 32)) if fault == "other site" else IDENTITY
    path = write(tmp_path, step_times(1, 3), identity)
    if fault == "cut off":
        path.write_bytes(path.read_bytes()[:40_000])
    elif fault == "newer format":
        with netCDF4.Dataset(path, "w") as dataset:
            dataset.setncattr(FORMAT_ATTRIBUTE, 99)
        with pytest.raises(EdgedError, match="format 99, which needs a newer edged"):
            read_day(path)
    before = path.read_bytes()
    write(tmp_path, step_times(7, 8))
    assert (tmp_path / "payerne_20190803.kept-1.nc").read_bytes() == before
    assert read_day(path).steps[0].time_s.tolist() == step_times(7, 8).tolist()
    assert "kept-1.nc" in caplog.text


def test_a_write_without_room_leaves_the_old_file_and_nothing_else(tmp_path):
    path = write(tmp_path, step_times(1, 3))
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"payerne_20190803\.nc"):
            write(tmp_path, step_times(4, 9))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_other_files_and_cut_ones_are_refused(tmp_path):
    netCDF4.Dataset(tmp_path / "other.nc", "w").close()
    with pytest.raises(OtherFormat):
        ARCHIVE.decode((tmp_path / "other.nc").read_bytes(), Origin())
    data = write(tmp_path, step_times(1, 50)).read_bytes()
    with pytest.raises(DriverError, match="cut off"):
        ARCHIVE.decode(data[: len(data) // 2], Origin())


def test_it_passes_the_cf_checker(tmp_path):
    pytest.importorskip("compliance_checker")
    checker = Path(sys.executable).with_name("compliance-checker")
    path = write(tmp_path, step_times(1, 100))
    command = [checker, "--test=cf:1.8", "--criteria=strict", path]
    report = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert "All tests passed!" in report.stdout, report.stdout + report.stderr


def test_xarray_plots_humidity_with_no_options_and_leaves_a_silence_empty(tmp_path):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip("matplotlib").use("agg")
    time_s = np.concatenate([step_times(1, 10), step_times(31, 40)])
    (written,) = every_product(time_s)["humidity_profile"]
    with xarray.open_dataset(write(tmp_path, time_s)) as day:
        humidity = day.relative_humidity
        assert humidity.plot().get_array().shape == (40, 4)
        assert humidity.time[0] == np.datetime64("2019-08-03T00:01:30")
        assert humidity[10:30].isnull().all()
        expected = written.values["relative_humidity_percent"][:10]
        np.testing.assert_allclose(humidity[:10], expected, atol=1e-9)


def test_replaying_the_archive_gives_the_profiles_that_the_instruments_files_gave(tmp_path):
    for driver in ("rpg", "cloudnet"):
        write_files(driver, tmp_path / "files" / driver, SUMMER_DAY_S - 3600, SUMMER_DAY_S + 3600)
    options = ("--site", "39.81,116.47,32", "--jsonl")
    first = edged("replay", tmp_path / "files", *options, "--out", tmp_path / "archive")
    again = edged("replay", tmp_path / "archive", *options)

    def profiles(done):
        return [line for line in done.stdout.splitlines() if '_profile","time"' in line]

    assert len(profiles(first)) > 150, first.stderr
    assert profiles(again) == profiles(first)


def test_the_names_that_stored_files_rely_on_stay(tmp_path):
    estimates = "relative_humidity absolute_humidity temperature iwv lwp base top cape cin"
    estimates += " k_index lifted_index freezing_level temperature_forecast_temperature"
    others = "time height class peak tb frequency quality_flag quality_flag_status step_samples"
    others += " step_flags surface_pressure surface_temperature surface_relative_humidity"
    others += " radar_reflectivity heavy_rain_time column_usable column_flags column_model"
    with netCDF4.Dataset(write(tmp_path, step_times(1, 40))) as dataset:
        names = set(dataset.variables)
    assert names >= {name + end for name in estimates.split() for end in ("", "_sd")}
    assert names >= set(others.split())


def test_the_highest_revision_stays_whatever_the_order(tmp_path):
    product, time_s = all_products()["column"], step_times(1, 2)
    for seed, revision in enumerate([(1, 1), (2, 0)]):
        made = made_up.results(product, time_s, seed, revision=np.array(revision))
        path = write_day(tmp_path, IDENTITY, DAY_S, {product.name: [made]}, [])
    assert [message.revision for message in all_messages(read_day(path).results)] == [2, 1]
