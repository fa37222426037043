"""The server workload: sysbench's connections to tabletd, alone and beside other work."""

import itertools
import json
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from threading import Event

from answers import require
from processes import BenchError, run, run_visibly
from report import duration, note, print_table, size
from tabletd import Server, serving
from tpch import Tpch
from workspace import ROOT, Workspace

CONNECTIONS = 32
SECONDS = 15
PERIODS = 10
LOAD_ROWS = 1000
LONGEST_TPCH_QUERY = 9
SCHEMA = [
    "CREATE TABLE accounts (id BIGINT NOT NULL, code BIGINT, status VARCHAR(16), balance BIGINT) "
    "PRIMARY KEY (id) DISTRIBUTED BY HASH (id) BUCKETS 4",
    "CREATE TABLE events (writer INT NOT NULL, n BIGINT NOT NULL, note VARCHAR(32)) "
    "PRIMARY KEY (writer, n) DISTRIBUTED BY HASH (writer) BUCKETS 4",
    "CREATE TABLE loaded (id INT NOT NULL, round BIGINT) PRIMARY KEY (id)",
]
FILL = (
    "INSERT INTO accounts SELECT number, number * 7 % 1000003, concat('status ', number % 5), "
    "number * 7919 % 99991 FROM numbers('number' = '{}')"
)


@dataclass(frozen=True)
class Figures:
    per_second: float
    mean: float
    percentile: float  # The 99th.
    failures: list[str]

    def cells(self) -> list[str]:
        if self.failures:
            raise BenchError(f"a connection failed: {self.failures[0]}")
        return [f"{self.per_second:,.0f}", f"{self.mean:.2f} ms", f"{self.percentile:.2f} ms"]


class Connections:
    """Runs sysbench, and remembers the inserts that were acknowledged to it."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.acknowledged: dict[int, int] = {}

    def run(self, server: Server, work: str, seconds: int) -> Figures:
        options = {
            "mysql-host": "127.0.0.1",
            "mysql-port": server.node.port,
            "mysql-user": "root",
            "mysql-db": "main",
            "threads": CONNECTIONS,
            "time": seconds,
            "percentile": 99,
            "work": work,
            "rows": self.rows,
            "first-writer": len(self.acknowledged),
        }
        words = [f"--{name}={value}" for name, value in options.items()]
        report = run(["sysbench", ROOT / "bench/server.lua", *words, "run"]).stdout
        for writer, count in re.findall(r"acknowledged: (\d+) (\d+)", report):
            self.acknowledged[int(writer)] = int(count)

        def figure(name: str) -> float:
            return float(re.findall(rf"{name}:\s+([0-9.]+)", report)[0])

        rate = figure("total number of events") / figure("total time")
        failures = re.findall(r"failed: (.*)", report)
        return Figures(rate, figure("avg"), figure("99th percentile"), failures)

    def check_inserts(self, server: Server) -> None:
        """A writer may have one row more, whose answer it never got."""
        sql = "SELECT writer, count(*), max(n) FROM events GROUP BY writer"
        stored = {int(writer): rest for writer, *rest in server.node.rows(sql)[1:]}
        for writer, count in self.acknowledged.items():
            rows, last = map(int, stored.get(writer, ["0", "0"]))
            if rows != last or rows not in (count, count + 1):
                raise BenchError(f"writer {writer} was promised {count} rows, and has {rows}")


@contextmanager
def repeating(step: Callable[[], object], pause: float = 0) -> Iterator[list[float]]:
    """Runs it over and over on a thread, and gives the list of its times."""
    stop = Event()
    times: list[float] = []

    def repeat() -> None:
        while not stop.wait(pause):
            start = time.perf_counter()
            step()
            times.append(time.perf_counter() - start)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield times
        finally:
            stop.set()
        running.result()


def stream_load(server: Server, file: Path, value: int) -> None:
    file.write_text("".join(f"{key}\t{value}\n" for key in range(LOAD_ROWS)))
    url = f"http://127.0.0.1:{server.http_port}/api/main/loaded/_stream_load"
    answer = run(["curl", "-sS", "--noproxy", "*", "-u", "root:", "-T", file, url]).stdout
    if json.loads(answer)["Status"] != "Success":
        raise BenchError(f"a Stream Load gives {answer}")


def resident_bytes(server: Server) -> tuple[int, int]:
    """Its own, and those of the files that it maps."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    own, mapped = (int(re.findall(rf"Rss{kind}:\s+(\d+)", status)[0]) for kind in ("Anon", "File"))
    return own * 1024, mapped * 1024


