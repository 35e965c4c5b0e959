from types import SimpleNamespace

import pytest

from tests.reads import group
from trumicount_cli.cli.main import main


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Three cells with UMI errors: the reads, and the table and BAM that UMI-tools makes of them."""
    raw = tmp_path_factory.mktemp("library") / "raw.bam"
    design = "--seed 3 --genes 45 --cells 3 --cell-size 500 --depth 7 --umi-error-rate 0.03"
    assert main(["simulate", *design.split(), "-o", str(raw)]) == 0
    table, bam = group(raw, "--per-gene", "--gene-tag=XT", "--per-cell")
    return SimpleNamespace(raw=raw, table=table, bam=bam)
