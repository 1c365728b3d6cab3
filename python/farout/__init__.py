"""Exact distance-based outliers of tables far larger than memory, on CPUs and GPUs.

>>> found = farout.detect("sales.csv", k=5, n=30)
>>> found.rows, found.scores, found.to_pandas()

Every command has a function, whose keywords are its options. `KNN` and `LOF` stand in for PyOD's,
and `NearestNeighbors`, `KNeighborsClassifier`, `KNeighborsTransformer` and
`RadiusNeighborsTransformer` for scikit-learn's. These estimators need scikit-learn.
"""

import importlib

TYPE_CHECKING = False  # importing typing would slow the start of the command
if TYPE_CHECKING:
    from ._commands import (
        Device,
        classify,
        density,
        detect,
        devices,
        distances,
        duplicates,
        emit,
        emit_duplicates,
        emit_scores,
        inspect,
        mapper,
        neighbors,
        prepare,
        score,
        subspaces,
    )
    from ._detectors import KNN, LOF
    from ._errors import (
        DataError,
        DeviceError,
        Error,
        FileError,
        GuardError,
        OutOfMemoryError,
        UsageError,
    )
    from ._library import __version__
    from ._neighbors import KNeighborsClassifier, NearestNeighbors
    from ._results import (
        Classes,
        Clusters,
        Densities,
        Duplicates,
        Neighbors,
        Network,
        Outliers,
        Result,
        Scores,
    )
    from ._transformers import KNeighborsTransformer, RadiusNeighborsTransformer

__all__ = [
    "KNN",
    "LOF",
    "Classes",
    "Clusters",
    "DataError",
    "Densities",
    "Device",
    "DeviceError",
    "Duplicates",
    "Error",
    "FileError",
    "GuardError",
    "KNeighborsClassifier",
    "KNeighborsTransformer",
    "NearestNeighbors",
    "Neighbors",
    "Network",
    "OutOfMemoryError",
    "Outliers",
    "RadiusNeighborsTransformer",
    "Result",
    "Scores",
    "UsageError",
    "__version__",
    "classify",
    "density",
    "detect",
    "devices",
    "distances",
    "duplicates",
    "emit",
    "emit_duplicates",
    "emit_scores",
    "inspect",
    "mapper",
    "neighbors",
    "prepare",
    "score",
    "subspaces",
]

# Names load when first used, from the lightest module up: the command then needs no NumPy, and the
# functions no scikit-learn.
_MODULES = ("_errors", "_library", "_results", "_commands")
_ESTIMATORS = {
    "KNN": "_detectors",
    "LOF": "_detectors",
    "KNeighborsClassifier": "_neighbors",
    "NearestNeighbors": "_neighbors",
    "KNeighborsTransformer": "_transformers",
    "RadiusNeighborsTransformer": "_transformers",
}


def _unavailable(name: str, cause: ImportError) -> type:
    """A class that raises only when it is used, so that `import *`, help and hasattr work."""
    message = f"farout.{name} needs scikit-learn 1.6 or later: pip install 'farout[sklearn]'"

    def refuse(*arguments: object, **keywords: object) -> None:
        raise ImportError(message) from cause

    return type(name, (), {"__new__": refuse, "__doc__": message})


def _estimator_class(name: str) -> object:
    try:
        module = importlib.import_module(f"{__name__}.{_ESTIMATORS[name]}")
    except ImportError as error:
        if (error.name or "").partition(".")[0] not in ("scipy", "sklearn"):
            raise
        return _unavailable(name, error)
    return globals().setdefault(name, getattr(module, name))


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _ESTIMATORS:
            return _estimator_class(name)
        for module in _MODULES if name in __all__ else ():
            names = vars(importlib.import_module(f"{__name__}.{module}"))
            if name in names:
                return globals().setdefault(name, names[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
