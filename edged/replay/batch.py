"""A whole replay: recordings to lines and daily files, on as many cores as are of use."""

import shutil
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from math import inf
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from edged.identity import Identity
from edged.pipeline.pipeline import lead_in_s
from edged.pipeline.setup import Setup
from edged.replay.outputs import DailyFiles, InTimeOrder
from edged.replay.parts import cuts_s, in_parts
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
    cuts = cuts_s(first_s, min(end_s, recordings.last_start_s), lead_in_s(recordings.feeds), jobs)
    summary = Summary(files=Counter(recordings.counts))
    with ExitStack() as stack:
        later = (stack.enter_context(TemporaryFile()) if targets.lines else None for _ in cuts)
        files = [targets.lines, *later]

        def work(part: int, from_s: float, to_s: float) -> Summary:
            recordings.report_only(from_s if part else -inf, to_s if part < len(cuts) else inf)
            own, ordered = Summary(files=recordings.counts), InTimeOrder(targets.identity.id)
            for output, settled_s in Replay(recordings, setup, from_s, to_s):
                if file := files[part]:
                    file.writelines(line + b"\n" for line in ordered.release(output, settled_s))
                    file.flush()
                if daily:
                    daily.write(output, settled_s)
                own.add(output)
            return own

        for part in in_parts(work, [start_s, *cuts, end_s]):
            summary.include(part)
        for file in files[1:]:
            if file and targets.lines:
                file.seek(0)
                shutil.copyfileobj(file, targets.lines)
    return summary
