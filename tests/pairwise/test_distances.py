"""The commands distances and density: their files, their refusals, and prepared stores."""

import io
import json
import resource
import signal

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist


@pytest.fixture
def table(tmp_path):
    values = np.random.default_rng(0).standard_normal((700, 5))
    np.save(tmp_path / "table.npy", values)
    return values


def test_files_larger_than_memory(farout, tmp_path, table):
    np.save(tmp_path / "few.npy", table[:9])
    out, stats = tmp_path / "out.npy", tmp_path / "stats.json"
    for flags, truth, dtype in [
        ([], cdist(table, table), np.float64),
        (["--condensed", "--precision", "float32"], pdist(table), np.float32),
        (["--against", tmp_path / "few.npy"], cdist(table, table[:9]), np.float64),
    ]:
        words = [tmp_path / "table.npy", "--memory", "1M", "-o", out, "--stats", stats, *flags]
        assert farout("distances", *words).stdout == ""
        found = np.load(out)
        assert (found.shape, found.dtype) == (truth.shape, dtype)
        assert out.stat().st_size == 128 + found.nbytes
        np.testing.assert_allclose(found, truth, rtol=1e-12 if dtype is np.float64 else 1e-5)
        assert json.loads(stats.read_text())["peak_memory"] <= 1 << 20


@pytest.mark.parametrize("memory", ["1M", "1G"])
def test_a_shuffled_store_gives_what_its_source_does(farout, tmp_path, memory):
    values = np.random.default_rng(0).standard_normal((500, 80))
    values[[0, 250, 499], 2] = np.nan
    source, store, out = (tmp_path / name for name in ["in.npy", "in.farout", "out.npy"])
    np.save(source, values)
    farout("prepare", source, "--shuffle", 1, "-o", store)
    for flags in [[], ["--against", store]]:
        farout("distances", store, "--memory", memory, "-o", out, *flags)
        np.testing.assert_allclose(np.load(out), cdist(values, values), rtol=1e-12)
    densities = [farout("density", path, "--memory", memory).stdout for path in (source, store)]
    first, second = (np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1) for text in densities)
    assert len(first) == 497
    np.testing.assert_allclose(first, second, rtol=1e-6)


def test_density_carries_ids_and_names_its_bandwidth(farout):
    done = farout("density", "-", "--id", "name", input="name,x\na,0.5\nb,4.5\n")
    header, *lines = (line.split(",") for line in done.stdout.splitlines())
    assert header == ["row", "density", "name"]
    assert [(row, name) for row, _, name in lines] == [("0", "a"), ("1", "b")]
    assert float(lines[0][1]) == pytest.approx(1 + np.exp(-2), rel=1e-6)
    assert "the bandwidth is 2," in done.stderr


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("distances table.npy", "needs -o"),
        ("distances table.npy -o out.csv", ".npy"),
        ("distances table.npy -o /dev/stdout", "regular file"),
        ("distances table.npy -o table.npy", "will not be overwritten"),
        ("distances table.npy --against other.npy -o other.npy", "will not be overwritten"),
        ("distances table.npy -o out.npy --stats out.npy", "both name"),
        ("distances table.npy --against other.npy --condensed -o out.npy", "--condensed"),
        ("distances table.npy --precision float16 -o out.npy", "float64|float32"),
        ("density table.npy --bandwidth 0", "above 0"),
        ("density table.npy --against other.npy", "does not take"),
    ],
)
def test_bad_usage(farout, tmp_path, words, complaint):
    np.save(tmp_path / "other.npy", np.eye(5))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert complaint in farout(*words.split(), status=2, cwd=tmp_path).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_failure_leaves_the_old_file(farout, tmp_path, table):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    out = tmp_path / "out.npy"
    out.write_text("old")
    words = ["distances", tmp_path / "table.npy", "-o", out]
    assert "out.npy" in farout(*words, status=1, preexec_fn=limit_files).stderr
    table[690] = 0
    np.save(tmp_path / "table.npy", table)
    assert "row 690" in farout(*words, "--metric", "cosine", "--memory", "1M", status=1).stderr
    assert out.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2
