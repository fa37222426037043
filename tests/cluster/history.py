"""Judges a recorded history of operations on a cluster. The workload is in workload.py."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

KEYS_PER_WRITE = 12


@dataclass
class Operation:
    """A write's `number` counts its writer's writes. Its outcome is ok, failed or unknown."""

    kind: str  # transaction, load, increment, read or fault.
    start: float
    end: float
    outcome: str
    node: int = 0
    writer: int = 0
    number: int = 0
    # Of a read, by writer: its keys, their least and greatest number, and the count and the
    # greatest of its entries in the log.
    seen: dict[str, list[int]] = field(default_factory=dict)
    detail: str = ""


@dataclass
class Outcome:
    """What the tables hold once the faults are over."""

    logged: list[tuple[int, int]]
    loaded: list[int]  # With one entry for each row.
    counter: int


def torn_reads(reads: list[Operation]) -> Iterator[str]:
    for read in reads:
        for writer, (keys, least, greatest, _, last_logged) in read.seen.items():
            if keys != KEYS_PER_WRITE or not least == greatest == last_logged:
                yield f"torn read of writer {writer}: {read}"


def backward_reads(history: list[Operation], reads: list[Operation]) -> Iterator[str]:
    """A read must show all that had been acknowledged, or read, before it began."""
    acknowledged = [op for op in history if op.kind == "transaction" and op.outcome == "ok"]
    ended = sorted(acknowledged + reads, key=lambda op: op.end, reverse=True)
    writes: Counter[str] = Counter()
    floor: defaultdict[str, tuple[int, int]] = defaultdict(lambda: (0, 0))

    def raise_floor(writer: str, number: int, count: int) -> None:
        floor[writer] = (max(floor[writer][0], number), max(floor[writer][1], count))

    for read in sorted(reads, key=lambda op: op.start):
        while ended and ended[-1].end < read.start:
            earlier = ended.pop()
            if earlier.kind == "transaction":
                writes[str(earlier.writer)] += 1
                raise_floor(str(earlier.writer), earlier.number, writes[str(earlier.writer)])
            for writer, seen in earlier.seen.items():
                raise_floor(writer, seen[2], seen[3])
        for writer, (number, count) in floor.items():
            seen = read.seen.get(writer, [0] * 5)
            if seen[2] < number or seen[3] < count:
                yield f"backward read of writer {writer}, who had reached {number}: {read}"


def lost_writes(history: list[Operation], outcome: Outcome) -> Iterator[str]:
    allowed = {"ok": {1}, "failed": {0}, "unknown": {0, 1}}
    logged, loaded = Counter(outcome.logged), Counter(outcome.loaded)
    for op in history:
        times = {"transaction": logged[op.writer, op.number],
                 "load": loaded[op.number] / KEYS_PER_WRITE}.get(op.kind)
        if times is not None and times not in allowed[op.outcome]:
            yield f"a write is stored {times:g} times: {op}"
    increments = Counter(op.outcome for op in history if op.kind == "increment")
    if not 0 <= outcome.counter - increments["ok"] <= increments["unknown"]:
        yield f"the counter is {outcome.counter}, after the increments {dict(increments)}"


def problems_in(history: list[Operation], outcome: Outcome) -> list[str]:
    reads = [op for op in history if op.kind == "read" and op.outcome == "ok"]
    return [*torn_reads(reads), *backward_reads(history, reads), *lost_writes(history, outcome)]
