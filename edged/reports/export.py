"""A period of a station's products, written out as netCDF or CSV files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from edged.archive.folder import write_day
from edged.archive.history import History
from edged.atomic import replacing
from edged.products import all_products
from edged.products.product import rows_of
from edged.reports import csv_table
from edged.science.days import DAY_S


@dataclass(frozen=True)
class Period:
    """The products with start_s < time <= end_s."""

    start_s: float
    end_s: float

    def touches(self, day_s: float) -> bool:
        return day_s < self.end_s and day_s + DAY_S > self.start_s


def export_netcdf(
    history: History, days_s: Iterable[float], period: Period, names: Sequence[str], folder: Path
) -> Iterator[Path]:
    """One file a day, with its input steps."""
    for day_s in days_s:
        day = history.day(day_s)
        results = {
            name: [
                rows_of(piece, (piece.time_s > period.start_s) & (piece.time_s <= period.end_s))
                for piece in day.results.get(name, ())
            ]
            for name in names
        }
        inputs = [piece.between(period.start_s, period.end_s) for piece in day.inputs]
        if any(len(piece.time_s) for pieces in results.values() for piece in pieces):
            yield write_day(folder, day.identity, day_s, results, inputs)


def export_csv(
    history: History, days_s: Iterable[float], period: Period, name: str, path: Path
) -> Iterator[Path]:
    """One product's file, if the period has any of it."""
    product = all_products()[name]
    spans = ((max(day_s, period.start_s), min(day_s + DAY_S, period.end_s)) for day_s in days_s)
    tables = filter(None, (csv_table.rows(product, history.messages(name, *at)) for at in spans))
    if first := next(tables, None):
        with replacing(path) as file:
            file.writelines(chain([csv_table.header(product), first], tables))
        yield path
