"""What `cmake --install` gives, from the build that is being tested. Nothing is compiled again."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples" / "detect.c"
ANSWER = "row 42 is 21 from its nearest neighbour\nrow 77 is 5 from its nearest neighbour\n"

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="CMake is absent")


def run(*words, **options):
    return subprocess.check_output(list(map(str, words)), text=True, timeout=120, **options)


@pytest.fixture(scope="module")
def build(command):
    cache = command.path.with_name("CMakeCache.txt")
    if not cache.exists() or f"CMAKE_HOME_DIRECTORY:INTERNAL={ROOT}\n" not in cache.read_text():
        pytest.skip("the command was not built in this checkout")
    if "FAROUT_SANITIZE:BOOL=OFF" not in cache.read_text():
        pytest.skip("other programs cannot link a build that has the sanitizers")
    return cache.parent


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """Moved after it was installed."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libfarout.a")).parent


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="pkg-config is absent")
@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(libraries, tmp_path, static):
    assert (libraries / "libfarout.so").readlink() == Path("libfarout.so.0")
    asked = ["pkg-config", "--cflags", "--libs", *["--static"] * static, "farout"]
    flags = run(*asked, env=os.environ | {"PKG_CONFIG_PATH": str(libraries / "pkgconfig")})
    if static:
        flags = flags.replace("-lfarout", "-l:libfarout.a")
    run("cc", EXAMPLE, *shlex.split(flags), "-o", tmp_path / "detect")
    assert run(tmp_path / "detect", env={} if static else {"LD_LIBRARY_PATH": libraries}) == ANSWER


def test_the_cmake_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(farout 0.1 REQUIRED)
        foreach(kind farout static)
          add_executable(${{kind}} "{EXAMPLE}")
          target_link_libraries(${{kind}} PRIVATE farout::${{kind}})
        endforeach()
        add_custom_target(version ALL farout::command --version)
    """)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert re.search(r"^farout \d", run("cmake", "--build", tmp_path / "build"), re.MULTILINE)
    assert run(tmp_path / "build" / "farout") == run(tmp_path / "build" / "static") == ANSWER


def table_for(build, folder):
    """In Parquet, if the build can read it."""
    if not (build / "farout-arrow.so").exists():
        (folder / "t.csv").write_text("x\n0\n1\n3\n10\n")
        return folder / "t.csv"
    parquet.write_table(pa.table({"x": [0, 1, 3, 10]}), folder / "t.parquet")
    return folder / "t.parquet"


def test_the_installed_command_finds_its_readers(build, prefix, tmp_path):
    words = ["detect", table_for(build, tmp_path), "-k1", "-n1"]
    assert run(prefix / "bin" / "farout", *words, env={}) == "rank,row,score\n1,3,7\n"


def test_the_installed_readers_load_nothing_of_pyarrow_or_of_the_build(build, libraries):
    if not list(build.glob("fo-arrow.so.*")):
        pytest.skip("the build has no copy of Arrow")
    for module in "arrow", "s3":
        loaded = re.findall(r"=> (\S+)", run("ldd", libraries / "farout" / f"farout-{module}.so"))
        arrows = [Path(path) for path in loaded if re.search("arrow|parquet", Path(path).name)]
        assert {path.parent for path in arrows} == {libraries / "farout"}
        assert all(path.name.startswith("fo-") for path in arrows)


def test_files_and_arrays_need_only_numpy(build, numpy_alone, tmp_path):
    script = f"""if True:
        import farout, numpy as np
        print(farout.detect("{table_for(build, tmp_path)}", k=1).scores[0])
        print(farout.detect(np.array([[5.0, 0], [6, 1], [7, 9]]), k=1, n=1, id=0)["0"])
        try:
            farout.detect(np.zeros(9, [("x", float)]))
        except ImportError as error:
            print(error)"""
    advice = "this needs pyarrow: pip install 'farout[arrow]'"
    assert numpy_alone(script).splitlines() == ["7.0", "[7.]", advice]


def test_every_package_has_the_commands_version(command):
    version = command("--version").stdout.split()[1]
    assert f'version: "{version}"' in (ROOT / "conda" / "recipe.yaml").read_text()
    assert f"project(farout VERSION {version} " in (ROOT / "CMakeLists.txt").read_text()
    assert f"farout-{version}-py3" in (ROOT / "docs" / "install.md").read_text()


def test_the_wheels_layout(build, python, tmp_path):
    site, table = tmp_path / "site", table_for(build, tmp_path)
    shutil.copytree(ROOT / "python" / "farout", site / "farout")
    run("cmake", "--install", build, "--component", "wheel", "--prefix", site)
    words = ["-m", "farout", "detect", table, "-k1", "-n1"]
    assert python(*words, path=site) == "rank,row,score\n1,3,7\n"
    script = f"""if True:
        import farout, sys
        print(farout.detect(sys.argv[1], k=1).scores[0], "sklearn" in sys.modules)
        print("{site}/farout/lib/libfarout.so" in open("/proc/self/maps").read())"""
    assert python("-c", script, table, path=site) == "7.0 False\nTrue\n"


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is absent")
def test_the_man_page_has_every_option(command, prefix):
    page = prefix / "share" / "man" / "man1" / "farout.1"
    text = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", page, stderr=subprocess.STDOUT)
    assert "warning" not in text
    for line in re.findall(r"^  (-\S+(?: \S+)?)", command("detect", "--help").stdout, re.MULTILINE):
        assert line.split()[0] in text
    assert "farout detect sales.csv --id customer" in text


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["de"], "detect density devices"),
        (["help", "sc"], "score"),
        (["detect", "a.csv", "--sc"], "--score --scale"),
        (["density", "--sc"], "--scale"),
        (["detect", "--scale", "r"], "robust"),
        (["detect", "--metric", "=", "m"], "manhattan"),
        (["detect", "--missing", "="], "drop mean error"),
        (["detect", "-o", "-"], ""),
        (["detect", "$(echo"], ""),
    ],
)
def test_completion(prefix, words, offered):
    script = """source "$1"; COMP_WORDS=(farout "${@:2}"); COMP_CWORD=$(($# - 1))
                _farout; echo "${COMPREPLY[*]}" """
    file = prefix / "share" / "bash-completion" / "completions" / "farout"
    assert run("bash", "-c", script, "bash", file, *words) == f"{offered}\n"
