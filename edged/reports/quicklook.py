"""A day as one picture. It needs matplotlib, which is optional."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, MultipleLocator

from edged.archive.layout import Day
from edged.messages.encoding import iso_time
from edged.products.product import Results
from edged.reports.colours import GAP_COLOURS, HUMIDITY_COLOURS, TEMPERATURE_COLOURS
from edged.science.days import DAY_S
from edged.science.flags import Flag
from edged.science.steps import STEP_S
from edged.science.thermodynamics import FREEZING_K
from edged_drivers.blocks import Booleans, Floats, Integers

_STEPS = DAY_S // STEP_S
_EDGES_H = np.linspace(0, 24, _STEPS + 1)
_MIDDLES_H = (_EDGES_H[1:] + _EDGES_H[:-1]) / 2
_BRIDGED_STEPS = 4  # a radiometer's scans leave steps empty, which are no gap
_INK = "#17232e"
_TICKS_H = (1 / 60, 1 / 12, 1 / 6, 0.25, 0.5, 1, 2, 3)
_FIELDS = [  # product, variable and label. Only those that the station has are drawn
    ("humidity_profile", "relative_humidity_percent", "Relative humidity (%)"),
    ("temperature_profile", "temperature_k", "Temperature (°C)"),
]
_COLUMNS = (
    ("iwv_kg_m2", "iwv_sd_kg_m2", "Water vapour\n(kg/m²)", "#037995"),
    ("lwp_g_m2", "lwp_sd_g_m2", "Liquid water\n(g/m²)", "#4d3a8b"),
)
_HALO = {"lw": 1.2, "path_effects": [withStroke(linewidth=2.5, foreground="white")]}
_HEIGHTS: tuple[tuple[str, str, str, dict[str, Any]], ...] = (  # product, variable, label and style
    ("boundary_layer", "mixing_height_m", "Mixing height", {"color": "#d7191c", **_HALO}),
    (
        "boundary_layer",
        "surface_inversion_top_m",
        "Top of the surface inversion",
        {"color": _INK, **_HALO},
    ),
    (
        "column",
        "cloud_base_m",
        "Infrared cloud base",
        {"color": "#ff7f00", "marker": ".", "ms": 5, "ls": ""},
    ),
)


def draw_day(
    day: Day,
    file: BinaryIO,
    image_format: str,
    hours: tuple[float, float] = (0, 24),
    top_m: float | None = None,
) -> None:
    """The scales fit what is shown: the `hours` of the day, up to `top_m`."""
    shown = (_EDGES_H[1:] > hours[0]) & (_EDGES_H[:-1] < hours[1])
    figure = Figure(figsize=(12, 9), dpi=120, layout="constrained")
    fields = [field for field in _FIELDS if day.results.get(field[0])] or _FIELDS[:1]
    columns = _COLUMNS if day.results.get("column") else ()
    ratios = [3] * len(fields) + [1.2] * len(columns)
    panels = list(
        figure.subplots(len(ratios), sharex=True, height_ratios=ratios, squeeze=False).flat
    )
    pictures = panels[: len(fields)]
    name = day.identity.name or day.identity.id
    figure.suptitle(f"{name}, {iso_time(day.start_s)[:10]}", weight="bold", parse_math=False)
    grids = [piece.axes["height_m"] for piece in day.results.get(fields[0][0], ())]
    height_m = np.linspace(0, top_m or max((grid[-1] for grid in grids), default=10_000), 400)
    for axes, field in zip(pictures, fields, strict=True):
        _draw_profile(axes, day, shown, height_m, *field)
    for axes, column in zip(panels[len(fields) :], columns, strict=True):
        _draw_column(axes, day, shown, *column)
    key = [
        *_draw_gaps(pictures, day, shown),
        *_draw_cloud(pictures, day),
        *_draw_heights(pictures, day, shown),
    ]
    if key:
        figure.legend(handles=key, loc="outside lower center", ncols=5, frameon=False)
    panels[-1].set(xlim=hours, xlabel="Time (UTC)")
    tick_h = next(tick_h for tick_h in _TICKS_H if 8 * tick_h >= hours[1] - hours[0])
    panels[-1].xaxis.set_major_locator(MultipleLocator(tick_h))
    panels[-1].xaxis.set_major_formatter(
        lambda h, _: "{:02}:{:02}".format(*divmod(round(60 * h), 60))
    )
    figure.align_ylabels()
    figure.savefig(file, format=image_format)


def _step_numbers(day: Day, piece: Results) -> Integers:
    return np.asarray(np.ceil((piece.time_s - day.start_s) / STEP_S) - 1, np.int64)


def _by_step(day: Day, product: str, name: str) -> Floats:
    """A variable with a row for every step of the day."""
    pieces = day.results.get(product, ())
    whole = np.full((_STEPS, *(pieces[0].values[name].shape[1:] if pieces else ())), np.nan)
    for piece in pieces:
        whole[_step_numbers(day, piece)] = piece.values[name]
    return whole


def _field(day: Day, product: str, name: str, height_m: Floats) -> Floats:
    """On even heights, since the grid can change within a day."""
    field = np.full((len(height_m), _STEPS), np.nan)
    for piece in day.results.get(product, ()):
        for column, values in zip(_step_numbers(day, piece), piece.values[name], strict=True):
            if (known := ~np.isnan(values)).any():
                levels_m = piece.axes["height_m"][known]
                field[:, column] = np.interp(height_m, levels_m, values[known], right=np.nan)
    return field


def _draw_profile(
    axes: Axes, day: Day, shown: Booleans, height_m: Floats, product: str, name: str, label: str
) -> None:
    field = _field(day, product, name, height_m)
    colours, levels = HUMIDITY_COLOURS, list(np.arange(0.0, 101, 5))
    if name == "temperature_k":
        field -= FREEZING_K
        known = field[~np.isnan(field) & shown]
        limits = (known.min(), known.max()) if known.size else (-60, 30)
        colours = TEMPERATURE_COLOURS
        levels = list(MaxNLocator(20, steps=(1, 2, 5, 10)).tick_values(*limits))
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
    axes.figure.colorbar(image, label=label, pad=0.01, ticks=MaxNLocator(steps=(1, 2, 5, 10)))


def _draw_column(
    axes: Axes, day: Day, period: Booleans, name: str, sd_name: str, label: str, colour: str
) -> None:
    values, sds = (_by_step(day, "column", key) for key in (name, sd_name))
    shown = np.zeros(_STEPS, np.bool_)
    for piece in day.results.get("column", ()):
        shown[_step_numbers(day, piece)] = piece.flags & Flag.TOO_FEW_SAMPLES == 0
    # An empty step is drawn, as a break in the line, only where it is part of a longer silence.
    shown |= np.convolve(shown, np.ones(_BRIDGED_STEPS))[:_STEPS] == 0
    shown &= period
    hours, values, sds = _MIDDLES_H[shown], values[shown], sds[shown]
    axes.fill_between(hours, values - sds, values + sds, color=colour, alpha=0.2, linewidth=0)
    axes.plot(hours, values, color=colour, linewidth=1)
    axes.set_ylabel(label)
    axes.grid(alpha=0.3)


def _draw_gaps(pictures: Sequence[Axes], day: Day, shown: Booleans) -> list[Patch]:
    unexplained = np.zeros(_STEPS, np.bool_)
    flags = np.zeros(_STEPS, int)
    for piece in day.results.get("temperature_profile", ()):
        unexplained[_step_numbers(day, piece)] = ~piece.usable
        flags[_step_numbers(day, piece)] = piece.flags
    key = []
    for reason, colour in GAP_COLOURS.items():
        steps = shown & unexplained & (flags & Flag[reason.upper()] != 0)
        unexplained &= ~steps
        if steps.any():
            key.append(Patch(color=colour, label=reason.replace("_", " ").capitalize()))
            for axes in pictures:
                heights = steps * axes.get_ylim()[1]
                axes.stairs(heights, _EDGES_H, fill=True, color=colour, linewidth=0)
    return key


def _draw_heights(pictures: Sequence[Axes], day: Day, shown: Booleans) -> list[Artist]:
    key: list[Artist] = []
    for product, name, label, style in _HEIGHTS:
        height_km = _by_step(day, product, name) / 1000
        if product == "boundary_layer":
            height_km[height_km == 0] = np.nan  # there is none
        if (height_km[shown] < pictures[0].get_ylim()[1]).any():
            for axes in pictures:
                (line,) = axes.plot(_MIDDLES_H, height_km, label=label, **style)
            key.append(line)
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
