find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
file(GLOB inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/polyop/*.h
                                   ${PROJECT_SOURCE_DIR}/python/generator/*.py)
set(wrap_options ${CMAKE_CURRENT_BINARY_DIR}/wrap_options)
add_custom_command(
  OUTPUT wrappers.c ${wrap_options}
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/python ${Python3_EXECUTABLE} -B
          ${CMAKE_CURRENT_SOURCE_DIR}/write_view_wrappers.py ${PROJECT_SOURCE_DIR}/include/polyop
          wrappers.c ${wrap_options}
  DEPENDS write_view_wrappers.py ${inputs}
  VERBATIM)

add_executable(test_every_operator test_every_operator.c disguise.c wrappers.c)
target_include_directories(test_every_operator PRIVATE .)
target_link_libraries(test_every_operator PRIVATE polyop_test_support)
target_link_options(test_every_operator PRIVATE @${wrap_options} LINKER:--wrap=polyop_tensor_create)
add_suite(views.opencl.cpu test_every_operator ${opencl.cpu} POLYOP_GUARDS=1)
add_suite(views.vulkan.gpu test_every_operator ${vulkan.gpu})
