"""What holds for every format, whatever the samples, the splits and the damage."""

import gzip
import tracemalloc
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from edged_drivers import rows
from edged_drivers.driver import HEAD_BYTES, FileFormat
from edged_drivers.errors import DriverError, Incomplete
from edged_drivers.registry import all_formats
from edged_drivers.transports import files
from edged_drivers.transports.files import decode_file
from tests.drivers.catalogue import CASES, assert_same, decode, joined

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case.name for case in cases])


STREAMS = [case for case in CASES if case.is_stream]
WHOLE_FILES = [case for case in CASES if not case.is_stream]
seeds = st.integers(0, 2**32)


def damage(data, rng):
    """Bytes flipped, overwritten, lost, repeated or put in."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 2, 8])):
        at, length = rng.integers(len(data) + 1), rng.choice([1, 1, 3, 8, 100])
        text = bytes(rng.choice(list(b'0123456789,;.-:/ \t\r\n"#e'), length).tolist())
        junk = [b"", bytes(length), b"\xff" * length, rng.bytes(length), text, data[:length]]
        data[at : at + length * rng.integers(2)] = junk[rng.integers(len(junk))]
    return bytes(data)


def outcome(case, data, origin, cuts=()):
    """Every record with its axes, by kind, and the count of damage. None after an error."""
    records = defaultdict(list)
    try:
        blocks, damaged = decode(case.format, data, origin, cuts)
    except DriverError:
        return None
    for block in blocks:
        assert np.isfinite(block.time_s).all()
        for at in range(len(block)):
            records[block.kind].append([x.tobytes() for x in block[at : at + 1].arrays().values()])
    return records, damaged


@each(CASES)
@settings(max_examples=15)
@given(seed=seeds, count=st.integers(1, 30))
def test_decoding_returns_what_was_encoded(case, seed, count):
    block, data, origin = case.sample(seed, count)
    blocks, damaged = decode(case.format, data, origin)
    assert_same(joined(blocks, type(block)), block, case.precision)
    assert damaged == 0


@each([case for case in CASES if case.name != "suominet"])
def test_a_file_without_records_gives_none(case):
    block, _, origin = case.sample()
    assert decode(case.format, case.encode(block[:0]), origin) == ([], 0)


@each(CASES)
def test_a_file_is_recognised_by_its_own_format_alone(case, tmp_path):
    _, data, origin = case.sample()
    (path := tmp_path / origin.file_name).write_bytes(data)
    for formats in (all_formats(), all_formats()[::-1]):
        assert decode_file(path, formats, origin)[0] is case.format


@each(CASES)
def test_a_gzipped_file_is_read_once_it_is_whole(case, tmp_path):
    block, data, origin = case.sample()
    path = tmp_path / f"{origin.file_name}.gz"
    reader = files.FileReader(path, {case.format: origin})
    path.write_bytes(gzip.compress(data)[:-9])
    with pytest.raises(Incomplete, match="gzipped"):
        reader.look()
    path.write_bytes(gzip.compress(data))
    reader.look()
    assert reader.next_s == block.time_s[0]
    assert_same(joined(reader.read() + reader.finish(), type(block)), block, case.precision)
    assert reader.next_s == np.inf


@each(CASES)
def test_a_gzip_bomb_is_refused(case, tmp_path, monkeypatch):
    _, data, origin = case.sample()
    monkeypatch.setattr(files, "MAX_UNZIPPED_BYTES", len(data))
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(data + bytes(1000)))
    with pytest.raises(DriverError, match="unzips to over"):
        files.FileReader(path, {case.format: origin}).look()


@each([case for case in WHOLE_FILES if case.format.first_time_s])
def test_the_quick_look_finds_the_first_time(case):
    block, data, origin = case.sample()
    assert case.format.first_time_s(data, origin) == block.time_s[0]
    assert case.format.first_time_s(case.encode(block[:0]), origin) == np.inf


@each(STREAMS)
@given(seed=seeds, is_damaged=st.booleans(), pieces=st.sampled_from([1, 5, 200]))
def test_any_split_gives_the_same_records(case, seed, is_damaged, pieces):
    rng = np.random.default_rng(seed)
    _, data, origin = case.sample(seed)
    data = damage(data, rng) if is_damaged else data
    cuts = rng.integers(0, len(data), pieces)
    assert outcome(case, data, origin, cuts) == outcome(case, data, origin)


@each(STREAMS)
def test_a_byte_at_a_time_gives_the_same_records(case):
    _, data, origin = case.sample(count=4)
    assert outcome(case, data, origin, range(len(data))) == outcome(case, data, origin)


@each(CASES)
def test_damage_raises_only_the_drivers_error(case):
    _, whole, origin = case.sample()
    formats = all_formats()
    for seed in range(100):
        data = damage(whole, np.random.default_rng(seed))
        outcome(case, data, origin)
        assert all(found.recognises(data[:HEAD_BYTES]) in (True, False) for found in formats)


@each(STREAMS)
@pytest.mark.parametrize("filler", [b"\0", b"7", b"\xfe\xa3", b"x,\n"])
def test_endless_junk_does_not_pile_up(case, filler):
    _, data, origin = case.sample()
    decoder, junk = case.format.decoder(origin), filler * (20_000 // len(filler))
    decoder.feed(data)
    decoder.feed(junk)
    tracemalloc.start()
    try:
        for _ in range(1 if b"\n" in filler else 20):
            decoder.feed(junk)
        held_bytes, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held_bytes < 100_000


@each(STREAMS)
@pytest.mark.parametrize("fault", ["torn", "noise", "zeros"])
def test_after_damage_the_next_records_are_found(case, fault):
    block, data, origin = case.sample(count=20)
    start, end = (len(case.encode(block[:count])) for count in (9, 10))
    tear = 3 if case.name.startswith("rpg") else 20
    junk = {"torn": b"", "noise": b"\xa7\x13\xfe" * 9, "zeros": bytes(301)}[fault]
    data = data[: start + tear] + junk + data[end:]
    blocks, damaged = decode(case.format, data, origin)
    found = joined(blocks, type(block))
    assert damaged
    assert_same(found[:9], block[:9], case.precision)
    assert_same(found[-8:], block[-8:], case.precision)
    expected = block[np.searchsorted(block.time_s, found.time_s)]
    if case.name == "radiometrics":  # a spectrum whose row of weather is lost keeps the last flag
        expected = replace(expected, rain=found.rain)
    assert_same(found, expected, case.precision)


@each(STREAMS)
def test_a_stream_that_is_cut_off_gives_no_wrong_value(case):
    block, data, origin = case.sample(count=3)
    said_so = 0
    for length in range(len(data) - 60, len(data)):
        decoder = case.format.decoder(origin)
        blocks = list(decoder.feed(data[:length]))
        try:
            blocks += decoder.finish()
        except Incomplete:
            said_so += 1
        for found in (found for found in blocks if type(found) is type(block)):
            expected = block[np.searchsorted(block.time_s, found.time_s)]
            for name, values in found.columns().items():
                # Digits after the point can be lost unnoticed, and so can a whole last value.
                is_near = np.isclose(values, getattr(expected, name), rtol=0, atol=1)
                assert (is_near | np.isnan(values)).all(), (length, name)
    assert said_so > 30


@each(WHOLE_FILES)
@pytest.mark.parametrize("is_preallocated", [False, True])
def test_a_file_that_is_being_copied_is_incomplete(case, is_preallocated):
    assert isinstance(case.format, FileFormat)
    _, whole, origin = case.sample()
    for length in np.linspace(20, len(whole) - 200, 40, dtype=int):
        data = whole[:length].ljust(len(whole) * is_preallocated, b"\0")
        with suppress(Incomplete):
            decode(case.format, data, origin)
            # All that is lacking is never read.
            assert outcome(case, data, origin) == outcome(case, whole, origin), length
            assert length > len(whole) / 2


@settings(max_examples=300)
@given(st.text("0123456789.+-_eEnaif \x1c\x85\0\N{ARABIC-INDIC DIGIT ONE}", max_size=5))
@example("\x1c8.3")
def test_a_cell_reads_alike_whatever_rows_come_with_it(cell):
    alone, beside_text = (rows.numbers([f"1,{cell}", *more], [1]) for more in ([], ["1,x"]))
    np.testing.assert_array_equal(alone[0][0], beside_text[0][0])
    assert alone[1][0] == beside_text[1][0]
