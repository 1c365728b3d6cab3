#!/bin/sh
# Tries the estimators in scanpy, UMAP and PyOD's heavier ensembles, and runs scikit-learn's and
# PyOD's own neighbour tests on them. It takes minutes, so CI does not run it. Run make first.
#
#   scripts/check-ecosystem.sh [PYOD_CHECKOUT]
#
# scikit-learn installs its tests. PyOD leaves its tests out of its wheels and source packages, so
# they run only if a checkout of it is given. The packages go into a new virtual environment, since
# scanpy limits the version of pandas. VENV=FOLDER keeps that for the next run.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
pyod=${1:+$(realpath "$1")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
venv=$(realpath -m "${VENV:-$work/venv}")
FAROUT=$(realpath "${FAROUT:-$root/build/farout}")
export FAROUT PYTHONPATH="$root/python:$root/tests:$root/tests/ecosystem"
cd "$work"

[ -x "$venv/bin/python" ] || python3 -m venv "$venv"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
    -r "$root/tests/ecosystem/requirements.txt"
"$venv/bin/python" -m pip freeze | grep -iE '^(pyod|pythresh|scanpy|scikit-learn|suod|umap-learn)='

status=0
run_tests() {
    "$venv/bin/python" -m pytest -q -c /dev/null -p no:cacheprovider --disable-warnings \
        --import-mode=importlib "$@" || status=1
}

run_tests --noconftest "$root/tests/ecosystem/check_packages.py"

export SKLEARN_RUN_FLOAT32_TESTS=1
run_tests -p substitute --substitute sklearn --no-summary --pyargs \
    sklearn.neighbors.tests.test_neighbors sklearn.neighbors.tests.test_graph \
    sklearn.neighbors.tests.test_neighbors_pipeline

if [ -n "$pyod" ]; then
    run_tests -p substitute --substitute pyod --no-summary --noconftest \
        "$pyod/pyod/test/test_knn.py" "$pyod/pyod/test/test_lof.py"
else
    echo "PyOD's own tests were not run: give a checkout of github.com/yzhao062/pyod"
fi
exit $status
