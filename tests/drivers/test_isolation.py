"""The process that can be ended."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edged_drivers import isolation
from edged_drivers.errors import DriverError
from edged_drivers.isolation import Stopped, run_isolated
from edged_drivers.netcdf import time_units
from tests.support import wait_until


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_a_crash_costs_only_its_own_job():
    with pytest.raises(Stopped, match="crashed"):
        run_isolated(signal.raise_signal, signal.SIGKILL)
    assert run_isolated(sum, [1, 2]) == 3


def test_a_worker_that_died_between_jobs_is_replaced():
    os.kill(first := run_isolated(os.getpid), signal.SIGKILL)
    assert run_isolated(os.getpid) not in (first, os.getpid())


@pytest.mark.parametrize("job", [(sum, range(10**15)), (signal.pause,)])
def test_a_job_that_spins_or_waits_for_ever_is_stopped(job):
    with pytest.raises(Stopped, match="had not finished"):
        run_isolated(*job, cpu_s=0.02)


def test_memory_is_limited_for_each_job_alone():
    with pytest.raises(Stopped, match="more than 200 MiB"):
        run_isolated(np.zeros, 300 << 20, "u1", memory_bytes=200 << 20)
    assert run_isolated(eval, "len(bytes(300 << 20))") == 300 << 20


def test_errors_come_back_and_printing_does_no_harm():
    with pytest.raises(DriverError, match="units"):
        run_isolated(time_units, "Seconds")
    assert run_isolated(os.write, 1, b"noise") == 5


def test_threads_share_one_worker():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda number: run_isolated(abs, -number), range(40))) == [*range(40)]
        assert len(set(pool.map(run_isolated, [os.getpid] * 8))) == 1


def test_an_idle_worker_ends(monkeypatch):
    monkeypatch.setattr(isolation, "IDLE_S", 0.05)
    pid = run_isolated(os.getpid)
    wait_until(lambda: not is_running(pid))
    assert run_isolated(os.getpid) != pid
