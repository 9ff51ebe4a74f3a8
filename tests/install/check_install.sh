#!/usr/bin/env bash
# Uses polyop as its users would: installed, packaged, fetched and cross-compiled.
# usage: check_install.sh BUILD_DIR [CHECK...]     BUILD_DIR holds a finished build of both backends
set -euo pipefail

all_checks=(prefix packages bare_machine fetch_content aarch64 windows)
here=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
root=$(cd -- "$here/../.." && pwd)
build=$(cd -- "${1:?usage: check_install.sh BUILD_DIR [CHECK...]}" && pwd)
shift
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
cd -- "$work"

export CMAKE_GENERATOR=Ninja POLYOP_CACHE_DIR=
export POCL_CACHE_DIR=$build/tests/cache/pocl MESA_SHADER_CACHE_DIR=$build/tests/cache/mesa
mkdir -p -- "$POCL_CACHE_DIR" "$MESA_SHADER_CACHE_DIR"
unset LD_LIBRARY_PATH POLYOP_DEVICE CMAKE_BUILD_TYPE CMAKE_EXPORT_COMPILE_COMMANDS

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    exit 1
}

succeeds() {
    local output
    output=$("$@" 2>&1) || fail "$*"$'\n'"$output"
}

# prints TEXT COMMAND...: the command succeeds, and TEXT is part of its output.
prints() {
    local output
    output=$("${@:2}" 2>&1) || fail "${*:2}"$'\n'"$output"
    [[ $output == *"$1"* ]] || fail "${*:2} did not print '$1' but"$'\n'"$output"
}

# refuses TEXT COMMAND...: the command fails, without a crash, and TEXT is part of its output.
refuses() {
    local output status=0
    output=$("${@:2}" 2>&1) || status=$?
    [[ $status -eq 1 && $output == *"$1"* ]] ||
        fail "${*:2} should have refused with '$1', but gave $status and"$'\n'"$output"
}

# lacks TEXT COMMAND...: the command succeeds, and TEXT is no part of its output.
lacks() {
    local output
    output=$("${@:2}" 2>&1) || fail "${*:2}"$'\n'"$output"
    [[ $output != *"$1"* ]] || fail "${*:2} printed '$1'"
}

cached() {
    sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"
}

version=$(cached CMAKE_PROJECT_VERSION)
spirv_dir=$(cached POLYOP_SPIRV_DIR)
ascend_result='result: 3.5 20 6.5 30 9.5 60 7.5 -40'
relu_model=/usr/share/libonnx-testdata/data/simple/test_single_relu_model/model.onnx
relu_input=$work/x.npy
PYTHONPATH=$root/tests/cli python3 -Bc 'import model_files, sys
sys.stdout.buffer.write(model_files.npy([-1, 2], shape=(1, 2)))' >"$relu_input"

# The README's first C program, and what the comment after its printf promises.
snippet=$work/snippet.c
awk '/^```c$/ {inside = 1; next} inside && /^```/ {exit} inside' "$root/README.md" >"$snippet"
snippet_result=$(sed -n 's|.*printf.*/\* \(.*\) \*/$|\1|p' "$snippet")
[[ -n $snippet_result ]] || fail "the README has no C program that says what it prints"

computes_on_both() {
    prints "$1" env POLYOP_DEVICE=opencl "${@:2}"
    prints "$1" env POLYOP_DEVICE=vulkan "${@:2}"
}

symbols() {
    "${NM:-nm}" --defined-only --extern-only --just-symbols "$@" | grep -v -e '^$' -e ':$' | sort
}

# The tests in the build tie this list to the headers.
public_symbols=$(symbols --dynamic "$build/libpolyop.so")

has_only_public_symbols() {
    diff <(echo "$public_symbols") - || fail "$1 does not export exactly the public API"
}

# needs_only FILE [LIBRARY...]: beside the C library's own parts, the file links just these.
needs_only() {
    local needed
    needed=$(readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' |
        sed -E '/^(lib(c|m|dl|pthread)\.so|ld-linux)/d' | xargs)
    [[ $needed == "${*:2}" ]] || fail "$1 needs '$needed', and not just '${*:2}'"
}

# The kernels are packed, so they are found by their symbols' names.
count_spirv() {
    grep -ca softmax_forward_spirv "$1" || true
}

count_opencl() {
    grep -ca softmax_forward_opencl "$1" || true
}

# Builds with pkg-config's flags, in which the words of $2 replace -lpolyop.
link_with_pkg_config() {
    local output=$1 library=$2 source=$3 flags
    flags=$(pkg-config --cflags --libs "${@:4}")
    read -ra flags <<<"${flags/-lpolyop/$library}"
    succeeds "${CC:-cc}" "$source" "${flags[@]}" -o "$output"
}

