"""The ignored folder that holds the peers, the generated data and the databases."""

import os
import platform
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from engines import ClickHouse, DuckDb, Stele
from processes import BenchError, run, run_visibly
from report import note

ROOT = Path(__file__).resolve().parent.parent


def cached(file: Path) -> Path:
    """Reads an input into the page cache, so that the first engine to load it pays no more."""
    with file.open("rb", buffering=0) as stream:
        while stream.read(1 << 20):
            pass
    return file


@dataclass(frozen=True)
class Settings:
    tools: Path
    threads: int
    repeats: int


class Workspace:
    def __init__(self, directory: Path, settings: Settings) -> None:
        self.directory = directory
        self.settings = settings

    def stele(self, name: str) -> Stele:
        return Stele(self._database(name, "stele"), self.settings.threads, self.settings.tools)

    def duckdb(self, name: str) -> DuckDb:
        return DuckDb(self._database(name, "duckdb"), self.settings.threads, self.duckdb_program())

    def clickhouse(self, name: str) -> ClickHouse:
        prefix = self.directory / "chdb"
        module = prefix / "node_modules/chdb"
        if not module.exists():
            run_visibly(["npm", "install", "--prefix", prefix, "chdb@3"])
        return ClickHouse(self._database(name, "clickhouse"), self.settings.threads, module)

    def duckdb_program(self) -> Path:
        return self._conda_program("duckdb", "duckdb-cli>=1.5", "duckdb")

    def generator_python(self) -> Path:
        """This release of DuckDB has the TPC-H generator built in; the peer's does not."""
        return self._conda_program("generator", "python-duckdb=0.10.2", "python")

    def data(self, name: str, generate: Callable[[Path], None]) -> Path:
        """A folder of input files, generated once. An interrupted run leaves none."""
        folder = self.directory / "data" / name
        if not folder.exists():
            note(f"generating {name}")
            partial = folder.with_name(f"{name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            generate(partial)
            partial.rename(folder)
        return folder

    def describe(self) -> str:
        stele = run([self.settings.tools / "tabletsql", "--version"]).stdout.split()[-1]
        duckdb = run([self.duckdb_program(), "--version"]).stdout.split()[0]
        model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
        return (
            f"Stele {stele} and DuckDB {duckdb}, {self.settings.threads} threads on "
            f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}\n"
            "A ratio is Stele's figure over the peer's: below 1, Stele is ahead."
        )

    def _database(self, name: str, engine: str) -> Path:
        return self.directory / "databases" / f"{name}.{engine}"

    def _conda_program(self, environment: str, package: str, name: str) -> Path:
        prefix = self.directory / environment
        program = prefix / "bin" / name
        if not program.exists():
            if shutil.which("micromamba") is None:
                raise BenchError(f"install micromamba, or put {package} in {prefix} yourself")
            channel = ["--override-channels", "-c", "conda-forge"]
            run_visibly(["micromamba", "create", "-y", "-q", "-p", prefix, *channel, package])
        return program
