# One program for each API. They link with the loaders themselves, to launch without polyop.
find_library(POLYOP_VULKAN_LOADER NAMES vulkan vulkan-1)
find_library(POLYOP_OPENCL_LOADER NAMES OpenCL libOpenCL.so.1)

add_custom_target(bench_latency)
foreach(API IN ITEMS VULKAN OPENCL)
  string(TOLOWER ${API} api)
  if(POLYOP_${API} AND POLYOP_${API}_LOADER)
    add_executable(bench_latency_${api} latency.c bare_${api}.c)
    target_link_libraries(bench_latency_${api} PRIVATE polyop ${POLYOP_${API}_LOADER})
    set_target_properties(bench_latency_${api} PROPERTIES BUILD_RPATH_USE_ORIGIN ON) # for bundles
    add_dependencies(bench_latency bench_latency_${api})
  endif()
endforeach()

if(TARGET polyop_onnx)
  add_executable(bench_model_time model_time.c)
  target_link_libraries(bench_model_time PRIVATE polyop_onnx polyop)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux") # so that LD_LIBRARY_PATH can choose another version
    target_link_options(bench_model_time PRIVATE LINKER:--enable-new-dtags)
  endif()
  add_dependencies(bench_latency bench_model_time)
endif()

if(TARGET bench_latency_vulkan)
  add_custom_command(
    OUTPUT empty_shader.inc
    COMMAND ${POLYOP_GLSLC} -mfmt=num -o empty_shader.inc ${CMAKE_CURRENT_SOURCE_DIR}/empty.comp
    DEPENDS empty.comp VERBATIM)
  target_sources(bench_latency_vulkan PRIVATE empty_shader.inc)
  target_include_directories(bench_latency_vulkan PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endif()
