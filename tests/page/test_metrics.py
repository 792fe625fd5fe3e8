import re
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from edged.daemon.status.page import StationPage
from edged.page.metrics import GAUGES, Snapshot, exposition
from tests import made_up
from tests.made_up import DAY_S, every_product
from tests.network.stations import status
from tests.support import program

ROOT = Path(__file__).parents[2]


def samples(text):
    families = text_string_to_metric_families(text.decode())
    return {
        (
            each.name.removeprefix("edged_"),
            *(each.labels[key] for key in sorted(each.labels)),
        ): each.value
        for family in families
        for each in family.samples
    }


def test_a_station_serves_every_gauge_and_promtool_accepts_them(tmp_path):
    config = made_up.station(tmp_path, name='A "name"\\\n')
    made = every_product(np.array([DAY_S + 3600]), usable=np.array([True]))
    made_up.store(config, made)
    reported = status("payerne", DAY_S + 3630, problem="instrument_silent")
    with (
        closing(StationPage(config, lambda: reported)) as page,
        urlopen(page.url + "metrics") as got,
    ):
        text = got.read()
    subprocess.run([program("promtool"), "check", "metrics"], input=text, check=True)
    found = samples(text)
    assert {name for name, *_ in found} == set(GAUGES)
    assert found["product_time_seconds", "column", "payerne"] == DAY_S + 3600
    assert found["iwv_kg_m2", "payerne"] == made["column"][0].values["iwv_kg_m2"][-1]
    assert found["station_info", config.station.name, "payerne", "0.2.0"] == 1
    assert found["disk_free_bytes", "payerne"] == 9e9


def test_values_that_are_old_or_of_an_offline_station_are_left_out():
    newest = {"column": {"time": "2019-08-03T00:00:00Z", "iwv_kg_m2": 20.5}}

    def names(reported):
        return {
            key[0] for key in samples(b"".join(exposition([Snapshot("a", "", reported, newest)])))
        }

    online = status("a", DAY_S)
    assert names(online) - names(status("a", DAY_S + 3 * 3600)) == {"iwv_kg_m2"}
    assert names(online | {"state": "offline"}) == {
        *("station_info", "station_up", "status_time_seconds", "product_time_seconds")
    }


def test_the_alert_rules_pass_their_unit_tests():
    command = [program("promtool"), "test", "rules", ROOT / "prometheus/alerts.test.yml"]
    subprocess.run(command, check=True)


def test_the_manual_and_the_rules_name_only_gauges_that_exist():
    known = {f"edged_{name}" for name in GAUGES}
    in_rules, in_manual = (
        set(re.findall(r"\bedged_(?!network_)\w+", (ROOT / path).read_text()))
        for path in ("prometheus/alerts.yml", "docs/network.md")
    )
    assert in_rules <= in_manual == known
