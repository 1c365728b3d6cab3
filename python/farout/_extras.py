"""Imports the packages that only some calls need, and that pip therefore does not bring."""

import importlib
from typing import Any

EXTRAS = {"matplotlib": "plot", "pandas": "pandas", "polars": "polars", "pyarrow": "arrow"}


def import_extra(module: str) -> Any:
    package = module.partition(".")[0]
    try:
        importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        advice = f"this needs {package}: pip install 'farout[{EXTRAS[package]}]'"
        raise ModuleNotFoundError(advice, name=package) from None
    return importlib.import_module(module)
