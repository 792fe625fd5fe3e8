"""A simulated station's files and configuration, for tests of the daemon and the commands."""

import json
from collections import defaultdict
from contextlib import suppress

from edged.science.site import Site
from edged_drivers.formats.radiometer import rpg_writer
from edged_drivers.simulation.weather import SUMMER_DAY_S, Scenario
from tests.support import edged, wait_until

SITE = Site(39.81, 116.47, 32)
HOUR_S = 3600
NOON_S = SUMMER_DAY_S + 12 * HOUR_S  # fair weather; the shower is at 03:00
ENDINGS = {"radiometer": "BRT", "surface": "MET", "housekeeping": "HKD"}
RADIOMETER = 'name = "radiometer"\ndriver = "rpg"\npath = "rpg"\npoll_s = 0.05'


def write_config(folder, port=1, *, instruments=(RADIOMETER,), mqtt="", more=""):
    (folder / "rpg").mkdir(parents=True, exist_ok=True)
    tables = "".join(f"[[instrument]]\n{table}\n" for table in instruments)
    (folder / "station.toml").write_text(
        f'[station]\nid = "test"\nlatitude = 39.81\nlongitude = 116.47\naltitude_m = 32\n'
        f'data_dir = "state"\n{tables}[page]\nport = 0\n'
        f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\nmessages_per_s = 5000\n{mqtt}\n{more}\n'
    )
    return folder / "station.toml"


def append_rpg(folder, start_s, end_s, change=lambda block: block, name="day"):
    """Lets one set of RPG files grow by the records with start_s < time <= end_s."""
    folder.mkdir(parents=True, exist_ok=True)
    for kind, ending in reversed(ENDINGS.items()):
        header, records = rpg_writer.encode_parts(change(Scenario().records(kind, start_s, end_s)))
        with (folder / f"{name}.{ending}").open("ab") as file:
            file.write(records if file.tell() else header + records)


def replayed(config, *folders):
    """The messages of `edged replay`, by product."""
    done = edged("replay", *(folders or [config.parent / "rpg"]), "-c", config, "--jsonl")
    assert done.returncode == 0, done.stderr
    found = defaultdict(list)
    for line in done.stdout.splitlines():
        found[json.loads(line)["product"]].append(json.loads(line))
    return found


def assert_delivers(subscriber, config, *folders):
    """In the end all that a replay gives, but for the last step, which is still open."""
    for product, expected in replayed(config, *folders).items():
        closed = expected[:-1] if len(expected) > 5 else expected
        with suppress(AssertionError):  # the comparison below says more
            wait_until(lambda p=product, c=closed: subscriber.latest(p)[: len(c)] == c)
        assert subscriber.latest(product)[: len(closed)] == closed
        times = list(dict.fromkeys(message["time"] for message in subscriber.received(product)))
        assert times == sorted(times)
