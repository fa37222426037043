"""Runs writers and readers on three nodes while it kills and pauses nodes and members of etcd, and
cuts links. Then it judges the recorded history, and compares the replicas."""

import argparse
import hashlib
import json
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import ContextManager

from clients import eventually
from history import Operation, problems_in
from hosts import Host, make_network
from workload import Workload

LEASE_SECONDS = 2
Fault = Callable[[list[Host]], ContextManager[None]]  # Takes the hosts in a random order.


@contextmanager
def kill(program: str, count: int, hosts: list[Host]) -> Iterator[None]:
    for host in hosts[:count]:
        host.processes[program].kill()
        host.processes[program].wait()
    yield
    for host in hosts[:count]:
        host.start(program)


@contextmanager
def pause(program: str, hosts: list[Host]) -> Iterator[None]:
    hosts[0].processes[program].send_signal(signal.SIGSTOP)
    yield
    hosts[0].processes[program].send_signal(signal.SIGCONT)


@contextmanager
def cut(links: list[tuple[int, int]], hosts: list[Host]) -> Iterator[None]:
    for source, target in links:
        hosts[source].drop_packets_to(hosts[target])
    yield
    for host in hosts:
        host.mend_links()


FAULTS: dict[str, Fault] = {
    "kill a node": partial(kill, "tabletd", 1),
    "kill two nodes": partial(kill, "tabletd", 2),
    "kill a member of etcd": partial(kill, "etcd", 1),
    "kill two members of etcd": partial(kill, "etcd", 2),
    "pause a node": partial(pause, "tabletd"),
    "pause a member of etcd": partial(pause, "etcd"),
    "cut a host off": partial(cut, [(0, 1), (0, 2), (1, 0), (2, 0)]),
    "cut one link": partial(cut, [(0, 1), (1, 0)]),
    "lose a host's incoming packets": partial(cut, [(1, 0), (2, 0)]),
}


def keep_running(hosts: list[Host], problems: list[str]) -> None:
    """A node that starts while etcd has no majority gives up; any other end is a fault."""
    for host in hosts:
        status = host.processes["tabletd"].poll()
        if status not in (None, 1):
            problems.append(f"node {host.number} ended with status {status}")
        host.start("tabletd")


def inflict(hosts: list[Host], workload: Workload, seed: int, seconds: float) -> list[str]:
    """Goes through all the faults, in a new order each time, until the time is up."""
    chance = random.Random(seed)
    problems: list[str] = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for name in chance.sample(sorted(FAULTS), len(FAULTS)):
            order = chance.sample(hosts, len(hosts))
            start = time.monotonic()
            with FAULTS[name](order):
                time.sleep(chance.uniform(0.2, 2.2) * LEASE_SECONDS)
            workload.history.append(
                Operation("fault", start, time.monotonic(), "ok", order[0].number, detail=name))
            time.sleep(chance.uniform(0.3, 1.5) * LEASE_SECONDS)
            keep_running(hosts, problems)
    return problems


def files_of(host: Host) -> dict[str, str]:
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest()
            for path in (host.directory / "data").iterdir()}


def wait_until_whole(hosts: list[Host], problems: list[str]) -> None:
    def is_whole(host: Host) -> bool:
        keep_running(hosts, problems)
        backends = host.client.sql("SHOW BACKENDS")
        return [(row["Alive"], row["TabletsBehind"]) for row in backends] == [("true", 0)] * 3

    for host in hosts:
        eventually("all replicas are current", partial(is_whole, host))


def run_all(folder: Path, arguments: argparse.Namespace) -> list[str]:
    hosts = make_network(folder, 3)
    for program in ("etcd", "tabletd"):
        for host in hosts:
            host.start(program)
    problems: list[str] = []
    wait_until_whole(hosts, problems)
    workload = Workload([host.client for host in hosts], arguments.seed, arguments.pause)
    workload.start()
    try:
        problems += inflict(hosts, workload, arguments.seed, arguments.seconds)
        wait_until_whole(hosts, problems)
    finally:
        workload.stop()
        with (folder / "history.jsonl").open("w") as out:
            out.writelines(json.dumps(asdict(op)) + "\n" for op in workload.history)

    first = hosts[0].client
    eventually("the view has followed its table", lambda: first.sql(
        "SELECT k, total FROM totals ORDER BY k") == first.sql(
        "SET enable_materialized_view_rewrite = false",
        "SELECT k, sum(n) AS total FROM latest GROUP BY k ORDER BY k"))
    eventually("the replicas are identical",
               lambda: files_of(hosts[0]) == files_of(hosts[1]) == files_of(hosts[2]))
    for host in hosts:
        problems += problems_in(workload.history, workload.outcome(host.client))
    counts = Counter((op.kind, op.outcome) for op in workload.history)
    for kind in ("fault", "transaction", "load", "increment", "read"):
        print(f"{kind}s:", ", ".join(f"{counts[kind, outcome]} {outcome}"
                                     for outcome in ("ok", "failed", "unknown")))
        if counts[kind, "ok"] == 0:
            problems.append(f"no {kind} succeeded")
    print(f"replicas: {len(files_of(hosts[0]))} identical files on each node")
    problems += [f"internal error: {op}" for op in workload.history if "internal" in op.detail]
    for host in hosts:
        host.processes["tabletd"].terminate()
        if (status := host.processes["tabletd"].wait()) != 0:
            problems.append(f"node {host.number} stopped with status {status}")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/cluster-faults", description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=300,
                        help="it ends the round of faults that it is in (default: 300)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--pause", type=float, default=0.1, help="between a client's operations")
    parser.add_argument("--keep", action="store_true", help="keep the history and the logs")
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="stele-faults-"))
    print(f"seed {arguments.seed}; the history and the logs are in {folder}", flush=True)
    problems = list(dict.fromkeys(run_all(folder, arguments)))
    print("\n".join(problems[:20]) or "no acknowledged write was lost, and no read was wrong")
    if not problems and not arguments.keep:
        shutil.rmtree(folder, ignore_errors=True)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
