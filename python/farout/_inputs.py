"""Turns what users hold into the library's inputs, copying as little as it can."""

import contextlib
import ctypes
import importlib
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import DataError
from ._extras import import_extra
from ._library import ArrowFn, Handle, ReadFn, call
from ._options import encode

FLOAT32, FLOAT64 = 1, 2
PATHS = (str, bytes, os.PathLike)


def is_instance(value: object, module: str, *names: str) -> bool:
    """Without importing the module: if nobody has, the value cannot be one of its own."""
    loaded = sys.modules.get(module)
    return bool(loaded) and isinstance(value, tuple(getattr(loaded, name) for name in names))


def is_paths(data: object) -> bool:
    if isinstance(data, list | tuple):
        return len(data) > 0 and all(isinstance(path, PATHS) for path in data)
    return isinstance(data, PATHS)


class Source:
    """An input, and what is known of it besides its numbers."""

    handle: Handle

    def __init__(self, data: Any, exact_text: bool = False) -> None:
        """With `exact_text`, whole numbers keep their digits, as ids and labels must."""
        self.rows: int | None = None  # if it is known without reading
        self.index: Any = None  # of a pandas frame
        self.types: dict[str, Any] = {}  # Arrow's by column, or float for an array's
        self.is_matrix = False  # an array of numbers, whose columns have no names
        self.names: list[str] = []  # of the columns, if each is one of the library's
        self._failures: list[BaseException] = []

        if is_instance(data, "polars", "LazyFrame"):
            data = data.collect()
        if is_instance(data, "pandas", "Series") or is_instance(data, "polars", "Series"):
            data = data.to_frame()
        if is_paths(data):
            self._take_paths([data] if isinstance(data, PATHS) else data)
        elif is_instance(data, "pandas", "DataFrame"):
            self.index = data.index
            self._take_arrow(table_of((name, column) for name, column in data.items()))
        elif hasattr(data, "__arrow_c_stream__") and not hasattr(data, "num_chunks"):
            self._take_arrow(data)
        else:
            data = array_of(data)
            self._take_array(data, exact_text)
        if addresses := borrowed_addresses(data):
            pointers = (ctypes.c_void_p * len(addresses))(*addresses)
            call("input_protect_mapped", self.handle, pointers, len(addresses))

    @property
    def failure(self) -> BaseException | None:
        """What Python raised while the library was reading."""
        return self._failures[0] if self._failures else None

    def spell_column(self, name: object) -> object:
        """The library's lists cannot hold every name, but they can hold its number."""
        if not isinstance(name, int | np.integer) and str(name) in self.names:
            name = str(name)  # pandas allows tuples, dates and so on
        if isinstance(name, str) and ("," in name or name != name.strip()) and name in self.names:
            number = str(self.names.index(name))
            return name if number in self.names else number
        return name

    def column_name(self, item: str) -> str:
        numbered = item not in self.types and item.isdecimal() and int(item) < len(self.names)
        return (self.names[int(item)] if numbered else "") or item

    def _guarded(self, action: Callable[..., None]) -> Callable[..., int]:
        failures = self._failures

        def callback(context: object, *arguments: Any) -> int:
            try:
                action(*arguments)
            except BaseException as error:
                failures.append(error)
                return 1
            return 0

        return callback

    def _take_paths(self, paths: Any) -> None:
        names = (ctypes.c_char_p * len(paths))(*map(encode, paths))
        self.handle = Handle("input", "input_files", names, len(paths))

    def _take_arrow(self, table: Any) -> None:
        pa = import_extra("pyarrow")
        in_memory = is_instance(table, "pyarrow", "Table", "RecordBatch") or is_instance(
            table, "polars", "DataFrame"
        )
        self.rows = len(table) if in_memory else None  # len would run a query once more
        try:
            reader = pa.RecordBatchReader.from_stream(table)
        except pa.ArrowInvalid:
            if is_instance(table, "polars", "DataFrame"):
                refuse_int128(table)
            raise
        fields = list(reader.schema)
        self.types = {field.name or str(place): field.type for place, field in enumerate(fields)}
        if not any(pa.types.is_nested(field.type) for field in fields):
            self.names = [field.name for field in fields]

        callback = ArrowFn(self._guarded(reader._export_to_c))
        kind = "input_frame" if in_memory else "input_arrow"
        self.handle = Handle("input", kind, callback, None, needs=callback)

    def _take_array(self, array: NDArray[Any], exact_text: bool) -> None:
        if array.dtype.names:
            return self._take_arrow(table_of((name, array[name]) for name in array.dtype.names))
        if array.dtype.kind in "OSUT" or (exact_text and array.dtype.kind in "iub"):
            return self._take_arrow(table_of(("", column) for column in array.T))
        if array.dtype.kind not in "fiub":
            raise DataError(f"an array of {array.dtype} holds no real numbers")
        self.rows, self.is_matrix = len(array), True
        if exact_text:
            self.types = dict.fromkeys(map(str, range(array.shape[1])), float)
        single = np.can_cast(array.dtype, np.float32)
        dtype, code = (np.float32, FLOAT32) if single else (np.float64, FLOAT64)
        ready = array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned
        if ready and not np.ma.is_masked(array):
            address = array.ctypes.data
            self.handle = Handle("input", "input_array", address, code, *array.shape, needs=array)
            return None

        def read(first: int, count: int, address: int) -> None:
            part = array[first : first + count]
            room = (ctypes.c_char * (part.size * np.dtype(dtype).itemsize)).from_address(address)
            values = np.frombuffer(memoryview(room), dtype).reshape(part.shape)
            values[...] = part
            if np.ma.is_masked(part):
                values[np.ma.getmaskarray(part)] = np.nan

        callback = ReadFn(self._guarded(read))
        shape = array.shape
        self.handle = Handle(
            "input", "input_callback", callback, None, code, *shape, needs=callback
        )
        return None


