"""Records for times that are already covered: copies, and those that contradict what is held."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from edged_drivers.blocks import Block, Booleans
from edged_drivers.errors import DriverError
from edged_drivers.samples import Brightness

SAME_K = 0.03  # a text file's rounding, and far less than any channel's noise
_USUAL_GAPS = 2.5  # a longer gap is a pause, which another file of the instrument may fill
_LONGEST_GAP_S = 60
_FEWEST = 6  # records, to know an instrument's pace or to be sure of a second instrument
_REMEMBERED_BLOCKS = 4


class SecondRadiometer(DriverError):
    """The file's spectra contradict those of other files."""


def overlap(held: Block, new: Block) -> tuple[Booleans, Booleans]:
    """Which new records are copies, and which are other spectra for times that `held` covers.

    `held` is in time order and not empty.
    """
    after = np.searchsorted(held.time_s, new.time_s).clip(max=len(held) - 1)
    covered = held.time_s[after] == new.time_s
    if type(held) is not Brightness or type(new) is not Brightness:
        return covered, np.zeros(len(new), bool)
    before = (after - 1).clip(min=0)
    earlier_s, later_s = held.time_s[before], held.time_s[after]
    if len(held) >= _FEWEST:
        longest_s = min(_USUAL_GAPS * float(np.median(np.diff(held.time_s))), _LONGEST_GAP_S)
        covered |= (
            (earlier_s < new.time_s) & (new.time_s < later_s) & (later_s - earlier_s <= longest_s)
        )
    agrees = np.zeros(len(new), bool)
    if held.tb_k.shape[1] == new.tb_k.shape[1] and covered.any():
        nearest = np.where(new.time_s - earlier_s < later_s - new.time_s, before, after)
        agrees = np.nan_to_num(np.abs(held.tb_k[nearest] - new.tb_k)).mean(axis=1) <= SAME_K
    return covered & agrees, covered & ~agrees


class OneRadiometer:
    """Keeps a second radiometer's files out of the first one's record.

    No format says which instrument wrote it, so a second one is known by other spectra for the same
    times. From then on, all files that are named like its file are refused, dates aside.
    """

    def __init__(self, refused: Iterable[str] = ()) -> None:
        self.refused = set(refused)  # patterns of names
        self._latest: list[tuple[Path, Block]] = []

    def require(self, path: Path, blocks: Iterable[Block]) -> None:
        pattern = _pattern(path)
        for block in blocks:
            if type(block) is not Brightness or not len(block) or pattern in self.refused:
                continue
            for other, held in self._latest:
                if _pattern(other) != pattern and overlap(held, block)[1].sum() >= _FEWEST:
                    self.refused.add(pattern)
                    raise SecondRadiometer(
                        f"it is from another radiometer than {other.name}, which has other spectra "
                        "for the same times; give each radiometer a folder of its own"
                    )
            self._remember(path, block)
        if pattern in self.refused:
            raise SecondRadiometer("it is from a second radiometer; give that a folder of its own")

    def _remember(self, path: Path, block: Brightness) -> None:
        """A growing file gives a few records at a time, which are gathered up to a limit."""
        last_path, last = self._latest[-1] if self._latest else (None, block)
        if last_path == path and len(last) < 1000 and last.time_s[-1] < block.time_s[0]:
            with suppress(ValueError):  # its channels have changed
                self._latest[-1] = path, last.join([last, block])
        else:
            self._latest = [*self._latest[1 - _REMEMBERED_BLOCKS :], (path, block.in_time_order())]


def _pattern(path: Path) -> str:
    return re.sub(r"\d{2,}", "#", str(path.with_suffix("")))
