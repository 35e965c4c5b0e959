"""Fits beside their truth. Simulations and fits are cached, so that test files share them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from trumicount_cli.estimate.fit import fit_libraries
from trumicount_cli.estimate.options import FitOptions
from trumicount_cli.simulate.library import simulate

BOUNDED = ["n.tot", "n.tot.lower", "n.tot.upper"]

library = cache(simulate)


@dataclass
class Outcome:
    table: pd.DataFrame
    """By gene, with the true `molecules`."""
    figures: dict

    @classmethod
    def of(cls, table, figures, truth):
        molecules = truth.groupby("gene")[["molecules"]].sum()
        return cls(molecules.join(table.set_index("gene"), how="inner"), figures)

    @property
    def errors(self):
        return self.table["n.tot"] / self.table["molecules"] - 1

    @property
    def rmse(self):
        return np.sqrt(np.mean(self.errors**2))

    @property
    def coverage(self):
        large = self.table.query("molecules >= 100")
        return large["molecules"].between(large["n.tot.lower"], large["n.tot.upper"]).mean()

    @property
    def covers_total(self):
        return self.figures["n.tot.lower"] <= self.table["molecules"].sum() <= self.figures["n.tot.upper"]

    @property
    def width(self):
        return self.figures["n.tot.upper"] / self.figures["n.tot.lower"]

    def of_truth(self, name):
        """A figure of the summary, as a share of the true total."""
        return self.figures[name] / self.table["molecules"].sum()


def fit_table(counts, **options):
    """The rows by gene, and the summary."""
    fitted = fit_libraries({"a": counts}, FitOptions(**options))
    return fitted.table.astype({"gene": str}).set_index("gene"), fitted.summary["samples"]["a"]


def fit_counts(counts, design, **options):
    fitted = fit_libraries({"a": counts}, FitOptions(**options))
    return Outcome.of(fitted.table, fitted.summary["samples"]["a"], library(design).truth)


@cache
def fit(design, **options):
    return fit_counts(library(design).read_counts(), design, **options)


def raw_rmse(counts, design):
    """That of the UMIs as they were seen."""
    errors = (
        counts.groupby("gene")["umis"].sum() / library(design).truth.groupby("gene")["molecules"].sum() - 1
    )
    return np.sqrt(np.mean(errors**2))


def with_rows(counts, *, gene, reads, umis):
    rows = pd.DataFrame({"gene": gene, "reads": reads, "umis": umis})
    return pd.concat([counts.astype({"gene": str}), rows], ignore_index=True).astype({"gene": "category"})
