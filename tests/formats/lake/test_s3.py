"""s3:// inputs. rclone serves a folder on loopback and checks the keys, which are made up; a proxy
in front of it drops connections and replaces objects."""

import gzip
import http.client
import http.server
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

ROOT = Path(__file__).resolve().parents[3]
KEY, SECRET, TOKEN = "made-up-key", "made-up-secret", "made-up-token"


@pytest.fixture(scope="session")
def server(farout, tmp_path_factory):
    """The folder whose subfolders are the buckets, and the port."""
    rclone = shutil.which("rclone", path=f"{ROOT}/.s3-server/bin:{os.environ['PATH']}")
    if not rclone or not farout.path.with_name("farout-s3.so").exists():
        pytest.skip("S3 needs its module, and the server of scripts/setup.sh extras")
    folder = tmp_path_factory.mktemp("buckets")
    words = [rclone, "serve", "s3", folder, "--addr", "127.0.0.1:0", "--config", "", "--read-only"]
    words += ["--auth-key", f"{KEY},{SECRET}", "--dir-cache-time", "0s"]
    log = tmp_path_factory.mktemp("server") / "log"
    with log.open("w") as file, subprocess.Popen(words, stderr=file, env={}) as process:
        while not (port := re.search(r"127\.0\.0\.1:(\d+)/", log.read_text())):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.02)
        yield folder, int(port[1])
        process.kill()


