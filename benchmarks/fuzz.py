"""Feeds damaged files to every parser, under a cap on memory:

python -m benchmarks.fuzz [--minutes 10] [--keep FOLDER] [SAMPLES...]

It starts from the simulated instruments' output, and from any real files or folders that are
given, which soundings and GRIB need. A finding is an error that is no DriverError, a record with
no time or of the wrong length, or too much time or memory. It exits with 1 if there is any.
"""

import argparse
import faulthandler
import logging
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import netCDF4
import numpy as np

from edged_drivers import isolation, netcdf
from edged_drivers.driver import Origin, Settings
from edged_drivers.errors import DriverError
from edged_drivers.formats.surface import nmea, wxt
from edged_drivers.registry import all_formats
from edged_drivers.simulation.catalogue import PORT_LINKS, TWINS
from edged_drivers.simulation.instruments import write_files
from edged_drivers.simulation.weather import LATITUDE, LONGITUDE, SUMMER_DAY_S, Scenario
from edged_drivers.soundings.files import decode_soundings
from edged_drivers.transports.files import FileReader

MEMORY_BYTES = 1 << 30
SLOWEST_S = 5  # of processor time, for one input
LARGEST_SEED_BYTES = 700_000
TEXT_SEED_BYTES = 20_000
ORIGIN = Origin(
    settings=Settings(timezone=ZoneInfo("Europe/Berlin")), position_deg=(LATITUDE, LONGITUDE)
)
NOWHERE = Origin(settings=ORIGIN.settings)  # for the files of other stations
FORECAST_TABLE = """run,lead_h,temperature_2m_c,relative_humidity_2m,temperature_850hPa (C)
2026-07-15T00:00Z,0,17.5,80,11
2026-07-15T00:00Z,3,21.0,65,12
"""
FORMATS = all_formats()
NUMBERS = (0, 1, -1, 127, 255, 32_767, 65_535, 2**31 - 1, -(2**31), 1e-40, 3e38, np.nan, np.inf)
WORDS = (
    *("", "0", "-1", "-", "nan", "inf", "1e999", "1e38", "9" * 30, "9" * 5000, "1.2.3", "0x10"),
    *("null", "true", "[]", "{}", '"', '""', "[" * 2000, "\0", "\N{SUPERSCRIPT TWO}", "\u0663"),
    *(
        ",",
        ";",
        "\t",
        " " * 3000,
        "\n",
        "00",
        "13",
        "31",
        "60",
        "9999",
        "24:00",
        "+25:00",
        "(",
        "#",
    ),
)


def damaged_bytes(data, chance):
    data, at = bytearray(data), int(len(data) * chance.random() ** 3)  # headers matter most
    length, number = chance.choice((1, 2, 4, 8, 64, 1000)), chance.choice(NUMBERS)
    with np.errstate(all="ignore"):
        packed = np.array(float(number)).astype(chance.choice(("<i2", "<i4", ">i4", "<f4")))
    junk = chance.choice((b"", packed.tobytes(), chance.randbytes(length), bytes(length)))
    data[at : at + chance.choice((len(junk), len(junk), 0, length, len(data)))] = junk
    return bytes(data)


def damaged_text(data, chance):
    parts = re.split(chance.choice((rb"(\n)", rb"([\w.+-]+)", rb"(\d+)")), data)
    at = int(len(parts) * chance.random() ** 2)
    word = chance.choice(WORDS).encode()
    parts[at] = chance.choice((word, word, parts[at] * 2, parts[at] + word, chance.choice(parts)))
    return b"".join(parts)


def damaged_variables(data, chance):
    """A sound container with wrong contents, which changed bytes seldom give."""
    with netCDF4.Dataset("seed", memory=data.ljust(len(data) + 65_536, b"\0")) as dataset:
        attributes = {name: str(value) for name, value in dataset.__dict__.items()}
        variables = {
            name: (each.dimensions, np.asarray(each[...]), str(getattr(each, "units", "")))
            for name, each in dataset.variables.items()
            if each.size and each.dtype in ("f4", "f8", "i2", "i4")
        }
    name = chance.choice(list(variables))
    axes, values, units = variables.pop(name)
    wild = values.astype("f8")
    wild.flat[:: chance.choice((1, 3, wild.size))] = chance.choice(NUMBERS)
    changes = (
        (axes, wild, units),
        (axes[::-1], values.T, units),
        (axes[1:], values[0] if axes else values, units),
        ((*axes, "more"), np.stack([values] * 2, -1), units),
        (("none",), np.empty(0), units),
        (axes, np.full(values.shape, b"x"), units),
        (axes, values, damaged_text(units.encode(), chance).decode(errors="replace")),
    )
    variables |= dict([(name, chance.choice(changes))] * (chance.random() > 0.1))
    return netcdf.write(variables, attributes, classic=True)


def damaged(data, chance):
    if netcdf.is_netcdf(data) and chance.random() < 0.7:
        try:
            return damaged_variables(data, chance)
        except (RuntimeError, ValueError, IndexError):  # netCDF cannot hold that change
            pass
    for _ in range(chance.choice((1, 1, 2, 6))):
        is_text = b"\0" not in data[:200] and chance.random() < 0.8
        data = (damaged_text if is_text else damaged_bytes)(data, chance)
    return data


