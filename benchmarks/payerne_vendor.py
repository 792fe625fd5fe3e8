"""The measured Payerne day: edged's products beside those of the radiometer's own software.

    python benchmarks/payerne_vendor.py PAYERNE_FOLDER [day.png]

The vendor's retrieval is no truth, so these are differences, not errors.
"""

import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import orjson

from edged.science.scores import score
from edged.science.steps import STEP_S, WINDOW_S

SITE = "46.813,6.943,491"
HEAVY_CLOUD_S = (4 * 3600 + 55 * 60, 6 * 3600 + 10 * 60)  # of the day
BAND_EDGES_M = (-1, 0, 500, 1000, 2000, 3000, 5000, 7500, 10_000)
RPG_EPOCH_S = 978_307_200
HEADER_BYTES = 24


class Replay:
    """What `edged replay` prints for a folder, as arrays."""

    def __init__(self, folder, site=SITE):
        edged = Path(sys.executable).with_name("edged")
        command = [edged, "replay", folder, "--site", site, "--jsonl"]
        lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
        self.messages = [orjson.loads(line) for line in lines]

    def of(self, product):
        return [message for message in self.messages if message["product"] == product]

    def fair(self, product):
        """The messages of full windows outside the heavy cloud."""
        first_s = times_s(self.messages)[0] - STEP_S
        found = self.of(product)
        end_s, start_s = times_s(found), times_s(found, "window_start")
        cloud = (end_s % 86_400 > HEAVY_CLOUD_S[0]) & (end_s % 86_400 <= HEAVY_CLOUD_S[1])
        return [found[row] for row in np.flatnonzero((start_s >= first_s) & ~cloud)]


def times_s(messages, key="time"):
    return np.array([message[key][:-1] for message in messages], "M8[s]").astype(float)


def usable(messages):
    return [message for message in messages if message["quality"]["usable"]]


def values(messages, name):
    return np.array([message[name] for message in messages], float)


def vendor_column(path):
    """Times and values of an IWV or LWP file."""
    layout = [("time", "<i4"), ("flag", "u1"), ("value", "<f4"), ("angle", "<i4")]
    records = np.frombuffer(path.read_bytes(), layout, offset=HEADER_BYTES)
    return records["time"] + RPG_EPOCH_S, records["value"]


def vendor_profiles(path):
    """Times, heights and each block of a TPC or HPC file. HPC has g/m3, then %."""
    data = path.read_bytes()
    count, levels = np.frombuffer(data, "<i4", 7)[[1, 6]]
    height_m = np.frombuffer(data, "<i4", levels, HEADER_BYTES + 4)
    layout = np.dtype([("time", "<i4"), ("flag", "u1"), ("value", "<f4", levels)])
    starts = range(HEADER_BYTES + 4 + 4 * levels, len(data), count * layout.itemsize + 8)
    blocks = [np.frombuffer(data, layout, count, start) for start in starts]
    return blocks[0]["time"] + RPG_EPOCH_S, height_m, *(block["value"] for block in blocks)


def period_means(time_s, samples, end_s, length_s):
    bounds = np.searchsorted(time_s, [end_s - length_s, end_s], side="right").T
    nothing = np.nan * samples[0]
    return np.array([samples[a:b].mean(axis=0) if b > a else nothing for a, b in bounds])


def column_beside_vendor(folder, columns, name, suffix):
    vendor = vendor_column(next(folder.glob(f"*.{suffix}")))
    return values(columns, name), period_means(*vendor, times_s(columns), STEP_S)


def profiles_beside_vendor(folder, replay):
    """By name: the vendor's heights, then ours, the vendor's and our sd as (window, height)."""
    time_s, height_m, absolute, relative = vendor_profiles(next(folder.glob("*.HPC")))
    kelvin_s, kelvin_m, kelvin = vendor_profiles(next(folder.glob("*[0-9].TPC")))
    wanted = (
        ("humidity_profile", "relative_humidity", "percent", time_s, height_m, relative),
        ("humidity_profile", "absolute_humidity", "g_m3", time_s, height_m, absolute),
        ("temperature_profile", "temperature", "k", kelvin_s, kelvin_m, kelvin),
    )
    found = {}
    for product, name, unit, vendor_s, vendor_m, vendor in wanted:
        ours = usable(replay.fair(product))
        mean, sd = (
            np.array([np.interp(vendor_m, each["height_m"], each[key]) for each in ours])
            for key in (f"{name}_{unit}", f"{name}_sd_{unit}")
        )
        theirs = period_means(vendor_s, vendor, times_s(ours), WINDOW_S)
        found[f"{name}_{unit}"] = vendor_m, mean, theirs, sd
    return found


