"""What the functions return."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from . import _stored, _views
from ._entries import Entries
from ._errors import UsageError, public
from ._extras import import_extra
from ._inputs import Source
from ._keywords import Path

SHOWN_ENTRIES = 30


def retyped(texts: NDArray[Any], arrow_type: Any) -> NDArray[Any]:
    """The library gives ids and labels as text. Those that were numbers become numbers again."""
    if arrow_type is float:  # a column of an array, which needs no pyarrow
        return np.array([float(text or "nan") for text in texts])
    pa = import_extra("pyarrow")
    if pa.types.is_dictionary(arrow_type):
        arrow_type = arrow_type.value_type
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    if not any(is_kind(arrow_type) for is_kind in kinds):
        return texts
    values = pa.array([text or None for text in texts], pa.string()).cast(arrow_type)
    if values.null_count and not pa.types.is_floating(arrow_type):  # NaN would cost digits
        return np.array(values.to_pylist(), object)
    return np.array(values.to_numpy(zero_copy_only=False))


def is_temporal(arrow_type: Any) -> bool:
    return str(arrow_type).startswith(("timestamp", "date", "time", "duration"))


def id_types(
    columns: tuple[str, ...], source: Source, reference: Source, ids: list[str]
) -> dict[str, Any]:
    """Arrow's type for each column that copies one of the `ids`."""
    types = {}
    for name in ids:
        shadowed = f"id_{name}" in columns  # by one of the result's own
        for column in columns:
            if re.fullmatch(rf"(neighbor_(\d+_)?|original_){re.escape(name)}", column):
                types[column] = reference.types.get(name)
        for prefix in ("id_" if shadowed else "", "first_", "last_"):
            types[prefix + name] = source.types.get(name)
    return types


def copied_columns(entries: Entries, source: Source) -> list[str]:
    """The frame's columns that the result has, among them ids that the library chose by itself."""
    if source.is_matrix or not source.types:
        return []
    return [
        name
        for field in entries.batches().schema
        for name in (field.name, field.name.removeprefix("id_"))
        if name in source.types and str(field.type) not in ("string", "large_string")
    ]


