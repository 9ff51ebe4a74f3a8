# Each folder families/NAME with a cases.c is a family; the registry is written from their names.
file(GLOB sources CONFIGURE_DEPENDS *.c families/*/*.c)
file(GLOB case_files CONFIGURE_DEPENDS families/*/cases.c)
set(families "")
set(declarations "")
set(entries "")
foreach(case_file IN LISTS case_files)
  cmake_path(GET case_file PARENT_PATH folder)
  cmake_path(GET folder FILENAME family)
  list(APPEND families ${family})
  string(APPEND declarations "extern const Family ${family}_family;\n")
  string(APPEND entries "&${family}_family, ")
endforeach()
configure_file(registry.c.in registry.c @ONLY)

add_library(polyop_conform STATIC EXCLUDE_FROM_ALL ${sources}
            ${CMAKE_CURRENT_BINARY_DIR}/registry.c)
target_include_directories(polyop_conform PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(polyop_conform PUBLIC polyop m)
# The reference loops are most of a test's time, in a debug build too.
target_compile_options(polyop_conform PRIVATE -O2)
set_target_properties(polyop_conform PROPERTIES POLYOP_FAMILIES "${families}")