@pytest.fixture
def bucket(server, monkeypatch):
    """The folder that is s3://bucket, with the variables that reach it and nothing else."""
    folder, port = server
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {"ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET, "SESSION_TOKEN": TOKEN}
    variables |= {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "EC2_METADATA_DISABLED": "true"}
    variables |= {"CONFIG_FILE": os.devnull, "SHARED_CREDENTIALS_FILE": os.devnull}
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    (folder / "bucket").mkdir()
    yield folder / "bucket"
    shutil.rmtree(folder / "bucket")


class Relay(http.server.BaseHTTPRequestHandler):
    """Passes a request on. The server's `before` sees it first, and may have the answer cut."""

    def do_GET(self):
        cut = self.server.before(self.command, self.path)
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        upstream.request(self.command, self.path, headers=dict(self.headers))
        answer = upstream.getresponse()
        body = answer.read()
        upstream.close()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name not in ("Transfer-Encoding", "Content-Length") or self.command == "HEAD":
                self.send_header(name, value)
        if self.command == "GET":
            self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    do_HEAD = do_GET


@pytest.fixture
def proxy(server, bucket, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        relay.upstream = server[1]
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.server_port}")
        yield relay
        relay.shutdown()


@pytest.fixture
def hive(bucket, rows):
    table = rows(0, 60, place=["a b+c", "é/%", None] * 20, n=[2, 10] * 30)
    options = {"format": "parquet", "partitioning_flavor": "hive"}
    ds.write_dataset(table, bucket / "hive", partitioning=["place", "n"], **options)
    (bucket / "hive/_SUCCESS").touch()
    return table


@pytest.fixture
def agree(farout, bucket):
    """Checks that S3 gives what the same files give from disk, and returns that."""

    def compare(path, *words):
        remote = farout("detect", f"s3://bucket/{path}", *words).stdout
        assert remote == farout("detect", bucket / path, *words).stdout
        assert remote.count("\n") > 1
        return remote

    return compare


def test_hive_and_delta(agree, emitted, refuse, bucket, hive):
    agree("hive", "--id", "place,n", "--where", "n > 5")
    assert emitted("s3://bucket/hive/").to_pydict() == hive.to_pydict()

    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(bucket / "delta", hive, partition_by=["place"])
    deltalake.DeltaTable(bucket / "delta").create_checkpoint()
    deltalake.DeltaTable(bucket / "delta").delete("id >= 50")
    assert emitted("s3://bucket/delta").to_pydict() == hive[:50].to_pydict()
    assert "s3://bucket/delta is a Delta table" in refuse("s3://bucket")
    (bucket / "hive/.hoodie").mkdir()
    (bucket / "hive/.hoodie/hoodie.properties").write_text("a=b")
    assert "s3://bucket/hive is a Hudi table" in refuse("s3://bucket/hive")


def test_objects_of_each_format(agree, bucket, rows):
    table = rows(0, 70_000)  # more than is fetched at once
    pq.write_table(table, bucket / "t.parquet", row_group_size=30_000)
    feather.write_feather(table, bucket / "t.arrow")
    np.save(bucket / "t.npy", np.column_stack(table.columns))
    pyarrow.csv.write_csv(table, bucket / "t.csv")
    (bucket / "t.csv.gz").write_bytes(gzip.compress((bucket / "t.csv").read_bytes(), 1))
    words = ["--columns", "1,2", "--scale", "none", "-n", 5]
    assert len({agree(path.name, *words) for path in bucket.iterdir()}) == 1


def test_a_listing_of_several_pages(agree, proxy, bucket, rows):
    (bucket / "t").mkdir()
    for i in range(1100):
        (bucket / f"t/_{i}.crc").touch()
    for i, name in enumerate(["A", "part-2", "part-10"]):
        pq.write_table(rows(10 * i, 10), bucket / f"t/{name}.parquet")
    paths = []
    proxy.before = lambda _, path: paths.append(path)
    assert agree("t").count("\n") == 31
    assert any("continuation-token" in path for path in paths)


def test_dropped_connections(agree, refuse, proxy, bucket, rows):
    (bucket / "t").mkdir()
    pq.write_table(rows(0, 70_000), bucket / "t/part.parquet")
    gets = []
    proxy.before = lambda method, _: method == "GET" and (gets.append(1) or len(gets) % 2 == 1)
    agree("t", "-n", 5)
    proxy.before = lambda method, path: method == "GET" and path.endswith(".parquet")
    message = refuse("s3://bucket/t")
    assert "cannot read s3://bucket/t/part.parquet" in message
    assert "check the network" in message


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_an_object_that_changes(farout, proxy, bucket, rows, name):
    """It is replaced, by one of the same size and time, before each request in turn."""

    def put(sign):
        table = rows(0, 9).drop_columns(["x", "y"]).append_column("x", [[sign + 1.5] * 8 + [7.5]])
        if name == "t.csv":
            pyarrow.csv.write_csv(table, bucket / name)
        else:
            pq.write_table(table, bucket / name, compression="none", write_statistics=False)
        os.utime(bucket / name, ns=(0, sign))
        return (bucket / name).stat().st_size

    words = ["-k", 1, "-n", 1, "--emit", "all", "-o", "out.parquet", "--overwrite"]
    right, sizes = [], set()
    for sign in (1, 0):
        sizes.add(put(sign))
        farout("detect", bucket / name, *words)
        right.append(Path("out.parquet").read_bytes())
    assert len(sizes) == 1
    assert right[0] != right[1]

    def before(_, path):
        if path.endswith(name):
            requests.append(path)
            if len(requests) == due:
                put(1)

    proxy.before, refusals = before, 0
    for due in range(1, 100):
        put(0)
        requests = []
        Path("out.parquet").unlink(missing_ok=True)
        done = farout("detect", f"s3://bucket/{name}", *words, status=None)
        if done.returncode == 0:
            assert Path("out.parquet").read_bytes() in right
        else:
            assert f"s3://bucket/{name} changed while it was being read" in done.stderr
            assert not Path("out.parquet").exists()
            refusals += 1
        if len(requests) < due:
            break
    assert refusals > 3


@pytest.mark.usefixtures("hive")
def test_faults_are_named_and_keys_are_not(farout):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{unused.getsockname()[1]}"
        for path, variables, cause in (
            ("bucket/hive", {"AWS_SECRET_ACCESS_KEY": SECRET + "2"}, "check AWS_ACCESS_KEY_ID"),
            ("bucket/hive", {"AWS_ACCESS_KEY_ID": KEY + "2"}, "check AWS_ACCESS_KEY_ID"),
            ("bucket/hive", {"AWS_ENDPOINT_URL": nowhere}, "check the network"),
            ("bucket/hive", {"AWS_ACCESS_KEY_ID": ""}, "check AWS_ACCESS_KEY_ID"),
            ("bucket/hiv", {}, "s3://bucket/hiv: there is no such object"),
            ("bucket/hive/*.parquet", {}, "patterns are not expanded"),
            ("other", {}, "s3://other: there is no such object"),
            (f"{KEY}:{SECRET}/x@bucket/hive", {}, "give keys in AWS_ACCESS_KEY_ID"),
        ):
            done = farout("detect", f"s3://{path}", env=variables, status=None)
            assert done.returncode in (1, 2)
            assert done.stdout == ""
            assert cause in done.stderr
            assert "made-up" not in done.stderr


def test_checkpoints_and_what_is_written(farout, agree, refuse, bucket, hive):
    words = ["-k", 1, "--checkpoint", "saved"]
    more = ["--stats", "stats.json", "--report", "report.html"]
    first = farout("detect", "s3://bucket/hive", *words, *more)
    assert first.stdout == farout("detect", "s3://bucket/hive", *words).stdout
    assert first.stdout == agree("hive", "-k", 1)
    written = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert len(written) > 3
    assert not any(b"made-up" in content for content in written)

    pq.write_table(hive[:10].select(["id", "x", "y"]), next(bucket.rglob("*.parquet")))
    assert "is for other data" in refuse("s3://bucket/hive", "--checkpoint", "saved")


@pytest.mark.usefixtures("hive")
def test_ranks(mpirun, agree):
    words = ["--id", "place", "--checkpoint", "saved"]
    assert mpirun(2, "detect", "s3://bucket/hive", *words).stdout == agree("hive", *words[:2])


@pytest.mark.usefixtures("hive")
def test_python_follows_the_variables_beside_pyarrow(farout, agree):
    program = """
import os, farout, pyarrow.fs
print(farout.detect("s3://bucket/hive", n=1).rows[0])
pyarrow.fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"]).get_file_info("bucket")
os.environ["AWS_SECRET_ACCESS_KEY"] = "wrong"
try:
    farout.detect("s3://bucket/hive")
except farout.Error as error:
    print(error)
"""
    python = type(farout)(sys.executable)
    done = python("-c", program, env={"PYTHONPATH": str(ROOT / "python")})
    row, complaint = done.stdout.splitlines()
    assert row == agree("hive", "-n", 1).splitlines()[1].split(",")[1]
    assert "check AWS_ACCESS_KEY_ID" in complaint
