"""Columns cut from htslib's text, with pysam's records as their oracle."""

import gzip
import sys

import numpy as np
import pyarrow as pa
import pysam
import pytest

from tests.reads import read, write_bam
from trumicount_cli.alignments.batch import Batch, Field
from trumicount_cli.alignments.decoder import decode
from trumicount_cli.alignments.header import Header
from trumicount_cli.source import open_source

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
    numbers = [batch.flags, batch.contigs(), batch.starts(), batch.mate_contigs(), batch.mate_starts()]
    numbers += [batch.integers(Field.MAPQ), batch.integers(Field.TLEN), batch.tag_integers("UG", -1)]
    texts = [batch.texts(Field.QNAME), batch.texts(Field.CIGAR), batch.last_tag_texts("XT")]
    texts += map(batch.tag_texts, ["GX", "XT", "no"])
    for text in texts:
        text.validate(full=True)
    return list(zip(*(pa.array(column).to_pylist() for column in numbers + texts), strict=True))


def fields(record):
    def tag(name, missing):
        return record.get_tag(name) if record.has_tag(name) else missing

    places = (
        record.reference_id,
        record.reference_start,
        record.next_reference_id,
        record.next_reference_start,
    )
    numbers = record.flag, *places, record.mapping_quality, record.template_length, tag("UG", -1)
    texts = [value for name, value, kind in record.get_tags(with_value_type=True) if name + kind == "XTZ"]
    tags = (str(tag(name, "")) for name in ["GX", "XT", "no"])
    return *numbers, record.query_name, record.cigarstring, "".join(texts[-1:]), *tags


def recompress(path, change=bytes):
    """Into blocks that pay no heed to where records end, as htsjdk's do."""
    content = change(gzip.decompress(path.read_bytes()))
    with pysam.BGZFile(str(path), "wb") as file:
        file.write(content)


@pytest.mark.parametrize("block_bytes", [300, 1 << 20])
def test_columns_equal_pysams(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr("trumicount_cli.alignments.decoder.BLOCK_BYTES", block_bytes)
    long = read("long", UG=1, ZZ="z" * 200_000, GX="after")
    path = write_bam(tmp_path / "a.bam", [*random_reads(2000), long, read("last")], sort=False)
    recompress(path)
    with open_source(path) as source, decode(source, tags=["UG", "GX", "XT", "ZZ", "ZB"]) as decoder:
        header = Header(decoder.header())
        found = [row for text in decoder.blocks() for row in columns(Batch(text, header))]
    with pysam.AlignmentFile(str(path)) as file:
        assert found == [fields(record) for record in file if not record.is_reverse]


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[:-3],
        lambda data: data[:-1] + b"x",
        lambda data: data.replace(b"UGC", b"UG?"),
        lambda data: data + bytes(40),
        lambda data: data.replace(b"Gene", b"Ge\ne"),
        lambda data: data.replace(b"Gene", b"Ge\te"),
        lambda data: data.replace(b"Gene", b"Ge\xffe"),
    ],
    ids=["cut short", "endless tag", "unknown type", "empty record", "line break", "tab", "not UTF-8"],
)
def test_malformed_records(trumi, tmp_path, change):
    path = write_bam(tmp_path / "a.bam", [read("r", UG=1, XT="Gene")], sort=False)
    recompress(path, change)
    assert "a.bam: truncated or damaged" in trumi("umicount", path).error()


def pad_header(data):
    length = int.from_bytes(data[4:8], "little")
    return (
        data[:4] + (length + 3).to_bytes(4, "little") + data[8 : 8 + length] + bytes(3) + data[8 + length :]
    )


@pytest.mark.parametrize(
    "change", [pad_header, lambda data: data.replace(b"first", b"@irst")], ids=["padding", "name with @"]
)
def test_where_the_header_ends(trumi, tmp_path, change):
    reads = [read(name, UG=1, XT="Gene") for name in ("first", "second")]
    path = write_bam(tmp_path / "a.bam", reads, sort=False)
    recompress(path, change)
    assert trumi("umicount", path).out == b"gene\treads\tumis\nGene\t2\t1\n"


@pytest.mark.parametrize("threads", [1, 2])
def test_one_changed_byte_far_into_the_file(trumi, tmp_path, threads):
    path = write_bam(
        tmp_path / "a.bam", [read(f"r{n}", start=n, UG=n // 3, XT="Gene") for n in range(50_000)]
    )
    content = bytearray(path.read_bytes())
    content[len(content) * 3 // 4] ^= 0x10
    path.write_bytes(content)
    assert "damaged" in trumi("umicount", path, "--threads", threads).error()


def test_a_path_object_among_the_places_to_import_from(trumi, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path, tmp_path])
    assert trumi("umicount", write_bam(tmp_path / "a.bam", [read("r", UG=1, XT="Gene")])).status == 0
