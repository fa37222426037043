"""The commits workload: many small commits with no compactor, and a query as they pile up."""

import random
from dataclasses import dataclass
from statistics import mean, median

from answers import require
from engines import Stele, rows_of
from report import compared, duration, note, print_table
from workspace import Workspace

BASE_ROWS = 100_000
CHANGED_ROWS = 8
NEW_ROWS = 2
WINDOW = 100
STATUSES = ["created", "paid", "packed", "shipped"]
TABLE = (
    "CREATE TABLE t (id BIGINT NOT NULL, status VARCHAR(16), amount BIGINT) "
    "UNIQUE KEY (id) DISTRIBUTED BY HASH (id) BUCKETS 4"
)
QUERY = "SELECT status, count(*), sum(amount) FROM t GROUP BY status"


@dataclass(frozen=True)
class Sample:
    commit: float
    fresh_query: float
    warm_query: float


class Mirror:
    """The table, and the rows that it should hold."""

    def __init__(self, engine: Stele) -> None:
        self.engine = engine
        self.random = random.Random(1)
        self.rows: dict[int, tuple[str, int]] = {}
        engine.reset()
        engine.execute(TABLE)
        self._load(list(range(BASE_ROWS)))

    def commit(self) -> float:
        count = len(self.rows)
        changed = self.random.sample(range(count), CHANGED_ROWS)
        return self._load([*changed, *range(count, count + NEW_ROWS)])

    def sample(self) -> Sample:
        commit = self.commit()
        fresh = self.engine.query(QUERY)
        totals = {status: [0, 0] for status in STATUSES}
        for status, amount in self.rows.values():
            totals[status][0] += 1
            totals[status][1] += amount
        require(QUERY, rows_of(fresh), [[name, *map(str, sums)] for name, sums in totals.items()])
        return Sample(commit, fresh.seconds, self.engine.warm_seconds(QUERY, 1))

    def _load(self, keys: list[int]) -> float:
        lines = ["id,status,amount\n"]
        for key in keys:
            status, amount = self.random.choice(STATUSES), self.random.randrange(1_000_000)
            self.rows[key] = status, amount
            lines.append(f"{key},{status},{amount}\n")
        return self.engine.load_text("t", "".join(lines)).seconds


def summarize(samples: list[Sample]) -> dict[str, float]:
    return {
        "commit, median": median(sample.commit for sample in samples),
        "commit, mean": mean(sample.commit for sample in samples),
        "query, new process": median(sample.fresh_query for sample in samples),
        "query, warm": median(sample.warm_query for sample in samples),
    }


def run_commits(workspace: Workspace, commits: int) -> None:
    note(f"making {commits:,} commits")
    mirror = Mirror(workspace.stele("commits"))
    window = max(min(WINDOW, commits // 2), 1)
    first = [mirror.sample() for _ in range(window)]
    between = [mirror.commit() for _ in range(commits - 2 * window)]
    last = [mirror.sample() for _ in range(window)]
    before, after = summarize(first), summarize(last)
    print_table(
        f"commits: {commits:,} of {CHANGED_ROWS + NEW_ROWS} rows into {BASE_ROWS:,}, no compactor",
        ["", f"last {window}", f"first {window}", "last / first"],
        [[name, *compared(after[name], before[name])] for name in before],
    )
    slowest = max(between + [sample.commit for sample in first + last])
    print(f"\nThe slowest commit took {duration(slowest)}.")
