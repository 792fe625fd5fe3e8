"""The figures of the comparison."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edged.science.atmosphere import HEIGHT_M
from edged.science.scores import score
from edged_drivers.blocks import Booleans
from edged_train.profile.comparison.tables import LSTM, Comparison
from edged_train.profile.scores.protocol import HUMIDITY, TEMPERATURE, sonde_cloud


def plot(comparison: Comparison, path: Path) -> None:
    truth = comparison.truth.relative_humidity_percent
    cloudy = sonde_cloud(truth)
    every = np.ones_like(cloudy)
    panels = (
        ("RH RMSE (points)", HUMIDITY, "rmse", every),
        ("RH MAE (points)", HUMIDITY, "mae", every),
        ("RH bias (points)", HUMIDITY, "bias", every),
        ("RH correlation", HUMIDITY, "correlation", every),
        ("RH RMSE, clear (points)", HUMIDITY, "rmse", ~cloudy),
        ("RH RMSE, cloudy (points)", HUMIDITY, "rmse", cloudy),
        ("Temperature RMSE (K)", TEMPERATURE, "rmse", every),
    )
    figure = Figure(figsize=(14, 9), layout="constrained")
    figure.suptitle(f"{comparison.name}: real ascents, simulated measurements")
    *profiles, scatter = figure.subplots(2, 4).flat
    for axes, (label, quantity, measure, rows) in zip(profiles, panels, strict=True):
        _by_height(axes, comparison, quantity, measure, rows)
        axes.set(xlabel=label, ylabel="Height (km)", ylim=(0, 10))
    figure.legend(*profiles[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)

    found = comparison.found[LSTM][HUMIDITY]
    slope, intercept = np.polyfit(truth.ravel(), found.ravel(), 1)
    scatter.hexbin(truth, found, gridsize=40, bins="log", cmap="Blues", extent=(0, 100, 0, 100))
    scatter.axline((0, 0), slope=1, color="black", linewidth=0.8)
    scatter.set(xlabel="Sonde RH (%)", ylabel=f"{LSTM} (%)")
    scatter.set_title(f"slope {slope:.2f}, intercept {intercept:.1f}", fontsize="medium")
    figure.savefig(path, dpi=90)


def _by_height(
    axes: Axes, comparison: Comparison, quantity: str, measure: str, rows: Booleans
) -> None:
    truth = getattr(comparison.truth, quantity)[rows]
    for method, found in comparison.found.items():
        values = getattr(score(found[quantity][rows], truth, axis=0), measure)
        if method == "climatology" and measure == "correlation":
            values = values * np.nan  # a constant has none
        style = "-" if method.startswith("LSTM") else "--"
        axes.plot(values, HEIGHT_M / 1000, style, label=method)
    axes.grid(alpha=0.3)
