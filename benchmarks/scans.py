"""Measured days with elevation scans: how well the published profiles explain them.

    python -m benchmarks.scans FOLDER LAT,LON,ALT [MODELS]

Where the folder has the vendor's scan profiles (TPB), ours are set beside them. The vendor's
retrieval is no truth, so these are differences, not errors.
"""

import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.payerne_vendor import RPG_EPOCH_S, vendor_profiles
from edged.models.library import Library
from edged.pipeline.setup import Setup
from edged.replay.recordings import Recordings
from edged.replay.replay import Replay
from edged.science.absorption import shipped_absorption
from edged.science.atmosphere import HEIGHT_M, continued
from edged.science.radiance import brightness_k
from edged.science.site import Site
from edged.science.steps import Steps
from edged_drivers.samples import Scan

BAND_EDGES_M = (-1, 0, 100, 300, 600, 1200, 2000)


@dataclass
class Day:
    site: Site
    steps: Steps
    results: dict
    problems: list

    def of(self, product, name):
        """Published values, one row a step."""
        return np.concatenate([piece.values[name] for piece in self.results[product]])


def replayed(folder, site, models=None, with_scans=True):
    replay = Replay(Recordings([folder], site), Setup(site, Library(site, tried=models)))
    pipeline, steps, results = replay.pipeline, [], {}

    def add(name, block):
        if with_scans or not isinstance(block, Scan):
            pipeline.add(name, block)

    for output, _ in replay.run(add):
        steps += [block for block in output.inputs if isinstance(block, Steps)]
        for name, piece in output.results:
            results.setdefault(name, []).append(piece)
    return Day(site, Steps.join(steps), results, pipeline.lasting_faults())


def misfit_k(day, steps):
    """(view, channel): each single scan less what the profile of its step implies.

    Both are taken less their zenith, from 54.9 GHz up, with a thin beam and no filter width.
    """
    temperature_k = day.of("temperature_profile", "temperature_k")
    usable = np.isfinite(temperature_k[:, 0])[:, None]
    row, slot = np.nonzero(usable & (abs(steps.scan_elevation_deg - 90) > 0))
    own_zenith = steps.scan_elevation_deg[row] == 90
    zenith_k = steps.scan_tb_k[row, own_zenith.argmax(axis=1)]
    zenith_k = np.where(own_zenith.any(axis=1)[:, None], zenith_k, steps.tb_k[row])
    opaque = (steps.frequency_ghz > 54.9) & (steps.frequency_ghz < 60)
    measured_k = (steps.scan_tb_k[row, slot] - zenith_k)[:, opaque]

    percent = day.of("humidity_profile", "relative_humidity_percent")[row]
    surface_hpa = day.of("temperature_profile", "pressure_hpa")[row, 0]
    air = continued(temperature_k[row], percent, surface_hpa, day.site.altitude_m)
    absorption = shipped_absorption(tuple(steps.frequency_ghz[opaque].tolist()))
    sky = air, absorption.gas_np_km(air), absorption.frequency_ghz
    implied_k = brightness_k(*sky, steps.scan_elevation_deg[row, slot]) - brightness_k(*sky)
    return measured_k - implied_k


def vendor_scans(folder):
    """Times, heights and temperatures of the TPB files, binary or netCDF."""
    parts = []
    for path in sorted(folder.glob("*TPB*")):
        if path.suffix == ".nc":
            import netCDF4

            with netCDF4.Dataset(path) as file:
                names = "time", "altitude_layers", "temperature_profiles"
                time_s, *rest = (np.array(file[name][:]) for name in names)
                parts.append([time_s + RPG_EPOCH_S, *rest])
        else:
            parts.append(vendor_profiles(path))
    time_s, height_m, temperature_k = zip(*parts, strict=True)
    return np.concatenate(time_s), height_m[0], np.concatenate(temperature_k)


def rows_at(day, time_s):
    return np.searchsorted(day.steps.time_s, time_s, "right").clip(max=len(day.steps) - 1)


def inversions(day, folder):
    """Ours where the vendor's is over 2 K, the vendor's there, and ours from 10 to 15 UTC."""
    time_s, height_m, vendor_k = vendor_scans(folder)
    theirs_k = vendor_k[:, height_m <= 1000].max(axis=1) - vendor_k[:, 0]
    ours_k, hour = day.of("boundary_layer", "surface_inversion_k"), day.steps.time_s / 3600 % 24
    strong = theirs_k > 2
    return (
        ours_k[rows_at(day, time_s)][strong],
        theirs_k[strong],
        ours_k[(hour >= 10) & (hour <= 15)],
    )


def rms(values):
    return np.sqrt(np.nanmean(np.square(values)))


def print_beside_vendor(day, folder):
    ours_k, theirs_k, midday_k = inversions(day, folder)
    if np.isfinite(ours_k).any():
        print(
            f"  Of the vendor's {len(ours_k)} inversions over 2 K (mean {theirs_k.mean():.1f} K), "
            f"{np.mean(ours_k >= 1.5):.0%} are found at 1.5 K or more (mean "
            f"{np.nanmean(ours_k):.1f} K); the strongest from 10 to 15 UTC is "
            f"{np.nanmax(midday_k):.1f} K"
        )
    time_s, height_m, vendor_k = vendor_scans(folder)
    mean_k, sd_k = (
        np.array([np.interp(height_m, HEIGHT_M, row) for row in values[rows_at(day, time_s)]])
        for values in (day.of("temperature_profile", f"temperature{sd}_k") for sd in ("", "_sd"))
    )
    print("  | height (m) | ours less the vendor's: mean (K) | rms (K) | our sd (K) |")
    for base_m, top_m in pairwise(BAND_EDGES_M):
        band = (height_m > base_m) & (height_m <= top_m)
        apart_k = (mean_k - vendor_k)[:, band]
        cells = f"{np.nanmean(apart_k):+.2f} | {rms(apart_k):.2f} | {rms(sd_k[:, band]):.2f}"
        print(f"  | {max(base_m, 0)}-{top_m} | {cells} |")


def main(folder, site, models=None):
    folder, site = Path(folder), Site(*map(float, site.split(",")))
    scanned, plain = (replayed(folder, site, models and Path(models), use) for use in (True, False))
    for title, day in (("The zenith alone", plain), ("With scans", scanned)):
        print(f"{title}: the scans are missed by {rms(misfit_k(day, scanned.steps)):.2f} K rms")
        if any(folder.glob("*TPB*")):
            print_beside_vendor(day, folder)
        for problem in day.problems:
            print(f"  Status: {problem.text}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if 3 <= len(sys.argv) <= 4 else sys.exit(__doc__)