check_prefix() {
    local prefix=$work/moved component
    for component in runtime development cli; do
        succeeds cmake --install "$build" --prefix "$work/$component" --component "$component"
    done
    [[ -e runtime/lib/libpolyop.so.0 && ! -e runtime/lib/libpolyop.so && ! -e runtime/include &&
        -e development/lib/libpolyop.a && -e cli/bin/polyop ]] || fail "the components are mixed up"
    succeeds cmake --install "$build" --prefix "$work/first"
    mv first "$prefix"
    ! grep -rIlF -e "$root" -e "$build" -e "$work" "$prefix" || fail "these name a build's folder"

    prints "polyop $version" "$prefix/bin/polyop" --version
    prints vulkan:0 "$prefix/bin/polyop" devices
    prints "$prefix/" ldd "$prefix/bin/polyop"
    needs_only "$prefix/bin/polyop" libpolyop.so.0
    needs_only "$prefix/lib/libpolyop_onnx.so" libpolyop.so.0
    prints "$prefix/lib/libpolyop_onnx.so.0" ldd "$prefix/lib/libpolyop_onnxruntime.so"
    needs_only "$prefix/lib/libpolyop_onnxruntime.so" libpolyop_onnx.so.0 libpolyop.so.0
    prints '  0 2' "$prefix/bin/polyop" run "$relu_model" --input "$relu_input"
    symbols "$prefix/lib/libpolyop.a" | has_only_public_symbols libpolyop.a
    (($(count_spirv "$prefix/lib/libpolyop.so") && $(count_opencl "$prefix/lib/libpolyop.so"))) ||
        fail "the kernels are not embedded"

    local configure=(cmake -S "$here/consumer" -DCMAKE_PREFIX_PATH="$prefix" -DSNIPPET="$snippet")
    refuses "no component 'metal'" "${configure[@]}" -B consumer -DCOMPONENTS=metal
    succeeds "${configure[@]}" -B consumer -DCOMPONENTS='vulkan;opencl;static;acl;onnx'
    succeeds cmake --build consumer
    computes_on_both "$snippet_result" consumer/snippet_shared
    computes_on_both "$snippet_result" consumer/snippet_static
    lacks libpolyop ldd consumer/snippet_static
    computes_on_both "$ascend_result" consumer/ascend
    computes_on_both '0 2' consumer/run_model "$relu_model"
    computes_on_both 'computes 1, sees devices 1, own calls 1' consumer/own_loader
    computes_on_both 'computes 1, sees devices 1, own calls 1' consumer/own_volk

    local -x PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    prints "$version" pkg-config --modversion polyop
    link_with_pkg_config shared -lpolyop "$snippet" polyop
    link_with_pkg_config static -l:libpolyop.a "$snippet" --static polyop
    link_with_pkg_config ascend -lpolyop "$root/examples/ascend_conv_tbc.c" polyop-acl
    computes_on_both "$snippet_result" env LD_LIBRARY_PATH="$prefix/lib" ./shared
    computes_on_both "$snippet_result" ./static
    computes_on_both "$ascend_result" env LD_LIBRARY_PATH="$prefix/lib" ./ascend
    link_with_pkg_config run_model -lpolyop "$here/consumer/run_model.c" polyop-onnx
    prints '0 2' env LD_LIBRARY_PATH="$prefix/lib" ./run_model "$relu_model"
}

check_packages() {
    succeeds cpack --config "$build/CPackConfig.cmake" -B packages
    local deb=(packages/polyop_"$version"_*.deb)
    prints 'libc6 (>=' dpkg-deb --field "${deb[0]}" Depends
    prints libvulkan1 dpkg-deb --field "${deb[0]}" Depends
    prints 'Inst polyop' apt-get install --simulate --no-install-recommends "./${deb[0]}"
    dpkg-deb --extract "${deb[0]}" deb
    prints opencl:0 deb/usr/bin/polyop devices
    prints libpolyop_onnx.so.0 dpkg-deb --contents "${deb[0]}"
    prints 'Dave Benson' cat deb/usr/share/doc/polyop/copyright.protobuf-c

    tar -xf packages/polyop-"$version"-*.tar.gz
    local unpacked=("$work"/polyop-"$version"-*)
    prints "polyop $version" "${unpacked[0]}/bin/polyop" --version
    PKG_CONFIG_PATH=${unpacked[0]}/lib/pkgconfig \
        link_with_pkg_config from_tarball -l:libpolyop.a "$snippet" --static polyop
    prints "$snippet_result" ./from_tarball
}

check_bare_machine() {
    local configure=(env PKG_CONFIG_LIBDIR="$work" cmake -S "$root" -B bare)
    prints 'Check was not found' "${configure[@]}"
    refuses 'zlib was not found' "${configure[@]}" -DCMAKE_DISABLE_FIND_PACKAGE_ZLIB=ON
    refuses 'both off' "${configure[@]}" -DPOLYOP_VULKAN=OFF -DPOLYOP_OPENCL=OFF
}

