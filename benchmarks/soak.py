"""One daemon through 30 simulated days, with a broker restart and a page load each day.

python -m benchmarks.soak
"""

import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

import psutil

from benchmarks.chaos import DAY_S, instruments
from benchmarks.live import station
from edged.messages.encoding import iso_time
from edged_drivers.simulation.weather import SUMMER_DAY_S
from tests.station import write_config
from tests.support import wait_until

with tempfile.TemporaryDirectory() as scratch, station(folder := Path(scratch)) as site:
    made, tables = instruments(folder, SUMMER_DAY_S)
    config = write_config(
        folder, site.broker.port, instruments=tables, more="[storage]\nkeep_days = 5"
    )
    daemon = site.start(config)
    process = psutil.Process(daemon.process.pid)
    wait_until(daemon.status)
    print("| day | MiB | threads | open files | store MB |\n|---|---|---|---|---|")
    for day in range(1, 31):
        site.broker.stop()
        site.broker.start()
        for hour in range(-23, 1):
            for instrument in made:
                instrument.advance(SUMMER_DAY_S + day * DAY_S + hour * 3600 + 600)
            time.sleep(0.1)

        def is_done(midnight=iso_time(SUMMER_DAY_S + day * DAY_S - 180)):  # noqa: B008
            status = daemon.status()
            newest = status["products"].get("humidity_profile", {}).get("last_time", "")
            return newest >= midnight and not status["broker"]["backlog"]

        wait_until(is_done, 120)
        with urlopen(daemon.status()["page_url"] + "api/period") as page:
            page.read()
        if day == 2 or day % 5 == 0:
            time.sleep(3)  # for the archive to be written
            mib, store_mb = process.memory_info().rss / 2**20, daemon.status()["disk"]["store_mb"]
            row = (day, round(mib), process.num_threads(), process.num_fds(), round(store_mb))
            print("| {} | {} | {} | {} | {} |".format(*row), flush=True)
