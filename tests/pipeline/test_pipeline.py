"""The closing of steps, and that live equals replay however data is split or the daemon stopped."""

import json
from dataclasses import replace
from functools import cache
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.messages.encoding import iso_time, messages
from edged.models.library import Library
from edged.pipeline.pipeline import Pipeline
from edged.pipeline.setup import Setup
from edged.pipeline.state import State
from edged.pipeline.streams import Feed
from edged.products import all_products
from edged.science.steps import Steps
from edged.store.packing import pack, unpack
from edged_drivers.simulation.weather import SUMMER_DAY_S, Scenario
from tests.station import HOUR_S, NOON_S, SITE

FEEDS = [
    Feed("radiometer", ("radiometer", "housekeeping", "scan", "infrared"), 180),
    Feed("weather", ("surface",), 300),
    Feed("radar", ("radar",), 4500),
]
SETUP = Setup(SITE, Library(SITE))


class Run:
    def __init__(self, complete=False):
        self.pipeline = Pipeline(SETUP, FEEDS, complete=complete)
        self.found = {}

    def give(self, name, start_s, end_s, waiting_from_s=inf):
        feed = next(feed for feed in FEEDS if feed.name == name)
        for kind in feed.kinds:
            self.pipeline.add(name, Scenario().records(kind, start_s, end_s))
        self.pipeline.streams.note_read(name, waiting_from_s)
        return self

    def give_all(self, start_s, end_s):
        for feed in FEEDS:
            self.give(feed.name, start_s, end_s)
        return self

    def poll_in_vain(self):
        return self.give_all(0, 0).give_all(0, 0)

    def advance(self):
        for name, results in self.pipeline.advance().results:
            new = [json.loads(m.payload) for m in messages("test", all_products()[name], results)]
            self.found.setdefault(name, []).extend(new)
        assert not self.pipeline.failures()
        return self

    def last(self, product="humidity_profile"):
        return self.found[product][-1]


START_S = SUMMER_DAY_S + HOUR_S  # the cloud, the shower, and the radome drying
END_S = START_S + 4 * HOUR_S


@cache
def replayed():
    run = Run(complete=True).give_all(START_S, END_S)
    run.pipeline.streams.end()
    return run.advance().found


@settings(max_examples=6)
@given(st.randoms(use_true_random=False, note_method_calls=False).map(lambda r: r.getrandbits(32)))
def test_live_with_restarts_equals_replay(seed):
    random, run = np.random.default_rng(seed), Run()
    given_s = dict.fromkeys(("radiometer", "weather", "radar"), START_S)
    now_s = START_S
    while now_s < END_S:
        now_s = min(now_s + random.choice([7, 90, 400, 1500]), END_S)
        lags_s = {"radiometer": 0, "weather": random.integers(280), "radar": now_s % HOUR_S}
        for name in random.permutation(list(lags_s)):
            until_s = max(now_s - lags_s[name], given_s[name])
            run.give(name, given_s[name], until_s).advance()
            given_s[name] = until_s
        if random.random() < 0.3:
            run.pipeline = Pipeline(SETUP, FEEDS, unpack(State, pack(run.pipeline.state)))
    assert run.found.keys() == replayed().keys() >= {"cloud_layers", "heavy_rain", "column"}
    for name, found in run.found.items():
        assert found == replayed()[name][: len(found)]
        assert len(found) >= len(replayed()[name]) - 5


def test_a_step_closes_when_every_instrument_has_passed_it():
    run = Run().give_all(NOON_S, NOON_S + 1800).give("radiometer", NOON_S + 1800, NOON_S + 1900)
    assert run.advance().last()["time"] == iso_time(NOON_S + 1800)
    run.give("weather", NOON_S + 1800, NOON_S + 1900).give("radar", NOON_S + 1800, NOON_S + 1900)
    assert run.advance().last()["time"] == iso_time(NOON_S + 1890)
    assert run.last()["inputs"] == ["radiometer", "surface", "radar", "scan"]


def test_an_overdue_radar_is_not_waited_for():
    end_s = NOON_S + 3 * HOUR_S
    run = Run().give_all(NOON_S, NOON_S + 1800)
    run.give("radiometer", NOON_S + 1800, end_s).give("weather", NOON_S + 1800, end_s)
    assert run.advance().last()["time"] == iso_time(NOON_S + 1800)  # it has not been asked again
    assert run.poll_in_vain().advance().last()["time"] == iso_time(end_s)
    assert run.last()["inputs"] == ["radiometer", "surface", "scan"]
    assert run.last()["quality"]["usable"]
    run.give("radar", NOON_S + 1800, end_s).advance()
    assert run.last("cloud_layers")["time"] == iso_time(end_s)