# The repository is a copy of the working tree, so that what is not yet committed is tested too.
check_fetch_content() {
    git init -q -b main repository
    git -C "$root" ls-files -z --cached --others --exclude-standard |
        tar -C "$root" --null --ignore-failed-read -cT - | tar -C repository -x
    git -C repository add -A
    git -C repository -c user.name=test -c user.email= -c commit.gpgsign=false commit -qm copy

    succeeds cmake -S "$here/parent" -B parent -DREPOSITORY="file://$work/repository" \
        -DSNIPPET="$snippet" -DPOLYOP_WERROR=ON
    succeeds cmake --build parent
    [[ -e parent/flags && ! -s parent/flags ]] || fail "polyop imposed $(cat parent/flags)"
    ! grep -E 'GLSLC|POLYOP_DIR_(vulkan|volk)' parent/CMakeCache.txt || fail "it sought Vulkan"
    lacks vulkan_core.h ninja -C parent -t deps
    prints "$snippet_result" parent/snippet
    prints "$snippet_result" parent/snippet_static
    prints '0 2' parent/run_model "$relu_model"
    refuses 'built without vulkan' env POLYOP_DEVICE=vulkan parent/snippet
    local library=parent/_deps/polyop-build/host/libpolyop.so
    symbols --dynamic "$library" | has_only_public_symbols "$library"
    (($(count_spirv "$library") == 0)) || fail "SPIR-V is embedded without Vulkan"
    lacks Installing cmake --install parent --prefix "$work/parent-prefix"
}

# cross_build NAME TOOLCHAIN [OPTIONS] installs into NAME. With `false` for glslc, it succeeds only
# if every module is reused.
cross_build() {
    succeeds cmake -S "$root" -B "$1-build" --toolchain "$root/cmake/$2.cmake" "${@:3}" \
        -DCMAKE_BUILD_TYPE=None -DPOLYOP_WERROR=ON -DPOLYOP_GLSLC="$(type -P false)" \
        -DPOLYOP_SPIRV_DIR="${spirv_dir:-$build/host/generated/kernels}"
    succeeds cmake --build "$1-build"
    lacks ' /usr/include/' ninja -C "$1-build" -t deps
    succeeds cmake --install "$1-build" --prefix "$work/$1"
}

# The emulated machine has no drivers, so this goes as far as looking for one.
check_aarch64() {
    cross_build arm aarch64-linux-gnu -DPOLYOP_OPENCL=OFF
    local emulate=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
    prints "polyop $version" "${emulate[@]}" arm/bin/polyop --version
    refuses 'no device was found' "${emulate[@]}" arm/bin/polyop devices
    refuses 'built without ONNX' "${emulate[@]}" arm/bin/polyop run "$relu_model"
    needs_only arm/bin/polyop libpolyop.so.0
    (($(count_opencl arm/lib/libpolyop.so) == 0)) || fail "OpenCL C is embedded without OpenCL"
    NM=aarch64-linux-gnu-nm symbols arm/lib/libpolyop.a | has_only_public_symbols libpolyop.a

    CC=aarch64-linux-gnu-gcc PKG_CONFIG_PATH=$work/arm/lib/pkgconfig \
        link_with_pkg_config arm-snippet -l:libpolyop.a "$snippet" --static polyop
    refuses 'built without opencl' env POLYOP_DEVICE=opencl "${emulate[@]}" arm-snippet
    succeeds cpack --config arm-build/CPackConfig.cmake -G DEB -B arm-packages
    prints arm64 dpkg-deb --field arm-packages/polyop_*.deb Architecture
}

check_windows() {
    cross_build windows x86_64-w64-mingw32
    local objdump=x86_64-w64-mingw32-objdump file
    "$objdump" -p windows/bin/libpolyop.dll |
        sed -n '/^\[Ordinal\/Name Pointer\]/,/^$/s/^\t.* //p' | sort |
        has_only_public_symbols libpolyop.dll
    for file in libpolyop.dll libpolyop_acl.dll polyop.exe; do
        lacks 'DLL Name: libgcc' "$objdump" -p "windows/bin/$file"
        lacks 'DLL Name: libwinpthread' "$objdump" -p "windows/bin/$file"
    done
    local -x CC=x86_64-w64-mingw32-gcc PKG_CONFIG_PATH=$work/windows/lib/pkgconfig
    link_with_pkg_config snippet.exe -lpolyop "$snippet" polyop
    link_with_pkg_config ascend.exe -lpolyop "$root/examples/ascend_conv_tbc.c" polyop-acl
    succeeds cpack --config windows-build/CPackConfig.cmake -B windows-packages
    prints bin/libpolyop.dll cmake -E tar tf windows-packages/polyop-*.zip
}

(($# > 0)) || set -- "${all_checks[@]}"
for name; do
    [[ " ${all_checks[*]} " == *" $name "* ]] || fail "no check '$name'; there are ${all_checks[*]}"
done
for name; do
    SECONDS=0
    "check_$name"
    echo "passed: $name (${SECONDS} s)"
done
