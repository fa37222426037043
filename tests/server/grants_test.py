"""Users, what they may do, and the files that SQL may read."""

import subprocess
import unittest
from typing import Any

from served import BIN, ServedCase, rows, run, value

# This machine's own, in a spelling that the server does not count as loopback.
OTHER_ADDRESS = "::ffff:127.0.0.1"


class GrantsTest(ServedCase):
    def user(self, name: str, *grants: str) -> Any:
        run(self.root, f"CREATE USER {name} IDENTIFIED BY 'pw'",
            *(f"GRANT {grant} TO {name}" for grant in grants))
        return self.connect(name, password="pw")

    def serve_two_databases(self) -> None:
        self.serve()
        for name in "shop", "hidden":
            run(self.root, f"CREATE DATABASE {name}", f"USE {name}",
                "CREATE TABLE t (k INT, v INT) UNIQUE KEY (k)"
                " PROPERTIES ('changelog.enable' = 'true')",
                "CREATE STREAM s ON TABLE t", "INSERT INTO t VALUES (1, 10)", "ANALYZE TABLE t",
                "CREATE MATERIALIZED VIEW m REFRESH MANUAL AS SELECT k, sum(v) v FROM t GROUP BY k")

    def start_failure(self, *options: str) -> str:
        ended = subprocess.run(self.command(*options), capture_output=True, text=True, timeout=60)
        self.assertEqual(ended.returncode, 1)
        return ended.stderr

    def test_passwords(self) -> None:
        self.serve()
        secret = "correct horse ü"
        run(self.root, f"CREATE USER 'ann'@'%' IDENTIFIED BY '{secret}'",
            f"CREATE USER bob IDENTIFIED WITH caching_sha2_password BY '{secret}'",
            f"CREATE USER cy IDENTIFIED WITH mysql_native_password BY '{secret}'")
        for user in "ann", "bob", "cy":
            self.connect(user, password=secret.encode())
            for wrong in "wrong", "":
                self.refusal(1045, lambda: self.connect(user, password=wrong))
            for method in "mysql_native_password", "caching_sha2_password":
                ask = (f"-u{user}", f"--default-auth={method}", "-e", "SELECT user()")
                self.assertEqual(self.mariadb(f"-p{secret}", *ask).stdout, f"{user}@%\n")
                self.assertIn("ERROR 1045 (28000)", self.mariadb("-pwrong", *ask).stderr)
        self.refusal(1045, lambda: self.connect("nobody"))
        self.refusal(1045, lambda: self.connect(password="any"))

        ann = self.connect("ann", password=secret.encode())
        run(ann, "SET PASSWORD = 'new'")
        self.connect("ann", password="new")
        self.refusal(1045, lambda: self.connect("ann", password=secret.encode()))
        for sql in ("ALTER USER bob IDENTIFIED BY 'x'", "CREATE USER dan", "DROP USER bob",
                    "SHOW GRANTS FOR bob", f"KILL {self.root.thread_id()}"):
            self.fails(1227, ann, sql)
        self.assertEqual({row[1] for row in rows(ann, "SHOW PROCESSLIST")}, {"ann"})
        self.fails(1396, self.root, "CREATE USER ann")
        run(self.root, "DROP USER ann", "CREATE USER ann")
        self.assertIn("was dropped", self.fails(1044, ann, "SELECT 1"))

    def test_each_privilege_includes_those_below(self) -> None:
        self.serve_two_databases()
        ann = self.user("ann")
        self.refusal(1044, lambda: self.connect("ann", password="pw", database="shop"))
        needs = {
            "SELECT_PRIV": ["USE shop", "SELECT * FROM shop.t", "SHOW CREATE TABLE shop.t",
                            "SELECT * FROM shop.s", "SHOW COLUMN STATS shop.t"],
            "LOAD_PRIV": ["INSERT INTO shop.t SELECT k, v FROM shop.s", "UPDATE shop.t SET v = 1",
                          "DELETE FROM shop.t WHERE k = 1", "TRUNCATE TABLE shop.t",
                          "REFRESH MATERIALIZED VIEW shop.m"],
            "ALL": ["ALTER TABLE shop.t ADD COLUMN c INT", "DROP STREAM shop.s",
                    "DROP MATERIALIZED VIEW shop.m", "GRANT READ ON shop.* TO ann",
                    "DROP TABLE shop.t", "RECOVER TABLE shop.t"],
        }
        for privilege, statements in needs.items():
            for sql in statements:
                self.fails(1044, ann, sql)
            run(self.root, f"GRANT {privilege} ON internal.shop.* TO 'ann'@'%'")
            run(ann, *statements)
        self.assertEqual(rows(ann, "SHOW GRANTS"), [("GRANT ADMIN ON `shop`.* TO 'ann'",)])
        run(self.root, "REVOKE INSERT ON shop.* FROM ann")
        self.assertEqual(rows(ann, "SHOW GRANTS"), [("GRANT READ ON `shop`.* TO 'ann'",)])
        run(self.root, "REVOKE ALL ON shop.* FROM ann")
        self.fails(1044, ann, "SELECT * FROM t")
        run(self.root, "GRANT SELECT ON *.* TO ann")
        self.assertEqual(value(ann, "SELECT v FROM hidden.t"), 10)
        self.fails(1235, self.root, "GRANT SELECT ON shop.t TO ann")

    def test_no_path_leads_to_another_database(self) -> None:
        self.serve_two_databases()
        run(self.root, "CREATE VIEW shop.over AS SELECT * FROM t",
            "CREATE STREAM shop.z ON TABLE t",
            "CREATE MATERIALIZED VIEW other REFRESH MANUAL AS SELECT sum(v * k) s FROM shop.t")
        ann = self.user("ann", "ADMIN ON shop.*")
        run(ann, "USE shop")
        for sql in (
            "SELECT * FROM hidden.missing", "SELECT (SELECT max(v) FROM hidden.t)",
            "SELECT * FROM `over`", "SELECT * FROM z", "SELECT * FROM hidden.m",
            "SELECT * FROM hidden.s", "SELECT * FROM hidden.t@incr()",
            "SELECT * FROM changelog('db' = 'hidden', 'table' = 't')",
            "SELECT * FROM mv_infos('database' = 'hidden')", "EXPLAIN SELECT * FROM hidden.t",
            "EXPLAIN DELETE FROM hidden.t WHERE k = 1", "INSERT INTO t SELECT * FROM hidden.t",
            "UPDATE t SET v = h.v FROM hidden.t h WHERE h.k = t.k",
            "CREATE TABLE c AS SELECT * FROM hidden.t", "CREATE TABLE c LIKE hidden.t",
            "CREATE VIEW c AS SELECT * FROM hidden.t", "CREATE STREAM c ON TABLE hidden.t",
            "CREATE MATERIALIZED VIEW c REFRESH MANUAL AS SELECT * FROM hidden.t",
            "ALTER TABLE t SWAP WITH hidden.t", "DESCRIBE hidden.t", "DESCRIBE hidden.t ALL",
            "SHOW TABLES FROM hidden WHERE 1", "SHOW TABLES WHERE 10 IN (SELECT v FROM hidden.t)",
            "SHOW PARTITIONS FROM hidden.t", "SHOW TABLETS FROM hidden.t",
            "SHOW COLUMN STATS hidden.t", "SHOW CREATE MATERIALIZED VIEW hidden.m",
            "SHOW MATERIALIZED VIEWS FROM hidden", "SHOW STREAMS FROM hidden",
            "DROP DATABASE hidden", "GRANT READ ON hidden.* TO ann",
        ):
            with self.subTest(sql):
                self.fails(1044, ann, sql)
        system = [name for name, in rows(ann, "SHOW TABLES FROM information_schema")]
        listings = [f"SELECT * FROM information_schema.{name}" for name in system
                    if name not in ("functions", "table_streams")]
        listings += ["SHOW DATABASES", "SHOW STATS META", "SHOW ANALYZE STATUS", "SHOW ANALYZE",
                     "SELECT * FROM tasks('type' = 'mv')", "SELECT * FROM jobs('type' = 'mv')",
                     "SELECT db_name FROM information_schema.table_streams",
                     "EXPLAIN SELECT sum(v * k) FROM shop.t"]
        self.assertIn("hidden.other", str(rows(self.root, listings[-1])))
        for sql in listings:
            self.assertNotIn("hidden", str(rows(ann, sql)), sql)
        run(self.root, "SET enable_profile = 1", "SELECT * FROM t")
        self.assertEqual(rows(ann, "SHOW PROFILELIST"), [])

    def test_a_materialized_view_cannot_be_led_to_another_database(self) -> None:
        self.serve_two_databases()
        ann = self.user("ann", "ADMIN ON shop.*", "READ ON hidden.*")
        run(ann, "USE shop", "CREATE VIEW w AS SELECT k, v FROM t",
            "CREATE MATERIALIZED VIEW c REFRESH MANUAL AS SELECT k, v FROM w",
            "CREATE OR REPLACE VIEW w AS SELECT k, v FROM hidden.t")
        self.assertIn("grants", self.fails(1105, ann, "REFRESH MATERIALIZED VIEW c COMPLETE"))
        run(ann, "CREATE OR REPLACE VIEW w AS SELECT k, v FROM t",
            "REFRESH MATERIALIZED VIEW c COMPLETE")

    def test_reading_a_stream_does_not_allow_consuming_it(self) -> None:
        self.serve_two_databases()
        ann = self.user("ann", "ADMIN ON shop.*", "READ ON hidden.*")
        self.assertEqual(value(ann, "SELECT v FROM hidden.s"), 10)
        self.fails(1044, ann, "INSERT INTO shop.t SELECT k, v FROM hidden.s")
        self.fails(1044, ann, "CREATE MATERIALIZED VIEW shop.c AS SELECT k FROM hidden.t")

    def test_backups_hold_no_users_and_a_restore_changes_none(self) -> None:
        self.serve()
        self.user("ann")
        backup = str(self.folder / "backup")
        control = [str(BIN / "tabletctl"), "--quiet", "--db", str(self.folder / "db")]
        subprocess.run([*control, "backup", backup], check=True)
        run(self.root, "DROP USER ann")
        self.user("bob")
        for arguments in ["restore", backup, "--force"], ["check"]:
            subprocess.run(control + arguments, check=True, stdout=subprocess.DEVNULL)
        self.assertEqual(rows(self.root, "SHOW ALL GRANTS"),
                         [("GRANT USAGE ON *.* TO 'bob'",), ("GRANT ADMIN ON *.* TO 'root'",)])

    def test_another_address_needs_passwords(self) -> None:
        self.assertIn("'root' has no password", self.start_failure("--listen", OTHER_ADDRESS))
        (self.folder / "password").write_text("first line\nsecond\n")
        self.serve("--root-password-file", str(self.folder / "password"), password="first line")
        self.refusal(1045, self.connect)
        run(self.root, "CREATE USER ann")
        self.assertIn("'ann' has no password", self.start_failure("--listen", OTHER_ADDRESS))

    def test_files_are_off_or_confined(self) -> None:
        files = self.folder / "files"
        files.mkdir()
        (files / "in.csv").write_text("a\n1\n")
        outside = self.folder / "files2.csv"
        outside.write_text("a\n2\n")
        (files / "link.csv").symlink_to(outside)
        (files / "up").symlink_to(self.folder)
        query = f"SELECT * FROM read_csv('{outside}')"
        subprocess.run([str(BIN / "tabletsql"), "-q", "--db", str(self.folder / "db"), "-e",
                        f"CREATE VIEW v AS {query};"
                        f"CREATE MATERIALIZED VIEW m REFRESH MANUAL AS {query}"], check=True)
        self.assertIn("own files", self.start_failure("--files", str(self.folder)))
        self.serve()
        self.assertIn("--files", self.fails(1227, self.root, f"FROM read_csv('{files}/in.csv')"))

        self.serve("--files", str(files))
        for path in "in.csv", "i*.csv", files / "in.csv":
            self.assertEqual(rows(self.root, f"FROM read_csv('{path}')"), [(1,)])
        for path in outside, "../files2.csv", "../missing", "link.csv", "*.csv", "up/files2.csv":
            self.fails(1227, self.root, f"FROM read_csv('{path}')")
        for path in ".*/files2.csv", "{..,x}/files2.csv":
            self.assertIn("no regular file",
                          self.fails(1105, self.root, f"FROM read_csv('{path}')"))
        self.fails(1227, self.root, "SELECT * FROM v")
        self.assertIn("--files",
                      self.fails(1105, self.root, "REFRESH MATERIALIZED VIEW m COMPLETE"))
        self.fails(1227, self.user("ann", "ADMIN ON main.*"), "FROM read_csv('in.csv')")


if __name__ == "__main__":
    unittest.main()
