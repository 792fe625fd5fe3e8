"""The maintenance log: when somebody was working on the radiometer."""

from pathlib import Path

import orjson
from typing_extensions import TypedDict

from edged.atomic import replacing
from edged.errors import EdgedError

LOG_NAME = "maintenance.json"


class Work(TypedDict):
    kind: str
    start_s: float
    stop_s: float | None


def read_work(data_dir: Path) -> list[Work]:
    """Oldest first."""
    path = data_dir / LOG_NAME
    try:
        return [
            Work(
                kind=str(work["kind"]),
                start_s=float(work["start_s"]),
                stop_s=None if work["stop_s"] is None else float(work["stop_s"]),
            )
            for work in orjson.loads(path.read_bytes())
        ]
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError) as error:
        raise EdgedError(f"{path} is damaged ({error}); mend it or move it aside") from error


def write_work(data_dir: Path, work: list[Work]) -> None:
    with replacing(data_dir / LOG_NAME) as file:
        file.write(orjson.dumps(work, option=orjson.OPT_INDENT_2))
