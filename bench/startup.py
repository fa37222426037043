"""The startup workload: SELECT 1 in a new process, with no database."""

from statistics import median

from engines import rows_of
from processes import BenchError, Command, run
from report import compared, print_table
from workspace import Workspace

RUNS = 50


def run_startup(workspace: Workspace) -> None:
    commands: list[Command] = [
        [workspace.settings.tools / "tabletsql", "-e", "SELECT 1"],
        [workspace.duckdb_program(), "-no-init", "-csv", "-c", "SELECT 1"],
    ]
    rounds = [[run(command) for command in commands] for _ in range(RUNS)]
    if any(rows_of(result)[1:] != [["1"]] for results in rounds for result in results):
        raise BenchError("SELECT 1 gives something else")
    ours, theirs = (median(result.seconds for result in side) for side in zip(*rounds))
    rows = [[f"median of {RUNS}", *compared(ours, theirs)]]
    print_table("startup: SELECT 1 in a new process", ["", "Stele", "DuckDB", "ratio"], rows)
