"""What the four small trainers write: a manifest, and a card made from that manifest alone."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from edged_drivers.blocks import Floats
from edged_train.export import export_model
from edged_train.report import command_line, iso_date, markdown_table
from edged_train.split import count_days

Row = dict[str, Any]  # by heading: a number, a text, or the two ends of an interval
Table = dict[str, Row]  # by method

EXPORTED = "**This model**"  # its row in every table


@dataclass(frozen=True)
class Job:
    """What the user asked of any trainer."""

    out: Path
    version: str = "1"
    papers: bool = False  # to fit the models of the published method too
    seed: int = 0
    notes: str = ""
    say: Callable[[str], None] = print


def period(time_s: Floats, **counts: int) -> Row:
    ends = {"First day": iso_date(time_s.min()), "Last day": iso_date(time_s.max())}
    named = {name.replace("_", " ").capitalize(): int(count) for name, count in counts.items()}
    return ends | {"Days": count_days(time_s)} | named


def publish(
    job: Job,
    network: torch.nn.Module,
    examples: Mapping[str, Floats],
    *,
    product: str,
    summary: str,
    method: str,
    periods: Table,
    scoring: str,
    scores: Mapping[str, Table],
    regions: Iterable[Any],
    **interface: Mapping[str, Any],
) -> str:
    """Writes the model's folder, and returns its card.

    `interface` is the manifest's `inputs`, `outputs`, `input_ranges` and `parameters`.
    """
    description: dict[str, Any] = {
        "name": job.out.resolve().name,
        "version": job.version,
        "feature_set": product,
        "products": [product],
        **interface,
        "regions": list({str(region): region for region in regions}.values()),
        "training": {"method": method, "periods": periods, "command": command_line()},
        "scores": scores,
    }
    parts = [
        f"# {description['name']}",
        summary,
        f"The method, chosen on the validation data: {method}. The model runs only within the "
        "`regions` and `input_ranges` of its manifest.",
        "## Method of scoring",
        as_markdown(periods, "Period"),
        f"{scoring} Intervals hold 90 %.",
        *(f"## {title}\n\n{as_markdown(table)}" for title, table in scores.items()),
        job.notes.strip(),
        f"## Rebuild\n\n```sh\n{description['training']['command']}\n```",
    ]
    card = "\n\n".join(filter(None, parts)) + "\n"
    export_model(network, examples, description, card, job.out)
    return card


def as_markdown(table: Table, corner: str = "") -> str:
    """With the headings in the order of the fullest row."""
    fullest_first = sorted(table.values(), key=len, reverse=True)
    headings = list(dict.fromkeys(heading for row in fullest_first for heading in row))
    rows = [[name, *(_cell(row.get(each, "")) for each in headings)] for name, row in table.items()]
    return markdown_table([corner, *headings], rows)


def _cell(value: Any) -> str:
    return " to ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