def refuse_int128(frame: Any) -> None:
    for name, kind in frame.schema.items():
        if "Int128" in str(kind):
            message = f"column {name} is {kind}, which Arrow cannot hold; cast it or drop it"
            raise DataError(message) from None


def array_of(data: Any) -> NDArray[Any]:
    """Rows by columns, or records. A flat array of numbers is one column."""
    if hasattr(data, "tocsr"):
        raise TypeError("farout takes no sparse matrix; call its toarray()")
    if is_instance(data, "astropy.io.fits", "FITS_rec"):  # its bytes lack TZERO and TSCAL
        data = importlib.import_module("astropy.table").Table(data)
    if is_instance(data, "astropy.table", "Table"):  # np.asarray would drop its masks
        data = data.as_array()
    array: NDArray[Any] = data if np.ma.isMaskedArray(data) else np.asarray(data)
    if array.ndim == 0 or isinstance(data, Mapping):  # NumPy would list its keys
        raise TypeError(
            "the data must be a path, a list of paths, an array, a frame or an Arrow stream, "
            f"not {type(data).__name__}"
        )
    if array.ndim > (1 if array.dtype.names else 2):
        raise DataError(f"a table has rows and columns, but the array's shape is {array.shape}")
    return array if array.ndim == 2 or array.dtype.names else array[:, np.newaxis]


def arrow_column(values: Any) -> Any:
    pa = import_extra("pyarrow")
    if isinstance(values, np.ndarray):
        if values.ndim > 1:
            width = int(np.prod(values.shape[1:]))
            return pa.FixedSizeListArray.from_arrays(arrow_column(values.reshape(-1)), width)
        if not values.dtype.isnative:
            values = values.astype(values.dtype.newbyteorder())
    elif hasattr(values, "sparse"):
        values = values.sparse.to_dense()
    # Objects of mixed or unknown types are text, and so are pandas' periods and intervals.
    with contextlib.suppress(pa.ArrowException, OverflowError):
        column = pa.array(values, from_pandas=True)
        if values.dtype.kind == "S":  # as FITS holds its text
            with contextlib.suppress(pa.ArrowInvalid):
                return column.cast(pa.string())
        kind = getattr(column.type, "value_type", column.type)
        if not getattr(kind, "extension_name", "").startswith("pandas."):
            return column
    return pa.array([None if is_gap(value) else str(value) for value in values], pa.string())


