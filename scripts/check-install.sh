#!/bin/sh
# Installs the last commit as users do, each time into a new virtual environment outside the
# checkout, and runs the main job there from Python and from the command.
#
#   scripts/check-install.sh [ROUTE...]
#
# A route is wheel, sdist or git, or one of those with +cuda. By default it takes them all, and the
# +cuda ones if nvcc is found. Each compiles the project, so CI does not run this. ccache is used if
# it is there, SKBUILD_CMAKE_DEFINE reaches CMake, and KEEP=FOLDER keeps the wheels.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH FAROUT CUDACXX CUDA_PATH
export TMPDIR="$work" PIP_DISABLE_PIP_VERSION_CHECK=1
if command -v ccache >/dev/null; then
    # Every route then compiles under the same relative paths.
    export CCACHE_BASEDIR="$work" CCACHE_NOHASHDIR=1 SKBUILD_BUILD_DIR=build
    export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache
    export CMAKE_CUDA_COMPILER_LAUNCHER=ccache
fi

path_without_nvcc() {
    echo "$PATH" | tr : '\n' | while read -r folder; do
        [ -x "$folder/nvcc" ] || echo "$folder"
    done | paste -s -d :
}

fresh_source() {
    rm -rf source dist
    git clone --quiet "$checkout" source
}

# Prints what pip is to install.
package() {
    case $1 in
    wheel | sdist)
        fresh_source
        tools/bin/python -m build "--$1" --outdir dist source >build.log 2>&1 ||
            { cat build.log >&2 && exit 1; }
        echo dist/*
        ;;
    git) echo "git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)" ;;
    *) echo "unknown route $1" >&2 && exit 2 ;;
    esac
}

cat >job.py <<'END'
import subprocess, sys
import numpy as np, pyarrow as pa
from pyarrow import parquet
import farout

table = np.random.default_rng(1).normal(size=(20_000, 8))
table[1234] = 9
parquet.write_table(pa.table(list(table.T), list("abcdefgh")), "table.parquet")
found = farout.detect(table)
assert found.rows[0] == 1234
assert farout.detect("table.parquet").to_text() == found.to_text()
assert farout.KNN().fit(table).decision_scores_.max() == found.scores[0]
printed = subprocess.check_output(["env/bin/farout", "detect", "table.parquet"], text=True)
assert printed == found.to_text()
lacks_cuda = any("has no CUDA" in device.description for device in farout.devices())
assert lacks_cuda != sys.argv[1].endswith("+cuda"), farout.devices()
END

check() (
    case $1 in
    *+cuda) ;;
    *) PATH=$(path_without_nvcc) ;;
    esac
    wanted=$(package "${1%+cuda}")
    python3 -m venv --clear env
    env/bin/python -m pip install --quiet --no-compile --no-cache-dir "$wanted"
    if [ -n "${KEEP:-}" ] && [ "${1%+cuda}" = wheel ]; then
        mkdir -p "$KEEP/$1" && cp "$wanted" "$KEEP/$1"
    fi
    rm -rf source dist
    env/bin/python job.py "$1"
    test -s env/share/man/man1/farout.1
    echo "$1: passed"
)

if [ $# = 0 ]; then
    set -- wheel sdist git
    ! command -v nvcc >/dev/null || set -- "$@" wheel+cuda sdist+cuda git+cuda
fi
python3 -m venv tools
tools/bin/python -m pip install --quiet build
for route; do
    check "$route"
done
