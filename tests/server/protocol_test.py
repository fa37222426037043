"""Packets as they are on the wire, good and bad."""

import datetime
import decimal
import socket
import struct
import subprocess
import unittest

from served import ENDLESS, ServedCase, rows, run, value, wait_until

PROTOCOL_41, SECURE, MULTI_STATEMENTS, DEPRECATE_EOF = 1 << 9, 1 << 15, 1 << 16, 1 << 24
QUERY, PING, PREPARE, EXECUTE, LONG_DATA, CLOSE = b"\3", b"\x0e", b"\x16", b"\x17", b"\x18", b"\x19"
OK = b"\0\0\0\2\0\0\0"


def error_of(packet: bytes) -> tuple[int, str] | None:
    if not packet.startswith(b"\xff"):
        return None
    return struct.unpack_from("<H", packet, 1)[0], packet[4:9].decode()


class RawClient:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self.greeting = self.read()

    def sign_in(self, capabilities: int = 0) -> "RawClient":
        self.id = struct.unpack_from("<I", self.greeting, self.greeting.index(0) + 1)[0]
        self.send(struct.pack("<I28x", PROTOCOL_41 | SECURE | capabilities) + b"root\0\0", 1)
        assert self.read() == OK
        return self

    def send(self, payload: bytes, sequence: int = 0) -> None:
        self.socket.sendall(struct.pack("<I", len(payload) | sequence << 24) + payload)

    def receive(self, size: int) -> bytes:
        data = b""
        while len(data) < size and (part := self.socket.recv(size - len(data))):
            data += part
        return data

    def read(self) -> bytes:
        """Empty once the server has closed the connection."""
        return self.receive(int.from_bytes(self.receive(4)[:3], "little"))

    def ask(self, payload: bytes, packets: int = 1) -> list[bytes]:
        self.send(payload)
        return [self.read() for _ in range(packets)]


def execute(statement: int, rest: bytes = b"") -> bytes:
    return EXECUTE + struct.pack("<IBI", statement, 0, 1) + rest


