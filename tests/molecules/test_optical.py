"""Optical duplicates count once, and nothing else changes."""

import re
from pathlib import Path

import numpy as np
import pysam
import pytest

from tests.reads import GROUPED_HEADER, accounts, group, read, rows, write_bam
from trumicount_cli.molecules import optical

KEEP = ("--optical-distance", 0)
SUMMARY = ("--summary", "summary.json")
UMI = "ACGTACGTACGT"
SMALL_STEPS = {
    "alignments.decoder.BLOCK_BYTES": 20_000,
    "alignments.scan.RECORDS_PER_LOOK": 100,
    "alignments.scan.RECORDS_PER_TABLE": 400,
    "pile.MIN_ROWS_TO_TALLY": 50,
    "readers.delimited.BLOCK_BYTES": 20_000,
    "readers.grouped.GROUPS_PER_CHUNK": 1,
    "molecules.optical.READS_PER_PASS": 300,
}


def name(x, y, *, tile=1101, instrument="A00001", umi=UMI):
    return f"{instrument}:1:FC:1:{tile}:{x}:{y}_{umi}"


def grouped(*families):
    """A grouped table with a gene for each list of read names."""
    return (
        GROUPED_HEADER
        + "".join(
            f"{name}\tchr1\t100\tG{number:04}\t{UMI}\t1\t{UMI}\t{len(names)}\t{number}\n"
            for number, names in enumerate(families)
            for name in names
        )
    ).encode()


def reads_left(trumi, *families, options=()):
    return trumi("umicount", "-", *options, stdin=grouped(*families)).table["reads"].tolist()


def scattered(rng, count, tiles, **named):
    places = rng.integers([1000, 1000, 0], [32_000, 37_000, tiles], (count, 3))
    return [name(x, y, tile=tile, **named) for x, y, tile in places]


@pytest.mark.parametrize(
    ("instrument", "option", "distance"),
    [("A00001", "auto", 2500), ("Renamed", "auto", 2500), ("M00001", "auto", 100), ("M00001", 700, 700)],
)
def test_the_distance(trumi, instrument, option, distance):
    steps = [(distance, 0), (0, -distance), (-distance, distance), (distance + 1, 0), (0, distance + 1)]
    pairs = [[name(5000 + x, 5000 + y, instrument=instrument) for x, y in [(0, 0), step]] for step in steps]
    assert reads_left(trumi, *pairs, options=["--optical-distance", option]) == [1, 1, 1, 2, 2]
    assert reads_left(trumi, *pairs, options=KEEP) == [2] * 5


def test_each_run_of_a_merged_file_has_its_own_distance(trumi):
    names = [name(x, 9, instrument=instrument) for instrument in ("M00001", "A00001") for x in (0, 500)]
    assert reads_left(trumi, names) == [3]


def test_other_tiles_molecules_and_names_are_no_copies(trumi):
    families = [name(5, 5), name(6, 6, tile=1102)], [name(7, 7), "SRR1.1", "SRR1.2"], [name(8, 8)]
    assert reads_left(trumi, *families) == [2, 3, 1]


def test_one_spot_is_one_cluster(trumi):
    assert reads_left(trumi, [name(0, 0)] * 3, [name(0, 0), name(0, 0), name(1, 1)]) == [3, 2]


def test_other_reads_may_lie_between_along_x(trumi):
    others = [name(1 + number, 2000 + 500 * number) for number in range(50)]
    names = [name(0, 1000), *others, name(60, 1000)]
    assert reads_left(trumi, names, options=["--optical-distance", 100]) == [51]


def test_a_group_by_position_may_span_blocks(trumi, monkeypatch):
    monkeypatch.setattr("trumicount_cli.readers.delimited.BLOCK_BYTES", 200)
    monkeypatch.setattr("trumicount_cli.readers.grouped.GROUPS_PER_CHUNK", 1)
    monkeypatch.setattr("trumicount_cli.molecules.sources.grouped.MAX_GROUPS_CALLED_NA", 1)
    text = re.sub(rb"\tG\d+\t", b"\tNA\t", grouped(*[[name(x, 5) for x in range(9)]] * 6))
    assert rows(trumi("umicount", "-", stdin=text)) == [("chr1", 1, 6)]


