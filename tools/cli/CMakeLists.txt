# The objects are a target of their own so that a test can link them with planted faults.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(polyop_cli_objects OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(polyop_cli_objects PRIVATE ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(polyop_cli_objects PUBLIC polyop_conform)
polyop_use_headers(polyop_cli_objects libjsmn-dev jsmn.h)

add_executable(polyop_cli)
set_target_properties(polyop_cli PROPERTIES OUTPUT_NAME polyop)
target_link_libraries(polyop_cli PRIVATE polyop_cli_objects)

if(TARGET polyop_onnx)
  add_subdirectory(run)
else()
  target_sources(polyop_cli PRIVATE run/absent.c)
endif()