class ProtocolTest(ServedCase):
    def raw(self) -> RawClient:
        client = RawClient(self.port)
        self.addCleanup(client.socket.close)
        return client

    def test_each_type_arrives_as_its_own(self) -> None:
        self.serve()
        run(self.root,
            "CREATE TABLE t (a BOOLEAN, b TINYINT, c BIGINT, d LARGEINT, e DOUBLE, f DECIMAL(9,2),"
            " g DATE, h DATETIME(6), i VARCHAR(9), j STRING, k JSON)")
        row = (1, -128, -2**63, 2**127 - 1, 0.1, decimal.Decimal("-1.50"), datetime.date(1, 2, 3),
               datetime.datetime(2026, 1, 2, 3, 4, 5, 6), "ü'\\\0😀", "", '{"a":[1]}')
        for each in row, (None,) * len(row):
            rows(self.root, "INSERT INTO t VALUES %s", each)
        self.assertEqual(rows(self.root, "SELECT * FROM t ORDER BY a"), [(None,) * len(row), row])
        with self.root.cursor() as cursor:
            self.assertEqual(cursor.execute("DELETE FROM t WHERE a IS NULL OR a"), 2)

    def test_errors_have_mysqls_numbers_and_states(self) -> None:
        self.serve()
        run(self.root, "CREATE TABLE t (k TINYINT NOT NULL)")
        client = self.raw().sign_in()
        for sql, error in {
            "": (1065, "42000"),
            "SELEC 1": (1064, "42000"),
            "SELECT 1; SELECT 2": (1064, "42000"),
            "SELECT * FROM u": (1146, "42S02"),
            "SELECT j FROM t": (1054, "42S22"),
            "USE nowhere": (1049, "42000"),
            "CREATE TABLE t (k INT)": (1050, "42S01"),
            "SELECT @@nothing": (1193, "HY000"),
            "SAVEPOINT a": (1235, "42000"),
            "KILL 999": (1094, "HY000"),
        }.items():
            self.assertEqual(error_of(client.ask(QUERY + sql.encode())[0]), error, sql)
        self.assertEqual(error_of(client.ask(b"\x63")[0]), (1047, "08S01"))
        self.assertEqual(client.ask(PING), [OK])

    def test_results_end_as_the_client_asked(self) -> None:
        self.serve()
        old = self.raw().sign_in(MULTI_STATEMENTS)
        reply = old.ask(QUERY + b"SELECT 7; BEGIN; SELEC; COMMIT", 7)
        self.assertEqual(reply[2:6], [b"\xfe\0\0\2\0", b"\0017", b"\xfe\0\0\x0a\0",
                                      b"\0\0\0\x0b\0\0\0"])
        self.assertEqual(error_of(reply[6]), (1064, "42000"))
        self.assertEqual(old.ask(PING), [b"\0\0\0\3\0\0\0"])  # The COMMIT did not run.
        self.assertEqual(old.ask(b"\x1f"), [OK])  # COM_RESET_CONNECTION
        new = self.raw().sign_in(DEPRECATE_EOF)
        self.assertEqual(new.ask(QUERY + b"SELECT NULL", 4)[2:], [b"\xfb", b"\xfe\0\0\2\0\0\0"])
        run(self.root, "CREATE TABLE t (ab INT, cd INT)")
        field, end = old.ask(b"\4t\0c%", 2)  # COM_FIELD_LIST
        self.assertEqual((field[:12], end), (b"\3def\0\1t\1t\2cd", b"\xfe\0\0\2\0"))

    def test_prepared_statements_take_values_and_never_sql(self) -> None:
        self.serve("--max-packet", "1K")
        client = self.raw().sign_in(DEPRECATE_EOF)
        self.assertEqual(client.ask(PREPARE + b"SELECT ?, '?' /* ? */, ? + 1", 6)[0],
                         struct.pack("<BIHHxH", 0, 1, 3, 2, 0))
        self.assertEqual(error_of(client.ask(execute(1, b"\0\0"))[0]), (1835, "HY000"))
        typed = execute(1, b"\0\1\xfd\0\2\x80\7' OR '1\xff\xff")
        self.assertEqual(client.ask(typed, 6)[4][:12], b"\0\0\7' OR '1\1?")
        for part in b"lo", b"ng":
            client.send(LONG_DATA + struct.pack("<IH", 1, 0) + part)
        row = client.ask(execute(1, b"\0\0\xff\xff"), 6)[4]
        self.assertEqual((row[:9], int.from_bytes(row[9:], "little")), (b"\0\0\4long\1?", 65536))
        self.assertEqual(client.ask(execute(1, b"\3\0"), 6)[4], b"\0\x14\1?")
        self.assertEqual(error_of(client.ask(execute(1, b"\2\0\1\xff"))[0]), (1366, "22007"))
        for _ in range(2):
            client.send(LONG_DATA + struct.pack("<IH", 1, 0) + b"x" * 600)
        self.assertEqual(error_of(client.ask(execute(1, b"\2\0"))[0]), (1461, "42000"))
        client.send(CLOSE + struct.pack("<I", 1))
        self.assertEqual(error_of(client.ask(typed)[0]), (1243, "HY000"))
        self.assertEqual(error_of(client.ask(PREPARE + b"CREATE VIEW v AS SELECT ?")[0]),
                         (1235, "42000"))

    def test_packets_around_16_megabytes_go_both_ways(self) -> None:
        self.serve()
        piece = 0xFFFFFF
        for size in piece - len("\3SELECT length('')"), piece + 9:
            self.assertEqual(value(self.root, f"SELECT length('{'x' * size}')"), size)
        for size in piece - 4, piece + 9:  # The first fills a piece, with its length in front.
            text = value(self.root,
                         f"SELECT concat(repeat('ab', {size // 2}), repeat('c', {size % 2}))")
            self.assertTrue(text == "ab" * (size // 2) + "c" * (size % 2))

    def test_a_bad_packet_costs_one_connection(self) -> None:
        self.serve("--max-packet", "1K")
        for data, number in (b"\0\0\0\0", 1835), (b"\1\0\0\7", 1835), (b"\1\4\0\0", 1153):
            client = self.raw().sign_in()
            client.socket.sendall(data)
            self.assertEqual(struct.unpack_from("<BH", client.read()), (0xFF, number))
            self.assertEqual(client.read(), b"")
        for handshake in b"", b"\0" * 40, struct.pack("<I28x", PROTOCOL_41 | SECURE) + b"a\0\x50":
            client = self.raw()
            client.send(handshake, 1)
            self.assertIsNotNone(error_of(client.read()))
            self.assertEqual(client.read(), b"")
        run(self.root, "CREATE TABLE t (k INT)")
        cut = self.raw().sign_in()
        cut.socket.sendall(b"\x40\0\0\0\3INSERT INTO t VALUES (1)")
        cut.socket.close()
        wait_until(lambda: len(rows(self.root, "SHOW PROCESSLIST")) == 1)
        self.assertEqual(rows(self.root, "SELECT * FROM t"), [])

    def test_connections_are_limited_in_number_and_idle_time(self) -> None:
        self.serve("--max-connections", "2")
        client = self.raw().sign_in()
        self.assertEqual(error_of(self.raw().greeting), (1040, "08004"))
        self.assertEqual(client.ask(QUERY + b"SET wait_timeout = 1"), [OK])
        self.assertEqual(client.read(), b"")
        wait_until(lambda: error_of(self.raw().greeting) is None)

    def test_a_client_that_does_not_read_is_held_back_and_then_dropped(self) -> None:
        self.serve()
        client = self.raw().sign_in()
        client.ask(QUERY + b"SET net_write_timeout = 1")
        client.ask(QUERY + b"SELECT * FROM numbers('number' = 1000000000000)")
        wait_until(lambda: self.statement_of(client.id) is False)
        self.assertLess(int(rows(self.root, "SHOW STATUS LIKE 'bytes_sent'")[0][1]), 64 << 20)

    def test_a_dropped_connection_cancels_its_query_and_rolls_back(self) -> None:
        self.serve()
        run(self.root, "CREATE TABLE t (k INT)")
        client = self.raw().sign_in()
        for sql in "BEGIN", "INSERT INTO t VALUES (1)":
            client.ask(QUERY + sql.encode())
        client.send(QUERY + ENDLESS.encode())
        wait_until(lambda: self.statement_of(client.id) == ENDLESS)
        client.socket.close()
        wait_until(lambda: self.statement_of(client.id) is False)
        self.assertEqual(rows(self.root, "SELECT * FROM t"), [])

    def test_termination_cancels_queries_and_says_so(self) -> None:
        self.serve()
        self.raw()
        client = self.raw().sign_in()
        client.send(QUERY + ENDLESS.encode())
        wait_until(lambda: self.statement_of(client.id) == ENDLESS)
        self.stop(self.server)
        self.assertIn((1053, "08S01"), map(error_of, iter(client.read, b"")))

    def test_tls(self) -> None:
        certificate, key = str(self.folder / "cert.pem"), str(self.folder / "key.pem")
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-days", "1",
                        "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
                        "-keyout", key, "-out", certificate], check=True, capture_output=True)
        self.serve("--tls-cert", certificate, "--tls-key", key)
        secure = self.connect(ssl={"ca": certificate})
        self.assertEqual(len(value(secure, "SELECT repeat('x', 1000000)")), 1000000)
        status = self.mariadb("-uroot", f"--ssl-ca={certificate}", "-e", "status")
        self.assertIn("Cipher in use is TLS_", status.stdout, status.stderr)


if __name__ == "__main__":
    unittest.main()
