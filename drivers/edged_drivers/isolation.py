"""Runs a function in a process that can be ended, so that foreign C code cannot harm its caller.

A damaged file can make the netCDF library or ecCodes crash, loop for ever or ask for gigabytes.
One worker serves all threads in turn, and ends soon after its last job. It is a new interpreter,
as a process with threads cannot be forked safely. `multiprocessing` would run the caller's main
module again, and keep a second process for good.
"""

import atexit
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, TypeVar

from edged_drivers.errors import DriverError

CPU_LIMIT_S = 10.0
MEMORY_LIMIT_BYTES = 1 << 30
IDLE_S = 5.0  # a replay's next file comes sooner, and a station's next poll too
_WALL_PER_CPU_S = 30  # a job that waits for ever uses no processor time

T = TypeVar("T")


class Stopped(DriverError):
    """The function crashed, or passed a limit."""


class _Worker:
    def __init__(self) -> None:
        import subprocess  # here, since most replays start no worker

        script = f"import {__name__} as module; module.serve()"
        variables = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | variables,
        )
        self.cpu_s = 0.0  # up to its last answer

    def ask(self, *job: object) -> tuple[Any, BaseException | None]:
        pickle.dump(job, self.process.stdin, pickle.HIGHEST_PROTOCOL)
        self.process.stdin.flush()
        result, error, cpu_s = pickle.load(self.process.stdout)
        _charge(cpu_s - self.cpu_s)
        self.cpu_s = cpu_s
        return result, error

    def end(self) -> int:
        self.process.kill()  # one that has died keeps its own exit status
        with suppress(BrokenPipeError), self.process:
            pass
        return int(self.process.wait())


class _Workshop:
    """The one worker, and the timer that ends it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.worker: _Worker | None = None
        self.timer: threading.Timer | None = None
        self.idle_at_s = 0.0
        self.is_worker = False

    def run(self, job: tuple[object, ...], cpu_s: float) -> tuple[Any, BaseException | None]:
        is_used = self.worker is not None
        worker = self.worker = self.worker or _Worker()
        try:
            return worker.ask(*job)
        except BaseException as error:
            self.worker, status = None, worker.end()
            if not isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                raise
        if sys.platform != "win32" and -status in (signal.SIGPROF, signal.SIGALRM):
            _charge(cpu_s)
            raise Stopped(f"its library had not finished after {cpu_s:.0f} s: it may be corrupt")
        # An earlier file may have done the harm, or the group's signal came while it was starting.
        if is_used or -status in (signal.SIGINT, signal.SIGTERM):
            return self.run(job, cpu_s)
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise Stopped(f"its library crashed ({cause}): it may be corrupt")

    def note_use(self) -> None:
        self.idle_at_s = time.monotonic() + IDLE_S
        if not self.timer:
            self._start_timer(IDLE_S)

    def _start_timer(self, after_s: float) -> None:
        timer = threading.Timer(after_s, self._end_if_idle)
        timer.daemon = True
        with suppress(RuntimeError):  # the interpreter is shutting down
            timer.start()
            self.timer = timer

    def _end_if_idle(self) -> None:
        with self.lock:
            self.timer = None
            if (left_s := self.idle_at_s - time.monotonic()) > 0:
                self._start_timer(left_s)
            elif self.worker:
                self.worker.end()
                self.worker = None

    def end_at_exit(self) -> None:
        if worker := self.worker:
            worker.process.kill()
            worker.process.wait()


_workshop = _Workshop()
_spent = threading.local()
atexit.register(_workshop.end_at_exit)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _Workshop.__init__(_workshop))


def run_isolated(
    function: Callable[..., T],
    *arguments: object,
    cpu_s: float = CPU_LIMIT_S,
    memory_bytes: int = MEMORY_LIMIT_BYTES,
) -> T:
    """What `function(*arguments)` returns or raises, or else Stopped.

    The function must be at the top level of its module, and what passes is pickled.
    """
    if _workshop.is_worker:
        return function(*arguments)
    with _workshop.lock:
        try:
            result, error = _workshop.run((function, arguments, cpu_s, memory_bytes), cpu_s)
        finally:
            _workshop.note_use()
    if error:
        raise error
    return result  # type: ignore[no-any-return]


def can_be_isolated(function: object) -> bool:
    """Whether the worker can find it by name, which it cannot for a lambda or in a script."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    is_named = getattr(module, getattr(function, "__qualname__", ""), None) is function
    return is_named and module is not sys.modules["__main__"]


def thread_time_s() -> float:
    """`time.thread_time`, with the processor time that the worker has spent for this thread."""
    return time.thread_time() + float(getattr(_spent, "cpu_s", 0.0))


def _charge(cpu_s: float) -> None:
    _spent.cpu_s = getattr(_spent, "cpu_s", 0.0) + cpu_s


def serve() -> None:
    """The worker's own side. It ends when its caller does."""
    _workshop.is_worker = True
    # These reach a whole process group or service, and the caller may have a job to finish.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with os.fdopen(0, "rb") as jobs, os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # what a library prints must not mix with the answers
        while jobs.peek(1):
            pickle.dump((*_do_job(jobs), time.process_time()), answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()


def _do_job(jobs: BinaryIO) -> tuple[Any, BaseException | None]:
    function, arguments, cpu_s, memory_bytes = pickle.load(jobs)
    try:
        _limit(cpu_s, memory_bytes)
        return function(*arguments), None
    except MemoryError:
        return None, Stopped(f"it needs more than {memory_bytes >> 20:,} MiB: it may be corrupt")
    except Exception as error:
        if not isinstance(error, DriverError):
            error.add_note(traceback.format_exc())
        return None, error
    finally:
        _limit(0, sys.maxsize)


def _limit(cpu_s: float, memory_bytes: int) -> None:
    """The kernel ends the process at these timers, whatever its code is doing."""
    if sys.platform != "win32":
        import resource

        signal.setitimer(signal.ITIMER_PROF, cpu_s)
        signal.setitimer(signal.ITIMER_REAL, _WALL_PER_CPU_S * cpu_s)
        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        allowed = memory_bytes if ceiling == resource.RLIM_INFINITY else min(memory_bytes, ceiling)
        resource.setrlimit(resource.RLIMIT_DATA, (allowed, ceiling))
