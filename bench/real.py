"""Real tables. Some are fetched; docs/benchmarks.md lists the others' sources."""

import gzip
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from synthetic import Array

EMBED = Path(__file__).resolve().parent.parent / "examples" / "embed.py"
TYCHO_IDS_AND_FLAGS = {0, 1, 22, 23, 30}


def zscore(table: Array) -> Array:
    table = table.astype(float)
    spread = table.std(0)
    return np.asarray((table - table.mean(0)) / np.where(spread > 0, spread, 1))


def apt_get(work: Path, *words: str) -> None:
    """Runs apt-get in `work`, on a private index that lists source packages too."""
    sources = Path("/etc/apt/sources.list.d/debian.sources").read_text()
    (work / "lists" / "partial").mkdir(parents=True)
    (work / "parts").mkdir()
    (work / "parts" / "debian.sources").write_text(
        re.sub(r"^Types:.*$", "Types: deb deb-src", sources, flags=re.M)
    )
    apt = ["apt-get", "-qq", "-oAPT::Sandbox::User=root", "-oDir::Cache::pkgcache="]
    apt += [f"-oDir::State::Lists={work}/lists", f"-oDir::Etc::SourceParts={work}/parts"]
    for command in (["update"], list(words)):
        subprocess.run(apt + command, cwd=work, check=True)


def tycho(_sources: Path) -> Array:
    import pandas as pd

    numeric = [column for column in range(32) if column not in TYCHO_IDS_AND_FLAGS]
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        apt_get(work, "source", "--download-only", "tycho2")
        subprocess.run(["tar", "-xf", next(work.glob("*.orig.tar.*"))], cwd=work, check=True)
        table = pd.concat(
            pd.read_csv(part, sep="|", header=None, skipinitialspace=True, usecols=numeric)
            for part in sorted(work.glob("tyc2.dat.*"))
        )
    return np.clip(zscore(table.dropna().to_numpy(float)), -5, 5)


def fashion(_sources: Path) -> Array:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        apt_get(work, "download", "dataset-fashion-mnist")
        subprocess.run(["dpkg", "-x", next(work.glob("*.deb")), work], check=True)
        images = next(work.rglob("train-images-idx3-ubyte.gz")).read_bytes()
    return np.frombuffer(gzip.decompress(images), "u1", offset=16).reshape(-1, 784)


def unit_rows(table: Array) -> Array:
    lengths = np.linalg.norm(table, axis=1, keepdims=True)
    return np.asarray(table[lengths[:, 0] > 0] / lengths[lengths[:, 0] > 0])


def glosses(_sources: Path) -> Array:
    """Takes some minutes."""
    import pandas as pd

    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        apt_get(work, "download", "wordnet-base")
        subprocess.run(["dpkg", "-x", next(work.glob("*.deb")), work], check=True)
        entries = "".join(path.read_text() for path in sorted(work.rglob("data.*")))
        # An entry ends with its definition, and then examples in quotes.
        definitions = re.findall(r' \| (.*?)(?:; ".*)?$', entries, re.M)
        (work / "glosses.txt").write_text("".join(f"{text.strip()}\n" for text in definitions))
        embed = [sys.executable, str(EMBED), "glosses.txt", "glosses.parquet", "--tokens", "32"]
        subprocess.run(embed, cwd=work, check=True)
        return np.stack(pd.read_parquet(work / "glosses.parquet")["embedding"])


def words(_sources: Path) -> Array:
    with tempfile.TemporaryDirectory() as name:
        install = ["micromamba", "create", "--quiet", "--yes", "--no-deps", "-c", "conda-forge"]
        subprocess.run(
            [*install, "-p", f"{name}/model", "spacy-model-en_core_web_lg=3.8.0"], check=True
        )
        return unit_rows(np.load(next(Path(name).rglob("vocab/vectors"))))


def kdd_unscaled(sources: Path) -> Array:
    import pandas as pd

    table = pd.read_csv(sources / "kddcup.data_10_percent.gz", header=None)
    return np.asarray(table.select_dtypes("number"), float)


# Each takes the folder of downloaded files.
TABLES: dict[str, Callable[[Path], Array]] = {
    "tycho": tycho,
    "fashion": fashion,
    "glosses": glosses,
    "words": words,
    "kdd": lambda sources: zscore(kdd_unscaled(sources)),
    "kdd-unscaled": kdd_unscaled,
    "cover": lambda sources: zscore(np.load(sources / "cover.npz")["X"]),
    "http": lambda sources: zscore(np.load(sources / "http.npz")["X"]),
}
