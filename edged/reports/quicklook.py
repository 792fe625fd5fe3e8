"""A day as one picture. It needs matplotlib, which is optional."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from edged.archive.layout import Day
from edged.messages.encoding import iso_time
from edged.products.product import Results
from edged.reports.colours import GAP_COLOURS, HUMIDITY_COLOURS, TEMPERATURE_COLOURS
from edged.science.days import DAY_S
from edged.science.flags import Flag
from edged.science.steps import STEP_S
from edged_drivers.blocks import Floats, Integers

_STEPS = DAY_S // STEP_S
_EDGES_H = np.linspace(0, 24, _STEPS + 1)
_MIDDLES_H = (_EDGES_H[1:] + _EDGES_H[:-1]) / 2
_ZERO_CELSIUS_K = 273.15
_BRIDGED_STEPS = 4  # a radiometer's scans leave steps empty, which are no gap
_INK = "#17232e"


def draw_day(day: Day, file: BinaryIO, image_format: str) -> None:
    figure = Figure(figsize=(12, 9), dpi=120, layout="constrained")
    humidity, temperature, vapour, liquid = figure.subplots(
        4, sharex=True, height_ratios=(3, 3, 1.2, 1.2)
    )
    name = day.identity.name or day.identity.id
    figure.suptitle(f"{name}, {iso_time(day.start_s)[:10]}", weight="bold", parse_math=False)
    _draw_profiles(figure, humidity, temperature, day)
    _draw_column(vapour, day, "iwv_kg_m2", "iwv_sd_kg_m2", "Water vapour\n(kg/m²)", "#037995")
    _draw_column(liquid, day, "lwp_g_m2", "lwp_sd_g_m2", "Liquid water\n(g/m²)", "#4d3a8b")
    key = _draw_gaps((humidity, temperature), day) + _draw_cloud((humidity, temperature), day)
    if key:
        figure.legend(handles=key, loc="outside lower center", ncols=6, frameon=False)
    liquid.set(xlim=(0, 24), xticks=range(0, 25, 3), xlabel="Time (hours, UTC)")
    figure.align_ylabels()
    figure.savefig(file, format=image_format)


def _columns(day: Day, piece: Results) -> Integers:
    return np.asarray(np.ceil((piece.time_s - day.start_s) / STEP_S) - 1, np.int64)


def _by_step(day: Day, product: str, name: str) -> Floats:
    """A variable with a row for every step of the day."""
    pieces = day.results.get(product, ())
    whole = np.full((_STEPS, *(pieces[0].values[name].shape[1:] if pieces else ())), np.nan)
    for piece in pieces:
        whole[_columns(day, piece)] = piece.values[name]
    return whole


def _field(day: Day, product: str, name: str, height_m: Floats) -> Floats:
    """On even heights, since the grid can change within a day."""
    field = np.full((len(height_m), _STEPS), np.nan)
    for piece in day.results.get(product, ()):
        for column, values in zip(_columns(day, piece), piece.values[name], strict=True):
            if (known := ~np.isnan(values)).any():
                levels_m = piece.axes["height_m"][known]
                field[:, column] = np.interp(height_m, levels_m, values[known], right=np.nan)
    return field


def _draw_profiles(figure: Figure, humidity: Axes, temperature: Axes, day: Day) -> None:
    grids = [piece.axes["height_m"] for piece in day.results.get("humidity_profile", ())]
    height_m = np.linspace(0, max((grid[-1] for grid in grids), default=10_000), 400)
    percent = _field(day, "humidity_profile", "relative_humidity_percent", height_m)
    celsius = _field(day, "temperature_profile", "temperature_k", height_m) - _ZERO_CELSIUS_K
    known = celsius[~np.isnan(celsius)]
    limits = (known.min(), known.max()) if known.size else (-60, 30)
    degrees = MaxNLocator(20, steps=(1, 2, 5, 10)).tick_values(*limits)
    for axes, field, colours, levels, label in (
        (humidity, percent, HUMIDITY_COLOURS, np.arange(0, 101, 5), "Relative humidity (%)"),
        (temperature, celsius, TEMPERATURE_COLOURS, degrees, "Temperature (°C)"),
    ):
        image = axes.imshow(
            field,
            cmap=LinearSegmentedColormap.from_list("", colours),
            norm=BoundaryNorm(levels, 256, clip=True),
            origin="lower",
            extent=(0, 24, 0, height_m[-1] / 1000),
            aspect="auto",
            interpolation="nearest",
        )
        axes.set(ylabel="Height above station (km)", ylim=(0, height_m[-1] / 1000))
        figure.colorbar(image, label=label, pad=0.01, ticks=MaxNLocator(steps=(1, 2, 5, 10)))


def _draw_column(axes: Axes, day: Day, name: str, sd_name: str, label: str, colour: str) -> None:
    values, sds = (_by_step(day, "column", key) for key in (name, sd_name))
    shown = np.zeros(_STEPS, np.bool_)
    for piece in day.results.get("column", ()):
        shown[_columns(day, piece)] = piece.flags & Flag.TOO_FEW_SAMPLES == 0
    # An empty step is drawn, as a break in the line, only where it is part of a longer silence.
    shown |= np.convolve(shown, np.ones(_BRIDGED_STEPS))[:_STEPS] == 0
    hours, values, sds = _MIDDLES_H[shown], values[shown], sds[shown]
    axes.fill_between(hours, values - sds, values + sds, color=colour, alpha=0.2, linewidth=0)
    axes.plot(hours, values, color=colour, linewidth=1)
    axes.set_ylabel(label)
    axes.grid(alpha=0.3)


def _draw_gaps(pictures: Sequence[Axes], day: Day) -> list[Patch]:
    unexplained = np.zeros(_STEPS, np.bool_)
    flags = np.zeros(_STEPS, int)
    for piece in day.results.get("humidity_profile", ()):
        unexplained[_columns(day, piece)] = ~piece.usable
        flags[_columns(day, piece)] = piece.flags
    key = []
    for reason, colour in GAP_COLOURS.items():
        steps = unexplained & (flags & Flag[reason.upper()] != 0)
        unexplained &= ~steps
        if steps.any():
            key.append(Patch(color=colour, label=reason.replace("_", " ").capitalize()))
            for axes in pictures:
                heights = steps * axes.get_ylim()[1]
                axes.stairs(heights, _EDGES_H, fill=True, color=colour, linewidth=0)
    return key


def _draw_cloud(pictures: Sequence[Axes], day: Day) -> list[Patch]:
    if not day.results.get("cloud_layers"):
        return []
    bases_km, tops_km = (_by_step(day, "cloud_layers", key).T / 1000 for key in ("base_m", "top_m"))
    for axes in pictures:
        for base_km, top_km in zip(bases_km, tops_km, strict=True):
            axes.fill_between(
                _MIDDLES_H,
                base_km,
                top_km,
                step="mid",
                facecolor="none",
                edgecolor="white",
                hatch="///",
                linewidth=0,
            )
            for edge_km in (base_km, top_km):
                axes.hlines(edge_km, _EDGES_H[:-1], _EDGES_H[1:], color=_INK, linewidth=1.2)
    return [Patch(facecolor="white", edgecolor=_INK, hatch="///", label="Radar echo, base to top")]
