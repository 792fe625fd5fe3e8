"""The two line protocols of surface sensors."""

import json
import tracemalloc
from functools import partial, reduce
from itertools import pairwise
from operator import xor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged_drivers.driver import Origin
from edged_drivers.formats.surface import nmea, wxt
from edged_drivers.formats.surface.readings import rows_of
from edged_drivers.samples import Surface
from edged_drivers.units import QUANTITIES
from tests.support import edged, shared

ENCODERS = {
    "wxt": (wxt.WXT, wxt.encode),
    "wxt-crc": (wxt.WXT, partial(wxt.encode, crc=True)),
    "xdr": (nmea.NMEA, nmea.encode),
    "mda": (nmea.NMEA, partial(nmea.encode, sentence="MDA")),
}
RANGES = [(500, 1080), (220, 325), (0, 100), (0, 60), (0, 359), (0, 200), (0, 5)]
seeds = st.integers(0, 2**32)


def weather(seed, count=12):
    rng = np.random.default_rng(seed)
    columns = {q: rng.uniform(*ends, count) for q, ends in zip(QUANTITIES, RANGES, strict=True)}
    for name in QUANTITIES[1:-1]:
        columns[name][rng.random(count) < 0.2] = np.nan
    return Surface.of(np.arange(count), **columns)


def decode(stream, data, settings=None, cuts=()):
    decoder = stream.decoder(Origin(settings=settings) if settings else Origin())
    edges = [0, *sorted(cuts), len(data)]
    blocks = [b for i, j in pairwise(edges) for b in decoder.feed(data[i:j])]
    return Surface.join(blocks or [Surface.of([])]), decoder.damaged


def read(stream, *lines, settings=None):
    """Each record's values without the missing ones, and the count of damage."""
    block, damaged = decode(stream, "".join(f"{line}\r\n" for line in lines).encode(), settings)
    return [pytest.approx(row, abs=0.01) for row in rows_of(block)], damaged


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}"


def test_the_real_wxt_capture():
    [(name, expected)] = json.loads(shared("formats/expected/vaisala_wxt.json").read_text()).items()
    block, damaged = decode(wxt.WXT, shared(name).read_bytes())
    assert len(block) == sum(expected["messages"][kind] for kind in ("0R1", "0R2", "0R3"))
    assert damaged == expected["n_not_a_message"]
    found = json.loads(edged("inspect", "--json", shared(name)).stdout)
    assert (found["format"], found["kind"], found["records"]) == ("wxt", "surface", len(block))
    air = expected["ptu"]
    assert found["mean_temperature_k"] == pytest.approx(air["t_degC"] + 273.15)
    assert found["mean_relative_humidity_percent"] == pytest.approx(air["rh_pct"])
    assert found["mean_pressure_hpa"] == pytest.approx(air["p_hPa"])
    assert found["mean_rain_rate_mm_h"] == pytest.approx(expected["rain"]["intensity_mm_h"])


def test_the_real_nmea_capture_whose_xdr_has_stray_fields():
    [(name, expected)] = json.loads(shared("formats/expected/nmea.json").read_text()).items()
    block, damaged = decode(nmea.NMEA, shared(name).read_bytes())
    air = block[np.isfinite(block.pressure_hpa)]
    assert (len(air), damaged) == (expected["sentences"]["IIXDR"], 0)
    assert air.temperature_k[0] == pytest.approx(expected["first_xdr"]["t_degC"] + 273.15)
    assert air.pressure_hpa[0] == pytest.approx(expected["first_xdr"]["p_hPa"])
    found = json.loads(edged("inspect", "--json", shared(name)).stdout)
    assert (found["format"], found["records"]) == (
        "nmea",
        len(air) + expected["sentences"]["WIMWV"],
    )


