"""Random results for any declared product, and random steps."""

import json
from contextlib import closing

import numpy as np

from edged.config import load_config
from edged.identity import Identity
from edged.messages.encoding import messages
from edged.products import all_products
from edged.products.product import ModelStamp, Results, as_published
from edged.science.flags import Flag, Input
from edged.science.inputs import steps_of
from edged.science.site import Site
from edged.science.steps import RADAR_LAYERS, STEP_S, WINDOW_S
from edged.store.writer import Changes, Store
from tests.support import free_port

DAY_S = 1_564_790_400.0  # 2019-08-03
IDENTITY = Identity("payerne", Site(46.813, 6.943, 491), "Payerne", "A weather service")
MODEL = ModelStamp("profile-lstm", "1", "a" * 64)
CHANNELS_GHZ = (22.24, 23.04, 31.4, 58.0)


def step_times(first, last, day_s=DAY_S):
    return day_s + STEP_S * np.arange(first, last + 1.0)


def results(product, time_s, seed=0, model=MODEL, points=(0, 10, 250, 3000), **changes):
    random = np.random.default_rng(seed)
    rows = len(time_s)
    lengths = random.integers(0, 4, rows)
    values = {}
    for variable in product.variables:
        width = 3 if variable.ragged else len(points)
        shape = (rows, width) if variable.dimension else rows
        drawn = random.uniform(0, 300, shape)
        if variable.categories:
            drawn = random.integers(0, len(variable.categories), shape).astype(float)
        if variable.ragged:
            drawn[np.arange(width) >= lengths[:, None]] = np.nan
        values[variable.name] = drawn
    usable = changes.pop("usable", random.random(rows) > 0.2)
    fields = {
        "time_s": time_s,
        "window_start_s": time_s - WINDOW_S,
        "usable": usable,
        "flags": np.where(usable, 0, int(Flag.RAIN | Flag.WET_RADOME)),
        "inputs": np.full(rows, int(Input.RADIOMETER | Input.SURFACE)),
        "values": values,
        "axes": {axis.name: np.array(points, float) for axis in product.axes},
        "model": model,
    }
    return as_published(product, Results(**fields | changes))


def every_product(time_s, **options):
    """Scheduled products get the full hours among the times."""
    hours_s = time_s[time_s % 3600 == 0]
    return {
        name: [results(product, time_s if product.is_every_step else hours_s, **options)]
        for name, product in all_products().items()
    }


def all_messages(pieces_by_name, station=IDENTITY.id):
    return [
        message
        for name, pieces in sorted(pieces_by_name.items())
        for piece in pieces
        for message in messages(station, all_products()[name], piece)
    ]


def steps(time_s, seed=0, frequency_ghz=CHANNELS_GHZ, samples=40):
    random = np.random.default_rng(seed)
    rows, shape = len(time_s), (len(time_s), len(frequency_ghz))

    def measured(size, dtype=np.float32):
        return np.where(random.random(size) < 0.1, np.nan, random.uniform(0, 300, size)).astype(
            dtype
        )

    return steps_of(
        time_s=time_s,
        frequency_ghz=np.array(frequency_ghz, np.float32),
        tb_k=measured(shape, np.float64),
        tb_sd_k=measured(shape),
        samples=np.full(rows, samples),
        quality_flag=random.integers(0, 256, shape, np.uint8),
        quality_flag_status=random.integers(0, 256, shape, np.int16),
        flags=random.integers(0, 2**16, rows),
        pressure_hpa=measured(rows),
        temperature_k=measured(rows),
        relative_humidity_percent=measured(rows),
        radar_dbz=measured((rows, RADAR_LAYERS)),
    )


def station(folder, station_id="payerne", name="Payerne", page="port = 0"):
    """The configuration of a station in `folder`."""
    (folder / "station.toml").write_text(
        f"""
        [station]
        id = {json.dumps(station_id)}
        name = {json.dumps(name)}
        latitude = 46.813
        longitude = 6.943
        altitude_m = 491
        data_dir = "state"
        [[instrument]]
        name = "radiometer"
        driver = "rpg"
        path = "radiometer"
        [mqtt]
        host = "127.0.0.1"
        port = {free_port()}
        [page]
        {page}
        """
    )
    return load_config(folder / "station.toml")


def store(config, pieces_by_name, input_steps=()):
    with closing(Store(config.station.data_dir)) as writer:
        writer.commit(Changes(all_messages(pieces_by_name, config.station.id), list(input_steps)))


def netcdf_bytes(path):
    """Without the first header, which HDF5 stamps with the time of writing."""
    return path.read_bytes()[2048:]
