"""Runs and measures child processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


class BenchError(Exception):
    """A program failed, or an answer is wrong."""


@dataclass(frozen=True)
class Run:
    seconds: float  # From spawning the process to its exit.
    peak_bytes: int  # Resident, mapped files included.
    stdout: str
    stderr: str


def run(command: Command) -> Run:
    argv = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        actions = [
            (os.POSIX_SPAWN_DUP2, stdout.fileno(), 1),
            (os.POSIX_SPAWN_DUP2, stderr.fileno(), 2),
        ]
        start = time.perf_counter()
        try:
            pid = os.posix_spawnp(argv[0], argv, os.environ, file_actions=actions)
        except OSError as error:
            raise BenchError(f"cannot run {argv[0]}: {error.strerror}") from error
        _, status, usage = os.wait4(pid, 0)
        seconds = time.perf_counter() - start
        stdout.seek(0)
        stderr.seek(0)
        result = Run(seconds, usage.ru_maxrss * 1024, stdout.read(), stderr.read())
    if status != 0:
        code = os.waitstatus_to_exitcode(status)
        raise BenchError(f"{argv[0]} ended with status {code}:\n{result.stderr.strip()}")
    return result


def run_visibly(command: Command) -> None:
    """For slow set-up, whose output goes to stderr."""
    try:
        subprocess.run(command, stdout=sys.stderr, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchError(f"{command[0]} failed: {error}") from error
