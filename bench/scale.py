"""The scale workload: batches of one size into the upsert table, and into ten times as much."""

import time
from pathlib import Path
from statistics import median

from answers import require
from change_stream import (
    QUERY,
    VALUES,
    batch_rows_of,
    change_files,
    duckdb_scan,
    stele_table,
    write_sources,
)
from engines import Rows, Stele, rows_of
from processes import Run
from report import compared, duration, note, print_table, size
from workspace import Workspace, cached

BATCHES = 5
COPIES = 10


def expected_rows(workspace: Workspace, base: Path, rows: int, copies: int, folder: Path) -> Rows:
    """QUERY's answer without the large table: the copies, less the losers, plus the winners."""
    sql = f"""
        WITH base AS MATERIALIZED (SELECT id, status, amount, updated_at FROM {duckdb_scan(base)}),
        latest AS (FROM {duckdb_scan(folder / "*.csv")}
                   QUALIFY row_number() OVER (PARTITION BY id ORDER BY updated_at DESC) = 1),
        winners AS (
            SELECT l.status, l.amount, b.status AS old_status, b.amount AS old_amount
            FROM latest l LEFT JOIN base b
              ON b.id = CASE WHEN l.id < {rows * copies} THEN l.id % {rows} END
            WHERE b.id IS NULL OR l.updated_at >= b.updated_at)
        SELECT status, sum(n), sum(n * amount)
        FROM (SELECT status, amount, {copies} AS n FROM base
              UNION ALL SELECT status, amount, 1 FROM winners
              UNION ALL SELECT old_status, old_amount, -1 FROM winners WHERE old_status NOT NULL)
        GROUP BY status"""
    return rows_of(workspace.duckdb("scratch").shell([], [sql]))[1:]


def batch_files(workspace: Workspace, table_rows: int, batch_rows: int) -> Path:
    sources = {str(n): f"cdc_batch({table_rows}, {n}, {batch_rows})" for n in range(BATCHES)}
    return workspace.data(
        f"scale-{table_rows}-{batch_rows}", lambda to: write_sources(workspace, to, sources)
    )


def build_tables(engine: Stele, base: Path, rows: int) -> None:
    note(f"building tables of {rows:,} and {rows * COPIES:,} rows")
    start = time.monotonic()
    engine.reset()
    engine.execute(stele_table("small"), stele_table("large"))
    engine.load("small", base)
    values = ", ".join(VALUES)
    for copy in range(COPIES):
        engine.execute(f"INSERT INTO large SELECT id + {copy * rows}, {values} FROM small")
    note(f"built in {duration(time.monotonic() - start)}")


def run_scale(workspace: Workspace, rows: int) -> None:
    engine, batch_rows = workspace.stele("scale"), batch_rows_of(rows)
    base = change_files(workspace, rows) / "base.csv"
    build_tables(engine, base, rows)

    def measure(table: str, copies: int) -> list[Run]:
        folder = batch_files(workspace, rows * copies, batch_rows)
        runs = [engine.load(table, cached(folder / f"{n}.csv")) for n in range(BATCHES)]
        query = QUERY.format(table=table)
        expected = expected_rows(workspace, base, rows, copies, folder)
        require(query, rows_of(engine.query(query)), expected)
        return runs

    large, small = measure("large", COPIES), measure("small", 1)
    engine.reset()
    seconds = [[run.seconds for run in runs] for runs in (large, small)]
    peaks = [max(run.peak_bytes for run in runs) for runs in (large, small)]
    print_table(
        f"scale: {BATCHES} batches of {batch_rows:,} rows",
        ["", f"into {rows * COPIES:,}", f"into {rows:,}", "large / small"],
        [
            ["median batch", *compared(median(seconds[0]), median(seconds[1]))],
            ["slowest batch", *compared(max(seconds[0]), max(seconds[1]))],
            ["peak memory", *compared(peaks[0], peaks[1], size)],
        ],
    )
