"""Gives the build back end the package's version and dependencies."""

import re
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any


def version() -> str:
    header = Path(__file__).parent.parent / "include" / "farout.h"
    return str(re.findall(r'#define FAROUT_VERSION "(.+)"', header.read_text())[0])


def pyarrow() -> str:
    """The Parquet reader links pyarrow's libraries, whose names carry its first two numbers."""
    try:
        major, minor = metadata.version("pyarrow").split(".")[:2]
    except metadata.PackageNotFoundError:
        return "pyarrow>=15"
    return f"pyarrow=={major}.{minor}.*"


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    return {"version": version(), "dependencies": [*settings["requires"], pyarrow()]}


def dynamic_wheel(settings: Mapping[str, Any]) -> dict[str, bool]:
    return {"dependencies": True}
