"""Machines for the fault script: network namespaces on one bridge, each with etcd and tabletd.

REQUIRES: the process is root of a network namespace of its own, which holds the bridge.
"""

import os
import subprocess
from pathlib import Path

from clients import BIN, Client, eventually

PASSWORD = "only inside these namespaces"
NOBODYS_ADDRESS = "02:00:00:00:00:99"


def call(*command: object) -> None:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed: {done.stderr}")


def address_of(number: int) -> str:
    return f"10.77.0.{number}"


def make_certificate(path: Path, *options: object) -> None:
    call("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-subj", f"/CN={path.name}", "-keyout", f"{path}.key", "-out", f"{path}.pem",
         *options)


def make_network(folder: Path, count: int) -> list["Host"]:
    call("ip", "link", "add", "name", "switch", "up", "type", "bridge")
    call("ip", "address", "add", f"{address_of(100)}/24", "dev", "switch")
    make_certificate(folder / "authority")
    (folder / "password").write_text(PASSWORD)
    return [Host(folder, number, count) for number in range(1, count + 1)]


class Host:
    def __init__(self, folder: Path, number: int, count: int) -> None:
        self.folder, self.number = folder, number
        self.numbers = range(1, count + 1)
        self.address = address_of(number)
        self.directory = folder / f"node{number}"
        self.client = Client(self.address, 9030, 8030, PASSWORD, timeout=8)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

        holder = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
        namespace = f"/proc/{holder.pid}/ns/net"
        eventually("a namespace is made",
                   lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"))
        self.enter = ["nsenter", f"--net={namespace}"]
        call("ip", "link", "add", "name", f"port{number}", "up", "master", "switch",
             "type", "veth", "peer", "name", "eth0", "netns", holder.pid)
        self.ip("address", "add", f"{self.address}/24", "dev", "eth0")
        for device in ("lo", "eth0"):
            self.ip("link", "set", device, "up")
        make_certificate(folder / f"host{number}", "-CA", folder / "authority.pem",
                         "-CAkey", folder / "authority.key",
                         "-addext", "basicConstraints=CA:FALSE",
                         "-addext", f"subjectAltName=IP:{self.address}")

    def ip(self, *words: str) -> None:
        call(*self.enter, "ip", *words)

    def drop_packets_to(self, other: "Host") -> None:
        """Silently, as a broken link does."""
        self.ip("neighbour", "replace", other.address, "lladdr", NOBODYS_ADDRESS, "dev", "eth0")

    def mend_links(self) -> None:
        self.ip("neighbour", "flush", "dev", "eth0", "nud", "all")

    def command(self, program: str) -> list[str]:
        authority, own = f"{self.folder}/authority.pem", f"{self.folder}/host{self.number}"
        if program == "tabletd":
            # Its own member first, so that cut links leave it with a minority.
            members = sorted(self.numbers, key=lambda number: number != self.number)
            return [
                f"{BIN}/tabletd", "--db", str(self.directory), "--listen", self.address,
                "--root-password-file", f"{self.folder}/password", "--lease", "2s",
                "--etcd", ",".join(f"https://{address_of(n)}:2379" for n in members),
                "--advertise", f"{self.address}:9060", "--cluster-ca", authority,
                "--cluster-cert", f"{own}.pem", "--cluster-key", f"{own}.key"]
        command = ["etcd", "--name", str(self.number), "--data-dir", f"{own}.etcd",
                   "--initial-cluster",
                   ",".join(f"{n}=https://{address_of(n)}:2380" for n in self.numbers)]
        for option, port in [("listen-client", 2379), ("advertise-client", 2379),
                             ("listen-peer", 2380), ("initial-advertise-peer", 2380)]:
            command += [f"--{option}-urls", f"https://{self.address}:{port}"]
        for side in ("--", "--peer-"):
            command += [f"{side}cert-file", f"{own}.pem", f"{side}key-file", f"{own}.key",
                        f"{side}trusted-ca-file", authority, f"{side}client-cert-auth"]
        return command

    def log_of(self, program: str) -> Path:
        return self.folder / f"{program}{self.number}.log"

    def start(self, program: str) -> None:
        """Unless it is running."""
        if program not in self.processes or self.processes[program].poll() is not None:
            with self.log_of(program).open("a") as log:
                self.processes[program] = subprocess.Popen(
                    self.enter + self.command(program), stdout=log, stderr=log)
