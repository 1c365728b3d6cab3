"""A function for each command."""

from __future__ import annotations

import ctypes
import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _keywords as kinds
from ._entries import Entries
from ._errors import FileError, UsageError, public
from ._inputs import Source, is_instance, with_group_columns, with_index_columns, with_time_column
from ._keywords import Path
from ._library import DeviceFn, Handle, call, decode, function, printed
from ._options import encode, refuse_others, settings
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
from ._run import Runner

if TYPE_CHECKING:
    from typing_extensions import Unpack

R = TypeVar("R", bound=Result)


class Job:
    """One call of a function: its input, and its options as the library takes them."""

    def __init__(self, name: str, data: Any, options: Mapping[str, Any], **own: Any) -> None:
        values = {**own, **options}
        for key, value in options.items():
            if isinstance(value, Mapping) and key != "weight":  # only its keys would count
                raise TypeError(f"{key} takes no dict, but was given {value!r}")
        exact = any(values.get(key) is not None for key in ("id", "by", "label"))
        if is_instance(values.get("by"), "pandas", "Series"):
            raise TypeError("by takes the names of columns, not their values")
        if isinstance(values.get("by"), Iterable) and not isinstance(values["by"], str):
            values["by"] = list(values["by"])
        data = with_group_columns(data, values.get("by"))
        against = with_group_columns(values.pop("against", None), values.get("by"))
        self.name = name
        self.source = Source(data, exact)
        self.reference = None if against is None else Source(against, exact)
        model = self.reference or self.source
        for key in ("columns", "exclude", "id", "by", "categorical"):
            if isinstance(values.get(key), Iterable) and not isinstance(values[key], str):
                values[key] = list(map(model.spell_column, values[key]))
        named = [item for key in ("by", "id") for item in settings(key, values.get(key))]
        self.ids = [model.column_name(decode(item)) for item in named]
        label = values.get("label")
        self.label = None if label is None else model.column_name(str(label))
        self.page = values.pop("report", None)
        if self.page:
            check_page(self.page)
            values |= {"report": True, "command_line": spelled_call(name, data, values)}
        self.runner = Runner(values, self.reference)

    def call(self, name: str, *arguments: object) -> None:
        self.runner.run(
            lambda: call(name, self.source.handle, self.runner.options, *arguments), self.source
        )

    def handle(self, maker: str, *arguments: object) -> Handle:
        source, options = self.source, self.runner.options
        return self.runner.run(
            lambda: Handle("result", maker, source.handle, options, *arguments), source
        )

    def result(self, kind: type[R], *arguments: object) -> R:
        entries = Entries(self.handle(self.name, *arguments))
        if self.page and self.page is not True:
            entries.save(self.page)
        reference = self.reference or self.source
        return kind(entries, self.runner.notices, self.source, reference, self.ids, self.label)


def check_page(page: Any) -> None:
    """Before the work, so that a slip does not cost its result."""
    if page is True:
        return
    if not os.fsdecode(page).lower().endswith(".html"):
        raise UsageError(f"report takes True or a name that ends in .html, not {page!r}")
    if not os.access(os.path.dirname(page) or ".", os.W_OK):
        raise FileError(f"cannot write {os.fsdecode(page)}: its folder is absent or read-only")


def checked_output(path: Path, extension: str) -> bytes:
    """Another extension is likely that of a file that is to be kept."""
    if os.path.splitext(os.fsdecode(path))[1].lower() not in ("", extension):
        raise UsageError(f"output takes a name that ends in {extension}, not {path!r}")
    return encode(path)


def temp_folder(options: Mapping[str, Any]) -> str:
    return os.fspath(options.get("temp_dir") or os.environ.get("TMPDIR") or "/var/tmp")


def spelled_call(name: str, data: Any, values: Mapping[str, Any]) -> str:
    shown = repr(os.fspath(data)) if isinstance(data, str | os.PathLike) else "data"
    given = [
        f"{key}={value!r}"
        for key, value in values.items()
        if value is not None and key not in ("quiet", "progress")
    ]
    return f"farout.{name}({', '.join([shown, *given])})"


