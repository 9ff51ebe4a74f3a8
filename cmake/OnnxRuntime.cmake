# Sets POLYOP_ONNXRUNTIME_INCLUDE to the folder of ONNX Runtime's C headers, of 1.24 or later: the
# system's, or else those of its package in conda-forge, or else those of its release.
set(onnxruntime_version 1.24.2)
set(onnxruntime_hashes
    onnxruntime_c_api.h=9ed0d7054a4e74249467365b25b415d36f51a44a6349e2a994a1812e4723d1e2
    onnxruntime_ep_c_api.h=e94ac3490697bdb107844fa9d403952ee7136134132a057eae5c1207b57ce352)
set(onnxruntime_prefix ${PROJECT_BINARY_DIR}/onnxruntime-${onnxruntime_version})
set(onnxruntime_headers include/onnxruntime/core/session)
set(POLYOP_ONNXRUNTIME_RELEASE
    https://raw.githubusercontent.com/microsoft/onnxruntime/v${onnxruntime_version}
    CACHE STRING "Where ONNX Runtime's released sources are")

macro(polyop_find_onnxruntime)
  find_path(POLYOP_ONNXRUNTIME_INCLUDE onnxruntime_ep_c_api.h
            HINTS ${onnxruntime_prefix}/${onnxruntime_headers}
            PATH_SUFFIXES onnxruntime onnxruntime/core/session CMAKE_FIND_ROOT_PATH_BOTH
            DOC "The folder of ONNX Runtime's C headers")
  set(is_recent "")
  if(EXISTS ${POLYOP_ONNXRUNTIME_INCLUDE}/onnxruntime_ep_c_api.h)
    file(STRINGS ${POLYOP_ONNXRUNTIME_INCLUDE}/onnxruntime_ep_c_api.h is_recent
         REGEX "\\(CreateHardwareDevice,")
  endif()
  if(NOT is_recent)
    unset(POLYOP_ONNXRUNTIME_INCLUDE CACHE)
  endif()
endmacro()

function(polyop_download_onnxruntime_headers)
  set(folder ${onnxruntime_prefix}/${onnxruntime_headers})
  foreach(entry IN LISTS onnxruntime_hashes)
    string(REGEX REPLACE "=.*" "" name ${entry})
    file(DOWNLOAD ${POLYOP_ONNXRUNTIME_RELEASE}/${onnxruntime_headers}/${name} ${folder}/${name}
         STATUS ignored TLS_VERIFY ON TIMEOUT 60)
    file(SHA256 ${folder}/${name} hash)
    if(NOT entry STREQUAL "${name}=${hash}")
      file(REMOVE_RECURSE ${onnxruntime_prefix})
      return()
    endif()
  endforeach()
endfunction()

polyop_find_onnxruntime()
if(NOT POLYOP_ONNXRUNTIME_INCLUDE AND POLYOP_FETCH_ONNXRUNTIME)
  message(STATUS "polyop: fetching ONNX Runtime ${onnxruntime_version}'s headers")
  find_program(POLYOP_MICROMAMBA micromamba CMAKE_FIND_ROOT_PATH_BOTH
               DOC "Installs what the system lacks, from conda-forge")
  file(REMOVE_RECURSE ${onnxruntime_prefix})
  if(POLYOP_MICROMAMBA)
    execute_process(COMMAND ${POLYOP_MICROMAMBA} create -q -y --no-deps -p ${onnxruntime_prefix}
                            -c conda-forge onnxruntime-cpp=${onnxruntime_version}=*cpu
                    OUTPUT_QUIET ERROR_QUIET TIMEOUT 300)
  endif()
  if(NOT EXISTS ${onnxruntime_prefix}/${onnxruntime_headers})
    polyop_download_onnxruntime_headers()
  endif()
  polyop_find_onnxruntime()
endif()
if(NOT POLYOP_ONNXRUNTIME_INCLUDE)
  message(WARNING "polyop: building without the provider for ONNX Runtime, as its headers of 1.24 or "
                  "later were not found. Give their folder with -DPOLYOP_ONNXRUNTIME_INCLUDE=PATH, or "
                  "leave POLYOP_FETCH_ONNXRUNTIME on with a network")
endif()
