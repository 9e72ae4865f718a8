"""What a camera or a recording hands over."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Arrival:
    """One of a camera's messages, and when it came, in seconds on any steady clock."""

    role: str
    message: Any
    time: float
    name: str = ""
