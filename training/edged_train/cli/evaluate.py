"""edged-train evaluate"""

import re
from pathlib import Path
from typing import Any

import click
import numpy as np

from edged.science.site import Site
from edged_train.profile import options
from edged_train.profile.comparison.plots import plot
from edged_train.profile.comparison.tables import compare
from edged_train.profile.learning.from_onnx import radiometer_models
from edged_train.profile.learning.networks import WIDTH
from edged_train.profile.progress import track
from edged_train.profile.recipe import Recipe, train
from edged_train.profile.simulation.absorption import TEST_MODEL, Channels
from edged_train.profile.simulation.climate import WORLD
from edged_train.profile.weather.ascents import at_sites_of, read_ascents
from edged_train.profile.writing.cards import score_table
from edged_train.report import command_line

_PREAMBLE = """\
# {name}, version {version}, beside its baselines

The ascents are measured. **Every input is simulated**, with absorption model {absorption} and a
calibration error drawn for each case; each ascent is used several times, with other clouds and
errors. Humidity is in points of relative humidity and temperature in K, over all 93 levels.
"Inside" is how often the truth lies within the stated 90 % interval. BP is the same network
without its LSTM. Climatology is the scored ascents' own mean."""


@click.command()
@options.soundings_argument
@options.hold_out_option
@options.models_option
@options.frequencies_option
@click.option(
    "--vendor",
    "vendors",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with a vendor's HPT and TPT coefficients (.RET or .nc). May be repeated.",
)
@click.option(
    "--batches", type=click.IntRange(10, 10**6), help="For what it trains.  [default: as the model]"
)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the report and its plots.",
)
def command(
    soundings: tuple[Path, ...],
    hold_out: tuple[Path, ...],
    models: Path | None,
    channels: Channels | None,
    vendors: tuple[Path, ...],
    batches: int | None,
    out: Path,
) -> None:
    """Score the profile model beside a BP network, an SVM, climatology and vendors' retrievals.

    Give the SOUNDINGS that it was trained on: the BP network and the SVM are trained on them too.
    """
    out.mkdir(parents=True, exist_ok=True)
    found = radiometer_models(models, channels)
    manifest = found.profile.manifest
    training, region = manifest["training"], manifest["regions"][0]
    held_out = read_ascents(hold_out, options.warn) if hold_out else None
    centre = np.mean([region["latitude"], region["longitude"], region["altitude_m"]], axis=1)
    recipe = Recipe(
        ascents=read_ascents(soundings, options.warn),
        held_out=held_out,
        site=None if tuple(region["latitude"]) == WORLD["latitude"] else Site(*centre.tolist()),
        channels=tuple(manifest["frequency_ghz"]),
        batches=batches or training["batches"],
        seed=training["seed"],
        noise_k=training.get("noise_k", 0),
        width=training.get("width", WIDTH),
    )
    if _may_have_seen_held_out(recipe, training):
        click.echo(
            "The model has seen the held-out sites; training its twin without them", err=True
        )
        train(recipe, manifest["version"], command_line(), out / "models", track)
        found = radiometer_models(out / "models")
    parts = [_PREAMBLE.format(**manifest, absorption=TEST_MODEL)]
    for comparison in compare(recipe, found, vendors, track):
        picture = re.sub(r"\W+", "_", comparison.name) + ".png"
        plot(comparison, out / picture)
        parts += [f"## {comparison.name}: {comparison.ascents:,} ascents", f"![]({picture})"]
        parts += [score_table(rows, title) for title, rows in comparison.tables.items()]
    report = "\n\n".join(parts) + "\n"
    (out / "report.md").write_text(report, encoding="utf-8")
    click.echo(f"{report}\nWrote {out / 'report.md'}")


def _may_have_seen_held_out(recipe: Recipe, training: dict[str, Any]) -> bool:
    if not recipe.held_out:
        return False
    unsure = recipe.held_out[~np.isin(recipe.held_out.source, training["held_out"])]
    named = np.isin(unsure.source, list(training["ascents"]))
    return bool(named.any() or at_sites_of(recipe.ascents, unsure).any())
