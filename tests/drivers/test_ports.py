"""Stream formats over real pseudo-terminals and loopback sockets."""

import ctypes
import socket
import struct
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from edged_drivers.formats.surface import wxt
from edged_drivers.simulation.ports import TcpPort, Terminal
from edged_drivers.transports import links, ports
from tests.support import free_port, wait_until

LINE = b"0R2,Ta=16.1C,Ua=79.3P,Pa=959.7H\r\n"


@pytest.fixture(params=["pty", "tcp", "socket"])
def wire(request, tmp_path):
    kind = request.param
    made = Terminal(tmp_path / "tty") if kind == "pty" else TcpPort(as_url=kind == "socket")
    yield made
    made.unplug()


def connect(keys, clock=time.time, **more):
    return closing(wxt.DRIVER.connect(wxt.WxtSettings(**{"poll_s": 0.05} | keys | more), clock))


def stamps(source, count):
    found = []

    def enough():
        found.extend(at for block in source.read().blocks for at in block.time_s)
        return len(found) >= count

    wait_until(enough)
    return found


def test_records_that_come_together_get_rising_stamps(wire):
    with connect(wire.keys, lambda: 1.8e9) as source:
        wire.receive()
        wire.send(LINE * 3)
        found = stamps(source, 3)
        wire.send(LINE)
        found += stamps(source, 1)
    assert (np.diff(found) > 0).all()
    assert found == pytest.approx([1.8e9] * 4, abs=0.001)


def test_stamps_follow_a_clock_that_is_set_back(wire):
    with connect(wire.keys, iter([1.8e9, 1.7e9]).__next__) as source:
        wire.receive()
        for expected_s in (1.8e9, 1.7e9):
            wire.send(LINE)
            assert stamps(source, 1) == [expected_s]


def test_a_record_does_not_wait_for_the_poll_interval(wire):
    with connect(wire.keys, poll_s=1000) as source:
        wire.receive()
        wire.send(LINE)
        assert len(source.read().blocks) == 1


def test_half_a_line_gives_an_empty_reading_and_is_kept(wire):
    with connect(wire.keys) as source:
        wire.receive()
        wire.send(LINE[:9])
        assert source.read().blocks == []
        wire.send(LINE[9:])
        assert len(stamps(source, 1)) == 1


@pytest.mark.parametrize(("crc", "poll"), [(False, b"0R\r\n"), (True, b"0rBVT\r\n")])
def test_a_polled_sensor_is_asked(wire, crc, poll):
    with connect(wire.keys, polled=True, crc=crc) as source:
        source.read()
        assert wait_until(wire.receive).startswith(poll)


def test_unplugging_is_an_error_and_the_same_settings_work_afterwards(wire):
    with connect(wire.keys) as source:
        wire.receive()
        wire.unplug()
        with pytest.raises(OSError, match=r"tty|127\.0\.0\.1"):
            stamps(source, 1)
    with pytest.raises(OSError, match=r"No such file|refused"):
        connect(wire.keys)
    wire.plug()
    with connect(wire.keys) as source:
        wire.receive()
        wire.send(LINE)
        assert len(stamps(source, 1)) == 1


def test_babble_is_reported(wire):
    with connect(wire.keys) as source:
        wire.receive()
        junk = np.random.default_rng(0).bytes(3000)
        [problem] = wait_until(lambda: wire.send(junk) or source.read().problems)
    assert "baud" in problem


def test_a_port_in_use_says_so(tmp_path):
    terminal = Terminal(tmp_path / "tty")
    with connect(terminal.keys), pytest.raises(OSError, match="another program is using it"):
        connect(terminal.keys)
    terminal.unplug()


def test_a_very_long_silence_reopens_the_link(wire, monkeypatch):
    monkeypatch.setattr(ports, "_LONGEST_SILENCE_S", 0.1)
    with connect(wire.keys) as source, pytest.raises(OSError, match="nothing has arrived"):
        stamps(source, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's socket filters")
@pytest.mark.parametrize("polled", [False, True])
def test_a_peer_that_loses_power_is_an_error(monkeypatch, polled):
    quick = {"TCP_KEEPIDLE": 1, "TCP_KEEPINTVL": 1, "TCP_KEEPCNT": 1, "TCP_USER_TIMEOUT": 1000}
    assert quick.keys() == links._KEEPALIVE.keys()
    monkeypatch.setattr(links, "_KEEPALIVE", quick)
    with socket.create_server(("127.0.0.1", 0)) as server:
        keys = {"host": "127.0.0.1", "port": server.getsockname()[1]}
        with connect(keys, polled=polled) as source, server.accept()[0] as peer:
            drop_every_packet = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0))
            program = struct.pack("HP", 1, ctypes.addressof(drop_every_packet))
            peer.setsockopt(socket.SOL_SOCKET, 26, program)  # SO_ATTACH_FILTER
            with pytest.raises(OSError, match="timed out"):
                stamps(source, 1)


def test_pyserial_urls_work():
    with connect({"port": "loop://"}, polled=True) as source:
        assert source.read().damaged == 0  # the poll's own echo
    with pytest.raises(OSError, match="rfc2217"):
        connect({"port": f"rfc2217://127.0.0.1:{free_port()}"})


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"port": 4001}, "TCP needs a host"),
        ({"host": "converter"}, "TCP needs a host and a port"),
        ({"host": "converter", "port": 70_000}, "65535"),
        ({"port": "socket://converter"}, "TCP needs"),
        ({"port": "/dev/ttyS0", "framing": "N81"}, "8N1"),
        ({"port": "/dev/ttyS0", "baud": 0}, "baud"),
        ({"port": "/dev/ttyS0", "address": "12"}, "one digit or letter"),
        ({"path": "capture.txt"}, "carry no time"),
    ],
)
def test_wrong_settings_name_the_cause(keys, cause):
    with pytest.raises(ValueError, match=cause):
        wxt.WxtSettings(**keys)
