"""The soak's tables, and the writers that change them.

Writers share tablets and rows, but each owns the values that its census reads. So the census
after each of its writes is known, in whatever order the writers commit.
"""

import random
from abc import ABC, abstractmethod
from dataclasses import dataclass

SHARED_KEYS = 200
STREAM_KEYS = 3000
ACCOUNTS = 12

Census = tuple[int, int]

TABLES = {
    "stream": "(owner INT, id INT, seq INT, a BIGINT DEFAULT 0, b BIGINT DEFAULT 0) "
    "UNIQUE KEY (owner, id) PARTITION BY RANGE (id) "
    f"(FROM (0) TO ({STREAM_KEYS}) INTERVAL {STREAM_KEYS // 2}) DISTRIBUTED BY HASH (id) BUCKETS 2 "
    "PROPERTIES ('function_column.sequence_col' = 'seq')",
    "shared": "(id INT, x BIGINT, y BIGINT, z BIGINT) PRIMARY KEY (id) ORDER BY (x) "
    "DISTRIBUTED BY HASH (id) BUCKETS 2",
    "totals": "(id INT, x BIGINT SUM, y BIGINT SUM) AGGREGATE KEY (id) "
    "DISTRIBUTED BY HASH (id) BUCKETS 2",
    "extract": "(id INT, n BIGINT) DUPLICATE KEY (id)",
    "accounts": "(id INT, balance BIGINT) PRIMARY KEY (id) DISTRIBUTED BY HASH (id) BUCKETS 2",
    "ledger": "(teller INT, account INT, amount BIGINT) DUPLICATE KEY (teller)",
}
SETUP = [
    *(f"CREATE TABLE `{name}` {definition}" for name, definition in TABLES.items()),
    "INSERT INTO shared VALUES " + ",".join(f"({n}, 0, 0, 0)" for n in range(SHARED_KEYS)),
    "INSERT INTO accounts VALUES " + ",".join(f"({n}, 0)" for n in range(ACCOUNTS)),
]

# The accounts whose balance is not the sum of their ledger entries: always none.
UNBALANCED = (
    "SELECT count(*) FROM (SELECT id FROM (SELECT id, balance AS amount FROM accounts UNION ALL "
    "SELECT account, -amount FROM ledger) entries GROUP BY id HAVING sum(amount) <> 0) wrong"
)


@dataclass(frozen=True)
class Write:
    command: list[str]
    census: Census  # Once it is committed.
    stdin: str = ""


def csv(header: str, rows: list[tuple[object, ...]]) -> str:
    return "".join([f"{header}\n", *(",".join(map(str, row)) + "\n" for row in rows)])


class Writer(ABC):
    def __init__(self, name: str, source: str, first: str, second: str) -> None:
        """The census is the two aggregates, of `source`."""
        self.name = name
        self.query = f"SELECT '{name}', coalesce({first}, 0), coalesce({second}, 0) FROM {source}"
        self.history: list[Census] = [(0, 0)]  # After each write begun.
        self.acknowledged = 0

    @abstractmethod
    def plan(self, number: int, chance: random.Random) -> Write:
        """Write 1, 2 and so on. One with no label must change the census."""

    def load(self, number: int, table: str, *options: str) -> list[str]:
        return ["loadtool", table, "--label", f"{self.name}-{number}", *options]


