"""The comparison with radiosondes as tables, as JSON and as a picture."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np
from rich import box
from rich.table import Table

from edged.reports.comparison import BAND_TOPS_M, Pairs, Quantity

Compared = Mapping[Quantity, Pairs]

_HEADINGS = ("pairs", "bias", "RMSE", "RMSE of\nsondes' mean", "within\n1 sd", "within\n90 %")
_BIAS, _RMSE, _STATED = "#b4530a", "#037995", "#d5e5ea"


def tables(compared: Compared) -> Iterator[Table]:
    for quantity, pairs in compared.items():
        title = f"{quantity.label} ({quantity.unit}), retrieved less sonde"
        table = Table("height (m)", title=title, box=box.SIMPLE_HEAD, title_justify="left")
        for heading in _HEADINGS:
            table.add_column(heading, justify="right")
        bands = {f"{base}-{top}": (base, top) for base, top in pairwise((0, *BAND_TOPS_M))}
        for name, band_m in (bands | {"all": (0, np.inf)}).items():
            found = pairs.between(*band_m)
            cells = (
                f"{found.bias:+.2f}",
                f"{found.rmse:.2f}",
                f"{pairs.baseline_rmse(*band_m):.2f}",
                f"{found.within_sd:.0%}",
                f"{found.within_90:.0%}",
            )
            table.add_row(name, str(found.count), *("-" if "nan" in c else c for c in cells))
        yield table


def as_json(compared: Compared) -> dict[str, Any]:
    """For orjson with OPT_SERIALIZE_NUMPY, which writes NaN as null."""
    return {
        quantity.name: {
            "overall": _rounded(asdict(pairs.between(0, np.inf))),
            "by_height": {"height_m": pairs.height_m} | _rounded(asdict(pairs.by_height())),
        }
        for quantity, pairs in compared.items()
    }


def _rounded(scores: Mapping[str, Any]) -> dict[str, Any]:
    return {name: np.round(values, 4) for name, values in scores.items()}


def draw(compared: Compared, title: str, file: BinaryIO, image_format: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 5.5), dpi=120, layout="constrained")
    figure.suptitle(title, weight="bold", parse_math=False)
    *panels, coverage = figure.subplots(1, len(compared) + 1, sharey=True)
    styles = ("-", ":", "--")
    for axes, style, (quantity, pairs) in zip(panels, styles, compared.items(), strict=True):
        found, height_km = pairs.by_height(), pairs.height_m / 1000
        stated = pairs.stated_sd()
        axes.fill_betweenx(height_km, -stated, stated, color=_STATED, label="stated ±1 sd")
        axes.axvline(0, color="grey", linewidth=0.6)
        axes.plot(found.bias, height_km, color=_BIAS, label="bias")
        axes.plot(found.rmse, height_km, color=_RMSE, label="RMSE")
        axes.set(title=quantity.label, xlabel=f"Retrieved less sonde ({quantity.unit})")
        coverage.plot(
            100 * found.within_90, height_km, style, color="#17232e", label=quantity.label
        )
    panels[0].set_ylabel("Height above the instrument (km)")
    panels[0].set_ylim(bottom=0)
    panels[1].legend(loc="upper right", frameon=False)
    coverage.axvline(90, color="grey", linewidth=0.6)
    coverage.set(title="Inside the stated 90 %", xlabel="Share of launches (%)", xlim=(0, 102))
    coverage.legend(loc="upper left", frameon=False)
    figure.savefig(file, format=image_format)
