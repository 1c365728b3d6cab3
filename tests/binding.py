"""The public C API through ctypes, so that many searches can share one process."""

import ctypes
import json
import os
from contextlib import ExitStack, contextmanager
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

Progress = CFUNCTYPE(None, c_void_p, c_char_p, c_char_p, c_int64, c_int64)
Notice = CFUNCTYPE(None, c_void_p, c_char_p)
Cancel = CFUNCTYPE(c_int, c_void_p)
Read = CFUNCTYPE(c_int, c_void_p, c_int64, c_int64, c_void_p)
Handle = c_void_p
TYPES = {"float32": 1, "float64": 2}

# The calls that return a status. Each also takes a farout_error last.
FALLIBLE = {
    "options_new": [POINTER(Handle)],
    "options_set": [Handle, c_char_p, c_char_p],
    "options_set_reference": [Handle, Handle],
    "input_files": [POINTER(c_char_p), c_size_t, POINTER(Handle)],
    "input_array": [c_void_p, c_int, c_int64, c_int64, POINTER(Handle)],
    "input_callback": [Read, c_void_p, c_int, c_int64, c_int64, POINTER(Handle)],
    "detect": [Handle, Handle, POINTER(Handle)],
    "score": [Handle, Handle, POINTER(Handle)],
    "neighbors": [Handle, Handle, POINTER(Handle)],
    "duplicates": [Handle, Handle, POINTER(Handle)],
    "classify": [Handle, Handle, POINTER(Handle)],
    "density": [Handle, Handle, POINTER(Handle)],
    "mapper": [Handle, Handle, POINTER(Handle)],
    "subspaces": [Handle, Handle, POINTER(Handle)],
    "distances_array": [Handle, Handle, c_void_p, c_size_t, POINTER(Handle)],
    "result_integers": [Handle, c_char_p, c_int64, c_int64, c_void_p],
    "result_reals": [Handle, c_char_p, c_int64, c_int64, c_void_p],
    "result_text": [Handle, c_char_p, c_int64, POINTER(c_void_p), POINTER(c_size_t)],
    "result_read": [Handle, c_int64, c_int64, c_void_p, c_void_p],
    "result_save": [Handle, c_char_p],
}
INFALLIBLE = {
    "options_free": (None, [Handle]),
    "options_on_progress": (None, [Handle, Progress, c_void_p]),
    "options_on_notice": (None, [Handle, Notice, c_void_p]),
    "options_on_cancel": (None, [Handle, Cancel, c_void_p]),
    "input_free": (None, [Handle]),
    "result_count": (c_int64, [Handle]),
    "result_column": (c_char_p, [Handle, c_size_t]),
    "result_stats": (c_char_p, [Handle]),
    "result_free": (None, [Handle]),
}


class Status(IntEnum):
    USAGE = 1
    DATA = 2
    IO = 3
    MEMORY = 4
    DEVICE = 5
    CANCELLED = 6


class FaroutError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = Status(status)


@dataclass
class Answer:
    rows: np.ndarray
    scores: np.ndarray
    stats: dict
    notices: list

    def scores_by_row(self):
        return self.scores[np.argsort(self.rows)].tolist()


@dataclass
class Columns:
    """Any result: an array for each column of numbers, and a list for each of text."""

    columns: dict
    stats: dict
    notices: list

    def __getitem__(self, name):
        return self.columns[name]


@dataclass
class Source:
    """Rows for farout_input_callback. `read(first, count)` gives them, or None to fail."""

    read: object
    shape: tuple
    dtype: np.dtype

    def fill(self, _context, first, count, values):
        block = self.read(first, count)
        if block is None:
            return 1
        block = np.ascontiguousarray(block, self.dtype)
        ctypes.memmove(values, block.ctypes.data, block.nbytes)
        return 0


