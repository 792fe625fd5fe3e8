"""Users' own training tables, as people, spreadsheets and weather services save them."""

from edged_train.tables.columns import Column
from edged_train.tables.reader import read_stations, read_table

__all__ = ["Column", "read_stations", "read_table"]
