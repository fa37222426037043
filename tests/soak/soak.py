"""Runs writers, compactors and readers on one database under random SIGKILL."""

import argparse
import json
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from writers import SETUP, TABLES, UNBALANCED, Census, Writer, all_writers

ROOT = Path(__file__).resolve().parents[2]
KILL_CHANCE = 0.4
HUNG_SECONDS = 300
# Everything works at the start of each period, so that a light load still has races.
PERIOD_SECONDS = 5
CONFLICT = 4
QUERY = ["tabletsql", "--no-header", "--format", "csv", "-e"]

Result = subprocess.CompletedProcess[str]


class Violation(Exception):
    """Stele broke a promise."""


def output_of(result: Result) -> str:
    """Of a program that must have had nothing to complain of."""
    if result.returncode != 0 or "warning" in result.stderr:
        command = " ".join(map(str, result.args))
        text = f"{result.stdout}{result.stderr}".strip()
        raise Violation(f"status {result.returncode} from {command}\n{text}")
    return result.stdout


def censuses_in(output: str) -> dict[str, Census]:
    rows = (line.split(",") for line in output.splitlines())
    return {name: (int(first), int(second)) for name, first, second in rows}


class Runner:
    """Runs the programs of one thread."""

    def __init__(self, tools: Path, database: Path, seed: str) -> None:
        self.tools = tools
        self.database = database
        self.chance = random.Random(seed)
        self.lifetime = 0.02  # Of the last program that ended by itself.
        self.kills = 0

    def run(self, command: list[str], stdin: str = "", kill_after: float | None = None) -> Result:
        argv = [str(self.tools / command[0]), "--db", str(self.database), *command[1:]]
        pipe, start = subprocess.PIPE, time.monotonic()
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
            try:
                stdout, stderr = process.communicate(stdin, kill_after or HUNG_SECONDS)
                self.lifetime = time.monotonic() - start
            except subprocess.TimeoutExpired:
                process.kill()
                if kill_after is None:
                    raise Violation(f"{' '.join(argv)} hangs") from None
                stdout, stderr = process.communicate()
        return Result(argv, process.returncode, stdout, stderr)

    def run_at_risk(
        self, command: list[str], stdin: str = "", kill_after: float | None = None
    ) -> Result | None:
        """None if it was killed."""
        if kill_after is None and self.chance.random() < KILL_CHANCE:
            kill_after = self.chance.uniform(0.1, 1) * self.lifetime
        result = self.run(command, stdin, kill_after)
        if kill_after is None or result.returncode != -signal.SIGKILL:
            return result
        self.kills += 1
        if "warning" in result.stderr:
            raise Violation(f"before it was killed, {command[0]} said\n{result.stderr}")
        return None


