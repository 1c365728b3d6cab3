"""Each function's keywords, for type checkers and for refusing the others.

They are the command's options, with `_` for `-`, and come in the same groups."""

import difflib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from ._errors import UsageError
from ._library import Handle, call

Path: TypeAlias = str | os.PathLike[str]
Columns: TypeAlias = str | int | Iterable[str | int]
Size: TypeAlias = str | int  # "4G", or bytes
ProgressFn: TypeAlias = Callable[[str, str, int, int], object]  # phase, unit, done, total
ScoreKind: TypeAlias = Literal["kth", "mean", "median", "sum"]


class TableOptions(TypedDict, total=False):
    columns: Columns | None
    exclude: Columns | None
    id: Columns | None
    categorical: Columns | None
    names: str | Iterable[str] | None
    derive: str | Sequence[str] | None
    where: str | Sequence[str] | None
    scale: Literal["auto", "none", "zscore", "minmax", "robust"] | None
    clip: float | None
    max_missing: float
    missing: Literal["drop", "mean", "error"]
    na: str | float | Iterable[str | float] | None
    format: str | None
    dataset: str | int | None
    delimiter: str | None
    header: bool | None
    decimal: Literal["point", "comma"] | None
    skip_lines: int
    memory: Size | None
    threads: int | None
    temp_dir: Path | None
    drop_cache: bool
    quiet: bool
    progress: ProgressFn | None


class PrepareOptions(TableOptions, total=False):
    shuffle: int | None


class DeviceOptions(TableOptions, total=False):
    device: str
    device_memory: Size | None


class ResultOptions(DeviceOptions, total=False):
    raw_text: bool


class MetricOptions(ResultOptions, total=False):
    metric: str


class TuningOptions(TypedDict, total=False):
    algorithm: str
    estimate: str | None
    estimates: int | None
    sample_rows: int | None
    seed: int
    batch_rows: int | None
    neighbor_rows: int | None
    buffer_rows: int | None
    candidate_batches: int
    sample_batches: int
    ranked_batches: int
    inlier_share: float
    partition_rows: int
    optimizations: str | Sequence[str]


class DetectOptions(MetricOptions, TuningOptions, total=False):
    fraction: float | None
    radius: float | None
    min_score: float | None
    score: ScoreKind
    against: Any
    threshold_hint: float | None
    checkpoint: Path | None
    window: int | None
    exclusion: int | None
    no_normalize: bool
    explain: bool
    report: Path | bool | None
    max_outliers: float | None
    max_dropped: float | None


class NeighborsOptions(MetricOptions, total=False):
    against: Any


class ScoreOptions(NeighborsOptions, total=False):
    score: ScoreKind | Literal["lof"]


class ClassifyOptions(MetricOptions, total=False):
    weights: Literal["uniform", "distance"]
    select_k: bool


class DistancesOptions(DeviceOptions, total=False):
    metric: str
    against: Any
    condensed: bool
    precision: Literal["float64", "float32"]


class DensityOptions(MetricOptions, total=False):
    bandwidth: float | None
    log: bool


class MapperOptions(MetricOptions, total=False):
    lens: str | Sequence[str] | None
    k: int | None
    bandwidth: float | None
    intervals: int
    overlap: float
    cover: Literal["uniform", "equal-count"]
    epsilon: float | None
    min_points: int | None
    report: Path | bool | None


class SubspacesOptions(ResultOptions, total=False):
    tau: int
    min_dims: int
    no_dbscan: bool
    dbscan_radius: float | None
    method: str
    max_work: float | None
    max_units: float | None
    report: Path | bool | None


def refuse_others(function: str, given: Mapping[str, object], allowed: type) -> None:
    for name in given:
        if name not in allowed.__annotations__:
            near = difflib.get_close_matches(name, allowed.__annotations__, 1, 0.7)
            hint = f"; did you mean {near[0]!r}?" if near else ""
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


LISTS = {"columns", "exclude", "id", "categorical", "na", "lens", "where", "derive"}


def settings(name: str, value: object) -> list[bytes]:
    if value is None:
        return []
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
