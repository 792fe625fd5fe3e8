"""Layers of cloud and precipitation in radar profiles, told from specks and insects."""

import numpy as np

from edged.science.steps import GATE_HEIGHT_M, GATE_M
from edged_drivers.blocks import Booleans, Floats

LEAST_GAP_M = 150  # echoes closer than this are one layer
LEAST_GATES = 3  # the pulse smears one point target over two
FAINTEST_PEAK_DBZ = -45  # below this are haze, pollen and clutter
CALIBRATION_DB = 3  # an edge is as uncertain as such a change of sensitivity would move it

# Without depolarisation, only their grain gives insects away: the lowest kilometres hold several
# separate echoes with sharp peaks. The figures come from KAZR and MIRA profiles with and without.
INSECT_CEILING_M = 4000
INSECT_STRONGEST_DBZ = -10
SWARM_ECHOES = 3
SWARM_PEAKS = 2
PEAK_DB = 4
_FLOOR_DBZ = -60


def find_layers(dbz: Floats) -> tuple[dict[str, Floats], Booleans]:
    """A row for each layer of (step, gate) profiles, and the steps in which insects were dropped.

    Layers are in the order of their `step`, then of height.
    """
    step, gate = np.nonzero(np.isfinite(dbz))
    echo_dbz = dbz[step, gate]
    starts = (np.diff(step, prepend=-1) > 0) | (np.diff(gate, prepend=0) > LEAST_GAP_M / GATE_M)
    first = np.flatnonzero(starts)
    gates = np.diff(first, append=len(gate))
    base, top = gate[first], gate[first + gates - 1]
    peak_dbz = np.maximum.reduceat(echo_dbz, first)

    firm = echo_dbz > np.repeat(np.minimum.reduceat(echo_dbz, first), gates) + CALIBRATION_DB
    firm_base = np.minimum.reduceat(np.where(firm, gate, dbz.shape[1]), first)
    firm_top = np.maximum.reduceat(np.where(firm, gate, -1), first)
    fringes = np.where(firm_top < 0, 0, [firm_base - base, top - firm_top])
    base_sd_m, top_sd_m = GATE_M * np.hypot(fringes, 0.5)

    layers = {
        "step": step[first],
        "base_m": GATE_HEIGHT_M[base] - GATE_M / 2,
        "base_sd_m": base_sd_m,
        "top_m": GATE_HEIGHT_M[top] + GATE_M / 2,
        "top_sd_m": top_sd_m,
        "peak_dbz": peak_dbz,
    }
    weak_and_low = (layers["top_m"] < INSECT_CEILING_M) & (peak_dbz < INSECT_STRONGEST_DBZ)
    insects = weak_and_low & _swarming(dbz)[step[first]]
    cloud = (gates >= LEAST_GATES) & (peak_dbz >= FAINTEST_PEAK_DBZ) & ~insects
    dropped = np.isin(np.arange(len(dbz)), step[first][insects])
    return {name: column[cloud] for name, column in layers.items()}, dropped


def _swarming(dbz: Floats) -> Booleans:
    low = np.maximum(dbz[:, GATE_HEIGHT_M < INSECT_CEILING_M], _FLOOR_DBZ)
    echoes = np.diff((low > _FLOOR_DBZ).astype(np.int8), axis=1, prepend=0) > 0
    middle, below, above = low[:, 2:-2], low[:, 1:-3], low[:, 3:-1]
    around = np.maximum(np.minimum(low[:, :-4], below), np.minimum(low[:, 4:], above))
    peaks = (middle >= below) & (middle > above) & (middle >= around + PEAK_DB)
    return np.asarray((echoes.sum(axis=1) >= SWARM_ECHOES) & (peaks.sum(axis=1) >= SWARM_PEAKS))
