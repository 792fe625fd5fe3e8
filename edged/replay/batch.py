"""A whole replay: recordings to lines and daily files, on as many cores as are of use."""

import gc
import shutil
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import inf
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from edged.heap import give_back
from edged.identity import Identity
from edged.pipeline.pipeline import lead_in_s
from edged.pipeline.setup import Setup
from edged.replay.outputs import DailyFiles, InTimeOrder
from edged.replay.parts import cuts_s, in_processes
from edged.replay.recordings import Recordings
from edged.replay.replay import Replay
from edged.replay.summary import Summary


@dataclass(frozen=True, kw_only=True)
class Targets:
    identity: Identity
    lines: BinaryIO | None  # for the messages
    folder: Path | None  # for the daily files


def replay_all(
    recordings: Recordings, setup: Setup, targets: Targets, span_s: tuple[float, float], jobs: int
) -> Summary:
    start_s, end_s = span_s
    daily = DailyFiles(targets.folder, targets.identity) if targets.folder else None
    first_s = max(start_s, recordings.first_s - 1)
    if daily and (days := daily.existing(first_s - lead_in_s(None), end_s)):
        start_s = first_s  # a part that is added to a day is what it would be in the whole
        recordings.add_background(days)
    # The longest lead-in, as the guards keep what the last clear sky taught them through cloud.
    cuts = cuts_s(first_s, min(end_s, recordings.last_start_s), lead_in_s(None), jobs)
    earliest_s = start_s - lead_in_s(recordings.feeds)
    summary = Summary(files=Counter(recordings.counts))
    with ExitStack() as stack:
        later = (stack.enter_context(TemporaryFile()) if targets.lines else None for _ in cuts)
        files = [targets.lines, *later]

        def work(part: int, from_s: float, to_s: float) -> Summary:
            recordings.report_only(from_s if part else -inf, to_s if part < len(cuts) else inf)
            own, ordered = Summary(files=recordings.counts), InTimeOrder(targets.identity.id)
            read_from_s = max(from_s - lead_in_s(None), earliest_s)
            for output, settled_s in Replay(recordings, setup, from_s, to_s, read_from_s):
                if file := files[part]:
                    file.writelines(line + b"\n" for line in ordered.release(output, settled_s))
                    file.flush()
                if daily:
                    daily.add(output)
                    if settled_s < inf:
                        daily.write_until(settled_s)
                own.add(output)
            if daily:
                # A lone day's file then has the room of the pipeline and the models.
                setup.library.unload()
                gc.collect()
                give_back()
                daily.write_until(inf)
            return own

        spans_s = enumerate(pairwise([start_s, *cuts, end_s]))
        for part in in_processes([partial(work, number, *span) for number, span in spans_s]):
            summary.include(part)
        for file in files[1:]:
            if file and targets.lines:
                file.seek(0)
                shutil.copyfileobj(file, targets.lines)
    return summary
