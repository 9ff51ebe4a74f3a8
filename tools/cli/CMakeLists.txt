add_executable(polyop_cli main.c devices.c)
set_target_properties(polyop_cli PROPERTIES OUTPUT_NAME polyop)
target_link_libraries(polyop_cli PRIVATE polyop)
