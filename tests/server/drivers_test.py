"""SQLAlchemy, JDBC and the mariadb client, as they come."""

import subprocess
import unittest
import warnings
from pathlib import Path

import sqlalchemy  # type: ignore[import]

from served import ServedCase, rows, run

TABLES = {
    "orders": """(id BIGINT NOT NULL AUTO_INCREMENT(7), day DATE NOT NULL,
                  note STRING COMMENT 'a note', paid BOOLEAN DEFAULT '0', total DECIMAL(9,2))
                 UNIQUE KEY (id, day) COMMENT 'all orders'
                 PARTITION BY RANGE (day) (PARTITION p VALUES LESS THAN ('2100-01-01'))
                 PROPERTIES ('replication_num' = '1')""",
    "sums": "(k VARCHAR(5) NOT NULL, n INT SUM NOT NULL DEFAULT '0') AGGREGATE KEY (k)",
    "log": "(at DATETIME(3), body JSON, twice DOUBLE AS (2e0)) COMMENT 'two\nlines'",
    "names": "(k INT, name CHAR(4)) PRIMARY KEY (k)",
}


class DriversTest(ServedCase):
    def setUp(self) -> None:
        super().setUp()
        self.serve()
        run(self.root, *(f"CREATE TABLE {name} {rest}" for name, rest in TABLES.items()),
            "CREATE VIEW notes AS SELECT id, note FROM orders")

    def test_both_spellings_of_a_table_define_the_same_one(self) -> None:
        plain = self.connect()
        run(plain, "SET enable_mysql_spellings = false")
        for name in TABLES:
            show = f"SHOW CREATE TABLE {name}"
            before = rows(plain, show)
            [(_, spelled)] = rows(self.root, show)
            self.assertNotEqual(spelled, before[0][1])
            run(self.root, f"DROP TABLE {name}", spelled)
            self.assertEqual(rows(plain, show), before)

    def test_sqlalchemy(self) -> None:
        engine = sqlalchemy.create_engine(f"mysql+pymysql://root@127.0.0.1:{self.port}/main")
        self.addCleanup(engine.dispose)
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("error", sqlalchemy.exc.SAWarning)
        schema = sqlalchemy.MetaData()
        schema.reflect(engine, views=True, only=["orders", "sums", "names", "notes"])
        found = {name: [f"{c.name} {c.type}{'?' * c.nullable}{'!' * c.primary_key}"
                        for c in table.c]
                 for name, table in schema.tables.items()}
        self.assertEqual(found, {
            "orders": ["id BIGINT!", "day DATE!", "note TEXT?", "paid BOOLEAN?",
                       "total DECIMAL(9, 2)?"],
            "sums": ["k VARCHAR(5)!", "n INTEGER"],
            "names": ["k INTEGER!", "name CHAR(4)?"],
            "notes": ["id BIGINT?", "note TEXT?"]})
        orders = schema.tables["orders"]
        self.assertEqual((orders.comment, orders.c.note.comment), ("all orders", "a note"))
        with self.assertRaises(sqlalchemy.exc.NoSuchTableError):
            sqlalchemy.Table("missing", schema, autoload_with=engine)

        made = sqlalchemy.Table("made", schema, sqlalchemy.Column("name", sqlalchemy.String(9)),
                                sqlalchemy.Column("id", sqlalchemy.BigInteger, primary_key=True))
        made.create(engine, checkfirst=True)
        with engine.begin() as connection:
            connection.execute(made.insert(), [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}])
        with self.assertRaises(ZeroDivisionError), engine.begin() as connection:
            connection.execute(made.delete().where(made.c.id == 1))
            raise ZeroDivisionError
        with engine.connect() as connection:
            self.assertEqual(connection.execute(made.select().order_by(made.c.id)).all(),
                             [("a", 1), ("b", 2)])

    def test_jdbc(self) -> None:
        run(self.root, "CREATE USER ann IDENTIFIED WITH caching_sha2_password BY 'pw'",
            "GRANT ALL ON main.* TO ann")
        subprocess.run(["java", "-XX:TieredStopAtLevel=1", "-cp",
                        "/usr/share/java/mariadb-java-client.jar",
                        str(Path(__file__).parent / "JdbcCheck.java"), str(self.port)], check=True)

    def test_the_mariadb_client(self) -> None:
        ended = self.mariadb("-uroot", "--show-warnings", "-e",
                             "CREATE DATABASE d; use d; SELECT database(); COMMIT; SELECT x")
        self.assertRegex(ended.stdout, r"^d\nWarning \(Code 1105\): no transaction is open")
        self.assertIn("ERROR 1054 (42S22)", ended.stderr)


if __name__ == "__main__":
    unittest.main()
