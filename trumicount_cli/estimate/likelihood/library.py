"""The default estimator: a model of the whole library, and each gene's posterior within it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.estimate.likelihood.genes import Gaussians, gene_evidence
from trumicount_cli.estimate.likelihood.marginal import PIECE_UMIS, LibraryFit, Marginal
from trumicount_cli.estimate.likelihood.priors import library_prior, prior_beside
from trumicount_cli.estimate.likelihood.sharing import shared_priors
from trumicount_cli.model.binned import BinnedReads, bin_edges
from trumicount_cli.model.library import LibraryModel
from trumicount_cli.tables import Floats, Ints, concat, number_lines, number_rows
from trumicount_cli.workers import in_parallel

# Two starting copies are chosen when they raise the log likelihood by this much.
SECOND_COPY_EVIDENCE = 2.0
# A cliff: this many times as many UMIs at one read count as below it.
CUT_UMIS = 10
# Nobody cuts away more of the molecules than this leaves.
LEAST_LEFT_BY_CUT = 0.05
# A gene this much deeper than the median one has no say about the library.
ODD_DEPTH = 6
# Reads tend to come from large families, by about this factor.
SIZE_BIAS = 1.4
# From this loading up, a library is taken to come from the protocol of the others.
ALIKE = 0.8


@dataclass(frozen=True)
class Fitted:
    """A library's model and the posterior of each of its groups."""

    histograms: Histograms
    counts: Floats
    library: LibraryFit
    evidence: Gaussians
    posterior: Gaussians
    loading: float | None = None
    """How closely the library's genes follow those of the libraries that it was fitted with."""

    @property
    def model(self) -> LibraryModel:
        return self.library.model


def fit_likelihood(histograms: Histograms, *, threshold: int | None, copies: int | None) -> Fitted:
    floor = _upstream_cut(histograms)
    library = _fit_library(histograms, floor, threshold, copies)
    if floor > 1 and library.model.true(library.model.traits(np.zeros(3))).sum() < LEAST_LEFT_BY_CUT:
        library = _fit_library(histograms, 1, threshold, copies)
    counts = histograms.binned(library.model.reads.edges)
    numbers, first = number_lines(counts)
    evidence = gene_evidence(counts[first], library.model, Gaussians.standard(len(first)))[numbers]
    return Fitted(histograms, counts, library, evidence, evidence + Gaussians.standard(len(counts)))


def fit_together(apart: Sequence[Fitted], processes: int = 1) -> list[Fitted]:
    """Give each library's genes what the other libraries know about them, as their prior.

    The library that knows most leads. The others are fitted again from there, so that a score means the
    same in all, and a gene that can be read in two ways is read in one.
    """
    names = concat([fitted.histograms.keys for fitted in apart])
    numbers = number_rows(names, list(names.columns))[0]
    genes = np.split(numbers, np.cumsum([len(fitted.counts) for fitted in apart[:-1]]))
    leader = max(apart, key=lambda fitted: np.log(fitted.posterior.precision[:, 0, 0]).sum())
    priors = shared_priors([fitted.evidence for fitted in apart], genes)

    def follow(number: int) -> Fitted:
        return leader if apart[number] is leader else _follow(apart[number], leader.model, *priors[number])

    following = list(in_parallel(follow, range(len(apart)), processes))
    priors = shared_priors([fitted.evidence for fitted in following], genes)
    return [
        replace(fitted, posterior=fitted.evidence + prior, loading=loading)
        for fitted, (prior, loading) in zip(following, priors, strict=True)
    ]


def _follow(fitted: Fitted, leader: LibraryModel, genes: Gaussians, loading: float) -> Fitted:
    library, model = fitted.library, fitted.model
    if loading >= ALIKE:
        counts, typical = _ordinary_genes(fitted.histograms, model.reads.edges)
        prior = prior_beside(library_prior(typical), model.parameters, leader.parameters)
        again = Marginal(counts, prior).fit(model.reads, model.layers)
        library = replace(again, choice_variance=library.choice_variance)
    return replace(fitted, library=library, evidence=gene_evidence(fitted.counts, library.model, genes))


def _ordinary_genes(histograms: Histograms, edges: Ints) -> tuple[Floats, float]:
    """The histograms that have a say about the library, and the rough depth of the median gene."""
    depths, typical = _rough_depths(histograms)
    return histograms.binned(edges)[depths <= ODD_DEPTH * typical], typical


def _fit_library(histograms: Histograms, floor: int, threshold: int | None, copies: int | None) -> LibraryFit:
    top = min(histograms.pooled[0][-1] + 1, histograms.ceiling)
    edges = bin_edges(floor=floor, top=top, threshold=threshold or 1)
    counts, typical = _ordinary_genes(histograms, edges)
    marginal = Marginal(counts, library_prior(typical))
    single = marginal.fit(BinnedReads(edges, copies or 1), histograms.layers)
    if copies:
        return single
    double = marginal.fit(BinnedReads(edges, 2), histograms.layers, _with_half_the_variance(single.model))
    evidence = double.log_posterior - single.log_posterior - SECOND_COPY_EVIDENCE
    # The choice may be wrong, by the difference in what a molecule yields. Halving allows for misfit.
    yields = [np.log(fit.model.visible()) for fit in (single, double)]
    variance = special.expit(-abs(evidence) / 2) * (yields[0] - yields[1]) ** 2
    return replace(double if evidence > 0 else single, choice_variance=float(variance))


def _upstream_cut(histograms: Histograms) -> int:
    """A natural histogram rises gently. One that starts with a cliff was cut at that read count."""
    reads, umis = histograms.pooled
    cliffs = (umis >= CUT_UMIS * (1 + np.cumsum(umis) - umis))[:-1]
    return int(reads[:-1][cliffs].max(initial=1))


def _rough_depths(histograms: Histograms) -> tuple[Floats, float]:
    """Of each gene and the median one, from the other reads of a read's UMI. Phantoms hardly change those."""
    reads = np.minimum(histograms.reads[0], histograms.ceiling).astype(float)
    others, total = histograms.sum(reads * (reads - 1)), histograms.sum(reads)
    pooled = max(others.sum() / total.sum(), 0.01)
    # Enough made-up reads that a small gene of a shallow library does not come out at 0.
    more = 3 / min(pooled, 1)
    depths = (others + more * pooled) / (total + more) / SIZE_BIAS
    weights = np.minimum(histograms.sum(), PIECE_UMIS)
    return depths, float(np.quantile(depths, 0.5, weights=weights, method="inverted_cdf"))


def _with_half_the_variance(model: LibraryModel) -> Floats:
    """The parameters at which two copies vary as much as one did."""
    efficiency = model.traits(np.zeros(3)).efficiency
    efficiency = np.clip((3 * efficiency - 1) / (3 - efficiency), 0.1, 0.99)
    return np.array(model.parameters._replace(logit_efficiency=float(special.logit(efficiency))), float)
