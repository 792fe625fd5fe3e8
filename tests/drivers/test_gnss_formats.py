from dataclasses import replace

import numpy as np
import pytest

from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.formats.gnss import cost716, geodesy, sinex_tro, suominet
from edged_drivers.formats.gnss.gnss_sites import SeveralSites, SiteSettings
from tests.drivers.catalogue import CASE, assert_same, decode

BERN, OSLO, ROME = (46.9, 7.5), (59.9, 10.7), (41.9, 12.5)
FIRST, SECOND = (CASE["cost716"].sample(seed)[0] for seed in (1, 2))
TWO_SITES = cost716.encode(FIRST, "BERN", BERN) + cost716.encode(SECOND, "OSLO", OSLO)
OLD_SINEX = b"""%=TRO 0.01 XYZ 99:002:00000
+TROP/DESCRIPTION
 SOLUTION_FIELDS_1             TROWET STDDEV TROTOT STDDEV
-TROP/DESCRIPTION
+TROP/STA_COORDINATES
 ZIMM  A    1 P  4331296.802   567556.222  4633134.155 ITRF96 COD
 HOFN  A    1 P  2679689.917  -727950.922  5722789.634 ITRF96 COD
-TROP/STA_COORDINATES
+TROP/SOLUTION
 HOFN 99:001:03600 0.1000 0.0090 2.3000 0.0010
 ZIMM 99:001:03600 0.1000 0.0090 2.1000 0.0020
 ZIMM 99:366:03600 0.1000 0.0090 2.1000 0.0020
 ZIMM 99:001:07200 0.0090 2.1000 0.0020
-TROP/SOLUTION
%=ENDTRO
"""


def at(position_deg=None, site="", altitude_m=None):
    settings = SiteSettings(site=site)
    return Origin(settings=settings, position_deg=position_deg, altitude_m=altitude_m)


@pytest.mark.parametrize("origin", [at(OSLO), at(BERN, "oslo"), at(ROME, "OSLO00NOR")])
def test_the_configured_site_or_else_the_nearest(origin):
    [block], _ = decode(cost716.FORMAT, TWO_SITES, origin)
    assert_same(block, SECOND, 0.06)


@pytest.mark.parametrize(
    ("origin", "error", "message"),
    [
        (at(), SeveralSites, "BERN, OSLO: set the instrument's site"),
        (at(ROME), DriverError, "nearest site, BERN, is 68. km"),
        (at(site="ROMA"), PassedOver, "BERN, OSLO"),
    ],
)
def test_no_site_is_guessed(origin, error, message):
    with pytest.raises(error, match=message):
        decode(cost716.FORMAT, TWO_SITES, origin)


def test_a_site_whose_first_line_is_lost_does_not_pass_for_the_one_before():
    head, _, tail = TWO_SITES.rpartition(b"COST-716")
    [block], damaged = decode(cost716.FORMAT, head + tail, at(BERN))
    assert_same(block, FIRST, 0.06)
    assert damaged == 1


def test_an_old_sinex_file_in_metres():
    [block], damaged = decode(sinex_tro.FORMAT, OLD_SINEX, at(BERN))
    assert (block.time_s.tolist(), damaged) == ([915_152_400], 2)
    np.testing.assert_allclose([block.delay_mm, block.delay_sd_mm], [[2100], [2]])


def test_suominet_takes_its_year_and_site_from_the_name():
    row = b"  1.71875   2.3   1.4 1831.8  796.5   9.3  13.9\n"
    [block], _ = decode(suominet.FORMAT, row, Origin("KITTdy_2016.plt"))
    assert block.time_s[0] == 1_451_668_500
    with pytest.raises(DriverError, match="only in its name"):
        decode(suominet.FORMAT, row, Origin("delays.plt"))
    with pytest.raises(PassedOver):
        decode(suominet.FORMAT, row, replace(at(site="SA46"), file_name="KITTdy_2016.plt"))


def test_a_sinex_file_whose_titles_are_damaged():
    data = CASE["sinex-tro"].sample()[1].replace(b"TROTOT", b"TROTOT7")
    with pytest.raises(DriverError, match="no column TROTOT"):
        decode(sinex_tro.FORMAT, data)


def with_heights(data, ellipsoid_m, sea_m):
    return data.replace(b"%12.3f" % 0 * 2, b"%12.3f%12.3f" % (ellipsoid_m, sea_m), 1)


@pytest.mark.parametrize(
    ("altitude_m", "site", "outcome"),
    [
        (540, "", -40),
        (700, "", "BERN is 200 m below the station: to use it"),
        (700, "BERN", -200),
        (1100, "", "BERN is 600 m below the station$"),
        (1100, "BERN", "BERN is 600 m below the station, so"),
    ],
)
def test_an_antenna_at_another_height_is_measured_or_refused(altitude_m, site, outcome):
    data, origin = with_heights(TWO_SITES, 549, 500), at(BERN, site, altitude_m)
    if isinstance(outcome, str):
        with pytest.raises(DriverError, match=outcome):
            decode(cost716.FORMAT, data, origin)
    else:
        assert set(decode(cost716.FORMAT, data, origin)[0][0].above_station_m) == {outcome}


def test_a_farther_site_at_the_stations_height_goes_before_one_in_the_valley():
    valley = with_heights(cost716.encode(FIRST, "VALE", BERN), 549, 500)
    ridge = with_heights(cost716.encode(SECOND, "PEAK", (46.7, 7.5)), 1549, 1500)
    [block], _ = decode(cost716.FORMAT, valley + ridge, at(BERN, altitude_m=1490))
    np.testing.assert_allclose(block.delay_mm, SECOND.delay_mm, atol=0.06)


@pytest.mark.parametrize(
    "section",
    [
        "+SITE/COORDINATES\n ZIMM A 1 P 4331296.802 567556.222 4633134.155 IGS20",
        "+SITE/ID\n ZIMM A 14001M004 P   7.465282  46.877100   956.346",
        "+SITE/ID\n ZIMM A 14001M004 P   7.465282  46.877100   956.346  906.9",
        "+SITE/ID\n ZIMM A 14001M004 P Zimmerwald   7 27 55.0  46 52 37.6   956.3",
    ],
)
def test_sinex_heights_above_the_ellipsoid_become_heights_above_the_sea(section):
    data = sinex_tro.encode(FIRST, "ZIMM").replace(b"+TROP", f"{section}\n+TROP".encode())
    [block], _ = decode(sinex_tro.FORMAT, data, at(BERN, altitude_m=900))
    assert block.above_station_m[0] == pytest.approx(7, abs=3)  # Zimmerwald is at 907 m


def test_the_geoid_at_its_extremes():
    assert geodesy.geoid_m(4.7, 78.8) == pytest.approx(-107, abs=4)
    assert geodesy.geoid_m(90, 180) == pytest.approx(14, abs=1)


def test_cost716_delays_of_poor_quality_are_left_out():
    data = cost716.encode(FIRST).replace(b" FFFFFFFF ", b" 0000004A ", 1)
    [block], damaged = decode(cost716.FORMAT, data.replace(b" FFFFFFFF ", b" 0000002A ", 1))
    assert_same(block, FIRST[1:], 0.06)
    assert damaged == 1


def test_the_deviation_as_nevada_titles_it():
    data = sinex_tro.encode(FIRST).replace(b"STDDEV", b"_SIG")
    assert_same(decode(sinex_tro.FORMAT, data)[0][0], FIRST, 0.06)
