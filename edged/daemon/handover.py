"""How `edged reprocess` gets its results into the store, which only one process may write."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from edged.atomic import replacing
from edged.daemon.lock import is_running, sole_daemon
from edged.errors import EdgedError
from edged.messages.encoding import Message
from edged.store.days import Days
from edged.store.outbox import Outbox
from edged.store.packing import pack, unpack
from edged.store.samples import Samples
from edged.store.writer import Changes, Store

_BATCH, _ANSWER = "reprocess.batch", "reprocess.done"
_LONGEST_BACKLOG = 200_000  # messages. More would fill the disk before the broker has them


@dataclass
class Batch:
    changes: Changes
    archived: list[Message] = field(default_factory=list)  # those that have left the store
    afresh_from_s: float = inf  # the daemon's own state is to be made again from there


def hand_over(data_dir: Path, batch: Batch, waiting: Callable[[], None]) -> int:
    """To the daemon, or else straight into the store. Gives how many messages changed."""
    path, answer = data_dir / _BATCH, data_dir / _ANSWER
    answer.unlink(missing_ok=True)
    with replacing(path) as file:
        file.write(pack(batch))
    try:
        while path.exists():
            if is_running(data_dir):
                waiting()
                time.sleep(0.02)
                continue
            with sole_daemon(data_dir), closing(Store(data_dir)) as store:
                take_over(store, inf, is_sending=False)
    finally:
        path.unlink(missing_ok=True)
    text = answer.read_text(encoding="utf-8")
    answer.unlink()
    if not text.isdecimal():
        raise EdgedError(text)
    return int(text)


def take_over(store: Store, latest_s: float, *, is_sending: bool = True) -> bool:
    """Commits the batch that is waiting. True if there was one. Raises StoreError."""
    path = store.path.with_name(_BATCH)
    if not path.exists() or (is_sending and Outbox(store).backlog()[0] > _LONGEST_BACKLOG):
        return False
    try:
        batch = unpack(Batch, path.read_bytes())
    except (OSError, ValueError) as error:
        answer = f"the daemon cannot read what was reprocessed ({error}); restart it and try again"
    else:
        changes, reach_s = batch.changes, Days(store).reach_s()
        changes.samples = [(name, block.between(reach_s, inf)) for name, block in changes.samples]
        store.receive(batch.archived)
        answer = str(len(store.commit(changes, latest_s)))
        if batch.afresh_from_s < inf:
            Samples(store).start_afresh(max(batch.afresh_from_s, reach_s))
    with suppress(OSError):
        store.path.with_name(_ANSWER).write_text(answer, encoding="utf-8")
    path.unlink(missing_ok=True)
    return True
