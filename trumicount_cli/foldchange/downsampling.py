"""Shrinks the counts of each position, so that PCR duplicates do not pass for evidence."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from trumicount_cli.foldchange.normalization import Normalizer
from trumicount_cli.foldchange.options import Rule
from trumicount_cli.foldchange.positions import Positions
from trumicount_cli.tables import Floats, Ints, sums

THINNED_UP_TO = 40
"""Above this many expected reads, thinning is as good as scaling."""
MOST_THINNED_READS = 100


def _divided(pair: Floats, divisor: Floats) -> Floats:
    return np.asarray(pair / np.where(divisor > 0, divisor, 1))


def _log(counts: Floats) -> Floats:
    return np.where(counts > 1, np.log2(np.maximum(counts, 1)), counts)


RULES: dict[Rule, Callable[[Floats], Floats]] = {
    "max": lambda pair: _divided(pair, pair.max(axis=0)),
    "min": lambda pair: _divided(pair, np.where(pair.all(axis=0), pair.min(axis=0), pair.max(axis=0))),
    "logsc": lambda pair: RULES["max"](pair) * _log(pair.max(axis=0)),
    "log": _log,
    "sqrt": np.sqrt,
}
"""Each takes and gives an array of two libraries by positions."""


def downsampled(
    positions: Positions, in_a: int, rule: Rule, normalizer: Normalizer, names: list[str]
) -> Floats:
    """Libraries by genes. A library that has several partners gets the mean of its results."""
    libraries, genes = len(positions.counts), positions.gene_count
    totals, turns = np.zeros((libraries, genes)), np.zeros((libraries, 1))
    for a, b in replicate_pairs(in_a, libraries - in_a):
        pair = positions.counts[[a, b]]
        per_gene = [sums(positions.gene, counts, genes) for counts in pair]
        ratio = normalizer.log_ratio(per_gene[0], per_gene[1], (names[a], names[b]))
        distinct, of_position = distinct_pairs(pair)
        order = slice(None, None, 1 if ratio >= 0 else -1)
        reduced = _at_equal_depth(distinct[order], 2 ** -abs(ratio), RULES[rule])[order]
        totals[[a, b]] += [sums(positions.gene, counts[of_position], genes) for counts in reduced]
        turns[[a, b]] += 1
    return totals / turns


def replicate_pairs(in_a: int, in_b: int) -> list[tuple[int, int]]:
    """Libraries pair up in order, and the shorter side starts again."""
    return [(turn % in_a, in_a + turn % in_b) for turn in range(max(in_a, in_b))]


def distinct_pairs(pair: Floats) -> tuple[Floats, Ints]:
    """Millions of positions have only thousands of different pairs of counts."""
    (first, firsts), (second, seconds) = map(pd.factorize, pair)
    of_position, packed = pd.factorize(first * len(seconds) + second)
    return np.array([firsts[packed // len(seconds)], seconds[packed % len(seconds)]]), of_position


def _at_equal_depth(pair: Floats, share: float, rule: Callable[[Floats], Floats]) -> Floats:
    """What the rule gives on average if each read of the first library is kept with the chance `share`.

    Scaling would not do: the rules are not linear, and see a scaled count as present where a
    shallower library would have none.
    """
    result = rule(pair * [[share], [1]])
    if share == 1:
        return result
    thinned = (pair[0] * share <= THINNED_UP_TO) & (pair[0] % 1 == 0)
    deep, shallow = pair[:, thinned]
    reads, of_pair = np.unique(deep, return_inverse=True)
    mean = np.zeros((2, len(deep)))
    for kept in range(int(min(deep.max(initial=0), MOST_THINNED_READS)) + 1):
        lost = np.maximum(reads - kept, 0)
        ways = -np.log1p(reads) - special.betaln(kept + 1, lost + 1)
        chance = np.exp(
            ways + kept * np.log(share) + lost * np.log1p(-share), where=reads >= kept, out=0 * reads
        )
        mean += chance[of_pair] * rule(np.array([np.full_like(shallow, kept), shallow]))
    result[:, thinned] = mean
    return result
