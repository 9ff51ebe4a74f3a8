# Sets polyop_shadergen_command, and a target that builds it. It runs on the building machine.
set(sources main.c emit_device.c emit_host.c pack.c special_values.c template.c text.c translate.c)
set(folders ${PROJECT_SOURCE_DIR}/host ${PROJECT_SOURCE_DIR}/include)

if(NOT CMAKE_CROSSCOMPILING)
  add_executable(polyop_shadergen EXCLUDE_FROM_ALL ${sources})
  find_package(ZLIB)
  if(NOT ZLIB_FOUND)
    message(FATAL_ERROR "zlib was not found; on Debian and Ubuntu it is in zlib1g-dev")
  endif()
  target_link_libraries(polyop_shadergen PRIVATE ZLIB::ZLIB)
  target_include_directories(polyop_shadergen PRIVATE ${folders})
  set_target_properties(polyop_shadergen PROPERTIES OUTPUT_NAME shadergen
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set(polyop_shadergen_command polyop_shadergen PARENT_SCOPE)
  return()
endif()

find_program(POLYOP_HOST_CC NAMES $ENV{CC_FOR_BUILD} cc gcc clang NO_CMAKE_FIND_ROOT_PATH REQUIRED
             DOC "The C compiler for the building machine")
set(program ${CMAKE_CURRENT_BINARY_DIR}/shadergen)
file(GLOB headers *.h ${PROJECT_SOURCE_DIR}/host/backend/*.h ${PROJECT_SOURCE_DIR}/host/base/*.h
     ${PROJECT_SOURCE_DIR}/host/backend/vulkan/spirv.h ${PROJECT_SOURCE_DIR}/host/core/device/packed_code.h
     ${PROJECT_SOURCE_DIR}/include/polyop/*.h)
list(TRANSFORM folders PREPEND -I)
add_custom_command(
  OUTPUT ${program}
  COMMAND ${POLYOP_HOST_CC} -std=c11 -D_XOPEN_SOURCE=700 -O1 ${folders} ${sources} -lz -o ${program}
  DEPENDS ${sources} ${headers}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Building shadergen for this machine"
  VERBATIM)
add_custom_target(polyop_shadergen DEPENDS ${program})
set(polyop_shadergen_command ${program} PARENT_SCOPE)