class Soak:
    def __init__(self, arguments: argparse.Namespace, database: Path) -> None:
        self.arguments = arguments
        self.database = database
        self.writers = all_writers()
        self.stopping = threading.Event()
        self.start = time.monotonic()
        self.tally: Counter[str] = Counter()
        self.tally_lock = threading.Lock()
        queries = [f"SELECT 'unbalanced', ({UNBALANCED}), 0", *(w.query for w in self.writers)]
        self.census_command = [*QUERY, " UNION ALL ".join(queries)]

    def run(self) -> str:
        """Returns a summary."""
        runner = self._runner("main")
        output_of(runner.run(["tabletsql", "-e", "; ".join(SETUP)]))
        jobs: list[Callable[[Runner], None]] = [
            *(partial(self._write, writer) for writer in self.writers),
            *(self._compact_as_daemon, self._compact_once),
            *(self._read, self._read, self._check_files),
        ]
        self.start = time.monotonic()
        with ThreadPoolExecutor(len(jobs)) as pool:
            try:
                kills = sum(pool.map(self._repeat, range(len(jobs)), jobs))
            finally:
                self.stopping.set()
        self._check_remains(runner)
        self._count("kills", kills)
        return ", ".join(f"{count:,} {what}" for what, count in sorted(self.tally.items()))

    def _count(self, what: str, count: int = 1) -> None:
        with self.tally_lock:
            self.tally[what] += count

    def _runner(self, name: object) -> Runner:
        return Runner(self.arguments.bin, self.database, f"{self.arguments.seed}/{name}")

    def _repeat(self, number: int, job: Callable[[Runner], None]) -> int:
        """Runs a job at least once, and until the time is up. Returns how many it killed."""
        runner = self._runner(number)
        try:
            while not self.stopping.is_set():
                job(runner)
                phase = (time.monotonic() - self.start) % PERIOD_SECONDS
                if phase > self.arguments.busy * PERIOD_SECONDS:
                    self.stopping.wait(PERIOD_SECONDS - phase)
                if time.monotonic() - self.start > self.arguments.seconds:
                    break
        except BaseException:
            self.stopping.set()
            raise
        return runner.kills

    def _write(self, writer: Writer, runner: Runner) -> None:
        write = writer.plan(len(writer.history), runner.chance)
        before = writer.history[-1]
        writer.history.append(write.census)
        while True:
            result = runner.run_at_risk(write.command, write.stdin)
            if result is None:
                # A label makes a retry safe. With none, the table says whether it committed.
                if "--label" in write.command:
                    continue
                seen = censuses_in(output_of(runner.run([*QUERY, writer.query])))[writer.name]
                if seen == write.census:
                    break
                if seen != before:
                    raise Violation(f"a killed write of {writer.name} left {seen} after {before}")
            elif not (result.returncode == CONFLICT and self._may_conflict(result)):
                output_of(result)
                break
        writer.acknowledged += 1
        self._count("writes")

    @staticmethod
    def _may_conflict(result: Result) -> bool:
        """Only a transaction may lose to another writer, and no lock may time out."""
        return result.args[-1].startswith("BEGIN") and "--lock-timeout" not in result.stderr

    def _compact_as_daemon(self, runner: Runner) -> None:
        command = ["compactd", "--interval", "100ms"]
        if result := runner.run_at_risk(command, kill_after=runner.chance.uniform(0.05, 1)):
            raise Violation(f"compactd ended by itself\n{result.stderr}")
        self.stopping.wait(runner.chance.random())  # Meanwhile, writers compact inline.

    def _compact_once(self, runner: Runner) -> None:
        options = runner.chance.choice([["--once"], ["--full"], ["--full", "--purge-history"]])
        if result := runner.run_at_risk(["compactd", "--json", *options]):
            self._count("merges", len(json.loads(output_of(result))))

    def _read(self, runner: Runner) -> None:
        acknowledged = [writer.acknowledged for writer in self.writers]
        if result := runner.run_at_risk(self.census_command):
            self._check_census(result, acknowledged)
            self._count("reads")

    def _check_census(self, result: Result, acknowledged: list[int]) -> None:
        """Each writer's values are those after a whole write, and none that was acknowledged
        before the read began is missing."""
        seen = censuses_in(output_of(result))
        if seen["unbalanced"] != (0, 0):
            raise Violation(f"{seen['unbalanced'][0]} accounts disagree with the ledger")
        for writer, least in zip(self.writers, acknowledged):
            census, allowed = seen[writer.name], writer.history[least:]
            if census not in allowed:
                fault = "lost a write" if census in writer.history else "is torn"
                raise Violation(f"{writer.name} {fault}: read {census}, not one of {allowed}")

    def _check_files(self, runner: Runner) -> None:
        if result := runner.run_at_risk(["tabletctl", "check"]):
            output_of(result)
        self.stopping.wait(runner.chance.random())

    def _check_remains(self, runner: Runner) -> None:
        acknowledged = [writer.acknowledged for writer in self.writers]
        self._check_census(runner.run(self.census_command), acknowledged)
        output_of(runner.run(["tabletctl", "check"]))

        # Commits that may not wait find every lock free.
        impatient = ["--lock-timeout", "1ms"]
        comments = "; ".join(f"ALTER TABLE `{table}` COMMENT 'soaked'" for table in TABLES)
        output_of(runner.run(["tabletsql", *impatient, "-e", comments]))
        output_of(runner.run(["compactd", *impatient, "--full", "--purge-history"]))
        self._check_census(runner.run(self.census_command), acknowledged)
        output_of(runner.run(["tabletctl", "check", "--max-score", "1"]))

        if marks := [mark.name for mark in (self.database / "writers").iterdir()]:
            raise Violation(f"dead writers are still marked: {marks}")
        tables = json.loads(output_of(runner.run(["tabletctl", "tables", "--json"])))
        recorded = sum(table["bytes"] for table in tables)
        sizes = [file.stat().st_size for file in (self.database / "data").iterdir()]
        if sum(sizes) != recorded or 0 in sizes:
            raise Violation(f"leak: {len(sizes)} files hold {sum(sizes)} bytes, not {recorded}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    add = parser.add_argument
    add("seconds", nargs="?", type=float, default=600, metavar="SECONDS", help="(default: 600)")
    add("--busy", type=float, default=0.25, help="the share of the time at work (default: 0.25)")
    add("--seed", type=int, default=1, help="of the rows and the kills (default: 1)")
    add("--bin", type=Path, metavar="DIR", help="use the tools in DIR instead of building them")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    if arguments.bin is None:
        subprocess.run([ROOT / "scripts/build"], stdout=sys.stderr, check=True)
        arguments.bin = ROOT / "build/bin"
    database = Path(tempfile.mkdtemp(prefix="stele-soak-"))
    try:
        summary = Soak(arguments, database).run()
    except Violation as violation:
        print(f"soak: {violation}\nsoak: the database is kept in {database}", file=sys.stderr)
        return 1
    shutil.rmtree(database)
    print(f"{summary}: nothing lost, torn or leaked")
    return 0


if __name__ == "__main__":
    sys.exit(main())
