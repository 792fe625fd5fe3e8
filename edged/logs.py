"""Log lines that suit the journal: plain, without times of their own, and not repeated."""

import logging
import os
import time

QUIET_S = 3600
_MOST_REMEMBERED = 1000
_SYSLOG_PRIORITY = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}


class _Handler(logging.StreamHandler):  # type: ignore[type-arg]
    """Says the same warning at most once in QUIET_S, and then how often it came."""

    def __init__(self) -> None:
        super().__init__()
        self._is_journal = "JOURNAL_STREAM" in os.environ
        self._said: dict[str, tuple[float, int]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        text, now = record.getMessage(), time.monotonic()
        # Text from a file or a port must not start a line of its own, or steer a terminal.
        line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
        if record.levelno >= logging.WARNING:
            said_at, repeats = self._said.pop(text, (now - QUIET_S, 0))
            if now - said_at < QUIET_S:
                self._said[text] = said_at, repeats + 1
                return
            self._said[text] = now, 0
            line += f" (and {repeats} times since this was last logged)" if repeats else ""
            if len(self._said) > _MOST_REMEMBERED:
                del self._said[next(iter(self._said))]
        if self._is_journal:
            line = f"<{_SYSLOG_PRIORITY.get(record.levelno, 3)}>{line}"
        super().emit(logging.makeLogRecord({"msg": line, "exc_info": record.exc_info}))


def log_to_stderr(verbose: bool = False) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[_Handler()])
    logging.getLogger("edged").setLevel(logging.DEBUG if verbose else logging.INFO)
