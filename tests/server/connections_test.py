"""What a connection keeps: transactions, settings, warnings, profiles, its place in the list."""

import itertools
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import pymysql  # type: ignore[import]

from served import ENDLESS, ServedCase, rows, run, value, wait_until

COUNT = "SELECT count(*) FROM t"


class ConnectionsTest(ServedCase):
    def setUp(self) -> None:
        super().setUp()
        self.serve()
        run(self.root, "CREATE TABLE t (k INT, v INT) UNIQUE KEY (k)")

    def test_without_autocommit_a_transaction_begins_by_itself(self) -> None:
        own = self.connect(autocommit=False)
        run(own, "SELECT 1", "COMMIT")
        self.assertEqual(rows(own, "SHOW WARNINGS"), [])
        run(own, "SELECT @@autocommit", "SHOW TABLES")
        run(self.root, "INSERT INTO t VALUES (1, 1)")
        self.assertEqual(value(own, COUNT), 1)
        run(self.root, "INSERT INTO t VALUES (2, 2)")
        run(own, "INSERT INTO t VALUES (3, 3)")
        self.assertEqual(rows(own, "SELECT k FROM t ORDER BY k"), [(1,), (3,)])
        own.rollback()
        self.assertEqual(value(own, COUNT), 2)
        for count, ending in enumerate(
                ["COMMIT", "CREATE TABLE u (k INT)", "CREATE USER u", "BEGIN",
                 "SET autocommit = 1"], 2):
            run(own, f"INSERT INTO t VALUES ({count + 10}, 0)")
            self.assertEqual(value(self.root, COUNT), count)
            run(own, ending)
            self.assertEqual(value(self.root, COUNT), count + 1, ending)

    def test_a_failure_aborts_only_a_transaction_that_has_written(self) -> None:
        own = self.connect(autocommit=False)
        self.assertEqual(value(own, COUNT), 0)
        run(self.root, "INSERT INTO t VALUES (1, 1)")
        self.fails(1146, own, "SELECT * FROM missing")
        self.fails(1064, own, "SELEC")
        self.assertEqual(value(own, COUNT), 0)
        self.fails(1054, own, "UPDATE t SET missing = 1")
        run(own, "INSERT INTO t VALUES (2, 2)")
        self.fails(1146, own, "SELECT * FROM missing")
        self.fails(1402, own, COUNT)
        self.fails(1402, own, "COMMIT")
        self.assertEqual(value(own, COUNT), 1)

    def test_the_loser_of_a_race_is_told_to_retry(self) -> None:
        own = self.connect(autocommit=False)
        run(self.root, "INSERT INTO t VALUES (1, 1)")
        run(own, "UPDATE t SET v = v + 1")
        run(self.root, "UPDATE t SET v = v + 10")
        self.fails(1213, own, "COMMIT")
        self.assertEqual(value(own, "SELECT v FROM t"), 11)

    def test_isolation_and_access_modes(self) -> None:
        own = self.connect()
        self.fails(1235, own, "SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE")
        run(own, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        for key in 1, 2:  # The second transaction has the session's level again.
            run(own, "BEGIN", COUNT)
            run(self.root, f"INSERT INTO t VALUES ({key}, 0)")
            self.assertEqual(value(own, COUNT), 1)
            own.commit()
        run(own, "START TRANSACTION READ ONLY")
        self.fails(1792, own, "DELETE FROM t WHERE k = 1")
        run(own, "ROLLBACK", "DELETE FROM t WHERE k = 1", "SET SESSION TRANSACTION READ ONLY")
        for sql in "DELETE FROM t WHERE k = 2", "DROP TABLE t", "CREATE USER u":
            self.fails(1792, own, sql)

    def test_read_committed_lists_the_latest_tables_and_keeps_its_own_truncate(self) -> None:
        own = self.connect()
        run(own, "INSERT INTO t VALUES (1, 1)", "SET transaction_isolation = 'READ-COMMITTED'",
            "BEGIN", COUNT)
        run(self.root, "CREATE TABLE u (k INT)")
        self.assertEqual(rows(own, "SHOW TABLES"), [("t",), ("u",)])
        run(own, "TRUNCATE TABLE t", COUNT, "INSERT INTO t VALUES (2, 2)", "COMMIT")
        self.assertEqual(rows(self.root, "SELECT * FROM t"), [(2, 2)])

    def test_a_setting_takes_only_values_that_are_true(self) -> None:
        own = self.connect()
        run(own, "SET NAMES 'utf8', character_set_results = NULL, time_zone = '+00:00'",
            "SET @@session.sql_select_limit = 2, SESSION sql_mode = 'PIPES_AS_CONCAT'")
        self.assertEqual(rows(own, "SELECT 'a' || number FROM numbers('number' = 5)"),
                         [("a0",), ("a1",)])
        self.assertEqual(rows(own, "SELECT @@sql_select_limit, @@global.sql_mode"), [(2, "")])
        self.assertEqual(value(self.root, "SELECT @@sql_mode"), "")
        for sql in ("SET NAMES latin1", "SET time_zone = '+08:00'", "SET GLOBAL autocommit = 0",
                    "SET autocommit = 0, max_allowed_packet = 1"):
            self.fails(1235, own, sql)
        self.assertEqual(value(own, "SELECT @@autocommit"), 1)
        run(own, "SET NAMES utf8mb4 COLLATE utf8mb4_general_ci")
        for _ in range(2):
            self.assertEqual(rows(own, "SHOW WARNINGS"), [
                ("Warning", 1105,
                 "collation_connection is utf8mb4_bin here, and not utf8mb4_general_ci")])

    def test_what_tools_for_other_systems_send(self) -> None:
        own = self.connect(database="internal.main")
        run(own, "USE default_catalog.main", "/*!40101 SET NAMES utf8 */", "/*!999999 nonsense */",
            "SET exec_mem_limit = 1, group_commit = async_mode")
        self.assertEqual(len(rows(own, "SHOW WARNINGS")), 2)
        self.assertEqual(rows(own, "SELECT '/*!1*/', 1 /*! + 2 */ /*!90000 + 4 */ /* /*! */"),
                         [("/*!1*/", 3)])
        self.assertEqual(rows(own, "SHOW TABLE STATUS FROM main LIKE 't'")[0][:5],
                         ("t", "OLAP", None, None, 0))
        self.assertEqual(rows(own, "SHOW CATALOGS")[0][1], "internal")
        for listing in "TRIGGERS", "EVENTS FROM main", "FUNCTION STATUS WHERE Db = 'main'":
            self.assertEqual(rows(own, f"SHOW {listing}"), [])

    def test_listings_take_conditions(self) -> None:
        for sql, first in {
            "SHOW VARIABLES WHERE Variable_name IN ('wait_timeout', 'x')":
                ("wait_timeout", "28800"),
            "SHOW GLOBAL VARIABLES LIKE 'PLAN\\_N%'": ("plan_nodes", "1"),
            "SHOW STATUS LIKE 'Threads_connected'": ("Threads_connected", "1"),
            "SHOW COLLATION WHERE Charset = 'utf8mb4'": ("utf8mb4_bin", "utf8mb4"),
            "SHOW CHARACTER SET": ("utf8mb4", "UTF-8"),
            "SHOW ENGINES": ("OLAP", "DEFAULT"),
            "SHOW FULL TABLES FROM main WHERE Table_type = 'BASE TABLE'": ("t", "BASE TABLE"),
            "SHOW COLUMNS FROM t WHERE Field = 'v'": ("v", "int"),
        }.items():
            self.assertEqual([row[:2] for row in rows(self.root, sql)], [first], sql)
        self.assertEqual(rows(self.root, "SELECT user(), CURRENT_USER, connection_id()"),
                         [("root@%", "root@%", self.root.thread_id())])

    def test_a_killed_server_has_every_insert_that_it_acknowledged(self) -> None:
        run(self.root, "CREATE TABLE acked (writer INT, n INT) PRIMARY KEY (writer, n)")
        acknowledged: list[tuple[int, int]] = []

        def insert(writer: int, connection: Any) -> None:
            with suppress(pymysql.OperationalError):
                for n in itertools.count():
                    run(connection, f"INSERT INTO acked VALUES ({writer}, {n})")
                    acknowledged.append((writer, n))

        with ThreadPoolExecutor(8) as pool:
            writers = [pool.submit(insert, writer, self.connect()) for writer in range(8)]
            wait_until(lambda: len(acknowledged) > 200)
            self.kill()
            for writer in writers:
                writer.result()
        self.serve()
        self.assertLessEqual(set(acknowledged), set(rows(self.root, "SELECT * FROM acked")))

    def test_kill_and_timeouts(self) -> None:
        own = self.connect()
        with ThreadPoolExecutor() as pool:
            for kill in "KILL QUERY", "KILL":
                failure = pool.submit(self.fails, 1317, own, ENDLESS)
                wait_until(lambda: self.statement_of(own.thread_id()) == ENDLESS)
                run(self.root, f"{kill} {own.thread_id()}")
                self.assertIn("KILL", failure.result())
        wait_until(lambda: self.statement_of(own.thread_id()) is False)
        run(self.root, "SET max_execution_time = 1")
        self.fails(3024, self.root, ENDLESS)
        run(self.root, "SET max_execution_time = DEFAULT, query_timeout = 1")
        self.fails(3024, self.root, f"INSERT INTO t SELECT 1, ({ENDLESS}) % 2")

    def test_profiles(self) -> None:
        run(self.root, "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)", COUNT)
        self.assertEqual(rows(self.root, "SHOW PROFILELIST"), [])
        run(self.root, "SET enable_profile = true")
        self.assertEqual(value(self.root, "SELECT sum(v) FROM t"), 6)
        [(query_id, *_, statement)] = rows(self.connect(), "SHOW PROFILELIST LIMIT 5")
        self.assertEqual(statement, "SELECT sum(v) FROM t")
        lines = rows(self.root, f"ANALYZE PROFILE FROM '{query_id}'")
        self.assertRegex("\n".join(line for line, in lines), r"Scan t.*actual[ a-z=]*3")


class CrowdTest(ServedCase):
    def test_queries_that_fit_only_in_turn_all_succeed(self) -> None:
        self.serve("--memory-limit", "64M", "--threads", "1")
        # A median cannot spill.
        sql = "SELECT median(number) FROM numbers('number' = {})"
        with ThreadPoolExecutor(8) as pool:
            answers = [pool.submit(value, self.connect(), sql.format(1000001)) for _ in range(8)]
            self.assertEqual([answer.result() for answer in answers], [500000] * 8)
        self.fails(1037, self.root, sql.format(100000000))


if __name__ == "__main__":
    unittest.main()
