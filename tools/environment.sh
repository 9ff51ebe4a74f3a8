# shellcheck shell=bash
# For ./run to source: finds or installs the system packages and Python environments that it needs.

# Progress goes to stderr, which leaves stdout to the program being run.
say() {
    printf 'run: %s\n' "$*" >&2
}

die() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# Shows a command's output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    ((status == 0)) || printf '%s\n' "$output" >&2
    return "$status"
}

# Runs a command once no other ./run is doing so on that file or folder, which must exist.
in_turn() {
    if have flock; then
        flock --close "$@"
    else
        "${@:2}"
    fi
}

apt_get() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@")
    ((EUID == 0)) || command=(sudo "${command[@]}")
    quietly in_turn /etc/apt "${command[@]}" </dev/null
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

is_installable() {
    [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]
}

# Prints the first of the alternatives in "a|b" that passes the test.
first_alternative() {
    local test=$1 names name
    IFS='|' read -ra names <<<"$2"
    for name in "${names[@]}"; do
        if "$test" "$name"; then
            echo "$name"
            return 0
        fi
    done
    return 1
}

# Whatever cannot be installed is named, not fatal: it may have been built from source.
package_lists_updated=false
need_packages() {
    if ! have apt-get || ! have dpkg-query; then
        say "not Debian or Ubuntu; assuming that the equivalents of these are installed: $*"
        return
    fi

    local package name missing=() installable=()
    for package; do
        first_alternative is_installed "$package" >/dev/null || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)) && ! have sudo; then
        say "going on without these packages, which only root can install: ${missing[*]}"
        return
    fi

    if ! $package_lists_updated; then
        say "updating the package lists"
        apt_get update || say "could not update the package lists; using the old ones"
        package_lists_updated=true
    fi
    for package in "${missing[@]}"; do
        if name=$(first_alternative is_installable "$package"); then
            installable+=("$name")
        else
            say "this release has no package $package (on Ubuntu, is 'universe' enabled?);" \
                "going on without it. Debian 12 has everything that polyop needs."
        fi
    done
    ((${#installable[@]} > 0)) || return 0
    say "installing ${installable[*]}"
    apt_get install -y --no-install-recommends "${installable[@]}" ||
        say "going on without these packages, which failed to install: ${installable[*]}"
}

# Has the command after $2 fill the folder $1, unless it holds what the text $2 describes. Another
# ./run that wants the folder meanwhile waits, and then finds it filled.
need_folder() {
    local folder=$1 contents=$2
    shift 2
    mkdir -p -- "$(dirname -- "$folder")"
    (
        ! have flock || flock 9
        [[ $(cat "$folder/requirements" 2>/dev/null) != "$contents" ]] || exit 0
        rm -rf -- "$folder"
        "$@" 9>&- || exit
        echo "$contents" >"$folder/requirements"
    ) 9>"$folder.lock"
}

install_venv() {
    local venv=$1
    shift
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
    say "installing $* in $venv"
    quietly python3 -m venv "$venv" || die "could not make a virtual environment"
    quietly "$venv/bin/python" -m pip install "$@"
}

# Makes a virtual environment in $1 with the requirements that follow, unless it is there already.
need_venv() {
    need_folder "$1" "${*:2}" install_venv "$@" || die "could not install ${*:2}"
}

install_torch() {
    have micromamba || { install_venv "$@"; return; }
    local environment=$1
    shift
    say "installing PyTorch in $environment"
    quietly micromamba create -y -p "$environment" -c conda-forge "${@/#torch=/pytorch-cpu=}"
}

has_torch() {
    "$1" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("torch"))' \
        2>/dev/null
}

# Sets bench_python to a Python with PyTorch, which is installed in $1 if there is none.
need_torch() {
    local environment=$1 torch_packages=(torch==2.13.0 torchvision==0.28.0 numpy)
    if [[ -n ${POLYOP_BENCH_PYTHON:-} ]]; then
        bench_python=$POLYOP_BENCH_PYTHON
        has_torch "$bench_python" ||
            die "POLYOP_BENCH_PYTHON is $bench_python, which is not a Python with PyTorch"
    elif has_torch python3; then
        bench_python=python3
    else
        bench_python=$environment/bin/python
        need_folder "$environment" "${torch_packages[*]}" \
            install_torch "$environment" "${torch_packages[@]}" || die "could not install PyTorch"
    fi
}

install_site() {
    local site=$1
    shift
    say "installing $* in $site"
    # shellcheck disable=SC2154
    quietly "${pip[@]}" install --only-binary :all: --no-compile --target "$site" "$@" || return
    rm -rf -- "$site"/numpy "$site"/numpy[.-]* # it would hide the one that PyTorch was built for
}

# PyTorch's Python may not be ours to change, so what it lacks goes in folders beside it. This has
# the command in the array pip install the requirements in the folder $1, unless they are there.
need_site() {
    need_folder "$1" "$bench_python $("$bench_python" --version) ${*:2}" install_site "$@"
}
