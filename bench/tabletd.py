"""A running tabletd, and the mariadb client's view of it."""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from engines import Rows, Stele
from processes import BenchError, run

# The client's own clock has whole milliseconds, so the server's is read between statements.
CLOCK = "SELECT 'clock', now(6)"


class Node:
    """One database of a running tabletd."""

    def __init__(self, port: int, database: str = "main") -> None:
        self.port = port
        self.database = database

    def rows(self, *statements: str) -> Rows:
        script = ";\n".join(statement.strip().rstrip(";") for statement in statements)
        client = ["mariadb", "--no-defaults", "--batch", "-h", "127.0.0.1", "-u", "root"]
        output = run([*client, "-P", str(self.port), "-D", self.database, "-e", script]).stdout
        return [line.split("\t") for line in output.splitlines()]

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


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    node: Node
    http_port: int


@contextmanager
def serving(engine: Stele, *options: str) -> Iterator[Server]:
    ports = ["--mysql-port", "0", "--http-port", "0"]
    command = engine.command("tabletd", "--json", "--quiet", *ports, *options)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            if not (line := process.stdout.readline()):
                raise BenchError("tabletd did not start")
            ready = json.loads(line)
            yield Server(process, Node(ready["mysql_port"]), ready["http_port"])
        finally:
            process.terminate()
