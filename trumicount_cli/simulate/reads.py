"""A simulated library's reads, one by one, with names and places on a made-up genome."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from trumicount_cli.errors import OptionError
from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.library import POSITIONS, Library, spell
from trumicount_cli.tables import keys_of, number_rows, sort_rows

CHROMOSOMES = 20
GENE_SPACING = 2 * POSITIONS
FRAGMENT_LENGTH = 200
TELOMERE = 1_000_000
MAX_READS_PER_CONTIG = 50_000_000


def contigs(design: Design) -> dict[str, int]:
    """Names and lengths."""
    count = min(CHROMOSOMES, design.genes)
    length = TELOMERE + GENE_SPACING * (design.genes // count + 1)
    return {f"chr{number + 1}": length for number in range(count)}


def reads_by_contig(library: Library, design: Design) -> Iterator[pd.DataFrame]:
    """Each contig's reads, group by group, with the columns of a grouped table and `position2`."""
    rng = np.random.default_rng([design.seed, 3, design.replicate])
    names = list(contigs(design))
    umis = sort_rows(library.umis, [*keys_of(library.umis)[::-1], "molecule"])
    genes = library.truth["gene"].cat.categories
    slot, contig = np.divmod(genes.get_indexer(pd.Index(umis["gene"])), len(names))
    if np.bincount(contig, umis["reads"]).max(initial=0) > MAX_READS_PER_CONTIG:
        raise OptionError("that is too many reads to write one by one; ask for fewer, or use --format reads")
    codes = rng.integers(4**design.umi_length, size=umis["molecule"].to_numpy().max(initial=0) + 1)
    umis = umis.assign(code=codes[umis["molecule"]], start=TELOMERE + slot * GENE_SPACING + umis["position"])

    groups = reads = 0
    for number, name in enumerate(names):
        here = umis[contig == number]
        group = np.repeat(np.arange(len(here)), here["reads"])
        rows = here.take(group).reset_index(drop=True)
        minus = rows["minus"].to_numpy() == 1
        wrong = rng.integers(1, 4, len(rows)) << 2 * rng.integers(design.umi_length, size=len(rows))
        read_code = rows["code"] ^ (wrong * (rng.random(len(rows)) < design.umi_error_rate))
        umi = _umi(read_code, minus, design)
        variant = number_rows(pd.DataFrame({"group": group, "umi": read_code}), ["group", "umi"])[0]
        cell = "_" + rows["cell"].astype(str) if "cell" in rows else ""
        yield pd.DataFrame(
            {
                "read_id": "read" + pd.Series(reads + np.arange(len(rows))).astype(str) + cell + "_" + umi,
                "contig": name,
                "position": rows["start"] + FRAGMENT_LENGTH * minus,
                "position2": rows["start"] + FRAGMENT_LENGTH * ~minus,
                "gene": rows["gene"],
                "umi": umi,
                "umi_count": np.bincount(variant)[variant],
                "final_umi": _umi(rows["code"], minus, design),
                "final_umi_count": rows["reads"],
                "unique_id": groups + group,
            }
        ).drop(columns=[] if design.strands else ["position2"])
        groups, reads = groups + len(here), reads + len(rows)


def _umi(codes: "pd.Series[int]", minus: np.ndarray, design: Design) -> "pd.Series[str]":
    """The minus strand reads the two halves of a strand UMI in the other order."""
    umi = spell(codes.to_numpy(), design.umi_length)
    if not design.strands:
        return umi
    left, right = umi.str[: design.umi_length // 2], umi.str[design.umi_length // 2 :]
    return (right + "-" + left).where(minus, left + "-" + right)
