"""Cell Ranger's `molecule_info.h5`, versions 3 to 6."""

import json
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from trumicount_cli.counting import CountOptions, Ledger
from trumicount_cli.molecules.record import Molecules
from trumicount_cli.source import Source

log = logging.getLogger(__name__)

ROWS_PER_CHUNK = 1 << 22
ARRAYS = ("barcode_idx", "gem_group", "feature_idx", "library_idx", "count")


def read_molecules(source: Source, options: CountOptions, ledger: Ledger) -> Iterator[Molecules]:
    """Without their UMIs, whose length the file does not state."""
    import h5py

    which = "listed" if options.cells else "called"
    log.info("%s: Cell Ranger molecules, gene expression of the %s cells", source.name, which)
    if options.pairs_strands or options.merge_umis == "directional":
        raise source.error("Cell Ranger's molecules have no strands and are merged already; drop that option")
    options.refuse_optical_distance(source)
    if source.path is None:
        raise source.error("HDF5 cannot be read from a pipe; give the file's name")
    try:
        with h5py.File(source.path, "r") as file:
            # Cell Ranger 2 named the matrix after its genome.
            if "matrix" in file or any(f"{name}/indptr" in file for name in file if name not in ARRAYS):
                raise source.error(
                    "this is Cell Ranger's matrix, without reads per UMI; give molecule_info.h5"
                )
            if missing := [
                name for name in (*ARRAYS, "barcodes", "features", "library_info") if name not in file
            ]:
                raise source.error(
                    f"no '{missing[0]}' in it; give a molecule_info.h5 of Cell Ranger 3 or later"
                )
            yield from _chunks(source, file, options, ledger)
    except (OSError, KeyError, IndexError, ValueError) as error:
        raise source.error(f"truncated or damaged ({error}); copy it again") from error


def _chunks(source: Source, file: Any, options: CountOptions, ledger: Ledger) -> Iterator[Molecules]:
    libraries = json.loads(np.ravel(file["library_info"][()])[0])
    expression = [at for at, library in enumerate(libraries) if library["library_type"] == "Gene Expression"]
    if not expression:
        raise source.error("it has no gene expression library; give a file that has one")
    if len({libraries[at].get("gem_group") for at in expression}) > 1:
        raise source.error("it joins several GEM wells, each with its own depth; give each run's own file")
    barcodes = file["barcodes"][:]
    genes = pd.Categorical(file["features/id"][:].astype(str))
    passed = file["barcode_info/pass_filter"][:].reshape(-1, 3)
    called = np.zeros(len(barcodes), bool)
    called[passed[np.isin(passed[:, 1], expression), 0]] = True

    for start in range(0, len(file["count"]), ROWS_PER_CHUNK):
        barcode, well, feature, library, reads = (
            file[name][start : start + ROWS_PER_CHUNK].astype(np.int64) for name in ARRAYS
        )
        wells = int(well.max()) + 1
        codes, used = pd.factorize(barcode * wells + well)
        names = np.char.add(barcodes[used // wells].astype(str), np.char.add("-", (used % wells).astype(str)))
        # Older versions mark reads without a gene by a feature past the end.
        has_gene = feature < len(genes)
        cells = pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"))
        keys = pd.DataFrame({"cell": cells, "gene": genes.take(feature * has_gene)})
        ledger.read(int(reads.sum()))
        unwanted = {"no reads": reads == 0, "not gene expression": ~(np.isin(library, expression) & has_gene)}
        if not options.cells:
            unwanted["not a called cell"] = ~called[barcode]
        yield Molecules(keys=keys, reads=reads, merged=True).without(unwanted, ledger)
