"""Molecules, amplified cycle by cycle and sequenced."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from trumicount_cli.errors import OptionError
from trumicount_cli.simulate.design import Design
from trumicount_cli.tables import Floats, Ints, keys_of, sort_rows, tally

USUAL_WEIGHTS = {Design.sizes: (0.3, 0.25, 0.2, 0.13, 0.08, 0.04)}
POSITIONS = 2000
MAX_MOLECULES = 200_000_000
CHIMERA_CYCLES = range(4, 11)
ERROR_READS = 0.8  # An erroneous UMI has a geometric number of reads with this parameter.


@dataclass(frozen=True)
class Library:
    umis: pd.DataFrame
    """A row per sequenced UMI: `[cell] gene position minus molecule reads`. Strands share `molecule`."""
    truth: pd.DataFrame
    """`[cell] gene molecules efficiency depth`."""

    def read_counts(self) -> pd.DataFrame:
        keys = [*keys_of(self.umis), "reads"]
        return sort_rows(tally(self.umis[keys].assign(umis=1), keys, ["umis"]), keys)


def simulate(design: Design) -> Library:
    """Draw a library. The same design gives the same library."""
    genes = _genes(design)
    rng = np.random.default_rng([design.seed, 1, design.replicate])
    truth = _entries(design, genes, rng)
    entry: Ints = np.repeat(np.arange(len(truth)), truth["molecules"])
    position = rng.integers(POSITIONS, size=len(entry))
    efficiency = truth["efficiency"].to_numpy()[entry]
    depth = truth["depth"].to_numpy()[entry] * _position_bias(design, truth, entry, position)

    parts = []
    for minus in range(1 + design.strands):
        reads = _sequence(design.copies, efficiency, depth / design.copies, design.cycles, rng)
        molecule = np.arange(len(entry))
        parts.append(_sequenced(entry=entry, position=position, minus=minus, molecule=molecule, reads=reads))
    true_reads = sum(np.bincount(part["entry"], part["reads"], len(truth)) for part in parts)
    entry, reads = _phantoms(design, truth, np.asarray(true_reads), rng)
    molecule = truth["molecules"].sum() + np.arange(len(entry))
    position = rng.integers(POSITIONS, size=len(entry))
    parts.append(_sequenced(entry=entry, position=position, minus=0, molecule=molecule, reads=reads))

    umis = pd.concat(parts, ignore_index=True)
    keys = truth[keys_of(truth)].take(umis.pop("entry").to_numpy()).reset_index(drop=True)
    return Library(keys.join(umis), truth.drop(columns="phantom_rate"))


def _genes(design: Design) -> pd.DataFrame:
    """What each gene is like. This depends on the seed alone, so replicates share it."""
    rng, count = np.random.default_rng([design.seed, 0]), design.genes
    sizes = rng.choice(
        design.sizes, count, p=design.size_weights or USUAL_WEIGHTS.get(tuple(design.sizes))
    ).astype(float)
    depth = design.depth * rng.lognormal(0, design.depth_spread, count)
    phantom_rate = design.phantom_rate * rng.lognormal(0, design.phantom_spread, count)
    poor = rng.random(count) < design.poor_genes
    change = np.where(rng.random(count) < design.changed, rng.choice([0.5, 2.0], count), 1.0)
    mean, concentration = design.efficiency, design.efficiency_concentration
    if 0 < mean < 1 and np.isfinite(concentration):
        efficiency = rng.beta(mean * concentration, (1 - mean) * concentration, count)
    else:
        efficiency = np.full(count, mean)
    return pd.DataFrame(
        {
            "gene": pd.Categorical([f"G{number:0{len(str(count))}}" for number in range(1, count + 1)]),
            "molecules": sizes * change,
            "efficiency": np.where(poor, efficiency / 3, efficiency),
            "depth": np.where(poor, depth / 5, depth),
            "phantom_rate": phantom_rate,
        }
    )


def _entries(design: Design, genes: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """The truth: a row per gene, or per gene of each cell."""
    sizes = genes["molecules"].to_numpy()
    if (design.cells * design.cell_size or sizes.sum()) > MAX_MOLECULES:
        raise OptionError(f"that is more than {MAX_MOLECULES:,} molecules; ask for fewer genes or cells")
    if not design.cells:
        return genes.assign(molecules=rng.poisson(sizes) if design.replicate else sizes.round().astype(int))

    drawn = rng.choice(len(genes), (design.cells, design.cell_size), p=sizes / sizes.sum())
    pairs, molecules = np.unique(np.arange(design.cells)[:, None] * len(genes) + drawn, return_counts=True)
    cell, gene = np.divmod(pairs, len(genes))
    barcodes = spell(np.sort(rng.choice(4**16, design.cells, replace=False)), 16)
    entries = genes.take(gene).reset_index(drop=True).assign(molecules=molecules)
    entries["depth"] *= rng.lognormal(0, design.cell_spread, design.cells)[cell]
    entries.insert(0, "cell", pd.Series(pd.Categorical.from_codes(cell, pd.Index(barcodes))))
    return entries


def _position_bias(design: Design, truth: pd.DataFrame, entry: Ints, position: Ints) -> Floats | float:
    if not design.position_spread:
        return 1.0
    spread = design.position_spread
    bias = np.random.default_rng([design.seed, 2]).lognormal(-(spread**2) / 2, spread, POSITIONS)
    return np.asarray(bias[(position + 7 * truth["gene"].cat.codes.to_numpy(int)[entry]) % POSITIONS])


def _sequence(copies: int, efficiency: Floats, depth: Floats, cycles: int, rng: Generator) -> Ints:
    """Run PCR from `copies` templates, then sample `depth` reads for each template on average."""
    size = np.full(len(efficiency), copies)
    for _ in range(cycles):
        size += rng.binomial(size, efficiency)
    return np.asarray(rng.poisson(depth * size / (1 + efficiency) ** cycles))


def _phantoms(design: Design, truth: pd.DataFrame, true_reads: Floats, rng: Generator) -> tuple[Ints, Ints]:
    """The entry and the reads of each phantom."""
    expected = truth["phantom_rate"].to_numpy() * true_reads
    if design.phantom_kind == "errors":
        entry = _draw_entries(expected, rng)
        return entry, rng.geometric(ERROR_READS, len(entry))

    # Every template is as likely to give a chimera, so later cycles make more and smaller families.
    efficiency, born, reads = truth["efficiency"].to_numpy(), [], []
    for cycle in CHIMERA_CYCLES:
        depth = truth["depth"].to_numpy() / design.copies / (1 + efficiency) ** cycle
        entry = _draw_entries(expected / len(CHIMERA_CYCLES) / depth, rng)
        born.append(entry)
        reads.append(_sequence(1, efficiency[entry], depth[entry], max(design.cycles - cycle, 0), rng))
    return np.concatenate(born), np.concatenate(reads)


def _draw_entries(expected: Floats, rng: Generator) -> Ints:
    """Each entry's number, a Poisson number of times."""
    if expected.sum() > MAX_MOLECULES:
        raise OptionError(f"that is more than {MAX_MOLECULES:,} phantoms; lower --phantom-rate")
    return np.repeat(np.arange(len(expected)), rng.poisson(expected))


def _sequenced(**columns: Ints | int) -> pd.DataFrame:
    table = pd.DataFrame(columns)
    return table[table["reads"] > 0]


def spell(codes: Ints, length: int) -> "pd.Series[str]":
    """Integers as DNA, two bits to a base."""
    letters = np.frombuffer(b"ACGT", np.uint8)[(codes[:, None] >> 2 * np.arange(length)[::-1]) & 3]
    return pd.Series(letters.view(f"S{length}").ravel().astype(str), dtype="str")
