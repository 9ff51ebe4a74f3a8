file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(polyop_cli ${sources})
set_target_properties(polyop_cli PROPERTIES OUTPUT_NAME polyop)
target_link_libraries(polyop_cli PRIVATE polyop_conform)
