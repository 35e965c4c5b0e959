"""The reader of BAM bytes, with pysam as its oracle."""

import gzip
from collections import Counter

import numpy as np
import pysam
import pytest

from tests.reads import read, write_bam
from trumicount_cli.formats.alignments import PysamBatch
from trumicount_cli.formats.bam import BamBatch
from trumicount_cli.formats.slices import END_OF_FILE, Slice

INTEGERS = [0, -5, 200, -300, 40_000, -70_000, 3_000_000_000]
TAGS = [
    *(f"UG:i:{value}" for value in INTEGERS),
    *(f"GX:Z:{'g' * length}" for length in (0, 1, 27, 28, 29, 30, 60, 61, 200)),
    *["GX:i:7", "GX:A:c", "GX:H:1AE3", "XT:A:U", "XT:i:5", "XT:Z:U", "XT:Z:first", "XT:Z:second"],
    *["ZB:B:s,0,-2,3", "ZB:B:f,1.5", "ZF:f:0.5", "ZZ:Z:UGi"],
]


def random_reads(count):
    rng = np.random.default_rng(1)
    for number in range(count):
        cigar, bases = [("5M", 5), ("2S3M100N1M", 6), ("1H2=1I1D1X", 4)][rng.integers(3)]
        line = read(
            "r" * rng.integers(1, 99),
            contig=f"chr{rng.integers(1, 3)}",
            start=number,
            flag=rng.choice([0, 16, 99, 0x900]),
            quality=rng.integers(256),
            cigar=cigar,
            mate=f"=\t7\t{rng.integers(-500, 500)}",
        )
        yield "\t".join([line.replace("*\t*", f"{'A' * bases}\t*"), *rng.choice(TAGS, rng.integers(6))])


def columns(batch):
    batch.drop(batch.flagged(16), "reverse")
    fields = ["flag", "reference_id", "reference_start", "mapping_quality", "template_length"]
    numbers = [*map(batch.integers, fields), batch.tag_integers("UG", -1)]
    texts = [batch.names(), batch.cigars(), *map(batch.tag_texts, ["GX", "XT", "UG", "no"])]
    return list(zip(*(n.tolist() for n in numbers), *(t.to_pylist() for t in texts), strict=True))


def from_bytes(path):
    with pysam.AlignmentFile(str(path)) as file:
        whole = Slice(file.tell(), END_OF_FILE)
    return [row for records in whole.records(str(path), 2) for row in columns(BamBatch(records, Counter()))]


def recompress(path, change=bytes):
    """Into blocks that pay no heed to where records end, as htsjdk's do."""
    content = change(gzip.decompress(path.read_bytes()))
    with pysam.BGZFile(str(path), "wb") as file:
        file.write(content)


@pytest.mark.parametrize("aligned", [True, False])
@pytest.mark.parametrize("blocks", [1, 3, 48])
def test_columns_equal_pysams(tmp_path, monkeypatch, aligned, blocks):
    monkeypatch.setattr("trumicount_cli.formats.bgzf.BLOCKS_AT_ONCE", blocks)
    long = read("long", UG=1, ZZ="z" * 200_000, GX="after")
    path = write_bam(tmp_path / "a.bam", [*random_reads(2000), long, read("last")], sort=False)
    if not aligned:
        recompress(path)
    with pysam.AlignmentFile(str(path)) as file:
        assert from_bytes(path) == columns(PysamBatch(list(file), Counter()))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[:-3], "cut short"),
        (lambda data: data[:-1] + b"x", "runs past its record"),
        (lambda data: data.replace(b"UGC", b"UG?"), "unknown type"),
        (lambda data: data + bytes(40), "malformed"),
    ],
)
def test_malformed_records(trumi, tmp_path, change, cause):
    path = write_bam(tmp_path / "a.bam", [read("r", UG=1, XT="Gene")], sort=False)
    recompress(path, change)
    with pytest.raises(OSError, match=cause):
        from_bytes(path)
    assert "a.bam: " in trumi("umicount", path).error()


@pytest.mark.parametrize("threads", [1, 2])
def test_one_changed_byte_far_into_the_file(trumi, tmp_path, threads):
    path = write_bam(
        tmp_path / "a.bam", [read(f"r{n}", start=n, UG=n // 3, XT="Gene") for n in range(50_000)]
    )
    content = bytearray(path.read_bytes())
    content[len(content) * 3 // 4] ^= 0x10
    path.write_bytes(content)
    assert "damaged" in trumi("umicount", path, "--threads", threads).error()
