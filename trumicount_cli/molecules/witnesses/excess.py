"""How many of a witness's hits are beyond chance.

A molecule is *hit* if a possible parent has a matching label. With m such matches expected by chance, that
happens to a true molecule with probability c = 1 - exp(-m). If a share f are phantoms whose parent is there,
P(hit) = f + (1 - f) c.
"""

from typing import NamedTuple

import numpy as np

from trumicount_cli.tables import Floats, Ints, Mask, run_starts

# Past so many chance matches, nine molecules in ten are hit anyway, and a small error in m looks like many
# phantoms.
SWAMPED = 2.3
# An excess must stand if chance is this much higher, since bases are not quite independent, and then by this
# many standard deviations: some fifty classes and witnesses are tested in a library.
MARGIN, DEVIATIONS = 1.1, 3.5
# A witness that finds nothing has told something if it would have found this share of phantoms.
SMALLEST_SHARE = 0.05
# Fewer molecules cannot show that share even without chance: they would hold fewer than five phantoms.
MIN_MOLECULES = 100
HALVINGS = 24


class Scale(NamedTuple):
    """Chance matches, as a multiple of what the base composition gives."""

    likely: float
    at_most: float

    @classmethod
    def of(cls, multiple: float, matches: float) -> "Scale":
        """From a multiple that rests on so many matches. The bound is two standard errors higher."""
        return cls(max(multiple, 1), max(multiple * (1 + 2 / np.sqrt(max(matches, 1))), MARGIN))


class Excess(NamedTuple):
    """For each molecule."""

    share: Floats
    """f of its class."""
    chance: Floats
    heard: Mask
    """Whether its hit or miss was evidence."""


def scale_among(hits: Mask, expected: Floats) -> Scale:
    """The a for which sum 1 - exp(-a m) equals the hits, among molecules that are taken to be true."""
    count, multiple = int(hits.sum()), 1.0
    for _ in range(HALVINGS):
        # Newton's steps rise to the root of a concave function without passing it.
        missed = np.exp(-multiple * expected)
        short = min(count, len(hits) - 0.5) - (len(hits) - missed.sum())
        if short < 0.01:
            break
        multiple += short / (expected * missed).sum()
    if multiple == 1 and count:
        multiple = count / -np.expm1(-expected).sum()
    return Scale.of(multiple * bool(count), count)


def excess(
    hits: Mask, expected: Floats, usable: Mask, classes: Ints, *, scale: Scale, poorly_read: Mask
) -> Excess | None:
    """f for each run of equal `classes`, or None if the witness cannot tell about the `poorly_read`.

    f is 0 unless the likelihood ratio against 0 is clear at the highest chance that `scale` allows.
    """
    chance, highest = (-np.expm1(-multiple * expected) for multiple in scale)
    heard = usable & (scale.likely * expected < SWAMPED)
    share, starts = np.zeros(len(hits)), run_starts(classes)
    for rows in map(slice, starts, [*starts[1:], None]):
        hit = heard[rows] & hits[rows]
        misses = int(heard[rows].sum() - hit.sum())
        if 2 * best_share(highest[rows][hit], misses)[1] > DEVIATIONS**2:
            share[rows] = best_share(chance[rows][hit], misses)[0]

    judged = heard & poorly_read
    if judged.sum() < MIN_MOLECULES:
        return None
    if not share[judged].any():
        likely, high = chance[judged], highest[judged]
        needed = (high - likely).sum() + DEVIATIONS * np.sqrt((high * (1 - high)).sum())
        if needed > SMALLEST_SHARE * (1 - likely).sum():
            return None
    return Excess(share, chance, heard)


def best_share(chances: Floats, misses: int) -> tuple[float, float]:
    """The maximum-likelihood f, given c of each hit, and its log likelihood ratio against f = 0.

    That ratio is sum ln(1 + f (1 - c) / c) + misses ln(1 - f). It is concave, so its slope is bisected.
    """
    odds = chances / np.maximum(1 - chances, np.finfo(float).eps)
    if not len(odds) or (1 / odds).sum() <= misses:
        return 0.0, 0.0
    low, high = 0.0, len(odds) / (len(odds) + misses)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        rises = (1 / (odds + middle)).sum() > misses / (1 - middle)
        low, high = (middle, high) if rises else (low, middle)
    return low, float(np.log1p(low / odds).sum() + misses * np.log1p(-low))


def posterior(found: Excess, hits: Mask, coverage: float = 1) -> Floats:
    """The probability that each molecule is a phantom, if a parent was sequenced with that probability.

    Phantoms are then a share F = min(f / coverage, 1). A hit is one with (f + (F - f) c) / (f + (1 - f) c),
    a miss with (F - f) / (1 - f), and a molecule that was not heard with F.
    """
    seen, every = found.share, np.minimum(found.share / coverage, 1)
    probability = np.where(found.heard, (every - seen) / (1 - seen), every)
    rows = np.flatnonzero(found.heard & hits & (seen > 0))
    seen, every, chance = seen[rows], every[rows], found.chance[rows]
    probability[rows] = (seen + (every - seen) * chance) / (seen + (1 - seen) * chance)
    return probability
