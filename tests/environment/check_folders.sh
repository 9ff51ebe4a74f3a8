#!/usr/bin/env bash
# Commands of ./run that run side by side must install what they share once, and whole.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../../tools/environment.sh"

work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
shared=$work/build/shared

slow_install() {
    echo "$1" >>"$work/installs"
    mkdir -- "$shared"
    sleep 0.3
    touch -- "$shared/$1"
}

use() {
    need_folder "$shared" "$1" slow_install "$1" && [[ -f $shared/$1 ]]
}

use first &
other=$!
use first || die "one command found the folder incomplete"
wait "$other" || die "the other command found the folder incomplete"

use second || die "other requirements were not installed"
[[ ! -e $shared/first ]] || die "the old requirements were left"

! need_folder "$shared" third false || die "a failed install passed"
use third || die "a failed install was not repeated"

installs=$(xargs <"$work/installs")
[[ $installs == 'first second third' ]] || die "installed: $installs"
