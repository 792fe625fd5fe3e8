"""The files that a user gives to learn from, as one table with each station's position.

Tables are read as tables. Folders, archives and instruments' files are read as a replay reads them.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from atmoslib import isa_altitude
from atmoslib.constants import T_STD

from edged.archive.folder import read_day
from edged.archive.reader import ARCHIVE
from edged.config import Config
from edged.errors import EdgedError
from edged.replay.weather import Weather, read_weather
from edged.science.series import hourly
from edged.science.site import Site
from edged.science.thermodynamics import FREEZING_K
from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError
from edged_drivers.registry import all_formats
from edged_drivers.samples import Surface
from edged_drivers.transports.files import FileReader
from edged_train.tables import Column, read_stations, read_table
from edged_train.tables.columns import POSITION

log = logging.getLogger(__name__)

_TABLE_FORMATS = ("", "csv", "nwp-csv", "toa5", "utf-16")  # which a training table may look like

AsRows = Callable[[Weather, Site], pd.DataFrame]  # with `time_s` and the table's own columns


def hourly_rows(weather: Weather, _site: Site) -> pd.DataFrame:
    rows = pd.DataFrame(hourly(weather.surface or Surface.of([])).columns())
    return rows.assign(temperature_c=rows["temperature_k"] - FREEZING_K)


@dataclass(frozen=True)
class Sources:
    paths: Sequence[Path]
    site: Site | None = None
    listing: Path | None = None  # a table of stations' positions
    timezone: ZoneInfo | None = None
    headings: Mapping[str, str] = field(default_factory=dict)
    config: Config | None = None  # for the settings of its instruments

    def read(
        self,
        required: Sequence[Column],
        optional: Sequence[Column],
        as_rows: AsRows = hourly_rows,
        *,
        dates: bool = False,
        other_times: Sequence[Column] = (),
    ) -> pd.DataFrame:
        """As `read_table`. Where both give a value, a table outranks a recording."""
        formats = {path: _format_of(path) for path in self.paths}
        tables = [path for path in self.paths if formats[path] in _TABLE_FORMATS]
        keys = ["station", "time_s", *(column.name for column in other_times)]
        names = [*keys, *(column.name for column in (*required, *optional, *POSITION))]
        table, refusal = pd.DataFrame(), None
        try:
            if tables:
                table = read_table(
                    tables,
                    required,
                    [*optional, *POSITION],
                    timezone=self.timezone,
                    headings=self.headings,
                    dates=dates,
                    other_times=other_times,
                )
        except EdgedError as error:
            # A driver would skip a damaged cell's row, where the user can mend it.
            is_damaged = error.__cause__ and "nwp-csv" not in formats.values()
            if is_damaged or not (self.site and all(formats.values())):
                raise
            tables, refusal = [], error  # such as a logger's minutes, or the runs alone
        if recordings := [path for path in self.paths if path not in tables]:
            stations = set(table.get("station", []))
            try:
                rows = self._recorded(recordings, as_rows, required)
            except EdgedError as error:
                raise refusal or error from None
            rows["station"] = stations.pop() if len(stations) == 1 else ""
            rows = rows.reindex(columns=names)
            if refusal:
                log.warning("Read as an instrument's files, and not as tables: %s", refusal)
            table = pd.concat([table, rows]).groupby(keys, dropna=False).first().reset_index()
        return with_positions(table, self.site, self.listing)

    def _recorded(
        self, paths: Sequence[Path], as_rows: AsRows, required: Sequence[Column]
    ) -> pd.DataFrame:
        if not self.site:
            raise EdgedError(f"{paths[0]} needs its station: give -c station.toml, or --site")
        rows = as_rows(read_weather(paths, self.site, self.timezone, self.config), self.site)
        known = rows.dropna(axis=1, how="all")
        if lacking := [column.name for column in required if column.name not in known]:
            raise EdgedError(f"{', '.join(map(str, paths))}: no values of {', '.join(lacking)}")
        return rows


def site_of_archive(paths: Sequence[Path]) -> Site | None:
    """Where the first archive among these files and folders is from."""
    for path in paths:
        first = min(path.glob("*.nc"), default=path) if path.is_dir() else path
        if _format_of(first) == ARCHIVE.name:
            return read_day(first).identity.site
    return None


def _format_of(path: Path) -> str:
    """Empty if no driver knows it."""
    if path.is_dir():
        return "folder"
    reader = FileReader(path, dict.fromkeys([ARCHIVE, *all_formats()], Origin()))
    with suppress(DriverError):  # whoever reads it will name the cause
        reader.look()
    return reader.format.name if reader.format else ""


def with_positions(table: pd.DataFrame, site: Site | None, listing: Path | None) -> pd.DataFrame:
    """Fills the POSITION columns from a site or a list of stations, or altitude from pressure."""
    names = [column.name for column in POSITION]
    table = table.copy()
    if site:
        table[names] = site.latitude, site.longitude, site.altitude_m
    if listing:
        listed = read_stations(listing).reindex(table["station"]).set_axis(table.index)
        table[names] = table[names].fillna(listed)
    stations = table.groupby("station")
    table[names] = stations[names].transform("median")
    if "pressure_hpa" in table:
        pressure_pa = 100 * stations["pressure_hpa"].transform("mean").to_numpy()
        from_pressure_m = np.round(isa_altitude(np.array(T_STD), pressure_pa))
        table["altitude_m"] = table["altitude_m"].fillna(pd.Series(from_pressure_m, table.index))
    if len(unplaced := table["station"][table[names].isna().any(axis=1)]):
        raise EdgedError(
            f"the station {unplaced.iloc[0] or 'of the table'} has no position: give --site "
            "LAT,LON,ALT, or --stations FILE with station, latitude, longitude and altitude_m"
        )
    return table


def site_of(rows: pd.DataFrame) -> Site:
    return Site(*(float(rows[column.name].iloc[0]) for column in POSITION))