def read_as_a_station(path, formats=FORMATS, origin=ORIGIN):
    reader = FileReader(path, dict.fromkeys(formats, origin))
    reader.look()
    blocks = []
    while reader.next_s < np.inf:
        blocks += reader.read()
    reader.unused_columns()
    for block in blocks + reader.finish():
        assert {len(values) for values in block.columns().values()} == {len(block)}
        assert reader.format in (wxt.WXT, nmea.NMEA) or np.isfinite(block.time_s).all()
    return reader.format.name


def read_as_soundings(path):
    decode_soundings(path.read_bytes(), path.name)
    return f"soundings in {path.parent.name}"


def read_as_a_port(found, path):
    found.decoder(ORIGIN).feed(path.read_bytes())
    return found.name


def seeds(folder, samples):
    """By format: a way to read a file, its path and its bytes."""
    start_s, found = SUMMER_DAY_S, defaultdict(list)
    for name, twin in TWINS.items():
        if twin.links[0] not in PORT_LINKS:
            write_files(name, folder / name, start_s, start_s + 600)
    (folder / "runs.csv").write_text(FORECAST_TABLE)
    weather = Scenario().records("surface", start_s, start_s + 100)
    for stream, data in ((wxt.WXT, wxt.encode(weather)), (nmea.NMEA, nmea.encode(weather))):
        found[stream.name].append((partial(read_as_a_port, stream), folder / "port", data))
    for path in (path for root in (folder, *samples) for path in (root, *root.rglob("*"))):
        if not path.is_file() or (data := seed_bytes(path)) is None:
            continue
        (copy := folder / "seeds" / path.parent.name / path.name).parent.mkdir(0o700, True, True)
        copy.write_bytes(data)
        for read in (
            read_as_soundings,
            read_as_a_station,
            partial(read_as_a_station, origin=NOWHERE),
        ):
            try:
                found[name := read(copy)].append((read, copy, data))
                # Asking every format is slow, so most tries go straight to the file's own.
                if own := [each for each in FORMATS if each.name == name]:
                    found[name] += [(partial(read, formats=own), copy, data)] * 9
                break
            except DriverError:
                continue
    return found


def seed_bytes(path):
    """Long text is cut after a line, so that each try is quick."""
    with path.open("rb") as file:
        data = file.read(LARGEST_SEED_BYTES + 1)
    if b"\0" not in data[:200] and not data.startswith(b"{") and len(data) > TEXT_SEED_BYTES:
        return data[: data.rfind(b"\n", 0, TEXT_SEED_BYTES) + 1]
    return data if len(data) <= LARGEST_SEED_BYTES else None


class TooSlow(BaseException):
    """Not an Exception, which a parser might catch."""


def too_slow(*_):
    raise TooSlow(f"over {SLOWEST_S} s")


def outcome(read, path):
    """What became of it, and for a finding the place in the code."""
    signal.setitimer(signal.ITIMER_PROF, SLOWEST_S)
    try:
        read(path)
    except isolation.Stopped:
        return "stopped", None
    except DriverError:
        return "refused", None
    except (Exception, TooSlow) as error:
        text = "".join(traceback.format_exception(error))
        places = re.findall(r'edged_drivers/(\S+)", line (\d+)', text) or [("fuzz.py", "")]
        return "findings", (":".join(places[-1]), f"{type(error).__name__}: {error!s:.100}")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "read", None


def fuzz(folder, options):
    chance, counts, findings = random.Random(options.seed), defaultdict(Counter), {}
    by_format = seeds(folder, options.samples)
    for name, starts in sorted(by_format.items()):
        end_s = time.monotonic() + 60 * options.minutes / len(by_format)
        while time.monotonic() < end_s:
            read, path, data = chance.choice(starts)
            path.write_bytes(data := damaged(data, chance))
            result, finding = outcome(read, path)
            counts[name][result] += 1
            if finding and finding[0] not in findings:
                findings[finding[0]] = kept = options.keep / str(len(findings)) / path.name
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_bytes(data)
                print(*finding, kept, file=sys.stderr)
    return counts


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fuzz")
    parser.add_argument("samples", nargs="*", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, default=Path("findings"), help="for what it finds")
    options = parser.parse_args()
    _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, ceiling))
    signal.signal(signal.SIGPROF, too_slow)
    warnings.simplefilter("ignore")
    logging.disable()
    faulthandler.enable()  # a crash of this process is a finding too
    with tempfile.TemporaryDirectory() as folder:
        counts = fuzz(Path(folder), options)
    counts["all"] = sum(counts.values(), Counter())
    results = ("read", "refused", "stopped", "findings")
    print(f"| format | {' | '.join(results)} |\n|---|{'---|' * len(results)}")
    for name, count in counts.items():
        print(f"| {name} | {' | '.join(f'{count[result]:,}' for result in results)} |")
    return bool(counts["all"]["findings"])


if __name__ == "__main__":
    sys.exit(main())
