"""What the UMIs of a whole library look like: genes that differ, true UMIs, and phantoms.

A gene is three standard normal *scores*, which set its depth, efficiency and phantom rate.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trumicount_cli.model.binned import BinnedReads
from trumicount_cli.model.phantoms import phantom_bins, phantom_growth
from trumicount_cli.tables import Floats

# A share of UMIs that may have any read count, so that none of them can overrule the rest.
STRAYS = 1e-5


class Parameters(NamedTuple):
    log_depth: float
    """Of the median gene."""
    log_depth_spread: float
    upper_tail: float
    lower_tail: float
    """How much heavier than normal the tails of log depth are."""
    logit_efficiency: float
    log_efficiency_spread: float
    efficiency_slope: float
    """Genes that amplify badly may also be shallow."""
    within_variance: float
    """Of log depth, between the molecules of one gene."""
    phantom_reads: float
    """Per true read, in the median gene."""
    log_phantom_spread: float
    log_phantom_scale: float
    phantom_shape: float
    phantom_depth_slope: float
    phantom_efficiency_slope: float
    """Chimeras are deeper in a gene that is deep, or that amplifies slowly. Reading errors are not."""


class Traits(NamedTuple):
    log_depth: Floats
    efficiency: Floats
    phantom_reads: Floats
    phantom_scale: Floats

    def deeper(self, log_factor: ArrayLike) -> "Traits":
        """With more reads, and all else the same."""
        depth, scale = np.add(self.log_depth, log_factor), self.phantom_scale * np.exp(log_factor)
        return Traits(*np.broadcast_arrays(depth, self.efficiency, self.phantom_reads, scale))


class Layers(NamedTuple):
    """Sets of cells of about one depth. A gene has a histogram in each, laid side by side."""

    offsets: tuple[float, ...] = (0.0,)
    """Of log depth."""
    shares: tuple[float, ...] = (1.0,)
    """Of the UMIs."""
    variance: float = 0.0
    """Of log depth, between the cells of a layer."""


ONE_LAYER = Layers()


@dataclass(frozen=True)
class LibraryModel:
    parameters: Parameters
    reads: BinnedReads
    layers: Layers = ONE_LAYER

    def traits(self, scores: Floats) -> Traits:
        """From scores on the last axis."""
        p = self.parameters
        depth, efficiency, phantoms = np.moveaxis(scores, -1, 0)
        depth = depth * (1 + np.where(depth > 0, p.upper_tail, p.lower_tail) * depth**2)
        efficiency = np.exp(p.log_efficiency_spread) * efficiency + p.efficiency_slope * depth
        depth = np.clip(np.exp(p.log_depth_spread) * depth, -15, 15)
        scale = np.clip(p.phantom_depth_slope * depth + p.phantom_efficiency_slope * efficiency, -10, 10)
        # Phantoms are made from a gene's true reads, so no gene can consist of them alone.
        rate = p.phantom_reads * np.exp(np.exp(p.log_phantom_spread) * phantoms)
        return Traits(
            p.log_depth + depth,
            special.expit(p.logit_efficiency + efficiency),
            rate / np.hypot(1, rate / (1 + 2 * p.phantom_reads)),
            np.exp(p.log_phantom_scale + scale),
        )

    def true(self, traits: Traits) -> Floats:
        """The chance that a molecule lands in each visible bin."""
        return self.reads.at(traits.log_depth, traits.efficiency, self.parameters.within_variance)[..., 1:]

    def phantoms(self, traits: Traits) -> Floats:
        """The phantom UMIs in each visible bin, per molecule."""
        bins = phantom_bins(self.reads.edges, scale=traits.phantom_scale, shape=self.parameters.phantom_shape)
        bins *= (traits.phantom_reads * np.exp(traits.log_depth))[..., None]
        return bins

    def visible(self) -> float:
        """The UMIs, true or not, that a molecule of the median gene gives."""
        traits = self.traits(np.zeros(3))
        return float(np.sum(self.true(traits) + self.phantoms(traits)))

    def phantom_growth(self, traits: Traits, factor: float) -> Floats:
        return phantom_growth(factor, scale=traits.phantom_scale, shape=self.parameters.phantom_shape)

    def shares(self, scores: Floats) -> Floats:
        """The expected histograms of all layers, summing to 1 together."""
        shares = self.histogram(self.layered(scores)) * np.array(self.layers.shares)[:, None]
        return np.asarray(shares.reshape(*scores.shape[:-1], -1))

    def layered(self, scores: Floats) -> Traits:
        """With the layers on the last axis."""
        return self.traits(scores[..., None, :]).deeper(self.layers.offsets)

    def histogram(self, traits: Traits) -> Floats:
        """The expected histogram of a gene's visible UMIs, summing to 1."""
        shares = self.true(traits)
        shares += self.phantoms(traits)
        shares *= (1 - STRAYS) / (shares.sum(axis=-1, keepdims=True) + 1e-200)
        shares += STRAYS / shares.shape[-1]
        return shares

    def nudged(self, step: float) -> list["LibraryModel"]:
        """The model with each parameter in turn raised by `step`, for derivatives."""
        rows = np.array(self.parameters) + step * np.eye(len(self.parameters))
        return [replace(self, parameters=Parameters(*row)) for row in rows]