def is_gap(value: object) -> bool:
    if "pandas" in sys.modules:  # it has marks of its own
        return sys.modules["pandas"].isna(value) is True
    return value is None or (isinstance(value, float) and value != value)


def owner_of(array: NDArray[Any]) -> Any:
    """The last array in the chain of those that this one is a view of."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def borrowed_addresses(data: Any) -> list[int]:
    """An address in each piece of the data's memory that may be mapped from a file."""
    if isinstance(data, np.ndarray):
        return [] if owner_of(data).flags.owndata else [data.ctypes.data]
    if is_instance(data, "pandas", "DataFrame"):
        return [at for _, column in data.items() for at in borrowed_addresses(column)]
    if is_instance(data, "pandas", "Series"):
        if isinstance(data.dtype, np.dtype):
            return borrowed_addresses(data.to_numpy())
        in_arrow = hasattr(data.dtype, "pyarrow_dtype")
        return borrowed_addresses(data.array.__arrow_array__()) if in_arrow else []
    if is_instance(data, "pyarrow", "Table", "RecordBatch", "ChunkedArray"):
        pieces = data.chunks if hasattr(data, "chunks") else data.columns
        return [at for piece in pieces for at in borrowed_addresses(piece)]
    if is_instance(data, "pyarrow", "Array"):
        return [buffer.address for buffer in data.buffers() if buffer]
    return []


def with_index_columns(frame: Any) -> tuple[Any, list[str]]:
    """The frame with its index as further columns, and their names.

    An index of whole numbers without a name only numbers the rows, and is not added."""
    index = frame.index
    if index.names == [None] and index.dtype.kind in "iu":
        return frame, []
    frame, added = frame.copy(deep=False), []
    for level, label in enumerate(index.names):
        name = str(label) if label is not None else "time" if index.dtype.kind == "m" else "index"
        while name in map(str, frame.columns):
            name = f"index_{name}"
        frame[name] = index.get_level_values(level)
        added.append(name)
    return frame, added


def with_group_columns(data: Any, by: Any) -> Any:
    """A pandas series or frame with the levels of its index that `by` names as further columns."""
    if by is None or not is_instance(data, "pandas", "Series", "DataFrame"):
        return data
    frame = data.to_frame() if data.ndim == 1 else data.copy(deep=False)
    for name in by if isinstance(by, list) else str(by).split(","):
        if isinstance(name, str) and name in frame.index.names and name not in frame.columns:
            frame[name] = frame.index.get_level_values(name)
    return frame


def with_time_column(data: Any) -> Any:
    """A pandas series or frame with the times of its index as a last column, for `window`."""
    if not is_instance(data, "pandas", "Series", "DataFrame"):
        return data
    levels = [data.index.get_level_values(level) for level in range(data.index.nlevels)]
    times = next((level for level in levels if level.dtype.kind == "M"), levels[-1])
    if is_instance(times, "pandas", "PeriodIndex"):
        times = times.to_timestamp()
    elif times.dtype.kind == "m":  # a column of durations would count as a measurement
        times = times + np.datetime64(0, "s")
    elif times.dtype.kind != "M":
        return data
    frame = data.to_frame() if data.ndim == 1 else data.copy(deep=False)
    name = "index"
    while name in map(str, frame.columns):
        name = f"index_{name}"
    frame[name] = times
    return frame


def table_of(columns: Any) -> Any:
    """From (name, values) pairs, whose names may repeat."""
    pa = import_extra("pyarrow")
    pairs = list(columns)
    if not pairs:
        raise DataError("the input has no columns")
    return pa.Table.from_arrays(
        [arrow_column(values) for _, values in pairs], names=[str(name) for name, _ in pairs]
    )
