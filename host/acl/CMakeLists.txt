add_library(polyop_acl SHARED conv_tbc.c memory.c runtime.c session.c tensor.c ../base/error.c
                              ../base/os_posix.c ../base/os_windows.c)
add_library(polyop::acl ALIAS polyop_acl)
target_include_directories(
  polyop_acl PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/polyop/ascend>
  PRIVATE ${PROJECT_SOURCE_DIR}/host)
target_compile_definitions(polyop_acl PRIVATE POLYOP_BUILDING_ACL)
target_link_libraries(polyop_acl PRIVATE polyop ${system_libraries})
set_target_properties(polyop_acl PROPERTIES C_VISIBILITY_PRESET hidden VERSION ${PROJECT_VERSION}
                                            SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME acl)
