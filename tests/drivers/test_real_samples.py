"""Files from real instruments, against values that other programs decoded from them."""

import json
from collections import Counter
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from click.testing import CliRunner

from edged.cli import inspect
from edged.science.screening.radar import on_common_gates, radar_layers
from edged.science.steps import NO_ECHO_DBZ, RADAR_LAYER_M
from edged_drivers.driver import Origin, Settings
from edged_drivers.errors import PassedOver
from edged_drivers.formats.gnss.gnss_sites import SiteSettings
from edged_drivers.registry import all_formats
from edged_drivers.samples import Brightness, Surface
from edged_drivers.transports.files import decode_file
from tests.drivers.catalogue import joined
from tests.support import shared

AS_UTC = Origin(settings=Settings(timezone=ZoneInfo("UTC")))
RPG_SITES = ["izana_2023", "juelich_2023", "payerne_2019", "schaffhausen_2023"]
RPG_SITES += ["unnamed_site_2020", "unnamed_site_2021"]
RPG_KINDS = {"BRT": "radiometer", "MET": "surface", "IRT": "infrared", "HKD": "housekeeping"}
RPG_KINDS |= {"BLB": "scan", "BLS": "scan"}


def expected(name):
    """Each sample's path, with its values."""
    listed = json.loads(shared(f"formats/expected/{name}.json").read_text())
    return [(shared(path), values) for path, values in listed.items()]


def blocks_of(path, origin=AS_UTC):
    _, blocks, damaged = decode_file(path, all_formats(), origin)
    assert damaged == 0
    return blocks


def block_of(path, origin=AS_UTC):
    blocks = blocks_of(path, origin)
    return joined(blocks, type(blocks[0]))