def test_copies_of_copies_count_once(trumi):
    assert reads_left(trumi, [name(1000, y) for y in (21_000, 23_000, 25_000, 27_000)]) == [1]


@pytest.mark.parametrize("tiles", [1, 16, 312])
def test_a_deep_family_keeps_the_reads_that_are_near_by_chance(trumi, tiles):
    rng = np.random.default_rng(tiles)
    left = reads_left(trumi, *(scattered(rng, 3000, tiles) for _ in range(5)))
    assert np.mean(left) > 0.99 * 3000
    assert max(left) <= 3000


@pytest.mark.parametrize("y", [2000, 36_000])
def test_chance_is_measured_on_the_tile_at_either_edge(trumi, y):
    flanked = y + (4000 if y < 10_000 else -4000)
    assert reads_left(trumi, [name(1000, flanked), name(1001, y), name(20_000, y), name(20_001, y)]) == [4]


def test_a_deep_family_loses_its_copies(trumi):
    places = np.random.default_rng(0).integers(1000, [32_000, 37_000, 1312], (3000, 3))
    names = [name(x + step, y, tile=tile) for step in (0, 30) for x, y, tile in places][:3400]
    assert reads_left(trumi, names) == [pytest.approx(3000, abs=90)]


def test_a_clump_takes_linear_time(trumi, monkeypatch):
    """Such reads are never flanked, so each would be compared with all before it."""
    names = [name(x, y) for x in range(100) for y in range(100)]
    steps = []
    monkeypatch.setattr(optical.np, "abs", lambda gaps: steps.append(len(gaps)) or np.absolute(gaps))
    assert reads_left(trumi, names) == [1]
    assert sum(steps) < 100 * len(names)


def test_the_merge_weighs_all_reads_and_a_copy_may_be_misread(trumi):
    absorbed, apart = "ACGTACGTACGA", "TCGTACGTACGT"
    names = [name(x, 5) for x in range(5)] + [name(9, 5, umi=absorbed), name(9, 5, tile=1, umi=absorbed)]
    names += [name(5, 5, tile=tile, umi=apart) for tile in range(4)]
    bam = write_bam("a.bam", [read(one, XT="G") for one in names])
    assert rows(trumi("umicount", bam, *SUMMARY)) == [("G", 2, 1), ("G", 4, 1)]
    assert accounts()["dropped"] == {"optical duplicate": 5}


def test_dropped_records_are_neither_copies_nor_originals(trumi):
    reads = [read(name(1, 1), XT="G"), read(name(2, 2), XT="G", flag=256), read(name(3, 3, tile=2), XT="G")]
    reads += [read(name(x, 4), XT="G,H") for x in (1, 2)]
    assert rows(trumi("umicount", write_bam("a.bam", reads), *SUMMARY)) == [("G", 2, 1)]
    assert accounts()["dropped"] == {"secondary alignment": 1, "several genes": 2}


def test_starsolo_counts_a_copy_with_two_alignments_once(trumi):
    tags = {"GX": "G", "CB": "AAAA", "UB": UMI}
    reads = [read(name(2, 2), flag=flag, NH=2, **tags) for flag in (0, 256)]
    reads += [read(name(1, 1, tile=tile), NH=1, **tags) for tile in (1101, 1102)]
    assert rows(trumi("umicount", write_bam("a.bam", reads, command="STAR --soloType"), *SUMMARY)) == [
        ("G", 2, 1)
    ]
    assert accounts()["dropped"] == {"secondary alignment": 1, "optical duplicate": 1}


