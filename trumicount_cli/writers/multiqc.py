"""MultiQC's custom content. Each sample has files of its own, which MultiQC merges by their `id`."""

import hashlib
import re
from pathlib import Path
from typing import Any

import pandas as pd

from trumicount_cli.outputs.together import Outputs
from trumicount_cli.writers.summary import write_json

PARTS = ("stats", "reads")
# MultiQC pastes a name into its page as it is, and cuts it at a slash. These become their full-width forms.
INERT = {ord(sign): ord(sign) + 0xFEE0 for sign in '<>&"/'}
COUNT = {"format": "{:,.0f}", "min": 0, "scale": "Blues"}
PERCENT = {"format": "{:,.1f}", "min": 0, "max": 100, "suffix": "%", "scale": "Oranges"}
COLUMNS = {
    "molecules": ("Molecules", "Molecules, corrected for loss and phantoms", COUNT),
    "umis": ("UMIs", "UMIs that reach the threshold", COUNT),
    "loss": ("Loss", "Molecules of a typical gene that are not among those UMIs", PERCENT),
    "phantoms": ("Phantoms", "Phantoms among all UMIs", PERCENT),
    "depth": ("Depth", "Reads per molecule", {"format": "{:,.2f}", "min": 0, "scale": "Purples"}),
    "efficiency": ("Efficiency", "PCR efficiency", PERCENT | {"scale": "Purples"}),
    "threshold": ("Threshold", "The reads that a UMI needs to be counted", COUNT | {"hidden": True}),
    "misfit": ("Misfit", "UMIs that the model puts at another read count", PERCENT | {"hidden": True}),
}


def multiqc_files(folder: str, sample: str) -> list[str]:
    stem = re.sub(r"[^A-Za-z0-9_.-]", "_", sample)[:100]
    if stem != sample:
        stem += "_" + hashlib.sha256(sample.encode()).hexdigest()[:8]
    return [str(Path(folder, f"trumi_{stem}_{part}_mqc.json")) for part in PARTS]


def write_multiqc(
    folder: str, sample: str, figures: dict[str, Any], histogram: "pd.Series[float]", outputs: Outputs
) -> None:
    """`figures` is the sample's summary, and `histogram` its share of UMIs by read count."""
    shown = sample.translate(INERT)
    contents = _statistics(shown, figures), _plot(shown, histogram)
    for name, content in zip(multiqc_files(folder, sample), contents, strict=True):
        with outputs.open(name) as stream:
            write_json(content, stream)


def _statistics(sample: str, figures: dict[str, Any]) -> dict[str, Any]:
    values = {
        "molecules": figures["n.tot"],
        "umis": figures["n.umis"],
        "loss": 100 * figures["loss"],
        "depth": figures["depth"],
        "efficiency": 100 * figures["efficiency"],
        "threshold": figures["threshold"],
    }
    if "fit" in figures:
        values |= {"phantoms": 100 * figures["phantom.share"], "misfit": 100 * figures["fit"]["distance"]}
    headers = {
        key: {"title": title, "description": description, "namespace": "trumi", **style}
        for key, (title, description, style) in COLUMNS.items()
    }
    return {"id": "trumi", "plot_type": "generalstats", "headers": headers, "data": {sample: values}}


def _plot(sample: str, histogram: "pd.Series[float]") -> dict[str, Any]:
    return {
        "id": "trumi_reads_per_umi",
        "section_name": "trumi: reads per UMI",
        "description": "Before the threshold. A spike at one read means phantoms, or a shallow library.",
        "plot_type": "linegraph",
        "pconfig": {
            "id": "trumi_reads_per_umi_plot",
            "title": "trumi: reads per UMI",
            "xlab": "Reads",
            "ylab": "% of UMIs",
            "xlog": True,
            "ymin": 0,
        },
        "data": {sample: [[reads, 100 * share] for reads, share in histogram.items()]},
    }
