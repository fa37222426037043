"""The cluster workload: TPC-H through the MySQL port, on one tabletd and on three."""

import os
import re
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import geometric_mean

from answers import difference
from engines import literal
from processes import BenchError, run
from report import duration, note, print_table
from tabletd import Node, serving
from tpch import SCHEMA, TABLES, Tpch
from workspace import ROOT, Workspace

NODES = 3
# Those of scripts/cluster, as distances from its MySQL port.
PORT_OFFSETS = [*range(-1000, -996), *range(4), 31, 32, 33, 60, 61]


def load(node: Node, tpch: Tpch, replicas: int | None) -> None:
    Node(node.port).rows(f"CREATE DATABASE {node.database}")
    for statement in re.findall(r"^CREATE TABLE [^;]*", SCHEMA, re.M):
        node.rows(statement if replicas is None else with_replicas(statement, replicas))
    for table in TABLES:
        node.rows(f"INSERT INTO {table} SELECT * FROM {literal(tpch.table_file(table))}")


def with_replicas(create_table: str, replicas: int) -> str:
    entry = f'"replication_num" = "{replicas}"'
    if "PROPERTIES (" in create_table:
        return create_table.replace("PROPERTIES (", f"PROPERTIES ({entry}, ")
    return f"{create_table} PROPERTIES ({entry})"


def free_port_shift() -> int:
    for shift in range(11_000, 20_000, 100):
        with ExitStack() as sockets:
            try:
                for port in (9030 + shift + offset for offset in PORT_OFFSETS):
                    sockets.enter_context(socket.create_server(("127.0.0.1", port)))
            except OSError:
                continue
            return shift
    raise BenchError("there are no free ports for a cluster")


@contextmanager
def running_nodes(workspace: Workspace, folder: Path, inputs: Path) -> Iterator[int]:
    """Gives the MySQL port of the cluster's proxy. Node N has that plus N."""
    shift = free_port_shift()
    tools = workspace.settings.tools
    options = ["--threads", str(workspace.settings.threads), "--files", str(inputs)]
    variables = [f"STELE_CLUSTER={folder}", f"STELE_PORT_SHIFT={shift}", f"STELE_BIN={tools}"]
    script = ["env", *variables, str(ROOT / "scripts/cluster")]
    shutil.rmtree(folder, ignore_errors=True)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.callback(run, [*script, "down"])
        run([*script, "up", str(NODES), *options])
        yield 9030 + shift


def run_cluster(workspace: Workspace, tpch: Tpch) -> None:
    queries = tpch.query_texts()
    folder = workspace.directory / "databases/cluster"
    inputs = tpch.table_file(TABLES[0]).parent
    engine = workspace.stele("single")
    engine.reset()
    with (
        running_nodes(workspace, folder, inputs) as port,
        serving(engine, "--files", str(inputs)) as server,
    ):
        single = Node(server.node.port, "tpch")
        clusters = [Node(port + 1, "tpch"), Node(port + 1, "unreplicated")]
        note("loading one node, and the cluster twice")
        for node, replicas in zip([single, *clusters], [None, None, 1]):
            load(node, tpch, replicas)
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
    means = [cell for own in others for cell in (*against(own, one), "")]
    rows.append(["geomean", duration(one), *means])
    header = ["query", "one node", "3 replicas", "ratio", "moved", "1 replica", "ratio", "moved"]
    print_table(f"cluster: TPC-H SF{tpch.scale:g} on {NODES} nodes", header, rows)
    print("\nAll answers agree with one node's.")


def against(seconds: float, on_one_node: float) -> list[str]:
    return [duration(seconds), f"{seconds / on_one_node:.2f}"]
