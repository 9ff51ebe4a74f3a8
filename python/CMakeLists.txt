# Assembles the package in build/python/polyop, from where it can be imported. A wheel installs it.
if(SKBUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
else()
  find_package(Python 3.10 QUIET COMPONENTS Interpreter)
  if(NOT Python_FOUND)
    message(STATUS "Python 3.10 or later was not found; leaving out the Python package")
    return()
  endif()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/polyop)
file(MAKE_DIRECTORY ${package}/native ${package}/torch/kernels)

# A wheel cannot hold links, so a library is there once, under the name that others link it by.
function(loaded_name target result)
  get_target_property(abi_version ${target} SOVERSION)
  if(WIN32 OR abi_version MATCHES NOTFOUND)
    set(${result} $<TARGET_FILE_NAME:${target}> PARENT_SCOPE)
  else()
    set(${result} $<TARGET_SONAME_FILE_NAME:${target}> PARENT_SCOPE)
  endif()
endfunction()

set(libraries polyop)
loaded_name(polyop library_file)
if(TARGET polyop_onnx)
  list(APPEND libraries polyop_onnx)
  loaded_name(polyop_onnx onnx_library_file)
endif()
if(TARGET polyop_onnxruntime)
  list(APPEND libraries polyop_onnxruntime)
endif()

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/polyop/*.h)
file(GLOB generator CONFIGURE_DEPENDS generator/*.py)
set(generated ${package}/_abi.py ${package}/_records.py ${package}/_operators.py)
add_custom_command(
  OUTPUT ${generated}
  COMMAND Python::Interpreter -B -m generator ${PROJECT_SOURCE_DIR}/include/polyop ${package}
          ${library_file} $<TARGET_FILE_NAME:polyop_cli> ${onnx_library_file}
  DEPENDS ${headers} ${generator}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Generating the Python bindings" VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS src/polyop/*.py src/polyop/py.typed)
set(torch_folder ${PROJECT_SOURCE_DIR}/integrations/torch)
file(GLOB torch_sources CONFIGURE_DEPENDS ${torch_folder}/*.py)
file(GLOB torch_kernels CONFIGURE_DEPENDS ${torch_folder}/kernels/*.py)
add_library(polyop_torch_guard MODULE ${torch_folder}/guard.c)
set_target_properties(polyop_torch_guard PROPERTIES PREFIX lib OUTPUT_NAME guard
                                                    LIBRARY_OUTPUT_DIRECTORY $<1:${package}/torch>)
if(MINGW) # whose thread-local variables would need another DLL
  target_link_options(polyop_torch_guard PRIVATE -static-libgcc)
endif()
set(copy ${CMAKE_COMMAND} -E copy_if_different)
set(copy_libraries)
foreach(library IN LISTS libraries)
  loaded_name(${library} file)
  list(APPEND copy_libraries COMMAND ${copy} $<TARGET_FILE:${library}> ${package}/native/${file})
endforeach()
add_custom_command(
  OUTPUT assembled
  COMMAND ${copy} ${sources} ${package}
  COMMAND ${copy} ${torch_sources} ${package}/torch
  COMMAND ${copy} ${torch_kernels} ${package}/torch/kernels
  COMMAND ${copy} $<TARGET_FILE:polyop_cli> ${package}/native ${copy_libraries}
  COMMAND ${CMAKE_COMMAND} -E touch assembled
  DEPENDS ${sources} ${torch_sources} ${torch_kernels} ${libraries} polyop_cli
  COMMENT "Assembling the Python package" VERBATIM)
add_custom_target(polyop_python ALL DEPENDS ${generated} assembled polyop_torch_guard)

if(SKBUILD)
  set(own_folder $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
  set_target_properties(${libraries} polyop_cli PROPERTIES INSTALL_RPATH ${own_folder})
  foreach(library IN LISTS libraries)
    get_target_property(abi_version ${library} SOVERSION)
    if(NOT abi_version MATCHES NOTFOUND)
      set_target_properties(${library} PROPERTIES VERSION ${abi_version})
    endif()
  endforeach()
  install(FILES ${sources} ${generated} DESTINATION polyop COMPONENT python)
  install(FILES ${torch_sources} DESTINATION polyop/torch COMPONENT python)
  install(TARGETS polyop_torch_guard LIBRARY DESTINATION polyop/torch COMPONENT python)
  install(FILES ${torch_kernels} DESTINATION polyop/torch/kernels COMPONENT python)
  install(TARGETS ${libraries} polyop_cli
          RUNTIME DESTINATION polyop/native COMPONENT python
          LIBRARY DESTINATION polyop/native COMPONENT python NAMELINK_SKIP)
  if(TARGET polyop_onnx)
    polyop_install_protobuf_c_licence(polyop/native python)
  endif()
endif()
