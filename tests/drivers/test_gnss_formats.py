from dataclasses import replace

import numpy as np
import pytest

from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.formats.gnss import cost716, sinex_tro, suominet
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


def at(position_deg=None, site=""):
    return Origin(settings=SiteSettings(site=site), position_deg=position_deg)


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
