"""Any stream format, read from a serial line or a TCP port."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from edged_drivers.blocks import Block
from edged_drivers.driver import Clock, Decoder, Delivery, Origin, Source, StreamFormat
from edged_drivers.transports.links import Link, open_link

_WAKE_S = 0.5  # how late a poll can be
_GATHER_S = 0.03  # between reads, or a slow line would wake us for every byte
_NOISE_GATHER_S = 0.25
_NOISE_BYTES = 8192  # without one record
_STAMP_STEP_S = 1e-4
# For what keepalive cannot see: a hung USB adapter, a converter that serves a dead session.
_LONGEST_SILENCE_S = 1800


def over_port(
    stream: StreamFormat,
    *,
    baud: int = 9600,
    framing: str = "8N1",
    request: Callable[[Any], bytes] = lambda _settings: b"",
) -> Callable[[Any, Clock], Source]:
    """A driver's `connect`. What `request` makes of the settings is sent every `poll_s`."""

    def connect(settings: Any, clock: Clock) -> Source:
        decoder, poll = stream.decoder(Origin(settings=settings)), request(settings)
        timeout_s = min(settings.poll_s, _WAKE_S)
        link = open_link(settings, baud=baud, framing=framing, timeout_s=timeout_s)
        return PortSource(link, decoder, clock, settings.poll_s, poll)

    return connect


class PortSource:
    def __init__(
        self, link: Link, decoder: Decoder, clock: Clock, poll_s: float, request: bytes = b""
    ) -> None:
        self._link, self._decoder, self._clock = link, decoder, clock
        self._poll_s, self._request = poll_s, request
        self._polled_at = self._read_at = -inf
        self._heard_at = time.monotonic()
        self._last_stamp_s = -inf
        self._fruitless_bytes = 0

    def read(self) -> Delivery:
        deadline = time.monotonic() + self._poll_s
        damaged_before = self._decoder.damaged
        blocks = self._receive()
        while not blocks and time.monotonic() < deadline:
            blocks = self._receive()
        damaged = self._decoder.damaged - damaged_before
        problems = []
        if damaged and self._fruitless_bytes > _NOISE_BYTES:
            problems = ["bytes arrive but hold no record: check the driver, baud and framing"]
        return Delivery(blocks=blocks, damaged=damaged, problems=problems)

    def close(self) -> None:
        self._link.close()

    def _receive(self) -> Sequence[Block]:
        gather_s = _NOISE_GATHER_S if self._fruitless_bytes > _NOISE_BYTES else _GATHER_S
        time.sleep(max(0, self._read_at + gather_s - time.monotonic()))
        if self._request and time.monotonic() >= self._polled_at + self._poll_s:
            self._polled_at = time.monotonic()
            self._link.send(self._request)
        if not (data := self._link.receive()):
            if time.monotonic() - self._heard_at > _LONGEST_SILENCE_S + self._poll_s:
                raise OSError(f"nothing has arrived for {_LONGEST_SILENCE_S // 60} minutes")
            return []
        self._read_at = self._heard_at = time.monotonic()
        blocks = [self._stamped(block) for block in self._decoder.feed(data) if len(block)]
        self._fruitless_bytes = 0 if blocks else self._fruitless_bytes + len(data)
        return blocks

    def _stamped(self, block: Block) -> Block:
        """Records with no time of their own get the clock's, each a little later than the last."""
        unstamped = np.isnan(block.time_s)
        if not unstamped.any():
            return block
        now_s = self._clock()
        was_set_back = now_s < self._last_stamp_s - 1
        first_s = now_s if was_set_back else max(now_s, self._last_stamp_s + _STAMP_STEP_S)
        stamps_s = first_s + _STAMP_STEP_S * (unstamped.cumsum() - 1)
        self._last_stamp_s = float(stamps_s[-1])
        return replace(block, time_s=np.where(unstamped, stamps_s, block.time_s))
