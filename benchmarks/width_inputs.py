"""The inputs of `width`, mostly made from one simulated BAM. `python -m` runs one of the functions here."""

import json
import struct
import sys
import zlib
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pysam
from isal import isal_zlib

from trumicount_cli import api
from trumicount_cli.alignments.decoder import BGZF_END
from trumicount_cli.simulate.labels import spell

BLOCK_BYTES = 60_000


def tile(path: str, copies: str, compression: str) -> None:
    """Print copies of a simulated BAM, each on contigs of its own. Ten in a row have their own genes too."""
    with pysam.AlignmentFile(path) as file:
        lengths, first = file.lengths, file.tell()
    with pysam.BGZFile(path) as file:
        file.seek(first)
        data = bytearray(file.read())
    starts, size_at = [0], struct.Struct("<I").unpack_from
    while starts[-1] < len(data):
        starts.append(starts[-1] + 4 + size_at(data, starts[-1])[0])
    starts = np.array(starts)
    # Like htslib's, each block begins with a record.
    cuts = np.unique([*starts[np.searchsorted(starts, range(0, len(data), BLOCK_BYTES))], len(data)]).tolist()

    def write(block: bytes | memoryview) -> None:
        packed = isal_zlib.compress(block, 1, -15) if compression == "fast" else zlib.compress(block, 0, -15)
        check = struct.pack("<II", isal_zlib.crc32(block), len(block))
        sys.stdout.buffer.writelines([BGZF_END[:16], struct.pack("<H", len(packed) + 25), packed, check])

    text, contigs = b"@HD\tVN:1.6\tSO:coordinate\n", lengths * int(copies)
    write(b"BAM\1" + struct.pack("<I", len(text)) + text + struct.pack("<I", len(contigs)))
    for number, length in enumerate(contigs):
        write(struct.pack("<I9sI", 9, b"chr%05d" % number, length))
    letters, words = np.frombuffer(data, np.uint8), np.ndarray(len(data) - 3, "<i4", data, strides=1)
    for copy in range(int(copies)):
        letters[starts[1:] - len("G0001\0")] = ord("G") + copy % 10  # The gene is each record's last tag.
        for start, stop in pairwise(cuts):
            write(memoryview(data)[start:stop])
        words[starts[:-1] + 4] += len(lengths)
    sys.stdout.buffer.write(BGZF_END)


def libraries(folder: str, number: str, genes: str) -> None:
    Path(folder).mkdir(exist_ok=True)
    for replicate in range(1, int(number) + 1):
        design = api.Design(seed=1, genes=int(genes), sizes=(10, 30, 100), replicate=replicate)
        api.simulate(design).read_counts().to_csv(f"{folder}/s{replicate}.tsv", sep="\t", index=False)


def counts(genes: str) -> None:
    """Print a table of twelve samples."""
    rng = np.random.default_rng(1)
    means = rng.lognormal(4, 2, (int(genes), 1))
    table = pd.DataFrame(rng.negative_binomial(20, 20 / (20 + means), (int(genes), 12)))
    table.add_prefix("s").rename(index="G{}".format).to_csv(sys.stdout, sep="\t", index_label="gene")


def molecule_info(path: str, molecules: str) -> None:
    rng, size, cells = np.random.default_rng(1), int(molecules), 1000
    with h5py.File(path, "w") as file:
        file["barcodes"] = np.array(spell(np.arange(cells), 16), "S")
        file["features/id"] = np.array([f"G{number}" for number in range(20_000)], "S")
        file["library_info"] = [json.dumps([{"library_type": "Gene Expression", "gem_group": 1}])]
        file["barcode_info/pass_filter"] = np.outer(np.arange(cells), [1, 0, 0])
        columns = {
            "barcode_idx": np.sort(rng.integers(cells, size=size)),
            "feature_idx": rng.zipf(1.2, size) % 20_000,
            "gem_group": np.ones(size, int),
            "library_idx": np.zeros(size, int),
            "count": rng.geometric(0.3, size),
        }
        for name, column in columns.items():
            file.create_dataset(name, data=column, compression="gzip")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
