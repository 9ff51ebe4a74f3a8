find_program(POLYOP_GLSLC glslc REQUIRED DOC "The GLSL compiler (Debian package: glslc)")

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
      BYPRODUCTS ${output}.h
      COMMAND shadergen ${POLYOP_GLSLC} ${PROJECT_SOURCE_DIR} ${template} ${generated}/kernels
      DEPENDS shadergen ${PROJECT_SOURCE_DIR}/${template}
      DEPFILE ${output}.d
      COMMENT "Generating kernels from ${template}"
      VERBATIM)
    target_sources(${target} PRIVATE ${output}.c)
  endforeach()
  target_include_directories(${target} PUBLIC ${generated})
endfunction()
