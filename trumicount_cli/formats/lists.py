"""Lists of cell barcodes or genes: the first column of a file."""

import re

from trumicount_cli.formats.headers import HEADER_WORDS
from trumicount_cli.formats.source import Kind, PathLike, open_source


def read_list(path: PathLike) -> frozenset[str]:
    """A title or a heading may stay in the result, where it matches nothing."""
    with open_source(path) as source:
        if source.kind is not Kind.TEXT:
            raise source.error(f"this is {source.kind.value}; give a list with one name on each line")
        text = b"".join(source.blocks(1 << 22))
        if b"\0" in text[:1024]:
            raise source.error("this is not UTF-8 text; save it as text in UTF-8")
        lines = text.decode("utf-8-sig", "replace").splitlines()
        firsts = (re.split("[\t,;]", line, maxsplit=1)[0].strip(' "') for line in lines)
        names = frozenset(name for name in firsts if name and name.lower() not in HEADER_WORDS)
        if not names:
            raise source.error("the list is empty; give one name on each line")
        return names
