"""Writers and readers that record what a cluster told them, whichever node they reach."""

import http.client
import itertools
import random
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from clients import Client, SqlError, run
from history import KEYS_PER_WRITE, Operation, Outcome

SPREAD = "DISTRIBUTED BY HASH (k) BUCKETS 6"
SCHEMA = [
    f"CREATE TABLE latest (writer INT, k INT, n INT) UNIQUE KEY (writer, k) {SPREAD}"
    " PROPERTIES ('function_column.sequence_col' = 'n')",
    f"CREATE TABLE log (writer INT, k INT) {SPREAD}",
    f"CREATE TABLE loads (k INT, n INT) {SPREAD}",
    f"CREATE TABLE counter (k INT, v INT) UNIQUE KEY (k) {SPREAD}",
    "INSERT INTO counter VALUES (1, 0)",
    "CREATE MATERIALIZED VIEW totals REFRESH INCREMENTAL ON COMMIT AS"
    " SELECT k, sum(n) AS total FROM latest GROUP BY k",
]
READ = """
    SELECT writer, a.held, a.low, a.high, b.entries, b.top
    FROM (SELECT writer, count(*) held, min(n) low, max(n) high FROM latest GROUP BY writer) a
    FULL JOIN (SELECT writer, count(*) entries, max(k) top FROM log GROUP BY writer) b
    USING (writer)"""
MODES = ["always", "auto"]
FAILURES = (SqlError, OSError, http.client.HTTPException)


def is_uncertain(error: Exception) -> bool:
    """Whether a commit that ended in this way may have been stored."""
    from_server = isinstance(error, SqlError) and error.args[0] not in range(2000, 3000)
    return not from_server or "may or may not" in str(error)


class Workload:
    def __init__(self, nodes: list[Client], seed: int, pause: float) -> None:
        self.nodes = nodes
        self.history: list[Operation] = []
        self.random = random.Random(seed)
        self.pause = pause
        self.stopping = threading.Event()
        self.crashes: list[Exception] = []
        steps: list[Callable[[Client, Operation], None]] = [
            *(partial(self.transaction, writer) for writer in (1, 2)),
            self.load, self.increment, self.increment, self.read, self.read]
        self.threads = [threading.Thread(target=self.repeat, args=[step]) for step in steps]

    def start(self) -> None:
        self.nodes[0].sql(*SCHEMA)
        for thread in self.threads:
            thread.start()

    def stop(self) -> None:
        self.stopping.set()
        for thread in self.threads:
            thread.join()
        if self.crashes:
            raise self.crashes[0]

    def repeat(self, step: Callable[[Client, Operation], None]) -> None:
        """A step sets the outcome to unknown just before it asks for a commit."""
        for number in itertools.count(1):
            node = self.random.randrange(len(self.nodes))
            op = Operation("", time.monotonic(), 0, "failed", node + 1, number=number)
            try:
                step(self.nodes[node], op)
                op.outcome = "ok"
            except FAILURES as error:
                op.detail = str(error)
                if op.kind != "load" and not is_uncertain(error):
                    op.outcome = "failed"
            except Exception as crash:
                self.crashes.append(crash)
            op.end = time.monotonic()
            self.history.append(op)
            if self.stopping.wait(self.pause):
                return

    def transaction(self, writer: int, node: Client, op: Operation) -> None:
        op.kind, op.writer = "transaction", writer
        rows = ", ".join(f"({writer}, {k}, {op.number})" for k in range(KEYS_PER_WRITE))
        with closing(node.connect()) as connection:
            run(connection, "BEGIN")
            run(connection, f"INSERT INTO latest VALUES {rows}")
            run(connection, f"INSERT INTO log VALUES ({writer}, {op.number})")
            op.outcome = "unknown"
            run(connection, "COMMIT")

    def load(self, node: Client, op: Operation) -> None:
        """Is sent to other nodes too, under one label, and so must be stored once."""
        op.kind, op.outcome = "load", "unknown"
        rows = "".join(f"{k},{op.number}\n" for k in range(KEYS_PER_WRITE))
        is_stored = False
        for target in [node, self.random.choice(self.nodes)]:
            try:
                answer = target.stream_load("loads", f"load-{op.number}", rows)
            except FAILURES as error:
                answer = {"Message": str(error)}
            is_stored |= answer.get("Status") == "Success"
            is_stored |= answer.get("ExistingJobStatus") == "FINISHED"
        if not is_stored:
            raise OSError(answer.get("Message"))

    def increment(self, node: Client, op: Operation) -> None:
        op.kind = "increment"
        with closing(node.connect()) as connection:
            op.outcome = "unknown"
            run(connection, "UPDATE counter SET v = v + 1 WHERE k = 1")

    def read(self, node: Client, op: Operation) -> None:
        op.kind = "read"
        for row in node.sql(f"SET distribute_queries = '{self.random.choice(MODES)}'", READ):
            writer, *seen = row.values()
            op.seen[str(writer)] = [value or 0 for value in seen]

    def outcome(self, node: Client) -> Outcome:
        return Outcome(
            [(row["writer"], row["k"]) for row in node.sql("SELECT * FROM log ORDER BY 1, 2")],
            [row["n"] for row in node.sql("SELECT n FROM loads ORDER BY n")],
            node.sql("SELECT v FROM counter")[0]["v"])
