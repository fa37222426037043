"""A test case with a tabletd of its own, and PyMySQL's connections to it."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any, Callable

import pymysql  # type: ignore[import]

BIN = Path(os.environ["STELE_BIN"])
ENDLESS = "SELECT sum(number % 7) FROM numbers('number' = 1000000000000)"
Rows = list[tuple[Any, ...]]


def rows(connection: Any, sql: str, *values: Any) -> Rows:
    with connection.cursor() as cursor:
        cursor.execute(sql, values or None)
        return list(cursor.fetchall())


def value(connection: Any, sql: str, *values: Any) -> Any:
    return rows(connection, sql, *values)[0][0]


def run(connection: Any, *statements: str) -> None:
    for sql in statements:
        rows(connection, sql)


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never came to hold")
        time.sleep(0.01)


class ServedCase(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def command(self, *options: str) -> list[str]:
        return [str(BIN / "tabletd"), "--db", str(self.folder / "db"), "--json", "--quiet",
                "--mysql-port", "0", "--http-port", "0", *options]

    def serve(self, *options: str, password: str = "") -> None:
        self.server = subprocess.Popen(self.command(*options), stdout=subprocess.PIPE)
        self.addCleanup(self.stop, self.server)
        assert self.server.stdout is not None
        self.port = int(json.loads(self.server.stdout.readline())["mysql_port"])
        self.root = self.connect(password=password)

    def stop(self, server: "subprocess.Popen[bytes]") -> None:
        with server:
            if server.returncode != -signal.SIGKILL:
                server.terminate()
                self.assertEqual(server.wait(), 0)

    def kill(self) -> None:
        self.server.kill()
        self.server.wait()

    def connect(self, user: str = "root", **options: Any) -> Any:
        connection = pymysql.connect(host="127.0.0.1", port=self.port, user=user,
                                     **{"autocommit": True, **options})
        self.addCleanup(lambda: connection.open and connection.close())
        return connection

    def mariadb(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        command = ["mariadb", "--no-defaults", "-h127.0.0.1", f"-P{self.port}", "-BN", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def refusal(self, number: int, action: Callable[[], object]) -> str:
        with self.assertRaises(pymysql.MySQLError) as caught:
            action()
        self.assertEqual(caught.exception.args[0], number, caught.exception.args)
        return str(caught.exception.args[1])

    def fails(self, number: int, connection: Any, sql: str) -> str:
        return self.refusal(number, lambda: rows(connection, sql))

    def statement_of(self, connection_id: int) -> Any:
        """What the connection is running; None if it is idle, and False if it is gone."""
        found = rows(self.root, f"SHOW FULL PROCESSLIST WHERE Id = {connection_id}")
        return found[0][7] if found else False
