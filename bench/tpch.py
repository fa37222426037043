"""The load and tpch workloads."""

import math
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from answers import difference
from chart import headline
from engines import DuckDb, Engine, Rows, Stele, literal, rows_of
from processes import BenchError, Run, run
from report import compared, note, print_table, size
from workspace import ROOT, Workspace, cached

SCHEMA = (ROOT / "bench/tpch.sql").read_text()
TABLES: list[str] = re.findall(r"^CREATE TABLE (\w+)", SCHEMA, re.M)
# DuckDB loads faster and stores less without keys, and its plans do not need them.
DUCKDB_SCHEMA = re.sub(r"^--.*\n|(UNIQUE|DUPLICATE) KEY [^;]*", "", SCHEMA, flags=re.M)

RUN_STATEMENTS = """
import duckdb, sys
connection = duckdb.connect()
for statement in sys.argv[1:]:
    connection.execute(statement)
"""
WRITE_QUERIES = """
import duckdb, pathlib, sys
for number, sql in duckdb.sql("FROM tpch_queries()").fetchall():
    pathlib.Path(sys.argv[1], f"q{number:02}.sql").write_text(sql)
"""


@dataclass(frozen=True)
class QueryFigures:
    warm: float
    fresh: float
    peak_bytes: int
    answer: Rows