@public
class Result:
    """A list of entries, with the columns that the command of the same name writes.

    `result["row"]` is one column as an array, and `columns` names them all. `stats` is what
    `--stats` writes, and `notices` what the run said."""

    _derived: ClassVar[tuple[str, ...]] = ()  # cached properties that a pickle must hold

    def __init__(
        self,
        entries: Entries,
        notices: list[str],
        source: Source,
        reference: Source,
        ids: list[str],
        label: str | None,
    ) -> None:
        self.columns = tuple(entries.names)
        self.stats = entries.stats
        self.notices = notices
        self._entries: Entries | None = entries
        self._count = entries.count
        self._arrays: dict[str, NDArray[Any]] = {}
        self._indexes = {"row": source.index, "neighbor": reference.index}
        if isinstance(self, Outliers):
            ids = [*ids, *copied_columns(entries, source)]
        self._types = id_types(self.columns, source, reference, ids)
        if label is not None:
            self._types["label"] = reference.types.get(label)
            if reference is source:
                self._types["given"] = self._types["label"]

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """Each entry as a tuple, whose `_fields` tell pandas the names of the columns."""
        entry = type("Entry", (tuple,), {"__slots__": (), "_fields": self.columns})
        return map(entry, zip(*(self[name].tolist() for name in self.columns), strict=True))

    def __contains__(self, column: object) -> bool:
        return column in self.columns

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self.columns:
            raise KeyError(f"no column {column!r}; there are {', '.join(self.columns)}")
        if column not in self._arrays:
            self._arrays[column] = self._head(column, len(self))
        return self._arrays[column]

    def _head(self, column: str, count: int) -> NDArray[Any]:
        if column in self._arrays:
            return self._arrays[column][:count]
        values = self._live().read(column, count)
        kind = self._types.get(column)
        return retyped(values, kind) if values.dtype == object and kind else values

    def _live(self) -> Entries:
        if not self._entries:
            raise UsageError("a result from a pickle has only its columns; use to_pandas()")
        return self._entries

    @property
    def rows(self) -> NDArray[np.int64]:
        """Positions in the input, from 0."""
        return self["row"]

    @property
    def index(self) -> Any:
        """The same rows as a pandas frame's index labels them. For other inputs it is `rows`."""
        labels = self._indexes["row"]
        return self.rows if labels is None else labels[self.rows]

    def to_pandas(self) -> Any:
        """Every column. If the input was a pandas frame, each entry has its row's index."""
        frame = import_extra("pandas").DataFrame({name: self[name] for name in self.columns})
        types = self._types if self._entries else {}  # a pickle has none
        times = [name for name in self.columns if is_temporal(types.get(name))]
        if times:  # so that the frame can be merged with its input
            frame[times] = self.to_arrow().select(times).to_pandas()
        if self._indexes["row"] is not None:
            frame.index = self._indexes["row"][self["row"]]
        return frame

    def _with_labels(self, frame: Any, column: str) -> Any:
        """Adds the labels of a column of the reference's rows, if that is a pandas frame."""
        labels = self._indexes["neighbor"]
        if labels is not None and f"{column}_index" not in self.columns:
            frame[f"{column}_index"] = labels[self[column]].to_numpy()
        return frame

    def _batches(self) -> Any:
        if self._entries:
            return self._entries.batches()
        pa = import_extra("pyarrow")
        columns = {name: pa.array(self[name], from_pandas=True) for name in self.columns}
        return pa.table(columns).to_reader()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream of every column, made a batch at a time as it is read."""
        return self._batches().__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> Any:
        """Every column in a pyarrow table, where ids and labels have their types."""
        return self._batches().read_all()

    def to_polars(self) -> Any:
        """The same as a Polars frame."""
        return import_extra("polars").DataFrame(self)

    def to_text(self, format: str = "csv") -> str:
        """What the command prints with this `--output-format`."""
        return self._live().print(format)

    def save(self, path: Path) -> None:
        """As the command's `-o`: the extension names the format."""
        self._live().save(path)

    def _view(self) -> tuple[str, list[tuple[str, list[Any]]], int]:
        count = min(len(self), SHOWN_ENTRIES)
        shown = [(name, self._head(name, count).tolist()) for name in self.columns]
        if (labels := self._indexes["row"]) is not None:
            shown.insert(0, (str(labels.name or ""), list(labels[self._head("row", count)])))
        size = "{rows:,} by {columns:,} table, on {device}".format_map(self.stats)
        title = f"{type(self).__name__} of a {size}"
        return title, shown, len(self) - count

    def __repr__(self) -> str:
        return _views.as_text(*self._view())

    def _repr_html_(self) -> str:
        return _views.as_html(*self._view(), self.notices)

    def __getstate__(self) -> dict[str, Any]:
        kept = ("columns", "stats", "notices", "_count", "_indexes", *self._derived)
        arrays = {"_arrays": {name: self[name] for name in self.columns}}
        return _stored.pack({name: getattr(self, name) for name in kept} | arrays)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_stored.unpack(state), _entries=None)


@public
class Outliers(Result):
    """In order of score, highest first."""

    @property
    def scores(self) -> NDArray[np.float64]:
        return self["score"]

    @property
    def p_values(self) -> NDArray[np.float64]:
        """If the run was given `p_values`, `false_alarms` or `fdr`."""
        return self["p"]

    def plot(self, ax: Any = None) -> Any:
        """Draws score against rank, and returns Matplotlib's axes."""
        return _views.plot_ranks(ax, self.scores, self.index)


@public
class Scores(Result):
    @property
    def scores(self) -> NDArray[np.float64]:
        return self["score"]

    @property
    def p_values(self) -> NDArray[np.float64]:
        """If the run was given `p_values`."""
        return self["p"]

    def plot(self, ax: Any = None) -> Any:
        """Draws a histogram, and returns Matplotlib's axes."""
        return _views.plot_histogram(ax, self.scores, "score")


