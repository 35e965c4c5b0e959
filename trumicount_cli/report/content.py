"""What a page holds, whether it becomes HTML or PDF."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trumicount_cli.report.sheet import Sheet


@dataclass(frozen=True)
class Plate:
    title: str
    caption: str
    height: float
    """In inches."""
    draw: Callable[[Sheet], None]


@dataclass(frozen=True)
class Page:
    title: str
    sentences: Sequence[str]
    plates: Sequence[Plate]
    table: Sequence[Sequence[str]] = ()
    """The first row is the header, and the first column holds names."""


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'s' * (round(number) != 1)}"
