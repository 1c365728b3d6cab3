#!/bin/bash
# Fuzzes the parsers for about SECONDS of processor time in all: fuzz/run.sh SECONDS [TARGET...]
# Each folder of fuzz/seeds is a target: numbers, formulas, or a format by its --format name.
# Needs clang with libFuzzer. The corpus, the logs and any failing input stay in build-fuzz.
set -eu
cd "$(dirname "$0")/.."
seconds=${1:?usage: fuzz/run.sh SECONDS [TARGET...]}
shift
# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- $(ls fuzz/seeds)

build=build-fuzz
jobs=${JOBS:-$(nproc)}
cmake -S fuzz -B $build --no-warn-unused-cli -DCMAKE_BUILD_TYPE=None -DCMAKE_RULE_MESSAGES=OFF \
    -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ >/dev/null
cmake --build $build -j "$jobs" >/dev/null

each=$(((seconds + $# - 1) / $#))
fuzz() {
    program=$build/fuzz-table
    [ ! -x "$build/fuzz-$1" ] || program=$build/fuzz-$1
    mkdir -p "$build/corpus/$1"
    FAROUT_FUZZ_FORMAT=$1 "$program" -max_total_time=$each -max_len=4096 -timeout=20 \
        -artifact_prefix="$build/$1-" "$build/corpus/$1" "fuzz/seeds/$1" 2>"$build/$1.log" || {
        tail -n 60 "$build/$1.log"
        return 1
    }
    echo "$1: $(tail -n 1 "$build/$1.log")"
}

export -f fuzz
export build each
printf '%s\n' "$@" | xargs -P "$jobs" -I{} bash -c 'fuzz "$1"' bash {}
