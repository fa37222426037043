"""Figures as text. Tables are Markdown, so that they paste into the manual."""

import sys
from collections.abc import Callable, Sequence


def note(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def size(count: float) -> str:
    return f"{count / 1e6:.1f} MB"


def compared(stele: float, peer: float, show: Callable[[float], str] = duration) -> list[str]:
    """Three cells: both figures and their ratio."""
    return [show(stele), show(peer), f"{stele / peer:.3f}"]


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n## {title}\n")
    for row in (header, rule, *rows):
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        print(f"| {' | '.join(cells)} |", flush=True)