@pytest.mark.parametrize(
    "text",
    ["0r0Kld", "0r3Kid", "0r2,Ta=22.7C,Ua=55.5P,Pa=1004.7H@Fn", "0r1,Sn=0.1M,Sm=0.1M,Sx=0.1MGOG"],
)
def test_the_crcs_of_vaisalas_manual(text):
    assert wxt.with_crc(text[:-3]) == text


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("0R2,Ta=50.0F,Pa=29.92I", {"temperature_k": 283.15, "pressure_hpa": 1013.21}),
        ("0R2,Ta=-3.5C,Ua=0.0#,Pa=95970P", {"temperature_k": 269.65, "pressure_hpa": 959.7}),
        ("0R2,Tp=30.0C,Pa=750.0M", {"pressure_hpa": 999.92}),
        ("aR1,Dm=051D,Sm=36.0K,Sx=50.0K", {"wind_direction_deg": 51, "wind_speed_m_s": 10}),
        ("0R0,Ri=0.10I,Hi=3.0M,Vh=12.0N,Id=mast 2", {"rain_rate_mm_h": 2.54}),
        ("\0\0" + "0R2,Ua=79.3P\0", {"relative_humidity_percent": 79.3}),
    ],
)
def test_wxt_units(line, values):
    assert read(wxt.WXT, line) == ([values], 0)


@pytest.mark.parametrize(
    "line",
    [
        "0R1,Dn=0m=032D,Sm=0.1M",
        "0R2,Ta=16.1C,Pa=95",
        "0R2,Pa=9\x009.7H",
        "0R2,Ta=16.1H",
        "6.1C,Ua=79.3P,Pa=959.7H",
        "0r2,Ta=22.8C,Ua=55.5P,Pa=1004.7H@Fn",
    ],
)
def test_a_damaged_wxt_line_gives_nothing(line):
    assert read(wxt.WXT, line) == ([], 1)


def test_a_message_is_found_behind_a_torn_one():
    assert read(wxt.WXT, "0R2,Ta=10R2,Pa=959.7H") == ([{"pressure_hpa": 959.7}], 1)
    torn = "$WIMDA,29.8" + sentence("WIXDR,P,1.0111,B,BARO")
    assert read(nmea.NMEA, torn) == ([{"pressure_hpa": 1011.1}], 1)


def test_chatter_is_no_damage():
    assert read(wxt.WXT, "0TX,Start-up", "0R", "0rBVT", "0R5,Th=16.0C,Vh=14.1N") == ([], 0)
    assert read(nmea.NMEA, sentence("GPZDA,195719,16,04,14,-02,00")) == ([], 0)


def test_wxt_address_and_crc_settings():
    lines = ["0R2,Pa=900.0H", "1R2,Pa=901.0H", wxt.with_crc("1r2,Pa=902.0H")]
    only_1 = wxt.WxtSettings(address=1)
    assert read(wxt.WXT, *lines, settings=only_1)[0] == [{"pressure_hpa": p} for p in (901, 902)]
    assert read(wxt.WXT, *lines, settings=wxt.WxtSettings(crc=True)) == ([{"pressure_hpa": 902}], 2)


AIR = {"temperature_k": 295.65, "relative_humidity_percent": 26.3, "pressure_hpa": 1013.6}


@pytest.mark.parametrize(
    ("body", "values"),
    [
        ("WIMDA,29.93,I,1.0136,B,22.5,C,9.0,C,26.3,,1.6,C,,,,,,,,", AIR),
        ("WIMDA,29.92,I,,,,,,,,,,,,,,,10.0,N,,", {"pressure_hpa": 1013.21, "wind_speed_m_s": 5.14}),
        ("WIXDR,C,40.0,C,2,C,22.5,C,0,C,30.0,C,1,H,26.3,P,0,P,1013.6,H,0", AIR),
        ("IIXDR,C,9.0,C,ENV_WATER_T,C,22.5,C,TempAir,H,26.3,P,RH,P,101360,P,Barometer", AIR),
        ("WIXDR,S,0.9,M,0,S,1.2,M,1,S,1.6,M,2", {"wind_speed_m_s": 1.2}),
        ("WIXDR,R,0.7,M,0,R,9.0,M,1,R,25.6,M,2", {"rain_rate_mm_h": 0.7}),
        ("WIMWV,297.0,R,36.0,K,A", {"wind_direction_deg": 297, "wind_speed_m_s": 10}),
        ("WIMWV,297.0,R,36.0,K,V", None),
        ("IIXDR,C,85.0,C,ENGINE,P,3.2,B,OIL,A,0.5,D,HEEL", None),
    ],
)
def test_nmea_sentences(body, values):
    assert read(nmea.NMEA, sentence(body)) == ([values] if values else [], 0)


