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
  include(${CMAKE_CURRENT_LIST_DIR}/MatrixCompiler.cmake)
else()
  list(APPEND shadergen_options --no-spirv)
endif()

# Runs shadergen on each template and adds the results to target, whose sources can then include
# "kernels/<template>.h". Templates are named relative to the project's root.
function(polyop_add_kernels target)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated}/kernels)
  foreach(template IN LISTS ARGN)
    get_filename_component(stem ${template} NAME_WE)
    set(output ${generated}/kernels/${stem})
    set(glslc no-glslc)
    if(template MATCHES "_matrices[.]kernel$" AND POLYOP_VULKAN)
      set(glslc ${polyop_matrix_glslc})
    elseif(POLYOP_VULKAN)
      set(glslc ${POLYOP_GLSLC})
    endif()
    add_custom_command(
      OUTPUT ${output}.c
      BYPRODUCTS ${output}.h ${output}.names.h
      COMMAND ${polyop_shadergen_command} ${shadergen_options} ${glslc} ${PROJECT_SOURCE_DIR}
              ${template} ${generated}/kernels
      DEPENDS ${polyop_shadergen_command} ${PROJECT_SOURCE_DIR}/${template}
      DEPFILE ${output}.d
      COMMENT "Generating kernels from ${template}"
      VERBATIM)
    target_sources(${target} PRIVATE ${output}.c)
  endforeach()
  add_dependencies(${target} polyop_shadergen)
  target_include_directories(${target} PUBLIC ${generated})
endfunction()
