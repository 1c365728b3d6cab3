"""Checks keywords, and spells their values as the library's options."""

import difflib
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._errors import UsageError
from ._keywords import LISTS
from ._library import Handle, call

EMITTERS = {"detect": "emit", "score": "emit_scores", "duplicates": "emit_duplicates"}


def refuse_others(function: str, given: Mapping[str, object], allowed: type) -> None:
    for name in given:
        if name not in allowed.__annotations__:
            near = difflib.get_close_matches(name, allowed.__annotations__, 1, 0.7)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            if name == "emit" and function in EMITTERS:
                hint = f"; call {EMITTERS[function]}(data, which, output)"
            raise TypeError(f"{function}() takes no option {name!r}{hint}")


def encode(text: str | bytes | os.PathLike[Any]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise UsageError(f"{text!r} has a NUL character in it")
    return encoded


def spell(name: str, value: object) -> bytes:
    """The value as the command line would have it."""
    if isinstance(value, bool | np.bool_):
        return b"yes" if value else b"no"
    if isinstance(value, int | np.integer):
        return b"%d" % int(value)
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0").encode()
    if isinstance(value, str | bytes | os.PathLike):
        return encode(value)
    raise TypeError(f"{name} cannot be {value!r}")


def settings(name: str, value: object) -> list[bytes]:
    if value is None:
        return []
    if name == "weight" and hasattr(value, "items"):  # a dict, or a pandas Series
        return [spell(name, column) + b"=" + spell(name, by) for column, by in value.items()]
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return [spell(name, value)]
    items = [spell(name, item) for item in value]
    if name in ("names", "optimizations"):  # these do not grow
        return [b",".join(items)]
    if name not in LISTS:
        raise TypeError(f"{name} takes one value, not {value!r}")
    if name == "columns" and not items:  # to the library, no list means every column
        raise UsageError("columns is empty")
    if b"" in items:  # it would clear the list
        raise UsageError(f"{name} has an empty item")
    return items


def make_options(values: Mapping[str, object], needs: object) -> Handle:
    """None leaves an option at its default."""
    options = Handle("options", "options_new", needs=needs)
    for name, value in values.items():
        for setting in settings(name, value):
            call("options_set", options, name.replace("_", "-").encode(), setting)
    return options
