"""`edged-train heavy-rain`"""

from dataclasses import replace
from itertools import count, cycle
from typing import TYPE_CHECKING

import click

from edged.science.rain_features import HEAVY_MM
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
@click.option(
    "--threshold",
    "threshold_mm",
    default=HEAVY_MM,
    show_default=True,
    type=click.FloatRange(2, 100),
    help="Rain is heavy above this many mm in an hour.",
)
@click.option(
    "--anywhere",
    is_flag=True,
    help="Make a model for all climates. Each of DATA is then a region, and is left out in turn.",
)
def command(
    job: "Job",
    sources: "Sources",
    test_from_s: tuple[float, ...],
    threshold_mm: float,
    anywhere: bool,
) -> str:
    """Train, score and export the heavy-rain model.

    DATA are a station's archive folder, its instruments' files, or tables of hours: time,
    pressure_hpa (at the station), temperature_c, relative_humidity_percent or dew_point_c, and
    rain_mm (in the hour up to that time). Optional: wind_speed_m_s, wind_direction_deg, station,
    latitude, longitude, altitude_m. They need about 40 hours above the threshold.
    """
    from edged_train.heavy_rain.cases import read_gauges
    from edged_train.heavy_rain.train import train

    paths = sources.paths
    if len(test_from_s) not in (0, 1, len(paths)):
        raise click.UsageError("give --test-from once, or once for each table")
    if anywhere and len(paths) < 3:
        raise click.UsageError("--anywhere needs three or more tables, each of another climate")
    groups = [[path] for path in paths] if anywhere or len(test_from_s) > 1 else [list(paths)]
    regions = {
        f"{number}. {group[0].stem}": read_gauges(replace(sources, paths=group), start_s)
        for number, group, start_s in zip(count(1), groups, cycle(test_from_s or [None]))
    }
    return train(job, regions, threshold_mm, anywhere)