def inspected(path):
    result = CliRunner().invoke(inspect.command, [str(path), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def assert_span(summary, values):
    assert summary["records"] == values["n_samples"]
    assert summary["first_time"] == values.get("first_time")
    assert summary["last_time"] == values.get("last_time")


def assert_statistics(found, statistics, atol=1e-6):
    for name, reduce in (("min", np.nanmin), ("max", np.nanmax), ("mean", np.nanmean)):
        np.testing.assert_allclose(
            reduce(found.astype(float), axis=0), statistics[name], 1e-5, atol
        )


def assert_echoes(block, statistics):
    dbz = block.reflectivity_dbz[block.reflectivity_dbz > -np.inf]
    assert len(dbz) == statistics["n_valid"]
    assert_statistics(dbz, statistics)


@pytest.mark.parametrize("site", RPG_SITES)
def test_rpg_files_through_inspect(site):
    for path, values in expected(f"rpg_hatpro_{site}"):
        summary, kind = inspected(path), RPG_KINDS.get(path.suffix[1:].upper())
        assert summary["kind"] == kind
        if kind is None:
            assert summary["passed_over"] == "a vendor's product"
            continue
        assert_span(summary, values)
        if kind == "radiometer":
            np.testing.assert_allclose(summary["frequency_ghz"], values["header"]["f"], 1e-5)
            np.testing.assert_allclose(summary["mean_tb_k"], values["stats"]["tb_K"]["mean"], 1e-5)


@pytest.mark.parametrize("site", RPG_SITES[:4])
def test_rpg_values(site):
    for path, values in expected(f"rpg_hatpro_{site}"):
        if (kind := path.suffix[1:].upper()) not in RPG_KINDS or kind.startswith("BL"):
            continue
        block, statistics, counts = block_of(path), values["stats"], values["value_counts"]
        if kind == "BRT":
            assert_statistics(block.tb_k, statistics["tb_K"])
            assert_statistics(block.elevation_deg, statistics["elevation_angle"])
            assert_statistics(block.azimuth_deg, statistics["azimuth_angle"])
            assert (~block.rain).sum() == counts["rain"]["0"]
        elif kind == "MET":
            assert_statistics(block.pressure_hpa, statistics["p_hPa"])
            assert_statistics(block.temperature_k, statistics["t_K"])
            assert_statistics(block.relative_humidity_percent, statistics["rh_pct"])
            if "wind_speed_kmh" in statistics:
                assert_statistics(block.wind_speed_m_s * 3.6, statistics["wind_speed_kmh"])
                assert_statistics(block.wind_direction_deg, statistics["wind_direction"])
                assert_statistics(block.rain_rate_mm_h, statistics["rainfall_rate"])
        elif kind == "IRT":
            assert_statistics(block.sky_temperature_k - 273.15, statistics["irt_degC"], atol=0.001)
        else:
            by_status = {int(status): count for status, count in counts["status"].items()}
            assert block.rain.sum() == sum(n for status, n in by_status.items() if status >> 16 & 1)
            absent = {"izana_2023": 1, "schaffhausen_2023": 7}.get(site, 0)
            assert (block.humidity_channel_failed.sum(axis=1) == absent).all()


def test_rpg_scans():
    rpg = shared("formats/samples/rpg_hatpro")
    for name, scans, views, end_s, first_k, last_k in [
        ("payerne_2019/C00-V859_190803.BLB", 288, 6, 586483336, 44.18, 239.48),
        ("lindenberg_2020/200716.BLB", 33, 10, 616550536, 44.82, 241.90),
        ("juelich_2023/230501_210918_zen.bls", 2, 6, 704668148, 35.20, 222.30),
    ]:
        block = block_of(rpg / name)
        assert (block.kind, len(block)) == ("scan", scans * views)
        summary = inspected(rpg / name)
        assert (summary["scans"], summary["records_by_elevation_deg"]["30"]) == (scans, scans)
        assert block.time_s[views - 1] == end_s + 978_307_200
        assert (np.diff(block.time_s) > 0).all()
        assert (block.elevation_deg[::views] == 90).all()
        assert (block.elevation_deg[views - 1 :: views] < 5.5).all()
        np.testing.assert_allclose(block.tb_k[[0, views - 1], 0], [first_k, last_k], atol=0.01)


def test_rpg_netcdf():
    records = Counter()
    for path in shared("formats/samples/rpg_netcdf/sirta_2015").iterdir():
        summary = inspected(path)
        records[summary["kind"]] += summary["records"]
        assert summary.get("passed_over") or summary["first_time"].startswith("2015-09-01T")
        if "MET_v01_20150901_00" in path.name:
            assert block_of(path).pressure_hpa[0] == pytest.approx(993.0748)
        if "IRT_v01_20150901_00" in path.name:
            assert block_of(path).sky_temperature_k[0] == pytest.approx([288.689, 272.0723])
    assert records == {
        "scan": 280,
        "radiometer": 979,
        "infrared": 1259,
        "surface": 1259,
        None: 0,
    }


def test_only_a_time_reference_of_zero_is_local_time():
    path = shared("formats/samples/rpg_hatpro/lindenberg_2020/200715.BRT")
    summary = inspected(path)
    assert (summary["records"], summary["first_time"]) == (48_884, "2020-07-15T08:43:48Z")
    assert "note" not in summary


def test_radiometrics():
    (path, values), *level_2 = expected("radiometrics")
    summary, blocks = inspected(path), blocks_of(path)
    assert_span(summary, values)
    assert summary["frequency_ghz"] == values["frequency_GHz"]
    np.testing.assert_allclose(summary["mean_tb_k"], values["tb_K"]["mean"], 1e-5)
    assert_statistics(joined(blocks, Brightness).tb_k, values["tb_K"])
    weather = joined(blocks, Surface)
    assert len(weather) == values["met"]["n_samples"]
    assert_statistics(weather.temperature_k, values["met"]["T"])
    assert_statistics(weather.relative_humidity_percent, values["met"]["RH"])
    assert_statistics(weather.pressure_hpa, values["met"]["p"])
    for path, _ in level_2 + expected("airda_lv2"):
        assert inspected(path)["passed_over"] == "a vendor's product"


def test_mira():
    for path, values in expected("mira"):
        assert_span(inspected(path), values)
        block = block_of(path)
        assert len(block.height_m) == values["n_gates"]
        np.testing.assert_allclose(block.height_m[-1], values["last_range_m"], 1e-5)
        is_blank = np.isnan(block.reflectivity_dbz).all(axis=1).tolist()
        if "lindenberg_2023" in path.parts:  # the transmitter is off
            assert is_blank == [True] * 5
        elif "juelich_2021" in path.parts:  # the antenna leaves the zenith
            assert is_blank == [False, True, True, True, True]
        elif "lindenberg_2010" in path.parts:  # its power reads a hundredth
            assert_echoes(block, values["cloudnetpy_1.97.4_after_its_screening"]["Zh_dBZ"])
        else:
            screened = values["cloudnetpy_1.97.4_after_its_screening"]["Zh_dBZ"]
            assert 0.97 < (block.reflectivity_dbz > -np.inf).sum() / screened["n_valid"] <= 1
            first = values["first_profile_Zg_dBZ_by_gate"]
            cloud = [first[str(gate)] for gate in range(3, 48)]
            np.testing.assert_allclose(block.reflectivity_dbz[0, 3:48], cloud, atol=0.5)


def test_kazr_keeps_its_ice_cloud_and_nothing_else():
    [(path, values)] = expected("arm_kazr")
    assert_span(inspected(path), values)
    block = block_of(path)
    ice = values["snr_ge_minus15dB_by_layer"]["4000-11000 m"]
    is_echo = block.reflectivity_dbz > -np.inf
    assert 0.99 < is_echo.sum() / ice["n_valid"] <= 1
    assert block.reflectivity_dbz.max() == pytest.approx(ice["max"])
    has_echo = radar_layers(on_common_gates(block).reflectivity_dbz) > NO_ECHO_DBZ
    layer_m = RADAR_LAYER_M * np.arange(43)
    assert not has_echo[:, layer_m < 4200].any()
    assert has_echo[:, (layer_m > 6500) & (layer_m < 8500)].mean() > 0.95


def test_cloudnet():
    for path, values in expected("cloudnet"):
        if "mira" not in path.name:
            with pytest.raises(PassedOver, match="Cloudnet"):
                blocks_of(path)
            continue
        assert_span(summary := inspected(path), values)
        assert summary["kind"] == "radar"
        block = block_of(path)
        np.testing.assert_allclose(block.height_m[0], values["first_range_m"], 1e-5)
        if len(block):
            strongest = block.reflectivity_dbz[tuple(values["Zh"]["max_at_time_gate"])]
            assert strongest == block.reflectivity_dbz.max() == pytest.approx(values["Zh"]["max"])


def test_toa5_takes_station_pressure_and_air_temperature():
    [(path, values)] = expected("toa5")
    assert_span(inspected(path), values)
    block, first = block_of(path), values["first_record"]
    assert block.pressure_hpa[0] == pytest.approx(float(first["BV_BP_Avg"]))
    assert block.temperature_k[0] == pytest.approx(float(first["AirTC_Avg"]) + 273.15)
    assert block.relative_humidity_percent[0] == pytest.approx(float(first["RH"]))
    assert block.wind_speed_m_s[0] == pytest.approx(float(first["WS_ms_S_WVT"]))
    assert block.wind_direction_deg[0] == pytest.approx(float(first["WindDir_D1_WVT"]))


def of_site(site):
    return Origin(settings=SiteSettings(site=site))


def test_sinex_tro():
    for path, values in expected("sinex_tro"):
        summary = inspected(path)
        for site, wanted in values["stations"].items():
            assert_span(summary["sites"][site] if "sites" in summary else summary, wanted)
            block = block_of(path, of_site(site))
            assert block.delay_mm[0] == wanted["first_ztd_mm"]
            assert block.delay_sd_mm[0] == wanted["first_sigma_mm"]
            assert_statistics(block.delay_mm, wanted["ztd_mm"])


def test_cost716():
    [(path, values)] = expected("cost716")
    assert inspected(path)["records"] == 16
    for site, wanted in values["stations"].items():
        block = block_of(path, of_site(site))
        assert block.time_s.tolist() == [
            datetime.fromisoformat(t).timestamp() for t in wanted["time"]
        ]
        assert block.delay_mm.tolist() == wanted["ztd_mm"]
        assert block.delay_sd_mm.tolist() == wanted["sigma_mm"]
        assert np.isnan(block.pressure_hpa).all()


def test_the_nearest_site_of_real_files():
    payerne, abisko = (46.813, 6.943), (68.35, 18.82)
    sinex = shared("formats/samples/sinex_tro/code_2024/cod0epnfin_2024014_excerpt.tro")
    assert block_of(sinex, replace(AS_UTC, position_deg=payerne)).delay_mm[0] == 2090.5
    [(cost, _)] = expected("cost716")
    assert block_of(cost, replace(AS_UTC, position_deg=abisko)).delay_mm[0] == 2198.1


def test_suominet():
    [(path, values)] = expected("suominet")
    assert_span(inspected(path), values)
    block = block_of(path)
    assert_statistics(block.delay_mm, values["ztd_mm"])
    assert_statistics(block.pressure_hpa, values["p_hPa"])
    assert_statistics(block.temperature_k - 273.15, values["t_degC"])