@pytest.mark.parametrize(
    ("options", "expected"), [([], ("G", 3, 1)), (["--combine-strand-umis"], ("G", 1, 2, 1))]
)
def test_fgbio_strands(trumi, options, expected):
    places = {"1/A": [(1, 1), (2, 1)], "1/B": [(1, 2), (2, 2), (1, 3)]}
    reads = [read(name(x, 1, tile=tile), XT="G", MI=mi) for mi, spots in places.items() for x, tile in spots]
    assert rows(trumi("umicount", write_bam("a.bam", reads), *options)) == [expected]


def test_shallow_read_counts_are_those_without_copies(trumi):
    design = ["simulate", "--genes", 40, "--sizes", 1000, "--depth", 0.35, "--phantom-rate", 0]

    def histogram(table):
        return np.bincount(table["reads"], table["umis"], 20)

    clean = histogram(trumi(*design, "--format", "reads").table)
    copied = trumi(*design, "--optical-rate", 0.12).out
    assert histogram(trumi("umicount", "-", stdin=copied).table) == pytest.approx(clean, abs=3)
    assert histogram(trumi("umicount", "-", *KEEP, stdin=copied).table)[2] > 1.2 * clean[2]


def test_no_route_changes_the_result(trumi, monkeypatch):
    design = "--genes 25 --cells 3 --cell-size 300 --depth 7 --umi-error-rate 0.03 --optical-rate 0.15"
    trumi("simulate", *design.split(), "-o", "raw.bam")
    table, bam = group("raw.bam", "--per-gene", "--gene-tag=XT", "--per-cell")

    def count(*arguments):
        result = trumi("umicount", *arguments, "--group-per", "cell,gene", *SUMMARY)
        assert result.status == 0, result.err
        return result.out, accounts()

    expected, kept = count("raw.bam"), count("raw.bam", *KEEP)[1]
    assert expected[1]["dropped"]["optical duplicate"] == pytest.approx(0.15 * kept["records"], rel=0.1)
    assert expected[1]["umis"] == kept["umis"]

    with pysam.AlignmentFile("raw.bam") as file:
        header, lines = str(file.header), [record.to_string() + "\n" for record in file]
    np.random.default_rng(0).shuffle(lines)
    Path("shuffled.sam").write_text(header.replace("SO:coordinate", "SO:unsorted") + "".join(lines))
    for part in (1, 2, 3):
        count("raw.bam", "--part", f"{part}/3", "-o", f"{part}.tsv")
    assert count("1.tsv", "2.tsv", "3.tsv")[0] == expected[0]
    routes = [
        ["shuffled.sam"],
        ["raw.bam", "--threads", 4],
        [bam],
        [table],
        [table, "--merge-umis", "directional"],
    ]
    assert [count(*route) for route in routes] == [expected] * len(routes)

    for constant, value in SMALL_STEPS.items():
        monkeypatch.setattr(f"trumicount_cli.{constant}", value)
    assert [count(*route) for route in routes] == [expected] * len(routes)


@pytest.mark.parametrize("distance", ["auto", 0, 100])
def test_a_distance_needs_positions(trumi, distance):
    Path("a.tsv").write_bytes(grouped([f"r1_{UMI}"]))
    for path in ("a.tsv", write_bam("a.bam", [read(f"r1_{UMI}", XT="G")])):
        result = trumi("umicount", path, "--optical-distance", distance)
        assert "read names do not give" in result.error() if distance == 100 else result.status == 0


@pytest.mark.parametrize("distance", ["-1", "near", "1.5", 10**30])
def test_bad_distances(trumi, distance):
    assert "--optical-distance" in trumi("umicount", "-", "--optical-distance", distance).error(status=2)


def test_a_novaseq_library(trumi, public_data):
    trumi("umicount", public_data / "bams/cellranger/hla.bam", *SUMMARY)
    summary = accounts()
    copies = summary["dropped"]["optical duplicate"]
    assert copies / (copies + summary["counted"]) == pytest.approx(0.06, abs=0.01)