def print_report(folder, replay):
    windows = replay.fair("humidity_profile")
    flagged = [message for message in windows if message["quality"]["flags"]]
    print(f"{len(windows)} full windows: {len(usable(windows))} usable, {len(flagged)} flagged")
    columns = usable(replay.fair("column"))
    found = score(*column_beside_vendor(folder, columns, "iwv_kg_m2", "IWV"))
    print(f"Vapour column less the vendor's: mean {found.bias:+.2f}, rms {found.rmse:.2f} kg/m2")
    liquid = values(columns, "lwp_g_m2")[times_s(columns) % 86_400 > HEAVY_CLOUD_S[1]]
    print(f"Liquid path after the cloud: mean {liquid.mean():+.1f}, sd {liquid.std():.1f} g/m2")
    ours = usable(windows)
    sums = np.trapezoid(values(ours, "absolute_humidity_g_m3"), ours[0]["height_m"]) / 1000
    means = period_means(times_s(columns), values(columns, "iwv_kg_m2"), times_s(ours), WINDOW_S)
    found = score(sums, means)
    print(f"Profile's sum less our column: mean {found.bias:+.2f}, rms {found.rmse:.2f} kg/m2\n")

    compared = profiles_beside_vendor(folder, replay)
    print("| height (m) |", " | ".join(f"{name}: mean | rms | our sd" for name in compared), "|")
    for base_m, top_m in [*pairwise(BAND_EDGES_M), (-1, BAND_EDGES_M[-1])]:
        cells = [f"{max(base_m, 0)}-{top_m}"]
        for height_m, mean, theirs, sd in compared.values():
            band = (height_m > base_m) & (height_m <= top_m)
            found = score(mean[:, band], theirs[:, band])
            stated = np.sqrt(np.mean(sd[:, band] ** 2))
            cells += [f"{found.bias:+.1f}", f"{found.rmse:.1f}", f"{stated:.1f}"]
        print("|", " | ".join(cells), "|")


def draw(folder, replay, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 9), dpi=100, layout="constrained")
    panels = figure.subplots(3, 3, width_ratios=(3, 3, 1.6))
    time_s, height_m, absolute, relative = vendor_profiles(next(folder.glob("*.HPC")))
    ours, columns = usable(replay.of("humidity_profile")), usable(replay.of("column"))
    compared, midnight_s = profiles_beside_vendor(folder, replay), time_s[0] // 86_400 * 86_400
    end_s = times_s(ours)
    rows = (
        ("relative_humidity_percent", "Relative humidity (%)", relative, 100),
        ("absolute_humidity_g_m3", "Absolute humidity (g/m³)", absolute, 13),
    )
    for (left, middle, right), (name, label, vendor, most) in zip(panels, rows, strict=False):
        theirs = period_means(time_s, vendor, end_s, WINDOW_S)
        fields = ((left, ours[0]["height_m"], values(ours, name)), (middle, height_m, theirs))
        for (axes, metres, field), title in zip(fields, ("edged", "vendor"), strict=True):
            grid = ((end_s - midnight_s) / 3600, np.divide(metres, 1000), field.T)
            mesh = axes.pcolormesh(*grid, vmin=0, vmax=most, cmap="YlGnBu", shading="gouraud")
            axes.set(title=title, xlabel="Hour (UTC)", ylabel="Height (km)")
        figure.colorbar(mesh, ax=middle, label=label)
        _, mean, theirs, sd = (np.nanmean(part, axis=0) for part in compared[name])
        right.fill_betweenx(height_m / 1000, mean - sd, mean + sd, alpha=0.2)
        right.plot(mean, height_m / 1000, theirs, height_m / 1000)
        right.set(title="Mean of the day", xlabel=label)
        right.legend(["±1 sd", "edged", "vendor"])
    series = (("iwv_kg_m2", "IWV", "Vapour (kg/m²)"), ("lwp_g_m2", "LWP", "Liquid (g/m²)"))
    for axes, (name, suffix, label) in zip(panels[2], series, strict=False):
        both = np.transpose(column_beside_vendor(folder, columns, name, suffix))
        axes.plot((times_s(columns) - midnight_s) / 3600, both, linewidth=0.8)
        axes.set(xlabel="Hour (UTC)", ylabel=label, xlim=(0, 24))
        axes.legend(["edged", "vendor"])
    panels[2, 1].set_yscale("symlog", linthresh=50)
    height_m, mean, theirs, _ = compared["temperature_k"]
    panels[2, 2].plot(mean.mean(0), height_m / 1000, np.nanmean(theirs, 0), height_m / 1000)
    panels[2, 2].set(xlabel="Temperature (K)", ylabel="Height (km)")
    figure.savefig(path)


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 3:
        sys.exit(__doc__)
    day = Path(sys.argv[1])
    replayed = Replay(day)
    print_report(day, replayed)
    if sys.argv[2:]:
        draw(day, replayed, sys.argv[2])
