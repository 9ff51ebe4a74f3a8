# shellcheck shell=bash
# Makes a bare machine's GPU reachable, through the environment alone. Containers often have
# NVIDIA's libraries, but neither the loaders nor the manifests that name the libraries to them.

nvidia_prefix=${NVIDIA_PREFIX:-/usr/local/nvidia}

# Prints the path of a library that the dynamic linker would find.
find_library() {
    local folders folder
    IFS=: read -ra folders <<<"${LD_LIBRARY_PATH:-}"
    for folder in ${folders[@]+"${folders[@]}"}; do
        [[ ! -e $folder/$1 ]] || { echo "$folder/$1" && return; }
    done
    PATH=$PATH:/sbin ldconfig -p 2>/dev/null |
        awk -v name="$1" '$1 == name && !found { print $NF; found = 1 } END { exit !found }'
}

add_library_folder() {
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$1
}

# The machine's own libraries come first: only those that it lacks are taken from the bundle.
use_fallbacks() {
    local fallback=$1 scratch=$2 file
    mkdir -p -- "$scratch/lib"
    for file in "$fallback"/lib*; do
        if [[ -f $file ]] && ! find_library "${file##*/}" >/dev/null; then
            echo "using the bundle's ${file##*/}"
            ln -s -- "$file" "$scratch/lib"
        fi
    done
    add_library_folder "$scratch/lib"
}

lists_nvidia() {
    local polyop=$1 api=$2
    [[ $(timeout -s KILL 15 "$polyop" devices --details 2>/dev/null | grep " $api:") == *NVIDIA* ]]
}

write_manifest() {
    local file=$1 library=$2 more=${3:-}
    mkdir -p -- "${file%/*}"
    printf '{"file_format_version": "1.0.0", "ICD": {"library_path": "%s"%s}}\n' \
        "$library" "$more" >"$file"
}

reach_nvidia_vulkan() {
    local polyop=$1 scratch=$2 name library
    find_library libGLX_nvidia.so.0 >/dev/null || find_library libEGL_nvidia.so.0 >/dev/null ||
        return 0
    ! lists_nvidia "$polyop" vulkan || return 0

    # The driver starts through EGL, which needs a manifest of its own.
    if library=$(find_library libEGL_nvidia.so.0); then
        write_manifest "$scratch/egl.json" "$library"
        export __EGL_VENDOR_LIBRARY_FILENAMES=${__EGL_VENDOR_LIBRARY_FILENAMES:-$scratch/egl.json}
        ! lists_nvidia "$polyop" vulkan || return 0
    fi
    export XDG_DATA_DIRS=$scratch/share:${XDG_DATA_DIRS:-/usr/local/share:/usr/share}
    for name in libGLX_nvidia.so.0 libEGL_nvidia.so.0; do
        library=$(find_library "$name") || continue
        write_manifest "$scratch/share/vulkan/icd.d/nvidia.json" "$library" ', "api_version": "1.3.0"'
        if lists_nvidia "$polyop" vulkan; then
            echo "reaching Vulkan through $library"
            return
        fi
    done
    echo "NVIDIA's Vulkan library is here, but shows no device; VK_LOADER_DEBUG=all may say why"
}

reach_nvidia_opencl() {
    local polyop=$1 scratch=$2 library
    library=$(find_library libnvidia-opencl.so.1) || return 0
    ! lists_nvidia "$polyop" opencl || return 0
    mkdir -p -- "$scratch/vendors"
    cp -- "${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}"/*.icd "$scratch/vendors" 2>/dev/null || true
    echo "$library" >"$scratch/vendors/nvidia.icd"
    export OCL_ICD_VENDORS=$scratch/vendors/
    echo "reaching OpenCL through $library"
}

reach_drivers() {
    local bundle=$1 scratch=$2 folder
    for folder in "$nvidia_prefix"/lib64 "$nvidia_prefix"/lib; do
        [[ ! -d $folder ]] || add_library_folder "$folder"
    done
    use_fallbacks "$bundle/fallback" "$scratch"
    reach_nvidia_vulkan "$bundle/bin/polyop" "$scratch"
    reach_nvidia_opencl "$bundle/bin/polyop" "$scratch"
}
