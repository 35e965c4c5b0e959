import io
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from trumicount_cli.cli.main import main


@dataclass
class Result:
    status: int
    out: bytes
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        names = dict.fromkeys(["sample", "cell", "gene", "position"], str)
        missing = {
            name: "NA" for name in self.out.partition(b"\n")[0].decode().split("\t") if name not in names
        }
        return pd.read_csv(
            io.BytesIO(self.out), sep="\t", dtype=names, keep_default_na=False, na_values=missing
        )

    def error(self, status=1):
        """The one line that a refused run ends with."""
        assert self.status == status, self.err
        assert not self.out
        assert self.err.count("trumi: error: ") == 1
        return self.err.splitlines()[-1].removeprefix("trumi: error: ")


@pytest.fixture
def trumi(capfdbinary, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None):
        if stdin is not None:
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = main([str(argument) for argument in arguments])
        out, err = capfdbinary.readouterr()
        return Result(status, out, err.decode())

    return run


@pytest.fixture(scope="session")
def test_data():
    return Path(__file__).parent.parent / "test_data"


@pytest.fixture(scope="session")
def public_data():
    """Published data sets, which are not ours to ship. docs/benchmarks.md lists them."""
    if not (folder := os.environ.get("TRUMI_PUBLIC_DATA")):
        pytest.skip("TRUMI_PUBLIC_DATA is not set")
    return Path(folder)