class Library:
    def __init__(self, path):
        self.path = path
        self.c = ctypes.CDLL(str(path))
        for name, arguments in FALLIBLE.items():
            getattr(self.c, f"farout_{name}").argtypes = [*arguments, c_char_p]
        for name, (returned, arguments) in INFALLIBLE.items():
            getattr(self.c, f"farout_{name}").argtypes = arguments
            getattr(self.c, f"farout_{name}").restype = returned

    def call(self, name, *arguments):
        error = ctypes.create_string_buffer(1024)
        status = getattr(self.c, f"farout_{name}")(*arguments, error)
        if status:
            raise FaroutError(status, error.value.decode(errors="replace"))

    @contextmanager
    def input(self, table):
        """`table` is a path, an array or a Source."""
        handle = Handle()
        if isinstance(table, os.PathLike):
            self.call("input_files", (c_char_p * 1)(bytes(table)), 1, byref(handle))
        elif isinstance(table, Source):
            read = Read(table.fill)
            kind = TYPES[table.dtype.name]
            self.call("input_callback", read, None, kind, *table.shape, byref(handle))
        else:
            table = np.ascontiguousarray(table)
            kind = TYPES[table.dtype.name]
            self.call("input_array", table.ctypes.data, kind, *table.shape, byref(handle))
        try:
            yield handle
        finally:
            self.c.farout_input_free(handle)

    @contextmanager
    def options(self, notice=None, progress=None, cancel=None, **settings):
        """`against` and `train` may be anything that `input` takes."""
        handle, stack = Handle(), ExitStack()
        self.call("options_new", byref(handle))
        callbacks = {
            "notice": notice and Notice(lambda _, text: notice(text.decode(errors="replace"))),
            "progress": progress and Progress(lambda _, *state: progress(*state)),
            "cancel": cancel and Cancel(lambda _: cancel()),
        }
        try:
            for name, callback in callbacks.items():
                if callback:
                    getattr(self.c, f"farout_options_on_{name}")(handle, callback, None)
            for key, value in settings.items():
                if key in ("against", "train") and not isinstance(value, str | os.PathLike):
                    reference = stack.enter_context(self.input(value))
                    self.call("options_set_reference", handle, reference)
                    continue
                name = key.replace("_", "-").encode()
                items = map("{}={}".format, value, value.values()) if key == "weight" else [value]
                for item in items:
                    self.call("options_set", handle, name, str(item).encode())
            yield handle
        finally:
            self.c.farout_options_free(handle)
            stack.close()

    @contextmanager
    def result(self, table, function="detect", **settings):
        """The result's handle. Its input and options have been freed."""
        handle = Handle()
        with ExitStack() as stack:
            options = stack.enter_context(self.options(**settings))
            self.call(function, stack.enter_context(self.input(table)), options, byref(handle))
        try:
            yield handle
        finally:
            self.c.farout_result_free(handle)

    def detect(self, table, **settings):
        notices = []
        with self.result(table, notice=notices.append, **settings) as result:
            count = self.c.farout_result_count(result)
            rows, scores = np.empty(count, np.int64), np.empty(count)
            self.call("result_read", result, 0, count, rows.ctypes.data, scores.ctypes.data)
            return Answer(rows, scores, json.loads(self.c.farout_result_stats(result)), notices)

    def distances(self, table, matrix, **settings):
        """Fills the array, and gives the statistics."""
        result, target = Handle(), (matrix.ctypes.data, matrix.nbytes)
        with self.options(**settings) as options, self.input(table) as source:
            self.call("distances_array", source, options, *target, byref(result))
        stats = json.loads(self.c.farout_result_stats(result))
        self.c.farout_result_free(result)
        return stats

    def text(self, result, name, entry):
        text, length = c_void_p(), c_size_t()
        self.call("result_text", result, name.encode(), entry, byref(text), byref(length))
        return ctypes.string_at(text, length.value).decode()

    def column(self, result, name):
        count = self.c.farout_result_count(result)
        for reader, dtype in ("result_integers", np.int64), ("result_reals", np.float64):
            values = np.empty(count, dtype)
            try:
                self.call(reader, result, name.encode(), 0, count, values.ctypes.data)
                return values
            except FaroutError as error:
                if error.status != Status.USAGE:
                    raise
        return [self.text(result, name, entry) for entry in range(count)]

    def run(self, function, table, **settings):
        """Calls farout_`function`, and reads every column of its result."""
        notices, columns = [], {}
        with self.result(table, function, notice=notices.append, **settings) as result:
            while name := self.c.farout_result_column(result, len(columns)):
                columns[name.decode()] = self.column(result, name.decode())
            return Columns(columns, json.loads(self.c.farout_result_stats(result)), notices)
