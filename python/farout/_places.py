"""Finds the compiled parts. The command starts through here, so it imports little."""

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
