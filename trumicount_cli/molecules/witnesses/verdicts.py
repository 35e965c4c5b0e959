"""From the sample to each of its molecules' probability of being a phantom, by witness."""

import numpy as np
import pandas as pd

from trumicount_cli.molecules.witnesses.composition import Likeness, likeness
from trumicount_cli.molecules.witnesses.excess import MIN_MOLECULES, Scale, Testimony, excess
from trumicount_cli.molecules.witnesses.matches import Matches, ranked
from trumicount_cli.molecules.witnesses.neighbours import FINDINGS
from trumicount_cli.molecules.witnesses.packing import lengths_of
from trumicount_cli.tables import KEYS, WITNESSES, Floats, Ints, Mask

NEAR, GENE, CELL = WITNESSES
# The fewest reads of each class. The share of phantoms falls fastest over the first few.
CLASSES = np.array([1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128])
# The best-read UMIs that hold such a share of the reads measure chance: however many phantoms there are, they
# hold few reads. A wider choice is less noisy but has more phantoms, so the one with the lowest bound counts.
WELL_READ = (0.5, 0.75, 0.9)
# A label is overused if it has this many times its expected molecules, and so many Poisson deviations more.
OVERUSE, OVERUSE_DEVIATIONS = 2, 4
# With more overused labels than this share, the UMIs are a fixed set, in which equality says nothing.
MAX_OVERUSED = 0.01
# The correction for unsequenced parents at most doubles a count: past that it would be mostly extrapolation.
MIN_COVERAGE = 0.5


def read_classes(reads: Ints) -> Ints:
    table = np.searchsorted(CLASSES, np.arange(CLASSES[-1] + 1), "right") - 1
    return np.asarray(table[np.minimum(reads, CLASSES[-1])])


def judge(sample: pd.DataFrame, umis: int) -> pd.DataFrame:
    """The keys and reads of the sample of so many UMIs, with a column for each witness that can tell.

    Only the UMIs of the usual length are judged and returned.
    """
    sampled, lengths = len(sample) / umis, lengths_of(sample["umi"].to_numpy())
    length = int(np.bincount(lengths, minlength=1).argmax())
    sample = sample[np.asarray(lengths == length)]
    if len(sample) < MIN_MOLECULES:
        return sample[[*KEYS, "reads"]]
    sample = ranked(sample)
    court, matches, codes = _Court(sample["reads"].to_numpy()), Matches(sample), sample["umi"].to_numpy()

    like = likeness(codes, length)
    overused = _overused(matches.label, court.well_read[0] | matches.alone(), like, len(sample) / sampled)
    ordinary = ~overused[matches.label]

    parents, above, one, two = (sample[name].to_numpy() for name in FINDINGS)
    court.hear(NEAR, Testimony.of(one, above, parents, like.one_away), ordinary)
    if NEAR in court.phantoms:
        court.hear(NEAR, Testimony.of(two, above, parents, like.further), ordinary)
    if overused.mean() <= MAX_OVERUSED:
        # The sample's labels are a share of all, and so likelier to meet each other.
        equal = like.equal / sampled
        scale = matches.unrelated(equal).scale(ordinary)
        for name, key in ((GENE, "gene"), (CELL, "cell")):
            court.hear(name, matches.differing_in(key, equal), ordinary, at_least=scale, orphans=True)
    return sample[[*KEYS, "reads"]].assign(**court.phantoms)


def _overused(label: Ints, independent: Mask, like: Likeness, umis: float) -> Mask:
    """Which labels, such as poly-G, have far more molecules that cannot be each other's phantoms than due."""
    expected = np.zeros(label.max() + 1)
    expected[label] = OVERUSE * umis * like.equal
    others = np.bincount(label, independent) - 1
    return np.asarray(others > expected + OVERUSE_DEVIATIONS * np.sqrt(expected + 1))


class _Court:
    """Hears the witnesses in turn. Each can claim only what the earlier ones have left of a molecule."""

    def __init__(self, reads: Ints) -> None:
        """The reads must fall."""
        self.phantoms: dict[str, Floats] = {}
        self._reads, self._classes = reads, read_classes(reads)
        so_far = np.cumsum(reads)
        fewest = reads[np.searchsorted(so_far, so_far[-1] * np.array(WELL_READ))]
        self.well_read = [reads >= max(least, 2) for least in fewest]
        self._poorly_read = reads <= reads[len(reads) * 3 // 4]
        self._left, self._explained = np.ones(len(reads)), np.zeros(len(reads), bool)

    def hear(
        self, name: str, said: Testimony, about: Mask, *, at_least: Scale | None = None, orphans: bool = False
    ) -> None:
        """Judge the molecules that it is `about`. `orphans` allows for parents that were not sequenced.

        A molecule that an earlier witness explains is no evidence: two errors of one UMI are two apart.
        """
        possible = about & (said.parents > 0)
        usable = possible & ~self._explained
        scale = min((said.scale(usable & some) for some in self.well_read), key=lambda one: one.at_most)
        scale = Scale(*np.maximum(scale, at_least or scale))
        found = excess(said, usable, self._classes, scale=scale, poorly_read=self._poorly_read)
        if found is None:
            return
        claimed = np.zeros(len(about))
        if found.share.any():
            claimed = self._left * possible * found.posterior()
            if orphans:
                claimed = self._left * possible * found.posterior(self._coverage(claimed))
            self._explained |= (found.ratio > 1) & (found.share > 0)
        self.phantoms[name] = self.phantoms.get(name, 0) + claimed
        self._left = self._left - claimed

    def _coverage(self, claimed: Floats) -> float:
        """Good and Turing's chance that a read's molecule has another read: 1 - true single reads / reads."""
        singles = (self._left - claimed)[self._reads == 1].sum()
        return max(float(1 - singles / self._reads.sum()), MIN_COVERAGE)
