"""Finds the compiled parts. The command starts through here, so it imports little."""

import importlib.util
import os
import sys


def native_folder() -> str:
    """The folder of the library and the command. In a checkout that is the build's."""
    folders = sys.modules["farout"].__path__  # an editable install has two
    for folder in folders:
        if os.path.exists(f"{folder}/lib/libfarout.so"):
            return f"{folder}/lib"
    command = os.environ.get("FAROUT") or f"{folders[0]}/../../build/farout"
    return os.path.dirname(os.path.realpath(command))


def distant_pyarrow() -> str | None:
    """The folder of pyarrow, unless it is beside this package, where the Parquet reader looks."""
    package = os.path.dirname(native_folder())
    if not os.path.exists(f"{package}/lib/farout-arrow.so"):
        return None
    if os.path.isdir(f"{os.path.dirname(package)}/pyarrow"):
        return None
    found = importlib.util.find_spec("pyarrow")
    return os.path.dirname(found.origin) if found and found.origin else None
