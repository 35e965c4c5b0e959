#!/bin/sh
# Remakes the two samples. Needs trumi and umi_tools on the PATH.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

sample() {
    name=$1
    shift
    trumi simulate --format bam -o "$scratch/$name.bam" --truth "$name.truth.tsv" \
        --seed 1 --genes 40 --sizes 10,30,100,200 --phantom-rate 0.02 --umi-error-rate 0.01 "$@"
    python -c 'import pysam, sys; pysam.index(sys.argv[1])' "$scratch/$name.bam"
    PYTHONHASHSEED=0 umi_tools group -I "$scratch/$name.bam" --per-gene --gene-tag=XT --random-seed=1 \
        --group-out "$scratch/$name.tsv" -L "$scratch/$name.log"
    gzip -9n <"$scratch/$name.tsv" >"$name.groups.tsv.gz"
}

sample a --replicate 1 --depth 10
sample b --replicate 2 --depth 5 --changed 0.25
