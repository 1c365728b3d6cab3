"""The calls of farout.h. ctypes releases the GIL during each."""

import ctypes
import functools
import os
import tempfile
import weakref
from collections.abc import Callable
from ctypes import CFUNCTYPE, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from ._errors import BY_STATUS, Error
from ._places import native_folder

ERROR_BYTES = 1024

ProgressFn = CFUNCTYPE(None, c_void_p, c_char_p, c_char_p, c_int64, c_int64)
TimeLeftFn = CFUNCTYPE(None, c_void_p, c_double, c_int)
NoticeFn = CFUNCTYPE(None, c_void_p, c_char_p)
ReadFn = CFUNCTYPE(c_int, c_void_p, c_int64, c_int64, c_void_p)
ArrowFn = CFUNCTYPE(c_int, c_void_p, c_void_p)
DeviceFn = CFUNCTYPE(None, c_void_p, c_char_p, c_int, c_char_p)

_ANY, _TEXT = c_void_p, c_char_p
SEARCHES = (
    "detect",
    "score",
    "neighbors",
    "duplicates",
    "classify",
    "density",
    "mapper",
    "subspaces",
)

# These return a status, and take a farout_error after the arguments listed.
_FALLIBLE: dict[str, list[Any]] = {
    "options_new": [_ANY],
    "options_set": [_ANY, _TEXT, _TEXT],
    "options_set_reference": [_ANY, _ANY],
    "input_files": [_ANY, c_size_t, _ANY],
    "input_array": [_ANY, c_int, c_int64, c_int64, _ANY],
    "input_callback": [ReadFn, _ANY, c_int, c_int64, c_int64, _ANY],
    "input_arrow": [ArrowFn, _ANY, _ANY],
    "input_frame": [ArrowFn, _ANY, _ANY],
    "input_protect_mapped": [_ANY, _ANY, c_size_t],
    "inspect": [_ANY, _ANY, _ANY, _TEXT],
    "prepare": [_ANY, _ANY, _TEXT],
    **{name: [_ANY, _ANY, _ANY] for name in SEARCHES},
    "emit": [_ANY, _ANY, _TEXT, _ANY],
    "emit_duplicates": [_ANY, _ANY, _TEXT, _ANY],
    "emit_scores": [_ANY, _ANY, _TEXT, _ANY],
    "distances": [_ANY, _ANY, _TEXT, _ANY],
    "distances_array": [_ANY, _ANY, _ANY, c_size_t, _ANY],
    "index_new": [_ANY, _ANY, _ANY],
    "index_search": [_ANY, _ANY, c_int64, _ANY, _ANY],
    "result_integers": [_ANY, _TEXT, c_int64, c_int64, _ANY],
    "result_reals": [_ANY, _TEXT, c_int64, c_int64, _ANY],
    "result_text": [_ANY, _TEXT, c_int64, _ANY, _ANY],
    "result_print": [_ANY, _ANY, _TEXT],
    "result_arrow": [_ANY, _ANY],
    "result_save": [_ANY, _TEXT],
}

# What the others return, and then their arguments.
_PLAIN: dict[str, list[Any]] = {
    "version": [_TEXT],
    "devices": [None, DeviceFn, _ANY],
    "flag_is_set": [c_int, _ANY],
    "options_on_progress": [None, _ANY, ProgressFn, _ANY],
    "options_on_time_left": [None, _ANY, TimeLeftFn, _ANY],
    "options_on_notice": [None, _ANY, NoticeFn, _ANY],
    "options_on_cancel": [None, _ANY, _ANY, _ANY],
    "index_device": [_TEXT, _ANY],
    "result_count": [c_int64, _ANY],
    "result_column": [_TEXT, _ANY, c_size_t],
    "result_stats": [_TEXT, _ANY],
    **{f"{kind}_free": [None, _ANY] for kind in ("options", "input", "index", "result")},
}

try:
    _shared = ctypes.CDLL(f"{native_folder()}/libfarout.so")
except OSError as error:
    raise ImportError(f"cannot load farout's library: {error}") from None

_libc = ctypes.CDLL(None, use_errno=True)
_libc.fdopen.restype, _libc.fdopen.argtypes = _ANY, [c_int, _TEXT]
_libc.fclose.argtypes = [_ANY]


@functools.cache
def function(name: str) -> Any:
    found = _shared[f"farout_{name}"]
    found.restype, *arguments = _PLAIN.get(name) or [c_int, *_FALLIBLE[name], _ANY]
    found.argtypes = arguments
    return found


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def call(name: str, *arguments: object) -> None:
    message = ctypes.create_string_buffer(ERROR_BYTES)
    if status := function(name)(*arguments, message):
        raise BY_STATUS.get(status, Error)(decode(message.value))


class Handle:
    """Owns one of the library's objects, and keeps alive the Python ones that it `needs`."""

    def __init__(self, kind: str, maker: str, *arguments: object, needs: object = None) -> None:
        self._as_parameter_ = c_void_p()
        call(maker, *arguments, ctypes.byref(self._as_parameter_))
        self._free = weakref.finalize(self, _free, kind, self._as_parameter_, needs)
        self._free.atexit = False  # another thread may still be using it

    def abandon(self) -> None:
        self._free.detach()


def _free(kind: str, pointer: c_void_p, needs: object) -> None:
    function(f"{kind}_free")(pointer)


def printed(write: Callable[[int], None]) -> str:
    """What `write` puts in the C stream that it is given."""
    with tempfile.TemporaryFile() as file:
        stream = _libc.fdopen(os.dup(file.fileno()), b"w")
        if not stream:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        try:
            write(stream)
        finally:
            _libc.fclose(stream)
        file.seek(0)
        return decode(file.read())


__version__: str = decode(function("version")())
