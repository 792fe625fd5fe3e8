"""What can be wrong with a running station."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    code: str  # stable, for programs
    text: str  # for people
    subject: str = ""  # the instrument, sensor or product, where a code can hold for several
