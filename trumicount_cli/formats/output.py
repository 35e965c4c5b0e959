"""Outputs that appear whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import IO, Self

from xopen import xopen

from trumicount_cli.errors import DataError, OptionError

COMPRESSIONS = {".gz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}


class Outputs:
    """All the outputs of one run.

    They are checked before any work, written under temporary names, and renamed together when the
    `with` block ends without an error. `-` is standard output.
    """

    def __init__(
        self,
        files: Iterable[str | None],
        *,
        folders: Iterable[str | None] = (),
        inputs: Iterable[str | None] = (),
    ) -> None:
        self._folders = {Path(folder).resolve() for folder in folders if folder}
        self._drafts: dict[Path, Path] = {}
        self._created: list[Path] = []
        read = {Path(name).resolve() for name in inputs if name and name != "-"}
        seen: set[Path] = set(self._folders)
        for name in filter(None, files):
            path = Path(name) if name == "-" else Path(name).resolve()
            if path in seen and path != Path(os.devnull):
                raise OptionError(f"{name} is named for two outputs; give each a name of its own")
            if path in read or (path.is_file() and any(p.exists() and path.samefile(p) for p in read)):
                raise OptionError(f"{name} is both an input and an output; write to another name")
            seen.add(path)
            if not _is_stream(name):
                self._check_place(name, path)

    def _check_place(self, name: str, path: Path) -> None:
        if path.is_dir():
            raise DataError(f"{name}: this is a folder; give a file name")
        folder = path.parent
        if folder in self._folders:
            folder = next(parent for parent in path.parents if parent.exists())
        if not folder.is_dir():
            raise DataError(f"{name}: there is no folder {Path(name).parent}; create it first")
        if not os.access(path if path.exists() else folder, os.W_OK) or not os.access(folder, os.W_OK):
            raise DataError(f"{name}: no permission to write there; choose another place")

    @contextmanager
    def draft(self, name: str) -> Iterator[Path]:
        """A path to write `name` to, for libraries that open files themselves."""
        path = Path(name).resolve()
        for folder in reversed(path.parents):
            if not folder.exists():
                folder.mkdir(exist_ok=True)
                self._created.append(folder)
        self._drafts[path] = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.tmp")
        with _naming(name):
            yield self._drafts[path]

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """A binary stream, compressed as the extension says."""
        if name == "-":
            with _naming("standard output"):
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
            return
        compression = COMPRESSIONS.get(Path(name).suffix.lower())
        with (
            _naming(name, Path(name)) if _is_stream(name) else self.draft(name) as path,
            path.open("wb") as file,
            xopen(file, "wb", threads=0, format=compression) as stream,
        ):
            yield stream

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        try:
            if kind is None:
                for path, draft in self._drafts.items():
                    if path.exists():
                        shutil.copymode(path, draft)
                    draft.replace(path)
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)
            for folder in reversed(self._created):
                with suppress(OSError):  # It stays if it holds outputs.
                    folder.rmdir()


def _is_stream(name: str) -> bool:
    """Devices and pipes cannot be replaced, only written to."""
    path = Path(name)
    if name == "-" or name.startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/")):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def _naming(name: str, path: Path = Path()) -> Iterator[Path]:
    """Make a failed write name the output that the user asked for."""
    try:
        yield path
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise DataError(f"{name}: could not write ({reason}); free space or choose another place") from error
