"""The executable as a process: pipes, signals and exit statuses."""

import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

from tests.reads import grouped

TRUMI = [sys.executable, "-m", "trumicount_cli"]


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *TRUMI[1:], "--help"], capture_output=True)
    assert b"umicount" in done.stdout
    assert b"numpy" not in done.stderr


@pytest.mark.parametrize("command", ["", "unknown", "umicount"])
def test_usage(trumi, command):
    assert trumi(*command.split()).status == 2


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_a_real_pipe(trumi, name):
    design = ["simulate", "--genes", "30"]
    with subprocess.Popen([*TRUMI, *design], stdout=PIPE) as writer:
        done = subprocess.run([*TRUMI, "umicount", name], stdin=writer.stdout, capture_output=True)
    counts = [line.split(b"\t")[:3] for line in done.stdout.splitlines()]
    assert counts == [line.split(b"\t") for line in trumi(*design, "--format", "reads").out.splitlines()]


def test_a_closed_pipe_is_silent(tmp_path):
    outlet, inlet = os.pipe()
    os.close(outlet)
    command = [*TRUMI, "simulate", "--genes", "5", "--truth", tmp_path / "truth.tsv"]
    done = subprocess.run(command, stdout=inlet, stderr=PIPE)
    os.close(inlet)
    assert (done.returncode, done.stderr) == (141, b"")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_nothing(tmp_path, number, status):
    command = [*TRUMI, "umicount", "-", "-q", "-o", tmp_path / "out.tsv"]
    # A shell's background job starts with SIGINT ignored.
    listen = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stdin=PIPE, stderr=PIPE, preexec_fn=listen) as process:
        process.stdin.write(grouped(("A", "AAAA", 20_000)).encode())  # More than a pipe holds.
        process.stdin.flush()
        process.send_signal(number)
        assert (process.communicate()[1], process.returncode) == (b"", status)
    assert not list(tmp_path.iterdir())
