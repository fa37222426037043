"""The judge of the fault script must find each kind of wrong history."""

import unittest
from dataclasses import replace

from history import KEYS_PER_WRITE, Operation, Outcome, problems_in


def read(start: float, least: int, greatest: int) -> Operation:
    seen = {"1": [KEYS_PER_WRITE, least, greatest, greatest, greatest]}
    return Operation("read", start, start + 1, "ok", seen=seen)


WRITES = [
    Operation("transaction", 0, 1, "ok", writer=1, number=1),
    Operation("transaction", 2, 9, "unknown", writer=1, number=2),
    Operation("transaction", 10, 11, "failed", writer=1, number=3),
    Operation("load", 0, 1, "ok", number=1),
    Operation("increment", 0, 1, "ok"),
]
STORED = Outcome([(1, 1), (1, 2)], [1] * KEYS_PER_WRITE, 1)


class HistoryTest(unittest.TestCase):
    def finds(self, text: str, reads: list[Operation], outcome: Outcome = STORED) -> None:
        self.assertEqual([text in each for each in problems_in(WRITES + reads, outcome)], [True])

    def test_a_right_history_passes(self) -> None:
        self.assertEqual(problems_in(WRITES + [read(3, 1, 1), read(5, 2, 2)], STORED), [])

    def test_wrong_reads(self) -> None:
        self.finds("torn", [read(3, 1, 2)])
        self.finds("backward", [read(3, 2, 2), read(5, 1, 1)])
        self.finds("backward", [Operation("read", 3, 4, "ok")])

    def test_wrong_contents(self) -> None:
        self.finds("stored 0 times", [], replace(STORED, logged=[(1, 2)]))
        self.finds("stored 1 times", [], replace(STORED, logged=[(1, 1), (1, 3)]))
        self.finds("stored 2 times", [], replace(STORED, loaded=STORED.loaded * 2))
        self.finds("counter", [], replace(STORED, counter=0))


if __name__ == "__main__":
    unittest.main()
