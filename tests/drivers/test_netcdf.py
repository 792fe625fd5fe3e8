import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import netCDF4
import numpy as np
import pytest

from edged_drivers import netcdf
from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError, Incomplete
from edged_drivers.formats.radar import kazr, mira
from edged_drivers.isolation import Stopped
from edged_drivers.registry import all_formats
from edged_drivers.samples import Radar
from edged_drivers.transports import files
from tests.drivers.catalogue import CASE, assert_same, decode
from tests.support import shared


@pytest.mark.parametrize(
    ("units", "origin_s", "unit_s"),
    [
        ("seconds since 1970-01-01", 0, 1),
        ("hours since 1970-01-02 00:00:00 +0:00", 86_400, 3600),
        ("seconds since 1970-01-01 01:00:01.5 0:00", 3601.5, 1),
        ("Minutes since 1970-1-1T08:00Z", 28_800, 60),
        ("days since 1970-01-01 00:00:00 -03:30", 12_600, 86_400),
        ("hours since 1970-01-01  12", 43_200, 3600),
        ("milliseconds since 1970-01-01 00:00:00 UTC", 0, 0.001),
    ],
)
def test_time_units(units, origin_s, unit_s):
    assert netcdf.time_units(units) == (origin_s, unit_s)


@pytest.mark.parametrize(
    "units",
    [
        "Seconds",
        "months since 2020-01-01",
        "days since 2020-13-01",
    ],
)
def test_time_units_that_are_not_understood(units):
    with pytest.raises(DriverError, match="units"):
        netcdf.time_units(units)


