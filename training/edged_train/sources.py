"""The files that a user gives to learn from, as one table with each station's position."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from atmoslib import isa_altitude
from atmoslib.constants import T_STD

from edged.errors import EdgedError
from edged.science.site import Site
from edged_train.tables import Column, read_stations, read_table
from edged_train.tables.columns import POSITION


@dataclass(frozen=True)
class Sources:
    paths: Sequence[Path]
    site: Site | None = None
    listing: Path | None = None  # a table of stations' positions
    timezone: ZoneInfo | None = None
    headings: Mapping[str, str] = field(default_factory=dict)

    def read(
        self,
        required: Sequence[Column],
        optional: Sequence[Column],
        *,
        dates: bool = False,
        other_times: Sequence[Column] = (),
    ) -> pd.DataFrame:
        table = read_table(
            self.paths,
            required,
            [*optional, *POSITION],
            timezone=self.timezone,
            headings=self.headings,
            dates=dates,
            other_times=other_times,
        )
        return with_positions(table, self.site, self.listing)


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
