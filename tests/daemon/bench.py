"""The measuring half of the daemon in this process, with a clock that the test sets."""

import json
import threading
import time
from collections import defaultdict
from math import inf

from edged.config import load_config
from edged.daemon.clock import StationClock
from edged.daemon.station import Station
from edged.messages.encoding import messages
from edged.pipeline.setup import station_setup
from edged.products import all_products
from edged.replay.recordings import Recordings
from edged.replay.replay import Replay
from edged.store.writer import Store


class Bench:
    def __init__(self, config_path, monkeypatch, now_s=2e9):
        self.config, self.now_s, self.station = load_config(config_path), now_s, None
        self.sent = defaultdict(list)  # by topic
        self._sent_id = 0

        def now():
            return self.now_s

        monkeypatch.setattr(
            "edged.daemon.station.station_clock", lambda *_: StationClock(-inf, now, now)
        )
        monkeypatch.setattr("edged.daemon.revising._QUIET_S", 0)
        self.restart()

    def restart(self):
        """As after a kill: what was not committed is gone."""
        self.close()
        self.store = Store(self.config.station.data_dir)
        self.station = Station(self.config, self.store, threading.Event())
        return self

    def close(self):
        if self.station:
            self.station.close()
            self.store.close()

    def work(self):
        """One pass of the main loop."""
        self.station.take_readings()
        for work in (self.station.save, self.station.revise, self.station.follow_engineer):
            work()
            self._send()

    def settle(self):
        """Until each instrument's last few reads have given nothing, and all is revised."""
        quiet, before = 0, None
        while quiet < 8:
            self.work()
            intakes = self.station.intakes
            counts = [intake.status()[0]["records"] for intake in intakes]
            is_idle = self.station.idle_s() == inf and self.station.is_caught_up
            quiet *= is_idle and counts == before
            quiet += all(intake._worker._news.full() for intake in intakes)
            before = counts
            time.sleep(0.012 * is_idle)
        return self

    def problems(self):
        return {p.code: p.text for intake in self.station.intakes for p in intake.status()[1]}

    def instrument(self, name):
        return next(each for each in self.station.intakes if each.name == name).status()[0]

    def latest(self, product):
        found = [*self.sent[product], *self.sent[f"{product}/revised"]]
        last = {m["time"]: m for m in sorted(found, key=lambda m: (m["time"], m["revision"]))}
        return [message | {"revision": 0} for message in last.values()]

    def replayed(self, *folders):
        config, found = self.config, defaultdict(list)
        folders = folders or [each.settings.path for each in config.instruments]
        recordings = Recordings(folders, config.station.site, config.instruments)
        for output, _ in Replay(recordings, station_setup(config)):
            for name, results in output.results:
                made = messages(config.station.id, all_products()[name], results)
                found[name] += [json.loads(message.payload) for message in made]
        return found

    def assert_equals_replay(self, until, expected=None):
        """Up to that time, after which steps are still open."""
        expected = expected or self.replayed()
        for product in {*expected, *(topic.partition("/")[0] for topic in self.sent)}:
            found = [message for message in self.latest(product) if message["time"] <= until]
            assert found == [m for m in expected[product] if m["time"] <= until], product
            times = [message["time"] for message in self.sent[product]]
            assert times == sorted(set(times))

    def _send(self):
        for row_id, topic, payload in self.store.rows(
            "SELECT unsent.id, topic, payload FROM unsent JOIN products USING (product, time_s)"
            " WHERE unsent.id > ? ORDER BY unsent.id",
            self._sent_id,
        ):
            self.sent[topic].append(json.loads(payload))
            self._sent_id = row_id
