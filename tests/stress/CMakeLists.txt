# The library's objects are linked again, with stand-ins between them and the C library, the drivers
# or a whole backend: the library that is shipped has no hook for faults. A program that links one
# of these first takes all of polyop from it.
function(add_stand_in_library target)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "SOURCES;WRAP")
  add_library(${target} SHARED faults.c ${library_SOURCES})
  target_link_libraries(${target} PRIVATE polyop_objects)
  target_include_directories(${target} PUBLIC . ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  foreach(symbol malloc calloc realloc strdup free write ${library_WRAP})
    target_link_options(${target} PRIVATE LINKER:--wrap=${symbol})
  endforeach()
endfunction()

add_stand_in_library(polyop_mock SOURCES mock_backend.c WRAP opencl_backend)
add_stand_in_library(polyop_faulty SOURCES faulty_opencl.c faulty_vulkan.c
                     WRAP volkLoadDeviceTable volkLoadInstanceOnly)
file(GLOB acl_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/host/acl/*.c)
target_sources(polyop_faulty PRIVATE ${acl_sources})
target_include_directories(polyop_faulty PUBLIC ${PROJECT_SOURCE_DIR}/include/polyop/ascend)

add_library(polyop_scenario STATIC scenario.c)
target_link_libraries(polyop_scenario PUBLIC polyop_test_support)

function(add_stress_program name library)
  add_executable(test_stress_${name} ${ARGN})
  target_link_libraries(test_stress_${name} PRIVATE ${library} polyop_scenario)
endfunction()

add_stress_program(faults polyop_faulty test_faults.c)
add_suite(stress_faults.opencl.cpu test_stress_faults ${opencl.cpu})
add_suite(stress_faults.vulkan.weak test_stress_faults ${vulkan.weak})

add_stress_program(endurance polyop_faulty test_endurance.c)
# glibc counts what its threads have freed and cached as in use, and a driver's fill up slowly.
set(no_thread_caches GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
add_suite(stress_endurance.opencl.cpu test_stress_endurance ${opencl.cpu} ${no_thread_caches})
# The validation layer keeps records of its own.
add_suite(stress_endurance.vulkan.gpu test_stress_endurance ${vulkan.gpu} POLYOP_VALIDATION=0
          ${no_thread_caches})
add_stress_program(endurance_mock polyop_mock test_endurance.c)
add_suite(stress_endurance.mock test_stress_endurance_mock POLYOP_DEVICE=opencl POLYOP_TEST_ALL=1)

add_stress_program(cache polyop_mock test_cache.c ${PROJECT_SOURCE_DIR}/host/base/os_posix.c)
target_include_directories(test_stress_cache PRIVATE ${PROJECT_SOURCE_DIR}/host)
add_suite(stress_cache.mock test_stress_cache POLYOP_DEVICE=opencl)

add_stress_program(limits polyop_mock test_limits.c)
add_suite(stress_limits.mock test_stress_limits POLYOP_DEVICE=opencl)

add_executable(test_host_timeline test_timeline.c)
target_link_libraries(test_host_timeline PRIVATE polyop_objects)
add_suite(host_timeline test_host_timeline)
