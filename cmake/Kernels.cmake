set(shadergen_options "")
if(NOT POLYOP_OPENCL)
  list(APPEND shadergen_options --no-opencl)
endif()
if(POLYOP_VULKAN)
  find_program(POLYOP_GLSLC glslc CMAKE_FIND_ROOT_PATH_BOTH DOC "The GLSL compiler")
  if(NOT POLYOP_GLSLC)
    message(FATAL_ERROR "glslc was not found; on Debian and Ubuntu it is in the package glslc. "
                        "-DPOLYOP_VULKAN=OFF builds without it")
  endif()
  if(POLYOP_SPIRV_DIR)
    get_filename_component(spirv_dir ${POLYOP_SPIRV_DIR} ABSOLUTE BASE_DIR ${CMAKE_BINARY_DIR})
    file(MAKE_DIRECTORY ${spirv_dir})
    list(APPEND shadergen_options --spirv-dir ${spirv_dir})
  endif()
  list(APPEND shadergen_options ${POLYOP_GLSLC})
else()
  list(APPEND shadergen_options --no-spirv no-glslc)
endif()

# Sets result to whether glslc knows GL_KHR_cooperative_matrix; Debian 12's does not.
function(polyop_check_cooperative_matrices result)
  set(failed TRUE)
  if(POLYOP_VULKAN)
    set(probe ${CMAKE_CURRENT_BINARY_DIR}/cooperative_matrices.comp)
    file(WRITE ${probe}
         "#version 450\n#extension GL_KHR_cooperative_matrix : require\nvoid main() {}\n")
    execute_process(COMMAND ${POLYOP_GLSLC} --target-env=vulkan1.1 ${probe} -o ${probe}.spv
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
      message(STATUS "${POLYOP_GLSLC} is too old for cooperative matrices; building without them")
    endif()
  endif()
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  else()
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Runs shadergen on each template and adds the results to target, whose sources can then include
# "kernels/<template>.h". Templates are named relative to the project's root.
function(polyop_add_kernels target)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated}/kernels)
  foreach(template IN LISTS ARGN)
    get_filename_component(stem ${template} NAME_WE)
    set(output ${generated}/kernels/${stem})
    add_custom_command(
      OUTPUT ${output}.c
      BYPRODUCTS ${output}.h ${output}.names.h
      COMMAND ${polyop_shadergen_command} ${shadergen_options} ${PROJECT_SOURCE_DIR} ${template}
              ${generated}/kernels
      DEPENDS ${polyop_shadergen_command} ${PROJECT_SOURCE_DIR}/${template}
      DEPFILE ${output}.d
      COMMENT "Generating kernels from ${template}"
      VERBATIM)
    target_sources(${target} PRIVATE ${output}.c)
  endforeach()
  add_dependencies(${target} polyop_shadergen)
  target_include_directories(${target} PUBLIC ${generated})
endfunction()
