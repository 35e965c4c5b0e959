"""Lends the start of a pipe to htslib, and takes it back for a faster reader."""

import io
import os
import threading
from contextlib import suppress
from typing import IO

CHUNK_BYTES = 1 << 20


class Feed:
    """Copies a stream into `outlet`: htslib wants a descriptor, and the start has been read already."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._remember, self._stopped = stream, True, False
        self._fed = io.BytesIO()
        outlet, inlet = os.pipe()
        self.outlet = os.fdopen(outlet, "rb")
        self._thread = threading.Thread(target=self._copy, args=(inlet,), daemon=True)
        self._thread.start()

    def forget(self) -> None:
        """The stream will not be taken back, so what is fed from now on need not be kept."""
        self._remember = False

    def stop(self) -> None:
        """Feed no more. `seek` and `read` work once every reader of the outlet has closed it."""
        self._stopped = True

    def seek(self, place: int) -> None:
        """Go back to a byte that was remembered."""
        self._thread.join()
        self._fed.seek(place)

    def read(self, size: int) -> bytes:
        remembered = self._fed.read(size)
        return remembered + self._stream.read(size - len(remembered))

    def _copy(self, inlet: int) -> None:
        with suppress(OSError, ValueError), os.fdopen(inlet, "wb") as pipe:
            while not self._stopped and (chunk := self._stream.read(CHUNK_BYTES)):
                if self._remember:
                    self._fed.write(chunk)
                pipe.write(chunk)
