"""The inputs of the radiometer's models. Training builds them with these same functions."""

import numpy as np

from edged_drivers.blocks import Floats


def spectrum_features(tb_k: Floats, surface: Floats) -> Floats:
    """Feature set "spectrum": one step's channels, then hPa, K and %, then the mask of those."""
    return _masked(np.concatenate([tb_k, surface], axis=-1))


def profile_features(tb_k: Floats, surface: Floats, radar_dbz: Floats) -> Floats:
    """Feature set "profile": for each of 20 steps the paper's 60 numbers, then their mask."""
    return _masked(np.concatenate([tb_k, surface, radar_dbz], axis=-1))


def _masked(values: Floats) -> Floats:
    """ONNX's LSTM turns NaN into ordinary numbers, so a gap goes in as 0 with a mask of 0."""
    present = np.isfinite(values)
    return np.concatenate([np.where(present, values, 0), present], axis=-1, dtype=np.float32)
