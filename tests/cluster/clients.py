"""What the cluster's tests in Python share: clients of a node's two ports, and waiting."""

import base64
import http.client
import json
import os
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pymysql  # type: ignore[import]

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("STELE_BIN", ROOT / "build/bin"))
Row = dict[str, Any]
SqlError: type[Exception] = pymysql.MySQLError


@dataclass
class Client:
    host: str
    mysql_port: int
    http_port: int
    password: str = ""
    timeout: float = 120
    user: str = "root"

    def connect(self) -> Any:
        return pymysql.connect(
            host=self.host, port=self.mysql_port, user=self.user, password=self.password,
            autocommit=True, cursorclass=pymysql.cursors.DictCursor,
            connect_timeout=self.timeout, read_timeout=self.timeout, write_timeout=self.timeout)

    def sql(self, *statements: str) -> list[Row]:
        """Runs them on a new connection, and returns the last one's rows."""
        with closing(self.connect()) as connection:
            return [run(connection, statement) for statement in statements][-1]

    def stream_load(self, table: str, label: str, rows: str) -> Row:
        secret = base64.b64encode(f"{self.user}:{self.password}".encode()).decode()
        headers = {"Authorization": f"Basic {secret}", "label": label, "column_separator": ","}
        with closing(http.client.HTTPConnection(self.host, self.http_port, self.timeout)) as port:
            port.request("PUT", f"/api/main/{table}/_stream_load", rows, headers)
            answer: Row = json.loads(port.getresponse().read())
            return answer


def run(connection: Any, statement: str) -> list[Row]:
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return list(cursor.fetchall())


def eventually(what: str, holds: Callable[[], object], seconds: float = 90) -> None:
    """Waits for what happens in the background. An error counts as "not yet"."""
    end = time.monotonic() + seconds
    problem = ""
    while time.monotonic() < end:
        try:
            if holds():
                return
        except (SqlError, OSError) as error:
            problem = f": {error}"
        time.sleep(0.1)
    raise AssertionError(f"it never came to be that {what}{problem}")
