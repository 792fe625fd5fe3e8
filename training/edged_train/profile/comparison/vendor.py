"""The retrievals that radiometers come with: RPG's networks and the Juelich regressions."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd

from edged.errors import EdgedError
from edged.science.atmosphere import HEIGHT_M
from edged.science.channels import listed, match_channels
from edged.science.thermodynamics import absolute_humidity_g_m3
from edged_drivers.blocks import Floats
from edged_train.profile.scores.protocol import HUMIDITY, TEMPERATURE, Profiles
from edged_train.profile.simulation.absorption import Channels

_NEURAL_NETWORK = 2
_OTHER_INPUTS = "TS", "HS", "ZS", "IR", "I1", "I2", "SU"


@dataclass(frozen=True)
class Retrieval:
    frequency_ghz: Floats
    height_m: Floats
    apply: Callable[[Floats, Floats, Floats], Floats]  # to its channels in K, hPa, and Unix time


def vendor_profiles(
    folder: Path, channels: Channels, tb_k: Floats, pressure_hpa: Floats, time_s: Floats
) -> Profiles:
    """From the humidity (HPT) and temperature (TPT) coefficients in a folder."""
    found = []
    for product in ("hpt", "tpt"):
        paths = [path for path in sorted(folder.iterdir()) if path.name.lower().startswith(product)]
        if not paths:
            raise EdgedError(f"{folder}: no file whose name starts with {product.upper()}")
        retrieval = read_retrieval(paths[0])
        columns = match_channels(np.array(channels), retrieval.frequency_ghz)
        if (columns < 0).any():
            raise EdgedError(f"{paths[0]} needs the channels {listed(retrieval.frequency_ghz)} GHz")
        values = retrieval.apply(tb_k[:, columns], pressure_hpa, time_s)
        found.append(np.array([np.interp(HEIGHT_M, retrieval.height_m, row) for row in values]))
    density_g_m3, temperature_k = found
    humidity_percent = density_g_m3 / absolute_humidity_g_m3(temperature_k, np.ones(1))
    return {HUMIDITY: humidity_percent.clip(0, 100), TEMPERATURE: temperature_k}


def read_retrieval(path: Path) -> Retrieval:
    """Its humidity is in g/m3 and its temperature in K."""
    try:
        return _regression(path) if path.suffix.lower() == ".nc" else _network(path)
    except KeyError as error:
        raise EdgedError(f"{path}: not a whole file of coefficients: no {error}") from error
    except (IndexError, ValueError, AttributeError) as error:
        raise EdgedError(f"{path}: not a whole file of retrieval coefficients ({error})") from error


def _regression(path: Path) -> Retrieval:
    with netCDF4.Dataset(path) as file:
        frequency_ghz, height_m, slopes, offset = (
            np.array(file[name][:], float)
            for name in ("freq", "height_grid", "coefficient_mvr", "offset_mvr")
        )
        unit = 1000 if file.predictand == "hze" else 1

    def apply(tb_k: Floats, _pressure_hpa: Floats, _time_s: Floats) -> Floats:
        terms = np.c_[tb_k, tb_k.astype(float) ** 2][:, : len(slopes)]
        return np.asarray(unit * (offset + terms @ slopes))

    return Retrieval(frequency_ghz, height_m, apply)


def _network(path: Path) -> Retrieval:
    entries = _entries(path.read_text("latin-1"))

    def numbers(key: str) -> list[Floats]:
        return [np.array(row.split(), float) for row in entries[key]]

    def setting(key: str) -> float:
        return float(numbers(key)[0][0]) if key in entries else 0

    if numbers("RT")[0][0] != _NEURAL_NETWORK or any(map(setting, _OTHER_INPUTS)):
        raise EdgedError(f"{path}: only networks of channels, pressure and date can be read")
    input_offset, input_scale, output_offset, output_scale = numbers("NS")
    first, second, slope = np.array(numbers("W1")), np.array(numbers("W2")).T, setting("NP")

    def apply(tb_k: Floats, pressure_hpa: Floats, time_s: Floats) -> Floats:
        date = pd.to_datetime(np.nan_to_num(time_s), unit="s")
        season = 2 * np.pi * np.array(date.day_of_year) / (365 + date.is_leap_year)
        inputs = [tb_k]
        inputs += [100 * pressure_hpa] if setting("PS") else []
        inputs += [np.cos(season), np.sin(season)] if setting("DY") else []
        values = (np.column_stack(inputs) - input_offset) * input_scale
        for weights in (first, second):
            values = np.tanh(slope * (weights[0] + values @ weights[1:]))
        return np.asarray(values * output_scale + output_offset)

    return Retrieval(numbers("FR")[0], numbers("AL")[0], apply)


def _entries(text: str) -> dict[str, list[str]]:
    """The rows of each key. Keys repeat for each elevation, and the zenith comes first."""
    entries: dict[str, list[str]] = {}
    rows: list[str] = []
    for line in (line.partition("#")[0].strip() for line in text.splitlines()):
        if line.startswith(":"):
            rows.append(line[1:])
        elif line[2:3] == "=":
            rows = [line[3:]]
            entries.setdefault(line[:2], rows)
    return entries
