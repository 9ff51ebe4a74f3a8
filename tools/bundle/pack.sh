#!/usr/bin/env bash
# Packs a finished build into an archive that runs from any folder. `./run bundle` calls it.
set -euo pipefail

(($# == 2)) || { echo "usage: pack.sh BUILD_FOLDER ARCHIVE" >&2 && exit 2; }
build=$1 archive=$2
root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd)
stage=$(mktemp -d)
trap 'rm -rf -- "$stage"' EXIT
bundle=$stage/polyop-bundle

# The two loaders, and what NVIDIA's Vulkan driver opens even without a display.
fallbacks=(libvulkan.so.1 libOpenCL.so.1 libEGL.so.1 libX11.so.6 libXext.so.6)

add_polyop() {
    local component file library
    for component in runtime cli; do
        cmake --install "$build" --prefix "$bundle" --component "$component" --strip >/dev/null
    done
    cp -- "$root"/tools/bundle/{check-gpu,drivers.sh} "$root/LICENSE" "$bundle"
    mkdir -p -- "$bundle"/python/{bench,matrix,polyop/native}
    cp -- "$root"/tools/matrix/*.py "$bundle/python/matrix"
    cp -- "$root"/bench/*.py "$bundle/python/bench"
    cp -r -- "$build"/python/polyop/{*.py,py.typed,torch} "$bundle/python/polyop"
    for file in "$build"/bench_latency_*; do
        [[ ! -f $file ]] || cp -- "$file" "$bundle"
    done
    ln -sr -- "$bundle/bin/polyop" "$bundle/python/polyop/native"
    for file in "$build"/python/polyop/native/lib*; do
        library=$(find "$bundle"/lib* -mindepth 1 -name "${file##*/}")
        ln -sr -- "$library" "$bundle/python/polyop/native/${file##*/}"
        ln -sr -- "$library" "$bundle/${file##*/}" # for bench_latency_*
    done
}

# With the libraries that it needs, but for the C library's own, and with their licences.
add_fallback() {
    local name=$1 path package needed
    [[ ! -e $bundle/fallback/$name ]] || return 0
    path=$(ldd "$bundle/bin/polyop" | awk '$1 ~ /^libc\.so/ { print $3 }')
    path=${path%/*}/$name
    if [[ ! -e $path ]]; then
        echo "pack.sh: this machine has no $name; going on without it" >&2
        return
    fi
    cp -L -- "$path" "$bundle/fallback/$name"
    package=$(dpkg-query -S "*/$name" 2>/dev/null | sed 's/:.*//;q') || package=
    if [[ -f /usr/share/doc/$package/copyright ]]; then
        cp -- "/usr/share/doc/$package/copyright" "$bundle/fallback/licenses/$package"
    fi
    for needed in $(ldd "$path" | awk '$2 == "=>" { print $1 }'); do
        [[ $needed =~ ^lib(c|m|dl|rt|pthread)\.so ]] || add_fallback "$needed"
    done
}

add_polyop
mkdir -p -- "$bundle/fallback/licenses"
for name in "${fallbacks[@]}"; do
    add_fallback "$name"
done
tar -czf "$archive" --force-local --owner=0 --group=0 -C "$stage" polyop-bundle
