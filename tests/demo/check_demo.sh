#!/usr/bin/env bash
# usage: check_demo.sh PATH/TO/train_fashion_mnist steps|accuracy|bad_input
#        check_demo.sh PATH/TO/train_lstm_ctc lstm_steps|lstm_accuracy
set -euo pipefail
export LC_ALL=C

demo=$1
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Runs the demo, and keeps its output under the given name.
run_demo() {
    local name=$1
    shift
    echo "== $name: $*"
    "$demo" "$@" | tee "$work/$name" || fail "$name: the demo failed"
}

expect_line() {
    grep -Eq "$2" "$work/$1" || fail "$1: no line matches '$2'"
}

expect_steady_memory() {
    expect_line "$1" '^after the first step: 0 driver allocations, \+0 bytes in use$'
}

# The pattern leaves out nan and inf, which awk might compare as equal.
losses() {
    sed -En 's/^step [0-9]+ loss ([0-9]+\.[0-9]+)$/\1/p' "$work/$1"
}

# For a run of 20 steps.
expect_falling_loss() {
    (($(losses "$1" | wc -l) == 20)) || fail "$1: expected 20 finite losses"
    losses "$1" |
        awk 'NR <= 5 { first += $1 } NR > 15 { last += $1 } END { exit last > 0.9 * first }' ||
        fail "$1: the loss did not fall by a tenth"
}

# usage: expect_accuracy NAME KIND LEAST
expect_accuracy() {
    [[ $(tail -n 1 "$work/$1") =~ ^$2\ accuracy\ ([01]\.[0-9]{4})$ ]] ||
        fail "the last line is not the accuracy"
    awk "BEGIN { exit ${BASH_REMATCH[1]} < $3 }" || fail "the accuracy is below $3"
}

check_steps() {
    local short_run=(--steps 20 --test-images 16 --losses) name
    export POLYOP_CACHE_DIR=$work/cache
    run_demo opencl --device opencl "${short_run[@]}"
    run_demo opencl_again --device opencl "${short_run[@]}"
    POLYOP_VALIDATION=1 run_demo vulkan --device vulkan "${short_run[@]}"

    for name in opencl opencl_again vulkan; do
        expect_falling_loss $name
        expect_steady_memory $name
    done
    paste <(losses opencl) <(losses vulkan) |
        awk '$1 - $2 > 1e-3 || $2 - $1 > 1e-3 { print "step " NR ": " $0; bad = 1 }
             END { exit bad }' || fail "OpenCL and Vulkan differ by more than 1e-3"

    expect_line opencl '^kernels: [1-9][0-9]* compiled, 0 loaded'
    expect_line opencl_again '^kernels: 0 compiled, [1-9][0-9]* loaded'
    [[ $(losses opencl) == "$(losses opencl_again)" ]] || fail "cached kernels gave other losses"
}

check_accuracy() {
    run_demo full --device opencl
    expect_steady_memory full
    expect_line full ' of 10000 test images right$'
    expect_accuracy full test 0.88
}

check_lstm_steps() {
    POLYOP_VALIDATION=1 run_demo vulkan --device vulkan --steps 20 --losses
    expect_falling_loss vulkan
}

check_lstm_accuracy() {
    run_demo full --device opencl
    expect_accuracy full sequence 0.9
}

expect_refusal() {
    local expected_status=$1 message=$2 status=0
    shift 2
    "$demo" "$@" 2>"$work/refusal" || status=$?
    cat "$work/refusal"
    ((status == expected_status)) || fail "$*: exit status $status, not $expected_status"
    expect_line refusal "$message"
}

# usage: write_images ESCAPED_COUNT BYTES
write_images() {
    {
        printf '\0\0\10\3\0\0\0%b\0\0\0\34\0\0\0\34' "$1"
        head -c "$2" /dev/zero
    } | gzip >"$work/train-images-idx3-ubyte.gz"
}

# usage: write_labels ESCAPED_COUNT ESCAPED_LABELS
write_labels() {
    printf '\0\0\10\1\0\0\0%b%b' "$1" "$2" | gzip >"$work/train-labels-idx1-ubyte.gz"
}

check_bad_input() {
    expect_refusal 2 "unknown option '--fast'" --fast
    expect_refusal 2 'needs a value' --steps
    expect_refusal 2 "whole number .* not '0'" --steps 0
    expect_refusal 2 "whole number .* not '10k'" --test-images 10k

    expect_refusal 1 'dataset-fashion-mnist' --data "$work"
    echo 'not a data set' >"$work/train-images-idx3-ubyte.gz"
    expect_refusal 1 'not an IDX file of images' --data "$work"
    write_images '\x02' 784
    expect_refusal 1 'truncated or damaged' --data "$work"
    write_images '\x01' 784
    write_labels '\x02' '\x00\x01'
    expect_refusal 1 '1 images but 2 labels' --data "$work"
    write_labels '\x01' '\x0a'
    expect_refusal 1 'only 10 classes' --data "$work"
}

"check_$2"
