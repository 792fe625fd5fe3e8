"""`edged compare`"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click
import orjson

from edged.archive import folder as archive
from edged.archive.history import History
from edged.atomic import replacing
from edged.cli.options import optional_config_option
from edged.errors import ConfigError, EdgedError
from edged.identity import Identity
from edged.messages.encoding import iso_time
from edged.reports import comparison, comparison_report
from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.soundings import Sounding, read_soundings, sounding_files

if TYPE_CHECKING:
    from edged.config import Config

PICTURES = (".png", ".pdf", ".svg")


@click.command()
@click.argument(
    "paths", metavar="SOUNDING...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@optional_config_option
@click.option("--station", "launch_site", metavar="NUMBER", help="Only this station's launches.")
@click.option(
    "--within-km",
    type=click.FloatRange(min=0),
    default=100,
    show_default=True,
    help="Leave out launches from farther away.",
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .png, .pdf or .svg file. Default: <station id>_compare.png, here.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the scores of every level as JSON.")
def command(
    paths: Sequence[Path],
    config: "Config | None",
    launch_site: str | None,
    within_km: float,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Score the instruments, the forecast and the analysis against radiosondes.

    Each launch is matched to the 30 minutes from its release. SOUNDING is a file or a folder:
    IGRA2 (also zipped), Wyoming text or CSV, ARM or GRUAN netCDF, a CMA export, or BUFR TEMP.

    The profiles are those of the station that -c names. Or give, beside the soundings, a folder
    that `edged replay --out` wrote.
    """
    if plot and plot.suffix.lower() not in PICTURES:
        raise ConfigError(f"{plot}: its name must end in .png, .pdf or .svg")
    station, history, paths = _source(paths, config)
    soundings = _read(paths)
    matches, unmatched = _match(station, history, soundings, launch_site, within_km)
    compared = comparison.compare(matches, station.site)
    releases = [iso_time(found.sounding.release_s) for found in matches]
    title = (
        f"{station.id}: {len(matches)} of {len(soundings)} launches matched,"
        f" {releases[0][:10]} to {releases[-1][:10]}"
    )
    if as_json:
        head = {"station": station.id, "matched": releases, "unmatched": unmatched}
        body = head | comparison_report.as_json(compared)
        click.echo(orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY))
    else:
        _print(title, matches, unmatched, compared)
    if find_spec("matplotlib") is None:
        click.echo("The plot needs matplotlib: `pip install matplotlib` beside edged", err=True)
        return
    plot = plot or Path(f"{station.id}_compare.png")
    with replacing(plot) as file:
        comparison_report.draw(compared, title, file, plot.suffix[1:].lower())
    click.echo(f"Plot: {plot}", err=True)


def _source(paths: Sequence[Path], config: "Config | None") -> tuple[Identity, History, list[Path]]:
    """The station, its profiles, and the paths that are left for the soundings."""
    replays = {path: station for path in paths if (station := _station_of(path))}
    if len(replays) > 1:
        raise ConfigError(f"give one folder of products, not {' and '.join(map(str, replays))}")
    for folder, station in replays.items():
        if not (others := [path for path in paths if path != folder]):
            raise ConfigError(f"{folder} holds products: give the soundings too")
        return station, History(folder, station, folder), others
    if not config:
        raise ConfigError("give the station's file with -c, or a folder of `edged replay --out`")
    station = config.station.identity
    return station, History(config.station.data_dir, station), list(paths)


def _station_of(folder: Path) -> Identity | None:
    """Of a folder with edged's daily files. Sondes may be kept under such names too."""
    stations = []
    for path in {
        path.stem.rpartition("_")[0]: path for path in folder.glob("*_????????.nc")
    }.values():
        with suppress(EdgedError):
            stations.append(archive.read_day(path).identity)
    if len(stations) > 1:
        names = ", ".join(sorted(station.id for station in stations))
        raise ConfigError(f"{folder} holds the days of {names}: keep one station in it")
    return stations[0] if stations else None


def _read(paths: Sequence[Path]) -> list[Sounding]:
    """A file that cannot be read is named, and the others are still used."""
    soundings = []
    for path in sounding_files(paths):
        try:
            soundings += read_soundings(path)
        except PassedOver:
            continue
        except DriverError as error:
            click.echo(str(error), err=True)
    if not soundings:
        raise EdgedError("no sounding could be read")
    return soundings


def _match(
    station: Identity,
    history: History,
    soundings: list[Sounding],
    launch_site: str | None,
    within_km: float,
) -> tuple[list[comparison.Match], Counter[str]]:
    unmatched: Counter[str] = Counter()
    wanted = []
    for sounding in soundings:
        if launch_site and sounding.station.lstrip("0").lower() != launch_site.lstrip("0").lower():
            unmatched["from another station"] += 1
        elif comparison.distance_km(station.site, sounding) > within_km:
            unmatched[f"over {within_km:g} km away (see --within-km)"] += 1
        else:
            wanted.append(sounding)
    if len(names := {sounding.station for sounding in wanted if sounding.station.isdigit()}) > 1:
        raise ConfigError(f"choose one of the stations {', '.join(sorted(names))} with --station")
    with history:
        if not (days_s := history.days()):
            raise EdgedError(
                f"the data folder of {station.id} holds no products: has `edged run` run yet?"
            )
        matches, without_profile = comparison.match(history, wanted)
    unmatched += without_profile
    if not matches:
        launched = _dates([sounding.release_s for sounding in soundings])
        raise EdgedError(
            f"no launch has a profile: {_reasons(unmatched)}.\n"
            f"The launches are from {launched}, and the station's products from {_dates(days_s)}."
        )
    return matches, unmatched


def _print(
    title: str,
    matches: list[comparison.Match],
    unmatched: Counter[str],
    compared: list[comparison.Comparison],
) -> None:
    from rich.console import Console

    click.echo(title)
    if unmatched:
        click.echo(f"Left out: {_reasons(unmatched)}.")
    if estimated := sum(found.sounding.release_is_estimated for found in matches):
        click.echo(
            f"Launches whose file gives only the hour, so the release is a guess: {estimated}"
        )
    click.echo()
    Console(highlight=False).print(*comparison_report.tables(compared))


def _reasons(unmatched: Counter[str]) -> str:
    return "; ".join(f"{count} {reason}" for reason, count in unmatched.most_common())


def _dates(times_s: Sequence[float]) -> str:
    return f"{iso_time(min(times_s))[:10]} to {iso_time(max(times_s))[:10]}"