def test_radiometer_files_that_come_hours_late_give_the_same_profiles():
    run = Run().give("weather", START_S, END_S).give("radar", START_S, END_S)
    assert "humidity_profile" not in run.poll_in_vain().advance().found
    assert run.found["heavy_rain"]
    run.give("radiometer", START_S, END_S).advance()
    assert run.found["humidity_profile"] == replayed()["humidity_profile"][:-1]


def test_nothing_closes_past_data_that_is_still_waiting():
    run = Run().give_all(NOON_S, NOON_S + HOUR_S).give("weather", 0, 0, NOON_S + 900)
    assert run.advance().last()["time"] == iso_time(NOON_S + 900)


def test_a_short_silence_is_bridged_and_a_long_one_brings_no_empty_windows():
    run = Run().give_all(NOON_S, NOON_S + 1800).give_all(NOON_S + 2300, NOON_S + 2700).advance()
    assert len(run.found["humidity_profile"]) == 30
    assert run.last()["quality"]["usable"]
    year_on_s = NOON_S + 365 * 86_400
    assert len(run.give_all(year_on_s, year_on_s + 900).advance().found["humidity_profile"]) == 41


def test_a_clock_that_stands_still_does_not_fill_the_memory():
    run = Run().give_all(NOON_S, NOON_S + 100).advance()
    record = Scenario().records("radiometer", NOON_S + 95, NOON_S + 100)
    for _ in range(3000):
        run.pipeline.add("radiometer", replace(record))
    assert sum(map(len, run.pipeline.state.stepper.radiometer.samples.blocks)) < 1100


def test_a_record_on_the_hour_counts_for_that_hour_though_it_starts_the_next_file():
    run, hour_s = Run(complete=True), SUMMER_DAY_S + 3 * HOUR_S  # in the shower
    for feed in FEEDS:
        run.give(feed.name, START_S, hour_s - 1, waiting_from_s=hour_s)
    run.advance().give_all(hour_s - 1, END_S).pipeline.streams.end()
    assert run.advance().found == replayed()


def test_a_renamed_sensor_does_not_count_its_rain_twice():
    run, middle_s = Run().give_all(START_S, START_S + 2 * HOUR_S).advance(), START_S + 2 * HOUR_S
    renamed = Feed("renamed", ("surface",), 300)
    run.pipeline = Pipeline(SETUP, [*FEEDS[::2], renamed], run.pipeline.state)
    run.pipeline.add("renamed", Scenario().records("surface", START_S, END_S))
    run.pipeline.streams.note_read("renamed", inf)
    run.give("radiometer", middle_s, END_S).give("radar", middle_s, END_S)
    assert run.advance().found["heavy_rain"] == replayed()["heavy_rain"]


def test_hourly_products_do_not_trust_a_dead_hygrometer():
    run, weather = Run(complete=True), Scenario().records("surface", START_S, END_S)
    run.pipeline.add("weather", replace(weather, relative_humidity_percent=0 * weather.rain_mm))
    run.pipeline.streams.end()
    assert any(message["quality"]["usable"] for message in replayed()["heavy_rain"])
    for product in ("heavy_rain", "precipitable_water"):
        assert not any(message["quality"]["usable"] for message in run.advance().found[product])


@pytest.mark.parametrize("broken", list(replayed()))
def test_a_product_that_raises_costs_only_itself(broken, monkeypatch):
    failing = replace(all_products()[broken], compute=lambda _source: 1 / 0)
    monkeypatch.setitem(all_products(), broken, failing)
    run = Run(complete=True).give_all(START_S, END_S)
    run.pipeline.streams.end()
    output = run.pipeline.advance()
    assert {name: len(results.time_s) for name, results in output.results} == {
        name: len(found) for name, found in replayed().items() if name != broken
    }
    assert sum(len(b) for b in output.inputs if isinstance(b, Steps)) == len(
        replayed()["humidity_profile"]
    )
    assert [problem.subject for problem in run.pipeline.failures()] == [broken]
