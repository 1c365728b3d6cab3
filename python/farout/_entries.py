"""Reads a result of the library. It may be larger than memory, so nothing is read unasked."""

import ctypes
import itertools
import json
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError
from ._extras import import_extra
from ._keywords import Path
from ._library import Handle, call, decode, function, printed
from ._options import encode

ARROW_STREAM_POINTERS = 5  # the size of a struct ArrowArrayStream
NUMBERS = (("result_integers", np.int64), ("result_reals", np.float64))


class Entries:
    def __init__(self, handle: Handle) -> None:
        self.handle = handle
        self.lock = threading.Lock()  # the library takes one thread at a time
        self.count: int = function("result_count")(handle)
        self.stats: dict[str, Any] = json.loads(decode(function("result_stats")(handle)))
        names = (function("result_column")(handle, i) for i in itertools.count())
        self.names = {decode(name): name for name in itertools.takewhile(bool, names)}

    def read(self, name: str, count: int) -> NDArray[Any]:
        """The first `count` entries of a column."""
        column = self.names[name]
        with self.lock:
            for reader, dtype in NUMBERS:
                if self.holds(reader, column):
                    values = np.empty(count, dtype)
                    call(reader, self.handle, column, 0, count, values.ctypes.data)
                    return values
            return np.array([self.text(column, entry) for entry in range(count)], object)

    def holds(self, reader: str, column: bytes) -> bool:
        try:
            call(reader, self.handle, column, 0, 0, None)
        except UsageError:
            return False
        return True

    def text(self, column: bytes, entry: int) -> str:
        text, length = ctypes.c_void_p(), ctypes.c_size_t()
        call("result_text", self.handle, column, entry, ctypes.byref(text), ctypes.byref(length))
        return decode(ctypes.string_at(text, length.value))

    def print(self, format: str) -> str:
        with self.lock:
            return printed(lambda to: call("result_print", self.handle, to, encode(format)))

    def batches(self) -> Any:
        """A new reader of pyarrow's, which keeps the library's result alive."""
        pa = import_extra("pyarrow")
        stream = (ctypes.c_void_p * ARROW_STREAM_POINTERS)()
        with self.lock:
            call("result_arrow", self.handle, stream)
        return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))

    def save(self, path: Path) -> None:
        with self.lock:
            call("result_save", self.handle, encode(path))
