#!/usr/bin/env bash
# usage: run_fuzzers.sh PROGRAMS [SECONDS]
# Without SECONDS, a short run from a fixed seed. With them, a new search, whose corpus is kept for
# the next one. An input that fails is saved; `PROGRAMS/fuzz_operators FILE` replays it.
set -euo pipefail

here=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
programs=$1
seconds=${2:-}
mkdir -p "$programs/fuzz/work"
cd -- "$programs/fuzz/work"
rm -rf seeds npy_seeds onnx_seeds short
mkdir seeds
export UBSAN_OPTIONS=print_stacktrace=1

# Arguments: the fuzzer, the runs of a short search, its share of a long one, and further options.
fuzz() {
    local name=$1 corpus=short/$1 length=(-seed=1 "-runs=$2")
    if [[ -n $seconds ]]; then
        corpus=corpus/$name
        length=("-max_total_time=$((seconds * $3 / 100 + 1))")
    fi
    mkdir -p "$corpus"
    if ! "$programs/fuzz_$name" "${length[@]}" -timeout=60 -artifact_prefix="$PWD/" \
        "$corpus" "${@:4}" 2>"$name.log"; then
        grep -v '^#[0-9]*[[:space:]]*\(NEW\|REDUCE\)' "$name.log" | tail -n 60 >&2
        exit 1
    fi
    echo "fuzz_$name: $(grep DONE "$name.log" | tr -s '\t ' ' ')"
}

"$programs/record_corpus" seeds
fuzz operators 25000 60 -max_len=1024 seeds
fuzz cache 5000 5 -max_len=4096
python3 -B "$here/write_npy_seeds.py" npy_seeds
fuzz npy 30000 5 -max_len=512 npy_seeds
python3 -B "$here/write_onnx_seeds.py" onnx_seeds
fuzz onnx 15000 30 -max_len=8192 onnx_seeds
