"""How fast weather tables are read, and how well a running total is told from amounts.

    python -m benchmarks.tables [HOURLY.parquet ...]

The optional tables have measured rain, under station, time_utc and rain_1h_mm.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from edged.science.rain_amounts import Gauge
from edged_drivers.driver import Origin
from edged_drivers.formats.surface import surface_csv
from edged_drivers.samples import Surface
from edged_drivers.transports.files import decode_file
from edged_train.tables import columns, read_table

STYLES = {
    "plain": {},
    "quoted": {"quoting": 2},
    "decimal commas": {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"},
}


def speed(folder):
    """A year of one-minute rows."""
    random, count, path = np.random.default_rng(0), 525_600, folder / "year.csv"
    table = {
        "time_utc": pd.date_range("2023-01-13", periods=count, freq="min"),
        "record": np.arange(count),
        "pressure (hPa)": random.normal(980, 8, count).round(1),
        "temperature (C)": random.normal(10, 8, count).round(2),
        "RH": random.uniform(20, 100, count).round(1),
        "WS (m/s)": random.gamma(2, 1, count).round(3),
        "rain (mm)": (random.random(count) < 0.03) * random.integers(1, 9, count) / 10,
    }
    wanted = [columns.PRESSURE, columns.TEMPERATURE, columns.HUMIDITY, columns.RAIN]
    for name, style in STYLES.items():
        pd.DataFrame(table).to_csv(path, index=False, **style)
        start_s = time.process_time()
        decode_file(path, [surface_csv.FORMAT], Origin())
        middle_s = time.process_time()
        read_table([path], wanted, [columns.WIND_SPEED])
        training_s = time.process_time() - middle_s
        print(f"{name}: station {middle_s - start_s:.1f} s, training {training_s:.1f} s")


def totals(paths):
    """Each station's hours as they are, and as a daily total that nothing declares."""
    counts = np.zeros(4, int)
    for _, rows in pd.concat(map(pd.read_parquet, paths)).groupby("station"):
        time_s = (rows["time_utc"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        rain_mm = rows["rain_1h_mm"]
        total_mm = rain_mm.groupby(time_s // 86_400).cumsum()
        withheld, caught = (
            np.isnan(Gauge().with_amounts(Surface.of(time_s, rain_mm=given)).rain_mm)
            for given in (rain_mm, total_mm)
        )
        wet, wrong = rain_mm > 0, total_mm - rain_mm > 0.01
        counts += [(wet & withheld).sum(), wet.sum(), (wrong & caught).sum(), wrong.sum()]
    print("wet hours left out: {} of {}; wrong hours of totals left out: {} of {}".format(*counts))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
    if sys.argv[1:]:
        totals(sys.argv[1:])
