"""Times whole processes against each other."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    """Peak resident memory of the largest process."""


def tool(name: str) -> Path:
    """An executable of this Python environment."""
    return Path(sys.executable).with_name(name)


def run(command: Command) -> Timing:
    # Installed packages have their bytecode cached, so a checkout should too.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Timing(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def race(commands: Mapping[str, Command], *, rounds: int = 5) -> dict[str, Timing]:
    """Each command's least time and greatest memory. They take turns, so a busy spell slows them alike."""
    runs = [{name: run(command) for name, command in commands.items()} for _ in range(rounds)]
    return {
        name: Timing(min(one[name].seconds for one in runs), max(one[name].megabytes for one in runs))
        for name in commands
    }
