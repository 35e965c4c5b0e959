import json
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

from trumicount_cli.writers.multiqc import multiqc_files

QUICK = ("--method=moments", "--threshold=2", "--molecules=1")
READS = b"gene\treads\tumis\ng\t1\t20\ng\t2\t40\ng\t3\t30\ng\t5\t10\n"


def test_multiqc_merges_the_samples_of_several_runs(trumi):
    for name in "ab":
        Path(f"{name}.tsv").write_bytes(READS)
    names = ["007", "1e3", "<b>x & $y$ 試/料"]
    qc = ("--multiqc", "new/qc")
    together = trumi("fit", "a.tsv", "b.tsv", *QUICK, *qc, "--sample-names", ",".join(names[:2])).table
    alone = trumi("fit", "a.tsv", *qc, "--sample-names", names[2]).table
    assert trumi("fit", "-", *QUICK, *qc, "-o", "piped.counts.tsv", stdin=READS).status == 0
    multiqc = [sys.executable, "-m", "multiqc", "--no-version-check", "--no-ai", "--strict", "new"]
    subprocess.run(multiqc, check=True, capture_output=True)

    data = json.loads(Path("multiqc_data/multiqc_data.json").read_text())
    (statistics,) = data["report_general_stats_data"].values()
    shown = {unicodedata.normalize("NFKC", name): name for name in statistics}
    assert set(shown) == {*names, "piped"}
    assert statistics["007"]["molecules"] == pytest.approx(together["n.tot"][0], rel=1e-5)
    assert statistics[shown[names[2]]]["molecules"] == pytest.approx(alone["n.tot"][0], rel=1e-5)
    lines = data["report_plot_data"]["trumi_reads_per_umi_plot"]["datasets"][0]["lines"]
    assert {line["name"] for line in lines} == set(statistics)
    assert lines[0]["pairs"][:5] == [[1, 20], [2, 40], [3, 30], [4, 0], [5, 10]]
    assert "<b>x" not in Path("multiqc_report.html").read_text()


def test_a_pipe_without_any_name_is_refused(trumi):
    assert "--sample-names" in trumi("fit", "-", "--multiqc", "qc", stdin=READS).error(2)


def test_any_two_samples_have_different_files_inside_the_folder():
    names = ["a/b", "a_b", "a b", "../a", "x" * 300, "x" * 301]
    files = [Path(file) for name in names for file in multiqc_files("qc", name)]
    assert len(set(files)) == 2 * len(names)
    assert all(file.parent == Path("qc") and len(file.name) < 150 for file in files)
