"""Kills the daemon at random while the broker comes and goes, and compares with a replay.

A third of the radar's and the GNSS files, and of the radiometer's, come up to two days late.

python -m benchmarks.chaos [SEED [KILLS]]
"""

import random
import sys
import tempfile
import time
from operator import ne
from pathlib import Path

from benchmarks.live import station
from edged_drivers.simulation.faults import Sensor
from edged_drivers.simulation.instruments import Spec, build
from edged_drivers.simulation.weather import SUMMER_DAY_S, Scenario
from tests.station import replayed, write_config
from tests.support import wait_until

DAY_S = 86_400
DAYS = 12
OUTAGES_DAYS = [(0.6, 0.9), (2, 9.1), (10, 10.2), (11, 11.3)]  # of data time
DRIVERS = {"rpg": "rpg", "mira": "mira:finished", "cost716": "cost716"}


def instruments(folder, start_s, weather=None, radiometer="rpg"):
    """The simulated instruments, the radiometer last, and their tables."""
    made = [
        build(Spec.parse(spec), Sensor(weather or Scenario()), folder / name, start_s)
        for name, spec in reversed((DRIVERS | {"rpg": radiometer}).items())
    ]
    tables = [f'name = "{n}"\ndriver = "{n}"\npath = "{n}"\npoll_s = 0.05' for n in DRIVERS]
    return made, tables


def main(folder, seed=1, kills=200):
    chance, is_down, now_s = random.Random(seed), False, SUMMER_DAY_S
    with station(folder) as site:
        made, tables = instruments(folder / "made", SUMMER_DAY_S, radiometer="rpg:finished")
        config = write_config(folder, site.broker.port, instruments=tables)
        due_s = {}

        def measure_until(days, longest_delay_s=2 * DAY_S):
            nonlocal now_s
            now_s = SUMMER_DAY_S + days * DAY_S
            for instrument in made:
                instrument.advance(now_s)
            paths = sorted(path for path in (folder / "made").rglob("*") if path.is_file())
            chance.shuffle(paths)
            for path in paths:
                delay_s = chance.uniform(0, longest_delay_s) * (chance.random() < 1 / 3)
                if due_s.setdefault(path, now_s + delay_s) <= now_s or not longest_delay_s:
                    target = folder / path.relative_to(folder / "made")
                    target.parent.mkdir(parents=True, exist_ok=True)
                    path.rename(target)

        measure_until(0.1, 0)
        first = site.start(config)  # a first start looks back only a day
        wait_until(lambda: site.subscriber.count("column"))
        first.kill()
        for kill in range(1, kills + 1):
            days = 0.1 + (DAYS - 0.1) * kill / kills
            if is_down != any(start <= days < end for start, end in OUTAGES_DAYS):
                (site.broker.start if is_down else site.broker.stop)()
                is_down = not is_down
            daemon = site.start(config)
            # Most kills fall just after new data, while the daemon is reading, storing or sending.
            if chance.random() < 0.9:
                wait_until(lambda daemon=daemon: "is running" in daemon.log())
            measure_until(days)
            time.sleep(chance.expovariate(1 / 0.25))
            assert daemon.process.poll() is None, daemon.log()
            daemon.kill()
        measure_until(DAYS, 0)
        site.start(config)
        is_whole = True
        for product, expected in replayed(config, *(folder / name for name in DRIVERS)).items():
            # The last hours stay open in a live run: their radar and GNSS files are not finished.
            cut = time.strftime("%Y-%m-%dT%H", time.gmtime(SUMMER_DAY_S + DAYS * DAY_S - 7200))
            expected = [message for message in expected if message["time"] < cut]
            deadline = time.monotonic() + 300 * is_whole
            while not (
                is_equal := (found := site.subscriber.latest(product))[: len(expected)] == expected
            ):
                if time.monotonic() > deadline:
                    break
                time.sleep(2)
            plain = list(dict.fromkeys(m["time"] for m in site.subscriber.received(product)))
            is_equal &= plain == sorted(plain)
            revised = site.subscriber.count(f"{product}/revised")
            print(f"{product}: {len(expected):,} due, {revised:,} revised, all right: {is_equal}")
            is_whole &= is_equal
            for live, due in [pair for pair in zip(found, expected, strict=False) if ne(*pair)][:1]:
                print(f"  live:   {live}\n  replay: {due}")
    return is_whole


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), *map(int, sys.argv[1:])) else 1)