def emitting_job(name: str, data: Any, options: dict[str, Any], **own: Any) -> Job:
    """A job that writes the input's own rows, with a frame's index among their columns."""
    if is_instance(data, "pandas", "Series"):
        data = data.to_frame()
    index: list[str] = []
    if is_instance(data, "pandas", "DataFrame"):
        data, index = with_index_columns(data)
    if index and options.get("against") is None:  # a reference says which columns count
        role = "id" if options.get("window") else "exclude"
        given: Any = options.get(role)  # the times in an excluded column are not checked
        several = isinstance(given, Iterable) and not isinstance(given, str)
        options[role] = [*index, *(given if several else [] if given is None else [given])]
    job = Job(name, data, options, **own)
    if index and (options.get("names") or (job.reference and job.reference.is_matrix)):
        raise UsageError(
            "the frame's index cannot be written where columns go by position, as with `names` or "
            "an array for `against`; give a frame for `against`, or call reset_index(drop=True)"
        )
    return job


def detect(
    data: Any, k: int | None = None, n: int | None = None, **options: Unpack[kinds.DetectOptions]
) -> Outliers:
    """The `n` rows (30 by default) that lie farthest from their `k` (5) nearest neighbours.

    `data` is a path or a list of paths, a NumPy array or memmap, a pandas or Polars frame, or any
    Arrow stream, and so is `against`. `fraction`, `radius` or `min_score` may take the place of
    `n`, and with `against` so may `false_alarms` or `fdr`. The keywords are the options of
    `farout detect --help`, with `_` for `-`."""
    refuse_others("detect", options, kinds.DetectOptions)
    if options.get("window") and not options.get("names"):  # which must name every column
        against = options.get("against")
        if against is None or is_instance(against, "pandas", "Series", "DataFrame"):
            data, options["against"] = with_time_column(data), with_time_column(against)
    return Job("detect", data, options, k=k, n=n).result(Outliers)


def emit(
    data: Any,
    which: Literal["outliers", "inliers", "unscored", "all"],
    output: Path,
    k: int | None = None,
    n: int | None = None,
    **options: Unpack[kinds.DetectOptions],
) -> Outliers:
    """As `detect`, and writes the input's own rows to the file `output`, as `--emit` does.

    "inliers" needs a cut-off, such as `n` or `false_alarms`. A frame's index comes last."""
    refuse_others("emit", options, kinds.DetectOptions)
    job = emitting_job("emit", data, dict(options), emit=which, k=k, n=n)
    return job.result(Outliers, encode(output))


def score(data: Any, k: int | None = None, **options: Unpack[kinds.ScoreOptions]) -> Scores:
    """Every row's score by its `k` (5) nearest neighbours."""
    refuse_others("score", options, kinds.ScoreOptions)
    return Job("score", data, options, k=k).result(Scores)


def emit_scores(
    data: Any,
    which: Literal["all", "unscored"],
    output: Path,
    k: int | None = None,
    **options: Unpack[kinds.ScoreOptions],
) -> Scores:
    """As `score`, and writes the input's own rows to the file `output`, as `--emit` does.

    "all" adds the column `score`. A frame's index comes before it."""
    refuse_others("emit_scores", options, kinds.ScoreOptions)
    job = emitting_job("emit_scores", data, dict(options), emit=which, k=k)
    return job.result(Scores, encode(output))


def neighbors(
    data: Any, k: int | None = None, **options: Unpack[kinds.NeighborsOptions]
) -> Neighbors:
    """Every row's `k` (5) nearest neighbours, in `data` or in `against`.

    With `radius` it gives all those within that, or the nearest `k` of them if `k` is given."""
    refuse_others("neighbors", options, kinds.NeighborsOptions)
    return Job("neighbors", data, options, k=k).result(Neighbors)


def duplicates(
    data: Any, radius: float | None = None, **options: Unpack[kinds.DuplicatesOptions]
) -> Duplicates:
    """The rows that have an earlier row, or any row of `against`, within `radius` (0)."""
    refuse_others("duplicates", options, kinds.DuplicatesOptions)
    return Job("duplicates", data, options, radius=radius).result(Duplicates)


