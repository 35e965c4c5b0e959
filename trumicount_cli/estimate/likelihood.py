"""The default estimator: a model of the whole library, and each gene's posterior within it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from trumicount_cli.estimate.genes import Gaussians, gene_evidence
from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.estimate.marginal import LibraryFit, Marginal
from trumicount_cli.estimate.priors import library_prior
from trumicount_cli.estimate.sharing import shared_priors
from trumicount_cli.model.binned import BinnedReads, bin_edges
from trumicount_cli.model.library import LibraryModel
from trumicount_cli.tables import Floats, concat, number_rows

# Two starting copies are chosen when they raise the log likelihood by this much.
SECOND_COPY_EVIDENCE = 2.0
# A natural histogram starts with a few UMIs. This many at its least count show a cut made upstream.
CUT_UMIS = 10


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
    reads, umis = histograms.pooled
    floor = int(reads[0]) if umis[0] >= CUT_UMIS and len(reads) > 1 else 1
    edges = bin_edges(floor=floor, top=min(reads[-1] + 1, histograms.ceiling), threshold=threshold or 1)
    counts = histograms.binned(edges)
    marginal = Marginal(counts, library_prior(_rough_depth(histograms)))
    library = marginal.fit(BinnedReads(edges, copies or 1))
    if copies is None:
        double = marginal.fit(BinnedReads(edges, 2), _with_half_the_variance(library.model))
        library = double if double.log_posterior > library.log_posterior + SECOND_COPY_EVIDENCE else library
    prior = Gaussians.standard(len(counts))
    evidence = gene_evidence(counts, library.model, prior)
    return Fitted(histograms, counts, library, evidence, evidence + prior)


def fit_together(apart: Sequence[Fitted]) -> list[Fitted]:
    """Fit each library's genes again, with what the other libraries know about them as the prior."""
    names = concat([fitted.histograms.keys for fitted in apart])
    numbers = number_rows(names, list(names.columns))[0]
    genes = np.split(numbers, np.cumsum([len(fitted.counts) for fitted in apart[:-1]]))
    priors, together = shared_priors([fitted.evidence for fitted in apart], genes), []
    for fitted, (prior, loading) in zip(apart, priors, strict=True):
        evidence = gene_evidence(fitted.counts, fitted.model, prior)
        together.append(replace(fitted, evidence=evidence, posterior=evidence + prior, loading=loading))
    return together


def _rough_depth(histograms: Histograms) -> float:
    """From the other reads that share a read's UMI, which phantoms hardly change."""
    reads, umis = histograms.pooled
    reads = np.minimum(reads, histograms.ceiling).astype(float)
    return max(float(np.average(reads - 1, weights=reads * umis)) / 1.4, 0.01)


def _with_half_the_variance(model: LibraryModel) -> Floats:
    """The parameters at which two copies vary as much as one did."""
    efficiency = model.traits(np.zeros(3)).efficiency
    efficiency = np.clip((3 * efficiency - 1) / (3 - efficiency), 0.1, 0.99)
    return np.array(model.parameters._replace(logit_efficiency=float(special.logit(efficiency))), float)
