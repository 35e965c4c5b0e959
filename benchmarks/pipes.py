"""Whether every run from a pipe ends, and gives the same bytes, while all processors are busy."""

import os
import subprocess
import sys
from contextlib import ExitStack

from benchmarks.setting import Setting
from benchmarks.timing import run, tool

RUNS, SECONDS_PER_RUN = 200, 60


def main(setting: Setting) -> None:
    bam = setting.cache / "piped.bam"
    run([tool("trumi"), "simulate", "--quiet", "--genes=100", "-o", bam])
    content, results = bam.read_bytes(), set()
    with ExitStack() as cleanup:
        for _ in range(os.cpu_count()):
            cleanup.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        for number in range(RUNS):
            command = [tool("trumi"), ["umicount", "localcount"][number % 2], "-", "--quiet", "--threads=2"]
            done = subprocess.run(
                command, input=content, capture_output=True, timeout=SECONDS_PER_RUN, check=True
            )
            results.add((command[1], done.stdout))
    print(f"{RUNS} runs of umicount and localcount ended, with {len(results)} different results (target 2)")