class Tpch:
    def __init__(self, workspace: Workspace, scale: float, queries: list[int], reuse: bool) -> None:
        self.workspace = workspace
        self.scale = scale
        self.queries = queries
        self.name = f"tpch-sf{scale:g}"
        self.stele = workspace.stele(self.name)
        self.duckdb = workspace.duckdb(self.name)
        self.loaded = reuse and self.stele.directory.exists() and self.duckdb.file.exists()

    def run_load(self) -> None:
        stele: list[list[Run]] = []
        duckdb: list[list[Run]] = []
        for _ in range(self.workspace.settings.repeats):
            stele.append(self._load(self.stele, SCHEMA))
            duckdb.append(self._load(self.duckdb, DUCKDB_SCHEMA))
        self.loaded = True
        for table in TABLES:
            sql = f"SELECT count(*) FROM {table}"
            if problem := difference(sql, *(rows_of(e.query(sql)) for e in self._engines())):
                raise BenchError(f"{sql} gives {problem}")

        ours, theirs = (min(rounds, key=_total_seconds) for rounds in (stele, duckdb))
        rows = [[t, *compared(a.seconds, b.seconds)] for t, a, b in zip(TABLES, ours, theirs)]
        rows += [
            ["total", *compared(_total_seconds(ours), _total_seconds(theirs))],
            ["on disk", *compared(self.stele.disk_bytes(), self.duckdb.disk_bytes(), size)],
            ["peak memory", *compared(_peak_bytes(ours), _peak_bytes(theirs), size)],
        ]
        totals = {Stele.name: _total_seconds(ours), DuckDb.name: _total_seconds(theirs)}
        headline(f"Loading TPC-H SF{self.scale:g} from CSV", totals)
        print_table(f"load: TPC-H SF{self.scale:g}", ["table", "Stele", "DuckDB", "ratio"], rows)

    def load_seconds(self, engine: Stele | DuckDb) -> float:
        schema = SCHEMA if isinstance(engine, Stele) else DUCKDB_SCHEMA
        return _total_seconds(self._load(engine, schema))

    def table_file(self, table: str) -> Path:
        return self.workspace.data(self.name, self._generate_tables) / f"{table}.csv"

    def prepare_queries(self) -> dict[int, str]:
        """Loads the tables unless they are loaded, and returns the chosen queries by number."""
        if not self.loaded:
            self._load(self.stele, SCHEMA)
            self._load(self.duckdb, DUCKDB_SCHEMA)
            self.loaded = True
        return self.query_texts()

    def query_texts(self) -> dict[int, str]:
        return {number: self.query_text(number) for number in self.queries}

    def query_text(self, number: int) -> str:
        folder = self.workspace.data("tpch-queries", self._generate_queries)
        return (folder / f"q{number:02}.sql").read_text()

    def run_queries(self) -> None:
        queries = self.prepare_queries()
        note("running the TPC-H queries")
        figures: dict[str, tuple[QueryFigures, QueryFigures]] = {}
        wrong = []
        for number, sql in queries.items():
            ours, theirs = (self._measure(engine, sql) for engine in self._engines())
            figures[f"q{number:02}"] = ours, theirs
            if problem := difference(sql, ours.answer, theirs.answer):
                wrong.append(f"query {number} gives {problem}")
        self._report_queries(figures)
        if wrong:
            raise BenchError("\n".join(wrong))
        print("All answers agree with DuckDB's.")

    def _report_queries(self, figures: dict[str, tuple[QueryFigures, QueryFigures]]) -> None:
        rows = [
            [name, *compared(a.warm, b.warm), *compared(a.fresh, b.fresh)]
            + [size(a.peak_bytes), size(b.peak_bytes)]
            for name, (a, b) in figures.items()
        ]
        sides = list(zip(*figures.values()))
        warm = [geometric_mean(query.warm for query in side) for side in sides]
        fresh = [geometric_mean(query.fresh for query in side) for side in sides]
        peaks = [size(max(query.peak_bytes for query in side)) for side in sides]
        for how, pair in (("warm", warm), ("in a new process", fresh)):
            headline(f"A TPC-H query, {how}", dict(zip((Stele.name, DuckDb.name), pair)))
        means = [*compared(warm[0], warm[1]), *compared(fresh[0], fresh[1])]
        rows.append(["geomean; peak", *means, *peaks])
        header = ["query", "warm", "DuckDB", "ratio", "fresh", "DuckDB", "ratio"]
        print_table(f"tpch: SF{self.scale:g}", [*header, "memory", "DuckDB"], rows)
        ratio, name = max((a.warm / b.warm, name) for name, (a, b) in figures.items())
        print(f"\nThe highest warm ratio is {name}'s, {ratio:.3f}.")

    def _engines(self) -> list[Engine]:
        return [self.stele, self.duckdb]

    def _measure(self, engine: Engine, sql: str) -> QueryFigures:
        repeats = self.workspace.settings.repeats
        warm = engine.warm_seconds(sql, repeats)
        runs = [engine.query(sql) for _ in range(repeats)]
        return QueryFigures(warm, min(r.seconds for r in runs), _peak_bytes(runs), rows_of(runs[0]))

    def _load(self, engine: Stele | DuckDb, schema: str) -> list[Run]:
        files = [self.table_file(table) for table in TABLES]
        note(f"loading {self.name} into {engine.name}")
        engine.reset()
        engine.execute(schema)
        return [engine.load(table, cached(file)) for table, file in zip(TABLES, files)]

    def _generate_tables(self, folder: Path) -> None:
        """In steps of about SF1, since the generator holds its rows in memory."""
        steps = math.ceil(self.scale)
        python = self.workspace.generator_python()
        for step in range(steps):
            header = "true" if step == 0 else "false"
            parts = {name: folder / f"{name}.part" for name in TABLES}
            copies = [f"COPY {n} TO {literal(part)} (HEADER {header})" for n, part in parts.items()]
            call = f"CALL dbgen(sf = {self.scale}, children = {steps}, step = {step})"
            run([python, "-I", "-c", RUN_STATEMENTS, call, *copies])
            for name, part in parts.items():
                with part.open("rb") as source, (folder / f"{name}.csv").open("ab") as target:
                    shutil.copyfileobj(source, target, 1 << 20)
                part.unlink()

    def _generate_queries(self, folder: Path) -> None:
        run([self.workspace.generator_python(), "-I", "-c", WRITE_QUERIES, folder])


def _total_seconds(runs: list[Run]) -> float:
    return sum(result.seconds for result in runs)


def _peak_bytes(runs: list[Run]) -> int:
    return max(result.peak_bytes for result in runs)
