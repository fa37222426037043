"""The cluster workload: TPC-H through the MySQL port, on one tabletd and on three."""

import os
import re
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from statistics import geometric_mean

from answers import difference
from engines import Rows, literal
from processes import BenchError, run
from report import duration, note, print_table
from tpch import SCHEMA, TABLES, Tpch
from workspace import ROOT, Workspace

NODES = 3
# Those of scripts/cluster, as distances from its MySQL port, with one more for the single node.
PORT_OFFSETS = [*range(-1000, -995), *range(5), 31, 32, 33, 60, 61]
SINGLE_NODE = 4
# The client's own clock has whole milliseconds, so the server's is read between statements.
CLOCK = "SELECT 'clock', now(6)"


class Node:
    """One database of a running tabletd."""

    def __init__(self, port: int, database: str) -> None:
        self.port = port
        self.database = database

    def rows(self, *statements: str) -> Rows:
        script = ";\n".join(statement.strip().rstrip(";") for statement in statements)
        client = ["mariadb", "--no-defaults", "--batch", "-h", "127.0.0.1", "-u", "root"]
        output = run([*client, "-P", str(self.port), "-D", self.database, "-e", script]).stdout
        return [line.split("\t") for line in output.splitlines()]

    def load(self, tpch: Tpch, replicas: int | None) -> None:
        Node(self.port, "main").rows(f"CREATE DATABASE {self.database}")
        for statement in re.findall(r"^CREATE TABLE [^;]*", SCHEMA, re.M):
            self.rows(statement if replicas is None else with_replicas(statement, replicas))
        for table in TABLES:
            self.rows(f"INSERT INTO {table} SELECT * FROM {literal(tpch.table_file(table))}")

    def seconds(self, sql: str, runs: int) -> float:
        """The best run, from the start of its statement to the start of the next."""
        statements = [text for _ in range(runs) for text in (CLOCK, sql)]
        rows = self.rows(*statements, CLOCK)
        times = [row[1] for row in rows if row[0] == "clock" and row[1][0].isdigit()]
        moments = [datetime.fromisoformat(text) for text in times]
        return min((end - start).total_seconds() for start, end in zip(moments, moments[1:]))

    def bytes_moved(self, sql: str) -> int:
        lines = "\n".join(row[0] for row in self.rows(f"EXPLAIN ANALYZE {sql}"))
        return sum(map(int, re.findall(r"^On .* BytesSent=(\d+)$", lines, re.M)))


def with_replicas(create_table: str, replicas: int) -> str:
    entry = f'"replication_num" = "{replicas}"'
    if "PROPERTIES (" in create_table:
        return create_table.replace("PROPERTIES (", f"PROPERTIES ({entry}, ")
    return f"{create_table} PROPERTIES ({entry})"


def free_port_shift() -> int:
    for shift in range(11_000, 20_000, 100):
        with ExitStack() as sockets:
            try:
                for offset in PORT_OFFSETS:
                    sockets.enter_context(socket.create_server(("127.0.0.1", 9030 + shift + offset)))
            except OSError:
                continue
            return shift
    raise BenchError("there are no free ports for a cluster")


@contextmanager
def running_nodes(workspace: Workspace, folder: Path, inputs: Path) -> Iterator[int]:
    """Gives the MySQL port of the cluster's proxy. Node N has that plus N."""
    shift = free_port_shift()
    port = 9030 + shift
    tools = workspace.settings.tools
    options = ["--threads", str(workspace.settings.threads), "--files", str(inputs)]
    variables = [f"STELE_CLUSTER={folder}", f"STELE_PORT_SHIFT={shift}", f"STELE_BIN={tools}"]
    script = ["env", *variables, str(ROOT / "scripts/cluster")]
    shutil.rmtree(folder, ignore_errors=True)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.callback(run, [*script, "down"])
        run([*script, "up", str(NODES), *options])
        own = port + SINGLE_NODE
        ports = ["--mysql-port", str(own), "--http-port", str(own - 1000)]
        command = [str(tools / "tabletd"), "--db", str(folder / "single"), *options, *ports]
        single = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        stack.callback(single.terminate)
        retries = ["--retry", "20", "--retry-connrefused", "--retry-delay", "1"]
        run(["curl", "-fsS", "--noproxy", "*", *retries, f"http://127.0.0.1:{own - 1000}/health"])
        yield port


def run_cluster(workspace: Workspace, tpch: Tpch) -> None:
    queries = tpch.query_texts()
    folder = workspace.directory / "databases/cluster"
    with running_nodes(workspace, folder, tpch.table_file(TABLES[0]).parent) as port:
        single = Node(port + SINGLE_NODE, "tpch")
        clusters = [Node(port + 1, "tpch"), Node(port + 1, "unreplicated")]
        note("loading one node, and the cluster twice")
        for node, replicas in zip([single, *clusters], [None, None, 1]):
            node.load(tpch, replicas)
        os.sync()

        note("running the TPC-H queries")
        rows = []
        times = []
        for number, sql in queries.items():
            expected = single.rows(sql)
            for node in clusters:
                if problem := difference(sql, node.rows(sql), expected):
                    raise BenchError(f"query {number} gives {problem} in {node.database}")
            runs = 1 + workspace.settings.repeats
            one, *others = seconds = [node.seconds(sql, runs) for node in [single, *clusters]]
            times.append(seconds)
            rows.append([f"q{number:02}", duration(one)])
            for node, own in zip(clusters, others):
                rows[-1] += [*against(own, one), f"{node.bytes_moved(sql) / 1000:,.0f} kB"]

    one, *others = map(geometric_mean, zip(*times))
    rows.append(["geomean", duration(one), *(c for own in others for c in (*against(own, one), ""))])
    header = ["query", "one node", "3 replicas", "ratio", "moved", "1 replica", "ratio", "moved"]
    print_table(f"cluster: TPC-H SF{tpch.scale:g} on {NODES} nodes", header, rows)
    print("\nAll answers agree with one node's.")


def against(seconds: float, on_one_node: float) -> list[str]:
    return [duration(seconds), f"{seconds / on_one_node:.2f}"]
