#!/bin/sh
# Fuzzes the parsers for about SECONDS in all: fuzz/run.sh SECONDS [TARGET...]
# Each folder of fuzz/seeds is a target: numbers, formulas, or a format by its --format name.
# Needs clang with libFuzzer. The corpus, the logs and any failing input stay in build-fuzz.
set -eu
cd "$(dirname "$0")/.."
seconds=${1:?usage: fuzz/run.sh SECONDS [TARGET...]}
shift
# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- $(ls fuzz/seeds)

build=build-fuzz
cmake -S fuzz -B $build --no-warn-unused-cli -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ >/dev/null
cmake --build $build -j "${JOBS:-$(nproc)}" >/dev/null

for target; do
    program=$build/fuzz-table
    [ ! -x "$build/fuzz-$target" ] || program=$build/fuzz-$target
    mkdir -p "$build/corpus/$target"
    FAROUT_FUZZ_FORMAT=$target "$program" -max_total_time=$(((seconds + $# - 1) / $#)) \
        -max_len=4096 -timeout=20 -artifact_prefix="$build/$target-" \
        "$build/corpus/$target" "fuzz/seeds/$target" 2>"$build/$target.log" || {
        tail -n 60 "$build/$target.log"
        exit 1
    }
    echo "$target: $(tail -n 1 "$build/$target.log")"
done
