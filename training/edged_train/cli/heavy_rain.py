"""`edged-train heavy-rain`"""

from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING

import click

from edged_train.cli import options

if TYPE_CHECKING:
    from edged_train.card import Job
    from edged_train.sources import Sources


@options.trainer
@click.option(
    "--test-from",
    "test_from_s",
    multiple=True,
    type=options.Day(),
    help="The first UTC day of the test period: once, or once a table. [default: the last quarter]",
)
def command(job: "Job", sources: "Sources", test_from_s: tuple[float, ...]) -> str:
    """Train, score and export the heavy-rain model.

    DATA are hourly records, as CSV or parquet: time, pressure_hpa (at the station),
    temperature_c, relative_humidity_percent or dew_point_c, and rain_mm (in the hour up to that
    time). Optional: wind_speed_m_s, wind_direction_deg, station, latitude, longitude, altitude_m.
    They need about 40 hours with over 20 mm, so pool nearby stations.
    """
    from edged_train.heavy_rain.cases import read_gauges
    from edged_train.heavy_rain.train import train

    if len(test_from_s) not in (0, 1, len(sources.paths)):
        raise click.UsageError("give --test-from once, or once for each table")
    apart = [replace(sources, paths=[path]) for path in sources.paths]
    groups = zip_longest(apart if len(test_from_s) > 1 else [sources], test_from_s)
    return train(job, [gauge for group in groups for gauge in read_gauges(*group)])