@pytest.mark.parametrize("model", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
def test_packed_and_missing_values_in_each_classic_layout(model, tmp_path):
    with netCDF4.Dataset(path := tmp_path / "a.nc", "w", format=model) as dataset:
        dataset.createDimension("time", None)
        variable = dataset.createVariable("x", "i2", ("time",), fill_value=-1)
        variable.scale_factor = 0.5
        variable[:] = np.ma.masked_equal([1.5, 0, 3], 0)
    with netcdf.open_dataset(data := path.read_bytes()) as dataset:
        np.testing.assert_array_equal(netcdf.floats(dataset, "x"), [1.5, np.nan, 3])
    with pytest.raises(Incomplete), netcdf.open_dataset(data[:-3]):
        pass


def test_an_absurd_size_is_refused_unread(tmp_path):
    with netCDF4.Dataset(path := tmp_path / "a.nc", "w") as dataset:
        dataset.createDimension("time", 10**12)
        dataset.createVariable("time", "f8", ("time",), chunksizes=[10])
    with pytest.raises(DriverError, match="limit"), netcdf.open_dataset(path.read_bytes()) as found:
        netcdf.floats(found, "time")


@pytest.mark.parametrize("at", [4, 12, 16])
def test_an_absurd_count_in_a_classic_header(at):
    data = bytearray(CASE["mira"].sample()[1])
    data[at : at + 4] = b"\x7f\xff\xff\xff"
    with pytest.raises(DriverError, match="corrupt"):
        decode(mira.FORMAT, bytes(data))


def test_a_file_that_fails_to_open_is_not_kept_in_memory():
    whole = CASE["kazr"].sample()[1]
    data = whole[:1000].ljust(len(whole), b"\0")
    holders = sys.getrefcount(data)
    with pytest.raises(Incomplete):
        kazr.FORMAT.decode(data, Origin())
    assert sys.getrefcount(data) == holders


def test_a_file_on_which_the_library_hangs_is_named_and_the_next_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CPU_LIMIT_S", 0.5)
    block, whole, origin = CASE["kazr"].sample()
    start = whole.index(b"GCOL") + 16
    (bad := tmp_path / "bad.nc").write_bytes(whole[:start] + bytes(64) + whole[start + 64 :])
    (good := tmp_path / "good.nc").write_bytes(whole)
    files.decode_file(good, [kazr.FORMAT], origin)
    with pytest.raises(Stopped, match="had not finished"):
        files.decode_file(bad, [kazr.FORMAT], origin)
    assert_same(files.decode_file(good, [kazr.FORMAT], origin)[1][0], block)


def test_reading_does_not_load_the_library_into_the_caller(tmp_path):
    (path := tmp_path / "a.nc").write_bytes(CASE["mira"].sample()[1])
    script = f"""
import sys, pathlib
from edged_drivers import driver, registry
from edged_drivers.transports.files import decode_file
found, *_ = decode_file(pathlib.Path({str(path)!r}), registry.all_formats(), driver.Origin())
print(found.name, "netCDF4" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "mira False\n"


def test_a_format_of_lambdas_is_read_in_place(tmp_path):
    block, data, origin = CASE["kazr"].sample()
    (path := tmp_path / "a.nc").write_bytes(data)
    found = netcdf.file_format("own", lambda dataset: netcdf.unix_times(dataset), lambda _: [block])
    assert files.decode_file(path, [found], origin)[1] == [block]


def test_an_unknown_file_says_what_it_holds_and_what_was_sought(tmp_path):
    variables = {name: (("time",), np.ones(3), "1") for name in ("time", "Z_all")}
    (path := tmp_path / "a.znc").write_bytes(netcdf.write(variables, {}))
    with pytest.raises(files.UnknownFormat, match=r"netCDF .* time, Z_all.*MIRA .* has Zg"):
        files.decode_file(path, all_formats(), Origin())


def test_a_small_file_that_claims_a_day_of_profiles_is_refused(tmp_path):
    with netCDF4.Dataset(path := tmp_path / "a.nc", "w") as dataset:
        for name, length in (("time", 86_400), ("range", 1000)):
            dataset.createDimension(name, length)
            dataset.createVariable(name, "i4", (name,), zlib=True)[:] = np.arange(length) + 1
        dataset["time"].units = "seconds since 2024-01-01"
        dataset.createVariable("Zh", "f4", ("time", "range"), zlib=True)
    with pytest.raises(DriverError, match=r"Zh claims the size \(86400, 1000\)"):
        files.decode_file(path, all_formats(), Origin())


@pytest.mark.parametrize("name", ["mira", "kazr", "cloudnet"])
def test_pieces_of_any_size_give_the_same_profiles(name, monkeypatch):
    block, data, origin = CASE[name].sample()
    monkeypatch.setattr(netcdf, "pieces", lambda *_: [slice(0, 5), slice(5, 10), slice(10, 15)])
    assert_same(Radar.join(CASE[name].format.decode(data, origin)), block, 0.006)


@pytest.mark.parametrize(
    ("found", "sample"),
    [
        (mira.FORMAT, "mira/eriswil_2023/20230201_0900_mbr5-trunc.mmclx"),
        (mira.FORMAT, "mira/eriswil_2023/20230201_0900_mbr5-trunc.znc"),
        (kazr.FORMAT, "arm_kazr/sgp_2019/sgpkazrgeC1.a1.20190529.000002.cdf"),
    ],
)
def test_real_files_that_are_being_copied_never_give_zeros(found, sample):
    whole = shared(f"formats/samples/{sample}").read_bytes()
    [expected], incomplete = decode(found, whole)[0], 0
    for length in np.linspace(4096, len(whole) - 1, 40, dtype=int):
        with pytest.raises(Incomplete):
            decode(found, whole[:length])
        try:
            assert_same(decode(found, whole[:length].ljust(len(whole), b"\0"))[0][0], expected)
        except Incomplete:
            incomplete += 1
    assert incomplete >= 30  # the others lack only variables that are not read


def test_threads_can_read_and_write_at_once():
    def round_trip(seed):
        block, data, _ = CASE["kazr"].sample(seed)
        assert_same(decode(kazr.FORMAT, data)[0][0], block)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(round_trip, range(40)))


def test_a_profile_without_a_time_is_damage():
    block = CASE["kazr"].sample()[0]
    unstamped = replace(block, time_s=np.append(block.time_s[:-1], np.nan))
    [found], damaged = decode(kazr.FORMAT, kazr.encode(unstamped))
    assert_same(found, block[:-1])
    assert damaged == 1
