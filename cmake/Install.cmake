# Installs three components: runtime (shared libraries), development and cli. Nothing installed
# names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Sets result to the way from one installed folder to another.
function(polyop_relative_path result from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} NORMALIZE)
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} NORMALIZE)
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${from})
  string(REGEX REPLACE "/$" "" to ${to})
  set(${result} ${to} PARENT_SCOPE)
endfunction()

# Lets target, installed in folder, find libpolyop. CMAKE_INSTALL_RPATH is kept after it.
function(polyop_reach_libraries target folder)
  polyop_relative_path(way ${folder} ${CMAKE_INSTALL_LIBDIR})
  set(origin $ORIGIN)
  if(APPLE)
    set(origin @loader_path)
  endif()
  string(REGEX REPLACE "/\\.$" "" path ${origin}/${way})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${path};${CMAKE_INSTALL_RPATH}")
endfunction()

function(polyop_install_library target include_folder)
  install(TARGETS ${target} EXPORT polyop-targets
          RUNTIME COMPONENT runtime
          LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
          ARCHIVE COMPONENT development
          INCLUDES DESTINATION ${include_folder})
endfunction()

function(polyop_install_pkg_config name)
  set(folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  polyop_relative_path(to_prefix ${folder} ${CMAKE_INSTALL_PREFIX})
  polyop_relative_path(libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_LIBDIR})
  polyop_relative_path(includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_INCLUDEDIR})
  list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl_flags)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${folder} COMPONENT development)
endfunction()

polyop_install_library(polyop ${CMAKE_INSTALL_INCLUDEDIR})
polyop_install_pkg_config(polyop)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/polyop TYPE INCLUDE COMPONENT development
        PATTERN ascend EXCLUDE PATTERN onnx.h EXCLUDE PATTERN graph.h EXCLUDE
        PATTERN decoder.h EXCLUDE)
if(TARGET polyop_static)
  polyop_install_library(polyop_static ${CMAKE_INSTALL_INCLUDEDIR})
endif()

# Its headers have Ascend's names, so they stay off the path of anyone who does not ask for them.
if(TARGET polyop_acl)
  polyop_install_library(polyop_acl ${CMAKE_INSTALL_INCLUDEDIR}/polyop/ascend)
  polyop_install_pkg_config(polyop-acl)
  polyop_reach_libraries(polyop_acl ${CMAKE_INSTALL_LIBDIR})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/polyop/ascend
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/polyop COMPONENT development)
endif()

if(TARGET polyop_onnx)
  polyop_install_library(polyop_onnx ${CMAKE_INSTALL_INCLUDEDIR})
  polyop_install_pkg_config(polyop-onnx)
  polyop_reach_libraries(polyop_onnx ${CMAKE_INSTALL_LIBDIR})
  install(FILES ${PROJECT_SOURCE_DIR}/include/polyop/onnx.h ${PROJECT_SOURCE_DIR}/include/polyop/graph.h
                ${PROJECT_SOURCE_DIR}/include/polyop/decoder.h
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/polyop COMPONENT development)
  polyop_install_protobuf_c_licence(${CMAKE_INSTALL_DATAROOTDIR}/doc/polyop runtime)
endif()

if(TARGET polyop_onnxruntime)
  polyop_reach_libraries(polyop_onnxruntime ${CMAKE_INSTALL_LIBDIR})
  install(TARGETS polyop_onnxruntime EXPORT polyop-targets
          LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
endif()

polyop_reach_libraries(polyop_cli ${CMAKE_INSTALL_BINDIR})
install(TARGETS polyop_cli RUNTIME COMPONENT cli)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/polyop
        RENAME copyright COMPONENT runtime)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/polyop)
install(EXPORT polyop-targets NAMESPACE polyop:: DESTINATION ${package_folder}
        COMPONENT development)
configure_file(${CMAKE_CURRENT_LIST_DIR}/polyop-config.cmake.in polyop-config.cmake @ONLY)
write_basic_package_version_file(polyop-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/polyop-config.cmake
              ${PROJECT_BINARY_DIR}/polyop-config-version.cmake
        DESTINATION ${package_folder} COMPONENT development)
