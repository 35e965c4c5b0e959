"""The Snakemake workflow gives the bytes of one process, from a sheet however it was typed."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pysam
import pytest

from tests.reads import read
from trumicount_cli.errors import DataError, OptionError
from trumicount_cli.readers.sample_sheet import Sample, read_sample_sheet
from trumicount_cli.writers.multiqc import INERT
from workflow.experiment import Experiment, key_of, number_of_parts

WORKFLOW = Path(__file__).parent.parent / "workflow"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
SHEET = "sample,condition,bam\n001,wild type,a.bam\nNA,KO,b c.bam\n"


def snakemake(*config):
    command = ["snakemake", "--snakefile", WORKFLOW / "Snakefile", "--cores", "2", "--config", *config]
    return subprocess.run(command, env=os.environ | {"PATH": PATH}, capture_output=True, text=True)


def test_the_workflow_gives_the_bytes_of_one_process(trumi):
    names = ["001", "-wt {2} $(touch ran) 'b'", "kö/1;*"]
    bams = ["a $(touch ran) 'x'.bam", "b.bam", "c.bam"]
    for replicate, bam in enumerate(bams, 1):
        design = ["--genes", 40, "--sizes", "30,300", "--umi-length", 6, "--umi-error-rate", 0.01]
        assert trumi("simulate", *design, "--replicate", replicate, "-o", bam).status == 0
        assert trumi("umicount", bam, "--mapping-quality", 5, "-o", f"{replicate}.tsv").status == 0
    assert "umis.hidden" in Path("1.tsv").read_text()
    pysam.index(bams[0])
    # In a process of its own, since BLAS may have several threads in this one, and round otherwise.
    fit = ["fit", "1.tsv", "2.tsv", "3.tsv", f"--sample-names={','.join(names)}"]
    counts = subprocess.check_output([sys.executable, "-m", "trumicount_cli", *fit])
    changes = trumi("lfc", "--table", "-", "--level", 0.9, names[2], ",".join(names[:2]), stdin=counts).out

    with Path("samples.csv").open("w") as sheet:
        rows = zip(names, ["wt", "wt", "ko"], bams, strict=True)
        csv.writer(sheet).writerows([["sample", "condition", "bam"], *rows])
    done = snakemake(
        "results=my results", "part_mb=0.01", "max_parts=2", "umicount=--mapping-quality 5", "lfc=--level 0.9"
    )
    assert done.returncode == 0, done.stderr
    results = Path("my results")
    assert len(list(results.glob("logs/parts/*"))) == 2
    assert (results / "reads/001.tsv").read_bytes() == Path("1.tsv").read_bytes()
    assert (results / "counts.tsv").read_bytes() == counts
    assert (results / "changes/ko_vs_wt.tsv").read_bytes() == changes
    statistics = (results / "multiqc_data/multiqc_general_stats.txt").read_text().splitlines()
    assert {row.split("\t")[0] for row in statistics[1:]} == {name.translate(INERT) for name in names}
    assert not Path("ran").exists()


def test_a_bad_sheet_stops_the_workflow_with_one_line(trumi):
    Path("samples.csv").write_text(SHEET)
    done = snakemake("samples=samples.csv")
    assert done.returncode == 1
    [line] = [line for line in done.stderr.splitlines() if "profile" not in line]
    assert line.startswith("trumi: error: samples.csv, line 2: there is no file")


def test_the_number_of_parts_is_bounded(trumi):
    header = pysam.AlignmentHeader.from_references([f"t{n}" for n in range(1000)], [1000] * 1000)
    with pysam.AlignmentFile("a.bam", "wb", header=header) as bam:
        for contig in header.references[:500]:
            bam.write(pysam.AlignedSegment.fromstring(read("r_ACGT", contig=contig), header))
    assert number_of_parts(Path("a.bam"), 1, 16) == 1
    pysam.index("a.bam")
    assert number_of_parts(Path("a.bam"), 1, 16) == 16
    assert number_of_parts(Path("a.bam"), 1, 1000) == 500
    assert number_of_parts(Path("a.bam"), 1e9, 16) == 1


@pytest.fixture
def sheet(tmp_path):
    def write(text):
        (tmp_path / "samples.csv").write_bytes(text.encode())
        return tmp_path / "samples.csv"

    for name in ("a.bam", "b c.bam", "c.bam"):
        (tmp_path / name).touch()
    return write


@pytest.mark.parametrize(
    "text",
    [
        SHEET,
        SHEET.replace(",", ";"),
        SHEET.replace(",", "\t"),
        SHEET.replace(",", ", "),
        SHEET.rstrip(),
        SHEET.replace("wild type", "wild\xa0 type\xa0"),
        "\ufeff" + SHEET.replace("\n", "\r\n"),
        SHEET.replace("sample,condition,bam", "Sample,CONDITION,BAM"),
        SHEET.replace("\n", "\n\n,,\n"),
        "Samples of the second run\n\n" + SHEET,
        "Sample sheet,,\n,,\n" + SHEET,
        '"sample";"condition";"bam"\n"001";"wild type";"a.bam"\n"NA";"KO";"b c.bam"\n',
        'bam,note,sample,condition\na.bam,"old, cloudy",001,wild type\nb c.bam,,NA,KO\n',
    ],
)
def test_a_sheet_as_people_type_it(sheet, tmp_path, text):
    assert read_sample_sheet(sheet(text)) == [
        Sample("001", "wild type", tmp_path / "a.bam"),
        Sample("NA", "KO", tmp_path / "b c.bam"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SHEET.replace("condition", "group"), "but found: sample, group, bam"),
        (SHEET + "x,,c.bam", "line 4: the condition is missing"),
        (SHEET + "x,KO", "line 4: expected 3 fields"),
        (SHEET + "x,KO,d.bam", "line 4: there is no file"),
        (SHEET + "na,KO,c.bam", "line 4: the sample 'na' is in line 3 too"),
        (SHEET + "x,KO,./a.bam", "line 4: its BAM is that of line 2"),
        (SHEET + "x,ko,c.bam", "line 4: the conditions 'KO' and 'ko' differ only in case"),
        (SHEET + '"x,y",KO,c.bam', "line 4: the sample 'x,y' has a comma"),
        (SHEET + "#x,KO,c.bam", "line 4: '#x' may be a sample or a comment"),
        (SHEET + "=1+1,KO,c.bam", "line 4: .* for a formula"),
        (SHEET + "x,K\u200bO,c.bam", "line 4: .* invisible character"),
    ],
)
def test_a_doubtful_sheet_is_refused(sheet, text, message):
    with pytest.raises(DataError, match=message):
        read_sample_sheet(sheet(text))


def test_conditions_are_compared_with_the_control(sheet):
    config = {"samples": sheet(SHEET + "x,KO,c.bam")}
    assert Experiment(config).comparisons == {f"KO_vs_{key_of('wild type')}": ["NA,x", "001"]}
    assert Experiment(config | {"control": "KO"}).comparisons == {
        f"{key_of('wild type')}_vs_KO": ["001", "NA,x"]
    }
    assert key_of("wild type") != key_of("wild_type") == "wild_type"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"control": "wt"}, "the sheet has wild type, KO"),
        ({"contrl": "KO"}, "there is no setting 'contrl'"),
        ({"part_mb": "2 GB"}, "give a number"),
        ({"results": "{sample}"}, "braces in '{sample}'"),
        ({"fit": "'"}, "open quote"),
        ({"umicount": "--group-per sample"}, "the setting umicount: .*sample"),
    ],
)
def test_a_bad_setting_is_refused(sheet, setting, message):
    with pytest.raises(OptionError, match=message):
        Experiment({"samples": sheet(SHEET)} | setting)
