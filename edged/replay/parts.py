"""A long replay in several processes. Each takes some days, and reads their lead-in first."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from edged.errors import EdgedError
from edged.science.days import DAY_S

_LEAD_IN_COST = 0.4  # of a day that is read but gives no products
_FEWEST_DAYS = 3  # for a process to be worth its start and its memory

T = TypeVar("T")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1


def cuts_s(first_s: float, last_s: float, lead_in_s: float, jobs: int) -> list[float]:
    """The midnights between parts of about equal work."""
    days = (last_s - first_s) / DAY_S
    if (jobs := int(min(jobs, max(days, 0) // _FEWEST_DAYS))) < 2:
        return []
    extra = _LEAD_IN_COST * min(lead_in_s / DAY_S, days / jobs)  # for each part but the first
    share = (days - extra) / jobs
    return sorted({round(first_s / DAY_S + extra + n * share) * DAY_S for n in range(1, jobs)})


def in_processes(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """What each task returns. The first runs in this process."""
    first, *others = tasks
    if not others:
        return [first()]
    import multiprocessing

    context, started = multiprocessing.get_context("fork"), []
    try:
        for task in others:
            answers, answer = context.Pipe(duplex=False)
            process = context.Process(target=_answer, args=(task, answer), daemon=True)
            process.start()
            answer.close()
            started.append((process, answers))
        results = [first()]
        for _, answers in started:
            try:
                result, error = answers.recv()
            except EOFError:
                raise EdgedError("a process of the replay has died; try --jobs 1") from None
            if error:
                raise error
            results.append(result)
        return results
    finally:
        for process, _ in started:
            process.kill()
            process.join()


def _answer(task: Callable[[], object], answer: Any) -> None:
    try:
        answer.send((task(), None))
    except (Exception, KeyboardInterrupt) as error:
        answer.send((None, error))