def emit_duplicates(
    data: Any,
    which: Literal["unique", "duplicates", "unscored", "all"],
    output: Path,
    radius: float | None = None,
    **options: Unpack[kinds.DuplicatesOptions],
) -> Duplicates:
    """As `duplicates`, and writes the input's own rows to the file `output`, as `--emit` does."""
    refuse_others("emit_duplicates", options, kinds.DuplicatesOptions)
    job = emitting_job("emit_duplicates", data, dict(options), emit=which, radius=radius)
    return job.result(Duplicates, encode(output))


def classify(
    data: Any,
    train: Any = None,
    label: str | int | None = None,
    k: int | None = None,
    **options: Unpack[kinds.ClassifyOptions],
) -> Classes:
    """Labels each row as its `k` (5) nearest rows of `train` vote, by their column `label`.

    Without `train` the other rows of `data` vote, and the result also has the columns "given" and
    "agreement": the row's own label, and its share of the votes."""
    refuse_others("classify", options, kinds.ClassifyOptions)
    return Job("classify", data, options, against=train, label=label, k=k).result(Classes)


def density(data: Any, **options: Unpack[kinds.DensityOptions]) -> Densities:
    """The Gaussian density at every row."""
    refuse_others("density", options, kinds.DensityOptions)
    return Job("density", data, options).result(Densities)


def mapper(data: Any, **options: Unpack[kinds.MapperOptions]) -> Network:
    """The Mapper network of the rows."""
    refuse_others("mapper", options, kinds.MapperOptions)
    return Job("mapper", data, options).result(Network)


def subspaces(data: Any, epsilon: float, **options: Unpack[kinds.SubspacesOptions]) -> Clusters:
    """The clusters of rows that span less than `epsilon` in some of the columns."""
    refuse_others("subspaces", options, kinds.SubspacesOptions)
    return Job("subspaces", data, options, epsilon=epsilon).result(Clusters)


def distances(
    data: Any, output: Path | None = None, **options: Unpack[kinds.DistancesOptions]
) -> NDArray[np.floating[Any]]:
    """The matrix of distances between rows, or with `condensed` what SciPy's `pdist` gives.

    With `output` it goes to that NPY file, which may be larger than memory, and is mapped."""
    refuse_others("distances", options, kinds.DistancesOptions)
    job = Job("distances", data, options)
    if output is not None:
        job.handle("distances", checked_output(output, ".npy"))
        return np.load(output, mmap_mode="r")  # type: ignore[no-any-return]
    height, width = job.source.rows, (job.reference or job.source).rows
    if height is None or width is None:  # only reading will tell the size
        with tempfile.TemporaryDirectory(dir=temp_folder(options)) as folder:
            job.handle("distances", encode(f"{folder}/distances.npy"))
            return np.array(np.load(f"{folder}/distances.npy", mmap_mode="r"))
    shape = (height * (height - 1) // 2,) if options.get("condensed") else (height, width)
    matrix = np.empty(shape, np.float32 if options.get("precision") == "float32" else np.float64)
    job.handle("distances_array", matrix.ctypes.data_as(ctypes.c_void_p), matrix.nbytes)
    return matrix


def inspect(data: Any, **options: Unpack[kinds.InspectOptions]) -> dict[str, Any]:
    """The table's format and rows, and each column's type, range, missing share and fate."""
    refuse_others("inspect", options, kinds.InspectOptions)
    job = Job("inspect", data, options)
    handles = (job.source.handle, job.runner.options)

    def describe() -> str:
        return printed(lambda stream: call("inspect", *handles, stream, b"json"))

    return dict(json.loads(job.runner.run(describe, job.source)))


def prepare(data: Any, output: Path, **options: Unpack[kinds.PrepareOptions]) -> None:
    """Cleans the table once, and writes a store that every function reads at once."""
    refuse_others("prepare", options, kinds.PrepareOptions)
    Job("prepare", data, options).call("prepare", checked_output(output, ".farout"))


@public
class Device(NamedTuple):
    name: str  # as `device` takes it
    usable: bool
    description: str  # or why it is not usable


def devices() -> list[Device]:
    """The devices found, and each back end that is built in but finds none."""
    found: list[Device] = []

    def add(context: object, name: bytes, usable: int, description: bytes) -> None:
        found.append(Device(decode(name), bool(usable), decode(description)))

    function("devices")(DeviceFn(add), None)
    return found
