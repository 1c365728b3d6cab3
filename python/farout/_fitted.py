"""Keeps an estimator's rows as they were when it was fitted."""

import os
import tempfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._commands import temp_folder
from ._inputs import owner_of

MOST_MAPPED_BYTES_IN_MEMORY = 256 << 20  # a larger memmap may not fit there
COPY_BYTES = 16 << 20


class MappedFile:
    """The file under a read-only memmap, which some other map or program may still write."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.fitted = os.stat(path)

    def has_changed(self) -> bool:
        """A file that was removed, or replaced by another, lives on under the map."""
        try:
            now = os.stat(self.path)
        except FileNotFoundError:
            return False
        return os.path.samestat(now, self.fitted) and now.st_mtime_ns != self.fitted.st_mtime_ns


def copy_to_file(rows: NDArray[Any]) -> NDArray[Any]:
    """A map of a temporary file that has no name."""
    step = max(COPY_BYTES // rows[0].nbytes, 1)
    with tempfile.TemporaryFile(dir=temp_folder({})) as file:
        for first in range(0, len(rows), step):
            file.write(rows[first : first + step].tobytes())
        file.flush()
        return np.asarray(np.memmap(file, rows.dtype, "r", shape=rows.shape))


def keep(rows: NDArray[Any]) -> tuple[NDArray[Any], MappedFile | None]:
    """Rows that the caller cannot change, and the file to watch if they are not a copy."""
    owner = owner_of(rows)
    if not isinstance(owner, np.memmap) or rows.nbytes <= MOST_MAPPED_BYTES_IN_MEMORY:
        return np.array(rows, order="C"), None
    if owner.mode == "r" and owner.filename and os.path.exists(owner.filename):
        return rows, MappedFile(owner.filename)
    return copy_to_file(rows), None
