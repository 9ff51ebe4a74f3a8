# Sets polyop_matrix_glslc to a shader compiler for the kernels that use matrix units, or to nothing.
# Debian 12's glslc does not know them, so there one is taken from conda-forge.
set(shaderc_package shaderc=2026.3)

function(polyop_try_matrix_glslc glslc)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/cooperative_matrices.comp)
  file(WRITE ${probe}
       "#version 450\n#extension GL_KHR_cooperative_matrix : require\nvoid main() {}\n")
  execute_process(COMMAND ${glslc} --target-env=vulkan1.1 ${probe} -o ${probe}.spv
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(NOT failed)
    set(polyop_matrix_glslc ${glslc} PARENT_SCOPE)
  endif()
endfunction()

set(polyop_matrix_glslc "")
polyop_try_matrix_glslc(${POLYOP_GLSLC})
if(NOT polyop_matrix_glslc AND POLYOP_FETCH_GLSLC)
  string(REPLACE "=" "-" shaderc_prefix ${shaderc_package})
  set(shaderc_prefix ${PROJECT_BINARY_DIR}/${shaderc_prefix})
  polyop_try_matrix_glslc(${shaderc_prefix}/bin/glslc)
  find_program(POLYOP_MICROMAMBA micromamba CMAKE_FIND_ROOT_PATH_BOTH
               DOC "Installs a glslc that knows matrix units")
  if(NOT polyop_matrix_glslc AND POLYOP_MICROMAMBA)
    message(STATUS "polyop: installing conda-forge's ${shaderc_package} in ${shaderc_prefix}")
    file(REMOVE_RECURSE ${shaderc_prefix})
    execute_process(COMMAND ${POLYOP_MICROMAMBA} create -q -y -p ${shaderc_prefix} -c conda-forge
                            ${shaderc_package} OUTPUT_QUIET TIMEOUT 300)
    polyop_try_matrix_glslc(${shaderc_prefix}/bin/glslc)
  endif()
endif()
if(NOT polyop_matrix_glslc)
  message(WARNING "polyop: building without matrix units, as ${POLYOP_GLSLC} does not know "
                  "GL_KHR_cooperative_matrix. Float16 products, convolutions and attention will be "
                  "slower on GPUs that have them. To get them, give a newer glslc with "
                  "-DPOLYOP_GLSLC=PATH, or put micromamba on the PATH and leave POLYOP_FETCH_GLSLC on")
endif()
