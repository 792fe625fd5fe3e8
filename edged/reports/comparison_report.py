"""The comparison with radiosondes as tables, as JSON and as a picture."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np
from rich import box
from rich.table import Table

from edged.reports.comparison import BAND_TOPS_M, Comparison, Pairs

_HEADINGS = ("pairs", "bias", "RMSE", "RMSE of\nsondes' mean", "within\n1 sd", "within\n90 %")
_FORECAST_HEADINGS = (
    *("pairs", "analysis\nRMSE", "instruments\nRMSE", "forecast\nRMSE"),
    *("analysis\nbias", "analysis\nin 90 %"),
)
_BANDS_M = {f"{base}-{top}": (base, top) for base, top in pairwise((0, *BAND_TOPS_M))}
_BIAS, _RMSE, _STATED = "#b4530a", "#037995", "#d5e5ea"
_SOURCES = {"analysis": "#5b2a86", "forecast": "#6b6b6b"}

Band = tuple[float, float]


def tables(compared: Sequence[Comparison]) -> Iterator[Table]:
    for each in compared:
        name = f"{each.quantity.label} ({each.quantity.unit})"
        yield _table(
            f"{name}, instruments minus sonde", _HEADINGS, partial(_alone, each.instruments)
        )
        if sources := each.with_forecast:
            title = f"{name}, where there was a forecast"
            yield _table(title, _FORECAST_HEADINGS, partial(_side_by_side, sources))


def _table(title: str, headings: Sequence[str], cells: Callable[[Band], Sequence[str]]) -> Table:
    table = Table("height (m)", title=title, box=box.SIMPLE_HEAD, title_justify="left")
    table.collapse_padding = True
    for heading in headings:
        table.add_column(heading, justify="right")
    for name, band_m in (_BANDS_M | {"all": (0, np.inf)}).items():
        table.add_row(name, *("-" if "nan" in cell else cell for cell in cells(band_m)))
    return table


def _alone(pairs: Pairs, band_m: Band) -> Sequence[str]:
    found = pairs.between(*band_m)
    return (
        str(found.count),
        f"{found.bias:+.2f}",
        f"{found.rmse:.2f}",
        f"{pairs.baseline_rmse(*band_m):.2f}",
        f"{found.within_sd:.0%}",
        f"{found.within_90:.0%}",
    )


def _side_by_side(sources: Mapping[str, Pairs], band_m: Band) -> Sequence[str]:
    analysis = sources["analysis"].between(*band_m)
    errors = (f"{pairs.between(*band_m).rmse:.2f}" for pairs in sources.values())
    return str(analysis.count), *errors, f"{analysis.bias:+.2f}", f"{analysis.within_90:.0%}"


def as_json(compared: Sequence[Comparison]) -> dict[str, Any]:
    """For orjson with OPT_SERIALIZE_NUMPY, which writes NaN as null."""
    return {
        each.quantity.name: _scores(each.instruments)
        | {"with_forecast": {name: _scores(p) for name, p in each.with_forecast.items()} or None}
        for each in compared
    }


def _scores(pairs: Pairs) -> dict[str, Any]:
    return {
        "overall": _rounded(asdict(pairs.between(0, np.inf))),
        "by_height": {"height_m": pairs.height_m} | _rounded(asdict(pairs.by_height())),
    }


def _rounded(scores: Mapping[str, Any]) -> dict[str, Any]:
    return {name: np.round(values, 4) for name, values in scores.items()}


def draw(compared: Sequence[Comparison], title: str, file: BinaryIO, image_format: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 5.5), dpi=120, layout="constrained")
    figure.suptitle(title, weight="bold", parse_math=False)
    *panels, coverage = figure.subplots(1, len(compared) + 1, sharey=True)
    for axes, style, each in zip(panels, ("-", ":", "--"), compared, strict=False):
        quantity, pairs = each.quantity, each.instruments
        found, height_km = pairs.by_height(), pairs.height_m / 1000
        stated = pairs.stated_sd()
        axes.fill_betweenx(height_km, -stated, stated, color=_STATED, label="stated ±1 sd")
        axes.axvline(0, color="grey", linewidth=0.6)
        axes.plot(found.bias, height_km, color=_BIAS, label="bias")
        axes.plot(found.rmse, height_km, color=_RMSE, label="RMSE")
        for name, source in each.with_forecast.items():
            if name != "instruments":
                rmse = source.by_height().rmse
                axes.plot(rmse, height_km, "--", color=_SOURCES[name], label=f"RMSE, {name}")
        axes.set(title=quantity.label, xlabel=f"Retrieved minus sonde ({quantity.unit})")
        coverage.plot(
            100 * found.within_90, height_km, style, color="#17232e", label=quantity.label
        )
    panels[0].set_ylabel("Height above the instrument (km)")
    panels[0].set_ylim(bottom=0)
    lines = panels[-1].get_legend_handles_labels()
    figure.legend(*lines, loc="outside lower center", ncols=5, frameon=False)
    coverage.axvline(90, color="grey", linewidth=0.6)
    coverage.set(title="Inside the stated 90 %", xlabel="Share of launches (%)", xlim=(0, 102))
    coverage.legend(loc="upper left", frameon=False)
    figure.savefig(file, format=image_format)
