"""A cluster's life, through scripts/cluster, HAProxy and the real programs."""

import os
import random
import re
import signal
import socket
import subprocess
import tempfile
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from clients import BIN, ROOT, Client, SqlError, eventually

LOOPBACK = "127.0.0.1"
PORTS = [*range(8030, 8035), *range(9030, 9035), *range(9061, 9065), 9090, 9091]


def free_shift() -> int:
    """Below the ports that the kernel hands out."""
    while True:
        shift = random.randrange(5000, 20000)
        with ExitStack() as stack:
            try:
                for port in PORTS:
                    stack.enter_context(socket.socket()).bind((LOOPBACK, port + shift))
                return shift
            except OSError:
                continue


def create(table: str, properties: str) -> str:
    return (f"CREATE TABLE {table} (id BIGINT, other INT) DISTRIBUTED BY HASH (id) BUCKETS 6"
            f" PROPERTIES ({properties})")


class ClusterTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.shift = free_shift()
        self.lease = "2s"
        self.proxy = self.node(0)
        self.addCleanup(self.cluster, "down")

    def node(self, number: int) -> Client:
        return Client(LOOPBACK, 9030 + self.shift + number, 8030 + self.shift + number)

    def cluster(self, *arguments: str) -> None:
        own = {"STELE_CLUSTER": str(self.folder), "STELE_PORT_SHIFT": str(self.shift)}
        lease = ["--lease", self.lease] if arguments[0] in ("up", "start") else []
        subprocess.run([ROOT / "scripts/cluster", *arguments, *lease], env=os.environ | own,
                       check=True)

    def replicas(self, table: str) -> dict[tuple[int, str], int]:
        rows = self.proxy.sql(f"SHOW TABLETS FROM {table}")
        return Counter((row["BackendId"], row["State"]) for row in rows)

    def leaders(self) -> list[str]:
        return [row["Name"] for row in self.proxy.sql("SHOW FRONTENDS")
                if row["IsMaster"] == "true"]

    def count(self, table: str, client: Client) -> int:
        return int(client.sql(f"SELECT count(id + 1) AS n FROM {table}")[0]["n"])

    def versions(self, table: str) -> set[tuple[int, int]]:
        return {(row["TabletId"], row["Version"])
                for row in self.proxy.sql(f"SHOW TABLETS FROM {table}")}

    def test_nodes_join_fail_and_return(self) -> None:
        self.cluster("up", "2")
        rows = "SELECT number, number % 100 FROM numbers('number' = '6000')"
        self.proxy.sql(create("two", "'replication_num' = '2'"), f"INSERT INTO two {rows}")
        tablets = self.versions("two")
        self.cluster("start", "3")
        even = {(1, "NORMAL"): 4, (2, "NORMAL"): 4, (3, "NORMAL"): 4}
        eventually("the third node has its share", lambda: self.replicas("two") == even)
        self.assertEqual(self.versions("two"), tablets)
        self.proxy.sql(create("three", "'replication_num' = '3'"), f"INSERT INTO three {rows}")
        self.check_joins(rows)

        self.assertEqual(self.leaders(), ["node_1"])
        self.cluster("kill", "1")
        for _ in range(3):
            self.assertEqual(self.count("two", self.proxy), 6000)
        eventually("another node leads", lambda: self.leaders() in (["node_2"], ["node_3"]))
        lines = "".join(f"{number},0\n" for number in range(100))
        self.assertEqual(self.proxy.stream_load("three", "a", lines)["Status"], "Success")
        with self.assertRaisesRegex(SqlError, r"tablet \d+ reached 1 of the 2.*backend 1 \("):
            self.proxy.sql(f"INSERT INTO two {rows}")
        self.assertEqual(self.replicas("three")[1, "BEHIND"], 6)
        self.assertEqual(len(self.versions("three")), 12)

        self.cluster("start", "1")
        eventually("the node has caught up", lambda: len(self.versions("three")) == 6)
        again = self.node(1).stream_load("three", "a", lines)
        self.assertEqual(again["Status"], "Label Already Exists")
        self.cluster("down")
        self.cluster("up", "1")
        self.assertEqual(self.count("three", self.proxy), 6100)

    def check_joins(self, rows: str) -> None:
        group = "'replication_num' = '1', 'colocate_with' = 'g'"
        self.proxy.sql(create("a", group), create("b", group), f"INSERT INTO a {rows}",
                       f"INSERT INTO b {rows}")

        def rows_sent(join: str, strategy: str) -> int:
            """But for the total that each of the two other nodes sends."""
            plan = "\n".join(row["Explain String"] for row in self.node(3).sql(
                "SET distribute_queries = 'always'",
                "SET disabled_passes = 'runtime_filters,aggregate_eagerly'",
                f"EXPLAIN ANALYZE SELECT sum(a.other + b.other) FROM a JOIN {join}"))
            self.assertIn(strategy, plan)
            return sum(map(int, re.findall(r"\| backend.*RowsSent\D+(\d+)", plan))) - 2

        self.assertEqual(rows_sent("b ON a.id = b.id", "COLOCATE"), 0)
        # A third of the rows are on the right node already.
        one_side = rows_sent("[bucket] b ON a.id = b.id + 1", "BUCKET_SHUFFLE")
        self.assertAlmostEqual(one_side, 4000, delta=1000)
        both_sides = rows_sent("[shuffle] b ON a.id + 1 = b.id + 1", "SHUFFLE")
        self.assertAlmostEqual(both_sides, 8000, delta=1000)

    def test_a_long_query_ends_with_its_node_and_a_paused_node_holds_none_up(self) -> None:
        self.lease = "1h"
        self.cluster("up", "2")
        self.proxy.sql(create("t", "'replication_num' = '1'"),
                       "INSERT INTO t SELECT number, number FROM numbers('number' = '30000')")
        endless = "SELECT max(a.id + b.id + c.id) FROM t a, t b, t c WHERE a.id + b.id <> c.id"
        with ThreadPoolExecutor() as pool:
            running = pool.submit(self.node(1).sql, "SET distribute_queries = 'always'", endless)
            eventually("it runs", lambda: any(
                row["Info"] == endless and row["Time"] >= 1
                for row in self.node(1).sql("SHOW FULL PROCESSLIST")))
            self.cluster("kill", "2")
            self.assertRaisesRegex(SqlError, "backend 2", running.result)

        self.cluster("start", "2")
        self.node(2).sql("INSERT INTO t SELECT number, 0 FROM numbers('number' = '100')")
        paused = int((self.folder / "node2.pid").read_text().split()[0])
        os.kill(paused, signal.SIGSTOP)
        self.addCleanup(os.kill, paused, signal.SIGCONT)
        with self.assertRaises(SqlError) as timed_out:
            self.node(1).sql("SET query_timeout = 1", "SELECT sum(other) FROM t")
        self.assertEqual(timed_out.exception.args[0], 3024)

    def tabletd(self, *options: object) -> subprocess.CompletedProcess[str]:
        command = [f"{BIN}/tabletd", "--db", f"{self.folder}/mover", *map(str, options)]
        return subprocess.run(command, capture_output=True, text=True)

    def local_sql(self, name: str, statements: str) -> str:
        command = [f"{BIN}/tabletsql", "--db", f"{self.folder}/{name}", "--quiet", "-e", statements]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def test_a_directory_moves_in_and_out(self) -> None:
        self.cluster("up", "2")
        self.local_sql("alone", "CREATE TABLE t AS SELECT number AS id FROM numbers('number'='9')")
        joining = ["--etcd", f"http://{LOOPBACK}:{9090 + self.shift}",
                   "--advertise", f"{LOOPBACK}:0"]
        self.assertEqual(self.tabletd(*joining, "--import", self.folder / "alone").returncode, 0)
        self.cluster("start", "3", "--observer")
        self.node(3).sql("INSERT INTO t VALUES (9)")
        self.assertEqual(self.count("t", self.node(3)), 10)
        self.assertEqual({node for node, _ in self.replicas("t")}, {1, 2})
        self.assertEqual(self.tabletd(*joining, "--export", self.folder / "out").returncode, 0)
        self.assertEqual(self.local_sql("out", "SELECT sum(id) AS s FROM t"), "s\n45\n")

        warnings = self.proxy.sql(
            "CREATE TABLE p (k INT NOT NULL) PARTITION BY LIST (k) (PARTITION a VALUES IN (1))",
            "ALTER TABLE p MODIFY PARTITION (*) SET ('replication_num' = '1')", "SHOW WARNINGS")
        self.assertIn("no effect", warnings[0]["Message"])
        again = self.tabletd(*joining, "--import", self.folder / "alone")
        self.assertIn("the cluster is not empty", again.stderr)

        self.proxy.sql("CREATE USER reader", "GRANT read ON main.* TO reader")
        reader = Client(LOOPBACK, self.proxy.mysql_port, 0, user="reader")
        self.assertTrue(reader.sql("SHOW TABLETS FROM t"))
        with self.assertRaisesRegex(SqlError, "admin"):
            reader.sql("ALTER SYSTEM DECOMMISSION BACKEND '1'")

    def test_wrong_options_are_refused_before_any_call(self) -> None:
        etcd = ["--etcd", f"http://{LOOPBACK}:{9090 + self.shift}"]
        own = ["--advertise", f"{LOOPBACK}:0"]
        for text, options in [
            ("needs --etcd", own),
            ("needs --advertise", etcd),
            ("not a URL", ["--etcd", "localhost"]),
            ("not HOST:PORT", [*etcd, "--advertise", "9060"]),
            ("must use TLS", [*etcd, "--advertise", "192.0.2.1:9060"]),
            ("go together", [*etcd, *own, "--cluster-ca", "ca.pem"]),
        ]:
            refused = self.tabletd(*options)
            self.assertEqual(refused.returncode, 2)
            self.assertIn(text, refused.stderr)


if __name__ == "__main__":
    unittest.main()