class Streamer(Writer):
    """Upserts, partial updates and deletes, some of them too late to apply."""

    def __init__(self, owner: int) -> None:
        source = f"stream WHERE owner = {owner}"
        super().__init__(f"stream{owner}", source, "count(*)", "sum((id + 1) * (a + 3 * b))")
        self.owner = owner
        self.sequences: dict[int, int] = {}
        self.rows: dict[int, tuple[int, int]] = {}

    def plan(self, number: int, chance: random.Random) -> Write:
        partial = chance.random() < 0.3
        lines: list[tuple[object, ...]] = []
        for _ in range(chance.choice([1, 20, 1000])):
            key, sequence = chance.randrange(STREAM_KEYS), number - chance.randrange(10)
            a, b, delete = chance.randrange(1000), chance.randrange(1000), chance.random() < 0.2
            lines.append((self.owner, key, sequence, a, *([] if partial else [b]), int(delete)))
            if sequence < self.sequences.get(key, sequence):
                continue
            self.sequences[key] = sequence
            _, old_b = self.rows.pop(key, (0, 0))
            if not delete:
                self.rows[key] = a, old_b if partial else b
        total = sum((key + 1) * (a + 3 * b) for key, (a, b) in self.rows.items())
        return Write(
            self.load(number, "stream", *(["--partial"] if partial else [])),
            (len(self.rows), total),
            csv(f"owner,id,seq,a,{'' if partial else 'b,'}__op", lines),
        )


class ColumnSetter(Writer):
    """Partial updates of one column of the rows that others update too."""

    def __init__(self, column: str) -> None:
        super().__init__(f"set-{column}", "shared", f"sum({column})", f"sum(id * {column})")
        self.column = column
        self.values: dict[int, int] = {}

    def plan(self, number: int, chance: random.Random) -> Write:
        keys = chance.sample(range(SHARED_KEYS), SHARED_KEYS // 4)
        self.values.update(dict.fromkeys(keys, number))
        return Write(
            self.load(number, "shared", "--partial"),
            (sum(self.values.values()), sum(key * value for key, value in self.values.items())),
            csv(f"id,{self.column}", [(key, number) for key in keys]),
        )


class Incrementer(Writer):
    """UPDATE of the rows that the ColumnSetters write."""

    def __init__(self) -> None:
        super().__init__("update", "shared", "min(z)", "sum(z)")

    def plan(self, number: int, chance: random.Random) -> Write:
        command = ["tabletsql", "-e", "UPDATE shared SET z = z + 1"]
        return Write(command, (number, number * SHARED_KEYS))


class Adder(Writer):
    """Adds to sums, where a load that is stored twice would show."""

    def __init__(self, column: str) -> None:
        super().__init__(f"add-{column}", "totals", f"sum({column})", f"sum(id * {column})")
        self.column = column

    def plan(self, number: int, chance: random.Random) -> Write:
        keys = chance.choices(range(SHARED_KEYS), k=50)
        count, total = self.history[-1]
        return Write(
            self.load(number, "totals", "--missing-columns", "default"),
            (count + len(keys), total + sum(keys)),
            csv(f"id,{self.column}", [(key, 1) for key in keys]),
        )


class Overwriter(Writer):
    def __init__(self) -> None:
        super().__init__("overwrite", "`extract`", "count(*)", "sum(n)")

    def plan(self, number: int, chance: random.Random) -> Write:
        rows = chance.randint(1, 500)
        return Write(
            self.load(number, "extract", "--overwrite"),
            (rows, rows * number),
            csv("id,n", [(key, number) for key in range(rows)]),
        )


class Teller(Writer):
    """Transactions over two tables, which conflict with the other tellers'."""

    def __init__(self, teller: int) -> None:
        source = f"ledger WHERE teller = {teller}"
        super().__init__(f"teller{teller}", source, "count(*)", "sum(abs(amount))")
        self.teller = teller

    def plan(self, number: int, chance: random.Random) -> Write:
        statements = ["BEGIN"]
        for account, amount in zip(chance.sample(range(ACCOUNTS), 2), (number, -number)):
            statements += [
                f"UPDATE accounts SET balance = balance + {amount} WHERE id = {account}",
                f"INSERT INTO ledger VALUES ({self.teller}, {account}, {amount})",
            ]
        command = ["tabletsql", "-e", "; ".join([*statements, "COMMIT"])]
        return Write(command, (2 * number, number * (number + 1)))


def all_writers() -> list[Writer]:
    return [
        *(Streamer(0), Streamer(1)),
        *(ColumnSetter("x"), ColumnSetter("y"), Incrementer()),
        *(Adder("x"), Adder("y")),
        Overwriter(),
        *(Teller(0), Teller(1)),
    ]
