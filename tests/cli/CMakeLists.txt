# Copies of the library and the command, in which the linker puts our functions before theirs.
add_library(polyop_planted_library SHARED faults.c)
target_link_libraries(polyop_planted_library PRIVATE polyop_objects)
target_link_options(polyop_planted_library PRIVATE LINKER:--wrap=launch_kernel)
set_target_properties(polyop_planted_library PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(polyop_planted plant.c ${PROJECT_SOURCE_DIR}/tools/cli/run/absent.c
                              $<TARGET_OBJECTS:polyop_cli_objects>)
target_include_directories(polyop_planted PRIVATE
                           $<TARGET_PROPERTY:polyop_conform,INCLUDE_DIRECTORIES>)
target_link_libraries(polyop_planted PRIVATE $<TARGET_FILE:polyop_conform> polyop_planted_library
                      m)
target_link_options(polyop_planted PRIVATE LINKER:--wrap=catalog_run,--wrap=polyop_device_properties)
add_dependencies(polyop_planted polyop_conform)

set(suites conform faults compare bench)
if(TARGET polyop_onnx)
  list(APPEND suites run run_npy run_image)
endif()
foreach(suite IN LISTS suites)
  add_suite(cli_${suite} "python3;-B;${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py"
            COMMAND_UNDER_TEST=$<TARGET_FILE:polyop_cli> PLANTED=$<TARGET_FILE:polyop_planted>)
endforeach()
