#!/bin/sh
# Installs farout as users do, each time into a new environment outside the checkout, and tries it
# there: alone, and then beside an old pyarrow and after upgrading that.
#
#   scripts/check-install.sh [ROUTE...]
#
#   wheel         the wheel in dist/, which scripts/build-wheel.sh makes, with pip
#   wheel-conda   that wheel, in a conda environment with conda's pyarrow
#   conda         the package in dist/conda/, which the recipe makes
#   git, sdist    the last commit, from its URL or as a source archive; each compiles for minutes
#
# By default it takes them all.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH FAROUT

# shellcheck disable=SC2016 # the fences of Markdown
sed -n '/^```python$/,/^```$/{/^```/!p}' "$checkout/README.md" >readme.py

with_pip() {
    env/bin/python -m pip install --quiet --disable-pip-version-check --upgrade "$@"
}

with_conda() {
    command=install
    [ -d env ] || command=create
    micromamba $command -qy -p "$work/env" --override-channels -c conda-forge "$@"
}

try() {
    env/bin/python "$checkout/scripts/check_installed.py" "$@"
}

# $1 installs packages, and further words go to the check.
try_with_each_pyarrow() {
    install=$1
    shift
    env/bin/python readme.py >/dev/null
    try "$@"
    $install 'pyarrow>=17,<18'
    try "$@"
    $install 'pyarrow>=18'
    try "$@"
}

source_archive() {
    python3 -m venv tools
    tools/bin/python -m pip install --quiet --disable-pip-version-check build
    git clone --quiet "$checkout" source
    tools/bin/python -m build --sdist --outdir . source >/dev/null
}

check() {
    case $1 in
    wheel)
        python3 -m venv env && with_pip "$checkout"/dist/*manylinux*.whl
        try_with_each_pyarrow with_pip --complete
        ;;
    wheel-conda)
        with_conda python=3.12 pip numpy && with_pip --no-deps "$checkout"/dist/*manylinux*.whl
        try_with_each_pyarrow with_conda --complete
        ;;
    conda)
        with_conda -c "$checkout/dist/conda" python=3.11 farout
        try_with_each_pyarrow with_conda --complete
        ;;
    git)
        python3 -m venv env && with_pip "git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)"
        try_with_each_pyarrow with_pip
        ;;
    sdist)
        source_archive
        python3 -m venv env && with_pip farout-*.tar.gz
        try_with_each_pyarrow with_pip
        ;;
    *) echo "unknown route $1" >&2 && exit 2 ;;
    esac
}

[ $# -gt 0 ] || set -- wheel wheel-conda conda git sdist
for route; do
    rm -rf env
    check "$route"
    echo "$route: passed"
done
