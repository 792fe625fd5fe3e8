"""`edged-train temperature-forecast`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edged_train.cli import options

if TYPE_CHECKING:
    from edged_train.card import Job
    from edged_train.sources import Sources


@options.trainer
@options.test_from_option
@click.option(
    "--also-score",
    type=options.A_FILE,
    help="Another table, to try the model on. No weights come from it.",
)
@click.option(
    "--updates",
    default=700,
    show_default=True,
    type=click.IntRange(20, 100_000),
    help="The most steps of the optimiser for each improved network.",
)
def command(
    job: "Job", sources: "Sources", test_from_s: float | None, also_score: Path | None, updates: int
) -> str:
    """Train, score and export the 24-hour temperature forecast.

    DATA are 60 days or more of a station's archive, of its instruments' files, or of tables with
    the columns valid_utc, run_utc, temperature_2m_c (the NWP's) and observed_c. More NWP fields
    help, such as relative_humidity_2m_percent. With -c alone, it is the station's archive.
    """
    from edged_train.temperature.forecasts import read_forecasts
    from edged_train.temperature.train import train

    others = read_forecasts(replace(sources, paths=[also_score])) if also_score else []
    return train(job, read_forecasts(sources), others, test_from_s, updates)
