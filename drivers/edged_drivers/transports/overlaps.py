"""Records for times that are already covered: copies, and those that contradict what is held."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from edged_drivers.blocks import Block, Booleans
from edged_drivers.errors import DriverError
from edged_drivers.samples import Brightness, Surface, ZenithDelay

SAME_K = 0.03  # a text file's rounding, and far less than any channel's noise
_USUAL_GAPS = 2.5  # a longer gap is a pause, which another file of the instrument may fill
_LONGEST_GAP_S = 60
_FEWEST = 6  # records, to know an instrument's pace or to be sure of a second instrument
_REMEMBERED_BLOCKS = 4
_GATHERED = 1000  # records
_SAME_WEATHER = 0.6  # in any unit here: a copy in another format may be rounded to whole numbers
_SAME_DELAY_MM = 20  # two solutions for one antenna differ by less
_SOURCES: dict[type[Block], str] = {
    Brightness: "radiometer",
    Surface: "table or sensor",
    ZenithDelay: "GNSS site",
}
_ADVICE = "give each a folder or a file of its own as the `path` of its [[instrument]]"


class SecondSource(DriverError):
    """The file's records contradict those of other files."""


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


def contradictions(held: Block, new: Block) -> int:
    """How many of the new records cannot be from the instrument, table or site that `held` is."""
    if type(new) is Brightness:
        return int(overlap(held, new)[1].sum())
    _, before, now = np.intersect1d(held.time_s, new.time_s, return_indices=True)
    was, values = (np.stack(list(b.columns().values())[1:], 1) for b in (held[before], new[now]))
    if isinstance(new, ZenithDelay):
        return int((np.abs(was - values)[:, 0] > _SAME_DELAY_MM).sum())
    differs = (np.abs(was - values) > _SAME_WEATHER).any(axis=1)
    each_lacks = (np.isnan(was) > np.isnan(values)).any(1) & (np.isnan(was) < np.isnan(values)).any(
        1
    )
    return int((differs | each_lacks).sum())


class OneSource:
    """Keeps the files of a second radiometer, table or GNSS site out of the first one's record.

    Few formats say who wrote them, so a second source is known by other values for the same times.
    From then on, all files that are named like its file are refused, dates aside.
    """

    def __init__(self, refused: Iterable[str] = ()) -> None:
        self.refused = set(refused)  # patterns of names
        self._latest: defaultdict[str, list[tuple[Path, Block]]] = defaultdict(list)
        self._evidence: Counter[str] = Counter()  # by pattern

    def forgive(self, paths: Iterable[Path]) -> bool:
        """True if only refused files are left. They are the first source from now on."""
        patterns = set(map(_pattern, paths))
        if is_alone := bool(patterns) and patterns <= self.refused:
            self.refused.clear()
        return is_alone

    def require(self, path: Path, blocks: Iterable[Block], instrument: str = "") -> None:
        """Raises SecondSource. Only the radiometer is one for all instruments."""
        pattern = _pattern(path)
        if pattern in self.refused:
            raise SecondSource(f"it is from a second instrument, table or site; {_ADVICE}")
        for block in blocks:
            if type(block) not in _SOURCES or not len(block):
                continue
            latest = self._latest["" if type(block) is Brightness else f"{instrument} {block.kind}"]
            for other, held in latest:
                if _pattern(other) != pattern and held.time_s[-1] >= block.time_s.min():
                    self._evidence[pattern] += contradictions(held, block)
                    if self._evidence[pattern] >= _FEWEST:
                        self.refused.add(pattern)
                        raise SecondSource(
                            f"it is from another {_SOURCES[type(block)]} than {other.name}, "
                            f"which has other values for the same times; {_ADVICE}"
                        )
            _remember(latest, path, block.in_time_order())


def _remember(latest: list[tuple[Path, Block]], path: Path, block: Block) -> None:
    """A growing file gives a few records at a time, which are gathered up to a limit."""
    for index, (other, last) in reversed(list(enumerate(latest))):
        if other == path and len(last) < _GATHERED and last.time_s[-1] < block.time_s[0]:
            with suppress(ValueError):  # its channels have changed
                latest[index] = path, last.join([last, block])
                return
    latest[:] = [*latest[1 - _REMEMBERED_BLOCKS :], (path, block)]


@lru_cache(64)
def _pattern(path: Path) -> str:
    """Dates and times have four digits or more, or else stand between separators."""
    return re.sub(
        r"\d{4,}|(?<![a-z])\d{2,}|(?<=\b[a-z])\d\d", "#", str(path.with_suffix("")).lower()
    )
