"""What model cards and manifests share: intervals, tables and regions."""

import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edged.models.manifest import Region
from edged.science.site import Site
from edged_drivers.blocks import Floats

RESAMPLES = 2000
WORLD = Region(latitude=(-90, 90), longitude=(-180, 180), altitude_m=(-500, 9000))


def bootstrap_interval(
    groups: NDArray[Any], terms: Sequence[ArrayLike], score: Callable[..., Floats]
) -> tuple[float, float]:
    """The 90 % interval of `score(*sums of the terms)`, resampling whole groups such as days.

    For a mean absolute error: `bootstrap_interval(day, [abs(error), ones], np.divide)`.
    """
    labels, group = np.unique(groups, return_inverse=True)
    sums = [np.bincount(group, np.asarray(term, np.float64)) for term in terms]
    draws = np.random.default_rng(0).integers(len(labels), size=(RESAMPLES, len(labels)))
    low, high = np.nanquantile(score(*(each[draws].sum(axis=1) for each in sums)), [0.05, 0.95])
    return float(low), float(high)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(str(cell).replace("|", "/").split()) for cell in line) + " |"
        for line in lines
    )


def command_line() -> str:
    return shlex.join(["edged-train", *sys.argv[1:]])


def iso_date(time_s: float) -> str:
    return str(np.datetime64(int(time_s), "s").astype("datetime64[D]"))


def region_around(site: Site, reach_deg: float, reach_m: float) -> Region:
    return Region(
        latitude=(round(site.latitude - reach_deg, 2), round(site.latitude + reach_deg, 2)),
        longitude=(round(site.longitude - reach_deg, 2), round(site.longitude + reach_deg, 2)),
        altitude_m=(round(site.altitude_m - reach_m), round(site.altitude_m + reach_m)),
    )