def run_rates(server: Server, connections: Connections, query: str) -> None:
    rows = [
        [name, *connections.run(server, work, SECONDS).cells()]
        for name, work in [("look-ups", "lookups"), ("look-ups, prepared", "prepared")]
    ]
    alone = server.node.seconds(query, 3)
    runs = 10
    with repeating(lambda: server.node.rows(*[query] * runs)) as times:
        figures = connections.run(server, "lookups", SECONDS)
    rows.append([f"look-ups beside q{LONGEST_TPCH_QUERY:02}", *figures.cells()])
    rows.append(["single-row inserts", *connections.run(server, "inserts", SECONDS).cells()])
    title = f"server: {CONNECTIONS} connections, {connections.rows:,} rows"
    print_table(title, ["", "a second", "mean", "99th percentile"], rows)
    print(f"\nThe query took {duration(mean(times) / runs)} there, and {duration(alone)} alone.")


def run_mixed(server: Server, connections: Connections, queries: list[str], file: Path,
              minutes: float) -> None:
    note(f"running a mixed load for {minutes:g} minutes")
    next_queries, rounds = itertools.cycle(queries), itertools.count(1)
    samples: list[tuple[int, int]] = []
    with (
        repeating(lambda: server.node.rows(next(next_queries)), 0.5),
        repeating(lambda: stream_load(server, file, next(rounds)), 0.5) as loads,
        repeating(lambda: samples.append(resident_bytes(server)), 0.1),
    ):
        rate, _, percentile = connections.run(server, "mixed", round(minutes * 60)).cells()
    sql = "SELECT count(*), min(round) FROM loaded"
    require(sql, server.node.rows(sql), [[str(LOAD_ROWS), str(len(loads))]])
    length = len(samples) // PERIODS
    rows = []
    for period in range(PERIODS):
        own, mapped = zip(*samples[period * length:][:length])
        sizes = map(size, (median(own), max(own), median(mapped)))
        rows.append([f"{(period + 1) * minutes / PERIODS:g}", *sizes])
    print_table("server: memory under a mixed load", ["minute", "median", "peak", "mapped"], rows)
    print(f"\nIt made {rate} operations a second, with a 99th percentile of {percentile}.")


def run_server(workspace: Workspace, tpch: Tpch, rows: int, minutes: float) -> None:
    run_visibly([ROOT / "scripts/install-packages", "bench"])
    engine = workspace.stele("server")
    tpch.load_seconds(engine)
    engine.execute(*SCHEMA, FILL.format(rows))
    queries = tpch.query_texts()
    connections = Connections(rows)
    with serving(engine) as server:
        run_rates(server, connections, tpch.query_text(LONGEST_TPCH_QUERY))
        file = engine.directory.with_name("input.csv")
        run_mixed(server, connections, list(queries.values()), file, minutes)
        with ThreadPoolExecutor(1) as pool:
            inserting = pool.submit(connections.run, server, "inserts", SECONDS)
            time.sleep(SECONDS / 5)
            server.process.kill()
            if len(inserting.result().failures) != CONNECTIONS:
                raise BenchError("the connections were not inserting when the server was killed")
    with serving(engine) as server:
        connections.check_inserts(server)
    count = sum(connections.acknowledged.values())
    print(f"After SIGKILL, all {count:,} acknowledged inserts are there.")
