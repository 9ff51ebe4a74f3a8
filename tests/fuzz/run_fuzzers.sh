#!/usr/bin/env bash
# usage: run_fuzzers.sh PROGRAMS [SECONDS]
# Without SECONDS, the same inputs every time. With them, a new search, whose corpus is kept for
# the next one. An input that fails is saved; `PROGRAMS/fuzz_operators FILE` replays it.
set -euo pipefail

here=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
programs=$1
seconds=${2:-}
mkdir -p "$programs/fuzz/work"
cd -- "$programs/fuzz/work"
rm -rf seeds short
mkdir -p seeds/{operators,cache}
export LC_ALL=C UBSAN_OPTIONS=print_stacktrace=1

# Arguments: the fuzzer, the inputs of a short run, its share of a search, and further options.
fuzz() {
    local name=$1 corpus=short/$1 length=(-runs=0)
    if [[ -n $seconds ]]; then
        corpus=corpus/$name
        length=("-max_total_time=$((seconds * $3 / 100 + 1))")
    fi
    mkdir -p "$corpus"
    [[ -n $seconds ]] || "$programs/write_mutants" "$corpus" "$2" "seeds/$name"/*
    if ! "$programs/fuzz_$name" "${length[@]}" -timeout=60 -artifact_prefix="$PWD/" \
        "${@:4}" "$corpus" "seeds/$name" 2>"$name.log"; then
        grep -v '^#[0-9]*[[:space:]]*\(NEW\|REDUCE\)' "$name.log" | tail -n 60 >&2
        exit 1
    fi
    echo "fuzz_$name: $(grep DONE "$name.log" | tr -s '\t ' ' ')"
}

"$programs/record_corpus" seeds/operators
fuzz operators 25000 60 -max_len=1024
for edits in 0 1 2 3 4; do
    printf '%b%040d' "\\0$edits" 1 >"seeds/cache/$edits"
done
fuzz cache 5000 5 -max_len=4096
python3 -B "$here/write_npy_seeds.py" seeds/npy
fuzz npy 30000 5 -max_len=512
python3 -B "$here/write_onnx_seeds.py" seeds/onnx
# A node may take 4 GiB of the host.
fuzz onnx 15000 30 -max_len=8192 -malloc_limit_mb=4097 -rss_limit_mb=8192
