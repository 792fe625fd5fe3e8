"""`edged-train precipitable-water`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edged.science.precipitable_water import BEVIS_A_K, BEVIS_B
from edged_train.cli import options

if TYPE_CHECKING:
    from edged_train.card import Job
    from edged_train.sources import Sources


@options.trainer
@click.option(
    "--soundings",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A file or folder of radiosonde ascents. May be repeated.",
)
@click.option(
    "--mountains-up-to",
    "up_to_m",
    type=click.FloatRange(500, 5000),
    metavar="METRES",
    help="Also learn from the soundings' upper parts, as if they rose from mountains.",
)
@options.test_from_option
@click.option(
    "--also-score",
    type=options.A_FILE,
    help="Another table to try the model on, and the GNSS chain if it has ztd_mm and pressure_hpa.",
)
@click.option(
    "--restarts",
    default=20,
    show_default=True,
    type=click.IntRange(1, 1000),
    help="The N of the best-of-N warm start, with --papers.",
)
@click.option(
    "--mean-temperature",
    nargs=2,
    type=float,
    default=(BEVIS_A_K, BEVIS_B),
    show_default=True,
    metavar="A B",
    help="For the GNSS chain: Tm = A + B Ts, in kelvin.",
)
def command(
    job: "Job",
    sources: "Sources",
    soundings: tuple[Path, ...],
    up_to_m: float | None,
    test_from_s: float | None,
    also_score: Path | None,
    restarts: int,
    mean_temperature: tuple[float, float],
) -> str:
    """Train, score and export the estimate of precipitable water from the surface weather.

    It learns from --soundings, from DATA, or from both. DATA are a station's archive or files
    with GNSS delays, or tables of time, pwv_mm, temperature_c and relative_humidity_percent.
    """
    from edged_train.water import columns
    from edged_train.water.study import study
    from edged_train.water.train import export

    if not 260 <= mean_temperature[0] + mean_temperature[1] * 288 <= 295:
        raise click.UsageError("--mean-temperature must give 260 to 295 K for a surface at 288 K")
    parts = [columns.from_tables(sources)] if sources.paths else []
    if soundings:
        parts.append(columns.from_soundings(replace(sources, paths=soundings), job.say, up_to_m))
    other = columns.from_tables(replace(sources, paths=[also_score])) if also_score else None
    found = study(job, columns.joined(parts), test_from_s, restarts)
    return export(job, found, other, mean_temperature)
