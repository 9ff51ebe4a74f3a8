# Sets result to a single object made of a target's objects, in which all that is hidden is local.
function(polyop_merge_objects result objects)
  # The linker cannot merge, nor objcopy edit, the compiler's intermediate code.
  set_target_properties(${objects} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  if(CMAKE_C_FLAGS MATCHES "-flto")
    target_compile_options(${objects} PRIVATE -fno-lto)
  endif()

  # Only the flags that choose the machine: a sanitizer's would pull its runtime in.
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
  list(FILTER flags INCLUDE REGEX "^(-m(32|64|abi=.*)|--target=.*|-fuse-ld=.*|[^-].*(cc|clang))$")
  if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILE_OPTIONS_TARGET)
    list(APPEND flags ${CMAKE_C_COMPILE_OPTIONS_TARGET}${CMAKE_C_COMPILER_TARGET})
  endif()

  set(merged ${CMAKE_CURRENT_BINARY_DIR}/${objects}$<$<BOOL:$<CONFIG>>:-$<CONFIG>>.o)
  add_custom_command(
    OUTPUT ${merged}
    COMMAND ${CMAKE_C_COMPILER} ${flags} -r -nostdlib $<TARGET_OBJECTS:${objects}> -o ${merged}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden --remove-section=.group ${merged}
    DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
    COMMENT "Merging ${objects}"
    COMMAND_EXPAND_LISTS VERBATIM)
  set(${result} ${merged} PARENT_SCOPE)
endfunction()

# An archive of ordinary objects would show every internal name, and volk's vk* pointers, to the
# application's link.
function(polyop_add_static_library name objects)
  polyop_merge_objects(merged ${objects})
  add_library(${name} STATIC ${merged})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C OUTPUT_NAME polyop)
endfunction()
