"""The partitions workload: a one-row load and a pruned query, with many tablets and with few."""

import json
from statistics import median

from answers import require
from engines import Stele, rows_of
from processes import BenchError
from report import compared, note, print_table
from workspace import Workspace

BUCKETS = 16
PARTITION_ROWS = 256
RUNS = 30


class Table:
    """Loads and queries go to its middle partition."""

    def __init__(self, engine: Stele, partitions: int) -> None:
        self.engine = engine
        self.day = partitions // 2
        self.rows = PARTITION_ROWS
        self.load_seconds: list[float] = []
        self.query_seconds: list[float] = []

        engine.reset()
        engine.execute(
            "CREATE TABLE t (day INT NOT NULL, id BIGINT NOT NULL, amount BIGINT) "
            f"UNIQUE KEY (day, id) PARTITION BY RANGE (day) (FROM (0) TO ({partitions}) INTERVAL 1)"
            f" DISTRIBUTED BY HASH (id) BUCKETS {BUCKETS}"
        )
        lines = (f"{day},{n},{day + n}\n" for day in range(partitions) for n in range(self.rows))
        engine.load_text("t", "day,id,amount\n" + "".join(lines))
        tablets = json.loads(engine.tool("tabletctl", "tablets", "t", "--json").stdout)
        if sum(tablet["rows_live"] > 0 for tablet in tablets) != partitions * BUCKETS:
            raise BenchError(f"not all of {partitions * BUCKETS} tablets hold rows")

    def measure(self) -> None:
        row = f"day,id,amount\n{self.day},{self.rows},{self.day + self.rows}\n"
        self.load_seconds.append(self.engine.load_text("t", row).seconds)
        self.rows += 1
        query = f"SELECT count(*), sum(amount) FROM t WHERE day = {self.day}"
        result = self.engine.query(query)
        total = sum(range(self.day, self.day + self.rows))
        require(query, rows_of(result), [[str(self.rows), str(total)]])
        self.query_seconds.append(result.seconds)


def run_partitions(workspace: Workspace, partitions: int) -> None:
    note(f"filling {partitions * BUCKETS:,} tablets")
    wide = Table(workspace.stele("partitions-wide"), partitions)
    small = Table(workspace.stele("partitions-small"), 1)
    for _ in range(RUNS):
        wide.measure()
        small.measure()
    print_table(
        f"partitions: of {BUCKETS} buckets each, in a new process, median of {RUNS}",
        ["", f"{partitions:,} partitions", "1 partition", "many / one"],
        [
            ["one-row load", *compared(median(wide.load_seconds), median(small.load_seconds))],
            ["pruned query", *compared(median(wide.query_seconds), median(small.query_seconds))],
        ],
    )
