"""Where to go on when the store was corrupt at the start. The last status says what was sent."""

from datetime import datetime
from math import inf
from pathlib import Path

import orjson

from edged.messages.status import FILE_NAME

WARM_UP_S = 6 * 3600  # read again but not sent, so that windows and guards are as they were


def sent_until_s(data_dir: Path) -> dict[str, float]:
    """By product; empty if that is not known."""
    try:
        status = orjson.loads((data_dir / FILE_NAME).read_bytes())
        unsent = status["broker"]["oldest_unsent_time"]
        # The products of a step are not quite in time order in the outbox.
        limit_s = datetime.fromisoformat(unsent).timestamp() - 3600 if unsent else inf
        return {
            name: min(datetime.fromisoformat(product["last_time"]).timestamp(), limit_s)
            for name, product in status["products"].items()
        }
    except (OSError, KeyError, TypeError, ValueError):
        return {}
