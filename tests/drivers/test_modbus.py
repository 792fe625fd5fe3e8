"""The Modbus driver against pymodbus's server, and against devices that misbehave."""

import asyncio
import select
import struct
import threading
import tomllib
from contextlib import closing, contextmanager
from math import isnan

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError
from pymodbus import DataType, SimData, SimDevice
from pymodbus.server import ModbusTcpServer

from edged_drivers.formats.surface.modbus import DRIVER, ModbusSettings
from edged_drivers.formats.surface.readings import rows_of
from edged_drivers.formats.surface.registers import PRESETS, Register, reads
from edged_drivers.formats.surface.wxt import crc16
from edged_drivers.simulation.ports import TcpPort, Terminal
from tests.support import free_port

# The requests and replies that the makers' manuals print.
HMP_REPLY = bytes.fromhex("F0 03 04 7A E1 41 F4 62 05")
XY_REQUEST = bytes.fromhex("01 04 00 01 00 02 20 0B")
XY_REPLY = bytes.fromhex("01 04 04 00 EB 01 C8 8B B6")
XY_VALUES = {"temperature_k": 296.65, "relative_humidity_percent": 45.6}
XY = '[[device]]\npreset = "xy-md02"\n'
TWO_READS = """
[[device]]
registers = [
    {quantity = "temperature", address = 0, type = "u16", unit = "K"},
    {quantity = "pressure", address = 50, type = "u16", unit = "hPa"},
]
"""


def settings(text, **keys):
    return TypeAdapter(ModbusSettings).validate_python(tomllib.loads(text) | keys)


def connect(text, keys, timeout_s=5):
    found = settings(text, **keys, poll_s=0.01, timeout_s=timeout_s)
    return closing(DRIVER.connect(found, lambda: 1.8e9))


def values(reading):
    return pytest.approx(next(rows_of(reading.blocks[0])), abs=0.01) if reading.blocks else None


def frame(*words, device=1, function=3):
    body = struct.pack(f">3B{len(words)}H", device, function, 2 * len(words), *words)
    return body + crc16(body, 0xFFFF).to_bytes(2, "little")


@pytest.fixture(params=["pty", "socket"])
def wire(request, tmp_path):
    made = Terminal(tmp_path / "tty") if request.param == "pty" else TcpPort(as_url=True)
    yield made
    made.unplug()


@contextmanager
def answering(wire, reply_to):
    stopping = threading.Event()

    def serve():
        while not stopping.is_set():
            if select.select(wire.descriptors(), [], [], 0.05)[0] and (request := wire.receive()):
                wire.send(reply_to(request))

    (thread := threading.Thread(target=serve)).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def test_modbus_tcp_against_pymodbus_own_server():
    words = [*struct.unpack(">2H", struct.pack(">f", 99_870.0)), 0xFF9C, 0x8000, 1200]
    device = SimDevice(7, [SimData(100, values=words, datatype=DataType.REGISTERS)])
    text = """
    [[device]]
    id = 7
    registers = [
        {quantity = "pressure", address = 100, type = "f32", unit = "Pa"},
        {quantity = "temperature", address = 102, type = "i16", scale = 0.1, unit = "C"},
        {quantity = "humidity", address = 103, type = "i16", unit = "%", missing = [0x8000]},
        {quantity = "rain_total", address = 104, type = "u16", scale = 0.01, unit = "mm"},
        {quantity = "wind_speed", address = 900, type = "u16", unit = "m/s"},
    ]
    """
    port = free_port()

    def poll_twice():
        with connect(text, {"host": "127.0.0.1", "port": port}) as source:
            return source.read(), source.read()

    async def serve():
        server = ModbusTcpServer(device, address=("127.0.0.1", port))
        await server.serve_forever(background=True)
        try:
            return await asyncio.to_thread(poll_twice)
        finally:
            await server.shutdown()

    first, second = asyncio.run(serve())
    assert values(first) == {"pressure_hpa": 998.7, "temperature_k": 263.15}
    assert values(second) == {"pressure_hpa": 998.7, "temperature_k": 263.15}
    assert first.blocks[0].rain_total_mm == second.blocks[0].rain_total_mm > 0
    assert first.problems == ["device 7: address 900: no such address"]
    assert first.blocks[0].time_s.tolist() == [1.8e9]


