"""What every cloud radar's driver does to its gates, so that only weather is left.

Each profile is judged alone, so the result does not depend on how profiles are put into files.
"""

import numpy as np

from edged_drivers.blocks import Booleans, Floats, Integers
from edged_drivers.errors import DriverError
from edged_drivers.samples import Radar

FINISHED_HOUR_WAIT_S = 4500.0  # an hourly file, and a quarter of an hour to process and copy it
HYDROMETEOR_DEPOLARISATION_DB = -30.0  # what encoders write
MAX_GATES = 4096

_MOST_TILT_DEG = 2.0
_HIGHEST_GATE_M = 50_000
_STRONGEST_DBZ = 90.0  # more is damage
# In the KAZR sample insects depolarise by -15 dB or more and reach 3.5 km; ice gives -23 dB.
_INSECT_DB, _SURELY_NO_INSECT_DB = -15.0, -21.0
# Equal power in both receivers is noise, or a radar that sends both polarisations at once.
_NO_DEPOLARISATION_DB = -1.5
_INSECT_CEILING_M = 4000.0
_INSECT_STRONGEST_DBZ = -5.0  # stronger echo that depolarises is melting snow
_INSECT_SHARE = 0.15  # of an echo's gates whose depolarisation is known
_ROWS_AT_ONCE = 512


def is_vertical(elevation_deg: Floats) -> Booleans:
    return abs(elevation_deg - 90) <= _MOST_TILT_DEG


def profiles(
    time_s: Floats,
    range_m: Floats,
    dbz: Floats,
    is_measured: Booleans,
    depolarisation_db: Floats | None = None,
) -> Radar:
    """A block from gates that are NaN or -inf where there is no echo. It takes over `dbz`.

    Depolarisation is NaN where the echo is too weak for it. Without any, insects stay.
    """
    if not (1 <= len(range_m) <= MAX_GATES and (np.diff(range_m) > 0).all()):
        raise DriverError(f"it is corrupt: it needs 1 to {MAX_GATES} gates at rising ranges")
    if not -_HIGHEST_GATE_M < range_m[0] <= range_m[-1] < _HIGHEST_GATE_M:
        raise DriverError(f"it is corrupt: its gates lie at {range_m[0]:g} to {range_m[-1]:g} m")
    dbz = dbz.astype(np.float32, copy=False)
    for start in range(0, len(dbz), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        np.copyto(dbz[rows], -np.inf, where=np.isnan(dbz[rows]))
        np.copyto(dbz[rows], np.nan, where=dbz[rows] > _STRONGEST_DBZ)
        if depolarisation_db is not None:
            _clear_insects_and_specks(dbz[rows], depolarisation_db[rows], range_m)
    dbz[~is_measured] = np.nan
    return Radar(time_s=time_s, height_m=range_m.astype(np.float64), reflectivity_dbz=dbz)


def _clear_insects_and_specks(dbz: Floats, depolarisation_db: Floats, height_m: Floats) -> None:
    """An echo, meaning a run of adjacent gates, stays or goes as a whole.

    Depolarisation can be measured only in its stronger gates, and those speak for the rest.
    """
    is_echo = dbz > -np.inf
    at = np.flatnonzero(is_echo)
    if not len(at):
        return
    gate = at % len(height_m)
    firsts = np.flatnonzero((np.diff(at, prepend=-2) > 1) | (gate == 0))
    gates = np.diff(firsts, append=len(at))
    z, ratio_db = np.exp(dbz[is_echo] * np.float32(np.log(10) / 10)), depolarisation_db[is_echo]
    ratio_db[ratio_db > _NO_DEPOLARISATION_DB] = np.nan

    def count(is_so: Booleans) -> Integers:
        return np.add.reduceat(is_so, firsts, dtype=np.int32)

    peak_z = np.maximum.reduceat(z, firsts)
    is_low = height_m[gate[firsts + gates - 1]] < _INSECT_CEILING_M
    is_swarm = count(ratio_db >= _INSECT_DB) > _INSECT_SHARE * count(~np.isnan(ratio_db))
    # One insect is a point, which the pulse smears over a few gates. Cloud fills three or more.
    is_point = (gates == 1) | (is_low & (np.add.reduceat(z, firsts) < 3 * peak_z))
    is_speck = is_point & (count(ratio_db < _SURELY_NO_INSECT_DB) == 0)
    is_weak = peak_z < 10 ** (_INSECT_STRONGEST_DBZ / 10)
    dbz.flat[at[np.repeat(is_weak & ((is_low & is_swarm) | is_speck), gates)]] = -np.inf


def stored_dbz(block: Radar, empty: float) -> Floats:
    """For encoders: `empty` where there is no echo, and 0 dBZ as -0, unlike unwritten bytes."""
    dbz = block.reflectivity_dbz
    return np.where(dbz > -np.inf, np.where(dbz == 0, -0.0, dbz), empty).astype(np.float32)


def was_measured(block: Radar) -> Booleans:
    """For encoders: the profiles that are not blank."""
    return np.asarray(~np.isnan(block.reflectivity_dbz).all(axis=1))
