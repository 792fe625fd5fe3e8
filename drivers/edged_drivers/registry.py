"""The installed drivers, ours and other packages'."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points

from edged_drivers.driver import Driver, Format
from edged_drivers.errors import DriverError


@cache
def _entry_points() -> EntryPoints:
    return entry_points(group="edged.drivers")


def driver_names() -> list[str]:
    """With `csv` last: it takes any table with a time column, so others must have their turn."""
    return sorted(_entry_points().names, key=lambda name: (name == "csv", name))


def load_driver(name: str) -> Driver:
    if name not in driver_names():
        raise DriverError(f"no driver is called {name!r}; use one of {', '.join(driver_names())}")
    driver: Driver = _entry_points()[name].load()
    return driver


def all_formats() -> list[Format]:
    """Every file format of every driver, for files that come with no configuration."""
    formats = (found for name in driver_names() for found in load_driver(name).formats)
    return list(dict.fromkeys(formats))