def test_the_frames_of_the_manuals_and_the_order_of_devices(wire):
    text = f"""baud = 9600
    [[device]]
    id = 240
    registers = [{{quantity="humidity", address=0, type="f32", unit="%", word_order="little"}}]
    {XY}"""
    replies = {bytes.fromhex("F0 03 00 00 00 02 D1 2A"): HMP_REPLY, XY_REQUEST: XY_REPLY}
    with answering(wire, replies.get), connect(text, wire.keys) as source:
        assert values(source.read()) == XY_VALUES | {"relative_humidity_percent": 30.56}


def test_a_dead_device_costs_only_its_own_values(wire):
    text = '[[device]]\nid = 9\npreset = "xy-md02"\n' + XY
    only_xy = answering(wire, lambda request: XY_REPLY * (request == XY_REQUEST))
    with only_xy, connect(text, wire.keys, timeout_s=0.5) as source:
        reading = source.read()
    assert (values(reading), reading.problems) == (XY_VALUES, ["device 9: no answer"])


@pytest.mark.parametrize(
    "bad",
    [XY_REPLY[:-1] + b"\0", XY_REPLY[:5], frame(235, function=4), bytes(range(256)) * 8],
    ids=["checksum", "torn", "short", "noise"],
)
def test_a_bad_reply_gives_no_values_and_the_next_is_read(wire, bad):
    replies = iter([bad])
    with answering(wire, lambda _: next(replies, XY_REPLY)), connect(XY, wire.keys, 0.4) as source:
        first, second = source.read(), source.read()
    assert (values(first), len(first.problems), first.damaged) == (None, 1, 1)
    assert values(second) == XY_VALUES


def test_a_late_reply_never_lands_in_another_field(wire):
    held, asked = [], []

    def reply_to(request):
        """Answers in order, but falls a request behind for a while."""
        asked.append(request)
        held.append(frame(290 if request[3] == 0 else 1000))
        if len(asked) == 2:
            return b""
        return b"".join(held.pop(0) for _ in range(2 if len(asked) == 4 else 1))

    with answering(wire, reply_to), connect(TWO_READS, wire.keys, 0.4) as source:
        found = [values(source.read()) for _ in range(3)]
    assert found == [None, None, {"temperature_k": 290, "pressure_hpa": 1000}]


def test_a_lost_link_is_an_error(wire):
    with connect(XY, wire.keys) as source:
        wire.receive()
        wire.unplug()
        with pytest.raises(OSError, match=r"tty|127\.0\.0\.1"):
            source.read()


@given(
    kind=st.sampled_from(["i16", "u16", "i32", "u32", "f32"]),
    word_order=st.sampled_from(["big", "little"]),
    kelvin=st.floats(200, 330),
)
def test_decoding_returns_what_was_encoded(kind, word_order, kelvin):
    offset = -100 if kind.startswith("u") else 0
    register = Register("temperature", 9, kind, "C", 0.01, offset, 4, word_order, (32_767,))
    assert register.decode(register.encode(kelvin)) == pytest.approx(kelvin, abs=0.0051)
    assert isnan(register.decode(register.encode(float("nan"))))


def test_neighbouring_registers_share_a_request():
    assert reads(PRESETS["renke"].registers) == [(3, 500, 2), (3, 505, 1)]


def test_a_presets_line_is_the_default_and_its_registers_can_be_replaced():
    own = 'registers = [{quantity = "humidity", address = 7, type = "u16", unit = "%"}]'
    found = settings(XY + own, port="/dev/ttyUSB0")
    assert found.factory_line == (9600, "8N1")
    assert [each.address for each in found.device[0].register_map] == [1, 7]
    assert settings(XY, host="gateway").port == 502


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "device"),
        ("[[device]]\nid = 3", "a preset or registers"),
        ('[[device]]\npreset = "hmp"', "vaisala-hmp"),
        (XY + XY, "an id of its own"),
        (XY + "id = 0", "broadcast"),
        (XY + "slave = 1", "slave"),
        (XY + '[[device]]\npreset = "vaisala-hmp"', "differ in baud or framing"),
        (TWO_READS.replace('"hPa"', '"K"'), "not a unit of pressure"),
        (TWO_READS.replace("50", "65536"), "0 to 65535"),
        (TWO_READS.replace("u16", "int"), "'i16'"),
    ],
)
def test_wrong_settings_name_the_cause(text, cause):
    with pytest.raises(ValidationError, match=cause):
        settings(text, port="/dev/ttyUSB0")
