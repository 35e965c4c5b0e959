"""Whether positions agree with their gene, and replicates with each other, as sampling would have it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from trumicount_cli.foldchange.betas import shapes
from trumicount_cli.foldchange.downsampling import distinct_pairs
from trumicount_cli.foldchange.evidence import Evidence
from trumicount_cli.foldchange.normalization import Normalizer
from trumicount_cli.foldchange.options import CompareOptions
from trumicount_cli.foldchange.positions import Positions
from trumicount_cli.foldchange.priors import posterior
from trumicount_cli.foldchange.sides import Side, whole_if_possible
from trumicount_cli.tables import Floats, Ints, sums

SUMMED_UP_TO = 1000
"""With more reads on both sides, the predictive distribution is as good as normal."""
RESAMPLED_GENES = 50_000


def local_table(
    genes: "pd.Categorical[str]",
    positions: Positions,
    in_a: int,
    normalizer: Normalizer,
    options: CompareOptions,
) -> pd.DataFrame:
    """Each position's fold change and check, from its reads summed over replicates and not downsampled."""
    positions = positions.sorted()
    if options.prior == "empirical":
        options = replace(options, prior="weak")
    pair = np.array([positions.counts[:in_a].sum(axis=0), positions.counts[in_a:].sum(axis=0)])
    a, b = (sums(positions.gene, counts, len(genes)) for counts in pair)
    shift = normalizer.log_ratio(a, b)
    of_genes = posterior(Evidence(a=a, b=b, shift=np.full(len(a), shift)), options).betas
    below, at = predictive(pair.round(), of_genes.alpha[0, positions.gene], of_genes.beta[0, positions.gene])

    (a, b), row = distinct_pairs(pair)
    local = posterior(Evidence(a=a, b=b, shift=np.full(len(a), shift)), options)
    lower, upper = local.interval(options.level)
    # A point drawn within each count's step is uniform; the middle of the step is not.
    drawn = below + at * np.random.default_rng(0).random(len(at))
    table = {
        "gene": genes.take(positions.gene),
        "position": positions.names,
        "a": whole_if_possible(a)[row],
        "b": whole_if_possible(b)[row],
        "lfc": local.estimate[row],
        "lfc.lower": lower[row] - shift,
        "lfc.upper": upper[row] - shift,
        "lfc.median": local.betas.quantile(0.5)[row] - shift,
        "p.predictive": below + at / 2,
        "p.uniform": uniformity(drawn, positions.gene)[positions.gene],
    }
    return pd.DataFrame(table, copy=False)


def predictive(pair: Floats, alpha: Floats, beta: Floats) -> tuple[Floats, Floats]:
    """The beta-binomial chances of fewer reads in A than were seen, and of as many, given the total."""
    flipped = pair[0] > pair[1]
    fewer, more = pair.min(axis=0), pair.max(axis=0)
    alpha, beta, total = np.where(flipped, beta, alpha), np.where(flipped, alpha, beta), fewer + more
    log_chance = special.betaln(alpha, beta + total) - special.betaln(alpha, beta)
    below, rows = np.zeros(len(total)), np.flatnonzero(fewer <= SUMMED_UP_TO)
    for count in range(SUMMED_UP_TO):
        if not len(rows := rows[fewer[rows] > count]):
            break
        below[rows] += np.exp(log_chance[rows])
        rest = total[rows] - count
        log_chance[rows] += np.log(rest / (count + 1) * (alpha[rows] + count) / (beta[rows] + rest - 1))
    at = np.exp(log_chance)

    large = fewer > SUMMED_UP_TO
    parts = np.array([fewer[large], more[large], beta[large], alpha[large]])
    distance = np.log(parts[0] / parts[1] * parts[2] / parts[3])
    below[large], at[large] = special.ndtr(distance / np.sqrt(np.sum(1 / parts, axis=0))), 0
    return np.clip(np.where(flipped, 1 - below - at, below), 0, 1), at


def uniformity(values: Floats, genes: Ints) -> Floats:
    """Each gene's Kolmogorov-Smirnov p-value, with the usual correction for small samples."""
    order = np.lexsort((values, genes))
    sizes = np.bincount(genes)
    starts, genes = np.cumsum(sizes) - sizes, genes[order]
    middles = (np.arange(len(values)) - starts[genes] + 0.5) / sizes[genes]
    distance = np.maximum.reduceat(np.abs(values[order] - middles), starts) + 0.5 / sizes
    return np.asarray(special.kolmogorov((np.sqrt(sizes) + 0.12 + 0.11 / np.sqrt(sizes)) * distance))


def hellinger(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> Floats:
    """The squared Hellinger distance between two Beta distributions."""
    between = special.betaln((first[0] + second[0]) / 2, (first[1] + second[1]) / 2)
    return np.asarray(-np.expm1(between - (special.betaln(*first) + special.betaln(*second)) / 2))


def replicate_distances(a: Side, b: Side, normalizer: Normalizer) -> list[dict[str, object]]:
    """For each pair of replicates and the next: the mean distance of their posteriors, and that by chance."""
    count = min(len(a.counts), len(b.counts))
    return [_distance(a, b, [first, first + 1], normalizer) for first in range(count - 1)]


def _distance(a: Side, b: Side, two: list[int], normalizer: Normalizer) -> dict[str, object]:
    constants = [[normalizer.log_ratio(a.molecules[pair], b.molecules[pair])] for pair in two]
    shifts = np.log2(a.detection[two] / b.detection[two]) + constants
    seen = np.all(a.counts[two] + b.counts[two] >= 1, axis=0)
    in_a, in_b, shifts = a.counts[two][:, seen], b.counts[two][:, seen], shifts[:, seen]
    figures: dict[str, object] = {
        "pairs": [[a.names[pair], b.names[pair]] for pair in two],
        "genes": int(seen.sum()),
    }
    if not seen.any():
        return figures
    shifts = shifts - shifts.mean(axis=0)

    def mean_distance(in_a: Floats, in_b: Floats) -> float:
        """Each posterior is moved to the pairs' mean shift, and keeps its width."""
        alpha, beta = in_a + 1, in_b + 1
        alpha, beta = shapes(np.log2(alpha / beta) - shifts, alpha * beta / (alpha + beta))
        return float(
            hellinger((alpha[..., 0, :], beta[..., 0, :]), (alpha[..., 1, :], beta[..., 1, :])).mean()
        )

    odds = np.exp2(shifts) * (in_a.sum(axis=0) + 0.5) / (np.sum(in_b * np.exp2(shifts), axis=0) + 0.5)
    totals = np.round(in_a + in_b).astype(np.int64)
    rounds = RESAMPLED_GENES // seen.sum() + 1
    drawn = (
        np.random.default_rng(0).binomial(totals, odds / (1 + odds), (rounds, *totals.shape)).astype(float)
    )
    return figures | {
        "observed": mean_distance(in_a, in_b),
        "resampled": mean_distance(drawn, totals - drawn),
    }
