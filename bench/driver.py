"""The command line of scripts/bench."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from change_stream import ChangeStream
from changelog import run_changelog
from chart import draw_chart
from clicks import Clicks
from cluster import run_cluster
from commits import run_commits
from formats import run_bigload, run_formats
from follow import run_follow
from indexes import run_indexes
from ivm import run_ivm
from machine import run_machine, run_threads
from partitions import run_partitions
from planning import run_planning
from processes import BenchError, run_visibly
from refresh import run_refresh
from rewrite import run_rewrite
from scale import run_scale
from server import run_server
from spill import run_spill
from startup import run_startup
from tpcds import run_tpcds
from tpch import Tpch
from workspace import ROOT, Settings, Workspace

TPCH_QUERIES = 22
TPCDS_QUERIES = 99
WORKLOADS = [
    "load",
    "formats",
    "bigload",
    "tpch",
    "tpcds",
    "clicks",
    "spill",
    "server",
    "cluster",
    "machine",
    "threads",
    "planning",
    "upsert",
    "churn",
    "changelog",
    "follow",
    "commits",
    "scale",
    "partitions",
    "rewrite",
    "ivm",
    "indexes",
    "refresh",
    "startup",
]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def query_numbers(text: str) -> list[int]:
    return [positive(number) for number in text.split(",")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Times Stele beside its peers, checks the answers and prints ratios.",
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (default: all)")
    add("--sf", type=float, default=1, help="TPC-H and TPC-DS scale factor (default: 1)")
    add("--queries", type=query_numbers, help="such as 1,9,18 (default: all)")
    add("--rows", type=positive, default=10_000_000, help="of generated tables (default: 10000000)")
    add("--commits", type=positive, default=5000, help="of ten rows each (default: 5000)")
    add("--partitions", type=positive, default=1000, help="of the wide table (default: 1000)")
    add("--gigabytes", type=float, default=10, help="of CSV in bigload (default: 10)")
    add("--minutes", type=float, default=10, help="of server's mixed load (default: 10)")
    add("--memory-limit", metavar="SIZE", help="in spill (default: 1G at SF10, and in proportion)")
    add("--threads", type=positive, default=2, help="for every engine (default: 2)")
    add("--repeats", type=positive, default=3, help="timed runs; the best counts (default: 3)")
    add("--clickhouse", action="store_true", help="add ClickHouse to clicks, upsert and churn")
    add("--reuse", action="store_true", help="query the databases of the last run")
    add("--chart", type=Path, metavar="FILE", help="draw the headline figures in this SVG file")
    add("--bin", type=Path, metavar="DIR", help="use the tools in DIR instead of building them")
    add("--work", type=Path, metavar="DIR", default=ROOT / "bench/work", help="for peers and data")
    arguments = parser.parse_intermixed_args()
    for name in arguments.workloads:
        if name not in WORKLOADS:
            parser.error(f"unknown workload '{name}'; choose from {', '.join(WORKLOADS)}")
    count = TPCDS_QUERIES if arguments.workloads == ["tpcds"] else TPCH_QUERIES
    if arguments.queries and max(arguments.queries) > count:
        parser.error(f"--queries: TPC-H has {TPCH_QUERIES} queries, and TPC-DS {TPCDS_QUERIES}")
    return arguments


def run_workloads(arguments: argparse.Namespace) -> None:
    if arguments.bin is None:
        run_visibly([ROOT / "scripts/build"])
    settings = Settings(
        tools=(arguments.bin or ROOT / "build/bin").resolve(),
        threads=arguments.threads,
        repeats=arguments.repeats,
    )
    workspace = Workspace(arguments.work.resolve(), settings)
    # An engine's background threads get no more cores than its workers.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: settings.threads])
    print(workspace.describe())

    def chosen(count: int) -> list[int]:
        return arguments.queries or list(range(1, count + 1))

    tpch = Tpch(workspace, arguments.sf, chosen(TPCH_QUERIES), arguments.reuse)
    changes = ChangeStream(workspace, arguments.rows, arguments.clickhouse)
    workloads: dict[str, Callable[[], None]] = {
        "load": tpch.run_load,
        "formats": lambda: run_formats(workspace, tpch),
        "bigload": lambda: run_bigload(workspace, tpch, arguments.gigabytes),
        "tpch": tpch.run_queries,
        "tpcds": lambda: run_tpcds(workspace, arguments.sf, chosen(TPCDS_QUERIES), arguments.reuse),
        "clicks": Clicks(workspace, arguments.rows, arguments.clickhouse, arguments.reuse).run,
        "spill": lambda: run_spill(workspace, tpch, arguments.memory_limit),
        "server": lambda: run_server(workspace, tpch, arguments.rows, arguments.minutes),
        "cluster": lambda: run_cluster(workspace, tpch),
        "machine": lambda: run_machine(workspace, tpch),
        "threads": lambda: run_threads(workspace, tpch),
        "planning": lambda: run_planning(workspace, tpch),
        "upsert": changes.run_upsert,
        "churn": changes.run_churn,
        "changelog": lambda: run_changelog(workspace, arguments.rows),
        "follow": lambda: run_follow(workspace, arguments.rows),
        "commits": lambda: run_commits(workspace, arguments.commits),
        "scale": lambda: run_scale(workspace, arguments.rows),
        "partitions": lambda: run_partitions(workspace, arguments.partitions),
        "rewrite": lambda: run_rewrite(workspace, arguments.rows),
        "ivm": lambda: run_ivm(workspace, arguments.rows),
        "indexes": lambda: run_indexes(workspace, arguments.rows),
        "refresh": lambda: run_refresh(workspace, arguments.rows),
        "startup": lambda: run_startup(workspace),
    }
    for name in arguments.workloads or WORKLOADS:
        workloads[name]()
    if arguments.chart:
        draw_chart(arguments.chart, f"Time on {settings.threads} cores; shorter is better")


def main() -> int:
    try:
        run_workloads(parse_arguments())
    except BenchError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