def test_nmea_transducers_can_be_named():
    line = sentence("WIXDR,C,22.5,C,1,C,30.0,C,2,P,1013.6,H,mast,H,26.3,P,1")
    settings = nmea.NmeaSettings(address=1, transducers={"pressure_hpa": "MAST"})
    assert read(nmea.NMEA, line, settings=settings) == ([AIR], 0)


def test_an_mda_with_shifted_fields_gives_nothing():
    assert read(nmea.NMEA, sentence("WIMDA,,29.93,I,1.0136,B,22.5,C,,,26.3,,,,,,,,,,")) == ([], 1)


def test_a_total_that_resets_with_each_message_is_the_amount():
    settings = wxt.WxtSettings(rain_total_resets=True)
    block, _ = decode(wxt.WXT, b"0R3,Rc=0.20M\r\n0R3,Rc=0.10M\r\n", settings)
    np.testing.assert_allclose(block.rain_mm, [0.2, 0.1])


@pytest.mark.parametrize("name", ENCODERS)
@given(seed=seeds)
def test_decoding_returns_what_was_encoded(name, seed):
    stream, encode = ENCODERS[name]
    sent = weather(seed)
    assert stream.recognises(encode(sent))
    found, damaged = decode(stream, encode(sent))
    assert damaged == 0
    for quantity in QUANTITIES[: 5 if name == "mda" else 6]:
        tolerance = 0.51 if quantity == "wind_direction_deg" else 0.051
        np.testing.assert_allclose(getattr(found, quantity), getattr(sent, quantity), 0, tolerance)
    if name != "mda":
        np.testing.assert_allclose(np.diff(found.rain_total_mm), sent.rain_mm[1:], atol=0.011)


def damaged_copy(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 6)):
        at = rng.integers(len(data))
        data[at : at + rng.choice([0, 1, 30])] = rng.bytes(rng.choice([0, 1, 2000]))
    return bytes(data)


@pytest.mark.parametrize("name", ENCODERS)
@given(seed=seeds)
def test_any_split_of_damaged_bytes_gives_the_same(name, seed):
    stream, encode = ENCODERS[name]
    rng = np.random.default_rng(seed)
    data = damaged_copy(encode(weather(seed)), rng)
    whole, damaged = decode(stream, data)
    split, split_damaged = decode(stream, data, cuts=rng.integers(0, len(data), 40))
    assert split_damaged == damaged
    np.testing.assert_equal(split.arrays(), whole.arrays())


@pytest.mark.parametrize("name", ["wxt-crc", "xdr", "mda"])
def test_no_changed_byte_gets_past_a_checksum(name):
    stream, encode = ENCODERS[name]
    first, second = encode(weather(1, 1)), encode(weather(2, 1))
    [truth], [wanted] = (decode(stream, data)[0].pressure_hpa for data in (first, second))
    for at in range(len(first) - 2):
        for bit in range(8):
            changed = first[:at] + bytes([first[at] ^ 1 << bit]) + first[at + 1 :]
            found, damaged = decode(stream, changed + second)
            assert found.pressure_hpa[-1] == wanted
            # The letter case of a checksum's digits, and the sentence's first sign, are free.
            assert (len(found), damaged > 0) == (1, True) or found.pressure_hpa[0] == truth


@pytest.mark.parametrize("stream", [wxt.WXT, nmea.NMEA], ids=["wxt", "nmea"])
def test_a_line_that_never_ends_does_not_pile_up(stream):
    decoder = stream.decoder(Origin())
    tracemalloc.start()
    for _ in range(300):
        decoder.feed(b"0R2,$" * 2000)
    held_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held_bytes < 50_000
