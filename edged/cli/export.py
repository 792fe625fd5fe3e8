"""`edged export`"""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edged.cli.options import config_option, from_option, to_option
from edged.errors import ConfigError, EdgedError

if TYPE_CHECKING:
    from edged.config import Config


@click.command()
@config_option
@from_option
@to_option
@click.option(
    "--format",
    "kind",
    type=click.Choice(["netcdf", "csv"], case_sensitive=False),
    default="netcdf",
    show_default=True,
    help="netCDF is one file a day, CSV one file a product.",
)
@click.option("--product", "names", multiple=True, help="Only this one. May be repeated.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="export",
    show_default=True,
    metavar="DIR",
    help="Where the files go.",
)
def command(
    config: "Config", start_s: float, end_s: float, kind: str, names: Sequence[str], out: Path
) -> None:
    """Write a station's products as netCDF or CSV, and print each file's path.

    TIME is a date, which counts whole, or a time such as 2027-01-03T06:00, in UTC unless it has
    an offset. A product is stamped with the end of its period, so one stamped exactly --from is
    left out. The daemon may keep running.
    """
    from edged.archive.history import History
    from edged.products import all_products
    from edged.reports.export import Period, export_csv, export_netcdf

    if unknown := set(names) - set(all_products()):
        known = ", ".join(all_products())
        raise ConfigError(f"no product is called {min(unknown)!r}; use one of {known}")
    if start_s >= end_s:
        raise ConfigError("--to must be later than --from")
    chosen = f" of {', '.join(names)}" if names else ""
    names = list(dict.fromkeys(names or all_products()))
    station, period = config.station, Period(start_s, end_s)
    with History(station.data_dir, station.identity) as history:
        if not (all_days_s := history.days()):
            raise EdgedError(f"{station.data_dir} holds no products: has `edged run` run yet?")
        days_s = [day_s for day_s in all_days_s if period.touches(day_s)]
        if not days_s:
            paths: Iterable[Path] = ()
        elif kind == "netcdf":
            paths = export_netcdf(history, _shown(days_s, "days"), period, names, out)
        else:
            span = f"{_stamp(max(start_s, days_s[0]))}-{_stamp(min(end_s, days_s[-1] + 86_400))}"
            paths = chain.from_iterable(
                export_csv(
                    history,
                    _shown(days_s, name),
                    period,
                    name,
                    out / f"{station.id}_{name}_{span}.csv",
                )
                for name in names
            )
        written = [str(path) for path in paths]
    if not written:
        first, last = (datetime.fromtimestamp(all_days_s[at], UTC).date() for at in (0, -1))
        raise EdgedError(
            f"nothing to export there{chosen}; the station has data from {first} to {last}"
        )
    click.echo("\n".join(written))


def _stamp(time_s: float) -> str:
    return time.strftime("%Y%m%dT%H%M", time.gmtime(time_s))


def _shown(days_s: Sequence[float], label: str) -> Iterator[float]:
    hidden = not sys.stderr.isatty()
    with click.progressbar(days_s, label=label, file=sys.stderr, hidden=hidden) as bar:
        yield from bar
