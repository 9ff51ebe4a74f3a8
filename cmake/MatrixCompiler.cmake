# Sets polyop_matrix_glslc to the shader compiler for the kernels that use matrix units. Where the
# system's does not know them all, as Debian 12's does not, one is taken from conda-forge. shadergen
# leaves out what the compiler cannot make.
set(shaderc_package shaderc=2026.3)

function(polyop_use_matrix_glslc glslc)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/cooperative_matrices.comp)
  set(unknown "")
  foreach(extension GL_KHR_cooperative_matrix GL_NV_cooperative_matrix2 GL_EXT_bfloat16)
    file(WRITE ${probe} "#version 450\n#extension ${extension} : require\nvoid main() {}\n")
    execute_process(COMMAND ${glslc} --target-env=vulkan1.3 ${probe} -o ${probe}.spv
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
      list(APPEND unknown ${extension})
    endif()
  endforeach()
  if(NOT unknown OR glslc STREQUAL POLYOP_GLSLC)
    set(polyop_matrix_glslc ${glslc} PARENT_SCOPE)
    set(unknown_extensions "${unknown}" PARENT_SCOPE)
  endif()
endfunction()

polyop_use_matrix_glslc(${POLYOP_GLSLC})
if(unknown_extensions AND POLYOP_FETCH_GLSLC)
  string(REPLACE "=" "-" shaderc_prefix ${shaderc_package})
  set(shaderc_prefix ${PROJECT_BINARY_DIR}/${shaderc_prefix})
  polyop_use_matrix_glslc(${shaderc_prefix}/bin/glslc)
  find_program(POLYOP_MICROMAMBA micromamba CMAKE_FIND_ROOT_PATH_BOTH
               DOC "Installs a glslc that knows matrix units")
  if(unknown_extensions AND POLYOP_MICROMAMBA)
    message(STATUS "polyop: installing conda-forge's ${shaderc_package} in ${shaderc_prefix}")
    file(REMOVE_RECURSE ${shaderc_prefix})
    execute_process(COMMAND ${POLYOP_MICROMAMBA} create -q -y -p ${shaderc_prefix} -c conda-forge
                            ${shaderc_package} OUTPUT_QUIET TIMEOUT 300)
    polyop_use_matrix_glslc(${shaderc_prefix}/bin/glslc)
  endif()
endif()
if(unknown_extensions)
  list(JOIN unknown_extensions ", " unknown_extensions)
  message(WARNING "polyop: building without the kernels for matrix units that need "
                  "${unknown_extensions}, which ${POLYOP_GLSLC} does not know. Products, convolutions "
                  "and attention in the narrow types will be slower on GPUs that have such units. To "
                  "get them, give a newer glslc with -DPOLYOP_GLSLC=PATH, or put micromamba on the "
                  "PATH and leave POLYOP_FETCH_GLSLC on")
endif()
