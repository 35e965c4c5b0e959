"""Decompresses part of a BGZF file: a series of small gzip members, each of which states its size."""

from collections.abc import Iterator
from typing import IO

from isal import isal_zlib

from trumicount_cli.formats.pipes import Feed

HEADER_BYTES = 18
MAX_BLOCK_BYTES = 1 << 16
BLOCKS_AT_ONCE = 48


def inflate(file: IO[bytes] | Feed, start: int, stop: int) -> Iterator[list[bytes]]:
    """The data between two virtual offsets, which are a block's place and then 16 bits for within it."""
    place, skipped = divmod(start, 1 << 16)
    last, kept = divmod(stop, 1 << 16)
    blocks = []
    file.seek(place)
    while place < last + bool(kept) and (header := file.read(HEADER_BYTES)):
        size = int.from_bytes(header[-2:], "little") + 1
        if header[12:14] != b"BC" or size < HEADER_BYTES:
            raise OSError(f"no block begins at byte {place}")
        try:
            block = isal_zlib.decompress(header + file.read(size - HEADER_BYTES), 31, MAX_BLOCK_BYTES)
        except isal_zlib.error as error:  # type: ignore[misc]  # Its stub declares an instance.
            raise OSError(f"the block at byte {place} cannot be decompressed") from error
        if len(block) > MAX_BLOCK_BYTES:
            raise OSError(f"the block at byte {place} holds more than BGZF allows")
        blocks.append(block[skipped : kept if place == last else None])
        place, skipped = place + size, 0
        if len(blocks) == BLOCKS_AT_ONCE:
            yield blocks
            blocks = []
    if blocks:
        yield blocks