@public
class Densities(Result):
    @property
    def densities(self) -> NDArray[np.float64]:
        return self["density"]

    def plot(self, ax: Any = None) -> Any:
        """Draws a histogram, and returns Matplotlib's axes."""
        return _views.plot_histogram(ax, self.densities, "density")


@public
class Neighbors(Result):
    """`rows`, `neighbors` and `distances` have a line for each row kept; the columns have k.

    With a radius, all three are flat, with an item for each pair."""

    def _lines(self, column: str) -> NDArray[Any]:
        return self[column] if "radius" in self.stats else self[column].reshape(-1, self.stats["k"])

    @property
    def rows(self) -> NDArray[np.int64]:
        return self["row"] if "radius" in self.stats else self["row"][:: self.stats["k"]]

    @property
    def neighbors(self) -> NDArray[np.int64]:
        return self._lines("neighbor")

    @property
    def distances(self) -> NDArray[np.float64]:
        return self._lines("distance")

    def to_pandas(self) -> Any:
        """If the neighbours are rows of a pandas frame, `neighbor_index` has their labels."""
        return self._with_labels(super().to_pandas(), "neighbor")

    def plot(self, ax: Any = None) -> Any:
        """Draws a histogram of the k-th distances, or of all in a radius, and returns the axes."""
        if "radius" in self.stats:
            return _views.plot_histogram(ax, self.distances, "distance")
        return _views.plot_histogram(ax, self.distances[:, -1], "distance to the k-th neighbour")


@public
class Duplicates(Result):
    """The rows that repeat another, in order."""

    @property
    def originals(self) -> NDArray[np.int64]:
        """Positions in the input, or in `against`."""
        return self["original"]

    @property
    def distances(self) -> NDArray[np.float64]:
        return self["distance"]

    def to_pandas(self) -> Any:
        """If the originals are rows of a pandas frame, `original_index` has their labels."""
        return self._with_labels(super().to_pandas(), "original")

    def plot(self, ax: Any = None) -> Any:
        """Draws a histogram of the distances, and returns Matplotlib's axes."""
        return _views.plot_histogram(ax, self.distances, "distance to the original")


@public
class Classes(Result):
    @property
    def labels(self) -> NDArray[Any]:
        return self["label"]

    @property
    def given(self) -> NDArray[Any]:
        """Each row's own label, if there was no `train`."""
        return self["given"]

    @property
    def agreement(self) -> NDArray[np.float64]:
        """The share of the votes that went to the row's own label, if there was no `train`."""
        return self["agreement"]

    def plot(self, ax: Any = None) -> Any:
        """Draws how many rows got each label, and returns Matplotlib's axes."""
        return _views.plot_counts(ax, self.labels, "label")


@public
class Network(Result):
    """A Mapper network. The columns list each node's rows."""

    _derived = ("_graph",)

    @cached_property
    def _graph(self) -> dict[str, Any]:
        return dict(json.loads(self.to_text("json")))

    @property
    def nodes(self) -> dict[str, list[int]]:
        """Each node's rows, by its name."""
        return dict(self._graph["nodes"])

    @property
    def links(self) -> dict[str, list[str]]:
        """The nodes that share rows with each."""
        return dict(self._graph["links"])

    def plot(self, ax: Any = None) -> Any:
        """Draws the network, and returns Matplotlib's axes."""
        return _views.plot_network(ax, self.nodes, self.links)


@public
class Clusters(Result):
    """Subspace clusters. The columns list each one's rows."""

    _derived = ("clusters",)

    @cached_property
    def clusters(self) -> list[dict[str, Any]]:
        """Each has its "dims" and its "rows"."""
        return [json.loads(line) for line in self.to_text("jsonl").split("\n") if line]

    def plot(self, ax: Any = None) -> Any:
        """Draws each cluster's rows against its dimensions, and returns Matplotlib's axes."""
        return _views.plot_clusters(ax, self.clusters)
