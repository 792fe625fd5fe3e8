"""Kills the daemon at random while the broker comes and goes, and compares with a replay.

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


def instruments(folder, start_s, weather=None):
    """The simulated instruments, the radiometer last, and their tables."""
    made = [
        build(Spec.parse(spec), Sensor(weather or Scenario()), folder / name, start_s)
        for name, spec in reversed(DRIVERS.items())
    ]
    tables = [f'name = "{n}"\ndriver = "{n}"\npath = "{n}"\npoll_s = 0.05' for n in DRIVERS]
    return made, tables


def main(folder, seed=1, kills=200):
    chance, is_down, now_s = random.Random(seed), False, SUMMER_DAY_S
    with station(folder) as site:
        made, tables = instruments(folder, SUMMER_DAY_S)
        config = write_config(folder, site.broker.port, instruments=tables)

        def measure_until(days):
            """In half hours, so that no instrument leaves another further behind than its wait."""
            nonlocal now_s
            while now_s < SUMMER_DAY_S + days * DAY_S:
                now_s = min(now_s + 1800, SUMMER_DAY_S + days * DAY_S)
                for instrument in made:
                    instrument.advance(now_s)

        measure_until(0.1)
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
        site.start(config)
        is_whole = True
        for product, expected in replayed(config, *(folder / name for name in DRIVERS)).items():
            # The last hours stay open in a live run: their radar and GNSS files are not finished.
            cut = time.strftime("%Y-%m-%dT%H", time.gmtime(SUMMER_DAY_S + DAYS * DAY_S - 7200))
            expected = [message for message in expected if message["time"] < cut]
            wait_until(
                lambda p=product, e=expected: len(site.subscriber.distinct(p)) >= len(e), 300
            )
            found = site.subscriber.distinct(product)
            is_equal = found[: len(expected)] == expected
            repeats = site.subscriber.count(product) - len(found)
            print(f"{product}: {len(expected):,} due, {repeats} repeats, all equal: {is_equal}")
            is_whole &= is_equal
            for live, due in [pair for pair in zip(found, expected, strict=False) if ne(*pair)][:1]:
                print(f"  live:   {live}\n  replay: {due}")
    return is_whole


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), *map(int, sys.argv[1:])) else 1)
